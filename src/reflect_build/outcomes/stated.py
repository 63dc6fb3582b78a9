"""The guard signatures that a rule's own words spell out, with no model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.programs import is_a_check, job_of
from reflect_build.records.fixes import Signature
from reflect_build.text.commands import name_of
from reflect_build.text.polarity import NEGATION
from reflect_build.text.shell import invocations
from reflect_build.text.words import sentences_in

MOST_ALTERNATIVES = 4
_CODE = re.compile(r"`([^`]+)`")
_NEVER = r"(?i)\b(?:never|not|don['’]?t|avoid|instead of)\b"
_SPANS = r"(`[^`]+`(?:(?:,|,? n?or) `[^`]+`)*)"
_FORBIDDEN = re.compile(
    rf"{_NEVER}(?: (?:ever|run|running|use|using|call|bare|plain))* {_SPANS}(?! without)"
)
_NOT_WITHOUT = re.compile(rf"{_NEVER}(?: run)? (`?(?:git )?(?:commit|push)`?) without")
_UNTOUCHABLE = re.compile(
    rf"{_NEVER}(?: ever| manually)? (?:hand-)?(?:edit|modify|change|touch)(?:ing)?"
    rf"(?: (?:the|any|anything|files?|in|inside|under|generated))* {_SPANS}"
)
_HAS_AN_EXCEPTION = re.compile(r"(?i)\b(?:unless|without|except|if|when|while|until)\b")
_BEFORE = r"(?i)\b(?:before|prior to)(?: (?:each|every|any|you|a|making|opening|creating))* "
_MOMENTS = {
    "git commit": re.compile(rf"{_BEFORE}`?(?:git )?commit"),
    "git push": re.compile(rf"{_BEFORE}`?(?:git )?push"),
    "gh pr create": re.compile(rf"{_BEFORE}(?:PRs?\b|pull request)"),
}
_KINDS = [re.compile(kind) for kind in ("(?i)test", "(?i)lint", "(?i)fmt|format")]


def stated_signatures(
    passages: Sequence[str], context: str, sessions: Sequence[Marks]
) -> list[Signature]:
    """`context` is the heading and lead-in above the passages. Code is in backticks."""
    found = (
        signature
        for text in passages
        for signature in (*_forbidden(text), *_untouchable(text), *_due(text, context, sessions))
    )
    return list(dict.fromkeys(found))


def usual_jobs(sessions: Sequence[Marks]) -> list[str]:
    """Commands without their arguments, the most often run first."""
    counts: Counter[str] = Counter()
    for marks in sessions:
        counts.update(marks.jobs)
    return [job for job, _ in counts.most_common() if job]


def _forbidden(text: str) -> Iterator[Signature]:
    named = (name_of(code.split()[0]) for code in re.findall(r"`(\w[^`]*)`", text))
    programs = tuple(dict.fromkeys(filter(None, named)))
    for command in _CODE.findall(" ".join(_FORBIDDEN.findall(text))):
        if command.split() and name_of(command.split()[0]) and "." not in command.split()[0]:
            yield Signature("command", command, programs if len(programs) > 1 else ())


def _untouchable(text: str) -> Iterator[Signature]:
    for sentence in sentences_in(text):
        named = _CODE.findall(" ".join(_UNTOUCHABLE.findall(sentence)))
        paths = [path for path in named if re.fullmatch(r"[^\s(,]*[/.][^\s(,]*", path)]
        if paths and not _HAS_AN_EXCEPTION.search(sentence):
            yield Signature("edit", ", ".join(paths))


def _due(text: str, context: str, sessions: Sequence[Marks]) -> Iterator[Signature]:
    for sentence in sentences_in(_NOT_WITHOUT.sub(r"before \1", text)):
        moments = (m for at in (sentence, context) for m in _MOMENTS if _MOMENTS[m].search(at))
        if (moment := next(moments, "")) and not NEGATION.search(_CODE.sub("", sentence)):
            for choice in _checks(sentence, sessions):
                yield Signature("before", f"{moment}: {' or '.join(choice)}")


def _checks(sentence: str, sessions: Sequence[Marks]) -> Iterator[list[str]]:
    """Each with what the sessions run in its place: `go test` is as good as `make test`."""
    steps = (each.words for code in _CODE.findall(sentence) for each in invocations(code))
    named = list(dict.fromkeys(job_of(words) for words in steps if is_a_check(words)))
    is_a_choice = named and re.search(r"`,? or `", sentence)
    usual = [job for job in usual_jobs(sessions) if is_a_check(job.split())]
    for jobs in [named] if is_a_choice else [[job] for job in named]:
        kinds = [kind for kind in _KINDS if kind.search(jobs[0])]
        alike = (job for job in usual if any(kind.search(job) for kind in kinds))
        yield list(dict.fromkeys((*jobs, *alike)))[: len(jobs) + MOST_ALTERNATIVES]
    for kind in () if named else (kind for kind in _KINDS if kind.search(sentence)):
        if alike_jobs := [job for job in usual if kind.search(job)]:
            yield alike_jobs[:MOST_ALTERNATIVES]
