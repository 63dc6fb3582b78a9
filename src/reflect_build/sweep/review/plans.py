"""The saved plan, which carries a preview over to `apply`."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from reflect_build.records.findings import Candidate, Plan
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.records.stored import DamagedError, NewerFormatError, decode_stored
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder, real_path, replace_file
from reflect_build.wiki.writing.writer import read_if_present

FORMAT = 1
_SWEEP_AGAIN = "Run `reflect-build sweep` for a new preview."


def save_plan(settings: Settings, plan: Plan) -> None:
    path = _path(settings)
    try:
        private_folder(settings.state)
        if (old := read_if_present(path)) and (why := _why_kept(old, path)):
            replace_file(path.with_name(f"plan.{why}-before-{plan.run}.json"), old)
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
        plan: Plan = decode_stored(content, Plan, FORMAT, path)
    except DamagedError as error:
        raise ReflectError(str(error), _SWEEP_AGAIN, path) from error
    if plan.root != str(settings.root):
        raise ReflectError(f"was made for the project at {plan.root}", _SWEEP_AGAIN, path)
    return plan


def forget_plans(settings: Settings, sessions: Collection[str]) -> None:
    """Delete the saved plan, and any that was set aside, if it names one of these."""
    for path in settings.state.glob("plan*.json"):
        content = path.read_bytes()
        if any(session.encode() in content for session in sessions):
            path.unlink()


def previewed(candidates: Iterable[Candidate], wiki: Path) -> dict[str, str | None]:
    pages = {candidate.route.destination for candidate in candidates if candidate.route}
    return {page: content_hash(read_if_present(real_path(wiki / page))) for page in sorted(pages)}


def content_hash(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _path(settings: Settings) -> Path:
    return settings.state / "plan.json"


def _why_kept(content: bytes, path: Path) -> str | None:
    """A plan that this version cannot read is set aside, not overwritten."""
    try:
        decode_stored(content, Plan, FORMAT, path)
    except DamagedError:
        return "damaged"
    except NewerFormatError:
        return "newer"
    return None
