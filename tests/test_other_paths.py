"""Sessions that lie in another home or name the project by another path, and locked sources."""

import json
import os
import shutil
from pathlib import Path

import pytest

from reflect_build.agents.claude import sessions as claude
from reflect_build.agents.files import TranscriptFile, hyphenated
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.project import Project
from reflect_build.system.checkouts import plain_address
from tests.conftest import needs_posix
from tests.test_discovery import found, started_in
from tests.transcripts import Transcript

pytestmark = pytest.mark.slow


def own_settings(project, text):
    file = project.settings().own_file
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def move(project, name):
    project.root = project.root.rename(project.root.with_name(name))


@pytest.mark.parametrize(
    "root", ["C:/Code/shop"] if os.name == "nt" else ["/mnt/c/Code/shop", "/c/Code/shop"]
)
def test_one_folder_in_each_systems_spelling(root):
    project = Project(Path(root))
    ours = r"C:\Code\shop c:/code/Shop/src \\?\C:\Code\shop /c/Code/shop /cygdrive/c/Code/shop/a"
    others = r"D:\Code\shop C:\Code\shop2 C:\Code C:\Code\shop\..\b /Code/shop \\nas\c\Code\shop"
    assert list(filter(project.holds, f"{ours} {others}".split())) == ours.split()


def test_a_wsl_share_is_this_distributions_folder_but_not_anothers(project, monkeypatch):
    needs_posix("a project inside a WSL distribution")
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    (project.root / "vendor/.git").mkdir(parents=True)
    path, holds = str(project.root).replace("/", "\\"), Project(project.root).holds
    shares = r"\\wsl$\Ubuntu", r"\\wsl.localhost\ubuntu", r"\\?\UNC\wsl.localhost\Ubuntu"
    assert all(holds(share + path) for share in shares)
    assert not holds(rf"\\wsl$\Debian{path}")
    assert not holds(rf"\\wsl$\Ubuntu{path}\vendor")


def test_an_address_is_the_same_by_any_route_and_keeps_no_login():
    routes = """git@Example.com:ann/shop.git ssh://git@example.com:22/ann/shop
        https://ann:hunter2@example.com/ann/shop.git/"""
    assert set(map(plain_address, routes.split())) == {"example.com/ann/shop"}


def test_a_folder_that_has_gone_is_ours_only_if_all_recorded_there_is(project, tmp_path):
    project.commit()
    project.git("remote", "add", "origin", "git@example.com:ann/shop.git")
    head, shop, fork = project.git("rev-parse", "HEAD").strip(), "example.com/ann/shop", "x.org/b/c"
    (tmp_path / "clone/.git").mkdir(parents=True)
    recorded = {
        "by-remote": [(shop, "5" * 40)],
        "by-commit": [("", head)],
        "fork": [(fork, head)],
        "unknown-commit": [("", "5" * 40)],
        "not-a-commit": [("", "--all")],
        "reused": [(shop, head), (fork, head)],
        "clone": [(shop, head)],
        "clone/deleted": [(shop, head)],
    }
    files = [
        TranscriptFile("t", "codex", "id", str(tmp_path / name), False, None, *each)
        for name, sightings in recorded.items()
        for each in sightings
    ]
    ours = Project(project.root)
    ours.recognise(files, tmp_path)
    assert [n for n in recorded if ours.holds(str(tmp_path / n))] == ["by-remote", "by-commit"]


def test_a_moved_project_keeps_its_sessions_and_takes_no_others(project):
    project.commit()
    old = project.root
    first, transcript = started_in(project, old)
    assert found(project) == {first}
    transcript.unlink()
    second, _ = started_in(project, old / "src")
    started_in(project, f"{old}-admin")
    move(project, "store")
    assert found(project) == {first, second}
    assert {each["project"] for each in project.json("sessions")["sessions"]} == {str(project.root)}


def test_a_copy_of_a_project_does_not_take_the_originals_sessions(project):
    project.commit()
    started_in(project, project.root)
    assert found(project)
    project.root = shutil.copytree(project.root, project.root.with_name("copy"))
    assert not found(project)


def test_a_move_that_left_no_trace_is_given_in_the_settings(project):
    session, _ = started_in(project, "/workspace-of-a-container/src")
    assert not found(project)
    own_settings(project, f"[moved]\n'/workspace-of-a-container' = '{project.root}'")
    assert found(project) == {session}


def test_a_refiled_transcript_is_ours_but_a_folder_with_a_like_name_is_not(project):
    move(project, "my-shop")
    session, file = started_in(project, project.root.with_name("old"))
    started_in(project, project.root.with_name("my_shop"))
    folder = file.parent.with_name(hyphenated(str(project.root)))
    folder.mkdir(exist_ok=True)
    file.rename(folder / file.name)
    assert found(project) == {session}


@pytest.mark.parametrize("way", [",", os.pathsep, "settings"])
def test_several_homes_are_searched_and_a_copy_counts_once(project, monkeypatch, way):
    usual, work = project.home / ".claude", project.home / "work"
    copied, other = project.transcript("copied"), Transcript(project.root, "other")
    for transcript in copied, other:
        transcript.user("Count the orders")
        transcript.say("Four.")
    copied.install(usual)
    copied.user("And the refunds")
    for transcript in copied, other:
        transcript.install(work)
    if way == "settings":
        own_settings(project, "[homes]\nclaude = ['~/work']")
    else:
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{usual}{way}{work}")
    turns = {each["id"]: each["human_turns"] for each in project.json("sessions")["sessions"]}
    assert turns == {copied.id: 2, other.id: 1}


def test_a_misspelt_agent_under_homes_is_named(project):
    own_settings(project, "[homes]\nclaud = ['~/work']")
    assert "[homes] has no `claud`" in project.run("sessions", status=1).stderr


@pytest.mark.parametrize("skimmed_from", [0, 10**9])
def test_a_source_that_cannot_be_read_gives_one_message(project, monkeypatch, skimmed_from):
    (whole, _), (_, locked) = (started_in(project, project.root, name) for name in "ab")
    (garbled := locked.with_name("garbled.jsonl")).write_bytes(b"\x89PNG\n")
    monkeypatch.setattr("reflect_build.sessions.shelf.SKIMMED_FROM_BYTES", skimmed_from)
    for name in ("read_session", "outline_session"):

        def refusing(files, read=getattr(claude, name), **options):  # noqa: B008
            if files.main == locked:
                raise ReflectError("is locked", "Try again.", locked)
            return read(files, **options)

        monkeypatch.setattr(claude, name, refusing)
    listing = project.json("sessions")
    assert [each["id"] for each in listing["sessions"]] == [whole]
    assert sorted(d["path"] for d in listing["diagnostics"]) == sorted(map(str, (locked, garbled)))


def test_a_locked_folder_gives_one_message(project, monkeypatch):
    session, _ = started_in(project, project.root)
    locked = {started_in(project, "/a")[1].parent, project.home / ".codex"}

    def scandir(path, scan=os.scandir):
        if isinstance(path, str | Path) and Path(path) in locked:
            raise PermissionError(13, "Permission denied", str(path))
        return scan(path)

    monkeypatch.setattr(os, "scandir", scandir)
    listing = project.json("sessions")
    assert [each["id"] for each in listing["sessions"]] == [session]
    assert sorted(Path(each["path"]) for each in listing["diagnostics"]) == sorted(locked)
    assert "Check its permissions" in json.dumps(listing["diagnostics"])
