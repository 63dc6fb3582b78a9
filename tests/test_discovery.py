"""Finding this project's sessions, and keeping them after their transcripts have gone."""

import gzip
import shutil
import sys
import unicodedata

import pytest

from reflect_build import api
from reflect_build.llm.chat import Question
from reflect_build.llm.command import CommandChat
from reflect_build.settings.resolve import find_root
from tests.conftest import Project
from tests.rollouts import Rollout
from tests.transcripts import Transcript

pytestmark = pytest.mark.slow


def started_in(project, folder, name=None):
    t = Transcript(folder, name or str(folder))
    t.user(f"Work in {name or 'a folder'}")
    t.say("Done.")
    return t.id, project.install(t)


def found(project, *flags):
    return {session["id"] for session in project.json("sessions", *flags)["sessions"]}


def digests(project):
    return list((project.home / "data/reflect-build/history").glob("*.gz"))


def test_sessions_match_by_path_and_never_by_substring(project):
    root = project.root
    (root.parent / "link").symlink_to(root)
    (root / "vendor/other/.git").mkdir(parents=True)
    ours = (root, f"{root}/", root / "src", root / ".claude/worktrees/x", root.parent / "link")
    theirs = (f"{root}-2", f"{root}ping", f"{root}.src", root.parent, root / "vendor/other")
    expected = {started_in(project, folder)[0] for folder in ours}
    others = {started_in(project, folder)[0] for folder in theirs}
    assert found(project) == expected
    assert found(project, "--all-projects") == expected | others


def test_accents_match_however_they_are_composed(tmp_path, home):
    project = Project(tmp_path.resolve() / unicodedata.normalize("NFD", "café"), home)
    session, _ = started_in(project, unicodedata.normalize("NFC", str(project.root)))
    assert found(project) == {session}


def test_worktrees_count_from_either_side_and_after_removal(project):
    project.commit()
    tree = project.root.parent / "elsewhere"
    project.git("worktree", "add", tree)
    sessions = {started_in(project, folder)[0] for folder in (project.root, tree)}
    main, project.root = project.root, tree
    assert found(project) == sessions
    project.root = main
    project.git("worktree", "remove", "--force", tree)
    assert found(project) == sessions


def test_finding_none_says_where_it_looked_and_what_to_try(project):
    started_in(project, "/another/project")
    message = project.run().stderr
    for expected in (project.home / ".claude", project.root, "--transcripts", "--all-projects"):
        assert str(expected) in message


def test_named_transcripts_are_read_exactly(project):
    started_in(project, project.root)
    project.run("sessions")
    other, path = started_in(project, "/another/project")
    assert found(project, "--transcripts", path) == {other}
    error = project.run("sessions", "--transcripts", "missing", status=1).stderr
    assert "missing: no such file" in error


def test_the_root_is_found_from_below(project):
    (project.root / "src/deep").mkdir(parents=True)
    assert find_root(project.root / "src/deep") == project.root


def test_pages_survive_the_transcript_until_it_is_forgotten(project):
    session, path = started_in(project, project.root, "the attic")
    before = project.json("show", session)
    path.unlink()
    shutil.rmtree(project.root / ".reflect", ignore_errors=True)
    assert project.json("show", session) == before | {"transcript_gone": True}
    assert "(see cleanupPeriodDays)" in project.run("show", session).stdout
    project.run("site")
    page = project.site / f"sessions/{session}.html"
    assert "Work in the attic" in page.read_text()
    assert "cleanupPeriodDays" in page.read_text()
    project.run("forget", session[:8])
    project.run("site")
    assert not page.exists()
    assert digests(project) == []


def test_a_transcript_that_only_its_digest_leads_to_is_seen_to_go(project):
    session, installed = started_in(project, project.root)
    path = installed.rename(project.home / installed.name)
    project.run("site", "--transcripts", path)
    assert not api.read(project.settings()).sessions.by_id[session].gone
    path.unlink()
    assert api.read(project.settings()).sessions.by_id[session].gone


def test_a_surviving_sub_agent_does_not_erase_its_parents_digest(project):
    t = project.transcript()
    t.user("Survey the code")
    agent = t.subagent("a1")
    agent.say("Surveyed")
    path = project.install(t)
    agent.write(path.parent, "agent-a1.jsonl")
    before = project.json("sessions")["totals"]
    path.unlink()
    for _ in range(2):
        after = project.json("sessions")
        assert (after["totals"], after["sessions"][0]["human_turns"]) == (before, 1)


def test_a_growing_transcript_is_read_again(project):
    t = project.transcript()
    for expected in (1, 2):
        t.user("More")
        project.install(t)
        assert project.json("sessions")["sessions"][0]["human_turns"] == expected


