"""Real processes, which meet each other, Ctrl-C, a full disk, a read-only folder or a slow git."""

import contextlib
import errno
import io
import json
import os
import signal
import subprocess
import sys

import pytest

from reflect_build.sweep.review import commit
from reflect_build.system import git
from tests.faults import files_in, in_a_child, needs_fork, owners_files
from tests.sites import broken_links

CLAIMS = ("Use pnpm for installs.", "Fonts are served locally.", "The logo stays monochrome.")
pytestmark = [needs_fork, pytest.mark.slow]


def start(project, *arguments, **streams):
    command = [sys.executable, "-m", "reflect_build", *map(str, arguments), "--offline"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(command, cwd=project.root, **streams)


def hook(project, script):
    project.git("config", "user.name", "test")
    project.git("config", "user.email", "test@example.invalid")
    path = project.root / ".git/hooks/pre-commit"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_runs_at_once_write_each_finding_once(project):
    project.offer(*CLAIMS)
    project.run("site")
    runs = [start(project, "apply", n, "--json") for n in ("1", "2", "1,3")]
    documents = [json.loads(run.communicate()[0]) for run in runs]
    assert [run.returncode for run in runs] == [0] * 3, documents
    assert sorted(c["n"] for document in documents for c in document["written"]) == [1, 2, 3]
    assert project.read("index.md").count("- [[") == project.read("log.md").count("## [") == 3
    assert project.json("check")["faults"] == broken_links(project.site) == []


def test_ctrl_c_at_the_prompt_writes_nothing(project):
    import pty

    t = project.transcript()
    t.fail("pytest", "bash: pytest: command not found")
    t.bash("uv run pytest")
    project.install(t)
    ours, theirs = pty.openpty()
    with start(project, stdin=theirs, stdout=theirs) as run:
        os.close(theirs)
        asked = b""
        while b"Approve" not in asked and run.poll() is None:
            asked += run.stderr.read1()
        while run.poll() is None:  # readline misses a signal that comes just before it waits
            run.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(5)
        errors = run.stderr.read().decode()
    os.close(ours)
    assert (run.returncode, project.snapshot()) == (130, {})
    assert "error: interrupted." in errors
    assert "Traceback" not in errors


def test_ctrl_c_in_a_build_leaves_a_site_that_works(project, monkeypatch):
    project.page("old.md", "Old")
    project.run("site")
    before, real_open = files_in(project.site), io.open
    project.page("new.md", "New")

    def interrupt_at_the_page(file, *arguments, **options):
        if str(file).endswith("new.md"):
            signal.raise_signal(signal.SIGINT)
        return real_open(file, *arguments, **options)

    monkeypatch.setattr(io, "open", interrupt_at_the_page)
    assert project.json("site", status=130)["error"].startswith("interrupted.")
    assert files_in(project.site) == before


def limited_to(size, work):
    def limited():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        return work()

    return in_a_child(limited)


def test_a_disk_too_full_for_a_write_or_a_build_keeps_the_old_ones(project):
    project.page("log.md", "An old entry.\n" * 5_000)
    project.offer(*CLAIMS)
    project.run("site")
    wiki, site = owners_files(project.root), files_in(project.site)
    said = limited_to(50_000, lambda: project.run("apply", "all", status=1).stderr)
    assert f"cannot be written: {os.strerror(errno.EFBIG)}. Nothing was changed." in said
    assert owners_files(project.root) == wiki
    project.page("log.md", "A new entry.\n" * 5_000)
    assert "free space" in limited_to(50_000, lambda: project.run("site", status=1).stderr)
    assert files_in(project.site) == site
    assert len(project.json("apply", "all")["written"]) == 3


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("apply 2", "wiki"),
        ("apply 2", "wiki/user"),
        ("apply 2", ".reflect/decisions"),
        ("undo", "wiki/user"),
    ],
)
def test_a_read_only_folder_stops_the_write_and_is_named(project, command, folder):
    project.offer(*CLAIMS)
    project.run("apply", "1")
    before = owners_files(project.root)
    (project.root / folder).chmod(0o555)
    said = in_a_child(
        lambda: without_privileges() or project.run(*command.split(), status=1).stderr
    )
    (project.root / folder).chmod(0o755)
    assert said.startswith(f"error: {project.root / folder}")
    assert "permissions" in said
    assert owners_files(project.root) == before
    assert not (project.root / ".reflect/state/journal.json").exists()


def without_privileges():
    """Root may write anywhere until it gives up its capabilities."""
    if os.geteuid() == 0:
        import ctypes

        version_3, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, nothing) == 0


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo Not today; exit 1", "Not today"), ("exec sleep 5", "did not finish in 0.5 seconds")],
)
def test_a_commit_that_fails_leaves_the_write_and_a_clean_index(
    project, monkeypatch, script, cause
):
    monkeypatch.setattr(commit, "COMMIT_LIMIT_S", 0.5 if "sleep" in script else 60)
    project.page("index.md", "# Index\n")
    project.commit()
    hook(project, script)
    project.offer(CLAIMS[0])
    said = project.run("apply", "1", "--commit", status=1).stderr
    assert cause in said
    assert "The write stands" in said
    project.run("undo")
    assert project.git("status", "--porcelain") == ""
    assert list(project.root.glob(".git/*.lock")) == []


def test_a_git_that_never_answers_is_as_none(project, monkeypatch):
    (stalled := project.home / "git").write_text('#!/bin/sh\necho >> "$0.calls"\nexec sleep 600\n')
    stalled.chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.home}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(git, "QUERY_LIMIT_S", 0.5)
    monkeypatch.setattr(git, "_stalls", [])
    project.offer(CLAIMS[0])
    assert len(project.json("sessions")["sessions"]) == 1
    assert "did not finish" in project.run("apply", "1", "--commit", status=1).stderr
    assert project.snapshot() == {}
    assert len((project.home / "git.calls").read_text()) == 1


def test_an_ascii_locale_changes_nothing(project, monkeypatch):
    hook(project, "true")
    project.page("知识.md", "Crème brûlée")
    project.offer("Crêpes are served at the café.")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert start(project, "apply", "1", "--commit").communicate()[1] == b""
    assert "Crêpes" in project.read("user/Crêpes Are Served at the Café.md")
    assert "- Crêpes are served" in project.git("log", "-1")
    (hit,) = json.loads(start(project, "search", "brûlée", "--json").communicate()[0])["hits"]
    assert hit["page"] == "知识.md"
