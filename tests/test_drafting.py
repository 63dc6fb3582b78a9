"""Drafting signatures for the owner's rules in one request, and approving them."""

import json
import shlex
import sys
from datetime import UTC, datetime, timedelta

import pytest

pytestmark = pytest.mark.slow

RULES = """\
# Shop

- Keep the suite green: check it before work is recorded.
- Never run `npm install`.
- Write short functions, and never leave dead code.
"""
TESTED = {"rule": 1, "signature": "before git commit: pytest"}
NO_NPM = {"rule": 2, "signature": "command: npm install"}


@pytest.fixture
def shop(project):
    (project.root / "CLAUDE.md").write_text(RULES)
    (project.root / "CLAUDE.local.md").write_text("- Never run `ssh harbour`.\n")
    project.commit("--date", (datetime.now(UTC) - timedelta(days=9)).isoformat())
    t = project.transcript()
    t.user("Round the totals.")
    for command in ("pytest -q && git commit -am one", "git commit -am two"):
        t.edit("cart.py")
        t.bash(command)
    project.install(t)
    return project


def draft(project, *signatures, status=0, reply=None):
    script, prompts = project.root.parent / "model.py", project.root.parent / "prompts"
    reply = reply or json.dumps({"signatures": signatures})
    script.write_text(
        f"import sys; open({str(prompts)!r}, 'a').write(sys.stdin.read()); print({reply!r})"
    )
    command = shlex.join((sys.executable, str(script)))
    flags = ("--draft", "--reflector", "command", "--command", command)
    return project.json("rules", *flags, status=status), prompts.read_text()


def test_an_approved_draft_finds_the_commits_and_offers_the_guard(shop):
    before = shop.snapshot()
    found, sent = draft(shop, NO_NPM, TESTED)
    assert sent.count("usual_commands") == 1
    assert "pytest" in sent
    assert "harbour" not in sent
    assert [(each["place"], each["replay"]) for each in found["drafts"]] == [
        ("CLAUDE.md:3", "would have stopped 1 of 2 calls in the 1 session read"),
        ("CLAUDE.md:4", "would have stopped nothing in the 1 session read"),
    ]
    assert shop.snapshot() == before
    broken, *rest = shop.json("rules", "--approve", "1")["rules"]
    assert (broken["line"], broken["verdict"], broken["heuristic"]) == (3, "broken", False)
    assert [turn["quote"] for turn in broken["broken"]] == ["git commit -am two"]
    assert "--guard 'before git commit: pytest'" in broken["guard"]["command"]
    assert not any(rule["signatures"] for rule in rest)
    assert (shop.root / "CLAUDE.md").read_text() == RULES


def test_a_batch_is_one_write_and_is_never_attached_twice(shop):
    before = shop.snapshot()
    draft(shop, TESTED, NO_NPM)
    assert len(shop.json("rules", "--approve", "all")["attached"]) == 2
    assert shop.json("rules", "--approve", "1 and 2")["attached"] == []
    shop.run("undo")
    assert shop.snapshot() == before


def test_what_is_no_guard_or_has_no_rule_is_reported_and_left_out(shop):
    strays = ({"rule": 9, "signature": "edit: *.lock"}, {"rule": 3, "signature": "be tidy"})
    found, _ = draft(shop, TESTED, *strays)
    assert [each["signature"] for each in found["drafts"]] == [TESTED["signature"]]
    assert sum("no rule's guard" in each["message"] for each in found["diagnostics"]) == 2


def test_an_answer_that_cannot_be_read_is_not_taken_for_none(shop):
    found, _ = draft(shop, reply="Sorry.", status=1)
    assert "not the JSON" in found["error"]


def test_with_no_model_the_drafts_are_what_the_words_spell_out(shop):
    drafts = shop.json("rules", "--draft")["drafts"]
    assert [each["signature"] for each in drafts] == ["command: npm install"]


def test_a_draft_follows_a_rule_that_moved_but_not_one_that_changed(shop):
    draft(shop, TESTED, NO_NPM)
    (shop.root / "CLAUDE.md").write_text("Hello.\n\n" + RULES.replace("green", "fast"))
    assert "has changed" in shop.json("rules", "--approve", "all", status=1)["error"]
    rules = shop.json("rules", "--approve", "2")["rules"]
    assert [rule["line"] for rule in rules if rule["signatures"]] == [6]


@pytest.mark.parametrize("answer", ["3", "all but 2", "yes"])
def test_an_answer_that_is_not_understood_writes_nothing(shop, answer):
    draft(shop, TESTED, NO_NPM)
    before = shop.snapshot()
    shop.run("rules", "--approve", answer, status=2)
    assert shop.snapshot() == before
