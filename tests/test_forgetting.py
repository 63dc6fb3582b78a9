"""What is kept of a session's words: paid answers stay, `forget` and new rules reach the rest."""

import gzip
import json
import shlex
import shutil
import sys

import pytest

from tests.conftest import Project

pytestmark = pytest.mark.slow

SAID = "Never let the zugzwang tables into a release."
FINDING = {"kind": "context", "claim": SAID, "evidence": [{"line": 1, "quote": SAID}]}
ANSWERER = f"""
import sys
open(sys.argv[1], "a").write("asked\\n")
print({json.dumps([FINDING | {"id": 1, "verdict": "arguable", "objection": SAID}])!r})
"""


@pytest.fixture
def t(project):
    t = project.transcript()
    t.user(SAID)
    t.say("Understood.")
    project.install(t)
    return t


@pytest.fixture
def calls(tmp_path):
    return tmp_path / "calls"


@pytest.fixture
def paying(calls):
    command = shlex.join([sys.executable, "-c", ANSWERER, str(calls)])
    return "--reflector", "command", "--command", command


def files_holding(word, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    contents = ((path, path.read_bytes()) for path in files)
    return [
        path.name
        for path, content in contents
        if word.encode() in (gzip.decompress(content) if ".gz" in path.name else content)
    ]


def test_deleting_the_cache_repeats_no_paid_call(project, t, paying, calls):
    first = project.json("sweep", *paying)["candidates"]
    asked = calls.read_text()
    shutil.rmtree(project.root / ".reflect/cache")
    again = project.json("sweep", *paying)["candidates"]
    assert calls.read_text() == asked != ""
    assert [(c["claim"], c["objection"]) for c in again] == [(SAID, first[0]["objection"])]


@pytest.mark.parametrize("rerun", [(), ("site",)])
def test_forget_and_a_rerun_leave_none_of_its_words(project, t, paying, rerun):
    project.run(*paying)
    project.run("search", "zugzwang")
    state, history = project.settings().state, project.settings().history
    shutil.copy(state / "plan.json", state / "plan.damaged-before-run-1.json")
    (digest,) = history.glob("*.gz")
    shutil.copy(digest, f"{digest}.damaged-1")
    (project.root / ".reflect/cache/answers").mkdir()
    (project.root / ".reflect/cache/answers/unadopted.json").write_text(json.dumps([FINDING]))
    project.install(t).unlink()
    project.run("forget", t.id)
    project.run(*rerun)
    assert files_holding("zugzwang", project.root, project.home) == []


@pytest.mark.parametrize("how", ["from another project", "with a damaged digest", "with none"])
def test_forget_finds_what_is_left(project, t, paying, tmp_path, how):
    project.run("sweep", *paying)
    project.install(t).unlink()
    (digest,) = project.settings().history.glob("*.gz")
    if how == "with a damaged digest":
        digest.rename(f"{digest}.damaged-1")
    elif how == "with none":
        digest.unlink()
    here = Project(tmp_path / "other", project.home) if "another" in how else project
    assert here.json("forget", t.id[:8])["forgotten"] == [t.id]
    assert files_holding("zugzwang", project.root, project.home) == []


def test_a_later_versions_digest_is_not_rewritten(project, t):
    project.run("site")
    project.install(t).unlink()
    (digest,) = project.settings().history.glob("*.gz")
    header, session = map(json.loads, gzip.decompress(digest.read_bytes()).splitlines())
    later = (header | {"reader": 99, "redaction": 1}, session | {"mood": "calm"})
    digest.write_bytes(content := gzip.compress("\n".join(map(json.dumps, later)).encode()))
    assert project.json("show", t.id)["turns"][0]["text"] == SAID
    assert digest.read_bytes() == content


def test_forget_keeps_what_was_paid_for_other_sessions(project, t, paying, calls):
    project.run("sweep", *paying)
    asked = calls.read_text()
    other = project.transcript("other")
    other.user("Rename the flag.")
    path = project.install(other)
    project.run("sessions")
    path.unlink()
    project.run("forget", other.id)
    assert project.json("apply", "1", "--diff")["diff"]
    project.run("sweep", *paying)
    assert calls.read_text() == asked


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_new_redaction_pattern_reaches_every_index_and_digest(project, is_deleted):
    secret = "harbour-77319"
    project.page("deploys.md", f"Deploys to staging are signed with {secret} by the build.\n")
    t = project.transcript()
    t.user(f"Sign the deploys with {secret}")
    t.bash(f"sign {secret}", f"signed with {secret}")
    path = project.install(t)

    def everything():
        project.offer("Deploys to staging are signed by the build.")
        return project.run("site").output + project.run("search", "sign").output

    assert secret in everything()
    if is_deleted:
        path.unlink()
    (project.root / "reflect.toml").write_text(r"redact = ['harbour-\d+']")
    assert secret not in everything()
    places = project.root / ".reflect", project.site, project.settings().history
    assert files_holding(secret, *places) == []
