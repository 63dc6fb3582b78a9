"""Something written down, with a signature of what it should prevent."""

import re
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from reflect_build.text.plain import one_line

SignatureKind = Literal["error", "correction", "command", "edit", "before"]
_KINDS: dict[str, SignatureKind] = {kind: kind for kind in get_args(SignatureKind)}
_WRITTEN = re.compile(r"(error|correction|command)(?: in ([\w.+-]+(?:, ?[\w.+-]+)*))?:(.*)")
_UNSCOPED = re.compile(r"(edit(?=:)|before(?= .+:))():?(.*)")
_PROGRAM = r"[\w./~]"


class Signature(Struct, frozen=True):
    """An error that a tool prints, a correction that the owner repeats, or an agent's call."""

    kind: SignatureKind
    text: str
    scopes: tuple[str, ...] = ()  # only a session that used one of these could have hit it

    @classmethod
    def parse(cls, written: str) -> "Signature":
        """`error in pytest, uv: text`. Anything with no kind in front is an error's text."""
        written = one_line(written)
        parts = _WRITTEN.fullmatch(written) or _UNSCOPED.fullmatch(written)
        kind, scopes, text = parts.groups() if parts else ("error", "", written)
        if not re.search(r"\w" if kind == "edit" else r"[^\W\d_]{2}", text):
            raise ValueError("a signature needs words to look for")
        if kind == "command" and not re.match(rf"\s*{_PROGRAM}", text):
            raise ValueError("a command starts with its program, as in `git commit --no-verify`")
        if kind == "before" and not re.match(rf" {_PROGRAM}.*?: {_PROGRAM}", text):
            raise ValueError("it takes two commands, as in `before git commit: pytest`")
        return cls(_KINDS[kind], text.strip(), tuple(re.findall(r"[^, ]+", (scopes or "").lower())))

    @property
    def can_guard(self) -> bool:
        """It is known before the call is made."""
        return self.kind in ("command", "edit", "before")

    def __str__(self) -> str:
        if self.kind == "before":
            return f"before {self.text}"
        where = f" in {', '.join(self.scopes)}" if self.scopes else ""
        return f"{self.kind}{where}: {self.text}"


class Fix(Struct, frozen=True, kw_only=True):
    page: str  # relative to the wiki
    line: int
    claim: str
    signature: Signature
    since: datetime
    dated_by: str
    issue: str = ""  # the heading of its register entry
    is_open: bool = False  # a known issue that nobody has said is fixed
    is_private: bool = False  # its page is
