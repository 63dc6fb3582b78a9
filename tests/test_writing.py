"""From an answer to a clean diff, and back."""

import re

import pytest

from reflect_build.wiki.vault import Wiki

pytestmark = pytest.mark.slow

PNPM = "Use pnpm for every install."
UTC = "Timestamps are stored in UTC."
LINT = "Run the linter before each push."
DEFECT = {
    "kind": "defect",
    "claim": "The deploy script skips the last host.",
    "surface": "deploy script",
}
STAMP = r"\d{4}-\d\d-\d\d \d\d:\d\d \S+, run-[\w-]+"
REGISTER = "developments/known-issues.md"


def statuses(candidates):
    return {candidate["claim"]: candidate["status"] for candidate in candidates}


def test_a_first_approval_makes_a_wiki_and_nothing_private_shows_in_git(project):
    (candidate,) = project.offer(PNPM)
    project.run("site")
    assert not project.wiki.exists()
    assert project.git("status", "--porcelain") == ""
    project.run("apply", "1")
    project.git("add", "--all")
    answer, *pages = project.git("diff", "--cached", "--name-only").splitlines()
    assert answer.startswith(".reflect/decisions/000001-run-")
    assert pages == [
        "wiki/.gitattributes",
        "wiki/index.md",
        "wiki/log.md",
        f"wiki/{candidate['destination']}",
    ]
    assert str(project.home) not in project.git("diff", "--cached")
    project.git("diff", "--cached", "--check")


@pytest.mark.parametrize(
    ("kind", "page", "page_type", "sections"),
    [
        ("context", "user/Run the Linter Before Each Push.md", "user", []),
        (
            "knowledge",
            "concepts/Run the Linter Before Each Push.md",
            "concept",
            ["Definition", "Key Points"],
        ),
        (
            "method",
            "syntheses/notes-run-the-linter-before-each-push.md",
            "synthesis",
            ["Sources Used"],
        ),
    ],
)
def test_a_page_carries_its_provenance_tier_and_stamp(project, kind, page, page_type, sections):
    offer = {"claim": LINT, "title": "Run the linter before each push"}
    (candidate,) = project.offer(offer, kind=kind)
    project.run("apply", "all")
    text, session = project.read(page), candidate["evidence"][0]["session"]
    fields = Wiki(project.wiki).pages[page].front_matter
    assert (fields["type"], fields["confidence"]) == (page_type, "high")
    assert f"session `{session}`, `{session}.jsonl` line 1\n  > {LINT}\n" in text
    assert re.search(STAMP, text)
    assert set(re.findall(r"(?m)^## (.+)", text)) == {"Provenance", "Related", *sections}
    assert text.endswith("## Related\n- [[index.md]]\n")
    link = f"[[{page.split('/')[1][:-3]}]]"
    group = project.read("index.md").split(f"## {page.split('/')[0].title()}\n")[1].split("## ")[0]
    assert f"\n- {link} — {LINT}\n" in group
    assert re.search(
        r"\n\n## \[[\d-]{10}\] synthesis \| Run the linter before each push\n"
        rf"- \*\*Changed\*\*: created {re.escape(link)}.*\n- \*\*Clock\*\*: \d\d:\d\d \S+\n"
        r"- \*\*Run\*\*: .*\n- \*\*Conflicts\*\*: none\n"
        r"- \*\*Entry\*\*: \w{12}\n$",
        project.read("log.md"),
    )


def test_existing_files_only_gain_lines(project):
    project.page(
        "index.md", "# Index\r\n\r\n## User\r\n<!-- yours -->\r\n\r\n## Maps\r\n- [[home]]\r\n"
    )
    project.page("log.md", "# Log\n")
    project.page(
        REGISTER, "Format: `## Open`\n\n## Open\n\n### [2026-01-01] a — b (minor)\n\n## Closed\n"
    )
    project.commit()
    project.offer(PNPM, DEFECT)
    project.run("apply", "all")
    assert [line.split()[1] for line in project.git("diff", "--numstat").splitlines()] == ["0"] * 3
    assert re.search(
        rb"yours -->\r\n- \[\[Use .*\r\n\r\n## ", (project.wiki / "index.md").read_bytes()
    )


def test_a_defect_goes_to_the_top_of_open_and_is_not_logged(project):
    project.page(REGISTER, "## Open\n\n### [2026-01-01] a — b (minor)\n\n## Closed\n")
    project.offer(DEFECT | {"cause": "an off-by-one\n## Closed", "severity": "major"})
    project.run("apply", "1")
    assert re.match(
        r"## Open\n\n### \[[\d-]{10}\] deploy script — .+ \(major\)\n"
        rf"- \*\*Where observed\*\*: .*line 1; {STAMP}.*\n- \*\*Symptom\*\*: .+\n"
        r"- \*\*Suspected cause\*\*: .+\n- \*\*Status\*\*: open — .+\n"
        r"- \*\*Entry\*\*: \w+\n\n### \[2026-01-01\]",
        project.read(REGISTER),
    )
    assert "## [" not in project.read("log.md")


