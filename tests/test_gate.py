"""Verification, merging, ranking and grading, which every candidate passes whoever proposed it."""

import json

import pytest

from tests.transcripts import Transcript

pytestmark = pytest.mark.slow

TOPICS = [
    "Invoices are archived quarterly.",
    "The logo must stay monochrome.",
    "Backups go to cold storage.",
    "Passwords expire after a year.",
    "Fonts are served locally.",
    "Emails are sent in plain text.",
    "Feature flags default to off.",
]


@pytest.fixture
def t(project):
    t = project.transcript()
    t.user("<system-reminder>Deploy on Fridays.</system-reminder>Use pnpm   for\ninstalls.")  # 1
    t.say("I will use pnpm for installs. The registry is slow.")  # 2
    t.bash("pnpm ping", "x" * 3_000 + "\nregistry answered in 9 s\n" + "y" * 3_000)  # 3, 4
    t.user("Hooks must never block.", isMeta=True)  # 5
    t.bash("reflect-build sweep --candidates - <<< 'tabs are forbidden'", "tabs are forbidden")
    return t


def one(project, t, evidence, **offer):
    (candidate,) = project.sweep(
        t, {"claim": "Installs go through pnpm.", "evidence": evidence} | offer
    )
    return candidate


@pytest.mark.parametrize(
    ("citation", "line", "speaker", "quote"),
    [
        ({"line": 1}, 1, "owner", "Use pnpm for installs."),
        ({"quote": "pnpm for installs"}, 1, "owner", "pnpm for installs"),
        ({"line": 2, "quote": "…use pnpm for…"}, 2, "agent", "use pnpm for"),
        ({"line": 4, "quote": "answered in 9 s"}, 4, "tool", "answered in 9 s"),
    ],
)
def test_a_citation_is_completed_from_the_transcript(project, t, citation, line, speaker, quote):
    (evidence,) = one(project, t, [citation])["evidence"]
    assert (evidence["line"], evidence["speaker"], evidence["quote"]) == (line, speaker, quote)


@pytest.mark.parametrize(
    "evidence",
    [
        [],
        [{}],
        [{"line": 1, "quote": "Use yarn"}],
        [{"line": 1, "quote": "Use … installs"}],
        [{"line": 3, "quote": "for installs"}],
        [{"line": 99}],
        [{"quote": "e"}],
        [{"line": 1, "quote": "Deploy on Fridays"}],
        [{"line": 5}],
        [{"quote": "tabs are forbidden"}],
        [{"path": "/etc/passwd", "line": 1}],
    ],
)
def test_a_claim_with_no_event_behind_it_is_discarded(project, t, evidence):
    candidate = one(project, t, evidence)
    assert (candidate["status"], candidate["n"], candidate["evidence"]) == ("discarded", None, [])
    assert candidate["reason"].startswith("no event behind it: ")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{", "Expecting"), ("{}", "array"), ('[{"kind": "rumour", "claim": "x"}]', "$[0].kind")],
)
def test_a_bad_candidates_file_is_named_with_its_cause(project, content, cause):
    path = project.root / "offers.json"
    path.write_text(content)
    error = project.run("sweep", "--candidates", path, status=1).stderr
    assert error.startswith(f"error: {path}: ")
    assert cause in error


@pytest.mark.parametrize(
    ("said", "tier", "hypothesis"),
    [
        ("Installs go through pnpm.", "high", False),
        ("I think installs go through pnpm.", "medium", False),
        ("Maybe installs go through pnpm.", "low", False),
        ("I suspect pnpm causes the slow installs.", "low", True),
    ],
)
def test_the_tier_follows_the_owners_certainty(project, said, tier, hypothesis):
    (candidate,) = project.offer(said, kind="knowledge")
    assert (candidate["tier"], candidate["hypothesis"]) == (tier, hypothesis)


def test_the_tier_follows_the_evidence_and_the_pages_it_rests_on(project, t):
    project.page("concepts/Mirror.md", "---\nconfidence: authoritative\n---\nUnrelated words.")
    assert one(project, t, [{"line": 4}])["tier"] == "medium"
    assert one(project, t, [{"line": 2}])["tier"] == "very-low"
    assert one(project, t, [{"line": 2}], sources=["Mirror", "Missing"])["tier"] == "high"
    project.run("apply", "1")
    (page,) = project.wiki.glob("user/*.md")
    assert 'sources: ["concepts/Mirror.md", "session:' in page.read_text()
    assert "## Sources Used\n- [[Mirror]]\n\n" in page.read_text()


def test_a_lesson_about_the_agents_conduct_needs_an_outside_witness(project, t):
    offer = {"kind": "method", "claim": "The agent should ping the pnpm registry first."}
    assert one(project, t, [{"line": 2}], **offer)["reason"].startswith("no outside witness")
    assert one(project, t, [{"line": 2}], conduct=True)["status"] == "discarded"
    witnessed = one(project, t, [{"line": 2}, {"line": 4}], **offer)
    assert (witnessed["status"], witnessed["evidence"][0]["speaker"]) == ("proposed", "tool")
    (crossed,) = project.sweep(t, offer | {"evidence": [{"line": 2}]}, more=["--cross", t.id])
    assert crossed["status"] == "proposed"


