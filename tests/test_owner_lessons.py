"""The detector of lessons in the owner's words."""

import pytest

from reflect_build.records.session import Call, Reply, Result, Session, Thread, Turn
from reflect_build.sweep.reflectors.lessons.model import shipped_weights
from reflect_build.sweep.reflectors.lessons.remarks import remarks_in
from reflect_build.sweep.reflectors.owner import MOST_MENTIONS, owner_lessons

RULES = [
    "Never edit files under generated/, they are rebuilt from the schema.",
    "Always run the migrations before the integration tests, otherwise they fail on a stale"
    " schema.",
    "We store all timestamps in UTC, not local time.",
    "from now on put the ticket number in the branch name",
    "use tofu, not terraform",
    "going forward add a changelog line for user-facing work",
    "in our codebase errors are returned as values",
    "we agreed to version the public schema by date",
    "we're still on Node 18, so no built-in test runner",
    "every public endpoint must have a rate limit",
    "stop wrapping each call in try blocks",
    "don't edit the lock file by hand",
    "lint the charts before each release",
    "that's incorrect, the worker reads its queue from the environment",
    "the seed task needs an empty database, otherwise it duplicates rows",
    "今後はログに個人情報を出さないでください",
]
CHATTER = [
    "No problem, go on",
    "yes do that instead",
    "fix the failing test",
    "never mind the footer",
    "never seen that error before",
    "we keep getting timeouts",
    "stop the server",
    "stop doing that",
    "don't touch the header yet",
    "all three are failing",
    "do we always need the lock?",
    "Always reply with exactly the word done.",
    "为什么每次都要重新编译？",
    "いや、もう一つのほう",
]
HEDGED = "hmm, i feel the basket should only hold ids because prices change during the day"


def owner(text, kind="prompt", **fields):
    return Turn, {"kind": kind, "text": text, **fields}


def agent(text):
    return Reply, {"text": text}


def call(target, action="shell", outcome="ok"):
    result = Result(line=0, at=None, outcome=outcome, text="")
    fields = {"tool": "Tool", "arguments": {}, "request": "r", "result": result}
    return Call, {"action": action, "target": target, **fields}


def session_of(*steps):
    events = tuple(
        kind(key=str(line), line=line, at=None, **fields)
        for line, (kind, fields) in enumerate(steps, 1)
    )
    main = Thread(kind="main", name="main", path="one.jsonl", events=events)
    return Session(id="one", harness="claude", path=main.path, project=None, threads=(main,))


def drafts(*steps):
    return list(owner_lessons(session_of(owner("hello"), agent("Ready."), *steps)))


def proposals(*steps):
    return [draft for draft in drafts(*steps) if not draft.shortfall]


def rejecting(reason):
    return call("npm install", outcome="rejected"), owner(reason, "rejection")


def test_plain_cases():
    for rule in RULES:
        [draft] = owner_lessons(session_of(owner(rule)))
        assert (draft.shortfall, draft.citations[0].quote) == ("", rule)
        assert 0.5 <= draft.score <= 1
    for words in CHATTER:
        assert not drafts(owner(words), agent("Done.")), words
    [draft] = proposals(*rejecting("use pnpm"))
    assert (draft.claim, draft.why) == ("Use pnpm.", "your reason for rejecting a call")
    [draft] = proposals(owner(HEDGED), agent("You're right."))
    assert draft.claim == "The basket should only hold ids because prices change during the day."
    assert draft.why == "how you want it to work"


@pytest.mark.parametrize(
    ("words", "is_advised"),
    [
        *((rule, True) for rule in RULES[:3]),
        ("from now on put the ticket number in the branch name", True),
        ("No, in this project we keep money in integer cents", True),
        ("Use pnpm, not npm, because the lock file is pnpm's.", True),
        ("never commit these generated files", False),
        ("we use a queue for most things, i think", False),
        ("always show the tooltip above the button", False),
        ("every public endpoint must have a rate limit", False),
        ("I suspect the cache causes the stale prices", False),
        ("the pre-commit hook hangs on binary files", False),
        (HEDGED, False),
    ],
)
def test_only_a_standing_rule_that_names_its_subject_is_more_than_a_lead(words, is_advised):
    [draft] = proposals(owner(words), agent("You're right."))
    assert (not draft.doubt) == is_advised


