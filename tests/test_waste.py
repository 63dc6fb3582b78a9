"""Each detector has a hit and a near miss, and no spend is counted twice."""

import json

import pytest

from tests.sites import rows_of
from tests.transcripts import tokens


@pytest.fixture
def t(project):
    transcript = project.transcript(model="claude-opus-4-5")
    transcript.user("Begin")
    return transcript


def shown(project, t):
    project.install(t)
    return project.json("show", t.id)


def rows(project, t):
    waste = shown(project, t)["waste"]
    return [(row["cause"], row["kind"], [e["line"] for e in row["evidence"]]) for row in waste]


def test_no_waste_is_one_row_that_names_the_search(project, t):
    t.bash("ls")
    t.say("Done")
    t.user("Thanks", after=3_600)
    account = shown(project, t)
    (row,) = account["waste"]
    assert (row["item"], row["usd"], row["minutes"]) == ("No waste found", None, None)
    assert "1 call" in row["derivation"]
    assert [account["time"][f"{part}_s"] for part in ("elapsed", "agent", "owner")] == [
        3606,
        6,
        3600,
    ]


def test_failures_and_denials_are_classed(project, t):
    t.fail("pytest", "1 failed")
    t.edit(
        "a.py", output="<tool_use_error>String to replace not found</tool_use_error>", error=True
    )
    t.reject("rm -r build", "keep it")
    t.user("[Request interrupted by user for tool use]")
    t.bash("cat .env", "This command requires approval", error=True)
    assert sorted(rows(project, t), key=lambda row: row[2]) == [
        ("failed call", "arguable", [2]),
        ("failed call", "real", [4]),
        ("denial", "real", [6]),
        ("denial", "arguable", [9]),
    ]


def test_calls_in_one_response_share_its_cost(project, t):
    calls = [{"type": "tool_use", "id": n, "name": "Bash", "input": {"command": "x"}} for n in "ab"]
    t.respond(*calls, usage=tokens(10**6))
    t.user([{"type": "tool_result", "tool_use_id": n, "is_error": True} for n in "ab"])
    waste = shown(project, t)["waste"]
    assert [(row["cause"], row["usd"]) for row in waste] == [("failed call", 2.5)] * 2


def test_a_retry_loop_owns_its_span(project, t):
    for _ in range(3):
        t.fail("make deploy", "no route to host", usage=tokens(10**6), takes=58)
    t.bash("make deploy", "deployed", usage=tokens(10**6))
    (row,) = shown(project, t)["waste"]
    assert (row["cause"], row["kind"], row["usd"]) == ("retry loop", "real", 15)
    assert row["minutes"] == pytest.approx(3, abs=0.05)
    assert "3,000,000 prompt" in row["derivation"]


def test_a_loop_with_edits_is_arguable_and_the_owner_ends_one(project, t):
    t.fail("pytest", "1 failed")
    t.edit("a.py")
    t.fail("pytest", "1 failed")
    t.user("Try the other branch")
    t.fail("pytest", "1 failed")
    assert rows(project, t) == [
        ("retry loop", "arguable", [2, 6]),
        ("failed call", "arguable", [9]),
    ]


@pytest.mark.parametrize("cause", ["lapsed", "model changed", "compacted", "cause unknown"])
def test_cache_rewrites_cost_the_premium_and_name_their_cause(project, t, cause):
    t.say("One", usage=tokens(write=100_000))
    t.wait(301 if cause == "lapsed" else 1)
    t.model = "claude-opus-4-6" if cause == "model changed" else t.model
    if cause == "compacted":
        t.add("system", subtype="compact_boundary")
    t.user("Go on")
    t.say("Two", usage=tokens(write=101_000))
    (row,) = shown(project, t)["waste"]
    assert (row["kind"], row["usd"]) == ("structural", pytest.approx(0.1 * (6.25 - 0.5)))
    assert cause in row["item"]


def test_a_large_new_write_is_no_rewrite(project, t):
    t.say("One", usage=tokens(write=20_000))
    t.say("Two", usage=tokens(write=90_000, read=20_000))
    assert rows(project, t) == [("none", "control", [])]


def test_rows_never_exceed_the_cost(project, t):
    for _ in range(3):
        t.fail("make", "broken", usage=tokens(write=100_000))
        t.bash(
            "sudo make", "This command requires approval", error=True, usage=tokens(write=100_000)
        )
    account = shown(project, t)
    assert {row["cause"] for row in account["waste"]} == {"retry loop", "cache rewrite", "denial"}
    assert sum(row["usd"] for row in account["waste"]) == pytest.approx(account["cost_usd"])


