"""An error without what changes from one occasion to the next."""

from reflect_build.accounts.calls import SHELL_PREFIX
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.words import terms_in

LONGEST_LINE = 300
_FRAME = regex(r"</?tool_use_error>|^(?:(?i:error):|E) (?=\S)")
_SUFFIXES = "py|[cm]?[jt]sx?|go|rs|rb|java|exs?|[ch]|cpp|sh|md|txt|json|ya?ml|toml|css|html|sql|csv"
_VARIABLE = tuple(
    (regex(pattern), replacement)
    for pattern, replacement in (
        (r"command not found: (\S+)|^([\w.+-]+): not found$", r"\1\2: command not found"),
        (r"(?<![\w+.-])[a-z][\w+.-]*://[^\s'\"]+", "<url>"),
        (r"""(?<!\w)(['"`])(?:[A-Za-z]:\\|[~.]{0,2}/)[^'"`]*\1""", "<path>"),
        (r"""(?<![^\s'"`(\[=,])[^\s'"`(),/\\]*[/\\](?:[^\s'"`(),]*[\w*/])?""", "<path>"),
        (rf"(?<![\w.-])[\w.-]+\.(?:{_SUFFIXES})(?![\w(]|\.\w)", "<path>"),
        (r"<path>(?::\d+|\(\d+,\d+\))+", "<path>"),
        (r"""['"`]<(path|url)>['"`]""", r"<\1>"),
        (r"^[\w.-]+: (?=<path>: )| \(os error \d+\)", ""),
        (r"(?<=\bbranch )\w+-[\w-]+", "<name>"),
        (r"\b(?:0x[0-9a-f]+|(?=[0-9a-f-]*\d)(?=[0-9-]*[a-f])[0-9a-f][0-9a-f-]{6,})\b", "<id>"),
        (
            r"(?i)(?<![\w.])(?<!code )(?<!http )(?<!status )(?<!utf-)v?\d+(?:[.,:-]\d+)*"
            r"(?:[kmg]?[bs])?\b",
            "<n>",
        ),
    )
)
_FILE = regex(rf"(?<=[/\\])[\w.-]*\w(?![\w.-]*[\w/\\])|[\w.-]+\.(?:{_SUFFIXES})(?![\w(])")
_PORT = regex(r"(?:(?<=port )|(?<=localhost:)|(?<=\.\d:))\d{2,5}\b")
_NOT_THERE = regex(r"(?i)no such file|not exist|cannot find|not find|not found")
_NO_FILE = regex(r"(?i)no such file|cannot find (?:the )?(?:path|file)|path does not exist")
_SENTENCE_END = regex(r"(?<=[\w)>]{2})(?:[.!](?: (?=[A-Z])|$)|\.{3} )")
# A line of only these says that something failed, and not what.
_VAGUE = frozenset(
    terms_in(
        "error errors fail failure failures fatal test doctests found exit code assertion"
        " assertionerror passed occurred path url id n e"
    )
)


def normalised(line: str) -> str:
    text = _FRAME.sub("", SHELL_PREFIX.sub("", one_line(line[: 2 * LONGEST_LINE])))[:LONGEST_LINE]
    for pattern, replacement in _VARIABLE:
        text = pattern.sub(replacement, text)
    return text.strip()


def particulars(text: str) -> list[str]:
    """The file names and ports in it, which say what the error is about."""
    return [*_FILE.findall(text), *_PORT.findall(text)]


def particular_text(line: str) -> str:
    """`signature_text`, naming the missing file: a lesson on one file says nothing of another."""
    text, files = signature_text(line), _FILE.findall(SHELL_PREFIX.sub("", line))
    if _NOT_THERE.search(text) and text.count("<path>") == len(files) == 1:
        return text.replace("<path>", f"./{files[0]}")
    return text


def missing_file(line: str) -> str | None:
    """Its signature, naming the file. Empty if that is unclear; None unless one file is missing."""
    if not _NO_FILE.search(line) or signature_text(line).count("<path>") != 1:
        return None
    return "" if (text := particular_text(line)) == signature_text(line) else text


def identity(signature: str) -> str:
    """Some versions of a tool end a message with the path, and others do not."""
    return signature.casefold().removesuffix("<path>").rstrip(" :")


def signature_text(line: str) -> str:
    """The first sentence, since advice that follows it changes between versions. May be empty."""
    first = _SENTENCE_END.split(normalised(line), maxsplit=1)[0].rstrip(" :")
    is_telling = len(set(terms_in(first)) - _VAGUE) >= 2
    return shorten(first, 160).rstrip("…") if is_telling else ""
