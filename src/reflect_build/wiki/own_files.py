"""What the owner keeps in each agent's home: rules for every project, and memory of this one."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reflect_build.agents.files import hyphenated
from reflect_build.agents.table import Agent, every_agent
from reflect_build.records.problems import Diagnostic
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.outside import Load, Outside, real, with_imports

_LOADED_MEMORY = "MEMORY.md"  # the other files are only read when the agent thinks of it


def own_files(
    settings: Settings,
    checkouts: Sequence[Path],
    problems: list[Diagnostic],
    also: Iterable[Load] = (),
) -> dict[str, Outside]:
    """All are private, and named so as to show no user name."""
    shown = {real(Path.home()): "~"}
    rules = list(also)
    memories: dict[str, Outside] = {}
    for agent in every_agent():
        home = settings.homes[agent.name]
        if not home.is_relative_to(real(Path.home())):
            shown[home] = f"${agent.home_variable}/{agent.home_below}".rstrip("/")
        files = [file for pattern in agent.own_rules for file in _matching(home, pattern)]
        if not files and agent.borrows_own_rules:
            lender, name = agent.borrows_own_rules
            files = _matching(settings.homes[lender], name)
        rules += (Load(file, agent) for file in files)
        # The project's path is in the folder's name. Each pattern differs, and fits a shell.
        for stars, folder in enumerate(_memory_folders(agent, home, checkouts), 1):
            place = _name(home / agent.memory.replace("*", "*" * stars), shown)
            for file in filter(os.path.isfile, _matching(folder, "**/*.md")):
                name = f"{place}/{file.relative_to(folder).as_posix()}"
                if name.isprintable():
                    page = memories[name] = Outside(file, name, problems, "own", is_private=True)
                    page.loaded_by = {agent.name: True} if file == folder / _LOADED_MEMORY else {}
    return memories | with_imports(
        rules, lambda file: Outside(file, _name(file, shown), problems, "own", is_private=True)
    )


def _name(file: Path, shown: dict[Path, str]) -> str:
    file = Path(os.path.normpath(file))
    folder = next((folder for folder in file.parents if folder in shown), file.parent)
    return f"{shown.get(folder, '…')}/{file.relative_to(folder).as_posix()}"


def _memory_folders(agent: Agent, home: Path, checkouts: Sequence[Path]) -> Iterator[Path]:
    folders = _matching(home, agent.memory) if agent.memory else ()
    projects = [_project_of(folder.parent, agent) for folder in folders]
    if not agent.project_marker:  # it files a subfolder's memory under the repository
        tops = (next(filter(_is_a_top, (c, *c.parents)), c) for c in checkouts)
        checkouts = (*checkouts, *tops)
    for wanted in dict.fromkeys(hyphenated(str(checkout)) for checkout in checkouts):
        yield from (f for f, project in zip(folders, projects, strict=True) if project == wanted)


def _is_a_top(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _project_of(folder: Path, agent: Agent) -> str:
    if agent.project_marker:
        with contextlib.suppress(OSError, ValueError):
            path = (folder / agent.project_marker).read_text("utf-8").strip()
            return path and hyphenated(os.path.realpath(path))
    return folder.name


def _matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []
