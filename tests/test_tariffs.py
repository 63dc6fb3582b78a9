"""Our quick form of genai-prices' table gives the prices that the library itself works out."""

from datetime import UTC, datetime
from itertools import product

import msgspec
import pytest
from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot

from reflect_build.accounts import tariffs
from reflect_build.accounts.tariffs import PriceList
from reflect_build.records.usage import Request, Tokens

pytestmark = pytest.mark.slow

DATES = [datetime(y, m, 15, 12, tzinfo=UTC) for y in (2025, 2026) for m in (1, 7, 12)]
PROMPTS = [3_000, 100_000, 100_001, 200_000, 200_001, 272_000, 272_001, 900_000]


@pytest.mark.parametrize("provider_id", ["anthropic", "openai", "google"])
def test_every_models_cost_equals_the_librarys(provider_id):
    provider = next(each for each in get_snapshot().providers if each.id == provider_id)
    prices, compared = PriceList({}), 0
    for model in provider.models:
        if provider_id == "google" and not model.id.startswith("gemini"):
            continue
        listed = [(DATES[-1], each.when) for each in model.price_variants or ()]
        for (at, context), prompt in product([*product(DATES, [{}]), *listed], PROMPTS):
            tier = next(iter(context.values()), "")
            hour = 200 if provider_id == "anthropic" else 0
            tokens = Tokens(prompt - 1_500, 500, 1_000, 700)
            request = Request(
                key="", line=1, at=at, model=model.id, tokens=tokens, hour_writes=hour, tier=tier
            )
            ours = prices.cost(request)
            has_our_own_tier = model.id == "claude-sonnet-4-0" and prompt > 200_000
            if ours is None or has_our_own_tier:
                continue
            usage = Usage(
                input_tokens=prompt,
                cache_write_tokens=500,
                cache_write_1h_tokens=hour,
                cache_read_tokens=1_000,
                output_tokens=700,
            )
            theirs = model.calc_price(
                usage, provider, genai_request_timestamp=at, price_context=context
            )
            assert ours == pytest.approx(float(theirs.total_price)), (model.id, at, prompt, tier)
            compared += 1
    assert compared > 1_000


def test_the_packaged_extract_is_current():
    assert tariffs.listed_tariffs() == tariffs.tariffs_from_the_table(), "run `make prices`"


def test_the_extract_of_another_release_is_not_used(tmp_path, monkeypatch):
    stale = tmp_path / "tariffs.json"
    stale.write_bytes(msgspec.json.encode({"checksum": 1, "tariffs": {}}))
    monkeypatch.setattr(tariffs, "EXTRACT", stale)
    assert "claude-sonnet-4-5" in tariffs.listed_tariffs.__wrapped__()
