"""Where else a claim may be written, who loads it there, and what must stay there."""

import os
import re
from contextlib import closing

import pytest

from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.review.plans import load_plan
from reflect_build.wiki.vault import Wiki
from tests.test_dedup import LINT, LONG_AGO, REGISTER, verdict_of
from tests.test_routing import RULES, SHARPER

pytestmark = pytest.mark.slow

SECRET = "Use npm, not pnpm. Quince insists."


def write(path, text):
    """As if long before any session."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    os.utime(path, (1e9, 1e9))
    return path


def memory_of(project, folder=None):
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(folder or project.root))
    return project.home / ".claude/projects" / slug / "memory"


def all_that_git_takes(project):
    names = project.git("ls-files", "-z", "-co", "--exclude-standard").split("\0")
    files = (project.root / name for name in names if name and name != ".gitignore")
    return "\n".join(file.read_text("utf-8") for file in files)


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"docs/STYLE.md": LINT}, "recorded"),
        ({"CUSTOMISATION.md": LINT}, "recorded"),
        ({"GEMINI.md": LINT}, "recorded"),
        ({".claude/skills/ship/SKILL.md": LINT}, "recorded"),
        ({"AGENTS.md": LINT}, "recurred"),
        ({"AGENTS.md": LINT, ".claude/CLAUDE.md": "Be brief."}, "recorded"),
        ({"AGENTS.md": LINT, "CLAUDE.md": "@AGENTS.md"}, "recurred"),
        ({"docs/a.md": LINT, "CLAUDE.md": "See @docs/a.md and @CLAUDE.md"}, "recurred"),
        ({"docs/a.md": LINT, "CLAUDE.md": "Type `cat @docs/a.md` to see it."}, "recorded"),
        ({"web/CLAUDE.md": LINT, "README.md": LINT}, "recurred"),
    ],
)
def test_only_what_the_sessions_agent_loads_can_recur(project, files, verdict):
    for name, text in files.items():
        write(project.root / name, text)
    project.commit("--date", LONG_AGO)
    assert verdict_of(project, LINT) == (verdict, [f"../{next(iter(files))}"])


@pytest.mark.parametrize(
    "name",
    [
        *("CHANGELOG.md", "IDEAS.md", "vendor/left-pad/README.md", "tests/fixtures/a.md"),
        *("plugin/skills/reflect/SKILL.md", "reflect-site/a.md", "copied/a.md", "ignored.md"),
    ],
)
def test_markdown_that_is_not_the_projects_own_word_is_left_out(project, name):
    write(project.root / ".gitattributes", "copied/** linguist-vendored\n")
    write(project.root / ".gitignore", "ignored.md\n")
    write(project.root / name, LINT)
    project.commit()
    assert verdict_of(project, LINT) == ("new", [])


def test_a_projects_imports_and_links_reach_nothing_outside_it(project):
    diary = write(project.home / "diary.md", LINT)
    write(project.root / "CLAUDE.md", f"@~/diary.md @../home/diary.md @{diary} @linked.md")
    for link in ("linked.md", "GEMINI.md"):
        (project.root / link).symlink_to(diary)
    project.commit()
    assert verdict_of(project, LINT) == ("new", [])


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        (".claude/CLAUDE.md", "recurred"),
        (".claude/rules/style/lint.md", "recurred"),
        ("notes/imported.md", "recurred"),
        (".codex/AGENTS.md", "recorded"),
        (".gemini/GEMINI.md", "recorded"),
        ("config/opencode/AGENTS.md", "recorded"),
    ],
)
def test_the_owners_own_rules_are_searched(project, name, verdict):
    write(project.home / ".claude/CLAUDE.md", "@~/notes/imported.md")
    write(project.home / name, LINT)
    assert verdict_of(project, LINT) == (verdict, [f"~/{name}"])


def test_a_home_that_was_moved_is_named_by_its_variable(project, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(write(tmp_path / "quince/AGENTS.md", LINT).parent))
    assert verdict_of(project, LINT) == ("recorded", ["$CODEX_HOME/AGENTS.md"])


@pytest.mark.parametrize(("name", "verdict"), [("MEMORY.md", "recurred"), ("lint.md", "recorded")])
def test_this_projects_memory_is_searched_and_no_others(project, name, verdict):
    write(memory_of(project, f"{project.root}-two") / name, LINT)
    assert verdict_of(project, LINT) == ("new", [])
    write(memory_of(project) / name, LINT)
    assert verdict_of(project, LINT) == (verdict, [f"~/.claude/projects/*/memory/{name}"])


def test_a_worktrees_memory_is_the_projects(project, tmp_path):
    project.commit()
    project.git("worktree", "add", "-b", "side", tree := tmp_path.resolve() / "side")
    write(memory_of(project) / "a.md", "Harbours have tides.")
    write(memory_of(project, tree) / "a.md", LINT)
    assert verdict_of(project, LINT) == ("recorded", ["~/.claude/projects/**/memory/a.md"])


def test_a_subfolders_memory_is_filed_under_its_repository(project):
    write(memory_of(project) / "a.md", LINT)
    project.root /= "web"
    project.root.mkdir()
    assert verdict_of(project, LINT) == ("recorded", ["~/.claude/projects/*/memory/a.md"])


def test_geminis_memory_is_known_by_its_marker(project):
    write(project.home / ".gemini/tmp/shop/memory/MEMORY.md", LINT)
    assert verdict_of(project, LINT) == ("new", [])
    write(project.home / ".gemini/tmp/shop/.project_root", str(project.root))
    assert verdict_of(project, LINT) == ("recorded", ["~/.gemini/tmp/*/memory/MEMORY.md"])


def test_a_bad_file_is_reported_and_costs_only_itself(project):
    write(memory_of(project) / "lint.md", LINT)
    (memory_of(project) / "bad.md").write_bytes(b"caf\xe9 au lait")
    (memory_of(project) / "folder.md").mkdir()
    (project.home / ".claude/CLAUDE.md").symlink_to("CLAUDE.md")
    assert verdict_of(project, LINT)[0] == "recorded"
    assert [p.path[-6:] for p in load_plan(project.settings()).diagnostics] == ["bad.md"]


@pytest.mark.parametrize(
    ("files", "always_on"),
    [
        ({".claude/CLAUDE.md": RULES}, True),
        ({".claude/rules/a.md": RULES}, True),
        ({".claude/rules/a.md": f"---\npaths: **/*.ts\n---\n{RULES}"}, False),
        ({"web/CLAUDE.md": RULES}, False),
        ({"CUSTOMISATION.md": RULES}, False),
        ({"AGENTS.md": RULES, "CLAUDE.md": "Be brief."}, False),
        ({"AGENTS.md": RULES, "CLAUDE.md": "Be brief.", "../home/.codex/a": ""}, True),
    ],
)
def test_a_rule_is_always_on_if_an_agent_in_use_starts_with_it(project, files, always_on):
    for name, text in files.items():
        write(project.root / name, text)
    project.offer(SHARPER)
    route = load_plan(project.settings()).candidates[0].route
    assert (route.edit, route.always_on) == ("rule", always_on)


@pytest.mark.parametrize("name", ["docs/a.md", "web/.claude/rules/a.md", "CLAUDE.local.md"])
def test_a_doc_or_a_private_rule_is_not_sharpened(project, name):
    write(project.root / name, RULES)
    project.commit()
    (candidate,) = project.offer(SHARPER)
    assert (candidate["dedup"]["verdict"], candidate["edit"]) == ("unresolved", "create")


def test_a_contradicted_doc_is_quoted_but_not_edited_linked_or_watched(project):
    text = "Use npm, not pnpm.\n\n- **Prevents**: `command: pnpm install`\n"
    doc = write(project.root / "docs/SETUP.md", text)
    project.commit()
    (candidate,) = project.offer("Use pnpm, not npm.")
    project.run("apply", "1")
    page = project.read(candidate["destination"])
    assert "`../docs/SETUP.md` says: “Use npm, not pnpm.”" in page
    assert ("[[SETUP" in page, doc.read_text()) == (False, text)
    assert [fix["page"] for fix in project.json("outcomes")["fixes"]] == [candidate["destination"]]
    assert "not a page or a rule" in project.run("prevents", "docs/SETUP.md", status=1).output


@pytest.mark.parametrize("claim", ["Use pnpm, not npm.", "Use npm, not pnpm."])
@pytest.mark.parametrize("place", ["memory", "home", ".claude/rules", "wiki/concepts"])
def test_neither_the_words_nor_the_name_of_a_private_file_reach_git(project, place, claim):
    folders = {"memory": memory_of(project), "home": project.home / ".claude/rules"}
    name = "MEMORY.md" if place == "memory" else "quince.md"
    private = write(folders.get(place, project.root / place) / name, SECRET)
    write(project.root / ".gitignore", "quince.md\n")
    project.page("a.md", "Harbours have tides.")
    (candidate,) = project.offer(claim)
    assert candidate["dedup"]["verdict"] in ("conflict", "recurred")
    project.run("apply", "1")
    project.run("queue", "1")
    shared = all_that_git_takes(project)
    assert "a private file" in shared
    assert not re.search(r"(?i)quince|memory\.md|\.claude", shared)
    assert private.read_text() == SECRET


def test_a_private_rule_is_watched_without_being_quoted(project):
    rules = write(project.root / "CLAUDE.local.md", "- Quince forbids `make` here.\n")
    refused = project.run("prevents", "CLAUDE.local.md:1", "command: make", status=1).output
    assert "- **Prevents**: `command: make`" in " ".join(refused.split())
    write(rules, f"{rules.read_text()}- **Prevents**: `command: make`\n")
    write(project.root / ".gitignore", "CLAUDE.local.md\n")
    t = project.transcript()
    t.user("Build it.")
    t.bash("make all")
    project.json("sweep", "--transcripts", project.install(t))
    project.run("apply", "all")
    assert "a private file — did not hold" in project.read(REGISTER)
    assert "Quince" not in all_that_git_takes(project)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "| Folder | Holds |\n| --- | --- |\n| `fonts/` | Invoice fonts |"),
        ("a.md", "## Invoice fonts"),
        ("a.md", "- **When**: choosing invoice fonts."),
        ("a.md", "Said on 2026-01-02 in the session “Invoice fonts are licensed per seat”."),
        ("a.md", "- Recommended: Fix “Invoice fonts are licensed”. This matters now."),
        ("index.md", "- [[Gone]] — Invoice fonts are licensed per seat."),
        ("a.md", "Embed the invoice fonts in every PDF."),
    ],
)
def test_what_only_names_the_subject_holds_nothing_up(project, name, text):
    project.page(name, text)
    assert verdict_of(project, "Invoice fonts are licensed per seat, for a year.")[0] == "new"


def test_a_paraphrase_holds_a_claim_up_and_a_neighbour_does_not(project, embedder):
    project.page("a.md", "Run the ferry timetable import before every release.")
    same, other = project.offer(
        "Import ferry schedules ahead of shipping a version.",
        "The timetable was designed by an agency in Oslo.",
    )
    verdicts = {each["claim"][:6]: each["dedup"]["verdict"] for each in (same, other)}
    assert verdicts == {"Import": "unresolved", "The ti": "new"}


def test_a_judge_is_shown_the_closest_passages_whatever_the_thresholds(project, embedder):
    texts = ["Static checks come first, then the upload.", "The office plants need water."]
    project.page(
        "a.md", "\n\n".join([*texts[::-1], "## Related", f"Seen in the session “{LINT}”."])
    )
    project.page("index.md", f"- [[a]] — {LINT}")
    project.offer(LINT)
    settings = project.settings()
    with closing(Prober(Wiki.of(settings), settings, embedder)) as prober:
        hits = prober.closest(load_plan(settings).candidates[0], 5)
    assert [hit.text for hit in hits] == texts
