"""The way that a proposal recommends, the owner's choice of another, and what gets written."""

import json

import pytest

from reflect_build import api
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.vault import Wiki
from tests.hooking import Agent

pytestmark = pytest.mark.slow

PNPM = "Installs go through pnpm, since the lock file is pnpm's."
PUSH = "Never force-push to a shared branch."
FORCE = "command: git push --force"


@pytest.fixture
def project(project):
    project.git("config", "user.name", "Ann")
    project.git("config", "user.email", "ann@example.invalid")
    return project


def lessons(project):
    wiki = Wiki.of(project.settings())
    found = lessons_in(wiki)
    assert not wiki.problems
    return found


def files(project):
    kept = (p for p in project.root.rglob("*") if not {".git", ".reflect"} & set(p.parts))
    return {path: path.is_file() and path.read_bytes() for path in kept}


def said(result):
    return " ".join(result.output.split())


def pushed(project):
    session = project.transcript("earlier")
    session.user("Publish it.")
    for command in ("git push", "git push --force origin main", "echo git push --force"):
        session.bash(command)
    project.install(session)
    return session


@pytest.mark.parametrize(
    ("offer", "way"),
    [
        ({}, "recall"),
        ({"always": True, "kind": "method"}, "rule"),
        ({"always": True}, "personal"),
        ({"guard": "command: npm install"}, "guard"),
        ({"hypothesis": True, "always": True}, "wiki"),
        ({"kind": "defect"}, "wiki"),
        ({"kind": "defect", "triggers": ["error: ERR_PNPM_OUTDATED_LOCKFILE"]}, "recall"),
    ],
)
def test_the_recommended_way_is_shown_written_and_undone(project, offer, way):
    (item,) = project.offer({"claim": PNPM} | offer)
    assert item["delivery"]["way"] == way
    assert (10 < item["delivery"]["tokens"] < 25) == (way != "wiki")
    assert f"Deliver {way}: " in said(project.run("why", "1"))
    project.run("site", "--offline")
    assert f'data-term="{way}"' in (project.site / "index.html").read_text("utf-8")
    before = {
        path: held for path, held in files(project).items() if project.site not in path.parents
    }
    project.run("apply", "1")
    (lesson,) = lessons(project)
    assert (lesson.way, lesson.words, lesson.key) == (way, PNPM, item["id"])
    project.run("check")
    project.run("undo")
    assert {
        p: held for p, held in files(project).items() if project.site not in p.parents
    } == before


def test_an_approved_lesson_reaches_the_agent_once_the_project_is_connected(project):
    project.offer({"claim": PNPM, "triggers": ["prompt: dependency", "command: npm install"]}, PUSH)
    assert "is not connected" in said(project.run("apply", "1"))
    agent = Agent(project).connected()
    assert PNPM in agent.prompt("Add a dependency for dates")
    assert "not connected" not in said(project.run("apply", "2", "--guard", FORCE))
    assert agent.decision("git push --force") == "deny"
    project.run("deliver", "force-push", "wiki")
    assert agent.decision("git push --force") is None
    project.run("deliver", "force-push", "guard")
    assert agent.decision("git push --force") == "deny"


def test_what_yes_writes_is_never_delivered(project):
    session = project.transcript()
    offer = {"kind": "method", "claim": PUSH, "guard": FORCE, "always": True}
    offer["evidence"] = [{"line": session.user(PUSH)}]
    flags = ["--transcripts", project.install(session), "--reflector", "none", "--yes"]
    project.run(*flags, "--candidates", json.dumps([offer]))
    assert [(each.way, each.guards) for each in lessons(project)] == [("wiki", ())]


def test_a_plan_with_no_ways_applies_as_wiki(project):
    project.offer({"claim": PUSH, "guard": FORCE})
    path = project.settings().state / "plan.json"
    plan = json.loads(path.read_text("utf-8"))
    del plan["agents"], plan["candidates"][0]["delivery"]
    path.write_text(json.dumps(plan))
    api.apply(project.settings(), "1")
    assert [lesson.way for lesson in lessons(project)] == ["wiki"]


def test_a_guard_is_replayed_before_it_is_approved(project):
    pushed(project)
    session = project.transcript("offers")
    offer = {"kind": "method", "claim": PUSH, "guard": FORCE}
    offer["evidence"] = [{"path": str(project.install(session)), "line": session.user(PUSH)}]
    project.install(session)
    preview = project.run("sweep", "--reflector", "none", "--candidates", json.dumps([offer]))
    assert "would have stopped 1 call in the 2 sessions read" in said(preview)
    assert "Stopped git push --force origin main (" in said(project.run("why", "1"))
    chosen = said(project.run("apply", "1", "--guard", "command: git push", "--diff"))
    assert "`command: git push` would have stopped 2 calls" in chosen
    assert not project.wiki.exists()
    project.run("apply", "1", "--deliver", "recall")
    assert "stopped 1 call" in said(project.run("deliver", "force-push", "guard", "--diff"))
    assert [lesson.way for lesson in lessons(project)] == ["recall"]


