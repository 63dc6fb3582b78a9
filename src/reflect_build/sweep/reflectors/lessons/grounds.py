"""Saying in a few plain words why a remark was proposed."""

from reflect_build.records.findings import Kind
from reflect_build.sweep.reflectors.lessons.plain import Form
from reflect_build.sweep.reflectors.lessons.remarks import Remark, Sentence

_FORMS: dict[Form, str] = {
    "rule": "a standing rule",
    "rejection": "your reason for rejecting a call",
    "fault": "a fault that you reported",
    "hunch": "a hunch worth testing",
}
# In each table, the first that applies is the one shown.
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
_SIGNS = {
    "agent_memorises": "the agent wrote it down",
    "agent_concedes": "the agent said you were right",
    "stops_agent": "you stopped the agent to say it",
    "agent_takes_up": "the agent took it up",
}


def grounds_for(sentence: Sentence, remark: Remark, kind: Kind, form: Form | None) -> str:
    worded = (why for cue, why in _WORDING.items() if sentence.wording[cue])
    otherwise = "a way of working" if kind == "method" else "a direction you set"
    what = "something you pointed out" if kind == "knowledge" else next(worded, otherwise)
    what = _FORMS[form] if form else what
    witness = next((why for sign, why in _SIGNS.items() if remark.signs[sign]), "")
    return f"{what}, and {witness}" if witness and form != "rejection" else what
