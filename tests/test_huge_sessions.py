"""A huge session keeps less text and shows less, with the same figures. Limits are scaled down."""

import gzip
import json
import re

import pytest

from reflect_build.records.session import Call
from reflect_build.sessions import digest_lines, shelf
from reflect_build.site.sessions import abridging
from reflect_build.text import ration
from reflect_build.text.plain import clipped_parts
from tests.sites import broken_links

pytestmark = pytest.mark.slow

SECRET = "sk-ant-" + "a1" * 40


def long_session(project, turns=30):
    transcript = project.transcript()
    for n in range(turns):
        transcript.user(f"Step {n}: " + "look at the cart and the till. " * 20)
        transcript.bash(f"cat log-{n}", f"{'x' * 40} {SECRET}\n" + "a line of output\n" * 300)
        transcript.fail(f"make part-{n}", f"no rule for part {n}")
        transcript.say(f"Step {n} is done.")
    return transcript


def digest_of(project):
    (digest,) = project.settings().history.glob("*.gz")
    return digest


@pytest.fixture
def split(monkeypatch):
    monkeypatch.setattr(digest_lines, "ITEMS_TO_A_LINE", 35)


def test_later_text_is_cut_shorter_and_the_figures_stay(project, monkeypatch):
    transcript = long_session(project)
    whole = project.session(transcript)
    project.run("forget", transcript.id)
    monkeypatch.setattr(ration, "IN_FULL", 20_000)
    monkeypatch.setattr(ration, "HALVED_EVERY", 1_000)
    cut = project.session(transcript)
    outputs = [call.result.text for call in cut.main.only(Call) if call.outcome == "ok"]
    assert outputs[0] == whole.main.only(Call)[0].result.text
    assert [len(part) for part in clipped_parts(outputs[-1])] == [62, 62]
    assert not any("a1a1" in output for output in outputs)
    assert (cut.requests, cut.turns) == (whole.requests, whole.turns)
    assert list(cut.times()) == list(whole.times())
    assert not whole.diagnostics
    assert "less of its later text is kept" in cut.diagnostics[0].message


def test_in_the_end_only_calls_that_failed_keep_their_arguments(project, monkeypatch):
    monkeypatch.setattr(ration, "SPENT", 0)
    transcript = project.transcript()
    transcript.edit("cart.py")
    transcript.edit("till.py", output="Exit code 1", error=True)
    worked, failed = project.session(transcript).main.only(Call)
    assert (worked.target, worked.arguments) == (f"{project.root}/cart.py", {})
    assert failed.arguments["new_string"] == "after"


@pytest.mark.parametrize("is_read_alone", [False, True])
def test_a_digest_on_many_lines_outlives_its_transcript(project, split, monkeypatch, is_read_alone):
    if is_read_alone:
        monkeypatch.setattr(shelf, "READ_ALONE_FROM_BYTES", 0)
    path = project.install(transcript := long_session(project))
    before = project.json("show", transcript.id)
    header, *lines = gzip.decompress(digest_of(project).read_bytes()).splitlines()
    assert json.loads(header)["format"] == 2
    assert len(lines) > 10
    path.unlink()
    after = project.json("show", transcript.id)
    assert after == before | {"transcript_gone": True}


def test_a_short_digest_is_still_one_that_earlier_versions_open(project):
    project.session(long_session(project))
    header, _ = gzip.decompress(digest_of(project).read_bytes()).splitlines()
    assert json.loads(header)["format"] == 1


def test_a_long_session_that_grows_keeps_a_deleted_sub_agent(project, split):
    transcript = long_session(project)
    agent = transcript.subagent("a1")
    agent.user("Search")
    for _ in range(20):
        agent.bash("ls")
    file = agent.write(project.install(transcript).parent, "agent-a1.jsonl")
    before = project.json("sessions")["totals"]["responses"]
    file.unlink()
    transcript.say("One more thing.")
    project.install(transcript)
    assert project.json("sessions")["totals"]["responses"] == before + 1


def test_a_long_session_that_shrinks_keeps_its_fuller_digest(project, split):
    project.session(transcript := long_session(project))
    kept = gzip.decompress(digest_of(project).read_bytes()).splitlines()[1:]
    del transcript.records[-12:]
    project.install(transcript)
    assert "is shorter than" in project.run("sessions").stderr
    assert gzip.decompress(digest_of(project).read_bytes()).splitlines()[1:] == kept


def test_an_abridged_transcript_says_so_and_every_link_still_lands(project, monkeypatch):
    monkeypatch.setattr(abridging, "WHOLE_UP_TO", 100)
    monkeypatch.setattr(abridging, "MOST_EVENTS", 24)
    project.install(transcript := long_session(project))
    project.run("site")
    (page,) = (p for p in project.site.rglob("*.html") if 'class="rb-transcript"' in p.read_text())
    text = page.read_text(encoding="utf-8")
    assert transcript.id in page.name
    assert "too long for one page" in text
    assert re.search(r"\d+ events from line \d+ left out, with \d+ turns of yours", text)
    assert "Step 29 is done." in text
    assert "Step 25: look" in text
    assert "Step 25 is done." not in text
    assert not broken_links(project.site)
