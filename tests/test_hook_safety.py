"""The hook speaks only where it is trusted, never blocks by accident, and keeps a record."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reflect_build.delivery.hook.entry import run_hook
from reflect_build.delivery.trust import distrust, folder_of, hooks_folder, is_trusted, trust
from tests.hooking import Agent
from tests.sites import content_of

PNPM = "Install with pnpm."


@pytest.fixture
def agent(project):
    agent = Agent(project).connected()
    agent.key = agent.teach(PNPM, "prompt: pnpm")
    return agent


def hook(*arguments, given="", options=()):
    command = [sys.executable, *options, "-m", "reflect_build", "hook", *arguments]
    stdin = given if isinstance(given, str) else json.dumps(given)
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def speaks_in(agent, folder):
    return bool(
        Agent(agent.project, session=f"{folder}{time.time_ns()}", cwd=folder).prompt("pnpm")
    )


def test_trust_covers_subfolders_and_worktrees_until_it_is_withdrawn(agent, tmp_path):
    project, tree = agent.project, tmp_path / "tree"
    project.git("commit", "--allow-empty", "-m", "Start")
    project.git("worktree", "add", str(tree))
    assert is_trusted(tree)
    assert speaks_in(agent, project.wiki / "concepts")
    assert speaks_in(agent, tree)
    (tree / "wiki").mkdir()
    assert not speaks_in(agent, tree)
    distrust(project.settings())
    assert not speaks_in(agent, project.root)


@pytest.mark.parametrize("forgery", ["copy", "nested", "git file", "git link", "data folder"])
def test_nothing_in_a_clone_earns_trust(agent, tmp_path, monkeypatch, forgery):
    project = agent.project
    project.commit()
    project.git("worktree", "add", str(tmp_path / "tree"))
    assert speaks_in(agent, project.root)
    clone = (project.root if forgery == "nested" else tmp_path) / "clone"
    shutil.copytree(project.wiki, clone / "wiki")
    if forgery == "git file":
        shutil.copy(tmp_path / "tree/.git", clone)
    elif forgery == "git link":
        (clone / ".git").symlink_to(tmp_path / "tree/.git")
    else:
        (clone / ".git").mkdir()
    if forgery == "data folder":
        forged = clone / "data/reflect-build/hooks" / Path(folder_of(clone)).name
        forged.mkdir(parents=True)
        (forged / "trust.json").write_text(json.dumps({"root": str(clone), "wiki": ""}))
        monkeypatch.chdir(clone)
        monkeypatch.setenv("XDG_DATA_HOME", "data")
    assert not speaks_in(agent, clone)


@pytest.mark.parametrize("name", ["wiki", "notes"])
def test_a_link_does_not_lead_the_hook_out_of_the_project(agent, tmp_path, name):
    wiki = agent.project.wiki.rename(agent.project.root / name)
    trust(agent.project.settings(wiki=wiki))
    assert speaks_in(agent, agent.cwd)
    wiki.symlink_to(wiki.rename(tmp_path / "elsewhere"))
    assert "pnpm" not in hook("claude", given=agent.event("UserPromptSubmit", prompt="pnpm")).stdout


def test_its_folder_is_beside_the_history(project, monkeypatch):
    monkeypatch.delenv("XDG_DATA_HOME")
    assert Path(hooks_folder()).parent == project.settings().history.parent


def test_a_damaged_index_is_made_again(agent):
    assert speaks_in(agent, agent.cwd)
    (index,) = Path(folder_of(agent.cwd)).glob("index-????????")
    index.write_bytes(index.read_bytes()[:-9])
    assert speaks_in(agent, agent.cwd)


def test_a_wiki_too_large_for_one_call_is_finished_by_the_next(agent, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("reflect_build.delivery.hook.indexing.READING_TIME_S", -1)
        assert not speaks_in(agent, agent.cwd)
    assert speaks_in(agent, agent.cwd)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "given", "report"),
    [
        ((), "", "takes one of claude"),
        (("claude", "--nonsense"), "{}", "takes one of claude"),
        (("claude",), "{", "not JSON"),
        (("gemini",), "[1]", "lacks `hook_event_name`"),
    ],
)
def test_a_bad_call_lets_the_agent_go_on_and_is_reported_once(agent, arguments, given, report):
    assert hook(*arguments, given=given).stdout == ""
    assert report in agent.project.run("allow").output
    assert report not in agent.project.run("allow").output


def test_a_missing_wiki_and_a_bug_are_reported(agent, monkeypatch, capsys):
    shutil.rmtree(agent.project.wiki)
    assert agent.prompt("pnpm") == ""
    monkeypatch.setattr("reflect_build.delivery.hook.entry._input", lambda: {}["hunter2"])
    run_hook(["claude"])
    assert capsys.readouterr().out == ""
    said = agent.project.run("allow").output
    assert ("no wiki" in said, "KeyError" in said, "hunter2" in said) == (True, True, False)


@pytest.mark.slow
def test_calls_at_the_same_time_tell_a_lesson_once_and_load_nothing_slow(agent):
    event = agent.event("UserPromptSubmit", prompt="pnpm")
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: hook("claude", given=event).stdout, range(5)))
    assert sum(PNPM in reply for reply in replies) == 1
    done = hook("claude", given=event | {"session_id": "../s2"}, options=["-Ximporttime"])
    assert PNPM in done.stdout
    assert [name for name in ("click", "msgspec", "markdown_it") if name in done.stderr] == []


@pytest.mark.slow
def test_the_end_of_a_session_refreshes_the_site_and_runs_nothing_of_the_projects(agent):
    project, t = agent.project, agent.project.transcript()
    project.run("site")
    (project.root / "filelock.py").write_text("raise SystemExit")
    t.user("Round the totals")
    project.install(t)
    assert hook("claude", "--refresh", given=agent.event("SessionEnd")).stdout == ""
    for _ in range(600):
        if any(t.id[:8] in str(page) for page in project.site.rglob("*.html")):
            return
        time.sleep(0.2)
    pytest.fail(project.run("allow").output)


@pytest.mark.slow
def test_firings_are_keyed_to_their_turns_and_forgotten_with_the_session(agent, monkeypatch):
    project, t = agent.project, agent.project.transcript()
    guard = agent.teach("Never call the live shop.", guard="command: curl")
    agent.session = t.id
    monkeypatch.setattr("time.gmtime", lambda *_: t.now.utctimetuple())
    first = t.user("Use pnpm")
    told = {"hookEvent": "UserPromptSubmit", "content": [agent.prompt("Use pnpm")]}
    t.add("attachment", attachment={"type": "hook_additional_context"} | told, after=0)
    second = t.user("Now check it", after=60)
    secret = "ghp_" + "a1B2" * 9
    call = {"command": f"curl -u me:{secret} shop.invalid"}
    t.call("Bash", call, "refused", error=True)
    key = t.records[-1]["message"]["content"][0]["tool_use_id"]
    agent.send("PreToolUse", tool_name="Bash", tool_input=call, tool_use_id=key)
    t.user("Thanks", after=0)
    transcript = project.install(t)
    for options in ((), ("--transcripts", transcript)):
        firings = project.json("show", t.id, *options)["guidance"]
        assert [(f["way"], f["trigger"], f["line"], f["join"], f["score"]) for f in firings] == [
            (agent.key, "prompt", first, "keyed", 1),
            (guard, "guard", second, "keyed", 1),
        ]
    (log,) = Path(hooks_folder()).glob("firings/*")
    assert secret not in log.read_text()
    assert [f["matched_span"] for f in firings] == ["pnpm", "curl …"]
    assert "Triggers: prompt: pnpm" in project.run("show", t.id).output
    project.run("site")
    pages = (content_of(page) for page in project.site.rglob("*.html") if t.id[:8] in str(page))
    assert any("prompt: pnpm" in page.text and PNPM in page.text for page in pages)
    project.run("forget", t.id)
    assert list(Path(hooks_folder()).rglob(f"{t.id}*")) == []
