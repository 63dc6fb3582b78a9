"""A command that the machine could not run, and the form of it that the machine could.

These are advised, so the error must blame the machine and not the task, and nothing may have been
installed since.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from reflect_build.accounts.calls import believable_output, lasting_error, relative_to
from reflect_build.records.findings import Citation, Draft
from reflect_build.records.session import Call, Session
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts, one_line
from reflect_build.text.shell import Invocation, invocations

MOST_CALLS_AFTER = 30
LONGEST_FORM = 70

_RUNNER = regex(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|pixi|conda) run|(?:mise|asdf|pnpm|npm|yarn|bundle) exec"
    r"|mise x|nix develop (?:-c|--command)|npx|bunx|uvx|pnpm|yarn|corepack|\S*python[\d.]* -m)"
    r"(?: --)?"
)
_PREPARES = regex(
    r"(?:\bsource|(?<!\S)\.) \S*(?:activate|\.sh|/env|rc)\b|\bexport PATH=[^\s;]+|\bnvm use[ \w.]*"
)
_INSTALLS = regex(r"(?<!git)\s(?:install|add|sync|ci|i|venv)\b")
_STAND_INS = {"rg": "grep", "fd": "find", "wget": "curl", "docker-compose": "docker compose"}
# An agent reaches for these in any task, so that their absence is worth knowing by itself.
_HABITS = frozenset({"rg", "fd", "jq", "yq", "gh", "tree", "timeout", "python", "docker"})
_SYSTEM_TOOLS = "cat|cp|date|du|find|grep|head|ls|ps|readlink|sed|sort|stat|tail|xargs|base64"


class _Way(NamedTuple):
    claim: str
    title: str
    tool: str
    call: Call  # in which it worked, if any did
    shown: str  # the part of that call which shows it


def machine_limits(session: Session) -> Iterator[Draft]:
    for thread in session.threads:
        calls = [call for call in thread.only(Call) if call.action == "shell" and call.result]
        for index, call in enumerate(calls):
            found = _limit_in(call, calls[index + 1 : index + 1 + MOST_CALLS_AFTER])
            if found and call.result:
                error, way = found
                shown = one_line(clipped_parts(way.shown)[0])
                yield Draft(
                    kind="knowledge",
                    claim=relative_to(way.claim, session.project),
                    citations=(
                        Citation(path=thread.path, line=call.result.line, quote=error),
                        Citation(path=thread.path, line=way.call.line, quote=shown),
                    ),
                    origin="failure then fix",
                    score=0.6,
                    why="the machine could not run it, and another form worked",
                    title=way.title,
                    gist=way.title,
                    tool=way.tool,
                )


def _limit_in(call: Call, later: Sequence[Call]) -> tuple[str, _Way] | None:
    text = believable_output(call)
    for pattern, way_past in _LIMITS:
        if error := pattern.search(text):
            worked = [each for each in later if _got_past(each, pattern)]
            if way := way_past(error[1], call, worked):
                return error[0].strip(), way
    return None


def _got_past(call: Call, error: re.Pattern[str]) -> bool:
    text = call.result.text if call.result else ""
    return call.outcome == "ok" and not (error.search(text) or lasting_error(call))


def _missing_program(name: str, failed: Call, worked: list[Call]) -> _Way | None:
    # Anything else that the shell could not find is a slip in quoting, or some script's own need.
    if not _runs(failed, name):
        return None
    if any(_runs(call, name) and not _PREPARES.search(call.target) for call in worked):
        return None  # it has been installed since
    twins = {_STAND_INS.get(name), f"{name}3", f"g{name}"}
    wrapped = {each.words[0] for each in invocations(failed.target) if each.wrapper == name}
    absent = f"`{name}` is not on the PATH on this machine (“command not found”)"
    title = f"{name} is not on the PATH"
    for call in worked:
        for step in invocations(call.target):
            if form := _launch_of(name, step, call):
                return _Way(f"{absent}: run it as `{form}`.", title, name, call, call.target)
            if twin := next(filter(twins.__contains__, _openings(step)), None):
                return _Way(f"{absent}: use `{twin}` instead.", title, name, call, step.typed)
        if name == "timeout" and (bare := [s for w in wrapped for s in _runs(call, w)]):
            claim = f"{absent}, so do not wrap a command in it: run the command directly."
            return _Way(claim, title, name, call, bare[0].typed)
    if name in _HABITS and not any(name in call.target for call in worked):
        claim = f"{absent}, so do not use it in shell commands."
        return _Way(claim, title, name, failed, _runs(failed, name)[0].typed)
    return None


def _missing_module(module: str, failed: Call, worked: list[Call]) -> _Way | None:
    tried = (
        step for step in invocations(failed.target) if re.match(r"python|pytest", step.words[0])
    )
    if (attempt := next(tried, None)) is None or _PREPARES.search(failed.target):
        return None
    name, job = attempt.words[0], [word for word in attempt.words[1:3] if ">" not in word]
    for call in takewhile(lambda call: not _INSTALLS.search(call.target), worked):
        for step in invocations(call.target):
            is_same_job = " ".join(job) in " ".join(step.words)
            if is_same_job and (
                form := _launch_of(name, step, call) or _launch_of("python", step, call)
            ):
                claim = (
                    f"Run this project's Python code with `{form}`: plain `{name}` lacks its"
                    f" packages, and fails with “No module named '{module}'”."
                )
                return _Way(claim, f"Plain {name} lacks the packages", name, call, call.target)
    return None


def _missing_variable(error: str, failed: Call, worked: list[Call]) -> _Way | None:
    """The same job, with a variable that the error named or that moves a cache."""
    jobs = {step.words[:2] for step in invocations(failed.target) if step.words[0] != "env"}
    for call in worked:
        for step in (step for step in invocations(call.target) if step.words[:2] in jobs):
            for name, value in re.findall(r"(?<!\S)(\w+)=(\S+)", step.typed):
                job, is_named = " ".join(step.words[:2]), name.isupper() and name in error
                if name in failed.target:
                    continue
                if is_named:
                    claim = f"Set `{name}` before running `{job}`, which fails without it."
                elif "cache" in name.lower() and "cache" in error.lower():
                    claim = (
                        f"Run `{step.words[0]}` with `{name}={value}` in the agent's shell, which"
                        " is not allowed to write to the default cache folder."
                    )
                else:
                    continue
                return _Way(claim, f"{job} needs {name}", "", call, step.typed)
    return None


def _missing_option(complaint: str, failed: Call, worked: list[Call]) -> _Way | None:
    """System tools differ between GNU and BSD. Another program's unknown flag is only a guess."""
    name, letter = complaint.partition(":")[0], complaint.rstrip("'")[-1]

    def has_it(step: Invocation) -> bool:
        return any(re.fullmatch(rf"-[A-Za-z]*{letter}[A-Za-z]*", word) for word in step.words)

    if not any(map(has_it, _runs(failed, name))):
        return None
    for call in worked[:3]:
        for step in _runs(call, name):
            if not has_it(step):
                claim = (
                    f"The `{name}` on this machine has no `-{letter}` option, so write `{name}`"
                    f" commands without it: `{name} -{letter}` fails with “{complaint}”."
                )
                return _Way(claim, f"{name} has no -{letter} option", name, call, step.typed)
    return None


