"""The wiki's folders and pages, in the one file from which every page draws its tree."""

from collections.abc import Iterable

import msgspec

from reflect_build.site.parts import File
from reflect_build.site.wiki.gists import Gist

TREE = "assets/wiki-pages.js"


def tree_file(pages: Iterable[Gist]) -> File:
    """A script, since a page that is opened from the file system cannot fetch."""
    titles = {page.file.removeprefix("wiki/"): page.label for page in pages}
    return File(TREE, b"var wikiPages = %b;\n" % msgspec.json.encode(titles, order="sorted"))
