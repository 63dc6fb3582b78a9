"""What the wiki said on a hypothesis's subject when it was formed, and what it says now."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing

from msgspec.structs import replace

from reflect_build.cache.results import Cache
from reflect_build.records import clock
from reflect_build.records.hypotheses import Hindsight, Hypothesis, Said
from reflect_build.settings.resolve import Settings
from reflect_build.system.git import commits_touching, lines_in_commit
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import redact
from reflect_build.text.words import overlap, sentences_in, terms_in
from reflect_build.wiki.entries.hypotheses import is_hypothesis
from reflect_build.wiki.page import Page
from reflect_build.wiki.search import SearchIndex
from reflect_build.wiki.syntax.markdown import prose_of
from reflect_build.wiki.vault import Wiki

BEARS_ON_FROM = 0.3
MOST_PASSAGES = 4


def hindsight_on(
    hypotheses: Sequence[Hypothesis], wiki: Wiki, pages: Mapping[str, Page], settings: Settings
) -> dict[str, Hindsight]:
    """`pages` includes the rule files."""
    if not hypotheses:
        return {}
    commits, found = commits_touching(wiki.folder), {}
    # These only mention or conjecture things.
    passed_over = {wiki.spelling(name) for name in (wiki.layout.index, wiki.layout.log)}
    passed_over |= wiki.pages_where(is_hypothesis, wiki.pages).keys()
    # A lesson can quote what it finds here.
    passed_over |= {name for name, page in pages.items() if page.is_private}
    with closing(SearchIndex(pages, settings.cache)) as index, Cache(settings.cache) as cache:
        for hypothesis in hypotheses:
            formed, claim = hypothesis.formed, hypothesis.claim
            commit = next((name for at, name in commits if formed and at <= formed), "")
            stamp = wiki.folder, commit, claim
            old = cache.get("then", hypothesis.id, stamp, list[Said])
            if old is None and (old := _then(wiki, commit, claim)) is not None:
                cache.put("then", hypothesis.id, stamp, old)
            then = [s for s in old or () if not (s.page in passed_over or wiki.withholds(s.page))]
            now = [said for said in _now(index, claim) if said.page not in passed_over]
            found[hypothesis.id] = Hindsight(
                commit=commit[:10],
                then=tuple(_marked(said, wiki) for said in then[:MOST_PASSAGES]),
                now=tuple(
                    replace(said, changed=clock.parse_time(pages[said.page].field("updated")))
                    for said in now
                    if f"`{hypothesis.id}`" not in pages[said.page].text  # it has the outcome
                ),
                lengths={
                    said.page: pages[said.page].body.strip().count("\n") + 1
                    for said in now[:MOST_PASSAGES]
                    if said.page in wiki.pages and said.page != wiki.layout.register
                },
            )
    return found


def _now(index: SearchIndex, claim: str) -> list[Said]:
    passages = (p for p in index.search(claim, 40) if p.is_prose and p.asserts)
    return _closest(claim, (Said(page=p.page, line=p.line, text=p.text) for p in passages))


def _then(wiki: Wiki, commit: str, claim: str) -> list[Said] | None:
    """None if git gave no answer, so that it is asked again."""
    terms = set(terms_in(claim))
    telling = sorted(terms, key=lambda term: (-len(term), term))[:8]
    lines = lines_in_commit(wiki.folder, commit, telling) if commit and telling else []
    if lines is None:
        return None
    likely = (
        each
        for each in lines
        if sum(term in each[2].lower() for term in terms) >= min(2, len(terms))
    )
    said = (
        Said(page=page, line=line, text=text)
        for page, line, markdown in likely
        if len((text := _prose(markdown)).split()) > 3 or not text.isascii()
    )
    return _closest(claim, said)[: 5 * MOST_PASSAGES]


def _prose(markdown: str) -> str:
    """Empty for a heading, a table's row or what looks like front matter."""
    if markdown.startswith(("#", "|", "title:", "aliases:", "tags:", "sources:", "- **")):
        return ""
    return one_line(prose_of(markdown.strip()))


def _closest(claim: str, passages: Iterable[Said]) -> list[Said]:
    def closeness(said: Said) -> float:
        return max((overlap(claim, each) for each in sentences_in(said.text)), default=0)

    close = sorted(
        (s for s in passages if closeness(s) >= BEARS_ON_FROM), key=closeness, reverse=True
    )
    return [replace(said, text=shorten(redact(said.text), 600)) for said in close]


def _marked(said: Said, wiki: Wiki) -> Said:
    page, terms = wiki.pages.get(said.page), " ".join(terms_in(said.text)[:-1])
    prose = prose_of(page.text) if page else ""
    return replace(said, still_there=page is not None and terms in " ".join(terms_in(prose)))
