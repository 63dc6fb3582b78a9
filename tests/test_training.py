"""Refitting the lesson model, on invented sessions."""

import json

import pytest

from tests.transcripts import Transcript
from training.corpus import labelled_corpus

pytestmark = pytest.mark.slow

LESSON = "Never edit the files under generated/."


def test_labelled_sessions_are_loaded(tmp_path):
    t = Transcript(tmp_path / "git-sync", "one")
    t.user("Add a flag for the output folder.")
    t.say("Done.")
    line = t.user(LESSON)
    file = t.install(tmp_path / "claude").relative_to(tmp_path).as_posix()
    label = {"file": file, "line": line, "label": "lesson", "claim": LESSON}
    (tmp_path / "lessons.jsonl").write_text(json.dumps(label))
    corpus = labelled_corpus(tmp_path)
    assert [(row.label, row.project) for row in corpus.rows] == [
        ("none", "git-sync"),
        ("lesson", "git-sync"),
    ]
