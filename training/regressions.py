"""The two models that read a sentence."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from reflect_build.sweep.reflectors.lessons.model import SentenceModel
from reflect_build.sweep.reflectors.lessons.remarks import Sentence
from training.corpus import Example, Row

LABEL_WEIGHTS = {"lesson": 3.0, "arguable": 1.0, "none": 1.0}
INVERSE_PENALTY = 0.3


class _Case(NamedTuple):
    sentence: Sentence
    is_lesson: bool
    weight: float = 1.0
    offset: float = 0.0  # an input that is absent in use, so that a group has its own base rate


def sentence_model(rows: list[Row], invented: list[Example]) -> SentenceModel:
    # Of a labelled turn only one sentence is used: the others may or may not be lessons.
    real = {
        sentence.text: _Case(sentence, row.label != "none", LABEL_WEIGHTS[row.label])
        for row in rows
        for index, sentence in enumerate(row.remark.sentences)
        if row.label == "none" or index == row.point
    }
    cases = [*real.values(), *(_Case(*example, offset=3.0) for example in invented)]
    return _fit(cases, inverse_penalty=INVERSE_PENALTY)


def unaided_model(rows: list[Row], invented: list[Example]) -> SentenceModel:
    """Learns lessons from the invented ones only: real ones often need their setting."""
    ordinary = {
        sentence.text: _Case(sentence, False)
        for row in rows
        for sentence in row.remark.sentences
        if row.label == "none"
    }
    cases = [*ordinary.values(), *(_Case(*example) for example in invented)]
    return _fit(cases, inverse_penalty=1.0)


def regress(
    inputs: list[list[float]],
    answers: list[bool],
    weights: list[float],
    inverse_penalty: float = INVERSE_PENALTY,
) -> tuple[np.ndarray, float]:
    model = LogisticRegression(C=inverse_penalty, max_iter=1000)
    model.fit(np.array(inputs), answers, weights)
    return model.coef_[0], model.intercept_[0]


def rounded(weight: float) -> float:
    return round(float(weight), 3)


def _fit(cases: list[_Case], *, inverse_penalty: float) -> SentenceModel:
    inputs = [[case.offset, *case.sentence.wording.values()] for case in cases]
    answers, weights = [case.is_lesson for case in cases], [case.weight for case in cases]
    fitted, bias = regress(inputs, answers, weights, inverse_penalty)
    names = list(cases[0].sentence.wording)
    return SentenceModel(
        bias=rounded(bias),
        wording=dict(zip(names, map(rounded, fitted[1:]), strict=True)),
    )
