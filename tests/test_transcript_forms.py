"""The readable forms of a transcript's text, without building a site."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reflect_build.records.session import Call, Notice, Result
from reflect_build.site.sessions.diffs import diff_of
from reflect_build.site.sessions.forms.calls import call_form
from reflect_build.site.sessions.forms.json_outline import outlined
from reflect_build.site.sessions.forms.notices import notice_form
from reflect_build.site.sessions.forms.prose import prose
from reflect_build.site.sessions.forms.todos import TodoList
from reflect_build.site.theme.markup import render_fragment
from reflect_build.text.edits import changes_in
from reflect_build.text.plain import clip

pytestmark = pytest.mark.slow

PLACE = {"key": "k", "line": 1, "at": None}
ROWS = [{"name": f"till {n}", "open": True, "staff": ["Ann", "Bo"]} for n in range(80)]
GUARD = "[guard 0123456789ab] Use pnpm."


def stored(tool="tool", action="other", output="", outcome="ok", **arguments):
    """A call with only the fields that the first release stored."""
    result = Result(line=2, at=None, outcome=outcome, text=output)
    named = {"tool": tool, "action": action, "target": "", "request": ""}
    return Call(arguments=arguments, result=result, **named, **PLACE)


def form_of(*args, **fields):
    return call_form(stored(*args, **fields), (), TodoList())


@pytest.mark.parametrize(
    ("action", "output", "shown"),
    [
        (
            "edit",
            "<tool_use_error>No match.\nString: <b></tool_use_error>",
            "No match.\nString: <b>",
        ),
        ("shell", "<persisted-output>\nToo large.\n</persisted-output>", "Too large."),
        ("shell", "main\nShell cwd was reset to /work/shop", "main"),
        ("shell", "Shell cwd was reset to /work/shop", ""),
        ("shell", "Up.\n<bash_metadata>\nTimed out\n</bash_metadata>", "Up.\nTimed out"),
        ("shell", "<shellId: 2 is still running>", "(shellId: 2 is still running)"),
        ("read", "<path>a</path>\n<type>file</type>\n<content>\n1: <p>\n</content>", "1: <p>"),
        ("read", "1: a\n<system-reminder>Beware.</system-reminder>", "1: a"),
        ("delegate", "Two.\nagentId: a1 (for resuming)\n<usage>total_tokens: 9</usage>", "Two."),
        ("delegate", "task_id: s (for resuming)\n\n<task_result>\nTwo.\n</task_result>", "Two."),
        (
            "other",
            "<task_id>b</task_id>\n<exit_code>0</exit_code>\n<stdout>\nUp\n</stdout>\n"
            "<timestamp>2026</timestamp>",
            "exit code: 0\nUp",
        ),
    ],
)
def test_a_result_loses_the_agents_own_tags(action, output, shown):
    assert form_of(action=action, output=output).result == shown


@pytest.mark.parametrize(
    ("action", "output"),
    [
        ("read", "<status>\n<tide-table>4</tide-table>\n</status>"),
        ("shell", 'grep: tag = "<tool_use_error>" and so on'),
        ("shell", '{\n  "name": "shop",\n  "private": true\n}'),
        ("read", f"12\tconst rows = '{json.dumps(ROWS[:4])}';"),
        ("other", "<p>Fetched</p>"),
        ("other", "[1] A footnote, and {braces}"),
        ("delegate", 'Set this:\n```json\n{\n  "a": 1\n}\n```'),
    ],
)
def test_what_a_file_or_a_page_says_is_left_as_it_is(action, output):
    assert form_of(action=action, output=output).result == output


@pytest.mark.parametrize("indent", [None, 2])
def test_json_is_an_outline(indent):
    value = {"tills": [*ROWS[:1], {"note": "a\nb", "tags": []}], "inner": '{"é": null}'}
    assert outlined(json.dumps(value, indent=indent)).split("\n") == [
        *(
            "tills:",
            "  - name: till 0",
            "    open: true",
            "    staff:",
            "      - Ann",
            "      - Bo",
        ),
        *("  - note:", "      a", "      b", "    tags: none", "inner: é: null"),
    ]


@pytest.mark.parametrize(("indent", "is_printed"), [(None, True), (None, False), (2, False)])
def test_json_that_was_cut_is_an_outline_on_both_sides(indent, is_printed):
    for limit in range(600, 760, 7):
        shown = outlined(clip(json.dumps(ROWS, indent=indent), limit), is_printed=is_printed)
        head, tail = shown.split("characters left out")
        assert "name: till 0" in head
        assert "name: till 79" in tail
        assert shown.count('":') <= 1


@given(st.lists(st.sampled_from([*'{}[]",:\\ \n1', '"key":', '{"a":', "word" * 20])).map("".join))
def test_an_outline_loses_no_words(text):
    for is_printed in (True, False):
        assert outlined(text, is_printed=is_printed).count("word") == text.count("word")


def test_an_escape_does_not_carry_a_secret_onto_the_page():
    key = "ghp\\u005f" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    assert outlined(f'{{"seen": "{key}"}}').startswith("seen: [redacted")


WORDS = st.lists(
    st.sampled_from(["a", "b c", " **b**", " *e*", "`c`", " "])
    | st.sampled_from(
        [*"*_`[]()<>&~\\|:-#!.=\"'\xa0\t", "&amp;", "[x] ", "**Password**: tulip22x"]
    ),
    max_size=4,
).map("".join)
LINES = st.tuples(
    st.sampled_from(["", "", "", "  ", "   ", "    ", " "]),
    st.sampled_from(["", "- ", "- ", "* ", "1. ", "2. ", "10. ", "\u0661. ", "+ ", "## ", "> "]),
    WORDS,
).map("".join) | st.sampled_from(
    [
        "",
        "\n# h",
        "\nAnd",
        "<!--",
        "```",
        "```py\nx\n```",
        "---",
        "|a|b|\n|-|-|",
        "[a]: b",
        "[a]",
        "<pre>",
        "~~~",
    ]
)
PLAIN_REPLY = """\
Done: **two** fixes in `a_b.py` & *one* test,
as asked.

