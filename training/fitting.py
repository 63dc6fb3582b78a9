"""Fitting the weights, and choosing the bars, on some of the projects."""

from functools import cache

import numpy as np
from msgspec.structs import replace

from reflect_build.sweep.reflectors.lessons.model import (
    Judgement,
    SentenceModel,
    TurnModel,
    by_words_alone,
    pooled,
)
from training.corpus import Corpus, Example, Row
from training.measure import tally
from training.regressions import LABEL_WEIGHTS, regress, rounded, sentence_model, unaided_model

UNAIDED_FALSE_ALARMS = 0.01  # the share of ordinary turns that may pass on their words alone

Projects = frozenset[str]


class Fitter:
    """While fitting, each turn is read by models that never saw its project, as in use."""

    def __init__(self, corpus: Corpus, invented: list[Example]) -> None:
        self._corpus, self._invented = corpus, invented
        self._readers = cache(self._fit_readers)

    def _rows(self, projects: Projects) -> list[Row]:
        return [row for row in self._corpus.rows if row.project in projects]

    def _fit_readers(self, projects: Projects) -> tuple[SentenceModel, SentenceModel]:
        rows = self._rows(projects)
        return sentence_model(rows, self._invented), unaided_model(rows, self._invented)

    def weights(self, projects: Projects) -> TurnModel:
        rows = self._rows(projects)
        odds, by_words = [], []
        for row in rows:
            sentence, unaided = self._readers(projects - {row.project})
            odds.append([sentence.log_odds(s) for s in row.remark.sentences])
            by_words.append(by_words_alone(unaided, row.remark))
        slope, *signs = fitted = _weigh_settings(rows, odds)
        in_setting = [
            Judgement(float(np.dot(fitted, _setting(row, o))), o)
            for row, o in zip(rows, odds, strict=True)
        ]
        ordinary = [j.margin for row, j in zip(rows, by_words, strict=True) if row.label == "none"]
        unaided_bar = float(np.quantile(ordinary, 1 - UNAIDED_FALSE_ALARMS, method="higher"))
        sentence, unaided = self._readers(projects)
        return TurnModel(
            sentence=sentence,
            slope=slope,
            signs=dict(zip(rows[0].remark.signs, signs, strict=True)),
            bar=self._bar(rows, in_setting, _lowered(by_words, unaided_bar)),
            unaided=replace(unaided, bias=rounded(unaided.bias - unaided_bar)),
        )

    def _bar(
        self, rows: list[Row], in_setting: list[Judgement], by_words: list[Judgement]
    ) -> float:
        """Where both targets are best met, smoothed because there are few lessons."""
        projects = {row.project for row in rows}
        lowest, highest = np.quantile([j.margin for j in in_setting], [0.8, 0.98])
        bars = np.linspace(lowest, highest, 21)
        merits = []
        for bar in bars:
            judged = zip(rows, map(max, _lowered(in_setting, bar), by_words), strict=True)
            merits.append(tally(judged, self._corpus, projects).share_of_target)
        return rounded(bars[np.convolve(merits, [1, 2, 3, 2, 1], mode="same").argmax()])


def _weigh_settings(rows: list[Row], odds: list[list[float]]) -> list[float]:
    unrepeated = {
        row.remark.turn.words: (row, o) for row, o in zip(rows, odds, strict=True)
    }.values()
    fitted, _ = regress(
        [_setting(row, o) for row, o in unrepeated],
        [row.label != "none" for row, _ in unrepeated],
        [LABEL_WEIGHTS[row.label] for row, _ in unrepeated],
    )
    return [rounded(weight) for weight in fitted]


def _setting(row: Row, odds: list[float]) -> list[float]:
    return [pooled(odds), *row.remark.signs.values()]


def _lowered(judgements: list[Judgement], bar: float) -> list[Judgement]:
    return [judgement._replace(margin=judgement.margin - bar) for judgement in judgements]