@pytest.mark.parametrize("reported", [False, True])
def test_a_wait_is_a_stall_only_while_dispatched_work_is_unanswered(project, t, reported):
    t.call("Agent", {"prompt": "Survey"}, toolUseResult={"status": "async_launched"})
    if reported:
        t.user("<task-notification><summary>Surveyed</summary></task-notification>")
    t.say("Waiting")
    line = t.user("Anything?", after=600)
    expected = ("none", "control", []) if reported else ("idle time", "real", [line])
    assert rows(project, t) == [expected]


def test_silence_is_idle_time_but_a_permission_prompt_or_backward_clock_is_not(project, t):
    line = t.say("Starting", after=900)
    t.bash("make all", takes=900)
    t.say("Earlier", after=-800)
    t.say("Later", after=810)
    assert rows(project, t) == [("idle time", "arguable", [line])]


def test_run_records_keep_absent_unmeasured_and_zero_apart(project, t):
    def billed(usd):
        return f"billed (list, prices 2026-09-04): head $1.00 · session ${usd} · rewrites 0"

    events = [
        {"event": "run-open", "session": t.id},
        {
            "event": "phase-boundary",
            "meter": billed("2.00"),
            "idle_min": 6.5,
            "denials": 0,
            "rewrites": None,
        },
        {"event": "phase-boundary", "meter": billed("1,005.10")},
        {"event": "head-successor", "session_id": "second"},
        {"event": "phase-boundary", "meter": billed("3.00")},
        {"event": "phase-boundary", "meter": "billed: unbilled (no transcript)"},
    ]
    store = project.home / ".llm-wiki/spawn-records"
    store.mkdir(parents=True)
    lines = [
        json.dumps({"ts": "2026-09-12T14:05:00+0100", "run": "r1"} | event) for event in events
    ]
    (store / "r1.jsonl").write_text("\n".join(lines) + '\n{"ts": "2026-')
    (store / "other.jsonl").write_text('{"run": "r2", "event": "run-open", "session": "x"}\nbad')
    account = shown(project, t)
    (run,) = account["runs"]
    assert run["usd"] == pytest.approx(1008.10)
    assert {reading["field"]: reading["shown"] for reading in run["boundaries"][0]["readings"]} == {
        "idle_min": "6.5 min",
        "over_cap_reports": "field absent",
        "denials": "0",
        "respawn_cost_usd": "field absent",
        "rewrites": "unmeasured",
    }
    assert run["boundaries"][-1]["billed_line"] == "billed: unbilled (no transcript)"
    assert [problem["line"] for problem in account["diagnostics"]] == [7]
    project.run("site")
    assert "field absent" in (project.site / "waste.html").read_text()
    values = {row["item"]: row["value"] for row in reversed(rows_of(project.site, "runs"))}
    assert [values[item] for item in ("Run total", "Denials", "Cache rewrites")] == [
        "1008.1",
        "0.0",
        "",
    ]
    assert rows_of(project.site, f"runs/{t.id}") == rows_of(project.site, "runs")


def test_different_attempts_are_no_loop_and_a_break_before_compact_is_no_waste(project, t):
    t.fail("go build ./...", "no such package")
    t.fail("go vet ./...", "no such package")
    t.edit("a.py", "one", output="<tool_use_error>No changes</tool_use_error>", error=True)
    t.edit("a.py", "two", output="<tool_use_error>Two matches</tool_use_error>", error=True)
    t.add("system", subtype="compact_boundary", compactMetadata={"trigger": "manual"}, after=3_600)
    assert [cause for cause, _, _ in rows(project, t)] == ["failed call"] * 4


def test_a_loop_with_the_owner_owns_every_token_in_its_span(project, t):
    t.say("Deployed", usage=tokens(10**6))
    for report in ("The upload doesn't work", "Still broken", "Same error as before"):
        t.user(report, after=120)
        t.fail("make deploy", "403", usage=tokens(10**6), takes=58)
    t.user("Good. Now add a footer", after=900)
    t.say("Added", usage=tokens(10**6))
    (row,) = shown(project, t)["waste"]
    assert (row["cause"], row["usd"], row["lands"]) == ("owner loop", 15, "to-do")
    assert (row["minutes"], row["agent_minutes"]) == (7, 3)
    assert "4 min waiting for your messages" in row["derivation"]


