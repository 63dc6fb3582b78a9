"""OpenCode's database and export. Every session here is invented."""

import contextlib
import json
import sqlite3

import pytest

from reflect_build.agents.opencode import store
from reflect_build.records.session import Call, Compaction, Notice
from reflect_build.records.usage import Tokens
from reflect_build.sessions import history
from reflect_build.sessions.library import read_library

RULE = "From now on, always run the linter before you commit."
START = 1_789_000_000_000
ROWS = "id PRIMARY KEY, session_id, time_created, time_updated, data"
TABLES = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, version, revert, permission,
    time_created);
CREATE TABLE message ({ROWS});
CREATE TABLE part ({ROWS}, message_id);
CREATE TABLE credential (value);
"""
USED = {"input": 100, "output": 20, "reasoning": 5, "cache": {"read": 300, "write": 40}}


def text(words, **marks):
    return {"type": "text", "text": words, **marks}


def tool(name, given, output="", error="", **metadata):
    result = {"status": "error", "error": error} if error else {"status": "completed"}
    state = {"input": given, "output": output, "metadata": metadata, **result}
    return {"type": "tool", "tool": name, "state": state}


class Database:
    def __init__(self, project):
        self.project, self.path = project, project.home / "data/opencode/opencode.db"
        self.path.parent.mkdir(parents=True)
        self.sql = sqlite3.connect(self.path, isolation_level=None)
        self.sql.executescript(TABLES)
        self.now = START
        self.start("ses_a")

    def insert(self, table, *row):
        self.sql.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)

    def start(self, name, parent=None, permission=None):
        self.id, root = name, str(self.project.root)
        self.insert("session", name, parent, root, name, "1.19.5", None, permission, self.now)

    def message(self, role, *parts, **info):
        self.now += 1000
        name, times = f"msg_{self.now}", (self.now, self.now)
        info |= {"role": role, "time": {"created": self.now}}
        self.insert("message", name, self.id, *times, json.dumps(info))
        for n, part in enumerate(parts):
            self.insert("part", f"prt_{self.now}{n:02}", self.id, *times, json.dumps(part), name)
        return name

    def user(self, words, *parts):
        return self.message("user", text(words), *parts)

    def agent(self, *parts, **info):
        usual = {"modelID": "claude-sonnet-4-5", "tokens": USED, "cost": 0.25}
        return self.message("assistant", *parts, **usual | info)

    def export(self):
        query = "SELECT id, data FROM message WHERE session_id = ?"
        parts = "SELECT data FROM part WHERE message_id = ?"
        messages = [
            {
                "info": json.loads(data) | {"id": name},
                "parts": [json.loads(part) for (part,) in self.sql.execute(parts, [name])],
            }
            for name, data in self.sql.execute(query, [self.id]).fetchall()
        ]
        info = {"id": self.id, "directory": str(self.project.root)}
        return json.dumps({"info": info, "messages": messages}, indent=2)

    def read(self, **options):
        library = read_library(self.project.settings(**options))
        self.warnings = [str(each) for each in library.diagnostics]
        return {session.id: session for session in library.sessions}

    @property
    def session(self):
        return self.read()["ses_a"]


def offered(project):
    offer = [{"kind": "knowledge", "claim": RULE, "evidence": [{"quote": RULE}]}]
    flags = ("--since", "2026-01-01", "--reflector", "none", "--candidates", "-")
    return project.json("sweep", *flags, stdin=json.dumps(offer))["candidates"]


@pytest.fixture
def db(project):
    database = Database(project)
    with contextlib.closing(database.sql):
        yield database


def test_only_what_was_typed_is_the_owners(db, project):
    (command := project.root / ".opencode/commands/tidy.md").parent.mkdir(parents=True)
    command.write_bytes(b"---\r\nagent: x\r\n---\r\n\r\nAlways tidy the whole of $ARGUMENTS\r\n")
    db.user("Hello.", text("Never mind.", synthetic=True), text("A banner.", ignored=True))
    feedback = "The user rejected permission to use this specific tool call with the following"
    db.agent(
        tool("bash", {"command": "make"}, error=f"{feedback} feedback: Use just."),
        tool("question", {"questions": [{"question": "Which?"}]}, answers=[["Red", "Blue"]]),
    )
    db.message("user", text("The following tool was executed by the user", synthetic=True))
    db.agent(tool("bash", {"command": "ls"}), tokens={})
    db.user("Always tidy the whole of src")
    db.user('"Say \\"hello\\" twice"')
    assert [(turn.kind, turn.text, turn.question) for turn in db.session.turns] == [
        ("prompt", "Hello.", ""),
        ("rejection", "Use just.", ""),
        ("answer", "Red, Blue", "Which?"),
        ("shell", "ls", ""),
        ("headless", 'Say "hello" twice', ""),
    ]
    db.start("ses_b", permission='[{"permission":"plan_exit","pattern":"*","action":"deny"}]')
    db.user(RULE)
    assert [turn.kind for turn in db.read()["ses_b"].turns] == ["headless"]


def test_calls_have_their_outcomes_and_targets(db):
    db.user("Go.")
    db.agent(
        tool("bash", {"command": "a"}, exit=0),
        tool("bash", {"command": "b"}, exit=127),
        tool("bash", {"command": "c"}, "User aborted the command", exit=None),
        tool("bash", {"command": "d"}, error="[guard 0123456789ab] Never."),
        tool("edit", {"filePath": "e.py", "oldString": "x"}, error="Could not find oldString"),
        tool("apply_patch", {"patchText": "*** Begin Patch\n*** Add File: f.py\n+1"}),
        error={"name": "MessageAbortedError"},
    )
    main = db.session.main
    assert [(call.target, call.outcome) for call in main.only(Call)] == [
        *(("a", "ok"), ("b", "failed"), ("c", "interrupted"), ("d", "denied")),
        *(("e.py", "misuse"), ("f.py", "ok")),
    ]
    assert [notice.kind for notice in main.only(Notice)] == ["interruption"]


def test_our_plugins_text_is_an_injection(db):
    lesson = "[lesson 0123456789ab] Tides are in UTC."
    db.user("Go.", text(lesson, synthetic=True))
    db.agent(tool("bash", {"command": "a"}, f"out\n\n{lesson}"))
    assert [(i.line, i.event, i.text) for i in db.session.main.injections] == [
        (1, "UserPromptSubmit", lesson),
        (2, "PostToolUse", lesson),
    ]


def test_sub_agents_count_towards_their_parent_and_a_forks_copies_count_once(db):
    for name in ("ses_a", "ses_fork"):
        db.id, db.now = name, START
        db.user("Go.")
        db.agent(text("Gone."), tokens=USED | {"total": 460})  # its output includes reasoning
        db.sql.execute("UPDATE message SET id = id || session_id WHERE session_id = ?", [name])
        renamed = "id = id || session_id, message_id = message_id || session_id"
        db.sql.execute(f"UPDATE part SET {renamed} WHERE session_id = ?", [name])
    db.now += 1
    db.start("ses_fork")
    db.user("Again.")
    for child, parent in (("ses_child", "ses_a"), ("ses_grandchild", "ses_child")):
        db.start(child, parent)
        db.user(RULE)
        db.agent(text("Done."))
    read = db.read()
    assert {name: [turn.text for turn in each.turns] for name, each in read.items()} == {
        "ses_a": ["Go."],
        "ses_fork": ["Again."],
    }
    requests = [request for session in read.values() for request in session.requests]
    assert sum((r.tokens for r in requests), Tokens()) == Tokens(300, 120, 900, 70)
    assert ({r.usd for r in requests}, read["ses_a"].version) == ({0.25}, "1.19.5")
    assert len(db.read(transcripts=[read["ses_a"].path])["ses_a"].threads) == 3


def test_a_compaction_keeps_its_tail_and_its_recap_is_no_reply(db):
    db.user("First.")
    tail = db.user("Second.")
    db.message("user", {"type": "compaction", "auto": True, "tail_start_id": tail})
    db.agent(text("A recap."), summary=True)
    *_, last = db.session.main.events
    assert (type(last), last.trigger, last.kept_lines) == (Compaction, "auto", (2,))


def test_a_reverted_turn_is_never_a_lesson_though_history_keeps_its_cost(db, project):
    db.user("Hello.")
    regretted = db.user(RULE)
    db.agent(text("Understood."))
    assert offered(project)[0]["evidence"][0]["speaker"] == "owner"
    db.sql.execute("UPDATE session SET revert = ?", [json.dumps({"messageID": regretted})])
    assert [turn.stands for turn in db.session.turns] == [True, False]
    db.sql.execute("UPDATE session SET revert = NULL")
    assert [turn.stands for turn in db.session.turns] == [True, True]
    db.sql.execute("DELETE FROM message WHERE id >= ?", [regretted])
    assert [turn.stands for turn in db.session.turns] == [True, True]
    assert "is shorter" in db.warnings[0]
    for words in ("Instead.", "And then."):
        db.user(words)
        assert [turn.text for turn in db.session.turns if not turn.stands] == [RULE]
    assert (len(db.session.requests), db.warnings) == (1, [])
    assert not any(each["n"] for each in offered(project))


def test_deleting_a_message_repeats_none_of_the_later_ones(db):
    _, deleted, _ = db.user("One."), db.user("Two."), db.user("Three.")
    db.agent(text("Done."))
    db.read()
    db.sql.execute("DELETE FROM message WHERE id = ?", [deleted])
    session = db.session
    assert [turn.text for turn in session.turns] == ["One.", "Two.", "Three."]
    assert len(session.requests) == 1


def test_a_quote_is_cited_by_its_message_and_checked_later(db, project):
    db.user("Hello.")
    db.agent(text("Hello."))
    db.user(RULE)
    (found,) = offered(project)
    assert [each["line"] for each in found["evidence"]] == [3]
    project.run("apply", "1")
    db.sql.execute("UPDATE part SET time_updated = 1")
    db.user("More.")
    project.run("check")
    db.sql.execute("UPDATE part SET data = replace(data, 'linter', 'tests')")
    assert "is not on line 3" in project.run("check", status=1).output


def test_the_nonce_finds_a_running_session(db, project):
    db.user(RULE)
    project.run("init")
    command = project.root / ".opencode/commands/reflect.md"
    db.user(command.read_text().split("---\n")[2].replace("$ARGUMENTS", "--all"))
    nonce = project.run("nonce").stdout.strip()
    db.agent(tool("bash", {"command": "reflect-build nonce"}, nonce, exit=0))
    (horizon,) = project.json("sweep", "--nonce", nonce)["horizon"]
    assert (horizon["control"], horizon["visible"]) == ("nonce", 2)
    assert db.session.turns[1].text == "/reflect --all"


def test_only_a_changed_session_is_read_again_and_a_deleted_one_stays(db, monkeypatch):
    db.user("One.")
    db.start("ses_b")
    db.user("Two.")
    db.read()
    read, whole = [], history.read_session
    monkeypatch.setattr(history, "read_session", lambda f: read.append(f.id) or whole(f))
    db.sql.execute("UPDATE session SET title = 'Renamed' WHERE id = 'ses_b'")
    assert (db.read()["ses_b"].title, read) == ("Renamed", ["ses_b"])
    db.sql.execute("DELETE FROM session WHERE id = 'ses_a'")
    assert {name: each.gone for name, each in db.read().items()} == {"ses_a": True, "ses_b": False}


def test_it_reads_three_tables_writes_nothing_and_sees_no_unfinished_write(db, monkeypatch):
    db.user("Committed.")
    db.sql.execute("BEGIN IMMEDIATE")
    db.user("Not yet.")
    tables, connect = set(), sqlite3.connect

    def note(action, table, *_):
        tables.update([table] if action == sqlite3.SQLITE_READ else [])
        return sqlite3.SQLITE_OK

    def watched(address, *rest, **options):
        connection = connect(address, *rest, **options)
        connection.set_authorizer(note if "opencode.db" in str(address) else None)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert [turn.text for turn in db.session.turns] == ["Committed."]
    db.sql.commit()
    db.sql.close()
    before = db.path.read_bytes()
    assert len(db.session.turns) == 2
    assert (list(db.path.parent.iterdir()), db.path.read_bytes()) == ([db.path], before)
    assert tables == {"sqlite_master", "session", "message", "part"}


@pytest.mark.parametrize("fault", ["locked", "not a database", "malformed"])
def test_a_locked_or_damaged_database_is_one_message(db, project, monkeypatch, fault):
    monkeypatch.setattr(store, "WAIT_S", 0)
    (other := project.transcript()).user("Hello.")
    project.install(other)
    db.user("Hello there.")
    db.read()
    if fault == "locked":
        db.sql.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE; DELETE FROM part")
    else:
        db.sql.close()
        db.path.write_bytes(db.path.read_bytes()[:5000] if fault == "malformed" else b"x" * 500)
    assert [session.gone for session in db.read().values()] == [False, False]
    (warning,) = db.warnings
    assert warning.startswith(f"{db.path}: ")
    assert fault in warning
    assert fault in project.run("sessions", "--transcripts", db.path, status=1).stderr


def test_a_bad_row_costs_one_message_and_a_wordless_unknown_part_is_quiet(db):
    db.user("One.", {"type": "confetti"})
    db.insert("part", "prt_x", db.id, 0, 0, "{oops", db.user("Two."))
    db.user("Three.", {"type": "dictation", "text": "Four."})
    session = db.session
    assert [turn.text for turn in session.turns] == ["One.", "Three."]
    assert ([d.line for d in session.diagnostics], len(session.unknown)) == ([2, 3], 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_reads_as_the_database_does(db, tmp_path, encoding):
    db.user("Café.")
    db.agent(tool("bash", {"command": "a"}, "No.", exit=1))
    (folder := tmp_path / "exports").mkdir()
    (folder / "other.json").write_text('{"info": {"title": "An API"}}')
    content = f"Exporting session: ses_a\n{db.export()}"
    (file := folder / "session-a.json").write_text(content, encoding, newline="\r\n")
    expected = db.session.main.events, db.session.requests
    for named in (file, folder, db.path, db.path.parent):
        (session,) = db.read(transcripts=[named]).values()
        assert ((session.main.events, session.requests), db.warnings) == (expected, [])
    file.write_text(content[:300])
    assert not db.read(transcripts=[folder])
    assert db.warnings[0].startswith(f"{file}: cannot be read as OpenCode's")


def test_a_bad_column_costs_no_session(db):
    db.user("One.")
    db.start("ses_b")
    db.user("Two.")
    db.sql.execute("UPDATE session SET title = x'ff', time_created = 'x' WHERE id = 'ses_b'")
    assert {name: s.title for name, s in db.read().items()} == {"ses_a": "ses_a", "ses_b": "Two."}


def test_a_bad_page_costs_only_its_session_and_takes_nothing_back(db):
    db.sql.execute("CREATE INDEX by_session ON part (session_id)")
    db.sql.execute("CREATE INDEX by_message ON part (message_id)")
    for n in range(3):
        db.user(f"Turn {n}. {'tide ' * 700}")  # a page each
    db.read()
    db.start("ses_b")
    db.user(f"Later. {'tide ' * 700}")
    db.sql.close()
    data = bytearray(db.path.read_bytes())
    page = data.index(b"Turn 1.") // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    db.path.write_bytes(data)
    sessions = db.read()
    assert [turn.taken_back for turn in sessions["ses_a"].turns] == [False] * 3
    assert len(sessions["ses_b"].turns) == 1
    (warning,) = db.warnings
    assert "ses_a.jsonl: cannot be read as OpenCode's: database disk image is malformed" in warning


def test_the_files_that_its_settings_list_are_its_rules(db, project):
    db.user("Hello.")
    for name in "style", "unused":
        (project.root / f"{name}.md").write_text(f"Never run `make {name}`.\n")
    listed = '"sty*.md", "/x.md", "../*/*.md", "https://example.com/a.md", ""\n// "unused.md"\n'
    settings = f'{{"$schema": "https://example.com/config.json", "instructions": [{listed}]}}'
    (project.root / "opencode.jsonc").write_text(settings)
    (rule,) = project.json("rules")["rules"]
    assert (rule["file"], rule["agents"], rule["is_always_on"]) == ("style.md", ["opencode"], True)
