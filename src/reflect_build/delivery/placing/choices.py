"""What a reflector or the owner says about a lesson's delivery, checked as the data that it is."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from reflect_build.records.findings import Delivery
from reflect_build.records.fixes import Signature
from reflect_build.records.lessons import Trigger, Way
from reflect_build.records.problems import UsageError
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import redact
from reflect_build.text.shell import invocations
from reflect_build.wiki.entries.lessons import parse_trigger
from reflect_build.wiki.syntax.escape import as_code, for_a_list

MOST, LONGEST = 12, 300
GUARDS = "`command: git push --force`, `edit: src/generated/**` or `before git commit: pytest`"
T = TypeVar("T")


class Choice(NamedTuple):
    """The owner's word. What it leaves out stays as it was."""

    way: Way | None = None
    hints: Delivery = Delivery()
    doc: str = ""

    def over(self, old: Delivery, what: str, implied: Callable[[], Iterable[str]]) -> Delivery:
        """`implied` gives the signatures that a guard takes if it is given none."""
        hints = self.hints
        way = self.way or ("guard" if hints.guards else "recall" if hints.triggers else old.way)
        if hints.paths and way == "guard":
            advice = "Nothing was changed. Name the files in its signature, as in `edit: web/**`."
            raise UsageError("--path does not limit a guard", advice)
        guards = hints.guards or old.guards
        if way == "guard" and not (guards := guards or guards_among(implied())):
            advice = f"Nothing was changed. Give one with --guard, such as {GUARDS}."
            raise UsageError(f"a guard needs a signature, and {what} has none", advice)
        try:
            guards = tuple(map(guard_from, guards)) if way == "guard" else guards
        except ValueError as error:
            raise UsageError(str(error), "Nothing was changed. Give one with --guard.") from error
        if triggers := hints.triggers or old.triggers:
            triggers += tuple(Trigger("file", path) for path in hints.paths)
        return replace(
            old,
            way=way,
            why="your choice",
            is_chosen=True,
            triggers=triggers,
            guards=guards,
            paths=hints.paths or old.paths,
            doc=self.doc or old.doc,
        )


def guards_among(signatures: Iterable[str]) -> tuple[str, ...]:
    return hints_from(guards=signatures, skip=lambda _: None).guards


def hints_from(
    triggers: Iterable[str] = (),
    guards: Iterable[str] = (),
    paths: Iterable[str] = (),
    always: bool = False,
    *,
    skip: Callable[[str], None] | None = None,
) -> Delivery:
    """What cannot be used is a `ValueError`, unless there is `skip` to be told of it."""

    def checked(texts: Iterable[str], check: Callable[[str], T]) -> tuple[T, ...]:
        kept = []
        for n, text in enumerate(dict.fromkeys(filter(None, map(one_line, texts)))):
            try:
                if n >= MOST or len(text) > LONGEST:
                    raise ValueError(f"it takes at most {MOST}, of {LONGEST} characters each")
                if redact(text) != text or not is_inert(text):
                    raise ValueError("it holds a secret, or a path that an agent would import")
                kept.append(check(text))
            except ValueError as error:
                if skip is None:
                    raise
                skip(str(error))
        return tuple(kept)

    return Delivery(
        triggers=checked(triggers, _trigger),
        guards=checked(guards, guard_from),
        paths=checked(paths, _path),
        always=always,
    )


def is_inert(text: str) -> bool:
    return for_a_list(as_code(text)) == as_code(text)


def guard_from(text: str) -> str:
    try:
        signature = Signature.parse(text)
    except ValueError as error:
        raise ValueError(f"“{shorten(text, 40)}” is not a guard: {error}") from error
    if not signature.can_guard:
        raise ValueError(f"“{shorten(text, 40)}” is not a guard. Write one as {GUARDS}")
    commands = [signature.text] if signature.kind == "command" else []
    if signature.kind == "before":
        guarded, _, checks = signature.text.partition(": ")
        commands = [guarded, *checks.split(" or ")]
    if any(map(_is_a_list, commands)):
        advice = "A guard takes one command at a time, so give a guard for each"
        raise ValueError(f"“{shorten(text, 40)}” lists several. {advice}")
    return str(signature)


def _is_a_list(command: str) -> bool:
    """It would be taken for its first command, or match nothing."""
    steps = invocations(command)
    words = (word for step in steps for word in step.spelt)
    is_prose = any(word in ("and", "or") or word.endswith(",") for word in words)
    return is_prose or len({step.typed for step in steps}) > 1


def _trigger(text: str) -> Trigger:
    if not re.search(r"\w", (trigger := parse_trigger(text)).text):
        raise ValueError(f"“{text}” would fire on anything. Give it a word")
    return trigger


def _path(text: str) -> str:
    if re.search(r"[`\\]|^[/~]|^[A-Za-z]:|(?:^|/)\.\.(?:/|$)", text) or not re.search(r"\w", text):
        raise ValueError(f"“{shorten(text, 40)}” is not a pattern in the project, such as web/**")
    return text.removeprefix("./") + "**" * text.endswith("/")
