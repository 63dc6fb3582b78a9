"""OpenCode stores a command or a skill as its text, with no mark. It is known by how it opens."""

import contextlib
import os
from pathlib import Path

from reflect_build.text.encoding import text_of
from reflect_build.text.patterns.lazy import regex

_BUILT_IN = ("Create or update `AGENTS.md` for this repository.\n\nThe goal is",)
_FILES = ("command*/**/*.md", "skill*/*/SKILL.md")
_OPENING = regex(r"(?s)(?>(?:---\n.*?\n---\n)?)\s*+((?:(?!!`)[^$]){20,200})")


def template_openings(project: str) -> tuple[str, ...]:
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    folders = (own, *(Path(project, name) for name in (".opencode", ".claude", ".agents")))
    found = list(_BUILT_IN)
    with contextlib.suppress(OSError, ValueError):
        for file in (file for folder in folders for each in _FILES for file in folder.glob(each)):
            with contextlib.suppress(OSError, ValueError):
                text = text_of(file.read_bytes()).replace("\r\n", "\n") if file.is_file() else ""
                found += [opening[1].strip()] if (opening := _OPENING.match(text)) else []
    return tuple(found)
