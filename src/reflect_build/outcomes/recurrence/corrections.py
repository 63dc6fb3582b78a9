"""Telling a correction from an instruction, and when two say the same thing."""

from collections.abc import Iterable

from reflect_build.text.compare import relation, values_in
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.polarity import NEGATION, disagree
from reflect_build.text.words import overlap_of, terms_in

SAME_FROM = 0.6
COMPLAINT_FROM = 0.75
_OBJECTION = regex(
    r"(?i)^\W*(?:(?:no(?! problem| worries| need)|nope|wait|stop|again|wrong)[,.:;!—-]"
    r"|(?:as )?i (?:already |just )?(?:told you|said)(?: before)?(?: to| that)?[,:]?"
    r"|いや、?|いいえ、?|違う、?|不对，?|아니)\s*"
)
_CORRECTIVE = regex(
    r"(?i)^(?:please |and |but |you (?:should |must )?|we )?"
    r"(?:don['’]?t|do not|never|always|stop \w+ing)\b"
    r"(?! mind| know| think| see| understand| worry| care| have\b)"
    r"|\b(?:instead of|rather than)\b|, (?:not|never) (?!sure)\w|^use \S+ (?:instead|not)\b"
    r"|\byou (?:forgot|didn['’]?t|did not|shouldn['’]?t|keep)\b|ではなく|不要"
)
_REASON = regex(r"(?i)[,;:]?\s+(?:because|since|otherwise|so that|or else|as it)\b.*|\s[–—]\s.*")
_QUESTION = regex(r"(?i)^(?:would|should|could|is|are|do you|why|what)\b|[?？]$")
ONLY_MENTIONED = regex(r"(?i)^thanks? (?:you )?for\b|\b(?:on|about|explain\w*|say\w*) why\b")
_COMPLAINT = regex(r"(?i)^why (?:did|do|are) you\b|^you(?:['’][rv]e)? .*\b(?:again|still)\b")
_ONE_FOR_ANOTHER = regex(
    r"(?i)(?:please |always |we )*(?:(?:don['’]?t|do not|never) (?:use|run)"
    r"|(?:use|run) (?:(?!\b(?:for|in|on|when)\b(?! this))[^,])+?,?"
    r" (?:not|never|instead of|rather than))"
    r" (?:bare |plain )?`?([a-z][^`,;]*?)`?(?: here| in this \w+)?"
)
_EMPTY = frozenset(terms_in("use again told said already please don't dont stop forgot ok yes"))


def is_corrective(sentence: str, turn: str) -> bool:
    is_marked = _CORRECTIVE.search(sentence) or (
        _OBJECTION.match(turn) and turn.find(sentence) < 30
    )
    return bool(is_marked) and not (_QUESTION.search(sentence) or ONLY_MENTIONED.search(sentence))


def complains_of_breaking(point: str, sentence: str) -> bool:
    """As "You used npm again" does of "use pnpm, not npm", though it denies nothing."""
    if not _COMPLAINT.search(sentence) or NEGATION.search(sentence):
        return False
    ruled_out = key_terms(" ".join(NEGATION.split(point)[1:]))
    return overlap_of(ruled_out, key_terms(sentence)) >= COMPLAINT_FROM


def command_ruled_out(point: str) -> str:
    """`npm` from "use pnpm, not npm". Empty if the rule has a condition, or is of another form."""
    rule = _ONE_FOR_ANOTHER.fullmatch(point)
    return rule[1] if rule else ""


def point_of(sentence: str) -> str:
    """Without the objection that opens it or the reason that ends it, which vary most."""
    point = _OBJECTION.sub("", _OBJECTION.sub("", sentence))
    shorter = _REASON.sub("", point)
    return (shorter if len(key_terms(shorter)) >= 2 else point).rstrip(".!。 ")


def key_terms(text: str) -> frozenset[str]:
    return frozenset(terms_in(text)) - _EMPTY


def say_the_same(one: str, other: str, terms: Iterable[str], other_terms: Iterable[str]) -> bool:
    """The terms are each text's `key_terms`, which callers have already."""
    if overlap_of(terms, other_terms) < SAME_FROM:
        return False
    ours, theirs = set(terms), set(other_terms)
    # "Don't touch the tests" and "don't touch the schema" differ in just what matters.
    apart = min(len(ours - theirs), len(theirs - ours))
    if apart and len(ours & theirs) <= 2 * apart:
        return False
    figures = [{v for v in values_in(text) if v[0].isdigit()} for text in (one, other)]
    is_opposed = relation(one, other) == "opposite" or disagree(one, other)
    return not is_opposed and (figures[0] == figures[1] or not all(figures))
