"""What a settled hypothesis teaches: the formulas, and the candidates that come of them."""

import shlex
import subprocess
import sys

import pytest

from reflect_build.system import git
from tests.stores import Store, record

pytestmark = pytest.mark.slow

STEP = "Always run the smoke tests after finishing a deployment."


@pytest.fixture
def store(project):
    return Store(project)


@pytest.mark.parametrize(
    ("confidence", "outcome", "surprise", "classification", "lesson"),
    [
        (0.6, "CONFIRMED", 4, "earned_confirmed", "strategy"),
        (0.59, "confirmed", 4, "lucky_confirmed", "record"),
        (0.65, "CORRECTED", 6, "unlucky_corrected", "record"),
        (0.75, "CORRECTED", 8, "unlucky_corrected", "record"),
        (0.4, "CORRECTED", 4, "deserved_corrected", "guardrail"),
        (0.9, "EXPIRED", None, None, None),
        (0.9, None, None, None, None),
    ],
)
def test_surprise_and_class_are_recomputed(
    store, confidence, outcome, surprise, classification, lesson
):
    stored = {"surprise": "low", "dual_classification": "earned_confirmed"}
    found = store.hypotheses(record(0, confidence, outcome, **stored))["h0"]
    assert (found["surprise"], found["classification"]) == (surprise, classification)
    assert (found["reflection"] and found["reflection"]["lesson"]["kind"]) == lesson


def test_the_horizon_gate(store):
    records = (
        record(0, 0.5, "CORRECTED", horizon="session"),
        record(1, 0.5, "CORRECTED", horizon="micro"),
    )
    light, micro = store.hypotheses(*records).values()
    assert (light["classification"], light["reflection"]["lesson"]) == (None, None)
    assert light["reflection"]["violation"]
    assert (micro["reflection"], store.outcomes()["micro"]["total"]) == (None, 1)
    store.write("reflection-strategy.yaml", "category_depth_overrides: {builds: full}")
    assert store.hypotheses()["h0"]["classification"] == "deserved_corrected"


def test_the_encoding_score_ranks_candidates_and_its_bands_decide_their_fate(store):
    records = (
        record(0, 0.8, "CONFIRMED", outcome_detail="It took 40 ms."),
        record(1, 0.98, "CONFIRMED"),
        record(2, 0.9, "CONFIRMED", outcome_detail="It took 3 s, 4 s and 5 s."),
        record(3, 0.9, "CORRECTED", high_cost=True, source_goal="g-1"),
    )
    encodings = [each["encoding"] for each in store.hypotheses(*records).values()]
    assert [(each["score"], each["band"]) for each in encodings] == [
        (0.3 + 0.025 + 0.04 + 0.075 + 0.05, "encode"),
        (0.13, "skip"),
        (0.15, "review"),  # exact values add nothing under the bar
        (0.74, "encode"),
    ]
    assert [(c["evidence"][0]["line"], c["status"]) for c in store.candidates()] == [
        (4, "proposed"),
        (1, "proposed"),
        (3, "seen"),
        (2, "discarded"),
    ]


def test_the_worlds_multiplier_wins_over_the_frameworks(store):
    store.write("_tree.yaml", "nodes: {builds: {domain_class: meta}}")
    for name, factor in (("core/config/", 0.9), ("", 0.5)):
        gate = f"encoding_gate: {{category_class_multiplier: {{meta: {factor}}}}}"
        store.write(f"{name}memory-pipeline.yaml", gate)
    assert store.hypotheses(record(0, 0.5, "CORRECTED"))["h0"]["encoding"]["score"] == 0.3


def test_luck_reinforces_nothing(store):
    lucky, unlucky = (
        record(0, 0.2, "CONFIRMED", lesson=STEP),
        record(1, 0.9, "CORRECTED", lesson=STEP),
    )
    candidates = store.candidates(lucky | {"depth": "deep"}, unlucky | {"depth": "quick"})
    assert [(c["status"], c["kind"]) for c in candidates] == [
        ("proposed", "knowledge"),
        ("seen", "knowledge"),
    ]
    assert not any("smoke" in c["claim"] for c in candidates)
    assert store.outcomes()["pairs"] == []


def test_an_answered_outcome_is_not_proposed_again_and_the_store_is_never_written(store, project):
    (candidate,) = store.candidates(record(0, 0.5, "CORRECTED", outcome_detail="It fell over."))
    before = (store.folder / "pipeline.jsonl").read_bytes()
    project.run("apply", "1")
    page = project.read(candidate["destination"])
    assert "hypothesis `h0`, `pipeline.jsonl` line 1\n  > It fell over." in page
    assert 'title: "Guardrail: Bet 0"' in page
    assert store.candidates() == []
    assert [path.read_bytes() for path in store.folder.iterdir()] == [before]
    project.run("check", "--events", store.folder)


