"""Each row of the routing table, and what approving it writes."""

import json
import re

import pytest

pytestmark = pytest.mark.slow

REGISTER = "developments/known-issues.md"
ENTRY = (
    "### [2026-09-01] import script — the last row is skipped (major)\n"
    "- **Symptom**: the import script skips the last row of a file.\n"
    "- **Status**: open — use the csv module\n"
)
RULES = "# Rules\r\n\r\n- Run the tests before\r\n  you commit.\r\n- Be brief.\r\n"
SHARPER = "Run the tests with the race detector before you commit."


@pytest.fixture
def register(project):
    project.page(REGISTER, f"## Open\n\n{ENTRY}\n## Closed\n")
    return project


def test_a_lesson_sharpens_the_nearest_rule_and_states_its_cost(project):
    rules = project.root / "CLAUDE.md"
    rules.write_bytes(RULES.encode())
    (candidate,) = project.offer(SHARPER)
    assert (candidate["destination"], candidate["edit"]) == ("../CLAUDE.md", "rule")
    project.run("apply", "1")
    after = rules.read_bytes().decode()
    assert re.sub(rf" {SHARPER} \(\d{{4}}-.+, run-.+\)", "", after) == RULES
    assert f"you commit. {SHARPER}" in after
    assert len(after.encode()) - len(RULES) == candidate["rule_bytes"]
    assert re.search(r"\] framework \| .*\n- \*\*Changed\*\*: sharpened", project.read("log.md"))
    assert project.offer(SHARPER)[0]["status"] == "discarded"
    project.run("undo")
    assert rules.read_bytes().decode() == RULES


@pytest.mark.parametrize(
    ("file", "always_on"), [("AGENTS.md", True), (".claude/skills/a/SKILL.md", False)]
)
def test_the_preview_counts_only_always_on_bytes(project, file, always_on):
    project.page(f"../{file}", RULES)
    t = project.transcript()
    t.user(SHARPER)
    project.install(t)
    offer = json.dumps([{"kind": "method", "claim": SHARPER, "evidence": [{"line": 1}]}])
    preview = project.run("sweep", "--verbose", "--candidates", "-", stdin=offer).stdout
    assert ("bytes, always on" in preview) == always_on
    assert (
        int(re.search(r"Proposed rules: 1 · always-on cost \+(\d+) bytes", preview)[1]) > 0
    ) == always_on


def test_the_owner_can_have_a_page_instead(project):
    (project.root / "CLAUDE.md").write_text(RULES)
    project.offer(SHARPER)
    (written,) = project.json("apply", "1", "--as-page", "1")["written"]
    assert written["destination"].startswith("user/")


def test_a_conflict_with_a_rule_is_kept_on_the_findings_own_page(project):
    (project.root / "CLAUDE.md").write_text("Use npm, not pnpm.\n")
    (candidate,) = project.offer("Use pnpm, not npm.")
    assert "Settle" in project.json("apply", "1")["next"][0]["action"]
    page = project.read(candidate["destination"])
    assert (
        "## Conflicts / Open Questions\n- Against that, `../CLAUDE.md` says: “Use npm, not pnpm.”"
        in page
    )
    assert (project.root / "CLAUDE.md").read_text() == "Use npm, not pnpm.\n"


def test_knowledge_extends_its_subjects_page_and_cites_what_the_session_read(project):
    project.page("tools/Redis.md", "Redis evicts keys when memory is full.\n")
    project.page(
        "concepts/Memory.md",
        "---\ntitle: Memory Limits\n---\nMemory is full at two gigabytes of keys.\n",
    )
    t = project.transcript()
    t.call("Read", {"file_path": f"{project.wiki}/concepts/Memory.md"})
    claim = "Redis logs a warning for large keys once memory is nearly full."
    (candidate,) = project.sweep(
        t, {"kind": "knowledge", "claim": claim, "evidence": [{"line": t.user(claim)}]}
    )
    assert (candidate["destination"], candidate["edit"]) == ("tools/Redis.md", "append")
    project.run("apply", "1")
    assert re.match(
        r"Redis evicts .*\n\n## [\d-]{10} \d\d:\d\d \S+, run-", project.read("tools/Redis.md")
    )
    assert "Sources used: [[Memory]]" in project.read("tools/Redis.md")


