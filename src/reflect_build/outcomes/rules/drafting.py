"""Signatures for the owner's existing rules, drafted in one request and kept until approved."""

from collections.abc import Iterator, Sequence
from importlib.resources import files

import msgspec
from msgspec import Struct

from reflect_build.llm.chat import Question, as_material, schema_of
from reflect_build.llm.consultant import Consultant
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.replay import replay
from reflect_build.outcomes.rules.review import Rule
from reflect_build.outcomes.stated import usual_jobs
from reflect_build.records.fixes import Signature
from reflect_build.records.problems import ReflectError
from reflect_build.records.stored import DamagedError, decode_stored
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import replace_file
from reflect_build.text.plain import shorten
from reflect_build.wiki.writing.writer import open_writer, read_if_present

FORMAT = 1
MOST_JOBS = 60
LONGEST = 400
_NAME = "drafts.json"
AGAIN = "Run `reflect-build rules --draft`."


class Drafted(Struct, frozen=True):
    place: str
    words: str
    signature: str
    replay: str


class _File(Struct):
    format: int
    drafts: list[Drafted]


class _Offered(Struct):
    rule: int
    signature: str


class _Answer(Struct):
    signatures: list[_Offered] = []


def unsigned(rules: Sequence[Rule]) -> list[Rule]:
    """A private rule is left out, since its signature would stand in the shared log."""
    wanting = (rule for rule in rules if rule.agents and not (rule.signatures or rule.is_private))
    return sorted(wanting, key=lambda rule: (rule.file, rule.line))


def draft_signatures(
    rules: Sequence[Rule], sessions: Sequence[Marks], consultant: Consultant | None
) -> list[Drafted]:
    """With no model, only what each rule's own words spell out."""
    spelt_out = ((rule, Signature.parse(each)) for rule in rules for each in rule.guessed)
    found = _asked(rules, sessions, consultant) if consultant and rules else spelt_out
    return [
        Drafted(rule.place, rule.words, str(signature), str(replay([signature], sessions)))
        for rule, signature in sorted(dict.fromkeys(found), key=lambda each: rules.index(each[0]))
    ]


def _asked(
    rules: Sequence[Rule], sessions: Sequence[Marks], consultant: Consultant
) -> Iterator[tuple[Rule, Signature]]:
    numbered = dict(enumerate(rules, 1))
    material = as_material(
        {"usual_commands": sorted(usual_jobs(sessions)[:MOST_JOBS])},
        *(
            {"rule": n, "under": f"{rule.heading} {rule.lead_in}".strip(), "words": rule.words}
            for n, rule in numbered.items()
        ),
    )
    instructions = files(__package__).joinpath("drafting.md").read_text("utf-8")
    question = Question(instructions, material, schema_of(_Answer))
    [answer] = consultant.ask("draft signatures", [question], _Answer)
    if answer is None:
        cause = " ".join(each.message for each in consultant.problems)
        advice = "`--reflector builtin` drafts without a model."
        raise ReflectError(cause or f"the request is over the cap of {consultant.cap}", advice)
    for offer in answer.signatures:
        signature = _guard_in(offer.signature)
        if signature and offer.rule in numbered:
            yield numbered[offer.rule], signature
        else:
            consultant.note(f"drafted “{shorten(offer.signature, 80)}”, which is no rule's guard.")


def _guard_in(written: str) -> Signature | None:
    try:
        signature = Signature.parse(written.strip("` "))
    except ValueError:
        return None
    return signature if signature.can_guard and len(written) <= LONGEST else None


def save_drafts(settings: Settings, drafts: list[Drafted]) -> None:
    with open_writer(settings):
        replace_file(settings.state / _NAME, msgspec.json.encode(_File(FORMAT, drafts)))


def load_drafts(settings: Settings) -> list[Drafted]:
    path = settings.state / _NAME
    if (content := read_if_present(path)) is None:
        raise ReflectError("no signatures have been drafted", AGAIN)
    try:
        stored: _File = decode_stored(content, _File, FORMAT, path)
    except DamagedError as error:
        raise ReflectError(str(error), AGAIN, path) from error
    return stored.drafts