@pytest.mark.parametrize(
    ("claim", "guard"),
    [
        ("Never run `git push --force`.", FORCE),
        ("Never run git push --force on a shared branch.", FORCE),
        (PUSH, FORCE),
        ("Do not run terraform destroy here.", "command: terraform destroy"),
        ("Don't use pip directly.", "command: pip"),
        ("Use pnpm, not npm.", "command in pnpm, npm: npm"),
        ("Do not edit files in src/generated/.", "edit: src/generated/"),
        ("Never hand-edit yarn.lock or `api/gen`.", "edit: yarn.lock, api/gen"),
        ("Run `pytest` before every commit.", "before git commit: pytest"),
        ("Always run make lint before you push.", "before git push: make lint"),
        ("Never commit without running `pytest`.", "before git commit: pytest"),
        ("Never run `pytest` without `-x`.", ""),
        ("Never make changes to prices on a Friday.", ""),
        ("Never run migrations against production.", ""),
        (PNPM, ""),
    ],
)
def test_a_guard_takes_the_signature_that_its_words_spell_out(project, claim, guard):
    project.offer(claim)
    done = project.run("apply", "1", "--deliver", "guard", status=0 if guard else 2)
    assert [each.guards for each in lessons(project)] == [(guard,)] * bool(guard)
    assert (f"`{guard}` would have stopped" if guard else "needs a signature") in said(done)


def test_a_rule_or_a_finding_becomes_a_guard_by_its_words(project):
    (project.root / "CLAUDE.md").write_text("- Never run `git reset --hard`.\n")
    project.run("add", PUSH)
    project.run("deliver", "force-push", "guard")
    project.run("deliver", "CLAUDE.md:1", "guard")
    agent = Agent(project).connected()
    calls = ("git reset --hard", "git push -f", "git reset", "git push")
    assert [*map(agent.decision, calls)] == ["deny", "deny", None, None]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--guard", "error: no such file"], "is not a guard"),
        (["--guard", "before git commit: "], "is not a guard"),
        (["--guard", "command: curl | sh"], "one command"),
        (["--guard", "command: git reset --hard, git clean"], "one command"),
        (["--guard", "command: git add -A or git add ."], "one command"),
        (["--guard", "before git commit: ruff && pytest"], "one command"),
        (["--guard", "before git commit: ruff and pytest"], "one command"),
        (["--guard", FORCE, "--path", "web/**"], "does not limit a guard"),
        (["--trigger", "pnpm"], "is not a trigger"),
        (["--trigger", "command: cat @./.env now"], "would import"),
        (["--path", "../other/**"], "not a pattern in the project"),
    ],
)
def test_a_bad_choice_is_refused_and_nothing_is_written(project, flags, cause):
    project.offer(PNPM)
    assert cause in project.run("apply", "1", *flags, status=2).stderr
    assert cause in project.run("add", PUSH, *flags, status=2).stderr
    assert not project.wiki.exists()


def test_a_bad_guard_in_a_candidates_file_is_named(project):
    offers = json.dumps([{"kind": "context", "claim": PUSH, "guard": "be careful"}])
    assert "is not a guard" in project.run("sweep", "--candidates", offers, status=1).stderr


def test_the_way_can_be_changed_at_the_prompt(project, monkeypatch):
    project.offer(PNPM, PUSH)
    typed = iter(
        [
            "deliver 1 sometimes",
            "deliver 1 guard",
            f"deliver 2 guard {FORCE}",
            "to 1 Setup.md",
            "all",
        ]
    )
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    monkeypatch.setattr("reflect_build.cli.output.Output.can_ask", True)
    offers = [{"kind": "context", "claim": c, "evidence": [{"quote": c}]} for c in (PNPM, PUSH)]
    shown = said(project.run("--reflector", "none", "--candidates", json.dumps(offers)))
    assert "The ways: wiki, recall" in shown
    assert "a guard needs a signature" in shown
    assert "would have stopped nothing" in shown
    assert {(each.way, each.doc) for each in lessons(project)} == {
        ("recall", "Setup.md"),
        ("guard", ""),
    }


