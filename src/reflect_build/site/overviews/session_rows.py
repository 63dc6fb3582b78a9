"""Each session's rows in the lists that hold them all, kept so that a new one makes no others."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
    # By session: its key in the cache, and a stamp of all that its summary and branches come from.
    entries: Mapping[str, tuple[str, bytes]] = {}


class _Lines(Struct, frozen=True, array_like=True, gc=False):
    session: str
    waste: list[str]


class SessionRows:
    def __init__(
        self, summaries: Sequence[Summary], branches: Mapping[str, Sequence[str]], keeping: Keeping
    ) -> None:
        self._summaries, self._branches, self._keeping = summaries, branches, keeping

    def sessions_table(self, listed: Iterable[Summary]) -> Table:
        return sessions_table(())._replace(lines=map(self.line_of, listed))

    def line_of(self, summary: Summary) -> str:
        return self._lines[summary.id].session

    def waste_table(self, name: str, pairs: Iterable[tuple[Summary, WasteRow]]) -> Table:
        def lines() -> Iterator[str]:
            for summary, row in pairs:
                yield self._waste_lines[summary.id, id(row)]

        return waste_table(name, ())._replace(lines=lines())

    def html(self, row: Callable[[Summary], str], inputs: object) -> dict[str, str]:
        """By session. `inputs` is whatever `row` shows that is not the session's own."""
        return self._each("html", str, lambda summary: str(row(summary)), inputs)

    @cached_property
    def _lines(self) -> dict[str, _Lines]:
        def lines(summary: Summary) -> _Lines:
            _, own = csv_lines(sessions_table([summary], self._branches))
            _, *waste = csv_lines(waste_table("", ((summary, row) for row in summary.waste)))
            return _Lines(own, waste)

        return self._each("csv", _Lines, lines)

    @cached_property
    def _waste_lines(self) -> dict[tuple[str, int], str]:
        return {
            (summary.id, id(row)): line
            for summary in self._summaries
            for row, line in zip(summary.waste, self._lines[summary.id].waste, strict=True)
        }

    def _each(
        self, form: str, shape: type[T], make: Callable[[Summary], T], inputs: object = ()
    ) -> dict[str, T]:
        if self._keeping.cache is None:
            return {summary.id: make(summary) for summary in self._summaries}
        kind, rows = f"session:rows:{form}", {}
        with Cache(self._keeping.cache) as cache:
            known = cache.table(kind, shape)
            for summary in self._summaries:
                key, stamp = self._keeping.entries[summary.id]
                rows[summary.id] = known(key, (stamp, inputs)) or cache.put(
                    kind, key, (stamp, inputs), make(summary)
                )
        return rows
