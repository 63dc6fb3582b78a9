"""A finding on its way from a reflector to the wiki.

`Plan` and what it holds are saved between `sweep` and `apply`, so they are a stored format.
"""

from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from reflect_build.records.clock import Author, Stamp
from reflect_build.records.lessons import Trigger, Way
from reflect_build.records.problems import Diagnostic

Kind = Literal["knowledge", "context", "method", "defect"]
Tier = Literal["high", "medium", "low", "very-low"]
Speaker = Literal["owner", "agent", "tool", "log"]
Holder = Literal["session", "run", "hypothesis", "note", "rule"]
Severity = Literal["blocking", "major", "medium", "minor"]
Status = Literal["proposed", "seen", "discarded"]
Verdict = Literal["new", "recorded", "recurred", "conflict", "unresolved"]
Advice = Literal["approve", "strike", "defer"]
# passed: proposed, and not mentioned in the answer.
Ruling = Literal["approved", "struck", "deferred", "passed"]
PageType = Literal["user", "concept", "tool", "synthesis", "development"]
Edit = Literal[
    "create",
    "append",
    "conflict",
    "recurrence",
    "rule",
    "register",
    "close",
    "reopen",
    "step",
    "move",
]

OWNER_WORDS, USAGE = "owner's words", "usage"
# Origins whose claims are not a detector's own wording of its quote.
OFFERED, RESIDUE, OUTCOME = "offered", "residue", "outcome"
PATTERN, RECURRENCE = "pattern", "recurrence"
MOVE = "change of way"  # and nothing else: a recurrence can carry one too
NOTE = "note"  # typed with `add`
PRIVATE_FILE = "a private file"
# How an evidence's `setting` opens. Dedup, retraction and the public site all go by it.
SETTING_OPENS = r"(?:Said|Pasted|Seen|Logged)(?: on [\d-]{10})?"
USAGE_CLAIM = "Usage and waste of session"  # opens the claim above an approved waste table


class Citation(Struct, frozen=True, kw_only=True):
    """Evidence as a reflector offers it: unchecked, and perhaps incomplete."""

    path: str | None = None
    line: int | None = None
    quote: str | None = None
    line_is_a_guess: bool = False  # so the quote is looked for on other lines too


class Defect(Struct, frozen=True, kw_only=True):
    surface: str = "project"
    severity: Severity = "minor"
    cause: str = "not yet established"


