"""A session's own pages: a function of its account and of the little that cites it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.accounts.account import Account
from reflect_build.accounts.recap.facts import Facts
from reflect_build.accounts.waste.rows import Place
from reflect_build.agents.table import AGENTS
from reflect_build.cache.stamps import digest_of
from reflect_build.outcomes.recurrence.signals import Signal
from reflect_build.records.findings import Candidate
from reflect_build.site.addresses import SESSIONS, file_name, session_page, transcript_page
from reflect_build.site.overviews.charts import growth
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.overviews.learned import Learned
from reflect_build.site.overviews.tables import (
    Table,
    guidance_table,
    runs_table,
    tokens_table,
    waste_table,
)
from reflect_build.site.page import SitePage
from reflect_build.site.sessions.abridging import MOST_ROWS, abridged
from reflect_build.site.sessions.searched import recap_documents, transcript_documents
from reflect_build.site.sessions.summary import Summary
from reflect_build.site.sessions.timeline import Stop, stretches_of, timeline_of
from reflect_build.site.sessions.transcript import Transcript


class Mentions(Struct):
    """What the rest of the site says about one session."""

    learned: list[Learned] = []
    waiting: list[Candidate] = []
    signals: list[Signal] = []  # what makes it worth a reflection
    cited: list[Place] = []  # lines that other pages link to


def mentions_by_session(contents: Contents) -> dict[str, Mentions]:
    found: dict[str, Mentions] = defaultdict(Mentions)
    for each in contents.learned:
        for session in dict.fromkeys(source.session for source in each.finding.sources):
            found[session].learned.append(each)
        for source in each.finding.sources:
            found[source.session].cited.append(Place(source.file, source.line))
    if sweep := contents.sweep:
        for candidate in sweep.waiting:
            for session in dict.fromkeys(evidence.session for evidence in candidate.evidence):
                # Less the probe, whose time would have the pages made again after every sweep.
                found[session].waiting.append(replace(candidate, dedup=None))
        for evidence in (e for candidate in sweep.plan.candidates for e in candidate.evidence):
            found[evidence.session].cited.append(Place(evidence.path, evidence.line))
    if outcomes := contents.outcomes:
        for session, notable in outcomes.notable.items():
            found[session].signals += notable.signals
            found[session].cited += (Place(signal.path, signal.line) for signal in notable.signals)
    return dict(found)


def session_pages(
    account: Account, summary: Summary, mentions: Mentions, stamp: bytes | None = None
) -> Iterator[SitePage]:
    """`stamp` is of the account."""
    session = account.session
    facts = account.facts
    every_stop = timeline_of(account, mentions.learned)
    stops = every_stop[-MOST_ROWS:]
    context = {
        "account": account,
        "facts": facts,
        "summary": summary,
        "mentions": mentions,
        "timeline": stretches_of(stops),
        "answered": {stop.turn.line: stop.answers for stop in every_stop if stop.turn},
        "earlier_turns": len(every_stop) - len(stops),
        "most_rows": MOST_ROWS,
        "growth": growth(account),
        "agent": AGENTS.get(session.harness),
    }
    path, searched = session_page(summary.id), partial(recap_documents, summary)
    tables = tuple(_tables(summary, account))
    yield SitePage(path, SESSIONS, summary.title, "session.html", context, tables, searched)
    if summary.has_transcript:
        quoted = (*mentions.cited, *_cited_by_recap(account, facts))
        shown = abridged(session, quoted)
        is_abridged = shown is not session
        linked = _linked_from(stops, session.main.path) if is_abridged else ()
        path, cited = transcript_page(summary.id), (*quoted, *_cited_by(account), *linked)
        transcript = Transcript(shown, cited)
        yield SitePage(
            path,
            SESSIONS,
            f"Transcript: {summary.title}",
            "transcript.html",
            {
                "session": session,
                "summary": summary,
                "transcript": transcript,
                "is_abridged": is_abridged,
            },
            searched=lambda _: transcript_documents(session, shown, summary),
            # A decision changes what is said of a line, and seldom which lines are cited.
            stamp=stamp and digest_of(stamp, path, _lines(quoted), _lines(cited)),
        )


def public_session_page(summary: Summary, mentions: Mentions) -> SitePage:
    """It has no account to show, so it cannot show a transcript's words."""
    path, searched = session_page(summary.id), partial(recap_documents, summary)
    context, tables = {"summary": summary, "mentions": mentions}, tuple(_tables(summary))
    return SitePage(path, SESSIONS, summary.title, "session_public.html", context, tables, searched)


def _lines(places: Iterable[Place]) -> list[tuple[str, int]]:
    return sorted({(file_name(place.path), place.line) for place in places})


def _tables(summary: Summary, account: Account | None = None) -> Iterator[Table]:
    if summary.waste:
        yield waste_table(f"waste/{summary.id}", [(summary, row) for row in summary.waste])
    if account and account.by_model:
        yield tokens_table(f"tokens/{summary.id}", account.by_model)
    if account and account.guidance:
        yield guidance_table(f"guidance/{summary.id}", account.guidance)
    if account and account.runs:
        yield runs_table(f"runs/{summary.id}", account.runs)


def _cited_by_recap(account: Account, facts: Facts) -> Iterator[Place]:
    stated = (facts.cut_short, facts.last_test, *facts.pull_requests, *facts.troubles)
    yield from (Place(each.path, each.line) for each in stated if each)
    yield from (Place(each.path, each.line) for each in account.activity.commits[:MOST_ROWS])
    lines = [each.line for each in (facts.asked, facts.asked_last, facts.last_reply) if each]
    if recap := account.recap:
        lines += (cited.line for sentence in recap.sentences for cited in sentence.evidence)
        lines += (detour.first_line for detour in recap.detours)
    yield from (Place(account.session.main.path, line) for line in lines)


def _cited_by(account: Account) -> Iterator[Place]:
    main = account.session.main
    yield from (place for row in account.waste for place in row.evidence)
    lines = [firing.line for firing in account.guidance]
    lines += [injection.prompt_line or injection.line for injection in main.injections]
    if account.attention and account.attention.source == "transcript":
        for status in ("on task", "off task", "unclassified"):
            for each in account.attention.by_request(status):
                lines += [each.line, each.first_line]
    yield from (Place(main.path, line) for line in lines if line)


def _linked_from(stops: list[Stop], path: str) -> Iterator[Place]:
    for stop in stops:
        yield from (note.place for note in stop.notes)
        if stop.turn:
            yield Place(path, stop.turn.line)
