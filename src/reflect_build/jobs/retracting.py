"""Withdrawing a finding, as one write, so that it does not come back."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from reflect_build.cache.database import clear
from reflect_build.delivery.placing.deliverer import Deliverer
from reflect_build.records.clock import Stamp
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError
from reflect_build.sessions.history import History
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.decisions import FORMAT, Decision, Decisions
from reflect_build.sweep.review.selection import ID
from reflect_build.sweep.review.wordings import Wording, keep_wording
from reflect_build.system.disk import real_path
from reflect_build.system.identity import git_author
from reflect_build.text.plain import fingerprint, one_line, shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.provenance import Written, written_findings
from reflect_build.wiki.outside import name_from
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import unescaped
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.edits import Edits
from reflect_build.wiki.writing.retraction import Retraction, rule_file_of
from reflect_build.wiki.writing.writer import Change, Writer, open_writer

MOST_LISTED = 10


class Retracted(NamedTuple):
    finding: Written
    claim: str
    changes: list[Change]
    diagnostics: list[Diagnostic]


def retract(settings: Settings, which: str, reason: str = "") -> Retracted:
    """`which` is a finding's id, its page, or words from its claim."""
    done = _retract_one(settings, which, reason)
    for _ in _copies_left(done.finding, settings):
        if _copies_left(done.finding, settings):  # one entry in the register may have held several
            more = _retract_one(settings, done.finding.id, reason)
            done.changes.extend(more.changes)
            done.diagnostics.extend(more.diagnostics)
    return done


def _copies_left(gone: Written, settings: Settings) -> list[Written]:
    """From other branches. A teammate's same preference is not one."""
    same = (each for each in written_findings(Wiki.of(settings)) if each.id == gone.id)
    return [each for each in same if each.author == gone.author or not each.is_personal]


def _retract_one(settings: Settings, which: str, reason: str) -> Retracted:
    with open_writer(settings) as writer:
        wiki, stamp = Wiki.of(settings), Stamp.fresh()
        finding = _one_finding(which, wiki, settings)
        edits, decisions = Edits(wiki, stamp), Decisions(settings)
        deliverer = Deliverer(settings, edits, stamp)
        was_moved = deliverer.retract(finding.page, finding.id)
        deliverer.finish(writer)
        retraction = Retraction(finding, wiki, edits, stamp, _as_written(finding, wiki, writer))
        retraction.carry_out(one_line(redact(reason)))
        claim, approval = unescaped(finding.claim), decisions.about(finding.id)
        twins = {fingerprint(claim), *(approval.twins if approval else ())} - {finding.id}
        strike = Decision(
            format=FORMAT,
            at=stamp.at,
            run=finding.run,  # so that the plan that it came from takes it as answered
            ruling="struck",
            finding=finding.id,
            evidence=approval.evidence if approval else "",
            twins=tuple(sorted(twins)),
        )
        # So that a sweep knows it in another reflector's words. Without the strike it is inert.
        stored = History(settings.history, []).files_by_session()  # so none that was forgotten
        sources = (s for s in finding.sources if s.holder != "session" or s.session in stored)
        if quotes := tuple((each.session, each.line, redact(each.quote)) for each in sources):
            said = redact(claim)
            wording = Wording(id=finding.id, claim=said, proposed_as=said, quotes=quotes)
            keep_wording(settings, wording, replacing=False)
        changes = [*edits.changes, decisions.with_added([strike], stamp.run)]
        writer.commit(changes, stamp)
        writer.problems += decisions.keep_own_copy(changes[-1])
        if len(quotes) < len(finding.sources):
            clear(settings.cache)  # it has the page as it was
            gone = {s.session for s in finding.sources if s.holder == "session"} - stored.keys()
            advice = f"`reflect-build forget {' '.join(sorted(gone))}` drops that"
            note = f"keeps its quote, from a session that history does not hold. {advice}."
            writer.problems.append(Diagnostic(str(settings.state / "undo"), None, note))
        return Retracted(
            finding, claim, changes, [*writer.problems, *retraction.problems * (not was_moved)]
        )


def _one_finding(which: str, wiki: Wiki, settings: Settings) -> Written:
    findings, words = written_findings(wiki), which.casefold().split()
    files = (
        name_from(wiki.folder, real_path(base / which)) for base in (Path.cwd(), settings.root)
    )
    pages = {wiki.resolve(which, ""), *files}
    matches = (
        [f for f in findings if ID.fullmatch(which.lower()) and f.id.startswith(which.lower())]
        or [f for f in findings if f.page in pages or _sharpens(f, pages, wiki)]
        or [f for f in findings if fingerprint(unescaped(f.claim)) == fingerprint(which)]
        or [f for f in findings if words and all(w in unescaped(f.claim).casefold() for w in words)]
    )
    if not matches:
        cause = f"no finding has {shorten(which, 80)!r} as its id, as its page or in its claim"
        raise ReflectError(cause, "`reflect-build search WORDS` finds its page.", wiki.folder)
    if len({finding.id for finding in matches}) > 1:
        listed = (f"\n  {f.id}  {shorten(unescaped(f.claim), 62)}" for f in matches[:MOST_LISTED])
        advice = f"Nothing was changed. Give one id:{''.join(listed)}"
        raise UsageError(f"{len(matches)} findings match", advice)
    me = git_author(settings.root)
    return min(matches, key=lambda finding: finding.is_personal_to_another(me))


def _sharpens(finding: Written, pages: Collection[str | None], wiki: Wiki) -> bool:
    return finding.page == wiki.log and rule_file_of(finding, wiki) in pages


def _as_written(finding: Written, wiki: Wiki, writer: Writer) -> set[str]:
    """The lines of its page just after it was written, while `undo` still has them."""
    mark, lines = f", finding `{finding.id}`", set[str]()
    for _, write in writer.writes_to(real_path(wiki.folder / finding.page)):
        before, after = (Document(each or b"") for each in (write.before, write.after))
        if mark in after.text and mark not in before.text:
            lines = set(after.lines.values())
    return lines
