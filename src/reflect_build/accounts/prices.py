"""List prices, from genai-prices' bundled table and the owner's overrides."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from reflect_build.records.usage import Rates, Request

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_PROVIDERS = ("anthropic", "openai", "google")
_GATEWAY_PREFIX = re.compile(r"^(?:[\w-]+/|(?:[a-z]+\.)?anthropic\.)")
_RELEASE_SUFFIX = re.compile(r"(?:[-@]\d{4}-?\d\d-?\d\d|-latest|-preview|-v\d(?::\d)?|\[1m\])+$")
_NO_DATE = datetime(9000, 1, 1, tzinfo=UTC)  # takes the newest price in the table


class PriceList:
    def __init__(self, overrides: Mapping[str, Rates]) -> None:
        self._overrides = overrides

    def rates(self, request: Request) -> Rates | None:
        """The rates for this request's model, date and size. None: the model is unpriced."""
        name = _family(request.model)
        if own := self._overrides.get(request.model) or self._overrides.get(name):
            return own
        model = _listed_models().get(name)
        if model is None:
            return None
        price = model.get_prices(
            request.at or _NO_DATE, {"speed": "fast"} if request.fast else None
        )
        size = request.tokens.prompt
        plain, output = _rate(price, "input_mtok", size), _rate(price, "output_mtok", size)
        if plain is None or output is None:
            return None
        write = _rate(price, "cache_write_mtok", size) or plain
        read = _rate(price, "cache_read_mtok", size) or plain
        rates = Rates(
            plain, output, read, write, _rate(price, "cache_write_1h_mtok", size) or write
        )
        return (
            _with_missing_tier(rates, price)
            if name == "claude-sonnet-4" and size > 200_000
            else rates
        )

    def cost(self, request: Request) -> float | None:
        rates, tokens = self.rates(request), request.tokens
        if rates is None:
            return None if tokens.total else 0.0
        return (
            tokens.input * rates.input
            + tokens.output * rates.output
            + tokens.cache_read * rates.cache_read
            + (tokens.cache_write - request.hour_writes) * rates.cache_write
            + request.hour_writes * rates.cache_write_1h
        ) / 1e6


@cache
def _family(model: str) -> str:
    """A model's id without a gateway's prefix or a release date."""
    return _RELEASE_SUFFIX.sub("", _GATEWAY_PREFIX.sub("", model.lower())).removesuffix("-0")


@cache
def _listed_models() -> "dict[str, ModelInfo]":
    """By exact id or declared alias. Loose matching would price a new model as its sibling."""
    from genai_prices.data_snapshot import get_snapshot

    providers = (provider for provider in get_snapshot().providers if provider.id in _PROVIDERS)
    models = [
        model
        for provider in providers
        for model in provider.models
        if _is_own(provider.id, model.id)
    ]
    aliases = {_family(name): model for model in models for name in _exact_names(model)}
    return aliases | {_family(model.id): model for model in models}


def _is_own(provider: str, model: str) -> bool:
    """Google also lists the other vendors' models that it hosts, at prices of its own."""
    return provider != "google" or model.startswith("gemini")


def _exact_names(model: "ModelInfo") -> list[str]:
    clauses = getattr(model.match, "or_", [model.match])
    return [name for clause in clauses if (name := getattr(clause, "equals", None))]


def _with_missing_tier(rates: Rates, price: "ModelPrice") -> Rates:
    """Sonnet 4 charged twice for a long prompt and 1.5 times for its output; the table omits it."""
    if _rate(price, "input_mtok", 0) != rates.input:
        return rates
    prompt = (2 * rate for rate in (rates.cache_read, rates.cache_write, rates.cache_write_1h))
    return Rates(2 * rates.input, 1.5 * rates.output, *prompt)


def _rate(price: "ModelPrice", name: str, prompt_size: int) -> float | None:
    """The size of the prompt picks one tier for the whole request."""
    from genai_prices.types import TieredPrices

    rate = getattr(price, name, None)
    if isinstance(rate, TieredPrices):
        reached = [tier.price for tier in rate.tiers if prompt_size > tier.start]
        rate = reached[-1] if reached else rate.base
    return None if rate is None else float(rate)
