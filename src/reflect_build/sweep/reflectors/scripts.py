"""A project's script or skill that broke of its own accord, and was left broken."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from reflect_build.accounts.calls import error_gist, error_line, relative_to
from reflect_build.records.findings import Citation, Defect, Draft
from reflect_build.records.session import Call, Session
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

_SCRIPT = r"(?:[\w.~-]*/)*?(?<![\w-])(?:scripts?|hooks|skills|tools)/[\w./-]*\w"
# The interpreter blames the script itself, as opposed to the script reporting on something else.
_BLAMES = (
    re.compile(rf"(?m)^(?P<script>{_SCRIPT}): (?:line )?\d+: .+"),
    re.compile(rf"(?m)(?P<script>{_SCRIPT}): .*bad interpreter.*"),
    re.compile(rf'File "(?P<script>{_SCRIPT})", line \d+.*\n(?:    .*\n)*\w+Error\b.*'),
)
_NOT_OURS = regex(r"node_modules|site-packages|^/(?:usr|opt|tmp)/")


def broken_scripts(session: Session) -> Iterator[Draft]:
    calls = session.main.only(Call)
    edited = {PurePosixPath(call.target).name for call in calls if call.action == "edit"}
    for index, call in enumerate(calls):
        fault = _fault(call, session.project)
        if fault is None or call.result is None:
            continue
        name, surface, error = fault
        worked_later = any(c.outcome == "ok" and c.target == call.target for c in calls[index:])
        if name not in edited and not worked_later:
            said = shorten(relative_to(error, session.project), 160)
            yield Draft(
                kind="defect",
                claim=f"The {surface} fails with “{said}”.",
                citations=(Citation(path=session.main.path, line=call.result.line, quote=error),),
                origin="broken script",
                score=0.6,
                why="it broke, and the session did not mend it",
                doubt="it broke and was not mended, but may only have been misused",
                title=error_gist(said),
                defect=Defect(surface=surface),
            )


def _fault(call: Call, project: str | None) -> tuple[str, str, str] | None:
    """The file's name, what to call it, and the error."""
    if call.result is None or call.outcome != "failed":
        return None
    if call.tool == "Skill":
        return "SKILL.md", f"{shorten(call.target, 40)} skill", error_line(call.result.text)
    blames = (pattern.search(call.result.text) for pattern in _BLAMES if call.action == "shell")
    blame = next(
        (found for found in blames if found and not _NOT_OURS.search(found["script"])), None
    )
    if blame is None:
        return None
    script = relative_to(blame["script"], project).removeprefix("./")
    return PurePosixPath(script).name, f"{shorten(script, 60)} script", blame[0].split("\n")[-1]
