"""Deciding quickly: the preview, `why`, ids and rewording."""

import json
import shutil

import pytest
from rich.cells import cell_len

from reflect_build.sweep.review.plans import load_plan
from reflect_build.text.plain import fingerprint

pytestmark = pytest.mark.slow

CLAIMS = (
    "Invoices are archived quarterly.",
    "The logo stays monochrome.",
    "Fonts are served locally.",
)
DEFECT = {"kind": "defect", "claim": "The deploy script skips the last host."}
OWN_WORDS = "Old bills move to cold storage every three months."
LONG = [
    f"{subject} {rest}"
    for subject, rest in {
        "Refunds above five hundred euros need a second approver from the finance team,": (
            "because the payment provider reverses nothing once it has settled, and one mistyped"
            " amount cost us a week's takings."
        ),
        "Shipping labels are printed at 203 dots per inch on the warehouse's thermal printers,": (
            "so barcodes drawn at any other resolution blur and the courier's scanners turn those"
            " parcels away at the depot."
        ),
        "Nightly backups start at half past two and hold a lock on the orders table throughout,": (
            "which means that long migrations must be scheduled for the afternoon or they queue"
            " behind it until breakfast."
        ),
        "Product photographs are cropped square and stored without their location metadata,": (
            "since several suppliers shoot at home and have asked that nobody browsing the"
            " catalogue can find where they live."
        ),
        "Translations arrive from an agency each Friday as spreadsheets, one for each language,": (
            "and editing the generated message files by hand is pointless as the next import"
            " overwrites every one of them."
        ),
    }.items()
]


def preview(project, *claims, more=()):
    t = project.transcript()
    offers = [{"kind": "context", "claim": c, "evidence": [{"line": t.user(c)}]} for c in claims]
    project.install(t)
    flags = ("--reflector", "none", "--candidates", "-", *more)
    return project.run("sweep", *flags, stdin=json.dumps(offers)).stdout


