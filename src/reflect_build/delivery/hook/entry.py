"""One call of the hook. Whatever goes wrong, the agent goes on: exit status 2 would block it."""

import json
import os
import sys

from reflect_build.agents.hooks import DIALECTS, BadInputError
from reflect_build.delivery.hook.mishaps import note_failure
from reflect_build.delivery.trust import trusted_around

REFRESH = "--refresh"
VIA = "--via="  # which of several installations is calling


def run_hook(arguments: list[str]) -> None:
    try:
        if reply := reply_to(arguments, None):
            print(json.dumps(reply), flush=True)
    except (Exception, KeyboardInterrupt) as error:
        note_failure(error)


def reply_to(arguments: list[str], given: object) -> dict[str, object]:
    """`given` is the agent's JSON, or None to read that from standard input."""
    names = [each for each in arguments if each != REFRESH and not each.startswith(VIA)]
    via = next((each for each in arguments if each.startswith(VIA)), "")
    if len(names) != 1 or names[0] not in DIALECTS:
        usage = f"it takes one of {', '.join(DIALECTS)}, and perhaps {REFRESH}"
        print(f"reflect-build hook: {usage}.", file=sys.stderr)
        raise BadInputError(usage)
    dialect = DIALECTS[names[0]]
    happening = dialect.happening(given := _input() if given is None else given)
    project = trusted_around(happening.cwd or os.getcwd())
    if project and REFRESH in arguments:
        if project.refresh:
            _refresh(project.root, project.wiki)
    elif project and happening.moment:
        from reflect_build.delivery.hook.answering import answer
        from reflect_build.delivery.hook.memory import is_first_to_hear

        if via and not is_first_to_hear(happening.session, repr(given), via):
            return {}
        return dialect.reply(happening.event, answer(happening, names[0], project))
    return {}


def _input() -> object:
    try:
        return json.loads(sys.stdin.buffer.read().decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise BadInputError("its input is not JSON") from None


def _refresh(root: str, wiki: str) -> None:
    """`-P` keeps the project's own modules off the path."""
    from subprocess import DEVNULL, Popen

    command = [sys.executable, "-P", "-X", "utf8", "-m", "reflect_build.jobs.refreshing"]
    Popen(
        [*command, root, wiki],
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        cwd=os.path.abspath(os.sep),
        start_new_session=True,
    )
