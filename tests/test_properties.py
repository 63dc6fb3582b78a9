"""What must hold for any input. The examples are seeded, so every run tries the same ones."""

import itertools
import json
from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st

from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Candidate, Evidence, Route
from reflect_build.site.theme.markup import render_fragment
from reflect_build.text.encoding import text_of
from reflect_build.text.plain import one_line
from reflect_build.wiki.entries.provenance import written_findings
from reflect_build.wiki.reading import Reader
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.edits import Edits
from tests.test_wiki import AWKWARD
from tests.transcripts import Transcript, tokens

pytestmark = pytest.mark.slow

START = datetime(2026, 9, 13, tzinfo=UTC)
FINDING = "0123456789ab"
LINES = [
    *("", "Text", "- item", "# Title", "## User", "## Related", "## Conflicts / Open Questions"),
    *("```", "~~~~", "<!--", "-->", "%%", "<pre>", "---", "a: b", "> quote", "    code"),
    *("caf\xe9 \u2028", "| a |", "\t", "\r"),
]
PAGES = st.builds(
    lambda mark, lines, encoding: (mark + "".join(lines)).encode(encoding, "ignore"),
    st.sampled_from(["", "\ufeff"]),
    st.lists(st.builds(str.__add__, st.sampled_from(LINES), st.sampled_from(["\n", "\r\n", ""]))),
    st.sampled_from(["utf-8", "utf-8", "cp1252", "utf-16"]),
)
SECONDS = st.integers(-60, 4_000)  # clocks do step backwards


def seeded(examples):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=list(HealthCheck),
    )


@pytest.fixture
def new_folder(tmp_path):
    numbers = itertools.count()

    def make():
        (folder := tmp_path / str(next(numbers))).mkdir()
        return folder

    return make


def write(folder, edit, text):
    evidence = Evidence(session="s", path="s.jsonl", line=1, speaker="owner", quote=text)
    candidate = Candidate(
        id=FINDING,
        kind="context",
        claim=text,
        title=text,
        origin="offered",
        score=1,
        tier="high",
        evidence=(evidence,),
    )
    edits = Edits(Wiki(folder), Stamp(START, "run-1"))
    edits.add(candidate, Route(destination="a.md", edit=edit, rule="", page_type="user"), None)
    for path, _, after in edits.changes:
        path.write_bytes(after)
    return edits.changes


@seeded(300)
@given(PAGES, PAGES, PAGES, st.sampled_from(["create", "append", "conflict"]))
@example(b"## Conflicts / Open Questions\n```\n", b"", b"", "conflict")
@example(b"## Conflicts / Open Questions\n%%\n# Title\n", b"", b"", "conflict")
def test_a_write_keeps_every_earlier_byte(new_folder, page, index, log, edit):
    folder = new_folder()
    for name, content in {"a.md": page, "index.md": index, "log.md": log}.items():
        if (name, edit) != ("a.md", "create"):
            (folder / name).write_bytes(content)
    changes = [each for each in write(folder, edit, "Crêpes") if each.path.suffix == ".md"]
    for path, before, after in (change for change in changes if change.before):
        if path.name == "index.md":  # it also gains the headings that keep merges apart
            rest = iter(after)
            assert all(byte in rest for byte in before)
            lines = iter(text_of(after).splitlines())
            assert all(line in lines for line in text_of(before).splitlines())
            continue
        kept = next((n for n, byte in enumerate(before) if byte != after[n]), len(before))
        assert after.endswith(before[kept:])  # one insertion, and nothing else
    assert len(changes) == (3 if edit == "create" else 2)
    wiki = Wiki(folder)
    assert [finding.id for finding in written_findings(wiki)] == [FINDING]
    shown = Reader(wiki, lambda reference: False).tokens(wiki.pages["a.md"])
    assert any(token.type == "inline" and token.content == "Crêpes" for token in shown)


