"""What apps, editors and orchestrators put around a prompt, whichever agent they drive."""

import re

# Families of tags that programs write. People tag their prompts too, but with plainer names.
_ANYWHERE = r"system-reminder|ide_\w+"
_AT_AN_EDGE = (
    r"system[-_][\w-]+|[\w-]+[-_]system(?:[-_](?:prompt|message))?"
    r"|[\w-]+[-_](?:instructions?|context|reminder|preamble|metadata|hook)"
    r"|environment_details|current_datetime|additional_data|attached_files|uploaded_files"
    r"|editor_selection|browser_selection|launch-selected-element|preview-annotation"
    r"|recommended_plugins"
)
_OPENS = re.compile(rf"<({_ANYWHERE}|{_AT_AN_EDGE})(?:\s[^<>]*)?>", re.IGNORECASE)
_IS_NEVER_TYPED = re.compile(_ANYWHERE).fullmatch
_REQUEST = re.compile(r"(?s)<(user[-_](?:query|request|message|prompt))>(.*)</\1>")
_AFTER_A_HEADING = re.compile(r"(?ms)(?:# .*?)?^## My request(?: for \w+)?:")
_PASTE = re.compile(r"</?pasted_content(?: [^<>]*)?>")
_ENVELOPE = re.compile(
    r"<(?:scheduled[-_][\w-]+|automation|heartbeat|channel(?= source=)|tick"
    r"|hook_prompt|(?:codex|realtime)_delegation"
    r"|[\w-]+[-_](?:notification|event)|(?:teammate|agent|peer|cross-session)[-_]message)[\s>]"
    r"|\[(?:SYSTEM NOTIFICATION|SCHEDULED TASK) - [A-Z ]+\]"
    r"|(?:Another Claude session|A peer session|The coordinator) sent a message"
)


def typed_in(prompt: str) -> str:
    """Without wrappers and preambles. A paste beside typed words is fenced, as not theirs."""
    if "<" not in prompt and "#" not in prompt:
        return prompt.strip()
    text = without_wrappers(prompt, at_edges=True)
    if preamble := _AFTER_A_HEADING.match(text):
        text = text[preamble.end() :]
    elif request := _REQUEST.fullmatch(text):
        text = request[2]
    if "</pasted_content" in text:
        parts = _PASTE.split(text)
        fence = "\n```\n" if "".join(parts[::2]).strip() else "\n"
        text = fence.join(part.strip() for part in parts)
    return text.strip()


def is_automatic(text: str) -> bool:
    """Whether a scheduler, a monitor or another agent sent what `typed_in` left."""
    return bool(_ENVELOPE.match(text))


def without_wrappers(text: str, *, at_edges: bool = False) -> str:
    """Only closed elements go, so a tag that is merely mentioned stays."""
    if "<" not in text or "</" not in text:  # one character is found far faster than two
        return text.strip()
    kept: list[str] = []
    unclosed = set()
    done, is_leading, trailing = 0, True, None
    for tag in _OPENS.finditer(text):
        name = tag[1]
        if tag.start() < done or name in unclosed:
            continue
        if (end := text.find(f"</{name}>", tag.end())) < 0:
            unclosed.add(name)
            continue
        before, done = text[done : tag.start()], end + len(name) + 3
        if before.strip():
            is_leading, trailing = False, None
        kept.append(before)
        if not _IS_NEVER_TYPED(name) and not (at_edges and is_leading):
            if at_edges and trailing is None and before.endswith("\n"):
                trailing = len(kept)
            kept.append(text[tag.start() : done])
    rest = text[done:]
    return "".join([*kept, rest] if rest.strip() else kept[:trailing]).strip()
