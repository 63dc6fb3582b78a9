"""What each page says, and where its evidence leads."""

import json
import shlex
import shutil
from datetime import UTC, datetime

import msgspec
import pytest

from reflect_build import api
from reflect_build.site.overviews.charts import MOST_BARS, spending
from reflect_build.site.pages import Site
from reflect_build.site.sessions.diffs import diff_of
from reflect_build.site.sessions.session_pages import Mentions, mentions_by_session
from reflect_build.site.sessions.summary import Summary
from tests.conftest import REPOSITORY
from tests.rollouts import Rollout
from tests.sites import broken_links, content_of, follow, page_of, rows_of
from tests.test_guidance import fired, log
from tests.transcripts import tokens

pytestmark = pytest.mark.slow


def built(project, t, folder="transcripts"):
    project.install(t)
    project.run("site")
    assert broken_links(project.site) == []
    return project.site / f"{folder}/{t.id}.html"


def words(element):
    return " ".join(element.text.split())


def test_home_gives_each_proposal_its_command_and_its_turn(project):
    found = project.offer("Invoices are numbered per shop.", "Refunds need a second signature.")
    project.run("site")
    home = project.site / "index.html"
    cards = content_of(home).find(id="waiting").find_next("ol").select("li")
    assert [card.select_one(".rb-command").text for card in cards] == [
        f"reflect-build apply {each['id']} --root {shlex.quote(str(project.root))}"
        for each in found
    ]
    for card in cards:
        assert card.select_one(".rb-claim").text in follow(home, card.a["href"]).text
    assert "read 2 of 2 turns in 1 session" in words(content_of(home))


def test_home_names_the_dearest_change_that_is_not_an_accepted_cost(project):
    t = project.transcript()
    t.user("Go")
    t.say("Started.", usage=tokens(4, 200_000 - 4, 0, 10))
    t.reject("ls", "Not that")
    t.user("Back again", after=7_200)
    t.say("Resumed.", usage=tokens(4, 150_000, 0, 10))
    built(project, t)
    saving = content_of(project.site / "index.html").select_one(".rb-saving")
    assert saving.span.text.startswith("Use /compact before a long break")
    assert saving.strong.text == "$0.16"  # net of a compaction
    assert "($0.52 less" in saving.text  # 150,000 tokens at $3.75 less $0.30


def test_a_tab_is_there_only_with_its_page(project):
    def tabs():
        return [
            tab.text.strip() for tab in page_of(project.site / "index.html").select(".md-tabs a")
        ]

    project.run("site")
    assert "Last sweep" not in tabs()
    project.run()
    assert tabs()[-1] == "Last sweep"


def test_the_sweep_keeps_its_discards_and_controls(project):
    project.page("Tax.md", "Prices are stored without tax.")
    invented = {"claim": "Nobody said this.", "evidence": [{"quote": "never uttered"}]}
    project.offer("Prices are stored without tax.", "Refunds need a second signature.", invented)
    project.run("apply", "strike 1")
    project.run("site")
    rows = {row["claim"][:6]: row for row in rows_of(project.site, "sweep")}
    assert (rows["Refund"]["answer"], rows["Prices"]["dedup"]) == ("struck", "recorded")
    text = words(content_of(project.site / "sweep.html"))
    assert "Discarded (2)" in text
    assert all(row["reason"] in text for row in rows.values())
    assert f"the search works: {rows['Prices']['control']}" in text
    assert "must not find" in text


def test_findings_are_counted_by_tier_and_kind(project):
    claims = {
        "context": "I review on Fridays.",
        "knowledge": "The till rounds halves down.",
        "method": "Always seed the database before a demo.",
        "defect": "The export hook drops the last row.",
    }
    project.offer(*({"claim": claim, "kind": kind} for kind, claim in claims.items()))
    project.run("apply", "all")
    project.run("site")
    rows = rows_of(project.site, "findings")
    assert {row["kind"]: row["claim"] for row in rows} == claims
    cells = content_of(project.site / "findings.html").select(".rb-matrix a")
    assert {(a["href"].partition("?")[2], a.text) for a in cells} == {
        (f"tier={row['tier']}&kind={row['kind']}", "1") for row in rows
    }


