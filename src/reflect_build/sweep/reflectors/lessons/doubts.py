"""Why something that the owner said is only a lead. No score can settle that: it takes a form."""

from reflect_build.sweep.reflectors.lessons.passages import Passage
from reflect_build.sweep.reflectors.lessons.plain import Form, says_it_lasts
from reflect_build.text.claims import stands_alone
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import terms_in

LEAST_TERMS = 3
MOST_WORDS = 35

_CODE = regex(r"`[^`]*`")
_THE_PROJECT = regex(r"(?i)\bthis (?:project|repo|repository|codebase|team|machine)\b")
# In the rule itself. Its reason may well say "it" of what the rule has named.
_POINTS = regex(
    r"(?i)\b(?:it|them|this|these|those|here|there|above|below|again|same|other|so far)\b"
    r"|\b(?:like|do|for|of|with|to) that\b|\bthat\W*$"
)
_REASON = regex(r"(?i)[,;:.] | [–—-] | (?:because|since|otherwise|so|before|after|when) ")
_UNSETTLED = regex(
    r"(?i)\b(?:maybe|perhaps|probably|i (?:think|guess|feel|could)|kind of|sort of|not sure|let'?s"
    r"|can you|etc|stuff|things?|now(?! on)|currently|still)\b|\?|\.\.|!!"
)


def doubt_about(passage: Passage, form: Form | None) -> str:
    """Empty for a plainly put standing rule that names its subject."""
    if form == "hunch":
        return "nothing has tested it"
    if form == "fault":
        return "the session may have mended it"
    if form is None or not says_it_lasts(passage.quote):
        return "it may only matter to that task"
    claim = passage.claim
    prose = _THE_PROJECT.sub("", _CODE.sub("", claim))
    rule = _REASON.split(prose)[0]
    is_named = len(terms_in(claim)) >= LEAST_TERMS and not _POINTS.search(rule)
    is_a_note = (
        stands_alone(claim)
        and claim.count("(") == claim.count(")")
        and len(claim.split()) <= MOST_WORDS
    )
    return "" if is_named and is_a_note and not _UNSETTLED.search(prose) else "it needs rewording"
