"""The owner's own note, as a plan of one item that is never saved."""

from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import NOTE, Candidate, Evidence, Kind, Plan
from reflect_build.records.problems import UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.assess import Assessor
from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.gate.grade import is_hunch
from reflect_build.sweep.review.plans import previewed
from reflect_build.sweep.scope import scope_of
from reflect_build.text.claims import title_for
from reflect_build.text.plain import fingerprint, one_line
from reflect_build.text.redact import redact
from reflect_build.wiki.vault import Wiki

LONGEST = 2_000


class Note(Struct, frozen=True, kw_only=True):
    text: str
    kind: Kind = "context"
    title: str = ""
    rationale: str = ""
    applies: str = ""


def plan_of(note: Note, settings: Settings, embedder: Embedder) -> Plan:
    stamp = Stamp.fresh()
    with closing(Prober(Wiki.of(settings), settings, embedder)) as prober:
        assessor, typed = Assessor(prober, stamp), _candidate(note, stamp)
        item = assessor.assess(typed)
        # Nobody sees a preview, so a doubtful match never changes a rule, an issue or a page.
        edit = item.route and item.route.edit
        if edit in ("rule", "close", "conflict") and item.advice != "approve":
            item = assessor.assess(replace(typed, as_page=True))
    return Plan(
        run=stamp.run,
        made_at=stamp.at,
        root=str(settings.root),
        wiki=str(settings.wiki),
        scope=scope_of(settings),
        horizon=(),
        candidates=(replace(item, n=None if item.discard else 1),),
        previewed=previewed([item], settings.wiki),
    )


def _candidate(note: Note, stamp: Stamp) -> Candidate:
    claim, title, rationale, applies = texts = [
        one_line(redact(text)) for text in (note.text, note.title, note.rationale, note.applies)
    ]
    if not any(map(str.isalnum, claim)):
        raise UsageError("the note is empty", "Type it as its page should state it.")
    if max(map(len, texts)) > LONGEST:
        cause = f"the note is over {LONGEST:,} characters"
        raise UsageError(cause, "Shorten it, or write it as a page by hand.")
    own = Evidence(session=stamp.run, holder="note", path="", line=0, speaker="owner", quote=claim)
    candidate = Candidate(
        id=fingerprint(claim),
        reason="your own note",
        kind=note.kind,
        claim=claim,
        title=title_for(title or claim),
        rationale=rationale,
        applies=applies,
        origin=NOTE,
        score=1.0,
        evidence=(own,),
    )
    return replace(candidate, hypothesis=is_hunch(candidate))
