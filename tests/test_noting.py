"""`add` and `retract`."""

import shutil

import pytest

from tests.sites import content_of
from tests.test_routing import ENTRY, REGISTER, RULES, SHARPER

pytestmark = pytest.mark.slow

NOTE = "Invoices are archived quarterly."
OTHER = "The logo stays monochrome."
MINE = "Ask Priya before changing this."
SECRET = "ghp_" + "a1B2" * 9


def pages(project):
    files = (*project.wiki.rglob("*.md"), *project.root.glob("*.md"))
    return {f: f.read_bytes() for f in files if f.name not in ("log.md", "index.md")}


def approve(project, claim, *options):
    project.offer(claim)
    (written,) = project.json("apply", "1", *options)["written"]
    return written


def test_a_note_is_its_own_evidence_and_is_written_once(project):
    project.run("site")
    (written,) = project.json("add", NOTE, "--because", f"The key {SECRET} expires.")["written"]
    text = project.read(written["destination"])
    assert ("which is its own evidence" in text, SECRET in text) == (True, False)
    assert project.json("check")["checked"]["findings"] == 1
    assert "own note" in content_of(project.site / "index.html").get_text()
    before = project.snapshot()
    assert "already recorded in user/" in project.run("add", NOTE.lower()).stdout
    assert project.offer(NOTE)[0]["dedup"]["verdict"] == "recorded"
    assert project.snapshot() == before
    project.run("undo")
    assert not any(project.snapshot().values())


def test_a_note_leaves_the_plan_and_its_sessions_waiting(project):
    project.offer({"kind": "defect", "claim": "The deploy script skips the last host."}, OTHER)
    project.run("add", "The formatter hook mangles tabs.", "--kind", "defect")
    assert "deploy" not in project.read(REGISTER)
    assert '"review"' not in project.decisions()
    assert len(project.json("apply", "all")["written"]) == 2
    project.run("check")


def test_a_note_says_what_it_contradicts_and_never_guesses_at_a_rule(project):
    project.page("tools.md", "Use npm, not pnpm.\n")
    assert "contradicts tools.md:1" in project.run("add", "Use pnpm, not npm.").stdout
    rules = project.page("../CLAUDE.md", RULES)
    assert "close to ../CLAUDE.md:3" in project.run("add", SHARPER).stdout
    assert rules.read_bytes() == RULES.encode()
    project.run("add", " ", status=2)


EDITS = {
    "create": {"kind": "method", "claim": NOTE, "rationale": "Tax.", "prevents": "error: no bill"},
    "hunch": {"claim": "The cache halves the build.", "settled_by": "Time ten builds."},
    "append": {"kind": "knowledge", "claim": "Harbours close their gates during spring floods."},
    "conflict": {"claim": "Use pnpm, not npm."},
    "register": {"kind": "defect", "claim": "The deploy script skips the last host."},
    "close": {"claim": "The import script no longer skips the last row."},
    "rule": {"claim": SHARPER, "prevents": "command: go test"},
}


@pytest.mark.parametrize("undo_is_kept", [True, False])
@pytest.mark.parametrize("edit", EDITS)
def test_retracting_restores_the_owners_bytes(project, edit, undo_is_kept):
    project.page("tools.md", "Use npm, not pnpm.\r\n")
    project.page("concepts/Harbours.md", "# Harbours\n\nHarbours have gates against floods.\n")
    project.page(REGISTER, f"## Open\n\n{ENTRY}\n## Closed\n")
    project.page("../CLAUDE.md", RULES)
    before, written = pages(project), approve(project, EDITS[edit])
    assert written["edit"] == edit.replace("hunch", "create")
    if not undo_is_kept:
        shutil.rmtree(project.root / ".reflect/state")
    approved = project.snapshot()
    assert project.json("retract", written["id"])["diagnostics"] == []
    assert pages(project) == before
    assert f"retraction | Withdrew {written['id']}" in project.read("log.md")
    assert project.json("check")["checked"]["findings"] == 0
    outcomes = project.json("outcomes")
    assert (outcomes["fixes"], outcomes["diagnostics"]) == ([], [])
    assert "struck" in project.offer(EDITS[edit])[0]["reason"]
    project.run("undo")
    assert project.snapshot() == approved


@pytest.mark.parametrize("undo_is_kept", [True, False])
@pytest.mark.parametrize("place", [f"\n{NOTE}", "[[index.md]]\n", "---\n\n"])
def test_what_the_owner_added_stays(project, place, undo_is_kept):
    name = approve(project, NOTE)["destination"]
    project.page(name, project.read(name).replace(place, f"{place} {MINE}\n\n".lstrip(" "), 1))
    if not undo_is_kept:
        shutil.rmtree(project.root / ".reflect/state")
    project.run("retract", f"wiki/{name}")
    assert MINE in project.read(name)
    assert "archived quarterly" not in project.read(name) + project.read("index.md")
    project.run("check")


def test_a_page_goes_with_the_last_of_its_findings(project):
    name = project.json("add", "Use npm, not pnpm.")["written"][0]["destination"]
    assert approve(project, "Use pnpm, not npm.")["destination"] == name
    assert "2 findings match" in project.run("retract", name, status=2).stderr
    project.run("retract", "Use npm, not pnpm.")
    assert project.json("check")["checked"]["findings"] == 1
    assert "— Use pnpm, not npm." in project.read("index.md")
    project.run("retract", "pnpm")
    assert (pages(project), "pnpm" in project.read("index.md").lower()) == ({}, False)


