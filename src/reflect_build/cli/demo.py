"""A scratch project holding the packaged example."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.json import decode
from msgspec.structs import replace

from reflect_build.delivery.trust import trust
from reflect_build.outcomes.simulations import add_simulations
from reflect_build.records.hypotheses import Simulation
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings, load_settings
from reflect_build.system.bundled import bundled
from reflect_build.system.git import run_git

_AUTHOR = ("-c", "user.name=reflect-build demo", "-c", "user.email=demo@example.invalid")
# Dated before the example's hypotheses, so that git can say what the wiki held at the time.
_FIRST_COMMIT = ("-m", "Start the example", "--date", "2026-08-26T09:00:00Z")
_NO_PROMPTS = ("-c", "commit.gpgsign=false", "-c", "core.hooksPath=.git/no-hooks")
_DATA_HOME = "XDG_DATA_HOME"
_CORRECTION = "Use pnpm, not npm, because the lock file is pnpm's."
# What a reflector would say of one correction, since the demo asks no model.
AN_AGENTS_ANSWER = json.dumps(
    [
        {
            "kind": "context",
            "claim": _CORRECTION,
            "evidence": [{"quote": _CORRECTION}],
            "guard": "command: npm install",
        }
    ]
)


def example_project(folder: str | None, out: str | None, *, offline: bool) -> Settings:
    """Settings that keep everything, the digests included, away from the user's own history."""
    root = Path(folder or Path(tempfile.mkdtemp(prefix="reflect-demo-")) / "tidewatch").resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise ReflectError("is not an empty folder", "Name a new one, or none.", root)
    for source, target in (
        ("wiki", "wiki"),
        ("examples/transcripts", "transcripts"),
        ("examples/runs", "runs"),
        ("examples/store", "store"),
    ):
        shutil.copytree(bundled(source), root / target, copy_function=shutil.copyfile)
    _commit_all(root)
    settings = load_settings(
        root,
        wiki=root / "wiki",
        out=out or root / "reflect-site",
        transcripts=[root / "transcripts"],
        events=[root / "runs", root / "store"],
        offline=offline,
        reflector="builtin",
        critic="builtin",
    )
    imagined = (root / "store/simulations.json").read_bytes()
    add_simulations(
        settings,
        (replace(each, by="an invented agent") for each in decode(imagined, type=list[Simulation])),
    )
    return replace(settings, history=settings.state / "history", yes=False)


@contextmanager
def connected_in_private(settings: Settings) -> Iterator[None]:
    """The hook finds its trust and keeps its log by this variable. No agent is told of it."""
    theirs = os.environ.get(_DATA_HOME)
    os.environ[_DATA_HOME] = str(settings.state)
    try:
        trust(settings)
        yield
    finally:
        del os.environ[_DATA_HOME]
        os.environ.update({} if theirs is None else {_DATA_HOME: theirs})


def _commit_all(root: Path) -> None:
    for command in (("init",), ("add", "--force", "."), ("commit", *_FIRST_COMMIT)):
        if run_git(root, *_AUTHOR, *_NO_PROMPTS, *command).returncode:
            cause = f"`git {command[0]}` failed, and the demo needs a repository"
            raise ReflectError(cause, "Check that git is installed.", root)
