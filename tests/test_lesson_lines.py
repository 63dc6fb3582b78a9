"""The lines that say how a lesson is delivered, as we write them and as people change them."""

import pytest

from reflect_build.records.lessons import Lesson, Trigger
from reflect_build.text.plain import fingerprint
from reflect_build.wiki.entries.lessons import delivery_lines, lessons_in, words_line
from reflect_build.wiki.entries.provenance import without_authors
from reflect_build.wiki.vault import Wiki

CLAIM = "Install with `pnpm`, never npm, since *.lock files differ."
KEY = fingerprint(CLAIM)
TRIGGERS = (Trigger("prompt", "pnpm, lock file"), Trigger("file", "web/**/*.css"))
SINCE = "2026-09-12T13:05:31+00:00"
FINDING = f"""---
title: "Package Manager"
---

Install with `pnpm`, never npm, since \\*.lock files differ.

Said on 2026-09-12 in the session.

## Provenance
- **Written**: 2026-09-12 14:05 BST, run-1, finding `{KEY}`, confidence high (said)
- **Evidence**: owner, session `one`, `one.jsonl` line 3
  > use pnpm
"""
LINES = delivery_lines(Lesson(KEY, "", 0, CLAIM, "recall", SINCE, TRIGGERS))
PAGE = f"{FINDING}{LINES}\n\n## Related\n- [[index]]\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "wiki").mkdir(exist_ok=True)
        (tmp_path / "wiki" / "a.md").write_bytes(text.encode())
        wiki = Wiki(tmp_path / "wiki", cache=tmp_path)
        return lessons_in(wiki), [problem.message for problem in wiki.problems]

    return read


@pytest.mark.parametrize(
    "text",
    [
        PAGE,
        "\ufeff" + PAGE.replace("\n", "\r\n"),
        FINDING + LINES,
        PAGE.replace("\n- ", "\n* "),
        FINDING + LINES.replace(" ", "\xa0"),
        PAGE.replace("\n- ", "\n\n- "),
        PAGE.replace("**: ", ":** "),
        PAGE.replace("**Deliver**: recall", "deliver: `Recall`"),
        PAGE.replace("never npm", "never\nnpm").replace("finding `", "finding\n  `"),
        PAGE.replace("pnpm, lock", "pnpm,\n  lock").replace(", since 2", ",\n  since 2"),
        PAGE.replace("`prompt: pnpm, lock file`, ", "\n  - prompt: pnpm, lock file\n  - "),
        PAGE.replace("`prompt: pnpm, lock file`", "prompt: pnpm, lock file"),
        PAGE.replace("file`, ", "file`\n- **Trigger**: "),
        PAGE.replace(SINCE, f"{SINCE} <!-- agreed -->"),
        PAGE.replace("Install", "My own preface.\n\nInstall"),
    ],
)
def test_a_reformatted_page_gives_the_same_lesson(read, text):
    (lesson,), problems = read(text)
    assert lesson._replace(line=0) == Lesson(KEY, "a.md", 0, CLAIM, "recall", SINCE, TRIGGERS)
    assert not problems


def test_every_field_is_read_back_and_survives_the_cache(read, tmp_path):
    lesson = Lesson(
        KEY, "a.md", 1, CLAIM, "guard", SINCE, (Trigger("error", "`x` failed"),),
        ("edit: a/**, *.lock", "before git commit: pytest"), ("A.md", "b c/B.md"), "ann",
    )  # fmt: skip
    assert read(f"{words_line(CLAIM)}\n{delivery_lines(lesson)}") == ([lesson], [])
    assert lessons_in(Wiki(tmp_path / "wiki", cache=tmp_path)) == [lesson]


def test_each_finding_has_its_own_lines(read):
    later = FINDING.partition("---\n\n")[2].replace(KEY, "a" * 12).replace("Install", "Build")
    lessons, _ = read(f"{PAGE}\n## 2026-09-13 10:00 BST, run-2 — Build\n\n{later}")
    assert [(each.way, each.words[:5]) for each in lessons] == [
        ("recall", "Insta"),
        ("wiki", "Build"),
    ]


@pytest.mark.parametrize(
    "hidden", ["```\n{}\n```", "\n<!--\n{}\n-->", "\n%%\n{}\n%%", "\n> - **Deliver**: recall"]
)
def test_code_comments_and_quotes_do_not_count(read, hidden):
    (lesson,), problems = read(FINDING + hidden.format(LINES))
    assert (lesson.way, problems) == ("wiki", [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PAGE.replace("recall", "recal"), "is not a way"),
        (PAGE.replace("recall", "recall, unless late"), "“unless late” cannot be read"),
        (PAGE.replace(SINCE, "Tuesday"), "is not a date"),
        (PAGE.replace("recall", "guard"), "no signature"),
        (f"{FINDING}{LINES}\n- **Deliver**: rule", "another way"),
        (f"{FINDING}\n## Notes\n{LINES}", "belongs to no lesson"),
        (f"{FINDING}<<<<<<< HEAD\n{LINES}\n=======\n>>>>>>> theirs\n", "merge conflict"),
        (
            PAGE.replace("Install", "<<<<<<< a\nA\n=======\nInstall").replace(
                "differ.", "differ.\n>>>>>>> b"
            ),
            "words cannot be found",
        ),
    ],
)
def test_what_cannot_be_read_is_reported_and_not_delivered(read, project, text, cause):
    (lesson,), problems = read(text)
    assert lesson.way == "wiki"
    assert cause in problems[-1]
    project.wiki.mkdir()
    (project.wiki / "a.md").write_text(text, "utf-8")
    assert cause in " ".join(project.run("check", status=1).output.split())


def test_a_bad_trigger_leaves_the_others(read):
    (lesson,), (problem,) = read(PAGE.replace("file: web", "fiel: web"))
    assert (lesson.way, lesson.triggers) == ("recall", TRIGGERS[:1])
    assert "is not a trigger" in problem


def test_the_same_labels_in_an_owners_notes_are_left_alone(read):
    notes = "- **Lesson**: plan more\n- **Triggers**: rain\n\n# Post\n- **Deliver**: by Friday"
    assert read(notes) == ([], [])


def test_an_authors_id_is_not_published():
    lines = delivery_lines(Lesson(KEY, "", 0, CLAIM, "recall", personal_to="2f761a0b"))
    assert without_authors(lines) == "- **Deliver**: recall, only to `author`"
