"""Running other programs so that a time limit or Ctrl-C ends them, and all that they started."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import IO


class Programs:
    """Several threads may `run` at once."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._is_stopped = False

    def run(
        self,
        words: Sequence[str],
        stdin: bytes,
        limit_s: float,
        *,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Raises `OSError` or `subprocess.TimeoutExpired`."""
        with self._lock:
            if self._is_stopped:
                raise InterruptedError("interrupted")
            process = subprocess.Popen(
                words,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
            self._running.add(process)
        with process:
            try:
                if sys.platform == "win32":  # where writing to a program has no time limit
                    pipe, process.stdin = process.stdin, None
                    threading.Thread(target=_feed, args=(pipe, stdin), daemon=True).start()
                output, errors = process.communicate(stdin, limit_s)
            finally:
                _end(process)
                with self._lock:
                    self._running.discard(process)
        return subprocess.CompletedProcess(words, process.returncode, output, errors)

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for process in self._running:
                _end(process)


def path_outside(project: Path) -> str:
    """PATH without what a project can supply: relative entries, and those inside it."""
    entries = (Path(entry) for entry in os.get_exec_path())
    return os.pathsep.join(
        str(entry) for entry in entries if entry.is_absolute() and not _is_in(entry, project)
    )


def find_outside(project: Path, name: str) -> str | None:
    for entry in filter(None, path_outside(project).split(os.pathsep)):
        # On Windows, `which` tries the working folder first.
        found = shutil.which(name, path=entry)
        if found and Path(found).parent == Path(entry) and not _is_in(Path(found), project):
            return found
    return None


def _is_in(path: Path, project: Path) -> bool:
    return path.is_relative_to(project) or Path(os.path.realpath(path)).is_relative_to(project)


def _feed(pipe: IO[bytes], content: bytes) -> None:
    with contextlib.suppress(OSError), pipe:  # it has ended
        pipe.write(content)


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):  # it has ended
        if sys.platform == "win32":
            if process.poll() is None:  # npm's agents are batch files, which start Node
                taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
                whole_tree = [str(taskkill), "/F", "/T", "/PID", str(process.pid)]
                subprocess.run(whole_tree, capture_output=True)
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
