"""What is kept of a session's words: paid answers stay, `forget` and new rules reach the rest."""

import gzip
import json
import shlex
import shutil
import sys

import pytest

from reflect_build.outcomes.simulations import add_simulations, load_simulations
from reflect_build.records.hypotheses import Counterfactual, Simulation
from reflect_build.wiki.writing.journal import read_journal
from tests.conftest import Project
from tests.hooking import Agent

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


def nothing_left(project, *more):
    undo = (project.settings().state / "undo").glob("*.json")
    kept = [(file.before, file.after) for record in undo for file in read_journal(record).files]
    assert "zugzwang" not in repr(kept).lower()
    assert files_holding("zugzwang", project.root / ".reflect", project.home, *more) == []


def test_forget_reaches_every_site_and_project_that_read_it(project, t, paying, tmp_path):
    project.run(*paying)
    project.run("site", "--out", tmp_path / "second-site")
    (project.site / "CNAME").write_text("mine")
    other = Project(tmp_path / "other", project.home)
    other.run("--all-projects", *paying)
    assert files_holding("zugzwang", other.site)
    (other.root / "reflect.toml").write_text("not toml")
    settings = project.settings()
    for folder in (settings.history, settings.state):
        (folder / ".reflect-tmp-0").write_text(SAID)
    (settings.state / "plan.damaged-before-run-1.json").write_text(SAID)
    project.install(t).unlink()
    project.run("forget", t.id)
    nothing_left(project, tmp_path)
    assert (project.site / "CNAME").exists()
    project.run("site")
    assert (project.site / "index.html").exists()


@pytest.mark.parametrize("is_forgotten_first", [False, True])
def test_a_retracted_finding_leaves_no_quote_of_a_forgotten_session(project, t, is_forgotten_first):
    (item,) = project.sweep(t, FINDING)
    project.run("apply", "1")
    project.install(t).unlink()
    if is_forgotten_first:
        project.run("forget", t.id)
    said = " ".join(project.run("retract", item["id"]).output.split())
    assert (f"forget {t.id}" in said) == is_forgotten_first
    if is_forgotten_first:
        assert files_holding("zugzwang", project.root / ".reflect") == []
    project.run("forget", t.id)
    nothing_left(project)


def test_forget_clears_the_hooks_index_of_a_retracted_lesson(project, t):
    agent = Agent(project).connected()
    (item,) = project.sweep(t, FINDING)
    project.run("apply", "1")
    project.run("deliver", item["id"], "recall")
    agent.teach("Keep the till shut.", "prompt: till")
    agent.prompt("Good morning")
    project.install(t).unlink()
    assert any(name.startswith("index-") for name in files_holding("zugzwang", project.home))
    project.run("retract", item["id"])
    project.run("forget", t.id)
    nothing_left(project)
    assert "till shut" in agent.prompt("Open the till")


def test_forget_keeps_undo_for_a_finding_that_stands(project, t):
    project.sweep(t, FINDING)
    project.run("apply", "1")
    project.run("forget", t.id)
    project.run("undo")
    assert files_holding("zugzwang", project.wiki) == []


def add_pattern(project, *, everywhere=False):
    own = project.home / "config/reflect-build/settings.toml"
    own.parent.mkdir(parents=True, exist_ok=True)
    (own if everywhere else project.root / "reflect.toml").write_text('redact = ["zugzw[a-z]+"]')


def test_a_new_pattern_reaches_the_plan_answers_wordings_and_set_aside_files(project, t, paying):
    project.run(*paying)
    project.run("reword", "1", "Keep the zugzwang tables out of every release.")
    state, (digest,) = project.settings().state, project.settings().history.glob("*.gz")
    (state / "plan.damaged-before-run-1.json").write_bytes((state / "plan.json").read_bytes()[:-9])
    aside = digest.with_name(f"{digest.name}.damaged-1")
    aside.write_bytes(digest.read_bytes()[:-12])
    project.install(t).unlink()
    add_pattern(project)
    assert "zugzwang" not in project.run("apply", "1", "--diff").output.lower()
    project.run("site")
    nothing_left(project, project.site)
    assert b"tables into a release" in gzip.decompress(aside.read_bytes())
    project.run("apply", "1")
    assert files_holding("every release", project.wiki)
    assert files_holding("ugzwang", project.wiki, state) == []


@pytest.mark.parametrize("everywhere", [False, True])
def test_only_the_users_own_patterns_reach_other_projects_digests(project, t, tmp_path, everywhere):
    project.run("sessions")
    project.install(t).unlink()
    other = Project(tmp_path / "other", project.home)
    add_pattern(other, everywhere=everywhere)
    other.run("sessions")
    assert bool(files_holding("zugzwang", project.home)) != everywhere
    assert files_holding("tables into a release", project.home)


@pytest.mark.parametrize("kind", ["knowledge", "defect"])
def test_a_secret_in_an_earlier_quote_is_reported_and_not_rendered(project, t, kind):
    project.sweep(t, FINDING | {"kind": kind, "claim": "Releases fail when they hold the tables."})
    project.run("apply", "1")
    project.run("check")
    add_pattern(project)
    before = project.snapshot()
    said = project.run("check", status=1).output
    assert "holds a secret" in said
    assert "zugzwang" not in said
    project.run("site")
    assert files_holding("zugzwang", project.site) == []
    assert project.snapshot() == before


def test_why_hides_what_a_new_pattern_matches_and_rewrites_no_digest(project, t):
    project.sweep(t, FINDING)
    project.install(t).unlink()
    add_pattern(project)
    assert "zugzwang" not in project.run("why", "1").output.lower()
    assert files_holding("zugzwang", project.settings().history)


def test_a_new_pattern_reaches_simulations(project, t):
    imagined = Simulation(hypothesis="h1", counterfactuals=(Counterfactual(SAID, "It ships."),))
    add_simulations(project.settings(), [imagined])
    add_pattern(project)
    project.run("sweep")
    assert files_holding("zugzwang", project.settings().state) == []
    assert load_simulations(project.settings())["h1"].counterfactuals[0].predicted == "It ships."


def test_a_plan_whose_quote_alone_is_redacted_again_can_still_be_applied(project, t):
    project.sweep(t, FINDING | {"claim": "Never let the lookup tables into a release."})
    add_pattern(project)
    project.run("apply", "1")
    assert files_holding("lookup tables", project.wiki)
    assert files_holding("zugzwang", project.wiki) == []
