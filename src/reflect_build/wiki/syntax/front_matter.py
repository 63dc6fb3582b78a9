"""A page's YAML, read with limits, and kept both as values and as the owner wrote it."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from reflect_build.records.problems import reason_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

MOST_CHARACTERS = 100_000
MOST_EXPANDED = 2 * MOST_CHARACTERS  # characters, once every alias is written out
_FIRST_LINE = 2  # of the YAML, in its page
# A template's `date: {{date}}` is filled in before anything reads it as YAML.
_PLACEHOLDER = regex(
    r"""(?mx) [:-][ ][|>][-+\d]*\r?\n+([ ]+).*(?:\n(?:\1.*|\r?$))*  # a block of text is left alone
    | [:-][ ]+["'].*  # as is a value in quotes
    | (?<=[:-][ ])(\{\{[^{}\n']{1,100}\}\}[^\n\r']{0,200})(?=\r?$)"""
)
# YAML allows a tab anywhere but in indentation, and the parser only in quotes.
_PAST_INDENTATION = regex(r"(?m)[^\t\n].*|^\t+\r?$")


class Value(NamedTuple):
    text: str
    line: int


class Property(NamedTuple):
    name: str  # `a.b` for a nested one
    values: tuple[Value, ...]


class FrontMatter(NamedTuple):
    fields: dict[object, object]
    properties: tuple[Property, ...]


class FrontMatterError(ValueError):
    def __init__(self, line: int, cause: str, next_step: str) -> None:
        super().__init__(f"front matter ignored: {cause}. {next_step}")
        self.line = line


def read_front_matter(source: str) -> FrontMatter:
    if len(source) > MOST_CHARACTERS:
        cause = f"it is over {MOST_CHARACTERS:,} characters"
        raise FrontMatterError(1, cause, "Move long values into the page.")
    source = _PAST_INDENTATION.sub(lambda text: text[0].replace("\t", " "), source)
    try:
        return _read(source)
    except FrontMatterError:  # it may be a template
        return _read(_PLACEHOLDER.sub(lambda text: f"'{text[2]}'" if text[2] else text[0], source))


def _read(source: str) -> FrontMatter:
    # Slow to import, and a run may read no page.
    from ruamel.yaml.error import MarkedYAMLError

    from reflect_build.text.yaml_limits import INVALID_YAML, LimitedYaml, YamlLimitError

    yaml = LimitedYaml(MOST_EXPANDED)
    try:
        with warnings.catch_warnings(action="ignore"):
            if (root := yaml.compose(source)) is None:
                return FrontMatter({}, ())
            fields = yaml.constructor.construct_document(root)
    except YamlLimitError as error:
        raise FrontMatterError(error.line + _FIRST_LINE - 1, str(error), error.next_step) from error
    except INVALID_YAML as error:
        marked = error if isinstance(error, MarkedYAMLError) else None
        line = marked.problem_mark.line + _FIRST_LINE if marked and marked.problem_mark else 1
        cause = shorten((marked and marked.problem) or reason_of(error), 100)
        if cause.startswith("found duplicate key"):  # the rest would print the values
            raise FrontMatterError(line, "this name is used twice", "Remove one.") from error
        raise FrontMatterError(line, cause, "Quoting the value usually helps.") from error
    if not isinstance(fields, dict):
        cause = "it is not a list of `name: value` lines"
        raise FrontMatterError(1, cause, "For a rule at the top of a page, use `***`.")
    return FrontMatter(fields, tuple(_properties(root, "")))


def _properties(mapping: Any, prefix: str) -> Iterator[Property]:
    for key, node in mapping.value:
        name = prefix + " ".join(value.text for value in _values(key))
        if node.id == "mapping":
            yield from _properties(node, f"{name}.")
        elif values := tuple(_values(node)):
            yield Property(name, values)


def _values(node: Any) -> Iterator[Value]:
    line = node.start_mark.line + _FIRST_LINE
    if node.id == "scalar":
        if node.value.strip() and not str(node.tag).endswith(":null"):
            yield Value(node.value.strip(), line)
    elif node.id == "mapping":
        for name, values in _properties(node, ""):
            yield Value(f"{name}: {', '.join(value.text for value in values)}", line)
    elif _is_single(node) and _is_single(node.value[0]):
        # Without quotes, YAML takes [[Page]] for a list in a list.
        yield from (Value(f"[[{value.text}]]", line) for value in _values(node.value[0]))
    else:
        for item in node.value:
            yield from _values(item)


def _is_single(node: Any) -> bool:
    return bool(node.id == "sequence" and node.flow_style and len(node.value) == 1)
