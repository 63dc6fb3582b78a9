"""Codex CLI rollouts become the same records as Claude Code's transcripts."""

import json
import sys
from datetime import timedelta

import pytest

from tests.rollouts import START, Rollout

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LATER = START + timedelta(hours=1)


def shown(project, rollout):
    rollout.install(project.home)
    return project.json("show", rollout.id)


def test_only_this_projects_rollouts_are_found(project):
    for rollout in (Rollout(project.root), Rollout(f"{project.root}-2", LATER)):
        rollout.user("Hello")
        rollout.install(project.home)
    (session,) = project.json("sessions")["sessions"]
    assert (session["harness"], session["project"]) == ("codex", str(project.root))


def test_turns_come_from_both_forms_and_never_from_preambles(project):
    r = Rollout(project.root)
    r.message("developer", "Never use the network.")
    r.message("user", "# AGENTS.md instructions\nAlways use tabs.")
    first = r.user(
        "\n# Files mentioned by the user:\n\n## a.png\n\n## My request for Codex:\nAdd it"
    )
    item = {"type": "UserMessage", "content": [{"type": "text", "text": "Now test it"}]}
    second = r.add("event_msg", type="item_completed", item=item)
    r.add("event_msg", type="user_message", message="Now test it")
    r.user("Implement the plan.")
    account = shown(project, r)
    assert [(t["line"], t["text"]) for t in account["turns"]] == [
        (first, "Add it"),
        (second, "Now test it"),
    ]
    assert account["title"] == "Add it"


def test_usage_counts_each_change_once_with_cache_and_reasoning_inside(project):
    r = Rollout(project.root)
    r.user("Go")
    r.add("event_msg", type="token_count", info=None)
    r.usage(100_000, cached=80_000, output=10_000, reasoning_output_tokens=6_000)
    r.records.append(r.records[-1])
    r.total = 0
    r.user("Again", model="gpt-5.4-mini")
    r.usage(40_000)
    account = shown(project, r)
    assert account["tokens"] == {
        "input": 60_000,
        "cache_write": 0,
        "cache_read": 80_000,
        "output": 10_000,
    }
    assert account["cost_usd"] == pytest.approx(0.05 + 0.02 + 0.15 + 0.03)


@pytest.mark.parametrize("turn_ids", [True, False])
@pytest.mark.parametrize("parent_kept", [True, False])
@pytest.mark.parametrize("as_subagent", [True, False])
def test_a_fork_does_not_bill_its_parent_again(project, turn_ids, parent_kept, as_subagent):
    parent = Rollout(project.root, turn_ids=turn_ids)
    parent.user("Begin")
    parent.usage(100)
    spawned = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}}
    child = Rollout(
        project.root, LATER, turn_ids, **spawned if as_subagent else {"forked_from_id": parent.id}
    )
    child.replay(parent)
    child.user("Go on")
    child.usage(50)
    for rollout in (child, parent)[: 1 + parent_kept]:
        rollout.install(project.home)
    listing = project.json("sessions")
    assert listing["totals"]["tokens"]["input"] == 50 + 100 * parent_kept
    assert sum(s["human_turns"] for s in listing["sessions"]) == parent_kept + (not as_subagent)
    assert len(listing["sessions"]) == 1 + (parent_kept and not as_subagent)


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Chunk ID: a\nProcess exited with code 0\nOutput:\nExit code: 1 is in the docs", "ok"),
        ("Chunk ID: a\nProcess running with session ID 7\nOutput:\n", "ok"),
        ("Chunk ID: a\nProcess exited with code 2\nOutput:\nno such file", "failed"),
        ("Exit code: 1\nWall time: 0.1 seconds\nOutput:\n", "failed"),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), "failed"),
        ([{"text": "Script failed\nOutput:\n"}, {"text": "boom"}], "failed"),
        ("apply_patch verification failed: no match", "misuse"),
        ("exec command rejected by user", "rejected"),
        ("aborted by user after 3.0s", "interrupted"),
    ],
)
def test_outcomes_are_read_from_the_text(project, output, outcome):
    r = Rollout(project.root)
    r.user("Go")
    r.call("make", output)
    r.usage(1_000_000, cached=1_000_000)
    account = shown(project, r)
    assert account["calls"] == {outcome: 1}
    assert account["waste"][0]["usd"] == (None if outcome == "ok" else account["cost_usd"])


def test_the_oldest_format_is_read_and_unmetered(project):
    r = Rollout(project.root)
    context = f"<environment_context><cwd>{project.root}</cwd></environment_context>"
    r.records = [
        {"id": r.id, "instructions": None},
        {"record_type": "state"},
        *(
            {"type": "message", "role": "user", "content": [{"text": t}]}
            for t in (context, "Fix it")
        ),
    ]
    account = shown(project, r)
    assert ([t["text"] for t in account["turns"]], account["cost_usd"]) == (["Fix it"], None)
    assert account["diagnostics"] == []


def test_usage_with_no_turns_is_a_warning(project):
    r = Rollout(project.root)
    r.usage(100)
    assert "usage but no turns" in shown(project, r)["diagnostics"][0]["message"]


def test_a_nonce_finds_a_rollout_and_prompts_kept_by_compaction_stay_visible(project):
    r = Rollout(project.root)
    for prompt in ("Lost", "Kept"):
        r.user(prompt)
    r.add("compacted", replacement_history=[{"type": "message", "content": [{"text": "Kept"}]}])
    r.user("Reflect")
    r.call("reflect-build nonce", "Exit code: 0\nOutput:\nreflect-nonce-0123")
    r.install(project.home)
    (horizon,) = project.json("sweep", "--nonce", "reflect-nonce-0123")["horizon"]
    assert horizon == {"session": r.id, "control": "nonce", "visible": 2, "recorded": 3}


def test_a_rollout_that_codex_has_compressed_is_the_same_session(project):
    rollout = Rollout(project.root)
    line = rollout.user("Use pnpm for installs.")
    rollout.usage(1_000, output=50)
    plain = rollout.install(project.home)
    offers = json.dumps([{"kind": "context", "claim": "Use pnpm.", "evidence": [{"line": line}]}])
    project.run("sweep", "--reflector", "none", "--candidates", "-", stdin=offers)
    project.run("apply", "1")
    (packed := plain.with_suffix(".jsonl.zst")).write_bytes(zstd.compress(plain.read_bytes()))
    assert [each["path"] for each in project.json("sessions")["sessions"]] == [str(plain)]
    plain.unlink()
    for named in ([], ["--transcripts", packed.parent]):
        (session,) = project.json("sessions", *named)["sessions"]
        assert (session["path"], session["tokens"]["output"]) == (str(packed), 50)
    assert project.json("check")["checked"]["evidence_checked"] == 1
    packed.write_bytes(b"Not an archive")
    assert "cannot be read" in project.run("sessions", "--transcripts", packed, status=1).stderr
