"""Asking the owner, in a terminal."""

import contextlib
import re
from collections.abc import Iterator

from reflect_build.cli.loop.ways import choice_of, show_replay
from reflect_build.cli.output import Output
from reflect_build.cli.preview import show_item, show_the_rest
from reflect_build.cli.reports import show_why
from reflect_build.delivery.placing.choices import Choice
from reflect_build.jobs.amending import amend, choose, save_amended
from reflect_build.jobs.writing import diff_of
from reflect_build.records.findings import Plan
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.explaining import exchange_around
from reflect_build.sweep.review.selection import Answer, candidate_of, number_of, parse_answer
from reflect_build.wiki.entries.lessons import WAYS

_QUESTION = "Approve which? (1 and 3, ok, none, why N, or ? for more) "
_HELP = """\
  1 and 3 · all · all but 2   approve        ok         take the advice
  strike 2 · none             never again    why N      see the exchange
  defer 2                     ask next time  diff [N]   see the change first
  queue 2                     to IDEAS.md    edit N     change the wording
  seen                        list the rest  page N     give it its own page
  deliver N recall            or wiki, rule, personal, guard [SIGNATURE]
  to N docs/notes.md          copy it to a doc as well
  Combine them: 1, strike 2, defer 3.        Enter      decide later
  What an answer leaves out is not proposed again, and a fault marked
  "preselected" becomes a known issue. An id decides only its own item.
  A lead was found with no model, and is not advised as worded: edit it first."""
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def ask(settings: Settings, plan: Plan, output: Output) -> tuple[Plan, Answer | None]:
    """The plan as the owner left it, and their answer if they gave one."""
    while True:
        try:
            answer = input(_QUESTION).strip()
            verb, _, rest = answer.lower().partition(" ")
            if verb in ("", "q", "quit"):
                return plan, None
            if verb in ("?", "h", "help"):
                output.say(_HELP)
            elif verb in ("d", "diff"):
                show_diff(diff_of(settings, plan, parse_answer(rest or "all", plan)), output)
            elif verb in ("w", "why"):
                item = candidate_of(_one_item(verb, rest), plan)
                show_why(item, exchange_around(settings, item), output)
            elif verb == "seen":
                show_the_rest(plan, output)
            elif verb in ("e", "edit", "page"):
                plan = _amend(settings, plan, verb, _one_item(verb, rest), output)
            elif verb in ("deliver", "to"):
                plan = _choose(settings, plan, answer, output)
            else:
                return plan, parse_answer(answer, plan)
        except ReflectError as error:
            output.tell(str(error), colour="red")
        except UnicodeDecodeError:
            output.say("That is not text in this terminal's encoding. Type it again.", colour="red")
        except EOFError:
            output.say()
            return plan, None


def show_diff(diff: str, output: Output) -> None:
    for line in (diff or "That would change nothing.").split("\n"):
        is_header = bool(re.match(r"--- (?:a/|/dev/null)|\+\+\+ b/", line))
        output.say(line, bold=is_header, colour=None if is_header else _DIFF_COLOURS.get(line[:1]))


def _one_item(verb: str, rest: str) -> str:
    if len(rest.split()) != 1:
        raise UsageError(f"`{verb}` takes one number or id", f"For example: {verb} 1")
    return rest


def _amend(settings: Settings, plan: Plan, verb: str, item: str, output: Output) -> Plan:
    n, wording = number_of(item, plan), None
    if verb != "page":
        with _prefilled(plan.numbered[n].claim):
            wording = input("Wording: ").strip()
        if wording in ("", plan.numbered[n].claim):
            return plan
    plan = amend(settings, plan, [(item, wording)], output.aside)
    save_amended(settings, plan)
    show_item(plan.numbered[n], output)
    return plan


def _choose(settings: Settings, plan: Plan, typed: str, output: Output) -> Plan:
    verb, item, what = (*typed.split(maxsplit=2), "", "")[:3]
    way, _, more = what.partition(" ")
    if verb.lower() == "to" and what:
        choice = choice_of(settings, to=what.strip("\"'"))
    elif way.lower() in WAYS and (not more or way.lower() in ("guard", "recall")):
        given = {"guards" if way.lower() == "guard" else "triggers": [more.strip("\"'`")]}
        choice = choice_of(settings, way.lower(), None, **given)
    else:
        advice = f"For example: deliver 1 rule, or to 1 docs/notes.md. The ways: {', '.join(WAYS)}."
        raise UsageError(f"cannot read {typed!r}", advice)
    n = number_of(item, plan)
    plan = choose(settings, plan, [n], choice or Choice(), output.aside)
    save_amended(settings, plan)
    show_item(plan.numbered[n], output)
    show_replay(plan.numbered[n].delivery, output, is_said=True)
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
