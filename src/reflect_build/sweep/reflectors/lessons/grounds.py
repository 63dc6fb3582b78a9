"""Saying in a few plain words why a remark was proposed."""

from reflect_build.records.findings import Kind
from reflect_build.sweep.reflectors.lessons.plain import Form
from reflect_build.sweep.reflectors.lessons.remarks import Sentence

_FORMS: dict[Form, str] = {
    "rule": "a standing rule",
    "rejection": "your reason for rejecting a call",
    "fault": "a fault that you reported",
    "hunch": "a hunch",
}
# The first that applies is the one shown.
_WORDING = {
    "prohibition": "something you ruled out",
    "preference": "a preference",
    "dislike": "a preference",
    "contrast": "a choice between ways",
    "choice": "a choice you made",
    "must": "a requirement",
    "convention": "a convention",
    "should": "how you want it to work",
    "wish": "how you want it to work",
    "opinion": "your view",
}


def grounds_for(sentence: Sentence, kind: Kind, form: Form | None) -> str:
    worded = (why for cue, why in _WORDING.items() if sentence.wording[cue])
    otherwise = "a way of working" if kind == "method" else "a direction you set"
    what = "something you pointed out" if kind == "knowledge" else next(worded, otherwise)
    return _FORMS[form] if form else what
