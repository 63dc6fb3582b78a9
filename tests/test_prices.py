"""Which price a request takes: its model's in any spelling, its tier's, or the agent's own."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from reflect_build.accounts.meter import bill, total_of
from reflect_build.accounts.tariffs import PriceList
from reflect_build.records.session import Session, Thread
from reflect_build.records.usage import Rates, Request, Spend, Tokens
from reflect_build.sessions.replay import with_spend_shared, without_replays

NOW = datetime(2026, 12, 20, tzinfo=UTC)
TOKENS = Tokens(10_000, 0, 0, 1_000)
NEW = "claude-opus-9-1"


def request(model, n=0, **fields):
    usual = {"key": f"r{n}", "line": n, "at": NOW + timedelta(minutes=n), "tokens": TOKENS}
    return Request(model=model, **usual | fields)


def cost(model, **fields):
    return PriceList({}).cost(request(model, **fields))


def session(name, requests, spent):
    thread = Thread(kind="main", name="main", path=name, requests=tuple(requests))
    return with_spend_shared(
        Session(id=name, harness="claude", path=name, project=None, threads=(thread,), spent=spent)
    )


SPELLINGS = {
    "claude-opus-4-6": """claude-opus-4.6 Claude-4.6-Opus global.anthropic.claude-opus-4-6-v1
        us-gov.anthropic.claude-opus-4-6-v1:0[1m] vertex_ai/claude-opus-4-6@default
        openrouter/anthropic/claude-opus-4.6:nitro github-copilot/claude-opus-4.6-1m
        arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1
        databricks-claude-opus-4-6 anthropic--claude-4.6-opus claude-opus-4-6-thinking
        anthropic:claude-opus-4-6 anthropic,claude-opus-4-6 gemini-claude-opus-4-6-thinking
        antigravity-claude-opus-4-6 bedrock-claude-opus-4-6""",
    "claude-3-5-sonnet": """claude-3-5-sonnet-v2@20241022 anthropic/claude-3.5-sonnet
        bedrock/converse/eu.anthropic.claude-3-5-sonnet-20241022-v2:0:200k""",
    "claude-sonnet-4": "claude-sonnet-4-0 claude-4-sonnet-20250514 claude-sonnet-4@20250514",
    "gpt-5.5": "azure/eu/gpt-5.5-2026-04-23 openai.gpt-5.5 gpt-5-5 gpt-5.5-high gpt-5.5(high)",
    "gemini-3.1-pro-preview": """gemini-3.1-pro-preview-customtools models/gemini-3.1-pro
        publishers/google/models/gemini-3.1-pro-preview gemini-pro-latest""",
}


@pytest.mark.parametrize("model", SPELLINGS)
def test_a_model_has_one_price_however_a_gateway_spells_it(model):
    assert cost(model) > 0
    assert [name for name in SPELLINGS[model].split() if cost(name) != cost(model)] == []


def test_no_model_takes_a_siblings_price():
    others = """claude-opus-4.99 claude-opus-4-60 claude-opus-5-9-20270101 claude-5.9-sonnet
        us.anthropic.claude-sonnet-5-9-v1:0 gpt-5.50 gpt-5.5-mini gpt-5-v2 gpt-5.5:free
        claude-v9 gemini-3.19-pro-preview my-gpt-5.5 ft:gpt-5.5 claude-opus-4-6-distilled"""
    assert [name for name in others.split() if cost(name) is not None] == []


def test_a_release_with_a_price_of_its_own_keeps_it():
    assert (cost("gpt-4o-2024-05-13"), cost("gpt-4o-2024-11-20")) == (0.065, 0.035)


def test_a_service_tier_has_its_own_rate_or_none():
    usual = cost("gpt-5.6-terra")
    tiers = ("default", "priority", "fast", "flex", "batch")
    ratios = [cost("gpt-5.6-terra", tier=tier) / usual for tier in tiers]
    assert ratios == pytest.approx([1, 2, 2, 0.5, 0.5])
    assert cost("claude-opus-4.8-fast") == 2 * cost("claude-opus-4-8")
    unknown = bill([request("gpt-5.6-terra", tier="express")], PriceList({}))
    assert (unknown.usd, unknown.unpriced) == (None, ("gpt-5.6-terra (express)",))


def test_a_tiers_rate_reaches_back_only_while_the_usual_price_was_the_same():
    august, july = (NOW.replace(month=month) for month in (8, 7))
    assert cost("gpt-5.6-terra", tier="priority", at=august) == 2 * cost("gpt-5.6-terra")
    assert cost("gpt-5.6-terra", tier="priority", at=july) is None


def test_the_owners_price_holds_for_each_spelling_and_may_name_a_tier():
    own = {"claude-opus-9.1": Rates(1, 0, 0, 0, 0), f"{NEW} (fast)": Rates(6, 0, 0, 0, 0)}
    asked = request(f"us.anthropic.{NEW}-v1:0", usd=9.0), request(NEW, fast=True)
    assert list(map(PriceList(own).cost, asked)) == [0.01, 0.06]


def test_a_recorded_cost_is_used_only_without_a_price_and_is_marked():
    listed, recorded, neither = (
        bill([request(model, usd=usd)], PriceList({}))
        for model, usd in (("claude-opus-4-6", 9.0), (NEW, 2.0), ("house-model", 0.0))
    )
    assert (listed.usd, listed.basis, listed.caveats) == (0.075, "at list price", [])
    assert f"{recorded.cost} {recorded.basis}" == "$2.00 (recorded) by the agent's own count"
    assert f"{NEW}, $2.00, is what the agent recorded" in recorded.caveats[0]
    whole = total_of([listed, recorded, neither])
    assert (whole.usd, whole.recorded_usd, whole.unpriced) == (2.075, 2.0, ("house-model",))
    assert whole.cost.endswith("(partial, part recorded)")


def test_a_sessions_total_covers_only_the_requests_made_before_it():
    requests = [request(NEW, n) for n in range(3)]
    read = session("a", requests, {f"{NEW}[1m]": Spend(3.0, TOKENS + TOKENS)})
    assert [each.usd for each in read.requests] == [1.5, 1.5, None]


def test_a_total_that_a_fork_inherits_counts_once():
    requests = [request(NEW, n) for n in range(2)]
    first = session("a", requests[:1], {NEW: Spend(1.0, TOKENS)})
    fork = replace(session("b", requests, {NEW: Spend(2.0, TOKENS + TOKENS)}), is_copy=True)
    bills = [bill(each.requests, PriceList({})) for each in without_replays([fork, first])]
    assert [each.usd for each in bills] == pytest.approx([1.0, 1.0])


def test_claude_codes_own_service_tier_is_priced(project):
    t = project.transcript()
    for tier in "standard", "batch":
        t.user("Go.")
        t.say("Done.")
        t.records[-1]["message"] |= {"model": "claude-opus-4-8"}
        t.records[-1]["message"]["usage"] = {"input_tokens": 100_000, "service_tier": tier}
    assert [PriceList({}).cost(each) for each in project.session(t).requests] == [0.5, 0.25]
