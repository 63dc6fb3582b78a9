"""The Jinja environment that lays pages out."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from pickle import UnpicklingError

from jinja2 import BaseLoader, Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup

from reflect_build.accounts.calls import label, relative_to
from reflect_build.accounts.waste.rows import biggest_saving, subtotals, total_usd
from reflect_build.cache.stamps import code_stamp
from reflect_build.records.figures import dollars, duration, in_english, local_time
from reflect_build.records.session import short_id
from reflect_build.site.addresses import file_name, run_anchor
from reflect_build.site.glossary import glossary
from reflect_build.site.sessions.forms.prose import prose
from reflect_build.site.theme.markup import render_fragment
from reflect_build.site.theme.quick_jinja import QuickEnvironment, escaped
from reflect_build.system.bundled import bundled
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import count_of, shorten
from reflect_build.text.redact import redact

_DIFFED_FILE = regex(r"(?m)^--- .*\n\+\+\+ b/(.*)\n@@.*\n")
_CODE_SPAN = regex(r"`([^`\n]+)`")


def head_and_rest(text: str, lines: int, characters: int) -> tuple[str, str]:
    """Long text in two parts. A short rest is not worth folding."""
    if len(text) <= characters and text.count("\n") < lines:
        return text, ""
    head = "\n".join(text.split("\n", lines)[:lines])
    if len(head) > characters:
        head = head[: max(head.rfind(" ", 0, characters), characters // 2)]
    rest = text[len(head) :]
    is_short = len(rest) < characters // 4 and rest.count("\n") <= lines // 4
    return (text, "") if is_short else (head, rest.removeprefix("\n"))


def code_spans(text: str) -> Markup:
    """Plain text, in which only backticks mean anything."""
    return Markup(_CODE_SPAN.sub(lambda span: f"<code>{span[1]}</code>", escaped(text)))


def diff_lines(diff: str) -> list[tuple[str, str]]:
    """A unified diff as each line's kind and text, with one line to name each file."""
    kinds = {"+": "added", "-": "removed", "@": "break"}
    _, *named = _DIFFED_FILE.split(diff)
    lines = []
    for name, hunks in zip(named[::2], named[1::2], strict=True):
        lines.append(("file", name))
        lines += (
            (kinds.get(t[:1], "same"), "…" if t[:1] == "@" else t) for t in hunks.splitlines()
        )
    return lines


_FILTERS = {
    "biggest_saving": biggest_saving,
    "code_spans": code_spans,
    "count_of": count_of,
    "diff_lines": diff_lines,
    "dollars": dollars,
    "duration": duration,
    "file_name": lambda path: redact(file_name(str(path))),
    "head_and_rest": head_and_rest,
    "label": label,
    "in_english": in_english,
    "local_time": local_time,
    "markdown": render_fragment,
    "number": "{:,}".format,
    "prose": prose,
    "redact": redact,
    "relative_to": relative_to,
    "run_anchor": run_anchor,
    "sentence": lambda text: text[:1].upper() + text[1:],
    "short_id": short_id,
    "shorten": shorten,
    "subtotals": subtotals,
    "total_usd": total_usd,
}


class Templates:
    """With any override, every template runs in the sandbox, since one can call another."""

    def __init__(self, overrides: Mapping[str, Path]) -> None:
        self._overrides = overrides
        self._jinja = _packaged()
        self._blaming: Callable[[], AbstractContextManager[None]] = nullcontext
        if overrides and (loader := self._jinja.loader):
            from reflect_build.site.theme import sandbox  # loads MkDocs

            self._jinja = _environment(sandbox.Sandbox, sandbox.overriding(overrides, loader))
            self._blaming = partial(sandbox.blaming, overrides)

    def __reduce__(self) -> tuple[object, ...]:
        """A spawned worker makes its own environment, as compiled templates cannot be pickled."""
        return Templates, (self._overrides,)

    def render(self, template: str, /, **context: object) -> str:
        with self._blaming():
            return self._jinja.get_template(template).render(context)


class _Compiled(FileSystemBytecodeCache):
    """In Jinja's own private folder, never the project's, as loading one runs it."""

    def get_source_checksum(self, source: str) -> str:
        """Our options and filters are compiled in too."""
        return super().get_source_checksum(source + code_stamp().hex())

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, ValueError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _packaged() -> Environment:
    return keeping_compiled(
        _environment(QuickEnvironment, FileSystemLoader(bundled("site_templates")))
    )


def keeping_compiled(jinja: Environment) -> Environment:
    with suppress(OSError, RuntimeError):
        jinja.bytecode_cache = _Compiled(pattern="reflect-build-%s.cache")
    return jinja


def _environment(kind: type[Environment], loader: BaseLoader) -> Environment:
    jinja = kind(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters |= _FILTERS
    jinja.globals["glossary"] = glossary()
    return jinja
