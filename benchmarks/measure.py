"""The CPU time and peak memory of a command, with every process that it starts. Linux only."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

SAMPLED_EVERY_S = 0.02
_PSS = re.compile(rb"^Pss: +(\d+) kB", re.MULTILINE)


class BenchError(Exception):
    pass


class Run(NamedTuple):
    cpu_s: float  # user and system
    wall_s: float
    peak_mb: float


class Figure(NamedTuple):
    """Medians of several runs."""

    cpu_s: float
    peak_mb: float
    runs: int

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Figure":
        return cls(
            statistics.median(run.cpu_s for run in runs),
            statistics.median(run.peak_mb for run in runs),
            len(runs),
        )


def measure(command: Sequence[str | Path], folder: Path, env: Mapping[str, str]) -> Run:
    """Memory is the peak sum of the processes' PSS, which counts a shared page once.

    Sampling can miss a spike, so it is never put below the largest process's own peak RSS.
    """
    with tempfile.TemporaryFile() as errors:
        began = time.monotonic()
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        sampler = _Sampler(child.pid)
        sampler.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            sampler.done.set()
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            said = errors.read()[-2_000:].decode(errors="replace")
            raise BenchError(f"{' '.join(map(str, command))} gave {child.returncode}:\n{said}")
    peak_mb = max(sampler.peak_kib, usage.ru_maxrss) * 1024 / 1e6
    return Run(usage.ru_utime + usage.ru_stime, time.monotonic() - began, peak_mb)


class _Sampler(threading.Thread):
    def __init__(self, leader: int) -> None:
        super().__init__(daemon=True)
        self.done = threading.Event()
        self.peak_kib = 0
        self._leader = leader

    def run(self) -> None:
        while not self.done.wait(SAMPLED_EVERY_S):
            pids = [pid for pid in _pids() if _session_of(pid) == self._leader]
            if len(pids) > 1:  # for one process, the kernel's own peak is higher and exact
                # Between `vfork` and `exec` a child is in its parent's memory, and reports it too.
                spaces = set(map(_rollup, pids))
                self.peak_kib = max(self.peak_kib, sum(map(_pss_kib, spaces)))


def _pids() -> list[int]:
    return [int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()]


def _session_of(pid: int) -> int | None:
    with contextlib.suppress(OSError):
        return os.getsid(pid)
    return None


def _rollup(pid: int) -> bytes:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/smaps_rollup").read_bytes()
    return b""


def _pss_kib(rollup: bytes) -> int:
    return int(found[1]) if (found := _PSS.search(rollup)) else 0
