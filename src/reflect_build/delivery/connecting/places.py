"""Which files connect one agent to one project."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from reflect_build.agents.wiring import WIRING
from reflect_build.delivery.connecting.ledger import Kind, Part
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path
from reflect_build.system.git import git_output, literal
from reflect_build.wiki.writing.setup import skill_files


def is_tracked(root: Path, file: Path) -> bool:
    return bool(git_output(root, "ls-files", "--", literal(file)))


def hooks_part(settings: Settings, agent: str, *, share: bool) -> Part:
    wiring, root = WIRING[agent], settings.root
    kind: Kind = "script" if wiring.is_a_script else "hooks"
    if share:
        file = real_path(root / wiring.shared)
        if not file.is_relative_to(root):
            advice = "Connect without --share."
            raise ReflectError("leads out of the project", advice, root / wiring.shared)
        return Part(kind, str(file), "project")
    if wiring.local and not is_tracked(root, file := real_path(root / wiring.local)):
        return Part(kind, str(file), "local")
    if is_tracked(root, file := real_path(settings.homes[agent] / wiring.home)):
        raise ReflectError("is tracked in this project", "Give --share to change it.", file)
    return Part(kind, str(file), "home")


def skill_parts(settings: Settings, agent: str, ours: set[Path]) -> Iterator[Part]:
    """One that `init` or the team put there is not ours to change or remove."""
    for name, text in skill_files(agent):
        file = real_path(settings.root / name)
        if file in ours or not (file.exists() or is_tracked(settings.root, file)):
            yield Part("skill", str(file), text)


def exclude_parts(root: Path, parts: list[Part]) -> Iterator[Part]:
    """In the repository's own list, so that no file that the team shares has to change."""
    places = git_output(root, "rev-parse", "--show-toplevel", "--git-path", "info/exclude")
    if not places:
        return
    top, listed = (real_path(root / each) for each in places.splitlines())
    for file in (Path(part.path) for part in parts):
        if file.is_relative_to(top):
            pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", file.relative_to(top).as_posix())
            yield Part("exclude", os.fspath(listed), f"/{pattern}")