def _runs(call: Call, name: str) -> list[Invocation]:
    return [step for step in invocations(call.target) if step.words[0] == name]


def _openings(step: Invocation) -> tuple[str, ...]:
    return () if step.is_piped else (step.words[0], " ".join(step.words[:2]))


def _launch_of(name: str, step: Invocation, call: Call) -> str | None:
    """How this step starts the program: by its path, through a runner or in a prepared shell."""
    names = [PurePosixPath(word).name for word in step.words]
    if name not in names or "||" in call.target or "/dev/null" in step.typed:
        return None  # a call that is only trying places passes whatever it finds
    at = names.index(name)
    form = " ".join(step.spelt[: at + 1])
    if form == name:
        prepared = _PREPARES.search(call.target)
        form = f"{prepared[0].strip()} && {name}" if prepared else ""
    elif at and not _RUNNER.fullmatch(" ".join(step.words[:at])):
        return None
    is_lasting = form and len(form) <= LONGEST_FORM and not re.search(r"/tmp/|`|^\$", form)
    return form if is_lasting else None


_LIMITS = tuple(
    (re.compile(pattern, re.MULTILINE), way_past)
    for pattern, way_past in (
        (r"^.{0,60}command not found: ([\w.+-]+)$", _missing_program),
        (r"^(?:.{0,60} )?([\w.+-]+): (?:command )?not found$", _missing_program),
        (r"(?:ModuleNotFoundError: )?No module named '?([\w.]+)'?", _missing_module),
        (
            r"(?i)^(.{0,250}(?:(?:is not|must be) set|env\w* var|operation not permitted"
            r"|read-only file system|permission denied).{0,100})$",
            _missing_variable,
        ),
        (rf"^((?:{_SYSTEM_TOOLS}): (?:illegal|invalid) option -- '?[A-Za-z]'?)$", _missing_option),
    )
)