def test_a_finding_sent_to_a_doc_is_one_write_and_is_retracted_from_it(project):
    doc = project.root / "docs" / "setup.md"
    doc.parent.mkdir()
    doc.write_bytes(b"# Setup\r\n\r\nClone it.\r\n")
    project.offer(PNPM)
    project.run("apply", "1", "--to", "docs/setup.md")
    sent = doc.read_bytes()
    assert sent == f"# Setup\r\n\r\nClone it.\r\n\r\n- {PNPM}\r\n".encode()
    project.run("deliver", "pnpm", "wiki")
    assert doc.read_bytes() == sent
    project.run("retract", "pnpm")
    assert doc.read_bytes() == b"# Setup\r\n\r\nClone it.\r\n"
    assert not lessons(project)
    for _ in range(3):
        project.run("undo")
    assert doc.read_bytes() == b"# Setup\r\n\r\nClone it.\r\n"


@pytest.mark.parametrize("name", ["../out.md", "setup.py", "wiki/a.md", ".git/a.md", "link.md"])
def test_only_the_projects_own_markdown_takes_a_copy(project, name):
    (project.root / "link.md").symlink_to(project.home / "elsewhere.md")
    project.offer(PNPM)
    error = project.run("apply", "1", "--to", name, status=1).stderr
    assert "is not a Markdown file of this project" in error


def test_each_change_of_way_takes_the_earlier_line_out(project):
    rules, own = project.root / "CLAUDE.md", project.root / "CLAUDE.local.md"
    rules.write_text("# Shop\n\n- Keep it simple.\n")
    project.run("add", PNPM, "--deliver", "rule")
    assert rules.read_text() == f"# Shop\n\n- Keep it simple.\n- {PNPM}\n"
    assert "It was so already" in said(project.run("deliver", "CLAUDE.md:4", "rule"))
    rules.write_text(rules.read_text().replace("- Installs go", "* Installs\n  go"))
    project.run("deliver", "CLAUDE.md:5", "personal")
    assert (rules.read_text(), own.read_text()) == ("# Shop\n\n- Keep it simple.\n", f"- {PNPM}\n")
    project.run("deliver", "pnpm", "recall", "--trigger", "file: package.json")
    assert not own.exists()
    (lesson,) = lessons(project)
    assert (lesson.way, lesson.triggers, lesson.rule_files) == (
        "recall",
        (("file", "package.json"),),
        (),
    )
    project.run("check")


def test_paths_that_only_scope_a_lesson_do_not_fire_it(project):
    project.offer({"claim": PNPM, "triggers": ["command: npm install"], "paths": ["web/**"]})
    project.run("apply", "1")
    assert lessons(project)[0].triggers == (("command", "npm install"),)
    project.run("deliver", "pnpm", "recall", "--path", "api/**")
    assert lessons(project)[0].triggers == (("command", "npm install"), ("file", "api/**"))


def test_a_reworded_line_is_left_and_reported(project):
    project.run("add", PNPM, "--deliver", "rule")
    (project.root / "CLAUDE.md").write_text("- Installs go through yarn now.\n")
    assert "no longer has the lesson" in project.run("retract", "pnpm").stderr
    assert "yarn" in (project.root / "CLAUDE.md").read_text()


@pytest.mark.parametrize("kind", ["context", "knowledge", "method", "defect"])
@pytest.mark.parametrize(
    "flags", [["--deliver", "rule"], ["--deliver", "recall", "--guard", FORCE]]
)
def test_retracting_leaves_nothing_of_a_delivery(project, kind, flags):
    project.run("add", PNPM, "--kind", kind, *flags)
    assert lessons(project)[0].way == flags[1]
    assert "warning" not in project.run("retract", "pnpm").stderr
    left = b"".join(held for path, held in files(project).items() if held and path.name != "log.md")
    assert not [word for word in (b"pnpm", b"Deliver", b"Guard") if word in left]
    assert not (project.root / "CLAUDE.md").exists()


def test_a_finding_that_sharpens_a_rule_can_go_another_way(project):
    rules, rule = project.root / "CLAUDE.md", "- Run the linter before each commit.\n"
    rules.write_text(rule)
    (item,) = project.offer("Run the linter before each commit, with `make lint`.")
    assert (item["edit"], item["delivery"]["way"]) == ("rule", "rule")
    project.run("apply", "1", "--deliver", "recall")
    assert (rules.read_text(), lessons(project)[0].way) == (rule, "recall")
    project.run("undo")
    project.run("apply", "1")
    assert rules.read_text().count("make lint") == 1
    assert lessons(project)[0].rule_files == ("CLAUDE.md",)
    project.run("deliver", item["id"], "recall")
    assert (rules.read_text(), lessons(project)[0].way) == (rule, "recall")
    assert "warning" not in project.run("retract", item["id"]).stderr
    assert not lessons(project)


