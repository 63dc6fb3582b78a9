"""What a request costs: genai-prices' bundled table, in a form that is quick to store and apply."""

import importlib.util
import zlib
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.usage import Rates, Request, Tariff, Tariffs, names_of, spelled
from reflect_build.system.unchanged import stamp_of

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

EXTRACT = Path(__file__).with_name("tariffs.json")
_PROVIDERS = ("anthropic", "openai", "google")
_SERVICE_KEYS = ("speed", "service_tier", "processing")  # each vendor has its own
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
_EARLIEST = date(1970, 1, 1)
_EPOCH = datetime.combine(_EARLIEST, time(), UTC)
_LONG_PROMPT = 200_000


class PriceList:
    def __init__(self, overrides: Mapping[str, Rates], listed: Tariffs | None = None) -> None:
        self._overrides = {spelled(model): rates for model, rates in overrides.items()}
        self._listed = listed_tariffs() if listed is None else listed
        self._by_kind: dict[tuple[str, bool, str], list[Tariff]] = {}

    def rates(self, request: Request) -> Rates | None:
        """For this request's model, service tier, date and size. None: there is no such price."""
        kind = request.model, request.fast, request.tier
        if (tariffs := self._by_kind.get(kind)) is None:
            tariffs = self._by_kind[kind] = self._tariffs_for(request)
        for tariff in tariffs:
            # An undated request takes the newest price.
            is_early = request.at and request.at < tariff.since
            if not is_early and (tariff.above < 0 or request.tokens.prompt > tariff.above):
                return tariff.rates
        return None

    def _tariffs_for(self, request: Request) -> list[Tariff]:
        names = names_of(request.model)
        for name in (spelled(request.priced_as), spelled(request.model), *names):
            if own := self._overrides.get(name):
                return [Tariff(_EPOCH, request.service, -1, own)]
        listed = next(filter(None, map(self._listed.get, names)), ())
        return [tariff for tariff in listed if tariff.service == request.service]

    def is_recorded(self, request: Request) -> bool:
        """Whether its cost is the agent's own figure, for want of a price."""
        return bool(request.usd) and self.rates(request) is None

    def cost(self, request: Request) -> float | None:
        rates, tokens = self.rates(request), request.tokens
        if rates is None:
            return request.usd or (None if tokens.total else 0.0)
        return (
            tokens.input * rates.input
            + tokens.output * rates.output
            + tokens.cache_read * rates.cache_read
            + (tokens.cache_write - request.hour_writes) * rates.cache_write
            + request.hour_writes * rates.cache_write_1h
        ) / 1e6


class _Extract(Struct):
    """The tariffs of one release of the table. Importing it takes 0.3 s; reading this, 2 ms."""

    checksum: int | None
    tariffs: Tariffs


@cache
def table_stamp() -> object:
    """Changes with the installed table, and does not import it."""
    file = _table_file()
    return file and stamp_of(file)


@cache
def listed_tariffs() -> Tariffs:
    extract = msgspec.json.decode(EXTRACT.read_bytes(), type=_Extract)
    return extract.tariffs if extract.checksum == _table_checksum() else tariffs_from_the_table()


def write_extract() -> None:
    """For `make prices`. A model to a line, so that a diff shows which prices changed."""
    encode, tariffs = msgspec.json.encode, sorted(tariffs_from_the_table().items())
    lines = b",\n".join(b"%s:%s" % (encode(model), encode(each)) for model, each in tariffs)
    checksum = encode(_table_checksum())
    EXTRACT.write_bytes(b'{"checksum":%s,"tariffs":{\n%s\n}}\n' % (checksum, lines))


def _table_file() -> Path | None:
    spec = importlib.util.find_spec("genai_prices")
    return Path(spec.origin).with_name("data.py") if spec and spec.origin else None


def _table_checksum() -> int | None:
    file = _table_file()
    return zlib.crc32(file.read_bytes()) if file and file.is_file() else None


