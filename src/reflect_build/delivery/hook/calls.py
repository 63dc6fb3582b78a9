"""What a tool call touches, in the project's own terms."""

import os
from collections.abc import Iterator

from reflect_build.agents.hooks import Happening
from reflect_build.delivery.guards import Act, Step, steps_in

_READERS = frozenset({"cat", "head", "tail", "sed", "nl", "less", "bat"})
_VIEWERS = _READERS | {"grep", "rg", "awk", "jq", "diff", "echo", "printf", "reflect-build"}
_GIT_VIEWS = frozenset({"log", "show", "diff", "grep", "blame"})


def steps_of(happening: Happening, root: str) -> list[Step]:
    return list(steps_in(_act(happening, root, happening.command, happening.edited)))


def files_of(happening: Happening, root: str, steps: list[Step]) -> list[str]:
    """Those read or written. Codex has no tool for reading, so the shell's readers count."""
    shown = (word for step in steps if _READERS & set(step.words[:1]) for word in step.words[1:])
    read = (*happening.read, *(word for word in shown if word[:1] != "-"))
    looks = steps_in(_act(happening, root, "", read))
    return list(dict.fromkeys(path for step in (*steps, *looks) for path in step.written))


def may_only_quote(command: str) -> bool:
    """An error in what it prints may be the words of a file, and so not fresh."""
    from reflect_build.text.shell import invocations

    return any(
        each.words[0] in _VIEWERS or (each.words[0] == "git" and _GIT_VIEWS & set(each.words[:4]))
        for each in invocations(command)
        if not each.is_piped
    )


def is_our_allow(step: Step) -> bool:
    pairs = zip(step.words, step.words[1:], strict=False)
    is_run = step.words and step.words[0] not in _VIEWERS - {"reflect-build"}
    return bool(is_run) and any(
        second == "allow" and first.replace("_", "-").endswith("reflect-build")
        for first, second in pairs
    )


def _act(happening: Happening, root: str, command: str, paths: tuple[str, ...]) -> Act:
    cwd = os.path.realpath(os.path.join(happening.cwd, happening.folder))
    return Act(command, tuple(dict.fromkeys(_spellings(paths, cwd))), root, cwd)


def _spellings(paths: tuple[str, ...], cwd: str) -> Iterator[str]:
    """A link, to the project or within it, hides nothing."""
    for path in paths:
        yield (whole := os.path.join(cwd, path))
        if "\0" not in whole:
            yield os.path.realpath(whole)
