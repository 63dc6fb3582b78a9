"""Any program that reads a prompt on standard input and prints JSON."""

import subprocess
from collections.abc import Sequence
from pathlib import PurePath

from reflect_build.llm.chat import Answer, ChatError, Question
from reflect_build.records.problems import reason_of
from reflect_build.records.session import OWN_PROMPT
from reflect_build.system.programs import Programs
from reflect_build.text.plain import shorten


class CommandChat:
    def __init__(self, words: Sequence[str], timeout_s: float) -> None:
        self.name = f"command {PurePath(words[0]).name}"
        self._words = words
        self._timeout_s = timeout_s
        self._programs = Programs()

    def stop(self) -> None:
        self._programs.stop()

    def ask(self, question: Question) -> Answer:
        prompt = f"{OWN_PROMPT}\n\n{question.instructions}\n\n{question.material}\n".encode()
        try:
            done = self._programs.run(self._words, prompt, self._timeout_s)
        except subprocess.TimeoutExpired as error:
            message = f"timed out after {self._timeout_s:g} s. Raise `timeout_s` under [model]."
            raise ChatError(message) from error
        except OSError as error:
            raise ChatError(f"cannot be run: {reason_of(error)}. Check --command.") from error
        if done.returncode:
            said = shorten(done.stderr.decode(errors="replace")[-300:], 300) or "nothing"
            raise ChatError(f"exited with status {done.returncode}, saying {said}")
        return Answer(done.stdout.decode(errors="replace"))
