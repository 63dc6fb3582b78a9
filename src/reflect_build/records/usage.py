"""What a model request consumed, and what a token costs."""

from datetime import datetime

from msgspec import Struct


class Tokens(Struct, frozen=True, gc=False):
    """Four counts that do not overlap: `input` excludes cached input."""

    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.cache_write + other.cache_write,
            self.cache_read + other.cache_read,
            self.output + other.output,
        )


class Request(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One billed model response, however many lines the transcript spread it over."""

    key: str
    line: int
    at: datetime | None
    model: str
    tokens: Tokens
    hour_writes: int = 0  # the part of cache_write that is kept for an hour
    finished: bool = True  # False: the final output count was never written
    fast: bool = False
    side: bool = False  # made beside the conversation, so it has a cache of its own
    tier: str = ""  # the service tier, as the agent spells it
    usd: float | None = None  # what the agent recorded that it cost


class Spend(Struct, frozen=True):
    """An agent's own account of one model's use in a session."""

    usd: float
    tokens: Tokens


class Rates(Struct, frozen=True):
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


class Tariff(Struct, frozen=True, array_like=True):
    since: datetime
    fast: bool
    above: int  # the size of prompt that it applies beyond
    rates: Rates | None


Tariffs = dict[str, tuple[Tariff, ...]]  # by model; the first that applies stands
