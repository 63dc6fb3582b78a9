"""Changing how a finding, a page or a rule is delivered, as one write."""

from functools import cache, partial
from typing import NamedTuple

from reflect_build.delivery.placing.choices import Choice
from reflect_build.delivery.placing.deliverer import Deliverer
from reflect_build.delivery.placing.finding import find_lesson
from reflect_build.delivery.placing.moving import Moved, move
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Scope
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.approval import as_diff
from reflect_build.sweep.review.ways import agents_in, history_of, replayed, spelt_out
from reflect_build.system.identity import git_author
from reflect_build.text.plain import one_line
from reflect_build.text.redact import redact
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.edits import Edits
from reflect_build.wiki.writing.writer import Change, Writer, open_writer


class Delivered(NamedTuple):
    moved: Moved
    changes: list[Change]
    diagnostics: list[Diagnostic]


class Redelivery:
    def __init__(self, settings: Settings, which: str, choice: Choice, words: str = "") -> None:
        self._settings, self._which, self._choice = settings, which, choice
        self._words = one_line(redact(words))
        self._agents = agents_in(read_library(settings, skim=True))
        self._spelt_out = cache(partial(spelt_out, settings, Scope()))

    def preview(self) -> tuple[Moved, str]:
        """With the replay of any guard, and the diff. Nothing is written."""
        moved, changes = self._worked_out(Stamp.fresh(), None)
        delivery = replayed(moved.delivery, lambda: history_of(self._settings, Scope()))
        return moved._replace(delivery=delivery), as_diff(changes, self._settings)

    def write(self) -> Delivered:
        with open_writer(self._settings) as writer:
            moved, changes = self._worked_out(stamp := Stamp.fresh(), writer)
            if changes:
                writer.commit(changes, stamp)
            return Delivered(moved, changes, writer.problems)

    def _worked_out(self, stamp: Stamp, writer: Writer | None) -> tuple[Moved, list[Change]]:
        settings, wiki = self._settings, Wiki.of(self._settings)
        stamp = Stamp(stamp.at, stamp.run, git_author(settings.root))
        edits = Edits(wiki, stamp)
        deliverer = Deliverer(settings, edits, stamp, self._agents)
        found = find_lesson(self._which, wiki, settings)
        moved = move(found, self._choice, self._words, deliverer, wiki, self._spelt_out)
        deliverer.finish(writer)
        return moved, edits.changes
