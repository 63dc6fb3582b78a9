"""Hypothesis pages, and the commands that add, rate and settle them."""

import pytest

pytestmark = pytest.mark.slow

CLAIM = "Caching halves the CI time."
PAGE = "syntheses/notes-hypothesis-caching-halves-the-ci-time.md"


def test_a_hypothesis_goes_from_the_command_to_a_guardrail(project):
    project.run("hypothesis", "add", CLAIM, "--probability", "55%", "--category", "builds")
    assert "already holds" in project.run("hypothesis", "add", CLAIM, status=1).stderr
    lesson = "Time each stage before promising a *speed-up*."
    project.run(
        "hypothesis",
        "settle",
        "caching",
        "corrected",
        "--detail",
        "It fell 18%.",
        "--lesson",
        lesson,
    )
    document = project.json("outcomes")
    (found,) = document["hypotheses"]
    assert (found["claim"], found["category"], found["surprise"]) == (CLAIM, "builds", 6)
    assert document["calibration"]["brier"] == 0.3025
    assert "It fell 18%." in project.run("outcomes", "caching").stdout
    (candidate,) = project.json("sweep")["candidates"]
    assert (candidate["claim"], candidate["dedup"]["verdict"]) == (lesson, "new")
    project.run("apply", "1")
    project.run("check")


def test_a_hunch_enters_no_statistic_until_the_owner_rates_it(project):
    hunches = ("I suspect that the proxy drops long uploads.", "I suspect the fonts slow the page.")
    project.offer(*({"claim": claim, "settled_by": "A packet trace."} for claim in hunches))
    project.run("apply", "all")
    assert (
        "2 open hypotheses match"
        in project.run("hypothesis", "rate", "suspect", "0.5", status=2).stderr
    )
    project.run("hypothesis", "rate", "proxy", "0.7")
    for words in ("proxy", "fonts"):
        project.run("hypothesis", "settle", words, "confirmed")
    document = project.json("outcomes")
    assert {h["surprise"] for h in document["hypotheses"]} == {3, None}
    assert {h["settled_by"] for h in document["hypotheses"]} == {"A packet trace."}
    assert (document["calibration"]["settled"], document["calibration"]["without_probability"]) == (
        1,
        1,
    )
    assert "already confirmed" in project.run("hypothesis", "rate", "fonts", "1", status=1).stderr


def test_settling_changes_only_its_own_fields_and_can_be_undone(project):
    text = (
        "---\r\n# mine\r\nhypothesis: open  # since May\r\nconfidence: 0.9\r\n---\r\nIt is DNS.\r\n"
    )
    page = project.page("dns.md", text)
    project.run("hypothesis", "settle", "dns", "expired")
    after = page.read_bytes().decode()
    assert after.startswith(
        "---\r\n# mine\r\nhypothesis: expired  # since May\r\nconfidence: 0.9\r\n"
    )
    assert "---\r\nIt is DNS.\r\n" in after
    assert "\n" not in after.replace("\r\n", "")
    assert project.json("outcomes")["hypotheses"][0]["probability"] is None
    project.run("undo")
    assert page.read_bytes().decode() == text


@pytest.mark.parametrize("probability", ["70", "-1", "nan", "likely", ""])
def test_a_bad_probability_is_refused(project, probability):
    refusal = project.run("hypothesis", "add", CLAIM, "--probability", probability, status=2)
    assert "0.7 or 70%" in refusal.stderr
    assert not project.wiki.exists()


def test_a_page_with_a_bad_probability_is_reported_by_line(project):
    page = project.page(PAGE, "---\nhypothesis: confirmed\nprobability: 1.5\n---\n")
    document = project.json("outcomes")
    assert document["hypotheses"] == []
    assert (str(page), 3) in [(d["path"], d["line"]) for d in document["diagnostics"]]
    assert ":3: hypothesis skipped" in project.run("check", status=1).output


def test_links_to_a_hypothesis_neither_record_nor_contradict_its_outcome(project):
    project.page("Builds.md", "## Related\n- [[The Cache Halves CI Time]]\n")
    project.run("hypothesis", "add", "The cache halves CI time", "--probability", "0.3")
    project.run("hypothesis", "settle", "halves", "corrected", "--detail", "It fell by 3%.")
    (hypothesis,) = project.json("outcomes")["hypotheses"]
    assert hypothesis["reflection"]["stale"] == []
    (project.wiki / "Builds.md").unlink()
    (candidate,) = project.json("sweep")["candidates"]
    assert candidate["dedup"]["verdict"] == "new"


def test_a_hand_written_page_can_give_its_outcome_as_a_status(project):
    for name, status in (("a", "confirmed"), ("b", "draft")):
        project.page(f"{name}.md", f"---\ntype: hypothesis\nstatus: {status}\n---\n# Bet {name}\n")
    outcomes = {h["id"]: h["outcome"] for h in project.json("outcomes")["hypotheses"]}
    assert outcomes == {"a": "confirmed", "b": None}


def test_a_guardrail_already_in_the_wiki_still_becomes_a_step(project):
    lesson, edits = "Always run the export tests before you commit.", []
    for claim in ("A rename is harmless", "An upgrade is a drop-in", "A new column breaks nothing"):
        project.run("hypothesis", "add", claim, "--probability", "0.4")
        project.run("hypothesis", "settle", claim, "corrected", "--lesson", lesson)
        edits.append([c["edit"] for c in project.json("sweep")["candidates"]])
        project.run("apply", "all")
    assert edits == [["create"], [], ["step"]]
    assert lesson in project.read("syntheses/notes-convention-post-execution.md")
    assert project.json("sweep")["candidates"] == []


def test_a_settled_hunch_is_quoted_without_its_hedge(project):
    project.run("hypothesis", "add", "I suspect that the map is slow")
    project.run("hypothesis", "settle", "map", "confirmed")
    (candidate,) = project.json("sweep")["candidates"]
    assert candidate["claim"] == "The prediction “the map is slow” held."
