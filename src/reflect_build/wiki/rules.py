"""The files that instruct an agent: CLAUDE.md, AGENTS.md and skills."""

import os
import re
from pathlib import Path, PurePosixPath

from reflect_build.records.clock import Stamp
from reflect_build.wiki.escape import as_prose
from reflect_build.wiki.page import Page
from reflect_build.wiki.vault import Wiki

IDEAS = "IDEAS.md"
_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "CUSTOMISATION.md")
_FOLDERS = (
    *(".claude/rules", ".claude/skills", ".claude/commands", ".claude/agents"),
    *(".agents/skills", ".codex/skills"),
)
_DEPTHS = ("", "*/", "*/*/")  # a monorepo keeps rules beside each package


def rule_pages(root: Path, wiki: Wiki) -> dict[str, Page]:
    """Named like the wiki's own pages, relative to the wiki, so most start with `../`."""
    found = [file for depth in _DEPTHS for name in _NAMES for file in root.glob(depth + name)]
    found += (file for folder in _FOLDERS for file in (root / folder).rglob("*.md"))
    files = {Path(os.path.realpath(file)) for file in found}
    names = {
        name_from(wiki.folder, file): file
        for file in sorted(files)
        if is_rule_file(file, root) and file.is_file() and str(file).isprintable()
    }
    return {
        name: Page(file, name, wiki.problems)
        for name, file in names.items()
        if name not in wiki.pages
    }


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
