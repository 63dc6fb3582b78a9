"""History only gains, whatever happens to a transcript."""

import gzip
import hashlib
import json
import re
import shutil
from datetime import timedelta
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from reflect_build.sessions import digest_lines
from reflect_build.sessions.library import read_library
from tests.rollouts import START, Rollout
from tests.transcripts import tokens


class Claude:
    """Step n says `word{n}x`, and is billed for 2**n tokens, so that a total names its parts."""

    def __init__(self, project):
        self.main = project.transcript()
        self.agent = self.main.subagent("a1")
        self.path = project.install(self.main)
        self.files = [self.path, self.path.with_name("agent-a1.jsonl")]

    def opening(self):
        return []

    def step(self, n, file):
        t = (self.main, self.agent)[file]
        start = len(t.records)
        t.user(f"Say word{n}x")
        t.bash(f"echo call{n}x", f"result{n}x", usage=tokens(output=2**n))
        return t.records[start:]


class Codex:
    def __init__(self, project):
        self.rollout = Rollout(project.root)
        self.path = self.rollout.install(project.home)
        self.files = [self.path]

    def opening(self):
        return self.rollout.records[:1]

    def step(self, n, file):
        start = len(self.rollout.records)
        self.rollout.user(f"Say word{n}x")
        self.rollout.call(f"echo call{n}x", f"result{n}x")
        self.rollout.usage(0, output=2**n)
        return self.rollout.records[start:]


class Gemini:
    def __init__(self, project):
        self.hash = hashlib.sha256(str(project.root).encode()).hexdigest()
        self.path = project.home / f".gemini/tmp/{self.hash}/chats/session-1.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.files = [self.path]

    def opening(self):
        return [{"sessionId": "chat-1", "projectHash": self.hash}]

    def step(self, n, file):
        at = {"timestamp": (START + timedelta(minutes=n)).isoformat()}
        reply = {"content": f"reply{n}x", "model": "gemini-2.5-pro", "tokens": {"output": 2**n}}
        return [
            {"id": f"u{n}", "type": "user", "content": f"Say word{n}x"} | at,
            {"id": f"g{n}", "type": "gemini"} | reply | at,
        ]


def encoded(records):
    return [json.dumps(record).encode() + b"\n" for record in records]


def put(path, opening, lines):
    path.write_bytes(b"".join(opening + lines))
    if not lines:
        path.unlink()


def held(session):
    """Its marked words, and the tokens that it was billed for."""
    events = [event for thread in session.threads for event in thread.events] if session else []
    billed = sum(request.tokens.output for request in session.requests) if session else 0
    return sorted(re.findall(r"[a-z]+\d+x\b", repr(events))), billed


def only_session(settings):
    return next(iter(read_library(settings).sessions), None)


CHANGES = {
    "cut": lambda lines, a, b: lines[:a],
    "torn": lambda lines, a, b: [*lines[:a], *(line[:-b] for line in lines[a : a + 1])],
    "zeroed": lambda lines, a, b: [*lines[:a], b"\0" * len(b"".join(lines[a:b])), *lines[b:]],
    "excerpted": lambda lines, a, b: lines[a:b],
    "holed": lambda lines, a, b: lines[:a] + lines[b:],
    "reworded": lambda lines, a, b: [
        line.replace(b"Say word", b"Say other") if a <= n < b else line
        for n, line in enumerate(lines)
    ],
}
OTHERS = ("grown", "grown", "restored", "deleted", "copied in part")
STEP = st.tuples(
    st.sampled_from([*OTHERS, *CHANGES]),
    st.integers(0, 1),
    st.integers(0, 12),
    st.integers(1, 9),
    st.booleans(),
)


