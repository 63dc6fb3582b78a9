"""Where settings come from, and what a cloned project may not set."""

import pytest
from click.testing import CliRunner

from reflect_build.cli import main


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("yes = true", "cannot set `yes`"),
        ('reflector = "command"', "cannot set `reflector`"),
        ('command = "true"', "cannot set `command`"),
        ('[model]\nname = "x"', "cannot set `model`"),
        ('wiki = "../elsewhere"', "outside the project"),
        ('out = ".git/hooks"', "git's own folder"),
        ('wikki = "notes"', "unknown setting `wikki`"),
        ('wiki = "a\\u0000b"', "not a usable path"),
        ("wiki = 3", "Expected `str"),
        ("wiki = ", "cannot be read as TOML"),
    ],
)
def test_a_projects_settings_cannot_approve_run_or_leave_it(project, text, message):
    (project.root / "reflect.toml").write_text(text)
    assert message in project.run(status=1).stderr


@pytest.mark.parametrize("name", ["wiki", "reflect-site", ".reflect"])
def test_nor_can_its_links(project, name):
    (project.root / name).symlink_to(project.home)
    assert "outside the project" in project.run(status=1).stderr


def test_flags_win_over_the_project_and_the_project_over_the_user(project):
    own = project.home / "config/reflect-build/settings.toml"
    own.parent.mkdir(parents=True)
    own.write_text('wiki = "~/notes"\nout = "mine"')
    assert project.settings().wiki == project.home / "notes"
    (project.root / "reflect.toml").write_text('wiki = "docs"')
    assert (project.settings().wiki.name, project.settings().out.name) == ("docs", "mine")
    assert project.settings(wiki=project.home / "flag").wiki == project.home / "flag"


def test_wrong_usage_exits_with_two(project):
    assert "is not a time" in project.run("sessions", "--since", "soon", status=2).stderr
    assert CliRunner().invoke(main, ["--json", "sessions"]).exit_code == 2
