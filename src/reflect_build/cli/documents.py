"""The JSON that scripts rely on. Keys may be added here, but never renamed or removed."""

from msgspec import to_builtins

from reflect_build.accounts.account import Account
from reflect_build.accounts.guidance import Firing
from reflect_build.accounts.waste.rows import WasteRow, biggest_saving, subtotals
from reflect_build.cli.listings import Json, card_json, time_json, usd_json
from reflect_build.records.cards import Card
from reflect_build.records.findings import Applied, Candidate, Delivery, Plan
from reflect_build.records.session import Turn


def account_json(account: Account, everywhere: list[WasteRow]) -> Json:
    """`everywhere` is the waste of every session that was read."""
    return {
        **card_json(Card.of(account.session), account.bill),
        "turns": [
            {
                "path": thread.path,
                "line": t.line,
                "kind": t.kind,
                "text": t.text,
                "at": time_json(t.at),
                "heuristic": t.heuristic,
                "taken_back": t.taken_back,
            }
            for thread in account.session.threads
            for t in thread.only(Turn)
        ],
        "calls": account.activity.outcomes,
        "facts": account.facts,
        "recap": account.recap,
        "commits": account.activity.commits,
        "edited": account.activity.edited,
        "time": _time_spent_json(account),
        "reflection": account.attention and account.attention.block,
        "waste": [_waste_json(row) for row in account.waste],
        "across_sessions": {
            "causes": subtotals(everywhere),
            "one_change": biggest_saving(everywhere),
        },
        "guidance": [_firing_json(firing) for firing in account.guidance if firing.was_shown],
        "near_misses": [
            _firing_json(firing) for firing in account.guidance if not firing.was_shown
        ],
        "hooks": account.session.main.injections,
        "runs": account.runs,
    }


def plan_json(plan: Plan) -> Json:
    return {
        "run": plan.run,
        "horizon": [
            {
                "session": h.session,
                "control": h.control,
                "visible": h.visible,
                "recorded": h.recorded,
            }
            for h in plan.horizon
        ],
        "candidates": [candidate_json(candidate) for candidate in plan.candidates],
        "critic": plan.critic,
        "usage": plan.usage,
        "notes": plan.notes,
    }


def applied_json(applied: Applied) -> Json:
    return {
        "written": [candidate_json(candidate) for candidate in applied.written],
        "already_there": [candidate.n for candidate in applied.already_there],
        "rulings": [{"n": n, "ruling": ruling} for n, ruling in applied.rulings.items()],
        "passed_over": [{"n": c.n, "id": c.id, "claim": c.claim} for c in applied.passed_over],
        "next": [
            {"n": step.n, "action": step.action, "whose": step.whose, "urgent": step.urgent}
            for step in applied.next_steps
        ],
        "commit": applied.commit,
        "files": [str(path) for path in applied.files],
    }


def candidate_json(candidate: Candidate) -> Json:
    route, dedup = candidate.route, candidate.dedup
    return {
        "n": candidate.n,
        "id": candidate.id,
        "status": candidate.status,
        "reason": candidate.reason,
        "recommendation": candidate.advice,
        "kind": candidate.kind,
        "claim": candidate.claim,
        "title": candidate.title,
        "rationale": candidate.rationale or None,
        "applies": candidate.applies or None,
        "lead": candidate.is_lead,
        "reworded_from": candidate.reworded_from or None,
        "origin": candidate.origin,
        "tier": candidate.tier,
        "tier_reason": candidate.tier_reason or None,
        "destination": route and route.destination,
        "edit": route and route.edit,
        "rule": route and route.rule,
        "rule_bytes": route.added_bytes if route and route.edit == "rule" else None,
        "preselected": candidate.is_preselected,
        "hypothesis": candidate.hypothesis,
        "prevents": candidate.prevents or None,
        "delivery": delivery_json(candidate.delivery) if candidate.n else None,
        "move": candidate.move and to_builtins(candidate.move),
        "score": round(candidate.score, 4),
        "issue": candidate.issue or None,
        "sources": candidate.sources,
        "objection": candidate.objection or None,
        "evidence": [
            {
                "session": e.session,
                "path": e.path or None,
                "line": e.line or None,
                "speaker": e.speaker,
                "quote": e.quote,
                "heuristic": e.heuristic,
            }
            for e in candidate.evidence
        ],
        "dedup": dedup
        and {
            "verdict": dedup.verdict,
            "probed_at": time_json(dedup.probed_at),
            "control": dedup.control,
            "judged_by": dedup.judged_by or None,
            "hits": [{"page": hit.page, "line": hit.line, "text": hit.text} for hit in dedup.hits],
        },
    }


def delivery_json(delivery: Delivery) -> Json:
    return {
        "way": delivery.effective_way,
        "reason": delivery.why or None,
        "tokens": delivery.tokens,
        "files": delivery.files,
        "doc": delivery.doc or None,
        "triggers": [f"{kind}: {text}" for kind, text in delivery.triggers],
        "paths": delivery.paths,
        "guards": delivery.guards,
        "replay": delivery.replay or None,
        "stopped": delivery.stopped,
        "caveat": delivery.caveat or None,
    }


def _time_spent_json(account: Account) -> Json:
    spent, attention = account.time, account.attention
    timed = attention if attention and attention.source == "transcript" else None
    return {
        **{
            name: spent and getattr(spent, name)
            for name in ("elapsed_s", "agent_s", "owner_s", "idle_s")
        },
        "on_task_s": attention and attention.seconds("on task"),
        "off_task_s": attention and attention.seconds("off task"),
        "unclassified_s": attention and attention.seconds("unclassified"),
        "away_s": attention and attention.away_s,
        "switches": attention and attention.switches,
        "source": attention and attention.source,
        "on_task": attention and attention.buckets("on task"),
        "off_task": attention and attention.buckets("off task"),
        "waiting_s": timed and timed.seconds("waiting"),
        "stretches": timed and timed.stretches,
    }


def _firing_json(firing: Firing) -> Json:
    event = firing.event
    return {
        "way": event.way,
        "kind": event.kind,
        "line": firing.line,
        "join": firing.join,
        "trigger": event.trigger,
        "matched_span": event.matched_span,
        "score": event.score,
        "at": time_json(event.at),
        "log": {"path": event.path, "line": event.line},
        "criteria": firing.way and firing.way.criteria,
        "body": firing.way and firing.way.body,
    }


def _waste_json(row: WasteRow) -> Json:
    return {
        "item": row.item,
        "cause": row.cause,
        "kind": row.kind,
        "usd": usd_json(row.usd),
        "remedy_usd": usd_json(row.remedy_usd),
        "saving_usd": usd_json(row.saving_usd),
        "minutes": row.minutes,
        "agent_minutes": row.agent_minutes,
        "lands": row.lands,
        "derivation": row.derivation,
        "fix": row.fix,
        "evidence": row.evidence,
    }
