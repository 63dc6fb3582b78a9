"""Which lines of a call's output are errors of its own."""

from collections import Counter

from reflect_build.accounts.calls import (
    LOOKING,
    SHELL_PREFIX,
    error_line,
    lasting_error,
    reads_as_an_error,
    steps_of,
)
from reflect_build.outcomes.recurrence.errors import LONGEST_LINE, normalised
from reflect_build.outcomes.recurrence.programs import may_show_files, programs_run
from reflect_build.records.session import Call
from reflect_build.text.plain import clipped_parts

LINES_KEPT = 12
Lines = tuple[tuple[str, str], ...]  # normalised, and as printed


def error_of(call: Call) -> str:
    """Empty for a search that found nothing, which only sets an exit status."""
    if call.result is None or call.outcome not in ("ok", "failed", "misuse", "denied"):
        return ""
    is_work = _is_work(call)
    if call.outcome == "ok":
        hidden = lasting_error(call) if is_work and "|" in call.target else None
        return hidden or ""
    error = (is_work and lasting_error(call)) or error_line(call.result.text)
    return "" if call.action == "shell" and not is_work and error.startswith("Exit code") else error


def _is_work(call: Call) -> bool:
    return call.action == "shell" and any(s[0] not in LOOKING for s in steps_of(call.target))


def lines_of(output: str) -> list[str]:
    return [
        line.strip()[:LONGEST_LINE] for part in clipped_parts(output) for line in part.split("\n")
    ]


def error_lines(call: Call, error: str) -> Lines:
    """When `cat` fails on one file, what it printed of another is no error."""
    lines = [error, *lines_of(call.result.text if call.result else "")]
    if call.action == "shell" and call.outcome == "failed" and not _is_work(call):
        speakers = tuple(f"{name}:" for name in programs_run(call))
        lines = [line for line in lines if line.startswith(speakers) or SHELL_PREFIX.match(line)]
    return kept(lines)


def masked_lines(call: Call) -> Lines:
    """Errors from a call that passed only because a later step set its exit status."""
    hides_status = any(sign in call.target for sign in "|;\n")
    if not (call.result and call.outcome == "ok" and hides_status):
        return ()
    if may_show_files(call.target) or error_of(call):
        return ()
    return kept(list(filter(reads_as_an_error, lines_of(call.result.text))))


def kept(lines: list[str]) -> Lines:
    """One of each sort first, or twenty `FAILED` lines would crowd out their cause."""
    openings: Counter[str] = Counter()
    ranks: dict[str, tuple[bool, int]] = {}
    for line in dict.fromkeys(line[:LONGEST_LINE] for line in lines if line):
        opening = line.split()[0]
        ranks[line] = (not reads_as_an_error(line) and bool(ranks), openings[opening])
        openings[opening] += 1
    first = sorted(ranks, key=ranks.__getitem__)[:LINES_KEPT]
    return tuple((normalised(line).casefold(), line) for line in first)
