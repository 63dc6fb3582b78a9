"""Reading an agent's own settings, to learn where they send text."""

import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from reflect_build.agents.recipes import Json, UnusableError
from reflect_build.records.problems import reason_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact

SYSTEM_FOLDER = Path(
    {"darwin": "/Library/Application Support", "win32": "C:/ProgramData"}.get(sys.platform, "/etc")
)
_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = regex(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = regex(rf"{_STRING}|,(?=\s*[]}}])")
_SECRET_KEY = regex(
    r"(?i)(api.?key|access.?key|token|secret|password|authorization)$|^(http_)?headers$|^key$"
)
_REFERENCE = regex(r"\{(env|file):[^}]+\}")


def managed(*names: str) -> Path:
    """An administrator's file."""
    return SYSTEM_FOLDER.joinpath(*names)


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError as error:
        raise _unreadable(path, error) from error


def settings_in(path: Path) -> Json:
    return parsed(text_of(path), path)


def parsed(text: str, source: Path) -> Json:
    """TOML, or JSON with comments. What cannot be read might name a provider, so it is fatal."""
    try:
        if source.suffix == ".toml":
            return tomllib.loads(text)
        return dict(json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        raise _unreadable(source, error) from error


def _unreadable(path: Path, error: Exception) -> UnusableError:
    return UnusableError(
        f"was not used, because {path} cannot be read ({reason_of(error)}), so its provider is"
        " unknown. Correct that file."
    )


def at(settings: object, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def merged(*layers: Json) -> Json:
    """Later ones win, key by key."""
    whole: Json = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(whole.get(key), dict)
            whole[key] = merged(whole[key], value) if both else value
    return whole


def without_secrets(settings: Json, is_header: bool = False) -> Json:
    """Without whatever may be a credential, written out. A reference to one stays."""
    kept = {}
    for key, value in settings.items():
        is_suspect = is_header or bool(_SECRET_KEY.search(key))
        if key.startswith("env_"):  # it names variables
            kept[key] = value
        elif isinstance(value, dict):
            kept[key] = without_secrets(value, is_suspect)
        elif not _is_secret(value, is_suspect):
            kept[key] = value
    return kept


def _is_secret(value: object, is_suspect: bool) -> bool:
    text = " ".join(map(str, value)) if isinstance(value, list) else value
    if not isinstance(text, str) or not text or _REFERENCE.search(text):
        return False
    return is_suspect or redact(text) != text or bool(re.search(r"://[^/]*@|://.*\?", text))


def named(provider: str, url: object) -> str:
    """With the server's address, if one is set, but no password or path."""
    host = urlsplit(str(url or "")).netloc.rpartition("@")[2]
    return f"the server at {host}, set up for {provider}" if host else provider


def refuse_other_routes(own: Json, files: Iterable[Path], route: Callable[[Json], object]) -> None:
    """A project's settings are never loaded, but they may be how its owner keeps it private."""
    for file in files:
        if route(merged(own, settings_in(file))) != route(own):
            raise other_route(file)


def other_route(file: Path) -> UnusableError:
    return UnusableError(
        f"was not used, because {file} chooses another provider or login than your own settings"
        " do. Use /reflect in a session, or make that choice in your own settings."
    )
