"""The instructions in a rule file, as against its headings, descriptions and samples."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode as Node

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import redact
from reflect_build.text.words import STOP_WORDS, sentences_in
from reflect_build.wiki.passages import INVERTS
from reflect_build.wiki.syntax.markdown import parse, plain_text, with_our_line_ends

LONGEST = 1_000
_SHORT_OPENING = 30
_VERBS = """add allow annotate apply ask assume avoid batch be begin break build bump call check
choose cite clean close comment commit compare configure confirm consider consult convert copy cover
create declare default define delegate delete deploy describe do document double-check drop edit
enable end ensure enter escape execute exit explain export extend extract favor favour fetch find
finish fix flag focus follow format generate give group handle implement import include inspect
install invoke keep leave let limit lint list load log look maintain make mark match mention merge
mock modify move name note open organise organize pass pin place plan please prefer prefix present
preserve prioritise prioritize proceed propose provide publish pull push put raise re-run read
rebase rebuild record refactor refer regenerate rely remember remove rename replace reply report
rerun resolve respect respond restart return reuse review run save say search send separate set show
sign skip sort specify split squash stage start state stay stick stop store suggest summarise
summarize switch tag take tell test think throw track treat trust try update use validate verify
wait work wrap write"""
_IMPERATIVE = regex(
    rf"(?i)(?:(?:only|also|then|first|just|\w+ly) )?(?:{'|'.join(_VERBS.split())}) "
    # What follows a noun that is spelt like a verb, as in "Test files live in…".
    r"(?!(?:[\w-]+ ){0,2}(?:is|are|was|has|have|lives?|uses|runs|contains|includes)\b|[-–—=(|:])"
)
_DIRECTIVE = regex(
    r"(?i)\b(?:must|should|shall|mustn['’]t|shouldn['’]t|mandatory|forbidden|prohibited"
    r"|not allowed|ha(?:ve|s) to|you need to|make sure|(?:is|are) (?:required|preferred)"
    r"|I (?:prefer|want|expect|do(?: not|n['’]t) want))\b"
)
_OPENING = regex(r"(?i)(?:always|never|do not|don['’]t) ")
_BAN = regex(r"No (?!.*\b(?:is|are|required|needed)\b|.* [-–—] )")
_LABEL = regex(r"(?:[A-Z][\w-]* ){1,3}[A-Z][\w-]*: ")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "powershell")
_CLAUSE = regex(r"[:;] | [-–—]+ |—")
_CONDITION = regex(r"(?i)(?:if|when(?:ever)?|before|after|for|in|on|unless|once|while|to)\b")
_DEMANDS = regex(
    r"(?i)\b(?:rules?|conventions?|guidelines?|style|standards|checklist|before|always|must"
    r"|required|polic(?:y|ies)|principles|practices|preferences|lessons)\b"
)
_DUE = regex(r"(?i)\W*(?:before|after|always|never|pre-(?:commit|push))\b")
_STEP = regex(r"(?:\[[ x]\] )?`")
_FEATURES = regex(r"(?i)\bfeatures\W*$")
_CODE = regex(r"`[^`]*`")
# An entry in a list of commands, files or links.
_ENTRY = regex(r"\W*(?:`[^`]*`|[\w.-]*[/.][\w./*-]+)(?:\s*(?:[-–—:(#]|$))")
_OURS = regex(r"(?:Prevents|Deliver|Triggers|Guard): |@\S+$")
_LISTS = ("bullet_list", "ordered_list")


class Statement(NamedTuple):
    line: int
    last_line: int
    words: str  # with the commands or items that it introduces
    heading: str
    lead_in: str
    is_rule: bool = True
    stands_alone: bool = True  # its own paragraph says it all

    @property
    def in_full(self) -> str:
        """An item under "Never do this" needs its heading."""
        above = (
            () if self.stands_alone or _OPENING.match(self.words) else (self.heading, self.lead_in)
        )
        return ": ".join((*(each.rstrip(":") for each in above if each), self.words))


def statements_in(text: str) -> list[Statement]:
    """Every paragraph, item and row. Whether one is a rule is a guess from its English wording."""
    text = redact(with_our_line_ends(text))
    words = re.findall(r"[^\W\d_]+", _CODE.sub("", text.lower()))
    is_english = len(words) < 30 or sum(word in STOP_WORDS for word in words) > len(words) / 12
    reader = _Reader(is_english=is_english or (text.isascii() and len(words) < 100))
    return list(reader.within(Node(parse(text)).children, "", is_listed=False))


class _Reader:
    def __init__(self, *, is_english: bool) -> None:
        self._is_english, self._heading = is_english, ""

    def within(
        self, blocks: Sequence[Node], lead_in: str, *, is_listed: bool
    ) -> Iterator[Statement]:
        taken = None
        for block, following in zip(blocks, (*blocks[1:], None), strict=False):
            if block.type == "heading":
                self._heading = _text(block)
                if following and _DUE.match(self._heading) and (steps := _commands(following)):
                    yield self._of(following, "; ".join(steps), "", True, stands_alone=False)
            elif block.type == "paragraph":
                is_led = following and following.type in (*_LISTS, "fence", "code_block")
                taken = following if is_led and (is_listed or _text(block)[-1:] == ":") else None
                yield from self._paragraph(block, taken, lead_in, is_listed=is_listed)
            elif block.type == "table":
                for row in (row for body in block.children[1:] for row in body.children):
                    cells = [*map(_text, row.children)]
                    is_rule = any(_DIRECTIVE.search(each) or _OPENING.match(each) for each in cells)
                    yield self._of(row, " | ".join(cells), "", is_rule, stands_alone=False)
            elif block is not taken and block.type in (*_LISTS, "list_item", "blockquote"):
                is_item = is_listed or block.type != "blockquote"
                yield from self.within(block.children, lead_in, is_listed=is_item)

    def _paragraph(
        self, block: Node, led: Node | None, lead_in: str, *, is_listed: bool
    ) -> Iterator[Statement]:
        text = _text(block)
        if _OURS.match(text) or _is_only_links(block) or not re.search(r"\w", text):
            return
        above = f"{self._heading} {lead_in}"
        is_inverted = is_listed and bool(INVERTS.search(above))
        is_demanded = is_listed and (
            _BAN.match(text) or _DEMANDS.search(above) or not self._is_english
        )
        is_point = is_demanded and not _ENTRY.match(text) and " " in text and text[-1] != ":"
        is_a_feature = is_listed and _FEATURES.search(above) and not _DIRECTIVE.search(text)
        is_rule = is_inverted or bool(is_point) or (_instructs(text) and not is_a_feature)
        is_a_step = is_listed and bool(_DUE.match(self._heading) and _STEP.match(text))
        items = list(self.within([led], text, is_listed=True)) if led else []
        if led is None or (items and text[-1] != ":"):
            is_whole = not (is_inverted or is_a_step)
            yield self._of(block, text, lead_in, is_rule or is_a_step, stands_alone=is_whole)
            yield from items
        elif any(_instructs(item.words) for item in items) or (items and INVERTS.search(text)):
            yield self._of(block, text, lead_in, is_rule=False)
            yield from items
        else:
            words = f"{text} {'; '.join((*_commands(led), *(item.words for item in items)))}"
            is_rule = is_rule or any(map(_DUE.match, (text, self._heading)))
            whole = self._of(block, words, lead_in, is_rule, stands_alone=False)
            yield whole._replace(last_line=led.map[1] if led.map else whole.last_line)

    def _of(
        self, block: Node, words: str, lead_in: str, is_rule: bool, *, stands_alone: bool = True
    ) -> Statement:
        first, last = block.map or (0, 1)
        words, lead_in = shorten(words, LONGEST), shorten(lead_in, LONGEST)
        return Statement(first + 1, last, words, self._heading, lead_in, is_rule, stands_alone)


def from_the_instruction(words: str) -> str:
    """A paragraph may describe at length before it instructs."""
    start = words.find(next(filter(_instructs, sentences_in(words)), ""))
    return f"… {words[start:]}" if start > _SHORT_OPENING else words


def _instructs(text: str) -> bool:
    if _ENTRY.match(text) and not _DIRECTIVE.search(text):
        return bool(re.search(r"(?i)\b(?:never|do not|don['’]t)\b", text))
    for sentence in sentences_in(_CODE.sub("`code`", text)):
        if _DIRECTIVE.search(sentence):
            return True
        label = _LABEL.match(sentence)
        for clause in _CLAUSE.split(sentence[label.end() if label else 0 :]):
            clause = re.sub(r"^(?:\[[ x]\]|[^\w`])+", "", clause)
            starts = clause.split(", ") if _CONDITION.match(clause) else [clause]
            if any(_OPENING.match(each) or _IMPERATIVE.match(each) for each in starts):
                return True
    return False


def _commands(block: Node) -> list[str]:
    is_shell = block.type in ("fence", "code_block") and block.info.strip() in _SHELLS
    code = block.content.split("\n") if is_shell else ()
    lines = (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in code)
    return [f"`{one_line(line)}`" for line in lines if line]


def _text(block: Node) -> str:
    tokens = (child.token for child in block.children)
    return one_line(" ".join(plain_text(token) for token in tokens if token))


def _is_only_links(block: Node) -> bool:
    """Or struck out."""
    parts = (part for inline in block.children for part in inline.children)
    return all(p.type in ("link", "s") or (p.type == "text" and not p.content) for p in parts)
