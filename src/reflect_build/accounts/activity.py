"""What a session did: the owner's turns with the work that followed each."""

import re
from collections import Counter

from msgspec import Struct

from reflect_build.accounts.calls import relative_to
from reflect_build.records.session import Call, Compaction, Reply, Session, Turn

_COMMIT = re.compile(r"^\[[^\]\n]*?\b([0-9a-f]{7,40})\] (.+)$", re.MULTILINE)


class Commit(Struct, frozen=True):
    hash: str
    subject: str
    path: str
    line: int


class Step(Struct, frozen=True):
    """One turn, and what the agent did until the next."""

    turn: Turn
    calls: int
    failed: int
    compacted: bool


class Activity(Struct, frozen=True):
    steps: tuple[Step, ...]
    outcomes: dict[str, int]  # of every thread's calls
    edited: dict[str, int]  # successful edits of each file, most first
    commits: tuple[Commit, ...]
    last_reply: Reply | None

    @property
    def calls(self) -> int:
        return sum(self.outcomes.values())

    @property
    def failed(self) -> int:
        return self.outcomes.get("failed", 0) + self.outcomes.get("misuse", 0)


def activity_of(session: Session) -> Activity:
    calls = [(thread, call) for thread in session.threads for call in thread.only(Call)]
    edited = Counter(
        relative_to(call.target, session.project)
        for _, call in calls
        if call.action == "edit" and call.outcome == "ok" and call.target
    )
    commits = [
        Commit(match[1], match[2], thread.path, call.line)
        for thread, call in calls
        if call.result and re.search(r"\bgit\b.*\bcommit\b", call.target)
        for match in _COMMIT.finditer(call.result.text)
    ]
    return Activity(
        steps=tuple(_steps(session)),
        outcomes=dict(Counter(call.outcome or "unanswered" for _, call in calls)),
        edited=dict(edited.most_common()),
        commits=tuple(commits),
        last_reply=next(reversed(session.main.only(Reply)), None),
    )


def _steps(session: Session) -> list[Step]:
    spans: list[tuple[Turn, list[Call | Compaction]]] = []
    for event in session.main.events:
        if isinstance(event, Turn):
            spans.append((event, []))
        elif spans and isinstance(event, Call | Compaction):
            spans[-1][1].append(event)
    steps = []
    for turn, events in spans:
        calls = [event for event in events if isinstance(event, Call)]
        failed = sum(call.failed for call in calls)
        steps.append(Step(turn, len(calls), failed, compacted=len(calls) < len(events)))
    return steps
