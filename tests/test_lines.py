"""A bad line costs that line, and is reported."""

import json

import pytest

from reflect_build.sessions.library import read_library
from reflect_build.sessions.lines import text_of_lines


def three_prompts(project):
    t = project.transcript()
    for words in ("one", "two", "three"):
        t.user(words)
    return project.install(t), t.text().encode().split(b"\n")[:3]


def read(project, path, content):
    path.write_bytes(content)
    library = read_library(project.settings())
    turns = [(turn.line, turn.text) for turn in library.sessions[0].turns]
    return turns, [(d.path, d.line) for d in library.diagnostics]


@pytest.mark.parametrize(
    "bad", [b"// a comment", b"[1, 2]", b'{"type": "user", "message": 7}', b"[" * 100_000]
)
def test_a_bad_line_is_skipped_and_reported(project, bad):
    path, (one, _, three) = three_prompts(project)
    turns, problems = read(project, path, b"\n".join([one, bad, three]))
    assert turns == [(1, "one"), (3, "three")]
    assert problems == [(str(path), 2)]


def test_a_half_written_last_line_says_so(project):
    path, (one, two, _) = three_prompts(project)
    path.write_bytes(one + b"\n" + two[:40])
    assert f"{path}:2: line skipped: cut off" in project.run("sessions").stderr


@pytest.mark.parametrize(
    "mangle",
    [
        lambda lines: b"\xef\xbb\xbf" + b"\r\n".join(lines) + b"\r\n\r\n",
        lambda lines: b"\n".join(lines).decode().encode("utf-16"),
        lambda lines: b"\n\0\0\0".join(lines),
    ],
    ids=["BOM and CRLF", "UTF-16", "NUL padding"],
)
def test_files_as_systems_save_them(project, mangle):
    path, lines = three_prompts(project)
    assert read(project, path, mangle(lines)) == ([(1, "one"), (2, "two"), (3, "three")], [])


def test_two_records_on_one_line_are_both_read(project):
    path, (one, two, three) = three_prompts(project)
    turns, problems = read(project, path, one + two + b"\n" + three)
    assert (turns, problems) == ([(1, "one"), (1, "two"), (2, "three")], [])


def test_a_whole_record_is_kept_when_a_torn_one_follows_on_its_line(project):
    path, (one, two, three) = three_prompts(project)
    turns, problems = read(project, path, one + two[:40] + b"\n\xef\xbb\xbf" + three)
    assert (turns, problems) == ([(1, "one"), (2, "three")], [(str(path), 1)])


def test_odd_characters_survive_or_are_mended(project):
    t = project.transcript()
    t.user("left\u2028right \x1b[31mred\x1b[0m HALF")
    path = project.install(t)
    turns, problems = read(project, path, path.read_bytes().replace(b"HALF", rb"\ud83d"))
    assert (turns, problems) == ([(1, "left\u2028right red \ufffd")], [])


def test_unknown_records_give_one_warning_if_they_may_hold_words_or_usage(project):
    t = project.transcript()
    t.user("Hello")
    t.raw({"type": "hologram", "text": "Hello"})
    t.raw({"type": "meter", "usage": {"in": 4}})
    t.raw({"type": "hologram", "note": "Then count the closed ones"})
    t.raw({"type": "latch", "messageId": "m1", "title": "Open orders", "data": [1], "cost": 0})
    t.raw({"type": "file-history-snapshot"})
    project.install(t)
    (problem,) = project.json("sessions")["diagnostics"]
    assert (problem["line"], problem["message"]) == (
        2,
        "3 records of unknown type 'hologram', 'meter' skipped, so words or usage may be missing."
        " Run `reflect-build doctor` for what to report.",
    )


def test_a_file_that_is_no_transcript_is_an_error_but_an_empty_one_is_not(project):
    path = project.root / "data.jsonl"
    path.write_text(json.dumps({"name": "x"}))
    assert (
        f"{path}: not a Claude Code" in project.run("sweep", "--transcripts", path, status=1).stderr
    )
    path.write_text("")
    assert project.json("sweep", "--transcripts", path)["candidates"] == []


def test_a_quote_is_found_in_json_that_a_string_holds(tmp_path):
    command = 'echo "one"\necho two'
    (path := tmp_path / "a.jsonl").write_text(
        json.dumps({"arguments": json.dumps({"cmd": command})})
    )
    assert command in text_of_lines(path, {1})[1]
