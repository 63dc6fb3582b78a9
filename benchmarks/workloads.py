"""What is run. Each is measured once, however many rows of the table want it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks import deciding, peers, transcripts
from benchmarks.corpora import Corpora
from benchmarks.measure import Figure, Run
from benchmarks.scene import Scene

SMALL_MB = 55
WIKI_COPIES = 8
LISTING = ("sessions", "--json", "--all-projects")
SITE = ("site", "--all-projects")
MAIN_JOB = ("--all-projects",)


@dataclass
class Workloads:
    corpora: Corpora
    scenes: Path
    peers: Path
    runs: int
    long_runs: int  # of a cold build of the large inputs, or by claude-code-log
    reuse: bool  # go on from the last invocation's built sites

    @cached_property
    def listings(self) -> tuple[Figure, Figure]:
        """Ours and ccusage's, in turns. The first turn only fills the page cache."""
        pairs = []
        for _ in range(self.runs + 1):
            scene = self._scene("listing").reset(self.corpora.history())
            pairs.append((scene.ours(*LISTING), scene.run(peers.ccusage(self.peers))))
        return _medians(pairs[1:])

    def cold_site(self, megabytes: int) -> Figure:
        scene, history = self._scene(f"site-{megabytes}"), self.corpora.history(megabytes)
        return _median(min(self.runs, 3), lambda: scene.reset(history).ours(*SITE))

    def cold_wiki(self, copies: int) -> Figure:
        scene, wiki = self._scene(f"wiki-{copies}"), self.corpora.wiki(copies)
        runs = min(self.runs, 3) if copies == 1 else self.long_runs
        return _median(runs, lambda: scene.reset().add_wiki(wiki).ours(*SITE))

    def cold_huge(self, *words: str) -> Figure:
        scene, named = self._scene("huge"), ("--transcripts", str(self.corpora.huge()))
        return _median(self.long_runs, lambda: scene.reset().ours(*words, *named))

    @cached_property
    def cold_viewer(self) -> Figure:
        history = self.corpora.history(SMALL_MB)

        def run() -> Run:
            self._viewer.reset(history, linked=False)
            return self._view()

        return _median(self.long_runs, run)

    @cached_property
    def cold_large_site(self) -> Figure:
        scene, history = self._scene("large-site"), self.corpora.history()
        return _median(self.long_runs, lambda: scene.reset(history).ours(*SITE))

    @cached_property
    def cold_main_job(self) -> Figure:
        history, wiki = self.corpora.history(), self.corpora.wiki(WIKI_COPIES)
        return _median(
            self.long_runs, lambda: self._daily.reset(history).add_wiki(wiki).ours(*MAIN_JOB)
        )

    @cached_property
    def after_a_session(self) -> tuple[Figure, Figure, Figure]:
        """`site`, the main job and claude-code-log. In each turn all get the same new session."""
        if self.reuse and self._daily.root.exists() and self._viewer.root.exists():
            self._daily.ours(*MAIN_JOB)  # our cache does not outlive a change to the code
            self._view()
        else:
            _ = self.cold_main_job, self.cold_viewer
        first, second = (
            transcripts.new_sessions(self.corpora.shared, self.runs, secrets.randbits(32))
            for _ in range(2)
        )
        sites, views, jobs = [], [], []
        for session, twin in zip(first, second, strict=True):
            transcripts.add(session, self._viewer.projects)
            views.append(self._view())
            transcripts.add(session, self._daily.projects)
            sites.append(self._daily.ours(*SITE))
            transcripts.add(twin, self._daily.projects)
            jobs.append(self._daily.ours(*MAIN_JOB))
        return Figure.of(sites), Figure.of(jobs), Figure.of(views)

    @cached_property
    def applying(self) -> Figure:
        _ = self.after_a_session
        return deciding.applying(self._daily, self.corpora, self.runs)

    @cached_property
    def repeated_check(self) -> Figure:
        _ = self.after_a_session
        return deciding.repeated_check(self._daily, self.runs)

    @cached_property
    def first_preview(self) -> Figure:
        return deciding.first_preview(self._scene("preview"), self.corpora, WIKI_COPIES, self.runs)

    @property
    def _daily(self) -> Scene:
        return self._scene("daily")

    @property
    def _viewer(self) -> Scene:
        return self._scene("viewer")

    def _view(self) -> Run:
        return self._viewer.run(peers.claude_code_log(self.peers, self._viewer.projects))

    def _scene(self, name: str) -> Scene:
        return Scene(self.scenes / name)


def _median(runs: int, run: Callable[[], Run]) -> Figure:
    return Figure.of([run() for _ in range(runs)])


def _medians(pairs: list[tuple[Run, Run]]) -> tuple[Figure, Figure]:
    return Figure.of([ours for ours, _ in pairs]), Figure.of([theirs for _, theirs in pairs])
