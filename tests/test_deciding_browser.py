"""Deciding in Chromium, from the file system: what is copied is pasted, and does what it said."""

import pytest
from playwright.sync_api import expect

from tests.test_browser import HOSTILE, browser, visiting  # noqa: F401
from tests.test_site_commands import AWKWARD, paste

pytestmark = pytest.mark.slow

CLAIMS = (
    "Invoices are numbered per shop.",
    "Refunds need a second signature.",
    f"Labels are printed at 203 dpi {HOSTILE}",
    "The nightly backup starts at 02:30 UTC.",
)


@pytest.fixture
def page(browser, project):  # noqa: F811
    project.offer(*CLAIMS)
    project.run("site")
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
    with visiting(browser, f"{project.site.as_uri()}/", **phone) as page:
        page.goto("index.html")
        yield page


def card(page, claim):
    return page.locator("[data-claim]").filter(has=page.locator(".rb-claim", has_text=claim))


def copied(page, holder):
    """Through the real clipboard, with no permission granted beforehand."""
    holder.get_by_role("button", name="Copy").tap()
    expect(holder.get_by_role("button")).to_have_text("Copied")
    page.evaluate("document.body.prepend(window.box = document.createElement('textarea'))")
    page.locator("body > textarea").press("ControlOrMeta+v")
    return page.evaluate("box.remove(), box.value")


def test_several_ticks_make_one_command_that_leaves_the_rest_waiting(project, page):
    tray = page.locator(".rb-ticked")
    expect(tray).to_be_hidden()
    for claim in CLAIMS[:3]:
        card(page, claim).get_by_label("Approve").tap()
    card(page, CLAIMS[2]).get_by_label("Reject").tap()
    card(page, CLAIMS[1]).get_by_label("Reword").tap()
    card(page, CLAIMS[1]).get_by_label("Your wording").fill(AWKWARD)
    expect(tray).to_contain_text("2 to approve, 1 to reject")
    expect(tray).to_be_in_viewport()
    paste(copied(page, tray))
    page.reload()
    expect(page.locator("[data-claim] > .rb-claim")).to_have_text([CLAIMS[3]])
    written = "".join(file.read_text() for file in project.wiki.rglob("*.md"))
    assert CLAIMS[0] in written
    assert "stay as typed in the deploy log" in written
    assert "203 dpi" not in written


def test_new_words_are_copied_exactly_and_approve_nothing(project, page):
    chosen = card(page, CLAIMS[0])
    chosen.get_by_label("Reword").tap()
    chosen.get_by_label("Your wording").fill(AWKWARD)
    paste(copied(page, chosen.locator(".rb-command").last))
    page.reload()
    claims = page.locator("[data-claim]").evaluate_all("all => all.map(c => c.dataset.claim)")
    assert sorted(claims) == sorted((AWKWARD, *CLAIMS[1:]))
    assert not project.wiki.exists()


def test_new_words_that_are_not_approved_are_in_the_one_command_too(project, page):
    card(page, CLAIMS[0]).get_by_label("Reword").tap()
    card(page, CLAIMS[0]).get_by_label("Your wording").fill(AWKWARD)
    card(page, CLAIMS[1]).get_by_label("Reject").tap()
    expect(tray := page.locator(".rb-ticked")).to_contain_text("1 to reject, 1 to reword")
    for line in copied(page, tray).split(" && "):
        paste(line)
    page.reload()
    claims = page.locator("[data-claim]").evaluate_all("all => all.map(c => c.dataset.claim)")
    assert sorted(claims) == sorted((AWKWARD, *CLAIMS[2:]))


def test_a_tap_shows_where_a_command_will_run(project, page):
    options = card(page, CLAIMS[0]).locator(".rb-answer code > span").first
    expect(options).to_have_css("font-size", "0px")
    options.locator("..").tap()
    expect(options).not_to_have_css("font-size", "0px")
    expect(options).to_contain_text(f"--root {project.root}")


def test_a_tap_explains_a_badge_within_the_screen(page):
    card(page, CLAIMS[0]).get_by_role("button", name="confidence: high").tap()
    expect(page.locator(".rb-meaning")).to_contain_text("Strong evidence")
    expect(page.locator(".rb-meaning")).to_be_in_viewport(ratio=1)
    page.locator("h1").tap()
    expect(page.locator(".rb-meaning")).to_have_count(0)
