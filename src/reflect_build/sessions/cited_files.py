"""Finding the file that a finding cites by name, without reading any session."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from reflect_build.agents.files import safe_id
from reflect_build.agents.stores import transcript_stamp
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.sessions.discovery import candidate_files, identify
from reflect_build.sessions.history import History
from reflect_build.settings.resolve import Settings


class SourceFiles:
    def __init__(self, settings: Settings, warnings: list[Diagnostic]) -> None:
        for flag, paths in (("--transcripts", settings.transcripts), ("--events", settings.events)):
            for missing in (path for path in paths if not path.exists()):
                raise ReflectError("no such file or folder", f"Check the {flag} path.", missing)
        self._settings = settings
        self._warnings = warnings

    def named(self, name: str, session: str) -> list[Path]:
        """A digest remembers a transcript that was read from an unusual place."""
        plain = name.removesuffix(".zst")  # Codex compresses a rollout, and expands it to resume
        found = [*self._by_name.get(plain, ()), *self._by_name.get(f"{plain}.zst", ())]
        found = [path for path in found if session in path.parts] or found
        if not found and not self._settings.transcripts:
            found = self._remembered.get((session, name), [])
        return sorted(path for path in set(found) if transcript_stamp(path))

    def exists(self, name: str, session: str) -> bool | None:
        """Unknown if only `--transcripts` was searched, and no digest says where else to look."""
        if self.named(name, session):
            return True
        places = self._remembered.get((session, name), [])
        if self._settings.transcripts and not places:
            return None
        return any(map(transcript_stamp, places))

    def is_of(self, path: Path, session: str) -> bool:
        """Two sessions' files can share a name, and a shared log is cut short as it grows."""
        if session in path.stem or session in path.parts:
            return True
        file = identify(str(path))
        return file is not None and safe_id(file.session_id) == session

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in candidate_files(self._settings):
            found[path.name].append(path)
        return found

    @cached_property
    def _remembered(self) -> dict[tuple[str, str], list[Path]]:
        found = defaultdict(list)
        history = History(self._settings.history, self._warnings)
        for digest in history.digests():
            for path in map(Path, digest.header.stamps):
                found[digest.header.id, path.name].append(path)
        return found
