"""Reading another system's store, and the statistics across its records."""

from pathlib import Path

import pytest

from tests.sites import broken_links, content_of
from tests.stores import Store, record

pytestmark = pytest.mark.slow


@pytest.fixture
def store(project):
    return Store(project)


def micro(claim, confidence, outcome, **more):
    fields = {"claim": claim, "confidence": confidence, "outcome": outcome, "category": "ci"} | more
    return "    - {" + ", ".join(f"{name}: {value}" for name, value in fields.items()) + "}"


def test_calibration_counts_each_scored_hypothesis_once(store):
    store.write("pipeline-archive.jsonl", record(0, 0.8, "CONFIRMED"), record(1, 0.6, "CORRECTED"))
    records = (
        record(0, 0.8, None),
        record(2, 1, "CONFIRMED", category="web"),
        record(3, 0.5, "EXPIRED"),
    )
    calibration = store.outcomes(*records)["calibration"]
    assert (calibration["settled"], calibration["confirmed"]) == (3, 2)
    assert calibration["brier"] == pytest.approx((0.04 + 0.36 + 0) / 3, abs=1e-6)
    assert {name: s["settled"] for name, s in calibration["by_category"].items()} == {
        "builds": 2,
        "web": 1,
    }
    assert [(each["low"], each["score"]["settled"]) for each in calibration["bins"]] == [
        (0.6, 1),
        (0.8, 2),
    ]


@pytest.mark.parametrize(
    "fault",
    [
        {"confidence": 1.2},
        {"confidence": -0.1},
        {"confidence": "high"},
        {"confidence": True},
        {"confidence": None},
        {"confidence": float("nan")},
        {"outcome": "MAYBE"},
        {"horizon": "forever"},
        {"formed_date": "soon"},
        {"id": []},
    ],
)
def test_a_malformed_record_is_reported_by_line_and_skipped(store, fault):
    document = store.outcomes(
        record(0, 0.5, "CONFIRMED") | fault, "{torn", record(1, 0.5, "CONFIRMED")
    )
    assert [each["id"] for each in document["hypotheses"]] == ["h1"]
    problems = {
        d["line"]: d["message"] for d in document["diagnostics"] if "pipeline" in (d["path"] or "")
    }
    assert (sorted(problems), f"`{next(iter(fault))}`" in problems[1]) == ([1, 2], True)


def test_old_names_are_read_and_new_ones_win(store):
    old = {"created": "2026-01-01", "resolved_date": "2026-01-09", "outcome_notes": "Old."}
    bare = {k: v for k, v in record(0, 0.5, "CORRECTED").items() if "date" not in k}
    found = store.hypotheses(bare | old, record(1, 0.5, "CORRECTED", outcome_detail="New.", **old))
    assert [tuple(h["reflection"]["consequence"].values()) for h in found.values()] == [
        ("Old.", 8),
        ("New.", 2),
    ]


def test_a_micro_batch_counts_each_item_once_and_guesses_nothing(store):
    items = (
        micro("A", 0.9, "corrected"),
        micro("B", 0.8, "corrected"),
        micro("C", 0.4, "confirmed"),
        micro("D", 0.99, "null", resolves_when="the next run"),
        micro("E", 0.99, "null"),
        micro("F", 7, "confirmed"),
        micro("G", 0.5, "confirmed", source_step="divergent_alternatives"),
    )
    memory = store.write("a/working-memory.yaml", "slots:", "  micro_hypotheses:", *items)
    store.write("b/working-memory.yaml", "micro_hypotheses:", items[0])
    totals = {"confirmed_all_time": 10, "corrected_all_time": 5, "total_all_time": 99}
    store.write("pipeline-meta.json", {"micro_hypothesis_stats": totals})
    document = store.outcomes()
    batch = document["micro"]
    names = ("total", "confirmed", "corrected", "unresolved", "without_signal", "accuracy_pct")
    assert [batch[name] for name in names] == [5, 1, 2, 2, 1, 33.33]
    assert (batch["overconfident_misses"], batch["underconfident_hits"]) == (2, 1)
    assert sorted(each["score"] for each in batch["promoted"]) == [0.9, 0.95]
    assert (batch["all_time"]["total"], document["calibration"]["settled"]) == (20, 3)
    assert [each["priority"] for each in document["follow_ups"]] == ["high"]
    assert (str(memory), 8) in [(d["path"], d["line"]) for d in document["diagnostics"]]
    assert store.outcomes()["micro"] == batch
    assert [c["score"] for c in store.candidates()] == [0.95, 0.9]


