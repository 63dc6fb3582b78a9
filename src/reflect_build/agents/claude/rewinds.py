"""Which lines the owner took back.

Parallel calls, retries, hooks and compaction all fork or break the chain of parents, so being off
the last chain proves nothing. A rewind is a second prompt in the place of an earlier one.
"""

from collections.abc import Mapping

from reflect_build.agents.claude.schema import Record, text_of
from reflect_build.agents.claude.speakers import Said


class Rewinds:
    def __init__(self, line_of: Mapping[str, int]) -> None:
        self._line_of = line_of
        self._asides: dict[str | None, str | None] = {}  # each with the message that it follows
        self._after: dict[str | None, tuple[int, Record]] = {}  # the latest prompt at each place
        self._parents: set[str | None] = set()
        self.spans: list[range] = []

    def link(self, record: Record) -> None:
        self._parents.add(record.parent_uuid)
        if _is_message(record):
            self._carry_on(self._place_of(record))
        else:
            self._asides[record.uuid] = self._place_of(record)

    def prompt(self, record: Record, said: Said, line: int) -> None:
        if not (record.uuid and _asks_the_model(record, said)):
            return
        self._asides.pop(record.uuid, None)
        place = self._place_of(record)
        self._carry_on(place)
        first, earlier = self._after.get(place, (line, record))
        if earlier.timestamp != record.timestamp and (place or self._restarts(earlier, record)):
            self.spans.append(range(first, line))
        self._after[place] = line, record

    def back_to(self, leaf: str | None, line: int) -> None:
        """Apps that drive Claude Code record a rewind at once, without waiting for a prompt."""
        if leaf is None or leaf in self._line_of:
            self.spans.append(range(self._line_of.get(leaf or "", 0) + 1, line))

    def _carry_on(self, place: str | None) -> None:
        """A branch that goes on was not taken back: two terminals are sharing the session."""
        if self.spans and (line := self._line_of.get(place or "", 0)) < self.spans[-1].stop:
            self.spans = [span for span in self.spans if line not in span]

    def _place_of(self, record: Record) -> str | None:
        return self._asides.get(record.parent_uuid, record.parent_uuid)

    def _restarts(self, earlier: Record, record: Record) -> bool:
        """With no message before it, a prompt replaces the first, unless the chain just broke."""
        position = record.turn_position
        is_first = not isinstance(position, dict) or position == earlier.turn_position
        return is_first and earlier.uuid in self._parents


def _is_message(record: Record) -> bool:
    """Or a compaction, which stands for messages."""
    if record.type == "user":
        return bool(record.results)
    return record.type == "assistant" or record.subtype == "compact_boundary"


def _asks_the_model(record: Record, said: Said) -> bool:
    """A command that runs locally, such as `/exit`, opens with its name and not its message."""
    if said.kind in ("prompt", "shell"):
        return said.kind == "prompt"
    return not text_of(record.blocks).startswith("<command-name>")
