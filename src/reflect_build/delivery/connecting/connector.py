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
    project_part,
    seen_by_git,
    skill_parts,
)
from reflect_build.delivery.hook.entry import REFRESH
from reflect_build.delivery.trust import distrust, home_of, trust
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path
from reflect_build.system.git import is_tracked

_EXCLUDED = "\n# reflect-build connect\n{}\n"


class Change(NamedTuple):
    path: Path
    action: str  # create, change or delete
    kind: str  # a part's, or launcher


class Connector:
    def __init__(self, settings: Settings, *, share: bool) -> None:
        self._settings, self._share = settings, share
        self._root, self._project = str(settings.root), home_of(settings.root)
        self._refresh: bool | None = None
        self._ledger, self._files = read_ledger(), Files()
        self._kinds: dict[Path, str] = {}
        self.left: list[Path] = []  # that hold something of ours, but are the team's or edited

    @property
    def connections(self) -> list[Connection]:
        """This project's, in any of its worktrees."""
        return [each for each in self._ledger.connections if each.project == self._project]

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

    @property
    def exposed(self) -> list[Path]:
        """Personal files that git shows all the same."""
        new = (each.path for each in self.changes if each.action == "create" and not self._share)
        return seen_by_git(self._settings.root, new)

    def connect(self, agents: Sequence[str], refresh: bool | None, *, plugin: bool) -> None:
        if refresh is None:
            refresh = any(each.refresh for each in self.connections)
        self._refresh = refresh
        for each in self.connections:
            each.refresh = refresh
        for agent in agents:
            # What was shared stays, unless it is being shared anew.
            old = [
                each for each in self.connections if (each.root, each.agent) == (self._root, agent)
            ]
            old = [each for each in old if self._share or not each.is_shared]
            parts = [] if plugin else self._parts(agent, old)
            new = Connection(
                self._project, self._root, agent, sys.executable, refresh, self._share, parts
            )
            self._ledger.connections.insert(0, new)
            self._drop(old)
            for part in parts:
                self._settle(part, agent, self._root)
        self._settle_launcher()

    def disconnect(self, agents: Sequence[str]) -> None:
        for agent in agents:
            self._drop([each for each in self.connections if each.agent == agent])
            # Whoever put them there, and even if the ledger was lost or the project has moved.
            if (part := project_part(self._settings.root, agent, share=self._share)) is not None:
                self._settle(part, agent, self._root)
        self._drop([each for each in self._ledger.connections if _is_deleted(Path(each.project))])
        self._settle_launcher()

    def save(self) -> None:
        made = {*map(Path, self._ledger.made), *self._files.new}
        gone = {change.path for change in self.changes if change.action == "delete"}
        there = {path for path in made - gone if path.exists()} | self._files.new
        self._ledger.made = set(map(str, there))
        record = msgspec.json.encode(self._ledger, order="deterministic").decode()
        self._files.put(ledger_file(), record if self._ledger.connections else None)
        self._files.write(made)
        if not self.connections:
            distrust(self._settings)
        elif self._refresh is not None:
            trust(self._settings, refresh=self._refresh)

    def _parts(self, agent: str, old: list[Connection]) -> list[Part]:
        root, ours = self._settings.root, {part.path for each in old for part in each.parts}
        parts = []
        if self._share or not self._is_shared_already(agent):
            parts.append(hooks_part(self._settings, agent, share=self._share))
        # A skill that `init` or the team put there is not ours to change or remove.
        skill = skill_parts(root, agent, share=self._share)
        parts += [p for p in skill if p.path in ours or self._files.read(Path(p.path)) is None]
        return parts if self._share else [*parts, *exclude_parts(root, parts)]

    def _is_shared_already(self, agent: str) -> bool:
        part = project_part(self._settings.root, agent, share=True)
        text = (self._files.read(Path(part.path)) or "") if part else ""
        flags = [REFRESH] if self._refresh else []
        return entries.SIGNED in text or entries.hook_command(agent, "project", *flags) in text

    def _drop(self, old: list[Connection]) -> None:
        dropped = set(map(id, old))
        self._ledger.connections = [c for c in self._ledger.connections if id(c) not in dropped]
        for each in old:
            for part in each.parts:
                if not self._users(part) or part.kind == "hooks":
                    self._settle(part, each.agent, each.root)

    def _users(self, part: Part) -> list[Connection]:
        return [each for each in self._ledger.connections if part in each.parts]

    def _settle(self, part: Part, agent: str, root: str) -> None:
        path, users = Path(part.path), self._users(part)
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
        if new == text:
            return
        if not self._share and is_tracked(Path(root), path):
            self.left.append(path)
        else:
            self._files.put(path, new)
            self._kinds[path] = part.kind

    def _with_hooks(
        self, part: Part, agent: str, text: str | None, users: list[Connection]
    ) -> str | None:
        if not users and entries.LAUNCHER not in (text or ""):
            return text
        refresh = any(each.refresh for each in users)
        wanted = entries.hook_groups(agent, part.detail, refresh=refresh) if users else {}
        try:
            if text and re.search("[\0\udc80-\udcff]", text):
                raise ValueError("it is not UTF-8 text")
            old = hook_settings.parsed(text or "")
            kept = [*self._ledger.kept.pop(part.path, ()), *hook_settings.empty_places(old)]
            kept += [""] if text == "" else []
            new = hook_settings.with_hooks(old, wanted, kept)
        except (ValueError, RecursionError) as error:
            cause = f"cannot be changed safely as JSON: {reason_of(error)}"
            raise ReflectError(
                cause, f"{UNCHANGED} Correct it, and try again.", part.path
            ) from error
        self._ledger.kept |= {part.path: kept} if users and kept else {}
        if new.text == old.text:
            return text
        if new.text != "{}\n":
            return new.text
        return None if part.path in self._ledger.made else "" if "" in kept else new.text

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


def _is_deleted(project: Path) -> bool:
    """And not on a drive that is unplugged."""
    return not project.exists() and any(project.parent.glob("*"))


@contextlib.contextmanager
def connector_for(settings: Settings, *, share: bool = False) -> Iterator[Connector]:
    ledger_file().parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(ledger_file().with_suffix(".lock")):
        yield Connector(settings, share=share)
