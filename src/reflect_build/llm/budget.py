"""The caps on one run: requests, tokens sent and, where there is a list price, dollars."""

import threading
from collections.abc import Sequence

from reflect_build.llm.chat import Answer, Question
from reflect_build.records.figures import dollars
from reflect_build.records.usage import Rates
from reflect_build.settings.consulting import ModelSettings
from reflect_build.text.plain import count_of


class Budget:
    """A request is charged the most that it can cost before it is sent, and settled after."""

    def __init__(self, limits: ModelSettings, rates: Rates | None) -> None:
        self._limits = limits
        self.rates = rates
        self.requests = self.tokens = self._unsettled = 0
        self.usd = 0.0
        self._changed = threading.Condition()

    def most_for(self, question: Question) -> float:
        return self._cost(question.tokens, self._limits.reply_tokens)

    def fitting(self, questions: Sequence[Question], share: float) -> tuple[int, str]:
        """How many of the first fit in that share of the caps, and the cap that stops the rest."""
        tokens = 0
        for count, question in enumerate(questions):
            tokens += question.tokens
            if cap := self._passed(count + 1, tokens, 0, share):
                return count, cap
        return len(questions), ""

    def charge(self, question: Question, share: float) -> str:
        """The cap that it would pass, or else nothing."""
        most = self.most_for(question)
        with self._changed:
            while (cap := self._passed(1, question.tokens, most, share)) and self._unsettled:
                self._changed.wait()  # those under way may turn out cheaper
            if not cap:
                self.requests += 1
                self.tokens += question.tokens
                self.usd += most
                self._unsettled += 1
            return cap

    def settle(self, question: Question, answer: Answer | None) -> None:
        """With no answer, or no counts in it, the charge stands."""
        with self._changed:
            if answer and answer.input_tokens is not None and answer.output_tokens is not None:
                self.usd += self._cost(answer.input_tokens, answer.output_tokens)
                self.usd -= self.most_for(question)
            self._unsettled -= 1
            self._changed.notify_all()

    def _passed(self, requests: int, tokens: int, usd: float, share: float) -> str:
        limits = self._limits
        if self.requests + requests > max(1, int(share * limits.max_requests)):
            return f"the cap of {count_of(limits.max_requests, 'request')} (--max-requests)"
        if self.tokens + tokens > share * limits.max_tokens:
            return f"the cap of {count_of(limits.max_tokens, 'token')} (--max-tokens)"
        if usd and self.usd + usd > share * limits.max_usd:
            return f"the cap of {dollars(limits.max_usd)} (--max-usd)"
        return ""

    def _cost(self, input_tokens: int, output_tokens: int) -> float:
        rates = self.rates
        return (input_tokens * rates.input + output_tokens * rates.output) / 1e6 if rates else 0.0
