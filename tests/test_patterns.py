"""Patterns across sessions, the notability gate and follow-ups."""

import pytest

from reflect_build.outcomes.recurrence.errors import signature_text
from tests.transcripts import tokens

pytestmark = pytest.mark.slow

UNREAD = "<tool_use_error>File has not been read yet. Read it first.</tool_use_error>"


def outcomes(project, *acts):
    for n, act in enumerate(acts):
        t = project.transcript(f"session {n}")
        t.user("Tidy the basket page.")
        t.say("Looking.")
        act(t)
        project.install(t)
    return project.json("outcomes")


def recovers(t):
    t.edit("notes.md", output=UNREAD, error=True)
    t.call("Read", {"file_path": f"{t.cwd}/notes.md"}, "text")
    t.edit("notes.md")


def stays_stuck(t):
    for _ in range(2):
        t.edit("data.csv", output=UNREAD, error=True)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("zsh:1: command not found: rg", "/bin/bash: line 3: rg: command not found"),
        ("cannot open '/srv/a b/x.db' (code 14)", r"cannot open 'C:\data\y.db' (code 14)"),
        ("src/a.ts(3,9): type mismatch here", "lib/b.tsx(40,1): type mismatch here"),
        ("Timeout of 500ms exceeded. Try again.", "Error: Timeout of 30000ms exceeded."),
        ("lock held by 4be19c2 on port 80", "lock held by 09aa7f3e on port 8080"),
    ],
)
def test_one_error_has_one_signature(one, other):
    assert signature_text(one) == signature_text(other) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("rg: command not found", "jq: command not found"),
        ("No module named 'yaml'", "No module named 'torch'"),
        ("Request failed with status code 403", "Request failed with status code 504"),
    ],
)
def test_errors_with_different_remedies_stay_apart(one, other):
    assert signature_text(one) != signature_text(other)


@pytest.mark.parametrize("line", ["Exit code 1", "FAIL", "12 tests, 3 failures", "Error"])
def test_a_bare_failure_has_no_signature(line):
    assert signature_text(line) == ""


def test_a_pattern_takes_two_sessions(project):
    assert outcomes(project, stays_stuck)["patterns"] == []
    (pattern,) = outcomes(project, stays_stuck, recovers)["patterns"]
    assert (pattern["signature"], pattern["count"], pattern["sessions"]) == (
        "File has not been read yet",
        3,
        2,
    )
    assert (pattern["confirmed"], pattern["corrected"]) == (1, 1)


@pytest.mark.parametrize(
    ("recovered", "stuck", "status"), [(2, 7, "active"), (3, 7, "active"), (2, 8, "contradicted")]
)
def test_a_pattern_is_contradicted_under_30_percent_of_ten(project, recovered, stuck, status):
    document = outcomes(project, *[recovers] * recovered, *[stays_stuck] * stuck)
    (pattern,) = document["patterns"]
    assert pattern["status"] == status
    assert [marker.partition(":")[0] for marker in pattern["markers"]] == ["in a .csv file"]


def failing(error, times=1, command="make seed", **options):
    return lambda t: [t.fail(command, error, **options) for _ in range(times)]


def test_the_dearest_pattern_leads_and_the_noise_is_one_line(project):
    often = failing("Error: the fixture is stale", 3, usage=tokens(output=100))
    dear = failing("Error: the schema is locked", usage=tokens(output=100_000))
    slow = failing("Error: the queue never drained", usage=tokens(output=100), takes=200)
    document = outcomes(project, *[often] * 3, *[dear, slow, stays_stuck] * 2)
    patterns = document["patterns"]
    assert [(p["signature"].split()[1], p["is_noise"]) for p in patterns] == [
        ("schema", False),
        ("queue", False),
        ("fixture", False),
        ("has", True),
    ]
    assert patterns[0]["usd"] == pytest.approx(2 * 1.5, abs=0.001)
    assert patterns[1]["seconds"] == 2 * 204  # from the owner's turn
    assert [f["kind"] for f in document["follow_ups"]] == ["unblock"]
    project.run("site")
    for text in project.run("outcomes").stdout, (project.site / "outcomes.html").read_text():
        assert "own noise: 1 kind, 4 times" in text
        assert "not been read" not in text
        assert "the schema is locked" in text


def test_an_error_costs_the_calls_until_it_is_got_past_and_each_only_once(project):
    def act(t):
        each = {"usage": tokens(output=10_000)}  # $0.15
        t.fail("make seed", "Error: the schema is stale", **each)
        t.bash("alembic current", **each)
        t.fail("make seed", "Error: the schema is stale", **each)
        t.bash("alembic upgrade head", **each)
        t.bash("make seed", **each)
        t.bash("git status", **each)

    (pattern,) = outcomes(project, act, act)["patterns"]
    assert pattern["usd"] == pytest.approx(2 * 4 * 0.15, abs=0.001)


@pytest.mark.parametrize(
    ("command", "error", "is_noise"),
    [
        ("cat docs/{n}.md", "cat: docs/{n}.md: No such file or directory", True),
        ("cat conf/app.yml", "cat: conf/app.yml: No such file or directory", False),
        ("ls out.lock", "ls: out.lock: No such file or directory", True),
        ("cat src && make", "cat: src: Is a directory, cannot read", True),
        ("make up", "env: node: No such file or directory", False),
        ("rm *.{n}", "zsh: no matches found: *.invalid.tmp", True),
        ("./up.sh", "./up.sh: line 3: syntax error near unexpected token `fi'", False),
        ("jq . a", "bash: jq: command not found", False),
        ("git commit -m {n}", "On branch main\nnothing to commit, working tree clean", True),
        ("rg '({n}'", "rg: regex parse error:\nerror: unclosed group", True),
    ],
)
def test_a_slip_is_noise_and_a_fault_of_the_project_is_not(project, command, error, is_noise):
    acts = (failing(error.format(n=n), command=command.format(n=n)) for n in ("cart", "tax"))
    assert [p["is_noise"] for p in outcomes(project, *acts)["patterns"]] == [is_noise]


