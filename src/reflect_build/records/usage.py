"""What a model request consumed, and what a token costs."""

import re
from datetime import datetime
from functools import cache

from msgspec import Struct

_GATEWAY = re.compile(
    r".*[/,]|(?:[a-z-]+\.)?(?:anthropic|openai|google)(?:\.|--)|gemini-(?=claude)"
    r"|(?:databricks|antigravity|bedrock|vertex|azure|anthropic|openai|google|openrouter)[-:]"
)
_VERSION_FIRST = re.compile(r"^claude-(\d+(?:-\d{1,2})?)-(opus|sonnet|haiku)")
# Each names a release, a route or a setting. None names another version, size or price.
_SUFFIX = re.compile(
    r"(?:[-@]\d{4}-?\d\d-?\d\d|[-@](?:latest|default|00\d)|-preview|-customtools|-0|\[1m\]|-1m"
    r"|-v\d(?::\w+)+|(?<=\d)-v1|(?<=sonnet-3-5)-v2|:(?:nitro|floor|online|exacto|beta)"
    r"|[-:]thinking|-(?:minimal|low|medium|high|xhigh|fast)|\((?:minimal|low|medium|x?high)\))$"
)
_USUAL_TIERS = ("", "default", "standard", "auto")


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
    branch: str = ""  # if the agent records one with each response. An outline leaves it out
    miss: str = ""  # why it missed the cache, as the provider says

    @property
    def service(self) -> str:
        """The tier that it is priced on. Empty for the usual one."""
        if self.fast or self.model.endswith("-fast"):
            return "fast"
        return "" if self.tier in _USUAL_TIERS else self.tier

    @property
    def priced_as(self) -> str:
        return f"{self.model} ({self.service})" if self.service else self.model


class Spend(Struct, frozen=True):
    """An agent's own account of one model's use in a session."""

    usd: float
    tokens: Tokens
    since: datetime | None = None  # if it leaves out earlier requests, which the session replays


class Rates(Struct, frozen=True):
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


class Tariff(Struct, frozen=True, array_like=True):
    since: datetime
    service: str
    above: int  # the size of prompt that it applies beyond
    rates: Rates | None


Tariffs = dict[str, tuple[Tariff, ...]]  # by model; the first that applies stands


def spelled(model: str) -> str:
    """One spelling for `claude-4.6-opus`, `claude-opus-4.6` and `claude-opus-4-6`."""
    return _VERSION_FIRST.sub(r"claude-\2-\1", re.sub(r"(?<=\d)\.(?=\d)", "-", model.lower()))


@cache
def names_of(model: str) -> tuple[str, ...]:
    """Its id without a cloud's or gateway's prefix, and then without each suffix in turn."""
    name = model.lower()
    while prefix := _GATEWAY.match(name):
        name = name[prefix.end() :]
    names = [spelled(name)]
    while suffix := _SUFFIX.search(names[-1]):
        names.append(names[-1][: suffix.start()])
    return tuple(names)
