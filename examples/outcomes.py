"""The demo's invented hypothesis store, in the formats that docs/hypotheses.md lists."""

import json

FINISHING = "after finishing a change to the schema"


def _lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _hypothesis(slug, days, claim, confidence, category, outcome=None, detail=None, **more):
    formed, settled = (f"2026-09-{day:02}" for day in days)
    record = {
        "id": f"{formed}_{slug}",
        "title": claim.rstrip("."),
        "claim": claim,
        "category": category,
        "stage": "resolved" if outcome else "active",
        "horizon": "short",
        "type": "calibration",
        "confidence": confidence,
        "position": "YES",
        "formed_date": formed,
        "outcome": outcome,
    }
    ending = {"outcome_date": settled, "outcome_detail": detail} if outcome else {}
    return record | (ending or {"resolves_by": settled}) | more


def _sources(agreement, **verdicts):
    listed = [{"source_id": name.replace("_", " "), "verdict": v} for name, v in verdicts.items()]
    return {"agreement": agreement, "sources": listed}


def pipeline():
    return _lines(
        _hypothesis(
            "index-speeds-week", (1, 2), "An index on harbour and time makes the week query fast.",
            0.8, "database", "CONFIRMED", "It fell from 900 ms to 40 ms.",
            rationale="The query plan showed a full scan of predictions.",
            depth="deep", source_validation=_sources("unanimous", query_plan="YES"),
        ),
        _hypothesis(
            "one-file-copes", (2, 6), "One SQLite file copes with imports while the site is read.",
            0.9, "database", "CORRECTED", "Readers saw `database is locked` 31 times in 2 imports.",
            rationale="Imports take only a few seconds.",
            depth="quick", experience_ref="exp-locking", high_cost=True,
            source_validation=_sources("contested", forum_thread="YES", load_test="NO"),
            context_consulted={
                "pattern_signatures_checked": [],
                "deliberation": [{"item_id": "rb-001", "status": "SKIPPED"}],
            },
        ),
        _hypothesis(
            "schema-is-harmless", (4, 5), "Adding a column leaves the export working.",
            0.55, "schema", "CORRECTED", "The export failed on the new column.",
            root_cause="information-lag",
            lesson=f"Always run the export tests {FINISHING}.",
        ),
        _hypothesis(
            "gauges-agree", (5, 7), "The gauges agree with the predictions to 10 cm.",
            0.3, "tides", "CONFIRMED", "The largest gap was 8 cm.",
            source_validation=_sources("contested", forum_thread="NO", gauge_log="YES"),
        ),
        _hypothesis(
            "vacuum-halves", (6, 8), "A vacuum halves the size of the database.",
            0.85, "database", "CORRECTED", "It shrank by 6%.", pattern_match="sig-001",
            rationale="Deleted rows make up most of the file.",
        ),
        _hypothesis(
            "rename-is-safe", (9, 9), "Renaming a harbour changes no prediction.",
            0.97, "tides", "CONFIRMED", "Nothing changed.", horizon="session",
        ),
        _hypothesis(
            "surge-in-winter", (11, 30), "Surge exceeds 30 cm mostly in winter.", 0.7, "tides",
            horizon="long", resolution_criteria="Count the months of last year's surges.",
        ),
    )  # fmt: skip


def guardrails():
    rules = (f"Always run the export tests {FINISHING}, twice.", f"Run the tests {FINISHING}.")
    shared = {"category": "schema", "trigger_condition": "a migration", "status": "active"}
    return _lines(
        *(
            {"id": f"guard-00{n}", "rule": rule, "source": "review", "created": "2026-08-25"}
            | shared
            for n, rule in enumerate(rules, 1)
        )
    )


def reasoning_bank():
    shared = {"type": "failure", "category": "database", "created": "2026-08-21T10:00:00"}
    return _lines(
        {"id": "rb-001", "title": "Try it under load", "content": "Try a change under load first."}
        | {"utilization": {"retrieval_count": 6, "times_helpful": 4}} | shared,
        {"id": "rb-002", "title": "Page size", "content": "Keep the default page size."}
        | {"utilization": {"retrieval_count": 9, "times_helpful": 1}} | shared,
    )  # fmt: skip


def signatures():
    return _lines(
        {
            "id": "sig-001",
            "name": "gain-without-a-measurement",
            "description": "A gain is predicted before anything is measured.",
            "conditions": ["no baseline"],
            "expected_outcome": "the gain arrives",
            "category": "database",
            "status": "active",
            "created": "2026-08-22T09:00:00",
            "outcome_stats": {"total": 9, "confirmed": 2},
        }
    )


def experience():
    anchor = {"key": "import log", "content": "imported 52,560 rows in 4.2 s"}
    return _lines({"id": "exp-locking", "type": "hypothesis", "verbatim_anchors": [anchor]})


def depth_calibration():
    guesses = [("schema", "routine", "standard")] * 7 + [("tides", "deep", "standard")] * 3
    return _lines(
        *(
            {"goal_id": f"g-{n}", "category": category, "estimated": estimated, "actual": actual}
            for n, (category, estimated, actual) in enumerate(guesses, 1)
        )
    )


BELIEFS = """\
beliefs:
  - id: bel-001
    claim: Deleted rows make up most of the database file
    category: database
    status: active
    confidence: 0.7
    trajectory:
      - {session: 3, confidence: 0.7, evidence: the file grew, classification: reinforce}
  - id: bel-002
    claim: One SQLite file copes with imports and reads at once
    category: database
    status: active
    confidence: 0.8
"""
WORKING_MEMORY = """\
slots:
  micro_hypotheses:
    - {claim: The retry fixes the flaky import test, confidence: 0.75, formed: "14:02:11",
       category: tests, outcome: corrected}
    - {claim: The fixture needs the new column, confidence: 0.7, formed: "14:09:40",
       category: tests, outcome: confirmed}
    - {claim: The nightly run stays under ten minutes, confidence: 0.6, formed: "14:20:03",
       category: tests, outcome: null, resolves_when: the next nightly run}
"""
SKILL_GAPS = """\
gaps:
  - {id: gap-1, procedure_name: Fetch and compare gauge readings, times_encountered: 3,
     estimated_value: medium, status: registered}
"""


def simulations():
    counterfactual = {
        "instead": "Running the load test before the first real import.",
        "predicted": "The locking would likely have shown within a minute.",
    }
    alternative = {
        "explanation": "The journal mode, and not the single file, caused the locking.",
        "plausibility": 0.6,
        "test": "Repeat the import in WAL mode.",
    }
    imagined = {"counterfactuals": [counterfactual], "alternatives": [alternative]}
    return json.dumps([{"hypothesis": "2026-09-02_one-file-copes"} | imagined], indent=1) + "\n"


def store_files():
    return {
        "store/pipeline.jsonl": pipeline(),
        "store/guardrails.jsonl": guardrails(),
        "store/reasoning-bank.jsonl": reasoning_bank(),
        "store/pattern-signatures.jsonl": signatures(),
        "store/experience.jsonl": experience(),
        "store/depth-calibration.jsonl": depth_calibration(),
        "store/beliefs.yaml": BELIEFS,
        "store/working-memory.yaml": WORKING_MEMORY,
        "store/skill-gaps.yaml": SKILL_GAPS,
        "store/simulations.json": simulations(),
    }
