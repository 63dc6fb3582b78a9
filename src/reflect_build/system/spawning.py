"""Workers that are new interpreters, for where forking is not safe.

`multiprocessing` would run the caller's script again in each. It and loky also start Python with
the current folder on its path, where a cloned project could put a module of its own.
"""

import contextlib
import functools
import gc
import io
import locale
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

import cloudpickle

from reflect_build.text.redact import patterns_in_use, use_patterns

Submit = Callable[[slice], Future[list[Any]]]
_MAIN = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m.serve(int(sys.argv[1]))"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        """A function that remembers its results, and has no name to import, starts afresh."""
        if isinstance(obj, functools._lru_cache_wrapper):
            module, name = sys.modules.get(obj.__module__), getattr(obj, "__qualname__", "")
            if getattr(module, name, None) is not obj:
                return _remembering, (obj.__wrapped__, obj.cache_info().maxsize)
        return super().reducer_override(obj)


def _remembering(function: Callable[..., object], most: int | None) -> Callable[..., object]:
    return functools.lru_cache(most)(function)


def packed(work: Callable[[Any], Any], items: Sequence[Any]) -> bytes | None:
    """None if the job holds something that cannot be sent, as a program's own records may."""
    try:
        _Pickler(job := io.BytesIO()).dump((work, items))
    except (pickle.PicklingError, TypeError, RecursionError):
        return None
    return job.getvalue()


@contextlib.contextmanager
def spawned(job: bytes, workers: int) -> Iterator[Submit | None]:
    """A way to have some of the job's items worked on, or None if the workers cannot start."""
    idle: SimpleQueue[Connection] = SimpleQueue()
    # The rest comes with the process: the environment (so the zone and the clock) and the folder.
    state = patterns_in_use(), locale.setlocale(locale.LC_TIME), gc.get_threshold()

    def brief(worker: Connection) -> None:
        worker.send(state)
        worker.send_bytes(job)
        worker.recv()
        idle.put(worker)

    def ask(chunk: slice) -> list[Any]:
        worker = idle.get()
        try:
            worker.send(chunk)
            results: list[Any] | Exception = worker.recv()
        except (EOFError, OSError) as error:
            raise BrokenExecutor from error
        finally:
            idle.put(worker)
        if isinstance(results, Exception):
            raise results
        return results

    with contextlib.ExitStack() as stack:
        threads = ThreadPoolExecutor(workers)
        try:
            started = [stack.enter_context(_worker()) for _ in range(workers)]
            stack.callback(threads.shutdown, cancel_futures=True)  # first, so no file is half done
            list(threads.map(brief, started))
        except (EOFError, OSError, RuntimeError):  # a limit on processes, or a worker that left
            stack.close()
            started = []
        yield (lambda chunk: threads.submit(ask, chunk)) if started else None


@contextlib.contextmanager
def _worker() -> Iterator[Connection]:
    flags = ["-I" if sys.flags.isolated else "-P", "-X", f"utf8={sys.flags.utf8_mode}"]
    ours, theirs = Pipe()
    with ours:
        with theirs:
            process = subprocess.Popen(
                [sys.executable, *flags, "-c", _MAIN, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # the parent takes Ctrl-C, and stops us
            )
        with process:
            try:
                yield ours
            finally:
                process.kill()


def serve(descriptor: int) -> None:
    """All that a worker does."""

    def leave_with_the_parent() -> None:
        os.read(0, 1)  # nothing is ever written, so this waits for the other end to close
        os._exit(1)

    threading.Thread(target=leave_with_the_parent, daemon=True).start()
    parent = Connection(descriptor)
    patterns, names_of_dates, threshold = parent.recv()
    use_patterns(patterns)
    locale.setlocale(locale.LC_TIME, names_of_dates)
    gc.set_threshold(*threshold)
    work, items = parent.recv()
    gc.freeze()
    parent.send("ready")
    while True:
        chunk = parent.recv()
        try:
            parent.send([work(item) for item in items[chunk]])
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            parent.send(error)
