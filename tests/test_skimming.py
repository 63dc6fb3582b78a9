"""A large backlog is only skimmed for a listing, which must be the one that a full read gives."""

import json

import pytest

from reflect_build.records.session import OWN_PROMPT
from reflect_build.sessions import shelf
from tests.transcripts import Transcript, tokens

pytestmark = pytest.mark.slow

NOTE = "only skimmed"


@pytest.fixture
def compare(project, monkeypatch):
    def compare(*flags):
        with monkeypatch.context() as patch:
            patch.setattr(shelf, "SKIMMED_FROM_BYTES", 0)
            cold, warm = (project.run("sessions", "--json", *flags) for _ in range(2))
        assert not project.settings().history.exists()
        monkeypatch.setattr(shelf, "SKIMMED_FROM_BYTES", 10**12)
        full = project.run("sessions", "--json", *flags)
        assert NOTE in cold.stderr
        assert NOTE not in full.stderr
        assert json.loads(cold.stdout) == json.loads(warm.stdout) == json.loads(full.stdout)
        return json.loads(full.stdout)

    return compare


def worked(transcript, prompt="Fix the checkout total"):
    transcript.user(prompt)
    transcript.say("Looking.")
    transcript.bash("ls", "a\nb")
    transcript.fail("make", "no rule")
    transcript.reject("npm i", "use pnpm")
    transcript.edit("cart.py")
    return transcript


def resumed(original, name, **fields):
    copy = Transcript(original.cwd, name, start=original.now)
    copy.records = [record | {"sessionId": copy.id} | fields for record in original.records]
    return copy


def test_every_kind_of_turn(project, compare):
    t = worked(project.transcript())
    t.user("<command-name>/model</command-name><command-args>opus</command-args>")
    t.user("<bash-input>git status</bash-input>")
    t.user("Base directory for this skill: /skills", isMeta=True)
    t.add("system", subtype="local_command", content="<command-name>/cost</command-name>")
    answers = {"answers": {"Which?": "The second"}}
    t.call("AskUserQuestion", {}, "answered", toolUseResult=answers)
    t.queue("enqueue", "and the tax")
    t.bash("sleep 1")
    t.queue("remove")
    t.queue("enqueue", "then deploy")
    t.queue("dequeue")
    t.user("then deploy")
    queued = {"type": "queued_command", "prompt": "not on Friday", "commandMode": "prompt"}
    t.add("attachment", attachment=queued)
    project.install(t)
    (session,) = compare()["sessions"]
    counts = {"prompt": 2, "rejection": 1, "command": 2, "shell": 1, "answer": 1, "queued": 2}
    assert session["turn_counts"] == counts


