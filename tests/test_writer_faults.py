"""Whatever fails, and whenever, the wiki ends wholly old or wholly new."""

import contextlib
import errno
import itertools
import json
import os
import shutil

import pytest
from click.testing import CliRunner
from filelock import FileLock

from reflect_build import api
from reflect_build.cli import main
from reflect_build.records import clock
from reflect_build.wiki.writing import writer
from tests.faults import Faults, checkpoint, dies_at_rename, needs_fork, owners_files

pytestmark = pytest.mark.slow

REGISTER = "## Open\n\n### [2026-01-01] deploy — skips a host (minor)\n\n## Closed\n"
WRITES = {
    "apply": ["apply", "2"],
    "undo": ["undo"],
    "retract": ["retract", "tides"],
    "queue": ["queue", "2"],
    "handoff": ["handoff", "skips", "run-7"],
    "init": ["init"],
    "add": ["hypothesis", "add", "The queue will drain.", "--probability", "0.7"],
    "rate": ["hypothesis", "rate", "cache", "0.2"],
    "settle": ["hypothesis", "settle", "cache", "confirmed"],
    "prevents": ["prevents", "log.md", "command: npm install", "--since", "2026-01-01"],
}
FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def project(project, monkeypatch):
    """A wiki that each command has something to write to, and two writes to undo."""
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790000000")
    monkeypatch.setattr(clock, "new_run_id", lambda moment: "run-1")
    # So that a checkpoint puts back this person's copies of their answers too.
    monkeypatch.setenv("XDG_DATA_HOME", str(project.root / ".reflect/state/data"))
    shutil.rmtree(project.root / ".git")
    project.page("index.md", "# Index\n").chmod(0o600)
    project.page("log.md", "# Log\n")
    project.page("developments/known-issues.md", REGISTER)
    (records := project.home / ".llm-wiki/spawn-records").mkdir(parents=True)
    (records / "run-7.jsonl").write_text('{"run": "run-7", "event": "run-open"}\n')
    project.run("hypothesis", "add", "The cache will cope.")
    project.offer({"kind": "knowledge", "claim": "Tides lag the moon."}, "Use pnpm for installs.")
    project.run("apply", "1")
    return project


def old_and_new(project, write):
    shutil.rmtree(project.root / ".reflect/cache")
    restore, old = checkpoint(project.root), owners_files(project.root)
    project.run(*WRITES[write])
    new = owners_files(project.root)
    assert new != old
    restore()
    return old, new, restore


@pytest.mark.parametrize(
    ("write", "fault"),
    [
        *itertools.product(WRITES, ["lasting"]),
        *itertools.product(["apply", "undo"], ["once", "Ctrl-C"]),
    ],
)
def test_each_file_operation_fails_in_turn(project, write, fault):
    error, failure = (KeyboardInterrupt(), 130) if fault == "Ctrl-C" else (FULL, 1)
    lasting = fault == "lasting"
    old, new, restore = old_and_new(project, write)
    command, struck = [*WRITES[write], "--root", str(project.root)], []
    for doomed in itertools.count():
        with Faults(doomed, error, lasting=lasting).active() as faults:
            result = CliRunner().invoke(main, command, catch_exceptions=False)
        if not faults.struck:
            break
        struck.append(faults.struck)
        assert result.exit_code in (0, failure)
        assert result.exit_code == 0 or "error: " in result.stderr
        if lasting or write == "undo":  # nothing can be put back until the next run
            writer.recover(project.settings())
        left = owners_files(project.root)
        if (faults.struck, fault) == ("rmdir", "once"):
            (folder,) = left.keys() - new.keys()
            assert left.pop(folder) is False  # an empty folder, which git does not see
        assert left in (old, new), (doomed, faults.struck, result.output)
        assert left == new or result.exit_code, result.output
        assert left == old or "Nothing was changed" not in result.stderr
        restore()  # the cache too, or the operations would be numbered differently next time
    assert {"open", "write", "fsync", "mkdir", "replace"} <= set(struck)
    assert write != "apply" or "chmod" in struck or os.name == "nt"  # which has no such mode
    assert write != "undo" or {"unlink", "rmdir"} <= set(struck)


