"""A lesson's one line in a rule file or a doc: adding it, and taking it out again."""

import re
from collections.abc import Sequence

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import fingerprint, one_line
from reflect_build.text.redact import redact
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import INVERTS, passages_of
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import as_item, as_yaml, kebab_name
from reflect_build.wiki.syntax.markdown import parse, plain_text, prose_of, split_front_matter

_HEADING = "Lessons"
_GENERAL = regex(
    r"(?i)(?:general |project )?(?:lessons|rules|conventions|guidelines|instructions|notes)"
)
_SCOPE = regex(r"In `[^`]+`(?:, `[^`]+`)*: ")


def rule_line(words: str, paths: Sequence[str] = ()) -> str:
    scope = f"In {', '.join(f'`{path}`' for path in paths)}: " if paths else ""
    return f"- {as_item(scope + words)}"


def scoped_stem(paths: Sequence[str]) -> str:
    """`web/*` and `web/**` need different files, and neither may be the owner's `web.md`."""
    return f"{kebab_name(' '.join(paths))}-{fingerprint(' '.join(paths))[:4]}"


def scoped_file(paths: Sequence[str]) -> str:
    return "\n".join(["---", "paths:", *(f"  - {as_yaml(path)}" for path in paths), "---", ""])


def add_line(document: Document, line: str) -> None:
    """Under a heading such as "Frontend" or "Never do this", it would say something else."""
    texts = (plain_text(token) for token in parse(document.text) if token.type == "inline")
    if letters(prose_of(line)) in map(letters, texts):
        return
    end = _end_of_general_part(document)
    if end is None:
        document.append_block(f"## {_HEADING}\n\n{line}")
    elif end == max(document.lines, default=0):
        document.append_item(line)
    elif document.line(end).startswith("- "):
        document.insert_lines(end, line)
    else:
        document.insert_block(end, line)


def _end_of_general_part(document: Document) -> int | None:
    """Of the last section of rules for anything, or of a file that has at most a title."""
    headings, lines = document.headings, document.lines
    general = [each for each in headings if each.level <= 2 and _GENERAL.fullmatch(each.text)]
    if general:
        start, end = general[-1].line, document.last_line_of(general[-1], until_level=6)
    elif len(headings) < 2 and all(h.level == 1 and not INVERTS.search(h.text) for h in headings):
        start, end = 0, max(lines, default=0)
    else:
        return None
    prose = [t for n, t in lines.items() if start < n <= end and not re.match(r"\s|[-*+] ", t)]
    return None if prose and prose[-1].endswith(":") and INVERTS.search(prose[-1]) else end


def lines_in(page: Page) -> set[str]:
    """The letters of each statement, without a label or scope of ours in front."""
    texts = (each.text for each in passages_of(page, redact) if each.asserts)
    return {letters(_SCOPE.sub("", text.removeprefix("Lesson: "), count=1)) for text in texts}


def take_line(document: Document, words: str) -> bool:
    """Whether it was there, however it has been wrapped. What has a list below it stays."""
    tokens = parse(document.text)
    for index, token in reversed(list(enumerate(tokens))):
        if token.type == "inline" and token.map and is_line_of(plain_text(token), words):
            around = (tokens[index - 2].type, *(each.type for each in tokens[index + 2 :][:1]))
            is_whole = around == ("list_item_open", "list_item_close") or token.level == 1
            if is_whole and tokens[index - 1].type == "paragraph_open":
                document.drop_lines(range(token.map[0] + 1, token.map[1] + 1))
                last = max(document.lines, default=0)
                document.drop_lines([last] if document.line(last) == f"## {_HEADING}" else [])
                return True
    return False


def is_line_of(text: str, words: str) -> bool:
    text = redact(one_line(text))
    return letters(words) in (letters(text), letters(_SCOPE.sub("", text, count=1)))


def is_empty(document: Document) -> bool:
    front_matter, body = split_front_matter(document.text)
    return not body.strip() and (front_matter or "paths:").startswith("paths:")


def letters(text: str) -> str:
    """Escaping and formatters change the rest."""
    return re.sub(r"[\W_]", "", text).casefold()
