"""What a rule names that the project no longer has. Only git's record of its removal counts."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from reflect_build.cache.results import derive
from reflect_build.system.git import git_output
from reflect_build.text.encoding import text_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import sentences_in
from reflect_build.wiki.writing.writer import read_if_present

MOST_FILES = 20
_CODE = regex(r"`([^`]+)`")
_PATH = regex(r"(?:\./)?((?=.*[./])\.?\w[\w.-]*(?:/\.?\w[\w.-]*)*)/?")
_TASK = regex(r"(make|just|(?:npm|pnpm|yarn|bun) run) (\w[\w:.-]*)(?: |$)")
_DEFINED_IN = {
    "make": ("Makefile", "makefile", "GNUmakefile", ".mk"),
    "just": ("justfile", "Justfile", ".just"),
    "run": ("package.json",),
}
# The rule allows for its not being there.
_NEED_NOT_EXIST = regex(
    r"(?i)\b(?:e\.g|i\.e|such as|like|example|instance|if|unless|optional\w*|create\w*|recreate\w*"
    r"|add|adding|generat\w+|writes?|written|output\w*|art[ei]facts?|produc\w+|remov\w+|delet\w+|gone|old|legacy"
    r"|former\w*|was|were|used to|no longer|replac\w+|instead|rather|reintroduc\w+|restor\w+|back"
    r"|server|remote|host|upstream|repo|repository|branch|their|users?)\b"
)
_A_BAN = regex(r"(?i)\b(?:never|not|no|avoid)\b|n['’]t\b")


class Removal(NamedTuple):
    at: datetime
    commit: str
    files: tuple[str, ...]  # that it deleted, or that defined the task
    renamed_to: str = ""


class Gone(NamedTuple):
    name: str
    removal: Removal
    doubt: str  # why pruning the whole rule might be wrong


class Checkout:
    def __init__(self, root: Path, cache_folder: Path) -> None:
        self._root, self._cache = root, cache_folder
        self._removal = cache(self._remembered)

    def gone_from(self, words: str, folder: Path) -> Gone | None:
        """`folder` holds the rule file."""
        if _NEED_NOT_EXIST.search(_CODE.sub("", words)):
            return None
        names = [name for code in _CODE.findall(words) for name in _names_in(code)]
        missing = [name for name in dict.fromkeys(names) if not self._is_there(name, folder)]
        removed = [(name, removal) for name in missing if (removal := self._removal(name))]
        if not removed:
            return None
        name, removal = removed[0]
        about = [s for s in sentences_in(words) if any(name in s for name, _ in removed)]
        others = (c for c in _CODE.findall(words) if not any(name in c for name, _ in removed))
        # In an aside, or as one step of several.
        is_incidental = re.search(rf"(?i)(?:\([^)]*|\bsee )`[^`]*{re.escape(name)}|&&|;", words)
        says_more = len(about) < len(sentences_in(words)) or any(others) or is_incidental
        doubts = (
            (removal.renamed_to, f"it is now {removal.renamed_to}, so correct the rule"),
            (says_more, "the rule says more than that"),
            (_A_BAN.search(words), "the rule may be what keeps it away"),
        )
        return Gone(name, removal, next((why for applies, why in doubts if applies), ""))

    @cached_property
    def _files(self) -> list[str]:
        """With those that a sparse checkout leaves out."""
        listed = git_output(self._root, "ls-files", "-z", "-co", "--exclude-standard")
        return listed.split("\0")

    @cached_property
    def _all_paths(self) -> str:
        return "".join(f"/{name}/\n" for name in self._files)

    @cached_property
    def _head(self) -> str:
        return git_output(self._root, "rev-parse", "HEAD")

    def _is_there(self, name: str, folder: Path) -> bool:
        if task := _TASK.match(name):
            files = (f for f in self._files if f.endswith(_DEFINED_IN[task[1].split()[-1]]))
            texts = [text_of(read_if_present(self._root / f) or b"", "replace") for f in files]
            # A pattern or a variable can define any target.
            anything = r"^[^\s#:=]*(?:%(?!\.)|\$\()[^=\n]*:(?!=)|^-?include "
            defines = rf"(?<![\w:.-]){re.escape(task[2])}(?![\w.-])|{anything}"
            return any(re.search(defines, text, re.MULTILINE) for text in texts)
        on_disk = any(os.path.lexists(base / name) for base in (self._root, folder))
        # An import names `lib/util.py` as it named the folder `lib/util`.
        is_a_module = "." not in name and f"/{name}." in self._all_paths
        return on_disk or is_a_module or f"/{name}/" in self._all_paths

    def _remembered(self, name: str) -> Removal | None:
        def found() -> list[Removal]:
            return list(self._task_removed(name) if _TASK.match(name) else self._deleted(name))

        removals = derive(self._cache, "removal", name, self._head, list[Removal], found)
        if not removals:
            return None
        # What git ignores is still made or kept there.
        paths = (name, f"{name}/", *removals[0].files)
        return None if git_output(self._root, "check-ignore", "--", *paths) else removals[0]

    def _deleted(self, path: str) -> Iterator[Removal]:
        """A rule may leave out the top folders, but a bare name could be any file."""
        below = (f"*/{path}", f"*/{path}/*") if "/" in path else ()
        for removal in self._last("--no-renames", "--diff-filter=D", "--", path, *below):
            options = ("-M", "--relative", "--diff-filter=R", "--name-status", "--format=")
            moves = git_output(self._root, "show", *options, removal.commit)
            moved = re.search(rf"(?m)^R\d*\t(?:[^\t]*/)?{re.escape(path)}(/[^\t]*)?\t(.+)", moves)
            name = PurePosixPath(path).name
            namesakes = (each for each in self._files if each.endswith(f"/{name}"))
            new = moved[2].removesuffix(moved[1] or "") if moved else next(namesakes, "")
            yield removal._replace(renamed_to=new)

    def _task_removed(self, command: str) -> Iterator[Removal]:
        *_, runner, task = command.split()
        defined = rf'"{task}" *:' if runner == "run" else f"^{task}( .*)?:"
        files = (f"*{name}" for name in _DEFINED_IN[runner])
        return self._last(f"-G{defined}", "--", *files)

    def _last(self, *options: str) -> Iterator[Removal]:
        listing = ("--name-only", "--relative", "-z", "--format=%at %h")
        head, *files = git_output(self._root, "log", "-1", *listing, *options).split("\0")
        if found := re.fullmatch(r"(?s)(?:.*\n)?(\d{1,10}) (\w+)", head):
            at, names = datetime.fromtimestamp(int(found[1]), UTC), filter(None, files[:MOST_FILES])
            yield Removal(at, found[2], tuple(name.strip("\n") for name in names))


def _names_in(code: str) -> Iterator[str]:
    """A task, a path, or the script that a command runs. An argument may be made by the command."""
    words = code.split()
    if task := _TASK.match(code):
        yield task[0].strip()
    elif words:
        is_interpreted = len(words) > 1 and re.fullmatch(r"(?:ba)?sh|python3?|node|ruby", words[0])
        if path := _PATH.fullmatch(words[1] if is_interpreted else words[0]):
            yield path[1]
