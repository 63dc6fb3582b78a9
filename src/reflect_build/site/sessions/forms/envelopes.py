"""Taking off the tags that an agent's program puts around a result, a report or a reply."""

import re
from typing import NamedTuple

from reflect_build.agents.wrappers import without_wrappers
from reflect_build.text.patterns.lazy import regex

# Around the output of any tool, even one that prints a file, where other tags are the file's own.
_AROUND_OUTPUT = (
    r"tool_use_error|persisted-output|untrusted_context|(?:bash|shell)_metadata|sandbox_violations"
    r"|(?:bash|local-command)-std(?:out|err)|tool_output_masked|error"
)
_OUTPUT_TAG = regex(rf"(?m)^<({_AROUND_OUTPUT})>")
_OUTPUT_STATUS = regex(r"(?m)^<((?:exited with|command with|shellId:) [^<>\n]*)>$")
_FOLDER_RESET = regex(r"(?:\A|\n)Shell cwd was reset to .*\Z")
_LISTED_FILE = regex(r"<path>.*</path>\n<type>\w+</type>\n|<file>\n(?=\d{5}\| )")
_LISTING_TAG = regex(r"(?m)^</?(?:content|entries|file)>$\n?|^<content>(?=\d+: )")
_DIAGNOSTICS = regex(r"(?m)^</?(?:\w+_)?diagnostics(?: [^<>\n]*)?>$\n?")
_RESUMING = regex(
    r"(?ms)^(?:agentId|task_id): \S+ \((?:for resuming|use SendMessage)[^\n]*$"
    r"|^<usage>\s*<?\w*tokens.*?</usage>|^<(task_metadata)>.*?</\1>"
)
# A name of several words is a program's. HTML, which a tool may have fetched, has few.
_ELEMENT = regex(
    r"\s*<([a-z]+(?:[-_][a-z]+)+|task|result|output|error|status|summary|note|usage|event|stdout"
    r"|stderr|channel|heartbeat|automation|tick|instructions|worktree|timestamp)((?:\s[^<>]*)?)>"
)
_ATTRIBUTE = regex(r'([\w-]+)="([^"]*)"')
_PREAMBLE = regex(
    r"(?s)(?:\[(?:SYSTEM|SCHEDULED) |Another Claude session|A peer session|The coordinator)"
    r".*?\n(?=<[a-z])"
)
_SAYS = regex(r"result|output|error|event|std(?:out|err)|message|content|instructions|plan")
_FOR_THE_MODEL = regex(
    r"(?:task|tool.use).id|output.file|note|usage|color|retrieval_status|timestamp"
)
_FOR_THE_MODEL_AFTER = regex(r"(?m)^(?:Read the output file to|Full transcript available) .*")
_IN_A_REPLY = regex(
    r"(?ms)^</?proposed_plan>$|^<oai-mem-citation>.*?(?:</oai-mem-citation>|\Z)"
    r"|^::git-[a-z-]+\{[^\n]*\}$"
)
_LONGEST_FIELD = 200
_DEEPEST = 4


class Opened(NamedTuple):
    text: str
    fields: list[tuple[str, str]]


def bare_output(text: str) -> str:
    text = _FOLDER_RESET.sub("", text) if "Shell cwd was reset" in text else text
    if "<" not in text:
        return text
    if listed := _LISTED_FILE.match(text):
        text = _LISTING_TAG.sub("", text[listed.end() :])
    for name in set(_OUTPUT_TAG.findall(text)):
        if name != "error" or text.startswith("<error>") or text.endswith("</error>"):
            text = re.sub(rf"(?m)^<{name}>\n?|</{name}>$", "", text)
    text = _DIAGNOSTICS.sub("", _OUTPUT_STATUS.sub(r"(\1)", text))
    return (without_wrappers(text) if text.endswith("</system-reminder>") else text).strip("\n")


def bare_reply(text: str) -> str:
    return _IN_A_REPLY.sub("", text).strip() if "<" in text or "::git-" in text else text


def opened(message: str) -> Opened:
    """What is said inside an envelope, and its short fields. Tags within the words are left."""
    message = _RESUMING.sub("", message).strip()
    preamble = _PREAMBLE.match(message)
    fields: list[tuple[str, str]] = []
    text = _open(message[preamble.end() :] if preamble else message, fields, _DEEPEST)
    shown = (field for field in fields if field[1] and not _FOR_THE_MODEL.fullmatch(field[0]))
    return Opened(text, [(re.sub("[-_]", " ", name), value) for name, value in shown])


def _open(text: str, fields: list[tuple[str, str]], depth: int) -> str:
    said, done = [], 0
    while depth and (tag := _ELEMENT.match(text, done)):
        name = tag[1]
        inner, closer, _ = text[tag.end() :].partition(f"</{name}>")
        done = tag.end() + len(inner) + len(closer)
        fields += _ATTRIBUTE.findall(tag[2])
        inner = inner.strip()
        is_short = len(inner) < _LONGEST_FIELD and "\n" not in inner and inner[:1] not in "<{"
        is_field = is_short and closer and not (_SAYS.search(name) or tag[2] or "notif" in name)
        if is_field or _FOR_THE_MODEL.fullmatch(name):
            fields.append((name, inner))
        else:
            said.append(_open(inner, fields, depth - 1))
    rest = _FOR_THE_MODEL_AFTER.sub("", text[done:]) if done else text
    return "\n\n".join(filter(None, (*said, rest.strip())))
