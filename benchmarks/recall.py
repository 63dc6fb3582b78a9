"""Replay a project's sessions through the hook, and write a sheet of injections for a judge.

Its lessons are those that a sweep of the sessions advises approving, and any labelled ones.
An injection at the very line that taught the lesson is left out, since it proves nothing.
If there are too few, the sheet is filled with those that a prompt would bring to a new context.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.scene import Scene
from reflect_build.delivery.hook.entry import reply_to
from reflect_build.delivery.hook.recall import pieces_of
from reflect_build.delivery.trust import hooks_folder, trust
from reflect_build.records.session import Call, Compaction, Event, Reply, Session, Thread, Turn
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import load_settings
from reflect_build.text.plain import one_line, shorten

TOOLS = {"shell": "Bash", "read": "Read", "edit": "Edit"}
QUESTION = (
    "Each item is a moment in a coding session, and a lesson that the agent was shown then."
    " Is the lesson relevant to what is being asked or done at that moment? Answer yes or no."
)


class Injected(NamedTuple):
    trigger: str
    span: str
    context: str
    moment: str
    words: str


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.recall", description=__doc__)
    parser.add_argument("transcripts", nargs="+", type=_path, help="files or folders")
    parser.add_argument("--labels", type=_path, help="a lessons.jsonl beside the data")
    parser.add_argument("--command", help="a reflector; without one, few are advised")
    parser.add_argument("--sheet", type=_path, required=True)
    parser.add_argument("--size", type=int, default=50)
    parser.add_argument("--reasons", action="store_true", help="show what matched: not for a judge")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scene = Scene(Path(folder).resolve()).reset()
        environment = scene.environment()
        os.environ.clear()
        os.environ.update(environment)
        lessons, taught = _approve(scene.root, given.transcripts, given.labels, given.command)
        trust(settings := load_settings(scene.root, transcripts=given.transcripts))
        sessions = list(read_library(settings).sessions)
        found, afresh = (
            [
                each
                for session in sessions
                for thread in session.threads
                for each in _replay(session, thread, scene.root, taught, each_turn=each_turn)
            ]
            for each_turn in (False, True)
        )
    choose = random.Random(0)
    spare = [each for each in afresh if each.trigger == "prompt" and each not in found]
    for each in (found, spare):
        choose.shuffle(each)
    choose.shuffle(sample := [*found, *spare][: given.size])
    items = (
        f"## {n}\n\n{each.context}\n\n**Now:** {each.moment}\n\n**Lesson:** {each.words}\n"
        + f"\n({each.trigger}: {each.span})\n" * given.reasons
        for n, each in enumerate(sample, 1)
    )
    given.sheet.parent.mkdir(parents=True, exist_ok=True)
    given.sheet.write_text("\n".join((f"{QUESTION}\n", *items)), "utf-8")
    print(
        f"{lessons} lessons, {len(sessions)} sessions, {len(found)} injections"
        f" ({dict(Counter(each.trigger for each in found))}), {len(sample)} on the sheet"
    )


def _approve(
    root: Path, transcripts: list[Path], labels: Path | None, command: str | None
) -> tuple[int, set[tuple[str, str, int]]]:
    """How many lessons there are, and each one's key with the lines that taught it."""
    rows = map(json.loads, labels.read_text("utf-8").splitlines()) if labels else ()
    offers = [
        {
            "kind": row["kind"],
            "claim": row["claim"],
            "evidence": [{"path": str(file), "line": row["line"]}],
        }
        for row in rows
        if labels and row["label"] == "lesson"
        for file in [labels.parent / row["file"]]
        if any(map(file.is_relative_to, transcripts))
    ]
    sources = [f"--transcripts={path}" for path in transcripts]
    if command:
        sources += ("--reflector=command", f"--command={command}", "--max-tokens=2000000")
    plan = _run(
        root, "sweep", "--all", "--no-critic", f"--candidates={json.dumps(offers)}", *sources
    )
    labelled = {offer["claim"] for offer in offers}
    proposed = [
        each
        for each in plan["candidates"]
        if each["n"] and (each["recommendation"] == "approve" or each["claim"] in labelled)
    ]
    if not proposed:
        sys.exit("No lesson was advised. If the reflector is a relay, answer its prompts first.")
    _run(root, "apply", ",".join(str(each["n"]) for each in proposed), "--deliver", "recall")
    return len(proposed), {(c["id"], e["path"], e["line"]) for c in proposed for e in c["evidence"]}


def _replay(
    session: Session,
    thread: Thread,
    root: Path,
    taught: set[tuple[str, str, int]],
    *,
    each_turn: bool,
) -> Iterator[Injected]:
    log = Path(hooks_folder(), "firings/replayed.jsonl")
    common = {"session_id": "replayed", "cwd": str(root), "agent_id": f"{session.id}{thread.name}"}
    common["agent_id"] += str(each_turn)
    context = {"Last request": thread.description, "The agent had just said": ""}
    for event in thread.events:
        if each_turn and isinstance(event, Turn):
            reply_to(["claude"], common | {"hook_event_name": "SessionStart", "source": "clear"})
        for line, moment, fields in _hook_events(event, session.project or "\0", str(root)):
            log.unlink(missing_ok=True)
            reply_to(["claude"], common | fields)
            said = "\n\n".join(f"{k}: {shorten(one_line(v), 350)}" for k, v in context.items() if v)
            for fired in map(json.loads, log.read_text().splitlines() if log.exists() else ()):
                if (fired["way"], thread.path, line) not in taught:
                    shown = _excerpt(one_line(moment), fired)
                    yield Injected(
                        fired["trigger"],
                        "{matched_span}, {fire_score}".format_map(fired),
                        said,
                        shown,
                        fired["words"],
                    )
        if isinstance(event, Turn | Reply):
            speaker = "Last request" if isinstance(event, Turn) else "The agent had just said"
            context[speaker] = event.text


def _excerpt(moment: str, fired: dict[str, str]) -> str:
    """An error far down an output is shown too."""
    is_error = fired["trigger"] == "error"
    at = moment.lower().find(max(pieces_of(fired["matched_span"]), key=len)) if is_error else 0
    return shorten(moment if at < 700 else f"{moment[:500]} … {moment[at - 150 :]}", 900)


def _hook_events(event: Event, was: str, root: str) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """As Claude Code would send them, had the project been at `root`."""
    name = "hook_event_name"
    if isinstance(event, Compaction):
        yield event.line, "", {name: "SessionStart", "source": "compact"}
    elif isinstance(event, Turn) and event.kind in ("prompt", "queued", "command", "headless"):
        yield (
            event.line,
            f"the user says: {event.text}",
            {name: "UserPromptSubmit", "prompt": event.text},
        )
    elif isinstance(event, Call) and event.action in TOOLS:
        tool, field = TOOLS[event.action], "command" if event.action == "shell" else "file_path"
        call = {"tool_name": tool, "tool_input": {field: event.target.replace(was, root)}}
        doing = f"the agent calls {tool}: {shorten(event.target, 400)}"
        yield event.line, doing, {name: "PreToolUse", **call}
        if event.result and event.action == "shell":
            after = "PostToolUseFailure" if event.failed else "PostToolUse"
            fields = {name: after, "tool_response": event.result.text, **call}
            yield event.result.line, f"{doing} It prints: {event.result.text}", fields


def _run(root: Path, *words: str) -> Any:
    command = [sys.executable, "-m", "reflect_build", *words, "--json", "--root", str(root)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _path(name: str) -> Path:
    return Path(name).resolve()


if __name__ == "__main__":
    main()
