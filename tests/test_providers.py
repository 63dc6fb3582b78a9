"""The API clients, against a server on the loopback that answers in the vendors' shapes."""

import json
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reflect_build.llm.chat import Answer, ChatError, Question
from reflect_build.llm.providers import provider_chat
from reflect_build.settings.consulting import ModelSettings

pytestmark = pytest.mark.slow
both = pytest.mark.parametrize("protocol", ["anthropic", "openai"])

SCHEMA = {
    "type": "object",
    "properties": {"harbour": {"type": "string"}},
    "required": ["harbour"],
    "additionalProperties": False,
}
QUESTION = Question("Name the harbour.", "We sailed from Leith.", SCHEMA)
TEXT = '{"harbour": "Leith"}'


def anthropic_error(status, kind, message, **more):
    error = {"type": kind, "message": message, **more}
    return "anthropic", status, {"type": "error", "error": error, "request_id": "req_1"}


def openai_error(status, code, message, kind="invalid_request_error", param=None):
    error = {"message": message, "type": kind, "param": param, "code": code}
    return "openai", status, {"error": error}


def invalid(message):
    return anthropic_error(400, "invalid_request_error", message)


def anthropic_reply(text=TEXT, stop="end_turn"):
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100}
    content = [{"type": "text", "text": text}] if text else []
    body = {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}
    return "anthropic", 200, body | {"usage": usage | {"output_tokens": 7}}


def openai_reply(text=TEXT, stop="stop", refusal=None):
    usage = {"prompt_tokens": 123, "prompt_tokens_details": {"cached_tokens": 100}}
    message = {"role": "assistant", "content": text, "refusal": refusal}
    body = {"object": "chat.completion", "choices": [{"message": message, "finish_reason": stop}]}
    return "openai", 200, body | {"usage": usage | {"completion_tokens": 7}}


REPLIES = {"anthropic": anthropic_reply, "openai": openai_reply}


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.headers = [], {}
        self.before_reply = lambda: None

    def chat(self, protocol, status, body, **settings):
        """A status of None drops the connection."""
        self.reply = status, body
        settings = {"endpoint": self.url} | settings
        return provider_chat(ModelSettings(name="pilot-1", provider=protocol, **settings))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, request))
        self.server.before_reply()
        status, body = self.server.reply
        if status:
            self.send_response(status)
            for header in {"Content-Type": "application/json", **self.server.headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def failure(chat):
    with pytest.raises(ChatError) as caught:
        chat.ask(QUESTION)
    return caught.value


def traits(error):
    found = {"retry": error.retry_in_s is not None, "free": error.is_free, "this": error.only_this}
    return " ".join(name for name, holds in found.items() if holds)


@both
def test_nothing_meant_for_a_vendor_reaches_an_endpoint(server, monkeypatch, protocol):
    names = "API_KEY AUTH_TOKEN ADMIN_KEY ORG_ID ORGANIZATION_ID PROJECT_ID WORKSPACE_ID PROFILE"
    for name in names.split():
        monkeypatch.setenv(f"{protocol.upper()}_{name}", "for-the-vendor")
    custom = "X-Gateway: for-the-vendor\nAuthorization: Bearer for-the-vendor"
    monkeypatch.setenv(f"{protocol.upper()}_CUSTOM_HEADERS", custom)
    monkeypatch.setenv("REFLECT_API_KEY", "for-the-endpoint")
    before = dict(os.environ)
    server.chat(*REPLIES[protocol]()).ask(QUESTION)
    ((_, headers, _),) = server.requests
    assert "for-the-vendor" not in str(headers)
    assert "for-the-endpoint" in str(headers)
    assert dict(os.environ) == before


@both
def test_a_local_endpoint_is_not_reached_through_a_proxy(server, monkeypatch, protocol):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)
    server.chat(*REPLIES[protocol]()).ask(QUESTION)
    assert server.requests[0][0].startswith("/")  # a proxy is sent the whole URL


@both
def test_an_answer_is_held_to_the_schema_and_counts_cached_input(server, protocol):
    assert server.chat(*REPLIES[protocol]()).ask(QUESTION) == Answer(TEXT, 123, 7)
    ((_, _, request),) = server.requests
    if protocol == "anthropic":
        assert request["output_config"] == {"format": {"type": "json_schema", "schema": SCHEMA}}
    else:
        wanted = {"name": "answer", "schema": SCHEMA, "strict": True}
        assert request["response_format"] == {"type": "json_schema", "json_schema": wanted}