def test_issues_come_by_severity_with_their_age(project, monkeypatch):
    monkeypatch.setenv(
        "SOURCE_DATE_EPOCH", str(int(datetime(2026, 3, 11, 12).astimezone().timestamp()))
    )
    project.page(
        "developments/known-issues.md",
        "## Open\n### [2026-03-10] till — slow (minor)\n### [soon] till — odd\n"
        "### [2026-03-01] till — down (blocking)\n## Closed\n",
    )
    project.run("site")
    assert [(row["title"], row["age_days"]) for row in rows_of(project.site, "known-issues")] == [
        ("down", "10"),
        ("slow", "1"),
        ("odd", ""),
    ]
    assert "10 days ago" in content_of(project.site / "known-issues.html").section.text


def test_a_fix_that_did_not_hold_is_on_home_and_under_its_issue(project):
    shutil.copytree(REPOSITORY / "wiki", project.wiki)
    project.run("site", "--transcripts", REPOSITORY / "examples/transcripts")
    home, issues = project.site / "index.html", project.site / "known-issues.html"
    first = content_of(home).find(id="returned").find_next("li")
    verdict = content_of(issues).find(id="closed").find_next(class_="rb-verdict")
    assert "fix did not hold" in first.text
    assert words(verdict).startswith("recurred In 1 of 2 sessions since")
    for page, link in ((home, first.select("a")[-1]), (issues, verdict.a)):
        assert "no build behind it" in follow(page, link["href"]).text
    assert [row["fix"] for row in rows_of(project.site, "known-issues")] == ["", "recurred"]
    project.run("site", "--public", "--transcripts", REPOSITORY / "examples/transcripts")
    verdict = content_of(issues).find(id="closed").find_next(class_="rb-verdict")
    assert words(verdict).startswith("recurred In 1 of 2 sessions since")
    assert verdict.a is None


def test_a_session_says_what_is_worth_noticing_or_what_was_searched(project):
    t = project.transcript()
    t.user("Hello")
    t.bash("ls")
    assert "No failure in 1 tool call" in content_of(built(project, t, "sessions")).text
    t.edit("till.py")
    page = built(project, t, "sessions")
    signal = content_of(page).find(string="Worth noticing").find_next("li")
    assert "no test was run" in signal.text
    assert "Edit: till.py" in follow(page, signal.a["href"]).text


def test_the_timeline_puts_each_thing_under_its_turn(project):
    t = project.transcript()
    t.user("Fix the till")
    t.edit("till.py")
    t.bash("git commit -am Fix", "[main 4be19c2] Fix the till")
    line = t.user("Totals are always in pence.")
    for _ in range(3):
        t.fail("make check", "error: no rule")
    t.add("system", subtype="compact_boundary", compactMetadata={"preTokens": 90_000})
    project.sweep(t, {"claim": "Totals are always in pence.", "evidence": [{"line": line}]})
    project.run("apply", "all")
    log(project, fired(t))
    page = built(project, t, "sessions")
    assert [h2["id"] for h2 in content_of(page).select("h2")][:2] == ["reflection", "turns"]
    stops = content_of(page).select(".rb-timeline > li")
    assert [words(stop.select_one(".rb-tools")) for stop in stops] == [
        "2 calls: 1 Edit, 1 Bash",
        "3 calls: 3 Bash · 3 failed",
    ]
    notes = [
        {a.text: follow(page, a["href"]).text for a in s.select("a:has(.rb-badge)")} for s in stops
    ]
    assert [list(each) for each in notes] == [
        ["commit"],
        ["finding", "guidance", "waste", "compaction"],
    ]
    assert "4be19c2" in notes[0]["commit"]
    assert "in pence" in notes[1]["finding"]
    (firing,) = rows_of(project.site, f"guidance/{t.id}")
    assert (firing["way"], firing["turn_line"]) == ("team/releases", str(line))
    (by_model,), (whole,) = (rows_of(project.site, name) for name in (f"tokens/{t.id}", "sessions"))
    assert (by_model["model"], by_model["cost_usd"]) == (t.model, whole["cost_usd"])


def test_a_long_timeline_folds_only_uneventful_turns_and_explains_short_ones(project):
    t = project.transcript()
    for number in range(25):
        t.user(f"Step {number}")
        t.say(f"Done, in **till.py**. Shall I go on to `{number + 1}`?\n\n- Yes")
        if number == 22:
            t.bash("git commit -am Fix", "[main 4be19c2] Fix the till")
    page = content_of(built(project, t, "sessions"))
    assert [fold.text for fold in page.select(".rb-uneventful > summary")] == ["19 turns, 0 calls"]
    assert not page.select_one(".rb-timeline .rb-commit").find_parent("details")
    assert words(page.select(".rb-timeline > li > div")[1]) == "Step 1 after “Shall I go on to 1?”"


