"""Codex's scripts, patches and hooks: one call for each command and each file."""

import json

import pytest

from reflect_build.accounts.activity import activity_of
from reflect_build.agents.codex import sessions
from reflect_build.agents.codex.scripts import result_of
from reflect_build.agents.files import group_into_sessions
from reflect_build.outcomes.recurrence.marks import marks_of
from reflect_build.records.session import Call
from tests.rollouts import Rollout

BLOCK = "Command blocked by PreToolUse hook: Not that."
PATCH = (
    "*** Begin Patch\n*** Add File: tide.py\n+high\n*** Update File: old.py\n"
    "*** Move to: generated/new.py\n@@\n-a\n+b\n*** End Patch\n"
)
FILES = ["tide.py", "old.py", "generated/new.py"]
CHANGE = {
    "type": "FileChange",
    "status": "completed",
    "changes": {
        "tide.py": {"type": "add", "content": "high\n"},
        "old.py": {"type": "update", "unified_diff": "-a\n+b\n", "move_path": "generated/new.py"},
    },
}
PATCHING = f"await tools.apply_patch({json.dumps(PATCH)});"


def running(*commands):
    return "".join(f"text(await tools.exec_command({{cmd: {command!r}}}));" for command in commands)


def ran(command, status=0, output=""):
    return {
        "type": "CommandExecution",
        "command": ["/bin/bash", "-lc", command],
        "exit_code": status,
        "aggregated_output": output,
    }


def printed(status, output):
    return json.dumps({"wall_time_seconds": 0.1, "exit_code": status, "output": output})


@pytest.fixture
def rollout(project):
    made = Rollout(project.root, history_mode="paginated")
    made.user("Go")
    return made


def session_of(project, rollout):
    (files,) = group_into_sessions([sessions.identify(str(rollout.install(project.home)))])
    return sessions.read_session(files)


def thread_of(project, rollout):
    return session_of(project, rollout).main


def calls_of(project, rollout):
    return [(call.target, call.outcome) for call in thread_of(project, rollout).only(Call)]


def test_each_step_of_a_script_is_a_call_of_the_same_request(project, rollout):
    steps = ran("make lint"), CHANGE, ran("make test", 2, "3 broke")
    rollout.script(running("make lint") + PATCHING + running("make test"), *steps)
    rollout.usage(100)
    thread = thread_of(project, rollout)
    lint, *edits, test = thread.only(Call)
    assert (lint.target, lint.outcome) == ("make lint", "ok")
    assert (test.target, test.outcome, test.result.text) == ("make test", "failed", "3 broke")
    assert sorted((edit.target, edit.action) for edit in edits) == sorted(
        (f, "edit") for f in FILES
    )
    assert {call.request for call in thread.only(Call)} == {thread.requests[0].key}


@pytest.mark.parametrize(
    ("source", "ending", "stopped"),
    [
        (running("ls", "git tag 'v1'"), {"error": BLOCK}, ("git tag 'v1'", "denied")),
        (running("git tag", "ls"), {"printed": [json.dumps([BLOCK])]}, ("git tag", "denied")),
        (running("ls") + PATCHING, {"error": BLOCK}, ("tide.py", "denied")),
        (
            running("ls") + PATCHING + running("make"),
            {"error": "apply_patch verification failed: no such lines in /app/old.py"},
            ("old.py", "misuse"),
        ),
        (running("ls") + "await tools.exec_command({cmd});", {"error": BLOCK}, ("", "denied")),
        (running("ls") + "oops();" + running("make"), {"error": "ReferenceError"}, ("", "failed")),
    ],
)
def test_a_step_that_never_ran_is_found_in_the_script(project, rollout, source, ending, stopped):
    rollout.script(source, ran("ls"), **ending)
    assert calls_of(project, rollout) == [stopped, ("ls", "ok")]


def test_printing_a_refusal_is_not_being_refused(project, rollout):
    rollout.script(running("cat log"), ran("cat log", 0, BLOCK), printed=[BLOCK])
    assert calls_of(project, rollout) == [("cat log", "ok")]


def test_a_file_without_records_of_commands_is_read_from_what_scripts_print(project):
    rollout = Rollout(project.root)
    rollout.user("Go")
    results = [printed(0, "clean"), "{}", printed(2, "3 broke")]
    rollout.script(running("make lint") + PATCHING + running("make test"), CHANGE, printed=results)
    rollout.script(running("a", "b"), printed=["whose?"])
    lint, *edits, test, script, a, b = calls_of(project, rollout)
    assert (lint, len(edits), test) == (("make lint", "ok"), 3, ("make test", "failed"))
    assert (script, a, b) == (("", "ok"), ("a", None), ("b", None))