def test_different_faults_are_no_loop(project, t):
    for report in ("The upload doesn't work", "The footer is broken too", "Lint is failing"):
        t.user(report)
        t.say("Fixed")
    assert rows(project, t) == [("none", "control", [])]


@pytest.mark.parametrize("reported", [False, True])
def test_a_sub_agent_that_never_reports_is_lost(project, t, reported):
    agent = t.subagent("a1")
    agent.user("Survey the tests")
    agent.bash("ls", usage=tokens(10**6))
    if reported:
        agent.say("There are nine.")
    t.say("Carrying on", after=120)
    agent.write(project.install(t).parent / t.id / "subagents", "agent-a1.jsonl")
    (row,) = shown(project, t)["waste"]
    assert (row["cause"], row["usd"]) == (("none", None) if reported else ("lost sub-agent", 5))


def test_a_read_is_repeated_only_while_the_file_is_unchanged(project, t):
    def read():
        return t.call("Read", {"file_path": f"{t.cwd}/a.py"}, "x = 1") - 1

    read()
    again = read()
    t.edit("a.py")
    read()
    assert rows(project, t) == [("repeated read", "arguable", [again])]


def test_api_retries_cost_time_but_no_money(project, t):
    for _ in range(2):
        t.add("system", subtype="api_error", after=30)
    t.say("Back", after=90)
    (row,) = shown(project, t)["waste"]
    assert (row["cause"], row["usd"], row["minutes"]) == ("API retry", None, 2)


def test_the_fixed_prefix_is_priced_as_cache_reads(project, t):
    t.say("One", usage=tokens(write=20_000))
    for _ in range(10):
        t.say("More", usage=tokens(read=30_000))
    (row,) = shown(project, t)["waste"]
    assert (row["cause"], row["usd"]) == ("fixed prefix", pytest.approx(10 * 0.02 * 0.5))


def test_causes_are_ranked_across_sessions_with_one_change(project, t):
    t.fail("pytest", "1 failed", usage=tokens(10**6))
    other = project.transcript("other", model="claude-opus-4-5")
    other.user("Deploy")
    for _ in range(2):
        other.fail("make deploy", "no route to host", usage=tokens(10**6))
    project.install(other)
    across = shown(project, t)["across_sessions"]
    assert [total["cause"] for total in across["causes"]] == ["retry loop", "failed call"]
    assert (across["one_change"]["cause"], across["one_change"]["usd"]) == ("retry loop", 10)


@pytest.mark.parametrize("moves_on", ["command", "break", "relief"])
def test_a_loop_ends_when_the_owner_moves_on(project, t, moves_on):
    for report in ("The export fails", "It's still empty"):
        t.user(report)
        t.say("Changed", usage=tokens(10**6))
    if moves_on == "command":
        t.user("<command-name>/review</command-name>")
    elif moves_on == "relief":
        t.user("That fixed it. The importer has the same problem")
    else:
        t.user("Still empty", after=7_200)
    t.say("Other work", usage=tokens(10**6))
    assert [(row["cause"], row["usd"]) for row in shown(project, t)["waste"]] == [
        ("owner loop", 10)
    ]


def test_a_resumed_sessions_history_is_no_fixed_prefix(project):
    t = project.transcript()
    for _ in range(11):
        t.say("More", usage=tokens(read=60_000))
    t.user("Thanks")
    assert rows(project, t) == [("none", "control", [])]


def test_unmetered_gates_and_billed_decisions_are_shown(project, t):
    events = [
        {"event": "run-open", "session": t.id},
        *(
            {"event": "gate", "item": item, "context": context}
            for item, context in (("A", 10), ("B", 40), ("C", None), ("D", 90))
        ),
        {
            "event": "phase-boundary",
            "meter": "billed (list): session $2",
            "context": "unmetered (x)",
        },
        {"event": "decision", "what": "billed (list): session $7.00"},
    ]
    record = project.home / "run.jsonl"
    record.write_text("".join(json.dumps({"run": "r1"} | event) + "\n" for event in events))
    account = project.json("show", t.id, "--transcripts", project.install(t), "--events", record)
    (run,) = account["runs"]
    assert [reading["value"] for reading in run["others"]] == [30, None, None]
    assert (run["usd"], run["boundaries"][0]["readings"][-1]["shown"]) == (7, "unmetered (x)")
    assert "run record" in account["waste"][0]["item"]
