"""Searching the site in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from reflect_build.site.search import index
from reflect_build.site.sessions import abridging
from tests import test_recaps
from tests.stand_ins import StandIn
from tests.test_browser import HOSTILE, anywhere, browser, page, visiting  # noqa: F401

pytestmark = pytest.mark.slow
# ruff: noqa: F811


def search(page, words):
    page.get_by_role("textbox", name="Search").fill(words)
    return results(page)


def results(page):
    expect(page.locator(".md-search-result__list")).to_have_attribute("aria-busy", "false")
    return page.locator(".md-search-result__item > a")


def titles(page, words):
    return search(page, words).locator("strong").all_text_contents()


def status(page):
    return page.locator(".md-search").get_by_role("status")


def test_results_open_at_the_match(project, anywhere):
    page, t = anywhere, project.transcript()
    t.user(f"{HOSTILE} hostile")
    t.say("Noted.")
    t.user("Why is the barnacle count wrong?\n".join(["More of it.\n" * 1_500] * 2))
    t.user("Thanks")
    project.install(t)
    text = "A quadrat.\n\n## Neaps\n" + "Filler.\n\n" * 80
    text += "> [!note]- Folded\n> The *quadrature* gives small tides."
    project.page("deep/er/Tides #1%.md", text)
    project.run("site")
    page.goto("index.html")
    expect(search(page, "hostile").first).to_contain_text(HOSTILE)
    found = search(page, "barnacle count")
    expect(found.locator("mark")).to_have_text(["barnacle count"])
    found.click()
    expect(page.locator(".rb-target mark")).to_have_text(["barnacle count"])
    expect(page.locator(".rb-target mark")).to_be_in_viewport()
    for _ in range(2):  # the second time, the address is already the result's
        search(page, '"quadrature gives"').click()
        page.wait_for_url("**/reflect-site/wiki/deep/er/*#neaps")
        expect(page.locator("article mark")).to_have_text(["quadrature", " gives"])
        expect(page.locator("article mark").first).to_be_in_viewport()
        page.evaluate("scrollTo(0, 0)")
    search(page, HOSTILE).first.click()
    expect(page.locator("article mark").first).to_be_visible()


def test_what_a_query_means(project, page):
    texts = {
        "hamlet": "To be, or not to be: that is it.",
        "jumble": "Not that it is to be or to do.",
        "locks": "Locking `uv.lock` in a café, İzmir, ΟΔΟΣ, \uff21\uff30\uff29™ and cre\u0300me.",
        "forecast": "这是潮汐预报的说明 with API文档",
        "places": "Łódź, Øresund, Đà Nẵng, Diyarbak\u0131r, Hauptstraße, Sacré-Cœur and Aero",
        "reversed": "报预汐潮",
        "scripts": "데이터베이스를 データベース ภาษาไทยง่าย हिन्दी 𠮷野家 Приливы",
        "long": "filler " * 40_000 + "\n\n###### Deepest\nlastword",
        "properties": "---\naliases: [Nickname]\nowner: Harbourmaster\n---\nText",
    }
    for name, text in texts.items():
        project.page(f"{name}.md", text)
    project.run("site")
    page.goto("index.html")
    page.get_by_role("textbox", name="Search").click()
    page.locator(".rb-kinds").get_by_text("Wiki").click()
    expected = {
        "hamlet jumble": ["to be or not to be", "that is it"],
        "hamlet": ['"to be or not"', "“or not”", '"be or no', '"be or n"*'],
        "locks": ["lock cafe", "lo* izmir", "uv.lock", "οδος", '"crème"', "CAF"],
        "forecast": ["潮汐", "汐预报", "api文档", "潮汐 说明"],
        "scripts": ["데이터", "ベース", "ไทย", "हिन्दी", "𠮷野", "прилив"],
        "places": ["lodz oresund", '"da nang"', "DIYARBAKIR", "hauptstrasse", "coeur", "Ærø"],
        "long": ["lastword", "deepest filler"],
        "properties": ["nickname", "harbourmaster"],
        "": [
            '"not be"',
            '"lockin"',
            "lo izmir",
            "cafe lastword",
            "?!",
            "constructor",
            "潮汐预测",
            "\\(",
        ],
    }
    for names, queries in expected.items():
        for query in queries:
            assert titles(page, query) == names.split(), query
    assert sorted(titles(page, '"api"')) == ["forecast", "locks"]
    assert titles(page, "locking in a cafe yesterday") == ["locks"]
    expect(status(page)).to_contain_text("No exact match")


def test_ranking_paging_and_loading_on_demand(project, page, monkeypatch):
    monkeypatch.setattr(index, "BLOCK", 500)
    monkeypatch.setattr(index, "SHARD", 500)
    monkeypatch.setattr(index, "SMALLEST_SEGMENT", 2_000)
    for number in range(60):
        project.page(f"{number}.md", "Tide tide tide, spring spring. Water high high, water.")
    project.page("Spring tide.md", "Twice a month.")
    project.page("Sentence.md", f"{'Other words. ' * 200} At high water spring comes.")
    project.run("site")
    loaded = []
    page.on("request", lambda request: "/search/" in request.url and loaded.append(request.url))
    page.goto("index.html")
    assert loaded == []
    expect(search(page, "twice").locator("p")).to_have_text(["Twice a month."])
    assert len([name for name in loaded if "/text/" in name]) == 1
    assert len(loaded) < len(list((project.site / "search").rglob("*.js"))) / 3
    assert titles(page, "spring tide")[0] == "Spring tide"
    assert titles(page, "high water spring")[0] == "Sentence"
    assert titles(page, '"water spring"') == ["Sentence"]
    expect(search(page, "water")).to_have_count(20)
    expect(status(page)).to_have_text("61 results")
    for count in (40, 60, 61):
        page.get_by_role("button", name="More results").click()
        expect(results(page)).to_have_count(count)
    assert len(set(results(page).locator("strong").all_text_contents())) == 61
    expect(page.get_by_role("button", name="More results")).to_be_hidden()


@pytest.fixture
def kelp(project):
    t = project.transcript()
    for text in ("Start the survey", "Count the kelp", "And the kelp beds", "Finish the survey"):
        t.user(text)
        t.say("The **kelp** is counted." if text == "Count the kelp" else "Done.")
    t.bash("git commit -m 'Map kelp'", "[main 1a2b3c4] Map kelp")
    project.install(t)
    project.page("Kelp.md", "A seaweed.")
    project.run("site")
    return project


def test_by_keyboard_alone(kelp, page):
    page.goto("index.html")
    page.keyboard.press("/")
    page.keyboard.type("kelp")
    labels = results(page).locator("small")
    expect(labels).to_have_count(4)
    while not page.evaluate("document.activeElement.type === 'radio'"):
        page.keyboard.press("Tab")
    for label in ("Wiki", "Your turn", "Recap", "Agent's reply"):
        page.keyboard.press("ArrowRight")
        expect(labels).to_have_text([re.compile(label)])
    for key in ("ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(labels).to_have_text([re.compile("Your turn")])
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".md-search details a")).to_be_visible()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".rb-target")).to_contain_text("And the kelp beds")
    page.wait_for_timeout(300)  # Material closes the box just after it goes to an anchor
    page.keyboard.press("s")
    expect(results(page).first).to_be_visible()
    page.keyboard.press("Escape")
    expect(results(page).first).to_be_hidden()
    page.keyboard.press("/")
    page.keyboard.type("seaweed\n")
    page.wait_for_url("**/wiki/Kelp.html*")


def test_a_turn_outranks_the_recap_that_repeats_it(kelp, page):
    page.goto("index.html")
    labels = search(page, "Start the survey").locator("small")
    expect(labels).to_have_text([re.compile("Your turn"), re.compile("Recap")])


def test_on_a_phone(kelp, browser):
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
    with visiting(browser, f"{kelp.site.as_uri()}/", **phone) as page:
        page.goto("index.html")
        page.locator(".md-header__button[for=__search]").tap()
        page.keyboard.type("kelp")
        page.locator(".rb-kinds").get_by_text("Recaps").tap()
        expect(page.locator(".rb-kinds")).to_be_in_viewport(ratio=1)
        expect(results(page)).to_be_in_viewport(ratio=1)
        results(page).tap()
        expect(page.locator("article mark").first).to_be_in_viewport()
        assert "/sessions/" in page.url


def test_the_models_recap_and_the_records_are_found(project, page, tmp_path):
    t = project.transcript()
    t.user("Round the totals in the basket")
    t.edit("cart.py")
    t.bash("make logo", "drew the logo")
    t.say("Totals now round to **cents**.")
    project.install(t)
    StandIn(tmp_path, "claude", test_recaps.answer())
    project.run("sweep", *test_recaps.AGENT)
    project.run("site")
    page.goto("index.html")
    for words in (f'"{test_recaps.TITLE}"', "cart.py", t.id[:8]):
        assert titles(page, words)[0] == test_recaps.TITLE
    assert titles(page, '"quotes were checked"') == []
    search(page, test_recaps.ENDED).click()
    expect(page.locator(".rb-recap mark")).to_have_text(test_recaps.ENDED.rstrip("."))


def test_a_match_in_a_formula_or_raw_html_is_shown(project, page):
    text = r"$\text{amplitude} = a^2$ <details><summary>More</summary>ebb<var>flow</var></details>"
    project.page("Waves.md", "Filler.\n\n" * 80 + text)
    project.run("site")
    page.goto("index.html")
    search(page, "ebbflow").click()
    expect(page.locator("article mark")).to_have_text(["ebb", "flow"])
    expect(page.locator("article mark").first).to_be_in_viewport()
    page.goto("index.html")
    search(page, "amplitude").click()
    expect(page.locator("math")).to_be_in_viewport()


def test_a_turn_that_a_huge_page_leaves_out_is_found(project, page, monkeypatch):
    monkeypatch.setattr(abridging, "WHOLE_UP_TO", 5)
    monkeypatch.setattr(abridging, "MOST_EVENTS", 4)
    t = project.transcript()
    for number in range(20):
        t.user(f"Sound station{number}x")
    project.install(t)
    project.run("site")
    page.goto("index.html")
    search(page, "station5x").click()
    expect(page.locator(".rb-target")).to_contain_text("left out")


def test_an_open_page_follows_a_rebuild_and_names_a_missing_file(kelp, page):
    page.goto("index.html")
    assert titles(page, "absent") == []
    kelp.page("Kelp.md", "A brown alga.")
    kelp.run("site")
    assert titles(page, "Kelp")[0] == "Kelp"
    assert titles(page, "alga") == ["Kelp"]
    (kelp.site / "search/index.js").unlink()
    page.reload()
    search(page, "alga")
    expect(status(page)).to_contain_text("search/index.js is missing")
    assert all("ERR_FILE_NOT_FOUND" in fault for fault in page.faults)
    page.faults.clear()
