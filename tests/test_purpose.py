"""Which of a transcript's time follows from a request, which was a detour, and which was a wait."""

import pytest

from reflect_build.accounts.intent import attention_from_transcript
from reflect_build.agents.files import group_into_sessions
from reflect_build.records.logs import Intent
from reflect_build.sessions.discovery import identify, read_session
from reflect_build.sessions.recaps import Aside
from tests.transcripts import REJECTED, Transcript

ON, OFF, UNKNOWN = "on task", "off task", "unclassified"


@pytest.fixture
def t():
    return Transcript()


@pytest.fixture
def judged(t, tmp_path):
    def judge(*detours):
        (files,) = group_into_sessions([identify(str(t.write(tmp_path)))])
        return attention_from_transcript(read_session(files), Intent(), detours)

    return judge


def verdict(attention, line):
    """Of the time that ends on that line."""
    (segment,) = (each for each in attention.segments if each.ends == line)
    return segment.status, segment.line, segment.why


def statuses(attention, *lines):
    return [verdict(attention, line)[0] for line in lines]


def test_work_is_tied_to_a_request_in_plain_words_step_by_step(t, judged):
    asked = t.user("Totals are a cent out when a coupon applies")
    search = t.call("Grep", {"pattern": "coupon"}, "src/cart.py:14: total -= coupon")
    read = t.call("Read", {"file_path": f"{t.cwd}/src/cart.py"})
    edit = t.edit("src/cart.py", "x", "round_to_cents(x)")
    caller = t.edit("src/bill.py", "y", "round_to_cents(y)")
    check = t.bash("mise run test:ci")
    stray = t.edit("theme.css")
    closing = t.say("Done.")
    attention = judged()
    assert [verdict(attention, n) for n in (search, read, edit, caller, check, stray, closing)] == [
        (ON, asked, "shares “coupon” with your request"),
        (ON, asked, f"cart.py came up in this work, at line {search}"),
        (ON, asked, "continues the work on cart.py"),
        (ON, asked, "uses round_to_cents, which this work changed"),
        (ON, asked, "checks or commits the change to bill.py"),
        (UNKNOWN, asked, ""),
        (ON, asked, "reports on the work for this request"),
    ]


def test_work_with_no_tie_stays_unclassified_however_it_ends(t, judged):
    t.user("Speed up the checkout query")
    lines = t.edit("theme.css"), t.bash("npm test"), t.say("Done.")
    assert statuses(judged(), *lines) == [UNKNOWN] * 3


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("Stop the crash in io.py", ON),
        ("Totals don't add up in io.py", ON),
        ("I don't understand why io.py rounds down", ON),
        ("请修改io.py里的舍入", ON),
        ("Round down, without changing io.py", UNKNOWN),
        ("Round down, and avoid io.py", UNKNOWN),
    ],
)
def test_a_file_is_barred_only_by_words_against_changing_it(t, judged, words, status):
    t.user(words)
    line = t.edit("io.py")
    assert statuses(judged(), line) == [status]


@pytest.mark.parametrize(
    "words",
    [
        "Stop the server and run the tests",
        "Why are you using floats?",
        "Who asked for this in the ticket?",
        "I didn't ask earlier, but can you add VAT?",
    ],
)
def test_a_question_or_a_next_step_disowns_nothing(t, judged, words):
    t.user("Speed up the checkout query")
    line = t.edit("theme.css")
    t.user(words)
    assert statuses(judged(), line) == [UNKNOWN]


def test_the_projects_name_ties_nothing(t, judged):
    t.user("The shop is slow at checkout")
    line = t.edit("cmd/shop/logo.svg")
    assert statuses(judged(), line) == [UNKNOWN]


@pytest.mark.parametrize(
    ("answer", "status"),
    [("yes, go on", ON), ("2", ON), ("No, leave it", UNKNOWN), ("Publish release notes", UNKNOWN)],
)
def test_agreeing_takes_up_what_the_agent_proposed(t, judged, answer, status):
    t.user("Why is checkout slow?")
    t.say("Shall I add an index in schema.sql?")
    asked = t.user(answer)
    line = t.edit("schema.sql")
    assert verdict(judged(), line)[:2] == (status, asked)


@pytest.mark.parametrize(("name", "status"), [("simplify", ON), ("clear", UNKNOWN)])
def test_a_command_is_a_request_unless_it_only_sets_the_agent_up(t, judged, name, status):
    t.user(f"<command-name>/{name}</command-name>")
    line = t.edit("cart.py")
    t.say("While I'm here, the colours could be better.")
    aside = t.edit("theme.css")
    assert statuses(judged(), line, aside) == [status, UNKNOWN]


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_plan_counts_once_it_is_approved(t, judged, is_approved):
    t.user("Plan a faster checkout")
    answer = "Approved." if is_approved else REJECTED + "think again"
    plan = {"plan": "Add an index in schema.sql"}
    t.call("ExitPlanMode", plan, answer, error=not is_approved)
    line = t.edit("schema.sql")
    why = "the plan that you approved names schema.sql" if is_approved else ""
    assert verdict(judged(), line)[2] == why


