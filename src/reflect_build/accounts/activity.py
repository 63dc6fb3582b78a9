"""What a session did: its calls, edits and commits."""

from collections import Counter

from msgspec import Struct

from reflect_build.accounts.calls import continues_a_patch, found_nothing, relative_to
from reflect_build.accounts.recap.calls import files_of
from reflect_build.accounts.recap.commits import Commit, commits_of
from reflect_build.records.session import Call, Reply, Session


class Activity(Struct, frozen=True):
    outcomes: dict[str, int]  # of every thread's calls
    edited: dict[str, int]  # successful edits of each file: the project's, then most first
    commits: tuple[Commit, ...]
    last_reply: Reply | None
    failed: int  # a search with no match has not

    @property
    def calls(self) -> int:
        return sum(self.outcomes.values())


def activity_of(session: Session) -> Activity:
    calls = [call for thread in session.threads for call in thread.only(Call)]
    edited = Counter(
        name
        for call in calls
        if call.action == "edit" and call.outcome == "ok"
        for name in dict.fromkeys(relative_to(path, session.project) for path in files_of(call))
    )
    made = [call for call in calls if not continues_a_patch(call)]
    return Activity(
        outcomes=dict(Counter(call.outcome or "unanswered" for call in made)),
        edited=dict(sorted(edited.most_common(), key=lambda each: each[0].startswith("/"))),
        commits=commits_of(session),
        last_reply=next(reversed(session.main.only(Reply)), None),
        failed=sum(call.failed and not found_nothing(call) for call in made),
    )
