"""Commands for getting started."""

import click
from click.shell_completion import shell_complete

from reflect_build.agents.table import AGENTS
from reflect_build.cli import job, options, reports
from reflect_build.cli.building import build_site
from reflect_build.cli.demo import AN_AGENTS_ANSWER, connected_in_private, example_project
from reflect_build.cli.loop.connecting import never_offer, offer_to_connect
from reflect_build.cli.loop.next_session import play_next_session, show_counts
from reflect_build.cli.options import runs_with_settings, with_reporting
from reflect_build.cli.output import Output
from reflect_build.delivery.trust import is_trusted
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.writing.setup import set_up


@click.command()
@options.project
@runs_with_settings
@options.after_recovery
def init(settings: Settings, output: Output) -> None:
    """Start a wiki, and install the /reflect skill for your agents."""
    written, kept = set_up(settings)
    output.document |= {"files": list(map(str, written)), "kept": list(map(str, kept))}
    for path in written:
        output.say(f"Wrote {reports.nearby(path, settings)}")
    for path in kept:
        output.tell(f"Kept your own {reports.nearby(path, settings)}; delete it to get ours.")
    ways = (f"{a.our_skill.command} in {a.label}" for a in AGENTS.values() if a.our_skill)
    output.tell(f"After a session, type {', '.join(ways)}, or run reflect-build.")
    if not is_trusted(settings.root):
        offer_to_connect(settings, output, "`reflect-build connect` brings lessons to your agent.")


@click.command()
@click.option(
    "--root",
    metavar="DIR",
    shell_complete=options.FOLDERS,
    help="A new folder for it. Default: a temporary one.",
)
@click.option(
    "--out",
    metavar="DIR",
    shell_complete=options.FOLDERS,
    help="The site. Default: reflect-site/ in that folder.",
)
@click.option("--yes", is_flag=True, help="Take the recommendation instead of asking.")
@options.general
def demo(
    root: str | None, out: str | None, yes: bool, offline: bool, as_json: bool, verbose: bool
) -> None:
    """Try it all on an invented project in a scratch folder."""
    output = Output(as_json=as_json, verbose=verbose)

    def run() -> None:
        settings = example_project(root, out, offline=offline)
        never_offer(settings)
        output.say(f"An invented project, in {settings.root}\n")
        output.document["root"] = str(settings.root)
        request = job.request_of(AN_AGENTS_ANSWER)
        with connected_in_private(settings):
            job.sweep_and_write(settings, output, request, may_ask=not yes, stand_in="recommended")
            play_next_session(settings, output)
            show_counts(settings, library := read_library(settings), output)
            build_site(settings, library, output)

    with_reporting(output, run)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that gives your shell tab completion. Load it from its start-up file:

    \b
    bash 4.4+, ~/.bashrc:         eval "$(reflect-build completion bash)"
    zsh, ~/.zshrc after compinit: eval "$(reflect-build completion zsh)"
    fish, config.fish:            reflect-build completion fish | source
    """
    main = context.find_root().command
    shell_complete(main, {}, "reflect-build", options.COMPLETE_VARIABLE, f"{shell}_source")
