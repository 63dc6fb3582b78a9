"""Measure speed and memory beside the peers, and print a Markdown table."""

import argparse
import compileall
import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path

from benchmarks.corpora import Corpora
from benchmarks.measure import BenchError
from benchmarks.rows import HEADER, ROWS
from benchmarks.workloads import Workloads

CHECKOUT = Path(__file__).resolve().parent.parent
METHOD = (
    "Times are medians of n runs' CPU time, user and system, with child processes. Memory is the"
    " peak of all the processes' summed PSS, or the largest one's peak RSS if that is more."
)


def main() -> None:
    given = _arguments()
    _cache_bytecode()
    work = Workloads(
        corpora=Corpora(given.shared, given.work / "corpora"),
        scenes=given.work / "scenes",
        peers=given.peers or given.work / "peers",
        runs=given.runs,
        long_runs=given.long_runs,
        reuse=given.reuse,
    )
    lines: list[tuple[str, ...]] = [HEADER, ("---",) * len(HEADER)]
    try:
        for name in given.rows or ROWS:
            for line in ROWS[name](work):
                lines.append(line)
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    finally:
        print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n")
        machine = f"{len(os.sched_getaffinity(0))} cores, {platform.machine()}"
        print(f"\n{METHOD} {machine}, Python {platform.python_version()}.")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; default: all")
    add("--runs", type=int, default=5, help="of each short command; default: 5")
    add("--long-runs", type=int, default=1, help="of each that takes minutes; default: 1")
    add("--work", type=_folder, default=CHECKOUT / ".bench", help="needs 5 GB; default: .bench")
    add("--shared", type=_folder, default=CHECKOUT.parent / "shared", help="default: ../shared")
    add("--peers", type=_folder, help="where they are, or are installed; default: WORK/peers")
    add("--reuse", action="store_true", help="new-session goes on from the sites it last built")
    given = parser.parse_args()
    if unknown := [name for name in given.rows if name not in ROWS]:
        parser.error(f"no row is called {unknown[0]}; there are {', '.join(ROWS)}")
    if min(given.runs, given.long_runs) < 1:
        parser.error("it takes at least one run")
    if sys.platform != "linux":
        parser.error("memory is read from /proc, so this needs Linux")
    if not (given.shared / "tools/scale_corpus.py").exists():
        parser.error(f"{given.shared} has no tools/scale_corpus.py; pass --shared")
    return given


def _folder(name: str) -> Path:
    return Path(name).resolve()


def _cache_bytecode() -> None:
    """As pip does when it installs a wheel."""
    spec = importlib.util.find_spec("reflect_build")
    if spec is None or spec.origin is None:
        sys.exit("error: reflect-build is not installed for this Python. Run `make bench`.")
    compileall.compile_dir(Path(spec.origin).parent, quiet=1)


if __name__ == "__main__":
    main()
