"""`rules`: which sessions count, what earns a verdict, and what a rule costs."""

import os
import shlex
from datetime import UTC, datetime, timedelta

import pytest

from reflect_build.outcomes.recurrence.hits import occasions
from reflect_build.outcomes.rules import calls
from reflect_build.outcomes.rules.statements import statements_in
from tests.hooking import Agent
from tests.rollouts import Rollout
from tests.sites import broken_links, content_of, files_holding, follow, rows_of
from tests.transcripts import tokens

pytestmark = pytest.mark.slow

LONG_AGO = datetime.now(UTC) - timedelta(days=90)
PNPM = "Install with pnpm here."


def write(folder, name, text, at=LONG_AGO):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    os.utime(path, (at.timestamp(), at.timestamp()))


def session(project, name, *steps, days_ago=1, **options):
    """A step with a space is a command, and any other a file to edit."""
    t = project.transcript(name, start=datetime.now(UTC) - timedelta(days=days_ago), **options)
    t.user("Carry on with the basket.")
    for step in steps:
        t.bash(step) if " " in step else t.edit(step)
    t.say("Done.")
    project.install(t)
    return t


def codex(project, *commands, folder=""):
    rollout = Rollout(project.root / folder, start=datetime.now(UTC) - timedelta(days=2))
    rollout.user("Carry on.")
    for command in commands:
        rollout.call(command, "Process exited with code 0")
    rollout.usage(10_000)
    rollout.install(project.home)


def by(key, rows):
    return {row[key]: row for row in rows}


def only(project):
    (rule,) = project.json("rules")["rules"]
    return rule


def lines(turns):
    return [turn["line"] for turn in turns]


FILE = """\
# Shop

The shop is a Flask app. Test files live in `tests/`.

## Contents
- [Run the tests](#tests)

## Layout
- `web/` - the storefront
- Build output is in `dist/`

```bash
make serve
```

## Working here
Use tabs. <!-- Never mind this. -->

The basket is cached in Redis for speed. Its keys must never hold an address.

- If a migration fails, ask me
- ~~Run the old linter~~

Before each commit:

```bash
make test  # all of them
```

## Conventions
- Two spaces in YAML

## Never do this
- Force-push to main

| Folder | Note |
| --- | --- |
| `gen/` | Do not edit |
| `src/` | The code |
"""


@pytest.mark.parametrize("saved", [FILE, FILE.replace("\n", "\r\n"), FILE.rstrip()])
def test_only_instructions_are_rules(saved):
    assert [(each.line, each.in_full) for each in statements_in(saved) if each.is_rule] == [
        (17, "Use tabs."),
        (19, "The basket is cached in Redis for speed. Its keys must never hold an address."),
        (21, "If a migration fails, ask me"),
        (24, "Working here: Before each commit: `make test`"),
        (31, "Two spaces in YAML"),
        (34, "Never do this: Force-push to main"),
        (38, "Never do this: `gen/` | Do not edit"),
    ]


def test_a_list_of_features_gives_no_instructions():
    text = "## Features\n- Add items to a basket\n\n## New features need a plan\n- Ask me first\n"
    assert [each.line for each in statements_in(text) if each.is_rule] == [5]


def test_in_another_language_each_list_item_is_a_rule():
    item = "Führe vor jedem Einchecken sämtliche Prüfungen aus, damit nichts kaputtgeht"
    text = "Dieses Projekt ist ein Laden.\n\n" + f"- {item}\n" * 4
    assert [each.line for each in statements_in(text) if each.is_rule] == [3, 4, 5, 6]


def test_each_verdict_has_its_control(project):
    rules = [
        "Run `pytest` before each commit.",
        "Never run `git push --force`.",
        "Never run `terraform destroy`.",
        "Keep functions short.",
    ]
    write(project.root, "CLAUDE.md", "\ufeff# Rules\n\n" + "".join(f"- {r}\n" for r in rules))
    session(project, "a", "a.py", "pytest -q", "git commit -m one", "git push origin")
    session(project, "b", "a.py", "git commit -m two")
    found = project.json("rules")
    assert [(r["line"], r["verdict"], r["why"], r["heuristic"]) for r in found["rules"]] == [
        (3, "broken", "of 2 `git commit` calls, 1 skipped `pytest`, in 1 of 2 sessions", True),
        (4, "followed", "0 hits in 1 session that ran `git push`", True),
        (5, "never-relevant", "0 of 2 sessions ran `terraform`", True),
        (6, "not-checkable", "it has no signature", False),
    ]
    first, *_, last = found["rules"]
    assert (lines(first["broken"]), lines(first["followed"])) == ([4], [6])
    assert (first["heading"], last["relevant"]) == ("Rules", None)


