"""The saved plan, which carries a preview over to `apply`."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from reflect_build.records.findings import Candidate, Plan
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.records.stored import DamagedError, NewerFormatError, decode_stored
from reflect_build.sessions.redaction.stored import redacted_again
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder, real_path, replace_file
from reflect_build.system.set_aside import redact_set_aside
from reflect_build.text.claims import title_for
from reflect_build.wiki.vault import Wiki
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
    return _redacted(plan, settings)


def redact_plans(settings: Settings) -> None:
    for path in settings.state.glob("plan*.json"):
        if (plan := _readable(path)) is None:
            if redact_set_aside(path):
                path.unlink()  # its pages' names may spell the secret another way
        elif (clean := _redacted(plan, settings)) != plan:
            replace_file(path, msgspec.json.format(msgspec.json.encode(clean)))


def _redacted(plan: Plan, settings: Settings) -> Plan:
    """Under today's rules. A title, triggers and a new page's name are cut from the claim."""
    if (clean := redacted_again(plan)) == plan:
        return plan
    # Slow to import, and needed only once after the rules have changed.
    from reflect_build.sweep.gate.route import route
    from reflect_build.sweep.review.ways import with_ways

    candidates = list(clean.candidates)
    for n, (old, new) in enumerate(zip(plan.candidates, clean.candidates, strict=True)):
        if (old.claim, old.title) != (new.claim, new.title):
            delivery = replace(new.delivery, triggers=())
            candidates[n] = replace(new, title=title_for(new.claim), delivery=delivery)
            if old.route and old.route.edit == "create":
                candidates[n] = replace(
                    candidates[n], route=route(candidates[n], Wiki.of(settings))
                )
    wanted = {candidate.route.destination for candidate in candidates if candidate.route}
    pages = {page: mark for page, mark in plan.previewed.items() if page in wanted}
    return with_ways(settings, replace(clean, candidates=tuple(candidates), previewed=pages))


def sessions_planned(settings: Settings) -> set[str]:
    plan = _readable(_path(settings))
    return {horizon.session for horizon in plan.horizon} if plan else set()


def forget_plans(settings: Settings, sessions: Collection[str]) -> None:
    """Delete a plan that names one of these, or that cannot be read and so may quote them."""
    for path in settings.state.glob("plan*.json"):
        content = path.read_bytes()
        if _why_kept(content, path) or any(session.encode() in content for session in sessions):
            path.unlink()


def previewed(candidates: Iterable[Candidate], wiki: Path) -> dict[str, str | None]:
    pages = {candidate.route.destination for candidate in candidates if candidate.route}
    return {page: content_hash(read_if_present(real_path(wiki / page))) for page in sorted(pages)}


def content_hash(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _path(settings: Settings) -> Path:
    return settings.state / "plan.json"


def _readable(path: Path) -> Plan | None:
    try:
        plan: Plan = decode_stored(read_if_present(path) or b"", Plan, FORMAT, path)
    except (DamagedError, ReflectError):
        return None
    return plan


def _why_kept(content: bytes, path: Path) -> str | None:
    """A plan that this version cannot read is set aside, not overwritten."""
    try:
        decode_stored(content, Plan, FORMAT, path)
    except DamagedError:
        return "damaged"
    except NewerFormatError:
        return "newer"
    return None
