"""Whether a fix held: signatures, dates, exposure and what a recurrence proposes."""

from datetime import UTC, datetime, timedelta

import pytest

from reflect_build.outcomes.recurrence.fixes import Tally, quiet_sessions_needed

pytestmark = pytest.mark.slow

FIXED = datetime.now(UTC).replace(microsecond=0) - timedelta(days=10)
MISSING = "bash: pytest: command not found"
REGISTER = "developments/known-issues.md"


def session(project, day, act):
    """`day` counts from the fix."""
    t = project.transcript(f"{day}-{act.__name__}", start=FIXED + timedelta(days=day))
    t.user("Carry on with the checkout.")
    t.say("Looking.")
    line = act(t)
    t.say("Finished.")
    project.install(t)
    return t, line


def stumbles(t):
    line = t.fail("pytest tests", MISSING)
    t.bash("uv run pytest tests", "3 passed")
    return line


def obeys(t):
    t.bash("uv run pytest tests", "3 passed")


def does_other_work(t):
    t.bash("git status", "clean")


def corrected(t):
    return t.reject("npm install left-pad", "Use pnpm, not npm, because the lock file is pnpm's.")


def corrected_again(t):
    return t.reject("npm ci", "No, I told you to use pnpm here, not npm")


def uses_pnpm(t):
    t.bash("pnpm add left-pad")


def approve_at_the_fix(project, monkeypatch, *flags):
    with monkeypatch.context() as patch:
        patch.setenv("SOURCE_DATE_EPOCH", str(int(FIXED.timestamp())))
        project.run("sweep")
        project.run("apply", "1", *flags)


def the_fix(project, *flags):
    (fix,) = project.json("outcomes", *flags)["fixes"]
    return fix


def counts(fix):
    return fix["verdict"], *(tuple(fix[side].values()) for side in ("before", "after"))


@pytest.mark.parametrize(
    ("hit", "exposed", "needed"), [(2, 2, 5), (3, 9, 9), (2, 20, 30), (1, 1, None), (0, 40, None)]
)
def test_a_rarer_fault_takes_more_quiet_sessions(hit, exposed, needed):
    assert quiet_sessions_needed(Tally(hit, exposed)) == needed


@pytest.mark.parametrize(("fault", "quiet"), [(stumbles, obeys), (corrected, uses_pnpm)])
def test_only_enough_exposed_sessions_show_that_a_finding_held(project, monkeypatch, fault, quiet):
    session(project, -2, fault)
    session(project, -3, fault)
    session(project, -1, does_other_work)
    approve_at_the_fix(project, monkeypatch, "--deliver", "rule")
    for day in range(1, 9):
        session(project, day, quiet if day <= 2 else does_other_work)
    early = the_fix(project)
    assert counts(early) == ("too-early", (2, 2), (0, 2))
    assert "5 quiet sessions" in early["rule"]
    assert datetime.fromisoformat(early["since"]) == FIXED
    for day in range(3, 6):
        session(project, day, quiet)
    assert counts(the_fix(project)) == ("held", (2, 2), (0, 5))


@pytest.mark.parametrize(("fault", "again"), [(stumbles, stumbles), (corrected, corrected_again)])
def test_a_recurrence_leads_the_sweep_once(project, monkeypatch, fault, again):
    session(project, -2, fault)
    approve_at_the_fix(project, monkeypatch)
    later, line = session(project, 3, again)
    fix = the_fix(project)
    assert counts(fix) == ("recurred", (1, 1), (1, 1))
    assert [(turn["session"], turn["line"]) for turn in fix["turns"]] == [(later.id, line)]
    first = project.json("sweep")["candidates"][0]
    assert (first["dedup"]["verdict"], first["destination"]) == ("recurred", fix["page"])
    assert first["reason"].endswith("reflect-build connect")
    project.run("apply", "1")
    assert "came up again" in project.read(fix["page"])
    again = project.json("sweep", "--session", later.id)["candidates"]
    assert not [c for c in again if c["dedup"] and c["dedup"]["verdict"] == "recurred"]
    assert counts(the_fix(project)) == counts(fix)


