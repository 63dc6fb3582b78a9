"""Waiting on several slow calls at once, in a way that Ctrl-C can end."""

import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import TypeVar

from reflect_build.system.parallel import report_progress

T = TypeVar("T")

_TIME_TO_TIDY_S = 10


def in_threads(
    label: str,
    work: Callable[[T], None],
    items: Sequence[T],
    at_once: int,
    stop: Callable[[], None],
    *,
    alone: int = 0,
) -> None:
    """Started in order, the first `alone` of them one at a time. Any exception calls `stop`."""
    ended: SimpleQueue[BaseException | None] = SimpleQueue()
    threads: list[threading.Thread] = []

    def run(item: T) -> None:
        try:
            work(item)
        except BaseException as error:
            ended.put(error)
        else:
            ended.put(None)

    try:
        for done in range(len(items)):
            report_progress(label, done, len(items))
            for item in items[len(threads) : done + (1 if done < alone else at_once)]:
                # A pool's threads would keep us from exiting while a server stays silent.
                threads.append(threading.Thread(target=run, args=(item,), daemon=True))
                threads[-1].start()
            if error := ended.get():
                raise error
    except BaseException:
        stop()
        raise
    finally:
        report_progress(label, len(items), len(items))
        for thread in threads:
            thread.join(_TIME_TO_TIDY_S / at_once)
