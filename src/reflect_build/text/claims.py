"""Trimming the owner's words into a claim and a title. Words are dropped, never invented."""

import re

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.words import STOP_WORDS, sentences_in, terms_in

TITLE_WORDS = 11
TITLE_LENGTH = 80

_LEAD_IN = regex(
    r"(?i)^(?:[-*•>]\s+|\(?(?:\d{1,2}|[a-d])[.):]\s+|\[Image #\d+\]\s*"
    r"|(?:no|nope|nah|yes|right|well|wait(?: a \w+)?|stop|sure|great|good|cool|nice|perfect|thanks"
    r"|sorry|look|again|note|important|then|now|plus|in addition|to be clear|for context|heads up"
    r"|(?:\w+ ){0,2}(?:context|thing|detail|question|step back))\s*(?:[,.:;!]+|[–—-]+)\s+"
    r"|(?:ok(?:ay)?|yeah|yep|ah+|oh|hm+|um+|so(?! that| far)|but|and|also|actually|honestly|hey"
    r"|basically|obviously|anyway|however|btw|fyi|fwiw|imo|please|just|remember(?! to)(?: that)?"
    r"|note that|(?:keep|bear) in mind(?: that)?|at this point|turns out(?: that)?"
    r"|for future reference|from now on|going forward|in (?:the )?future)\b(?![.-]\w)[\s,.:;!–—-]+"
    r"|i (?:honestly |really |still |also |kind of |am starting to )?"
    r"(?:think|feel|guess|believe)(?: that(?= (?:the|we|an?|you)\b)| like)?,?\s+"
    r"|(?:the (?:issue|problem|thing|point) is|what i (?:said|meant?) (?:was|is))(?: that|[:,])\s+"
    r"|what i (?:said|meant?) (?:was|is) |you know, |no (?=just )"
    r"|still,? (?=i |we )|then (?=we |let)"
    r"|(?:what|how) about (?=\w+ing )|what are (?:your )?thoughts on "
    r"|my (?:thinking|view|take) is (?:that )?|the way i see it,? |can we agree that )"
)
_REACTION = regex(
    r"(?i)^[^,.;]{0,40}\b(?:fine|good|great|ok(?:ay)?|nice|agree|makes sense|works)"
    r"(?:, | - | )(?:but|however|though),? "
    r"|^(?:that|this|it)(?:'?s| is| feels| seems| sounds) [^,.;]{3,30}, (?=(?:we|i|the|our) )"
    r"|^(?:that|this|it) wo(?:uld)?n'?t work(?:,| because| since) "
)
_REQUEST = regex(
    r"(?i)^(?:(?:can|could|would|will) you|(?:can|could) we)"
    r" (?>(?:please |also |just |maybe |try to )*)(?!not |mind )"
)
_TRAILING_QUESTION = regex(
    r"(?i)(?:,|\s[–—-])\s(?:(?:so|but|and|or) )?"
    r"(?:why|what|how|can you|could you|can we|is there|is it|do you|does that|wdyt)\b[^.]*\?$"
)
_TAG = regex(
    r"(?i)(?:, (?:right|correct|no|ok(?:ay)?|or|i think|i guess|sorry|though)"
    r"|,? (?:please|thanks|btw|basically))[.!?]*$|\s[:;]-?[()D]$"
)
_MISSING_APOSTROPHE = regex(r"\b((?i:do|does|did|is|are|should|would|could|ca|wo))nt\b")
_LOWER_CASE_I = regex(
    r"(?<![\w`-])i(?='(?:d|m|ve|ll)\b| (?:am|do|don't|can|could|want|think|like|have|prefer|ask)\b)"
)
_QUESTION_OPENING = regex(
    r"(?i)(?:(?:would|is|are|does|did|should|isn't|wouldn't|shouldn't)"
    r" (?:it|this|that|there|we|you)"
    r"|(?:what|how|why|where) (?:is|are|do|does|did|would|should|can|about|if))\b"
)
_LEANING = regex(
    r"(?i)^(?:it|its|they|he|she|that|thats|these|those|both|same|here|otherwise|which|because|or"
    r"|for example|(?:if|since|when|but|make sure) (?:it|its|they|that|this|both)"
    r"|this(?! (?:project|repo|app|code|team|machine|service|tool|library|package|is an? )))\b"
    r"|\boption (?:\d|[a-d])\b|\b(?:the|as|see) (?:above|former|latter)\b|^\d (?:is|does|sounds)\b"
    r"|\bthe (?:other|first|second|last|same|previous) (?:one|option|approach)\b"
    r"|^the (?:issue|problem|error|bug) is (?:for|in|on|with|still)\b"
    r"|^(?:それ|これ|そっち|那个|这样|그거)|もう一つの|另一个"
)
_BARE_OBJECT = regex(
    r"(?i)^(?:\S+ ){0,4}"
    r"(?:do|did|fix|use|try|like|change|keep|want|remove|add|make|implement|run|touch|test|put)"
    r" (?:that|this|it|them|those|these|both)"
    r"(?:[.,!?]|$| (?:instead|one|way|as|for|in|to|with|by)\b)"
)
_EMPTY_SUBJECT = regex(
    r"(?i)^it(?:'?s| is| would be|'d be) (?:\w+ ){0,2}?"
    r"(?:better|best|nicer|cleaner|safer|easier|important|fine|ok|valid|acceptable|quicker)"
    r" (?:(?:not )?to|that|if)\b"
)
_FILLER_TERMS = frozenset(
    terms_in("yes ok okay go ahead fine good thing stuff way worry problem thanks sure think able")
)
_SELF_EXPLAINING_TERMS = 9

