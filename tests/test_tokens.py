"""Each response is counted once, and priced as its vendor lists it."""

import copy
from datetime import UTC, datetime

import pytest

from tests.transcripts import Transcript, tokens

HOURLY = {"cache_creation": {"ephemeral_1h_input_tokens": 400_000}}


def totals(project, *flags):
    return project.json("sessions", *flags)["totals"]


def counts(plain=0, write=0, read=0, output=0):
    return {"input": plain, "cache_write": write, "cache_read": read, "output": output}


def test_a_split_response_counts_once_at_its_largest_output(project):
    t = project.transcript()
    t.say("Thinking", usage=tokens(10, 20, 30, 3), message_id="m", stop=None)
    t.user("An aside")
    t.say("Done", usage=tokens(10, 20, 30, 159), message_id="m")
    t.say("Cut short", usage=tokens(output=1), stop=None)
    project.install(t)
    result = totals(project)
    assert result["tokens"] == counts(10, 20, 30, 160)
    assert (result["responses"], result["unfinished_responses"]) == (2, 1)


@pytest.mark.parametrize(
    ("model", "usage", "day", "usd"),
    [
        ("claude-opus-4-5-20251101", tokens(10**6, 10**6, 10**6, 10**6), 1, 5 + 6.25 + 0.5 + 25),
        ("claude-opus-4-5", tokens(write=10**6, **HOURLY), 1, 0.6 * 6.25 + 0.4 * 10),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", tokens(10**6), 1, 1),
        ("claude-sonnet-4-20250514", tokens(read=200_000), 1, 0.06),
        ("claude-sonnet-4-20250514", tokens(10, 0, 200_000, 1000), 1, 0.00006 + 0.12 + 0.0225),
        ("claude-sonnet-4-6", tokens(300_000), 1, 1.8),
        ("claude-sonnet-4-6", tokens(300_000), 20, 0.9),
        ("claude-opus-4-8", tokens(10**6, speed="fast"), 1, 10),
        ("claude-opus-4-5-mini", tokens(10**6), 1, None),
    ],
)
def test_list_prices(project, model, usage, day, usd):
    t = project.transcript(model=model, start=datetime(2026, 3, day, tzinfo=UTC))
    t.say("Hello", usage=usage)
    project.install(t)
    assert totals(project)["cost_usd"] == (usd and pytest.approx(usd))


def test_an_unknown_model_makes_the_total_partial_until_it_is_given_a_price(project):
    t = project.transcript(model="claude-haiku-4-5")
    t.say("Known", usage=tokens(10**6))
    t.model = "house-model"
    t.say("Unknown", usage=tokens(10**6, read=10**6))
    project.install(t)
    assert "$1.00 (partial)" in project.run("sessions").stdout
    (project.root / "reflect.toml").write_text("[prices.house-model]\ninput = 2\noutput = 8\n")
    assert totals(project)["cost_usd"] == pytest.approx(3.2)


def test_advisors_are_added_and_synthetic_replies_are_not(project):
    t = project.transcript(model="claude-haiku-4-5")
    advisor = tokens(10**6, type="advisor_message", model="claude-opus-4-5")
    t.say("Advised", usage=tokens(10**6, iterations=[tokens(10**6, type="message"), advisor]))
    t.model = "<synthetic>"
    t.say("No response requested.", usage=tokens())
    project.install(t)
    result = totals(project)
    assert (result["cost_usd"], result["unpriced_models"]) == (pytest.approx(6), [])


@pytest.mark.parametrize("layout", ["inline", "flat", "nested"])
def test_sub_agents_count_towards_their_parent(project, layout):
    t = project.transcript()
    t.user("Survey the code")
    report = {"agentId": "a1", "totalTokens": 999, "usage": tokens(999)}
    t.call("Task", {"prompt": "Survey"}, "Surveyed", usage=tokens(1), toolUseResult=report)
    agent = t.subagent("a1")
    agent.user("Survey")
    agent.say("Surveyed", usage=tokens(100))
    if layout == "inline":
        t.records += agent.records
    path = project.install(t)
    if layout != "inline":
        folder = path.parent if layout == "flat" else path.with_suffix("") / "subagents"
        agent.write(folder, "agent-a1.jsonl")
    for flags in ((), ("--transcripts", path)):
        (session,) = project.json("sessions", *flags)["sessions"]
        assert (session["tokens"]["input"], session["human_turns"]) == (101, 1)


def test_a_response_seen_only_in_progress_records_is_reported(project):
    t = project.transcript()
    t.user("Begin")
    t.say("Delegating", usage=tokens(1))
    embedded = {"message": {"id": "m2", "model": t.model, "usage": tokens(50)}}
    line = t.add("progress", data={"type": "agent_progress", "message": embedded})
    project.install(t)
    listing = project.json("sessions")
    assert listing["totals"]["tokens"]["input"] == 1
    assert [problem["line"] for problem in listing["diagnostics"]] == [line]


@pytest.mark.parametrize("fresh_ids", [False, True])
def test_replayed_history_counts_once_in_any_order(project, fresh_ids):
    original = project.transcript("original")
    original.user("Begin")
    original.say("Begun", usage=tokens(100))
    fork = Transcript(project.root, "fork", start=original.now)
    for record in copy.deepcopy(original.records):
        link = {"forkedFrom": {"messageUuid": record["uuid"]}, "uuid": f"new-{record['uuid']}"}
        fork.raw(record | {"sessionId": fork.id} | (link if fresh_ids else {}))
    fork.user("Go further")
    fork.say("Gone", usage=tokens(50))
    paths = project.install(original), project.install(fork)
    for first, second in (paths, paths[::-1]):
        listing = project.json("sessions", "--transcripts", first, "--transcripts", second)
        shares = {s["id"]: (s["tokens"]["input"], s["human_turns"]) for s in listing["sessions"]}
        assert shares == {original.id: (100, 1), fork.id: (50, 1)}
        assert listing["totals"]["tokens"] == counts(150)


def test_records_written_twice_in_one_file_count_once(project):
    t = project.transcript()
    t.user("Begin")
    t.bash("ls", usage=tokens(7))
    t.records *= 2
    project.install(t)
    shown = project.json("show", t.id)
    assert (shown["tokens"], len(shown["turns"]), shown["calls"]) == (counts(7), 1, {"ok": 1})
