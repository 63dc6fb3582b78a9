"""The repository's own tracked Markdown. It is searched, and never edited or obeyed."""

import os

from reflect_build.settings.resolve import Settings
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.outside import Outside, known_to_git, name_from
from reflect_build.wiki.rules import IDEAS
from reflect_build.wiki.vault import Wiki

# Other people's text, test data, saved chats, what only tells of the past, and our own skill.
_NOISE = regex(
    r"(?i)(?:^|/)(?:(?:node_modules|site-packages|\.?venv|_?vendor(?:ed)?|(?:third|3rd)[_-]?party"
    r"|_*(?:fixtures|snapshots|testdata)_*|\.reflect|\.specstory|\.changesets?|change[_-]?logs?"
    r"|changelog\.d|release[_-]?notes|issue_template|skills/reflect)/"
    r"|(?:change[_-]?log|release[_-]?notes|\.aider)[^/]*$"
    r"|(?:changes|history|news|releases|licen[cs]e|notice|code_of_conduct)(?:\.[\w-]+)?\.md$)"
)
_MARKED_AS_COPIES = [
    f":(exclude,attr:linguist-{kind}{value})"
    for kind in ("vendored", "generated")
    for value in ("", "=true")
]


def docs_of(wiki: Wiki, settings: Settings) -> dict[str, Outside]:
    root, docs = settings.root, {}
    ours = tuple(f"{folder}{os.sep}" for folder in (wiki.folder, settings.out))
    for path in known_to_git(root, *_MARKED_AS_COPIES) or ():
        file = root / path
        if path == IDEAS or str(file).startswith(ours) or _NOISE.search(path):
            continue
        # A link is to a file that is listed too, or else to one that is not the repository's.
        is_plain = os.path.realpath(file) == str(file) and os.path.isfile(file)  # noqa: PTH113
        if is_plain and path.isprintable():
            name = name_from(wiki.folder, file)
            docs[name] = Outside(file, name, wiki.problems, "docs", is_private=False)
    return docs
