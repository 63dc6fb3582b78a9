"""Each agent's transcript reads as a conversation."""

import json
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests import test_gemini as gemini
from tests import test_opencode as opencode
from tests.conftest import time_zone
from tests.rollouts import Rollout
from tests.sites import broken_links, content_of, files_holding
from tests.test_browser import HOSTILE, browser, visiting  # noqa: F401
from tests.test_copilot import Log

pytestmark = pytest.mark.slow

PICTURE = {"type": "image", "source": {"type": "base64", "data": "iVBORw0KGgo="}}
QUESTIONS = [{"id": "q", "question": "Round?", "options": [{"label": "Up"}, {"label": "Down"}]}]
LESSON = (
    "From this project's approved lessons, in case they apply:\n[lesson 0123456789ab] Use `pnpm`."
)
LONG = "".join(f"+line {n}\n" for n in range(700))
PATCH = (
    f"*** Begin Patch\n*** Add File: a.py\n{LONG}*** Update File: b.py\n*** Move to: c.py\n"
    f"@@\n-old\n+new\n*** Add File: d.py\n{LONG}*** End Patch"
)


def transcript(project):
    project.run("site")
    assert broken_links(project.site) == []
    (file,) = (project.site / "transcripts").glob("*.html")
    return content_of(file)


def texts(page, selector):
    return [" ".join(each.get_text(" ").split()) for each in page.select(selector)]


def assert_reads_as_a_conversation(page):
    assert texts(page, ".rb-owner .rb-image") == ["Image 1", "Image 2"]
    assert texts(page, "summary .rb-image") == ["Image"]
    assert texts(page, ".rb-question") == ["Round?"]
    assert texts(page, ".rb-question + ul li") == ["○ Up", "● Down your answer"]
    assert texts(page, "[data-state=done] div") == ["Add tax"]
    assert [raw for raw in ('":', "***", "</", "[lesson") if raw in page.text] == []


def assert_shows_the_lesson(page):
    assert texts(page, ".rb-lesson code") == ["pnpm"]


def test_claude_code(project):
    t = project.transcript()
    t.user([PICTURE, PICTURE, {"type": "text", "text": "Why so?"}])
    hook = {"type": "hook_additional_context", "hookEvent": "UserPromptSubmit", "content": [LESSON]}
    t.add("attachment", attachment=hook)
    t.call("mcp__web__shot", {"clip": {"x": 1}}, [PICTURE])
    answers = {"answers": {"Round?": "Down"}}
    t.call("AskUserQuestion", {"questions": QUESTIONS}, "Answered.", toolUseResult=answers)
    t.call("TodoWrite", {"todos": [{"content": "Add tax", "status": "completed"}]})
    steps = "\n".join(f"- step {n}" for n in range(500))
    t.call("ExitPlanMode", {"plan": f"# Tax\n{steps}"}, "User has approved your plan. Go on.")
    t.call("TaskCreate", {"subject": "Tips"}, "Task #4 created successfully: Tips")
    t.call("TaskUpdate", {"taskId": "4", "status": "completed"})
    refusal = "PreToolUse:Bash hook error: [guard 0123456789ab] Never push."
    t.bash("git push", refusal, error=True)
    report = f"<summary>Audit done</summary>\n<result>{steps.replace('step', 'fault')}</result>"
    t.queue("enqueue", f"<task-notification>\n{report}\n</task-notification>")
    t.queue("remove")
    project.install(t)
    page = transcript(project)
    assert_reads_as_a_conversation(page)
    assert_shows_the_lesson(page)
    assert {"step 250", "fault 250"} <= set(texts(page, ".rb-card li"))
    assert {"Plan: Tax", "Done: Tips", "Report: Audit done"} <= set(texts(page, "summary"))
    assert texts(page, ".rb-transcript > .rb-lesson")[1] == "A guard refused that call Never push."
    assert project.session(t).turns[0].text == "Why so?"


