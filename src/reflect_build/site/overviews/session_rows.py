"""Each session's rows in the lists that hold them all, kept so that a new one makes no others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct

from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.cache.results import Cache
from reflect_build.site.overviews.tables import Table, csv_lines, sessions_table, waste_table
from reflect_build.site.sessions.summary import Summary

T = TypeVar("T")


class Keeping(NamedTuple):
    cache: Path | None = None
    # For each summary: its session's key in the cache, and a stamp of all that it comes from.
    entries: Sequence[tuple[str, bytes]] = ()


class _Lines(Struct, frozen=True, array_like=True, gc=False):
    session: str
    waste: list[str]


class SessionRows:
    """Rows are found by the summary itself, as two agents' sessions can have one id."""

    def __init__(
        self, summaries: Sequence[Summary], branches: Mapping[str, Sequence[str]], keeping: Keeping
    ) -> None:
        self._summaries, self._branches, self._keeping = summaries, branches, keeping

    def sessions_table(self, listed: Iterable[Summary]) -> Table:
        return sessions_table(())._replace(lines=map(self.line_of, listed))

    def line_of(self, summary: Summary) -> str:
        return self._lines[id(summary)].session

    def waste_table(self, name: str, pairs: Iterable[tuple[Summary, WasteRow]]) -> Table:
        lines = (self._waste_lines[id(summary), id(row)] for summary, row in pairs)
        return waste_table(name, ())._replace(lines=lines)

    def html(self, listed: Iterable[Summary], row: Callable[[Summary], str], inputs: object) -> str:
        """`inputs` is whatever `row` shows that is not the session's own."""
        rows = self._each("html", str, lambda summary: str(row(summary)), inputs)
        return "".join(rows[id(summary)] for summary in listed)

    @cached_property
    def _lines(self) -> dict[int, _Lines]:
        def lines(summary: Summary) -> _Lines:
            _, own = csv_lines(sessions_table([summary], self._branches))
            _, *waste = csv_lines(waste_table("", ((summary, row) for row in summary.waste)))
            return _Lines(own, waste)

        return self._each("csv", _Lines, lines)

    @cached_property
    def _waste_lines(self) -> dict[tuple[int, int], str]:
        return {
            (id(summary), id(row)): line
            for summary in self._summaries
            for row, line in zip(summary.waste, self._lines[id(summary)].waste, strict=True)
        }

    def _each(
        self, form: str, shape: type[T], make: Callable[[Summary], T], inputs: object = ()
    ) -> dict[int, T]:
        if self._keeping.cache is None:
            return {id(summary): make(summary) for summary in self._summaries}
        kind, rows = f"session:rows:{form}", {}
        with Cache(self._keeping.cache) as cache:
            known = cache.table(kind, shape)
            for summary, (key, own) in zip(self._summaries, self._keeping.entries, strict=True):
                stamp = own, self._branches.get(summary.id), inputs
                rows[id(summary)] = known(key, stamp) or cache.put(kind, key, stamp, make(summary))
        return rows
