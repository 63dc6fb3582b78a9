"""Spreading a long job over the cores, and saying how far it has got."""

import contextlib
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from reflect_build.records.problems import ReflectError
from reflect_build.system.memory import is_memory_tight

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # what is being done, how many are done, and of how many
FEWEST_ITEMS = 40
MOST_WORKERS = 8
MEMORY_BYTES = 400_000_000  # for us and our workers together
_WORKER_BYTES = 45_000_000
_CHUNK = 8
_SHIFT = 1_000

_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
_job: tuple[Callable[[Any], Any], Sequence[Any]] | None = None  # workers inherit it by forking


@contextlib.contextmanager
def reporting_progress(progress: Progress) -> Iterator[None]:
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


def report_progress(label: str, done: int, total: int) -> None:
    if report := _progress.get():
        report(label, done, total)


def worked_through(
    label: str, work: Callable[[T], R], items: Sequence[T]
) -> Generator[R, None, None]:
    """Results in order. `work` may run in another process, so it must return all that it makes."""
    is_long = len(items) >= FEWEST_ITEMS
    results = _in_shifts(work, items) if is_long else (work(item) for item in items)
    report = _progress.get() if is_long else None
    with contextlib.closing(results):
        for done, result in enumerate(results, 1):
            if report:
                report(label, done, len(items))
            yield result


def _in_shifts(work: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, None]:
    """A worker only grows, so fresh ones take over, as many as there is room for by then."""
    for start in range(0, len(items), _SHIFT):
        shift, workers = items[start : start + _SHIFT], _workers()
        yield from _forked(work, shift, workers) if workers > 1 else map(work, shift)


def worked_apart(work: Callable[[T], R], item: T) -> R:
    """In a process of its own if possible, since only that gives back all the memory it took."""
    (result,) = _forked(work, [item], 1) if _may_fork() else [work(item)]
    return result


def _may_fork() -> bool:
    """Forking is safe only on Linux, with one thread. Spawning would rerun the caller's script."""
    is_safe = sys.platform == "linux" and threading.active_count() == 1 and _job is None
    return is_safe and not is_memory_tight()  # a pool hangs if its own threads cannot start


def _workers() -> int:
    """As many as the cores and memory allow. Each soon has its own copy of a third of our pages."""
    if not _may_fork():
        return 1
    ours = _resident_bytes()
    affordable = (MEMORY_BYTES - ours) // (_WORKER_BYTES + ours // 3)
    return max(1, min(MOST_WORKERS, len(os.sched_getaffinity(0)), affordable))


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0


def _forked(work: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R, None, None]:
    import multiprocessing
    from collections import deque
    from concurrent.futures import Future, ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    global _job
    try:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker)
    except (OSError, NotImplementedError):  # a sandbox may have no semaphores
        yield from map(work, items)
        return
    _job = work, items
    waiting: deque[Future[list[R]]] = deque()
    others = set(multiprocessing.active_children())
    try:
        try:
            waiting.append(pool.submit(_work_on, 0))  # which starts every worker
        except OSError:  # no memory, or a limit on processes
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
                worker.join()
            yield from map(work, items)
            return
        for start in range(_CHUNK, len(items), _CHUNK):
            waiting.append(pool.submit(_work_on, start))
            if len(waiting) > 4 * workers:  # so that results never pile up unread
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenProcessPool as error:
        raise ReflectError(
            "a worker process was killed", "Check free memory, and run again."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
        _job = None


def _start_worker() -> None:
    import multiprocessing

    def leave_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # a search for cycles would write to, and so copy, all that we share
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent takes Ctrl-C, and stops us
    threading.Thread(target=leave_with_the_parent, daemon=True).start()


def _work_on(start: int) -> list[Any]:
    return [_job[0](item) for item in _job[1][start : start + _CHUNK]] if _job else []
