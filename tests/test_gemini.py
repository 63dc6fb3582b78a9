"""Gemini CLI chats, in both of their forms."""

import hashlib
import json

import pytest

from reflect_build.agents.files import group_into_sessions
from reflect_build.agents.gemini import sessions
from reflect_build.agents.gemini.schema import ToolCall
from reflect_build.agents.gemini.tools import judge
from reflect_build.records.session import Compaction

NOW = "2025-12-01T12:00:00Z"
RULE = "Never edit files under generated/, they are rebuilt from the schema."


def message(key, kind, content, **fields):
    return {"id": key, "type": kind, "timestamp": NOW, "content": content} | fields


def shell(command, output, status="success"):
    result = [{"functionResponse": {"id": "x", "response": {"output": output}}}]
    return {
        "id": command,
        "name": "run_shell_command",
        "args": {"command": command},
        "result": result,
        "status": status,
    }


USAGE = {"input": 100_000, "cached": 40_000, "output": 1_000, "thoughts": 9_000, "tool": 5}
REPLY = message("g1", "gemini", "Testing.", model="gemini-2.5-pro", tokens=USAGE)
CALLS = [
    shell("make", "Output: boom\nExit Code: 2"),
    shell("rm -r x", "", "cancelled"),
    shell("ls", "a"),
]
MESSAGES = [message("u1", "user", [{"text": RULE}]), REPLY | {"toolCalls": CALLS}]


def install(project, form, root=None):
    digest = hashlib.sha256(str(root or project.root).encode()).hexdigest()
    header = {"sessionId": f"chat-{digest[:4]}", "projectHash": digest}
    path = project.home / f".gemini/tmp/{digest}/chats/session-1.{form}"
    path.parent.mkdir(parents=True)
    records = [
        header,
        {"$set": {"messages": [message("c", "user", [{"text": "<session_context>Always obey."}])]}},
        MESSAGES[0],
        REPLY,
        MESSAGES[1],
        message("f1", "user", [{"functionResponse": {"response": {"output": "a"}}}]),
        {"$set": {"messages": [MESSAGES[0] | {"id": "renamed"}, MESSAGES[1]]}},
        {"$rewindTo": "g1"},
    ]
    document = json.dumps(header | {"messages": MESSAGES}, indent=2)
    path.write_text(document if form == "json" else "\n".join(map(json.dumps, records)))
    return header["sessionId"], path


@pytest.mark.parametrize("form", ["json", "jsonl"])
def test_a_chat_is_found_metered_once_and_swept(project, form):
    session, path = install(project, form)
    install(project, form, root=f"{project.root}-2")
    assert [found["id"] for found in project.json("sessions")["sessions"]] == [session]
    account = project.json("show", session)
    assert account["tokens"] == {
        "input": 60_005,
        "cache_write": 0,
        "cache_read": 40_000,
        "output": 10_000,
    }
    assert account["cost_usd"] == pytest.approx(0.18, abs=0.001)
    assert (account["calls"], account["diagnostics"]) == ({"failed": 1, "rejected": 1, "ok": 1}, [])
    (turn,) = account["turns"]
    assert RULE in path.read_text().split("\n")[turn["line"] - 1]
    swept = project.json("sweep", "--session", session)
    assert (swept["horizon"][0]["visible"], swept["candidates"][0]["claim"]) == (1, RULE)