def test_a_closed_issue_is_dated_by_its_closing_and_reopened_when_it_recurs(project):
    entry = (
        "### [2020-01-01] tests — pytest is not on the path (minor)\n"
        "- **Symptom**: the test run cannot start.\n"
        "- **Prevents**: `error: pytest: command not found`\n"
        f"- **Status**: open *({FIXED.astimezone():%Y-%m-%d}: installed it)*\n"
    )
    project.page(REGISTER, f"## Open\n\n## Closed\n\n{entry}")
    session(project, -3, stumbles)
    session(project, 2, obeys)
    session(project, 3, stumbles)
    assert counts(the_fix(project)) == ("recurred", (1, 1), (1, 2))
    assert project.json("sweep")["candidates"][0]["edit"] == "reopen"
    project.run("apply", "1")
    assert "not on the path" in project.read(REGISTER).partition("## Closed")[0]
    reopened = the_fix(project)
    assert (counts(reopened), reopened["open"]) == (("recurred", (1, 1), (1, 2)), True)


def test_a_rule_of_the_owners_is_dated_from_git_and_left_untouched(project):
    rules = project.root / "CLAUDE.md"
    rules.write_text("# Rules\n\n- Be brief.\n")
    project.commit("--date", (FIXED - timedelta(days=50)).isoformat())
    rules.write_text(text := "# Rules\n\n- Be brief.\n- Use `pnpm`, never `npm install`.\n")
    project.commit("--date", FIXED.isoformat())
    session(project, -2, corrected)
    session(project, 1, uses_pnpm)
    before = project.snapshot()
    suggested = project.json("prevents", "CLAUDE.md:4")["suggestions"]
    assert suggested[0]["signature"] == "command in pnpm, npm: npm install"
    assert project.snapshot() == before
    project.run("prevents", "CLAUDE.md:4", "1")
    assert rules.read_text() == text
    rules.write_text(f"Moved down.\n\n{text}")
    fix = the_fix(project)
    assert (fix["page"], fix["line"]) == ("../CLAUDE.md", 6)
    assert datetime.fromisoformat(fix["since"]) == FIXED
    assert counts(fix) == ("too-early", (1, 1), (0, 1))
    session(project, 2, corrected)
    assert project.json("sweep")["candidates"][0]["edit"] == "register"
    project.run("prevents", "CLAUDE.md:6", "1", "--since", "today")
    assert counts(the_fix(project)) == ("too-early", (2, 3), (0, 0))
    rules.write_text("# Rules\n")
    assert "no longer has that rule" in project.run("check", status=1).output


@pytest.mark.parametrize("field", ['"error: pytest: command not found"', "\n  - error: not found"])
def test_front_matter_is_dated_by_the_pages_first_commit(project, field):
    page = project.page("tools/uv.md", "Run tests through uv.\n")
    project.commit("--date", FIXED.isoformat())
    page.write_text(f"---\nprevents: {field}\n---\nRun tests through uv.\n")
    project.commit()
    session(project, -1, stumbles)
    session(project, 1, obeys)
    fix = the_fix(project)
    assert (counts(fix), fix["dated_by"]) == (("too-early", (1, 1), (0, 1)), "git")


def test_quiet_sessions_prove_nothing_about_a_fault_that_was_never_seen(project):
    project.page("a.md", "Use uv.\n\n- **Prevents**: `error in pytest: no luck`, since 2020-01-01")
    for day in range(8):
        session(project, day, obeys)
    assert counts(the_fix(project)) == ("too-early", (0, 0), (0, 8))


def test_another_projects_sessions_say_nothing_about_this_wiki(project):
    project.page("a.md", "Use uv.\n\n- **Prevents**: `pytest: command not found`, since 2020-01-01")
    other = project.transcript()
    other.cwd = "/elsewhere"
    stumbles(other)
    project.install(other)
    assert counts(the_fix(project, "--all-projects")) == ("too-early", (0, 0), (0, 0))


@pytest.mark.parametrize("written", ["`error: 12`", "`error: it broke`, since last week", "`open"])
def test_a_bad_signature_is_reported_by_line_and_skipped(project, written):
    page = project.page("a.md", f"A rule.\n\n- **Prevents**: {written}\n")
    document = project.json("outcomes")
    assert document["fixes"] == []
    assert (str(page), 3) in [(d["path"], d["line"]) for d in document["diagnostics"]]


def test_an_offer_can_name_its_own_signature(project):
    offer = {"claim": "History is never rewritten here.", "prevents": "command: git push --force"}
    assert project.offer(offer)[0]["prevents"] == "command: git push --force"
    assert project.offer("The shop opens in three countries.")[0]["prevents"] is None


