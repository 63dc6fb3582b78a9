"""Spreading a long job over the cores, and saying how far it has got."""

import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from itertools import chain, cycle, islice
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
_PYTHON_BYTES = 35_000_000  # a spawned worker shares nothing: it has its own Python and modules,
_UNPACKED = 5  # and its own copy of the job, which is up to this many times the size of the pickle
_WORTH_S = 0.6  # of waiting, that forks have to save. New interpreters have to save twice that
_SLOWER = 1.3  # how much more CPU time the same work takes in workers
_PACED_OVER = 24  # items
_CHUNK = 8
_SHIFT = 1_000

_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
_job: tuple[Callable[[Any], Any], Sequence[Any]] | None = None  # forked workers inherit it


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
    """Results in order. `work` may run in another process, so it must return all that it makes.

    It and the items may be pickled: closures can be, but not generators or open files.
    """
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
    done = yield from _until_worth_spreading(work, items)
    for start in range(done, len(items), _SHIFT):
        shift, workers = items[start : start + _SHIFT], _workers()
        yield from _spread(work, shift, workers) if workers > 1 else map(work, shift)


def _until_worth_spreading(work: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, int]:
    """Work here until the pace shows that workers would save more waiting than they cost.

    Each compiles, loads and copies much again. Forks at least inherit what the first items needed.
    """
    worth = _WORTH_S if _forks() else 2 * _WORTH_S
    share_saved, spent = max(0, 1 - _SLOWER / _cores()), 0.0
    latest: deque[float] = deque(maxlen=_PACED_OVER)  # as items that are alike come together
    for done, item in enumerate(items):
        saved = share_saved * (len(items) - done) * sum(latest) / max(len(latest), 1)
        # The first items are slow and few, so an early estimate has to clear a higher bar.
        if spent >= worth / 8 and saved * min(spent, worth) >= worth**2:
            return done
        began = time.process_time()
        result = work(item)
        latest.append(time.process_time() - began)
        spent += latest[-1]
        yield result
    return len(items)


def worked_apart(work: Callable[[T], R], item: T) -> R:
    """In a process of its own if possible, since only that gives back all the memory it took."""
    (result,) = _spread(work, [item], 1) if _may_start() else [work(item)]
    return result


def _forks() -> bool:
    """Forking costs far less than spawning, but is safe only on Linux."""
    return sys.platform == "linux"


def _may_start() -> bool:
    if _forks():
        is_safe = threading.active_count() == 1
    else:  # a frozen program's executable is not Python, but the program itself
        is_safe = os.name == "posix" and bool(sys.executable) and not hasattr(sys, "frozen")
    # A pool hangs if its own threads cannot start.
    return is_safe and _job is None and not is_memory_tight()


def _workers() -> int:
    """As many as the cores and memory allow. A fork soon has its own copy of a third of us."""
    if not _may_start():
        return 1
    affordable = _room_for(_resident_bytes() // 3 if _forks() else _PYTHON_BYTES)
    return max(1, min(_cores(), affordable))


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(MOST_WORKERS, cores or 1)


def _room_for(starting_bytes: int) -> int:
    return (MEMORY_BYTES - _resident_bytes()) // (_WORKER_BYTES + starting_bytes)


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # which errs on the safe side
        return peak if sys.platform == "darwin" else peak * 1024


def _spread(work: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R, None, None]:
    from concurrent.futures import BrokenExecutor

    global _job
    _job = work, items
    try:
        yield from (_forked if _forks() else _spawned)(work, items, workers)
    except BrokenExecutor as error:
        raise ReflectError(
            "a worker process was killed", "Check free memory, and run again."
        ) from error
    finally:
        _job = None


def _spawned(work: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R, None, None]:
    from reflect_build.system.spawning import packed, spawned

    job = packed(partial(_without_workers, work), items)
    room = _room_for(_PYTHON_BYTES + _UNPACKED * len(job)) if job else 0
    started = min(workers, room) if workers > 1 else 1
    with spawned(job, started) if job and started > 0 else contextlib.nullcontext() as submit:
        if submit is None:
            yield from map(work, items)
            return
        # Where memory leaves a core idle, we take turns with the workers.
        turns = cycle([True] * started + [False] * (started < workers))
        asked = (
            submit(chunk).result if is_theirs else partial(map, work, items[chunk])
            for chunk, is_theirs in zip(_chunks(items), turns, strict=False)
        )
        yield from _in_order(asked, workers)


def _without_workers(work: Callable[[T], R], item: T) -> R:
    """In a spawned worker, which must start none of its own."""
    global _job
    _job = work, [item]
    return work(item)


def _forked(work: Callable[[T], R], items: Sequence[T], workers: int) -> Generator[R, None, None]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    try:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker)
    except (OSError, NotImplementedError):  # a sandbox may have no semaphores
        yield from map(work, items)
        return
    others = set(multiprocessing.active_children())
    asked = (pool.submit(_work_on, chunk).result for chunk in _chunks(items))
    try:
        try:
            first = next(asked)  # which starts every worker
        except OSError:  # no memory, or a limit on processes
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
                worker.join()
            yield from map(work, items)
            return
        yield from _in_order(chain([first], asked), workers)
    finally:
        pool.shutdown(cancel_futures=True)


def _chunks(items: Sequence[T]) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, len(items), _CHUNK))


def _in_order(asked: Iterator[Callable[[], Iterable[R]]], workers: int) -> Iterator[R]:
    waiting = deque(islice(asked, 4 * workers))  # no more, so that results never pile up unread
    while waiting:
        waiting.extend(islice(asked, 1))
        yield from waiting.popleft()()


def _start_worker() -> None:
    import multiprocessing

    def leave_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # a search for cycles would write to, and so copy, all that we share
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent takes Ctrl-C, and stops us
    threading.Thread(target=leave_with_the_parent, daemon=True).start()


def _work_on(chunk: slice) -> list[Any]:
    return [_job[0](item) for item in _job[1][chunk]] if _job else []
