"""The triggers of a lesson that was given none, and how telling a word is."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

from reflect_build.delivery.terms import stem, terms_of, words_of
from reflect_build.records.lessons import Trigger
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import STOP_WORDS

SEVERAL = "several of "  # opens a list of prompt words of which one is not enough
MOST_WORDS = 14
_PROGRAMS = (
    "git|gh|npm|pnpm|yarn|bun|npx|pip|uv|poetry|cargo|docker|kubectl|helm|terraform|mise|brew|apt"
    "|gradle|mvn|dotnet|bundle|rails|mix|composer|deno|conda|alembic|prisma"
)
_VERBS = (
    "add|apply|build|checkout|ci|clean|clone|commit|compose|deploy|diff|exec|fetch|install|log"
    "|merge|migrate|publish|pull|push|rebase|reset|restore|run|show|stash|status|tag|test|update"
)
# The subject of the claim, or what it says to run or not to. A passing mention would fire all day.
_SPOKEN_COMMAND = regex(
    r"(?:^|[.;:&] |\b(?i:run|runs|running|use|using|with|before|after|never|not|don't|always"
    r"|avoid|instead of|rather than|prefer|over|or|and) (?:a |any |each |every |plain )?)"
    rf"((?:{_PROGRAMS}) (?:{_VERBS})\b(?: --?[a-z][\w-]*)*)"
)
_SHUNNED_PROGRAM = regex(
    r"(?i)\b(?:instead of|rather than|never|not|don't|avoid)(?: use| using| run| running| with)?"
    rf" `?(?!git|gh|mix|bundle)({_PROGRAMS}|python2?)`?(?![\w-]| (?:{_VERBS})\b)"
)
_TYPED_COMMAND = regex(r"`((?:\./)?[a-z][\w./-]*(?: [\w:./=-]+)+)[^`]*`")
_RUN_ALONE = regex(r"(?:\b(?i:run|running) `(?=[a-z])|`(?=\./))([\w./-]+)`")
_ARGUMENT = rf"(?: (?!(?:{'|'.join(sorted(STOP_WORDS))}|again|anymore|first|without|\w+[^p]ly)\b)"
_BARE_COMMAND = (
    rf"(?<![\w./-])(?:{_PROGRAMS}|(?<=[Rr]un )(?:make|just|go|ruff|mypy|tsc|eslint|\w+test)"
    rf"|[a-z]+(?= --?[a-z]))(?![\w/-]|\.\w)(?: run)?{_ARGUMENT}[a-z][\w:-]*)?(?: --?[a-z][\w-]*)*"
)
_SUFFIXES = (
    "py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|exs?|cpp|sh|mdx?|txt|jsonl?|ya?ml|toml|ini|cfg|s?css"
    "|html|sql|csv|lock|proto|tf|vue|xml|mod|env"
)
_FILE = regex(
    rf"(?<![\w./*:~-])(?:(?:[\w.*-]+/)*(?:[\w.*-]*[\w*]\.(?:{_SUFFIXES})|(?:Docker|Make)file"
    r"|\.env[\w.]*(?<!\.))|(?:[\w.-]+/)+\*{0,2}|(?<=`)\w[\w.-]*(?:/[\w.-]+)+(?=`))"
    r"(?![\w/(<{$*-]|\.[\w.])"
)
_FRAMEWORK = regex(r"[A-Z]\w+\.js")
# ValueError and its like, of one word, are raised for too many causes.
_ERROR_NAME = regex(
    r"\b(?:ERR_[A-Z_]+|E(?:ACCES|ADDRINUSE|CONN[A-Z]+|RESOLVE)|TS\d{4}"
    r"|(?:[A-Z][a-z]+){2,}(?:Error|Exception))\b"
)
_QUOTED = regex(r"""`([^`]+)`|["“]([^"”]+)["”]|(?<!\w)'([^']+)'(?!\w)""")
_FAILURE = regex(
    r"(?i)(?:error|exception|fatal):|not found|no such|no module|cannot |could not|denied|refused"
)
_FAILS_WITH = regex(r"(?i)\b(?:error|fail(?:s|ed|ing)? with) $")


def triggers_from(claim: str, signatures: Iterable[str] = ()) -> tuple[Trigger, ...]:
    """`signatures` are those of its evidence, such as `error: cannot find module <path>`."""
    errors = [each.partition(":")[2].strip() for each in signatures if each.startswith("error")]
    words = _telling_words(claim)
    found = (
        *([Trigger("prompt", SEVERAL * (len(words) > 1) + ", ".join(words))] if words else ()),
        *(Trigger("command", command) for command in _commands(claim)),
        *(Trigger("file", name) for name in _FILE.findall(claim) if not _FRAMEWORK.fullmatch(name)),
        *(Trigger("error", error) for error in (*errors, *_errors(claim))),
    )
    return tuple(dict.fromkeys(found))


def in_backticks(claim: str) -> str:
    """With its commands and paths as code, however it was typed."""
    claim = re.sub(r"(?i)\bforce[- ]push(?:ing)?\b", "`git push --force`", claim)
    named = rf"`[^`]*`|({_FILE.pattern}|{_BARE_COMMAND})"
    return re.sub(named, lambda found: f"`{found[1]}`" if found[1] else found[0], claim)


@cache
def vocabulary() -> tuple[frozenset[str], frozenset[str]]:
    """The terms that say nothing, and those that any coding session uses."""
    text = files("reflect_build.delivery").joinpath("everyday.txt").read_text("utf-8")
    empty, _, everyday = text.partition("\n")[2].partition("\n\n")
    return frozenset(terms_of(" ".join((empty, *STOP_WORDS)))), frozenset(terms_of(everyday))


def _telling_words(claim: str) -> list[str]:
    """In the claim's order. If there are too many, the everyday ones go first."""
    empty, everyday = vocabulary()
    words: dict[str, str] = {}
    for word in words_of(claim):
        term = stem(word)
        if term not in empty and len(word) > 1 and not word.isdecimal():
            words.setdefault(term, word.removesuffix("'s"))
    kept = sorted(words, key=lambda term: term in everyday)[:MOST_WORDS]
    return [word for term, word in words.items() if term in kept]


def _commands(claim: str) -> Iterator[str]:
    for error in _errors(claim):
        claim = claim.replace(f"`{error}`", "")
    typed = _TYPED_COMMAND.findall(claim)
    yield from (" ".join(command.split()[:3]) for command in typed)
    yield from re.findall(rf"\b[Rr]un ({_BARE_COMMAND})", claim)
    yield from _RUN_ALONE.findall(claim)
    yield from map(str.lower, _SHUNNED_PROGRAM.findall(claim))
    yield from _SPOKEN_COMMAND.findall(_TYPED_COMMAND.sub("", claim))


def _errors(claim: str) -> list[str]:
    """A message that it quotes, or else an error's name."""
    messages = [
        text
        for quoted in _QUOTED.finditer(claim)
        if " " in (text := "".join(quoted.groups("")).strip())
        and (_FAILURE.search(text) or _FAILS_WITH.search(claim[: quoted.start()]))
    ]
    return messages or _ERROR_NAME.findall(claim)
