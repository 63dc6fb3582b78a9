"""Reading the owner's answer: `1 and 3`, `all but 2`, `1, strike 2, defer the rest`."""

import re
from itertools import pairwise
from typing import NamedTuple

from reflect_build.records.findings import Advice, Plan, Ruling
from reflect_build.records.problems import UsageError

EXAMPLES = (
    'Answer like 1, "1 and 3", all, "all but 2", none, "1, strike 2, defer 3" or recommended.'
)
_VERBS: dict[str, Ruling] = {
    "approve": "approved",
    "strike": "struck",
    "but": "struck",
    "except": "struck",
    "defer": "deferred",
}
_ADVISED: dict[Advice, Ruling] = {"approve": "approved", "strike": "struck", "defer": "deferred"}
_QUEUE = re.compile(r"(?i)(?:\band )?\bqueue ([0-9]{1,6}(?:(?:,| and| ) ?[0-9]{1,6})*)")
_TOKEN = re.compile(r"[0-9]{1,6}(?:\s*-\s*[0-9]{1,6})?|;|[^\s,;&+#.]+")


class Answer(NamedTuple):
    rulings: dict[int, Ruling] | None  # None: it only queues, so it is no review
    queued: list[int]


def parse_answer(text: str, plan: Plan) -> Answer:
    queued = [
        n
        for numbers in _QUEUE.findall(text)
        for token in re.findall("[0-9]+", numbers)
        for n in _numbers(token, plan)
    ]
    rest = _QUEUE.sub("", text).strip(" ,;")
    return Answer(None if queued and not rest else _rulings(rest, plan), queued)


def _rulings(text: str, plan: Plan) -> dict[int, Ruling]:
    """The ruling for each number that the answer covers."""
    tokens = [token for token in _TOKEN.findall(text.lower()) if token not in ("and", "the")]
    proposed = {n: c for n, c in plan.numbered.items() if c.status == "proposed"}
    if tokens == ["none"]:
        return dict.fromkeys(proposed, "struck")
    if tokens in (["recommended"], ["ok"]):
        return {n: _ADVISED[candidate.advice or "defer"] for n, candidate in proposed.items()}
    if not tokens or tokens[-1] in _VERBS:
        raise UsageError(f"{text!r} selects nothing", EXAMPLES)
    ruling: Ruling = "approved"
    for_the_rest: Ruling | None = None
    named: dict[int, Ruling] = {}
    for previous, token in pairwise(["", *tokens]):
        if token in ("but", "except") and for_the_rest != "approved":
            raise UsageError(f"`{token}` only follows `all`", EXAMPLES)
        if token in _VERBS:
            ruling = _VERBS[token]
        elif token == ";":
            ruling = "approved"
        elif token in ("all", "rest"):
            if previous not in ("", ";", *_VERBS) and ruling != "approved":
                raise UsageError(
                    f"it is unclear what to do with `{token}`",
                    f"Say approve, strike or defer {token}.",
                )
            for_the_rest = ruling
        else:
            for n in _numbers(token, plan):
                if named.setdefault(n, ruling) != ruling:
                    raise UsageError(f"{n} is both {named[n]} and {ruling}", "Name it once.")
    return (dict.fromkeys(proposed, for_the_rest) if for_the_rest else {}) | named


def _numbers(token: str, plan: Plan) -> range:
    if not re.fullmatch(r"[0-9]{1,6}(?:\s*-\s*[0-9]{1,6})?", token):
        raise UsageError(f"cannot read {token!r} in the selection", EXAMPLES)
    ends = [int(end) for end in re.findall("[0-9]+", token)]
    if ends[0] > ends[-1] or not set(ends) <= plan.numbered.keys():
        known = (
            f"Its numbers run from 1 to {len(plan.numbered)}." if plan.numbered else "It has none."
        )
        raise UsageError(f"the preview has no item {token}", known)
    return range(ends[0], ends[-1] + 1)
