"""Markdown that is no page of the wiki, and which agents load it."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from reflect_build.agents.table import Agent
from reflect_build.records.problems import Diagnostic
from reflect_build.system.git import run_git
from reflect_build.text.globs import patterns_in
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.markdown import split_front_matter

Shelf = Literal["rules", "skills", "own", "docs"]
_CODE = regex(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`")
_IMPORT = regex(r"(?<!\S)@((?:~/)?[\w./-]{1,200}\.md)\b")
_PATHS = regex(r"(?m)^paths *:(.*(?:\n(?![\w-]+ *:).*)*)")
_PATTERN = regex(r"""["']([^"'\n]+)["']|((?:\{[^{}\n]*\}|[^\s,\[\]"'])+)""")


class Outside(Page):
    def __init__(
        self, file: Path, name: str, problems: list[Diagnostic], shelf: Shelf, *, is_private: bool
    ) -> None:
        super().__init__(file, name, problems)
        self.shelf = shelf
        self.is_private = is_private
        self.loaded_by: dict[str, bool] = {}  # each agent, and whether in every session
        self.paths: set[str] = set()  # for which the others load it, as patterns from the root
        self.hidden_by: dict[str, str] = {}  # the file that an agent loads in its place

    @cached_property
    def imports(self) -> list[Path]:
        paths = _IMPORT.findall(_CODE.sub("", self.text)) if "@" in self.text else ()
        return [self.file.parent / Path(path).expanduser() for path in paths]

    @cached_property
    def own_paths(self) -> tuple[str, ...]:
        """Not read as YAML, which a bare `**/*.ts` is not."""
        listed = _PATHS.search(split_front_matter(self.text)[0] or "")
        given = _PATTERN.findall(re.sub(r"(?m)^\s*- |\s#.*", " ", listed[1])) if listed else ()
        return tuple(each for parts in given for each in patterns_in("".join(parts)))


class Load(NamedTuple):
    file: Path
    agent: Agent | None = None  # None: it is searched, though no agent is known to load it
    paths: tuple[str, ...] = ()  # none: in every session


def with_imports(
    loads: Iterable[Load], page_of: Callable[[Path], Outside | None]
) -> dict[str, Outside]:
    """`page_of` is asked once for each file, and gives None for one that is out of bounds."""
    pages: dict[Path, Outside | None] = {}
    waiting, done = list(loads), set()
    for file, agent, paths in waiting:
        target = real(file)
        if target not in pages:
            pages[target] = page_of(file) if is_markdown(target) else None
        if (page := pages[target]) is None or (target, agent, paths) in done:
            continue
        done.add((target, agent, paths))
        scope = (page.own_paths if agent and agent.rule_folders else ()) or paths
        if agent:
            page.loaded_by[agent.name] = not scope or page.loaded_by.get(agent.name, False)
            page.paths.update(scope)
        importer = agent if agent and agent.has_imports else None
        waiting += (Load(each, importer, scope) for each in page.imports)
    return {page.name: page for page in pages.values() if page and page.name.isprintable()}


def known_to_git(root: Path, *arguments: str) -> list[str] | None:
    """Names of Markdown files, from the root. None: there is no repository."""
    done = run_git(root, "ls-files", "-z", *arguments, ":(icase)*.md")
    if done.returncode and not os.path.lexists(root / ".git"):
        return None
    return [name for name in os.fsdecode(done.stdout).split("\0") if name]


def is_markdown(file: Path) -> bool:
    return file.suffix.lower() == ".md" and os.path.isfile(file)  # noqa: PTH113 - never raises


def real(file: Path) -> Path:
    return Path(os.path.realpath(file))


def name_from(wiki: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file, wiki)).as_posix()
    except ValueError:  # on another drive
        return file.as_posix()
