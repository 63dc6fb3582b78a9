"""What is installed. None of it names a path of this machine, but for the launcher."""

import re
import shlex
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from reflect_build.agents.hooks import DIALECTS
from reflect_build.agents.wiring import WIRING
from reflect_build.delivery.hook.entry import REFRESH, VIA

# The same on every machine, whatever XDG_DATA_HOME says, so that a shared file can name it.
LAUNCHER = "~/.local/share/reflect-build/bin/reflect-build"
SIGNED = "Written by `reflect-build connect`"
_TIMEOUT_S = 10
_AT_THE_END_S = 3  # the most that Codex gives
_LAUNCHER_TEXT = """\
#!/bin/sh
# {signed}. -E and -P keep a project's modules out.
for python in {pythons}; do
  [ -x "$python" ] && exec "$python" -E -P -X utf8 -m reflect_build "$@"
done
echo "reflect-build has moved or gone. Run reflect-build connect again, or delete $0" >&2
exit 1
"""


def launcher_text(pythons: Iterable[str]) -> str:
    return _LAUNCHER_TEXT.format(signed=SIGNED, pythons=shlex.join(dict.fromkeys(pythons)))


def hook_command(agent: str, via: str, *flags: str) -> str:
    """Silent for whoever has not connected. Any failure but 1 would block some agent."""
    arguments = " ".join((agent, *flags, VIA + via))
    return f"[ ! -x {LAUNCHER} ] || {LAUNCHER} hook {arguments} || exit 1"


def hook_groups(agent: str, via: str, *, refresh: bool) -> dict[str, dict[str, Any]]:
    """One for each event."""

    def group(matcher: str, limit_s: int, *flags: str) -> dict[str, Any]:
        hook = {"type": "command", "command": hook_command(agent, via, *flags)}
        hooks = [hook | {"timeout": limit_s * WIRING[agent].ticks_a_second}]
        return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}

    groups = {event: group(tools, _TIMEOUT_S) for event, tools in DIALECTS[agent].events.items()}
    return groups | {"SessionEnd": group("", _AT_THE_END_S, REFRESH)} if refresh else groups


def is_our_hook(hook: object) -> bool:
    command = hook.get("command") if isinstance(hook, dict) else None
    return isinstance(command, str) and command.startswith(f"[ ! -x {LAUNCHER} ]")


def script_text(agent: str, via: str) -> str:
    """For an agent whose hooks are a plugin. It always offers a refresh, which may be declined."""
    script = files(__package__).joinpath(f"{agent}.js").read_text("utf-8")
    values = {"SIGNED": SIGNED, "LAUNCHER": LAUNCHER.removeprefix("~/"), "VIA": VIA + via}
    values["EVENTS"] = repr(DIALECTS[agent].events).replace("'", '"')
    return re.sub(r"__([A-Z]+)__", lambda name: values[name[1]], script)