_TITLE_LEAD_IN = regex(
    r"(?i)^(?:(?:i|we)(?:'d| would)? (?:\w+ly )?(?:want|like|love|need)(?: us| you)? to(?! not)"
    r"|(?:i|we) (?:want|need)(?= an? )|(?:we|you) (?:should|must|have to)(?! not| be| have)|let'?s"
    r"|make sure to|remember to|i(?:'d| would)? suggest(?: that)?(?: we)?|i get that"
    r"|i(?:'d| would)?(?= prefer)|i suspect(?: that)?|my (?:hunch|theory|guess) is(?: that)?"
    r"|i(?: am|'m) (?:\w+ )?trying to"
    r"|(?:an?|the|one) (?:requirement|goal|idea|rule) is(?: that| to)?"
    r"|(?:it(?:'?s| is| would be) )?(?:way |much )?(?:better|nicer|best) to"
    r"|it(?:'?s| is)(?= better not)|from my understanding|maybe|perhaps|probably) "
)
_CLAUSE_END = regex(
    r"[;:]\s(?!true|false|\d)|\s[–—-]\s|\s\(|,\s(?!not\b)|[；，]"
    r"|\s(?=(?:because|since|so|otherwise|which|but)\s)"
)
_SUBORDINATE = regex(
    r"(?i)(?:if|when|whenever|for|in|on|as|after|before|once|until|given|since|because|although"
    r"|otherwise|which|so that)\b"
)
_MAKES_THE_POINT = regex(
    r"(?i)\b(?:should(?:n't)?|must|always|never|prefer|(?:don't|do not) want|better|nicer)\b|^don't"
)
_POINTS_BACK = regex(r"(?i)(?:it|they|that|this|these|those)\b")
# What follows "is caused" or "depends" is the point of the sentence.
_UNFINISHED = regex(r"(?i)\b(?:(?:is|are|was|were|be|been)(?: \w+ed| due)?|depends?|relies)$")
# Where a long title may be cut, best first.
_PHRASE_STARTS = (
    regex(r"(?i)(?:when|if|that|because|rather|instead|than|until|unless|before|after) "),
    regex(r"(?i)(?:in|on|at|by|for|from|with|without|via|as) (?!(?:me|us|it|them)\b)"),
    regex(r"(?i)(?:and|or) "),
    regex(r"(?i)(?:to|of) "),
)


def without_lead_in(words: str) -> str:
    text = one_line(words)
    while (shorter := _LEAD_IN.sub("", text, count=1)) != text and shorter:
        text = shorter
    return text


def claim_from(words: str) -> str:
    claim = without_lead_in(_REACTION.sub("", without_lead_in(words)) or words)
    if len(terms_in(statement := _TRAILING_QUESTION.sub("", claim))) >= 2:
        claim = statement
    if _REQUEST.match(claim):
        claim = _REQUEST.sub("", claim).rstrip("?")
    claim = _tidied(_TAG.sub("", claim).rstrip(" ,;:"))
    if re.search(r"[.!?。！？…]$|://\S+$", claim):
        return claim
    if _QUESTION_OPENING.match(claim):
        return f"{claim}?"
    return claim + ("。" if re.search(r"[\u3040-\u9fff]$", claim) else ".")


