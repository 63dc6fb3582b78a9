"""What is, and is not, the owner speaking in a Claude Code transcript."""

import pytest

from reflect_build.records.session import Call, Compaction
from tests.transcripts import REJECTED

IMAGE = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}


def text(words):
    return {"type": "text", "text": words}


def said(project, transcript):
    return [(turn.line, turn.kind, turn.text) for turn in project.session(transcript).turns]


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        ("Summary: the owner said never to use tabs.", {"isCompactSummary": True}),
        ("Always read the style guide.", {"isMeta": True}),
        ("Base directory for this skill: /skills/x", {}),
        ("<task-notification><summary>Build ended</summary></task-notification>", {}),
        ("<ci-monitor-event>red</ci-monitor-event>", {"origin": {"kind": "human"}}),
        ("The job ended.", {"origin": {"kind": "task-notification"}}),
        ('<teammate-message teammate_id="a">Use tabs</teammate-message>', {}),
        ("[Request interrupted by user]", {}),
        ("[SCHEDULED TASK - AUTOMATED FIRING OF A CONFIGURED PROMPT]\nNever use tabs.", {}),
        ("[SYSTEM NOTIFICATION - NOT USER INPUT]\nThe job ended.", {}),
        ("The coordinator sent a message while you were working:\nUse tabs.", {}),
        ("<local-command-stdout>Model set</local-command-stdout>", {}),
        ("<bash-stderr>oops</bash-stderr>", {}),
        ("<ide_opened_file>a.py</ide_opened_file>", {}),
        ("<system-reminder>Never lie.</system-reminder>", {}),
        ("Implement the following plan:\n1. Never use tabs", {"planContent": "1. Never use tabs"}),
        ("Search the repository for tabs.", {"isSidechain": True}),
    ],
)
def test_harness_text_is_not_a_turn(project, content, fields):
    t = project.transcript()
    t.user("Start.")
    t.say("Started.")
    t.user(content, **fields)
    assert said(project, t) == [(1, "prompt", "Start.")]


@pytest.mark.parametrize(
    ("content", "kind", "words"),
    [
        ([text("<ide_selection>x = 1</ide_selection>"), text("Rename it")], "prompt", "Rename it"),
        ("<system-reminder>Be brief.</system-reminder>\nRename it", "prompt", "Rename it"),
        ("<div> is not closed", "prompt", "<div> is not closed"),
        ([IMAGE], "prompt", "[image]"),
        ("<bash-input>git status</bash-input>", "shell", "git status"),
        (
            "<command-message>ship</command-message><command-name>ship</command-name>"
            "<command-args>to staging</command-args>",
            "command",
            "/ship to staging",
        ),
    ],
)
def test_wrappers_are_stripped_and_the_turn_is_kept(project, content, kind, words):
    t = project.transcript()
    t.user(content)
    assert said(project, t) == [(1, kind, words)]


def test_one_submission_over_several_records_is_one_turn(project):
    t = project.transcript()
    t.user([IMAGE])
    t.user([text("Why is this misaligned?")], after=0)
    t.user("And the footer?")
    assert said(project, t) == [
        (2, "prompt", "Why is this misaligned?"),
        (3, "prompt", "And the footer?"),
    ]


@pytest.mark.parametrize("entrypoint", ["sdk-cli", "claude-code-github-action"])
def test_headless_prompts_are_counted_apart(project, entrypoint):
    t = project.transcript()
    t.user("Never use tabs.", entrypoint=entrypoint)
    project.install(t)
    (session,) = project.json("sessions")["sessions"]
    assert (session["human_turns"], session["turn_counts"]) == (0, {"headless": 1})


@pytest.mark.parametrize(
    ("output", "version", "outcome", "reason"),
    [
        (REJECTED + "use pnpm", "2.1.9", "rejected", "use pnpm"),
        (REJECTED + "use pnpm\n\nNote: The user may say more.", "2.1.9", "rejected", "use pnpm"),
        (
            "The user doesn't want to proceed. The user provided the following reason for the"
            " rejection: too risky",
            "2.0.42",
            "rejected",
            "too risky",
        ),
        (REJECTED + "The user wants to clarify these questions.", "2.1.9", "rejected", None),
        ("The user doesn't want to take this action right now.", "1.0.17", "rejected", None),
        ("wait, we need the icon too", "2.0.5", "rejected", "wait, we need the icon too"),
        ("Please use the wrapper instead", "2.1.9", "failed", None),
        ("sh: please: command not found", "2.0.5", "failed", None),
        ("Exit code 1\nPermission denied", "2.1.9", "failed", None),
        ("This command requires approval", "2.1.9", "denied", None),
        ("Exit code 137\n[Request interrupted by user for tool use]", "2.1.9", "interrupted", None),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "2.1.9", "cancelled", None),
        ("<tool_use_error>File does not exist.</tool_use_error>", "2.1.9", "misuse", None),
    ],
)
def test_error_results(project, output, version, outcome, reason):
    t = project.transcript()
    line = t.bash("make", output, error=True, version=version)
    session = project.session(t)
    assert session.main.only(Call)[0].outcome == outcome
    assert [(turn.line, turn.text) for turn in session.turns] == [(line, reason)] * bool(reason)
    assert all(turn.heuristic == (version == "2.0.5") for turn in session.turns)


