"""What a session did: its calls, edits and commits."""

import re
from collections import Counter

from msgspec import Struct

from reflect_build.accounts.calls import relative_to
from reflect_build.records.session import Call, Reply, Session

_COMMIT = re.compile(r"^\[[^\]\n]*?\b([0-9a-f]{7,40})\] (.+)$", re.MULTILINE)


class Commit(Struct, frozen=True):
    hash: str
    subject: str
    path: str
    line: int


class Activity(Struct, frozen=True):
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
        outcomes=dict(Counter(call.outcome or "unanswered" for _, call in calls)),
        edited=dict(edited.most_common()),
        commits=tuple(commits),
        last_reply=next(reversed(session.main.only(Reply)), None),
    )
