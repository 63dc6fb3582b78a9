"""The signature that a piece of evidence suggests."""

from reflect_build.outcomes.recurrence.corrections import key_terms
from reflect_build.outcomes.recurrence.errors import particular_text
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.records.fixes import Signature
from reflect_build.text.plain import one_line, shorten


def signature_at(
    marks: Marks, place: tuple[str, int], quote: str, is_the_owners: bool
) -> Signature | None:
    """None unless the quote is from an error that says something, or from a correction."""
    quote = quote.rstrip("…")
    for mark in marks.remarks if is_the_owners else (*marks.errors, *marks.masked):
        if (mark.path, mark.line) != place:
            continue
        if is_the_owners:
            said = one_line(mark.quote)
            if key_terms(mark.text) and (said in quote or quote in said):
                return Signature("correction", shorten(mark.text, 160).rstrip("…"))
        else:
            quoted = (raw for _, raw in mark.lines if quote in one_line(raw))
            telling = (*quoted, mark.quote) if mark.text else quoted
            if text := next(filter(None, map(particular_text, telling)), ""):
                return Signature("error", text, (mark.scope,) if mark.scope else ())
    return None
