"""A hook that reported an error is a fault in the project's own machinery."""

from collections import defaultdict
from collections.abc import Iterator

from reflect_build.accounts.calls import error_gist, error_line, relative_to
from reflect_build.records.findings import Citation, Defect, Draft
from reflect_build.records.session import Notice, Session
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

_PREAMBLE = "Failed with non-blocking status code:"
_CANNOT_START = regex(r"(?i)command not found|: not found$|no module named|cannot find module")


def failing_hooks(session: Session) -> Iterator[Draft]:
    failures = defaultdict(list)
    for notice in session.main.only(Notice):
        if notice.kind == "hook_error":
            hook, _, output = notice.text.partition(": ")
            if error := error_line(output.removeprefix(_PREAMBLE)):
                failures[hook, error].append(notice)
    for (hook, error), notices in failures.items():
        said = shorten(relative_to(error, session.project), 160)
        is_lasting = len(notices) > 1 and _CANNOT_START.search(error)
        yield Draft(
            kind="defect",
            claim=f"The {hook} hook fails with “{said}”.",
            citations=tuple(
                Citation(path=session.main.path, line=n.line, quote=error) for n in notices[:3]
            ),
            origin="failing hook",
            score=0.7 if len(notices) > 1 else 0.5,
            why=f"a hook failed {len(notices)} times" if len(notices) > 1 else "a hook failed",
            doubt="" if is_lasting else "a hook failed, perhaps only in passing",
            title=error_gist(said),
            defect=Defect(
                surface=f"{hook} hook", severity="medium" if len(notices) > 1 else "minor"
            ),
        )
