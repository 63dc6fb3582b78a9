"""Standard streams that cannot stop the work half way, though they be closed or full."""

import errno
import io
import os
import sys
from typing import Any


class Outlet(io.FileIO):
    """After its first failure it takes everything and writes nothing."""

    failure: OSError | None = None

    def write(self, content: Any, /) -> int:
        if self.failure is None:
            try:
                return super().write(content)
            except OSError as error:
                is_a_closed_pipe = os.name == "nt" and error.errno == errno.EINVAL
                self.failure = BrokenPipeError() if is_a_closed_pipe else error
        return len(content)


def steady_streams() -> Outlet:
    """Returns what lies beneath standard output, to ask afterwards whether it all arrived."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            # It takes the lowest free number, which a page that we opened would otherwise get.
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
            setattr(
                sys,
                name,
                os.fdopen(number, "w" if number else "r", encoding="utf-8", closefd=False),
            )
    outlets = {"stdout": Outlet(1, "w", closefd=False), "stderr": Outlet(2, "w", closefd=False)}
    for name, outlet in outlets.items():
        if not outlet.isatty():
            buffer = io.BufferedWriter(outlet)
            setattr(sys, name, io.TextIOWrapper(buffer, "utf-8", "replace", line_buffering=True))
    return outlets["stdout"]