def test_a_hunch_is_written_as_a_hypothesis_with_a_next_step(project):
    (candidate,) = project.offer(
        {"claim": "The cache causes the flaky test.", "settled_by": "Run it cold."}
    )
    project.run("apply", "1")
    page = project.read(candidate["destination"])
    for expected in (
        "confidence: low\nhypothesis: open\n",
        "## What Would Settle It\nRun it cold.",
        "## Next\n",
    ):
        assert expected in page


def test_a_change_to_a_development_page_is_logged_as_framework(project):
    project.page("developments/plan.md", "Use npm, not pnpm.\n")
    project.offer("Use pnpm, not npm.")
    project.run("apply", "1")
    assert "] framework | " in project.read("log.md")


def test_a_candidate_that_touches_an_open_issue_says_so_and_others_do_not(register):
    touching, other = register.offer(
        "The import script skips blank rows on purpose.", "Fonts are local."
    )
    assert ("last row is skipped" in touching["issue"], touching["edit"]) == (True, "create")
    assert other["issue"] is None


def test_a_reported_fix_moves_its_entry_to_closed(register):
    fixed = "The import script no longer skips the last row."
    assert register.offer(fixed)[0]["edit"] == "close"
    register.run("apply", "1")
    assert re.fullmatch(
        rf"## Open\n\n## Closed\n\n{re.escape(ENTRY.strip())} \*\([\d-]{{10}}: {fixed} .*\)\*\n",
        register.read(REGISTER),
    )
    assert register.offer(fixed)[0]["status"] == "discarded"


def gates(project, *decisions):
    events = [{"event": "run-open", "session": "other"}]
    events += ({"event": "gate", "decision": decision} for decision in decisions)
    record = project.home / ".llm-wiki/spawn-records/run-b.jsonl"
    record.parent.mkdir(parents=True, exist_ok=True)
    envelope = {"ts": "2026-09-12T12:00:00Z", "run": "run-b"}
    record.write_text("".join(json.dumps(envelope | event) + "\n" for event in events))


@pytest.mark.parametrize("closed_meanwhile", [False, True])
def test_a_handed_fix_reverts_to_open_when_its_gate_refuses(register, closed_meanwhile):
    gates(register, "refuse", "allow")
    register.run("handoff", "last row", "run-b")
    assert re.search(
        r"csv module \*\([\d-]{10} \d\d:\d\d .*handed to `run-b`, gate allowing",
        register.read(REGISTER),
    )
    assert register.json("sweep")["candidates"] == []
    if closed_meanwhile:
        entry = register.read(REGISTER).removeprefix("## Open\n").removesuffix("\n## Closed\n")
        register.page(REGISTER, f"## Open\n\n## Closed\n{entry}")
    gates(register, "refuse", "allow", "refuse")
    (candidate,) = register.json("--yes")["candidates"]
    assert (candidate["edit"], candidate["evidence"][0]["speaker"]) == ("reopen", "log")
    assert "Open again" not in register.read(REGISTER)
    register.run("apply", "1")
    assert re.search(
        r"Open again: the gate of run-b refused on 2026-09-1\d.*\n\n## Closed\n$",
        register.read(REGISTER),
    )
    assert register.json("sweep")["candidates"] == []


def test_a_hand_off_needs_one_issue_and_a_real_run(register):
    assert "no record of the run" in register.run("handoff", "last row", "../x", status=1).stderr
    gates(register)
    assert "the last row is skipped" in register.run("handoff", "tides", "run-b", status=2).stderr


@pytest.mark.parametrize(
    "claim",
    [
        "The import script still skips the last row and was never fixed.",
        "The import script reads the last row from a fixed offset.",
        "Once the import script is fixed, the last row is kept.",
    ],
)
def test_an_issue_is_not_closed_by_a_mention_of_fixing(register, claim):
    (candidate,) = register.offer(claim)
    assert (bool(candidate["issue"]), candidate["edit"]) == (True, "create")