def test_an_attached_signature_is_no_guess_and_makes_any_line_a_rule(project):
    write(project.root, "CLAUDE.md", "The lock file belongs to the bot.\n")
    session(project, "a", "uv.lock")
    assert project.json("rules")["rules"] == []
    project.run("prevents", "CLAUDE.md:1", "edit: *.lock")
    rule = only(project)
    assert (rule["verdict"], rule["heuristic"]) == ("broken", False)
    assert (rule["signatures"], rule["guessed"]) == (["edit: *.lock"], [])


def test_the_program_that_a_rule_asks_for_shows_that_it_applied(project):
    write(project.root, "CLAUDE.md", "Use pnpm, never `npm`.\n")
    session(project, "a", "pnpm install")
    assert only(project)["why"] == "0 hits in 1 session that ran `npm` or `pnpm`"


@pytest.mark.parametrize(
    "text",
    [
        "## Before committing\n\n```sh\npytest\n```\n",
        "## Pre-commit checklist\n\n- [ ] `pytest`\n",
        "## Before every commit\n\n1. `pytest` - the unit tests\n",
    ],
)
def test_commands_under_a_heading_that_says_when_are_a_rule(project, text):
    write(project.root, "CLAUDE.md", text)
    session(project, "a", "a.py", "git commit -m one")
    rule = only(project)
    assert (rule["verdict"], rule["guessed"]) == ("broken", ["before git commit: pytest"])
    project.run(*shlex.split(rule["guard"]["command"])[1:])
    assert only(project)["way"] == "guard"


def test_a_commit_with_no_edit_and_no_check_is_not_the_rule_followed(project):
    write(project.root, "CLAUDE.md", "Run `pytest` before each commit.\n")
    session(project, "a", "git commit -m one")
    rule = only(project)
    assert (rule["verdict"], rule["followed"]) == ("never-relevant", [])
    session(project, "b", "a.py", "make test", "git commit -m two")
    rule = only(project)
    assert [turn["quote"] for turn in rule["followed"]] == ["git commit -m two"]
    assert rule["why"].startswith("`pytest` or `make test` came first in 1 of 2 `git commit` calls")


def test_an_unrelated_command_is_no_evidence_that_a_ban_was_kept(project):
    bans = "- Never run `git stash`.\n- Never run `terraform apply`, as git has the state.\n"
    write(project.root, "CLAUDE.md", bans)
    session(project, "a", "git status")
    assert [(r["verdict"], r["followed"]) for r in project.json("rules")["rules"]] == [
        ("followed", []),
        ("never-relevant", []),
    ]


def test_a_count_that_leaves_out_repeats_says_so(project):
    write(project.root, "CLAUDE.md", "Never run `cd`.\n")
    session(project, "a", "cd web", "cd web")
    assert only(project)["why"].startswith("ran `cd` at least 1 time")


def test_each_line_counts_from_its_own_commit(project):
    old, new = "- Never run `npm install`.\n", "- Never run `yarn add`.\n"
    for text, at in ((old, LONG_AGO), (old + new, datetime.now(UTC) - timedelta(days=5))):
        write(project.root, "CLAUDE.md", text, at)
        project.commit(f"--date={at.isoformat()}")
    session(project, "a", "npm install", "yarn add x", days_ago=10)
    found = by("line", project.json("rules")["rules"])
    assert (found[1]["verdict"], found[1]["dated_by"]) == ("broken", "git")
    assert (found[2]["verdict"], found[2]["why"]) == ("not-checkable", "no session has had it yet")


def test_an_imported_rule_counts_from_its_import(project):
    write(project.root, "docs/style.md", "Never run `npm install`.\n")
    write(project.root, "CLAUDE.md", "@docs/style.md\n", datetime.now(UTC) - timedelta(days=5))
    session(project, "before", "npm install", days_ago=10)
    session(project, "after", "npm test")
    rule = only(project)
    assert (rule["file"], rule["verdict"], rule["sessions"]) == ("docs/style.md", "followed", 1)


