"""A session's card and bill, as JSON and as text. Keys are never renamed or removed."""

from datetime import datetime

from reflect_build.accounts.meter import Bill
from reflect_build.records.cards import Card

Json = dict[str, object]


def card_json(card: Card, bill: Bill) -> Json:
    return {
        "id": card.id,
        "harness": card.harness,
        "path": card.path,
        "project": card.in_main,
        "started_in": card.project,
        "title": card.title,
        "started": time_json(card.started),
        "ended": time_json(card.ended),
        "transcript_gone": card.gone,
        "human_turns": card.owner_turns,
        "turn_counts": card.turn_counts,
        **bill_json(bill),
    }


def bill_json(bill: Bill) -> Json:
    return {
        "tokens": bill.tokens,
        "cost_usd": usd_json(bill.usd),
        "unpriced_models": bill.unpriced,
        "recorded_models": bill.recorded,
        "recorded_cost_usd": usd_json(bill.recorded_usd),
        "responses": bill.requests,
        "unfinished_responses": bill.unfinished,
    }


def usd_json(usd: float | None) -> float | None:
    return None if usd is None else round(usd, 8)


def time_json(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def spending(bill: Bill) -> str:
    tokens = bill.tokens
    return (
        f"{bill.cost} {bill.basis}. Tokens: {tokens.input:,} input, {tokens.cache_write:,} cache"
        f" write, {tokens.cache_read:,} cache read, {tokens.output:,} output."
    )