def test_a_pair_is_the_latest_of_each_outcome_in_a_category(store):
    records = (
        record(0, 0.8, "CONFIRMED", sources=["old"]),
        record(1, 0.8, "CONFIRMED", sources=["profile", "docs"]),
        record(2, 0.5, "CORRECTED", sources=["docs"]),
        record(3, 0.5, "CORRECTED", sources=["forum"], category="other"),
    )
    (pair,) = store.outcomes(*records)["pairs"]
    assert (pair["confirmed"], pair["corrected"]) == ("h1", "h2")
    assert pair["text"].endswith("Only the first drew on profile.")


@pytest.mark.parametrize(
    ("lesson", "similar", "steps", "route", "slot"),
    [
        (STEP, 1, 0, "pending", "post-execution"),
        (STEP, 2, 7, "promote", "post-execution"),
        (STEP, 2, 8, "guardrail", "post-execution"),
        ("Always pull latest before starting, then commit.", 0, 0, "pending", "post-execution"),
        ("Always review the CI pass rate, then push.", 0, 0, "pending", "outcome-observation"),
        ("Always read the latest notes before starting.", 0, 0, "guardrail", ""),
    ],
)
def test_a_repeated_guardrail_becomes_a_step_up_to_the_cap(
    store, lesson, similar, steps, route, slot
):
    rule = {"rule": "Run the smoke tests after a deployment.", "trigger_condition": "x"}
    store.write("guardrails.jsonl", *(rule | {"id": f"guard-{n}"} for n in range(similar)))
    store.write("conventions/post-execution.md", *(f"## Step {n}" for n in range(steps)))
    found = store.hypotheses(record(0, 0.5, "CORRECTED", lesson=lesson))["h0"]["reflection"]
    assert (found["convention"]["route"], found["convention"]["slot"]) == (route, slot)


def test_an_approved_step_counts_towards_the_cap(store, project):
    (project.root / "reflect.toml").write_text("convention_steps = 1")
    other = "Always push the release tag after finishing."
    lessons = (STEP, STEP.replace("a dep", "every dep"), STEP.replace("a dep", "each small dep"))
    records = [record(n, 0.5, "CORRECTED", lesson=text) for n, text in enumerate(lessons)]
    (step,) = (c for c in store.candidates(*records) if c["edit"] == "step")
    project.run("apply", step["n"])
    assert "## Step 1: " in project.read("syntheses/notes-convention-post-execution.md")
    found = store.hypotheses(record(5, 0.5, "CORRECTED", lesson=other))["h5"]
    assert "cap of 1" in found["reflection"]["convention"]["why"]


def test_a_passage_with_a_labelled_link_is_still_there(store, project):
    project.page("cache.md", "The cache copes with any [[Traffic|load]] we have tried.\n")
    project.commit("--date", "2026-08-20T12:00:00Z")
    found = store.hypotheses(record(0, 0.9, "CORRECTED"))["h0"]
    assert [said["still_there"] for said in found["reflection"]["antecedent"]["wiki"]] == [True]


def test_the_chain_has_verbatim_anchors_and_the_wiki_as_it_was(store, project):
    project.page("cache.md", "The cache copes with any load we have tried.\n")
    project.commit("--date", "2026-08-20T12:00:00Z")
    project.page("cache.md", "The cache falls over under load, and will not cope.\n")
    project.commit("--date", "2026-09-01T18:00:00Z")
    anchor = {"key": "error-msg", "content": "evicted 9,000 keys"}
    store.write("experience.jsonl", {"id": "exp-1", "verbatim_anchors": [anchor]})
    found = store.hypotheses(record(0, 0.9, "CORRECTED", experience_ref="exp-1"))["h0"]
    antecedent = found["reflection"]["antecedent"]
    assert antecedent["anchors"] == [{"key": "error-msg", "text": "evicted 9,000 keys"}]
    assert [(said["text"], said["still_there"]) for said in antecedent["wiki"]] == [
        ("The cache copes with any load we have tried.", False)
    ]
    assert found["reflection"]["stale"] == []