def test_only_an_agent_that_loads_a_file_can_break_its_rules(project):
    write(project.root, "CLAUDE.md", "Never run `yarn add`.\n")
    write(project.root, "AGENTS.md", "Never run `npm install`.\n")
    for name in ("CUSTOMISATION.md", "GEMINI.md"):
        write(project.root, name, "Never run `npm install`.\n")
    session(project, "a", "npm install")
    found = project.json("rules")
    assert [rule["file"] for rule in found["rules"]] == ["CLAUDE.md"]
    assert {each["file"]: each["loading"] for each in found["files"]} == {
        "CLAUDE.md": "Claude Code, always",
        "AGENTS.md": "not loaded: Claude Code loads CLAUDE.md instead",
        "CUSTOMISATION.md": "not loaded: no agent reads it",
        "GEMINI.md": "not loaded: no session here is by Gemini CLI or Copilot CLI",
    }
    codex(project, "npm test", "yarn add x")
    found = by("file", project.json("rules")["rules"])
    assert (found["AGENTS.md"]["verdict"], found["AGENTS.md"]["agents"]) == ("followed", ["codex"])
    assert found["CLAUDE.md"]["broken"] == []


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("web/CLAUDE.md", ""),
        (".claude/rules/web.md", '---\npaths:\n  - "web/**/*.{css,ts}"  # the front\nx: y\n---\n'),
        (".claude/rules/web.md", "---\r\npaths: [lib/*.go, web/**/*.ts]\r\n---\r\n"),
    ],
)
def test_a_scoped_rule_counts_and_costs_only_where_it_loaded(project, name, head):
    write(project.root, name, f"{head}Never run `npm install`.\n")
    session(project, "elsewhere", "api/a.ts", "npm install")
    rule = only(project)
    assert (rule["verdict"], rule["cost"]["tokens_a_month"]) == ("never-relevant", 0)
    assert rule["why"].startswith("0 of 1 session worked in ")
    assert not rule["is_always_on"]
    session(project, "there", "git status", "web/app/a.ts", "npm install")
    rule = only(project)
    assert (rule["verdict"], rule["sessions"], len(rule["broken"])) == ("broken", 1, 1)
    assert "× 2 requests (1 read it from the cache, 1 did not)" in rule["cost"]["derivation"]


def test_codex_loads_a_subfolder_it_starts_in_and_cuts_a_long_file(project):
    write(project.root, "web/AGENTS.md", "Never run `yarn add`.\n")
    write(project.root, "AGENTS.md", ("x" * 1023 + "\n") * 32 + "\nNever run `npm install`.\n")
    codex(project, "npm install", "yarn add x", folder="web")
    found = project.json("rules")
    assert [(r["file"], r["verdict"]) for r in found["rules"]] == [
        ("web/AGENTS.md", "broken"),
        ("AGENTS.md", "not-checkable"),
    ]
    assert found["files"][0]["loading"] == "Codex, always; Codex stops at line 32"


def test_a_subfolder_rule_that_codex_never_loaded_is_not_called_irrelevant(project):
    write(project.root, "web/AGENTS.md", "Never run `yarn add`.\n")
    codex(project, "cd web && yarn add x")
    rule = only(project)
    assert rule["verdict"] == "not-checkable"
    assert rule["why"] == "never loaded, as 0 of 1 session started in web/**"


def test_the_owners_own_files_count_and_are_private(project):
    write(project.root, "CLAUDE.md", "@~/notes/mine.md\n\nNever edit `./`.\n")
    write(project.home, "notes/mine.md", "Never run `npm install`.\n")
    write(project.home, ".codex/AGENTS.md", "Never run `npm install`.\n")
    memory = project.install(session(project, "a", "npm install")).parent / "memory"
    write(memory, "MEMORY.md", "- Use tabs.\n")
    write(memory, "unloaded.md", "- Use spaces.\n")
    found = project.json("rules")["rules"]
    assert [(r["file"], r["verdict"], r["is_private"], r["guard"]) for r in found] == [
        ("~/notes/mine.md", "broken", True, None),
        ("CLAUDE.md", "not-checkable", False, None),
        ("~/.claude/projects/*/memory/MEMORY.md", "not-checkable", True, None),
    ]


def test_only_a_new_session_is_checked_against_a_signature_again(project, monkeypatch):
    write(project.root, "CLAUDE.md", "Run `pytest` before each commit.\n")
    session(project, "old", "a.py", "git commit -m one")
    only(project)
    new, checked = session(project, "new", "a.py", "git commit -m two"), []
    monkeypatch.setattr(
        calls, "occasions", lambda g, m, owes: checked.append(m.session) or occasions(g, m, owes)
    )
    assert (len(only(project)["broken"]), set(checked)) == (2, {new.id})


def test_a_correction_that_repeats_a_rule_is_evidence(project):
    write(project.root, "CLAUDE.md", "- Do not add docstrings to tests.\n- Keep tests short.\n")
    t = session(project, "a", "tests/a.py")
    line = t.user("No, don't add docstrings to the tests.")
    project.install(t)
    said, other = project.json("rules")["rules"]
    assert (said["line"], said["verdict"], said["heuristic"]) == (1, "broken", True)
    assert (lines(said["broken"]), said["guard"], other["broken"]) == ([line], None, [])


