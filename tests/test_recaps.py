"""A model's recap: asked for with the sweep or alone, checked, kept, shown and forgotten."""

import json
import shutil

import pytest

from reflect_build.sweep.recaps.outline import outline_of
from reflect_build.sweep.reflectors.reflection import instructions
from tests.stand_ins import StandIn
from tests.test_site_commands import commands_on, paste

pytestmark = pytest.mark.slow

TITLE = "Rounding the basket totals"
ASKED, ENDED = "You wanted totals rounded.", "The agent reported that they round to cents."
AGENT = ("--reflector", "agent")


def sentence(about, text, line, quote):
    return {"about": about, "text": text, "evidence": [{"line": line, "quote": quote}]}


def answer(*more, title=TITLE, detours=()):
    sentences = [
        sentence("asked", ASKED, 1, "Round the totals"),
        *more,
        sentence("ended", ENDED, 6, "round to cents"),
    ]
    recap = {"title": title, "sentences": sentences, "detours": detours}
    return json.dumps({"candidates": [], "recap": recap})


@pytest.fixture
def t(project):
    t = project.transcript()
    t.user("Round the totals in the basket")
    t.edit("cart.py")
    t.bash("make logo", "drew the logo")
    t.say("Totals now round to **cents**.")
    project.install(t)
    return t


def page(project, t, *flags):
    project.run("site", *flags)
    return (project.site / "sessions" / f"{t.id}.html").read_text()


def said(project, t):
    recap = project.json("show", t.id)["recap"]
    return recap and [each["text"] for each in recap["sentences"]]


def test_the_sweeps_one_request_brings_a_recap_that_lasts_until_forgotten(project, t, tmp_path):
    claude = StandIn(tmp_path, "claude", answer())
    assert TITLE not in page(project, t)
    project.run("sweep", *AGENT)
    (call,) = claude.calls
    assert instructions() in call.prompt
    assert "make logo" in call.prompt
    assert all(words in page(project, t) for words in (TITLE, ASKED, ENDED, "model-written"))
    assert f"{TITLE} *" in project.run("sessions").stdout
    project.install(t).unlink()
    shutil.rmtree(project.root / ".reflect")
    assert ENDED in page(project, t)
    page(project, t, "--public")
    published = b"".join(f.read_bytes() for f in project.site.rglob("*") if f.is_file())
    assert not any(words.encode() in published for words in (TITLE, ASKED))
    assert len(claude.calls) == 1
    project.run("forget", t.id)
    assert not list(project.settings().history.glob(f"*{t.id}*"))


def test_what_the_record_does_not_bear_out_is_dropped(project, t, tmp_path):
    offered = [
        sentence("done", "It was pushed.", 4, "git push origin"),
        sentence("done", "It is commit 1a2b3c4.", 4, "make logo"),
        sentence("done", "It changed `tax.py`.", 2, "shop/cart.py"),
        sentence("done", "A letter proves nothing.", 6, "o"),
        {"about": "done", "text": "Nothing is cited.", "evidence": []},
        "no sentence",
    ]
    miscounted = sentence("done", "It drew a logo.", 2, "drew the logo")
    StandIn(tmp_path, "claude", answer(*offered, miscounted))
    assert "the check dropped 6 sentences" in project.run("recap", *AGENT).stderr
    sentences = project.json("show", t.id)["recap"]["sentences"]
    assert [(each["text"], each["evidence"][0]["line"]) for each in sentences] == [
        (ASKED, 1),
        ("It drew a logo.", 5),
        (ENDED, 6),
    ]


@pytest.mark.parametrize(
    ("command", "is_kept"),
    [("gh pr view 12", True), ("open https://example.com/pull/12", True), ("head -12 log", False)],
)
def test_an_issues_number_must_be_one_in_the_record(project, t, tmp_path, command, is_kept):
    t.bash(command)
    project.install(t)
    StandIn(tmp_path, "claude", answer(sentence("done", "It looked at #12.", 4, "make logo")))
    project.run("recap", *AGENT)
    sentences = project.json("show", t.id)["recap"]["sentences"]
    assert ("It looked at #12." in [each["text"] for each in sentences]) is is_kept


@pytest.mark.parametrize("given", [{}, {"recap": None}, {"recap": "Fine"}, {"recap": {"title": 3}}])
def test_a_reflector_need_give_no_recap(project, t, tmp_path, given):
    StandIn(tmp_path, "claude", json.dumps({"candidates": []} | given))
    assert project.json("sweep", *AGENT)["diagnostics"] == []
    assert project.json("recap", *AGENT)["left"] == [t.id]
    assert said(project, t) is None