def test_five_are_proposed_and_the_rest_are_seen_and_can_be_chosen(project):
    candidates = project.offer(*TOPICS)
    assert [(c["n"], c["claim"]) for c in candidates] == list(enumerate(TOPICS, 1))
    assert [c["status"] for c in candidates] == ["proposed"] * 5 + ["seen"] * 2
    assert [c["claim"] for c in project.json("apply", "7")["written"]] == TOPICS[6:]
    assert [c["status"] for c in project.offer(*TOPICS[:6], more=["--all"])] == ["proposed"] * 6


def test_variations_merge_across_sessions_and_repetition_raises_the_rank(project):
    wordings = [
        "Run the linter before you push.",
        "Always run the linter first, before pushing a branch.",
    ]
    offers = []
    for name, claims in (("one", [*TOPICS[:5], wordings[0]]), ("two", wordings[1:])):
        t = project.transcript(name)
        for claim in claims:
            t.user(claim)
            offers.append({"kind": "method", "claim": claim, "evidence": [{"quote": claim}]})
        project.install(t)
    flags = ("--reflector", "none", "--candidates", "-")
    candidates = project.json("sweep", *flags, stdin=json.dumps(offers))["candidates"]
    assert [e["quote"] for e in candidates[0]["evidence"]] == wordings
    assert "2 times" in candidates[0]["reason"]
    assert (candidates[-1]["claim"], candidates[-1]["status"]) == (wordings[1], "seen")


def test_paraphrases_merge_with_the_model(project, embedder):
    same = (
        "Database migrations must be reversible.",
        "Every database migration should be possible to reverse.",
    )
    assert [c["status"] for c in project.offer(*same)] == ["proposed", "seen"]


@pytest.mark.parametrize(
    "pair",
    [
        (
            "Enable verbose logging in production.",
            "Turn off verbose logging on production servers.",
        ),
        ("Keep backups for thirty days.", "Backups are kept for up to ninety days."),
        ("Billing calls the ledger service.", "The ledger service calls billing directly."),
        ("Write commit messages in English.", "Write commit messages in plain German."),
        ("Restart the mail service after a deploy.", "Restart the search service after a deploy."),
        (
            "The staging API listens on port 8001.",
            "The staging API always listens on the port 8002 now.",
        ),
        (
            "Commit the generated lock files to git.",
            "Never commit the generated lock files to git.",
        ),
    ],
)
def test_look_alikes_do_not_merge(project, embedder, pair):
    assert [c["status"] for c in project.offer(*pair, more=["--no-critic"])] == ["proposed"] * 2


def test_recent_unreviewed_sessions_are_swept_until_an_answer_reviews_them(project):
    def swept(*flags):
        return [horizon["session"] for horizon in project.json("sweep", *flags)["horizon"]]

    recent = project.transcript("recent")
    old = Transcript(project.root, "old", start=recent.now.replace(year=2020, day=1))
    for t in (recent, old):
        t.fail("pytest", "bash: pytest: command not found")
        t.bash("uv run pytest", "1 passed")
        project.install(t)
    assert swept() == swept() == [recent.id]
    assert swept("--since", "2019-12-01") == [recent.id, old.id]
    assert swept("--session", old.id[:6]) == [old.id]
    swept()
    project.run("apply", "defer 1")
    assert swept() == [recent.id]
    project.run("apply", "none")
    assert swept() == []
    recent.user("One more thing")
    project.install(recent)
    assert swept() == [recent.id]


def test_what_is_new_does_not_go_down_with_a_recorded_look_alike(project):
    project.page("a.md", "Run the linter before committing.")
    wider = "Run the linter and the type checker before committing."
    candidates = project.offer("Run the linter before committing.", wider)
    assert [c["claim"] for c in candidates if c["status"] == "proposed"] == [wider]


@pytest.mark.parametrize("answer", ["1", "strike 1"])
def test_an_offer_replaces_only_its_own_twin_and_the_ruling_covers_both(project, answer):
    t = project.transcript()
    t.user("Always use pnpm for installs. Never force-push to a shared branch.")
    project.install(t)
    offer = [{"kind": "context", "claim": "The repo uses pnpm.", "evidence": [{"line": 1}]}]

    def proposed(*flags, stdin=None):
        found = project.json("sweep", "--session", t.id, *flags, stdin=stdin)["candidates"]
        return [c["claim"] for c in found if c["status"] == "proposed"]

    other = "Never force-push to a shared branch."
    assert proposed("--candidates", "-", stdin=json.dumps(offer)) == ["The repo uses pnpm.", other]
    project.run("apply", f"{answer}, defer 2")
    assert proposed() == [other]


def test_a_session_is_not_reviewed_if_nothing_read_it_or_it_was_crowded_out(project):
    sessions = [project.transcript(name) for name in ("busy", "crowded out", "unread")]
    offers = []
    for t, claims in zip(sessions, (TOPICS[:5], TOPICS[5:6], TOPICS[6:]), strict=True):
        for claim in claims:
            t.user(claim)
            offers.append({"kind": "context", "claim": claim, "evidence": [{"quote": claim}]})
        project.install(t)
    project.run("sweep", "--reflector", "none", "--candidates", "-", stdin=json.dumps(offers[:6]))
    project.run("apply", "1")
    assert {h["session"] for h in project.json("sweep")["horizon"]} == {t.id for t in sessions[1:]}