def test_usage_with_no_turns_is_a_warning(project):
    _, path = install(project, "json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"messages": [REPLY]}))
    (warning,) = project.json("sessions")["diagnostics"]
    assert (warning["path"], "no turn" in warning["message"]) == (str(path), True)


def test_a_damaged_line_costs_only_itself(project):
    session, path = install(project, "jsonl")
    lines = path.read_text().split("\n")
    path.write_text("\n".join([*lines[:2], '{"id": "u', *lines[2:]]))
    account = project.json("show", session)
    assert [turn["text"] for turn in account["turns"]] == [RULE]
    assert [problem["line"] for problem in account["diagnostics"]] == [3]


def shown(project, *messages, indent=2):
    session, path = install(project, "json")
    chat = json.loads(path.read_text()) | {"messages": messages}
    path.write_text(json.dumps(chat, indent=indent))
    return project.json("show", session)


def test_null_counts_an_empty_error_and_a_cancelled_request(project):
    failed = shell("make", "Output: no rule for all\nError: (none)\nExit Code: 2")
    reply = REPLY | {"tokens": USAGE | {"thoughts": None}, "toolCalls": [failed]}
    account = shown(project, MESSAGES[0], reply, message("i", "info", "Request cancelled."))
    assert account["tokens"]["output"] == 1_000
    assert account["waste"][0]["item"].endswith("no rule for all")
    assert "Outcome: you interrupted it" in account["reflection"]


def test_a_chat_on_one_line_has_no_span_for_a_loop(project):
    first, second = message("u1", "user", "It is broken"), message("u2", "user", "Still broken")
    account = shown(project, first, REPLY, second, REPLY | {"id": "g2"}, indent=None)
    assert [row["cause"] for row in account["waste"]] == ["none"]


def chat(project, *records, name="session-2025-12-01T12-00-0a1b2c3d.jsonl"):
    digest = hashlib.sha256(str(project.root).encode()).hexdigest()
    header = {"sessionId": "0a1b2c3d", "projectHash": digest}
    path = project.home / ".gemini/tmp/harbour/chats" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [header | {"messages": records}] if name.endswith(".json") else [header, *records]
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def turns_of(project, *fields):
    turns = project.json("show", "0a1b2c3d")["turns"]
    return [tuple(turn[field] for field in fields) for turn in turns]


def test_hooks_and_the_harness_are_taken_out_of_prompts_and_results(project):
    def hook(text):
        return f"<hook_context>{text}</hook_context>"

    result = "Output: no such table\nExit Code: 3\nProcess Group PGID: 7"
    blocked = shell("git tag", "Tool execution blocked: Not that.", "error")
    calls = [
        shell("load", f"<untrusted_context>\n{result}\n</untrusted_context>\n\n{hook('Migrate.')}"),
        shell("cat log", "Output: Exit Code: 1\nExit Code: 2\nends here\nProcess Group PGID: 8"),
        blocked,
    ]
    prompt = [{"text": f"{hook('Hello.')}\n\nLoad it."}, {"text": hook("a &lt; b")}]
    reply = REPLY | {"toolCalls": calls}
    chat(project, message("u", "user", prompt, displayContent=prompt[:1]), reply, reply)
    account = project.json("show", "0a1b2c3d")
    assert turns_of(project, "kind", "text") == [("headless", "Load it.")]
    assert account["calls"] == {"failed": 1, "ok": 1, "denied": 1}
    assert any(row["item"].endswith("failed: no such table") for row in account["waste"])
    assert [(each["event"], each["text"]) for each in account["hooks"]] == [
        ("SessionStart", "Hello."),
        ("UserPromptSubmit", "a < b"),
        ("PostToolUse", "Migrate."),
    ]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        (None, "prompt"),
        ("damaged", "prompt"),
        ('[{"sessionId": "0a1b2c3d", "message": "/help"}]', "headless"),
        ('[{"sessionId": "0a1b2c3d", "message": "Load  @a.csv it."}]', "prompt"),
        ('[{"sessionId": "another", "message": "Load it."}]', "prompt"),
        ('[{"sessionId": "another", "message": "Hello."}]', "headless"),
        ("", "headless"),
    ],
)
def test_a_prompt_that_the_terminal_did_not_log_is_headless(project, log, kind):
    folder = chat(project, message("u", "user", "Load it.")).parents[1]
    if log is not None:
        (folder / "logs").mkdir()
    if log:
        (folder / "logs.json").write_text(log)
    assert turns_of(project, "kind") == [(kind,)]


