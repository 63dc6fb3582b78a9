"""Something that the agent found out by trying it, with the output that shows it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from reflect_build.records.findings import Citation, Draft
from reflect_build.records.session import Call, Reply, Session
from reflect_build.text.claims import claim_from, stands_alone
from reflect_build.text.plain import clipped_parts, one_line
from reflect_build.text.words import sentences_in, terms_in

_DISCOVERY = re.compile(
    r"(?i)^\W*(?:(?:so|ok|ah|interesting)\W+)?(?:(?:it )?turns out(?: that)?"
    r"|confirmed|(?:that|this) confirms(?: that)?"
    r"|the (?:probe|test|experiment|output) (?:shows|confirms)(?: that)?"
    r"|i (?:found|confirmed|verified) that)\W+"
)
# How something behaves will still be true next week. That a build is green will not.
_BEHAVIOUR = re.compile(
    r"(?i)\b(?:only (?:supports?|accepts?|works?|allows?|returns?)|does(?: not"
    r"|n't) (?:support|accept|allow|honou?r|expose|follow)"
    r"|requires|defaults to|ignores|rejects|caps|truncates|is limited to"
    r"|at most|silently|is case.(?:in)?sensitive)\b"
)
_ABOUT_THE_TASK = re.compile(r"(?i)\b(?:now|my|our|we|i|the (?:fix|bug|issue|change|pr)|let me)\b")
_LIMIT = re.compile(r"(?i)\b(?:only (?:supports|accepts)|does(?: not|n't) support|is limited to)\b")
_QUOTED = re.compile(r'"[^"]*"|`[^`]*`')
LEAST_SHARED_TERMS = 2


def probe_findings(session: Session) -> Iterator[Draft]:
    for probe, reply in pairwise(session.main.events):
        if not (isinstance(probe, Call) and isinstance(reply, Reply)):
            continue
        if probe.action != "shell" or probe.result is None or probe.outcome not in ("ok", "failed"):
            continue
        for sentence in sentences_in(reply.text.partition("\n")[0])[:2]:
            claim = _lasting_claim(sentence, after_failure=probe.failed)
            if claim and (shown := _line_that_shows(claim, probe.result.text)):
                yield Draft(
                    kind="knowledge",
                    claim=claim,
                    citations=(
                        Citation(path=session.main.path, line=probe.result.line, quote=shown),
                        Citation(path=session.main.path, line=reply.line, quote=sentence),
                    ),
                    origin="probe",
                    score=0.5,
                    why="a probe showed it",
                )


def _lasting_claim(sentence: str, *, after_failure: bool) -> str | None:
    """After a failure, naming a limit is a discovery whether or not it is announced as one."""
    opening = _DISCOVERY.match(sentence)
    if len(sentence) > 260 or not (opening or (after_failure and _LIMIT.search(sentence))):
        return None
    start = opening.end() - opening[0].endswith("`") if opening else 0
    claim = claim_from(sentence[start:].replace("**", ""))
    is_lasting = _BEHAVIOUR.search(_QUOTED.sub("", claim)) and not _ABOUT_THE_TASK.search(claim)
    return claim if is_lasting and stands_alone(claim) else None


def _line_that_shows(claim: str, output: str) -> str | None:
    terms = set(terms_in(claim))
    lines = (one_line(line) for part in clipped_parts(output) for line in part.split("\n"))
    shared, line = max(
        ((len(terms & set(terms_in(line))), line) for line in lines), default=(0, "")
    )
    return line if shared >= LEAST_SHARED_TERMS else None
