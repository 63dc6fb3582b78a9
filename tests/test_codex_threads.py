"""Whose words a Codex thread holds, and how it stays one session."""

import json

import pytest

from tests.rollouts import Rollout

GONE = "No, never use floats for depths. We always store them as integer centimetres."
KEPT = "No, never edit an applied migration. We always add a new migration file in this project."


def turns_of(project, rollout):
    turns = project.json("show", rollout.id)["turns"]
    return [(turn["text"], turn["taken_back"]) for turn in turns]


def prompts_of(project, rollout):
    rollout.install(project.home)
    return [(turn["kind"], turn["text"]) for turn in project.json("show", rollout.id)["turns"]]


def exchange(rollout, text, output):
    rollout.user(text)
    rollout.add("event_msg", type="agent_message", message="Done.")
    rollout.usage(1_000, output=output)


@pytest.fixture
def reverted(project):
    first = Rollout(project.root)
    exchange(first, "Add the depths.", 1)
    second = first.going_back(len(first.records))
    second.total = first.total
    second.records.append(first.records[-1])  # the meter is shown again on opening
    exchange(first, GONE, 20)
    exchange(second, KEPT, 20)
    third = second.going_back(second.first + len(second.records))
    exchange(second, "Rename it.", 300)
    exchange(third, "Ship it.", 4_000)
    return first, [rollout.install(project.home) for rollout in (first, second, third)]


def test_going_back_twice_is_one_session_that_paid_for_everything(project, reverted):
    first, paths = reverted
    for named in ([], ["--transcripts", paths[0]], ["--transcripts", paths[0].parent]):
        (session,) = project.json("sessions", *named)["sessions"]
        assert (session["id"], session["tokens"]["output"]) == (first.id, 4_341)
    assert turns_of(project, first) == [
        ("Add the depths.", False),
        (GONE, True),
        (KEPT, False),
        ("Rename it.", True),
        ("Ship it.", False),
    ]


def test_a_lesson_in_a_later_file_is_verified_and_one_taken_back_is_not_offered(project, reverted):
    swept = project.json("sweep")
    claims = " ".join(c["claim"] for c in swept["candidates"] if c["status"] == "proposed")
    assert ("migration" in claims, "floats" in claims) == (True, False)
    assert swept["horizon"][0]["visible"] == swept["horizon"][0]["recorded"]
    project.run("apply", "all")
    assert project.json("check")["checked"]["evidence_checked"] >= 1


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_history_keeps_whichever_file_is_deleted(project, reverted, lost):
    first, paths = reverted
    before = turns_of(project, first)
    paths[lost].unlink()
    assert turns_of(project, first) == before
    assert project.json("sessions")["totals"]["tokens"]["output"] == 4_341


def test_an_older_version_counts_the_turns_that_it_rolls_back(project):
    rollout = Rollout(project.root)
    for text, back in (("One", 0), ("Two", 0), ("Three", 1), ("Four", 2), ("Five", 0)):
        rollout.user(text)
        rollout.add("event_msg", type="thread_rolled_back", num_turns=back)
    rollout.install(project.home)
    assert [text for text, is_back in turns_of(project, rollout) if not is_back] == ["One", "Five"]


@pytest.mark.parametrize(
    ("header", "marks", "text"),
    [
        ({"thread_source": "automation"}, None, "Check the gauges."),
        ({}, {"turn_trigger": "automation_heartbeat_scheduled"}, "Check the gauges."),
        ({}, {"parent_turn_id": "another"}, "Check the gauges."),
        ({}, None, "Automation: Gauges\nAutomation ID: gauges\n\nCheck them."),
        ({}, None, "<heartbeat>\n<instructions>Check them.</instructions></heartbeat>"),
        ({}, None, "<codex_delegation><input>Check them.</input></codex_delegation>"),
    ],
)
def test_only_the_opening_of_a_programs_turn_is_not_the_owners(project, header, marks, text):
    rollout = Rollout(project.root, **header)
    rollout.add("event_msg", type="task_started", turn_attribution=marks)
    rollout.user(text)
    rollout.user("Skip the north one.")
    rollout.add("event_msg", type="task_started", turn_attribution={"turn_trigger": "goal"})
    rollout.add("event_msg", type="task_started")
    rollout.user("<app-context>On a Mac.</app-context>\n## My request for Codex:\nThanks.")
    assert prompts_of(project, rollout) == [
        ("prompt", "Skip the north one."),
        ("prompt", "Thanks."),
    ]


