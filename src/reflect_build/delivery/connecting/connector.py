"""Connecting and disconnecting: the ledger changes, and each file is made to agree with it."""

import contextlib
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from reflect_build.delivery.connecting import entries, hook_settings
from reflect_build.delivery.connecting.files import UNCHANGED, Files
from reflect_build.delivery.connecting.ledger import Connection, Part, ledger_file, read_ledger
from reflect_build.delivery.connecting.places import (
    exclude_parts,
    hooks_part,
    is_tracked,
    skill_parts,
)
from reflect_build.delivery.trust import distrust, home_of, trust
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path

_EXCLUDED = "\n# reflect-build connect\n{}\n"


class Change(NamedTuple):
    path: Path
    action: str  # create, change or delete
    kind: str  # a part's, or launcher


class Connector:
    def __init__(self, settings: Settings, *, share: bool) -> None:
        self._settings, self._share = settings, share
        self._root = str(settings.root)
        self._ledger, self._files = read_ledger(), Files()
        self._kinds: dict[Path, str] = {}
        self.left: list[Path] = []  # that hold something of ours, but are the team's or edited

    @property
    def connections(self) -> list[Connection]:
        """This project's, in any of its worktrees."""
        home = home_of(self._root)
        return [each for each in self._ledger.connections if home_of(each.root) == home]

    @property
    def changes(self) -> list[Change]:
        before, after = self._files.before, self._files.after
        return [
            Change(
                path,
                "create" if before[path] is None else "delete" if after[path] is None else "change",
                self._kinds[path],
            )
            for path in self._files.changed
            if path in self._kinds
        ]

    def connect(self, agents: Sequence[str], refresh: bool | None, *, plugin: bool) -> None:
        if refresh is None:
            refresh = any(each.refresh for each in self.connections)
        for agent in agents:
            old = [c for c in self._ledger.connections if (c.root, c.agent) == (self._root, agent)]
            if old and old[0].is_shared and not (self._share or plugin):
                # Asking again without --share neither takes back nor changes what was shared.
                kept = old[0].parts if self._is_intact(old[0], refresh) else ()
                self._replace(old, self._connection(agent, refresh, kept, True), settle=False)
                if kept:
                    continue
                old = self._ledger.connections[:1]
            parts = [] if plugin else self._parts(agent, old)
            self._replace(old, self._connection(agent, refresh, parts, self._share))
        self._settle_launcher()

    def disconnect(self, agents: Sequence[str]) -> None:
        for agent in agents:
            old = [each for each in self.connections if each.agent == agent]
            self._replace(old, None)
            # Whoever shared them, and even if the ledger was lost.
            for share in (False, True) if self._share else (False,):
                with contextlib.suppress(ReflectError):
                    part = hooks_part(self._settings, agent, share=share)
                    if share or not old:
                        self._settle(part, agent, is_wanted=False)
        self._settle_launcher()

    def save(self) -> None:
        made = {*map(Path, self._ledger.made), *self._files.new}
        gone = {change.path for change in self.changes if change.action == "delete"}
        there = {path for path in made - gone if path.exists()} | self._files.new
        self._ledger.made = set(map(str, there))
        record = msgspec.json.encode(self._ledger, order="deterministic").decode()
        self._files.put(ledger_file(), record if self._ledger.connections else None)
        self._files.write(made)
        if connections := self.connections:
            trust(self._settings, refresh=connections[0].refresh)
        else:
            distrust(self._settings)

    def _connection(
        self, agent: str, refresh: bool, parts: Sequence[Part], is_shared: bool
    ) -> Connection:
        return Connection(self._root, agent, sys.executable, refresh, is_shared, tuple(parts))

    def _is_intact(self, shared: Connection, refresh: bool) -> bool:
        texts = (self._files.read(Path(part.path)) or "" for part in shared.parts[:1])
        return refresh <= shared.refresh and any("reflect-build" in text for text in texts)

    def _parts(self, agent: str, old: list[Connection]) -> list[Part]:
        ours = {Path(part.path) for each in old for part in each.parts}
        parts = [hooks_part(self._settings, agent, share=self._share)]
        parts += skill_parts(self._settings, agent, ours)
        return parts if self._share else [*parts, *exclude_parts(self._settings.root, parts)]

    def _replace(self, old: list[Connection], new: Connection | None, settle: bool = True) -> None:
        others = [each for each in self._ledger.connections if each not in old]
        self._ledger.connections = [new, *others] if new else others
        wanted = new.parts if new else ()
        for each in old if settle else ():
            for part in each.parts:
                if part not in wanted:
                    self._settle(part, each.agent, is_wanted=False)
        for part in wanted if new and settle else ():
            self._settle(part, new.agent if new else "", is_wanted=True)

    def _settle(self, part: Part, agent: str, *, is_wanted: bool) -> None:
        path = Path(part.path)
        users = [each for each in self._ledger.connections if part in each.parts]
        text = self._files.read(path)
        if part.kind == "hooks":
            new = self._with_hooks(part, agent, text, users)
        elif part.kind == "exclude":
            line = _EXCLUDED.format(part.detail)
            new = (text or "").replace(line, "") if not users else text or ""
            new += line if users and line not in new else ""
            new = new if new or (text is not None and part.path not in self._ledger.made) else None
        else:
            new = self._whole(part, agent, text, is_wanted=bool(users))
        if new == text or (text is None and not is_wanted):
            return
        if not self._share and is_tracked(self._settings.root, path):
            self.left.append(path)
        else:
            self._files.put(path, new)
            self._kinds[path] = part.kind

    def _with_hooks(
        self, part: Part, agent: str, text: str | None, users: list[Connection]
    ) -> str | None:
        refresh = any(each.refresh for each in users)
        wanted = entries.hook_groups(agent, part.detail, refresh=refresh) if users else {}
        try:
            if text and re.search("[\0\udc80-\udcff]", text):
                raise ValueError("it is not UTF-8 text")
            old = hook_settings.parsed(text or "")
            kept = [*self._ledger.kept.pop(part.path, ()), *hook_settings.empty_places(old)]
            new = hook_settings.with_hooks(old, wanted, kept)
        except (ValueError, RecursionError) as error:
            cause = f"cannot be changed safely: {reason_of(error)}"
            raise ReflectError(
                cause, f"{UNCHANGED} Correct it, and try again.", part.path
            ) from error
        self._ledger.kept |= {part.path: kept} if users and kept else {}
        if new.text == old.text:
            return text
        return None if new.text == "{}\n" and part.path in self._ledger.made else new.text

    def _whole(self, part: Part, agent: str, text: str | None, *, is_wanted: bool) -> str | None:
        """A file that is all ours, unless the owner has made it theirs."""
        ours = part.detail if part.kind == "skill" else entries.script_text(agent, part.detail)
        if text is None or text.replace("\r\n", "\n") == ours:
            return (text or ours) if is_wanted else None
        if part.kind == "script" and entries.SIGNED in text:
            return ours if is_wanted else None
        if part.kind == "script" and is_wanted:
            raise ReflectError("is not ours", f"{UNCHANGED} Rename it.", part.path)
        self.left.append(Path(part.path))
        return text

    def _settle_launcher(self) -> None:
        path, pythons = real_path(entries.LAUNCHER), [c.python for c in self._ledger.connections]
        self._files.put(path, entries.launcher_text(pythons) if pythons else None)
        self._kinds[path] = "launcher"


@contextlib.contextmanager
def connector_for(settings: Settings, *, share: bool = False) -> Iterator[Connector]:
    ledger_file().parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(ledger_file().with_suffix(".lock")):
        yield Connector(settings, share=share)
