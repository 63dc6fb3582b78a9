"""Time is on or off task only on evidence, and the three totals make the whole."""

import json

import pytest

pytestmark = pytest.mark.slow

REPORT = [
    ("00:00", "start", {"session": "report", "next_action": "write report", "allow": ["code"]}),
    ("00:00", "window", {"class": "code", "title": "main.go"}),
    ("05:00", "window", {"class": "code", "title": "main.go"}),
    ("15:00", "window", {"class": "code", "title": "main.go"}),
    ("25:00", "window", {"class": "firefox", "title": "YouTube"}),
    ("25:01", "verdict", {"class": "firefox", "on_task": False}),
    ("33:00", "window", {"class": "firefox", "title": "Reddit"}),
    ("37:00", "end", {"outcome": "completed"}),
]


def focus_log(project, events):
    lines = ({"ts": f"2026-09-12T13:{at}Z", "event": kind} | more for at, kind, more in events)
    path = project.home / "focus.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def split(account):
    time = account["time"]
    return time["on_task_s"], time["off_task_s"], time["unclassified_s"], time["switches"]


def test_a_focus_log_is_a_session_of_its_own(project):
    flags = ("--events", focus_log(project, REPORT))
    assert split(project.json("show", "report", *flags)) == (1200, 720, 300, 2)
    printed = project.run("show", "report", *flags).stdout
    assert "On-task 20m / Off-task 12m / Unclassified 5m\nContext switches: 2" in printed
    assert "- firefox · YouTube: 8m\n- firefox · Reddit: 4m" in printed
    project.run("site", *flags)
    (page,) = project.site.glob("sessions/*report*.html")
    assert "On-task 20m / Off-task 12m / Unclassified 5m" in page.read_text(encoding="utf-8")


def test_a_log_joins_its_transcript_and_empty_lists_are_left_out(project):
    t = project.transcript()
    t.user("Write the report")
    t.say("Done")
    events = [("00:00", "start", {"session": t.id}), *REPORT[1:3], ("09:30", "end", {})]
    flags = ("--transcripts", project.install(t), "--events", focus_log(project, events))
    account = project.json("show", t.id, *flags)
    assert split(account) == (0, 0, 570, 0)
    assert account["reflection"].endswith("Unclassified 9m\nContext switches: 0")
    assert len(project.json("sessions", *flags)["sessions"]) == 1


def test_a_bad_focus_line_costs_only_itself(project):
    events = [*REPORT[:2], ("soon", "window", {}), *REPORT[2:]]
    account = project.json("show", "report", "--events", focus_log(project, events))
    assert split(account) == (1200, 720, 300, 2)
    assert [problem["line"] for problem in account["diagnostics"]] == [3]


def test_activitywatch_leaves_out_time_away(project):
    def event(minute, minutes, **data):
        at = f"2026-09-12T13:{minute:02}:00+00:00"
        return {"timestamp": at, "duration": minutes * 60, "data": data}

    windows = [
        event(30, 5, app="Mail", title="Inbox"),
        event(20, 10, app="Firefox", title="Cats - YouTube"),
        event(0, 20, app="Code", title="main.go"),
    ]
    afk = [event(0, 5, status="not-afk"), event(5, 8, status="afk")]
    buckets = {
        "windows": {"type": "currentwindow", "events": windows},
        "afk": {"type": "afkstatus", "events": afk},
    }
    export = project.home / "desk.json"
    export.write_text(json.dumps({"buckets": buckets}))
    rules = ("--allow", "code", "--off-task", "*youtube*")
    account = project.json("show", "desk", "--events", export, *rules)
    assert split(account) == (720, 600, 300, 2)
    assert account["time"]["away_s"] == 480


def test_a_second_start_and_null_fields_lose_no_time(project):
    again = [
        ("40:00", "start", {"session": "report", "success_condition": None}),
        ("40:00", "window", {"class": "code", "title": None}),
        ("50:00", "end", {}),
    ]
    flags = ("--events", focus_log(project, REPORT + again))
    assert split(project.json("show", "report", *flags)) == (1200, 720, 300, 2)
    assert split(project.json("show", "report-2", *flags)) == (0, 0, 600, 0)


def test_a_transcripts_evidence_is_printed_and_linked(project):
    t = project.transcript()
    asked = t.user("Round the totals in cart.py")
    t.edit("cart.py")
    t.edit("theme.css")
    t.wait(600)
    t.user("I didn't ask for a new theme")
    project.install(t)
    printed = project.run("show", t.id).stdout
    assert "Unclassified 0m / Waiting for you 10m" in printed
    assert f"- 4 s, line {asked} “Round the totals in cart.py”: your request names" in printed
    time = project.json("show", t.id)["time"]
    assert [(each["status"], each["seconds"]) for each in time["stretches"]] == [
        ("on task", 4),
        ("off task", 4),
        ("waiting", 602),
    ]
    project.run("site")
    page = (project.site / f"sessions/{t.id}.html").read_text(encoding="utf-8")
    assert "Your request names cart.py" in page
    assert "ask for a new theme”" in page
    assert "between turns" in page


@pytest.mark.parametrize("flags", [("--intent", "Tidy cart.py"), ("--allow", "*.py")])
def test_an_intent_or_a_rule_classifies_too(project, flags):
    t = project.transcript()
    t.user("Carry on")
    t.edit("cart.py")
    project.install(t)
    assert split(project.json("show", t.id)) == (0, 0, 4, 0)
    assert split(project.json("show", t.id, *flags)) == (4, 0, 0, 0)
