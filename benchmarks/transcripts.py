"""Folders of Claude Code transcripts, cloned from the public samples by `scale_corpus.py`."""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

HUGE_ID = "00000000-0000-4000-8000-000000000000"
SMALLEST_NEW_SESSION = 20_000  # bytes. Most below it are a title or a warm-up, with no work in them
_SESSION_ID = re.compile(rb'("sessionId": ?")([^"]+)')
_DAY = re.compile(rb'("timestamp": ?")(\d{4}-\d\d-\d\d)')


class Session(NamedTuple):
    size: int
    files: list[Path]  # relative to the folder of projects


NewSession = dict[Path, bytes]


def clone(shared: Path, into: Path, megabytes: int, seed: int = 0) -> None:
    """Whole copies of the samples, each with fresh ids, until there is at least that much."""
    tool, samples = shared / "tools/scale_corpus.py", shared / "data/samples/claude/projects"
    command = [sys.executable, str(tool), str(samples), str(into), str(megabytes), f"--seed={seed}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def sessions_in(projects: Path) -> list[Session]:
    """Each with its sub-agents, smallest first."""
    groups = defaultdict(list)
    for path in sorted(projects.rglob("*.jsonl")):
        parent = path.name.startswith("agent-") and _SESSION_ID.search(path.read_bytes())
        groups[parent[2].decode() if parent else path.stem].append(path)
    return sorted(
        Session(sum(f.stat().st_size for f in files), [f.relative_to(projects) for f in files])
        for files in groups.values()
    )


def thin(projects: Path, into: Path, share: float) -> None:
    """That share of the sessions, taken evenly over their sizes, so of the bytes too."""
    sessions = sessions_in(projects)
    for session in _spread(sessions, round(len(sessions) * share)):
        for name in session.files:
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(projects / name, into / name)


def new_sessions(shared: Path, how_many: int, seed: int) -> list[NewSession]:
    """Spread over the samples' sizes, with fresh ids, and ending today so that they are swept."""
    with tempfile.TemporaryDirectory() as scratch:
        projects = Path(scratch)
        clone(shared, projects, 1, seed)
        real = [each for each in sessions_in(projects) if each.size >= SMALLEST_NEW_SESSION]
        return [
            _ending_today({name: (projects / name).read_bytes() for name in session.files})
            for session in _spread(real, how_many)
        ]


def add(session: NewSession, projects: Path) -> None:
    for name, content in session.items():
        (projects / name).parent.mkdir(parents=True, exist_ok=True)
        (projects / name).write_bytes(content)


def one_huge(shared: Path, into: Path, megabytes: int) -> None:
    """Main transcripts end to end, as one session."""
    with (into / f"{HUGE_ID}.jsonl").open("wb") as huge:
        for seed in count(1):
            with tempfile.TemporaryDirectory(dir=into) as scratch:
                clone(shared, Path(scratch), min(megabytes, 200), seed)
                for path in sorted(Path(scratch).glob("*/*.jsonl")):
                    if not path.name.startswith("agent-"):
                        huge.writelines(_as_the_huge_session(path))
                    if huge.tell() >= megabytes * 1e6:
                        return


def _as_the_huge_session(path: Path) -> Iterable[bytes]:
    with path.open("rb") as file:
        for line in file:
            yield _SESSION_ID.sub(rb"\g<1>" + HUGE_ID.encode(), line.rstrip(b"\n")) + b"\n"


def _spread(sessions: list[Session], how_many: int) -> list[Session]:
    return [sessions[int((n + 0.5) * len(sessions) / how_many)] for n in range(how_many)]


def _ending_today(session: NewSession) -> NewSession:
    days = [day for content in session.values() for _, day in _DAY.findall(content)]
    if not days:
        return session
    shift = datetime.now(UTC).date() - date.fromisoformat(max(days).decode())

    def moved(match: re.Match[bytes]) -> bytes:
        return match[1] + (date.fromisoformat(match[2].decode()) + shift).isoformat().encode()

    return {name: _DAY.sub(moved, content) for name, content in session.items()}