def test_each_turn_says_whether_it_was_scripted_and_an_answer_loses_its_question(project):
    rollout = Rollout(project.root, source="exec")
    reply = json.dumps([{"question": "Always use feet?", "answer": "Metres"}])
    tag = "send_user_message_question_reply"
    for trigger, text in (("exec", "One"), ("user", "Two"), ("user", f"<{tag}>{reply}</{tag}>")):
        rollout.add("event_msg", type="task_started", turn_attribution={"turn_trigger": trigger})
        rollout.user(text)
    assert prompts_of(project, rollout) == [
        ("headless", "One"),
        ("prompt", "Two"),
        ("answer", "Metres"),
    ]


def test_a_rename_is_followed_after_reading_and_outlives_the_transcript(project):
    rollout = Rollout(project.root)
    rollout.user("Look at the gauges.")
    path, titles = rollout.install(project.home), []
    for name in ("Gauges", "Summer time"):
        with (project.home / ".codex/session_index.jsonl").open("a") as index:
            print(json.dumps({"id": rollout.id, "thread_name": name}), file=index)
        titles.append(project.json("sessions")["sessions"][0]["title"])
    path.unlink()
    titles.append(project.json("sessions")["sessions"][0]["title"])
    assert titles == ["Gauges", "Summer time", "Summer time"]


@pytest.mark.parametrize("original", ["there", "in history", "never read", "unnamed"])
def test_imported_turns_count_once(project, original):
    source = project.transcript()
    source.user("Add the depths.")
    path = project.install(source)
    if original == "in history":
        project.run("sessions")
    copy = Rollout(project.root)
    copy.add("event_msg", type="task_started", turn_id="external-import-turn-1")
    copy.add("event_msg", type="user_message", message="Add the depths.")
    copy.user("Now the tides.")
    copy.install(project.home)
    if original != "unnamed":
        ledger = {"records": [{"source_path": str(path), "imported_thread_id": copy.id}]}
        (project.home / ".codex/external_agent_session_imports.json").write_text(json.dumps(ledger))
    if original in ("in history", "never read"):
        path.unlink()
    counts = [session["human_turns"] for session in project.json("sessions")["sessions"]]
    assert counts == ([2] if original == "never read" else [1, 1])


def test_repeated_lines_and_both_records_of_usage_count_once(project):
    rollout = Rollout(project.root)
    for text, output, has_reading in (("Go", 1, True), ("Compact", 20, False), ("Go", 300, True)):
        rollout.user(text)
        used = {"input_tokens": 1_000, "output_tokens": output}
        rollout.add("token_usage_record", response_id=f"r{output}", usage=used)
        if has_reading:
            rollout.usage(1_000, output=output)
    rollout.records = [*(each for each in rollout.records for _ in range(2)), *rollout.records]
    rollout.install(project.home)
    (session,) = project.json("sessions")["sessions"]
    assert (session["human_turns"], session["tokens"]["output"]) == (3, 321)


def test_only_an_unknown_record_with_words_is_a_warning(project):
    rollout = Rollout(project.root)
    rollout.user("Go")
    rollout.add("window_moved", window=3)
    rollout.add("spoken", role="user", content="Use metres from now on, please.")
    rollout.install(project.home)
    (warning,) = project.json("sessions")["diagnostics"]
    assert "'spoken'" in warning["message"]


def test_an_unknown_event_is_drift_but_one_that_the_other_layer_repeats_is_not(project):
    rollout = Rollout(project.root)
    rollout.user("Go")
    rollout.add("event_msg", type="user_dictation", message="Use metres.")
    rollout.add("event_msg", type="window_moved", window=2)
    rollout.add("event_msg", type="agent_reasoning", text="Metres it is.")
    rollout.add("event_msg", type="web_search_end", query="How long is a fathom in metres?")
    rollout.install(project.home)
    (warning,) = project.json("sessions")["diagnostics"]
    assert warning["message"].startswith("1 record of unknown type 'user_dictation' ")
    drift = project.json("doctor")["agents"]["codex"]["not_understood"]
    assert drift["found"] == {"user_dictation": 1, "window_moved": 1}


def test_an_unknown_item_inside_a_known_record_is_drift_too(project):
    rollout = Rollout(project.root)
    rollout.user("Go")
    for kind in "Dictation", "Plan":
        rollout.add("event_msg", type="item_completed", item={"type": kind, "text": "Use metres."})
    rollout.add("response_item", type="bookmark", n=1)
    rollout.add("response_item", type="reasoning", summary=[{"text": "Metres it is."}])
    rollout.install(project.home)
    (warning,) = project.json("sessions")["diagnostics"]
    assert warning["message"].startswith("1 record of unknown type 'Dictation' ")
    drift = project.json("doctor")["agents"]["codex"]["not_understood"]
    assert drift["found"] == {"Dictation": 1, "bookmark": 1}
