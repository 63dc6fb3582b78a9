"""A chat does not say who wrote a prompt, but the terminal logs each one that is typed."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import msgspec

from reflect_build.agents.jsonl import whole_document
from reflect_build.system.unchanged import stamp_of


class _Entry(msgspec.Struct, rename="camel"):
    session_id: str = ""
    message: str = ""


class TypingLog:
    def __init__(self, entries: Iterable[_Entry]) -> None:
        self._prompts: set[str] = set()  # of any session, as resuming may change the id
        self.rewound: set[str] = set()
        for entry in entries:
            self._prompts.add(_without_paths(entry.message))
            if entry.message.strip() == "/rewind":
                self.rewound.add(entry.session_id)

    def holds(self, prompt: str) -> bool:
        return _without_paths(prompt) in self._prompts


def log_beside(chat: Path) -> TypingLog | None:
    """None for a chat that was copied without it."""
    log = chat.parent.parent / "logs.json"
    if stamp := stamp_of(log):
        return _read(log, stamp)
    return TypingLog(()) if log.with_suffix("").is_dir() else None


@lru_cache(maxsize=4)
def _read(log: Path, _stamp: object) -> TypingLog | None:
    try:
        return TypingLog(msgspec.json.decode(whole_document(log), type=list[_Entry]))
    except (OSError, ValueError, msgspec.DecodeError, RecursionError):
        return None


def _without_paths(prompt: str) -> str:
    """Older versions store an `@path` as they resolved it."""
    return "".join(word for word in prompt.split() if "@" not in word)
