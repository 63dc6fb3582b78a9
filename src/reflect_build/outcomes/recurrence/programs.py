"""Which tool or program a call used: what decides whether a session could have hit a fault."""

import re
from collections.abc import Sequence
from itertools import takewhile

from reflect_build.accounts.calls import LOOKING, steps_of
from reflect_build.records.session import Call
from reflect_build.text.commands import name_of, programs_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.shell import invocations

_TASK_RUNNERS = frozenset({"make", "just", "task", "tox", "nox"})
_SHOWS_TEXT = LOOKING | {"git", "gh", "sed", "awk", "jq", "nl", "diff", "wc", "sort", "cut"}
_NOT_A_TEST = LOOKING | {"git", "gh", "sed", "mkdir", "rm", "cp", "mv", "touch", "wc", "pip"}
_NO_CHECK = _NOT_A_TEST | {""}
_NO_JOB = _NOT_A_TEST | {"awk", "sort", "jq", "tr", "cut", "uniq", "nl", "pwd"}
_SUBCOMMAND = regex(r"[a-z][\w:-]*")
_TESTING = regex(
    r"(?:^|[^a-z])(?:tests?|specs?|e2e|integration|verify|ci)(?:$|[^a-z])"
    r"|^(?:\w+test|jest|rspec|tox|nox|mocha|phpunit|bats|playwright|cypress|ava)$"
)
_CHECKING = regex(r"lint|check|fmt|format|^(?:vet|build|mypy|ruff|tsc|clippy|prettier|black)$")


def is_a_check(words: Sequence[str]) -> bool:
    """Tests, a linter, a formatter or a build, under any task runner."""
    names = [word.rpartition("/")[2] for word in words[:4]]
    is_a_program = bool(names) and name_of(names[0]) not in _NO_CHECK
    is_a_file = len(names) == 1 and "." in names[0] and not names[0].endswith(".sh")
    is_named_so = any(_TESTING.search(name) or _CHECKING.search(name) for name in names)
    return is_a_program and is_named_so and not (is_a_file or {"install", "add"} & set(names))


def could_run_anything(program: str) -> bool:
    return program in _TASK_RUNNERS or program.endswith(".sh")


def programs_run(call: Call) -> list[str]:
    steps = steps_of(call.target) if call.action == "shell" else ()
    return list(dict.fromkeys(name for step in steps for name in programs_of(step)))


def may_show_files(command: str) -> bool:
    """If so, an error in its output may be only the words of a file. A pipe's filter shows none."""
    unpiped = (each for each in invocations(command) if not each.is_piped)
    return any(name_of(each.words[0]) in _SHOWS_TEXT for each in unpiped)


def scope_of(call: Call, error: str = "") -> str:
    """Of several programs in a command, the one that the error names, or else does the work."""
    if call.action != "shell":
        return call.action if call.action in ("read", "edit", "search") else call.tool.lower()
    chains = [chain for step in steps_of(call.target) if (chain := programs_of(step))]
    named = set(map(name_of, re.findall(r"[\w.+-]+", error)))
    blamed = [program for chain in chains for program in chain if program in named]
    working = [chain[-1] for chain in chains if chain[0] not in LOOKING]
    working.sort(key=lambda name: (name in _NOT_A_TEST, not _TESTING.search(name)))
    return next(iter((*blamed, *working, *(chain[0] for chain in chains))), "shell")


def everything_used(call: Call) -> set[str]:
    return {call.tool.lower(), call.action, *programs_run(call)}


def procedure_of(command: str) -> str:
    """A chain of three or more different jobs, without their arguments. Empty for anything less."""
    steps = (step for step in steps_of(command) if name_of(step[0]))
    jobs = (
        " ".join((name_of(step[0]), *takewhile(str.isalpha, step[1:3])))
        for step in steps
        if step[0] not in _NO_JOB
    )
    distinct = list(dict.fromkeys(jobs))
    is_script = len(distinct) >= 3 and any(
        re.match(r"(?:for|while|if) ", each.typed) or re.search("<<| -[ce] _", " ".join(each.words))
        for each in invocations(command)
    )
    return " → ".join(distinct) if len(distinct) >= 3 and not is_script else ""


def job_of(words: Sequence[str]) -> str:
    """`mise run test:ci`, `go test`, and `pytest` for `uv run pytest -q tests/`."""
    plain = list(takewhile(_SUBCOMMAND.fullmatch, words[1:3]))
    program, *run = programs_of(words) or [""]
    if run and (words[1] == "-m" or program in ("uv", "poetry", "npx", "uvx")):
        return job_of(words[[*map(name_of, words)].index(run[0]) :])
    kept = 0 if is_a_check([program]) else 2 if plain[:1] == ["run"] else 1
    return " ".join((program, *plain[:kept])) if program else ""
