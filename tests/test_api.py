"""The API and the command line run the same jobs."""

import shutil

import pytest

from reflect_build import api
from tests.faults import files_in

pytestmark = pytest.mark.slow


def test_both_leave_the_same_wiki_and_site(project, monkeypatch):
    t = project.transcript()
    t.fail("pytest", "bash: pytest: command not found")
    t.bash("uv run pytest")
    project.install(t)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(t.now.timestamp()) + 60))
    monkeypatch.setattr("reflect_build.records.clock.new_run_id", lambda moment: "run-1")

    def after(*steps):
        for folder in (project.wiki, project.site, project.root / ".reflect"):
            shutil.rmtree(folder, ignore_errors=True)
        return [(step(), files_in(project.wiki), files_in(project.site))[1:] for step in steps]

    settings = project.settings()
    by_api = after(
        lambda: (api.sweep(settings), api.build_site(settings)),
        lambda: api.apply(settings, "1"),
        lambda: api.undo(settings),
    )
    assert by_api == after(
        project.run, lambda: project.run("apply", "1"), lambda: project.run("undo")
    )
    assert ["wiki/tools/pytest.html" in site for _, site in by_api] == [False, True, False]
