"""A chat does not say who wrote a prompt, but the terminal logs each one that is typed."""

import json
from functools import lru_cache
from pathlib import Path

from reflect_build.agents.jsonl import strings_in, whole_document
from reflect_build.system.unchanged import stamp_of


def typed_beside(chat: Path) -> frozenset[str] | None:
    """The logged prompts and their sessions' ids. None for a chat that was copied without them."""
    log = chat.parent.parent / "logs.json"
    if stamp := stamp_of(log):
        return _entries(log, stamp)
    return frozenset() if log.with_suffix("").is_dir() else None


@lru_cache(maxsize=4)
def _entries(log: Path, _stamp: object) -> frozenset[str] | None:
    try:
        return frozenset(strings_in(json.loads(whole_document(log))))
    except (OSError, ValueError, RecursionError):
        return None
