"""Failures that are the same in every project, and so say nothing of this one."""

from reflect_build.accounts.calls import SHELL_PREFIX
from reflect_build.records.session import Call, Event, Notice
from reflect_build.text.patterns.lazy import regex

# In these refusals the project's own hook speaks, or the program that the sandbox stopped.
_NOT_THE_HARNESS = regex(
    r"PreToolUse:|(?:blocked|stopped) by (?:\w+ )?hook|Tool execution blocked"
    r"|Sandbox\(?Denied|failed in sandbox"
)
# The few that no format marks as anything but a failure.
_UNMARKED = regex(r"approval policy is |.{0,200}exceeds maximum allowed tokens")
_MISQUOTED = regex(
    r"no matches found|(?:parse|syntax) error near|unexpected (?:EOF|end of file)|unmatched ['\"`]"
    r"|bad substitution"
)
_WRONG_LOOK = regex(
    r"(?i)(?:cat|head|tail|sed|grep|wc|nl|ls): .*(?:is|not) a directory"
    r"|(?:ls|stat|rm): .*no such file|nothing to commit"
)
_BAD_PATTERN = regex(r"(?m)^(?:rg: regex parse error|grep: (?:Unmatched|Trailing backslash))")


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


def is_a_slip(call: Call, error: str) -> bool:
    """A web page that would not load, a misquoted command, or a look at what is not there."""
    if call.action != "shell":
        return call.action in ("read", "search") and call.outcome == "failed"
    # A script's own fault is printed after its name, and not after the shell's.
    shell = SHELL_PREFIX.match(error)
    if shell and ".sh:" not in shell[0] and _MISQUOTED.search(error):
        return True
    output = call.result.text[:200] if call.result else ""
    return bool(_WRONG_LOOK.match(error) or _BAD_PATTERN.search(output))