ENDINGS = {
    "a reply": lambda t: t.say("Done."),
    "a result": lambda t: t.bash("ls"),
    "a failure": lambda t: t.fail("ls", "no"),
    "thinking": lambda t: t.respond({"type": "thinking", "thinking": "Hm."}),
    "a blank continuation": lambda t: [t.say(text, message_id="m") for text in ("A", " \n" * 40)],
    "bare text": lambda t: t.respond("Done."),
    "progress": lambda t: t.add("progress", data={"message": {"message": {"id": "unseen"}}}),
    "a duration": lambda t: t.add("system", subtype="turn_duration"),
    "a compaction": lambda t: t.add("system", subtype="compact_boundary"),
    "an API error": lambda t: t.say("Overloaded", isApiErrorMessage=True),
    "a hook's error": lambda t: t.add("attachment", attachment={"type": "hook_non_blocking_error"}),
    "a reminder": lambda t: t.add("attachment", attachment={"type": "task_reminder"}),
    "another zone": lambda t: t.say("Done.", timestamp="2031-01-01T00:00:00-08:00"),
    "Unix time": lambda t: t.say("Done.", timestamp=1_900_000_000),
    "no time": lambda t: t.say("Done.", timestamp="Z"),
    "a repeated record": lambda t: t.raw(t.records[3] | {"timestamp": "2031-01-01T00:00:00Z"}),
    "a second result": lambda t: t.user(t.records[3]["message"]["content"]),
    "an unknown type": lambda t: t.add("hologram"),
    "a field of the wrong type": lambda t: t.say("Done.", cwd=5),
    "a negative count": lambda t: t.say("Done.", usage=tokens(output=-1)),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_whatever_a_session_ends_with(project, compare, ending):
    t = worked(project.transcript())
    ENDINGS[ending](t)
    project.install(t)
    compare()


def test_a_response_over_several_lines_with_an_advisor(project, compare):
    t = project.transcript()
    t.user("Go")
    advice = tokens(7, output=9, type="advisor_message", model="claude-opus-4-6")
    t.say("A", message_id="m", stop=None, usage=tokens(5, output=1))
    t.say("B", message_id="m", usage=tokens(5, output=50, iterations=[advice]))
    t.say("C", message_id="m", stop=None, usage=tokens(5, output=2))
    project.install(t)
    assert compare()["totals"]["tokens"]["output"] == 59


def test_sub_agents_in_files_inline_and_orphaned(project, compare):
    t = worked(project.transcript())
    inline = worked(t.subagent("in"), "Look at the cart")
    t.records += inline.records
    path = project.install(t)
    worked(t.subagent("a1"), "Search").write(path.with_suffix("") / "subagents", "agent-a1.jsonl")
    recap = resumed(t, "one", isSidechain=True)
    recap.say("A summary.")
    recap.write(path.parent, "agent-acompact-1.jsonl")
    worked(project.transcript("gone").subagent("a2")).write(path.parent, "agent-a2.jsonl")
    assert len(compare()["sessions"]) == 2


@pytest.mark.parametrize("is_fork", [False, True])
def test_a_resumed_session_is_listed_with_only_its_own_part(project, compare, is_fork):
    first = worked(project.transcript())
    second = resumed(first, "two")
    for n, record in enumerate(second.records if is_fork else ()):
        record |= {"forkedFrom": {"messageUuid": record["uuid"]}, "uuid": f"fork-{n}"}
    second.wait(600)
    worked(second, "Now the invoices")
    for each in (first, second, resumed(first, "nothing new")):
        project.install(each)
    titles = {session["title"] for session in compare()["sessions"]}
    assert titles == {"Fix the checkout total", "Now the invoices"}


@pytest.mark.parametrize(
    "prompt",
    [
        "Use the key sk-ant-" + "a1" * 300 + " to deploy",
        "Align" + " " * 500 + "these columns " * 60,
        "A long brief.\n" * 3_000,
    ],
    ids=["secret", "white space", "long"],
)
def test_titles(project, compare, prompt):
    t = project.transcript()
    t.user("<command-name>/clear</command-name>")
    project.install(worked(t, prompt))
    compare()
    assert b"a1a1" not in b"".join(f.read_bytes() for f in project.settings().cache.iterdir())


def test_bad_lines_are_reported_alike(project, compare):
    path = project.install(worked(worked(project.transcript()), "Caf\u00e9 again"))
    lines = path.read_bytes().splitlines(keepends=True)
    lines[1] = lines[1].replace(b"Looking.", b"\\ud83d")
    lines[2:4] = [lines[2].rstrip() + lines[3], b"\n", b"not JSON\n", b"[1]\n", b"\0\0\n"]
    path.write_bytes(b"".join(lines).replace(b"\xc3\xa9", b"\xe9")[:-20])
    assert len(compare()["diagnostics"]) == 4


def test_a_transcript_saved_as_utf_16(project, compare):
    path = project.install(worked(project.transcript()))
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-16")
    assert compare()["totals"]["responses"] == 5


@pytest.mark.parametrize("folder", ["samples", "working"])
def test_real_transcripts(compare, shared_data, folder):
    assert compare("--transcripts", shared_data / folder)["sessions"]


def test_a_new_attachment_or_system_record_is_drift_only_with_a_prompt_or_usage(project, compare):
    t = worked(project.transcript())
    t.add("attachment", attachment={"type": "tip", "content": "Press tab to take the suggestion."})
    t.add("system", subtype="weather", content="It is raining in the data centre.")
    t.add("attachment", attachment={"type": "dictated", "prompt": "Use metres."})
    t.add("system", subtype="side_request", usage={"output_tokens": 9})
    project.install(t)
    (warning,) = compare()["diagnostics"]
    kinds = "'attachment/dictated', 'system/side_request'"
    assert warning["message"].startswith(f"2 records of unknown type {kinds} skipped")


def test_lines_keep_their_numbers_across_batches(project, compare):
    t = project.transcript()
    t.user("Read the logs")
    for _ in range(3):
        t.bash("cat log", "x" * 700_000)
    t.reject("rm log", "keep the log")
    t.raw({"type": "hologram", "text": "Hello"})
    project.install(t)
    listing = compare()
    assert [each["line"] for each in listing["diagnostics"]] == [len(t.records)]
    assert listing["sessions"][0]["turn_counts"] == {"prompt": 1, "rejection": 1}


@pytest.mark.parametrize(
    ("name", "title"), [("Mend the cart", "Mend the cart"), ("Hello", "Fix the checkout total")]
)
def test_a_given_name_is_the_title_only_if_it_names_work(project, compare, name, title):
    t = project.transcript()
    t.user("hi")
    worked(t).raw({"type": "custom-title", "customTitle": name, "sessionId": t.id})
    project.install(t)
    assert [session["title"] for session in compare()["sessions"]] == [title]


def test_our_own_run_is_left_out_even_if_it_was_given_a_name(project, compare):
    ours = worked(project.transcript("ours"), f"{OWN_PROMPT} Find the lessons.")
    ours.raw({"type": "ai-title", "aiTitle": "Finding lessons", "sessionId": ours.id})
    project.install(ours)
    project.install(worked(project.transcript()))
    assert [session["title"] for session in compare()["sessions"]] == ["Fix the checkout total"]
