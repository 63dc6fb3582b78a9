"""One page: its front matter and its text."""

import re
from functools import cached_property
from pathlib import Path, PurePosixPath

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.records.text import shorten
from reflect_build.wiki.document import decode
from reflect_build.wiki.markdown import split_front_matter

_OPENING_HEADING = re.compile(r"\s*# +(.+)")


class Page:
    """Read when first asked. What cannot be read is reported, and the rest is still usable."""

    def __init__(self, file: Path, name: str, problems: list[Diagnostic]) -> None:
        self.file = file
        self.name = name  # relative to the wiki, with forward slashes
        self._problems = problems

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @cached_property
    def text(self) -> str:
        try:
            return decode(self.file.read_bytes())
        except OSError as error:
            self.report(None, f"cannot be read: {reason_of(error)}. Check its permissions.")
            return ""

    @cached_property
    def body(self) -> str:
        return split_front_matter(self.text)[1]

    @cached_property
    def front_matter(self) -> dict[object, object]:
        source = split_front_matter(self.text)[0]
        try:
            fields = YAML(typ="safe").load(source) if source else None
        except (YAMLError, ValueError, TypeError, RecursionError) as error:
            marked = error if isinstance(error, MarkedYAMLError) else None
            line = marked.problem_mark.line + 2 if marked and marked.problem_mark else 1
            cause = shorten((marked and marked.problem) or reason_of(error), 100)
            self.report(line, f"front matter ignored: {cause}. Quoting the value usually helps.")
            return {}
        if fields is not None and not isinstance(fields, dict):
            self.report(1, "front matter ignored: it is not a list of `name: value` lines")
        return fields if isinstance(fields, dict) else {}

    @property
    def title(self) -> str:
        heading = _OPENING_HEADING.match(self.body)
        return shorten(self.field("title") or (heading[1] if heading else "") or self.stem, 200)

    @property
    def aliases(self) -> list[str]:
        return self.list_field("aliases") or self.list_field("alias")

    def field(self, name: str) -> str:
        return _scalar(self.front_matter.get(name))

    def list_field(self, name: str) -> list[str]:
        value = self.front_matter.get(name)
        items = map(_scalar, value) if isinstance(value, list) else _scalar(value).split(",")
        return [item.strip() for item in items if item.strip()]

    def report(self, line: int | None, message: str) -> None:
        self._problems.append(Diagnostic(str(self.file), line, message))


def _scalar(value: object) -> str:
    """Nested values are never printed: a few YAML aliases can make one enormous."""
    return "" if value is None or isinstance(value, list | dict | set) else str(value)
