"""Reading a tool call at a glance: which program it ran, and the line that says why it failed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, filterfalse
from pathlib import PurePosixPath

from reflect_build.records.session import Call, Result
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.patterns.sieve import Sieved
from reflect_build.text.plain import clipped_parts, one_line, shorten
from reflect_build.text.shell import invocations

_NO_JOB = frozenset(
    {"cd", "echo", "export", "source", ".", "set", "sleep", "printf", "true"}
    | {"sudo", "env", "time", "command", "exec", "nohup", "nice"}
)
_FRAME = regex(r"</?tool_use_error>|^Exit code -?\d+$", re.MULTILINE)
_NOISE = Sieved(
    r"(?i)\bwarn(?:ing)?\b|^[=_─│╭╰-]{3}|^[╭┌╔]|━{8}|\S{120}|^\d+(?::\s|→|\t)"
    r"|^npm notice|\.{3}(?:\(.*\))?(?:Passed|Skipped)$"
)
_FAILURE = r"(?<!-)(?:\berror\b|\bfail\w*\b)(?!-)"  # and no part of a name, as in --fail-fast
# A program saying what it is or what it is about to run, and a verdict with no subject.
_BANNER = regex(
    r"^(?!.*(?i:(?:error|fail)(?!-)|fatal|cannot|not |no such|invalid|missing|denied|requires))"
    r"(?:[│┃║|*#].*[│┃║|*#\u276f]$|[>$] |# [\w./-]+$|\[[\w:.-]+\] \$ |On branch |Your branch "
    r"|\W{0,4}(?:[\w@/.-]+ +){1,3}v?\d+\.\d+\.\d+\b)|^FAIL$|^Traceback \(most"
)
_TIMING = regex(r" ?(?:\(|\bin )\d+(?:\.\d+)? ?m?s\b\)?")
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "
_WORDED = regex(r"\w")
_FAILED_TEST = regex(r"--- FAIL: ")
_TELLING = (
    r"^(?:[\w.]*(?:Error|Exception)|fatal|error|ERROR|FAILED|E {2,})\b.*\w",
    r"(?i:not found|no such|denied|unknown|unrecogni[sz]ed|invalid|cannot|can't|refused)",
    rf"(?i:{_FAILURE})",
    r"(?i:does not exist|not permitted|are ignored by|nothing (?:added )?to commit)",
    r"(?i:\bmissing (?:argument|option|required))",
)
_MOST_TELLING_FIRST = tuple(map(regex, _TELLING))
_AN_ERROR = Sieved("|".join(_TELLING), cue="|".join(_TELLING).replace(_FAILURE, "error|fail"))
# Failures of the environment or of usage. A failing test or a missing file passes with the task.
_LASTING = Sieved(
    r"(?i)command not found|: not found$|is not recognized as|no module named|missing script"
    r"|externally.managed|(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such)"
    r" (?:option|flag|arguments?:|(?:sub)?command|shorthand flag)|flag provided but not defined"
    r"|permission denied \(|no rule to make target|env(?:ironment)? var.*(?:missing|required)"
    r"|must be (?:set|run)|is not set|requires (?:node|python|go)|unsupported engine"
)
_THEN = regex(r"\s*(?:&&|;|\n)\s*")
SHELL_PREFIX = regex(r"^(?:\S*sh|\(eval\)):(?: line)? ?(?:\d+:)? ?")
LOOKING = frozenset({"which", "type", "ls", "cat", "find", "grep", "rg", "head", "tail", "test"})
TEST_AFFIX = regex(r"^test_|[_.](?:test|spec)(?=\.)")  # in the name of a file's tests
SHORT_OUTPUT = 400


def steps_of(command: str) -> list[list[str]]:
    """The words of each step that does something, as typed, without `cd`, `echo` and the like."""
    return [
        list(each.spelt)
        for each in invocations(command)
        if each.words[0] not in _NO_JOB
        # These two stay in front of what they start, since they are often what fails.
        and each.wrapper not in ("timeout", "xargs")
    ]


def job_of(command: str) -> list[str]:
    """The program, and its subcommand if it has one."""
    program, *rest = next(iter(steps_of(command)), [""])
    return [PurePosixPath(program).name, *(word for word in rest[:1] if word.isalpha())]


@lru_cache(maxsize=32)  # each failure is asked about several times
def error_line(output: str) -> str:
    """The most telling line of a failure, as an unbroken span of it."""
    lines = _worded_lines(output)
    errors = list(filter(reads_as_an_error, lines))
    telling = (line for pattern in _MOST_TELLING_FIRST for line in errors if pattern.search(line))
    ranked: Iterator[str] = chain(telling, lines)
    if not all(map(_says_nothing, lines)):
        ranked = filterfalse(_says_nothing, ranked)
    return next(ranked) if lines else one_line(output)


def untimed(error: str) -> str:
    """For telling whether two errors are the same one."""
    return _TIMING.sub("", error)


def _lines_of(output: str) -> list[str]:
    lines = _worded_lines(output)
    return [line for line in lines if not _says_nothing(line)] or lines


def _worded_lines(output: str) -> list[str]:
    parts = (piece for part in clipped_parts(output) for piece in _FRAME.split(part))
    worded = (line for part in parts for line in part.split("\n") if _WORDED.search(line))
    return [line.strip().lstrip(_SPINNER) for line in worded]


def _says_nothing(line: str) -> bool:
    is_noise = _NOISE.search(line) and not _FAILED_TEST.match(line)
    return bool(is_noise or _BANNER.match(line) or line.endswith(": (none)"))


def quoted_error(result: Result, project: str | None) -> str:
    """To follow a verb. A line is given as the error only if it reads as one, or stands alone."""
    lead, line = ": ", error_line(result.text)
    is_in_doubt = result.outcome == "failed" and not reads_as_an_error(line)
    if is_in_doubt and (lines := _lines_of(result.text))[1:]:
        lead, line = "; its output includes: ", lines[-1]  # the first is often a banner
    return "" if _BANNER.match(line) else lead + shorten(relative_to(line, project), 110)


def found_nothing(call: Call) -> bool:
    """A search with no match exits with 1, and has answered its question."""
    text = call.result.text if call.result else ""
    is_silent = text in ("Exit code 1", "", "(no output)")  # as each agent puts it
    if not (call.action == "shell" and call.outcome == "failed" and is_silent):
        return False
    return any(step[0] in ("grep", "rg") for step in steps_of(call.target)[-1:])


def continues_a_patch(call: Call) -> bool:
    """Codex's reader makes a call of each file, and numbers those after the first."""
    is_silent = call.tool == "apply_patch" and call.result and not call.result.text
    return bool(is_silent) and call.key.rpartition(":")[2].isdecimal()


def believable_output(call: Call) -> str:
    """A pipe hides the exit status, so short output is believed even from a call that passed."""
    text = call.result.text if call.result else ""
    return text if call.failed or len(text) < SHORT_OUTPUT else ""


def lasting_error(call: Call) -> str | None:
    parts = clipped_parts(believable_output(call))
    lines = (line.strip() for part in parts for line in part.split("\n"))
    return next((line for line in lines if len(line) < 300 and _LASTING.search(line)), None)


def reads_as_an_error(line: str) -> bool:
    return bool(_AN_ERROR.search(line))


def error_gist(error: str) -> str:
    """Errors read `who: what: why`, and the last two parts say the most."""
    return " ".join(error.split(": ")[-2:])


def label(call: Call, project: str | None, limit: int = 70) -> str:
    """Like `Bash: npm test`, with paths relative to the project."""
    target = relative_to(call.target, project)
    return f"{call.tool}: {shorten(target, limit)}" if target.strip() else call.tool


def relative_to(text: str, project: str | None) -> str:
    if not project or len(project) < 2:
        return text
    if text.startswith(opening := f"cd {project}") and (then := _THEN.match(text, len(opening))):
        text = text[then.end() :]
    return text.replace(f"{project}/", "").replace(f"{project}\\", "")
