"""Fitting the weights, and choosing the bar, on some of the projects."""

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression

from reflect_build.models.embedder import Embedder
from reflect_build.sweep.reflectors.claims import without_lead_in
from reflect_build.sweep.reflectors.lessons.model import (
    Judgement,
    SentenceModel,
    TurnModel,
    Weights,
    pooled,
)
from reflect_build.sweep.reflectors.lessons.remarks import Sentence
from training.corpus import Corpus, Example, Row
from training.measure import tally

INVERSE_PENALTY = 0.3
EMBEDDING_SCALE = 2.0  # a larger input is penalised less
INVENTED_SCALE = 3.0  # lets invented examples, half of them lessons, have their own base rate
LABEL_WEIGHTS = {"lesson": 3.0, "arguable": 1.0, "none": 1.0}
DECIMALS = 3


class Fitter:
    def __init__(self, corpus: Corpus, invented: list[Example], embedder: Embedder) -> None:
        self._corpus, self._invented, self._embedder = corpus, invented, embedder
        self._sentence_models: dict[tuple[frozenset[str], bool], SentenceModel] = {}

    def weights(self, projects: set[str]) -> Weights:
        return Weights(self._turn_model(projects, False), self._turn_model(projects, True))

    def _rows(self, projects: set[str]) -> list[Row]:
        return [row for row in self._corpus.rows if row.project in projects]

    def _turn_model(self, projects: set[str], embedded: bool) -> TurnModel:
        rows = self._rows(projects)
        # Each turn is read by a model that never saw its project, as it will be in use.
        readers = {p: self._sentence_model(projects - {p}, embedded) for p in projects}
        odds = [
            [readers[row.project].log_odds(s, self._embedder) for s in row.remark.sentences]
            for row in rows
        ]
        inputs = np.array(
            [[pooled(o), *row.remark.signs.values()] for row, o in zip(rows, odds, strict=True)]
        )
        unrepeated = list({row.remark.turn.words: n for n, row in enumerate(rows)}.values())
        labels = [rows[n].label for n in unrepeated]
        fitted, _ = _regress(
            inputs[unrepeated],
            [label != "none" for label in labels],
            [LABEL_WEIGHTS[label] for label in labels],
        )
        judged = list(map(Judgement, (inputs @ fitted).tolist(), odds))
        slope, *signs = _rounded(fitted)
        model = TurnModel(
            sentence=self._sentence_model(projects, embedded),
            slope=slope,
            signs=dict(zip(rows[0].remark.signs, signs, strict=True)),
            bar=0.0,
        )
        return replace(model, bar=self._bar(rows, judged, projects))

    def _bar(self, rows: list[Row], judged: list[Judgement], projects: set[str]) -> float:
        """Where both targets are best met, smoothed because there are few lessons."""
        bars = np.linspace(*np.quantile([j.margin for j in judged], [0.75, 0.97]), 21)
        merits = []
        for bar in bars:
            shifted = (j._replace(margin=j.margin - bar) for j in judged)
            found = tally(zip(rows, shifted, strict=True), self._corpus, projects)
            merits.append(found.share_of_target)
        smoothed = np.convolve(merits, [1, 2, 3, 2, 1], mode="same")
        return round(float(bars[smoothed.argmax()]), DECIMALS)

    def _sentence_model(self, projects: set[str], embedded: bool) -> SentenceModel:
        key = frozenset(projects), embedded
        if key not in self._sentence_models:
            self._sentence_models[key] = self._fit_sentences(projects, embedded)
        return self._sentence_models[key]

    def _fit_sentences(self, projects: set[str], embedded: bool) -> SentenceModel:
        # Of a labelled turn only one sentence is used: the others may or may not be lessons.
        real = {
            sentence.text: (sentence, row.label)
            for row in self._rows(projects)
            for index, sentence in enumerate(row.remark.sentences)
            if row.label == "none" or index == row.point
        }.values()
        inputs = [self._inputs(sentence, False, embedded) for sentence, _ in real]
        inputs += [self._inputs(example.sentence, True, embedded) for example in self._invented]
        fitted, bias = _regress(
            np.array(inputs),
            [label != "none" for _, label in real] + [e.is_lesson for e in self._invented],
            [LABEL_WEIGHTS[label] for _, label in real] + [1.0] * len(self._invented),
        )
        names = list(self._invented[0].sentence.wording)
        return SentenceModel(
            bias=round(bias, DECIMALS),
            wording=dict(zip(names, _rounded(fitted[1 : len(names) + 1]), strict=True)),
            meaning=_rounded(fitted[len(names) + 1 :] * EMBEDDING_SCALE),
        )

    def _inputs(self, sentence: Sentence, is_invented: bool, embedded: bool) -> np.ndarray:
        inputs = np.array([INVENTED_SCALE * is_invented, *sentence.wording.values()])
        if not embedded:
            return inputs
        meaning = self._embedder.vector(without_lead_in(sentence.text))
        return np.concatenate([inputs, EMBEDDING_SCALE * meaning])


def _regress(
    inputs: np.ndarray, answers: list[bool], weights: list[float]
) -> tuple[np.ndarray, float]:
    model = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000).fit(inputs, answers, weights)
    return model.coef_[0], float(model.intercept_[0])


def _rounded(weights: np.ndarray) -> list[float]:
    return [round(float(weight), DECIMALS) for weight in weights]