@pytest.mark.slow
@pytest.mark.parametrize("agent", [Claude, Codex, Gemini])
@settings(
    max_examples=60,
    phases=[Phase.generate],
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(steps=st.lists(STEP, min_size=3, max_size=9), items_to_a_line=st.sampled_from([5, 10_000]))
def test_history_holds_all_that_was_ever_read_once(project, agent, steps, items_to_a_line):
    usual = replace(project.settings(), history=project.home / "history")
    for folder in ("history", ".claude", ".codex", ".gemini", "copy"):
        shutil.rmtree(project.home / folder, ignore_errors=True)
    source = agent(project)
    opening, copy = encoded(source.opening()), project.home / "copy" / source.path.name
    copy.parent.mkdir()
    written, lines = ({path: [] for path in source.files} for _ in range(2))
    words, billed = set(), 0

    def alone(path):
        """What the files hold, read with no history."""
        shutil.rmtree(project.home / "none", ignore_errors=True)
        named = () if path is None else (path,)
        return only_session(replace(usual, history=project.home / "none", transcripts=named))

    start = [("grown", file, 0, 1, file == 1) for file in (0, 0, 0, 1)]
    with mock.patch.object(digest_lines, "ITEMS_TO_A_LINE", items_to_a_line):
        for n, (change, file, a, length, is_read) in enumerate([*start, *steps]):
            path, named = source.files[file % len(source.files)], None
            if change == "grown":
                more = encoded(source.step(n, file))
                written[path], lines[path] = written[path] + more, lines[path] + more
            elif change in CHANGES:
                lines[path] = CHANGES[change](lines[path], a, a + length)
            elif change == "copied in part":
                named, whole = copy, written[source.path]
                copy.write_bytes(b"".join(opening + (whole[a : a + length] or whole)))
            else:
                lines[path] = written[path] if change == "restored" else []
            put(path, opening, lines[path])
            if not is_read and not named:
                continue
            for place in (named, None) if named else (None,):
                seen, paid = held(alone(place))
                words, billed = words | set(seen), billed | paid
            if named:
                assert held(only_session(replace(usual, transcripts=(copy,)))) == held(alone(copy))
            session = only_session(usual)
            assert held(session) == (sorted(words), billed)
            for thread in session.threads:
                order = [event.line for event in thread.events]
                assert order == sorted(order)
        for path in source.files:
            path.unlink(missing_ok=True)
        assert held(only_session(usual)) == (sorted(words), billed)


@pytest.fixture
def t(project):
    t = project.transcript()
    for turn in ("One", "Two", "Three"):
        t.user(turn)
        t.bash(f"echo {turn}", "done")
    project.install(t)
    project.run("sessions")
    return t


def turns(project):
    return [(turn.text, turn.line) for turn in only_session(project.settings()).turns]


def test_lost_turns_stay_in_order_and_new_ones_keep_their_true_lines(project, t):
    t.user("Always use pnpm in this project, never npm.")
    t.say("Understood.")
    del t.records[3:9]
    project.install(t)
    assert [text[:5] for text, _ in turns(project)] == ["One", "Two", "Three", "Alway"]
    (candidate,) = project.json("sweep")["candidates"]
    assert candidate["evidence"][0]["line"] == 4
    project.run("site")


def test_an_excerpt_moves_no_line_of_the_stored_session(project, t):
    before = turns(project)
    project.install(t).unlink()
    del t.records[:6]
    copy = t.write(project.home / "report")
    assert project.json("show", t.id, "--transcripts", copy)["human_turns"] == 1
    assert turns(project) == before


def test_new_ids_for_the_same_records_count_nothing_twice(project, t):
    before = project.json("sessions")["totals"]
    path = project.install(t)
    path.write_text(re.sub(r'("uuid": "|msg_|toolu_)', r"\1new", path.read_text()))
    assert project.json("sessions")["totals"] == before


def test_cleared_tool_output_is_kept(project, t):
    path = project.install(t)
    path.write_text(path.read_text().replace('"done"', '"[cleared to save space]"'))
    assert repr(only_session(project.settings())).count("text='done'") == 3


def test_a_repeated_meter_reading_does_not_count_beside_the_lost_one(project):
    rollout = Rollout(project.root)
    rollout.user("One")
    line = rollout.usage(1000, output=50)
    rollout.user("Two")
    rollout.add("event_msg", **rollout.records[line - 1]["payload"])
    rollout.usage(2000, output=70)
    rollout.install(project.home)
    before = project.json("sessions")["totals"]
    del rollout.records[line - 1]
    rollout.install(project.home)
    assert project.json("sessions")["totals"] == before


def test_a_digest_with_no_checksums_still_only_gains(project, t):
    (digest,) = project.settings().history.glob("*.gz")
    header, body = gzip.decompress(digest.read_bytes()).splitlines()
    older = {k: v for k, v in json.loads(header).items() if k not in ("mirrors", "is_exact")}
    digest.write_bytes(gzip.compress(json.dumps(older).encode() + b"\n" + body))
    t.user("Four" * 500)
    del t.records[3:6]
    project.install(t)
    assert [text[:4] for text, _ in turns(project)] == ["One", "Two", "Thre", "Four"]
