"""`--commit`, `undo` and dates, in the states that repositories are really in."""

import re
import subprocess

import pytest

from reflect_build.sweep.review import commit
from tests.conftest import Project, slashed

pytestmark = pytest.mark.slow
NOTE, PAGE = "Fonts are served locally.", "user/Fonts Are Served Locally.md"


@pytest.fixture
def project(project):
    project.git("checkout", "-b", "trunk")
    project.git("config", "user.name", "test")
    project.git("config", "user.email", "test@example.invalid")
    project.page("index.md", "# Index\n\nStart here.\n")
    (project.root / "app.py").write_text("one\n")
    project.commit()
    return project


def shell(project, line):
    command = ["sh", "-c", line]  # on Windows too, where Git brings one
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout


def hook(project, script, name="pre-commit"):
    (path := project.root / ".git/hooks" / name).parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def status(project):
    return project.git("status", "--porcelain")


DIVERGE = (
    "git switch -c side; echo two >app.py; git commit -am two;"
    "git switch trunk; echo three >app.py; git commit -am three;"
)


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (f"{DIVERGE} git merge side", "a merge is under way"),
        (f"{DIVERGE} git merge side; git add app.py", "a merge is under way"),
        (f"{DIVERGE} git merge --squash side; git add app.py", "a squash merge is under way"),
        (f"{DIVERGE} git rebase side", "a rebase is under way"),
        (f"{DIVERGE} git cherry-pick side", "a cherry-pick is under way"),
        (f"{DIVERGE} git revert side", "a revert is under way"),
        ("echo 2 >app.py; git stash; echo 3 >app.py; git commit -am 3; git stash pop", "conflicts"),
        (": >.git/index.lock", "index is locked"),
        ("git config --unset user.email; git config user.useConfigOnly true", "no identity"),
        ("git rm -r --cached wiki; git commit -m out; echo '*' >.gitignore", "ignores every file"),
        ("git init wiki", "in a submodule"),
    ],
)
def test_commit_refuses_before_it_writes(project, state, cause):
    shell(project, state)
    before = project.snapshot(), status(project)
    assert cause in project.run("add", NOTE, "--commit", status=1).stderr
    assert (project.snapshot(), status(project)) == before


def test_a_detached_head_and_an_ignored_page_are_named_and_staged_work_stays(project):
    shell(project, "git switch --detach; echo user/ >.git/info/exclude; echo 2 >app.py; git add .")
    said = project.run("add", NOTE, "--commit").stderr
    assert "HEAD is detached" in said
    assert f"{PAGE}: was written but not committed" in slashed(said)
    assert "Fonts" not in project.git("log", "-1")
    assert status(project) == "M  app.py\n"


def test_a_linked_worktree_commits_while_the_main_one_merges(project):
    shell(project, f"{DIVERGE} git worktree add ../linked; git merge side")
    project.root = project.root.with_name("linked")
    assert project.json("add", NOTE, "--commit")["commit"]
    assert status(project) == ""
    assert "that commit stays" in project.run("undo").stderr
    assert not (project.root / "wiki" / PAGE).exists()


@pytest.mark.parametrize("obstacle", ["hook", "signing"])
def test_a_failed_commit_reports_the_write_and_refreshes_the_site(project, obstacle):
    project.run("site")
    if obstacle == "hook":
        hook(project, f"echo {'passed ' * 200}; echo failed to lint; exit 1")
    else:
        shell(project, "git config commit.gpgsign true; git config gpg.program no-such-gpg")
    report = project.json("add", NOTE, "--commit", status=1)
    assert re.search("failed to (lint|sign)", report["error"])
    assert (report["commit"], report["written"][0]["destination"]) == (None, PAGE)
    assert any("Fonts" in page.read_text() for page in project.site.rglob("*.html"))
    assert project.git("diff", "--cached") == ""


@pytest.mark.parametrize(
    ("then", "exit_status", "left"),
    [("git add wiki", 0, ""), ("true", 0, " M wiki/index.md\n"), ("exit 1", 1, None)],
)
def test_a_write_that_a_hook_reformats_can_be_undone(project, then, exit_status, left):
    before = project.snapshot()
    hook(project, f"echo >>wiki/index.md; {then}")
    said = project.run("add", NOTE, "--commit", status=exit_status).stderr
    assert left in (None, status(project))
    assert ("that change is not committed" in said) == bool(left)
    project.run("undo")
    assert project.snapshot() == before


def test_words_added_during_a_commit_are_not_undone(project):
    hook(project, "echo Mine. >>wiki/index.md")
    project.run("add", NOTE, "--commit")
    assert "has changed since" in project.run("undo", status=1).stderr


