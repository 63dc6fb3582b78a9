"""Whether a session tested its work. Nobody is accused unless every later call is known."""

import re
from collections.abc import Sequence
from itertools import takewhile

from reflect_build.accounts.calls import LOOKING, steps_of
from reflect_build.accounts.recap.calls import Fact, Made, calls_in_order, is_a_poll
from reflect_build.records.session import Call, Session
from reflect_build.text.commands import name_of, programs_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts, shorten
from reflect_build.text.shell import invocations

_CODE = regex(
    r"(?i)\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|scala|swift|[ch](?:pp)?|cc|cs|rb|php|exs?|erl|hs"
    r"|lua|dart|vue|svelte|sql|sh|zig|ml|clj|r|jl)$"
)
_TEST_PROGRAM = regex(
    r"(?:py|vi|c|unit|nex)test|jest|rspec|tox|nox|mocha|phpunit|pest|bats|ava|gotestsum|behave"
)
_TEST_TASK = regex(r"(?i)(?:^|[^a-z])(?:tests?|specs?|e2e)(?:$|[^a-z])|[a-z](?-i:Test)")
_TASK_RUNNER = regex(
    r"make|just|task|mise|rake|p?npm|yarn|bun|deno|go|cargo|mix|dotnet|swift|zig|gradlew?|mvnw?|sbt"
    r"|bazel|turbo|nx|poe|hatch|pdm|composer|flutter|dart|playwright|cabal|stack|rails|meson"
)
# They name a test tool without running it, or a task that only prepares or checks the tests.
_ONLY_NAMES_TESTS = regex(
    r"^(?:p?npm|yarn|bun) (?:i|uninstall|remove|rm|ls|list|view|info|why|update|up)\b"
    r"|^(?:tox|nox) -[es] (?:lint|docs|format|mypy|typing)$|^cargo run --bin \S+$"
    r"|^go test -c\b| --co\b"
    r"|[ /](?:lint|typecheck|generate|gen|add|make)[:_-](?:tests?|specs?)(?![a-z])"
    r"| (?:--filter|-F|workspace) \S+ (?:run )?(?:build|lint|typecheck|dev)$"
)
_TESTS_BY_ANOTHER_NAME = regex(
    r"^(?!.*-DskipTests)\S*mvnw? .*\bverify\b|\bcypress run\b|^cmake .*--target test\b"
)
_CONTAINER = regex(r"(?:docker|podman)(?:[- ]compose)? (?:run|exec) |nix (?:develop|shell) ")
_RUNS_A_SCRIPT = ("bash", "sh", "zsh", "python", "node", "ruby", "php")
_NEVER_TESTS = LOOKING | frozenset(
    """git gh sed awk jq nl diff wc sort cut tr uniq pwd tree stat file du date tee mkdir rmdir rm
    cp mv ln touch chmod pip ruff mypy pyright ty black isort flake8 pylint eslint prettier biome
    tsc gofmt goimports golangci-lint rustfmt shellcheck""".split()  # noqa: SIM905
)
_OTHER_TASK = regex(
    r"(?:build|lint|fmt|format|typecheck|vet|clippy|install|add|compile)(?::(?!.*test)[\w:-]+)?"
)
_TAKES_SEVERAL_TASKS = ("make", "just", "task", "mise", "rake", "turbo", "sbt")
_HAS_A_TEST_TASK = regex(
    r"invoke|inv|mage|lein|xcodebuild|ninja|dune|gleam|forge|dbt|moon|earthly|pants|buck2|lake|ng"
)
_PLAIN_TEST_TASK = regex(r"(?:run|[:+])?test(?::[\w:-]+)?")
_BOOKKEEPING = regex(r"(?i)todo|plan|^Task(?:Create|Update|List|Get)$|^ToolSearch$")
_SPEAKS_OF_TESTS = regex(r"(?i)\b(?:py|vi)?tests?\b|\bjest\b|\bspecs?\b|\d+ passed")
_SHOWS_FAILURE = regex(
    r"(?m)^(?:--- )?FAIL(?:ED)?\b|^panic: "
    # Not in the name of a test that passed, nor in a linter's total.
    r"|^(?![ \t]*[✓✔√]).*?\b(?<!Found )[1-9]\d* (?:failed|failing|failures?|errors?)\b"
)
_SHOWS_SUCCESS = regex(
    r"(?m)^ok\s+\S+\s+(?:\(cached\)|[\d.]+s)|\b[1-9]\d* passed\b|\b0 failures\b|^OK$|^PASS$"
)


def runs_tests(call: Call) -> bool:
    if call.action != "shell":
        return call.action == "other" and bool(re.search(r"(?i)test|playwright", call.tool))
    return any(map(_is_a_test_run, steps_of(call.target)))


def last_test(session: Session) -> Fact | None:
    is_outdated = False
    for made in reversed(calls_in_order(session)):
        call = made.call
        is_outdated |= _edits_code(call)
        steps = steps_of(call.target) if call.action == "shell" else ()
        if call.outcome in ("ok", "failed") and (tests := list(filter(_is_a_test_run, steps))):
            words = " ".join(takewhile(lambda word: not re.match(r"\d?[<>]", word), tests[-1]))
            settings = re.search(rf"(?:\b\w+=\S+ +)+(?={re.escape(words)})", call.target)
            words = (settings[0] if settings else "") + words
            text = f"`{shorten(words, 100)}`{_verdict(made, len(tests))}"
            return Fact(text + "; code was edited after it" * is_outdated, made.path, call.line)
    return None


