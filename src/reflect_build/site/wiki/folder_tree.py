"""The wiki's folders and pages, in the one file from which every page draws its tree."""

from collections.abc import Iterable

import msgspec

from reflect_build.site.addresses import wiki_file
from reflect_build.site.parts import File
from reflect_build.text.plain import shorten
from reflect_build.wiki.page import Summary

TREE = "assets/wiki-pages.js"


def tree_file(pages: Iterable[Summary]) -> File:
    """A script, since a page that is opened from the file system cannot fetch."""
    titles = {wiki_file(page.name).removeprefix("wiki/"): shorten(page.title, 90) for page in pages}
    return File(TREE, b"var wikiPages = %b;\n" % msgspec.json.encode(titles, order="sorted"))