def test_a_session_can_open_with_a_summary_of_an_earlier_one(t, judged):
    summary = "1. Primary Request and Intent:\nThe user wants an index in schema.sql"
    opening = "This session is being continued from a previous conversation."
    asked = t.user(f"{opening}\nSummary:\n{summary}", isCompactSummary=True)
    line = t.edit("schema.sql")
    assert verdict(judged(), line) == (ON, asked, "the summary of your requests names schema.sql")


def test_work_in_another_folder_that_the_owner_named_is_on_task(t, judged):
    t.user("The backend is in ../../db, see why it is slow")
    lines = t.bash("ls ../../db/engine"), t.bash("ls ../../web")
    assert statuses(judged(), *lines) == [ON, UNKNOWN]


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_session_can_open_with_an_approved_plan(t, judged, is_marked):
    plan = "# Speed\n\n```\nschema.sql\n```"
    asked = t.user(f"Implement the following plan:\n\n{plan}", planContent=plan * is_marked)
    line = t.edit("schema.sql")
    assert verdict(judged(), line)[:2] == (ON, asked)


@pytest.mark.parametrize(
    "paste",
    [
        "```\nlegacy.py\n```",
        'Traceback (most recent call last):\n  File "legacy.py", line 3',
        "$ ls\nlegacy.py\nsetup.cfg\nREADME",
        "modified: legacy.py\nmodified: setup.cfg",
        "2026-01-05 10:00:01 WARN slow import in legacy.py",
    ],
)
def test_pasted_output_names_no_files(t, judged, paste):
    t.user(f"Round the totals in cart.py\n\n{paste}")
    lines = t.edit("legacy.py"), t.edit("cart.py")
    assert statuses(judged(), *lines) == [UNKNOWN, ON]


def test_a_pasted_error_still_says_what_the_work_is_about(t, judged):
    t.user("```\nValueError: negative discount on voucher\n```")
    line = t.call("Grep", {"pattern": "negative discount"})
    assert verdict(judged(), line)[2] == "shares “negative”, “discount” with what you pasted"


def test_a_forbidden_file_was_not_asked_for(t, judged):
    t.user("Don't forget the totals in cart.py, and do not touch tax.py")
    t.call("Grep", {"pattern": "totals"}, "tax.py:3")
    lines = t.edit("cart.py"), t.edit("tax.py")
    assert statuses(judged(), *lines) == [ON, UNKNOWN]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("I didn't ask you to restyle anything", OFF),
        ("Why did you change the theme?", OFF),
        ("That was a detour. Back to the cart.", OFF),
        ("Leave the stylesheet alone", OFF),
        ("Thanks, the theme looks good too", UNKNOWN),
        ("A customer wrote:\n> I didn't ask for a refund", UNKNOWN),
    ],
)
def test_the_owner_can_call_work_a_detour(t, judged, words, status):
    t.user("Round the totals in cart.py")
    lines = t.edit("cart.py"), t.edit("theme.css")
    said = t.user(words)
    attention = judged()
    assert statuses(attention, *lines) == [ON, status]
    assert (verdict(attention, lines[1])[1] == said) == (status == OFF)


def test_an_objection_leaves_earlier_work_that_it_does_not_mean(t, judged):
    t.user("Round the totals")
    earlier = t.edit("money.py")
    t.user("<command-name>/tidy</command-name>")
    t.say("As an aside, I have some ideas.")
    before, meant = t.edit("tax.py"), t.edit("theme.css")
    t.user("I only asked for a tidy, not a theme")
    assert statuses(judged(), earlier, before, meant) == [UNKNOWN, UNKNOWN, OFF]


def test_the_owners_word_overrules_a_tie(t, judged):
    t.user("Tighten the permissions")
    line = t.edit("permissions.json")
    t.user("That's not what I meant")
    assert statuses(judged(), line) == [OFF]


def test_an_objection_that_names_nothing_spares_the_reading_before_the_change(t, judged):
    t.user("Round the totals in cart.py")
    read, edit = t.call("Read", {"file_path": "cart.py"}), t.edit("cart.py")
    t.user("That's not what I asked")
    assert statuses(judged(), read, edit) == [ON, OFF]


def test_a_call_is_off_task_if_refused_but_not_if_only_stopped(t, judged):
    t.user("Round the totals")
    refused = t.reject("git push origin", "not yet") - 1
    stopped = t.bash("grep totals", "[Request interrupted by user for tool use]", error=True) - 1
    t.user("Sorry, carry on")
    assert statuses(judged(), refused, stopped) == [OFF, ON]


