"""Which files must hold a line, for each of the owner's agents to load it exactly once."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, combinations
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.table import Agent
from reflect_build.delivery.connecting.ledger import agents_connected_to
from reflect_build.delivery.placing.rule_lines import lines_in, scoped_stem
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.git import as_pattern, git_output, is_tracked
from reflect_build.wiki.outside import Load, Outside, is_markdown, real, with_imports
from reflect_build.wiki.rules import agents_as_configured, is_a_doc, loads_of
from reflect_build.wiki.writing.setup import skill_files

PRIVATE = ".local.md"
_OVERRIDE = ".override.md"  # never made: it would hide a file that the owner adds later
_MOST_FILES = 3


class Placement(NamedTuple):
    files: tuple[Path, ...]
    unserved: tuple[Agent, ...]  # for which no file is both loaded and safe


class RuleFiles:
    """`names` are those of the agents that held this project's sessions."""

    def __init__(self, settings: Settings, names: Collection[str]) -> None:
        self._settings, self._root, self._names = settings, settings.root, names
        self._added: Counter[Path] = Counter()  # bytes, by the write that is being made
        self._loaded = cache(self._loaded_by)
        self.is_ignored = cache(self._is_ignored)

    @cached_property
    def _all(self) -> list[Agent]:
        return agents_as_configured(self._settings)

    @cached_property
    def _agents(self) -> list[Agent]:
        """With no sessions or connections, those whose rule files are here, or else the first."""
        names = {*self._names, *agents_connected_to(self._root)}
        used = [a for a in self._all if a.name in names or self._is_set_up(a)]
        ruled = [a for a in self._all if not a.project_files and self._has(_usual_files(a)[:1])]
        return used or ruled or self._all[:1]

    def place(self, *, is_personal: bool, paths: Sequence[str], size: int) -> Placement:
        """`size` is the line's, in bytes."""
        scoped = self._in_folders(scoped_stem(paths), is_personal) if paths else []
        files = [*scoped, *self._named(is_personal), *self._in_folders("lessons", is_personal)]
        usable = [file for file in dict.fromkeys(files) if self._is_usable(file, is_personal)]
        choices = (each for n in range(_MOST_FILES + 1) for each in combinations(usable, n))

        def cost(placement: Placement) -> tuple[int, ...]:
            files = placement.files
            return (
                len(placement.unserved),
                self._repeats(files),
                set(scoped).isdisjoint(files),
                sum(not self._exists(file) for file in files),
                len(files),
                sum(map(self.is_ignored, files)),
            )

        return min(filter(None, (self._tried(each, size) for each in choices)), key=cost)

    def add(self, files: Iterable[Path], size: int) -> None:
        self._added.update(dict.fromkeys(files, size))

    def switched_off_by(self, file: Path) -> str:
        """What an agent would stop loading, if this file were made."""
        for agent in () if self._exists(file) else self._all:
            own, old = [self._root / name for name in agent.rule_files], agent.fallback_rule_file
            # An agent that leaves no mark on a project may be a teammate's.
            is_used = not agent.project_files or agent in self._agents or self._home(agent).is_dir()
            if old and is_used and file in own and not any(map(self._exists, own)):
                below = (
                    found for depth in ("*/", "*/*/") for found in self._root.glob(depth + old)
                )
                if any(map(self._exists, (self._root / old, *below))):
                    return f"{old} for {agent.label}"
        return ""

    def is_loaded(self, file: Path) -> bool:
        present = frozenset((*self._added, file))
        return any(file in self._loaded(agent, present) for agent in self._agents)

    def loaded_by(self, name: str) -> set[Path]:
        """In every session of that agent, a wiki page that is imported included."""
        agent = next((each for each in self._all if each.name == name), None)
        return self._loaded(agent, frozenset()) if agent else set()

    @property
    def places(self) -> list[Path]:
        """Where a new file would change what is loaded."""
        names = (
            n
            for a in self._all
            for n in (*a.rule_files, a.fallback_rule_file, *a.rule_folders, *a.rule_lists)
        )
        return [self._root / name for name in dict.fromkeys(names) if name]

    def pages_of(self, name: str) -> list[Outside]:
        """Those that the agent loads, always or for some paths."""
        loads = (each for a in self._all if a.name == name for each in loads_of(a, self._root))
        return [page for page in _imported(loads) if name in page.loaded_by]

    def said_to(self, name: str, page: Outside) -> set[str]:
        """As `letters`. Nothing of a file that the agent cuts short."""
        is_whole = all(self._fits(a, page.file, 0) for a in self._all if a.name == name)
        return lines_in(page) if is_whole else set()

    def _tried(self, files: tuple[Path, ...], size: int) -> Placement | None:
        present, unserved, used = frozenset((*self._added, *files)), [], set()
        for agent in self._agents:
            loaded = self._loaded(agent, present).intersection(files)
            read = {file for file in loaded if self._fits(agent, file, size)}
            used |= read
            unserved += [] if read else [agent]
        return Placement(files, tuple(unserved)) if used == set(files) else None

    def _repeats(self, files: tuple[Path, ...]) -> int:
        """Copilot CLI loads the other agents' files too, and twice is better than never."""
        present = frozenset((*self._added, *files))
        return sum(len(self._loaded(a, present).intersection(files)) > 1 for a in self._agents)

    def _fits(self, agent: Agent, file: Path, size: int) -> bool:
        now = (file.stat().st_size if file.exists() else 0) + self._added[file]
        return not agent.most_rule_bytes or now + size <= agent.most_rule_bytes

    def _loaded_by(self, agent: Agent, also_present: frozenset[Path]) -> set[Path]:
        loads = [*loads_of(agent, self._root, exists=lambda f: is_markdown(f) or f in also_present)]
        folders = [self._root / name for name in agent.rule_folders]
        always = {page.file for page in _imported(loads) if page.loaded_by.get(agent.name)}
        new = {file for file in also_present if file.parent in map(real, folders)}
        return always | new | also_present.intersection(load.file for load in loads)

    def _named(self, is_personal: bool) -> Iterator[Path]:
        for agent in self._agents:
            for name in filter(None, (*agent.rule_files, agent.fallback_rule_file)):
                file = self._root / name
                if self._exists(file) or not (os.path.lexists(file) or name.endswith(_OVERRIDE)):
                    yield real(file)
            if is_personal:  # the owner's own, which a rule file imports
                loaded = self._loaded(agent, frozenset())
                yield from sorted(file for file in loaded if file.name.endswith(PRIVATE))

    def _in_folders(self, stem: str, is_personal: bool) -> list[Path]:
        name = stem + (PRIVATE if is_personal else ".md")
        return [real(self._root / each / name) for a in self._agents for each in a.rule_folders]

    def _is_usable(self, file: Path, is_personal: bool) -> bool:
        is_named_private = file.name.endswith(PRIVATE)
        if not is_a_doc(file, self._root) or self.switched_off_by(file):
            return False
        if not is_personal:
            return not is_named_private
        if is_named_private:
            return not is_tracked(self._root, file)
        return self._exists(file) and self.is_ignored(file)

    def _is_ignored(self, file: Path) -> bool:
        return bool(git_output(self._root, "check-ignore", "--", str(file)))

    def _exists(self, file: Path) -> bool:
        return file in self._added or is_markdown(file)

    def _is_set_up(self, agent: Agent) -> bool:
        """In this project, and not merely by the skill that `init` writes for every agent."""
        ours = {self._root / name for name, _ in skill_files(agent.name)}
        marks = (self._root / name for name in agent.project_files)
        files = (file for mark in marks for file in chain([mark], mark.rglob("*")))
        return any(file.is_file() and file not in ours for file in files)

    def _has(self, names: Iterable[str]) -> bool:
        return any((self._root / name).exists() for name in names)

    def _home(self, agent: Agent) -> Path:
        return self._settings.homes[agent.name]


def _imported(loads: Iterable[Load]) -> Iterable[Outside]:
    return with_imports(
        loads, lambda file: Outside(real(file), str(real(file)), [], "rules", is_private=False)
    ).values()


def _usual_files(agent: Agent) -> list[str]:
    names = (*agent.rule_files, agent.fallback_rule_file)
    return [name for name in names if not name.endswith(_OVERRIDE)]


def keep_from_git(root: Path, file: Path) -> None:
    """In the repository's own list, so that no file that the team shares has to change."""
    listed = git_output(root, "rev-parse", "--git-path", "info/exclude").rstrip("\n")
    if not listed or git_output(root, "check-ignore", "--", str(file)):
        return
    prefix = git_output(root, "rev-parse", "--show-prefix").rstrip("\n")
    pattern = as_pattern(prefix + file.relative_to(root).as_posix())
    (root / listed).parent.mkdir(exist_ok=True)
    with (root / listed).open("ab") as exclude:
        exclude.write(os.fsencode(f"\n{pattern}\n"))
    if not git_output(root, "check-ignore", "--", str(file)):
        advice = (
            "Nothing was written. Take it out of git, and any `!` line for it out of .gitignore."
        )
        raise ReflectError("is personal, but git will not ignore it", advice, file)
