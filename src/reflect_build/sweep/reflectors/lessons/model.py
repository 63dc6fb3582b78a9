"""Logistic regressions that judge a remark in its setting, and by its words alone."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec

from reflect_build.llm.embedder import Embedder
from reflect_build.sweep.reflectors.lessons.remarks import Remark, Sentence
from reflect_build.text.claims import without_lead_in

WEIGHTS_FILE = "weights.json"
# So far under the bar that the embedding would not lift it, which saves loading the model.
HOPELESS_MARGIN = -3.0


class SentenceModel(msgspec.Struct, frozen=True):
    bias: float
    wording: dict[str, float]
    meaning: list[float]  # one weight for each dimension of the embedding; none if lexical

    def log_odds(self, sentence: Sentence, embedder: Embedder) -> float:
        total = self.bias + _dot(self.wording, sentence.wording)
        if self.meaning:
            total += float(embedder.vector(without_lead_in(sentence.text)) @ self.meaning)
        return total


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

    def judge(self, remark: Remark, embedder: Embedder) -> Judgement:
        odds = [self.sentence.log_odds(sentence, embedder) for sentence in remark.sentences]
        margin = self.slope * pooled(odds) + _dot(self.signs, remark.signs) - self.bar
        return max(Judgement(margin, odds), by_words_alone(self.unaided, remark, embedder))


class Weights(msgspec.Struct, frozen=True):
    lexical: TurnModel
    embedded: TurnModel

    def judge(self, remark: Remark, embedder: Embedder) -> Judgement:
        lexical = self.lexical.judge(remark, embedder)
        is_readable = all(is_latin(sentence.text) for sentence in remark.sentences)
        if lexical.margin > HOPELESS_MARGIN and is_readable and embedder.available:
            return self.embedded.judge(remark, embedder)
        return lexical


@cache
def shipped_weights() -> Weights:
    return msgspec.json.decode((files(__package__) / WEIGHTS_FILE).read_bytes(), type=Weights)


def by_words_alone(model: SentenceModel, remark: Remark, embedder: Embedder) -> Judgement:
    if remark.is_a_brief or remark.signs["many_lines"]:
        return Judgement(-math.inf, [])
    odds = [model.log_odds(sentence, embedder) for sentence in remark.sentences]
    return Judgement(max(odds), odds)


def pooled(log_odds: Sequence[float]) -> float:
    """About the best sentence, and a little more when several are good."""
    return math.log(sum(map(math.exp, log_odds)))


def is_latin(text: str) -> bool:
    """The embedding model knows English, and sees only the script of Chinese or Russian."""
    return sum(map(str.isascii, text)) > 0.7 * len(text)


def _dot(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return sum(weight * features[name] for name, weight in weights.items())