def test_codex(project):
    rollout = Rollout(project.root)

    def call(name, given, output):
        sent = given if isinstance(given, str) else json.dumps(given)
        key = f"call_{len(rollout.records)}"
        rollout.add("response_item", type="function_call", name=name, arguments=sent, call_id=key)
        rollout.add("response_item", type="function_call_output", call_id=key, output=output)

    rollout.add("event_msg", type="user_message", message="Why?", images=["a"], local_images=["b"])
    marks = {"content_item_kinds": ["hooks.additional_context"]}
    hook = {"content": [{"text": LESSON}], "internal_chat_message_metadata_passthrough": marks}
    rollout.add("response_item", type="message", role="developer", **hook)
    call("shot", {}, [{"type": "input_image", "image_url": "data:"}])
    call("request_user_input", {"questions": QUESTIONS}, '{"answers":{"q":{"answers":["Down"]}}}')
    call("update_plan", {"plan": [{"step": "Add tax", "status": "completed"}]}, "Plan updated")
    rollout.add("event_msg", type="item_completed", item={"type": "Plan", "text": "# Tips"})
    call("apply_patch", PATCH, "Success.")
    call("shell", {"command": ["apply_patch", PATCH.replace("new", "it's")]}, "Success.")
    status = json.dumps({"status": {"completed": "A **fault**.\n\n" * 300}})
    rollout.message("user", f"<subagent_notification>\n{status}\n</subagent_notification>")
    rollout.install(project.home)
    page = transcript(project)
    assert_reads_as_a_conversation(page)
    assert_shows_the_lesson(page)
    assert texts(page, ".rb-reply h6") == ["Tips"]
    assert texts(page, ".rb-added") == ["+700", "+1", "+0", "+700", "+1401"]
    assert "+it's" in texts(page, "ins")
    assert texts(page, ".rb-card strong") == ["fault"] * 300


def test_gemini_cli(project):
    def call(name, given, output, *more):
        result = [{"functionResponse": {"response": {"output": output}}}, *more]
        return {"id": name, "name": name, "args": given, "result": result, "status": "success"}

    picture = {"inlineData": {"mimeType": "image/png", "data": "AA=="}}
    calls = [
        call("shot", {}, "Taken.", picture),
        call("ask_user", {"questions": QUESTIONS}, '{"answers":{"0":"Down"}}'),
        call("write_todos", {"todos": [{"description": "Add tax", "status": "completed"}]}, "Ok"),
        call(
            "run_shell_command", {"command": "npm i"}, f"Up\n<hook_context>{LESSON}</hook_context>"
        ),
    ]
    asked = gemini.message("u", "user", [{"text": "Why?"}, picture, picture])
    _, path = gemini.install(project, "json")
    messages = {"messages": [asked, gemini.REPLY | {"toolCalls": calls}]}
    path.write_text(json.dumps(json.loads(path.read_text()) | messages, indent=2))
    page = transcript(project)
    assert_reads_as_a_conversation(page)
    assert_shows_the_lesson(page)


def test_opencode(project):
    database, picture = opencode.Database(project), {"type": "file", "mime": "image/png"}
    database.user("Why?", picture, picture)
    shot = opencode.tool("shot", {}, "Taken.")
    shot["state"]["attachments"] = [picture]
    database.agent(
        shot,
        opencode.tool("question", {"questions": QUESTIONS}, "Answered.", answers=[["Down"]]),
        opencode.tool("todowrite", {"todos": [{"content": "Add tax", "status": "completed"}]}),
        opencode.tool("bash", {"command": "npm i"}, f"Up\n\n{LESSON}"),
        opencode.tool("apply_patch", {"patchText": PATCH}),
    )
    page = transcript(project)
    database.sql.close()
    assert_reads_as_a_conversation(page)
    assert_shows_the_lesson(page)
    assert texts(page, ".rb-call > summary")[-1] == "apply_patch: a.py and 2 more files +1401 −1"
    assert "Moved b.py to c.py +1 −1" in texts(page, ".rb-diff i")


def test_copilot_cli(project):
    log, picture = Log(project), {"type": "blob", "mimeType": "image/png"}
    log.user("Why?", attachments=[picture, {"path": "a.PNG"}, {"path": "image.py"}])
    log.call("shot", {}, result={"content": "Taken.", "binaryResultsForLlm": [picture]})
    log.call("ask_user", {"question": "Round?", "choices": ["Up", "Down"]}, "User selected: Down")
    log.call("update_todo", {"todos": "- [x] Add tax\n- [ ] Add tips"})
    log.add("system.notification", content="<system_notification>\nEnded.\n</system_notification>")
    log.call("exit_plan_mode", {"summary": "# Tips\n- Round up"})
    page = transcript(project)
    assert_reads_as_a_conversation(page)
    assert "Plan: Tips" in texts(page, "summary")
    assert texts(page, ".rb-card .rb-reply li") == ["Round up"]


