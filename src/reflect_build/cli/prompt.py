"""Asking the owner, in a terminal."""

import contextlib
import re
from collections.abc import Iterator

from reflect_build.cli.output import Output
from reflect_build.cli.preview import show_table
from reflect_build.jobs.amending import amend
from reflect_build.jobs.writing import diff_of
from reflect_build.records.findings import Plan
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.plans import save_plan
from reflect_build.sweep.review.selection import Answer, parse_answer

_HELP = """\
  1 and 3 · all · all but 2   approve        ok         take the recommendation
  strike 2 · none             never again    diff [N]   see the change first
  defer 2                     ask next time  edit N     change the wording
  queue 2                     to IDEAS.md    page N     give it a page of its own
  Combine them: 1, strike 2, defer 3.        Enter      decide later"""
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def ask(settings: Settings, plan: Plan, output: Output) -> tuple[Plan, Answer | None]:
    """The plan as the owner left it, and their answer if they gave one."""
    output.say(f"\n{_HELP}")
    while True:
        try:
            answer = input("\nApprove which? ").strip()
            verb, _, rest = answer.lower().partition(" ")
            if verb in ("", "q", "quit"):
                return plan, None
            if verb in ("?", "h", "help"):
                output.say(_HELP)
            elif verb in ("d", "diff"):
                rulings = parse_answer(rest or "all", plan).rulings or {}
                show_diff(diff_of(settings, plan, rulings), output)
            elif verb in ("e", "edit", "page"):
                plan = _amend(settings, plan, verb, rest.strip(), output)
            else:
                return plan, parse_answer(answer, plan)
        except ReflectError as error:
            output.say(str(error), colour="red")
        except UnicodeDecodeError:
            output.say("That is not text in this terminal's encoding. Type it again.", colour="red")
        except EOFError:
            output.say()
            return plan, None


def show_diff(diff: str, output: Output) -> None:
    for line in (diff or "That would change nothing.").split("\n"):
        is_header = bool(re.match(r"--- (?:a/|/dev/null)|\+\+\+ b/", line))
        output.say(line, bold=is_header, colour=None if is_header else _DIFF_COLOURS.get(line[:1]))


def _amend(settings: Settings, plan: Plan, verb: str, number: str, output: Output) -> Plan:
    if number not in map(str, plan.numbered):
        raise UsageError(f"`{verb}` takes one number from the preview", f"For example: {verb} 1")
    n, wording = int(number), None
    if verb != "page":
        with _prefilled(plan.numbered[n].claim):
            wording = input("Wording: ").strip()
        if wording in ("", plan.numbered[n].claim):
            return plan
    plan = amend(settings, plan, [(n, wording)], output.aside)
    save_plan(settings, plan)
    show_table([plan.numbered[n]], output)
    return plan


@contextlib.contextmanager
def _prefilled(text: str) -> Iterator[None]:
    try:
        import readline
    except ImportError:  # Windows has none, so there the wording is typed afresh
        yield
        return
    readline.set_startup_hook(lambda: readline.insert_text(text))
    try:
        yield
    finally:
        readline.set_startup_hook(None)
