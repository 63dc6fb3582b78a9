"""The inputs, each made once and then only read."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import transcripts, wikis

HISTORY_MB = 500
HUGE_MB = 1_000


class Corpora:
    def __init__(self, shared: Path, folder: Path) -> None:
        self.shared = shared
        self._folder = folder

    def history(self, megabytes: int = HISTORY_MB) -> Path:
        """A folder of projects. The smaller are samples of the largest, as clones come in 34 MB."""

        def make(into: Path) -> None:
            if megabytes == HISTORY_MB:
                transcripts.clone(self.shared, into, megabytes)
            else:
                transcripts.thin(self.history(), into, megabytes / HISTORY_MB)

        return self._made(f"history-{megabytes}", make)

    def huge(self) -> Path:
        return self._made("huge", lambda into: transcripts.one_huge(self.shared, into, HUGE_MB))

    def wiki(self, copies: int) -> Path:
        return self._made(
            f"wiki-{copies}", lambda into: wikis.copy_vault(self.shared, into, copies)
        )

    def _made(self, name: str, make: Callable[[Path], None]) -> Path:
        folder, unfinished = self._folder / name, self._folder / f"{name}.unfinished"
        if not folder.exists():
            print(f"Making {folder}", file=sys.stderr)
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            make(unfinished)
            unfinished.rename(folder)
        return folder


def described(projects: Path) -> str:
    return f"{sum(path.stat().st_size for path in projects.rglob('*.jsonl')) / 1e6:,.0f} MB"


def pages_in(wiki: Path) -> str:
    return f"{sum(1 for _ in wiki.rglob('*.md')):,} pages"