def test_broken_yaml_is_named_by_line(store):
    path = store.write("working-memory.yaml", "micro_hypotheses:", "  - claim: a", " oops: [")
    assert (str(path), 3) in [(d["path"], d["line"]) for d in store.outcomes()["diagnostics"]]


def test_beliefs_move_with_outcomes_that_the_store_has_not_taken_in(store):
    claims = {"cache": 0.9, "index": 0.3, "queue": 0.5, "mirror": 0.5, "router": 0.5}
    beliefs = (
        f"  - {{id: {name}, claim: The {name} will cope with the load,"
        f" category: {name}, confidence: {p}}}"
        for name, p in claims.items()
    )
    store.write("beliefs.yaml", "beliefs:", *beliefs)
    outcomes = ((0.9, "CORRECTED"), (0.5, "CORRECTED"), (0.8, "CONFIRMED"), (0.9, "CORRECTED"))
    records = [
        record(n, *each, category=list(claims)[n], reflected=n == 3)
        for n, each in enumerate(outcomes)
    ]
    document = store.outcomes(*records)
    assert [(b["confidence"], b["status"]) for b in document["beliefs"]] == [
        (0.61, "contradicted"),
        (0.15, "contradicted"),
        (0.57, "active"),
        (0.5, "active"),
        (0.5, "active"),
    ]
    assert [each["subject"][:5] for each in document["contradictions"]] == ["cache", "index"]


def test_a_source_is_right_when_it_took_the_side_that_won(store):
    def sources(**verdicts):
        listed = [{"source_id": name, "verdict": verdict} for name, verdict in verdicts.items()]
        return {"source_validation": {"agreement": "contested", "sources": listed}}

    document = store.outcomes(
        record(0, 0.7, "CORRECTED", **sources(a="YES", b="NO", c="UNCLEAR")),
        record(1, 0.7, "CONFIRMED", position="NO", **sources(a="NO", b="NO")),
    )
    assert [(s["source"], s["correct"], s["signals"]) for s in document["sources"]] == [
        ("a", 1, 2),
        ("b", 2, 2),
    ]


def test_utilisation_and_retirement(store):
    def entry(name, retrievals, **counters):
        usage = {"retrieval_count": retrievals} | {f"times_{k}": v for k, v in counters.items()}
        return {"id": name, "content": "x", "category": "builds", "utilization": usage}

    entries = (
        entry("rb-1", 4, helpful=2, active=1, inferred_helpful=1),
        entry("rb-2", 5, helpful=1),
        entry("rb-3", 4),
    )
    store.write("reasoning-bank.jsonl", *entries)
    assert [
        (u["id"], u["score"], u["score_v2"], bool(u["retire"]))
        for u in store.outcomes()["utilisation"]
    ] == [
        ("rb-2", 0.1667, 0.1667, True),
        ("rb-3", 0, 0, False),
        ("rb-1", 0.5, 0.55, False),
    ]


@pytest.mark.parametrize(("misses", "advisory"), [(9, ""), (10, "expect it to go deeper")])
def test_depth_is_advised_on_after_ten_misses(store, misses, advisory):
    store.write("d.jsonl", *[{"category": "ci", "estimated": "routine", "actual": "deep"}] * misses)
    assert store.outcomes()["depth"][0]["advisory"] == advisory