@pytest.mark.parametrize(
    ("output", "calls"),
    [("Success.", [(file, "ok") for file in FILES]), (BLOCK, [("tide.py", "denied")])],
)
def test_a_patch_outside_a_script_counts_each_file_once(project, rollout, output, calls):
    rollout.add(
        "response_item", type="custom_tool_call", name="apply_patch", input=PATCH, call_id="p"
    )
    if output != BLOCK:
        rollout.add("event_msg", type="item_completed", item=CHANGE | {"id": "p"})
    rollout.add("response_item", type="custom_tool_call_output", call_id="p", output=output)
    assert calls_of(project, rollout) == calls
    assert activity_of(session_of(project, rollout)).calls == 1


def test_a_patch_in_a_script_is_one_call_that_edits_each_file(project, rollout):
    rollout.script(PATCHING + running("make"), CHANGE, ran("make"))
    activity = activity_of(session_of(project, rollout))
    assert (activity.calls, sorted(activity.edited)) == (2, sorted(FILES))


def test_guards_are_tried_on_every_file_of_a_patch(project, rollout):
    rollout.script(PATCHING + running("git commit"), CHANGE, ran("git commit"))
    steps = marks_of(session_of(project, rollout)).steps
    assert sorted(step.quote for step in steps[:3] if step.scope == "edit") == sorted(FILES)
    assert steps[3].quote == "git commit"


def test_an_injection_goes_with_the_prompt_or_the_step_that_caused_it(project, rollout):
    def inject(text):
        marks = {"content_item_kinds": ["hooks.additional_context"]}
        fields = {"role": "developer", "internal_chat_message_metadata_passthrough": marks}
        rollout.add("response_item", type="message", content=[{"text": text}], **fields)
        return rollout.records.pop()

    prompt = len(rollout.records)
    rollout.records.append(inject("On the prompt."))
    rollout.message("developer", "Not from a hook.")
    rollout.script(running("ls", "make"), ran("ls"), ran("make"))
    rollout.records.insert(-2, inject("On make."))
    thread = thread_of(project, rollout)
    first, second = thread.injections
    assert (first.text, first.event, first.prompt_line) == (
        "On the prompt.",
        "UserPromptSubmit",
        prompt,
    )
    assert (second.text, thread.up_to(second.line)[-1].target) == ("On make.", "make")


def test_a_script_that_was_read_while_running_is_not_kept_beside_its_steps(project, rollout):
    rollout.script(running("make"), ran("make", 2, "broke"))
    whole, rollout.records = rollout.records, rollout.records[:-2]
    path = rollout.install(project.home)
    project.run("sessions")
    path.unlink()
    rollout.records = whole
    archived = project.home / ".codex/archived_sessions" / path.name
    archived.parent.mkdir()
    rollout.install(project.home).rename(archived)
    assert project.json("show", rollout.id)["calls"] == {"failed": 1}


@pytest.mark.parametrize("cause", ["Codex(Sandbox(Denied { a: 1 }))", "SandboxDenied { a: 1 }"])
def test_either_wording_of_the_sandboxs_refusal_is_a_denial(cause):
    assert result_of(f"exec_command failed for `make`: {cause}")[0] == "denied"


RISKY = "This action was rejected due to unacceptable risk."
STOPPED = 'exec_command failed: CreateProcess { message: "Rejected(\\"'


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        (f"{STOPPED}{RISKY}\\nReason: It uploads a key.", "denied"),
        (f"Script failed\nWall time 1 seconds\nOutput:\n{STOPPED}{RISKY}", "denied"),
        (f"{RISKY}\nReason: It uploads a key.", "denied"),
        (f"{STOPPED}{RISKY}\\nReason: Automatic approval review failed: busy", "cancelled"),
        (f"{RISKY}\nReason: Automatic approval review failed: busy", "cancelled"),
        ("The automatic permission approval review did not finish in time.", "cancelled"),
        ("Notes: automatic approval review failed twice yesterday", "ok"),
    ],
)
def test_the_reviewing_models_verdict_is_a_denial_and_its_outage_is_not(output, outcome):
    assert result_of(output)[0] == outcome
