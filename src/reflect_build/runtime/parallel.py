"""Spreading a long job over the cores, and saying how far it has got."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from reflect_build.records.problems import ReflectError

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # what is being done, how many are done, and of how many
FEWEST_ITEMS = 40
MOST_WORKERS = 8
_CHUNK = 8

_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
_job: tuple[Callable[[Any], Any], Sequence[Any]] | None = None  # workers inherit it by forking


@contextlib.contextmanager
def reporting_progress(progress: Progress) -> Iterator[None]:
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


def worked_through(label: str, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Results in order. `work` may run in another process, so it must return all that it makes."""
    is_long = len(items) >= FEWEST_ITEMS
    results = _forked(work, items) if is_long and _workers() > 1 else map(work, items)
    report = _progress.get() if is_long else None
    for done, result in enumerate(results, 1):
        if report:
            report(label, done, len(items))
        yield result


def _workers() -> int:
    """Forking is safe only on Linux, with one thread. Spawning would rerun the caller's script."""
    if sys.platform != "linux" or threading.active_count() > 1 or _job is not None:
        return 1
    return min(MOST_WORKERS, len(os.sched_getaffinity(0)))


def _forked(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    import multiprocessing
    from collections import deque
    from concurrent.futures import Future, ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    global _job
    workers = _workers()
    try:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker)
    except (OSError, NotImplementedError):  # a sandbox may have no semaphores
        yield from map(work, items)
        return
    _job = work, items
    waiting: deque[Future[list[R]]] = deque()
    try:
        for start in range(0, len(items), _CHUNK):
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

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent takes Ctrl-C, and stops us
    threading.Thread(target=leave_with_the_parent, daemon=True).start()


def _work_on(start: int) -> list[Any]:
    return [_job[0](item) for item in _job[1][start : start + _CHUNK]] if _job else []
