"""What a session did: its calls, edits and commits."""

from collections import Counter

from msgspec import Struct

from reflect_build.accounts.calls import relative_to
from reflect_build.accounts.recap.calls import files_of
from reflect_build.accounts.recap.commits import Commit, commits_of
from reflect_build.records.session import Call, Reply, Session


class Activity(Struct, frozen=True):
    outcomes: dict[str, int]  # of every thread's calls
    edited: dict[str, int]  # successful edits of each file: the project's, then most first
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
        name
        for _, call in calls
        if call.action == "edit" and call.outcome == "ok"
        for name in dict.fromkeys(relative_to(path, session.project) for path in files_of(call))
    )
    return Activity(
        outcomes=dict(Counter(call.outcome or "unanswered" for _, call in calls)),
        edited=dict(sorted(edited.most_common(), key=lambda each: each[0].startswith("/"))),
        commits=commits_of(session),
        last_reply=next(reversed(session.main.only(Reply)), None),
    )
