"""Where each agent takes its hooks from, and what it wants before it runs them."""

from typing import NamedTuple


class Wiring(NamedTuple):
    shared: str  # in the project
    home: str  # in the agent's home
    local: str = ""  # in the project, if the agent has a personal file there
    is_a_script: bool = False  # and not settings
    ticks_a_second: int = 1  # of a hook's `timeout`
    still_needs: str = ""


WIRING = {
    "claude": Wiring(".claude/settings.json", "settings.json", ".claude/settings.local.json"),
    "codex": Wiring(
        ".codex/hooks.json",
        "hooks.json",
        still_needs="skips a hook in silence until you trust it: start it here, trust the"
        " project, type /hooks and approve those of reflect-build",
    ),
    "gemini": Wiring(
        ".gemini/settings.json",
        "settings.json",
        ticks_a_second=1000,
        still_needs="must trust this folder: say so when it asks",
    ),
    "opencode": Wiring(
        ".opencode/plugins/reflect-build.js", "plugins/reflect-build.js", is_a_script=True
    ),
}
