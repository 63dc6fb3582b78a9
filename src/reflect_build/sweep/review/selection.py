"""Reading the owner's answer: `1 and 3`, `all but 2`, `1, strike 2, defer the rest`, an id."""

import re
from itertools import pairwise
from typing import NamedTuple

from reflect_build.records.findings import Advice, Candidate, Plan, Ruling
from reflect_build.records.problems import UsageError
from reflect_build.text.patterns.lazy import regex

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
ID = re.compile("[0-9a-f]{7,}")  # or its start. Longer than any number, as it may be all digits
_NUMBERS = r"[0-9]{1,6}(?:\s*-\s*[0-9]{1,6})?"
_ITEM = rf"(?:{ID.pattern}|[0-9]{{1,6}})"
_QUEUE = regex(rf"(?:\band )?\bqueue ({_ITEM}(?:(?:,| and| ) ?{_ITEM})*)")
_TOKEN = regex(rf"{ID.pattern}|{_NUMBERS}|;|[^\s,;&+#.]+")


class Answer(NamedTuple):
    rulings: dict[int, Ruling] | None  # None: it only queues, so it is no review
    queued: list[int]
    is_by_id: bool = False  # it names only ids, and so says nothing about the other items
    named: frozenset[int] = frozenset()  # by number or id, and not only by a word such as `all`


def parse_answer(text: str, plan: Plan) -> Answer:
    text = text.lower()
    queued = [number_of(item, plan) for items in _QUEUE.findall(text) for item in _tokens(items)]
    rest = _QUEUE.sub("", text).strip(" ,;")
    is_by_id = all(ID.fullmatch(token) or token in (";", *_VERBS) for token in _tokens(rest))
    if queued and not rest:
        return Answer(None, queued, is_by_id)
    covered, named = _rulings(rest, plan)
    return Answer(covered | named, queued, is_by_id, frozenset(named))


def number_of(item: str, plan: Plan) -> int:
    """The one item that a number or an id names."""
    numbers = _numbers(item.strip().lower(), plan)
    if len(numbers) != 1:
        raise UsageError(f"{item} is more than one item", "Give one number or id.")
    return numbers[0]


def candidate_of(item: str, plan: Plan) -> Candidate:
    """As `number_of`, but an id may also name a discard."""
    item = item.strip().lower()
    return _with_id(item, plan) if ID.fullmatch(item) else plan.numbered[number_of(item, plan)]


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token not in ("and", "the")]


def _rulings(text: str, plan: Plan) -> tuple[dict[int, Ruling], dict[int, Ruling]]:
    """Those that a word such as `all` gives, and those for the items that it names."""
    tokens = _tokens(text)
    proposed = {n: c for n, c in plan.numbered.items() if c.status == "proposed"}
    if tokens == ["none"]:
        return dict.fromkeys(proposed, "struck"), {}
    if tokens in (["recommended"], ["ok"]):
        return {n: _ADVISED[item.advice or "defer"] for n, item in proposed.items()}, {}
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
    return dict.fromkeys(proposed, for_the_rest) if for_the_rest else {}, named


def _numbers(token: str, plan: Plan) -> range:
    if ID.fullmatch(token):
        if (named := _with_id(token, plan)).n is None:
            cause = f"the last sweep discarded {token} ({named.reason})"
            raise UsageError(cause, "Nothing was changed. `reflect-build why ID` says more.")
        return range(named.n, named.n + 1)
    if not re.fullmatch(_NUMBERS, token):
        raise UsageError(f"cannot read {token!r} in the selection", EXAMPLES)
    ends = [int(end) for end in re.findall("[0-9]+", token)]
    if ends[0] > ends[-1] or not set(ends) <= plan.numbered.keys():
        known = (
            f"Its numbers run from 1 to {len(plan.numbered)}." if plan.numbered else "It has none."
        )
        raise UsageError(f"the preview has no item {token}", known)
    return range(ends[0], ends[-1] + 1)


def _with_id(prefix: str, plan: Plan) -> Candidate:
    """Never the item that it was merged into, since that is another claim."""
    matches = [candidate for candidate in plan.candidates if candidate.id.startswith(prefix)]
    matches = [candidate for candidate in matches if candidate.n] or matches[:1]
    if not matches:
        advice = "Nothing was changed. Run `reflect-build sweep` to see what is waiting now."
        raise UsageError(f"the last sweep has no item {prefix}", advice)
    if len(matches) > 1:
        raise UsageError(f"{len(matches)} items start with {prefix}", "Give the number instead.")
    return matches[0]
