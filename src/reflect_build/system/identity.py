"""Who is at the keyboard, as git was told. An address is kept only as a hash."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path

from reflect_build.records.clock import Author
from reflect_build.system.git import run_git
from reflect_build.text.plain import one_line

LONGEST_NAME = 60
# What is left means nothing to Markdown, to an agent's imports or to a file system.
_MARKUP = re.compile(r"[!-&(-,/:-@\[-^`{-~]|(?<![^\W_])_|_(?![^\W_])")


def git_author(folder: Path) -> Author | None:
    """None if git has no identity here. Its guess from the login and the host is never taken."""
    name, address = (_setting(folder, field) for field in ("name", "email"))
    if not (known_by := (address or name).casefold()):
        return None
    shown = one_line(_MARKUP.sub(" ", name.partition("@")[0]))[:LONGEST_NAME].strip(" .-")
    return Author(shown or "someone", hashlib.sha256(known_by.encode()).hexdigest()[:8])


def _setting(folder: Path, field: str) -> str:
    value = os.fsencode(os.environ.get(f"GIT_AUTHOR_{field.upper()}", ""))
    value = value or run_git(folder, "config", f"user.{field}").stdout
    return unicodedata.normalize("NFC", one_line(value.decode(errors="replace")))
