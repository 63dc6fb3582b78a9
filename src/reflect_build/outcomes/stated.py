"""The guard signatures that a rule's own words spell out, with no model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reflect_build.delivery.triggers import in_backticks
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.programs import is_a_check, job_of
from reflect_build.records.fixes import Signature
from reflect_build.text.commands import name_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.polarity import NEGATION
from reflect_build.text.shell import invocations
from reflect_build.text.words import sentences_in

MOST_ALTERNATIVES = 4
_CODE = regex(r"`([^`]+)`")
_NEVER = r"(?i)\b(?:never|not|don['’]?t|avoid|instead of)\b"
_SPANS = r"(`[^`]+`(?:(?:,|,? n?or) `[^`]+`)*)"
# Whatever else follows may narrow a ban, as "on main" or "to edit files" does.
_AND_NO_MORE = (
    r"(?: (?:here|ever|again|directly|manually|yourself|anywhere|at all|by hand|files?|folders?"
    r"|director(?:y|ies)|commands?|in (?:this|the) (?:repo\w*|project|codebase)|under any \w+"
    r"|(?:to|for) (?:\w+ )?(?:install|package|dependenc)\w*(?: \w+)?))*"
    r"(?=\s*(?:$|[.;:!()—–]|,(?! (?:n?or )?`)|-+ |(?:because|as|since|so|and)\b))"
)
_FORBIDDEN = regex(
    rf"{_NEVER}((?: (?:ever|run|running|use|using|call|pass|bare|plain))*) {_SPANS}{_AND_NO_MORE}"
)
_BANNED_THERE = regex(rf"{_NEVER}[^`.;]*`[^`]+`( (?:on|to|in|against) [^`.;,]+)")
_NOT_WITHOUT = regex(rf"{_NEVER}(?: run)? (`?(?:git )?(?:commit|push)`?) without")
_UNTOUCHABLE = regex(
    rf"{_NEVER}(?: ever| manually)? (?:hand-)?(?:edit|modify|change|touch)(?:ing)?"
    rf"(?: (?:the|any|anything|files?|in|inside|under|generated))* {_SPANS}{_AND_NO_MORE}"
)
# Shell builtins and agents' tools that are also words of a programming language.
_KEYWORD = regex(r"export|type|time|eval|exec|printf?|set|let|import|return|exit|read|write")
_CONDITION = regex(r"(?i)\b(?:unless|except|if|when(?:ever)?|while|until|during)\b")
_OFFERED = regex(
    r"(?i)(?<!not )(?<!never )(?<!n['’]t )\b(?:use|using|prefer|run|with|via) (?=`?([\w-]+))"
)
_ONLY_THERE = regex(r"(?i)\W*(?:on|in|inside|for) (?!this\b|every|each|all|any)[^,:]*[,:]")
_REASON = regex(r"(?i)(?:, as|, so|\bbecause|\bsince) .*")
_CLAUSE_END = regex(r";(?! `)|,? (?:and|but) (?=ask|confirm|wait|tell|check with|get )")
_REMINDER = regex(r"(?i)\b(?:never|do not|don['’]?t) forget to")
_BEFORE = r"(?i)\b(?:pre-{0}\W*(?:check\w*|steps)|(?:before|prior to){1} `?(?:git )?{0})"
_FILLERS = r"(?: (?:each|every|any|you|a|making|opening|creating))*"
_MOMENTS = {
    "git commit": regex(_BEFORE.format("commit", _FILLERS)),
    "git push": regex(_BEFORE.format("push", _FILLERS)),
    "gh pr create": regex(_BEFORE.format(r"(?:PRs?\b|pull request)", _FILLERS)),
}
_KINDS = ("test", "lint", "fmt|format")
# "Run the tests" and "lint before", but neither "the latest" nor "the test plan".
_IN_PROSE = (
    r"(?i)\b(?:{})(?:s|t?ers?|t?ing)?(?: (?:suites?|checks?|(?:the|your) code))?"
    r"(?=$|[^\w -]| (?:and|before|prior|first|locally|pass|must|should|are|to)\b)"
)
_IS_RUN = regex(r"(?i)\b(?:run\w*|pass\w*|green)\b|(?:^\W*|[,:] |always )(?:test|lint|format)")


def stated_signatures(
    passages: Sequence[str], context: str, sessions: Sequence[Marks]
) -> list[Signature]:
    """`context` is the heading and lead-in above the passages. Code is in backticks."""
    found: list[Signature] = []
    for text in () if _CONDITION.search(context) else passages:
        for clause in _unconditional(text):
            found += _forbidden(clause, text, sessions)
            found += (*_untouchable(clause), *_due(clause, context, sessions))
    return list(dict.fromkeys(found))


def widened(words: str) -> str:
    """Without where a banned command is banned, which a guard cannot know."""
    return _BANNED_THERE.sub(lambda ban: ban[0].removesuffix(ban[1]), words)


def offered_in(words: str) -> set[str]:
    """What a rule says to use, and not what it only mentions."""
    return {name.lower() for name in _OFFERED.findall(words)}


def usual_jobs(sessions: Sequence[Marks]) -> list[str]:
    """Commands without their arguments, the most often run first."""
    counts: Counter[str] = Counter()
    for marks in sessions:
        counts.update(marks.jobs)
    return [job for job, _ in counts.most_common() if job]


def _unconditional(text: str) -> Iterator[str]:
    """A signature knows no exception, so it would call the permitted case broken."""
    for sentence in sentences_in(_REMINDER.sub("always", _NOT_WITHOUT.sub(r"before \1 run", text))):
        for clause in _CLAUSE_END.split(sentence):
            prose = _REASON.sub("", _CODE.sub("", clause))
            if _CONDITION.search(prose) or _ONLY_THERE.match(prose) or " without " in prose:
                break
            yield clause


def _forbidden(clause: str, text: str, sessions: Sequence[Marks]) -> Iterator[Signature]:
    def is_a_command(code: str) -> bool:
        """`any` and `panic` are in backticks too."""
        name = name_of(code.split()[0])
        is_known = "`" in in_backticks(code) or any(name in marks.used for marks in sessions)
        return bool(name) and is_known and not _KEYWORD.fullmatch(name)

    for verb, spans in _FORBIDDEN.findall(clause):
        for command in _codes(spans):
            program = name_of(command.split()[0])
            is_run = "run" in verb.lower() or any(map(is_a_command, _codes(clause)))
            if command == "--no-verify":
                yield from (Signature("command", f"git {v} {command}") for v in ("commit", "push"))
            elif program and "." not in command.split()[0] and is_run:
                others = (name for name in sorted(offered_in(text)) if f"`{name}" in text)
                named = (*_codes(clause), *filter(is_a_command, others))
                programs = tuple(
                    dict.fromkeys(filter(None, (name_of(c.split()[0]) for c in named)))
                )
                yield Signature("command", command, programs if len(programs) > 1 else ())


def _codes(text: str) -> list[str]:
    return [code for code in _CODE.findall(text) if code.strip()]


def _untouchable(clause: str) -> Iterator[Signature]:
    named = _CODE.findall(" ".join(_UNTOUCHABLE.findall(clause)))
    if paths := [path for path in named if re.fullmatch(r"[^\s(,]*[/.][^\s(,]*", path)]:
        yield Signature("edit", ", ".join(paths))


def _due(clause: str, context: str, sessions: Sequence[Marks]) -> Iterator[Signature]:
    moments = (m for at in (clause, context) for m in _MOMENTS if _MOMENTS[m].search(at))
    if (moment := next(moments, "")) and not NEGATION.search(_CODE.sub("", clause)):
        for choice in _checks(clause, sessions):
            yield Signature("before", f"{moment}: {' or '.join(choice)}")


def _checks(sentence: str, sessions: Sequence[Marks]) -> Iterator[list[str]]:
    """Each with what the sessions run in its place: `go test` is as good as `make test`."""
    steps = (each.words for code in _CODE.findall(sentence) for each in invocations(code))
    named = list(dict.fromkeys(job_of(words) for words in steps if is_a_check(words)))
    is_a_choice = named and re.search(r"`,? or `", sentence)
    usual = [job for job in usual_jobs(sessions) if is_a_check(job.split())]
    for jobs in [named] if is_a_choice else [[job] for job in named]:
        kinds = [kind for kind in _KINDS if re.search(kind, jobs[0])]
        alike = (job for job in usual if any(re.search(kind, job) for kind in kinds))
        yield list(dict.fromkeys((*jobs, *alike)))[: len(jobs) + MOST_ALTERNATIVES]
    for kind in _KINDS if _IS_RUN.search(sentence) and not named else ():
        alike_jobs = [job for job in usual if re.search(kind, job)]
        if alike_jobs and re.search(_IN_PROSE.format(kind), sentence):
            yield alike_jobs[:MOST_ALTERNATIVES]
