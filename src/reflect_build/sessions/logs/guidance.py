"""Reading agent-ways logs, in which every value is a string, and the ways that they name."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from reflect_build.agents.jsonl import JsonLines
from reflect_build.records.clock import NOT_A_TIME, parse_time
from reflect_build.records.logs import GuidanceEvent, Way
from reflect_build.records.problems import Diagnostic, skipped_line
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import read_small
from reflect_build.text.encoding import text_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import printable, shorten
from reflect_build.text.redact import keep, redact

KINDS: dict[str, Literal["fired", "redisclosed", "near miss", "gated", "suppressed"]] = {
    "way_fired": "fired",
    "way_redisclosed": "redisclosed",
    "way_nearmiss": "near miss",
    "way_keyword_gated": "gated",
    "way_suppressed": "suppressed",
}
_SCORES = ("fire_score", "prob_en", "prob_multi", "score_en", "score_multi")
_CRITERIA = (
    "description",
    "pattern",
    "commands",
    "files",
    "trigger",
    "vocabulary",
    "scope",
    "refire",
    "embed_threshold",
)
_WAY_ID = regex(r"\w[\w.-]*(?:/\w[\w.-]*)*")
_WAY_LIMIT = 12_000


def stored_logs(settings: Settings) -> list[Path]:
    """Both places were written for a time. Archives come first, oldest first."""
    folders = (settings.homes["claude"] / "stats", settings.ways_state)
    names = ("events-*.jsonl.gz", "events.jsonl")
    theirs = (path for folder in folders for name in names for path in sorted(folder.glob(name)))
    return [*theirs, *firing_logs(settings)]


def firing_logs(settings: Settings) -> list[Path]:
    """Our hook keeps one for each session, under its id."""
    return sorted(settings.history.with_name("hooks").glob("firings/*.jsonl"))


def read_guidance(path: Path, problems: list[Diagnostic]) -> Iterator[GuidanceEvent]:
    for number, line in JsonLines(dict[str, object]).read(path, problems):
        kind = KINDS.get(str(line.get("event")))
        if kind is None:
            continue  # starts, checks and judge calls say nothing about why a way fired
        at, way, session = parse_time(line.get("ts")), _text(line.get("way")), line.get("session")
        if at is None or not way or not isinstance(session, str):
            is_unread = at is None and line.get("ts")
            why = f"`ts` {NOT_A_TIME}" if is_unread else "it lacks `ts`, `way` or `session`"
            problems.append(skipped_line(path, number, why))
            continue
        trigger = _text(line.get("trigger"))
        yield GuidanceEvent(
            path=str(path),
            line=number,
            at=at,
            kind=kind,
            session=session,
            project=str(line.get("project") or ""),
            way=way,
            trigger=trigger,
            matched_span=None
            if trigger.startswith("semantic")
            else _text(line.get("matched_span")) or None,
            score=max(_numbers(line.get(name) for name in _SCORES), default=None),
            lesson=_lesson_in(line),
            call=_text(line.get("call")),
        )


def _lesson_in(line: dict[str, object]) -> Way | None:
    criteria = {name: _text(line.get(name)) for name in ("triggers", "page")}
    return Way(criteria, keep(str(line["words"]), _WAY_LIMIT)) if "words" in line else None


def read_way(way: str, settings: Settings) -> Way | None:
    """From the project's ways, else the user's. An id from a log is never trusted as a path."""
    if not _WAY_ID.fullmatch(way):
        return None
    project = settings.root
    for root in (project / ".claude/ways", settings.homes["claude"] / "hooks/ways"):
        file = root / way / f"{way.rpartition('/')[2]}.md"
        try:
            is_inside = file.resolve().is_relative_to(project) or not root.is_relative_to(project)
            text = printable(text_of(read_small(file), "replace")) if is_inside else None
        except (OSError, RuntimeError):
            continue
        if text is not None:
            # Read line by line, as agent-ways does: an unquoted regex need not be valid YAML.
            head = re.match(r"(?s)---\n(.*?)\n---", text)
            fields = dict(re.findall(r"(?m)^(\w+):[ \t]*(.+)$", head[1] if head else ""))
            criteria = {name: _text(fields[name]) for name in _CRITERIA if name in fields}
            return Way(criteria, keep(text[head.end() if head else 0 :], _WAY_LIMIT))
    return None


def _numbers(values: Iterable[object]) -> Iterator[float]:
    for value in values:
        try:
            number = float(str(value))
        except ValueError:
            continue  # absent, or "" for a score that was not computed
        if math.isfinite(number):
            yield number


def _text(value: object) -> str:
    return shorten(redact(value), 300) if isinstance(value, str) else ""