def test_the_cost_follows_each_requests_own_price(project):
    write(project.root, "CLAUDE.md", "Use tabs." + " " * 3_990 + "\n")
    t = project.transcript(start=datetime.now(UTC) - timedelta(days=1))
    t.user("Go on.")
    t.say("Only the system prompt was cached.", usage=tokens(0, 5_000, 15_000, 10))
    t.say("Warm.", usage=tokens(0, 100, 20_000, 10))
    t.say("Warm.", usage=tokens(0, 100, 20_100, 10))
    t.say("No cache at all.", usage=tokens(20_300, 0, 0, 10))
    project.install(t)
    session(project, "over a month before", "git status", days_ago=40)
    found = project.json("rules")
    cost = found["files"][0]["cost"]
    assert (cost["tokens"], cost["tokens_a_month"]) == (1_000, 4_000)
    assert cost["usd_a_month"] == found["usd_a_month"]
    assert cost["usd_a_month"] == pytest.approx(1_000 * (3.75 + 0.30 + 0.30 + 3.00) / 1e6)


def test_an_unpriced_model_is_not_free_and_a_short_history_is_scaled(project):
    write(project.root, "CLAUDE.md", "Use tabs.\n")
    assert only(project)["cost"]["tokens_a_month"] is None
    session(project, "a", model="house-model")
    found = project.json("rules")
    assert (found["usd_a_month"], found["rules"][0]["cost"]["usd_a_month"]) == (None, None)
    assert "unpriced" in project.run("rules").stdout
    session(project, "b", days_ago=10.5)
    found = project.json("rules")
    assert found["is_partial"]
    assert "× 30/10 days" in found["files"][0]["cost"]["derivation"]
    assert "In all, <$0.01 a month (partial)" in project.run("rules").stdout


def inject(t, text, event="UserPromptSubmit"):
    attachment = {"type": "hook_additional_context", "content": [text], "hookEvent": event}
    return t.add("attachment", attachment=attachment)


def teach(agent, words, **how):
    key = agent.teach(words, **how)
    os.utime(agent.project.wiki / f"concepts/{key}.md", (LONG_AGO.timestamp(),) * 2)
    return key


@pytest.mark.parametrize("sources", ["log", "transcript", "log transcript"])
def test_each_firing_is_counted_once_from_either_source(project, sources):
    t = project.transcript(start=datetime.now(UTC) - timedelta(minutes=1))
    agent = Agent(project, session=t.id if "log" in sources else "elsewhere").connected()
    recall = teach(agent, PNPM, triggers="prompt: leftpad")
    guard = teach(agent, "Never force a push.", guard="command: git push --force")
    quiet = teach(agent, "The mail server is slow.", triggers="prompt: smtp")
    asked, told = t.user("Add leftpad."), agent.prompt("Add leftpad.")
    reasons = [agent.call(command="git push --force")["permissionDecisionReason"] for _ in "ab"]
    refused = [asked] * 2
    if "transcript" in sources:
        inject(t, told)
        errors = (f"PreToolUse:Bash hook error: {reason}" for reason in reasons)
        refused = [t.bash("git push --force", each, error=True) - 1 for each in errors]
    t.bash("cat notes.txt", reasons[0])
    found = by("lesson", project.json("rules", "--transcripts", project.install(t))["rules"])
    assert lines(found[recall]["deliveries"]) == [asked]
    assert lines(found[guard]["refusals"]) == refused[::-1]
    assert (found[guard]["verdict"], found[guard]["broken"]) == ("followed", [])
    assert found[recall]["cost"]["usd_a_month"] > 0
    assert (found[quiet]["verdict"], found[quiet]["cost"]["usd_a_month"]) == ("never-relevant", 0)


def test_a_refusal_that_reads_as_a_failure_breaks_nothing_but_a_call_that_ran_does(project):
    key = teach(Agent(project), "Never force a push.", guard="command: git push --force")
    t = session(project, "a")
    t.fail("git push --force", "")
    t.records[-1]["message"]["content"][0]["content"] = f"Blocked: [guard {key}] Never force."
    project.install(t)
    assert only(project)["verdict"] == "followed"
    ran = t.bash("git push --force") - 1
    project.install(t)
    rule = only(project)
    assert (lines(rule["broken"]), len(rule["refusals"]), rule["guard"]) == ([ran], 1, None)


