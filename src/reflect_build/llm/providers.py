"""Anthropic's API and OpenAI-compatible ones, through their makers' clients."""

import contextlib
import importlib
import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import msgspec

from reflect_build.llm.chat import Answer, Chat, ChatError, Question
from reflect_build.records.problems import ReflectError, UsageError, reason_of
from reflect_build.settings.consulting import ModelSettings
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

_VENDORS = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}
_OWN_KEY = "REFLECT_API_KEY"
_WAIT_S = 2.0

# A status says little: no credit may be a 400, 402 or 429, and a long prompt a 400, 413 or 429.
_NO_CREDIT = regex(r"insufficient_quota|credit.balance|(spend|usage).limit")
_TOO_LONG = regex(r"prompt is too long|request.too.large|context.(length|limit|size|window)")
_FILTERED = regex(r"content.(filter|policy)|usage polic")
_NO_MODEL = regex(r"model_not_found|model: |model\b.*not (found|exist)|not a valid model")
_NO_SCHEMA = regex(r"(response|output).(format|config)|schema|structured.output|grammar")

_SHORTEN = "found the prompt too long. Lower `chunk_tokens` under [model]."
_BLOCKED = "was stopped by a content filter. Try another --model."
_REFUSED = "refused to answer. Try another --model."


def provider_chat(model: ModelSettings) -> Chat:
    return _AnthropicChat(model) if model.protocol == "anthropic" else _OpenAIChat(model)


class _ProviderChat:
    def __init__(self, model: ModelSettings, client_name: str) -> None:
        self.name = f"model {model.name}"
        self._model = model
        self._library = _library(model.protocol)
        vendor_url, vendor_key = _VENDORS[model.protocol]
        self._url = model.endpoint or vendor_url
        # A vendor's key goes only to that vendor.
        self._key_name = _OWN_KEY if model.endpoint or _OWN_KEY in os.environ else vendor_key
        key = os.environ.get(self._key_name)
        if not key and not model.endpoint:
            raise ReflectError(f"{self.name} needs a key", f"Set {vendor_key}, or pass --endpoint.")
        try:
            address = urlsplit(self._url)
            is_url = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            is_url = False
        if not is_url:
            raise UsageError(
                f"{self._url!r} is not a URL", "Give --endpoint as http://HOST:PORT/v1."
            )
        with _environment_for(model):
            self._client = getattr(self._library, client_name)(
                api_key=key or "none", base_url=self._url, timeout=model.timeout_s, max_retries=0
            )
        self._takes_schema = True
        self._stopped = threading.Event()

    def ask(self, question: Question) -> Answer:
        if self._stopped.is_set():
            raise ChatError("was stopped. Run again.", is_free=True)
        with_schema = self._takes_schema  # read once, as another thread may change it
        if not with_schema:
            shape = f"Answer with only JSON, to this schema: {json.dumps(question.schema)}"
            question = question._replace(instructions=f"{question.instructions}\n\n{shape}")
        with self._explained(with_schema):
            answer = self._until_stopped(lambda: self._request(question, with_schema))
        if not answer.text.strip() and not answer.cut_off:
            empty = "gave an empty answer. Run again, or try another --model."
            raise ChatError(empty, only_this=True)
        return answer

    def stop(self) -> None:
        self._stopped.set()

    def _request(self, question: Question, with_schema: bool) -> Answer:
        raise NotImplementedError

    def _until_stopped(self, request: Callable[[], Answer]) -> Answer:
        """Closing a client does not wake a thread that is reading, so a daemon does the reading."""
        outcome: Future[Answer] = Future()

        def run() -> None:
            try:
                outcome.set_result(request())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while not wait([outcome], 0.1).done:
            if self._stopped.is_set():
                raise ChatError("was stopped. Run again.")
        return outcome.result()

    @contextlib.contextmanager
    def _explained(self, with_schema: bool) -> Iterator[None]:
        """Both clients name their errors alike."""
        try:
            yield
        except self._library.APIConnectionError as error:
            # By name, as the clients' HTTP library differs between their versions.
            unsent = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
            if unsent:
                message = f"cannot be reached at {self._url}. Check that it is up."
            elif isinstance(error, self._library.APITimeoutError):
                limit = f"{self._model.timeout_s:g} s"
                message = f"timed out after {limit}. Raise `timeout_s` under [model]."
            else:
                message = f"lost the connection to {self._url}. Try later."
            raise ChatError(message, retry_in_s=_WAIT_S, is_free=unsent) from error
        except self._library.APIStatusError as error:
            raise self._turned_away(error, with_schema) from error
        except (
            self._library.APIError,
            msgspec.ValidationError,
            ValueError,
            TypeError,
            AttributeError,
            LookupError,
        ) as error:
            cause = f"did not answer as an {self._model.protocol} endpoint does"
            raise ChatError(f"{cause}. Check --endpoint and --provider.") from error

    def _turned_away(self, error: Any, with_schema: bool) -> ChatError:
        status, said = error.status_code, str(error.body).lower()  # with its codes
        if status == 402 or _NO_CREDIT.search(said):
            advice = "Add credit, or raise the limit, with its provider."
            return ChatError(f"has run out of quota or credit. {advice}", is_free=True)
        if status == 413 or _TOO_LONG.search(said):
            return ChatError(_SHORTEN, only_this=True, is_free=True)
        if _FILTERED.search(said):  # perhaps the answer was, once paid for
            return ChatError(_BLOCKED, only_this=True)
        if status in (400, 422) and with_schema and _NO_SCHEMA.search(said):
            self._takes_schema = False
            return ChatError("takes no schema. Try another --model.", retry_in_s=0, is_free=True)
        quoted, wait_s = shorten(reason_of(error), 240), _wait_s(error.response.headers)
        if status in (429, 503, 529):
            cause = "rate-limited" if status == 429 else "overloaded"
            return ChatError(f"is {cause}. Try later.", retry_in_s=wait_s, is_free=True)
        if status in (408, 409) or status >= 500:
            return ChatError(f"failed ({quoted}). Try later.", retry_in_s=wait_s)
        if _NO_MODEL.search(said):
            message = "is unknown to its provider, or closed to this key. Check --model."
        elif status in (401, 403):
            message = f"refused the key. Check {self._key_name}."
        elif status in (404, 405):
            message = f"is not served at {self._url}. Check --endpoint and --provider."
        else:
            message = f"rejected the request ({quoted}). Check the settings under [model]."
        return ChatError(message, is_free=True)


