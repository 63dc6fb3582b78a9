"""What is never advised, whoever proposed it: a lead, the harness's noise, and a paste."""

import pytest

from reflect_build import api
from reflect_build.accounts.pastes import is_pasted
from reflect_build.llm.embedder import Embedder
from reflect_build.outcomes.recurrence.noise import is_noise
from reflect_build.records.session import Call, Result
from reflect_build.sweep.review.amending import amended

pytestmark = pytest.mark.slow

RULE = "Never edit files under generated/, they are rebuilt from the schema."
HUNCHES = [
    "I suspect the cache causes stale prices",
    "I suspect the proxy drops long uploads",
    "I suspect a missing index slows the import",
    "I suspect the clock skew breaks logins",
]
POINT = "Handlers must never block the event loop."


def say(project, *turns):
    t = project.transcript()
    for words in turns:
        t.user(words)
        t.say("Understood.")
    project.install(t)


def test_three_leads_come_after_what_is_advised(project):
    say(project, *HUNCHES, RULE)
    found = project.json("sweep")["candidates"]
    assert [(c["status"], c["recommendation"]) for c in found] == [
        ("proposed", "approve"),
        *[("proposed", "defer")] * 3,
        ("seen", None),
    ]
    assert [c["lead"] for c in found[:4]] == [False, True, True, True]
    assert found[1]["reason"] == "a hunch, but nothing has tested it"
    assert found[4]["reason"].startswith("outside the top 3 leads")


def test_yes_never_writes_a_lead(project):
    project.page("index.md", "# Index\n")
    say(project, "Always run the migrations before the integration tests.", HUNCHES[0])
    project.run("--yes")
    written = " ".join(page.read_text() for page in project.wiki.rglob("*.md"))
    assert "migrations" in written
    assert "stale prices" not in written


def test_an_answer_does_not_register_a_fault_that_is_only_a_lead(project):
    say(project, "the pre-commit hook hangs on binary files", RULE)
    project.run("sweep")
    assert [c["claim"] for c in project.json("apply", "1")["written"]] == [RULE]


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        ("Edit", "<tool_use_error>File has not been read yet.</tool_use_error>"),
        ("Edit", "String to replace not found in file."),
        ("Bash", "<tool_use_error>Sibling tool call errored</tool_use_error>"),
        ("Read", "File content (40000 tokens) exceeds maximum allowed tokens (25000)."),
        ("Task", "<tool_use_error>InputValidationError: prompt is missing</tool_use_error>"),
        ("Bash", "This command requires approval"),
    ],
)
def test_the_harnesss_noise_is_only_seen_unless_the_owner_spoke_of_it(project, tool, output):
    t = project.transcript()
    said = t.user("Open each file afresh, I edit them while you work.")
    failed = t.call(tool, {"file_path": "a.py"}, output, error=True)
    retried = t.bash("cat a.py", "def total(): ...")
    offer = {"kind": "method", "claim": "Open each file afresh before changing it."}
    (noise,) = project.sweep(t, offer | {"evidence": [{"line": retried}, {"line": failed}]})
    assert (noise["status"], noise["recommendation"]) == ("seen", None)
    assert "own noise" in noise["reason"]
    (told,) = project.sweep(t, offer | {"evidence": [{"line": failed}, {"line": said}]})
    assert told["recommendation"] == "approve"


@pytest.mark.parametrize(
    ("action", "target", "outcome", "text", "expected"),
    [
        ("edit", "a.py", "misuse", "apply_patch verification failed", True),
        ("shell", "apply_patch <<EOF", "failed", "Failed to find expected lines", True),
        ("other", "", "failed", "approval policy is UnlessTrusted; reject command", True),
        ("shell", "rm a", "denied", "Tool execution denied by policy", True),
        ("shell", "npm i", "denied", "PreToolUse:Bash hook error: use pnpm", False),
        ("shell", "npm i", "denied", "Command blocked by PreToolUse hook: use pnpm", False),
        ("shell", "npm i", "denied", "Tool execution blocked: use pnpm", False),
        ("shell", "make", "failed", "make: *** No rule to make target", False),
        ("read", "https://tides.example", "failed", "Request failed with status code 403", False),
        ("read", "a.py", "ok", "File has not been read yet", False),
    ],
)
def test_noise_is_told_by_the_calls_own_marks(action, target, outcome, text, expected):
    result = Result(line=2, at=None, outcome=outcome, text=text)
    place = {"key": "k", "line": 1, "at": None, "tool": "t", "request": "r", "arguments": {}}
    assert is_noise(Call(action=action, target=target, result=result, **place)) == expected


@pytest.mark.parametrize(
    "turn",
    [
        f"what do you make of it?\n```\n{POINT}\n```",
        f"> {POINT}\n\nis that so?",
        f"Here is the review from the bot:\n\n{POINT}",
        f"Dana wrote:\n{POINT}",
        f"1. High: the worker stalls. {POINT}\n2. Low: a typo.",
        f"why?\n12:00:01 WARN slow tick\n{POINT}\n12:00:02 INFO done",
        f"Was meinst du?\n\n> {POINT}",
    ],
)
def test_a_paste_is_not_the_owners_word(project, turn):
    t = project.transcript()
    evidence = [{"line": t.user(turn), "quote": POINT}]
    (candidate,) = project.sweep(t, {"claim": POINT, "evidence": evidence})
    assert (candidate["tier"], candidate["recommendation"]) == ("low", "defer")
    assert [(e["speaker"], e["heuristic"]) for e in candidate["evidence"]] == [("owner", True)]


@pytest.mark.parametrize(
    "turn",
    [
        "I have thought about the worker for a long while. " * 80 + POINT,
        "Ich habe lange über den Worker nachgedacht. " * 80 + POINT,
        f"## Goals\n- **Speed** first\n\n## Rules\n1. {POINT}\n2. Keep it small.",
        f"Here is my review:\n\n{POINT}",
        f"As I said:\n{POINT}",
        f"Critical: {POINT}",
        f"{POINT} See:\n12:00:01 WARN slow tick",
        f"Here is the review:\n```\nThe worker stalls.\n```\n{POINT}",
        f"Here is the review:\n\nThe worker stalls.\n\nAnyway, fix it. {POINT}",
        f"> {POINT}\n\nI agree. {POINT}",
    ],
)
def test_what_the_owner_typed_is_no_paste(turn):
    assert not is_pasted(POINT, turn)


@pytest.mark.parametrize(
    ("claim", "title"),
    [
        ("It is the ledger that owns refunds.", "Refunds: the ledger owns them, not the shop"),
        ("Same-day orders might skip the queue.", "Same-day orders"),
        ("Wenn der Feed leer ist, bleiben alte Preise.", "Wenn der Feed leer ist, nichts tun"),
        ("这样的订单一律人工审核。", "订单审核，一律人工"),
    ],
)
def test_a_written_claim_and_its_title_are_taken_as_they_are(project, claim, title):
    (found,) = project.offer({"claim": claim, "title": title})
    assert (found["recommendation"], found["tier"], found["title"]) == ("approve", "high", title)


def test_a_reworded_lead_is_one_no_longer(project):
    say(project, "every public endpoint must have a rate limit")
    settings = project.settings()
    plan = api.sweep(settings)
    assert plan.numbered[1].is_lead
    embedder = Embedder(offline=True, announce=print)
    new = amended(settings, plan, 1, embedder, claim="Rate-limit each public endpoint.").numbered[1]
    assert (new.is_lead, new.advice) == (False, "approve")
