"""Carried context, the reasons for a cache miss, and savings net of their remedy."""

import pytest

from reflect_build.accounts.calls import error_line, quoted_error
from reflect_build.records.session import Result
from tests.rollouts import Rollout
from tests.sites import content_of, rows_of
from tests.transcripts import tokens

pytestmark = pytest.mark.slow
READ, WRITE, OUTPUT = 0.5e-6, 6.25e-6, 25e-6
HAIKU = "claude-haiku-4-5"


@pytest.fixture
def t(project):
    transcript = project.transcript(model="claude-opus-4-5")
    transcript.user("Round the cart totals")
    transcript.say("Looking", usage=tokens(write=20_000))
    return transcript


def shown(project, t):
    project.install(t)
    account = project.json("show", t.id)
    assert sum(row["usd"] or 0 for row in account["waste"]) <= account["cost_usd"] + 1e-6
    return account


def rows(project, t, cause):
    return [row for row in shown(project, t)["waste"] if row["cause"] == cause]


def go_on(t, size, times):
    return [t.say("More", usage=tokens(read=size)) for _ in range(times)]


def about(usd):
    return pytest.approx(usd, abs=1e-4)


def test_a_long_context_saves_its_excess_less_the_compaction(project, t):
    first, *_ = go_on(t, 190_000, 100)
    account = shown(project, t)
    long, prefix = account["waste"]
    remedy = 190_000 * READ + 5_000 * OUTPUT + 30_000 * WRITE
    assert (long["usd"], long["remedy_usd"]) == (about(100 * 40_000 * READ), about(remedy))
    assert "4,000,000 tokens over 100 responses" in long["derivation"]
    assert prefix["usd"] == about(100 * 20_000 * READ)
    change = account["across_sessions"]["one_change"]
    assert (change["cause"], change["usd"]) == ("long context", about(2 - remedy))
    assert [place["line"] for place in change["evidence"]] == [first]


def test_a_context_that_is_long_only_briefly_is_not_worth_compacting(project, t):
    go_on(t, 190_000, 5)
    assert rows(project, t, "long context") == []


@pytest.mark.parametrize(
    ("request_", "file", "is_new"),
    [
        ("Write an importer for supplier catalogues", "importer.py", True),
        ("Unrelated: why is this slow?", "cart.py", True),
        ("Write an importer for supplier catalogues", "cart.py", False),
        ("Write tests for that, with several coupons", "test_totals.py", False),
        ("Thanks, that's done. Write an importer for suppliers", "importer.py", True),
        ("Great, that works. Next task: imports", "importer.py", True),
        ("Add an importer that reads catalogues, and make it fast", "importer.py", True),
        ("Cover negative amounts and expired coupons", "tests/test_cart.py", False),
        ("Update the user docs accordingly", "guide.md", False),
        ("$ make serve\nsegmentation fault, core dumped", "server.py", False),
    ],
)
def test_a_new_task_pays_for_the_old_one(project, t, request_, file, is_new):
    t.edit("cart.py", usage=tokens(read=20_000, write=100_000))
    line = t.user(request_)
    t.edit(file, usage=tokens(read=120_000))
    go_on(t, 120_000, 19)
    found = [
        (row["usd"], row["remedy_usd"], row["evidence"][0]["line"])
        for row in rows(project, t, "earlier task")
    ]
    assert found == [(about(20 * 100_000 * READ), about(50_000 * WRITE), line)] * is_new


def test_a_file_that_a_command_names_without_its_folder_is_still_in_use(project, t):
    t.edit("src/cart.py", usage=tokens(read=20_000, write=100_000))
    t.user("Write an importer for supplier catalogues")
    t.bash("cd src && python cart.py", usage=tokens(read=120_000))
    go_on(t, 120_000, 19)
    assert rows(project, t, "earlier task") == []


@pytest.mark.parametrize("script", ["python manage.py check", "cd ci && ./check.sh"])
def test_a_script_that_both_tasks_run_does_not_join_them(project, t, script):
    t.edit("cart.py", usage=tokens(read=20_000, write=100_000))
    t.bash(script, usage=tokens(read=120_000))
    line = t.user("Write an importer for supplier catalogues")
    t.edit("importer.py", usage=tokens(read=120_000))
    t.bash(script, usage=tokens(read=120_000))
    go_on(t, 120_000, 19)
    assert [row["evidence"][0]["line"] for row in rows(project, t, "earlier task")] == [line]


def test_a_long_context_with_no_price_is_counted_in_tokens(project, t):
    t.model = "acme-1"
    go_on(t, 190_000, 10)
    (row,) = rows(project, t, "long context")
    assert row["usd"] is None
    assert "400,000 tokens on acme-1, which is unpriced" in row["derivation"]


