"""What is said of a session without a model."""

import pytest

from reflect_build.accounts.activity import activity_of
from reflect_build.accounts.recap.commits import commits_of
from reflect_build.accounts.recap.facts import facts_of
from reflect_build.accounts.recap.testing import last_test, untested_edit
from reflect_build.accounts.waste.owner_loops import reports_a_fault
from reflect_build.records.session import Call, Result, Session, Thread, Turn
from reflect_build.sessions import shelf
from tests.transcripts import tokens

pytestmark = pytest.mark.slow

PLAN = "Implement the following plan:\n\n# Partial refunds\n\nLet a clerk refund one line."
SUMMARY = (
    "This session is being continued from a previous conversation.\nAnalysis:\nA long story.\n\n"
    "Summary:\n1. **Primary Request and Intent:**\n   Move the **invoices** to Parquet.\n\n"
    "2. **Key Technical Concepts:**\n   - Columns\n"
)


def command(t, name, arguments=""):
    t.user(f"<command-name>/{name}</command-name><command-args>{arguments}</command-args>")


@pytest.mark.parametrize(
    ("opening", "kind", "title"),
    [
        (lambda t: (command(t, "clear"), command(t, "ship", "12")), "command", "/ship 12"),
        (
            lambda t: (command(t, "compact", "keep the plan"), command(t, "init")),
            "command",
            "/init",
        ),
        (lambda t: (command(t, "local"), t.user("Round totals")), "prompt", "Round totals"),
        (lambda t: t.user(PLAN, planContent="x"), "plan", "Partial refunds"),
        (lambda t: t.user(SUMMARY), "summary", "Move the invoices to Parquet."),
        (lambda t: (t.user("<bash-input>git pull</bash-input>"), t.user("修正")), "prompt", "修正"),
        (lambda t: (t.user("hi"), t.say("Hello."), t.user("Add VAT")), "prompt", "Add VAT"),
        (lambda t: (t.user("stage and ship it"), t.user("Add VAT")), "prompt", "Add VAT"),
        (lambda t: t.user("commit this", gitBranch="vat"), "prompt", "commit this (vat)"),
    ],
)
def test_the_request_is_what_set_the_work_going(project, monkeypatch, opening, kind, title):
    t = project.transcript()
    opening(t)
    t.edit("cart.py")
    t.user("ok, commit this")
    t.say("Done.")
    project.install(t)
    with monkeypatch.context() as patch:
        patch.setattr(shelf, "SKIMMED_FROM_BYTES", 0)
        assert project.json("sessions")["sessions"][0]["title"] == title
    session = project.session(t)
    assert (session.asked.kind, session.title) == (kind, title)


def made(subject, hash_, branch="main", flags=""):
    return f'git commit {flags} -m "{subject}"', f"[{branch} {hash_}] {subject}\n 1 file changed"


