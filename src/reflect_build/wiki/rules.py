"""The files that instruct an agent: its rules and its skills."""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath

from reflect_build.agents.table import AGENTS, instruction_folders, rule_file_names
from reflect_build.records.clock import Stamp
from reflect_build.settings.resolve import Settings
from reflect_build.system.git import git_output
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.escape import as_prose
from reflect_build.wiki.vault import Wiki

IDEAS = "IDEAS.md"
_IMPORT = re.compile(r"(?<!\S)@([\w./-]{1,200}\.md)\b")
_DEPTHS = ("", "*/", "*/*/")  # a monorepo keeps rules beside each package


def rule_names() -> list[str]:
    return [*rule_file_names(), "CUSTOMISATION.md"]


def with_rule_files(wiki: Wiki, settings: Settings) -> dict[str, Page]:
    """The wiki's pages, and rule files named like them, so that most start with `../`."""
    root, names = settings.root, rule_names()
    found = [file for depth in _DEPTHS for name in names for file in root.glob(depth + name)]
    found += (file for folder in instruction_folders() for file in (root / folder).rglob("*.md"))
    # Git knows of those at any depth, without a walk through every dependency.
    patterns = (f"*{name}" for name in names)
    deep = git_output(root, "ls-files", "-z", "-co", "--exclude-standard", *patterns)
    found += (root / name for name in deep.split("\0") if name)
    waiting = sorted(file for file in map(_real, found) if is_rule_file(file, root))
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
    return wiki.pages | {name: page for name, page in pages.items() if opening not in page.text}


@cache
def skill_body() -> str:
    return files(__package__).joinpath("skill.md").read_text("utf-8")


def can_sharpen(name: str) -> bool:
    return _is_rule_or_in(name, instruction_folders())


def _is_rule_or_in(name: str, folders: Iterable[str]) -> bool:
    return PurePosixPath(name).name in rule_names() or any(f"{each}/" in name for each in folders)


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
    in_folder = any(file.is_relative_to(root / folder) for folder in instruction_folders())
    return file.name in rule_names() or in_folder


def is_rule_page(name: str) -> bool:
    return name.startswith("../") or can_sharpen(name)


def is_always_on(name: str) -> bool:
    """Skills and commands load when they are used; the rest load in every session."""
    return _is_rule_or_in(name, (each for agent in AGENTS.values() for each in agent.rule_folders))


def rule_addition(claim: str, stamp: Stamp) -> str:
    """What goes on the end of a rule. Its provenance is in the log, where it costs no tokens."""
    # Claude Code reads @path in a rule file as an import, unless it is code.
    inert = re.sub(r"(?<!\S)@[^\s`]+", r"`\g<0>`", claim)
    return f" {as_prose(inert)} ({stamp})"
