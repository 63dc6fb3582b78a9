"""Invented transcripts in the shapes that Claude Code 2.1.358 writes."""

import pytest

from reflect_build.agents.claude import speakers
from reflect_build.agents.wrappers import typed_in
from reflect_build.records.session import Call, Notice
from reflect_build.sessions import history
from reflect_build.sessions.library import read_library

RULE = "No, never round tide heights. We always store them as whole millimetres in this project."
ASK = "Add a column for the height."
PREAMBLE = "<system_instruction>\nAlways keep notes in .scratch.\n</system_instruction>\n\n"


def begun(project, name="one", **options):
    t = project.transcript(name, **options)
    t.user(ASK)
    t.say("Added, rounded to a metre.")
    t.add("system", subtype="turn_duration")
    return t


def taken_back(project, t):
    return [turn.text for turn in project.session(t).turns if turn.taken_back]


def cost_state(t, usd, tokens, began=0, **fields):
    used = {t.model: {"inputTokens": tokens, "outputTokens": 0, "costUSD": usd}}
    t.raw({"type": "cost-state", "startTime": began, "modelUsage": used} | fields)


@pytest.mark.parametrize("rewinds", [False, True])
def test_a_rewound_turn_is_paid_for_but_is_no_lesson_or_evidence(project, rewinds):
    t = begun(project)
    before = t.last_uuid
    line = t.user(RULE)
    t.say("Understood.")
    t.user("Show the heights in feet.", parentUuid=before if rewinds else t.last_uuid)
    t.say("Shown.")
    assert len(project.session(t).requests) == 3
    claims = [c["claim"] for c in project.json("sweep")["candidates"]]
    assert any("millimetres" in claim or "round" in claim for claim in claims) != rewinds
    offer = {"claim": RULE, "evidence": [{"line": line, "quote": RULE}]}
    assert any(c["status"] == "proposed" for c in project.sweep(t, offer)) != rewinds


def test_a_rewind_takes_back_all_that_followed_whatever_stands_between(project):
    t = begun(project)
    before = t.last_uuid
    t.user(RULE)
    t.reject("make", "use the other target")
    t.user("And sort them.")
    t.add("attachment", attachment={"type": "date"}, parentUuid=before)
    t.user("<command-name>/model</command-name>")
    t.user("Start again.")
    assert taken_back(project, t)[:3] == [RULE, "use the other target", "And sort them."]
    assert not project.session(t).turns[-1].taken_back


def test_the_first_prompt_can_be_taken_back_and_so_can_the_last(project):
    t = begun(project)
    t.user("Add a row instead.", parentUuid=None)
    t.say("Added.")
    leaf = t.last_uuid
    t.user(RULE)
    t.raw({"type": "last-prompt", "leafUuid": leaf, "rewound": True})
    assert taken_back(project, t) == [ASK, RULE]


def _compaction(t, before):
    t.add("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=before)
    t.user("Go on.")


def _second_terminal(t, before):
    first = t.last_uuid
    t.user("From the other window.", parentUuid=before)
    t.say("Still working.", parentUuid=first)


def _lost_parent(t, _):
    t.user("Go on.", parentUuid=None, turnPosition={"promptIndex": 3})


@pytest.mark.parametrize(
    "fork",
    [
        _compaction,
        _second_terminal,
        _lost_parent,
        lambda t, before: t.user("Go on.", parentUuid="never-written"),
        lambda t, before: t.say("Retried.", parentUuid=before),
        lambda t, before: t.user("<command-name>/exit</command-name>", parentUuid=before),
        lambda t, before: t.raw({"type": "last-prompt", "leafUuid": before}),
    ],
)
def test_other_forks_are_not_rewinds(project, fork):
    t = begun(project)
    before = t.last_uuid
    t.user(RULE)
    t.bash("make")
    fork(t, before)
    assert taken_back(project, t) == []


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (PREAMBLE + ASK, ASK),
        (f"{ASK}\n<environment_details>\nOpen: a.py\n</environment_details>", ASK),
        (f'<app-context v="2">x</app-context><user_query>{ASK}</user_query>', ASK),
        (f"# Files mentioned:\n## a.py\n## My request for Codex:\n{ASK}", ASK),
        (f'<pasted_content id="a">\n{ASK}\n</pasted_content id="a">', ASK),
        ('Why?<pasted_content id="a">\nBoom\n</pasted_content id="a">', "Why?\n```\nBoom\n```"),
        ("<rules>Use tabs.</rules> Go.", None),
        ("<tide-chart>x</tide-chart> is blank", None),
        ("Rename <page_context>x</page_context> in the template", None),
        ("<system_instruction> is never closed in </b> mode", None),
    ],
)
def test_only_a_programs_wrappers_are_stripped(prompt, typed):
    assert typed_in(prompt) == (typed or prompt)