def test_no_token_is_in_two_rows(project, t):
    t.bash("cat build.log", "lines", usage=tokens(read=20_000))
    t.edit("cart.py", usage=tokens(read=20_000, write=150_000))
    t.user("New task: write an importer")
    go_on(t, 190_000, 100)
    usd = {row["cause"]: row["usd"] for row in shown(project, t)["waste"]}
    assert usd == {
        "earlier task": about(100 * 150_000 * READ),
        "long context": about(100 * 20_000 * READ),
        "fixed prefix": about(102 * 20_000 * READ),
    }


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_large_output_is_carried_until_a_compaction(project, t, is_edited):
    t.call("Read", {"file_path": f"{t.cwd}/rates.csv"}, "a,b", usage=tokens(read=20_000))
    t.say("Read", usage=tokens(read=20_000, write=40_000))
    t.edit("rates.csv" if is_edited else "cart.py", usage=tokens(read=60_000))
    go_on(t, 60_000, 49)
    t.add("system", subtype="compact_boundary")
    go_on(t, 60_000, 50)
    (row,) = rows(project, t, "large output")
    assert "rates.csv added about 40,000 tokens" in row["item"]
    assert row["usd"] == about(50 * 40_000 * READ)
    remedy = 20_000 * WRITE + 2_000 * OUTPUT + 50 * 2_000 * READ
    assert row["saving_usd"] == (None if is_edited else about(1 - remedy))


def test_rule_files_and_unused_servers_come_out_of_the_prefix(project):
    t = project.transcript(model="claude-opus-4-5")
    t.user("Begin")
    files = [{"path": f"{t.cwd}/CLAUDE.md", "content": "rule" * 5_000}]
    t.add("attachment", attachment={"type": "instructions", "files": files})
    servers = {"addedNames": ["Mail Box", "charts"], "addedBlocks": ["m" * 8_000, "c" * 8_000]}
    t.add("attachment", attachment={"type": "mcp_instructions_delta", **servers})
    t.call("mcp__charts__draw", {}, usage=tokens(write=20_000))
    go_on(t, 20_000, 100)
    prefix, rules, listing = shown(project, t)["waste"]
    assert "CLAUDE.md, about 5,000 tokens" in rules["item"]
    assert (rules["usd"], rules["saving_usd"]) == (about(0.25), about(0.125))
    assert "(Mail_Box)" in listing["item"]
    assert (listing["saving_usd"], prefix["usd"]) == (about(0.1), about(0.65))


@pytest.mark.parametrize(
    ("size", "pause", "is_the_owners", "is_advised"),
    [
        (140_000, 4_000, True, True),
        (140_000, 4_000, False, False),
        (140_000, 400, True, False),
        (40_000, 4_000, True, False),
    ],
)
def test_compacting_before_a_break_is_advised_only_if_it_would_pay(
    project, t, size, pause, is_the_owners, is_advised
):
    t.say("One", usage=tokens(read=20_000, write=size - 20_000))
    t.wait(pause)
    if is_the_owners:
        t.user("Go on")
    t.say("Two", usage=tokens(write=size))
    (row,) = rows(project, t, "cache rewrite")
    net = size * (WRITE - READ) - (size * READ + 5_000 * OUTPUT + 50_000 * WRITE)
    assert row["saving_usd"] == (about(net) if is_advised else None)


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("tools_changed", "the tool definitions changed"),
        ("system_changed", "the system prompt changed"),
        ("region_changed", "region_changed"),
        ("previous_message_not_found", "lapsed"),
        ("unavailable", "lapsed"),
    ],
)
def test_the_recorded_reason_comes_before_a_guess(project, t, reason, said):
    t.user("Go on", after=600)
    t.say("Two", usage=tokens(write=21_000))
    t.records[-1]["message"]["diagnostics"] = {"cache_miss_reason": {"type": reason}}
    (row,) = rows(project, t, "cache rewrite")
    assert said in row["item"]


@pytest.mark.parametrize("by", ["/model", "/changelog", "the skill notes"])
def test_only_the_owners_own_switch_of_model_is_theirs_to_change(project, t, by):
    if by.startswith("/"):
        t.user(f"<command-name>{by}</command-name>")
    else:
        t.call("Skill", {"skill": "notes"}, usage=tokens(read=20_000))
    own, t.model = t.model, HAIKU
    t.say("Written", usage=tokens(write=21_000))
    if by != "/model":
        t.model = own
        t.user("Thanks")
        t.say("Good", usage=tokens(write=22_000))
    found = rows(project, t, "cache rewrite")
    expected = [("to-do", False)] if by == "/model" else [("accepted", True)] * 2
    assert [(row["lands"], by in row["item"]) for row in found] == expected


def test_a_switch_after_both_the_owners_choice_and_a_command_is_blamed_on_neither(project, t):
    t.user("<command-name>/model</command-name>")
    t.user("<command-name>/changelog</command-name>")
    t.model = HAIKU
    t.say("Written", usage=tokens(write=21_000))
    (row,) = rows(project, t, "cache rewrite")
    assert (row["lands"], "does not say who" in row["fix"]) == ("accepted", True)


