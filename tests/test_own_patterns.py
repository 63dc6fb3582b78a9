import pytest

from reflect_build import api
from reflect_build.system import parallel
from reflect_build.text.redact import redact, rules_stamp, use_patterns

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
    monkeypatch.setattr(parallel, "FEWEST_ITEMS", 1)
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
