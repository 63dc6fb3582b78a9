"""What a newcomer meets: the tutorial, the README, help and tab completion."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from reflect_build.cli import job, main
from reflect_build.cli.commands import COMMANDS
from reflect_build.site.parts import Layout
from tests.conftest import REAL_ENVIRONMENT, REPOSITORY, needs_posix
from tests.terminals import as_left, in_terminal

pytestmark = pytest.mark.slow

QUESTION = r"Approve which\? \(.*?\) "


@pytest.fixture
def installed(tmp_path):
    """`reflect-build` on the PATH, and what else the manual's commands use."""
    needs_posix("a shell script on the PATH")
    (folder := tmp_path / "bin").mkdir()
    for name, words in {"reflect-build": " -m reflect_build", "python3": ""}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)}{words} "$@"\n')
        (folder / name).chmod(0o755)
    (folder / "mktemp").write_text(f"#!/bin/sh\necho {shlex.quote(str(tmp_path))}\n")
    (folder / "mktemp").chmod(0o755)


def blocks(name, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (REPOSITORY / name).read_text("utf-8"))


def assert_shows(shown, promised):
    assert doctest.OutputChecker().check_output(promised, shown, doctest.ELLIPSIS), shown


def steps_in(console):
    """A script that prints a form feed after each command, and what each is said to show."""
    steps = re.findall(r"(?ms)^\$ (.*?(?<!\\))\n(.*?)(?=^\$ |\Z)", console)
    return "".join(f"{command}\nprintf '\\f'\n" for command, _ in steps), [s for _, s in steps]


def test_the_tutorial_goes_as_written(installed):
    console = "".join(blocks("docs/tutorial.md", "console"))
    script, promises = steps_in(console)
    typed = re.findall(f"{QUESTION}(.+)", console)
    screen = in_terminal(["bash", "-ec", script], REPOSITORY, QUESTION, typed)
    assert "held: " in console
    for promised, shown in zip(promises, screen.split("\f")[:-1], strict=True):
        assert_shows(as_left(shown), promised)