def test_a_cut_diff_keeps_its_counts_and_shows_a_change_from_its_middle(project):
    t, old = project.transcript(), LONG.replace("+", "")
    t.user("Edit")
    t.edit("a.py", old, old.replace("line 350\n", "halfway\nthere\n"))
    t.call("Write", {"file_path": "b.py", "content": old})
    t.edit("c.py", old, old.upper())
    project.install(t)
    page = transcript(project)
    assert texts(page, "summary span") == ["+2", "−1", "+700", "−0", "+700", "−700"]
    assert texts(page.select_one(".rb-diff"), "ins, del") == ["-line 350", "+halfway", "+there"]
    assert not any("left out" in line for line in texts(page, "ins, del"))


def test_what_is_newly_kept_is_redacted_and_not_published(project):
    t, key = project.transcript(), "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    words = f"{LONG}quokka {key}\n{LONG[:3000]}"
    t.user("Go")
    t.call("ExitPlanMode", {"plan": words})
    t.edit("a.py", words.replace("quokka", "wombat"), words)
    t.call("Edit", {"input": f"*** Begin Patch\n*** Add File: {key}\n{words}".replace(LONG, "")})
    t.user(f"<task-notification><summary>A</summary><result>{words}</result></task-notification>")
    project.install(t)
    assert transcript(project).text.count("quokka [redacted") == 4
    assert files_holding(project.site, key) == []
    project.run("site", "--public", "--out", project.root / "public")
    assert files_holding(project.root / "public", "quokka") == []


def test_a_teammates_message_is_whole_even_if_it_holds_a_summary(project):
    t = project.transcript()
    t.user("Go")
    words = "Tax is wrong.\n<details><summary>Log</summary></details>"
    t.user(f'<teammate-message teammate_id="bo">\n{words}\n</teammate-message>')
    project.install(t)
    (report,) = texts(transcript(project), ".rb-notice")
    assert "Report: Tax is wrong." in report
    assert "(teammate id: bo)" in report


def test_the_date_is_given_when_the_owners_day_changes(project):
    t = project.transcript(start=datetime(2026, 9, 12, 14, 59, 40, tzinfo=UTC))
    t.user("Go")
    for n in range(10):
        t.bash(f"make {n}")
    t.wait(3 * 86_400)
    t.user("Again")
    project.install(t)
    with time_zone("JST-9"):
        days = texts(transcript(project), ".rb-transcript > .rb-day")
    assert days == [f"{day} September 2026" for day in (12, 13, 16)]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_reader_steps_through_turns_and_failures(browser, project, width):  # noqa: F811
    t = project.transcript()
    for n in range(4):
        t.user(f"Request {n} {HOSTILE}")
        t.say("Working.\n\n" * 30 + "Tax: done\nTips: to do  \nEnd")
        for step in range(5):
            t.bash(f"make {n}{step}", json.dumps({HOSTILE: HOSTILE}), error=step == 2 and n > 0)
    asked = [{"question": HOSTILE, "options": [{"label": HOSTILE, "description": HOSTILE}]}]
    t.call("AskUserQuestion", {"questions": asked})
    t.call("ExitPlanMode", {"plan": HOSTILE})
    t.call("TodoWrite", {"todos": [{"content": HOSTILE, "status": f'">{HOSTILE}'}]})
    t.edit("a.py", "a", HOSTILE)
    project.install(t)
    project.run("site")
    size = {"width": width, "height": 700}
    with visiting(browser, f"{project.site.as_uri()}/", viewport=size) as page:
        page.goto(f"transcripts/{t.id}.html")

        last_lines = page.locator(".rb-reply p", has_text="Tax: done").first
        assert last_lines.inner_text() == "Tax: done\nTips: to do\nEnd"

        def lands_on(words):
            expect(page.locator(".rb-target")).to_contain_text(words)
            bar, target = (page.locator(s).bounding_box() for s in (".rb-jumps", ".rb-target"))
            assert 0 < bar["y"] + bar["height"] <= target["y"] < 700

        for name, words in [
            *(("Next turn", "Request 0"), ("Next turn", "Request 1"), ("Next failure", "make 12")),
            *(("Next failure", "make 22"), ("Previous turn", "Request 2")),
        ]:
            page.get_by_role("button", name=name).click()
            lands_on(words)
        expect(page.locator(".rb-jumps summary").first).to_contain_text("3/4")
        page.keyboard.press("k")
        lands_on("Request 1")
        page.evaluate("scrollTo(0, 0)")
        page.keyboard.press("J")
        lands_on("make 12")
        page.locator(".rb-jumps summary").first.click()
        page.get_by_role("link", name="Request 0").click()
        lands_on("Request 0")
        expect(page.get_by_role("link", name="Request 0")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
