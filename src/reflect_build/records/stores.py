"""What another system keeps around its hypotheses. We read these, and never write them."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

from reflect_build.records.hypotheses import Anchor, Hypothesis

Effect = Literal["reinforce", "weaken", "contradict", "neutral"]


class Usage(Struct, frozen=True):
    retrievals: int = 0
    helpful: int = 0
    inferred_helpful: int = 0
    active: int = 0
    cited: int = 0
    skipped: int = 0
    noise: int = 0


class Advice(Struct, frozen=True, kw_only=True):
    """A reasoning-bank entry or a guardrail."""

    id: str
    kind: Literal["lesson", "guardrail"]
    text: str
    category: str
    hypothesis: str
    is_active: bool
    valid_from: datetime | None
    valid_to: datetime | None
    usage: Usage
    is_simulated: bool


class StoredSignature(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    category: str
    expected: str
    status: str
    created: datetime | None
    total: int
    confirmed: int
    markers: tuple[str, ...]
    confused_with: tuple[str, ...]


class BeliefStep(Struct, frozen=True):
    effect: Effect
    confidence: float
    evidence: str
    is_projected: bool = False  # ours, from an outcome that the store has not taken in


class Belief(Struct, frozen=True, kw_only=True):
    id: str
    claim: str
    category: str
    status: str
    confidence: float
    trajectory: tuple[BeliefStep, ...]


class Transition(Struct, frozen=True):
    subject: str
    before: str
    after: str
    evidence: str


class Experience(Struct, frozen=True):
    id: str
    anchors: tuple[Anchor, ...]


class Topic(Struct, frozen=True):
    """A node of the store's knowledge tree."""

    key: str
    place: str
    domain_class: str


class DepthEstimate(Struct, frozen=True):
    goal: str
    category: str
    too_shallow_by: int  # in tiers; negative if the work was lighter than expected


class SkillGap(Struct, frozen=True):
    id: str
    procedure: str
    encounters: int
    value: str
    status: str


class MicroTotals(Struct, frozen=True):
    """Of earlier batches, whose items have left the working memory."""

    confirmed: int
    corrected: int


class Tuning(Struct, frozen=True):
    multipliers: dict[str, float] = {}  # of the encoding score, by domain class
    in_full: tuple[str, ...] = ()  # categories that get a full reflection at any horizon
    is_default: bool = False  # the framework's own, which the world's overrides


class Convention(Struct, frozen=True):
    slot: str
    steps: tuple[str, ...]

    @classmethod
    def parse(cls, slot: str, markdown: str) -> "Convention":
        return cls(slot, tuple(re.findall(r"(?ms)^## Step(.*?)(?=^## |\Z)", markdown)))


class Stores(Struct, kw_only=True):
    hypotheses: list[Hypothesis] = []
    advice: list[Advice] = []
    signatures: list[StoredSignature] = []
    beliefs: list[Belief] = []
    transitions: list[Transition] = []
    experiences: list[Experience] = []
    topics: list[Topic] = []
    depths: list[DepthEstimate] = []
    gaps: list[SkillGap] = []
    totals: list[MicroTotals] = []
    tunings: list[Tuning] = []
    conventions: list[Convention] = []

    def extend(self, other: "Stores") -> None:
        for name in self.__struct_fields__:
            getattr(self, name).extend(getattr(other, name))
