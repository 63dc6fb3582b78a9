"""What a card shows, what the home page answers, and that the site's words are explained."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest
from click.testing import CliRunner

from reflect_build.cli import main
from reflect_build.records import findings, hypotheses, lessons, session
from reflect_build.site.glossary import glossary
from tests import test_opencode as opencode
from tests.conftest import REPOSITORY, time_zone
from tests.sites import content_of, files_holding, follow

pytestmark = pytest.mark.slow

RULE = "Refunds need a second signature"


def home_of(project):
    project.run("site")
    return content_of(project.site / "index.html")


def test_a_card_names_the_time_zone_as_approving_does(project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790000000")
    with time_zone("Europe/Paris"):
        (found,) = project.offer(f"{RULE}.")
        shown = home_of(project).select_one(".rb-diff").text
        project.run("apply", found["id"])
    assert "16:13 CEST" in project.read(found["destination"])
    assert set(re.findall(r"16:13 [\w+]+", shown)) == {"16:13 CEST"}


def test_a_card_shows_the_exchange_the_way_and_what_approving_writes(project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(datetime.now(UTC).timestamp())))
    t = project.transcript()
    t.user("Refund order 7.")
    t.say("I refunded it <b>at once</b>.")
    line = t.user(f"{'Well, look here. ' * 40}{RULE}, always.")
    t.say("I will ask first.")
    offer = {"claim": f"{RULE}.", "evidence": [{"line": line, "quote": RULE}], "always": True}
    (found,) = project.sweep(t, offer)
    before = project.snapshot()
    card = home_of(project).find(id=f"card-{found['id']}")
    assert project.snapshot() == before
    said = [(p.b.text, p.span.text) for p in card.select(".rb-exchange p")]
    assert [who for who, _ in said] == ["You", "Agent", "You", "Agent"]
    assert said[1][1] == "I refunded it <b>at once</b>."
    assert said[2][1].startswith("…")
    assert card.mark.text == RULE
    assert (
        "CLAUDE.local.md, which the agent reads in every session"
        in card.select_one(".rb-reach").text
    )
    project.run("apply", found["id"])
    for name in card.select(".rb-diff b"):
        shown = []
        for each in name.find_next_siblings():
            if each.name == "b":
                break
            shown.append(each.text[1:])
        assert (project.root / name.text.strip()).read_text() == "".join(shown)
    assert "CLAUDE.local.md\n" in [name.text for name in card.select(".rb-diff b")]


def exchange_on(card):
    return [f"{p.b.text}: {p.span.text}" for p in card.select(".rb-exchange p")]


def test_a_card_finds_its_quote_among_calls_that_share_a_line(project):
    database = opencode.Database(project)
    database.user("Refund order 7.")
    outputs = ("Found.", f"Refused. {RULE}.", "Undone.", "Sent.")
    database.agent(
        *(opencode.tool("bash", {"command": f"step {n}"}, out) for n, out in enumerate(outputs))
    )
    offer = [{"kind": "knowledge", "claim": f"{RULE}.", "evidence": [{"quote": RULE}]}]
    project.run("sweep", "--since", "2020-01-01", "--candidates", json.dumps(offer))
    card = home_of(project).select_one("[data-claim]")
    database.sql.close()
    assert exchange_on(card) == [
        *("Tool: Found.", "Agent: bash: step 1", f"Tool: Refused. {RULE}."),
        *("Agent: bash: step 2", "Tool: Undone."),
    ]
    assert [p.mark.text for p in card.select(".rb-quoted")] == [RULE]


def test_a_cards_exchange_has_no_markup_and_always_its_quote(project):
    t = project.transcript()
    t.user("Refund order 7.")
    t.bash("refund 7", "<tool_use_error>Not signed.</tool_use_error>", error=True)
    t.user(f"{RULE}.")
    t.call("mcp__till__list", {}, '{"open": [7]}')
    t.call("Write", {"file_path": "a.md", "content": (written := "Labels print at 203 dpi.")})
    offers = ({"claim": words, "evidence": [{"quote": words}]} for words in (f"{RULE}.", written))
    first, second = project.sweep(t, *offers)
    home = home_of(project)
    assert exchange_on(home.find(id=f"card-{first['id']}")) == [
        *("Agent: Bash: refund 7", "Tool: Not signed.", f"You: {RULE}."),
        *("Agent: mcp__till__list", "Tool: open: - 7"),
    ]
    exchange = project.json("why", second["id"])["exchange"]
    assert [said["text"] for said in exchange if said["is_quoted"]] == [written]


def test_a_card_keeps_its_exchange_when_the_transcript_has_moved(project):
    t = project.transcript()
    t.user(f"{RULE}.")
    t.say("I will ask first.")
    project.sweep(t, {"claim": f"{RULE}.", "evidence": [{"quote": RULE}]})
    (kept := project.home / "kept").mkdir()
    shutil.move(project.install(t), kept)
    project.run("site", "--transcripts", kept)
    assert exchange_on(content_of(project.site / "index.html"))[-1] == "Agent: I will ask first."


def test_a_cards_exchange_stops_short_of_another_cards_words(project):
    claims = (f"{RULE}.", "Invoices are numbered per shop.", "Labels are printed at 203 dpi.")
    project.offer(*claims)
    for card in home_of(project).select("[data-claim]"):
        assert [c for c in claims if c in card.select_one(".rb-exchange").text] == [
            card["data-claim"]
        ]


def test_a_secret_beside_the_change_is_not_in_its_diff(project):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    project.page("log.md", f"# Log\n\nThe token is {secret}\n")
    project.offer(f"{RULE}.")
    assert "The token is [redacted" in home_of(project).select_one(".rb-diff").text
    assert files_holding(project.site, secret) == []


def test_a_cards_diff_follows_the_pages_that_it_would_change(project):
    project.offer(f"{RULE}.")
    for last_line in ("First words.", "Other words."):
        project.page("log.md", f"# Log\n\n{last_line}\n")
        assert last_line in home_of(project).select_one(".rb-diff").text
    project.page(".gitattributes", "*.png binary\n")
    assert "*.png binary" in home_of(project).select_one(".rb-diff").text


def test_a_cards_diff_opens_with_the_lesson(project):
    project.offer({"claim": "The till rounds totals twice.", "kind": "defect"})
    files = [name.text.strip() for name in home_of(project).select(".rb-diff b")]
    assert files[0] == "wiki/developments/known-issues.md"
    assert "wiki/index.md" in files


def test_a_session_leads_to_its_card(project):
    project.offer(f"{RULE}.")
    project.run("site")
    (page,) = project.site.glob("sessions/*.html")
    link = content_of(page).select_one("a[href*='#card-']")
    assert follow(page, link["href"])["data-claim"] == f"{RULE}."


def test_home_answers_four_questions_in_order(project):
    project.offer(f"{RULE}.")
    home = home_of(project)
    order = ["waiting", "saving", "returned", "learned"]
    assert [heading["id"] for heading in home.select("h2")][:4] == order
    assert [figure["href"][1:] for figure in home.select(".rb-figure")] == order


@pytest.mark.parametrize(
    ("since", "listed"), [((), 0), ((False,), 0), ((False,) * 7, 0), ((False, True), 1)]
)
def test_a_fixed_error_is_listed_once_and_only_if_it_came_back(project, since, listed):
    now = datetime.now(UTC)
    for n, fails in enumerate((True, True, True, *since)):
        t = project.transcript(f"s{n}", start=now - timedelta(days=20 if n < 3 else 2))
        t.user(f"Prepare release {n}.")
        t.fail("make migrate", "Error: role shop cannot log in") if fails else t.bash(
            "make migrate"
        )
        if n < 2:
            t.fail("labelgen", "Error: printer queue is paused")
        project.install(t)
    fixed = now - timedelta(days=10)
    prevents = f"  - **Prevents**: `error: role shop cannot log in`, since {fixed:%Y-%m-%d}\n"
    (project.root / "CLAUDE.md").write_text(f"- Connect as the migrator.\n{prevents}")
    project.commit("--date", fixed.isoformat())
    items = [li.text for li in home_of(project).find(id="returned").find_next("ul").select("li")]
    assert ["the migrator" in item for item in items] == [True] * listed + [False]
    assert "printer queue is paused" in items[-1]


def test_each_badge_and_term_of_the_demo_is_explained_on_its_page(tmp_path):
    CliRunner().invoke(main, ["demo", "--yes", "--root", str(tmp_path / "demo")])
    unexplained, explained = set(), set()
    for page in (tmp_path / "demo/reflect-site").rglob("*.html"):
        body = content_of(page)
        key = {each["data-means"] for each in body.select(".rb-key [data-means]")}
        for each in body.select(".rb-badge, .rb-term"):
            (explained if each.get("data-term") in key else unexplained).add(each.text)
    assert not {text for text in unexplained if not text[0].isdigit()}  # such as "2 failed"
    assert explained >= {"unlucky", "Brier", "confidence: high", "recurred", "real"}


def test_the_glossary_has_every_value_that_a_badge_can_take():
    kinds = (findings.Kind, findings.Severity, findings.Ruling, findings.Verdict, lessons.Way)
    kinds += (hypotheses.Outcome, hypotheses.Cause, session.TurnKind, session.Outcome)
    values = {value for kind in kinds for value in get_args(kind)}
    values |= {f"confidence: {tier}" for tier in get_args(findings.Tier)}
    assert values - glossary().keys() == {"new", "prompt", "ok", "rejected"}  # never shown so


def test_the_glossary_has_every_badge_that_a_template_names():
    templates = "".join(file.read_text() for file in REPOSITORY.glob("site_templates/**/*.html"))
    named = set(re.findall(r'\b(?:badge|term)\("([^"%]+)"[,)]', templates))
    assert len(named) > 20
    assert {name.lower() for name in named} - glossary().keys() == set()
