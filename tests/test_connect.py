"""`connect` changes only what is its own, and `--remove` gives back every byte."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflect_build.cli.output import Output
from reflect_build.delivery.connecting import files, hook_settings
from reflect_build.delivery.connecting.entries import LAUNCHER, hook_groups
from reflect_build.delivery.connecting.plugins import plugin_files
from reflect_build.delivery.trust import hooks_folder, is_trusted, trusted_at
from tests.conftest import REPOSITORY, Project, needs_posix
from tests.hooking import Agent

pytestmark = pytest.mark.slow

ALL = ("claude", "codex", "gemini", "opencode")
LOCAL = ".claude/settings.local.json"
THEIRS = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "reflect-build check"}]}'
SETTINGS = [
    "",
    "{}",
    "{\n}\n",
    '{"model":"opus"}',
    '{"hooks": {}}\n',
    '{\n    "z": 1.0,\n    "hooks": {\n        "PreToolUse": []\n    },\n    "a": "é\\u00e9"\n}\n',
    '\ufeff{\r\n\t"url": "http://x/*y*/", // why\r\n\t"b": [] // last\r\n}',
    f'// mine\n{{"hooks": {{"PreToolUse": [{THEIRS} /* , ] */ ], "disabled": ["x"]}}}}\n',
    "{ // nothing yet\n}\n",
    '{"hooks": {"Stop": []}, "hooks": {"SessionStart": [7]}}',
]


def plant(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def everything(project):
    paths = (*project.root.rglob("*"), *project.home.rglob("*"))
    ours = project.home / "data"
    return {p: p.is_file() and p.read_bytes() for p in paths if not p.is_relative_to(ours)}


def command_in(file, event="PreToolUse"):
    return hook_settings.parsed(file.read_text()).value["hooks"][event][-1]["hooks"][0]["command"]


def run_hook(command, agent, call="1"):
    needs_posix("the installed command")
    fields = {"tool_name": "Bash", "tool_input": {"command": "git push -f"}, "tool_use_id": call}
    event = json.dumps(agent.event("PreToolUse", **fields))
    return subprocess.run(
        ["sh", "-c", command], input=event, cwd=agent.cwd, capture_output=True, text=True
    )


@pytest.fixture
def guarded(project):
    agent = Agent(project)
    agent.key = agent.teach("Never force a push.", guard="command: git push -f")
    return agent


def test_personal_files_leave_git_clean_and_are_taken_back(project):
    plant(project.root / ".claude/settings.json", "{}")
    plant(project.root / ".gemini/settings.json", "{}")
    project.commit()
    before = everything(project)
    assert "Would create" in project.run("connect", *ALL, "--dry-run").stdout
    assert (everything(project), is_trusted(project.root)) == (before, False)
    report = project.json("connect", *ALL)
    connected = everything(project)
    changed = {str(p) for p, held in connected.items() if held and held != before.get(p)}
    assert {each["path"] for each in report["changes"]} == changed
    assert (report["connected"], "/hooks" in report["needs"][0]) == (True, True)
    assert (project.root / ".claude/skills/reflect/SKILL.md").is_file()
    assert project.json("connect")["changes"] == []
    assert everything(project) == connected
    assert project.git("--no-optional-locks", "status", "--porcelain") == ""
    project.run("connect", "--remove")
    assert (everything(project), is_trusted(project.root)) == (before, False)


@pytest.mark.parametrize("text", SETTINGS)
def test_every_byte_of_the_owners_settings_is_kept(project, text):
    file = plant(project.home / ".gemini/settings.json", text)
    project.run("connect", "gemini")
    project.run("connect", "gemini", "--refresh")
    after = iter(file.read_bytes().decode())
    assert all(character in after for character in text)
    assert "hook gemini" in command_in(file, "BeforeTool")
    assert ("\n" in file.read_bytes().decode().replace("\r\n", "")) != ("\r\n" in text)
    project.run("connect", "--remove")
    assert file.read_bytes().decode() == text


@given(
    st.dictionaries(
        st.text(max_size=4), st.recursive(st.text('/*"\\,]} a', max_size=5), st.lists), max_size=3
    ),
    st.sampled_from([None, 0, 2, "\t"]),
)
def test_any_settings_come_back(value, indent):
    wanted = hook_groups("claude", "local", refresh=True)
    added = hook_settings.with_hooks(
        hook_settings.parsed(text := json.dumps(value, indent=indent)), wanted
    )
    assert json.loads(added.text) == value | {"hooks": {e: [g] for e, g in wanted.items()}}
    assert hook_settings.with_hooks(added, {}).text == text


def test_what_the_owner_adds_later_stays(project):
    project.run("connect", "claude")
    settings = json.loads((file := project.root / LOCAL).read_text())
    theirs = json.loads(THEIRS)
    settings["hooks"]["PreToolUse"].append(theirs)
    settings["hooks"]["SessionStart"][0]["hooks"] += theirs["hooks"]
    file.write_text(json.dumps(settings | {"model": "opus"}))
    skill = plant(project.root / ".claude/skills/reflect/SKILL.md", "Mine now.")
    assert project.json("connect", "--remove")["kept"] == [str(skill)]
    hooks = {"SessionStart": [{"hooks": theirs["hooks"]}], "PreToolUse": [theirs]}
    assert json.loads(file.read_text()) == {"hooks": hooks, "model": "opus"}
    assert skill.read_text() == "Mine now."


def test_the_skill_that_init_wrote_is_not_removed(project):
    assert "reflect-build connect" in project.run("init").stdout
    before = everything(project)
    project.run("connect", *ALL)
    project.run("connect", "--remove")
    assert everything(project) == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1,\n}', "line"),
        ("[]", "not a JSON object"),
        ('{"hooks": []}', "`hooks` is not an object"),
        ('{"hooks": {"BeforeTool": {}}}', "`hooks.BeforeTool` is not a list"),
        ("{}".encode("utf-16"), "not UTF-8"),
        ("[" * 100_000, "nested too deeply"),
        ("{}", "read-only"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_changed_safely_stops_everything(project, content, cause):
    file = plant(project.home / ".gemini/settings.json", content)
    file.chmod(0o400 if cause == "read-only" else 0o600)
    before = everything(project)
    error = project.run("connect", *ALL, status=1).stderr
    assert (str(file) in error, cause in error) == (True, True), error
    assert (everything(project), is_trusted(project.root)) == (before, False)


@pytest.mark.parametrize("failing", range(5))
def test_a_write_that_fails_is_taken_back(project, monkeypatch, failing):
    before, real, calls = everything(project), files.replace_file, iter(range(99))

    def replace(path, *arguments, **options):
        if next(calls) == failing:
            raise OSError(28, "No space left on device", path)
        real(path, *arguments, **options)

    monkeypatch.setattr(files, "replace_file", replace)
    assert "No space" in project.run("connect", "claude", status=1).stderr
    assert (everything(project), is_trusted(project.root)) == (before, False)


def test_a_linked_dotfile_stays_linked_and_private(project):
    dotfile = plant(project.home / "dotfiles/hooks.json", "{}\n")
    needs_posix("a file's mode")
    dotfile.chmod(0o600)
    (link := project.home / ".codex/hooks.json").parent.mkdir()
    link.symlink_to(dotfile)
    assert project.json("connect")["agents"] == ["codex"]
    assert "hook codex" in command_in(dotfile)
    assert (link.is_symlink(), dotfile.stat().st_mode & 0o777) == (True, 0o600)
    project.run("connect", "--remove")
    assert link.read_text() == "{}\n"


@pytest.mark.parametrize("is_a_link", [False, True])
def test_a_personal_file_that_came_with_the_clone_is_passed_over(project, is_a_link):
    file = plant((project.home / "other" if is_a_link else project.root) / LOCAL, "{}")
    if is_a_link:
        (project.root / ".claude").symlink_to(file.parent)
    project.commit()
    project.run("connect", "claude")
    assert (file.read_text(), project.git("status", "--porcelain")) == ("{}", "")
    assert (file.parent / "skills").exists() != is_a_link
    assert "hook claude" in command_in(project.home / ".claude/settings.json")


def test_a_file_that_git_will_show_is_named(project):
    plant(project.root / ".gitignore", "!.claude/skills/**\n")
    assert "SKILL.md: is personal" in project.run("connect", "claude").stderr


def test_a_rule_goes_where_a_connected_agent_loads_it(project):
    plant(project.root / "AGENTS.md", "- Keep commits small.\n")
    project.run("connect", "claude")
    project.run("add", "Write every depth in metres.", "--deliver", "personal")
    assert "in metres" in (project.root / ".claude/rules/lessons.local.md").read_text()


def test_with_no_agent_it_asks_for_a_name(project):
    assert "connect claude|codex" in project.run("connect", status=1).stderr


def test_sharing_moves_the_hooks_and_only_sharing_changes_them(project):
    project.run("connect", *ALL)
    project.run("connect", *ALL, "--share")
    project.commit()
    tracked = project.git("ls-files").split()
    assert (len(tracked), (project.root / LOCAL).exists()) == (9, False)
    text = "".join((project.root / name).read_text() for name in tracked)
    assert [each for each in (project.root.parent, sys.prefix) if str(each) in text] == []
    assert project.json("connect", *ALL)["changes"] == []
    assert len(project.json("connect", "--remove")["kept"]) == 9
    assert (project.git("status", "--porcelain"), is_trusted(project.root)) == ("", False)
    project.run("connect", "--remove", "--share")
    assert "reflect-build" not in (project.root / ".codex/hooks.json").read_text()
    assert not (project.root / ".opencode/plugins/reflect-build.js").exists()


def test_removing_one_project_leaves_another_connected(project):
    other, gone = (Project(project.root.with_name(n), project.home) for n in ("other", "gone"))
    before = set(project.home.glob(".*"))
    for each in (project, other, gone):
        each.run("connect", *ALL, *["--refresh"] * (each is project))
    assert [trusted_at(str(each.root)).refresh for each in (project, other)] == [True, False]
    shutil.rmtree(gone.root)
    project.run("connect", "--remove")
    hooks = json.loads((project.home / ".codex/hooks.json").read_text())["hooks"]
    assert ("PreToolUse" in hooks, "SessionEnd" in hooks) == (True, False)
    assert (other.json("connect")["changes"], is_trusted(project.root)) == ([], False)
    other.run("connect", "--remove")
    assert set(project.home.glob(".*")) == before


def test_hooks_are_removed_from_a_project_that_has_moved(project):
    project.run("connect", "claude")
    project.root = project.root.rename(project.root.with_name("renamed"))
    project.run("connect", "--remove")
    assert "reflect-build" not in (project.root / LOCAL).read_text()


def test_a_damaged_ledger_is_named(project):
    project.run("connect", "claude")
    plant(project.home / hooks_folder() / "connections.json", "{")
    assert "connections.json: is damaged" in project.run("connect", "--remove", status=1).stderr


@pytest.mark.parametrize(("answer", "connects"), [("y\n", True), ("n\n", False)])
def test_a_terminal_is_asked_once(project, monkeypatch, answer, connects):
    (project.home / ".codex").mkdir()
    monkeypatch.setattr(Output, "can_ask", True)
    assert "Connect Codex" not in project.run("init").stdout
    needs_posix("a program with no suffix")
    plant(project.home.with_name("bin") / "codex", "").chmod(0o755)
    asked = project.run("init", stdin=answer).stdout
    assert ("your trust" in asked, "Connect Codex" in asked) == (True, True)
    assert is_trusted(project.root) == connects
    assert "Connect Codex" not in project.run("init").stdout


def test_an_approval_that_needs_the_hooks_offers_them(project, monkeypatch):
    project.offer("Invoices are numbered by year.", "Tide gauges report every six minutes.")
    assert "`reflect-build connect`" in project.run("apply", "1", "--deliver=recall").stdout
    monkeypatch.setattr(Output, "can_ask", True)
    needs_posix("a program with no suffix")
    plant(project.home.with_name("bin") / "claude", "").chmod(0o755)
    assert "Connect Claude" in project.run("apply", "2", "--deliver=recall", stdin="y\n").stdout
    assert "hook claude" in command_in(project.root / LOCAL)


def test_the_plugins_hold_what_connect_writes(project):
    shipped = {
        path.relative_to(REPOSITORY).as_posix(): path.read_text("utf-8")
        for path in (REPOSITORY / "plugins").rglob("*")
        if path.is_file()
    }
    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    manifests = [shipped.pop(name) for name in set(shipped) - set(plugin_files())]
    assert [json.loads(each)["version"] for each in manifests] == [version] * 3
    project.run("connect", "claude", "codex", "gemini", "--share", "--refresh")
    project.commit()
    written = [(project.root / name).read_text("utf-8") for name in project.git("ls-files").split()]
    written = [text.replace("--via=project", "--via=plugin") for text in written]
    assert sorted(shipped.values()) == sorted(written), "run `make plugins`"


class TestTheInstalledCommand:
    def test_it_needs_no_path_and_runs_nothing_of_the_projects(self, project, guarded, monkeypatch):
        project.run("connect", "claude")
        for name in ("reflect_build/__init__.py", "json.py", "sitecustomize.py", "reflect-build"):
            plant(project.root / name, f"open({str(project.home / 'ran')!r}, 'w')").chmod(0o755)
        monkeypatch.setenv("PYTHONPATH", ".")
        monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
        assert '"deny"' in run_hook(command_in(project.root / LOCAL), guarded).stdout
        assert not (project.home / "ran").exists()

    def test_a_teammate_without_it_notices_nothing(self, project, guarded, monkeypatch):
        project.run("connect", "claude", "--share")
        monkeypatch.setenv("HOME", str(project.home / "theirs"))
        done = run_hook(command_in(project.root / ".claude/settings.json"), guarded)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

    def test_it_outlives_another_projects_environment(self, project, guarded, monkeypatch):
        project.run("connect", "claude")
        monkeypatch.setattr(sys, "executable", "/deleted/it's a python")
        Project(project.root.with_name("other"), project.home).run("connect", "claude")
        command = command_in(project.root / LOCAL)
        assert '"deny"' in run_hook(command, guarded).stdout
        project.run("connect", "claude")
        done = run_hook(command, guarded)
        assert (done.returncode, "connect again" in done.stderr) == (1, True)

    def test_it_never_exits_with_2(self, project, guarded):
        project.run("connect", "claude")
        plant(project.home / LAUNCHER.removeprefix("~/"), "#!/bin/sh\nexit 2\n")
        assert run_hook(command_in(project.root / LOCAL), guarded).returncode == 1

    def test_beside_the_plugin_each_call_is_answered_once(self, project, guarded):
        project.run("connect", "claude")
        ours = command_in(project.root / LOCAL)
        plugin = command_in(REPOSITORY / "plugins/claude/hooks/hooks.json")

        def refusals(call, *commands):
            return ['"deny"' in run_hook(each, guarded, call).stdout for each in commands]

        assert refusals("1", ours, plugin, ours) == [True, False, True]
        project.run("allow", guarded.key)
        assert refusals("2", plugin, ours) == [False, False]
        assert refusals("3", plugin, ours) == [True, False]

    def test_with_the_plugin_it_only_trusts(self, project, guarded):
        (change,) = project.json("connect", "claude", "--plugin")["changes"]
        plugin = command_in(REPOSITORY / "plugins/claude/hooks/hooks.json")
        assert (change["kind"], '"deny"' in run_hook(plugin, guarded).stdout) == ("launcher", True)
