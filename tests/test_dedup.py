"""The five verdicts, against everything on disk."""

import re

import pytest

from reflect_build.sweep.review.plans import load_plan
from reflect_build.text.compare import relation
from reflect_build.text.polarity import disagree
from reflect_build.wiki.search import SearchIndex

LINT = "Run the linter before pushing."
REGISTER = "developments/known-issues.md"
LONG_AGO = "2020-01-01T12:00:00Z"


@pytest.mark.parametrize(
    ("claim", "passage", "expected"),
    [
        (LINT, "Style matters. Please always run the linter before you push!", "same"),
        (LINT, "Before pushing, run the linter.", "same"),
        ("Don't use tabs.", "Never use tabs.", "same"),
        ("Batches hold 5,000 rows.", "A batch holds 5000 rows.", "same"),
        ("所有时间都用协调世界时保存。", "所有时间都用协调世界时保存", "same"),
        (LINT, "Never run the linter before pushing.", "opposite"),
        (LINT, "Run the linter after pushing.", "opposite"),
        ("Use pnpm, not npm.", "Use npm instead of pnpm.", "opposite"),
        ("We use pnpm for installs.", "We use yarn for installs.", "opposite"),
        ("Batches hold 5,000 rows.", "Batches hold 10,000 rows.", "opposite"),
        (LINT, "Should we run the linter before pushing?", None),
        (LINT, "Run the linter before pushing on Fridays.", None),
        ("Delete it with git branch -D.", "Delete it with git branch -d.", None),
        ("Wait 1-5 seconds.", "Wait 1.5 seconds.", None),
        ("Build before test.", "Test before build.", None),
        ("Retry when count > 5.", "Retry when count < 5.", None),
        ("Write it in C++.", "Write it in C#.", None),
        ("Use ruff for linting.", "Use ruff for formatting.", None),
    ],
)
def test_only_the_same_words_polarity_and_values_are_the_same_claim(claim, passage, expected):
    assert relation(claim, passage) == expected


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        ("When the pipeline is slow, deploy by hand from a laptop.", True),
        ("We do not deploy by hand any more.", False),
        ("Deploying by hand is forbidden.", False),
        ("The pipeline takes ten minutes.", False),
    ],
)
def test_signs_of_disagreement(passage, expected):
    assert (
        disagree("Releases go through the pipeline and are never deployed by hand.", passage)
        == expected
    )


def verdict_of(project, claim, **options):
    (candidate,) = project.offer(claim, **options)
    return candidate["dedup"]["verdict"], [hit["page"] for hit in candidate["dedup"]["hits"]][:1]


@pytest.mark.parametrize(
    "page",
    [
        "templates/deep/archive.md",
        "../CLAUDE.md",
        "../packages/web/AGENTS.md",
        "../a/b/c/d/CLAUDE.md",
        "../docs/imported.md",
        "../.claude/skills/ship/SKILL.md",
        "../.agents/skills/ship/SKILL.md",
    ],
)
def test_a_copy_anywhere_on_disk_is_recorded(project, page):
    (project.root / "AGENTS.md").write_text("See @docs/imported.md")
    project.wiki.mkdir()
    path = project.page(
        page, f"---\ntitle: Rules\n---\n\n- Be brief.\n- **Always** {LINT.lower()}\n"
    )
    (candidate,) = project.offer(LINT)
    assert (candidate["status"], candidate["reason"]) == (
        "discarded",
        f"already recorded: in {page}:6",
    )
    path.write_text("Be brief.")
    assert verdict_of(project, LINT) == ("new", [])


def test_each_probe_is_stamped_and_has_both_controls(project):
    project.page("a.md", "Harbours have tides.")
    first, second = (c["dedup"] for c in project.offer(LINT, "Fonts are served locally."))
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}[+-]\d\d:\d\d", first["probed_at"])
    assert "controls passed (must find a.md:1, must not find nonce" in first["control"]
    assert first["control"] != second["control"]


def test_a_search_that_fails_its_control_cannot_call_anything_new(project, monkeypatch):
    project.page("a.md", LINT)
    monkeypatch.setattr(SearchIndex, "search", lambda *_: [])
    (candidate,) = project.offer(LINT)
    assert (candidate["dedup"]["verdict"], "FAILED" in candidate["dedup"]["control"]) == (
        "unresolved",
        True,
    )


def test_a_damaged_cache_changes_nothing(project, embedder):
    project.page("a.md", LINT)
    before = verdict_of(project, LINT)
    caches = list((project.root / ".reflect/cache").glob("*.sqlite"))
    for cache in caches:
        cache.write_bytes(b"garbage" * 500)
    assert (len(caches), verdict_of(project, LINT)) == (1, before)