@needs_fork
@pytest.mark.parametrize("write", WRITES)
def test_a_kill_around_each_rename_is_recovered(project, write):
    old, new, restore = old_and_new(project, write)
    outcomes = []
    for moment in itertools.count():
        if not dies_at_rename(moment, lambda: project.run(*WRITES[write])):
            break
        writer.recover(project.settings())
        outcomes.append(owners_files(project.root))
        restore()
    assert outcomes == [old] * outcomes.count(old) + [new] * outcomes.count(new)
    assert (outcomes[0], outcomes[-1]) == (old, new)


@needs_fork
def test_recovery_can_itself_be_killed_or_fail(project):
    old = owners_files(project.root)
    assert dies_at_rename(9, lambda: project.run("apply", "2"))
    assert owners_files(project.root) != old
    crashed, settings = checkpoint(project.root), project.settings()
    for moment in itertools.count():
        was_killed = dies_at_rename(moment, lambda: writer.recover(settings))
        writer.recover(settings)
        assert owners_files(project.root) == old
        crashed()
        if not was_killed:
            break
    assert moment == 4  # the index and the log
    for doomed in itertools.count():
        faults = Faults(doomed, FULL, lasting=True)
        with faults.active(), contextlib.suppress(api.ReflectError):
            writer.recover(settings)
        writer.recover(settings)
        assert owners_files(project.root) == old, faults.struck
        crashed()
        if not faults.struck:
            break


@needs_fork
@pytest.mark.parametrize("write", ["apply", "undo"])
def test_undo_after_a_crash_goes_back_one_write_and_not_two(project, write):
    old, new, _ = old_and_new(project, write)
    assert dies_at_rename(3, lambda: project.run(*WRITES[write]))
    assert "was rolled back" in project.run("undo").stderr
    assert owners_files(project.root) == (old if write == "apply" else new)


@needs_fork
@pytest.mark.parametrize("command", [["sweep"], ["init"], ["search", "tides"], WRITES["add"]])
def test_recovery_leaves_and_reports_a_page_that_the_owner_has_edited_since(project, command):
    assert dies_at_rename(5, lambda: project.run("apply", "2"))
    index = project.page("index.md", "Edited after the crash.\n")
    assert f"{index}: was edited during" in project.run(*command).stderr
    assert project.read("index.md").startswith("Edited after the crash.\n")
    assert not (project.wiki / "user").exists()


def test_a_page_saved_in_the_middle_of_a_write_keeps_the_owners_words(project, monkeypatch):
    old, rename = owners_files(project.root), os.replace

    def save_the_log_meanwhile(source, target):
        rename(source, target)
        if target.name == "index.md":
            project.page("log.md", "Mine.\n")

    monkeypatch.setattr(os, "replace", save_the_log_meanwhile)
    assert "log.md: was edited just now" in project.run("apply", "2", status=1).stderr
    assert owners_files(project.root) == old | {"wiki/log.md": b"Mine.\n"}


def test_a_damaged_journal_stops_the_write_and_is_kept(project):
    old = owners_files(project.root)
    journal = project.root / ".reflect/state/journal.json"
    journal.write_text("{")
    assert (
        f"{journal}: this record of a write is damaged"
        in project.run("apply", "2", status=1).stderr
    )
    assert (journal.read_text(), owners_files(project.root)) == ("{", old)


def test_undo_never_restores_garbled_bytes(project):
    old, last = owners_files(project.root), project.root / ".reflect/state/undo/000002.json"
    journal = json.loads(last.read_bytes())
    earlier = next(file for file in journal["files"] if file["before"])
    earlier["before"] = "AAAA" + earlier["before"][4:]
    last.write_text(json.dumps(journal))
    assert "does not match its checksum" in project.run("undo", status=1).stderr
    assert owners_files(project.root) == old


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_private_page_stays_private(project):
    api.apply(project.settings(), "2")
    assert (project.wiki / "index.md").stat().st_mode & 0o777 == 0o600


def test_only_one_run_writes_at_a_time(project, monkeypatch):
    old = owners_files(project.root)
    monkeypatch.setattr(writer, "LOCK_WAIT_S", 0.05)
    with FileLock(project.root / ".reflect/state/lock"):
        assert "another run is writing" in project.run("apply", "2", status=1).stderr
    assert owners_files(project.root) == old
