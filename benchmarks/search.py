"""Search the built site in Chromium from file://: how soon, how well, and what a session rewrites.

Sentences are read from the pages, not from the index, and typed without quotes on a fresh page.
"""

import argparse
import os
import random
import re
import secrets
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import transcripts
from benchmarks.corpora import Corpora
from benchmarks.scene import Scene
from benchmarks.workloads import SITE, WIKI_COPIES

CHECKOUT = Path(__file__).resolve().parent.parent
PROSE = {
    "wiki": ".rb-wiki-text :is(p, li, td):not(:has(p, li), aside *)",
    "transcripts": ".rb-owner .rb-verbatim",
    "sessions": ":is(.rb-recap, #reflection + dl, .rb-recap + dl)"
    " :is(dd, li):not(:has(li), [data-unsearched])",
}
HARD = ("the", "a", "的", '"of the"', '"the of a"', "to be or not to be", "知识图谱")
NEW_SESSIONS = 5
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。\uff01\uff1f])|\n|lines?\xa0\d+")
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W_\u3400-\u9fff]+")
_COPY = re.compile(r"volume-\d+/|-v\d+(?=\.html$)")
_TIMED = """async (text) => {
  const [input, list] = [".md-search__input", ".md-search-result__list"].map(
    (name) => document.querySelector(name));
  const began = performance.now();
  input.focus();
  input.value = text;
  input.dispatchEvent(new Event("input"));
  do await new Promise(requestAnimationFrame); while (list.ariaBusy === "true");
  return [performance.now() - began, [...list.querySelectorAll("li > a")].map((a) => a.href)];
}"""


class Sample(NamedTuple):
    page: Path
    sentence: str


class Answer(NamedTuple):
    wall: float  # milliseconds
    cpu: float  # of all Chromium's processes
    top: list[Path]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.search", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, default=CHECKOUT / ".bench", help="default: .bench")
    add("--shared", type=Path, default=CHECKOUT.parent / "shared", help="default: ../shared")
    add("--seed", type=int, default=secrets.randbits(32), help="default: a fresh one")
    add("--only", choices=("distinct", "large"))
    add("--reuse", action="store_true", help="go on from the sites that it last built")
    given = parser.parse_args()
    work, shared = given.work.resolve(), given.shared.resolve()
    corpora, choose = Corpora(shared, work / "corpora"), random.Random(given.seed)
    print(f"Seed {given.seed}.")
    if given.only != "large":
        scene = Scene(work / "scenes/search-distinct")
        if not given.reuse:
            scene.reset().add_wiki(corpora.wiki(1))
            scene.ours("site", "--transcripts", str(shared / "data/working"))
        _report(scene, {"wiki": 100}, choose)
        _report(scene, {"transcripts": 75, "sessions": 25}, choose)
    if given.only != "distinct":
        scene = Scene(work / "scenes/search-large")
        if not given.reuse:
            scene.reset(corpora.history()).add_wiki(corpora.wiki(WIKI_COPIES)).ours(*SITE)
        _report(scene, {"wiki": 70, "transcripts": 20, "sessions": 10}, choose)
        _report_rewrites(scene, transcripts.new_sessions(shared, NEW_SESSIONS, given.seed))


def _report(scene: Scene, counts: dict[str, int], choose: random.Random) -> None:
    site = (scene.root / "reflect-site").resolve()
    samples = [s for folder, n in counts.items() for s in _samples(site, folder, n, choose)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        answers = [_search(browser, page, site, sample.sentence) for sample in samples]
        hard = {query: _search(browser, page, site, query) for query in HARD}
    very = copy = showing = 0
    for (right, sentence), (_, _, top) in zip(samples, answers, strict=True):
        is_copy = right in top or any(
            _original(each, site) == _original(right, site) for each in top
        )
        is_shown = is_copy or any(_letters(sentence) in _letters(_page(p).text) for p in top)
        very, copy, showing = very + (right in top), copy + is_copy, showing + is_shown
        if not is_copy:
            print(f"  {'elsewhere' if is_shown else 'missed'}: {right.name}: {sentence[:80]}")
    sizes = ", ".join(f"{len(list((site / name).rglob('*.html'))):,} in {name}/" for name in PROSE)
    print(
        f"Pages: {sizes}. Sentences: {counts}.\n"
        f"In the top three: the very page {very}, it or a copy {copy},"
        f" any page that shows the sentence {showing}."
    )
    for clock in ("wall", "cpu"):
        times = [getattr(answer, clock) for answer in answers]
        print(
            f"First results, {clock} ms: median {statistics.median(times):.0f},"
            f" slowest {max(times):.0f};",
            ", ".join(f"{query} {getattr(each, clock):.0f}" for query, each in hard.items()),
        )
    print(f"Load average {os.getloadavg()[0]:.1f}.")


def _samples(site: Path, folder: str, count: int, choose: random.Random) -> Iterator[Sample]:
    """A page, then one of its sentences of 6 to 40 words. Two Chinese characters count as one."""
    pages = sorted((site / folder).rglob("*.html"))
    while count:
        page = choose.choice(pages)
        parts = (" ".join(s.split()) for t in _prose(page, folder) for s in _SENTENCE_END.split(t))
        if sentences := [part for part in parts if 6 <= len(_WORD.findall(part)) <= 40]:
            count -= 1
            yield Sample(page, re.sub('["“”]', "", choose.choice(sentences)))


def _search(browser: Browser, page: Page, site: Path, text: str) -> Answer:
    page.goto((site / "index.html").as_uri())
    before = _cpu_seconds(browser)
    ms, links = page.evaluate(_TIMED, text)
    cpu = sum(now - before.get(process, 0) for process, now in _cpu_seconds(browser).items())
    return Answer(ms, cpu * 1000, [Path(unquote(urlsplit(link).path)) for link in links[:3]])


def _cpu_seconds(browser: Browser) -> dict[int, float]:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    return {process["id"]: process["cpuTime"] for process in processes["processInfo"]}


def _original(page: Path, site: Path) -> object:
    """The same for a wiki page's copies, and for sessions' pages with the same prose."""
    folder = page.relative_to(site).parts[0]
    if folder in ("transcripts", "sessions"):
        return folder, _prose(page, folder)
    return _COPY.sub("", page.as_posix())


def _page(file: Path) -> BeautifulSoup:
    page = BeautifulSoup(file.read_text("utf-8"), "lxml")
    for fold in page.select(".rb-rest > summary"):
        fold.replace_with("\n")
    return page


def _prose(file: Path, folder: str) -> list[str]:
    return [each.text for each in _page(file).select(PROSE[folder])]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _report_rewrites(scene: Scene, sessions: list[transcripts.NewSession]) -> None:
    def files() -> set[tuple[Path, int, int]]:
        found = (scene.root / "reflect-site/search").rglob("*.js")
        return {(file, file.stat().st_mtime_ns, file.stat().st_size) for file in found}

    for session in sessions:
        before = files()
        transcripts.add(session, scene.projects)
        scene.ours(*SITE)
        after = files()
        written, whole = (sum(size for *_, size in each) for each in (after - before, after))
        print(
            f"A new session rewrote {written:,} of {whole:,} bytes ({written / whole:.2%}),"
            f" in {len(after - before)} of {len(after):,} files."
        )


if __name__ == "__main__":
    main()
