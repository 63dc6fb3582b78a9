"""Looking for a claim in the wiki as it is on disk."""

import math
import secrets
from typing import NamedTuple

from reflect_build.models.embedder import Embedder
from reflect_build.records import clock
from reflect_build.records.findings import Dedup, Hit, Verdict
from reflect_build.records.text import count_of, shorten
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.compare import relation
from reflect_build.wiki.provenance import written_findings
from reflect_build.wiki.search import Passage, SearchIndex, passages_of
from reflect_build.wiki.vault import INDEX, LOG, REGISTER, Wiki
from reflect_build.wiki.words import sentences_in, terms_in

PASSAGES_SEARCHED = 25
MOST_HITS = 5


class _Scale(NamedTuple):
    related: float  # worth listing as a hit
    close: float  # too close to call the claim new


_BY_MEANING = _Scale(related=0.42, close=0.56)
_BY_WORDS = _Scale(related=0.25, close=0.45)


class Prober:
    def __init__(self, wiki: Wiki, settings: Settings, embedder: Embedder) -> None:
        self._wiki = wiki
        self._embedder = embedder
        self._index = SearchIndex(wiki.pages, settings.cache)
        self._written = {finding.id: finding for finding in written_findings(wiki)}
        self._catalogues = {wiki.spelling(INDEX), wiki.spelling(LOG)}

    def close(self) -> None:
        self._index.close()

    def probe(self, claim: str, finding: str) -> Dedup:
        """A threshold only ever shows a passage to the owner. It never discards."""
        probed_at = clock.now()
        passed, control = self._controls()
        passages = self._index.search(claim, PASSAGES_SEARCHED)
        scale = _BY_MEANING if passages and self._embedder.available else _BY_WORDS
        hits = sorted((self._hit(claim, p, scale) for p in passages), key=lambda h: -h.closeness)
        verdict, decisive = self._judge(claim, finding, hits)
        hits = [*decisive, *(hit for hit in hits if hit.closeness >= scale.related)]
        if verdict is None:
            is_close = bool(hits) and hits[0].closeness >= scale.close
            verdict = "unresolved" if is_close or not passed else "new"
        best_of_page: dict[str, Hit] = {}
        for hit in hits:
            best_of_page.setdefault(hit.page, hit)
        shown = tuple(best_of_page.values())[:MOST_HITS]
        return Dedup(verdict=verdict, probed_at=probed_at, hits=shown, control=control)

    def _judge(self, claim: str, finding: str, hits: list[Hit]) -> tuple[Verdict | None, list[Hit]]:
        if written := self._written.get(finding):
            text = written.claim
            return "recorded", [Hit(page=written.page, line=written.line, text=text, closeness=1)]
        # The index and log only mention pages, and go on doing so after a page is deleted.
        judged = [(relation(claim, h.text), h) for h in hits if h.page not in self._catalogues]
        if same := [hit for found, hit in judged if found == "same"]:
            return "recorded", same
        register = self._wiki.spelling(REGISTER)
        opposite = [hit for found, hit in judged if found == "opposite" and hit.page != register]
        return ("conflict", opposite) if opposite else (None, [])

    def _hit(self, claim: str, passage: Passage, scale: _Scale) -> Hit:
        """Long passages are measured at their most relevant sentences."""
        sentences = sorted(sentences_in(passage.text), key=lambda s: -overlap(claim, s))
        spans = [passage.text, *sentences[:2]]
        if len(passage.text) > 600:
            spans = [shorten(sentence, 600) for sentence in sentences[:3]]
        measure = self._embedder.similarity if scale is _BY_MEANING else overlap
        # A heading or a label is near everything on its subject, and claims nothing.
        closeness = max(measure(claim, s) * min(1, 0.55 + 0.15 * len(terms_in(s))) for s in spans)
        text = passage.text if len(passage.text) <= 600 else spans[0]
        return Hit(page=passage.page, line=passage.line, text=text, closeness=round(closeness, 3))

    def _controls(self) -> tuple[bool, str]:
        """Show that the search finds what is on disk, and does not find what is not."""
        pages = self._wiki.pages
        known = next(
            (p for page in pages.values() for p in passages_of(page) if terms_in(p.text)), None
        )
        if known is None:
            return True, f"no text to search in {count_of(len(pages), 'page')}"
        nonce = f"nonce{secrets.token_hex(8)}"
        found = any(p.page == known.page for p in self._index.search(known.text, 1_000))
        passed = found and not self._index.search(nonce, 1)
        outcome = "passed" if passed else "FAILED; delete .reflect/cache and sweep again"
        return passed, (
            f"searched {count_of(len(pages), 'page')}; controls {outcome}"
            f" (must find {known.page}:{known.line}, must not find {nonce})"
        )


def overlap(one: str, other: str) -> float:
    """The cosine between two texts' sets of terms."""
    ours, theirs = set(terms_in(one)), set(terms_in(other))
    return len(ours & theirs) / max(1.0, math.sqrt(len(ours) * len(theirs)))
