"""`rules --draft` and `--approve`: showing drafted signatures, and taking the owner's answer."""

import re

import click

from reflect_build.cli import building
from reflect_build.cli.output import Output
from reflect_build.jobs.drafting import approve, draft
from reflect_build.outcomes.rules.drafting import Drafted, load_drafts
from reflect_build.records.problems import Diagnostic, UsageError
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of, shorten

_FORMS = "Give all, none, or numbers such as 1,3."


def offer_drafts(settings: Settings, library: Library, output: Output) -> str:
    """Returns the answer, if the owner was there to give one."""
    problems: list[Diagnostic] = []
    drafts, looked_at, drafter = draft(settings, library, output.aside, problems)
    output.warn(problems, always=True)
    output.document["drafts"] = drafts
    found = f"{count_of(len(drafts), 'signature')} for the {count_of(looked_at, 'shared rule')}"
    source = f"by {drafter}" if drafter else "from their words alone, with no model"
    output.paragraph(f"Drafted {found} that had none, {source}.", bold=True)
    for n, each in enumerate(drafts, 1):
        if n == 1 or each.place != drafts[n - 2].place:
            output.say("\n" + shorten(f"{each.place}  {each.words}", output.width))
        output.paragraph(each.signature, f"{n:3}. ")
        output.paragraph(f"As a guard, it {each.replay}.", "     ")
    if not drafts:
        return ""
    output.say("\nAn approved signature is only counted. It refuses nothing.")
    if not output.can_ask:
        output.say("Nothing was written. To approve: reflect-build rules --approve all (or 1,3)")
        return ""
    while True:
        answer = str(click.prompt("Approve which? (all, none or 1,3)", "none", show_default=False))
        try:
            _chosen(answer, drafts)
        except UsageError as error:
            output.say(str(error), colour="red")
        else:
            return answer


def take_answer(settings: Settings, library: Library, answer: str, output: Output) -> bool:
    attached = approve(settings, library, _chosen(answer, load_drafts(settings)))
    output.document["attached"] = attached
    if not attached:
        output.say("Nothing new was attached.")
        return False
    noted = f"Noted {count_of(len(attached), 'signature')} in {settings.layout.log}"
    output.say(f"{noted}; `reflect-build undo` reverses it.")
    building.refresh_site(settings, output)
    output.say()
    return True


def _chosen(answer: str, drafts: list[Drafted]) -> list[Drafted]:
    words = [word for word in re.split(r"[\s,]+", answer.lower()) if word not in ("", "and")]
    if words in (["all"], ["none"]):
        return drafts if words == ["all"] else []
    numbered = {str(n): each for n, each in enumerate(drafts, 1)}
    if unknown := [word for word in words if word not in numbered]:
        raise UsageError(f"no draft has the number {unknown[0]!r}", _FORMS)
    return [numbered[word] for word in words]
