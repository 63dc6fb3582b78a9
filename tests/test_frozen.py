"""What each release stored still opens. `tests/freeze.py` made these, and says what they hold."""

import json
import re
import shutil

import pytest

from tests import freeze
from tests.freeze import APPROVED, DEFECT, DOT, FROZEN, GONE, KEPT, PLACE, STRUCK, WAITING
from tests.hooking import Agent
from tests.sites import broken_links

RELEASES = ["first-release", "second-release", "third-release", "fourth-release"]


@pytest.fixture(params=RELEASES)
def thawed(request, project, monkeypatch):
    """Only the plan is told of the move. Sessions are therefore another project's."""
    source = FROZEN / request.param
    for path in filter(lambda path: path.is_file(), source.rglob("*")):
        top, *rest = path.relative_to(source).as_posix().replace(DOT, ".").split("/")
        copy = (project.root if top == "shop" else project.home / top).joinpath(*rest)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    plan = project.root / ".reflect/state/plan.json"
    here, text = project.root, plan.read_text("utf-8")
    text = re.sub(f'"{PLACE}/shop/?([^"]*)"', lambda path: json.dumps(str(here / path[1])), text)
    plan.write_text(text, "utf-8")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(freeze.EPOCH + 86_400))
    return project


def test_findings_are_recognised_and_struck_stays_struck(thawed):
    checked = thawed.json("check")["checked"]
    assert (checked["findings"], checked["evidence_checked"]) == (2, 2)
    flags = ("--all-projects", "--session", KEPT.id, "--reflector", "none", "--candidates", "-")
    found = {c["claim"]: c for c in thawed.json("sweep", *flags, stdin=freeze.OFFERS)["candidates"]}
    assert [found[claim]["dedup"]["verdict"] for claim in (APPROVED, DEFECT)] == ["recorded"] * 2
    assert (found[STRUCK]["status"], "struck" in found[STRUCK]["reason"]) == ("discarded", True)
    assert found[WAITING]["status"] == "proposed"


def test_the_plan_applies_and_undo_goes_back_through_its_writes(thawed):
    before = thawed.snapshot()
    applied = thawed.json("apply", "all")
    assert {c["claim"] for c in applied["written"]} == {STRUCK, WAITING}
    thawed.run("undo")
    assert thawed.snapshot() == before
    for _ in list(thawed.root.glob(".reflect/state/undo/*.json")):
        thawed.run("undo")
    assert not any(thawed.snapshot().values())


def test_their_findings_can_be_retracted(thawed):
    for claim in (APPROVED, DEFECT):
        thawed.run("retract", claim)
    assert thawed.json("check")["checked"]["findings"] == 0
    assert not any(thawed.wiki.glob("user/*"))
    assert thawed.read("developments/known-issues.md").endswith("## Open\n\n## Closed\n")


def test_a_session_whose_transcript_is_gone_still_shows_on_the_site(thawed):
    shown = thawed.json("show", GONE.id, "--all-projects")
    assert [turn["text"] for turn in shown["turns"]] == [freeze.GONE_TURN, "use pnpm"]
    assert (shown["tokens"]["output"], shown["diagnostics"]) == (540, [])
    assert thawed.json("site", "--all-projects")["diagnostics"] == []
    pages = "".join(page.read_text("utf-8") for page in thawed.site.rglob("*.html"))
    assert all(text in pages for text in (freeze.GONE_TURN, APPROVED, DEFECT))
    assert broken_links(thawed.site) == []


@pytest.mark.parametrize("thawed", RELEASES[1:], indirect=True)
def test_hypotheses_simulations_and_fixes_are_read(thawed):
    outcomes = thawed.json("outcomes", "--all-projects")
    (hypothesis,) = outcomes["hypotheses"]
    assert freeze.COUNTERFACTUAL in json.dumps(hypothesis)
    assert (outcomes["calibration"]["settled"], outcomes["diagnostics"]) == (1, [])
    assert "log.md" in [fix["page"] for fix in outcomes["fixes"]]


@pytest.mark.parametrize("thawed", RELEASES[2:], indirect=True)
def test_a_models_recap_is_read(thawed):
    (sentence,) = thawed.json("show", GONE.id, "--all-projects")["recap"]["sentences"]
    assert sentence["text"] == freeze.RECAPPED


@pytest.mark.parametrize("thawed", RELEASES[3:], indirect=True)
def test_a_rule_a_guard_and_the_hooks_log_are_read(thawed):
    (firing,) = thawed.json("show", KEPT.id, "--all-projects")["guidance"]
    assert freeze.REFUSED in json.dumps(firing)
    assert Agent(thawed).connected().decision(freeze.REFUSED) == "deny"
    assert APPROVED in (thawed.root / "CLAUDE.md").read_text("utf-8")
    thawed.run("retract", APPROVED)
    assert not (thawed.root / "CLAUDE.md").exists()