FAILURES = {
    ("has run out of quota or credit", "free"): [
        invalid("Your credit balance is too low to access the Anthropic API."),
        invalid("You have reached your specified workspace API usage limits."),
        anthropic_error(402, "billing_error", "Check your payment details."),
        anthropic_error(
            429,
            "rate_limit_error",
            "Access resumes next month.",
            details={"error_code": "enforced_spend_limit_reached"},
        ),
        openai_error(429, None, "You exceeded your current quota.", "insufficient_quota"),
        openai_error(429, "credit_balance_exhausted", "No credits remain."),
        openai_error(429, "project_spend_limit_exceeded", "The project is at its limit."),
    ],
    ("is rate-limited", "retry free"): [
        anthropic_error(429, "rate_limit_error", "Reduce the prompt length, or try again later."),
        openai_error(429, "rate_limit_exceeded", "Rate limit reached. See /account/billing."),
    ],
    ("is overloaded", "retry free"): [
        anthropic_error(529, "overloaded_error", "Overloaded"),
        openai_error(503, "server_is_overloaded", "Try later.", "service_unavailable_error"),
    ],
    ("failed", "retry"): [
        anthropic_error(500, "api_error", "Internal server error"),
        openai_error(500, None, "The server had an error.", "server_error"),
    ],
    ("lost the connection", "retry"): [("anthropic", None, None), ("openai", None, None)],
    ("Check --model", "free"): [
        anthropic_error(404, "not_found_error", "model: pilot-1"),
        openai_error(404, "model_not_found", "The model `pilot-1` does not exist."),
        openai_error(403, "model_not_found", "Project `p` does not have access to `pilot-1`"),
        openai_error(404, None, "model 'pilot-1' not found", "api_error"),
    ],
    ("Check --endpoint", "free"): [
        anthropic_error(404, "not_found_error", "Not Found"),
        openai_error(404, None, "Invalid URL (POST /chat/completions)"),
    ],
    ("Check REFLECT_API_KEY", "free"): [
        anthropic_error(401, "authentication_error", "invalid x-api-key"),
        openai_error(401, "invalid_api_key", "Incorrect API key provided."),
    ],
    ("too long", "free this"): [
        invalid("prompt is too long: 210000 tokens > 200000 maximum"),
        invalid("input length and `max_tokens` exceed context limit: 199000 + 2000 > 200000"),
        anthropic_error(413, "request_too_large", "Request exceeds the maximum size"),
        openai_error(400, "context_length_exceeded", "9000 tokens, 50 in the response_format."),
        openai_error(429, "rate_limit_exceeded", "Request too large for pilot-1 on tokens per min"),
        openai_error(400, 400, "the request exceeds the available context size"),
    ],
    ("too long", "this"): [anthropic_reply("{", "model_context_window_exceeded")],
    ("refused to answer", "this"): [
        anthropic_reply("I cannot", "refusal"),
        openai_reply(None, refusal="I cannot help with that."),
    ],
    ("content filter", "this"): [
        invalid("Output blocked by content filtering policy"),
        openai_reply("{", "content_filter"),
        openai_error(400, "content_filter", "The response was filtered."),
        openai_error(400, "invalid_prompt", "Flagged as potentially violating our usage policy."),
    ],
    ("empty answer", "this"): [anthropic_reply(""), openai_reply(None), openai_reply(" \n")],
    ("did not keep to the schema", "retry this"): [
        anthropic_reply("{}", "schema_enforcement_failed")
    ],
    ("max_tokens is too large", "free"): [
        invalid("max_tokens is too large"),
        openai_error(400, "invalid_value", "max_tokens is too large", param="max_tokens"),
    ],
}


@pytest.mark.parametrize(
    ("reply", "cause", "expected"),
    [(reply, *outcome) for outcome, replies in FAILURES.items() for reply in replies],
)
def test_a_failure_is_named_after_one_request(server, reply, cause, expected):
    chat = server.chat(*reply)
    error = failure(chat)
    assert cause in str(error)
    assert (traits(error), len(server.requests)) == (expected, 1)
    failure(chat)
    assert server.requests[1][2] == server.requests[0][2]  # the schema is not given up


@both
@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after": "17"}, 17),
        ({"retry-after": "1", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "soon"}, 2),
        ({"retry-after": "inf"}, 2),
        ({}, 2),
    ],
)
def test_the_server_says_how_long_to_wait(server, protocol, headers, wait):
    server.headers = headers
    assert failure(server.chat(protocol, 429, {})).retry_in_s == wait


@pytest.mark.parametrize(
    "reply",
    [
        invalid("output_config: Extra inputs are not permitted"),
        invalid("'pilot-1' does not support output format."),
        openai_error(400, None, "Not supported with this model.", param="response_format"),
        ("openai", 422, {"detail": [{"loc": ["body", "response_format"], "msg": "Extra inputs"}]}),
    ],
)
def test_a_server_that_takes_no_schema_is_told_it_in_words_from_then_on(server, reply):
    chat = server.chat(*reply)
    server.before_reply = threading.Barrier(3, timeout=10).wait
    with ThreadPoolExecutor(3) as pool:
        errors = list(pool.map(failure, [chat] * 3))
    assert [(error.retry_in_s, error.is_free) for error in errors] == [(0, True)] * 3
    server.before_reply = lambda: None
    assert failure(chat).retry_in_s is None  # there is nothing more to give up
    server.reply = REPLIES[reply[0]]()[1:]
    assert chat.ask(QUESTION).text == TEXT
    sent = [json.dumps(request) for _, _, request in server.requests]
    assert ["json_schema" in request for request in sent] == [True] * 3 + [False] * 2
    assert "additionalProperties" in sent[-1]


@both
def test_a_request_that_never_connected_is_free(server, protocol):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        error = failure(server.chat(protocol, 200, {}, endpoint=endpoint))
    assert ("cannot be reached" in str(error), traits(error)) == (True, "retry free")


@both
def test_a_request_that_timed_out_may_have_been_billed(server, protocol):
    server.before_reply = lambda: time.sleep(1)
    error = failure(server.chat(protocol, None, None, timeout_s=0.2))
    assert ("timed out after 0.2 s" in str(error), traits(error)) == (True, "retry")
    assert len(server.requests) == 1


@pytest.mark.parametrize("reply", [anthropic_reply("", "max_tokens"), openai_reply(None, "length")])
def test_an_answer_spent_on_thinking_is_cut_off_rather_than_empty(server, reply):
    assert server.chat(*reply).ask(QUESTION) == Answer("", 123, 7, cut_off=True)


@both
def test_stop_ends_a_request_under_way(server, protocol):
    arrived, released = threading.Event(), threading.Event()
    server.before_reply = lambda: (arrived.set(), released.wait(10))
    chat = server.chat(protocol, None, None)
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(failure, chat)
        arrived.wait(10)
        chat.stop()
        try:
            assert asking.result(3).retry_in_s is None
        finally:
            released.set()
    assert (traits(failure(chat)), len(server.requests)) == ("free", 1)
