"""The owner's installed agent, run with no tools from an empty folder."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.recipes import FailedError, Output, Owner, Prompt, Recipe, UnusableError
from reflect_build.agents.table import HEADLESS
from reflect_build.llm.chat import Answer, ChatError, Question
from reflect_build.records.session import OWN_PROMPT
from reflect_build.settings.resolve import Settings
from reflect_build.system.programs import Programs, find_outside


class Terms(NamedTuple):
    program: str
    provider: str
    login: str
    also_sent: tuple[str, ...]


def installed_agents(settings: Settings) -> list[str]:
    return [name for name in HEADLESS if find_outside(settings.root, name)]


def terms_of(agent: str, settings: Settings) -> Terms:
    program, recipe = _find(agent, None, settings)
    named = f"{HEADLESS[agent].label} ({program})"
    return Terms(named, recipe.provider, recipe.login, tuple(map(str, recipe.also_sent)))


class HeadlessChat:
    def __init__(self, agent: str, model: str | None, settings: Settings) -> None:
        self.name = HEADLESS[agent].label
        self._agent, self._model, self._settings = agent, model, settings
        self._programs = Programs()
        self._lock = threading.Lock()

    def stop(self) -> None:
        self._programs.stop()

    def ask(self, question: Question) -> Answer:
        program, recipe = _find(self._agent, self._model, self._settings)
        prompt = Prompt(
            question.instructions, f"{OWN_PROMPT}\n\n{question.material}", question.schema
        )
        try:
            with tempfile.TemporaryDirectory() as top:
                room = _Room(Path(top), program, self._programs, self._settings.model.timeout_s)
                return Answer(*recipe.ask(room, prompt))
        except (FailedError, OSError, subprocess.TimeoutExpired) as error:
            raise ChatError(f"failed: {error}") from error


class _Room:
    def __init__(self, top: Path, program: str, programs: Programs, limit_s: float) -> None:
        self.folder = top / "empty"
        self.folder.mkdir()
        self._program, self._programs, self._limit_s = program, programs, limit_s

    def file(self, name: str, text: str) -> str:
        (path := self.folder.parent / name).write_text(text, encoding="utf-8")
        return str(path)

    def run(self, *words: str, stdin: str = "", variables: Mapping[str, str] = {}) -> Output:
        done = self._programs.run(
            [self._program, *words],
            stdin.encode(),
            self._limit_s,
            folder=self.folder,
            environment={**os.environ, **variables},
        )
        return Output(done.returncode, done.stdout.decode(), done.stderr.decode())


def _find(agent: str, model: str | None, settings: Settings) -> tuple[str, Recipe]:
    if not (program := find_outside(settings.root, agent)):
        raise ChatError(f"is not installed: no `{agent}` is on PATH. Install it.", is_free=True)
    try:
        owner = Owner(settings.homes[agent], settings.root, model, os.environ)
        return program, HEADLESS[agent].recipe(owner)
    except UnusableError as error:
        raise ChatError(str(error), is_free=True) from error
