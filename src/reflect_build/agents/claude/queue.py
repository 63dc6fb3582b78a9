"""Messages typed while the agent worked, when the queue holds their only trace."""

from collections.abc import Callable, Sequence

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
        self._waiting: list[str] = []
        self._removed: list[tuple[str, Notice]] = []

    @property
    def unrecorded(self) -> list[Notice]:
        return [notice for _, notice in self._removed]

    def enqueue(self, text: str) -> None:
        self._waiting.append(text)

    def remove(self, text: str | None, notice_of: Callable[[str], Notice]) -> None:
        """Without its text, the oldest."""
        text = text or next(iter(self._waiting), "")
        if text in self._waiting:
            self._waiting.remove(text)
            self._removed.append((text, notice_of(text)))

    def recorded(self, text: str) -> None:
        if text in self._waiting:
            self._waiting.remove(text)
        elif twin := next((each for each in reversed(self._removed) if each[0] == text), None):
            self._removed.remove(twin)


def _twin(turn: Turn | None, others: Sequence[Turn | None]) -> Turn | None:
    if turn is None or not any(others):
        return None
    text = one_line(turn.text)
    return next((other for other in others if other and one_line(other.text) == text), None)
