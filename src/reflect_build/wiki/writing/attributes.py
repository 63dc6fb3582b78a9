"""Telling git to keep both branches' entries in the index, the log and the register.

Never in other pages: git would keep both wordings of a sentence too, and say nothing.
"""

import os
import re
from collections import defaultdict
from pathlib import Path

from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.vault import Wiki

ATTRIBUTES = ".gitattributes"
_WHY = "# reflect-build: when two branches add entries, keep both."


def patterns_for(wiki: Wiki) -> dict[Path, list[str]]:
    """By the file that holds them. The wiki has its own, as it may be a submodule."""
    patterns = defaultdict(list)
    for name in (wiki.layout.index, wiki.layout.log, wiki.layout.register):
        page = Path(os.path.normpath(wiki.folder / wiki.spelling(name)))
        folder = wiki.folder if page.is_relative_to(wiki.folder) else page.parent
        escaped = re.sub(r"[*?\[\\]", r"\\\g<0>", page.relative_to(folder).as_posix())
        patterns[folder / ATTRIBUTES].append("/" + escaped.replace(" ", "[[:space:]]"))
    # Git does not read one that is a link.
    return {file: each for file, each in patterns.items() if not file.is_symlink()}


def add_patterns(attributes: Document, patterns: list[str]) -> None:
    """They go first, so that the owner's lines prevail. One that is there already stays as set."""
    rows = map(str.split, attributes.lines.values())
    settled = {row[0].lstrip("/") for row in rows if "merge" in "".join(row[1:])}
    if missing := [f"{each} merge=union" for each in patterns if each[1:] not in settled]:
        attributes.insert_lines(0, "\n".join([_WHY, *missing]))
