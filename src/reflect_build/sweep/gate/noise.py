"""What a harness says about its own tools. It is the same in every project, so it teaches none."""

import re
from collections.abc import Sequence

from reflect_build.records.findings import Evidence
from reflect_build.records.session import Call, Event, Notice

NOISE = "it is the harness's own noise, and says nothing of this project"

# In these refusals the project's own hook speaks, or the program that the sandbox stopped.
_NOT_THE_HARNESS = re.compile(r"PreToolUse:|Sandbox\(Denied|failed in sandbox")
# The few that no format marks as anything but a failure.
_UNMARKED = re.compile(r"approval policy is |.{0,200}exceeds maximum allowed tokens")


def is_noise(event: Event | None) -> bool:
    """Whether the harness wrote this call's result, or this notice."""
    if isinstance(event, Notice):
        return event.kind in ("interruption", "api_error")
    if not isinstance(event, Call) or event.result is None or event.outcome == "ok":
        return False
    if event.outcome == "denied":
        return not _NOT_THE_HARNESS.search(event.result.text[:2_000])
    is_on_files = event.action in ("read", "edit", "search") and "://" not in event.target
    return (
        event.outcome != "failed"
        or is_on_files
        or event.target.startswith("apply_patch")
        or bool(_UNMARKED.match(event.result.text))
    )


def rests_on_noise(evidence: Sequence[Evidence]) -> bool:
    """The retry that then worked adds nothing. The owner's word, a log or a real error does."""
    others = (each for each in evidence if not each.is_noise and not each.is_pasted)
    return any(each.is_noise for each in evidence) and not any(
        each.speaker in ("owner", "log") or each.signature for each in others
    )
