"""What the hook remembers. Each fact is a file, so that calls at the same time need no lock."""

import json
import os
import time
import zlib

from reflect_build.delivery.trust import hooks_folder

KEPT_FOR_S = 30 * 86_400


class Facts:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.names = set(os.listdir(folder)) if os.path.isdir(folder) else set()

    def add(self, name: str) -> bool:
        """False if it was known, or another call has just added it."""
        if name in self.names:
            return False
        self.names.add(name)
        os.makedirs(self.folder, 0o700, exist_ok=True)
        try:
            os.close(os.open(os.path.join(self.folder, name), os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        return True

    def drop(self, opening: str) -> bool:
        """All whose names start so. False if there was none, or another call was quicker."""
        was_there = False
        for name in [name for name in self.names if name.startswith(opening)]:
            self.names.remove(name)
            try:
                os.remove(os.path.join(self.folder, name))
            except FileNotFoundError:
                continue
            was_there = True
        return was_there

    def append(self, name: str, text: str) -> None:
        self.names.add(name)
        _append(self.folder, name, text)

    def text(self, name: str) -> str:
        try:
            with open(os.path.join(self.folder, name), encoding="utf-8") as file:
                return file.read()
        except FileNotFoundError:
            return ""

    def age_s(self, name: str) -> float:
        try:
            return time.time() - os.path.getmtime(os.path.join(self.folder, name))
        except FileNotFoundError:
            return float("inf")


def mark_of(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def of_session(session: str) -> Facts:
    return Facts(os.path.join(hooks_folder(), "sessions", _file_name(session)))


def is_first_to_hear(session: str, event: str, via: str) -> bool:
    """A plugin and `connect` may both be given an event. The first to write it down answers."""
    folder, mark = of_session(session).folder, mark_of(event)
    _append(folder, "heard", f"\n{mark} {via}")
    with open(os.path.join(folder, "heard"), "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 8_000))
        lines = file.read().decode(errors="replace").split("\n")
    return next((line for line in lines if line.startswith(f"{mark} ")), via).endswith(via)


def log_firings(session: str, lines: list[dict[str, str]]) -> None:
    now = {"ts": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "session": session}
    text = "".join(f"{json.dumps(now | line)}\n" for line in lines)
    _append(os.path.join(hooks_folder(), "firings"), f"{_file_name(session)}.jsonl", text)


def sessions_remembered() -> set[str]:
    logs = Facts(os.path.join(hooks_folder(), "firings")).names
    others = Facts(os.path.join(hooks_folder(), "sessions")).names
    return {name.removesuffix(".jsonl") for name in logs} | others


def forget_session(session: str) -> None:
    _remove_facts(session)
    log = os.path.join(hooks_folder(), "firings", f"{_file_name(session)}.jsonl")
    if os.path.exists(log):
        os.remove(log)


def forget_old_contexts() -> None:
    """The firings stay, as part of history."""
    sessions = Facts(os.path.join(hooks_folder(), "sessions"))
    for name in sessions.names:
        if sessions.age_s(name) > KEPT_FOR_S:
            _remove_facts(name)


def _remove_facts(session: str) -> None:
    from shutil import rmtree

    rmtree(of_session(session).folder, ignore_errors=True)


def _file_name(session: str) -> str:
    plain = "".join(c for c in session[:100] if c.isascii() and (c.isalnum() or c in "-_"))
    return plain if plain == session else f"{plain[:80]}_{mark_of(session)}"


def _append(folder: str, name: str, text: str) -> None:
    """One write, which no other can split."""
    os.makedirs(folder, 0o700, exist_ok=True)
    with open(os.path.join(folder, name), "ab", buffering=0) as file:
        file.write(text.encode())
