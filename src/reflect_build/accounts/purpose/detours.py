"""Work that the owner called a detour: in words, by rejecting it, or by having it undone."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from reflect_build.accounts.calls import relative_to, steps_of
from reflect_build.accounts.purpose.mentions import topics_in
from reflect_build.accounts.purpose.requests import REFUSAL, Request, typed_part
from reflect_build.accounts.purpose.ties import Tie
from reflect_build.records.session import Call, Reply, Session, Turn
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

_ASKS_TO_REVERT = regex(r"(?i)\b(?:revert|undo|roll (?:\w+ )?back|put (?:\w+ ){1,3}back)\b")
_RESTORING = (["git", "checkout"], ["git", "restore"])
_UNASKED = regex(
    r"(?i)\b(?:i (?:didn['’]?t|did not|never) (?:ask(?! earlier| before)|tell you|want you)"
    r"|(?:nobody|no one) asked|who asked you"
    r"|(?:not|isn['’]?t|wasn['’]?t) (?:what i (?:asked|meant|wanted)|(?:part of )?the task)"
    r"|(?:that|this|it|you)(?:['’](?:s|re|ve)| is| was| are| were| went| have)(?: \w+){0,2}"
    r" (?:off[- ](?:topic|task|track)|a (?:detour|tangent)|side-?tracked)"
    r"|stay (?:on (?:task|topic|track)|focused)|did you [^?\n]{1,60}\? i meant)\b"
)
# These are as often a question or a new instruction, so they count only for work with no tie.
_DOUBTED = regex(
    r"(?i)\bwhy (?:did|are|were|would) you (?:\w+ )?(?:touch|chang|edit|rewr|refactor|delet|remov)"
    r"|\bleave (?:\S+ ){1,4}alone|^\W*(?:(?:no|please)\W+)?stop\b(?! (?:the|all|an?)\b)"
    r"|\bout of scope\b|\bwhy are you (?!using)\w+ing\b"
    r"|\b(?:that|this)(?:['’]s| is| was| has) (?:unrelated|irrelevant|nothing to do with)"
    r"|\bi only (?:asked|wanted)\b|\byou were (?:only )?supposed to\b"
)


def disowned(session: Session, requests: list[Request], ties: dict[str, Tie]) -> dict[str, Tie]:
    """By the key of each call and reply, with the line on which the owner said so."""
    found: dict[str, Tie] = {}
    work: list[Call | Reply] = []  # since the owner last spoke
    asked: Request | None = None
    for request in requests:
        for event in request.events:
            if isinstance(event, Call | Reply):
                work.append(event)
                asked = request
            elif isinstance(event, Turn) and event.kind not in ("command", "shell") and asked:
                found |= _objected_to(event, work, asked, ties, session.project)
                work = []
            elif event.line == request.line:
                work = []
    # To undo what was asked for is a change of mind, which does not make it a detour.
    undone = {key: line for key, line in _reverted(session).items() if key not in ties}
    return found | {key: Tie("you had it reverted", line) for key, line in undone.items()}


def _objected_to(
    turn: Turn, work: list[Call | Reply], asked: Request, ties: dict[str, Tie], project: str | None
) -> Iterator[tuple[str, Tie]]:
    typed = typed_part(turn.text)
    calls = [event for event in work if isinstance(event, Call) and event.action != "ask"]
    if turn.stands and ((is_sure := _UNASKED.search(typed)) or _DOUBTED.search(typed)):
        wanted = {topic for s in asked.sources if s.line != turn.line for topic in s.topics}
        faulted = topics_in(typed).keys() - wanted
        named = [c for c in calls if faulted & topics_in(relative_to(c.target, project)).keys()]
        since = named[0].line if named else 0
        loose = [event for event in work if event.key not in ties and event.line >= since]
        said = Tie(f"you said “{shorten(typed, 80)}”", turn.line)
        # An objection that names nothing is to what was changed, if anything was.
        meant = ([*named, *loose] or _from_the_first_edit(work)) if is_sure else loose
        yield from ((event.key, said) for event in meant)
    # People also stop a call to add a detail or to ask a question.
    if turn.kind == "rejection" or REFUSAL.match(typed):
        for call in calls[-1:]:
            if call.result and call.outcome in ("rejected", "interrupted"):
                yield call.key, Tie(f"you {call.outcome} it", call.result.line)


def _from_the_first_edit(work: list[Call | Reply]) -> list[Call | Reply]:
    edits = (n for n, each in enumerate(work) if isinstance(each, Call) and each.action == "edit")
    return work[next(edits, 0) :]


def _reverted(session: Session) -> dict[str, int]:
    """Edits that the agent undid after the owner asked it to, each with that request's line."""
    found: dict[str, int] = {}
    edits: dict[str, list[Call]] = defaultdict(list)  # by the file's name
    request: Turn | None = None
    committed = 0
    for event in session.main.events:
        if isinstance(event, Turn):
            request = event if _ASKS_TO_REVERT.search(event.text[:300]) else None
        elif isinstance(event, Call) and event.outcome == "ok":
            if request:
                undone = _undone_by(event, edits, committed)
                found |= {edit.key: request.line for edit in undone if edit.line < request.line}
            if event.action == "edit":
                edits[PurePosixPath(event.target).name].append(event)
            elif any(step[:2] == ["git", "commit"] for step in _steps(event)):
                committed = event.line
    return found


def _steps(call: Call) -> list[list[str]]:
    return steps_of(call.target) if call.action == "shell" else []


def _discards_all(call: Call) -> bool:
    return any(
        step[:3] == ["git", "reset", "--hard"]
        or step == ["git", "stash"]
        or (step[:2] in _RESTORING and step[-1] == ".")
        for step in _steps(call)
    )


def _undone_by(call: Call, edits: dict[str, list[Call]], committed: int) -> Iterator[Call]:
    if _discards_all(call):
        yield from (edit for each in edits.values() for edit in each if edit.line > committed)
    for step in _steps(call):
        for word in step if step[:2] in _RESTORING or step[0] == "rm" else ():
            yield from edits.get(PurePosixPath(word).name, ())
    if call.action == "edit" and (restored := call.arguments.get("new_string")):
        for edit in edits.get(PurePosixPath(call.target).name, ()):
            old, new = (edit.arguments.get(name) for name in ("old_string", "new_string"))
            if (edit.target, old, new) == (call.target, restored, call.arguments.get("old_string")):
                yield edit