## Steps
1. **Parse** it:
   - first
   - then
     ```python
     x = 1
     ```
2. Ship it

---

3. Loose

4. Items"""


@settings(max_examples=1_000)
@given(st.lists(LINES, max_size=6).map("\n".join))
@example("- a\n  - b\n\n  - c\n- d")
def test_a_reply_reads_as_the_parser_reads_it(text):
    assert prose(text) == render_fragment(text)


def test_a_plain_reply_skips_the_parser(monkeypatch):
    parsed = render_fragment(PLAIN_REPLY)
    monkeypatch.setattr("reflect_build.site.sessions.forms.prose.render_fragment", None)
    assert prose(PLAIN_REPLY) == parsed


def test_a_plain_reply_hides_what_reads_as_a_secret():
    assert "tulip22x" not in prose("- **Password**: tulip22x")


@pytest.mark.parametrize(
    ("text", "gist", "words"),
    [
        (
            '<teammate-message teammate_id="bo" summary="Tax">\nDone.\n</teammate-message>',
            "Tax",
            "Done.",
        ),
        (
            '<subagent_notification>\n{"status":{"completed":"A\\nB"}}\n</subagent_notification>',
            "A\nB",
            "",
        ),
        ("<system_notification>\nShell 2 ended.\n</system_notification>", "Shell 2 ended.", ""),
        (
            "[SYSTEM NOTIFICATION - NOT USER INPUT]\nRead on.\n<task-notification>\n"
            "<summary>Tax</summary>\n<result>a &gt; b</result>\n</task-notification>",
            "Tax",
            "a > b",
        ),
    ],
)
def test_a_report_is_taken_out_of_its_envelope(text, gist, words):
    assert notice_form(Notice(kind="report", text=text, **PLACE))[:2] == (gist, words)


def test_an_api_error_is_its_message():
    text = '529 {"error":{"type":"overloaded_error","message":"Overloaded"},"request_id":"r"}'
    assert notice_form(Notice(kind="api_error", text=text, **PLACE)).gist == "529 Overloaded"


@pytest.mark.parametrize(
    "output",
    [
        'User has answered your questions: "Tax?"="No", "Tips?"="Only "cash"". You can now go on.',
        '{"answers": {"tax": {"answers": ["No"]}, "tips": {"answers": ["Only \\"cash\\""]}}}',
        '{"answers": {"0": "No", "1": "Only \\"cash\\""}}',
    ],
)
def test_each_question_has_its_own_answer(output):
    options = [{"label": "Yes"}, {"label": "No"}, {"label": "N"}]
    asked = [{"options": options, "id": n.lower(), "question": f"{n}?"} for n in ("Tax", "Tips")]
    form = form_of(action="ask", output=output, questions=json.dumps(asked))
    chosen = [[each.label for each in q.options if each.is_chosen] for q in form.questions]
    assert chosen == [["No"], []]
    assert [question.own_words for question in form.questions] == ["", 'Only "cash"']


def test_a_list_that_an_earlier_release_cut_shows_what_is_left_and_claims_no_total():
    todos = [{"content": f"Step {n}", "status": "completed"} for n in range(90)]
    form = form_of("TodoWrite", todos=clip(json.dumps(todos), 2000))
    assert (form.title, form.steps[0].text, form.steps[-1].text) == (
        "To-do list",
        "Step 0",
        "Step 89",
    )


def test_an_edit_that_an_earlier_release_cut_is_not_counted():
    old = "\n".join(f"line {n}" for n in range(900))
    new = old.replace("line 3\n", "line three\n")
    diff = diff_of(stored(action="edit", old_string=clip(old, 2000), new_string=clip(new, 2000)))
    assert not diff.is_counted
    assert {("removed", "-line 3"), ("added", "+line three")} <= set(diff.lines)
    assert not any("left out" in text for change, text in diff.lines if change != "break")


@given(*[st.lists(st.sampled_from("abc"), max_size=30)] * 2)
def test_the_counts_of_an_edit_add_up(old, new):
    changes, _ = changes_in({"old_string": "\n".join(old), "new_string": "\n".join(new)})
    assert sum(each.added - each.removed for each in changes) == len(new) - len(old)
    assert bool(changes) == (old != new)


@pytest.mark.parametrize(
    ("outcome", "output", "guards"),
    [
        ("denied", f"PreToolUse:Bash hook error: {GUARD}\nThis call was refused", ["Use pnpm."]),
        ("denied", f"Command blocked by PreToolUse hook: {GUARD}", ["Use pnpm."]),
        ("misuse", f"Tool execution blocked: {GUARD}", ["Use pnpm."]),
        ("denied", GUARD, ["Use pnpm."]),
        ("ok", GUARD, []),
        ("failed", f"Exit code 1\n{GUARD}", []),
    ],
)
def test_only_a_refusal_is_a_guards(outcome, output, guards):
    assert form_of(action="shell", output=output, outcome=outcome).guards == guards
