"""Copilot CLI's usage. Older versions record only a running total for each model, on exit."""

from collections import defaultdict

from msgspec.structs import astuple

from reflect_build.agents.threads import Place, ThreadBuilder
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.plain import one_line


class Meter:
    def __init__(self) -> None:
        self._recorded: dict[str, str] = {}  # by thread: the request whose reply comes next
        self._has_records = False
        self._unmetered: dict[str, list[tuple[ThreadBuilder, Place]]] = defaultdict(list)
        self._totals: dict[str, Tokens] = {}

    def record(self, thread: ThreadBuilder, model: str, tokens: Tokens, place: Place) -> None:
        self._has_records = True
        self._recorded[thread.name] = place["key"]
        thread.meter(Request(model=one_line(model), tokens=tokens, **place))

    def compaction(self, thread: ThreadBuilder, model: str, tokens: Tokens, place: Place) -> None:
        """It gets no usage record. In older versions, the total on exit stands for everything."""
        if self._has_records and tokens.total:
            thread.meter(Request(model=one_line(model), tokens=tokens, side=True, **place))

    def request_for(self, thread: ThreadBuilder, model: str, reply: Place) -> str:
        if thread.name in self._recorded:
            return self._recorded[thread.name]
        self._unmetered[model].append((thread, reply))
        return reply["key"]

    def total(self, main: ThreadBuilder, model: str, total: Tokens, place: Place) -> None:
        """What is new in it is spread evenly over that model's replies."""
        before, self._totals[model] = self._totals.get(model, Tokens()), total
        new = [now - then for now, then in zip(astuple(total), astuple(before), strict=True)]
        new = list(astuple(total)) if min(new) < 0 else new  # it started again
        if self._has_records or not any(new):
            return
        replies = self._unmetered.pop(model, [(main, {**place, "key": f"{place['key']}:{model}"})])
        for n, (thread, reply) in enumerate(replies):
            share = Tokens(*((count + n) // len(replies) for count in new))
            # As `side`, so that nothing is concluded from a share about the cache or the context.
            thread.meter(Request(model=one_line(model), tokens=share, side=True, **reply))