def test_an_answer_of_which_nothing_holds_is_asked_for_again(project, t, tmp_path):
    StandIn(tmp_path, "claude", '{"recap": {"title": "Totals", "sentences": []}}', answer())
    assert "Run again" in project.run("recap", *AGENT).stdout
    project.run("recap", *AGENT)
    assert said(project, t) == [ASKED, ENDED]


def test_a_session_that_goes_on_loses_its_ending_until_it_is_renewed(project, t, tmp_path):
    claude = StandIn(tmp_path, "claude", answer())
    project.run("sweep", *AGENT)
    t.user("<command-name>/exit</command-name>")
    project.install(t)
    assert said(project, t) == [ASKED, ENDED]
    project.run("sweep", *AGENT)
    t.bash("git checkout cart.py")
    project.install(t)
    asked = len(claude.calls)
    project.run("sweep", *AGENT)  # the same turns, so the answer is the old one
    assert len(claude.calls) == asked
    shown = page(project, t)
    assert (ASKED in shown, ENDED in shown, "only to line 6" in shown) == (True, False, True)
    (renewing,) = (line for line in commands_on(project.site) if " recap " in line)
    paste(renewing)
    assert "git checkout cart.py" in claude.calls[-1].prompt
    assert said(project, t) == [ASKED, ENDED]
    assert "No session needs" in project.run("recap", *AGENT).stdout


def test_the_recap_stands_for_what_was_reviewed(project, t, tmp_path):
    claude = StandIn(tmp_path, "claude", answer())
    project.run("sweep", *AGENT)
    project.run("apply", "none")
    t.user("Now add the tax")
    t.edit("tax.py")
    project.install(t)
    project.run("sweep", *AGENT)
    prompt = claude.calls[-1].prompt
    assert (ASKED in prompt, "tax.py" in prompt, "make logo" in prompt) == (True, True, False)


def test_a_detour_is_off_task(project, t, tmp_path):
    ranges = [(4, 5, "a logo"), (1, 6, "everything"), (7, 90, "the future"), (3, 2, "backwards")]
    detours = [{"first_line": a, "last_line": b, "reason": why} for a, b, why in ranges]
    StandIn(tmp_path, "claude", answer(detours=detours))
    assert project.json("show", t.id)["time"]["off_task_s"] == 0
    project.run("recap", t.id[:8], *AGENT)
    shown = project.json("show", t.id)
    assert shown["recap"]["detours"] == detours[:1]
    assert shown["time"]["off_task_s"] == 4


def test_a_recap_is_redacted_and_stays_text(project, t, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    leak = sentence("done", f"<script>x</script> {secret} for Kestrel.", 4, "make logo")
    StandIn(tmp_path, "claude", answer(leak))
    project.run("recap", *AGENT)
    (file,) = project.settings().history.glob("*.recap")
    assert secret not in file.read_text()
    (project.root / "reflect.toml").write_text('redact = ["Kestrel"]')
    shown = page(project, t)
    assert "&lt;script&gt;x" in shown
    assert "Kestrel" not in shown + file.read_text()


def test_recaps_need_consent_and_keep_to_the_caps(project, t, tmp_path):
    claude = StandIn(tmp_path, "claude", answer())
    assert "--reflector agent" in project.run("recap", status=1).stderr
    assert not claude.calls
    older = project.transcript("older", start=t.now.replace(year=t.now.year - 1, day=1))
    older.user("Round the totals again")
    older.say("Done.")
    project.install(older)
    done = project.json("recap", *AGENT, "--max-requests", 1)
    assert ([each["session"] for each in done["recaps"]], done["left"]) == ([t.id], [older.id])


def test_a_damaged_recap_is_reported_and_a_newer_one_kept(project, t, tmp_path):
    StandIn(tmp_path, "claude", answer())
    project.run("recap", *AGENT)
    (file,) = project.settings().history.glob("*.recap")
    file.write_text("{")
    assert file.name in project.run("sessions").stderr
    assert said(project, t) is None
    file.write_text('{"format": 99}')
    assert "newer reflect-build" in project.run("recap", *AGENT, status=1).stderr
    assert file.read_text() == '{"format": 99}'


def test_an_outline_keeps_the_request_and_the_ending_of_any_session(project):
    t = project.transcript()
    t.user("Round the totals")
    for n in range(300):
        t.user(f"Now step {n}. " + "Mind the tax. " * 40)
        t.bash(f"make step{n}", "words " * 200)
    t.say("Step 299 is unfinished.")
    rows = outline_of(project.session(t).main.events, 10_000)
    assert (rows[0]["text"], rows[-1]["text"]) == ("Round the totals", "Step 299 is unfinished.")
    assert len(json.dumps(rows)) < 11_000
