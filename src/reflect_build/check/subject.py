"""What a check is given."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.links import Resolver
from reflect_build.wiki.outside import name_from
from reflect_build.wiki.page import Page
from reflect_build.wiki.project_files import name_key
from reflect_build.wiki.vault import Wiki

T = TypeVar("T")


class Subject:
    """The whole wiki is there to link to, but faults are sought only in `pages`."""

    def __init__(self, settings: Settings, files: Sequence[Path] = ()) -> None:
        if not settings.wiki.is_dir():
            advice = "Pass --wiki or --root, or start one with `reflect-build init`."
            raise ReflectError("there is no wiki here", advice, settings.wiki)
        self.settings = settings
        self.wiki = Wiki.of(settings)
        self.resolver = Resolver(self.wiki)
        self.counts: Counter[str] = Counter()  # of what was looked at: the control for a zero
        self.warnings: list[Diagnostic] = []  # not the wiki's fault
        self._named = {name_key(self._name_of(file)): file for file in files}
        self.skipped = [p for p in self.wiki.problems if self.covers(Path(p.path or ""))]

    @cached_property
    def pages(self) -> dict[str, Page]:
        pages = self.wiki.pages | self._catalogues_outside()
        return {name: page for name, page in pages.items() if self._is_named(name)}

    @cached_property
    def with_findings(self) -> list[Page]:
        return self.pages_where(_names_a_finding)

    def pages_where(self, holds: Callable[[Page], bool]) -> list[Page]:
        return list(self.wiki.pages_where(holds, self.pages).values())

    def of_each(self, ask: Callable[[Page], T], shape: type[T]) -> list[tuple[Page, T]]:
        """Afterwards, each page has its `problems`, but for those of its front matter."""
        answers = self.wiki.of_each(ask, shape, self.pages)
        return [(self.pages[name], answer) for name, answer in answers.items()]

    @property
    def not_pages(self) -> list[Path]:
        """The named files that hold no page of the wiki."""
        if not self._named:
            return []
        names = [name_key(name) for name in self.pages]
        folders = {key for name in names for key in _with_parents(name)}
        return [file for key, file in self._named.items() if key not in folders]

    def covers(self, file: Path) -> bool:
        return self._is_named(name_from(self.wiki.folder, file))

    def _is_named(self, name: str) -> bool:
        return not self._named or any(key in self._named for key in _with_parents(name_key(name)))

    def _name_of(self, file: Path) -> str:
        if not os.path.lexists(file):
            raise ReflectError("no such file or folder", "Name pages of the wiki, or none.", file)
        real = file.resolve() if file.is_dir() else file.parent.resolve() / file.name
        return "." if self.wiki.folder.is_relative_to(real) else name_from(self.wiki.folder, real)

    def _catalogues_outside(self) -> dict[str, Page]:
        wiki = self.wiki
        names = (name for name in (wiki.layout.index, wiki.layout.log) if name.startswith("../"))
        return {
            name: Page(wiki.project.root / inner, name, wiki.problems)
            for name in names
            if (inner := wiki.project.name_of(name)) and wiki.project.exists(inner)
        }


def fault(page: Page, line: int, message: str) -> Diagnostic:
    return Diagnostic(str(page.file), line, message)


def _names_a_finding(page: Page) -> bool:
    return "finding `" in page.text


def _with_parents(name: str) -> list[str]:
    parts = name.split("/")
    return [".", *("/".join(parts[: n + 1]) for n in range(len(parts)))]