def is_question(claim: str) -> bool:
    return claim.endswith(("?", "？"))


def stands_alone(claim: str) -> bool:
    """Whether it tells something to a reader who never saw the conversation."""
    return names_its_subject(claim) and not is_question(claim)


def names_its_subject(text: str) -> bool:
    text = text.replace("’", "'")
    terms = sum(term not in _FILLER_TERMS for term in terms_in(text))
    if terms < 2 or (terms < _SELF_EXPLAINING_TERMS and _BARE_OBJECT.match(text)):
        return False
    return bool(_EMPTY_SUBJECT.match(text)) or not _LEANING.search(text)


def title_for(claim: str) -> str:
    """The clause that makes the point, without its preamble or its reason."""
    text = one_line(claim).replace("`", "")
    sentence = next((s for s in sentences_in(text) if _says_enough(s)), text).rstrip(".!?。！？ ")
    if not _fits(sentence.split()) or _has_a_reason(sentence):
        sentence = _main_clause(sentence)
    if text.endswith((".", "!", "?")):  # a sentence, and not a title that someone chose
        sentence = _without_preamble(sentence)
    title = " ".join(_first_phrases(sentence.split())).rstrip(",;:")
    title = title if text.startswith(title) else _capitalised(title)
    return shorten(title, TITLE_LENGTH) or "Untitled finding"


def _has_a_reason(sentence: str) -> bool:
    return len(sentence.split()) > 7 and bool(_CLAUSE_END.search(sentence))


def _main_clause(sentence: str) -> str:
    clauses = [without_lead_in(clause) for clause in _CLAUSE_END.split(_REACTION.sub("", sentence))]
    main = [
        clause
        for clause in clauses
        if _says_enough(clause)
        and not _SUBORDINATE.match(clause)
        and not _POINTS_BACK.match(_without_preamble(clause))
    ]
    if re.match(r"(?i)if|when", sentence) or not main:  # without its condition it would be untrue
        return sentence
    pointed = (clause for clause in main if _MAKES_THE_POINT.search(clause))
    best = next(pointed, main[0])
    is_a_fragment = len(best.split()) < 4 and not _MAKES_THE_POINT.search(best)
    return sentence if is_a_fragment and not re.match(r"(?i)use |avoid ", best) else best


def _without_preamble(clause: str) -> str:
    while (shorter := _TITLE_LEAD_IN.sub("", clause)) != clause and _says_enough(shorter):
        clause = without_lead_in(shorter)
    return clause


def _says_enough(text: str) -> bool:
    return len(terms_in(text)) >= 2


def _fits(words: list[str]) -> bool:
    return len(words) <= TITLE_WORDS + 2 and len(" ".join(words)) <= TITLE_LENGTH


def _first_phrases(words: list[str]) -> list[str]:
    """As many whole phrases as fit."""
    if _fits(words):
        return words
    lengths = [n for n in range(min(TITLE_WORDS, len(words) - 1), 3, -1) if _fits(words[:n])]
    # A cut before the verb would leave only the subject.
    verb = next((n for n, word in enumerate(words) if _MAKES_THE_POINT.fullmatch(word)), 0)
    whole = (
        n
        for start in _PHRASE_STARTS
        for n in lengths
        if n > max(5, verb + 1)
        and start.match(" ".join(words[n : n + 2]))
        and not _UNFINISHED.search(" ".join(words[:n]))
    )
    kept = words[: next(whole, max(lengths, default=TITLE_WORDS))]
    while len(kept) > 3 and (kept[-1].lower() in STOP_WORDS or kept[-1].endswith("'s")):
        kept.pop()
    return words if _UNFINISHED.search(" ".join(kept)) else kept


def _tidied(text: str) -> str:
    return _capitalised(_LOWER_CASE_I.sub("I", _MISSING_APOSTROPHE.sub(r"\1n't", text)))


def _capitalised(text: str) -> str:
    """A program's name keeps its case, and so does anything that looks like code."""
    first = text.partition(" ")[0]
    is_word = re.fullmatch(r"[a-z']+,?", first) and re.search(r"[aeiouy]", first)
    return text[0].upper() + text[1:] if is_word else text
