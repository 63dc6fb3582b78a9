"""Whatever fails, and whenever, the wiki ends wholly old or wholly new."""

import errno
import itertools
import os
import subprocess
import sys

import pytest
from filelock import FileLock

from reflect_build import api
from reflect_build.wiki import writer

KILLED = 77
DIE_AT_RENAME = f"""
import itertools, os, sys
from reflect_build import api

root, action, doomed = sys.argv[1], sys.argv[2], int(sys.argv[3])
moments, rename = itertools.count(), os.replace

def replace(source, target):
    if next(moments) == doomed:
        os._exit({KILLED})
    rename(source, target)
    if next(moments) == doomed:
        os._exit({KILLED})

os.replace = replace
settings = api.load_settings(root)
api.apply(settings, "all") if action == "apply" else api.undo(settings)
"""


@pytest.fixture
def old_and_new(project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790000000")
    project.page("index.md", "# Index\n")
    project.page("log.md", "# Log\n")
    project.offer("Use pnpm for every install.")
    old = project.snapshot()
    api.apply(project.settings(), "all")
    new = project.snapshot()
    api.undo(project.settings())
    return old, new


def killed_at(project, action, moment):
    command = [sys.executable, "-c", DIE_AT_RENAME, project.root, action, str(moment)]
    status = subprocess.run(command).returncode
    assert status in (0, KILLED)
    return status == KILLED


@pytest.mark.parametrize("operation", ["replace", "fsync", "mkdir"])
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_each_file_operation_fails_in_turn(project, old_and_new, monkeypatch, operation, fault):
    old, new = old_and_new
    real, stopped = getattr(os, operation), 0
    for doomed in itertools.count():
        calls = itertools.count()

        def flaky(*arguments, calls=calls, doomed=doomed):
            if next(calls) == doomed:
                raise fault
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, operation, flaky)
            try:
                api.apply(project.settings(), "all")
            except (api.ReflectError, KeyboardInterrupt):
                stopped += 1
        assert project.snapshot() in (old, new)
        if project.snapshot() == new:
            api.undo(project.settings())
        if next(calls) <= doomed:
            break
    assert stopped


@pytest.mark.parametrize("action", ["apply", "undo"])
def test_a_kill_around_each_rename_is_recovered(project, old_and_new, action):
    old, new = old_and_new
    half_written = 0
    for moment in itertools.count():
        if action == "undo":
            api.apply(project.settings(), "all")
        if not killed_at(project, action, moment):
            break
        half_written += project.snapshot() not in (old, new)
        writer.recover(project.settings())
        assert project.snapshot() in (old, new)
        if project.snapshot() == new:
            api.undo(project.settings())
    assert half_written


def test_recovery_leaves_a_page_that_the_owner_has_edited_since(project, old_and_new):
    assert killed_at(project, "apply", 5)
    index = project.page("index.md", "Edited after the crash.\n")
    assert f"{index}: was edited during" in project.run("sweep").stderr
    assert project.snapshot() == old_and_new[0] | {index: b"Edited after the crash.\n"}


def test_a_damaged_journal_stops_the_write_and_is_kept(project, old_and_new):
    journal = project.root / ".reflect/state/journal.json"
    journal.write_text("{")
    assert (
        f"{journal}: this record of a write is damaged"
        in project.run("apply", "1", status=1).stderr
    )
    assert (journal.read_text(), project.snapshot()) == ("{", old_and_new[0])


def test_only_one_run_writes_at_a_time(project, old_and_new, monkeypatch):
    monkeypatch.setattr(writer, "LOCK_WAIT_S", 0.05)
    with FileLock(project.root / ".reflect/state/lock"):
        assert "another run is writing" in project.run("apply", "1", status=1).stderr
    assert project.snapshot() == old_and_new[0]
