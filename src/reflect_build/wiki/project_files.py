"""Files in the project but outside the wiki, which a page may link to or show."""

import os
import posixpath
import unicodedata
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

Questions = list[str]  # the paths that were tried, and perhaps _BY_NAME
Answers = list[tuple[str, bool | None]]  # each file found, and if tried, whether it may be shown
_BY_NAME = ""  # a file was sought in every folder
MOST_FILES = 200_000  # looked at in a search by name
# A virtual environment, a tool's cache and a built site hold only copies.
_MARKS_OF_COPIES = frozenset(("pyvenv.cfg", "CACHEDIR.TAG", ".reflect-site.json"))


class ProjectFiles:
    """Names are relative to the project's root, with forward slashes."""

    def __init__(self, root: Path, wiki: Path, skip: Path | None) -> None:
        self.root = root
        self._inside = f"{str(root).removesuffix(os.sep)}{os.sep}"
        self._wiki = wiki
        self._skip = skip
        self._asked: set[str] = set()

    def questions_since(self) -> tuple[str, ...]:
        """What was asked since the last call."""
        asked = tuple(self._asked)
        self._asked.clear()
        return asked

    def answers(self, questions: Questions) -> Answers:
        """While these stay the same, so does every link that asked them."""
        listed = cache(self._keys_in)  # far quicker than asking the disk for each
        likely = (
            name
            for name in questions
            if name != _BY_NAME
            for folder, _, base in (name.rpartition("/"),)
            if (keys := listed(folder)) is None or not base.strip(".") or name_key(base) in keys
        )
        found: Answers = [(name, self.may_publish(name)) for name in likely if self._is_there(name)]
        everywhere = self._by_base_name.values() if _BY_NAME in questions else ()
        return found + [(name, None) for name in sorted(chain(*everywhere))]

    def name_of(self, path_from_wiki: str) -> str | None:
        """None: the path leads out of the project. The disk is not touched."""
        path = os.path.normpath(os.path.join(self._wiki, path_from_wiki))  # noqa: PTH118 - quicker
        if f"{path}{os.sep}".startswith(self._inside):
            return path[len(self._inside) :].replace(os.sep, "/") or "."
        return None

    def exists(self, name: str) -> bool:
        self._asked.add(name)
        return self._is_there(name)

    def _is_there(self, name: str) -> bool:
        try:
            path = f"{self.root}{os.sep}{name}"
            return os.access(path, os.F_OK) and Path(path).resolve().is_relative_to(self.root)
        except (OSError, ValueError):  # too long, or not a name at all
            return False

    def named(self, target: str) -> str | None:
        """The file nearest to the root whose path ends like this."""
        self._asked.add(_BY_NAME)
        ending = f"/{name_key(target)}"
        names = self._by_base_name.get(posixpath.basename(ending), ())
        matches = (name for name in names if f"/{name_key(name)}".endswith(ending))
        return min(matches, key=lambda name: (name.count("/"), name), default=None)

    def may_publish(self, name: str) -> bool:
        """Never what is hidden, as `.env`, `.git` and `.reflect` are, even by way of a link."""
        path = self.root / name
        real = Path(os.path.realpath(path))
        return (
            real.is_relative_to(self.root)
            and not any(real.is_relative_to(other) for other in (self._wiki, self._skip) if other)
            and all(map(is_listed, (*name.split("/"), *real.relative_to(self.root).parts)))
            and real.suffix.lower() == path.suffix.lower()
            and real.is_file()
        )

    def _keys_in(self, folder: str) -> set[str] | None:
        """None if it cannot be listed, and yet may hold something."""
        try:
            return set(map(name_key, os.listdir(f"{self.root}{os.sep}{folder}")))  # noqa: PTH208
        except FileNotFoundError:
            return set()
        except (OSError, ValueError):
            return None

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        seen = 0
        for parent, folders, names in os.walk(self.root):
            here = Path(parent)
            is_copy = here != self.root and _MARKS_OF_COPIES.intersection(names)
            if here in (self._wiki, self._skip) or is_copy or seen > MOST_FILES:
                folders.clear()
                continue
            folders[:] = sorted(filter(is_listed, folders))
            seen += len(names) + 1
            folder = here.relative_to(self.root).as_posix()
            for name in filter(is_listed, names):
                found.setdefault(name_key(name), []).append(f"{folder}/{name}".removeprefix("./"))
        return found


def is_listed(name: str) -> bool:
    return not name.startswith(".") and name != "node_modules"


def name_key(name: str) -> str:
    """What names share if some file system would take them for the same."""
    return unicodedata.normalize("NFC", name).casefold()
