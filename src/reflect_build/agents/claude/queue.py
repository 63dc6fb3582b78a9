"""Messages typed while the agent worked, when the queue holds their only trace."""

from collections.abc import Callable, Sequence

from reflect_build.agents.claude.speakers import Noted
from reflect_build.records.session import Notice, Turn
from reflect_build.text.plain import one_line


class MessageQueue:
    """Replays the queue in order, because `dequeue` and `remove` seldom say what they took."""

    def __init__(self) -> None:
        self._waiting: list[Turn | None] = []  # None stands for a machine's message
        self._dequeued = False
        self._unconfirmed: list[Turn] = []  # removed, and perhaps about to be recorded after all
        self._absorbed: list[Turn] = []

    @property
    def unrecorded(self) -> list[Turn]:
        """Messages that were absorbed mid-turn and that no other record repeats."""
        return self._absorbed + self._unconfirmed

    @property
    def holds_a_turn(self) -> bool:
        return any(self._waiting)

    def replay(self, operation: str | None, turn: Turn | None, *, has_content: bool) -> None:
        if operation == "enqueue":
            self._waiting.append(turn)
        elif operation == "popAll":
            self._waiting.clear()
        elif operation == "dequeue":
            self._dequeued = True
            del self._waiting[:1]
        elif operation == "remove" and self._waiting:
            # Notifications can wait for the turn to end; the owner's messages go first.
            taken = (
                _twin(turn, self._waiting)
                if has_content
                else next(filter(None, self._waiting), None)
            )
            if taken in self._waiting:
                self._waiting.remove(taken)
            if taken:
                self._unconfirmed.append(taken)

    def recorded(self, turn: Turn) -> None:
        """Note a turn that has a record of its own, so that the queue's copy is not counted."""
        is_from_queue = self._dequeued or turn.kind != "prompt"
        if is_from_queue and (twin := _twin(turn, self._unconfirmed)):
            self._unconfirmed.remove(twin)
        elif not self._dequeued and (twin := _twin(turn, self._waiting)):
            self._waiting.remove(twin)
        elif turn.kind == "prompt":
            self._absorbed += self._unconfirmed
            self._unconfirmed = []
            # Typed at an idle prompt, nothing was waiting: what we still hold was abandoned.
            stale = [_twin(turn, self._waiting)] if self._dequeued else self._waiting
            self._waiting = [item for item in self._waiting if not item or item not in stale]
        self._dequeued = False


class QueuedReports:
    """Background work's reports. One handed over mid-turn may have no record but the queue's."""

    def __init__(self) -> None:
        self._waiting: list[Noted] = []
        self._removed: list[tuple[str, Notice]] = []

    @property
    def unrecorded(self) -> list[Notice]:
        return [notice for _, notice in self._removed]

    def enqueue(self, report: Noted) -> None:
        self._waiting.append(report)

    def remove(self, report: Noted | None, notice_of: Callable[[Noted], Notice]) -> None:
        """Without its text, the oldest."""
        report = report or next(iter(self._waiting), None)
        if report and (taken := self._take(report.text)):
            self._removed.append((taken.text, notice_of(taken)))

    def recorded(self, text: str) -> None:
        twins = (each for each in reversed(self._removed) if each[0] == text)
        if not self._take(text) and (twin := next(twins, None)):
            self._removed.remove(twin)

    def _take(self, text: str) -> Noted | None:
        if report := next((each for each in self._waiting if each.text == text), None):
            self._waiting.remove(report)
        return report


def _twin(turn: Turn | None, others: Sequence[Turn | None]) -> Turn | None:
    if turn is None or not any(others):
        return None
    text = one_line(turn.text)
    return next((other for other in others if other and one_line(other.text) == text), None)
