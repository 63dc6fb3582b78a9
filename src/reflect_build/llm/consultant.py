"""Asking within a budget: the cost is stated first, and no answer is paid for twice."""

import json
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec

from reflect_build.agents.threads import redact_json
from reflect_build.llm.answers import Answers
from reflect_build.llm.budget import Budget
from reflect_build.llm.caller import CallerChat
from reflect_build.llm.chat import Answer, Chat, ChatError, Question, json_in
from reflect_build.records.figures import dollars
from reflect_build.records.problems import Diagnostic, UsageError, reason_of
from reflect_build.records.usage import Rates
from reflect_build.settings.resolve import Settings
from reflect_build.system.threads import in_threads
from reflect_build.text.plain import count_of, shorten
from reflect_build.text.redact import redact

T = TypeVar("T")

RETRIES = 2
_LONGEST_WAIT_S = 30
_NOTHING_USED = Answer("", 0, 0)


class Consultant:
    def __init__(
        self,
        chat: Chat,
        settings: Settings,
        announce: Callable[[str], None],
        *,
        identity: object = (),
        rates: Rates | None = None,
        at_once: int = 4,
    ) -> None:
        """`identity` is whatever else than its name tells this chat's answers from another's."""
        self.name = chat.name
        self.called = chat.name if chat.name[0].isupper() else f"the {chat.name}"
        self.limits = settings.model
        self.answers = Answers(settings, f"{chat.name} {identity!r}")
        self.problems: list[Diagnostic] = []
        self.answered = 0
        self.cap = ""  # that kept a question from being asked
        self._chat = chat
        self._budget = Budget(settings.model, rates)
        self._announce = announce
        self._at_once = at_once
        self._stopped = threading.Event()

    @property
    def spending(self) -> str:
        """Empty if nothing with a price was sent."""
        usd = self._budget.usd
        return f"Asking {self.called} cost {dollars(usd)} at list price." if usd else ""

    def ask(
        self, task: str, questions: Sequence[Question], shape: type[T], share: float = 1
    ) -> list[T | None]:
        """None where no usable answer came, and `problems` or `cap` says why.

        The caps take the first questions first. `share` leaves some of them for a later round.
        """
        kept = (self.answers.to(question) for question in questions)
        found = [self._decoded(Answer(text), shape, task) if text else None for text in kept]
        unasked = [n for n, each in enumerate(found) if each is None and not self._stopped.is_set()]
        count, self.cap = self._budget.fitting([questions[n] for n in unasked], share)

        def fetch(n: int) -> None:
            if answer := self._send(questions[n], share):
                found[n] = self._decoded(answer, shape, task, keep_for=questions[n])

        if count:
            self._state_cost(task, [questions[n] for n in unasked[:count]])
            label = f"Waiting for {self.called}"
            # One goes alone, so that a chat that cannot work fails once.
            alone = 0 if self._budget.requests else 1
            in_threads(label, fetch, unasked[:count], self._at_once, self._stop, alone=alone)
        self.answered += sum(each is not None for each in found)
        return found

    def note(self, message: str) -> None:
        problem = Diagnostic(None, None, redact(f"{self.called} {message}"))
        if problem not in self.problems:
            self.problems.append(problem)

    def _state_cost(self, task: str, questions: Sequence[Question]) -> None:
        tokens = round(sum(question.tokens for question in questions), -2)
        size = f"{count_of(len(questions), 'request')}, about {tokens:,} tokens, redacted"
        cost = ""
        if self._budget.rates:
            most, cap = sum(map(self._budget.most_for, questions)), self.limits.max_usd
            cost = f" At most about {dollars(most)}; the run stops at {dollars(cap)}."
        self._announce(f"Asking {self.called} to {task}: {size}.{cost}")

    def _send(self, question: Question, share: float) -> Answer | None:
        """Every attempt counts against the caps."""
        for retries_left in range(RETRIES, -1, -1):
            if self._stopped.is_set():
                break
            if cap := self._budget.charge(question, share):
                self.cap = cap
                break
            answer = None
            try:
                return (answer := self._chat.ask(question))
            except ChatError as error:
                answer, wait_s = _NOTHING_USED if error.is_free else None, error.retry_in_s
                if wait_s is None or wait_s > _LONGEST_WAIT_S or not retries_left:
                    self.note(str(error))
                    if not error.only_this:
                        self._stopped.set()
                    break
            finally:
                self._budget.settle(question, answer)
            self._stopped.wait(wait_s)
        return None

    def _decoded(
        self, answer: Answer, shape: type[T], task: str, keep_for: Question | None = None
    ) -> T | None:
        try:
            decoded = msgspec.convert(value := redact_json(json_in(answer.text)), shape)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            fault = f"was not the JSON asked for ({shorten(reason_of(error), 100)}). Run again."
            fault = "was empty. Run again." if not answer.text.strip() else fault
            fault = "was cut off. Raise `reply_tokens` under [model]." if answer.cut_off else fault
            if isinstance(self._chat, CallerChat) and keep_for:
                cause = f"the answer is not the JSON asked for: {reason_of(error)}"
                raise UsageError(cause, "Correct it, and give the same command again.") from error
            self.note(f"was asked to {task}, and its answer {fault}")
            return None
        try:
            if keep_for:
                self.answers.keep(keep_for, json.dumps(value))
        except OSError as error:
            self.note(f"gave an answer that cannot be kept for another run: {reason_of(error)}.")
        return decoded

    def _stop(self) -> None:
        self._stopped.set()
        self._chat.stop()