class Delivery(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a finding would reach an agent. A reflector gives only hints, down to `always`."""

    triggers: tuple[Trigger, ...] = ()
    guards: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    always: bool = False
    way: Way = "wiki"
    why: str = ""
    is_chosen: bool = False  # so nothing else is recommended
    doc: str = ""  # that gets a copy, relative to the project
    files: tuple[str, ...] = ()  # that get its line
    falls_back: bool = False  # some agent has no file for it
    is_only_yours: bool = False  # known once it is written
    caveat: str = ""
    tokens: int = 0
    replay: str = ""  # what its guards would have stopped
    stopped: tuple[str, ...] = ()  # the latest such calls
    quoted: tuple[str, ...] = ()  # their sessions, so that forgetting one deletes the plan

    @property
    def effective_way(self) -> Way:
        return "recall" if self.falls_back else self.way

    @property
    def summary(self) -> str:
        way, about = self.effective_way, f"about {self.tokens:,} tokens"
        said = {
            "wiki": "wiki: no agent gets it, and it costs no tokens",
            "recall": f"recall: {about} when it is called for",
            "guard": f"guard: {about} when it refuses a call",
        }.get(way, f"{way}: {about} a session")
        said += f", for {', '.join(self.paths)}" if self.paths and self.files else ""
        files = f", in {' and '.join(self.files)}" if self.files else ""
        copy = f"; a copy goes in {self.doc}" if self.doc and self.doc not in self.files else ""
        return said + files + ", for you only" * self.is_only_yours + copy


class Move(Struct, frozen=True, kw_only=True):
    """Something that is written down already, and would take its candidate's `delivery`."""

    page: str  # relative to the wiki
    line: int
    lesson: str = ""  # its key, if it has one
    was: Way
    why: str
    words: str = ""
    diff: tuple[str, ...] = ()  # the lines that would change outside the wiki


class Draft(Struct, frozen=True, kw_only=True):
    """What a reflector proposes."""

    kind: Kind
    claim: str
    citations: tuple[Citation, ...]
    origin: str  # the detector that fired, or `offered` for --candidates
    score: float  # from 0 to 1: how likely a later session works worse without it
    why: str  # the grounds for that score, in a few words
    title: str = ""
    rationale: str = ""  # why it holds, if the session said
    applies: str = ""  # when a later session needs it
    gist: str = ""  # the claim without our own stock wording, which makes all such claims alike
    tool: str = ""  # the program that it is about
    defect: Defect = Defect()
    hypothesis: bool = False  # a hunch that is worth testing
    settled_by: str = ""  # what would settle that hunch
    conduct: bool = False  # it is about how the agent itself behaved
    sources: tuple[str, ...] = ()  # wiki pages that it rests on
    table: str = ""  # Markdown of ours, for a usage table
    run_page: str = ""  # the development page that such a table belongs on
    reopens: str = ""  # the heading of a register entry
    shortfall: str = ""  # why it is below the bar, if it is
    doubt: str = ""  # why it is only a lead, if it is one
    dismissal: str = ""  # why it is too routine even to be listed, if it is
    prevents: str = ""  # a signature, if not the one that its evidence suggests
    convention: str = ""  # the slot that it would be a step of
    is_simulated: bool = False
    delivery: Delivery = Delivery()
    move: Move | None = None
    known: "Dedup | None" = None  # a verdict that needs no search


class Evidence(Struct, frozen=True, kw_only=True):
    """A citation that was found where it said."""

    session: str  # the id of its holder
    holder: Holder = "session"
    agent: str = ""  # whose session it is
    path: str
    line: int
    speaker: Speaker
    quote: str
    session_started: datetime | None = None
    heuristic: bool = False
    pages_read: tuple[str, ...] = ()  # the wiki pages that its session opened
    setting: str = ""  # what was going on, so that a page reads well without the transcript
    signature: str = ""  # of the error or correction, if it is one
    is_pasted: bool = False  # it is in the owner's turn, but someone else wrote it
    is_noise: bool = False  # the harness wrote it, about its own tools

    @property
    def words(self) -> str:
        """The quote as it can be found in a line of text, without the marks of a cut."""
        return " ".join(self.quote.split()).strip("… ")


class Hit(Struct, frozen=True, kw_only=True):
    page: str  # relative to the wiki
    line: int
    text: str
    closeness: float
    is_prose: bool = True
    asserts: bool = True  # False if struck through, commented out, or in a list of don'ts
    is_private: bool = False  # so its words and its name stay out of all that git takes
    is_doc: bool = False  # of the repository: neither a page nor a rule, so never edited
    always_on: bool = False  # an agent that the owner uses loads it in every session

    @property
    def public_name(self) -> str:
        return PRIVATE_FILE if self.is_private else self.page


class Dedup(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    probed_at: datetime
    hits: tuple[Hit, ...]  # closest first
    control: str
    since: datetime | None = None  # when the closest hit was written, if it recurred
    is_certain: bool = True  # False for a conflict that rests on signs, not on the same words
    is_known: bool = False  # from a signature or an outcome, so a search cannot overrule it
    judged_by: str = ""  # the model that settled an unresolved hit


class Route(Struct, frozen=True, kw_only=True):
    destination: str  # relative to the wiki
    edit: Edit
    rule: str
    page_type: PageType | None = None  # of a new page. None: whichever its folder holds
    related: tuple[str, ...] = ()
    line: int | None = None  # of the rule to sharpen
    added_bytes: int = 0  # to a rule file
    always_on: bool = False  # the agent loads that file in every session

    @property
    def carries_a_signature(self) -> bool:
        """The other edits are notes on something that was written before."""
        return self.edit in ("create", "append", "conflict", "rule", "register", "step")


class Candidate(Struct, frozen=True, kw_only=True):
    id: str  # of the claim as first proposed, so that it survives rewording
    n: int | None = None  # discards have no number
    status: Status = "proposed"
    reason: str = ""
    kind: Kind
    claim: str
    title: str
    rationale: str = ""
    applies: str = ""
    gist: str = ""
    origin: str
    score: float
    tool: str = ""
    defect: Defect = Defect()
    hypothesis: bool = False
    settled_by: str = ""
    sources: tuple[str, ...] = ()
    issue: str = ""  # the heading of the register entry that it touches
    table: str = ""
    run_page: str = ""
    prevents: str = ""
    convention: str = ""
    is_simulated: bool = False
    delivery: Delivery = Delivery()
    move: Move | None = None
    as_page: bool = False  # the owner wants a page, whatever else it could have been
    reworded_from: str = ""  # the claim as proposed, if it is now in the owner's wording
    objection: str = ""
    twins: tuple[str, ...] = ()  # the ids of findings that were merged into it
    was_deferred: bool = False
    evidence: tuple[Evidence, ...] = ()
    dedup: Dedup | None = None
    route: Route | None = None
    tier: Tier | None = None
    tier_reason: str = ""
    advice: Advice | None = None
    is_lead: bool = False  # found with no model, and worth a look but not advised
    discard: str = ""  # the class of `reason`, for counting discards

    @property
    def is_rewordable(self) -> bool:
        """A change of way has no claim of its own."""
        return self.origin != MOVE

    @property
    def rests_on_a_paste(self) -> bool:
        said = [evidence for evidence in self.evidence if evidence.speaker == "owner"]
        return bool(said) and all(evidence.is_pasted for evidence in said)

    @property
    def is_preselected(self) -> bool:
        """A defect is registered with any approval, unless the owner strikes or defers it."""
        is_duty = self.route is not None and self.route.edit in ("register", "reopen")
        is_settled = self.dedup is not None and self.dedup.verdict != "unresolved"
        is_settled = is_settled and not self.objection and self.advice != "strike"
        is_settled = is_settled and not self.is_lead and not self.rests_on_a_paste
        return self.status == "proposed" and self.kind == "defect" and is_duty and is_settled


class Critique(Struct, frozen=True):
    verdict: Literal["upheld", "arguable", "refuted"]
    objection: str = ""
    residue: str = ""  # a narrower claim that survives a refutation


class NextStep(Struct, frozen=True):
    n: int  # of the item that leaves it open
    rank: int
    action: str
    urgent: str  # when it becomes so
    whose: str = "you"


class Horizon(Struct, frozen=True, kw_only=True):
    """How much of a session a sweep could see, and what shows that."""

    session: str
    control: Literal["nonce", "file", "none"]
    visible: int | None  # None: unmeasured
    recorded: int
    first_visible: int = 1  # counting the owner's turns from 1
    opening: str  # the first words of that turn
    caveat: str = ""
    last_line: int  # 0 if part went unread, so that an answer is no review of the session


class Scope(Struct, frozen=True, kw_only=True):
    """What a sweep read, so that the site can be rebuilt from the same after a write."""

    transcripts: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    all_projects: bool = False
    out: str = ""


class Plan(Struct, frozen=True, kw_only=True):
    """A sweep's result: what the preview shows and `apply` writes from."""

    format: int = 1
    run: str
    made_at: datetime
    root: str
    wiki: str
    scope: Scope
    horizon: tuple[Horizon, ...]
    candidates: tuple[Candidate, ...]
    critic: str = "skipped"
    usage: str = ""
    cross: bool = False
    agents: tuple[str, ...] = ()  # that held the sessions which were read
    previewed: dict[str, str | None]  # each destination's hash at the preview; None: no file
    notes: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()

    def stamp(self, by: Author | None = None) -> Stamp:
        """In local time, as a saved plan keeps only the offset and a write names the zone."""
        return Stamp(self.made_at.astimezone(), self.run, by)

    def with_status(self, status: Status) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.status == status]

    @property
    def numbered(self) -> dict[int, Candidate]:
        return {candidate.n: candidate for candidate in self.candidates if candidate.n}


class Applied(Struct, frozen=True):
    """What an answer did. Numbers are the preview's."""

    written: tuple[Candidate, ...]
    already_there: tuple[Candidate, ...]
    rulings: dict[int, Ruling]
    next_steps: tuple[NextStep, ...]
    files: tuple[Path, ...]
    commit: str | None
    diagnostics: tuple[Diagnostic, ...]
    passed_over: tuple[Candidate, ...] = ()
    commit_failure: str = ""  # why a write that stands was not committed
