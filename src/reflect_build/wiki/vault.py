"""The files in a wiki, and which of them a link means."""

import copy
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import chain, count
from pathlib import Path, PurePosixPath
from types import GenericAlias
from typing import Any, TypeVar
from zlib import crc32

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of, zone_stamp
from reflect_build.settings.layout import Layout
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.entries.register import Issue, read_issues
from reflect_build.wiki.page import Page, PageStamp
from reflect_build.wiki.project_files import ProjectFiles, name_key
from reflect_build.wiki.walk import files_in

T = TypeVar("T")


class Wiki:
    """A folder that does not exist yet is an empty wiki."""

    def __init__(
        self,
        folder: Path,
        *,
        skip: Path | None = None,
        layout: Layout | None = None,
        root: Path | None = None,
        cache: Path | None = None,
    ) -> None:
        self.folder = folder
        self.cache = cache
        self.layout = layout or Layout()
        self.project = ProjectFiles(root or folder, folder, skip)
        self.withheld_folders: tuple[str, ...] = ()
        self._withheld_pages: set[str] = set()
        self.place = (folder, root, skip, self.layout)  # all that links depend on, but files
        self.files, self.skipped = files_in(folder, skip)
        self.problems = list(self.skipped)
        prefix = f"{folder}{os.sep}"
        self.pages = {
            name: Page(prefix + name, name, self.problems, stamp)
            for name, stamp in self.files.items()
            if name.lower().endswith(".md")
        }
        self._every_page = self.pages  # those withheld too, so that links keep their meaning
        self._by_key = {name_key(name): name for name in self.files}
        self._nearest: dict[str, str | None] = {}
        self.on_disk: dict[str, str] = {}  # the true name of each file that was renamed
        self._by_base_name: dict[str, list[str]] = defaultdict(list)
        for name in self.files:
            self._by_base_name[name_key(name.rpartition("/")[2])].append(name)

    @classmethod
    def of(cls, settings: Settings) -> "Wiki":
        cache = settings.cache if settings.cache.is_dir() else None  # reading makes no folder
        return cls(
            settings.wiki,
            skip=settings.out,
            layout=settings.layout,
            root=settings.root,
            cache=cache,
        )

    @cached_property
    def stamp(self) -> bytes:
        return digest_of(self.place, list(self.files), list(self.files.values()))

    def without(self, folder: str, *pages: str) -> "Wiki":
        """Less a folder and some pages. A link to them still means what it did, but is dead."""
        rest = copy.copy(self)
        rest.cache = None
        vars(rest).pop("stamp", None)
        vars(rest).pop("issues", None)  # the register may be withheld, or its text replaced
        rest.withheld_folders = (*self.withheld_folders, folder.strip("/"))
        rest._withheld_pages = {*self._withheld_pages, *(f"{name_key(page)}/" for page in pages)}
        rest.files = {
            name: stamp
            for name, stamp in self.files.items()
            for file in (self.folder / name,)
            if not rest.withholds(name) and not (file.is_symlink() and rest._withholds_file(file))
        }
        rest.skipped = [p for p in self.skipped if not rest._withholds_file(Path(p.path or ""))]
        rest.problems = list(rest.skipped)
        rest.pages = {
            name: Page(self.folder / name, name, rest.problems)
            for name in rest.files
            if name in self.pages
        }
        rest._every_page = self._every_page | rest.pages
        return rest

    def rename(self, shown: Callable[[str], str]) -> None:
        """In memory, and only on what `without` gave. Two files never come to share a name."""
        self._by_key, self._by_base_name = dict(self._by_key), copy.deepcopy(self._by_base_name)
        self._nearest, self.on_disk = {}, {}
        vars(self).pop("stamp", None)
        for old, new in [(old, new) for old in self.files if (new := shown(old)) != old]:
            stem, suffix = posixpath.splitext(new)
            names = chain([new], (f"{stem} {n}{suffix}" for n in count(2)))
            name = next(each for each in names if name_key(each) not in self._by_key)
            self.on_disk[name], self.files[name] = old, self.files.pop(old)
            self._by_key[name_key(old)] = self._by_key[name_key(name)] = name
            self._by_base_name[name_key(posixpath.basename(old))].remove(old)
            self._by_base_name[name_key(posixpath.basename(name))].append(name)
            if page := self.pages.pop(old, None):
                page.name = name
                self.pages[name] = self._every_page[name] = self._every_page.pop(old)

    def withholds(self, name: str) -> bool:
        path = f"{name_key(name)}/"
        in_folder = (path.startswith(f"{name_key(folder)}/") for folder in self.withheld_folders)
        return path in self._withheld_pages or any(in_folder)

    @cached_property
    def index(self) -> str:
        return self.spelling(self.layout.index)

    @cached_property
    def log(self) -> str:
        return self.spelling(self.layout.log)

    @cached_property
    def issues(self) -> list[Issue]:
        register = self.page(self.layout.register)
        return read_issues(register) if register else []

    def spelling(self, name: str) -> str:
        """A path as the wiki already spells it, so that `Tools/` gains no twin `tools/`."""
        if known := self._by_key.get(name_key(name)):
            return known
        folder, base = posixpath.split(name)
        return posixpath.join(self._folders.get(name_key(folder), folder), base)

    def page(self, name: str) -> Page | None:
        return self.pages.get(self._by_key.get(name_key(name), name))

    def still_has(self, stamps: Mapping[str, PageStamp | None]) -> bool:
        """Whether each of these pages is as it was then."""
        return all(stamp and self.files.get(name) == stamp for name, stamp in stamps.items())

    def resolve(self, target: str, source: str) -> str | None:
        """The file that a wikilink on the page `source` points to, by path, name, then alias."""
        found = self.named(target, source) or self.aliased(target)
        return found if found in self.files else None

    def named(self, target: str, source: str) -> str | None:
        """By path or name. This and the next two may name a file that is withheld."""
        if not target:
            return source
        return self._by_name(f"{target}.md", source) or self._by_name(target, source)

    def aliased(self, target: str) -> str | None:
        return self.aliases.get(name_key(target))

    def at(self, path: str) -> str | None:
        return path if path in self.files else self._by_key.get(name_key(path))

    def link_to(self, name: str) -> str:
        """The shortest wikilink that can only mean this page."""
        base = posixpath.basename(name)
        is_unique = set(self._by_base_name.get(name_key(base), ())) <= {name}
        return f"[[{PurePosixPath(name).stem if is_unique else name}]]"

    def of_each(
        self, ask: Callable[[Page], T], shape: type[T], pages: Mapping[str, Page] | None = None
    ) -> dict[str, T]:
        """Without reading the pages that have not changed. `ask` must depend on the page alone."""
        asked, found = self.pages if pages is None else pages, {}

        def answer(name: str) -> T:
            return ask(asked[name])

        with (
            Cache(self.cache) as cache,
            cache.by_file("wiki:answers", shape, _name(ask), zone_stamp()) as answers,
        ):
            for name, page in asked.items():
                found[name] = answers.derive(name, page.stamp, answer)
                if page.problems and _read_badly(page):
                    answers.current.pop(name, None)
            for name in (answers.earlier.keys() & self.pages.keys()) - asked.keys():
                answers.current[name] = answers.earlier[name]
        return found

    def found_by(self, ask: Callable[[Page], T], shape: type[T]) -> dict[str, T]:
        """As `of_each` less its empty answers, so that little is read or written."""
        row: Any = GenericAlias(tuple, (list[int], GenericAlias(dict, (str, shape))))
        key, zone = _name(ask), zone_stamp()  # a date with no zone is read as local
        with Cache(self.cache) as cache:
            asked, earlier = cache.get("wiki:found", key, zone, row) or ([], dict[str, T]())
            if asked == list(self._marks.values()):
                return earlier
            known, marks, found = set(asked), self._marks.copy(), {}
            for name, page in self.pages.items():
                if answer := earlier.get(name) if marks.get(name) in known else ask(page):
                    found[name] = answer
                if page.problems and _read_badly(page):
                    marks.pop(name, None)
            cache.put("wiki:found", key, zone, (list(marks.values()), found))
        return found

    def pages_where(
        self, holds: Callable[[Page], bool], pages: Mapping[str, Page]
    ) -> dict[str, Page]:
        ours, known = self.pages, self.found_by(holds, bool)
        return {
            name: page
            for name, page in pages.items()
            if (name in known if ours.get(name) is page else holds(page))
        }

    def _by_name(self, target: str, source: str) -> str | None:
        beside, from_root = from_folder_of(source, target), target.lstrip("/")
        paths = [beside, from_root]
        if "/" in target:
            paths.append(from_root.removeprefix(f"{self.folder.name}/"))
        if target[0] != "." and ("/" in target or name_key(target) in self._catalogue_keys):
            paths.reverse()
        for path in paths:
            if found := self.at(path):
                return found
        if target not in self._nearest:  # remembered, since every folder may have an index.md
            named = self._by_base_name.get(name_key(posixpath.basename(target)), ())
            ending = f"/{name_key(from_root)}"
            matches = (name for name in named if f"/{name_key(name)}".endswith(ending))
            self._nearest[target] = min(
                matches, key=lambda name: (not name.endswith(target), len(name)), default=None
            )
        return self._nearest[target]

    def _withholds_file(self, file: Path) -> bool:
        paths = (file, Path(os.path.realpath(file)))
        inside = (path for path in paths if path.is_relative_to(self.folder))
        return any(self.withholds(path.relative_to(self.folder).as_posix()) for path in inside)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The page that each means, by its key."""
        if self._every_page is self.pages:
            listed = self.found_by(_aliases_of, list[str])
        else:
            listed = {name: page.aliases for name, page in self._every_page.items()}
        return {name_key(alias): name for name in reversed(listed) for alias in listed[name]}

    @cached_property
    def _marks(self) -> dict[str, int]:
        """For each page, a number for its name and stamp. Numbers hash the same in every run."""
        return {name: hash((crc32(name.encode()), self.files[name])) for name in self.pages}

    @cached_property
    def _catalogue_keys(self) -> set[str]:
        return {name_key(self.layout.index), name_key(self.layout.log)}

    @cached_property
    def _folders(self) -> dict[str, str]:
        return {name_key(folder): folder for folder in map(posixpath.dirname, self.files)}


def from_folder_of(source: str, path: str) -> str:
    """As `join` and `dirname` would give it, which are most of the time that a link takes."""
    folder = "" if path.startswith("/") else source[: source.rfind("/") + 1]
    return posixpath.normpath(folder + path)


def _name(ask: Callable[[Page], object]) -> str:
    return f"{ask.__module__}.{ask.__qualname__}"


def _read_badly(page: Page) -> bool:
    """Such a page is read again, so that its warning is given while it holds."""
    return any(each.kind != "front matter" for each in page.problems)


def _aliases_of(page: Page) -> list[str]:
    return page.aliases