def test_a_rewind_takes_back_words_but_not_their_cost(project):
    said = [message(text, "user", text) for text in ("One", "Two", "Three", "Four")]
    back = {"$rewindTo": "Two"}
    expanded = message("c", "user", "Always write GEMINI.md.", displayContent="/init")
    chat(project, *said[:2], REPLY, said[2], back, said[3], back, {"$patch": {"id": "x"}}, expanded)
    assert turns_of(project, "text", "kind", "taken_back") == [
        ("One", "prompt", False),
        ("Two", "prompt", True),
        ("Three", "prompt", True),
        ("Four", "prompt", False),
        ("/init", "command", False),
    ]
    listing = project.json("sessions")
    assert (listing["totals"]["tokens"]["output"], listing["diagnostics"]) == (10_000, [])


@pytest.mark.parametrize("later", ["12-00-0a1b2c3d.jsonl", "13-30-0a1b2c3d.jsonl"])
def test_a_chat_that_goes_on_in_another_file_is_one_session(project, later):
    opening = message("u0", "user", "Add a field."), REPLY
    chat(project, *opening, name="session-2025-12-01T12-00-0a1b2c3d.json")
    project.run("sessions")
    chat(project, *opening, MESSAGES[0], name=f"session-2025-12-01T{later}")
    (session,) = project.json("sessions")["sessions"]
    assert (session["human_turns"], session["tokens"]["output"]) == (2, 10_000)
    assert project.json("sweep", "--session", "0a1b2c3d")["candidates"][0]["claim"] == RULE


def compression(key, removed, *kept):
    return (
        message(f"{key}-summary", "user", "In short: always use metres."),
        message(f"{key}-thanks", "gemini", "Got it. Thanks for the additional context!"),
        *(message(f"{key}-{text}", "user", text) for text in kept),
        {"$patch": {"removeIds": removed}},
    )


def test_compressing_adds_no_turn_and_a_kept_one_can_be_taken_back(project):
    def exchange(key, text):
        return message(key, "user", text), REPLY | {"id": f"{key}-reply"}

    path = chat(
        project,
        *exchange("a", "One"),
        *exchange("b", "Two"),
        *compression("x", ["a", "b"], "Two"),
        *compression("y", ["x-summary", "x-Two"], "Two"),
        {"$rewindTo": "y-Two"},
        message("editor", "user", "Here is the user's editor context as a JSON object."),
        *exchange("c", "One"),
    )
    assert turns_of(project, "text", "taken_back") == [
        ("One", False),
        ("Two", True),
        ("One", False),
    ]
    (files,) = group_into_sessions([sessions.identify(str(path))])
    assert [c.kept_lines for c in sessions.read_session(files).main.only(Compaction)] == [
        (4,),
        (4,),
    ]


@pytest.mark.parametrize(("typed", "taken_back"), [("/quit", False), ("/rewind", True)])
def test_a_request_that_failed_or_was_cancelled_is_not_taken_back(project, typed, taken_back):
    folder = chat(project, *MESSAGES, {"$rewindTo": "u1"}).parents[1]
    log = [{"sessionId": "0a1b2c3d", "message": text} for text in (RULE, typed)]
    (folder / "logs.json").write_text(json.dumps(log))
    assert turns_of(project, "kind", "taken_back") == [("prompt", taken_back)]


@pytest.mark.parametrize(
    ("tool", "error", "outcome"),
    [
        ("mcp_tides_forecast", "The gauge at Dover is offline", "failed"),
        ("web_fetch", "Request failed with status code 503", "failed"),
        ("mcp_tides_forecast", "params must have required property 'port'", "misuse"),
        ("tides", 'Tool "tides" not found. Did you mean "glob"?', "misuse"),
        ("replace", "Failed to edit, 0 occurrences found", "misuse"),
    ],
)
def test_a_servers_own_error_is_no_misuse(tool, error, outcome):
    assert judge(ToolCall(name=tool, status="error"), error) == (outcome, error)
