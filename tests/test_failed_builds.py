"""A build that fails in a worker says why, leaves no process, and leaves the old site."""

import errno
import multiprocessing
import os
import signal

import pytest

from reflect_build.cache.results import Cache
from reflect_build.site.output import SiteFolder
from reflect_build.system import parallel
from tests.faults import needs_fork
from tests.sites import files_of

pytestmark = [needs_fork, pytest.mark.slow]


@pytest.fixture
def old_site(project, monkeypatch):
    """Every page has changed since it was built, and workers will make the next."""
    for text in ("Before", "After"):
        for number in range(12):
            project.page(f"{number}.md", text)
        if not project.site.exists():
            project.run("site")
    monkeypatch.setattr(parallel, "FEWEST_ITEMS", 1)
    monkeypatch.setattr(parallel, "_WORTH_S", 0)
    monkeypatch.setattr(parallel, "_CHUNK", 1)
    monkeypatch.setattr(parallel, "_forks", lambda: True)  # so that they inherit each fault
    monkeypatch.setattr(parallel, "_workers", lambda: 1 if parallel._job else 2)
    return files_of(project.site)


def failure(project, old_site, status=1):
    message = project.run("site", status=status).stderr
    assert not multiprocessing.active_children()
    assert files_of(project.site) == old_site
    return message


def test_a_failing_override_is_named(project, old_site):
    (project.root / "site_templates").mkdir()
    (project.root / "site_templates/wiki_page.html").write_text("\n{{ nothing.here }}")
    assert "wiki_page.html:2: this template failed" in failure(project, old_site)


def test_a_full_disk_is_named(project, old_site, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "some.html")

    monkeypatch.setattr(SiteFolder, "stage", full)
    assert "some.html: cannot be written: No space" in failure(project, old_site)


def test_a_killed_worker_is_reported(project, old_site, monkeypatch):
    stage = SiteFolder.stage

    def die(*arguments):
        if multiprocessing.parent_process():
            os.kill(os.getpid(), signal.SIGKILL)
        return stage(*arguments)

    monkeypatch.setattr(SiteFolder, "stage", die)
    assert "a worker process was killed" in failure(project, old_site)


def test_ctrl_c_between_results_stops_the_workers(project, old_site, monkeypatch):
    put = Cache.put

    def interrupt(cache, kind, *rest):
        if kind == "site:text" and multiprocessing.active_children():
            raise KeyboardInterrupt
        return put(cache, kind, *rest)

    monkeypatch.setattr(Cache, "put", interrupt)
    assert "interrupted" in failure(project, old_site, status=130)


@pytest.mark.parametrize("allowed", [0, 1])
def test_one_process_builds_if_no_more_can_start(project, old_site, monkeypatch, allowed):
    fork, forks = os.fork, []

    def limited():
        forks.append(None)
        if len(forks) > allowed:
            raise OSError(errno.EAGAIN, "Resource temporarily unavailable")
        return fork()

    monkeypatch.setattr(os, "fork", limited)
    project.run("site")
    assert not multiprocessing.active_children()
    assert "After" in (project.site / "wiki/11.html").read_text(encoding="utf-8")
