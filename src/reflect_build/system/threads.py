"""Waiting on several slow calls at once, in a way that Ctrl-C can end."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import TypeVar

from reflect_build.system.parallel import report_progress

T = TypeVar("T")

_TIME_TO_TIDY_S = 10


@contextlib.contextmanager
def _ended_as_by_ctrl_c() -> Iterator[None]:
    """Or `kill`, or closing the terminal, would leave the programs that we started running."""
    is_ours = threading.current_thread() is threading.main_thread()
    names = ("SIGTERM", "SIGHUP") if is_ours else ()
    numbers = (getattr(signal, name) for name in names if hasattr(signal, name))
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@_ended_as_by_ctrl_c()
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
