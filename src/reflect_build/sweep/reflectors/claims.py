"""Trimming the owner's words into a claim and a title. Nothing is added but punctuation."""

import re

from reflect_build.records.text import one_line, shorten
from reflect_build.wiki.words import STOP_WORDS, terms_in

_LEAD_IN = re.compile(
    r"(?i)^(?:[-*•>]\s+|\(?(?:\d{1,2}|[a-d])[.):]\s+"
    r"|(?:no|nope|yes|right|well|wait|stop|sure|great|good|cool|thanks|sorry|look|again|note|fyi)\s*[,.:;!–—-]+\s*"
    r"|(?:ok(?:ay)?|yeah|yep|ah+|oh|hm+|um+|so|but|and|also|actually|honestly|basically|anyway"
    r"|however|btw|please|just|remember(?: that)?|note that|keep in mind(?: that)?"
    r"|for future reference|from now on|going forward|in (?:the )?future)\b[\s,.:;!–—-]+"
    r"|i (?:honestly |really |still )?(?:think|feel|guess|believe)(?: that| like)?\s+)"
)
_REQUEST = re.compile(r"(?i)^(?:can|could|would|will) you (?:please |also |just |try to )*")
_LEANING = re.compile(
    r"(?i)^(?:it|its|it's|they|he|she|that|that's|these|those|this(?! (?:project|repo|app|code|team|machine|service))|otherwise)\b"
    r"|\b(?:do|did|fix|use|try|like|change|keep) (?:that|this|it)(?:[.,!?]|$| instead)"
    r"|\boption (?:\d|[a-d])\b|\bthe (?:above|former|latter|other one)\b"
)
_CLAUSE_END = re.compile(
    r"[;:(]\s|[.!?]\s|\s[–—(-]\s?|,\s(?!not\b)|\s(?:because|since|so that|so|otherwise|which)\s"
)
TITLE_WORDS = 9


def claim_from(words: str) -> str:
    claim = one_line(words)
    while (shorter := _LEAD_IN.sub("", claim, count=1)) != claim and shorter:
        claim = shorter
    if _REQUEST.match(claim):
        claim = _REQUEST.sub("", claim).rstrip("?")
    claim = re.sub(r"(?i),? (?:please|thanks)[.!]*$", "", claim).rstrip(" ,;:")
    first = claim.partition(" ")[0]
    # A program's name keeps its case, and so does anything that looks like code.
    if re.fullmatch(r"[a-z']+,?", first) and re.search(r"[aeiouy]", first):
        claim = claim[0].upper() + claim[1:]
    return claim if re.search(r"[.!?。！？…]$|://\S+$", claim) else f"{claim}."


def stands_alone(claim: str) -> bool:
    """Whether a reader who never saw the conversation could tell what it is about."""
    return len(terms_in(claim)) >= 2 and not _LEANING.search(claim)


def title_for(claim: str) -> str:
    text = one_line(claim).replace("`", "")
    cuts = (match.start() for match in _CLAUSE_END.finditer(text))
    head = text[: next((cut for cut in cuts if len(terms_in(text[:cut])) >= 2 and cut > 15), None)]
    words = head.rstrip(".!?:;, 。").split()
    if len(words) > TITLE_WORDS + 2:
        words = words[:TITLE_WORDS]
        while len(words) > 3 and words[-1].lower() in STOP_WORDS:
            words.pop()
    return shorten(" ".join(words).rstrip(",;:"), 80) or "Untitled finding"