ONE, TWO = made("One", "1111111"), made("Two", "2222222")
QUIET = "git commit -q -F - <<'EOF'\nQuiet one\n\nWhy.\nEOF"


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([ONE, TWO, made("Three", "3333333", flags="--amend")], "1111111 One, 3333333 Three"),
        ([ONE, ("git commit -q --amend --no-edit", "")], "One"),
        ([ONE, ("git commit --amend -m Two", "error: hook declined", True)], "1111111 One"),
        ([ONE, TWO, ("git reset --soft HEAD~1", "")], "1111111 One"),
        ([ONE, TWO, ("git reset --hard 1111111a", "")], "1111111 One"),
        ([ONE, TWO, ("git reset --soft origin/trunk", ""), made("All", "3333333")], "3333333 All"),
        ([ONE, ("git reset HEAD cart.py", ""), ("git reset --hard", "")], "1111111 One"),
        ([ONE, ("git -C ../other reset --hard HEAD^", "")], "1111111 One"),
        ([ONE, ("git branch keep && git reset --hard HEAD~1", "")], "1111111 One"),
        (
            [ONE, ("git switch fix", ""), made("Old", "4444444", "fix", "--amend")],
            "1111111 One, 4444444 Old",
        ),
        (
            [
                *(ONE, TWO, ("git rebase -i HEAD~2", "Stopped at 1111111...  One")),
                made("First", "5555555", "detached HEAD", "--amend"),
                ("git rebase --continue", "Successfully rebased and updated refs/heads/main."),
                ("git log --oneline", "6666666 Two\n5555555 First\n0000000 Older"),
            ],
            "5555555 First, 6666666 Two",
        ),
        ([(f"{QUIET}\ngit log --oneline", "7777777 Quiet one\n0000000 Old")], "7777777 Quiet one"),
        ([("git commit -qam \"$(cat <<'EOF'\nIt's in\n\nWhy.\nEOF\n)\"", "")], "It's in"),
        ([("git commit -q -m One | tail -1", "husky - pre-commit hook exited with code 1")], ""),
        ([("git commit -q -m One && git push", "error: failed to push some refs", True)], "One"),
        ([("git commit -m One", "lint failed", True), ONE], "1111111 One"),
        ([("git commit -m One", ""), ("git log --oneline -1", "1111111 One")], "1111111 One"),
        ([("cd /tmp/try && git init && git commit -m One", ONE[1])], ""),
        ([("cat docs/commit.md", ONE[1])], ""),
        ([ONE, TWO, ("git reset -q --soft HEAD^ && git commit -qmAll", "")], "1111111 One, All"),
        ([ONE, ("git reset --hard HEAD^", ""), ("git reset --hard 1111111", "")], "1111111 One"),
        ([ONE, ("git reset --hard HEAD^", ""), ("git reset ORIG_HEAD", "")], "1111111 One"),
        ([("git commit -qm One && git status", "nothing to commit, working tree clean")], "One"),
        ([("git commit -qm One; git status", "nothing to commit\nnothing to commit")], ""),
        ([("git commit -qm One; git status -s", "nothing to commit")], ""),
        (
            [
                (
                    "git commit -qm 'Log a hook that failed' && git log",
                    "1111111 Log a hook that failed",
                )
            ],
            "1111111 Log a hook that failed",
        ),
        (
            [("git commit -m One", "[main 1111111] SHOP-4 One\n 1 file changed")],
            "1111111 SHOP-4 One",
        ),
        ([("cat > m.txt <<'EOF'\nOne\nEOF\ngit commit -q -F m.txt", "")], "One"),
        ([("cat <<'EOF' | git commit -q -F -\nOne\nEOF", "")], "One"),
        ([('git commit -qm "$M" && git log --oneline', "1111111 One\n0000000 Old")], "1111111 One"),
        ([("git commit -q -F m.txt", "")], "(a commit whose message is not in its command)"),
        ([("git commit -q -m @'\nOne\n\nWhy.\n'@", "")], "One"),
        ([("git commit -qm 'It'\"'\"'s in'", "")], "It's in"),
        ([("(cd /tmp/try && make) && git commit -m One", ONE[1])], "1111111 One"),
        ([("git commit -m One && git -C /tmp/try status", ONE[1])], "1111111 One"),
        (
            [made("One", "1111111", "fix"), ("git checkout -q main && git reset --hard @^", "")],
            "1111111 One",
        ),
    ],
)
def test_commits_are_listed_as_they_ended(project, calls, expected):
    t = project.transcript()
    t.user("Round the totals")
    for line, output, *failed in calls:
        t.bash(line, output, error=bool(failed))
    commits = commits_of(project.session(t))
    assert ", ".join(f"{each.hash} {each.subject}".strip() for each in commits) == expected


def after_an_edit(project, line, output="", **options):
    t = project.transcript()
    t.user("Round the totals")
    t.edit("cart.py")
    t.bash(line, output, **options)
    return project.session(t)