def test_a_reset_reverts_only_what_was_not_committed(t, judged):
    t.user("Round the totals")
    kept = t.edit("cart.py")
    t.bash("git commit -am Cart")
    lost = t.edit("tax.py")
    reverted = t.user("Undo that")
    t.bash("git reset --hard")
    attention = judged()
    assert statuses(attention, kept) == [UNKNOWN]
    assert verdict(attention, lost) == (OFF, reverted, "you had it reverted")


@pytest.mark.parametrize(("asked", "status"), [("Round the totals", OFF), ("A new theme", ON)])
def test_an_edit_that_was_put_back_is_a_detour_unless_it_was_asked_for(t, judged, asked, status):
    t.user(asked)
    line = t.edit("theme.css", "red", "blue")
    t.user("Revert the colour change")
    t.edit("theme.css", "blue", "red")
    assert statuses(judged(), line) == [status]


def test_a_recap_can_name_a_detour_but_takes_no_waiting_time(t, judged):
    t.user("Round the totals in cart.py")
    before, first = t.edit("cart.py"), t.edit("cart.py") - 1
    t.wait(900)
    t.user("Go on")
    last, after = t.edit("cart.py"), t.edit("cart.py")
    attention = judged(Aside(first, last, "renamed variables"))
    assert statuses(attention, before, last, after) == [ON, OFF, ON]
    assert verdict(attention, last)[1:] == (first, "the model's recap says: renamed variables")
    assert (attention.seconds(OFF), attention.seconds("waiting")) == (8, 902)


@pytest.mark.parametrize(
    ("tool", "arguments", "takes", "awaited"),
    [
        ("AskUserQuestion", {}, 20, "at questions and plans"),
        ("ExitPlanMode", {"plan": "Round"}, 20, "at questions and plans"),
        ("Edit", {"file_path": "cart.py"}, 400, "at permission prompts"),
        ("Edit", {"file_path": "cart.py"}, 90, None),
        ("WebFetch", {"url": "https://example.com/"}, 400, "at calls so slow"),
        ("Bash", {"command": "make"}, 90, None),
        ("Bash", {"command": "cd ../till && git status | head"}, 90, "at calls so slow"),
        ("Bash", {"command": "git status"}, 20, None),
        ("Bash", {"command": "git status && git push"}, 90, None),
        ("Bash", {"command": "sleep 80; cat log"}, 90, None),
        ("Bash", {"command": "make", "timeout": 600_000}, 400, None),
        ("Bash", {"command": "make", "timeout": 600_000}, 4000, "at calls so slow"),
        ("Bash", {"command": "ls"}, 400, "at calls so slow"),
    ],
)
def test_waiting_is_told_from_work(t, judged, tool, arguments, takes, awaited):
    t.user("Round the totals")
    t.call(tool, arguments, takes=takes)
    waits = [(each.bucket[:16], each.seconds) for each in judged().buckets("waiting")]
    assert waits == ([(awaited[:16], takes)] if awaited else [])


def test_an_issue_that_the_request_names_says_what_is_wanted(t, judged):
    t.user("Deal with https://example.com/acme/till/issues/63")
    opened = t.bash("gh issue view 63", "Expired vouchers are accepted")
    search = t.call("Grep", {"pattern": "expired.*voucher"}, "3: if is_expired_on(day)")
    deeper = t.call("Grep", {"pattern": "def is_expired_on"})
    attention = judged()
    assert [verdict(attention, line)[2] for line in (opened, search, deeper)] == [
        "your request names #63",
        "shares “expired”, “vouchers” with #63, which the request points to",
        f"is_expired_on came up in this work, at line {search}",
    ]


@pytest.mark.parametrize(
    ("words", "status"),
    [("But halves must go upwards", ON), ("Halves in invoices must go upwards", UNKNOWN)],
)
def test_a_rejoinder_continues_the_work_and_a_new_request_does_not(t, judged, words, status):
    t.user("Round the totals in cart.py")
    t.edit("cart.py")
    t.user(words)
    line = t.edit("test_cart.py")
    assert statuses(judged(), line) == [status]


@pytest.mark.parametrize(("words", "status"), [("Open a PR", ON), ("Explain refunds", UNKNOWN)])
def test_git_is_on_task_when_the_request_is_about_it(t, judged, words, status):
    t.user(words)
    line = t.bash("git log --oneline")
    assert statuses(judged(), line) == [status]


def test_a_servers_tool_is_tied_by_its_name(t, judged):
    t.user("Draw the checkout in Figma")
    lines = t.call("mcp__figma__batch", {}), t.call("mcp__slack__post", {})
    assert statuses(judged(), *lines) == [ON, UNKNOWN]
