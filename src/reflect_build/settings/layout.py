"""Where a wiki keeps its index, log and register, and which folder takes each type of page."""

import posixpath

from msgspec import Struct
from msgspec.structs import force_setattr

from reflect_build.records.findings import PageType

_FILES = ("index", "log", "register")
_OTHER_SUBJECTS = ("entities", "models", "benchmarks")
_MAY_BE_OUTSIDE = ("index", "log")
_MAY_BE_THE_TOP = ("concepts", "tools", "syntheses")


class Layout(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Paths relative to the wiki, with forward slashes."""

    index: str = "index.md"
    log: str = "log.md"
    register: str = "developments/known-issues.md"
    user: str = "user"
    concepts: str = "concepts"
    tools: str = "tools"
    syntheses: str = "syntheses"
    developments: str = "developments"

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            force_setattr(self, name, _checked(name, getattr(self, name)))
        if len({getattr(self, name).casefold() for name in _FILES}) < len(_FILES):
            raise ValueError("the index, the log and the register must be three files")

    @property
    def folders(self) -> dict[PageType, str]:
        return {
            "user": self.user,
            "development": self.developments,
            "concept": self.concepts,
            "tool": self.tools,
            "synthesis": self.syntheses,
        }

    def place(self, page_type: PageType, name: str) -> str:
        return posixpath.normpath(f"{self.folders[page_type]}/{name}")

    def convention(self, slot: str) -> str:
        return self.place("synthesis", f"notes-convention-{slot}.md")

    def holds(self, page_type: PageType, page: str) -> bool:
        """Whether the page is in that type's folder, at any depth."""
        folder = self.folders[page_type]
        return "/" not in page if folder == "." else is_below(folder, page)

    def is_about_a_subject(self, page: str) -> bool:
        is_usual = any(is_below(folder, page) for folder in _OTHER_SUBJECTS)
        return is_usual or self.holds("concept", page) or self.holds("tool", page)


def is_below(folder: str, page: str) -> bool:
    return page.casefold().startswith(f"{folder.casefold()}/")


def _checked(name: str, written: str) -> str:
    path = posixpath.normpath(written.replace("\\", "/"))
    parts = path.split("/")
    if path.startswith("/") or ":" in path or not path.isprintable():
        raise ValueError(f"`{name}` must be a path relative to the wiki")
    if ".." in parts and name not in _MAY_BE_OUTSIDE:
        raise ValueError(f"`{name}` must be inside the wiki")
    if any(part.startswith(".") and part not in (".", "..") for part in parts):
        raise ValueError(f"`{name}` must not be hidden, as hidden files are not read")
    if name in _FILES and not path.lower().endswith(".md"):
        raise ValueError(f"`{name}` must be a .md file")
    if path == "." and name not in _MAY_BE_THE_TOP:
        raise ValueError(f"`{name}` must be a folder of its own")
    return path
