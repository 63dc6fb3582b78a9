"""What a sentence's wording shows. The weights are fitted: refit after any change here."""

import math
import re

from reflect_build.text.claims import without_lead_in
from reflect_build.text.words import words_in

_PATTERNS = {
    "standing": (
        r"\b(?:always|never(?! ?mind)|ever|from now on|going forward|in (?:the )?future|next time"
        r"|(?:every|each) time|whenever|as a rule|in general|generally|usually|normally"
        r"|everywhere|at all)\b|必ず|今後|常に|一律|以后|每次|必须|永远|항상|앞으로"
    ),
    "reminder": (
        r"\b(?:remember|(?:keep|bear) in mind|note that|fyi|heads up|for context|turns out|gotcha"
        r"|the (?:issue|problem|catch|reason|idea|goal|point) (?:is|was))\b|记得|记住|覚えて"
    ),
    "prohibition": (
        r"(?:^|\b(?:please|we|and|but|so|just) |, )(?:don'?t|do not|avoid|stop|never)"
        r" (?!know|think|see|understand|worry|forget|mind|get\b)\w"
        r"|\b(?:must|should)(?: not|n'?t)\b|\bno need\b|\bnot (?:to|acceptable|allowed)\b"
        r"|ないで|禁止|不要|不用|마세요"
    ),
    "contrast": (
        r"\b(?:instead of|rather than)\b|(?:,|\band) (?:not|never) \w|ではなく|而不是|，不是|대신"
    ),
    "preference": (
        r"\b(?:i|we)(?:'?d| would)? (?:\w+ )?(?:rather|favou?r|hate|like to keep)|\bprefer"
        r"|\b(?:better|cleaner|nicer|safer|wiser) (?:not )?(?:to|if)\b|\bnot a fan\b"
    ),
    "dislike": r"\b(?:i|we) (?:\w+ )?(?:don'?t|do not) (?:\w+ )?(?:want|like|love|care)\b",
    "wish": r"\b(?:i|we)(?:'?d| would)? (?:want|like|love|need)\b",
    "convention": (
        r"\b(?:we|this (?:project|repo)) (?:\w+ )?"
        r"(?:uses?|keeps?|follows?|supports?|deploys?|treat|store|run|call|target|decided)\b"
        r"|\b(?:convention|policy|default|standard)|\bstick(?:ing)? (?:to|with)\b"
        r"|我们|プロジェクト|프로젝트"
    ),
    "about_us": (
        r"(?<!can )(?<!could )(?<!should )(?<!do )(?<!if )"
        r"\b(?:we(?:'re| are| do| don'?t| only| never| always| can'?t)|our)\b"
    ),
    "should": r"\b(?:should|needs? to|ha(?:s|ve) to|supposed to|meant to)\b",
    "must": (
        r"\b(?:must|requires?|required|requirement|constraint|important|explicitly"
        r"|deliberate\w*|intentional\w*|on purpose)\b"
    ),
    "reason": (
        r"\b(?:because|since|otherwise|so that|given|that'?s why|or else)\b"
        r"|\bso (?:i|we|you|it|they|the|no|don'?t)\b|ので|因为|所以"
    ),
    "keeping": r"\b(?:keep|keeping|stays?|remain)\b(?! going)",
    "quantifier": r"\b(?:only|every|any|each|all)\b",
    "negation": r"\b(?:not|no|cannot|without|dont|doesnt|cant|wont|isnt)\b|n't |ません|不",
    "statement": (
        r"^(?!(?:it|this|that|what|here|there|how|why|where|which)\b)(?:\S+ ){1,5}"
        r"(?:is|are|has|lives?|runs?|uses|returns|gets|will|can|doesn'?t|only)\b"
    ),
    "limitation": (
        r"\b(?:breaks?|causes?|conflicts?|limit\w*|expires?|wo(?:uld)?n'?t work"
        r"|not (?:be )?(?:supported|available)|anymore|no longer)\b"
    ),
    "choice": (
        r"^(?:(?:let'?s|we|always|only) )?(?:use|go with|switch to)\b"
        r"(?! (?:the|an?|that|this|it|option|case)\b)"
    ),
    "sequence": r"\b(?:before|after|when|first)\b",
    "opinion": r"\bi (?:\w+ )?(?:think|feel|guess|believe)\b",
    "question_mark": r"[?？]\W{0,3}$",
    "enquiry": (
        r"^(?:what|what'?s|how|why|where|which|who|is|are|does|do (?:we|you|i)|did|have you|any)\b"
    ),
    "request": r"\b(?:can|could|would|will) (?:you|we)\b|^let'?s\b",
    "task": (
        r"^(?:add|create|fix|write|update|run|check|look|read|review|commit|push|implement|remove"
        r"|delete|change|make|show|tell|give|explain|try|go|continue|start|open|move|rename|find"
        r"|take|do|merge|revert|test)\b"
    ),
    "passing": r"\b(?:this time|yet|still|again|now|today|next|then)\b",
    "pointing": r"\b(?:this|that|these|those|it|here|there)\b",
    "narration": r"\bi (?:just |already )?(?:\w+ed|ran|did|got|saw|see|was|meant|get)\b|\bi'?ve\b",
    "unsure": r"\b(?:not sure|don'?t (?:know|understand|see)|wonder|seems?|looks?)\b",
    "scripted": (
        r"\b(?:reply|respond|answer|say|output|print)\b.{0,30}\b(?:exactly|only|just|word|done)\b"
        r"|\bnothing else\b|\b(?:use|using|call) (?:the|any) (?:\w+ )?tools?\b"
        r"|^you are an?\b|\byour task\b"
    ),
}
CUES = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _PATTERNS.items()}
_USUAL_WORDS = 10
_MOST_WORDS = 30


def wording_of(sentence: str) -> dict[str, float]:
    whole = sentence.replace("’", "'")
    core = without_lead_in(whole)
    cues = {name: float(bool(cue.search(whole) or cue.search(core))) for name, cue in CUES.items()}
    words = min(len(words_in(core)), _MOST_WORDS)
    return cues | {"length": math.log((words + 1) / _USUAL_WORDS)}
