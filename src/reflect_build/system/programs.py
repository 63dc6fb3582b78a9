"""Running other programs so that a time limit or Ctrl-C ends them, and all that they started."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE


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


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):  # it has ended
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