def test_a_recalled_lesson_is_broken_only_once_the_agent_has_it(project):
    how = {"triggers": "command: npm", "guard": "command: npm install", "way": "recall"}
    key = teach(Agent(project), PNPM, **how)
    t = session(project, "a", "npm install")
    rule = only(project)
    assert (rule["verdict"], lines(rule["missed"])) == ("not-checkable", [2])
    assert rule["why"] == "never recalled in 1 session; it happened 1 time before any recall"
    cause = t.bash("npm install x") - 1
    inject(t, f"[lesson {key}] {PNPM}", "PostToolUse")
    t.bash("pnpm add x")
    project.install(t)
    rule = only(project)
    assert (rule["verdict"], lines(rule["deliveries"])) == ("followed", [cause])
    again = t.bash("npm install y") - 1
    project.install(t)
    rule = only(project)
    assert (lines(rule["broken"]), lines(rule["missed"])) == ([again], [cause, 2])
    assert rule["guard"]["command"].startswith(f"reflect-build deliver {key} guard --guard ")


def test_a_lesson_that_never_fired_proves_nothing_without_a_working_hook(project):
    teach(Agent(project), PNPM, triggers="prompt: leftpad")
    session(project, "a")
    rule = only(project)
    assert rule["verdict"] == "not-checkable"
    assert "nothing shows that the hook ran" in rule["why"]


@pytest.mark.parametrize(
    "text",
    [
        "- Never run `git commit -n`.\n",
        "## Don't\n- Never run `git commit -n`, it's slow.\n",
        "Before each commit:\n\n```sh\npytest\n```\n",
    ],
)
def test_the_offered_command_makes_the_same_rule_a_guard(project, text):
    write(project.root, "CLAUDE.md", text)
    session(project, "a", "a.py", "git commit -n")
    before = only(project)
    assert before["guard"]["replay"] == "would have stopped 1 call in the 1 session read"
    project.run(*shlex.split(before["guard"]["command"])[1:])
    after = only(project)
    assert (after["way"], after["line"]) == ("guard", before["line"])
    assert (after["signatures"], after["broken"]) == (before["guessed"], [])


def test_a_delivered_rule_is_one_row_until_its_line_is_gone(project):
    write(project.root, "CLAUDE.md", "# Shop\n")
    session(project, "a")
    project.run("add", "Write prices in pence.", "--deliver", "rule")
    rule = only(project)
    assert (rule["file"], rule["way"], rule["is_always_on"]) == ("CLAUDE.md", "rule", True)
    write(project.root, "CLAUDE.md", "# Shop\n")
    gone = only(project)
    assert gone["lesson"] == rule["lesson"]
    assert gone["why"] == "no agent here loads its line from CLAUDE.md"


def test_a_long_file_gets_a_short_answer(project):
    plain = "".join(f"- Keep module {n} short, whatever else has to give.\n" for n in range(295))
    banned = "".join(f"- Never run `tool{n} go`, {'at all ' * 20}.\n" for n in range(5))
    write(project.root, "CLAUDE.md", plain + banned)
    session(project, "a", *(f"tool{n} go" for n in range(5)))
    shown = project.run("rules").stdout.splitlines()
    assert shown[0] == "300 rules, 1 session: 5 broken, 295 not checkable"
    assert shown[2] == "Broken (first 3 of 5)"
    assert len(shown) <= 30
    assert max(map(len, shown)) <= 80
    assert project.run("rules", "--all").stdout.count("\n  CLAUDE.md:") == 301


def test_the_page_links_to_turns_and_only_the_private_site_has_it(project):
    write(project.root, "CLAUDE.md", "Never run `npm install`. It is <b>slow</b>.\n")
    write(project.root, "CLAUDE.local.md", "Use the walrus account.\n")
    write(project.home, ".claude/CLAUDE.md", "Always sign as Narwhal.\n")
    key = teach(Agent(project), PNPM, triggers="command: npm")
    t = session(project, "a", "npm install")
    inject(t, f"[lesson {key}] {PNPM}", "PostToolUse")
    project.install(t)
    project.run("site")
    page = project.site / "rules.html"
    links = content_of(page).select("blockquote a")
    assert len(links) == 2
    assert all("npm install" in follow(page, a["href"]).text for a in links)
    assert not content_of(page).select("b")
    assert broken_links(project.site) == []
    assert "~/.claude/CLAUDE.md" in {row["file"] for row in rows_of(project.site, "rules")}
    write(project.home, ".claude/CLAUDE.md", "Always sign as Narwhal, in capitals.\n")
    project.run("site")
    assert "Narwhal, in capitals" in content_of(page).text
    project.run("site", "--public", "--out", public := project.home / "public")
    assert (public / "index.html").exists()
    assert files_holding(public, "Narwhal", "walrus") == []