def test_a_call_is_shown_with_its_result_and_long_output_is_folded(project):
    t = project.transcript()
    t.user("Look")
    line = t.bash("seq 60", "\n".join(f"row {n}" for n in range(60)))
    call = content_of(built(project, t)).find(id=f"L{line - 1}")
    assert call.summary.text == "Bash: seq 60"
    assert "row 0" in call.find(id=f"L{line}").text
    assert "row 59" in call.details.text
    assert "row 0" not in call.details.text


def test_an_edit_is_a_diff(project):
    t = project.transcript()
    t.user("Edit")
    t.edit("till.py", "keep\nold <b>", "keep\nnew")
    diff = content_of(built(project, t)).select_one(".rb-diff")
    assert [(line.name, line.text) for line in diff.children] == [
        ("span", " keep\n"),
        ("del", "-old <b>\n"),
        ("ins", "+new\n"),
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "counts"),
    [
        ("Write", {"content": "a\nb"}, (2, 0)),
        ("MultiEdit", {"edits": [{"old_string": "--a", "new_string": "++b\nc"}] * 2}, (4, 2)),
        ("MultiEdit", {"edits": [{"old_string": "a" * 3_000, "new_string": "b"}]}, (1, 1)),
        (
            "Edit",
            {"input": "*** Begin Patch\n*** Update File: a\n@@\n-a\n+b\n*** End Patch"},
            (1, 1),
        ),
        ("Read", {"content": "a"}, None),
    ],
)
def test_other_kinds_of_edit(project, tool, arguments, counts):
    t = project.transcript()
    t.call(tool, arguments)
    diff = diff_of(project.session(t).main.events[0])
    assert (diff and (diff.added, diff.removed)) == counts


def test_a_rejection_is_the_owners_words_and_no_error(project):
    t = project.transcript()
    t.user("Install it")
    line = t.reject("npm install", "Use pnpm here")
    page = content_of(built(project, t))
    assert "rb-owner" in page.find(id=f"L{line}")["class"]
    assert page.text.count("Use pnpm here") == 1
    assert "stopped by you" in page.summary.text
    assert not page.select(".rb-real")


def test_sub_agents_nest_under_the_calls_that_started_them(project):
    t = project.transcript()
    t.user("Survey")
    folder = project.install(t).with_suffix("") / "subagents"
    for name, brief in (("b", "Count the shelves"), ("a", "Count the tills"), ("c", "Uncalled")):
        agent = t.subagent(name)
        agent.user(brief)
        agent.fail(f"count {name}", "error: stuck")
        if name == "a":
            agent.call("Task", {"description": "inner", "prompt": "Count the shelves"})
        agent.write(folder, f"agent-{name}.jsonl")
    t.call("Task", {"description": "outer", "prompt": "Count the tills"})
    t.say("Done.")
    outer, inner, uncalled = content_of(built(project, t)).select(".rb-agent")
    assert outer.find_previous_sibling().summary.text == "Task: outer"
    assert (inner.parent, inner.find_previous_sibling().summary.text) == (outer, "Task: inner")
    assert uncalled.find_previous_sibling()["id"] == "other-agents"
    waste = project.site / "waste.html"
    rows = content_of(waste).find(id="failed-call").find_next("tbody").select("tr")
    assert len(rows) == 3
    assert all(row.code.text in follow(waste, row.a["href"]).text for row in rows)


def test_a_cited_line_with_no_event_leads_to_the_next(project):
    t = project.transcript()
    t.user("Hello")
    line = t.add("attachment", attachment={"type": "todo_reminder"})
    t.say("The next event.")
    stamp = "- **Written**: 2026-01-01 10:00 UTC, run-1, finding `0123456789ab`, confidence low"
    cite = "\n- **Evidence**: owner, session `{}`, `{}.jsonl` line {}".format
    project.page("a.md", f"Claim\n\n{stamp}{cite(t.id, t.id, line)}{cite(t.id, 'agent-z', 4)}")
    built(project, t)
    page = project.site / "findings.html"
    near, unread = (follow(page, a["href"]).text for a in content_of(page).select("li a")[1:])
    assert "The next event." in near
    assert "not read" in unread


