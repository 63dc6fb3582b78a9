"""Options that several commands share, and the wrapper that turns them into settings."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from reflect_build.agents.table import HEADLESS
from reflect_build.cli.output import Output
from reflect_build.delivery.hook.mishaps import take_mishaps
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError, reason_of
from reflect_build.settings.consulting import Critic, Reflector
from reflect_build.settings.resolve import Settings, load_settings
from reflect_build.system.memory import OUT_OF_MEMORY, is_out_of_memory
from reflect_build.system.parallel import reporting_progress

INTERRUPTED = 130  # as a shell reports Ctrl-C
COMPLETE_VARIABLE = "_REFLECT_BUILD_COMPLETE"
F = TypeVar("F", bound=Callable[..., Any])
_SETTINGS = tuple(inspect.signature(load_settings).parameters)

# For `shell_complete`. A `click.Path` type would also check the path, with a poorer message.
FOLDERS = click.Path(file_okay=False).shell_complete
FILES = click.Path().shell_complete


def _group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


general = _group(
    click.option("--offline", is_flag=True, help="Use no network at all."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
    click.option("--verbose", is_flag=True, help="Show every detail, and repeat old warnings."),
)
root = _group(
    click.option(
        "--root",
        metavar="DIR",
        shell_complete=FOLDERS,
        help="The project. Default: found from here upwards.",
    )
)
project = _group(
    root,
    click.option(
        "--wiki",
        metavar="DIR",
        shell_complete=FOLDERS,
        help="The wiki. Default: wiki/ under the root.",
    ),
    click.option(
        "--out",
        metavar="DIR",
        shell_complete=FOLDERS,
        help="The site. Default: reflect-site/ under the root.",
    ),
    general,
)
events = _group(
    click.option(
        "--events",
        metavar="PATH",
        shell_complete=FILES,
        multiple=True,
        help="Read exactly these run, guidance or focus logs. Repeatable.",
    )
)
sources = _group(
    click.option(
        "--transcripts",
        metavar="PATH",
        shell_complete=FILES,
        multiple=True,
        help="Read exactly this file or folder instead of finding sessions. Repeatable.",
    ),
    events,
    click.option("--all-projects", is_flag=True, help="Read every project's sessions."),
)
commit = _group(click.option("--commit", is_flag=True, help="Make the write one git commit."))
choice = _group(
    click.option(
        "--session",
        "sessions",
        metavar="ID",
        multiple=True,
        help="Only this session. A prefix will do.",
    ),
    click.option("--since", metavar="WHEN", help="Only sessions since a date, or an age like 7d."),
)
depth = _group(
    click.option("--all", "lift_cap", is_flag=True, help="Lift the cap of five proposals."),
    click.option("--full", is_flag=True, help="With --nonce, read compacted-out turns too."),
    click.option("--no-critic", is_flag=True, help="Skip the pass that tries to refute proposals."),
)
sweeping = _group(
    depth,
    click.option(
        "--candidates",
        metavar="FILE",
        shell_complete=FILES,
        help="Your own proposals, as JSON; - is stdin.",
    ),
    click.option("--nonce", metavar="X", help="Sweep the session in which a tool printed X."),
    click.option(
        "--cross",
        metavar="ID_OR_PATH",
        shell_complete=FILES,
        help="Reflect on another agent's session.",
    ),
    click.option("--usage", is_flag=True, help="Propose each session's waste table as a page."),
)
intent = _group(
    click.option(
        "--intent", metavar="TEXT", help="What the session was for, if not its first prompt."
    ),
    click.option(
        "--allow",
        metavar="PATTERN",
        multiple=True,
        help="A tool, target or window that is on task.",
    ),
    click.option("--off-task", metavar="PATTERN", multiple=True, help="One that is off task."),
)
agent = _group(
    click.option(
        "--agent",
        type=click.Choice(list(HEADLESS)),
        help="Which agent. Default: the installed one that held most sessions.",
    ),
    click.option("--model", metavar="NAME", envvar="REFLECT_MODEL", help="The model to ask."),
)
consulting = _group(
    click.option(
        "--reflector",
        type=click.Choice(get_args(Reflector)),
        envvar="REFLECT_REFLECTOR",
        help="What proposes findings. Default: your agent once you have agreed, else builtin.",
    ),
    click.option(
        "--critic",
        type=click.Choice(get_args(Critic)),
        envvar="REFLECT_CRITIC",
        help="What criticises them. Default: the reflector.",
    ),
    agent,
    click.option(
        "--max-requests", type=click.IntRange(1), metavar="N", help="In one run. Default: 30."
    ),
    click.option(
        "--max-tokens",
        type=click.IntRange(1),
        metavar="N",
        help="Sent in one run. Default: 400,000.",
    ),
    click.option(
        "--provider",
        type=click.Choice(["anthropic", "openai"]),
        envvar="REFLECT_PROVIDER",
        help="Whose API it speaks. Default: from its name.",
    ),
    click.option(
        "--endpoint", metavar="URL", envvar="REFLECT_ENDPOINT", help="Where it is served."
    ),
    click.option(
        "--max-usd",
        type=click.FloatRange(0, 1e6),
        envvar="REFLECT_MAX_USD",
        metavar="USD",
        help="The most to spend on it. Default: 0.50.",
    ),
    click.option(
        "--command",
        metavar="CMD",
        envvar="REFLECT_COMMAND",
        help="A program that reads a prompt and prints JSON.",
    ),
)


def runs_with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Call `command(settings, output, **its own options)`, and report failure as promised."""

    @functools.wraps(command)
    def run(as_json: bool, verbose: bool, **options: Any) -> None:
        output = Output(as_json=as_json, verbose=verbose)
        given = {name: options.pop(name) for name in _SETTINGS if name in options}

        def work() -> None:
            settings = load_settings(**given)
            output.state = settings.state
            output.warn((Diagnostic(None, None, each) for each in take_mishaps()), always=True)
            command(settings, output, **options)

        with_reporting(output, work)

    return run


def after_recovery(command: Callable[..., None]) -> Callable[..., None]:
    """Below `runs_with_settings`: roll back an interrupted write first, and say so."""

    @functools.wraps(command)
    def run(settings: Settings, output: Output, **options: Any) -> None:
        from reflect_build.wiki.writing.writer import recover

        output.warn(recover(settings), always=True)
        command(settings, output, **options)

    return run


def with_reporting(output: Output, work: Callable[[], None]) -> None:
    try:
        with reporting_progress(output.progress):
            work()
        if output.failure:
            raise output.failure
    except OSError as error:
        advice = "Check the path, its permissions and free space."
        failure = ReflectError(reason_of(error), advice, error.filename)
        output.fail(ReflectError(*OUT_OF_MEMORY) if is_out_of_memory(error) else failure)
        raise SystemExit(1) from error
    except UnicodeEncodeError as error:  # all other text is mended as it is read
        name = ascii(error.object[max(0, error.start - 200) : error.end + 200])
        output.fail(ReflectError(f"the name {name} is not UTF-8", "Rename that file or folder."))
        raise SystemExit(1) from error
    except ReflectError as error:
        output.fail(error)
        raise SystemExit(2 if isinstance(error, UsageError) else 1) from error
    except KeyboardInterrupt:
        output.fail(ReflectError("interrupted", "A write that was under way is whole or undone."))
        raise SystemExit(INTERRUPTED) from None
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        output.fail(ReflectError(*OUT_OF_MEMORY))
        raise SystemExit(1) from None
    output.finish()
