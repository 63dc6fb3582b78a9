"""Which files connect one agent to one project."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from reflect_build.agents.wiring import WIRING
from reflect_build.delivery.connecting.ledger import Kind, Part
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path
from reflect_build.system.git import as_pattern, git_output, is_tracked, literal
from reflect_build.wiki.writing.setup import skill_files


def project_part(root: Path, agent: str, *, share: bool) -> Part | None:
    """None if the project has no such place for hooks."""
    wiring = WIRING[agent]
    if share:
        file = real_path(root / wiring.shared)
        return Part(_kind(agent), str(file), "project") if file.is_relative_to(root) else None
    if not wiring.local or _is_the_teams(root, wiring.local):
        return None
    return Part(_kind(agent), str(real_path(root / wiring.local)), "local")


def hooks_part(settings: Settings, agent: str, *, share: bool) -> Part:
    if part := project_part(settings.root, agent, share=share):
        return part
    if share:
        file = settings.root / WIRING[agent].shared
        raise ReflectError("leads out of the project", "Connect without --share.", file)
    if is_tracked(settings.root, file := real_path(settings.homes[agent] / WIRING[agent].home)):
        raise ReflectError("is tracked in this project", "Give --share to change it.", file)
    return Part(_kind(agent), str(file), "home")


def skill_parts(root: Path, agent: str, *, share: bool) -> Iterator[Part]:
    for name, text in skill_files(agent):
        file = real_path(root / name)
        if file.is_relative_to(root) if share else not _is_the_teams(root, name):
            yield Part("skill", str(file), text)


def exclude_parts(root: Path, parts: list[Part]) -> Iterator[Part]:
    """In the repository's own list, so that no file that the team shares has to change."""
    places = git_output(root, "rev-parse", "--show-toplevel", "--git-path", "info/exclude")
    if not places:
        return
    top, listed = (real_path(root / each) for each in places.splitlines())
    for file in (Path(part.path) for part in parts):
        if file.is_relative_to(top):
            yield Part("exclude", str(listed), as_pattern(file.relative_to(top).as_posix()))


def seen_by_git(root: Path, files: Iterable[Path]) -> list[Path]:
    """A `!` line in a `.gitignore` outranks the repository's own list."""
    others = ("ls-files", "--others", "--exclude-standard", "--")
    return [file for file in files if git_output(root, *others, literal(file))]


def _kind(agent: str) -> Kind:
    return "script" if WIRING[agent].is_a_script else "hooks"


def _is_the_teams(root: Path, name: str) -> bool:
    """The owner's own link may lead anywhere. One that came with the clone may not."""
    if (file := real_path(root / name)).is_relative_to(root):
        return is_tracked(root, file)
    steps = (root / each for each in (Path(name), *Path(name).parents))
    return any(is_tracked(root, step) for step in steps if step.is_symlink())