def test_a_stored_signature_and_a_repeated_cause_are_patterns(store):
    stats = {"total": 9, "confirmed": 2}
    store.write("s.jsonl", {"id": "sig-1", "name": "quick-win", "outcome_stats": stats})
    assert store.outcomes()["patterns"][0]["status"] == "active"
    document = store.outcomes(
        record(0, 0.9, "CORRECTED", pattern_match="sig-1", outcome_detail="No baseline."),
        record(1, 0.85, "CORRECTED"),
        record(2, 0.9, "CORRECTED", root_cause="black-swan"),
        record(3, 0.5, "CORRECTED"),
    )
    assert document["violations"] == {"overconfidence": 2, "black-swan": 1, "unclassified": 1}
    stored, repeated = document["patterns"]
    assert (stored["status"], stored["markers"]) == ("contradicted", ["in h0: No baseline."])
    assert (repeated["signature"], repeated["count"]) == ("overconfidence in builds", 2)


def test_a_store_named_in_the_settings_is_on_the_site_as_text_and_not_on_the_public_one(project):
    store = Store(project)
    store.folder = project.root / "world"
    hostile = "<script>alert(1)</script> {{ 7*7 }} token=ghp_" + "a1" * 18
    store.write("pipeline.jsonl", record(0, 0.9, "CORRECTED", title=hostile, id="../../up"))
    (project.root / "reflect.toml").write_text('stores = ["world"]')
    project.run("site")
    assert broken_links(project.site) == []
    page = content_of(project.site / "outcomes/hypotheses.html")
    assert "<script>alert(1)</script> {{ 7*7 }}" in page.text
    assert (page.script, "a1a1" in page.text) == (None, False)
    assert "n = 1" in page.select_one("svg").text
    assert "2 September 2026" in content_of(project.site / "outcomes/journal.html").text
    project.run("site", "--public", "--out", project.home / "public")
    assert not list(project.home.glob("public/outcomes*"))


def test_an_owner_with_nothing_to_show_gets_no_outcomes_page(project):
    t = project.transcript()
    t.user("Say hello.")
    t.say("Hello.")
    project.install(t)
    project.run("site")
    assert not list(project.site.glob("outcomes*"))
    assert "ypothes" not in project.run("outcomes").stdout
    assert project.json("outcomes")["calibration"]["brier"] is None


def test_nothing_in_a_store_is_dropped_without_a_word(store):
    store.write("guardrails.jsonl", "{broken")
    store.write("beliefs.yaml", "last_updated: 2026-09-12", "beliefs: {id: bel-1}")
    twin = record(1, 0.3, "CORRECTED", claim="Quite another claim, under the same id.")
    document = store.outcomes(record(1, 0.8, "CONFIRMED"), twin)
    places = {(Path(d["path"]).name, d["line"]) for d in document["diagnostics"] if d["path"]}
    assert places == {("guardrails.jsonl", 1), ("beliefs.yaml", 2), ("pipeline.jsonl", 1)}


def test_a_claim_made_twice_is_two_bets_and_a_simulated_one_is_none(store):
    store.write(
        "working-memory.yaml",
        "micro_hypotheses:",
        "- {claim: It passes, confidence: 0.9, outcome: corrected}",
        "- {claim: It passes, confidence: 0.6, outcome: confirmed}",
        "- {claim: Cold, confidence: 0.5, outcome: confirmed, source_step: divergent_alternatives}",
    )
    document = store.outcomes()
    assert (document["micro"]["confirmed"], document["micro"]["corrected"]) == (1, 1)
    assert [h["surprise"] for h in document["hypotheses"] if h["is_simulated"]] == [None]


def test_a_guardrail_that_its_store_retired_is_not_proposed(store):
    retired = {"id": "guard-1", "rule": "Never cache.", "category": "builds", "source": "h1"}
    store.write("rules.jsonl", retired | {"status": "retired"})
    (candidate,) = store.candidates(record(1, 0.5, "CORRECTED"))
    assert candidate["claim"].startswith("Check before assuming")


def test_the_report_shows_contradictions_and_unused_advice(store):
    store.write("transitions.yaml", "transitions:", "- {entity: cache, from: fast, to: slow}")
    usage = {"utilization": {"retrieval_count": 3, "times_helpful": 1}}
    store.write("bank.jsonl", {"id": "rb-1", "content": "Measure.", "category": "builds"} | usage)
    report = store.project.run("outcomes", "--events", store.folder).stdout
    assert "cache: fast → slow" in report
    assert "rb-1: 0.25 after 3 retrievals" in report