@pytest.mark.parametrize(
    ("prompt", "marks"),
    [
        (f'<scheduled-task name="nightly">\n{RULE}\n</scheduled-task>', {}),
        (f'<cross-session-message from="b">{RULE}</cross-session-message>', {}),
        (RULE, {"turnOrigin": "scheduled"}),
        (RULE, {"scheduledTaskId": "t1"}),
    ],
)
def test_an_automatic_prompt_is_no_turn_and_no_cause_for_a_warning(project, prompt, marks):
    t = project.transcript()
    t.user(prompt, **marks)
    t.say("Done.")
    session = project.session(t)
    assert (session.turns, session.diagnostics) == ([], ())


@pytest.mark.parametrize(("entrypoint", "is_meta"), [("cli", True), ("sdk-cli", False)])
def test_a_message_that_a_program_queued_is_not_the_owners(project, entrypoint, is_meta):
    t = project.transcript()
    t.user(ASK, entrypoint=entrypoint)
    t.queue("enqueue", RULE)
    t.queue("remove")
    queued = {"type": "queued_command", "commandMode": "prompt", "isMeta": is_meta}
    t.add("attachment", attachment=queued | {"prompt": RULE})
    assert RULE not in [turn.text for turn in project.session(t).owner_turns]


def test_the_request_log_is_not_read_and_a_recap_takes_no_time(project):
    t = begun(project)
    plain = project.session(t)
    t.raw({"type": "api-request-blob", "message": t.records[1]["message"] | {"id": "again"}})
    t.raw({"type": "api-request-blob", "message": {"role": "user", "content": {"text": RULE}}})
    t.raw({"type": "call-started", "input": {"command": "make"}})
    t.add("system", after=180, subtype="away_summary", content="Next: sort them.", version="2.2.0")
    session = project.session(t)
    assert (session.turns, session.requests) == (plain.turns, plain.requests)
    assert (session.ended, session.diagnostics, session.unknown) == (plain.ended, (), {})
    assert [notice.text for notice in session.main.only(Notice)] == ["Next: sort them."]
    assert session.version == "2.2.0"


def test_a_settings_refusal_is_not_the_owners(project):
    t = begun(project)
    marks = {"toolDenialKind": "user-rejected", "permissionDecision": {"source": "config"}}
    t.bash("make", "This command requires approval", error=True, **marks)
    assert [call.outcome for call in project.session(t).main.only(Call)] == ["denied"]


@pytest.mark.parametrize(("is_guessed", "usd"), [(False, 7), (True, None)])
def test_recorded_costs_add_up_over_runs_unless_guessed(project, is_guessed, usd):
    t = begun(project, model="claude-future-9")
    cost_state(t, 1, 10_000)
    cost_state(t, 3, 20_000)
    cost_state(t, 4, 5_000, began=1, hasUnknownModelCost=is_guessed)
    assert [request.usd for request in project.session(t).requests] == [pytest.approx(usd)]


def test_a_branchs_recorded_cost_is_for_its_own_requests(project):
    t = begun(project, model="claude-future-9")
    t.records[0]["forkedFrom"] = {"messageUuid": "original"}
    began = t.now.timestamp() * 1000 + 1
    t.user("Go on.")
    t.say("Done.")
    cost_state(t, 2, 10, began=began)
    assert [request.usd for request in project.session(t).requests] == [None, pytest.approx(2)]


@pytest.mark.parametrize("fate", ["kept", "shortened", "deleted"])
def test_history_from_an_earlier_reader_is_mended_and_not_doubled(project, monkeypatch, fate):
    t = project.transcript()
    t.user(PREAMBLE + ASK)
    t.user(f"<scheduled-task>{RULE}</scheduled-task>")
    t.user("Count them.", turnOrigin="scheduled")
    t.say("Done.")
    t.user("Thanks.")
    path = project.install(t)
    with monkeypatch.context() as earlier:
        earlier.setattr(history, "READER", 4)
        earlier.setattr(history, "unwrapped", lambda session: session)
        earlier.setattr(speakers, "typed_in", str.strip)
        earlier.setattr(speakers, "is_automatic", lambda _: False)
        earlier.setattr("reflect_build.agents.claude.transcript.classify_user", _by_text_alone)
        (stored,) = read_library(project.settings()).sessions
        assert len(stored.turns) == 4
    if fate == "shortened":
        t.records.pop()
        project.install(t)
    elif fate == "deleted":
        path.unlink()
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.home / "another release"))
    (session,) = read_library(project.settings()).sessions
    unmarked = ["Count them."] if fate == "deleted" else []
    assert [turn.text for turn in session.turns] == [ASK, *unmarked, "Thanks."]
    assert (len(session.main.events), len(session.requests)) == (5, 1)


def _by_text_alone(record):
    return speakers.classify_blocks(record.blocks)
