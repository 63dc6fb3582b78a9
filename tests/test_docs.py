"""The manual names everything that a user can type, and its examples work."""

import re
from collections import Counter

import pytest

from reflect_build.cli import main
from reflect_build.settings.consulting import ModelSettings
from reflect_build.settings.files import PriceEntry, UserFile, read_settings_file
from reflect_build.settings.layout import Layout
from reflect_build.sweep.reflectors.offered import Offer, read_offers
from tests.conftest import REPOSITORY


def page(name):
    return (REPOSITORY / "docs" / name).read_text("utf-8")


def examples(name, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page(name))


def test_every_command_option_and_variable_is_documented():
    main.get_command(None, "")  # loads them all
    commands = main.commands | {
        f"{name} {part}": c
        for name, group in main.commands.items()
        for part, c in getattr(group, "commands", {}).items()
    }
    options = [option for command in (main, *commands.values()) for option in command.params]
    flags = {flag for option in options for flag in option.opts if flag.startswith("--")}
    assert [
        name for name in (*commands, *flags) if not re.search(f"`{name}[ `]", page("commands.md"))
    ] == []
    assert [
        option.envvar for option in options if f"{option.envvar or ''}" not in page("settings.md")
    ] == []


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        (UserFile, "settings.md"),
        (ModelSettings, "settings.md"),
        (Layout, "settings.md"),
        (PriceEntry, "settings.md"),
        (Offer, "reflectors.md"),
    ],
)
def test_every_key_is_documented(shape, name):
    assert [
        key for key in shape.__struct_fields__ if not re.search(rf"\b{key}\b", page(name))
    ] == []


def test_the_examples_work(project, capsys):
    for number, example in enumerate(examples("settings.md", "toml")):
        (path := project.home / f"{number}.toml").write_text(example)
        assert read_settings_file(path, UserFile) != UserFile()
    assert len(read_offers(*examples("reflectors.md", "json"), "example")) == 1
    t = project.transcript()
    t.fail("pytest", "bash: pytest: command not found")
    t.bash("uv run pytest")
    project.install(t)
    (program,) = examples("commands.md", "python")
    exec(program.replace("path/to/project", project.root.as_posix()))
    assert capsys.readouterr().out.startswith("1 proposed `pytest` is not on the PATH")
    project.run("apply", "1")
    written = project.snapshot()
    exec(program.replace("path/to/project", project.root.as_posix()))
    assert project.snapshot() == written


def test_links_between_pages_lead_somewhere():
    for source in (REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")):
        for target, anchor in re.findall(
            r"\]\(([\w/-]+\.md|(?=#))#?([\w-]*)\)", source.read_text("utf-8")
        ):
            text = (source.parent / (target or source.name)).read_text("utf-8")
            headings = re.findall(r"(?m)^#+ (.+)", text)
            assert not anchor or anchor in (
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            )


def test_no_folder_of_the_source_holds_more_than_fifteen_modules():
    modules = (REPOSITORY / "src").rglob("*.py")
    sizes = Counter(module.parent for module in modules if module.name != "__init__.py")
    assert [folder for folder, size in sizes.items() if size > 15] == []
