"""Only what the shell would run counts as run."""

import pytest

from reflect_build.accounts.calls import job_of, steps_of
from reflect_build.accounts.recap.testing import runs_tests
from reflect_build.outcomes.recurrence.programs import (
    may_show_files,
    procedure_of,
    programs_run,
    scope_of,
)
from reflect_build.records.session import Call
from reflect_build.text.shell import invocations


def shell(command):
    fields = {"key": "k", "line": 1, "at": None, "request": None, "result": None, "arguments": {}}
    return Call(tool="Bash", action="shell", target=command, **fields)


@pytest.mark.parametrize(
    "command",
    [
        'git commit -m "fix; pytest passes"',
        "git commit -m 'fix && pytest passes'",
        'git commit -m "fix\n\npytest passes"',
        r'git commit -m "say \"no\"; pytest passes"',
        r"git commit -m $'it\'s fixed; pytest passes'",
        r"git commit -m fix\;\ pytest",
        'git commit -m "fix; pytest passes',
        "git commit -m 'fix; pytest passes",
        "git add \\\n  tests",
        "git status # then; pytest",
        "git commit -F - <<'EOF'\npytest passes\nEOF",
        "git commit -F - <<EOF\npytest passes",
        "cat <<A <<-B\npytest\nA\n\tpytest\n\tB",
        "git commit -m \"$(cat <<'EOF'\nA 5\" nail :) isn't; pytest\nEOF\n)\"",
        'git commit -m "$(echo "fix; pytest passes")"',
        "bash -c 'git commit -m \"fix; pytest passes\"'",
        r'bash -c "git commit -m \"fix; pytest passes\""',
        "cp -r $(pwd)/tests `pwd`/tests",
        'notify "all tests pass in app/tests"',
        "command -v pytest",
        "folders=(tests docs)",
    ],
)
def test_words_about_tests_are_no_test_run(command):
    assert not runs_tests(shell(command))
    assert "pytest" not in programs_run(shell(command))
    assert scope_of(shell(command), "pytest failed") != "pytest"


@pytest.mark.parametrize(
    "command",
    [
        'git commit -m "fix" && pytest',
        'git commit -m "it\'s 1 << n\nagain"; pytest',
        "git status # it's clean\npytest",
        "git show a#b; pytest",
        "cat > a.py <<'EOF'\nprint(\"it's\nEOF\npytest",
        "cat > a.py <<EOF\r\nx\r\nEOF\r\npytest",
        'git commit -m "$(cat <<\'EOF\'\nA 5" nail\nEOF\n)" && pytest',
        "cat <<< words\npytest",
        "echo $((1 << n))\npytest",
        "bash -lc 'cd shop && git pull && pytest'",
        'echo "$(pytest)"',
        "if git pull; then (cd shop; CI='a b' sudo -u ci pytest); fi",
        "git pull & timeout 60 pytest",
        "pytest -k 'unclosed",
    ],
)
def test_a_test_run_is_found_wherever_the_shell_would_start_it(command):
    assert runs_tests(shell(command))
    assert "pytest" in programs_run(shell(command))


def test_a_step_keeps_its_quotes_and_the_runner_that_may_be_at_fault():
    command = "cd $(git rev-parse --show-toplevel) && A=1 timeout 9 npm run 'a; b' 2>&1 | tail"
    assert steps_of(command) == [
        ["timeout", "9", "npm", "run", "'a; b'", "2>&1"],
        ["tail"],
        ["git", "rev-parse", "--show-toplevel"],
    ]
    assert job_of(command) == ["timeout"]


def test_a_pipe_in_quotes_is_no_filter():
    assert may_show_files("make 'a|b' && cat log")
    assert not may_show_files("make 'a; cat log' 2>&1 |\n grep error")


def test_a_procedure_is_told_from_a_script_by_its_syntax():
    assert procedure_of("npm ci && make 'all for now' && ship") == "npm ci → make → ship"
    assert procedure_of("npm ci; for a in b; do make; ship; done") == ""


@pytest.mark.parametrize("opening", ['"$(', "(", "`", "<<a ", "'", "$(("])
def test_endless_nesting_is_still_read(opening):
    assert job_of("make all; echo " + opening * 20_000) == ["make", "all"]


@pytest.mark.parametrize(("opening", "indent", "runs"), [("<<", "  ", False), ("<<-", "\t", True)])
def test_only_a_dash_lets_an_indented_line_end_a_here_document(opening, indent, runs):
    steps = invocations(f"cat {opening}EOF\n{indent}EOF\npytest\n")
    assert (("pytest",) in [step.words for step in steps]) == runs