@pytest.mark.parametrize(
    ("line", "is_a_test", "is_untested"),
    [
        ("mise run test:ci", True, False),
        ("pnpm --filter api test:e2e", True, False),
        ("./gradlew :app:integrationTest", True, False),
        ("uv run python -m pytest -q", True, False),
        ("bash scripts/run-tests.sh", True, False),
        ("turbo run build test", True, False),
        ("just lint test", True, False),
        ("pixi run test", True, False),
        ("lein test", True, False),
        ("./mvnw -q clean verify", True, False),
        ("mvn verify -DskipTests", False, False),
        ("npx cypress run", True, False),
        ("docker compose run --rm web pytest", True, False),
        ("just lint verify", False, False),
        ("git rebase -x 'make test' main", False, False),
        ("npm uninstall jest", False, False),
        ("pnpm --filter test-utils build", False, False),
        ("python scripts/make_test_data.py", False, False),
        ("tox -e docs", False, False),
        ("npm run check", False, False),
        ("./verify", False, False),
        ("make", False, False),
        ("python cart.py", False, False),
        ("gh pr checks 12", False, False),
        ("npm run build && git status", False, True),
        ("uv run ruff check tests", False, True),
        ("cat tests/test_cart.py", False, True),
    ],
)
def test_nobody_is_accused_unless_every_later_call_is_known(project, line, is_a_test, is_untested):
    session = after_an_edit(project, line)
    assert (bool(last_test(session)), bool(untested_edit(session))) == (is_a_test, is_untested)


def test_a_commit_hook_may_have_tested(project):
    assert not untested_edit(after_an_edit(project, "git commit -am x", "pytest....Passed"))


@pytest.mark.parametrize(
    ("line", "output", "error", "text"),
    [
        ("pytest", "", False, "`pytest`, which passed"),
        ("pytest", "Exit code 2", True, "`pytest`, which failed"),
        (
            "pytest 2>&1 | tail",
            "1 failed, 3 passed",
            False,
            "`pytest`, whose output shows a failure",
        ),
        ("npm test", "✓ reports 2 errors", False, "`npm test`, which passed"),
        ("pytest && mypy", "4 passed\nFound 2 errors in 1 file", True, "`pytest`"),
        (
            "go test | tail",
            "ok  a 1s\npanic: nil",
            False,
            "`go test`, whose output shows a failure",
        ),
        ("pytest", "collected 9 items\n<command is still running>", False, "`pytest`"),
        ("pytest &", "", False, "`pytest`"),
        ("pytest | head -1", "collected 4 items", False, "`pytest`"),
        ("pytest && ruff check", "Found 1 problem", True, "`pytest`"),
    ],
)
def test_a_verdict_needs_the_tests_own_status_or_words(project, line, output, error, text):
    assert last_test(after_an_edit(project, line, output, error=error)).text == text


def test_a_reply_in_the_middle_of_work_is_no_ending(project):
    t = project.transcript()
    t.user("Round the totals")
    t.say("Now the tests.")
    for _ in range(2):
        t.fail("make test", "error: cart.py has no total")
    t.fail("grep total tax.py", "grep: tax.py: No such file or directory")
    facts = facts_of(project.session(t))
    assert facts.cut_short.text == "The record stops after a call of `Bash` failed."
    assert [each.text for each in facts.troubles] == [
        "2 calls failed with “error: cart.py has no total”"
    ]
    t.say("It has no total.")
    command(t, "exit")
    assert facts_of(project.session(t)).cut_short is None
    t.user("Then add one")
    facts = facts_of(project.session(t))
    assert facts.cut_short.text == "No reply to your last message is recorded."
    assert facts.asked_last.text == "Then add one"


@pytest.mark.parametrize("output", ["Exit code 1", "", "(no output)"])
def test_a_search_with_no_match_has_not_failed(project, output):
    t = project.transcript()
    t.user("Round the totals")
    t.bash("rg round_total", output, error=True)
    t.fail("make", "error: no rule")
    page = page_of(project, t)
    assert ("1 of 2" in page, "1 failed" in page, "2 failed" in page) == (True, True, False)


def test_a_patch_in_one_call_counts_each_of_its_files():
    patch = "*** Begin Patch\n*** Update File: /shop/a.py\n+x\n*** Add File: /else/b.py\n+y\n"
    result = Result(line=2, at=None, outcome="ok", text="")
    fields = {"key": "1", "line": 1, "at": None, "request": "", "result": result}
    call = Call(
        tool="patch", action="edit", target="/shop/a.py", arguments={"input": patch}, **fields
    )
    thread = Thread(kind="main", name="main", path="s", events=(call,))
    session = Session(id="s", harness="opencode", path="s", project="/shop", threads=(thread,))
    assert activity_of(session).edited == {"a.py": 1, "/else/b.py": 1}


