"""Logistic regressions that judge a remark in its setting, and by its words alone."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec

from reflect_build.sweep.reflectors.lessons.remarks import Remark, Sentence

WEIGHTS_FILE = "weights.json"


class SentenceModel(msgspec.Struct, frozen=True):
    bias: float
    wording: dict[str, float]

    def log_odds(self, sentence: Sentence) -> float:
        return self.bias + _dot(self.wording, sentence.wording)


class Judgement(NamedTuple):
    margin: float  # log-odds above the bar for a proposal
    sentences: list[float]  # the log-odds of each


class TurnModel(msgspec.Struct, frozen=True):
    sentence: SentenceModel
    slope: float
    signs: dict[str, float]
    bar: float
    # An agent often obeys a clear rule without a word, so words alone may also clear the bar.
    unaided: SentenceModel

    def judge(self, remark: Remark) -> Judgement:
        odds = [self.sentence.log_odds(sentence) for sentence in remark.sentences]
        margin = self.slope * pooled(odds) + _dot(self.signs, remark.signs) - self.bar
        return max(Judgement(margin, odds), by_words_alone(self.unaided, remark))


@cache
def shipped_weights() -> TurnModel:
    return msgspec.json.decode((files(__package__) / WEIGHTS_FILE).read_bytes(), type=TurnModel)


def by_words_alone(model: SentenceModel, remark: Remark) -> Judgement:
    if remark.is_a_brief or remark.signs["many_lines"]:
        return Judgement(-math.inf, [])
    odds = [model.log_odds(sentence) for sentence in remark.sentences]
    return Judgement(max(odds), odds)


def pooled(log_odds: Sequence[float]) -> float:
    """About the best sentence, and a little more when several are good."""
    return math.log(sum(map(math.exp, log_odds)))


def _dot(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return sum(weight * features[name] for name, weight in weights.items())
