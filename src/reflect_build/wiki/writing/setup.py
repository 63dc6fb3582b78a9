"""`init`: a wiki to write to, and the skill that lets the owner's agent do the reflecting."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from reflect_build.agents.table import AGENTS
from reflect_build.records.clock import Stamp
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path
from reflect_build.wiki.rules import skill_body
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.edits import Edits
from reflect_build.wiki.writing.writer import Change, open_writer, read_if_present

# Of the files that earlier releases installed, which are ours to replace while they are unedited.
_EARLIER_SKILLS = ("7af1ca513dcd58c4", "bdf729b442aa2097")


def skill_files(only: str = "") -> Iterator[tuple[str, str]]:
    for skill in filter(None, (a.our_skill for a in AGENTS.values() if only in ("", a.name))):
        yield from ((path, text.replace("BODY", skill_body())) for path, text in skill.files)


def set_up(settings: Settings) -> tuple[list[Path], list[Path]]:
    """The files written, and the skill files kept because they differ from ours."""
    with open_writer(settings) as writer:
        stamp = Stamp.fresh()
        edits = Edits(Wiki.of(settings), stamp)
        edits.start_wiki()
        changes = {change.path: change for change in edits.changes}
        kept = []
        for name, text in skill_files():
            path = real_path(settings.root / name)
            existing = read_if_present(path)
            plain = (existing or b"").replace(b"\r\n", b"\n")
            if existing is None or hashlib.sha256(plain).hexdigest().startswith(_EARLIER_SKILLS):
                changes.setdefault(path, Change(path, existing, text.encode()))
            elif plain != text.encode():
                kept.append(path)
        if changes:
            writer.commit(list(changes.values()), stamp)
    return list(changes), kept
