"""Standard output is either text for people or one JSON document. Warnings go to stderr."""

import io
import json
import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from reflect_build.jobs.warning import not_yet_given
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.text.plain import count_of, one_line, printable

if TYPE_CHECKING:
    from rich.console import Console

JSON_FORMAT = 1
WARNINGS_PER_FILE = 5
LONG_JOB = 100
SHORTEST_TEXT = 10


class Output:
    def __init__(self, *, as_json: bool, verbose: bool = False) -> None:
        self.as_json = as_json
        self.verbose = verbose
        self.state: Path | None = None  # where to remember the warnings given
        self.failure: ReflectError | None = None  # one that lets the rest of the work finish
        self._repeats = 0
        self.document: dict[str, object] = {}
        self._diagnostics: dict[Diagnostic, None] = {}
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # A pipe gets UTF-8 whatever the locale; a console gets what it can show.
                encoding = stream.encoding if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="replace")

    @property
    def is_terminal(self) -> bool:
        return not self.as_json and sys.stdout.isatty()

    @property
    def can_ask(self) -> bool:
        return self.is_terminal and sys.stdin is not None and sys.stdin.isatty()

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(markup=False, emoji=False, highlight=False)

    def say(self, text: str = "", *, bold: bool = False, colour: str | None = None) -> None:
        if not self.as_json:
            click.secho(printable(text), bold=bold or None, fg=colour)

    def tell(
        self, text: str = "", *, bold: bool = False, colour: str | None = None, hang: int = 0
    ) -> None:
        """A sentence that a terminal shows with its paths and commands whole, to be copied."""
        shown = _folded(text, self.width, hang) if self.is_terminal else text
        self.say(shown, bold=bold, colour=colour)

    def wrapped(self, text: str, first: str = "", rest: str | None = None) -> list[str]:
        """Lines that fit the screen, each after its indent. A pipe is taken to be 80 wide."""
        from rich.text import Text

        rest = " " * len(first) if rest is None else rest
        lines = Text(one_line(text)).wrap(self.console, self.width - max(len(first), len(rest)))
        return [(rest if n else first) + line.plain.rstrip() for n, line in enumerate(lines)]

    @property
    def width(self) -> int:
        return max(30, shutil.get_terminal_size().columns)

    def paragraph(self, text: str, first: str = "", *, bold: bool = False) -> None:
        self.say("\n".join(self.wrapped(text, first)), bold=bold)

    def aside(self, text: str) -> None:
        click.echo(_folded(text, self.width) if sys.stderr.isatty() else printable(text), err=True)

    def progress(self, label: str, done: int, total: int) -> None:
        """A line that counts up in a terminal. Elsewhere, a long job says that it has begun."""
        if sys.stderr.isatty():
            if done == total or done % max(1, total // 200) == 0:
                count = f"{label}: {done:,} of {total:,}" if done < total else ""
                click.echo(f"\r{count:60}\r{count}", err=True, nl=False)
        elif done == 1 and total >= LONG_JOB and not self.as_json:
            self.aside(f"{label}: {total:,} to do.")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], numeric: range) -> None:
        """Aligned columns. The last may be free text, which a terminal cuts short."""
        lines = [header, *rows]
        widths = [max(len(line[n]) for line in lines) for n in range(len(header))]
        for index, line in enumerate(lines):
            cells = (
                cell.rjust(width) if n in numeric else cell.ljust(width)
                for n, (cell, width) in enumerate(zip(line, widths, strict=True))
            )
            row = "  ".join(cells).rstrip()
            if self.is_terminal and len(header) - 1 not in numeric:
                row = cut(row, max(self.width, sum(widths[:-1]) + 2 * len(widths) + SHORTEST_TEXT))
            self.say(row, bold=index == 0)

    def warn(
        self, diagnostics: Iterable[Diagnostic], *, quietly: bool = False, always: bool = False
    ) -> None:
        """One about a file is given once while the file stays the same, unless `always`."""
        fresh = [d for d in dict.fromkeys(diagnostics) if d not in self._diagnostics]
        self._diagnostics |= dict.fromkeys(fresh)
        if self.as_json or quietly:
            return
        news = not_yet_given(self.state, fresh) if self.state and not always else fresh
        shown = fresh if self.verbose else news
        self._repeats += len(fresh) - len(shown)
        counts: Counter[str | None] = Counter()
        for diagnostic in shown:
            counts[diagnostic.path] += 1
            if diagnostic.path is None or counts[diagnostic.path] <= WARNINGS_PER_FILE:
                self.aside(f"warning: {diagnostic}")
        for path, count in counts.items():
            if path and count > WARNINGS_PER_FILE:
                self.aside(f"warning: {path}: {count - WARNINGS_PER_FILE:,} more; --json lists all")

    def fail(self, error: ReflectError) -> None:
        self.aside(f"error: {error}")
        self.document["error"] = str(error)
        self._diagnostics[Diagnostic(error.path, None, error.message)] = None
        self.finish()

    def finish(self) -> None:
        if self._repeats:
            self.aside(f"Not repeated: {count_of(self._repeats, 'earlier warning')} (--verbose).")
        if self.as_json:
            document = {"format": JSON_FORMAT, **self.document, "diagnostics": [*self._diagnostics]}
            click.echo(_as_json(document))


def _folded(text: str, width: int, hang: int = 0) -> str:
    # No-break spaces would be copied with the command, so NUL stands in for them while wrapping.
    whole = re.sub("`[^`\n]*`", lambda code: code[0].replace(" ", "\0"), printable(text))
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    lines = []
    for line in whole.split("\n"):
        wrapper.subsequent_indent = " " * (hang or len(line) - len(line.lstrip()))
        lines.append(wrapper.fill(line))
    return "\n".join(lines).replace("\0", " ")


def cut(text: str, width: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def from_here(path: Path | str) -> str:
    """Short where it can be, and always something that an editor can open."""
    here = Path.cwd()
    return str(Path(path).relative_to(here) if Path(path).is_relative_to(here) else path)


def _as_json(document: object) -> str:
    try:
        return msgspec.json.format(msgspec.json.encode(document)).decode()
    except UnicodeEncodeError:  # a file name that is not text
        return json.dumps(msgspec.to_builtins(document), indent=2, ensure_ascii=False)