def untested_edit(session: Session) -> Made | None:
    """The last edit of code, if nothing that came after it could have been a test."""
    has_every_thread = len(session.threads) > 1
    for made in reversed(calls_in_order(session)):
        call = made.call
        if _edits_code(call):
            return None if _tested_otherwise(session, made) else made
        never_ran = call.outcome in ("rejected", "denied", "cancelled", "misuse")
        is_shown = call.action == "delegate" and has_every_thread
        if not (never_ran or is_shown) and _may_test(made):
            return None
    return None


def _edits_code(call: Call) -> bool:
    return call.action == "edit" and call.outcome == "ok" and bool(_CODE.search(call.target))


def _tested_otherwise(session: Session, edit: Made) -> bool:
    """By the owner, in the agent's shell, or by a hook."""
    after = edit.call.line if edit.path == session.main.path else 0
    hooks = (each for each in session.main.injections if each.line >= after)
    typed = (turn for turn in session.turns if turn.kind == "shell" and turn.line > after)
    return any(_SPEAKS_OF_TESTS.search(each.text) for each in hooks) or not all(
        _is_no_test(step) for turn in typed for step in steps_of(turn.text)
    )


def _may_test(made: Made) -> bool:
    call = made.call
    if call.action != "shell":
        is_unknown = call.action in ("other", "delegate") and not _BOOKKEEPING.search(call.tool)
        return bool(_SPEAKS_OF_TESTS.search(made.output)) if is_a_poll(call) else is_unknown
    steps = steps_of(call.target)
    has_hooks = any(step[0] == "git" and {"commit", "push"} & set(step) for step in steps)
    is_cut = len(clipped_parts(call.target)) > 1
    hook_tested = has_hooks and _SPEAKS_OF_TESTS.search(made.output)
    return bool(is_cut or hook_tested) or not all(map(_is_no_test, steps))


def _is_no_test(step: Sequence[str]) -> bool:
    program = (programs_of(step) or [""])[-1]
    if program == "gh":
        return not {"checks", "run", "workflow"} & set(step)
    if _TASK_RUNNER.fullmatch(runner := name_of(step[0])):
        tasks = _tasks_in(step)
        if runner in _TAKES_SEVERAL_TASKS:
            return bool(tasks) and all(map(_OTHER_TASK.fullmatch, tasks))
        is_other = bool(tasks and _OTHER_TASK.fullmatch(tasks[0])) and "--test" not in step
        return is_other and runner not in ("gradle", "gradlew", "mvn", "mvnw")
    runs_another = {"-exec", "bisect", "--exec"} & set(step) or {"rebase", "-x"} <= set(step)
    return program in _NEVER_TESTS and not runs_another and not _is_a_test_run(step)


def _is_a_test_run(step: Sequence[str]) -> bool:
    command, program = " ".join(step), name_of(step[0])
    if _CONTAINER.match(command):
        return any(_is_a_test_run(step[n:]) for n in range(3, len(step)) if step[n].isalpha())
    if program in _NEVER_TESTS or _ONLY_NAMES_TESTS.search(command) or "--help" in step:
        return False
    tasks = _tasks_in(step)[: None if program in _TAKES_SEVERAL_TASKS else 1]
    has_tasks = program in _TAKES_SEVERAL_TASKS or _HAS_A_TEST_TASK.fullmatch(program)
    is_named = (has_tasks or "run" in step[1:2]) and any(map(_PLAIN_TEST_TASK.fullmatch, tasks))
    return bool(is_named or _TESTS_BY_ANOTHER_NAME.search(command)) or _names_a_test(step)


def _names_a_test(step: Sequence[str]) -> bool:
    programs = programs_of(step)
    if not programs or programs[0] in _NEVER_TESTS or {"install", "add"} & set(step[1:3]):
        return False
    if {"--version", "--help", "--collect-only", "--list", "--no-run"} & set(step):
        return False
    if any(map(_TEST_PROGRAM.fullmatch, programs)) or step[:2] in (["make", "check"], ["npm", "t"]):
        return True
    if _TASK_RUNNER.fullmatch(programs[0]):
        tasks = _tasks_in(step)
        is_other = tasks and _OTHER_TASK.fullmatch(tasks[0]) and programs[0] != "make"
        names = [task for task in tasks[:3] if not re.search(r"[/.]", task)]
        return not is_other and any(
            _TEST_TASK.search(name) or _TEST_PROGRAM.fullmatch(name) for name in names
        )
    inner = next((n for n, word in enumerate(step) if n and name_of(word) in programs[1:]), 0)
    if inner:
        return _names_a_test(step[inner:])
    operands = [word for word in step[1:3] if not word.startswith("-")]
    named = operands if programs[0] in _RUNS_A_SCRIPT else step[:1]
    return "--test" in step[1:2] or any(_TEST_TASK.search(name_of(word)) for word in named)


def _tasks_in(step: Sequence[str]) -> list[str]:
    words = (word.strip("'\"") for word in step[1:] if not re.match(r"-|\d?[<>]|\w+=", word))
    return [word for word in words if word not in ("run", "run-script", "exec")]


def _verdict(made: Made, tests: int) -> str:
    """An exit status is the test's only if nothing else ran. Codex returns before the end."""
    call, output = made.call, made.output
    steps = {each.typed for each in invocations(call.target) if each.words[0] != "cd"}
    if _SHOWS_FAILURE.search(output):
        return ", whose output shows a failure" if tests == 1 else ""
    if call.outcome == "failed":
        return ", which failed" if len(steps) == 1 else ""
    is_detached = "background" in output[:200] or call.target.rstrip().endswith("&")
    may_be_running = call.tool == "exec_command" or is_detached or "still running" in output[-400:]
    if len(steps) == 1 and not may_be_running:
        return ", which passed"
    is_shown = tests == 1 and len(clipped_parts(output)) == 1 and _SHOWS_SUCCESS.search(output)
    return ", whose output shows passes and no failure" if is_shown else ""
