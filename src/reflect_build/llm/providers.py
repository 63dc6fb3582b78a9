"""Anthropic's API and OpenAI-compatible ones, through their makers' clients."""

import contextlib
import importlib
import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import msgspec

from reflect_build.llm.chat import Answer, Chat, ChatError, Question
from reflect_build.records.problems import ReflectError, UsageError, reason_of
from reflect_build.settings.consulting import ModelSettings
from reflect_build.text.plain import shorten

RETRIES = 2
_VENDORS = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}
_OWN_KEY = "REFLECT_API_KEY"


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
        self._client = getattr(self._library, client_name)(
            api_key=key or "none", base_url=self._url, timeout=model.timeout_s, max_retries=RETRIES
        )

    def stop(self) -> None:
        self._client.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Both clients name their errors alike."""
        library = self._library
        try:
            yield
        except library.APITimeoutError as error:
            limit = f"{self._model.timeout_s:g} s"
            raise ChatError(f"timed out after {limit}. Raise `timeout_s` under [model].") from error
        except library.APIConnectionError as error:
            raise ChatError(f"cannot be reached at {self._url}. Check that it is up.") from error
        except library.RateLimitError as error:
            raise ChatError(f"is still rate-limited after {RETRIES} retries. Try later.") from error
        except (library.AuthenticationError, library.PermissionDeniedError) as error:
            raise ChatError(f"refused the key. Check {self._key_name}.") from error
        except library.APIError as error:
            raise ChatError(f"failed: {shorten(reason_of(error), 240)}") from error
        except (
            msgspec.ValidationError,
            ValueError,
            TypeError,
            AttributeError,
            LookupError,
        ) as error:
            cause = f"did not answer as an {self._model.protocol} endpoint does"
            raise ChatError(f"{cause}. Check --endpoint and --provider.") from error


class _AnthropicChat(_ProviderChat):
    def __init__(self, model: ModelSettings) -> None:
        super().__init__(model, "Anthropic")

    def ask(self, question: Question) -> Answer:
        with self._explained():
            reply = self._client.messages.create(
                model=self._model.name,
                max_tokens=self._model.reply_tokens,
                system=question.instructions,
                messages=[{"role": "user", "content": question.material}],
            )
            return _checked(
                "".join(block.text for block in reply.content if block.type == "text"),
                reply.usage and reply.usage.input_tokens,
                reply.usage and reply.usage.output_tokens,
                cut_off=reply.stop_reason == "max_tokens",
            )


class _OpenAIChat(_ProviderChat):
    def __init__(self, model: ModelSettings) -> None:
        super().__init__(model, "OpenAI")

    def ask(self, question: Question) -> Answer:
        # A schema holds small models to valid JSON, but not every server takes one.
        shape = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": question.schema},
        }
        with self._explained():
            try:
                reply = self._complete(question, response_format=shape)
            except self._library.BadRequestError:
                reply = self._complete(question)
            return _checked(
                reply.choices[0].message.content or "",
                reply.usage and reply.usage.prompt_tokens,
                reply.usage and reply.usage.completion_tokens,
                cut_off=reply.choices[0].finish_reason == "length",
            )

    def _complete(self, question: Question, **options: object) -> Any:
        # OpenAI has retired `max_tokens`, which is the only name that some other servers know.
        limit = "max_tokens" if self._model.endpoint else "max_completion_tokens"
        return self._client.chat.completions.create(
            model=self._model.name,
            messages=[
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.material},
            ],
            **{limit: self._model.reply_tokens, **options},
        )


def _checked(text: object, input_tokens: object, output_tokens: object, *, cut_off: bool) -> Answer:
    """The clients pass on whatever types a server sends."""
    return msgspec.convert((text, input_tokens, output_tokens, cut_off), Answer, strict=False)


def _library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        advice = "Install reflect-build with its `model` extra: pip install '.[model]'."
        raise ReflectError(f"the {name} package is not installed", advice) from error
