"""Secrets in a column that is named once: in a table, a CSV file or an SQL insert."""

from collections.abc import Iterator

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.secrets.names import sign_of
from reflect_build.text.secrets.reading import Found, value_at
from reflect_build.text.secrets.values import is_code, is_opaque, stands_in

_LONGEST_TABLE = 4_000
_HEADER = regex(r"[\w ,|\t\"-]*")
_REST_OF_HEADER = regex(r"\"? *(?:[,|\t][\w ,|\t\"-]{0,200})?\n")
_REST_OF_INSERT = regex(r"(?i)[\w ,`\"]{0,200}\)\s*values\s*\(([^\n]{0,500})")


def in_column(text: str, before: str, end: int) -> Iterator[Found]:
    """`before` is the line up to the column's name, which stops at `end`."""
    if "(" in before and (insert := _REST_OF_INSERT.match(text, end)):
        yield from _cell(
            text, insert.start(1), insert[1], ",", before.rpartition("(")[2].count(",")
        )
    elif (rest := _REST_OF_HEADER.match(text, end)) and _HEADER.fullmatch(before):
        divider = max(",|\t", key=(before + rest[0]).count)
        width, start = (before + rest[0]).count(divider), rest.end()
        for row in text[start : start + _LONGEST_TABLE].split("\n") if before.strip() else ():
            if not width or (row.count(divider) != width and row.strip("-+|: ")):
                break
            if any(cell.strip().isalpha() and sign_of(cell) for cell in row.split(divider)):
                break  # another heading, which reads what is below it
            yield from _cell(text, start, row, divider, before.count(divider))
            start += len(row) + 1


def _cell(text: str, start: int, row: str, divider: str, column: int) -> Iterator[Found]:
    cells = row.split(divider)
    if column < len(cells):
        start += len(divider.join(cells[: column + 1])) - len(cells[column].lstrip())
        value = value_at(cells[column].strip(), 0)
        if value and is_opaque(value.text) and not (stands_in(value.text) or is_code(value.text)):
            yield Found(start + value.start, start + value.end)