def test_a_malformed_register_stops_the_whole_write(project):
    project.page(REGISTER, "## Closed\n\n## Open\n")
    project.offer(PNPM, DEFECT)
    before = project.snapshot()
    assert "known-issues.md: a register needs" in project.run("apply", "all", status=1).stderr
    assert project.snapshot() == before


def test_a_contradiction_stands_beside_the_old_claim(project):
    old = "Use npm, not pnpm.\n\n## Related\n- [[index.md]]\n"
    project.page("tools/npm.md", old)
    project.offer("Use pnpm, not npm.")
    project.run("apply", "1")
    assert project.read("tools/npm.md").startswith(f"{old}\n## Conflicts / Open Questions\n")
    assert "Use pnpm, not npm." in project.read("tools/npm.md")
    assert "conflict with [[npm]], flagged" in project.read("log.md")


def test_two_findings_can_share_a_page_in_one_write_or_two(project):
    project.offer(*({"claim": claim, "title": "House rules"} for claim in (PNPM, UTC, LINT)))
    project.run("apply", "1-2")
    project.run("apply", "3")
    assert project.read("user/House Rules.md").count("- **Written**") == 3
    assert project.read("index.md").count("[[House Rules]]") == 1


def test_applying_twice_adds_nothing_and_a_second_sweep_proposes_nothing(project):
    project.offer(PNPM, DEFECT)
    project.run("apply", "all", "--reword", "1", "Only pnpm installs packages here.")
    after = project.snapshot()
    assert "already in the wiki" in project.run("apply", "all").stdout
    assert project.snapshot() == after
    assert [c["dedup"]["verdict"] for c in project.offer(PNPM, DEFECT)] == ["recorded"] * 2


@pytest.mark.parametrize("answer", ["all but 2", "1, strike 2", "none"])
def test_a_struck_finding_does_not_return_and_is_kept_only_as_a_hash(project, answer):
    project.offer(PNPM, UTC)
    project.run("apply", answer)
    assert statuses(project.offer(PNPM, UTC))[UTC] == "discarded"
    assert "timestamps" not in project.decisions().lower()


def test_undo_reverses_each_write_in_turn(project):
    project.offer(PNPM, UTC)
    empty = project.snapshot()
    project.run("apply", "1")
    first = project.snapshot()
    project.run("apply", "2")
    project.run("undo")
    assert project.snapshot() == first
    project.run("undo")
    assert (project.snapshot(), project.wiki.exists()) == (empty, False)
    assert "no write to undo" in project.run("undo", status=1).stderr
    assert len(project.json("apply", "1")["written"]) == 1


def test_undo_refuses_once_a_page_has_changed(project):
    (candidate,) = project.offer(PNPM)
    project.run("apply", "1")
    page = project.page(candidate["destination"], "My own words now.")
    before = project.snapshot()
    assert f"{page}: has changed" in project.run("undo", status=1).stderr
    assert project.snapshot() == before


def test_a_page_changed_since_the_preview_stops_the_write(project):
    candidates = project.offer(PNPM, UTC)
    page = project.page(candidates[1]["destination"], "Written meanwhile.")
    before = project.snapshot()
    assert f"{page}: has changed since" in project.run("apply", "all", status=1).stderr
    assert project.snapshot() == before


def test_an_index_changed_since_the_preview_keeps_the_change(project):
    project.offer(PNPM)
    project.page("index.md", "## User\n- [[Meanwhile]] — added by hand.\n")
    project.run("apply", "1")
    assert "\n- [[Meanwhile]] — added by hand.\n- [[Use" in project.read("index.md")


def test_the_diff_is_what_gets_written(project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790000000")
    project.offer(PNPM)
    diff = project.json("apply", "1", "--diff")["diff"].splitlines()
    assert not project.wiki.exists()
    project.run("apply", "1")
    added = [line[1:] for line in diff if line.startswith("+") and not line.startswith("+++")]
    files = (file for file in project.wiki.rglob("*") if file.is_file())
    written = [line for file in files for line in file.read_text().splitlines()]
    assert sorted(added) == sorted(written)


def test_damaged_decisions_stop_the_write_and_are_kept(project):
    project.offer(PNPM)
    decisions = project.root / ".reflect/decisions.jsonl"
    decisions.write_text("\n<<<<<<< HEAD\n")
    assert f"{decisions}:2: holds a merge conflict" in project.run("apply", "1", status=1).stderr
    assert (decisions.read_text(), project.wiki.exists()) == ("\n<<<<<<< HEAD\n", False)


def test_nothing_is_written_outside_the_wiki(project):
    outside = project.home / "outside"
    outside.mkdir()
    project.wiki.mkdir()
    (project.wiki / "user").symlink_to(outside)
    project.offer(PNPM)
    assert "is not a page of the wiki" in project.run("apply", "1", status=1).stderr
    assert list(outside.iterdir()) == []