class _AnthropicChat(_ProviderChat):
    def __init__(self, model: ModelSettings) -> None:
        super().__init__(model, "Anthropic")

    def _request(self, question: Question, with_schema: bool) -> Answer:
        shape = {"format": {"type": "json_schema", "schema": question.schema}}
        reply = self._client.messages.create(
            model=self._model.name,
            max_tokens=self._model.reply_tokens,
            system=question.instructions,
            messages=[{"role": "user", "content": question.material}],
            output_config=shape if with_schema else self._library.omit,
        )
        if reply.stop_reason == "refusal":
            raise ChatError(_REFUSED, only_this=True)
        if reply.stop_reason == "model_context_window_exceeded":
            raise ChatError(_SHORTEN, only_this=True)
        if reply.stop_reason == "schema_enforcement_failed":
            raise ChatError("did not keep to the schema. Run again.", only_this=True, retry_in_s=0)
        # Unlike OpenAI's count of input, this one leaves out what was cached.
        inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return _checked(
            "".join(block.text for block in reply.content if block.type == "text"),
            sum(int(getattr(reply.usage, name, 0) or 0) for name in inputs) or None,
            reply.usage and reply.usage.output_tokens,
            cut_off=reply.stop_reason == "max_tokens",
        )


class _OpenAIChat(_ProviderChat):
    def __init__(self, model: ModelSettings) -> None:
        super().__init__(model, "OpenAI")

    def _request(self, question: Question, with_schema: bool) -> Answer:
        shape = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": question.schema, "strict": True},
        }
        # OpenAI has retired `max_tokens`, which is the only name that some other servers know.
        limit = "max_tokens" if self._model.endpoint else "max_completion_tokens"
        reply = self._client.chat.completions.create(
            model=self._model.name,
            messages=[
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.material},
            ],
            response_format=shape if with_schema else self._library.omit,
            **{limit: self._model.reply_tokens},
        )
        choice = reply.choices[0]
        if choice.finish_reason == "content_filter":
            raise ChatError(_BLOCKED, only_this=True)
        if choice.message.refusal:
            raise ChatError(_REFUSED, only_this=True)
        return _checked(
            choice.message.content or "",
            reply.usage and reply.usage.prompt_tokens,
            reply.usage and reply.usage.completion_tokens,
            cut_off=choice.finish_reason == "length",
        )


@contextlib.contextmanager
def _environment_for(model: ModelSettings) -> Iterator[None]:
    """A client reads the environment as it is made, and has no option not to."""
    hidden = {
        name: os.environ.pop(name)
        for name in list(os.environ)
        if (model.endpoint and name.startswith(("ANTHROPIC_", "OPENAI_")))
        or (model.is_local and name.upper().endswith("_PROXY"))
    }
    try:
        yield
    finally:
        os.environ.update(hidden)


def _wait_s(headers: Mapping[str, str]) -> float:
    from email.utils import parsedate_to_datetime  # slow to import

    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit_s
    try:
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, ValueError, OverflowError):
        return _WAIT_S


def _checked(text: object, input_tokens: object, output_tokens: object, *, cut_off: bool) -> Answer:
    """The clients pass on whatever types a server sends."""
    return msgspec.convert((text, input_tokens, output_tokens, cut_off), Answer, strict=False)


def _library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        advice = "Install reflect-build with its `model` extra: pip install '.[model]'."
        raise ReflectError(f"the {name} package is not installed", advice) from error
