"""Lessons put so plainly that they need no model: rules, faults in tooling, and hunches.

Real sessions hold too few of these for fitted weights to do them justice.
"""

from typing import Literal

from reflect_build.sweep.reflectors.lessons.remarks import Remark
from reflect_build.text.claims import claim_from
from reflect_build.text.patterns.lazy import regex

Form = Literal["rule", "rejection", "fault", "hunch"]

# These say by themselves that they outlast the task.
_STANDING_OPENING = regex(
    r"(?i)^(?:(?:in|for) (?:this|our) (?:project|repo|repository|codebase|team),? )?"
    r"(?:(?:(?:you|we) (?:should |must )?)?(?:always|never|don'?t ever|do not ever)"
    r" (?!mind|happy|seen|heard|been|had|got|gets|said|saw|did|was|thought|the\b|\w+[^e\W]ed\b)"
    r"|we(?: only| don'?t| do not)? (?:use|store|keep|deploy|support|target|follow|prefer)\b"
    r"(?! getting| seeing| hitting| running| going))"
    r"|^(?:this|our|the) (?:project|repo|repository|codebase|team) (?:only )?(?:uses|follows)\b"
    r"|^i (?:always |generally |usually )?prefer\b.+\b(?:over|rather than|instead of)\b"
    r"|^use [\w.+-]+(?:,? not| instead of| rather than) [a-z][\w.+-]*"
    r"(?:,? because| (?:in|for) (?:this|our) (?:project|repo))"
)
_STANDING_MARK = regex(
    r"(?i)\b(?:from now on|going forward(?! with)|for future reference|as a rule)\b"
    r"|\b(?:before|after) (?:every|each|any) (?:commit|push|merge|release|deploy|pr)\b"
    r"|^(?:please |and |also )?(?:remember to always|in (?:the )?future,? (?:please|don))"
)
# These are as often said of one feature, or one afternoon.
_RULE_OPENING = regex(
    r"(?i)^use [\w.+-]+(?: here)?(?:,? not| instead of| rather than) [a-z][\w.+-]*"
    r"(?:[.,]| in| for)"
    r"|^(?:in|for) (?:this|our) (?:project|repo|repository|codebase|team)\b"
    r"|^we(?:'ve| have)? (?:decided|agreed|standardi[sz]ed|settled)\b"
    r"|^we(?:'re| are) (?:still )?(?:on|using) [a-z][\w.]* v?\d"
    r"|^(?:all|every|each|no) (?:\w+ ){1,3}(?:must|has to|have to|should always)\b"
    r"|^stop (?!the |it |\w+ing (?:it|that|this)\b)\w+ing \w"
    r"|^(?:don'?t|do not) (?:\w+ ){1,5}(?:directly|by hand|manually|in production)\b"
)
_RULE_MARK = regex(
    r"(?i)\b(?:must|should) never\b"
    r"|^(?:no,? )?that(?:'?s| is) (?:wrong|incorrect|not (?:right|true))[,:.] (?:the|we|our) "
    r"|^(?:please |and |also )?remember(?::| that)"
    r"|(?:必ず|今後|常に).*(?:ください|こと)|(?:以后|今后|每次).*(?:都[要用]|不要|必须)|一律|永远不要"
    r"|(?:항상|앞으로).*세요"
)
_PRECONDITION = regex(r"(?i)^the .+ (?:needs|requires) .+,? (?:otherwise|or else) ")
_REDIRECTION = regex(
    r"(?i)^(?:use|prefer|don'?t|do not|never|always|avoid|we (?:use|don'?t|never|always))\b"
    r"|\b(?:instead of|rather than)\b|, not \w|を使|ではなく|不要|请用|사용"
)
_ONE_OFF = regex(
    r"(?i)\b(?:for now|right now|this time|yet|today|for this (?:one|task|pr|change|run))\b|[?？]"
)
_FAULT = regex(
    r"(?i)(?P<surface>(?<![\w./`-])(?!(?:the|this|that|an?|my|our|your|test|new) )"
    r"[\w./`-]+ (?:hook|skill|script)|[\w./-]+\.sh)`?"
    r" (?:(?:still|always|just|silently|also|sometimes) )?"
    r"(?:is (?:still )?(?:broken|buggy|faulty|flaky)|has a bug|fails|crashes|hangs|swallows|ignores"
    r"|keeps (?:failing|crashing|hanging)|(?:never|does ?n[o']?t) (?:work|fire|run|trigger)s?)\b"
)
_REACT_HOOK = regex(r"`?use[A-Z]")
_HUNCH = regex(
    r"(?i)\b(?:i (?:\w+ )?suspect|my (?:hunch|theory|hypothesis|suspicion) is"
    r"|i(?: have|'ve got) a (?:hunch|theory|suspicion))\b"
    r"|\b(?:i bet|my guess is|i have a feeling)\b.*\b(?:caus\w+|because|due to|why|culprit)\b"
)


def plain_form(sentence: str, remark: Remark) -> Form | None:
    if remark.is_a_brief:
        return None
    sentence = sentence.replace("’", "'")
    if is_hunch(sentence):
        return "hunch"
    if _ONE_OFF.search(sentence):
        return None
    claim = claim_from(sentence)
    if faulty_surface(claim):
        return "fault"
    if remark.turn.kind == "rejection" and _REDIRECTION.search(claim):
        return "rejection"
    is_rule = (
        _RULE_OPENING.match(claim) or _PRECONDITION.match(claim) or _RULE_MARK.search(sentence)
    )
    return "rule" if is_rule or says_it_lasts(sentence) else None


def says_it_lasts(words: str) -> bool:
    words = words.replace("’", "'")
    return bool(_STANDING_OPENING.match(claim_from(words)) or _STANDING_MARK.search(words))


def faulty_surface(claim: str) -> str:
    """The hook, skill or script that a claim says is faulty, if it names one."""
    fault = _FAULT.search(claim.replace("’", "'"))
    if not fault or _REACT_HOOK.match(fault["surface"]):
        return ""
    return fault["surface"].replace("`", "")


def is_hunch(sentence: str) -> bool:
    return bool(_HUNCH.search(sentence))
