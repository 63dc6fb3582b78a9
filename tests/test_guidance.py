"""Which way fired in which turn, and how sure the join is."""

import gzip
import json
import os
import time

import pytest

from reflect_build.agents.jsonl import JsonLines
from reflect_build.cli.watch import POLL_S
from tests.sites import broken_links, content_of

pytestmark = pytest.mark.slow


@pytest.fixture
def t(project):
    transcript = project.transcript()
    transcript.user("Good morning")
    transcript.say("Morning.")
    transcript.wait(60)
    return transcript


def fired(t, way="team/releases", event="way_fired", **fields):
    stamp = t.now.strftime("%Y-%m-%dT%H:%M:%SZ")
    line = {"ts": stamp, "event": event, "way": way, "session": t.id, "project": t.cwd}
    return json.dumps(line | {"trigger": "keyword"} | fields) + "\n"


def inject(t, content="Update the changelog.", **fields):
    attachment = {"type": "hook_additional_context", "hookEvent": "UserPromptSubmit"}
    return t.add("attachment", attachment=attachment | {"content": [content]}, after=0, **fields)


def log(project, *lines, name="state/agent-ways/events.jsonl"):
    path = project.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    members = [line.encode() for line in lines]
    path.write_bytes(b"".join(map(gzip.compress, members) if name.endswith(".gz") else members))
    return path


def joins(project, t):
    project.install(t)
    return [(f["way"], f["line"], f["join"]) for f in project.json("show", t.id)["guidance"]]


def test_a_join_is_keyed_only_through_the_parent_chain(project, t):
    first = t.user("Cut a release")
    t.add("attachment", attachment={"type": "todo_reminder"}, after=0)
    inject(t, "Output too large. Saved to tool-results/gone-additionalContext.txt")
    lines = [fired(t)]
    second = t.user("And the notes", after=60)
    inject(t, parentUuid="cut-off")
    lines.append(fired(t, "team/notes"))
    log(project, *lines)
    assert joins(project, t) == [
        ("team/releases", first, "keyed"),
        ("team/notes", second, "heuristic"),
    ]


def test_a_command_just_before_a_prompt_is_not_keyed_to_it(project, t):
    asked = t.user("Ship it")
    t.bash("git tag v2", takes=30)
    log(project, fired(t, trigger="bash", matched_span="git tag"))
    t.user("Stop", after=1)
    inject(t)
    assert joins(project, t) == [("team/releases", asked, "heuristic")]


def test_both_locations_and_archives_are_read_once(project, t):
    t.user("Cut a release")
    log(project, fired(t, "old"), fired(t, "both"), name=".claude/stats/events.jsonl")
    log(project, fired(t, "a"), fired(t, "b"), name="state/agent-ways/events-2026-01-02.jsonl.gz")
    log(project, fired(t, "both"), fired(t, "theirs", session="other", project="/elsewhere"))
    assert sorted(way for way, _, _ in joins(project, t)) == ["a", "b", "both", "old"]
    assert len(project.json("sessions")["sessions"]) == 1


def test_spans_scores_near_misses_and_the_way_itself(project, t):
    t.user("Cut a release")
    way = project.root / ".claude/ways/team/releases/releases.md"
    way.parent.mkdir(parents=True)
    way.write_text("---\npattern: cut a (release|tag): now\n---\nSign every tag.\n")
    log(
        project,
        fired(t, matched_span="<b>Cut a release"),
        fired(t, "docs", trigger="semantic:embedding:en", fire_score="0.81", matched_span="nope"),
        fired(t, "rollback", "way_nearmiss", trigger="prompt", prob_en="0.4710", prob_multi=""),
    )
    project.install(t)
    account = project.json("show", t.id)
    keyword, semantic = account["guidance"]
    assert keyword["criteria"] == {"pattern": "cut a (release|tag): now"}
    assert (semantic["matched_span"], semantic["score"]) == (None, 0.81)
    assert [(miss["way"], miss["score"]) for miss in account["near_misses"]] == [
        ("rollback", 0.471)
    ]
    assert "team/releases" in project.run("show", t.id).stdout
    project.run("site")
    (page,) = (p for p in project.site.glob("sessions/*.html") if content_of(p).find(id="guidance"))
    assert [mark.text for mark in content_of(page).select("mark")] == ["<b>Cut a release"]
    assert "Sign every tag." in content_of(page).text
    assert broken_links(project.site) == []


def test_firings_outlive_a_missing_transcript(project, t):
    log(project, fired(t), '{"ts": "2026-')
    account = project.json("show", t.id)
    assert [(f["line"], f["join"]) for f in account["guidance"]] == [(None, "heuristic")]
    assert [problem["line"] for problem in account["diagnostics"]] == [2]
    project.run("site")
    assert broken_links(project.site) == []


def test_a_firing_is_evidence_for_the_sweep(project, t):
    t.user("Cut a release")
    path = log(project, fired(t, matched_span="Cut a release"))
    offer = {
        "kind": "knowledge",
        "claim": "The team/releases way fires on the words cut a release.",
        "evidence": [{"path": str(path), "line": 1, "quote": "team/releases"}],
    }
    (candidate,) = project.sweep(t, offer, more=("--events", path))
    assert (candidate["status"], candidate["evidence"][0]["speaker"]) == ("proposed", "log")


def test_watch_reads_again_only_what_changed(project, t, monkeypatch):
    quiet = project.transcript("quiet")
    quiet.user("Nothing more happens here")
    project.install(quiet)
    live = project.install(t)
    os.utime(log(project, fired(t)), (1, 1))
    read, polls, original = [], [], JsonLines.read

    def reading(self, path, *arguments, **options):
        read.append(path)
        return original(self, path, *arguments, **options)

    def poll(seconds):
        if seconds < POLL_S:
            return  # subprocess waits for git in this way too
        polls.append(set(read))
        read.clear()
        if len(polls) == 2:
            t.user("Now the invoices")
            project.install(t)
        if len(polls) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(JsonLines, "read", reading)
    monkeypatch.setattr(time, "sleep", poll)
    project.run("site", "--watch")
    assert [set(map(str, poll)) for poll in polls[1:]] == [set(), {str(live)}]
    assert any("Now the invoices" in p.read_text("utf-8") for p in project.site.rglob("*.html"))
