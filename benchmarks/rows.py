"""The targets, and each one's lines in the table."""

from collections.abc import Callable, Iterator

from benchmarks.corpora import HISTORY_MB, described, pages_in
from benchmarks.measure import Figure
from benchmarks.workloads import SMALL_MB, WIKI_COPIES, Workloads

HEADER = ("Work", "Ours", "Against", "Measured", "Target", "Result")
MEMORY_MB = 400
Line = tuple[str, str, str, str, str, str]


def listing(work: Workloads) -> Iterator[Line]:
    ours, theirs = work.listings
    name = f"`sessions --json`, {described(work.corpora.history())}, nothing cached"
    yield _ratio(name, ours, "ccusage", theirs, 1)


def cold_site(work: Workloads) -> Iterator[Line]:
    name = f"`site`, {described(work.corpora.history(SMALL_MB))}, nothing cached"
    yield _ratio(name, work.cold_site(SMALL_MB), "claude-code-log", work.cold_viewer, 0.25)


def new_session(work: Workloads) -> Iterator[Line]:
    site, main_job, theirs = work.after_a_session
    after = f"after one new session, {_history_and_wiki(work)}"
    peer = f"claude-code-log, {described(work.corpora.history(SMALL_MB))}"
    yield _ratio(f"`site` {after}", site, peer, theirs, 0.5)
    yield _ratio(f"Main job {after}", main_job, peer, theirs, 1)


def deciding(work: Workloads) -> Iterator[Line]:
    main_job, wiki = work.after_a_session[1], pages_in(work.corpora.wiki(WIKI_COPIES))
    both, peer = _history_and_wiki(work), "that main job"
    yield _ratio(f"`apply` of three findings, {both}", work.applying, peer, main_job, 1)
    yield _ratio(f"A repeated `check`, {wiki}", work.repeated_check, peer, main_job, 1)
    yield _ratio(f"The first preview, {wiki}", work.first_preview, peer, main_job, 5)


def memory(work: Workloads) -> Iterator[Line]:
    history = described(work.corpora.history())
    yield _peak(f"`sessions --json`, {history}", work.listings[0])
    yield _peak(f"`site`, {history}", work.cold_large_site)
    yield _peak(f"main job, {_history_and_wiki(work)}", work.cold_main_job)


def huge(work: Workloads) -> Iterator[Line]:
    transcript = f"one transcript of {described(work.corpora.huge())}"
    yield _peak(f"`sessions --json`, {transcript}", work.cold_huge("sessions", "--json"))
    yield _peak(f"`site`, {transcript}", work.cold_huge("site"))
    yield _peak(f"main job, {transcript}", work.cold_huge())


def more_sessions(work: Workloads) -> Iterator[Line]:
    tenth = HISTORY_MB // 10
    name = f"Ten times the sessions: `site`, {described(work.corpora.history())}, nothing cached"
    fewer = described(work.corpora.history(tenth))
    yield _ratio(name, work.cold_large_site, fewer, work.cold_site(tenth), 12)


def more_pages(work: Workloads) -> Iterator[Line]:
    name = f"Ten times the pages: `site`, {pages_in(work.corpora.wiki(10))}, nothing cached"
    yield _ratio(name, work.cold_wiki(10), pages_in(work.corpora.wiki(1)), work.cold_wiki(1), 12)


ROWS: dict[str, Callable[[Workloads], Iterator[Line]]] = {
    "listing": listing,
    "cold-site": cold_site,
    "new-session": new_session,
    "deciding": deciding,
    "memory": memory,
    "huge": huge,
    "more-sessions": more_sessions,
    "more-pages": more_pages,
}


def _history_and_wiki(work: Workloads) -> str:
    return f"{described(work.corpora.history())} and {pages_in(work.corpora.wiki(WIKI_COPIES))}"


def _ratio(name: str, ours: Figure, peer: str, theirs: Figure, target: float) -> Line:
    ratio = ours.cpu_s / theirs.cpu_s
    against, result = f"{peer}: {_cell(theirs)}", "met" if ratio <= target else "**missed**"
    return name, _cell(ours), against, f"{ratio:.2f}×", f"at most {target:g}×", result


def _peak(name: str, ours: Figure) -> Line:
    peak, result = f"{ours.peak_mb:,.0f} MB", "met" if ours.peak_mb < MEMORY_MB else "**missed**"
    return f"Memory: {name}, nothing cached", _cell(ours), "", peak, f"under {MEMORY_MB} MB", result


def _cell(figure: Figure) -> str:
    return f"{figure.cpu_s:.2f} s, {figure.peak_mb:,.0f} MB (n={figure.runs})"