@pytest.mark.parametrize("reason", ["don't push yet", "use the other one", "wait a moment"])
def test_a_passing_reason_for_a_rejection_is_no_lesson(reason):
    assert not proposals(*rejecting(reason))


@pytest.mark.parametrize(
    "response", [agent("Good point, I missed that."), call("/shop/CLAUDE.md", "edit")]
)
def test_the_agents_response_is_a_witness(response):
    [taken_up] = drafts(owner(HEDGED), response)
    ignored = drafts(owner(HEDGED), call("/shop/basket.py", "edit"))
    assert all(draft.score < taken_up.score for draft in ignored)


def test_agreement_alone_makes_no_lesson():
    assert not proposals(owner("no, do that instead"), agent("You're absolutely right!"))


def test_a_question_is_at_most_seen():
    asked = owner("hmm, shouldn't we always keep the basket on the server rather than the client?")
    [draft] = drafts(asked, agent("Good point."))
    assert draft.shortfall == "you asked it rather than said it"


def test_pasted_echoed_and_headless_words_are_not_the_owners():
    rule = RULES[0]
    review = "\n".join(f"## Finding {n}\n{rule}" for n in range(12))
    assert not drafts(owner(review), agent("Good catch."))
    assert not drafts(agent(f"My advice: {rule}"), owner(rule))
    assert not drafts(owner(rule, "headless"))
    assert proposals(agent("My advice: leave generated/ alone."), owner(rule))


def test_a_rule_is_cut_out_of_a_task():
    [draft] = proposals(owner(f"Add a gift field to orders. {RULES[0]} Then tell me."))
    assert draft.claim == draft.citations[0].quote == RULES[0]


def test_each_rule_in_a_turn_is_a_finding():
    assert [draft.claim for draft in proposals(owner("\n".join(RULES[:3])))] == RULES[:3]


def test_a_reason_in_the_next_sentence_is_kept():
    text = "Never reuse order numbers. Otherwise the ledger double counts."
    [draft] = proposals(owner(text))
    assert draft.claim == draft.citations[0].quote == text


def test_a_sentence_borrows_its_subject_only_from_its_neighbour():
    subject, rule = "The audit table feeds the regulator.", "It must never be truncated."
    [draft] = proposals(owner(f"{subject} {rule}"))
    assert draft.claim == draft.citations[0].quote == f"{subject} {rule}"
    apart = proposals(owner(f"{subject}\n```\nx\n```\n{rule}"))
    assert all(rule not in draft.claim for draft in apart)


def test_a_short_answer_is_read_with_its_question():
    question = "How should prices be rounded?"
    [draft] = proposals(owner("always round down", "answer", question=question))
    assert draft.claim == f"{question} Always round down."
    assert draft.citations[0].quote == "always round down"


def test_a_hunch_is_a_hypothesis():
    [draft] = proposals(owner("I suspect the cache causes it"))
    assert (draft.hypothesis, draft.kind) == (True, "knowledge")
    assert not proposals(owner(RULES[0]))[0].hypothesis
    assert not proposals(owner("I bet you can finish the header"))


def test_a_faulty_hook_is_a_defect():
    [draft] = proposals(owner("the pre-commit hook hangs on binary files"))
    assert (draft.kind, draft.defect.surface) == ("defect", "pre-commit hook")
    for words in ("the script fails", "the useBasket hook crashes", "add a pre-commit hook"):
        assert not proposals(owner(words)), words


def test_few_drafts_are_listed_as_seen():
    asked = "hmm, shouldn't we always keep basket {} on the server rather than the client?"
    steps = [step for n in range(9) for step in (owner(asked.format(n)), agent("Good point."))]
    assert len(drafts(*steps)) == MOST_MENTIONS


def test_the_weights_were_fitted_to_these_features():
    [remark] = remarks_in(session_of(owner(HEDGED)))
    model = shipped_weights()
    assert model.signs.keys() == remark.signs.keys()
    for reader in (model.sentence, model.unaided):
        assert reader.wording.keys() == remark.sentences[0].wording.keys()


@pytest.mark.parametrize(
    ("words", "is_correction"),
    [
        ("No problem, go on", False),
        ("为什么每次都要重新编译？", False),
        ("いや、もう一つのほう", True),
    ],
)
def test_a_correction_is_told_from_a_pleasantry_or_a_question(words, is_correction):
    (remark,) = remarks_in(session_of(agent("Done."), owner(words)))
    assert remark.signs["objects"] == is_correction