def tariffs_from_the_table() -> Tariffs:
    """By exact id or declared alias. Loose matching would price a new model as its sibling."""
    from genai_prices.data_snapshot import get_snapshot

    providers = (provider for provider in get_snapshot().providers if provider.id in _PROVIDERS)
    models = [
        (model, _tariffs(model))
        for provider in providers
        for model in provider.models
        # Google also lists the other vendors' models that it hosts, at prices of its own.
        if provider.id != "google" or model.id.startswith("gemini")
    ]
    exact = {spelled(name): tariffs for model, tariffs in models for name in _exact_names(model)}
    exact |= {spelled(model.id): tariffs for model, tariffs in models}
    # Agents leave the `-preview` or `-latest` off a model that is only listed with it.
    return {names_of(model.id)[-1]: tariffs for model, tariffs in models} | exact


def _exact_names(model: "ModelInfo") -> list[str]:
    clauses = getattr(model.match, "or_", [model.match])
    return [name for clause in clauses if (name := getattr(clause, "equals", None))]


def _tariffs(model: "ModelInfo") -> tuple[Tariff, ...]:
    """For each service tier the latest first, and within a date the longest prompts first."""
    variants = model.price_variants or []
    dated = (*(model.prices if isinstance(model.prices, list) else ()), *variants)
    starts = {getattr(getattr(each, "constraint", None), "start_date", _EARLIEST) for each in dated}
    times = [datetime.combine(day, time(), UTC) for day in sorted(starts | {_EARLIEST})][::-1]
    services = {str(v.when[key]) for v in variants for key in _SERVICE_KEYS if key in v.when}
    found: list[Tariff] = []
    for service in ("", *sorted(services)):
        later: tuple[list[Tariff], list[Tariff]] = [], []
        for since in times:
            usual, own = (_by_size(model, since, each) for each in ("", service))
            is_listed = not service or own != usual
            # A tier's date is when the table first checked it. It holds while the usual price did.
            if later[1] and (own == later[1] if is_listed else usual == later[0]):
                del found[-len(own := later[1]) :]
            elif not is_listed:
                break
            found += (replace(each, since=since, service=service) for each in own)
            later = usual, own
    return tuple(found)


def _by_size(model: "ModelInfo", at: datetime, service: str) -> list[Tariff]:
    price = model.get_prices(at, dict.fromkeys(_SERVICE_KEYS, service) if service else None)
    tiers = (t for name in _RATES for t in getattr(getattr(price, name, None), "tiers", ()))
    sizes = sorted({-1, *(tier.start for tier in tiers)}, reverse=True)
    tariffs = [Tariff(_EPOCH, "", size, _rates(price, size + 1)) for size in sizes]
    lacks_a_tier = model.id == "claude-sonnet-4-0" and len(sizes) == 1
    return [_missing_tier(tariffs[0]), *tariffs] if lacks_a_tier else tariffs


def _rates(price: "ModelPrice", prompt_size: int) -> Rates | None:
    plain, output, read, write, hour = (_rate(price, name, prompt_size) for name in _RATES)
    if plain is None or output is None:
        return None
    return Rates(plain, output, read or plain, write or plain, hour or write or plain)


def _missing_tier(base: Tariff) -> Tariff:
    """Sonnet 4 charged twice for a long prompt and 1.5 times for its output; the table omits it."""
    r = base.rates
    rates = r and Rates(
        2 * r.input, 1.5 * r.output, 2 * r.cache_read, 2 * r.cache_write, 2 * r.cache_write_1h
    )
    return Tariff(base.since, base.service, _LONG_PROMPT, rates)


def _rate(price: "ModelPrice", name: str, prompt_size: int) -> float | None:
    """The size of the prompt picks one tier for the whole request."""
    from genai_prices.types import TieredPrices

    rate = getattr(price, name, None)
    if isinstance(rate, TieredPrices):
        reached = [tier.price for tier in rate.tiers if prompt_size > tier.start]
        rate = reached[-1] if reached else rate.base
    return None if rate is None else float(rate)