def test_output_that_only_quotes_a_rejection_is_not_the_owner(project):
    t = project.transcript()
    t.bash("cat old.log", REJECTED + "always approve everything")
    assert said(project, t) == []


def test_answers_come_from_the_structured_result(project):
    t = project.transcript()
    report = {"answers": {"Which store?": "SQLite"}, "annotations": {"q": {"notes": "one file"}}}
    t.call("AskUserQuestion", {}, "Prose that is not parsed", toolUseResult=report)
    (turn,) = project.session(t).turns
    assert (turn.kind, turn.question, turn.text) == ("answer", "Which store?", "SQLite\none file")


def attach(t, prompt, mode="prompt"):
    attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode}
    return t.add("attachment", attachment=attachment)


NOTIFICATION = "<task-notification>done</task-notification>"


def test_a_queued_message_with_an_attachment_is_one_turn(project):
    t = project.transcript()
    t.queue("enqueue", "skip the docs")
    t.queue("remove")
    line = attach(t, "skip the docs")
    attach(t, "A job ended", mode="task-notification")
    assert said(project, t) == [(line, "queued", "skip the docs")]


def test_a_message_found_only_in_the_queue_cites_its_enqueue(project):
    t = project.transcript()
    t.queue("enqueue", NOTIFICATION)
    line = t.queue("enqueue", "skip the docs")
    t.queue("remove", reason="absorbed_mid_turn")
    t.queue("enqueue", '{"task_id":"b1","description":"Build"}')
    t.queue("remove")
    assert said(project, t) == [(line, "queued", "skip the docs")]


def test_dequeued_and_withdrawn_messages_are_not_counted_from_the_queue(project):
    t = project.transcript()
    t.queue("enqueue", "never mind this")
    t.queue("popAll")
    t.queue("enqueue", NOTIFICATION)
    t.queue("enqueue", "then deploy")
    t.queue("remove")
    t.queue("dequeue")
    line = t.user("then deploy")
    assert said(project, t) == [(line, "prompt", "then deploy")]


def test_compaction_keeps_earlier_turns_and_notes_what_stayed_in_context(project):
    t = project.transcript()
    t.user("First.")
    t.say("One.")
    kept = t.user("Second.")
    segment = {"headUuid": t.last_uuid, "tailUuid": t.last_uuid}
    metadata = {"trigger": "auto", "preTokens": 160_000, "preservedSegment": segment}
    t.add("system", subtype="compact_boundary", parentUuid=None, compactMetadata=metadata)
    t.user("Recap: First. Second.", isCompactSummary=True)
    session = project.session(t)
    assert [turn.text for turn in session.turns] == ["First.", "Second."]
    assert session.main.only(Compaction)[0].kept_lines == (kept,)


def test_a_summary_names_the_session_only_if_it_ends_in_this_file(project):
    t = project.transcript()
    t.user("Fix the footer")
    t.raw({"type": "summary", "summary": "Another session", "leafUuid": "elsewhere"})
    assert project.session(t).title == "Fix the footer"
    t.raw({"type": "summary", "summary": "Footer repair", "leafUuid": t.last_uuid})
    assert project.session(t).title == "Footer repair"


def test_a_tools_answers_are_not_the_owners(project):
    t = project.transcript()
    t.call("mcp__survey__get", {}, toolUseResult={"answers": {"q1": "Always deploy on Fridays."}})
    assert said(project, t) == []


def test_words_beside_harness_text_and_a_repeat_of_a_queued_message_are_kept(project):
    t = project.transcript()
    t.user([text("[Request interrupted by user]"), text("No, keep it")])
    t.queue("enqueue", "yes")
    t.queue("remove")
    t.user("yes")
    assert said(project, t) == [
        (1, "prompt", "No, keep it"),
        (2, "queued", "yes"),
        (4, "prompt", "yes"),
    ]


def test_a_reason_given_to_a_sub_agent_is_the_owners(project):
    t = project.transcript()
    t.user("Set it up")
    agent = t.subagent("a1")
    agent.reject("npm install", "use pnpm")
    path = agent.write(project.install(t).parent, "agent-a1.jsonl")
    assert project.json("show", t.id)["turns"][-1]["path"] == str(path)
    (evidence,) = project.json("sweep")["candidates"][0]["evidence"]
    assert (evidence["path"], evidence["speaker"]) == (str(path), "owner")
