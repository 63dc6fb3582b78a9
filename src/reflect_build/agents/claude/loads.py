"""The rule files and tool listings that Claude Code's attachments put into the context."""

import re
from collections import Counter
from collections.abc import Iterator

from reflect_build.agents.claude.schema import Attachment
from reflect_build.agents.jsonl import strings_in
from reflect_build.records.session import Load
from reflect_build.text.redact import redacted_label


def loads_in(attachment: Attachment, line: int) -> Iterator[Load]:
    if attachment.type in ("instructions", "nested_memory"):
        files = attachment.files if isinstance(attachment.files, list) else [attachment.content]
        for file in files:
            if isinstance(file, dict) and isinstance(text := file.get("content"), str):
                path = str(file.get("path") or attachment.path or "a rule file")
                yield Load(line, "rules", redacted_label(path), len(text))
    elif attachment.type == "skill_listing":
        yield Load(line, "skills", "", sum(map(len, strings_in(attachment.content))))
    elif attachment.type in ("deferred_tools_delta", "mcp_instructions_delta"):
        sizes: Counter[str] = Counter()
        texts = strings_in(attachment.added_blocks or attachment.added_lines)
        for name, text in zip(strings_in(attachment.added_names), texts, strict=False):
            if attachment.added_blocks:  # the server's own name, which its tools spell otherwise
                sizes[re.sub(r"[^\w-]", "_", name)] += len(text)
            elif name.startswith("mcp__"):
                sizes[name.split("__")[1]] += len(text)
        yield from (Load(line, "server", redacted_label(name), n) for name, n in sizes.items())
