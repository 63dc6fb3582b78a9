import gzip
import shutil

import pytest

from reflect_build import api
from reflect_build.system import parallel
from reflect_build.text.redact import redact, rules_stamp, use_patterns
from tests.conftest import Project, needs_posix

TICKET = "ACME-20417733"
PATTERN = r"ACME-\d{8}"


def add_pattern(file, pattern=PATTERN):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"redact = ['{pattern}']\n")


def test_the_projects_patterns_add_to_the_owners(project):
    add_pattern(project.root / "reflect.toml")
    add_pattern(project.settings().own_file, r"door code (?P<secret>\d+)")
    t = project.transcript()
    t.user(f"Use {TICKET} and door code 5521.")
    project.install(t)
    (turn,) = project.json("show", t.id)["turns"]
    assert turn["text"] == "Use [redacted value] and door code [redacted value]."


@pytest.mark.slow
def test_patterns_reach_workers(project, monkeypatch):
    needs_posix("a worker process")
    monkeypatch.setattr(parallel, "FEWEST_ITEMS", 1)
    monkeypatch.setattr(parallel, "_WORTH_S", 0)
    monkeypatch.setattr(parallel, "_workers", lambda: 2)
    add_pattern(project.root / "reflect.toml")
    project.settings()
    assert list(parallel.worked_through("", redact, [TICKET] * 20)) == ["[redacted value]"] * 20


def test_the_stamp_follows_the_patterns():
    stamps = []
    for patterns in ((), (PATTERN,), (PATTERN + "x",), ()):
        use_patterns(patterns)
        stamps.append(rules_stamp())
    assert len(set(stamps)) == 3
    assert stamps[0] == stamps[-1]


def test_the_api_uses_the_patterns_of_the_settings_that_it_is_given(project, tmp_path):
    add_pattern(project.root / "reflect.toml")
    t = project.transcript()
    t.user(f"Use {TICKET}.")
    project.install(t)
    settings = project.settings()
    api.load_settings(tmp_path)
    (session,) = api.read(settings).sessions
    assert "Use [redacted value]." in repr(session)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("ACME-[0-9", "not valid RE2: missing ]"),
        ("(?<=pin )[0-9]+", "not valid RE2"),
        (".+", "would hide ordinary text"),
        (r"\w{5}", "would hide ordinary text"),
        ("(ACME)?", "would hide ordinary text"),
    ],
)
def test_an_unusable_pattern_stops_the_run(project, pattern, cause):
    add_pattern(project.root / "reflect.toml", pattern)
    said = " ".join(project.run("sessions", status=1).output.split())
    assert all(part in said for part in ("reflect.toml", pattern, cause))


def test_a_pattern_that_would_backtrack_for_ever_does_not():
    use_patterns(("(Q+)+Z",))
    assert redact("Q" * 5_000 + " QZ") == "Q" * 5_000 + " [redacted value]"


def stored(project):
    return b"".join(gzip.decompress(p.read_bytes()) for p in sorted(project.home.rglob("*.gz")))


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("is_set_aside", [False, True])
def test_a_projects_pattern_only_hides_another_projects_words(
    project, tmp_path, is_deleted, is_set_aside
):
    t = project.transcript()
    t.user(f"Use {TICKET}.")
    path = project.install(t)
    project.run("sessions")
    if is_deleted:
        path.unlink()
    (digest,) = project.settings().history.glob("*.gz")
    if is_set_aside:
        digest = shutil.copy(digest, digest.with_name(f"{digest.name}.damaged-1"))
    clone = Project(tmp_path / "clone", project.home)
    add_pattern(clone.root / "reflect.toml")
    (turn,) = clone.json("show", t.id, "--all-projects")["turns"]
    assert turn["text"] == "Use [redacted value]."
    assert TICKET.encode() in gzip.decompress(digest.read_bytes())


def test_a_projects_pattern_rewrites_its_own_history_among_all_projects(project):
    t = project.transcript()
    t.user(f"Use {TICKET}.")
    path = project.install(t)
    project.run("sessions")
    path.unlink()
    add_pattern(project.root / "reflect.toml")
    project.run("sessions", "--all-projects")
    assert b"Use [redacted value]." in stored(project)


WORDS = [f"{first}{second}word" for first in "abcde" for second in "abcde"]


@pytest.mark.parametrize("loss", ["deleted", "cut short", "deleted, in another project"])
def test_a_greedy_pattern_is_refused_before_any_only_copy_is_rewritten(project, tmp_path, loss):
    paths = []
    for name, words in (("one", WORDS[:12]), ("two", WORDS[12:])):
        t = project.transcript(name)
        t.user("Begin.")
        t.user(f"Use {TICKET} for {' '.join(words)}")
        paths.append(project.install(t))
    project.run("sessions")
    before = stored(project)
    for path in paths:
        path.write_text(path.read_text().splitlines(keepends=True)[0])
        if "deleted" in loss:
            path.unlink()
    here = Project(tmp_path / "other", project.home) if "another" in loss else project
    file = here.settings().own_file
    add_pattern(file, "ACME-.*")
    said = " ".join(here.run("sessions", status=1).output.split())
    assert "'ACME-.*'" in said
    assert "Nothing was changed" in said
    assert stored(project) == before
    add_pattern(file, "|".join([PATTERN, *WORDS]))  # words that it spells out are meant
    here.run("sessions")
    assert TICKET.encode() not in stored(project)
    assert b"aaword" not in stored(project)


@pytest.mark.parametrize("first", ["in a clone's file", "on a named transcript"])
def test_a_pattern_is_tried_again_when_it_reaches_further(project, tmp_path, first):
    t = project.transcript()
    t.user(f"Use {TICKET} for {' '.join(WORDS)}")
    path = project.install(t)
    project.run("sessions")
    path.unlink()
    here = Project(tmp_path / "clone", project.home) if "clone" in first else project
    add_pattern(here.root / "reflect.toml", "ACME-.*")
    if "clone" in first:
        here.run("sessions")
        add_pattern(here.settings().own_file, "ACME-.*")
    else:
        other = project.transcript("other")
        other.user("Begin.")
        here.run("sessions", "--transcripts", project.install(other))
    here.run("sessions", status=1)
    assert b"aaword" in stored(project)


def test_a_wide_pattern_is_allowed_while_the_transcripts_are_whole(project):
    t = project.transcript()
    t.user(f"Use {TICKET} for {' '.join(WORDS)}")
    project.install(t)
    project.run("sessions")
    add_pattern(project.root / "reflect.toml", "ACME-.*")
    assert project.json("show", t.id)["turns"][0]["text"] == "Use [redacted value]"


def test_a_pattern_whose_accents_are_apart_also_hides_the_usual_spelling(project):
    (project.root / "reflect.toml").write_text("redact = ['Rene\u0301e-\\d+']", "utf-8")
    t = project.transcript()
    t.user("Bill Ren\u00e9e-41 and Rene\u0301e-42")
    project.install(t)
    said = project.json("show", t.id)["turns"][0]["text"]
    assert said == "Bill [redacted value] and [redacted value]"