@pytest.mark.parametrize(
    ("kind", "text", "outcome"),
    [
        ("interrupted", "Stopped", "interrupted"),
        ("cancelled", "Stopped", "cancelled"),
        (None, "Auto mode could not evaluate this action", "cancelled"),
        ("automode-blocked", "Permission was denied. Reason: Classifier unavailable", "cancelled"),
        ("automode-blocked", "Permission was denied. Reason: it drops a table", "denied"),
    ],
)
def test_only_a_verdict_is_a_denial_by_policy(project, t, kind, text, outcome):
    t.call("Bash", {"command": "make"}, text, error=True, toolDenialKind=kind)
    assert shown(project, t)["calls"] == {outcome: 1}


def test_the_headline_leads_to_exactly_its_rows(project, t):
    size = 20_000
    for reason in (None, "tools_changed", None):
        t.say("One", usage=tokens(read=size, write=140_000 - size))
        t.user("Go on", after=4_000)
        t.say("Two", usage=tokens(write=(size := 140_000)))
        t.records[-1]["message"]["diagnostics"] = {"cache_miss_reason": {"type": reason}}
    assert len(rows(project, t, "cache rewrite")) == 3
    project.run("site")
    assert "waste.html#saving" in str(content_of(project.site / "index.html"))
    assert ["lapsed" in row["item"] for row in rows_of(project.site, "saving")] == [True, True]


def test_an_outage_is_no_denial_and_a_search_with_no_match_no_failure(project, t):
    t.fail("make test", "The model is unavailable", toolDenialKind="automode-unavailable")
    t.fail("rg coupon src", "")
    account = shown(project, t)
    assert [(row["cause"], row["lands"]) for row in account["waste"]] == [
        ("failed call", "accepted")
    ]
    assert "denied" not in account["calls"]


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ({"status": 502, "headers": {"date": "Sun, 20 Dec"}}, "502"),
        ({"status": 529, "error": {"type": "error", "error": {"message": "Busy"}}}, "529 Busy"),
        ({"cause": {"code": "ConnectionRefused", "path": "/v1"}}, "ConnectionRefused"),
    ],
)
def test_an_api_error_is_quoted_by_its_status_and_message(project, t, error, said):
    t.add("system", subtype="api_error", error=error)
    (row,) = rows(project, t, "API retry")
    assert row["item"] == f"The API failed 1 time: {said}"


@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_report_in_the_queue_answers_one_dispatch(project, t, is_repeated):
    report = "<task-notification><summary>Surveyed</summary></task-notification>"
    for waiting in (0, 1):
        for _ in range(1 + waiting):
            t.call("Agent", {"prompt": "Survey"}, toolUseResult={"status": "async_launched"})
        t.queue("enqueue", report)
        t.queue("remove")
        if is_repeated:
            t.add("attachment", attachment={"type": "queued_command", "prompt": report})
        line = t.user("Anything?", after=600)
    assert [row["evidence"][0]["line"] for row in rows(project, t, "idle time")] == [line]


@pytest.mark.parametrize(
    "banner",
    [
        "╭──────╮\n│ hooks v2.4.1  hook: pre-commit │\n╰──────╯\n┃  format \u276f",
        "> shop@1.0.0 build\n> tsc -b",
        "yarn run v1.22.19\n$ tsc -b",
        " RUN  v3.2.4 /work/shop",
        "On branch main",
        "╔═════╗\n║ checker v2.0 (fail-fast) ║\n╚═════╝",
        "npm notice New major version of npm available!",
        "check for error markers....Passed",
        "╭─ Error ───╮",
    ],
)
def test_a_banner_is_not_the_error(banner):
    assert error_line(f"{banner}\nThe disk is full") == "The disk is full"


@pytest.mark.parametrize(
    ("output", "quoted"),
    [
        ("╭────╮\n│ hooks v2.4.1 │\n╰────╯", ""),
        ("Usage: x\n╭─ Error ─╮\n│ Missing option '-n'. │\n╰───╯", ": │ Missing option '-n'. │"),
        ("plugins: fail-slow\ncollected 0 items", "; its output includes: collected 0 items"),
    ],
)
def test_only_a_line_that_gives_the_error_is_quoted_as_it(output, quoted):
    assert quoted_error(Result(line=1, at=None, outcome="failed", text=output), None) == quoted


def test_a_cache_that_bills_misses_as_input_has_one_row_for_those_with_no_cause(project):
    r = Rollout(project.root)
    r.message("user", "# AGENTS.md instructions\n" + "rule" * 2_000)
    r.user("Round the totals")
    for cached in (0, *[50_000] * 10, 10_000, 50_000, 10_000):
        r.usage(50_000, cached, 10)
    r.install(project.home)
    waste = {row["cause"]: row for row in project.json("show", r.id)["waste"]}
    assert waste["cache rewrite"]["usd"] == about(80_000 * (2.5 - 0.25) / 1e6)
    assert len(waste["cache rewrite"]["evidence"]) == 2
    assert "AGENTS.md, about 2,006 tokens" in waste["rule file"]["item"]


def test_an_error_that_names_a_version_is_no_banner():
    assert error_line("Starting\nnode v18.1.0 is not supported: error 7").startswith("node")