def test_a_hook_that_stalls_after_the_commit_does_not_deny_it(project, monkeypatch):
    monkeypatch.setattr(commit, "COMMIT_LIMIT_S", 3)
    hook(project, "exec sleep 6", "post-commit")
    made = project.json("add", NOTE, "--commit")
    assert project.git("rev-parse", "HEAD").startswith(made["commit"])
    assert status(project) == ""


@pytest.mark.parametrize(
    ("leave", "come_back"),
    [
        ("git switch -c x trunk", "git switch notes"),
        ("git switch --detach trunk", "git switch notes"),
        ("git reset trunk; git stash -u", "git stash pop"),
        ("git switch trunk; echo More >>wiki/index.md; git commit -am more", "git switch notes"),
    ],
)
def test_undo_keeps_a_write_that_is_not_checked_out(project, leave, come_back):
    project.git("switch", "-c", "notes")
    project.run("add", NOTE, "--commit")
    shell(project, leave)
    assert "is not in the files" in project.run("undo", status=1).stderr
    assert "no write to undo" in project.run("undo", status=1).stderr
    shell(project, come_back)
    assert (project.wiki / PAGE).exists()
    project.run("undo")
    assert not (project.wiki / PAGE).exists()


def test_a_discarded_write_does_not_bar_the_one_before(project):
    project.run("add", NOTE, "--commit")
    project.run("add", "Invoices are archived quarterly.")
    shell(project, "git stash -u; git stash drop")
    project.run("undo", status=1)
    assert (project.wiki / PAGE).exists()
    project.run("undo")
    assert not (project.wiki / PAGE).exists()


def test_undo_in_a_merge_reverses_only_a_write_made_in_it(project):
    project.run("add", NOTE, "--commit")
    shell(project, f"{DIVERGE} git merge side")
    before = project.snapshot()
    project.run("add", "Invoices are archived quarterly.")
    project.run("undo")
    assert "a merge is under way" in project.run("undo", status=1).stderr
    assert project.snapshot() == before


def test_undo_follows_converted_line_endings(project):
    shell(project, "git config core.autocrlf true; git switch -c notes")
    project.run("add", NOTE, "--commit")
    project.run("add", "Invoices are archived quarterly.", "--commit")
    shell(project, "git switch trunk; git switch notes")
    assert b"\r\n" in (project.wiki / PAGE).read_bytes()
    project.run("undo")
    project.run("undo")
    assert project.snapshot() == {project.wiki / "index.md": b"# Index\r\n\r\nStart here.\r\n"}


@pytest.mark.parametrize("wiki_is_its_own", [False, True])
def test_the_review_command_shows_new_pages_and_undo_leaves_no_trace(project, wiki_is_its_own):
    if wiki_is_its_own:
        shell(project, "git init wiki; git -C wiki add .")
    project.page("Draft.md", "Mine.")
    before = shell(project, "git -C wiki status --porcelain")
    command = re.search("Review it with `(.*)`", project.run("add", NOTE).stdout)[1]
    assert f"\n+{NOTE}\n" in shell(project, command)
    project.run("undo")
    assert shell(project, "git -C wiki status --porcelain") == before


def test_undo_takes_a_staged_write_out_of_the_index(project):
    project.run("add", NOTE)
    shell(project, "echo two >app.py; git add .")
    project.run("undo")
    assert status(project) == "M  app.py\n"


def test_a_shallow_clone_dates_only_what_it_can(project):
    rule = "Never do it.\n\n- **Prevents**: `command: git {}`\n"
    project.page("Old.md", rule.format("push"))
    project.page("Stated.md", f"---\nupdated: 2026-01-01\n---\n\n{rule.format('gc')}")
    project.commit("--date", "2026-01-05T12:00Z")
    project.commit("--date", "2026-02-05T12:00Z")
    project.page("New.md", rule.format("clean"))
    project.commit("--date", "2026-03-05T12:00Z")
    clone = Project(project.root.with_name("clone"), project.home)
    clone.git("pull", "--depth", "2", project.root.as_uri(), "trunk")
    found = clone.json("outcomes")
    dated = {fix["page"]: (fix["since"][:7], fix["dated_by"]) for fix in found["fixes"]}
    assert dated == {"New.md": ("2026-03", "git"), "Stated.md": ("2026-01", "its front matter")}
    assert any("shallow" in each["message"] for each in found["diagnostics"])
    assert "--since" in clone.run("prevents", "Old.md:1", "command: git rm", status=1).stderr
