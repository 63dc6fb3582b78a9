"""Carrying out a proposal to change a lesson's way, or only showing what that would change."""

import difflib
from collections.abc import Collection

from msgspec.structs import replace

from reflect_build.delivery.placing.choices import Choice
from reflect_build.delivery.placing.deliverer import Deliverer
from reflect_build.delivery.placing.finding import find_lesson
from reflect_build.delivery.placing.moving import Moved, move
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Candidate, Delivery, Move
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.identity import git_author
from reflect_build.text.encoding import text_of
from reflect_build.text.redact import redact
from reflect_build.wiki.outside import name_from
from reflect_build.wiki.passages import passages_of
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.edits import Edits


def carried_out(
    candidate: Candidate, wanted: Move, deliverer: Deliverer, wiki: Wiki, settings: Settings
) -> Candidate:
    words = candidate.claim if candidate.reworded_from else ""
    moved = _moved(wanted, candidate.delivery, words, deliverer, wiki, settings)
    caveat = " ".join(filter(None, (moved.delivery.caveat, *moved.notes)))
    return replace(candidate, delivery=replace(moved.delivery, caveat=caveat))


def tried(
    wanted: Move, delivery: Delivery, wiki: Wiki, settings: Settings, agents: Collection[str]
) -> Move:
    """With its words, and the lines that would change outside the wiki. Nothing is written."""
    stamp = Stamp.fresh()
    stamp = Stamp(stamp.at, stamp.run, git_author(settings.root))
    edits = Edits(wiki, stamp)
    moved = _moved(wanted, delivery, "", Deliverer(settings, edits, stamp, agents), wiki, settings)
    diff = []
    for path, *contents in edits.changes:
        if path.suffix.lower() == ".md" and name_from(wiki.folder, path).startswith("../"):
            old, new = (text_of(each or b"", "replace").splitlines() for each in contents)
            changed = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
            name = name_from(settings.root, path)
            lines = (line for line in changed if line[0] != "@" and line[1:].strip())
            diff += [f"{line[0]} {name}: {redact(line[1:])}" for line in lines]
    return replace(wanted, words=moved.lesson.words, diff=tuple(diff))


def _moved(
    wanted: Move,
    delivery: Delivery,
    words: str,
    deliverer: Deliverer,
    wiki: Wiki,
    settings: Settings,
) -> Moved:
    found = find_lesson(wanted.lesson or _place(wanted, wiki, settings), wiki, settings)
    return move(found, Choice(delivery.way, delivery, delivery.doc), words, deliverer, wiki)


def _place(wanted: Move, wiki: Wiki, settings: Settings) -> str:
    """An earlier answer to the same preview may have moved its line."""
    file, page = wiki.folder / wanted.page, with_rule_files(wiki, settings).get(wanted.page)
    if wanted.line == 1 and wanted.page in wiki.pages:
        return str(file)
    for each in passages_of(page, redact) if page else ():
        if each.text == wanted.words if wanted.words else each.line == wanted.line:
            return f"{file}:{each.line}"
    advice = "Nothing was written. Run `reflect-build sweep` to preview it as it is now."
    raise ReflectError("no longer has those words", advice, file)