def test_no_link_is_left_dead(project):
    name = approve(project, {"kind": "knowledge", "claim": NOTE})["destination"]
    other = approve(project, OTHER)["destination"]
    link = "[[Invoices Are Archived Quarterly]]"
    project.page(other, project.read(other).replace("[[index.md]]", link))
    project.run("prevents", name, "error: no bill")
    project.run("retract", "invoices archived")
    assert not (project.wiki / name).exists()
    assert project.json("outcomes")["diagnostics"] == []
    project.run("check")
    project.run("undo")
    mine = project.page("mine.md", text := f"See {link[:-2]}#Definition]].\n")
    project.run("retract", "invoices archived")
    assert ("was retracted" in project.read(name), NOTE in project.read(name)) == (True, False)
    assert mine.read_text() == text
    project.run("check")


def test_an_entry_that_the_owner_worked_on_is_closed(project):
    approve(project, EDITS["register"])
    project.page(REGISTER, project.read(REGISTER).replace("not yet established", MINE))
    project.run("retract", "last host")
    assert MINE in project.read(REGISTER).partition("## Closed")[2]
    assert project.json("check")["checked"]["findings"] == 0


def test_a_step_leaves_its_convention(project):
    lesson = "Always run the export tests before you commit."
    for claim in ("A rename is harmless", "An upgrade is a drop-in", "A new column breaks nothing"):
        project.run("hypothesis", "add", claim, "--probability", "0.4")
        project.run("hypothesis", "settle", claim, "corrected", "--lesson", lesson)
    project.run("sweep")
    (step,) = (c for c in project.json("apply", "all")["written"] if c["edit"] == "step")
    project.run("retract", step["id"])
    assert not (project.wiki / step["destination"]).exists()
    project.run("check")


def test_it_does_not_come_back_in_other_words_or_as_a_preselected_defect(project):
    t = project.transcript()
    defect = EDITS["register"] | {"evidence": [{"line": t.user(EDITS["register"]["claim"])}]}
    project.sweep(t, defect, {"claim": OTHER, "evidence": [{"line": t.user(OTHER)}]})
    project.run("apply", "1")
    project.run("retract", "last host")
    assert [c["claim"] for c in project.json("apply", "2")["written"]] == [OTHER]
    (again,) = project.sweep(t, defect | {"claim": "The last host is left out by deploy script."})
    assert again["status"] == "discarded"
    project.run("retract", "no such words", status=1)


@pytest.mark.parametrize("edit", [edit for edit in EDITS if edit not in ("close", "rule")])
def test_why_and_when_are_written_checked_and_retracted(project, edit):
    project.page("tools.md", "Use npm, not pnpm.\n")
    project.page("concepts/Harbours.md", "# Harbours\n\nHarbours have gates against floods.\n")
    project.page(REGISTER, f"## Open\n\n{ENTRY}\n## Closed\n")
    before = pages(project)
    written = approve(project, EDITS[edit] | {"rationale": "See [[Tax]] <b>", "applies": "In May."})
    assert "- **When**: In May." in project.read(written["destination"])
    project.run("check")
    shutil.rmtree(project.root / ".reflect/state")
    assert project.json("retract", written["id"])["retracted"]["claim"] == written["claim"]
    assert pages(project) == before


@pytest.mark.parametrize("answer", ["all", "ok", "2, approve the rest", "2"])
@pytest.mark.parametrize("first", [("apply", "1"), ("add", EDITS["register"]["claim"])])
def test_only_naming_it_writes_a_retracted_finding_again(project, first, answer):
    project.offer(EDITS["register"], OTHER)
    project.run(*first)
    project.run("retract", "last host")
    assert [c["claim"] for c in project.json("apply", answer)["written"]] == [OTHER]
    project.run("apply", "defer the rest")
    assert project.json("apply", "all")["written"] == []
    assert "last host" in project.json("apply", "1", "--diff")["diff"]


@pytest.mark.parametrize(
    ("edit", "mine", "undo_is_kept"),
    [
        ("create", MINE, False),
        ("create", f"{NOTE[:-1]}, says Priya.", True),
        ("append", MINE, False),
        ("register", MINE, True),
    ],
)
def test_what_the_owner_put_in_place_of_the_claim_stays(project, edit, mine, undo_is_kept):
    project.page("concepts/Harbours.md", "# Harbours\n\nHarbours have gates against floods.\n")
    written = approve(project, EDITS[edit])
    name = written["destination"]
    project.page(name, project.read(name).replace(written["claim"], mine, 1))
    if not undo_is_kept:
        shutil.rmtree(project.root / ".reflect/state")
    project.run("retract", written["id"])
    assert mine in project.read(name)
    project.run("check")


def test_a_remark_under_a_waste_table_stays(project):
    project.offer(NOTE)
    project.run("sweep", "--usage", "--reflector", "none")
    (written,) = project.json("apply", "1")["written"]
    name = written["destination"]
    project.page(name, project.read(name).replace("## Provenance", f"{MINE}\n\n## Provenance"))
    shutil.rmtree(project.root / ".reflect/state")
    project.run("retract", written["id"])
    assert (MINE in project.read(name), "|" in project.read(name)) == (True, False)
