"""A prediction and how it came out, whether a wiki page or another system's store holds it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Outcome = Literal["confirmed", "corrected", "expired", "unresolvable"]
Span = Literal["micro", "session", "short", "long"]
Cause = Literal[
    "polling-error",
    "resolution-ambiguity",
    "black-swan",
    "information-lag",
    "overconfidence",
    "model-error",
    "crowd-was-right",
    "timing-error",
]
UNCATEGORISED = "uncategorized"


class Anchor(Struct, frozen=True):
    """Words kept exactly as they were recorded."""

    key: str
    text: str


class Source(Struct, frozen=True):
    name: str
    agreed: bool | None = True  # with the hypothesis. None: it took no side


class Context(Struct, frozen=True, kw_only=True):
    """What was looked at while the hypothesis was formed."""

    pages: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()
    used: tuple[str, ...] = ()  # lessons and guardrails, by id
    skipped: tuple[str, ...] = ()
    most_valuable: str = ""
    least_valuable: str = ""
    usefulness: str = ""


class Hypothesis(Struct, frozen=True, kw_only=True):
    id: str
    path: str
    line: int  # of the outcome, if it has a line of its own
    page: str = ""  # if the wiki holds it
    title: str
    claim: str
    denied: bool = False  # the prediction is that the claim is false
    category: str = UNCATEGORISED
    horizon: Span = "short"
    probability: float | None = None
    formed: datetime | None = None
    due: datetime | None = None
    settled_by: str = ""
    rationale: str = ""
    assumption: str = ""
    edge: str = ""
    depth: str = ""
    style: str = ""  # such as `contrarian`
    outcome: Outcome | None = None
    settled: datetime | None = None
    detail: str = ""
    lesson: str = ""
    cause: Cause | None = None
    costly: bool = False
    has_goal: bool = False
    is_simulated: bool = False  # a model's alternative explanation, with a model's probability
    reflected: bool = False  # its own system has already counted it
    anchors: tuple[Anchor, ...] = ()
    experience: str = ""
    sources: tuple[Source, ...] = ()
    agreement: str = ""
    context: Context | None = None
    matched: str = ""  # the signature that it was taken for

    @property
    def is_scored(self) -> bool:
        return self.outcome in ("confirmed", "corrected")


class Said(Struct, frozen=True, kw_only=True):
    """A passage of the wiki that bears on a hypothesis."""

    page: str
    line: int
    text: str
    still_there: bool = True
    changed: datetime | None = None  # when the line last changed, if it is still there


class Hindsight(Struct, frozen=True, kw_only=True):
    """The wiki on a hypothesis's subject, when it was formed and today."""

    commit: str = ""  # empty: git has no wiki from before then
    then: tuple[Said, ...] = ()
    now: tuple[Said, ...] = ()
    lengths: dict[str, int] = {}  # of those pages today, in lines


class Counterfactual(Struct, frozen=True):
    instead: str
    predicted: str
    lesson: str = ""


class Alternative(Struct, frozen=True):
    explanation: str
    plausibility: float
    test: str = ""


class Simulation(Struct, frozen=True, kw_only=True):
    """What a model or an agent imagined. It is stored, and never enters a statistic."""

    hypothesis: str
    counterfactuals: tuple[Counterfactual, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    by: str = ""
