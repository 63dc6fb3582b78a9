"""The saved plan, which carries a preview over to `apply`."""

from pathlib import Path

import msgspec

from reflect_build.records.findings import Plan
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.settings.disk import private_folder, replace_file
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.writer import read_if_present

FORMAT = 1
_SWEEP_AGAIN = "Run `reflect-build sweep` for a new preview."


def save_plan(settings: Settings, plan: Plan) -> None:
    path = _path(settings)
    try:
        private_folder(settings.state)
        if (old := read_if_present(path)) and not _is_whole(old):
            replace_file(path.with_name(f"plan.damaged-before-{plan.run}.json"), old)
        replace_file(path, msgspec.json.format(msgspec.json.encode(plan)))
    except OSError as error:
        cause = f"the plan cannot be saved: {reason_of(error)}"
        raise ReflectError(cause, "Check permissions and free space.", path) from error


def load_plan(settings: Settings) -> Plan:
    """The plan that the last sweep of this project saved."""
    path = _path(settings)
    content = read_if_present(path)
    if content is None:
        raise ReflectError("there is no saved plan", "Run `reflect-build sweep` first.", path)
    try:
        plan = msgspec.json.decode(content, type=Plan)
    except (ValueError, msgspec.DecodeError) as error:
        raise ReflectError(f"is damaged: {reason_of(error)}", _SWEEP_AGAIN, path) from error
    if plan.format > FORMAT:
        raise ReflectError("was written by a newer reflect-build", _SWEEP_AGAIN, path)
    if plan.root != str(settings.root):
        raise ReflectError(f"was made for the project at {plan.root}", _SWEEP_AGAIN, path)
    return plan


def _path(settings: Settings) -> Path:
    return settings.state / "plan.json"


def _is_whole(content: bytes) -> bool:
    try:
        msgspec.json.decode(content, type=Plan)
    except (ValueError, msgspec.DecodeError):
        return False
    return True
