"""The files that instruct an agent: CLAUDE.md, AGENTS.md and skills."""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath

from reflect_build.records.clock import Stamp
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.escape import as_prose
from reflect_build.wiki.vault import Wiki

IDEAS = "IDEAS.md"
_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "CUSTOMISATION.md")
_FOLDERS = (
    *(".claude/rules", ".claude/skills", ".claude/commands", ".claude/agents"),
    *(".agents/skills", ".codex/skills"),
)
_IMPORT = re.compile(r"(?<!\S)@([\w./-]{1,200}\.md)\b")
_DEPTHS = ("", "*/", "*/*/")  # a monorepo keeps rules beside each package


def rule_pages(root: Path, wiki: Wiki, deeper: Iterable[Path] = ()) -> dict[str, Page]:
    """Named like the wiki's own pages, relative to the wiki, so most start with `../`."""
    found = [file for depth in _DEPTHS for name in _NAMES for file in root.glob(depth + name)]
    found += (file for folder in _FOLDERS for file in (root / folder).rglob("*.md"))
    waiting = sorted(file for file in map(_real, (*found, *deeper)) if is_rule_file(file, root))
    pages: dict[str, Page] = {}
    for file in waiting:
        name = name_from(wiki.folder, file)
        if name in pages or name in wiki.pages or not (name.isprintable() and file.is_file()):
            continue
        page = pages[name] = Page(file, name, wiki.problems)
        imports = (_real(file.parent / path) for path in _IMPORT.findall(page.text))
        waiting += (imported for imported in imports if imported.is_relative_to(root))
    # Our own skill, of any version, is about reflecting and holds nothing of the owner's.
    opening = skill_body().splitlines()[2]
    return {name: page for name, page in pages.items() if opening not in page.text}


@cache
def skill_body() -> str:
    return files(__package__).joinpath("skill.md").read_text("utf-8")


def can_sharpen(name: str) -> bool:
    return PurePosixPath(name).name in _NAMES or any(f"{folder}/" in name for folder in _FOLDERS)


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))


def name_from(wiki: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file, wiki)).as_posix()
    except ValueError:  # on another drive
        return file.as_posix()


def is_rule_file(file: Path, root: Path) -> bool:
    if not file.is_relative_to(root) or {"node_modules", ".git"} & set(
        file.relative_to(root).parts
    ):
        return False
    in_folder = any(file.is_relative_to(root / folder) for folder in _FOLDERS)
    return file.name in _NAMES or in_folder


def is_rule_page(name: str) -> bool:
    return name.startswith("../") or PurePosixPath(name).name in _NAMES or name.startswith(_FOLDERS)


def is_always_on(name: str) -> bool:
    """Skills and commands load when they are used; the rest load in every session."""
    return PurePosixPath(name).name in _NAMES or ".claude/rules/" in name


def rule_addition(claim: str, stamp: Stamp) -> str:
    """What goes on the end of a rule. Its provenance is in the log, where it costs no tokens."""
    # Claude Code reads @path in a rule file as an import, unless it is code.
    inert = re.sub(r"(?<!\S)@[^\s`]+", r"`\g<0>`", claim)
    return f" {as_prose(inert)} ({stamp})"