@seeded(300)
@given(AWKWARD, st.sampled_from(["create", "append"]))
def test_any_text_survives_the_trip_into_a_page_and_back(new_folder, text, edit):
    assume(one_line(text))
    folder = new_folder()
    if edit == "append":
        (folder / "a.md").write_text("Earlier.\n")
    write(folder, edit, text)
    wiki = Wiki(folder)
    (finding,) = written_findings(wiki)
    shown = BeautifulSoup(render_fragment(finding.claim), "html.parser").get_text()
    # Simple code spans keep their meaning, and so lose their backticks.
    assert shown.strip().replace("`", "") == one_line(text).replace("`", "")
    assert finding.sources[0].quote == one_line(text).strip("` ")
    assert wiki.problems == []


@seeded(30)
@given(st.lists(st.tuples(st.sampled_from(["user", "say", "edit", "fail"]), SECONDS), max_size=12))
def test_a_transcripts_time_adds_up(project, new_folder, steps):
    t = Transcript(project.root, name=str(steps), start=START)
    t.user("Fix a.py")
    for step, seconds in steps:
        t.wait(seconds)
        t.fail("make", "boom") if step == "fail" else getattr(t, step)("a.py")
    times = [datetime.fromisoformat(record["timestamp"]) for record in t.records]
    time = project.json("show", t.id, "--transcripts", t.write(new_folder()))["time"]
    classes = "on_task", "off_task", "unclassified", "waiting", "idle"
    for names in (("agent", "owner", "idle"), classes, ["elapsed"]):
        parts = [time[f"{name}_s"] for name in names]
        assert sum(parts) == (max(times) - times[0]).total_seconds()
        assert min(parts) >= 0


@seeded(30)
@given(st.lists(st.tuples(st.sampled_from(["window", "verdict"]), st.sampled_from("abc"), SECONDS)))
def test_a_focus_logs_time_adds_up(project, new_folder, steps):
    at, lines = START, [{"ts": START, "event": "start", "session": "day", "allow": ["a"]}]
    for event, name, seconds in steps:
        at += timedelta(seconds=seconds)
        lines.append({"ts": at, "event": event, "class": name, "on_task": seconds % 2 == 0})
    lines.append({"ts": (end := max(line["ts"] for line in lines)), "event": "end"})
    (log := new_folder() / "day.jsonl").write_text(
        "".join(json.dumps(line, default=str) + "\n" for line in lines)
    )
    time = project.json("show", "day", "--events", log)["time"]
    parts = [time[f"{name}_s"] for name in ("on_task", "off_task", "unclassified")]
    assert (sum(parts), min(parts) >= 0) == ((end - START).total_seconds(), True)


@seeded(20)
@given(
    st.lists(st.lists(st.integers(1, 5_000), min_size=1, max_size=3), min_size=2, max_size=4),
    st.data(),
)
def test_file_order_never_changes_a_total(project, new_folder, outputs, data):
    """Each session may be a fork, which replays part of an earlier one."""
    sessions = []
    for number, sizes in enumerate(outputs):
        t = Transcript(project.root, f"{outputs} {number}", START + timedelta(hours=number))
        if parent := data.draw(st.sampled_from([None, *sessions])):
            replayed = parent.records[: data.draw(st.integers(1, len(parent.records)))]
            t.records = [record | {"sessionId": t.id} for record in replayed]
        for size in sizes:
            t.user("Go on")
            t.say("Done", usage=tokens(7, output=size))
        sessions.append(t)
    listings = []
    for order in (sessions, data.draw(st.permutations(sessions))):
        paths = [t.write(new_folder()) for t in order]
        listing = project.json("sessions", *(f"--transcripts={path}" for path in paths))
        listings.append((listing["totals"], {s["id"]: s["tokens"] for s in listing["sessions"]}))
    assert listings[0] == listings[1]
    assert listings[0][0]["tokens"]["output"] == sum(map(sum, outputs))
