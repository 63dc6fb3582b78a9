"""The built-in critic: refuted, arguable, or a residue that re-enters."""

import pytest

from reflect_build.sweep import plan

CLAIM = "Deploy from the release branch."


def swept(project, claim, *said, more=()):
    t = project.transcript()
    for words in said:
        t.user(words)
        t.say("Understood.")
    return project.sweep(t, {"claim": claim, "evidence": [{"line": 1}]}, more=more)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        (["Actually, scratch that."], "seen"),
        (["Add a test.", "Never deploy from the release branch."], "seen"),
        (["Add a test.", "Scratch that."], "proposed"),
        (["Never deploy on Fridays."], "proposed"),
        (["Never mind the test, just go on."], "proposed"),
    ],
)
def test_what_the_owner_took_back_is_refuted(project, later, status):
    (candidate,) = swept(project, CLAIM, CLAIM, *later)
    assert (candidate["status"], candidate["reason"].startswith("refuted")) == (
        status,
        status == "seen",
    )
    assert swept(project, CLAIM, CLAIM, *later, more=["--no-critic"])[0]["status"] == "proposed"


@pytest.mark.parametrize(
    ("claim", "said", "objection"),
    [
        ("Batches hold 8,000 rows at most.", "keep batches to 5k rows", "the figure 8000"),
        ("Batches hold 5,000 rows at most.", "keep batches to 5k rows", None),
        (CLAIM, "thanks, that looks good", "does not mention"),
        (CLAIM, "for now, deploy from the release branch", "for now"),
    ],
)
def test_an_arguable_candidate_stays_proposed_with_the_objection(project, claim, said, objection):
    (candidate,) = swept(project, claim, said)
    assert (candidate["status"], candidate["recommendation"]) == (
        "proposed",
        "defer" if objection else "approve",
    )
    assert objection in candidate["objection"] if objection else candidate["objection"] is None


def test_the_unrecorded_half_of_a_claim_re_enters_as_a_new_candidate(project):
    project.page("a.md", CLAIM)
    both = f"{CLAIM} Announce each one in the channel."
    residue, original = swept(project, both, both)
    assert (residue["status"], residue["claim"]) == (
        "proposed",
        "Announce each one in the channel.",
    )
    assert (residue["dedup"]["verdict"], residue["evidence"]) == ("new", original["evidence"])
    assert (original["status"], original["reason"]) == (
        "seen",
        "refuted: a.md:1 already says part of it",
    )


def test_a_claim_that_reverses_its_quote_gives_way_to_the_quote(project):
    residue, original = swept(project, CLAIM, "Never deploy from the release branch.")
    assert (residue["claim"], original["status"]) == (
        "Never deploy from the release branch.",
        "seen",
    )


@pytest.mark.parametrize("changed", ["wiki", "transcript"])
def test_the_critic_reads_the_disk_again(project, monkeypatch, changed):
    admit = plan.Gate.admit

    def admit_then_change(gate, drafts):
        candidates = admit(gate, drafts)
        if changed == "wiki":
            project.page("a.md", CLAIM)
        else:
            next(project.home.glob(".claude/projects/*/*.jsonl")).write_text("{}\n")
        return candidates

    monkeypatch.setattr(plan.Gate, "admit", admit_then_change)
    (candidate,) = swept(project, CLAIM, CLAIM)
    assert candidate["reason"].startswith("refuted")


def test_a_quote_is_read_in_its_whole_sentence(project):
    t = project.transcript()
    t.user("Thanks. Never use npm here.")
    residue, original = project.sweep(
        t, {"claim": "Use npm here.", "evidence": [{"quote": "use npm here"}]}
    )
    assert (residue["claim"], original["status"]) == ("Never use npm here.", "seen")
