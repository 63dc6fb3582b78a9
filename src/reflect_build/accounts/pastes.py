"""Which part of a turn someone else wrote. Length alone shows nothing: people type at length."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.patterns.sieve import Sieved
from reflect_build.text.plain import one_line

LONGEST_CLOSING_REMARK = 300
SHORTEST_INLINE_PASTE = 160

_FENCE = regex(
    r"(?sm)```.*?(?:```|\Z)|^~~~.*?(?:^~~~|\Z)|<pasted_content.*?(?:</pasted_content|\Z)"
    r"|(?:^[ \t]*>[^\n]*\n?)+"
)
_PRINTED = Sieved(
    r"^\s*(?:[$\u276f⏺⎿│] |@@ |diff --git|\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d"
    r"|\[?(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?)\b|npm (?:ERR!|WARN|error|warn)"
    r"|[\w.]*(?:Error|Exception):|(?:error|warning|fatal|hint|remote)(?:\[\w+\])?: |Traceback \("
    r'|at \S+ \(|File ".+", line \d|\S+\.\w{1,4}:\d+:)|[─━═]{3}|\blevel=\w+ \w+='
)
_REVIEW_MARK = Sieved(
    r"(?m)^\W*(?:\d+\.\W*)?(?:(?:High|Medium|Low|P[0-3])(?:\**[:)\]]| Severity)|Finding \d"
    r"|(?:Code|PR|Pull [Rr]equest) [Rr]eview(?:\W*$| for | [–—-] )|Potential issue\W*$)"
    r"|^#+ (?:\w+ )?(?:[Ff]indings|[Rr]eview\W*$)"
)
_ITEM = regex(r"(?m)^[ \t]*(?:#+ |\*\*|\d+\. )")
_PLACE = regex(r"\w\.[a-z]{1,4}:\d")
_OTHERS_WORDS = r"(?:review(?:s|ers?)?|findings?|feedback|comments?|report)"
_HANDOVER = Sieved(
    rf"(?im)(?:\b(?:here(?:'?s| is| are)|this is|following|got|more|another|pr|bot|pasted|pasting)"
    rf"\b[^:.\n]{{0,30}}\b{_OTHERS_WORDS}|\b{_OTHERS_WORDS} (?:from|by|i got|this|below|came)"
    r"|\b(?:reviewers?|(?<!you )(?:said|says|wrote))|^\W*(?:review|findings))\b[^:\n]{0,40}:(?=\s)",
    cue=rf"(?i)(?:{_OTHERS_WORDS}|said|says|wrote)[^:\n]*:\s",
)
_OWN_VIEW = regex(
    r"(?i)\b(?:my|our)(?: \w+)? (?:review|finding|feedback|comment)|\bfrom me\b"
    r"|\b(?:i|we)(?: \w+)? (?:said|wrote)"
)
_OWN_VOICE = regex(
    r"[a-z]+ |(?i:anyway|also|and|so|ok|but|can you|could you|please|from now on|going forward)\b"
)

Span = tuple[int, int]


def is_pasted(quote: str, turn: str) -> bool:
    """Whether most of the quote lies in a paste, wherever the turn holds it."""
    pasted = bytearray(len(turn))
    for start, end in _pastes(turn):
        pasted[start:end] = b"\1" * (end - start)
    words = r"\s+".join(map(re.escape, one_line(quote).split()))
    places = [pasted[found.start() : found.end()] for found in re.finditer(words, turn)]
    return bool(places) and all(2 * sum(place) > len(place) for place in places)


def without_pastes(turn: str) -> str:
    kept, place = [], 0
    for start, end in sorted(_pastes(turn)):
        kept.append(turn[place:start])
        place = max(place, end)
    return "\n".join([*kept, turn[place:]])


@lru_cache(maxsize=32)  # each turn is asked about several times
def _pastes(turn: str) -> tuple[Span, ...]:
    return *_fenced(turn), *_printed(turn), *_handed_over(turn)


def _fenced(turn: str) -> Iterator[Span]:
    return (found.span() for found in _FENCE.finditer(turn))


def _printed(turn: str) -> Iterator[Span]:
    """In each paragraph, from the first line that a program printed to the last."""
    lines = re.finditer(r"(?m)^.*$", turn)
    for _, group in groupby(lines, key=lambda line: bool(line[0].strip())):
        paragraph = list(group)
        printed = [n for n, line in enumerate(paragraph) if _PRINTED.search(line[0])]
        # By itself, "WARNING: never…" is as likely to be the owner raising their voice.
        if not printed or (len(printed) == 1 and paragraph[printed[0]][0].startswith("WARNING")):
            continue
        # Output need not look like any, but the last line may be the owner's comment on it.
        is_a_run = paragraph[printed[0]][0].startswith(("$ ", "\u276f "))
        last = max(printed[-1], len(paragraph) - 2 if is_a_run else 0)
        yield paragraph[printed[0]].start(), paragraph[last].end()


def _handed_over(turn: str) -> Iterator[Span]:
    """A review has no closing mark: it runs to the end, or to a last word of the owner's."""
    starts = [found.end() for found in _HANDOVER.finditer(turn) if _introduces_a_paste(found)]
    if mark := _REVIEW_MARK.search(turn):
        # A bot puts its finding's title above the severity.
        starts.append(0 if "Severity" in mark[0] and mark.start() < 200 else mark.start())
    # People seldom type line numbers, and a reviewer gives one with each item.
    if (item := _ITEM.search(turn)) and len(_PLACE.findall(turn, item.start())) >= 3:
        starts.append(item.start())
    if starts:
        body, _, last = turn.rstrip().rpartition("\n\n")
        is_own = len(last) <= LONGEST_CLOSING_REMARK and _OWN_VOICE.match(last)
        yield min(starts), len(body) if is_own and body[min(starts) :].strip() else len(turn)


def _introduces_a_paste(handover: re.Match[str]) -> bool:
    before, after = handover.string[: handover.end()], handover.string[handover.end() :]
    if _OWN_VIEW.search(before.rpartition("\n")[2]) or _FENCE.match(after.lstrip()):
        return False  # a fence shows for itself where the paste ends
    return (
        after.lstrip(" ").startswith(("\n", "\r", '"', "“")) or len(after) > SHORTEST_INLINE_PASTE
    )