def test_five_long_claims_fit_one_screen_uncut(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    project.page("concepts/Backups.md", LONG[2].replace("half past two", "noon"))
    shown = preview(project, *LONG)
    assert len(shown.splitlines()) <= 23
    assert max(map(len, shown.splitlines())) <= 80
    assert all(claim in " ".join(shown.split()) for claim in LONG)
    assert "Backups.md:1" in shown


def test_wide_characters_are_wrapped_by_their_width(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    claim = "請求書は四半期ごとに保管庫へ移動し、経理部の承認がなければ削除してはいけません。" * 2
    shown = preview(project, claim)
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert claim in "".join(shown.split())


def test_what_says_nothing_is_behind_verbose(project):
    project.page("a.md", CLAIMS[1])
    details = ("usage:", "Proposed rules: 0", "working context goes in user/", CLAIMS[1])
    brief, full = (preview(project, *CLAIMS, more=more) for more in ((), ("--verbose",)))
    assert [text for text in details if text in brief] == []
    assert [text for text in details if text not in full] == []
    assert "1 discarded" in brief


def test_a_warning_is_given_once_while_its_file_stays_the_same(project):
    t = project.transcript()
    t.user(CLAIMS[0])
    path = project.install(t)
    path.write_text("{broken\n" + t.text())
    assert project.json("sweep")["diagnostics"]  # which nobody may have read
    assert "line skipped" in project.run("sweep").stderr
    shutil.rmtree(project.root / ".reflect/cache")
    assert project.run("sweep").stderr == "Not repeated: 1 earlier warning (--verbose).\n"
    assert "line skipped" in project.run("sweep", "--verbose").stderr
    assert "line skipped" in project.json("sweep")["diagnostics"][0]["message"]
    assert "skipped" not in (project.root / ".reflect/state/warned").read_text()
    path.write_text("{broken again\n" + t.text())
    assert "line skipped" in project.run("sweep").stderr


def test_why_shows_the_exchange_even_when_the_transcript_is_gone(project):
    t = project.transcript()
    t.say("Shall I keep them for ever?")
    line = t.user(f"{'Some preamble. ' * 60}No. {CLAIMS[0]}")
    t.bash("make archive", "archived 12")
    offer = {"claim": CLAIMS[0], "rationale": "Tax law.", "applies": "Deleting bills."}
    (item,) = project.sweep(t, offer | {"evidence": [{"line": line, "quote": CLAIMS[0]}]})
    project.install(t).unlink()
    shown = " ".join(project.run("why", "1").stdout.split())
    expected = ("for ever?", f"No. {CLAIMS[0]}", "archived 12", "Tax law.", "Deleting bills.")
    assert [text for text in (*expected, item["id"], item["rule"]) if text not in shown] == []
    exchange = project.json("why", item["id"][:7])["exchange"]
    assert [said["speaker"] for said in exchange] == ["agent", "owner", "agent", "tool"]


def test_an_answer_by_id_decides_only_those_items(project):
    first, second, defect = (c["id"] for c in project.offer(*CLAIMS[:2], DEFECT))
    assert "## Open" not in project.run("apply", first, "--diff").stdout
    assert project.json("apply", first)["rulings"] == [{"n": 1, "ruling": "approved"}]
    project.run("apply", "strike", second.upper())
    assert not (project.wiki / "developments").exists()
    assert '"review"' not in project.decisions()
    project.run("apply", defect)
    assert project.json("sweep")["horizon"] == []


def test_an_id_of_only_digits_is_not_a_number(project):
    claims = (f"Shelf {n} holds the returns." for n in range(10_000))
    claim = next(claim for claim in claims if fingerprint(claim).isdecimal())
    _, item = project.offer(CLAIMS[0], claim)
    project.run("queue", item["id"])
    applied = project.json("apply", f"{item['id']}, queue {item['id']}", "--as-page", item["id"])
    assert ([c["claim"] for c in applied["written"]], applied["passed_over"]) == ([claim], [])


def test_a_stale_id_is_refused(project):
    (stale,) = project.offer(CLAIMS[0])
    project.offer(CLAIMS[1])
    assert "has no item" in project.run("apply", stale["id"], status=2).stderr
    assert project.snapshot() == {}


def test_an_answer_by_number_says_what_it_passed_over(project):
    project.offer(*CLAIMS)
    passed = project.run("apply", "1").stdout.partition("Passed over")[2]
    assert [claim in passed for claim in CLAIMS] == [False, True, True]


@pytest.mark.parametrize("again", [CLAIMS[0], "Invoices get archived once each quarter."])
def test_a_rewording_survives_the_next_sweep(project, again):
    t = project.transcript()
    cited = {"evidence": [{"line": t.user(f"{CLAIMS[0]} {CLAIMS[1]}")}]}
    first, _ = project.sweep(t, *({"claim": claim} | cited for claim in CLAIMS[:2]))
    project.run("reword", "1", OWN_WORDS)
    assert project.git("status", "--porcelain") == ""
    offers = [{"claim": claim} | cited for claim in (CLAIMS[1], again)]
    assert [c["claim"] for c in project.sweep(t, *offers)] == [CLAIMS[1], OWN_WORDS]
    (written,) = project.json("apply", first["id"])["written"]
    assert "confidence high, reworded by the owner" in project.read(written["destination"])
    project.run("check")
    assert [c["status"] for c in project.sweep(t, *offers)] == ["proposed", "discarded"]


def test_yes_does_not_approve_a_rewording(project):
    project.offer(CLAIMS[0], kind="knowledge")
    project.run("reword", "1", OWN_WORDS)
    offer = json.dumps([{"kind": "knowledge", "claim": CLAIMS[0], "evidence": [{"line": 1}]}])
    report = project.run("--yes", "--reflector", "none", "--candidates", "-", stdin=offer).stdout
    assert ("as you reworded it" in report, project.snapshot()) == (True, {})


def test_forgetting_a_session_deletes_its_rewordings(project):
    (item,) = project.offer(CLAIMS[0])
    project.run("reword", item["id"], OWN_WORDS)
    assert load_plan(project.settings()).candidates[0].claim == OWN_WORDS
    project.run("forget", item["evidence"][0]["session"])
    kept = (path for path in (project.root / ".reflect").rglob("*") if path.is_file())
    assert [path for path in kept if OWN_WORDS.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("first", [("reword", "1", OWN_WORDS), ("retract", "archived")])
@pytest.mark.parametrize(
    "later",
    [
        ["Receipts are archived after 90 days."],
        ["Invoices are archived after 30 days."],
        ["Invoices are never archived after 90 days."],
        ["Invoices are archived after 90 days.", "Archived invoices are read-only for 90 days."],
    ],
)
def test_another_claim_from_the_same_turn_is_left_alone(project, first, later):
    t, claim = project.transcript(), "Invoices are archived after 90 days."
    cited = {"evidence": [{"line": t.user(" ".join((claim, *later)))}]}
    project.sweep(t, {"claim": claim} | cited, more=["--no-critic"])
    if first[0] == "retract":
        project.run("apply", "1")
    project.run(*first)
    found = project.sweep(t, *({"claim": each} | cited for each in later), more=["--no-critic"])
    assert later[-1] in [c["claim"] for c in found if c["status"] == "proposed"]


def test_a_rewording_drops_what_was_said_of_the_old_claim(project):
    old = {"rationale": "Stale reason.", "applies": "Stale case."}
    project.offer({"claim": CLAIMS[0]} | old)
    (written,) = project.json("apply", "1", "--reword", "1", OWN_WORDS)["written"]
    assert "Stale" not in project.read(written["destination"])


def test_yes_leaves_what_the_critic_objects_to(project):
    t = project.transcript()
    cited = [{"line": t.user(f"For now, {CLAIMS[0].lower()}")}]
    project.install(t)
    offer = json.dumps([{"kind": "knowledge", "claim": CLAIMS[0], "evidence": cited}])
    report = project.run("--yes", "--reflector", "none", "--candidates", "-", stdin=offer).stdout
    assert ("as the critic objects" in report, project.snapshot()) == (True, {})