def test_context_growth_marks_each_rewrite_at_its_response(project):
    t = project.transcript()
    t.user("Go")
    t.say("One.", usage=tokens(0, 20_000, 0, 10))
    t.say("Two.", usage=tokens(0, 10_000, 20_000, 10))
    t.wait(3_600)
    t.say("Three.", usage=tokens(0, 40_000, 0, 10))
    page = built(project, t, "sessions")
    chart = content_of(page).select_one(".rb-plot")
    assert "peaking at 40,000 tokens, with 1 cache rewrite" in chart["aria-label"]
    assert chart.polyline["points"] == "0,50 50,25 100,0"
    assert (chart.a.svg["x"], chart.a.svg["y"]) == ("100.0%", "0.0%")
    assert "Three." in follow(page, chart.a["href"]).text


def test_the_on_task_bar_is_in_proportion_and_labelled(project):
    events = [
        ("00", {"event": "start", "session": "report", "allow": ["code"]}),
        ("00", {"event": "window", "class": "code", "title": "a"}),
        ("04", {"event": "window", "class": "code", "title": "b"}),
        ("14", {"event": "window", "class": "video", "title": "c"}),
        ("15", {"event": "verdict", "class": "video", "on_task": False}),
        ("20", {"event": "end"}),
    ]
    log = project.home / "focus.jsonl"
    log.write_text(
        "".join(json.dumps({"ts": f"2026-09-12T13:{m}:00Z"} | e) + "\n" for m, e in events)
    )
    project.run("site", "--events", log)
    bar = content_of(project.site / "sessions/report.html").select_one(".rb-split")
    assert bar["aria-label"] == "On-task 10m / Off-task 6m / Unclassified 4m"
    assert [bar.select_one(kind)["width"] for kind in (".rb-solid", ".rb-hatched")] == [
        "50.0%",
        "30.0%",
    ]


@pytest.mark.parametrize(
    ("last", "period", "bars"),
    [
        ((2026, 1, 9), "day", 5),
        ((2026, 3, 2), "week", 9),
        ((2027, 2, 5), "month", 14),
        ((2090, 1, 5), "year", 2),
    ],
)
def test_spending_over_time_adds_up(project, last, period, bars):
    for name, day in (("a", (2026, 1, 5)), ("b", last)):
        t = project.transcript(name, start=datetime(*day, 12).astimezone(UTC))
        t.user("Go")
        t.fail("make", "error")
        project.install(t)
    contents = Site(project.settings(), api.read(project.settings())).contents
    chart = spending(contents.summaries)
    assert (chart.period, len(chart.bars)) == (period, bars)
    assert bars <= MOST_BARS
    assert sum(bar.usd for bar in chart.bars) == pytest.approx(contents.bill.usd)
    assert sum(bar.waste_usd for bar in chart.bars) == pytest.approx(
        sum(r.usd for r in contents.waste_rows)
    )
    assert chart.top >= max(bar.usd for bar in chart.bars) > chart.top / 2


@pytest.mark.parametrize("title", ['=HYPERLINK("x")', "+1", "-2+3", "@SUM(A1)", "\uff1d1"])
def test_no_cell_can_run_as_a_formula(project, title):
    t = project.transcript()
    t.user(title)
    t.call(title, {}, "error: no", error=True)
    project.install(t)
    project.page("developments/known-issues.md", f"## Open\n### {title}\n## Closed\n")
    project.run("site")
    assert rows_of(project.site, "sessions")[0]["title"] == f"'{title}"
    assert rows_of(project.site, "known-issues")[0]["title"] == f"'{title}"
    assert rows_of(project.site, "waste")[0]["item"].startswith(f"'{title}")


def test_unknown_cost_is_empty_and_never_zero(project):
    rollout = Rollout(project.root)
    rollout.user("Hello", model="house-model")
    rollout.usage(100)
    rollout.install(project.home)
    project.run("site")
    (row,) = rows_of(project.site, "sessions")
    assert (row["agent"], row["cost_usd"], row["waste_usd"]) == ("Codex", "", "")


def test_what_pages_know_of_a_session_can_be_stored(project):
    project.offer("Invoices are numbered per shop.", "Refunds need a second signature.")
    project.run("apply", "1, defer 2")
    contents = Site(project.settings(), api.read(project.settings())).contents
    (summary,), (mentions,) = contents.summaries, mentions_by_session(contents).values()
    assert (len(mentions.learned), len(mentions.waiting)) == (1, 1)
    for value, kind in ((summary, Summary), (mentions, Mentions)):
        assert msgspec.json.decode(msgspec.json.encode(value), type=kind) == value
