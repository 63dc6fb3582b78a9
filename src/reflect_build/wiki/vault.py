"""The files in a wiki, and which of them a link means."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from reflect_build.records.problems import Diagnostic
from reflect_build.settings.layout import Layout
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.page import Page


class Wiki:
    """A folder that does not exist yet is an empty wiki."""

    def __init__(
        self, folder: Path, *, skip: Path | None = None, layout: Layout | None = None
    ) -> None:
        self.folder = folder
        self.layout = layout or Layout()
        self.problems: list[Diagnostic] = []
        self.files = dict(sorted(self._walk(skip).items()))
        self.pages = {
            name: Page(file, name, self.problems)
            for name, file in self.files.items()
            if name.lower().endswith(".md")
        }
        self._by_key = {_key(name): name for name in self.files}
        self._by_base_name: dict[str, list[str]] = defaultdict(list)
        for name in self.files:
            self._by_base_name[_key(posixpath.basename(name))].append(name)

    @classmethod
    def of(cls, settings: Settings) -> "Wiki":
        return cls(settings.wiki, skip=settings.out, layout=settings.layout)

    def spelling(self, name: str) -> str:
        """A path as the wiki already spells it, so that `Tools/` gains no twin `tools/`."""
        if known := self._by_key.get(_key(name)):
            return known
        folder, base = posixpath.split(name)
        return posixpath.join(self._folders.get(_key(folder), folder), base)

    def page(self, name: str) -> Page | None:
        return self.pages.get(self.spelling(name))

    def resolve(self, target: str, source: str) -> str | None:
        """The file that a wikilink on the page `source` points to, by path, name, then alias."""
        if not target:
            return source
        if found := self._by_name(f"{target}.md", source) or self._by_name(target, source):
            return found
        return self._aliases.get(_key(target))

    def resolve_path(self, target: str, source: str) -> str | None:
        """The file that an ordinary Markdown link points to."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source), target)).lstrip("/")
        return self._by_key.get(_key(path)) or self.resolve(target.lstrip("/"), source)

    def link_to(self, name: str) -> str:
        """The shortest wikilink that can only mean this page."""
        base = posixpath.basename(name)
        is_unique = set(self._by_base_name.get(_key(base), ())) <= {name}
        return f"[[{PurePosixPath(name).stem if is_unique else name}]]"

    def _by_name(self, target: str, source: str) -> str | None:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), target))
        from_root = target.lstrip("/")
        paths = [beside, from_root, from_root.removeprefix(f"{self.folder.name}/")]
        is_catalogue = _key(target) in (_key(self.layout.index), _key(self.layout.log))
        if not target.startswith(".") and ("/" in target or is_catalogue):
            paths.reverse()
        for path in paths:
            if found := path if path in self.files else self._by_key.get(_key(path)):
                return found
        named = self._by_base_name.get(_key(posixpath.basename(target)), ())
        matches = [name for name in named if f"/{_key(name)}".endswith(f"/{_key(from_root)}")]
        return min(matches, key=lambda name: (not name.endswith(target), len(name)), default=None)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        pages = reversed(self.pages.values())
        return {_key(alias): page.name for page in pages for alias in page.aliases}

    @cached_property
    def _folders(self) -> dict[str, str]:
        return {_key(folder): folder for folder in map(posixpath.dirname, self.files)}

    def _walk(self, skip: Path | None) -> dict[str, Path]:
        files = {}
        for parent, folders, names in os.walk(self.folder):
            here = Path(parent)
            folders[:] = [name for name in folders if _is_listed(name) and here / name != skip]
            for link in (here / name for name in folders if (here / name).is_symlink()):
                self._skipped(link, "a linked folder is not followed")
            for file in (here / name for name in names if _is_listed(name)):
                if not file.name.isprintable():
                    self._skipped(here, f"the name {file.name!r} is not printable text")
                elif file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(
                    self.folder
                ):
                    self._skipped(file, "it links to a file outside the wiki")
                elif file.is_file():
                    files[file.relative_to(self.folder).as_posix()] = file
        return files

    def _skipped(self, path: Path, why: str) -> None:
        self.problems.append(Diagnostic(str(path), None, f"skipped: {why}"))


def _is_listed(name: str) -> bool:
    return not name.startswith(".") and name != "node_modules"


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