def test_only_a_session_that_stands_out_in_its_project_is_notable(project):
    def usual(t, failures=2):
        failing("FAILED test_basket", failures, "pytest")(t)
        t.edit("basket.py")

    def noisy(t):
        usual(t)
        for _ in range(9):
            stays_stuck(t)

    acts = [*[usual] * 7, lambda t: usual(t, 3), noisy, lambda t: usual(t, 9)]
    (notable,) = outcomes(project, *acts)["notable"]
    assert notable["signals"][0]["why"] == "9 errors and corrections"
    assert "verification_gap" not in [signal["kind"] for signal in notable["signals"]]


def test_corrections_meet_when_reworded_and_not_when_they_differ(project):
    said = (
        "No, use the logger instead of print statements.",
        "Please use the logger rather than print statements",
        "Don't touch the migrations.",
        "Don't touch the fixtures.",
        "Use tabs, not spaces.",
        "Use spaces, not tabs.",
    )
    document = outcomes(project, *(lambda t, text=text: t.user(text) for text in said))
    assert [("logger" in p["signature"], p["sessions"]) for p in document["patterns"]] == [
        (True, 2)
    ]


def test_the_sample_corpus_has_one_pattern_for_each_familiar_error(project, shared_data):
    patterns = project.json("outcomes", "--transcripts", shared_data / "samples")["patterns"]
    for words in ("File has not been read yet", "String to replace not found"):
        (pattern,) = (p for p in patterns if words in p["signature"])
        assert pattern["projects"] > 1


@pytest.mark.parametrize(
    ("act", "signals"),
    [
        (lambda t: t.edit("README.md"), []),
        (lambda t: t.fail("rg coupon", ""), []),
        (lambda t: (t.edit("basket.py"), t.bash("uv run pytest -q")), []),
        (lambda t: (t.bash("npm test"), t.edit("basket.ts")), ["verification_gap"]),
        (lambda t: (t.edit("basket.py"), t.bash("cat tests/test_a.py")), ["verification_gap"]),
        (lambda t: t.fail("make", "make: no rule to make target"), ["mistake"]),
        (lambda t: (t.say("That is fixed."), t.user("It still fails on save.")), ["surprise"]),
        (lambda t: (t.say("Done."), t.user("The docs branch is failing in CI.")), []),
    ],
)
def test_only_a_signal_makes_a_session_notable(project, act, signals):
    notable = outcomes(project, act)["notable"]
    assert [signal["kind"] for each in notable for signal in each["signals"]] == signals


def test_a_follow_up_is_queued_only_when_asked_and_only_once(project):
    (follow_up,) = outcomes(project, *[failing("Error: the schema is stale")] * 3)["follow_ups"]
    project.run("--yes")
    assert not (project.root / "IDEAS.md").exists()
    project.run("outcomes", "--queue", follow_up["id"])
    assert "the schema is stale" in (project.root / "IDEAS.md").read_text()
    assert project.json("outcomes")["follow_ups"] == []
    assert "no follow-up" in project.run("outcomes", "--queue", follow_up["id"], status=2).stderr


@pytest.mark.parametrize(("sessions", "status"), [(2, "seen"), (3, "proposed")])
def test_a_pattern_with_a_remedy_passes_the_gate_and_is_then_watched(project, sessions, status):
    def act(t):
        t.fail("make integration", "OperationalError: the schema is stale")
        t.bash("alembic upgrade head")
        t.bash("make integration")

    outcomes(project, *[act] * sessions)
    (candidate,) = project.json("sweep")["candidates"]
    assert (candidate["status"], len(candidate["evidence"])) == (status, sessions)
    assert "after using `alembic`" in candidate["claim"]
    assert candidate["recommendation"] != "approve"
    project.run("apply", "1")
    assert project.json("outcomes")["fixes"][0]["before"] == {"hit": sessions, "exposed": sessions}
    assert project.json("sweep", "--since", "7d")["candidates"] == []


def test_a_pattern_of_the_harnesss_own_noise_is_not_proposed(project):
    outcomes(project, recovers, recovers, recovers)
    (candidate,) = project.json("sweep")["candidates"]
    assert (candidate["status"], "own noise" in candidate["reason"]) == ("seen", True)


def test_capability_gaps_are_missing_programs_and_retyped_procedures(project):
    def act(t):
        t.fail("jq . a.json", "bash: jq: command not found")
        t.bash("cargo fmt && cargo build --release && scp app host: | grep 'a|b'")

    gaps = outcomes(project, act, act)["capability_gaps"]
    assert [gap["what"] for gap in gaps] == [
        "cargo fmt → cargo build → scp app",
        "jq: command not found",
    ]


def test_the_same_jobs_in_another_order_are_one_procedure(project):
    for command in ("go build && go vet && go test", "go test && go build && go vet"):
        t = project.transcript(command)
        t.user("Check it.")
        t.bash(command)
        project.install(t)
    (gap,) = project.json("outcomes")["capability_gaps"]
    assert (gap["what"], gap["encounters"]) == ("go build → go vet → go test", 2)