def test_an_issue_moved_by_hand_is_dated_by_the_commit_that_last_closed_it(project):
    entry = (
        "### [2020-01-01] tests — pytest is not on the path (minor)\n"
        "- **Prevents**: `error: pytest: command not found`\n"
        "- **Status**: open *(2020-02-02: seen on the laptop too)*\n\n"
    )

    def commit(day, is_closed, more=""):
        sections = ("", entry) if is_closed else (entry, "")
        project.page(REGISTER, "## Open\n\n{}## Closed\n\n{}".format(*sections) + more)
        project.commit("--date", (FIXED + timedelta(days=day)).isoformat())

    for day, is_closed in ((-9, False), (-7, True), (-5, False), (0, True)):
        commit(day, is_closed)
    commit(2, True, "### [2020-03-03] docs — a typo (minor)\n")
    session(project, -3, stumbles)
    session(project, 1, obeys)
    fix = the_fix(project)
    assert datetime.fromisoformat(fix["since"]) == FIXED
    assert counts(fix) == ("too-early", (1, 1), (0, 1))
    session(project, 3, stumbles)
    project.run("sweep")
    project.run("apply", "1")
    project.commit()
    reopened = the_fix(project)
    assert (counts(reopened), reopened["open"]) == (("recurred", (1, 1), (1, 2)), True)


def test_a_page_is_dated_through_a_rename_but_not_through_a_copy(project):
    template = "".join(f"Line {n} of the template.\n" for n in range(12))
    project.page("template.md", template)
    project.commit("--date", (FIXED - timedelta(days=90)).isoformat())
    page = project.page("a.md", f"---\nprevents: it broke\n---\n{template}")
    project.commit("--date", FIXED.isoformat())
    page.rename(project.wiki / "b.md")
    project.commit()
    assert datetime.fromisoformat(the_fix(project)["since"]) == FIXED


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Always run the tests with `uv run pytest`; plain pytest is not on the path.", "error in"),
        ("Do not run `git push -f` or `git reset --hard`.", "command: git reset --hard"),
    ],
)
def test_suggestions_come_from_the_programs_that_a_rule_names(project, rule, expected):
    (project.root / "CLAUDE.md").write_text(f"- {rule}\n- Do not edit `dist`.\n")
    session(project, -1, stumbles)
    first, second = (
        [each["signature"] for each in project.json("prevents", f"CLAUDE.md:{n}")["suggestions"]]
        for n in (1, 2)
    )
    assert any(signature.startswith(expected) for signature in first)
    assert "command: dist" not in second


def test_two_rules_can_watch_for_one_fault(project):
    (project.root / "CLAUDE.md").write_text("- Run tests through uv.\n- Activate the venv.\n")
    for line in (1, 2):
        project.run("prevents", f"CLAUDE.md:{line}", "error: pytest: command not found")
    assert [fix["line"] for fix in project.json("outcomes")["fixes"]] == [1, 2]
    refused = project.run("prevents", "CLAUDE.md:1", "command: --no-verify", status=2)
    assert "starts with its program" in refused.output


def test_commits_without_the_check_are_found_across_sub_agents(project):
    (project.root / "CLAUDE.md").write_text("- Run the tests before each commit.\n")
    t = project.transcript("checkout", start=FIXED + timedelta(days=1))
    t.user("Carry on with the checkout.")
    t.edit("cart.py")
    t.bash("uv run pytest")
    t.bash("git commit -am one")
    helper = t.subagent("a1")
    helper.user("Rename the total.")
    helper.edit("cart.py")
    t.wait(60)
    t.reject("pytest", "No time for that.")
    line = t.bash("git commit -am one") - 1
    helper.write(project.install(t).with_suffix("") / "subagents", "agent-a1.jsonl")
    fix = project.json(
        "prevents", "CLAUDE.md:1", "before git commit: pytest", "--since", f"{FIXED:%Y-%m-%d}"
    )["fix"]
    assert fix["verdict"] == "recurred"
    assert [turn["line"] for turn in fix["turns"]] == [line]


@pytest.mark.parametrize("signature", ["before git push: pytest", "command: git push --force"])
def test_sessions_that_never_pushed_do_not_show_that_a_rule_on_pushing_held(project, signature):
    def forces(t):
        t.edit("cart.py")
        t.bash("git push --force")

    (project.root / "CLAUDE.md").write_text("Push with care.\n")
    project.run("prevents", "CLAUDE.md:1", signature, "--since", FIXED.isoformat())
    for day in (-2, -1):
        session(project, day, forces)
    for day in range(1, 7):
        session(project, day, does_other_work)
    assert counts(the_fix(project)) == ("too-early", (2, 2), (0, 0))