@pytest.mark.parametrize(
    ("passage", "verdict"),
    [
        ("Customer photographs are removed from our servers a month after upload.", "unresolved"),
        ("Uploaded images are not deleted after thirty days; they are kept for good.", "conflict"),
        ("The office plants are watered on Mondays.", "new"),
    ],
)
def test_meaning_finds_a_passage_but_never_discards(project, embedder, passage, verdict):
    project.page("concepts/Note.md", passage)
    (candidate,) = project.offer("Uploaded images are deleted after thirty days.")
    assert (candidate["status"], candidate["dedup"]["verdict"]) == ("proposed", verdict)
    assert [hit["text"] for hit in candidate["dedup"]["hits"]] == [passage] * (verdict != "new")


def test_offline_with_no_model_goes_on_by_words_and_says_so(project, embedder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(project.home / "empty"))
    project.page("a.md", "The linter runs on each push to the main branch.")
    assert verdict_of(project, LINT, more=["--offline"]) == ("unresolved", ["a.md"])
    assert any("by words alone: offline" in note for note in load_plan(project.settings()).notes)
    assert not (project.home / "empty").exists()


@pytest.mark.parametrize("page", ["user/Habits.md", "../CLAUDE.md"])
def test_what_was_written_earlier_and_came_up_anyway_has_recurred(project, page):
    project.wiki.mkdir()
    project.page(page, f"{LINT}\n")
    project.commit("--date", LONG_AGO)
    candidates = project.offer("Fonts are served locally.", LINT)
    first = candidates[0]
    assert (first["claim"], first["status"], first["dedup"]["verdict"]) == (
        LINT,
        "proposed",
        "recurred",
    )
    assert "a test, a hook or a sharper rule" in first["reason"]
    assert "Enforce" in project.json("apply", "1")["next"][0]["action"]
    noted = project.read(REGISTER if page.startswith("..") else page)
    assert "came up again, though it has been written down since 2020-01-01" in noted
    assert not list(project.wiki.glob("user/Run*"))
    again = project.offer("Fonts are served locally.", LINT)
    assert again[-1]["dedup"]["verdict"] == "recorded"


def test_a_line_added_to_an_old_page_after_the_session_has_not_recurred(project):
    project.page("a.md", "---\ncreated: 2020-01-01\n---\nOld.\n")
    project.commit("--date", LONG_AGO)
    project.page("a.md", f"{project.read('a.md')}\n{LINT}\n")
    assert verdict_of(project, LINT) == ("recorded", ["a.md"])


@pytest.mark.parametrize(("section", "verdict"), [("Open", "recorded"), ("Closed", "recurred")])
def test_a_known_fault_is_recorded_while_open_and_recurs_once_closed(project, section, verdict):
    fault = "The deploy script skips the last host."
    entry = (
        f"## {section}\n\n### [2020-01-01] deploy — a host is missed"
        f" (minor)\n- **Symptom**: {fault}\n"
    )
    project.page(REGISTER, "## Open\n\n## Closed\n".replace(f"## {section}\n", entry))
    project.commit("--date", LONG_AGO)
    assert verdict_of(project, fault, kind="defect") == (verdict, [REGISTER])
    if section == "Closed":
        project.run("apply", "1")
        assert re.match(
            r"(?s)## Open\n\n### \[2020-01-01\] deploy.*\n## Closed\n$", project.read(REGISTER)
        )


@pytest.mark.parametrize(
    "page",
    [f"## Never do this\n- {LINT}", f"Avoid these:\n\n- {LINT}", f"~~{LINT}~~", f"<!-- {LINT} -->"],
)
def test_words_that_a_page_does_not_assert_record_nothing(project, page):
    project.page("a.md", page)
    assert verdict_of(project, LINT) == ("unresolved", ["a.md"])


def test_claims_about_different_things_do_not_disagree():
    assert not disagree("Do not use mocks in integration tests.", "Use mocks in unit tests.")
    assert disagree("Do not use mocks in integration tests.", "Use mocks in integration tests.")


def test_our_own_skill_is_not_taken_for_the_owners_rules(project):
    project.run("init")
    assert verdict_of(project, "Write each document in British English.") == ("new", [])


def test_with_no_network_the_model_is_asked_for_once_and_the_run_goes_on(
    project, embedder, monkeypatch
):
    def unreachable(*_, **__):
        attempts.append(1)
        raise ConnectionError("no route")

    attempts = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(project.home / "empty"))
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", unreachable)
    project.page("a.md", LINT)
    assert verdict_of(project, LINT) == ("recorded", ["a.md"])
    assert (attempts, "no route" in load_plan(project.settings()).notes[-1]) == ([1], True)


def test_a_signature_is_no_record_of_anything(project):
    claim = "The tide feed rejects requests without a station header."
    project.page("a.md", f"Mind the harbour.\n\n- **Prevents**: `error: {claim}`\n")
    assert verdict_of(project, claim) == ("new", [])
