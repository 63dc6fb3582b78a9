"""The part of a match worth showing."""

import re

from reflect_build.cache.fulltext import END, START
from reflect_build.search.query import GAP

WIDTH = 160
_LEAD = 40
_MATCH = re.compile(f"{START}([^{END}]*){END}")


def best_line(marked: str) -> int | None:
    """From 0, the first line on which the most different words matched."""
    found = [
        len({word for match in _MATCH.findall(f"{line}{END}") for word in match.lower().split()})
        if START in line
        else 0
        for line in marked.split("\n")
    ]
    return found.index(max(found)) if any(found) else None


def snippet_of(marked: str) -> tuple[str, list[tuple[int, int]]]:
    """One line, from shortly before the thickest run of matches, and the span of each in it."""
    text, spans = "", []
    parts = re.split(f"[{START}{END}]", " ".join(marked.replace(GAP, "").split()))
    for number, part in enumerate(parts):
        spans += [(len(text), len(text) + len(part))] if number % 2 else []
        text += part

    def variety(index: int) -> int:
        near = (s for s in spans[index : index + 20] if s[1] <= spans[index][0] + WIDTH - _LEAD)
        return len({word for a, b in near for word in text[a:b].lower().split()})

    focus = spans[max(range(len(spans)), key=variety)][0] if spans else 0
    start = max(0, min(focus - _LEAD, len(text) - WIDTH))
    start = text.find(" ", start, focus) + 1 or start if start else 0
    end = min(len(text), start + WIDTH)
    if end < len(text) and (gap := text.rfind(" ", end - 20, end + 1)) > focus:
        end = gap
    shift = start - bool(start)
    return (
        "…" * bool(start) + text[start:end] + "…" * (end < len(text)),
        [(max(a, start) - shift, min(b, end) - shift) for a, b in spans if a < end and b > start],
    )
