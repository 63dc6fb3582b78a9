"""The owner's installed agent, run with no tools from an empty folder."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.recipes import (
    FailedError,
    Output,
    Owner,
    Prompt,
    Recipe,
    UnsafeVersionError,
    UnusableError,
)
from reflect_build.agents.table import HEADLESS, rule_file_names
from reflect_build.llm.chat import Answer, ChatError, Question
from reflect_build.records.problems import reason_of
from reflect_build.records.session import OWN_PROMPT
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path
from reflect_build.system.programs import Programs, find_outside, path_outside
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import redact

# Agents inline `@path` and `$skill`. In JSON, these escapes mean the same.
_INERT = str.maketrans({"@": r"\u0040", "$": r"\u0024"})
_LOADED_FROM_ABOVE = (".git", ".env", ".gemini/.env", ".claude/CLAUDE.md", ".claude/rules")
_UNKNOWN_FLAG = regex(r"(?i)unknown (option|argument|feature)|unexpected argument")
_TOO_LONG = regex(
    r"(?i)too.(long|large)|context.?(overflow|window|length)|token count.*exceeds|\b413\b"
)
_LIMITED = regex(
    r"(?i)\b429\b|(rate|usage).?limit|quota|too many requests|resource.exhausted|credit balance"
    r"|hit your \w* ?limit"
)
_LOGGED_OUT = regex(
    r"(?i)\b401\b|^41 |no_credential|not logged in|/login|unauthori[sz]ed|authenticat|AuthError"
    r"|api.?key|(log|sign) in again|missing environment variable"
)
# What comes of settings, or of output, in a shape that we did not expect.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError)


class Terms(NamedTuple):
    program: str
    provider: str
    login: str
    also_sent: tuple[str, ...]  # files in the agent's home that it cannot be kept from sending


def installed_agents(settings: Settings) -> list[str]:
    return [name for name in HEADLESS if find_outside(settings.root, name)]


def terms_of(agent: str, settings: Settings) -> Terms:
    """Raises `ChatError` if the agent cannot be used."""
    program, recipe = _find(agent, None, settings)
    words = f"{HEADLESS[agent].label} ({program})", recipe.provider, recipe.login
    plain = [one_line(redact(each)) for each in words]
    return Terms(plain[0], plain[1], plain[2], tuple(map(str, recipe.also_sent)))


class HeadlessChat:
    def __init__(self, agent: str, model: str | None, settings: Settings) -> None:
        self.name = HEADLESS[agent].label
        self._agent, self._model, self._settings = agent, model, settings
        self._programs = Programs()
        self._lock = threading.Lock()
        self._checked: tuple[str, Recipe] | ChatError | None = None

    def stop(self) -> None:
        self._programs.stop()

    def ask(self, question: Question) -> Answer:
        program, recipe = self._check()
        material = f"{OWN_PROMPT}\n\n{question.material.translate(_INERT)}"
        with self._room(program, recipe) as room:
            reply = recipe.ask(room, Prompt(question.instructions, material, question.schema))
            if not reply.text.strip():
                message = "gave an empty answer. Run again, or choose another --model."
                raise ChatError(message, only_this=True)
        return Answer(*reply)

    def _check(self) -> tuple[str, Recipe]:
        with self._lock:
            if self._checked is None:
                try:
                    program, recipe = _find(self._agent, self._model, self._settings)
                    with self._room(program, recipe) as room:
                        recipe.check(room)
                    self._checked = program, recipe
                except ChatError as error:
                    self._checked = ChatError(str(error), is_free=True)
        if isinstance(self._checked, ChatError):
            raise self._checked
        return self._checked

    @contextlib.contextmanager
    def _room(self, program: str, recipe: Recipe) -> Iterator["_Room"]:
        limit_s = self._settings.model.timeout_s
        try:
            with _private_folder(self._settings.root) as top:
                yield _Room(top, program, self._programs, self._settings)
        except UnusableError as error:
            raise ChatError(str(error), is_free=True) from error
        except FailedError as error:
            raise _explained(str(error), recipe) from error
        except subprocess.TimeoutExpired as error:
            said = (error.stderr or b"").decode(errors="replace").strip().rpartition("\n")[2]
            if _LIMITED.search(said):  # some retry until they are stopped
                raise _explained(said, recipe) from error
            last = f", last saying {_quoted(said)}" if said else ""
            raise ChatError(
                f"timed out after {limit_s:g} s{last}. Check that it works by itself, or raise"
                " `timeout_s` under [model]."
            ) from error
        except InterruptedError as error:
            raise ChatError("was stopped. Run again to carry on.") from error
        except OSError as error:
            message = f"cannot be run: {reason_of(error)}. Check that {program} works by itself."
            raise ChatError(message, is_free=True) from error
        except _MISSHAPEN as error:
            raise ChatError(
                "printed something other than an answer. Check that it works by itself, and that"
                " it and reflect-build are up to date."
            ) from error


class _Room:
    def __init__(self, top: Path, program: str, programs: Programs, settings: Settings) -> None:
        self._folder, self.beside = top / "empty", top / "files"
        self._folder.mkdir()
        self.beside.mkdir()
        self._program, self._programs, self._settings = program, programs, settings

    def file(self, name: str, text: str) -> str:
        (path := self.beside / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "replace")
        return str(path)

    def run(self, *words: str, stdin: str = "", variables: Mapping[str, str] = {}) -> Output:
        # The program may be a script, which finds its interpreter on PATH.
        places = {"PATH": path_outside(self._settings.root), "PWD": str(self._folder)}
        environment = {**os.environ, **places, **variables}
        done = self._programs.run(
            [self._program, *words],
            stdin.encode(errors="replace"),
            self._settings.model.timeout_s,
            folder=self._folder,
            environment={
                k: value for k, value in environment.items() if value or k not in variables
            },
        )
        return Output(
            done.returncode,
            done.stdout.decode(errors="replace"),
            done.stderr.decode(errors="replace"),
        )


def _find(agent: str, model: str | None, settings: Settings) -> tuple[str, Recipe]:
    row, here = HEADLESS[agent], Path.cwd()
    below = [each for each in (*reversed(here.parents), here) if settings.root in each.parents]
    home = real_path(os.environ.get(row.home_variable) or row.home_default) / row.home_below
    try:
        if not (program := find_outside(settings.root, agent)):
            raise UnusableError(
                f"was not found: no `{agent}` is on PATH outside the project. Install it, or"
                " choose another --agent."
            )
        if os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED") == "1":
            raise UnusableError(
                "cannot reach its provider from inside Codex's sandbox, which has no network. Use"
                " $reflect there, or run reflect-build in a terminal of your own."
            )
        return program, row.recipe(Owner(home, (settings.root, *below), model, os.environ))
    except UnusableError as error:
        raise ChatError(one_line(redact(str(error))), is_free=True) from error
    except _MISSHAPEN as error:
        raise ChatError(
            f"was not used, because its settings in {home} or the project hold a value of the"
            " wrong kind, so its provider is unknown. Correct them.",
            is_free=True,
        ) from error


@contextlib.contextmanager
def _private_folder(project: Path) -> Iterator[Path]:
    names = [*_LOADED_FROM_ABOVE, *rule_file_names()]
    for base in map(real_path, (tempfile.gettempdir(), "/tmp", "/var/tmp")):
        above = (folder / name for folder in (base, *base.parents) for name in names)
        if (
            base.is_dir()
            and not base.is_relative_to(project)
            and not any(map(os.path.exists, above))
        ):
            top = tempfile.mkdtemp(prefix="reflect-build-", dir=base)
            try:
                yield Path(top)
            finally:
                shutil.rmtree(top, ignore_errors=True)
            return
    raise UnusableError(
        "was not used, because the temporary folder is in a project or below a rule file, which"
        " it might send. Set TMPDIR to another folder."
    )


def _explained(said: str, recipe: Recipe) -> ChatError:
    quoted = _quoted(said)
    if _UNKNOWN_FLAG.search(said):
        return ChatError(str(UnsafeVersionError(quoted)), is_free=True)
    if _LIMITED.search(said):
        message = f"has reached a rate or usage limit ({quoted}). Run again when it has reset."
        return ChatError(message, is_free=True)
    if _TOO_LONG.search(said):
        message = f"found the request too long ({quoted}). Lower `chunk_tokens` under [model]."
        return ChatError(message, only_this=True, is_free=True)
    if _LOGGED_OUT.search(said):
        message = f"is not logged in, or its key was refused ({quoted}). {recipe.how_to_log_in}."
        return ChatError(message, is_free=True)
    return ChatError(f"failed, saying {quoted}. Check that it works by itself, then run again.")


def _quoted(said: str) -> str:
    return f'"{shorten(one_line(redact(said)), 240)}"'
