"""A thread's calls: one for each command that ran, and for each file that was patched."""

from datetime import timedelta

from msgspec.structs import replace

from reflect_build.agents.codex import tools
from reflect_build.agents.codex.schema import Item, Payload
from reflect_build.agents.codex.scripts import Step, ending_of, result_of
from reflect_build.agents.jsonl import images_in
from reflect_build.agents.threads import TOOL_LIMIT, Place, ThreadBuilder
from reflect_build.records.session import Call, Injection, Notice, Outcome, Result, Turn
from reflect_build.text.redact import keep


class Calls:
    def __init__(self, thread: ThreadBuilder, *, has_items: bool) -> None:
        self._thread = thread
        self._has_items = has_items
        self._inputs: dict[str, str] = {}  # of scripts and patches that have no result yet
        self._inner: list[tuple[str, Step]] = []  # recorded since the last script began
        self._early: list[int] = []  # injections that await the step which caused them
        self._has_scripts = False
        self._unbilled: list[str] = []

    def bill(self, request: str) -> None:
        self._thread.attribute(self._unbilled, request)
        self._unbilled = []

    def inject(self, text: str, place: Place) -> None:
        """Codex does not name the hook's event, so it is told from what came before."""
        last = next(reversed(self._thread.events.values()), None)
        prompt = last.line if isinstance(last, Turn | Notice) else None
        event = "PreToolUse" if isinstance(last, Call) else "SessionStart"
        if self._inputs and not (isinstance(last, Call) and last.failed):
            self._early.append(len(self._thread.injections))
        self._thread.injections.append(
            Injection(
                line=place["line"],
                at=place["at"],
                event="UserPromptSubmit" if prompt else event,
                text=keep(text, TOOL_LIMIT),
                prompt_line=prompt,
            )
        )

    def begin(self, payload: Payload, place: Place) -> None:
        tool, arguments = payload.name or payload.type, tools.arguments_of(payload)
        call = self._add(tool, arguments, place)
        if tool in (tools.SCRIPT, tools.PATCH):
            self._inputs[call.key] = str(arguments.get("input"))
        if tool == tools.SCRIPT:
            self._inner, self._has_scripts = [], True
        elif payload.type == "web_search_call":  # it runs on the server, and has no output record
            self._settle(call, "ok", "", place)

    def end(self, output: object, place: Place) -> Call | None:
        if (call := self._thread.call(place["key"])) is None:
            return None
        given, self._early = self._inputs.pop(call.key, ""), []
        outcome, text = result_of(output)
        if call.tool == tools.PATCH and outcome == "ok" and len(tools.patched_files(given)) > 1:
            start: Place = {"key": call.key, "line": call.line, "at": call.at}
            self._step(Step(tools.PATCH, given, outcome, text), start, place)
        else:
            self._settle(call, outcome, text, place, images_in(output))
        if call.tool == tools.SCRIPT and given:
            self._end_script(call, given, output, place)
        return call

    def item(self, item: Item, place: Place) -> None:
        """The interface's record of a step. Outside a script, it repeats a call."""
        known = self._thread.call(place["key"])
        outcome, text = tools.judge_item(item)
        if isinstance(item.changes, dict) and item.changes:
            if known and known.action == "edit":
                return
            step = Step(tools.PATCH, tools.patch_of(item.changes), outcome, text)
        elif known or not self._has_scripts or item.source == "user_shell":
            return
        elif item.command:
            step = Step(tools.COMMAND, tools.command_of(item.command), outcome, text)
        elif item.server:
            given = item.arguments if isinstance(item.arguments, dict) else {}
            call = self._add(f"mcp__{item.server}__{item.tool}", given, place)
            answer = item.result.get("content") if isinstance(item.result, dict) else None
            self._settle(call, outcome, text, place, images_in(answer))
            return
        else:
            return
        start = place.copy()
        start["key"] += ":patch" if known else ""
        if place["at"] and item.seconds:
            start["at"] = place["at"] - timedelta(seconds=item.seconds)
        self._step(step, start, place)
        self._inner.append((start["key"], step))
        while self._early:
            n = self._early.pop()
            self._thread.injections[n] = replace(self._thread.injections[n], line=place["line"])

    def _end_script(self, script: Call, source: str, output: object, end: Place) -> None:
        """Its steps take its place, and the first its key, by which history knows it."""
        recorded = [step for _, step in self._inner]
        ending = ending_of(source, recorded, output, has_items=self._has_items)
        keys = [key for key, _ in self._inner]
        for n, step in enumerate(ending.steps):
            keys.append(f"{script.key}:step{n}")
            line = end["line"] if step.follows_a_patch else script.line
            self._step(step, {"key": keys[-1], "line": line, "at": script.at}, end)
        if ending.is_explained and keys and keys[0] in self._thread.events:
            first = self._thread.events.pop(keys[0])
            self._thread.events[script.key] = replace(first, key=script.key)

    def _step(self, step: Step, start: Place, end: Place) -> None:
        """A patch that did not apply is one failure, however many files it names."""
        inputs: list[dict[str, object]] = [{"cmd": step.given}]
        if step.tool == tools.PATCH:
            files = tools.patched_files(step.given) or {"": step.given}
            inputs = [{"file": file, "input": patch} for file, patch in files.items()]
            if step.outcome != "ok":
                inputs = [max(inputs, key=lambda each: str(each["file"]) in step.text)]
        for n, given in enumerate(inputs):
            key = f"{start['key']}:{n}" if n else start["key"]
            call = self._add(step.tool, given, {**start, "key": key})
            if step.outcome:
                self._settle(call, step.outcome, "" if n else step.text, end)

    def _add(self, tool: str, given: dict[str, object], place: Place) -> Call:
        call = tools.TOOLSET.call(tool, given, "", place)
        self._thread.add(call)
        self._unbilled.append(call.key)
        return call

    def _settle(self, call: Call, outcome: Outcome, text: str, end: Place, images: int = 0) -> None:
        kept = keep(text, TOOL_LIMIT)
        self._thread.settle(
            call, Result(line=end["line"], at=end["at"], outcome=outcome, text=kept, images=images)
        )