PAGES = sorted(f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console") and "tutorial" not in page]
)
def test_each_pages_example_runs_in_the_demo(page, installed, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (start,) = blocks("docs/tutorial.md", "sh")
    script, promises = steps_in("".join(blocks(page, "console")))
    command = ["bash", "-c", f"exec 2>&1\n{start}printf '\\f'\n{script}"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    for promised, shown in zip(promises, printed.split("\f")[1:-1], strict=True):
        assert_shows(shown, promised)


def test_the_readme_shows_a_real_preview(project, installed):
    first, second = project.transcript("first"), project.transcript("second")
    first.user("Run the tests.")
    first.fail("pytest", "bash: pytest: command not found")
    first.bash("uv run pytest")
    second.user("Add chart.js.")
    second.reject(
        "npm install chart.js", "Always use pnpm, not npm, because the lock file is pnpm's."
    )
    second.bash("pnpm add chart.js")
    for transcript in (first, second):
        project.install(transcript)
    screen = in_terminal(["reflect-build", "--offline"], project.root, QUESTION, ["1 and 2"])
    (preview,) = blocks("README.md", "text")
    assert_shows(as_left(screen), f"{preview.rstrip()} 1 and 2\nWrote 1: ...Wrote 2: ...")


def test_ci_runs_the_readmes_test_command():
    command = blocks("README.md", "sh")[-1]
    for name in (".ci/run", ".github/workflows/tests.yml"):
        assert command in (REPOSITORY / name).read_text("utf-8")


def test_a_first_run_previews_before_it_builds_and_fits_the_terminal(project, installed):
    t = project.transcript()
    t.user("Run the tests, and then tell me at some length which of them are the slowest.")
    t.fail("pytest", "bash: pytest: command not found")
    t.bash("uv run pytest")
    project.install(t)
    (project.root / "reflect.toml").write_text("offline = true")
    empty = "git init -q ../empty; cd ../empty"
    commands = ("", "init", "connect", "sessions", "outcomes", "check", "search slowest")
    script = "; ".join(f"reflect-build {c}" for c in (*commands, f"show {t.id}", f"forget {t.id}"))
    command = ["bash", "-ec", f"{script}; {empty}; reflect-build --offline"]
    screen = as_left(in_terminal(command, project.root, QUESTION, ["1"]))
    assert screen.index("Approve which?") < screen.index("Wrote 1") < screen.index("Site (")
    assert "No sessions found" in screen
    assert "Nothing to propose" not in screen
    too_long = [line.strip() for line in screen.splitlines() if len(line) > 80]
    assert [line for line in too_long if not re.fullmatch(r"\S+|`[^`]+`", line)] == []
    assert re.search(r"`git add -N -- .* && git diff`", screen)


def test_with_nothing_proposed_the_question_says_what_an_answer_does(project, installed):
    t = project.transcript()
    t.user("Always use pnpm, not npm, because the lock file is pnpm's.")
    t.user("Never run migrations against the shared database.")
    project.install(t)
    project.run("sweep")
    project.run("apply", "1")  # passes over the other
    command = ["reflect-build", "--offline", "--session", t.id]
    screen = in_terminal(command, project.root, QUESTION, ["ok"])
    assert "Nothing to propose" in screen
    assert "`ok` marks the sessions as reviewed" in screen


def test_old_sessions_are_left_out_with_an_option_that_includes_them(project, monkeypatch):
    t = project.transcript()
    t.user("Always use pnpm, not npm, because the lock file is pnpm's.")
    project.install(t)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")
    first = project.json("sweep")
    (option,) = re.findall("1 session older than 30 days. `(.+?)`", " ".join(first["notes"]))
    assert first["candidates"] == []
    assert len(project.json("sweep", *option.split())["candidates"]) == 1


def test_a_reader_that_leaves_early_is_no_error():
    command = [sys.executable, "-m", "reflect_build", "--help"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_help_leads_with_daily_use_and_leaves_nothing_out():
    shown = CliRunner().invoke(main, ["--help"], terminal_width=78).output
    assert re.findall(r"(?m)^\w.*:$", shown)[0] == "Every day:"
    assert max(map(len, shown.splitlines())) <= 80
    flags = {flag for option in main.params for flag in option.opts}
    assert {*COMMANDS, *flags} <= set(shown.split())
    explained = shown.rpartition("More, ")[0] + "".join(
        CliRunner().invoke(main, [name, "--help"]).output for name in ("sweep", "site")
    )
    assert flags <= set(explained.split())
    assert [name for name, entry in COMMANDS.items() if "," in entry.summary] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_has_its_own_help(name):
    result = CliRunner().invoke(main, [name, "--help"])
    assert result.exit_code == 0
    assert f" {name} " in result.output.splitlines()[0]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ses", "plain,sessions"),
        ("--offl", "plain,--offline"),
        ("sweep --reflector bui", "plain,builtin"),
        ("hypothesis se", "plain,settle"),
        ("site --wiki no", "dir,no"),
        ("sweep --transcripts a", "file,a"),
    ],
)
def test_what_is_offered_on_tab(typed, offered):
    asked = {"COMP_WORDS": f"reflect-build {typed}", "COMP_CWORD": str(len(typed.split()))}
    asked["_REFLECT_BUILD_COMPLETE"] = "bash_complete"
    assert CliRunner().invoke(main, env=asked, prog_name="reflect-build").output == f"{offered}\n"


# Each loads the script as the manual says. zsh completes only in its line editor.
SHELLS = {
    "bash": 'eval "$(reflect-build completion bash)"; COMP_WORDS=(reflect-build ses); COMP_CWORD=1;'
    ' _reflect_build_completion reflect-build; echo "$COMPREPLY"',
    "zsh": 'autoload -U compinit; compinit -u; eval "$(reflect-build completion zsh)";'
    ' _describe() { echo "${(P)3}" }; words=(reflect-build ses); CURRENT=2; $_comps[reflect-build]',
    "fish": 'reflect-build completion fish | source; complete -C "reflect-build ses"',
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_shell_takes_its_script(shell, installed):
    if not (program := shutil.which(shell, path=REAL_ENVIRONMENT["PATH"])):
        pytest.skip(f"{shell} is not installed")
    done = subprocess.run([program, "-c", SHELLS[shell]], capture_output=True, text=True)
    if "older than 4.4" in done.stderr:
        pytest.skip("this bash is too old")
    assert done.stdout.startswith("sessions"), done.stderr


def test_a_narrow_listing_gives_the_titles_the_room_of_the_tokens(project, installed):
    t = project.transcript()
    t.user("Round the basket's total to whole cents")
    t.say("Done.")
    project.install(t)
    screen = as_left(in_terminal(["reflect-build", "sessions"], project.root))
    assert screen.split("\n")[0].split() == ["Session", "Started", "Turns", "Cost", "Title"]
    assert "Round the basket's total to whole" in screen
    assert "Tokens" in project.run("sessions").stdout.split("\n")[0]


def test_with_a_long_history_no_page_is_made_before_the_preview(project, monkeypatch):
    def noting(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: steps.append(name) or real(*given))

    for n in range(60):
        t = project.transcript(f"day-{n}")
        t.user(f"Rename report {n}." if n else "Always use pnpm, because the lock file is pnpm's.")
        t.say("Done.")
        project.install(t)
    steps = []
    noting(job, "show_preview")
    noting(Layout, "lay_out")
    assert "Always use pnpm" in project.run().stdout
    assert (steps[0], set(steps[1:])) == ("show_preview", {"lay_out"})
