"""Telling a store's files by what they hold, and reading each record by record."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from reflect_build.agents.jsonl import JsonLines
from reflect_build.records.fields import Fields, MalformedError
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.records.stores import Convention, Stores
from reflect_build.sessions.logs.stores import knowledge
from reflect_build.sessions.logs.stores.hypotheses import micro_record, pipeline_record
from reflect_build.system.disk import LARGEST_FILE, read_small
from reflect_build.text.encoding import text_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact

Reader = Callable[[Fields, str, int], object]
DOCUMENTS = (".yaml", ".yml", ".json")
SLOTS = ("outcome-observation", "signal-refresh", "post-execution", "pre-execution")


def _placeless(read: Callable[[Fields], object]) -> Reader:
    return lambda fields, _path, _line: read(fields)


# For each list in `Stores`: how to read a line, and sets of keys that give such a line away.
_LINES: dict[str, tuple[Reader, tuple[str, ...]]] = {
    "hypotheses": (
        pipeline_record,
        ("stage horizon", "formed_date", "id confidence outcome", "stage confidence"),
    ),
    "advice": (
        _placeless(knowledge.advice),
        ("rule trigger_condition", "id rule category", "id content category"),
    ),
    "signatures": (_placeless(knowledge.signature), ("expected_outcome", "outcome_stats")),
    "experiences": (_placeless(knowledge.experience), ("verbatim_anchors", "id content_path")),
    "depths": (_placeless(knowledge.depth_estimate), ("estimated actual", "estimated_depth")),
}
# The same for a document's lists, by key.
_LISTS: dict[str, tuple[str, Reader]] = {
    "micro_hypotheses": ("hypotheses", micro_record),
    "beliefs": ("beliefs", _placeless(knowledge.belief)),
    "transitions": ("transitions", _placeless(knowledge.transition)),
    "gaps": ("gaps", _placeless(knowledge.skill_gap)),
}
# A file with no sound line is still known by its name, so that its lines are reported.
KINDS_BY_NAME = {
    "pipeline.jsonl": "hypotheses",
    "pipeline-archive.jsonl": "hypotheses",
    "reasoning-bank.jsonl": "advice",
    "guardrails.jsonl": "advice",
    "pattern-signatures.jsonl": "signatures",
    "experience.jsonl": "experiences",
    "depth-calibration.jsonl": "depths",
}
_TELLING_KEY = regex(
    r'(?m)^(?:beliefs|transitions|gaps|encoding_gate|category_depth_overrides)"?:'
    r'|\b(?:micro_hypotheses|micro_hypothesis_stats)"?:'
)


def kind_of_line(line: Mapping[str, object]) -> str | None:
    keys = line.keys()
    kinds = (k for k, (_, signs) in _LINES.items() if any(set(s.split()) <= keys for s in signs))
    return next(kinds, None)


def is_document(path: Path) -> bool:
    if path.suffix == ".md":
        return path.parent.name == "conventions" and path.stem in SLOTS
    if path.suffix.lower() not in DOCUMENTS:
        return False
    with contextlib.suppress(OSError):
        return path.name == "_tree.yaml" or bool(_TELLING_KEY.search(_opening_of(path)))
    return False


def read_lines(path: Path, kind: str, problems: list[Diagnostic]) -> Stores:
    stores = Stores()
    for line, record in JsonLines(dict[str, object]).read(path, problems):
        with _skipping_malformed(path, line, problems):
            getattr(stores, kind).append(_LINES[kind][0](Fields(record, redact), str(path), line))
    return stores


def read_document(path: Path, problems: list[Diagnostic]) -> Stores:
    stores = Stores()
    if path.suffix == ".md":
        stores.conventions.append(Convention.parse(path.stem, redact(_opening_of(path))))
        return stores
    document = _load(path, problems)
    for key, (kind, read) in _LISTS.items():
        for line, item in _items(document, key, path, problems):
            with _skipping_malformed(path, line, problems):
                getattr(stores, kind).append(read(Fields(item, redact), str(path), line))
    fields = Fields(document, redact)
    with _skipping_malformed(path, 1, problems):
        stores.topics += knowledge.topics(fields.part("nodes"))
        stores.tunings.append(knowledge.tuning(fields, is_default=path.parent.name == "config"))
        if stats := fields.part("micro_hypothesis_stats"):
            stores.totals.append(knowledge.micro_totals(stats))
    return stores


def _opening_of(path: Path) -> str:
    with path.open("rb") as file:
        return text_of(file.read(LARGEST_FILE), "replace")


def _load(path: Path, problems: list[Diagnostic]) -> Any:
    """With the round-trip loader, which is as safe as the safe one and keeps line numbers."""
    from ruamel.yaml.error import MarkedYAMLError

    from reflect_build.text.yaml_limits import INVALID_YAML, LimitedYaml

    try:
        return LimitedYaml(2 * LARGEST_FILE, "rt").load(text_of(read_small(path)))
    except (OSError, *INVALID_YAML) as error:
        marked = error if isinstance(error, MarkedYAMLError) else None
        line = marked.problem_mark.line + 1 if marked and marked.problem_mark else None
        cause = shorten(redact((marked and marked.problem) or reason_of(error)), 100)
        problems.append(Diagnostic(str(path), line, f"file skipped: {cause}. Correct its YAML."))
        return None


def _items(
    document: Any, key: str, path: Path, problems: list[Diagnostic]
) -> Iterator[tuple[int, object]]:
    slots = document.get("slots") if isinstance(document, dict) else None
    for holder in (slots, document):
        marks: Any = holder
        items: Any = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(items, list):
            marks = items
            yield from ((marks.lc.item(n)[0] + 1, item) for n, item in enumerate(items))
        elif items:
            line = marks.lc.data.get(key, [0])[0] + 1
            message = f"`{key}` skipped: it is not a list. Correct it there."
            problems.append(Diagnostic(str(path), line, message))


@contextlib.contextmanager
def _skipping_malformed(path: Path, line: int, problems: list[Diagnostic]) -> Iterator[None]:
    try:
        yield
    except MalformedError as error:
        problems.append(Diagnostic(str(path), line, f"record skipped: {error}. Correct it there."))