def test_a_damaged_digest_is_kept_and_made_again(project):
    session, _ = started_in(project, project.root)
    project.run("sessions")
    (digest,) = digests(project)
    digest.write_bytes(b"not gzip")
    assert "damaged" in project.run("sessions").stderr
    assert [path.read_bytes() for path in digest.parent.glob("*.damaged-*")] == [b"not gzip"]
    assert session in gzip.decompress(digest.read_bytes()).decode()


def test_a_digest_from_a_newer_version_is_left_alone(project):
    session, _ = started_in(project, project.root)
    project.run("sessions")
    (digest,) = digests(project)
    digest.write_bytes(newer := gzip.compress(b'{"format": 99}\n'))
    assert found(project) == {session}
    assert digest.read_bytes() == newer


@pytest.mark.parametrize(("is_continued", "version"), [(False, 1), (True, 3)])
def test_a_digest_that_earlier_releases_cannot_read_says_so(project, is_continued, version):
    t = project.transcript()
    t.user("Summary:\n1. Primary Request and Intent: round totals", isCompactSummary=is_continued)
    t.say("Done")
    project.install(t)
    project.run("show", t.id)
    (digest,) = digests(project)
    assert gzip.decompress(digest.read_bytes()).startswith(b'{"format":%d,' % version)


@pytest.mark.parametrize("session_id", ["../../escape", "a/b"])
def test_a_session_id_cannot_choose_a_path(project, session_id):
    t = project.transcript()
    t.user("Hello", sessionId=session_id)
    project.run("site", "--transcripts", t.write(project.home, "renamed.jsonl"))
    assert len(digests(project)) == len(list(project.site.glob("sessions/*.html"))) == 1


def test_a_shortened_transcript_does_not_shorten_its_digest(project):
    session, path = started_in(project, project.root)
    before = project.json("sessions")["totals"]
    path.write_text(path.read_text().splitlines()[0])
    assert "is shorter than when it was last read" in project.run("sessions").stderr
    path.unlink()
    assert (project.json("sessions")["totals"], found(project)) == (before, {session})


def test_resuming_a_session_does_not_hand_its_history_to_its_fork(project):
    original, fork = project.transcript("original"), project.transcript("fork")
    original.user("Begin")
    fork.records = [record | {"sessionId": fork.id} for record in original.records]
    fork.user("Go further", after=60)
    project.install(fork)
    for expected in (1, 2):
        project.install(original)
        assert project.json("show", original.id)["human_turns"] == expected
        original.user("Resumed", after=600)


def test_an_excluded_folder_is_left_out_even_after_it_was_read(project):
    ours, _ = started_in(project, project.root)
    observer, _ = started_in(project, project.root / "observer-sessions")
    assert found(project) == {ours, observer}
    (project.root / "reflect.toml").write_text('exclude = ["*/observer-sessions"]')
    assert found(project) == found(project, "--all-projects") == {ours}


def test_dots_underscores_and_drive_letters_do_not_hide_a_session(tmp_path, home):
    project = Project(tmp_path.resolve() / "my_app.v2", home)
    ours, _ = started_in(project, project.root)
    lookalike, _ = started_in(project, tmp_path.resolve() / "my-app-v2")
    windows, path = started_in(project, r"C:\Users\dev\app")
    assert path.parent.name == "C--Users-dev-app"
    assert found(project) == {ours}
    assert found(project, "--all-projects") == {ours, lookalike, windows}


def test_a_session_that_our_own_command_started_is_not_read_back(project):
    ours, _ = started_in(project, project.root)
    echo = CommandChat([sys.executable, "-c", "import sys; print(sys.stdin.read())"], 60)
    t = project.transcript("reflector")
    t.user(echo.ask(Question("Find lessons.", "Always use tabs.", {})).text)
    t.say("[]")
    project.install(t)
    assert found(project) == {ours}


def test_two_agents_sessions_with_one_id_are_both_counted_and_named(project):
    shared, first = started_in(project, project.root)
    rollout = Rollout(project.root, id=shared)
    rollout.user("Mend the export")
    second = rollout.install(project.home)
    built = project.json("site")
    (warning,) = (each for each in built["diagnostics"] if "same session id" in each["message"])
    assert warning["path"] == str(second)
    assert str(first) in warning["message"]
    assert len(project.json("sessions")["sessions"]) == 2
    for path in (first, second):
        assert project.json("site", "--transcripts", path)["diagnostics"] == []


def test_a_program_can_treat_the_sessions_as_a_tuple(project):
    t = project.transcript()
    t.user("Mend the export")
    project.install(t)
    sessions = api.read(project.settings()).sessions
    (only,) = sessions
    assert sessions == (only,)
    assert sessions[1:] == ()
    assert sessions + (only,) == (only,) + sessions == (only, only)  # noqa: RUF005
