"""Commands about how things turned out: fixes, patterns and hypotheses."""

import click

from reflect_build.cli import building, job, options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.outcomes import documents, reports
from reflect_build.cli.output import Output
from reflect_build.jobs.consulting import reflector_for
from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.attaching import attach, find_target, suggestions
from reflect_build.outcomes.dating import SHALLOW, UNDATED
from reflect_build.outcomes.gathering import gather, judge_for, session_marks, under_the_wiki
from reflect_build.outcomes.predictions import find_hypothesis
from reflect_build.outcomes.simulating import read_simulations, simulate
from reflect_build.outcomes.simulations import add_simulations
from reflect_build.records import clock
from reflect_build.records.cards import Sessions
from reflect_build.records.clock import Stamp
from reflect_build.records.fixes import Signature
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.settings.since import parse_since
from reflect_build.sweep.review.next_steps import add_ideas
from reflect_build.text.redact import redact
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.writer import recover


@click.command()
@click.argument("hypothesis", required=False)
@click.option("--all", "in_full", is_flag=True, help="List everything, not the first few of each.")
@click.option("--queue", metavar="ID", multiple=True, help="Add this follow-up to IDEAS.md.")
@click.option(
    "--simulate", "ask", is_flag=True, help="Ask your model what else might have happened."
)
@click.option(
    "--simulations",
    metavar="FILE",
    shell_complete=options.FILES,
    help="Take them from JSON instead; - is stdin.",
)
@options.project
@options.sources
@options.choice
@options.consulting
@runs_with_settings
def outcomes(
    settings: Settings,
    output: Output,
    hypothesis: str | None,
    in_full: bool,
    queue: tuple[str, ...],
    ask: bool,
    simulations: str | None,
) -> None:
    """Report whether fixes held, what recurs, and how hypotheses came out.

    With HYPOTHESIS, an id or words from a claim, print the reflection on that one.
    """
    library = building.read(settings, output)
    output.warn(recover(settings))
    found = gather(settings, library, Wiki.of(settings))
    if (ask or simulations) and _simulate(settings, library.sessions, found, simulations, output):
        found = gather(settings, library, Wiki.of(settings))
    output.warn(found.diagnostics)
    output.document |= documents.outcomes_json(found)
    if queue:
        _queue(settings, found, queue, output)
        building.refresh_site(settings, output)
    elif hypothesis is None:
        reports.show_outcomes(found, output, in_full=in_full)
    elif matches := find_hypothesis(found.learning.hypotheses, hypothesis):
        output.document["hypotheses"] = documents.hypotheses_json(matches, found.learning)
        for each in matches:
            reports.show_hypothesis(each, found.learning.reflections.get(each.id), output)
    else:
        advice = "`reflect-build outcomes --all` lists them."
        raise ReflectError(f"no hypothesis matches {hypothesis!r}", advice)


def _simulate(
    settings: Settings, sessions: Sessions, found: Outcomes, file: str | None, output: Output
) -> bool:
    reflections = found.learning.reflections
    problems: list[Diagnostic] = []
    if file is not None:
        made = read_simulations(*job.named_input(file, "--simulations"), reflections, problems)
    elif consultant := reflector_for(settings, sessions, output.aside):
        made, problems = simulate(consultant, reflections.values()), consultant.problems
        if problems and not consultant.answered:
            raise ReflectError(problems[0].message, "Nothing was stored.")
        if consultant.cap:
            consultant.note(f"stopped at {consultant.cap}. Run again to go on.")
    else:
        advice = (
            "Pass --reflector agent, model or command, or give your agent's with --simulations."
        )
        raise UsageError("only a model or your agent can simulate", advice)
    output.warn(problems)
    if made:
        add_simulations(settings, made)
    return bool(made)


def _queue(settings: Settings, found: Outcomes, ids: tuple[str, ...], output: Output) -> None:
    ideas = {each.id: f"{each.action}: {each.why}" for each in found.follow_ups}
    if unknown := [name for name in ids if name not in ideas]:
        advice = "It may be queued already. `reflect-build outcomes --all` lists them."
        raise UsageError(f"no follow-up has the id {unknown[0]!r}", advice)
    added = add_ideas(settings, {name: ideas[name] for name in ids}, Stamp.fresh())
    job.report_queued(added, output)


@click.command()
@click.argument("place", metavar="PAGE[:LINE]", shell_complete=options.FILES)
@click.argument("signature", required=False)
@click.option("--since", "written", metavar="WHEN", help="When the fix began. Default: from git.")
@options.project
@options.sources
@runs_with_settings
@options.after_recovery
def prevents(
    settings: Settings, output: Output, place: str, signature: str | None, written: str | None
) -> None:
    """Say what a page, rule or known issue should prevent, so that `outcomes` can judge it.

    With no SIGNATURE, suggest some and write nothing. Give a suggestion's number, or one of:

    \b
      "error: pytest: command not found"    words that a failing call prints
      "correction: use pnpm, not npm"       what you keep having to say
      "command: git push --force"           what the agent should not run
      "edit: vendor/, *.lock"               what it should not change
      "before git commit: pytest or tox"    what must have run since the last edit

    "error in pytest, uv: ..." counts only the sessions that used those programs or tools.
    """
    target = find_target(settings, place)
    if written is not None:
        target = target._replace(since=parse_since(written, clock.now()), dated_by="you")
    elif target.dated_by == SHALLOW:
        raise ReflectError(UNDATED, "Pass --since, or run `git fetch --unshallow`.", place)
    library = building.read(settings, output)
    sessions = under_the_wiki(session_marks(library, settings), settings)
    judge = judge_for(settings, library, sessions)
    offered = suggestions(target, sessions)
    if signature is None:
        results = [judge(target.as_fix(each)) for each in offered]
        output.document["suggestions"] = list(map(documents.fix_json, results))
        reports.show_suggestions(place, target, results, output)
        return
    chosen = _signature(signature, offered)
    attach(settings, (target, chosen))
    result = judge(target.as_fix(chosen))
    output.document["fix"] = documents.fix_json(result)
    output.say(f"Noted in {settings.layout.log}; `reflect-build undo` reverses it.")
    reports.show_fix(result, output)
    building.refresh_site(settings, output)


def _signature(written: str, offered: list[Signature]) -> Signature:
    numbered = {str(n): each for n, each in enumerate(offered, 1)}
    try:
        return numbered.get(written) or Signature.parse(redact(written)[:400])
    except ValueError as error:
        advice = "Leave it out to see suggestions, or see --help."
        raise UsageError(f"{written!r} will not do: {error}", advice) from error
