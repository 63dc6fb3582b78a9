"""What the harness or another agent put into the conversation."""

import json
from contextlib import suppress
from html import unescape
from typing import NamedTuple

from reflect_build.agents.jsonl import strings_in
from reflect_build.records.session import Notice
from reflect_build.site.sessions.forms.envelopes import opened
from reflect_build.site.sessions.forms.json_outline import outlined
from reflect_build.text.asks import heading_of, plan_in
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact

_MESSAGE = regex(r'\{.*"message": ?"((?:[^"\\]|\\.)+)".*\}')


class NoticeForm(NamedTuple):
    gist: str
    text: str = ""  # what there is to unfold
    fields: list[tuple[str, str]] = []  # noqa: RUF012
    is_markdown: bool = False
    is_plan: bool = False


def notice_form(notice: Notice) -> NoticeForm:
    whole = notice.body or notice.text
    if notice.kind == "brief" and (plan := plan_in(whole)):
        return NoticeForm(heading_of(plan), plan, is_markdown=True, is_plan=True)
    if notice.kind == "api_error":
        return _short_or_folded(_MESSAGE.sub(r"\1", whole))
    if notice.kind not in ("report", "brief"):
        return _short_or_folded(whole)
    text, fields = opened(whole)
    if "<task-notification>" in whole and "&" in text and "<" not in text:
        text = redact(unescape(text))  # newer releases of Claude Code escape it as XML
    if notice.kind == "brief":
        return _short_or_folded(text)._replace(fields=fields)
    summary = next((value for name, value in fields if name == "summary"), "")
    fields = [field for field in fields if field != ("summary", summary)]
    said = _status_in(text) or text
    laid_out = outlined(said) if said.startswith(("{", "[{")) else said
    form = NoticeForm(summary, laid_out) if summary else _short_or_folded(laid_out)
    return form._replace(fields=fields, is_markdown=laid_out == said)


def _short_or_folded(text: str) -> NoticeForm:
    return NoticeForm(text, text if len(text) > 160 else "")


def _status_in(report: str) -> str:
    """Codex's sub-agents report as `{"status": {"completed": WORDS}}`."""
    with suppress(ValueError, RecursionError):
        match json.loads(report) if report.startswith("{") else None:
            case {"status": {"completed": words}}:
                return redact("\n".join(strings_in(words)))
    return ""
