"""OpenCode's database and its export, as a `Store`. Line N of a session is its Nth message.

The database also holds credentials. Only `session`, `message` and `part` are ever queried.
"""

import contextlib
import os
import re
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import msgspec

from reflect_build.agents.jsonl import JsonLines, whole_document
from reflect_build.agents.opencode.schema import Header
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.system.unchanged import FileStamp, stamp_of
from reflect_build.text.encoding import encoding_of
from reflect_build.text.patterns.lazy import regex

WAIT_S = 2.0  # for a lock
_USUAL_NAME = regex(r"opencode.*\.db")
_EXPORT = regex(r'\W*(?:Exporting session: \w+\s*)?\{\s*"info"\s*:\s*\{.*?"ses_', re.DOTALL)
_CHANGES = "SELECT count(*), sum(time_updated % 1000000000) FROM {} WHERE session_id = ?"
_MESSAGES = (
    "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
)
_PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_DAMAGE = (OSError, ValueError, IndexError, RecursionError, sqlite3.Error, msgspec.DecodeError)


class _Export(msgspec.Struct):
    info: Header
    messages: list[Any]


class _Member(NamedTuple):
    header: Header
    stamp: FileStamp


# By file, with its state when it was listed. None: it could not be read.
_listed: dict[str, tuple[object, dict[str, _Member] | None]] = {}


def holds_sessions(file: str) -> bool:
    with contextlib.suppress(OSError):
        head = _head(file)
        if head.startswith("SQLite format 3\0") or _EXPORT.match(head):
            return True
    return bool(_USUAL_NAME.fullmatch(Path(file).name))


def members(file: str) -> list[str]:
    state = _state_of(file)
    try:
        found = _members(file)
    except _DAMAGE as error:
        _listed[file] = state, None
        raise unreadable(file, error) from error
    _listed[file] = state, found
    return list(found)


def unreadable(path: str, error: Exception) -> ReflectError:
    advice = "Run again when it is free." if "locked" in str(error) else "Check the file."
    cause = f"cannot be read as OpenCode's: {reason_of(error)}"
    return ReflectError(cause, f"{advice} History keeps what was read before.", path)


def stamp(member: str) -> FileStamp | None:
    try:
        found = _member(member)
    except _DAMAGE:  # so it is not known to have gone
        return stamp_of(Path(member).parent)
    return found.stamp if found else None


def header_of(member: str) -> Header | None:
    with contextlib.suppress(*_DAMAGE):
        if holds_sessions(str(Path(member).parent)) and (found := _member(member)):
            return found.header
    return None


def lines(member: str) -> Iterator[tuple[int, bytes]]:
    try:
        if (found := _member(member)) is None:
            raise FileNotFoundError("the session was deleted")
        yield from enumerate(_messages(str(Path(member).parent), found.header.id), 1)
    except _DAMAGE as error:
        raise OSError(reason_of(error)) from error


def _member(path: str) -> _Member | None:
    """While OpenCode writes, the listing is soon out of date, and one session is asked for."""
    file = path.rpartition(os.sep)[0]
    state, listing = _listed.get(file, (None, None))
    if state != _state_of(file):
        listing = _members(file, only=path)
    if listing is None:
        raise OSError("it is damaged or locked")
    return listing.get(path)


def _members(file: str, only: str = "") -> dict[str, _Member]:
    def path_of(session: str) -> str:
        return f"{file}{os.sep}{quote(session, safe='')}.jsonl"

    if export := _export(file):
        return {path_of(export.info.id): _Member(export.info, stamp_of(file) or (0, 0))}
    found = {}
    with _snapshot(file) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if "part" not in tables and not (tables and _USUAL_NAME.fullmatch(Path(file).name)):
            return {}  # another program's, or just made
        wanted = ("WHERE id = ?", [unquote(Path(only).stem)]) if only else ("", [])
        for row in database.execute(f"SELECT * FROM session {wanted[0]}", wanted[1]):
            messages, parts = (_changes(database, each, row["id"]) for each in ("message", "part"))
            header = _header(dict(row))
            changes = zlib.crc32(msgspec.json.encode((header, messages, parts)))
            if messages[0]:
                found[path_of(header.id)] = _Member(header, (messages[0] + parts[0], changes))
    return found


def _changes(database: sqlite3.Connection, table: str, session: str) -> tuple[int, int]:
    try:
        return tuple(database.execute(_CHANGES.format(table), [session]).fetchone())
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
            raise
        return 1, -1  # a bad page, which reading this one session will report


def _header(row: dict[str, Any]) -> Header:
    """Columns come and go between versions, and a bad one costs no other."""
    texts = {name: value for name, value in row.items() if isinstance(value, str)}
    fields: dict[str, object] = {
        n: texts.get(n, "") for n in ("id", "directory", "title", "version")
    }
    created = row.get("time_created")
    fields["parentID"] = texts.get("parent_id")
    fields["time"] = {"created": created} if isinstance(created, int) else {}
    with contextlib.suppress(msgspec.DecodeError):
        nested = {n: msgspec.json.decode(texts.get(n) or "null") for n in ("revert", "permission")}
        return msgspec.convert(fields | nested, Header)
    return msgspec.convert(fields, Header)


def _messages(file: str, session: str) -> Iterator[bytes]:
    if export := _export(file):
        yield from (msgspec.json.encode(message) + b"\n" for message in export.messages)
        return
    with _snapshot(file) as database:
        for name, info in database.execute(_MESSAGES, [session]):
            parts = b",".join(part or b"" for (part,) in database.execute(_PARTS, [name]))
            fields = info or b"", parts, msgspec.json.encode(name)
            yield b'{"info":%b,"parts":[%b],"id":%b}\n' % fields


@contextlib.contextmanager
def _snapshot(file: str) -> Iterator[sqlite3.Connection]:
    """Without a log beside it nobody is writing, and an ordinary reader would leave one there."""
    path = Path(file).resolve()
    is_in_use = any(stamp_of(f"{path}-{log}") for log in ("wal", "journal"))
    address = f"{path.as_uri()}?mode=ro&immutable={int(not is_in_use)}"
    with contextlib.closing(sqlite3.connect(address, WAIT_S, uri=True)) as database:
        database.row_factory = sqlite3.Row
        database.text_factory = lambda text: text.decode(errors="replace")
        database.execute("BEGIN")
        yield database


def _export(file: str) -> _Export | None:
    if not _EXPORT.match(_head(file)):
        return None
    text = whole_document(Path(file))
    return JsonLines(_Export).decode(text[text.index("{") :].encode())[0]


def _head(file: str) -> str:
    with Path(file).open("rb") as stream:
        head = stream.read(1024)
    return head.decode(encoding_of(head[:4]), "replace")


def _state_of(file: str) -> object:
    return stamp_of(file), stamp_of(f"{os.path.realpath(file)}-wal")
