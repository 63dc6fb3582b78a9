"""The same hooks and skill as plugins that install from a clone. See `make plugins`."""

from pathlib import Path

from reflect_build.agents.wiring import WIRING
from reflect_build.delivery.connecting.entries import hook_groups
from reflect_build.delivery.connecting.hook_settings import parsed, with_hooks
from reflect_build.wiki.writing.setup import skill_files


def plugin_files() -> dict[str, str]:
    """All but the manifests. A project that did not ask for a refresh gets none."""
    files = {}
    for agent in (name for name, wiring in WIRING.items() if not wiring.is_a_script):
        hooks = with_hooks(parsed(""), hook_groups(agent, "plugin", refresh=True))
        files[f"plugins/{agent}/hooks/hooks.json"] = hooks.text
        for name, text in skill_files(agent):
            files[f"plugins/{agent}/{name.partition('/')[2]}"] = text
    return files


def write_plugins() -> None:
    for name, text in plugin_files().items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
