"""Copilot CLI's event logs. Every session here is invented."""

import json
import uuid

import pytest

from reflect_build.records.session import Call
from reflect_build.records.usage import Tokens
from reflect_build.sessions.library import read_library
from tests.test_opencode import RULE, offered


class Log:
    def __init__(self, project, name="one"):
        self.project, self.lines, self.second = project, [], 0
        self.path = project.home / ".copilot/session-state" / name / "events.jsonl"
        self.path.parent.mkdir(parents=True)
        context = {"cwd": str(project.root), "branch": "tides"}
        self.add("session.start", sessionId=name, copilotVersion="1.0.77", context=context)

    def add(self, kind, agent=None, **data):
        self.second += 1
        record = {"type": kind, "data": data, "id": str(uuid.uuid4()), "agentId": agent}
        self.lines.append(json.dumps(record | {"timestamp": f"2026-09-12T10:00:{self.second:02}Z"}))
        self.path.write_text("".join(f"{line}\n" for line in self.lines))

    def user(self, words, **data):
        self.add("user.message", content=words, **data)

    def reply(self, **data):
        self.add("assistant.message", content="Done.", model="gpt-5-mini", **data)

    def call(self, name, given, content="", **end):
        self.add("tool.execution_start", toolCallId="call_0", toolName=name, arguments=given)
        end = {"success": "error" not in end, "result": {"content": content}} | end
        self.add("tool.execution_complete", toolCallId="call_0", **end)

    def exit(self, *counts):
        self.add("session.shutdown", modelMetrics={"gpt-5-mini": {"usage": usage(*counts)}})

    @property
    def session(self):
        (session,) = read_library(self.project.settings()).sessions
        return session


def usage(prompt, written, read, output):
    cached = {"cacheWriteTokens": written, "cacheReadTokens": read}
    return {"model": "gpt-5-mini", "inputTokens": prompt, "outputTokens": output, **cached}


def total(requests):
    return sum((request.tokens for request in requests), Tokens())


@pytest.fixture
def log(project):
    return Log(project)


def test_only_what_was_typed_is_the_owners(log):
    log.path.with_name("workspace.yaml").write_text("name: 'Tides: part 2'\n")
    log.user("Hello.", transformedContent="<reminder>Never.</reminder> Hello.")
    log.user("Faster.", delivery="steering")
    log.user(RULE, source="skill-pdf")
    log.user(RULE, isAutopilotContinuation=True)
    log.user(RULE, agent="call_9")
    log.add("tool.user_requested", arguments={"command": "ls"})
    log.add("tool.execution_complete", isUserRequested=True, success=True)
    refusal = {"kind": "denied-interactively-by-user", "feedback": "Use just."}
    log.add("permission.completed", toolCallId="call_0", result=refusal)
    log.call("bash", {"command": "make"}, error={"code": "denied"})
    log.call("ask_user", {"question": "Which?"}, "User selected: Red")
    log.user(RULE)
    log.add("system.message", content="You are a CLI. You are running in non-interactive mode.")
    session = log.session
    assert [(turn.kind, turn.text) for turn in session.turns] == [
        *(("prompt", "Hello."), ("queued", "Faster."), ("shell", "ls")),
        *(("rejection", "Use just."), ("answer", "Red"), ("headless", RULE)),
    ]
    assert [call.outcome for call in session.main.only(Call)] == ["rejected", "ok"]
    assert [thread.kind for thread in session.threads] == ["main", "subagent"]
    assert (session.title, session.branch, session.version) == ("Tides: part 2", "tides", "1.0.77")


def test_a_failed_command_is_recorded_as_a_success_with_an_exit_code(log):
    log.call("bash", {"command": "a"}, "No.\n<shellId: 0 completed with exit code 127>")
    log.call("bash", {"command": "b"}, "Yes.\n<exited with exit code 0>")
    log.call("bash", {"command": "c"}, "No.", shellExecution={"exitCode": 2})
    log.call("edit", {"path": "d.py"}, error={"message": "No match.", "code": "failure"})
    log.call("apply_patch", "*** Begin Patch\n*** Add File: e.py\n+1", "Yes.")
    assert [(c.target, c.outcome, c.result.text) for c in log.session.main.only(Call)] == [
        *(("a", "failed", "No."), ("b", "ok", "Yes."), ("c", "failed", "No.")),
        *(("d.py", "misuse", "No match."), ("e.py", "ok", "Yes.")),
    ]


def test_running_totals_count_once_across_resuming_and_upgrading(log):
    log.user("Go.")
    log.reply()
    log.reply(agent="call_9")
    assert log.session.requests == []
    log.exit(1001, 100, 600, 51)
    assert [r.tokens for r in log.session.requests] == [
        (Tokens(150, 50, 300, 25)),
        Tokens(151, 50, 300, 26),
    ]
    log.exit(1001, 100, 600, 51)
    log.reply()
    log.exit(1501, 100, 900, 61)
    log.reply()
    log.exit(10, 0, 0, 1)  # the count started again
    log.add("session.usage_record", usage=usage(7, 0, 2, 3))
    log.reply()
    log.exit(17, 0, 2, 4)
    assert total(log.session.requests) == Tokens(516, 100, 902, 65)


def test_a_turn_that_a_rewind_deleted_is_taken_back_in_history(log):
    log.user("Hello.")
    log.user(RULE)
    assert [turn.stands for turn in log.session.turns] == [True, True]
    log.lines.pop()
    log.add("session.info", infoType="rewind", message="Rewound.")
    assert [turn.stands for turn in log.session.turns] == [True, False]


def test_only_a_record_that_may_hold_words_or_usage_is_warned_of(log):
    log.user("Hello.")
    log.add("session.confetti", colour="red")
    log.add("user.dictation", content="Hello.")
    log.add("session.usage_record", usage={"inputTokens": -1})
    session = log.session
    assert sorted(d.line for d in session.diagnostics) == [4, 5]
    assert session.unknown == {"session.confetti": 1, "user.dictation": 1}


def test_a_compaction_is_metered_once_and_its_request_log_is_passed_over(log):
    log.user("Hello.")
    log.add("session.usage_record", usage=usage(100, 0, 0, 5))
    log.reply()
    log.add("model.response", response={"content": "A summary of the work so far."})
    log.add("session.compaction_complete", success=True, compactionTokensUsed=usage(90, 0, 60, 7))
    log.exit(100, 0, 0, 5)
    assert total(log.session.requests) == Tokens(130, 0, 60, 12)
    assert (log.session.unknown, log.session.diagnostics) == ({}, ())


def test_a_quote_is_checked_against_its_own_sessions_log(log, project):
    log.user(RULE)
    offered(project)
    project.run("apply", "1")
    project.run("check")
    Log(project, "two").user(RULE)
    log.path.write_text(log.path.read_text().replace("linter", "tests"))
    assert "is not on line 2" in project.run("check", status=1).output


def test_the_public_sessions_have_ccusages_totals(project, shared_data):
    library = read_library(project.settings(transcripts=[shared_data / "copilot"]))
    requests = [request for session in library.sessions for request in session.requests]
    assert (len(library.sessions), library.diagnostics) == (16, ())
    assert total(requests) == Tokens(138_484, 25_105, 214_983, 6_383)


def test_the_title_follows_a_rename_that_leaves_the_log_alone(log):
    log.user("Hello.")
    for name in "Tides", "Currents":
        log.path.with_name("workspace.yaml").write_text(f"name: {name}\n")
        assert log.session.title == name
