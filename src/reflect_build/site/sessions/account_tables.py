"""The tables of one session's account, and of run records, to download."""

from collections.abc import Iterable, Iterator, Mapping

from reflect_build.accounts.guidance import Firing
from reflect_build.accounts.meter import Bill
from reflect_build.accounts.runs import RunAccount
from reflect_build.site.addresses import file_name
from reflect_build.site.overviews.tables import Cell, Table, cited


def tokens_table(name: str, bills: Mapping[str, Bill]) -> Table:
    header = (
        *("model", "responses", "input_tokens", "cache_write_tokens", "cache_read_tokens"),
        *("output_tokens", "cost_usd"),
    )
    rows = (
        (model, bill.requests, t.input, t.cache_write, t.cache_read, t.output, bill.usd)
        for model, bill in bills.items()
        for t in (bill.tokens,)
    )
    return Table(name, header, rows)


def guidance_table(name: str, firings: Iterable[Firing]) -> Table:
    header = (
        *("way", "time", "event", "trigger", "matched_span", "score", "turn_line", "join"),
        "evidence",
    )
    rows = (
        (
            *(e.way, e.at, e.kind, e.trigger, e.matched_span, e.score, firing.line, firing.join),
            cited([(file_name(e.path), e.line)]),
        )
        for firing in firings
        for e in (firing.event,)
    )
    return Table(name, header, rows)


def runs_table(name: str, runs: Iterable[RunAccount]) -> Table:
    header = ("run", "boundary", "item", "field", "value", "shown", "class", "note", "evidence")
    return Table(name, header, (row for run in runs for row in _run_rows(run)))


def _run_rows(run: RunAccount) -> Iterator[tuple[Cell, ...]]:
    def at(line: int) -> str:
        return cited([(file_name(run.path), line)])

    yield run.id, None, "Run total", None, run.usd, None, None, run.derivation, None
    for b in run.boundaries:
        billed = ("Billed line", None, b.session_usd, b.billed_line, None, None)
        yield run.id, b.label, *billed, at(b.line)
    for label, readings in (*((b.label, b.readings) for b in run.boundaries), (None, run.others)):
        for r in readings:
            yield run.id, label, r.label, r.field, r.value, r.shown, r.kind, r.note, at(r.line)