@pytest.mark.parametrize(
    ("error", "is_rerun", "troubles"),
    [
        ("AssertionError: 1.005 is not 1.01", True, 0),
        ("AssertionError: 1.005 is not 1.01", False, 1),
        ("bash: pytest: command not found", True, 1),
    ],
)
def test_a_test_that_failed_once_and_ran_again_is_no_trouble(project, error, is_rerun, troubles):
    t = project.transcript()
    t.user("Round the totals, test first")
    t.fail("pytest", error)
    if is_rerun:
        t.bash("pytest", "1 passed")
    assert len(facts_of(project.session(t)).troubles) == troubles


def page_of(project, t):
    project.install(t)
    project.run("site")
    (page,) = (p for p in project.root.rglob("*.html") if 'id="reflection"' in p.read_text())
    return " ".join(page.read_text().split())


def test_the_page_names_the_branches_worked_on_and_the_edits_that_it_cannot_see(project):
    t = project.transcript()
    t.user("Round the totals", gitBranch="left-at-once")
    t.call("Task", {"description": "Round the tax"}, "Done.")
    t.edit("cart.py")
    for record in t.records[1:]:
        record["gitBranch"] = "rounding"
    page = page_of(project, t)
    assert "· branch rounding ·" in page
    assert "anything that they edited is left out" in page


def test_history_that_was_copied_without_its_times_is_said_to_be_untimed(project):
    t = project.transcript()
    t.user("Round the totals")
    for usage in tokens(write=90_000), tokens(read=90_000), tokens(write=95_000):
        t.say("Rounding.", usage=usage)
    for record in t.records:
        record["timestamp"] = t.records[-1]["timestamp"]
    t.user("Go on")
    t.say("Done.", usage=tokens(read=95_000))
    page = page_of(project, t)
    assert "of agent time, since it was resumed" in page
    assert "this copy of earlier history does not time" in page


@pytest.mark.parametrize(
    ("words", "is_a_fault"),
    [
        ("It is still not loading", True),
        ("I am still not sure how we deploy it", False),
        ("I still don't understand the flag", False),
    ],
)
def test_a_doubt_is_no_report_of_a_fault(words, is_a_fault):
    assert reports_a_fault(Turn(key="", line=1, at=None, kind="prompt", text=words)) is is_a_fault


def test_errors_that_differ_only_in_their_timing_are_one(project):
    t = project.transcript()
    t.user("Round the totals")
    for seconds in "0.07", "0.11", "0.07":
        t.fail("go test ./...", f"--- FAIL: TestRounding ({seconds}s)")
    (trouble,) = facts_of(project.session(t)).troubles
    assert trouble.text == "3 calls failed with “--- FAIL: TestRounding”"


def test_the_last_test_keeps_the_variables_that_it_was_run_with(project):
    session = after_an_edit(project, "cd api && TZ=UTC CI=1 pytest -q", "4 passed")
    assert last_test(session).text == "`TZ=UTC CI=1 pytest -q`, which passed"


def test_advice_needs_a_reason_or_an_error_that_stayed(project):
    t = project.transcript()
    t.user("Round the totals")
    for error in "error: not formatted", "error: wrong type":
        t.fail("make check", error)
    t.reject("git push", "")
    t.reject("npm i", "use pnpm")
    project.install(t)
    rows = project.json("show", t.id)["waste"]
    lands = {row["item"].partition(": ")[2][:3]: row["lands"] for row in rows if row["usd"]}
    assert lands == {"mak": "accepted", "git": "accepted", "npm": "to-do"}


def test_the_question_after_a_long_paste_is_shown_as_what_was_asked(project):
    t = project.transcript()
    t.user("The totals differ by a cent.\n" * 30 + "Can you explain this?")
    t.say("It is the rounding.")
    asked = page_of(project, t).partition("You asked")[2].partition("</dd>")[0]
    assert "… Can you explain this?" in asked
