"""The waste table as a candidate for a development run's page."""

import pytest

pytestmark = pytest.mark.slow


def session(project, opening):
    t = project.transcript()
    t.user(opening)
    t.fail("make", "no rule | to make target")
    project.install(t)
    return t


def tables(plan):
    return [c for c in plan["candidates"] if (c["destination"] or "").startswith("developments/")]


def test_an_ordinary_session_says_which_test_failed(project):
    session(project, "It will not build. ANY IDEAS?")
    assert (
        "usage: n/a (not a development run — no IDEAS" in project.run("sweep", "--verbose").stdout
    )
    assert tables(project.json("sweep")) == []


@pytest.mark.parametrize("requested", [False, True])
def test_the_table_lands_on_the_runs_page(project, requested):
    project.page("developments/checkout-plan.md", "# Checkout plan\n\nThree steps.\n")
    t = session(project, "Build it" if requested else "Carry out [[checkout-plan]]")
    (candidate,) = tables(project.json("sweep", *["--usage"] * requested))
    page = f"developments/session-{t.id[:8]}.md" if requested else "developments/checkout-plan.md"
    assert (candidate["status"], candidate["destination"]) == ("proposed", page)
    project.run("apply", candidate["n"])
    assert "| Item | ≈ $ or idle min | Kind | Fix and where it lands |" in project.read(page)
    assert "Three steps." in project.read("developments/checkout-plan.md")
    before = project.snapshot()
    again = tables(project.json("sweep", "--usage", "--session", t.id))
    assert [c for c in again if c["status"] == "proposed"] == []
    assert project.snapshot() == before


def test_yes_never_writes_it(project):
    project.page("index.md", "# Index\n")
    session(project, "Do the first to-do in IDEAS.md")
    assert len(tables(project.json("--yes"))) == 1
    assert not (project.wiki / "developments").exists()


@pytest.mark.parametrize("name", ["Docs Plan.md", "release_v1.2.md"])
def test_the_page_that_was_named_is_the_one_used(project, name):
    project.page(f"developments/{name}", "# Plan\n")
    session(project, f"Follow wiki/developments/{name} today")
    assert [c["destination"] for c in tables(project.json("sweep"))] == [f"developments/{name}"]
