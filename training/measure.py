"""Recall and precision as the scorer counts them, from judgements instead of a full sweep."""

from collections import defaultdict
from collections.abc import Iterable, Set
from typing import NamedTuple

from reflect_build.sweep.gate.rank import MOST_LEADS
from reflect_build.sweep.reflectors.lessons.model import Judgement
from reflect_build.sweep.reflectors.owner import drafts_from
from training.corpus import Corpus, Row

TARGET_RECALL = 0.6
TARGET_PRECISION = 0.5


class Tally(NamedTuple):
    right: int
    wrong: int
    lessons: int

    @property
    def recall(self) -> float:
        return self.right / max(1, self.lessons)

    @property
    def precision(self) -> float:
        return self.right / max(1, self.right + self.wrong)

    @property
    def share_of_target(self) -> float:
        return min(self.recall / TARGET_RECALL, self.precision / TARGET_PRECISION)

    def __str__(self) -> str:
        return (
            f"recall {self.recall:.2f} ({self.right} of {self.lessons}),"
            f" precision {self.precision:.2f} ({self.right} of {self.right + self.wrong})"
        )


def tally(judged: Iterable[tuple[Row, Judgement]], corpus: Corpus, projects: Set[str]) -> Tally:
    """Each file has room for only a few leads."""
    by_file: dict[str, list[tuple[float, Row]]] = defaultdict(list)
    for row, judgement in judged:
        if row.project in projects:
            drafts = drafts_from(row.remark, judgement, row.file)
            by_file[row.file] += [(draft.score, row) for draft in drafts if not draft.shortfall]
    labels: dict[str, str] = {}
    for ours in by_file.values():
        ranked = sorted(ours, key=lambda pair: -pair[0])
        labels |= {row.identity: row.label for _, row in ranked[:MOST_LEADS]}
    found = list(labels.values())
    lessons = sum(project in projects for project in corpus.lessons.values())
    return Tally(found.count("lesson"), found.count("none"), lessons)
