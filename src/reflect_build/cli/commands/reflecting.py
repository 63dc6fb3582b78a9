"""Commands for having the owner's agent reflect: headless, or from inside its own session."""

import shlex
from typing import Any, get_args

import click

from reflect_build.cli import job, options
from reflect_build.cli.consent import show_terms
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.jobs.consulting import proposal_for
from reflect_build.llm.caller import CallerChat, UnansweredError
from reflect_build.sessions.library import read_library
from reflect_build.settings.consulting import AgentSettings, Reflector
from reflect_build.settings.files import save_reflector
from reflect_build.settings.resolve import Settings


@click.command()
@click.argument("choice", metavar="[NAME]", type=click.Choice(get_args(Reflector)), required=False)
@options.agent
@options.project
@runs_with_settings
def reflector(settings: Settings, output: Output, choice: Reflector | None) -> None:
    """Show or choose who reads your sessions for lessons.

    NAME is agent, which is your consent to send them to your own agent; builtin, which withdraws
    it and uses no model; model or command, as set up in your settings; or none.
    """
    name, agent = choice or settings.reflector, AgentSettings()
    if name == "agent":
        sessions = read_library(settings, skim=True).sessions
        agent = (proposal := proposal_for(settings, sessions)).agent
        show_terms(proposal, output)
    if choice:
        save_reflector(settings.own_file, choice, agent)
    output.document |= {"reflector": name, "agent": agent.name, "model": agent.model}
    where = f"set in {settings.own_file}" if choice or settings.reflector_from != "default" else ""
    output.tell(f"The reflector is {name}, {where or 'as you have chosen none'}.")


# An agent may run this one unasked, so it takes no path, program or endpoint.
@click.command()
@click.argument("nonce")
@click.option("--answer", type=(str, str), metavar="KEY JSON", help="To the last question.")
@click.option("--backlog", is_flag=True, help="Also take other sessions that await review.")
@options.depth
@options.general
@runs_with_settings
def reflect(
    settings: Settings, output: Output, answer: tuple[str, str] | None, **sweeping: Any
) -> None:
    """For /reflect: print the next question for the running agent, or at last the preview."""
    caller = CallerChat(*answer or ())
    try:
        job.preview(settings, output, job.request_of(caller=caller, **sweeping), may_ask=False)
    except UnansweredError as waiting:
        given = (p.opts[0] for p in reflect.params if sweeping.get(p.name or "") is True)
        words = ("reflect-build", "reflect", sweeping["nonce"], *given, "--answer", waiting.key)
        instructions, material = waiting.question[:2]
        output.document["question"] = {
            "key": waiting.key,
            "instructions": instructions,
            "material": material,
        }
        if caller.is_unused:
            output.say("That answer was not taken, as this is now the question.\n")
        output.say(f"{instructions}\n\nMaterial:\n{material}\n")
        output.say("Give your JSON on one line, writing any ' in it as \\u0027:")
        output.say(f"{shlex.join(words)} 'JSON'")
