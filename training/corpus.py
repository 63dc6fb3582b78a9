"""Loading the labelled sessions and the invented examples."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.files import group_into_sessions
from reflect_build.agents.table import AGENTS
from reflect_build.records.session import Session
from reflect_build.sessions.discovery import identify, named_transcripts
from reflect_build.sweep.reflectors.lessons.remarks import Remark, Sentence, remarks_in
from reflect_build.sweep.reflectors.lessons.wording import wording_of
from reflect_build.text.words import overlap

EXAMPLES = Path(__file__).parent / "examples"
# Part of a session's folder, and its project. The first match wins. One person's small
# repositories are one project, and so are all the folders that match nothing.
PROJECTS = {
    "irrlicht": "irrlicht",
    "testuser": "episodic-memory",
    "git-sync": "git-sync",
    "gitsync": "git-sync",
    "skills": "skills",
    "cipher-box": "cipher-box",
    "codemie": "codemie",
    "/user/repo": "codemie",
    "/dain/": "daaain",
}


class Example(NamedTuple):
    sentence: Sentence
    is_lesson: bool


class Row(NamedTuple):
    """One owner's turn in one file."""

    remark: Remark
    identity: str  # the same wherever the turn is replayed
    label: str  # lesson, arguable or none
    point: int  # the sentence nearest to the label's claim
    file: str
    project: str


class Corpus(NamedTuple):
    rows: list[Row]
    lessons: dict[str, str]  # each lesson's project, even if no sentence of it was kept


def invented_examples(*, blind_only: bool) -> list[Example]:
    return [
        Example(Sentence(line, wording_of(line)), path.stem != "ordinary")
        for path in sorted(EXAMPLES.glob("blind/*.txt" if blind_only else "*/*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
    ]


def labelled_corpus(data: Path) -> Corpus:
    labels = {}
    for line in (data / "lessons.jsonl").read_text(encoding="utf-8").splitlines():
        label = json.loads(line)
        labels[_identities(data / label["file"], [label["line"]])[label["line"]]] = label
    corpus = Corpus([], {})
    for path, session in _sessions(data):
        folder = session.project or ""
        project = next((name for part, name in PROJECTS.items() if part in folder), "others")
        identities = _identities(path, [turn.line for turn in session.turns])
        for identity in identities.values():
            if identity in labels and labels[identity]["label"] == "lesson":
                corpus.lessons[identity] = project
        for remark in remarks_in(session):
            identity = identities[remark.turn.line]
            label = labels.get(identity, {"label": "none"})
            point = _nearest(remark, label["claim"]) if "claim" in label else 0
            corpus.rows.append(Row(remark, identity, label["label"], point, str(path), project))
    lost = sum(label["label"] == "lesson" for label in labels.values()) - len(corpus.lessons)
    if lost:
        raise SystemExit(f"{lost} labelled lessons are in no turn that was read")
    return corpus


def _sessions(data: Path) -> Iterator[tuple[Path, Session]]:
    """Each file by itself, as the scorer sweeps them."""
    for path in sorted(data.rglob("*.jsonl")):
        is_transcript = {"claude", "codex"} & set(path.relative_to(data).parts)
        if is_transcript and not path.name.startswith("agent-") and b'"user"' in path.read_bytes():
            for files in group_into_sessions(named_transcripts([path], [], identify)):
                yield path, AGENTS[files.harness].reader.read_session(files)


def _identities(path: Path, lines: list[int]) -> dict[int, str]:
    records = path.read_bytes().split(b"\n")
    return {n: json.loads(records[n - 1]).get("uuid") or f"{path.name}:{n}" for n in lines}


def _nearest(remark: Remark, claim: str) -> int:
    closeness = [overlap(sentence.text, claim) for sentence in remark.sentences]
    return closeness.index(max(closeness))
