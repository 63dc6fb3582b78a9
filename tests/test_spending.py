"""`sessions --by`: money lands where it was spent."""

import csv
from datetime import datetime

import pytest

from tests.conftest import time_zone
from tests.rollouts import Rollout
from tests.transcripts import Transcript, tokens

pytestmark = pytest.mark.slow

GROUPINGS = ("branch", "day", "week", "model", "agent")
HAIKU = "claude-haiku-4-5"


def at(text):
    return datetime.fromisoformat(f"2026-03-{text}:00+00:00")


@pytest.fixture(autouse=True)
def wednesday_noon_in_new_york(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(at("18T16:00").timestamp())))
    with time_zone("EST5EDT,M3.2.0,M11.1.0"):
        yield


def spend(t, when, usd, branch="main"):
    t.now, t.defaults = at(when), t.defaults | {"gitBranch": branch}
    t.user("Go on.")
    t.say("Done.", usage=tokens(output=round(usd * 1e6 / (5 if t.model == HAIKU else 15))))


@pytest.fixture
def sessions(project):
    old, long = Transcript(project.root, "old"), Transcript(project.root, "long")
    spend(old, "10T15:00", 6)
    spend(long, "16T03:30", 3)  # still Sunday in New York
    spend(long, "16T04:30", 1.5)
    spend(long, "16T05:00", 9, "tax")
    agent = long.subagent("a")
    agent.model = HAIKU
    spend(agent, "17T15:00", 0.5, "tax")
    agent.write(project.install(long).with_suffix("") / "subagents", "agent-a.jsonl")
    return project.install(old), long


def rows(project, by, *options):
    groups = project.json("sessions", "--by", by, *options)["groups"]
    return [(g["label"], g["cost_usd"], g["change_usd"]) for g in groups]


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("week", [("2026-03-16 (so far)", 11, 2), ("2026-03-09", 9, None)]),
        (
            "day",
            [
                *(("2026-03-16", 10.5, 7.5), ("2026-03-10", 6, None)),
                *(("2026-03-15", 3, 3), ("2026-03-17", 0.5, -10)),
            ],
        ),
        ("branch", [("main", 10.5, -1.5), ("tax", 9.5, 9.5)]),
        ("model", [("claude-sonnet-4-5", 19.5, 7.5), (HAIKU, 0.5, 0.5)]),
        ("agent", [("claude", 20, 8)]),
    ],
)
def test_a_session_is_split_where_it_spent(project, sessions, by, expected):
    assert rows(project, by) == expected
    sessions[0].unlink()
    assert rows(project, by) == expected


def test_since_cuts_at_its_instant_and_compares_with_unlisted_sessions(project, sessions):
    assert rows(project, "branch", "--since", "2026-03-16T04:45Z") == [
        ("tax", 9.5, 9.5),
        ("(earlier)", 4.5, None),
    ]
    assert rows(project, "week", "--since", "monday")[0] == ("2026-03-16 (so far)", 11, 2)
    assert rows(project, "agent", "--since", "7d") == [("claude", 14, 8)]
    assert rows(project, "week", "--since", "7d")[1] == ("2026-03-09 (part)", 3, None)
    assert rows(project, "agent", "--session", sessions[1].id) == [("claude", 14, None)]


@pytest.mark.parametrize("options", [(), ("--since", "monday"), ("--since", "59h")])
def test_groups_sum_to_the_listing_in_every_format(project, sessions, options):
    total = project.json("sessions", *options)["totals"]["cost_usd"]
    for by in GROUPINGS:
        assert sum(usd for _, usd, _ in rows(project, by, *options)) == total
    for grouping in ((), *(("--by", by) for by in GROUPINGS)):
        text = project.run("sessions", "--csv", *grouping, *options).stdout
        assert sum(float(row["cost_usd"]) for row in csv.DictReader(text.splitlines())) == total


def test_unpriced_usage_is_said_and_the_table_fits_80_columns(project, sessions, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    t = Transcript(project.root, "local", model="house-model")
    spend(t, "17T16:00", 1, "tax")
    spend(t, "17T17:00", 1, "feature/" + "long-" * 30 + "end")
    project.install(t)
    assert rows(project, "model")[-1] == ("house-model", None, None)
    for by in GROUPINGS:
        text = project.run("sessions", "--by", by).stdout
        assert "No list price for house-model" in text
        assert max(map(len, text.splitlines())) <= 80
    lines = project.run("sessions", "--by", "branch").stdout.splitlines()
    assert lines[2].split()[:3] == ["tax", "2", "$9.50*"]
    assert lines[3].split()[0].endswith("-end")
    assert "unpriced" in lines[3]


@pytest.mark.parametrize(
    ("command", "branches"),
    [
        ("git switch -c tax", {None, "tax"}),
        ("cd /tmp/clone && git switch -c tax", {None}),
        ("cat notes.log", {None}),
    ],
)
def test_without_a_recorded_branch_git_says_when_it_changed(project, command, branches):
    t = Transcript(project.root, start=at("17T16:00"))
    t.user("Add the tax.")
    t.bash(command, "Switched to a new branch 'tax'")
    t.say("Done.")
    project.install(t)
    assert {g["name"] for g in project.json("sessions", "--by", "branch")["groups"]} == branches


def test_two_projects_mains_are_two_branches_and_agents_are_apart(project):
    for name in ("a/shop", "b/shop"):
        spend(t := Transcript(f"/work/{name}", name), "17T16:00", 3)
        project.install(t)
    rollout = Rollout(project.root, at("17T16:00"))
    rollout.user("Hello")
    rollout.usage(100)
    rollout.install(project.home)
    labels = [label for label, *_ in rows(project, "branch", "--all-projects")]
    assert labels[:2] == ["a/shop: main", "b/shop: main"]
    assert [label for label, *_ in rows(project, "agent", "--all-projects")] == ["claude", "codex"]


def test_the_site_has_the_same_figures_and_the_public_one_no_branch(project, sessions):
    spend(t := Transcript(project.root, "secret"), "02T15:00", 3, "acme-takeover")
    project.install(t)
    project.run("site")
    page = (project.site / "spending.html").read_text()
    assert "Last 7 days: $14.00, +$8.00 (+133%) on the 7 days before." in page
    for by in GROUPINGS:
        table = (project.site / f"tables/spending-by-{by}.csv").read_text("utf-8-sig")
        assert (
            table.splitlines() == project.run("sessions", "--by", by, "--csv").stdout.splitlines()
        )
    project.run("site", "--public", "--out", public := project.root / "public")
    files = [file for file in public.rglob("*") if file.is_file()]
    assert [file for file in files if b"acme-takeover" in file.read_bytes()] == []


def test_csv_and_json_together_are_refused(project):
    assert "only one" in project.run("sessions", "--csv", "--json", status=2).stderr