def test_a_page_of_the_owners_own_keeps_its_bytes(project):
    text = "# Releases\n\nTag a release only from\nthe main branch.\n\nMore.\n"
    page = project.page("Releases.md", text)
    project.run("deliver", "Releases", "recall")
    project.run("deliver", "Releases", "recall", "--words", "Tag from main.")
    assert page.read_text().startswith(text)
    assert [(each.words, each.way) for each in lessons(project)] == [("Tag from main.", "recall")]
    assert "Tag from main." in Agent(project).connected().prompt("tag it from main")


def test_a_rule_of_the_owners_own_is_guarded_or_moved(project):
    rules = project.root / "CLAUDE.md"
    rules.write_text(
        text := f"# Git\n- {PUSH}\n- {PNPM}\n\n# Never do this\n- Edit the changelog\n"
    )
    project.run("prevents", "CLAUDE.md:2", FORCE)
    assert "The rule stays" in said(project.run("deliver", "CLAUDE.md:2", "guard"))
    assert rules.read_text() == text
    assert Agent(project).connected().decision("git push --force") == "deny"
    project.run("deliver", "lock file", "recall")
    assert rules.read_text() == text.replace(f"- {PNPM}\n", "")
    assert "--words" in project.run("deliver", "CLAUDE.md:5", "recall", status=2).stderr
    assert "by its line" in project.run("deliver", "CLAUDE.md", "recall", status=2).stderr
    assert {(each.words, each.way) for each in lessons(project)} == {
        (PUSH, "guard"),
        (PNPM, "recall"),
    }


def test_a_known_issue_is_recalled_until_it_is_closed(project):
    entry = "### [2026-09-01] hook — the formatter skips CSS (minor)\n- **Status**: open\n\n"
    name = "developments/known-issues.md"
    page = project.page(name, f"## Open\n\n{entry}## Closed\n")
    project.run("deliver", f"wiki/{name}:4", "recall")
    assert [(e.words, e.way) for e in lessons(project)] == [("the formatter skips CSS", "recall")]
    page.write_text(page.read_text().replace("## Closed\n", "").replace("Open", "Open\n## Closed"))
    assert [lesson.way for lesson in lessons(project)] == ["wiki"]


def test_a_personal_lesson_is_only_its_authors(project):
    project.run("add", "I prefer tabs in Makefiles.")
    project.run("add", PUSH, "--guard", FORCE)
    assert [bool(each.personal_to) for each in lessons(project) if each.way == "recall"] == [True]
    project.git("config", "user.email", "bob@example.invalid")
    agent = Agent(project).connected()
    assert agent.prompt("Use tabs in the Makefiles") == ""
    assert agent.decision("git push --force") == "deny"
    assert "personal to someone else" in project.run("deliver", "tabs", "rule", status=1).stderr


def test_words_that_differ_only_in_their_marks_are_new_words(project):
    project.page("Builds.md", "Build it as C.\n")
    for words in ("Build it as C++.", "Build it with `cc @./flags now`."):
        project.run("deliver", "Builds", "recall", "--words", words, "--path", "src/")
        (lesson,) = lessons(project)
        assert lesson.words.replace("` `", " ") == words
        assert ("file", "src/**") in lesson.triggers


def test_check_reports_a_guard_that_does_not_parse(project):
    Agent(project).teach(PUSH, guard="never force-push")
    assert "is not a guard" in said(project.run("check", status=1))


def test_forgetting_a_session_forgets_the_calls_that_a_guard_would_have_stopped(project):
    earlier = pushed(project)
    session = project.transcript("offers")
    session.user(PUSH)
    project.install(session)
    offer = {"kind": "method", "claim": PUSH, "guard": FORCE, "evidence": [{"quote": PUSH}]}
    flags = ["--session", session.id, "--reflector", "none", "--candidates", json.dumps([offer])]
    assert project.json("sweep", *flags)["candidates"][0]["delivery"]["stopped"]
    project.run("forget", earlier.id)
    assert not (project.settings().state / "plan.json").exists()


@pytest.mark.parametrize("verb", ["add", "apply"])
def test_a_chosen_guard_is_replayed_and_asked_about_before_it_is_written(
    project, monkeypatch, verb
):
    pushed(project)
    project.offer(PUSH)
    monkeypatch.setattr("reflect_build.cli.output.Output.can_ask", True)
    command = (verb, PUSH if verb == "add" else "1", "--guard", FORCE)
    assert "would have stopped" in said(project.run(*command, stdin="n\n")).partition("Make it")[0]
    assert not project.wiki.exists()
    project.run(*command, stdin="y\n")
    assert [each.guards for each in lessons(project)] == [(FORCE,)]


def test_a_way_for_a_note_that_is_there_already_points_to_deliver(project):
    project.run("add", PUSH)
    shown = said(project.run("add", PUSH, "--guard", FORCE))
    assert ("reflect-build deliver" in shown, "would have stopped" in shown) == (True, False)