def test_a_search_that_git_did_not_finish_is_made_again(store, project, monkeypatch):
    def said():
        found = store.hypotheses(record(0, 0.9, "CORRECTED"))["h0"]
        return found["reflection"]["antecedent"]["wiki"]

    project.page("cache.md", "The cache copes with any load we have tried.\n")
    project.commit("--date", "2026-08-20T12:00:00Z")
    run_git = git.run_git
    with monkeypatch.context() as patch:
        timed_out = subprocess.CompletedProcess([], 1, b"", b"it did not finish in 60 seconds")
        patch.setattr(git, "run_git", lambda *a: timed_out if "grep" in a else run_git(*a))
        assert said() == []
    assert len(said()) == 1


def test_a_page_that_still_says_what_proved_wrong_gets_a_conflict_block(store, project):
    project.page("cache.md", "The cache will cope with the load.\n" + "\nMore.\n" * 45)
    document = store.outcomes(record(0, 0.9, "CORRECTED"))
    assert document["hypotheses"][0]["reflection"]["stale"][0]["page"] == "cache.md"
    assert document["outgrown"] == {"cache.md": 91}
    assert [(c["edit"], c["destination"]) for c in store.candidates()] == [("conflict", "cache.md")]
    project.run("apply", "1")
    assert store.hypotheses()["h0"]["reflection"]["stale"] == []


def test_a_context_gap_adds_to_a_miss_and_needs_a_record_of_what_was_consulted(store):
    shared = {"name": "n", "category": "builds", "expected_outcome": "x"}
    days = {"sig-1": "2026-08-01", "sig-2": "2026-08-01", "sig-3": "2026-10-01"}
    store.write("s.jsonl", *(shared | {"id": name, "created": day} for name, day in days.items()))
    consulted = {"pattern_signatures_checked": ["sig-1"]}
    gap = store.hypotheses(record(0, 0.5, "CORRECTED", context_consulted=consulted))["h0"]
    unknown = store.hypotheses(record(0, 0.5, "CORRECTED"))["h0"]
    assert [h["reflection"]["context_gaps"] for h in (gap, unknown)] == [["sig-2"], None]
    assert gap["encoding"]["score"] - unknown["encoding"]["score"] == pytest.approx(0.15)


def test_simulations_pass_the_gates_are_labelled_and_change_no_statistic(store, project):
    before = store.outcomes(
        record(0, 0.9, "CORRECTED"), record(1, 0.5, "CORRECTED"), record(2, 0.9, "CONFIRMED")
    )
    imagined = {
        "counterfactuals": [{"instead": "Profile", "predicted": "Seen", "lesson": "Profile it."}]
        * 3,
        "alternatives": [{"explanation": "Cold", "plausibility": p / 10} for p in range(5)],
    }
    offers = store.write("../offers.json", [imagined | {"hypothesis": f"h{n}"} for n in range(4)])
    taken = store.json("outcomes", "--simulations", offers)
    assert sum("left out" in d["message"] for d in taken["diagnostics"]) == 4
    after = store.outcomes()
    kept = [each["reflection"]["simulated"] for each in after["hypotheses"]]
    assert [s and (len(s["counterfactuals"]), len(s["alternatives"])) for s in kept] == [
        (2, 3),
        (0, 3),
        None,
    ]
    assert [each["plausibility"] for each in kept[0]["alternatives"]] == [0.4, 0.3, 0.2]
    assert all(before[key] == after[key] for key in ("calibration", "patterns", "violations"))
    (listed,) = (c for c in store.candidates() if "Profile" in c["claim"] and c["n"])
    assert (listed["status"], listed["tier"], listed["claim"][:9]) == (
        "seen",
        "very-low",
        "Simulated",
    )


def test_only_a_configured_model_is_asked_to_simulate(store, project):
    store.outcomes(record(0, 0.9, "CORRECTED"), record(1, 0.9, "CONFIRMED"))
    assert "only a model" in store.json("outcomes", "--simulate", status=2)["error"]
    answer = {
        "alternatives": [{"explanation": "A cold cache", "plausibility": 0.5, "test": "Rerun"}]
    }
    script = store.write("../model.py", f"import json; print(json.dumps({answer}))")
    command = shlex.join((sys.executable, str(script)))
    found = store.json("outcomes", "--simulate", "--reflector", "command", "--command", command)
    assert [bool(each["reflection"]["simulated"]) for each in found["hypotheses"]] == [True, False]
    assert "A cold cache" in found["follow_ups"][0]["action"]


def test_a_pair_that_nothing_tells_apart_is_listed_but_never_proposed(store):
    records = (record(1, 0.8, "CONFIRMED"), record(2, 0.4, "CORRECTED"))
    (pair,) = store.outcomes(*records)["pairs"]
    assert pair["text"].endswith("do not tell them apart.")
    assert pair["text"] not in [candidate["claim"] for candidate in store.candidates()]
