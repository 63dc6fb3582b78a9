"""What the owner reads: the claim, whether it stands alone, its title and its kind."""

import pytest

from reflect_build.accounts.clauses import typed_sentences
from reflect_build.sweep.reflectors.lessons.kinds import kind_of
from reflect_build.text.claims import claim_from, stands_alone, title_for


@pytest.mark.parametrize(
    ("words", "claim"),
    [
        ("ok so, i think we should pin the base image", "We should pin the base image."),
        ("the layout is fine, but prices must include tax", "Prices must include tax."),
        ("can you keep the seed data small please?", "Keep the seed data small."),
        ("the queue is shared, why would you purge it?", "The queue is shared."),
        ("that won't work because the kiosk is offline", "The kiosk is offline."),
        ("tokens last an hour, right?", "Tokens last an hour."),
        ("dont log card numbers", "Don't log card numbers."),
        ("would it help to shard the index", "Would it help to shard the index?"),
        ("以后回答都用中文", "以后回答都用中文。"),
        # Words that only look like preamble stay.
        ("no secrets in the chart", "No secrets in the chart."),
        ("right-click must open the menu", "right-click must open the menu."),
        ("can we not use default exports?", "Can we not use default exports?"),
        ("pnpm manages the workspace", "pnpm manages the workspace."),
    ],
)
def test_a_claim_is_the_owners_words_trimmed(words, claim):
    assert claim_from(words) == claim


@pytest.mark.parametrize(
    "claim",
    [
        "Use pnpm.",
        "This project targets Android only.",
        "It's better to seed the database than to mock the repository.",
        "金额的单位是分。",
    ],
)
def test_a_note_stands_alone(claim):
    assert stands_alone(claim)


@pytest.mark.parametrize(
    "claim",
    [
        "Yes do that instead.",
        "It should be green on hover.",
        "Go with option B for the importer.",
        "No problem, go on.",
        "Should the importer skip blank rows?",
        "ちがう、もう一つのほう。",
    ],
)
def test_a_piece_of_conversation_does_not(claim):
    assert not stands_alone(claim)


@pytest.mark.parametrize(
    ("claim", "title"),
    [
        (
            "Never edit files under generated/, they are rebuilt from the schema.",
            "Never edit files under generated/",
        ),
        (
            "We store all timestamps in UTC, not local time.",
            "We store all timestamps in UTC, not local time",
        ),
        (
            "The main idea is fine, however invoices must not be edited once sent.",
            "Invoices must not be edited once sent",
        ),
        (
            "The tills are slow, so we should keep the bundle under 200 kB.",
            "Keep the bundle under 200 kB",
        ),
        ("We should not retry a declined card.", "We should not retry a declined card"),
        (
            "If the feed is empty, never overwrite yesterday's prices.",
            "If the feed is empty, never overwrite yesterday's prices",
        ),
        (
            "The nightly export writes one compressed file for every shop in the region"
            " when the ledger has been closed.",
            "The nightly export writes one compressed file for every shop",
        ),
        ("", "Untitled finding"),
    ],
)
def test_a_title_is_the_point_and_keeps_its_polarity(claim, title):
    assert title_for(claim) == title
    assert title_for(title) == title


def test_a_title_does_not_stop_just_before_the_cause():
    claim = "The slow import of the tide tables is caused by a missing index on the station column."
    assert "is caused by a missing index" in title_for(claim)


def test_a_title_is_short_even_without_spaces():
    assert len(title_for("字" * 300)) <= 80


@pytest.mark.parametrize(
    ("claim", "kind"),
    [
        ("The sandbox drops messages over 256 kB.", "knowledge"),
        ("The gateway always retries twice.", "knowledge"),
        ("We store all timestamps in UTC, not local time.", "context"),
        ("Use pnpm.", "context"),
        ("Always run the migrations before the integration tests.", "method"),
        ("The release script fails on tags with a slash.", "defect"),
        ("The release script signs the tags.", "knowledge"),
    ],
)
def test_kind(claim, kind):
    assert kind_of(claim) == kind


def test_sentences_are_spans_of_what_was_typed():
    text = "keep ids opaque..they leak order counts\n```\nnever do this\n```\n> always quote me"
    assert typed_sentences(text) == ["keep ids opaque", "they leak order counts"]


def test_only_the_line_before_a_long_paste_is_the_owners():
    paste = "\n".join(f"## Finding {n}\nHandlers must never block the loop." for n in range(20))
    assert typed_sentences(f"we never vendor code\n{paste}") == ["we never vendor code"]
