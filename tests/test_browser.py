"""The site in Chromium. Any console error, or any request to another place, fails a test."""

import csv
import shutil
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from reflect_build import api
from reflect_build.site.server import serving
from tests.conftest import REAL_ENVIRONMENT, REPOSITORY, unavailable
from tests.rollouts import Rollout
from tests.transcripts import Transcript, tokens

pytestmark = pytest.mark.slow

expect.set_options(timeout=15_000)
HOSTILE = "<img src=x onerror=console.error(1)><script>console.error(2)</script>"


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        unavailable("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, env=REAL_ENVIRONMENT)


@contextmanager
def visiting(browser, base, **options):
    faults = []

    def request(route):
        if route.request.url.startswith((base, "blob:", "data:")):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with browser.new_context(base_url=base, **options) as context:
        context.route("**/*", request)
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", faults.append)
        page.faults = faults
        yield page
    assert faults == []


@pytest.fixture
def page(browser, project):
    with visiting(browser, f"{project.site.as_uri()}/") as page:
        yield page


@pytest.fixture(params=["file system", "sub-path"])
def anywhere(request, browser, project):
    with serving(project.root, 0) as server:
        root = server if request.param == "sub-path" else f"{project.root.as_uri()}/"
        with visiting(browser, f"{root}reflect-site/") as page:
            yield page


def test_each_kind_of_page_loads_cleanly_and_fits_a_phone(browser, project):
    shutil.copytree(REPOSITORY / "wiki", project.wiki)
    project.page("Odd.md", f"{HOSTILE} ![a](https://example.invalid/a.png) {'long' * 60}")
    examples = REPOSITORY / "examples"
    events = ("--events", examples / "runs", "--events", examples / "store")
    project.run("--transcripts", examples / "transcripts", *events)
    project.run("apply", "1-3, defer the rest")
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    with visiting(browser, f"{project.site.as_uri()}/", **phone) as page:
        pages = sorted(project.site.rglob("*.html"), key=lambda file: file.stat().st_size)
        largest_in_each_folder = {file.parent: file for file in pages}.values()
        odd = project.site / "wiki/Odd.html"
        for file in {*project.site.glob("*.html"), *largest_in_each_folder, odd}:
            page.goto(file.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, file
        assert page.locator("body").get_attribute("data-md-color-scheme") == "slate"


def test_the_browser_refuses_a_remote_request_from_an_override(project, page):
    with serving(project.home, 0) as elsewhere:
        (project.root / "site_templates").mkdir()
        (project.root / "site_templates/home.html").write_text(f'<img src="{elsewhere}a.png">')
        project.run("site")
        page.goto("index.html")
    assert ["Content Security Policy" in fault for fault in page.faults] == [True]
    page.faults.clear()


def test_evidence_opens_unfolded_and_highlighted(project, page):
    t = project.transcript()
    t.user("Survey")
    for number in range(60):
        t.say(f"Paragraph {number}.")
    t.call("Task", {"description": "count", "prompt": "Count the tills"})
    agent = t.subagent("a")
    agent.user("Count the tills")
    for number in range(5):
        agent.bash(f"ls {number}")
    agent.fail("count tills", "row\n" * 40 + "error: the last line")
    agent.write(project.install(t).with_suffix("") / "subagents", "agent-a.jsonl")
    project.run("site")
    page.goto(f"transcripts/{t.id}.html")
    expect(page.locator("summary", has_text="Bash: count tills")).to_be_hidden()
    page.goto("waste.html")
    page.locator("tr", has_text="count tills").get_by_text("sub-agent line").click()
    target = page.locator(".rb-target")
    expect(target.locator("summary").first).to_contain_text("Bash: count tills")
    expect(target.locator("summary").first).to_be_in_viewport()
    expect(target).to_have_css("outline-style", "solid")
    assert "the last line" in target.inner_text()
    page.goto(f"transcripts/{t.id}.html#L0")
    expect(target).to_contain_text("Survey")


def test_sessions_filter_and_sort(project, page):
    for day, (title, folder, output) in enumerate(
        [("Cheap", "till", 10), ("Dear", "till", 900_000), ("Middling", "web", 90_000)], 1
    ):
        t = Transcript(project.root / folder, title, datetime(2026, 3, day, 12).astimezone(UTC))
        t.user(title)
        if title == "Middling":
            t.fail("make", "error: no", usage=tokens(output=output))
        else:
            t.say("Done.", usage=tokens(output=output))
        project.install(t)
    rollout = Rollout(project.root, datetime(2026, 3, 4, 12).astimezone(UTC))
    rollout.user("Unpriced", model="house-model")
    rollout.usage(100)
    rollout.install(project.home)
    project.run("site")
    titles = page.locator("tbody a")
    for control, value, expected in (
        ("select[name=project]", "till", ["Dear", "Cheap"]),
        ("select[name=agent]", "Codex", ["Unpriced"]),
        ("input[name=from]", "2026-03-03", ["Unpriced", "Middling"]),
        ("input[name=to]", "2026-03-02", ["Dear", "Cheap"]),
        ("input[name=cost]", "2", ["Dear"]),
        ("input[name=waste]", "1", ["Middling"]),
        ("input[name=text]", "dling", ["Middling"]),
        ("select[name=sort]", "-waste", ["Middling", "Dear", "Cheap", "Unpriced"]),
        ("select[name=sort]", "-project", ["Middling", "Dear", "Cheap", "Unpriced"]),
        ("select[name=sort]", "agent", ["Middling", "Dear", "Cheap", "Unpriced"]),
        ("select[name=sort]", "started", ["Cheap", "Dear", "Middling", "Unpriced"]),
    ):
        page.goto("sessions.html")
        (page.select_option if control.startswith("select") else page.fill)(control, value)
        expect(titles).to_have_text(expected)
    page.get_by_role("button", name="Cost").click()
    expect(titles).to_have_text(["Dear", "Middling", "Cheap", "Unpriced"])
    page.get_by_role("button", name="Cost").click()
    page.reload()
    expect(titles).to_have_text(["Cheap", "Middling", "Dear", "Unpriced"])


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert download.value.suggested_filename.endswith(".csv")
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_totals_and_the_csv_follow_the_filters_in_the_address(project, anywhere):
    page, formula = anywhere, f'=1+1, "{HOSTILE}" 潮'
    for title, model, branches in (
        (formula, "claude-sonnet-4-5", ["main", "tax&vat"]),
        ("Plain", "claude-sonnet-4-5", ["main"]),
        ("Local", "house-model", ["tax&vat-2"]),
    ):
        t = Transcript(project.root, title, model=model)
        for branch in branches:
            t.defaults = {"gitBranch": branch}
            t.user(title)
            t.say("Done.", usage=tokens(output=100_000))
        project.install(t)
    project.run("site")
    page.goto("sessions.html")
    totals = page.locator(".rb-byline").first
    expect(totals).to_contain_text("3 sessions, $4.50 (partial) at list price")
    page.select_option("select[name=branch]", "tax&vat")
    assert page.url.endswith("sessions.html?branch=tax%26vat")
    page.reload()
    expect(totals).to_contain_text("1 of 3 sessions, $3.00 at list price")
    expect(page.locator("td.rb-branch")).to_have_text(["main +1"])
    (row,) = downloaded(page)
    assert (row["title"], row["branch"], row["cost_usd"]) == (f"'{formula}", "main tax&vat", "3.0")
    page.select_option("select[name=branch]", "tax&vat-2")
    expect(totals).to_contain_text("1 of 3 sessions, unpriced")
    page.select_option("select[name=branch]", "")
    expect(totals).to_contain_text("3 sessions, $4.50 (partial)")
    assert len(downloaded(page)) == 3
    page.goto("sessions.html?branch=gone")
    expect(totals).to_contain_text("0 of 3 sessions, $0.00")
    page.goto("spending.html")
    page.get_by_role("link", name="main", exact=True).click()
    expect(totals).to_contain_text("2 of 3 sessions, $4.50 at list price")


def test_an_only_branch_filters_and_an_unknown_cost_is_explained(project, page):
    for title, branch in (("On one", "tax"), ("On none", "")):
        t = Transcript(project.root, title, model="house-model")
        t.defaults = {"gitBranch": branch}
        t.user(title)
        t.say("Done.")
        project.install(t)
    project.run("site")
    page.goto("sessions.html?branch=tax")
    expect(page.locator("tbody a")).to_have_text(["On one"])
    page.locator("tbody").get_by_role("button", name="unpriced").click()
    expect(page.locator(".rb-meaning")).to_contain_text("no list price")


def test_the_findings_csv_follows_its_filters(project, page):
    project.run("--transcripts", REPOSITORY / "examples" / "transcripts")
    project.run("apply", "1-3, defer the rest")
    page.goto("findings.html")
    everything = downloaded(page)
    page.fill("input[name=text]", everything[1]["claim"][:40])
    expect(page.locator(".rb-byline").first).to_contain_text(f"1 of {len(everything)} approved")
    assert downloaded(page) == [everything[1]]


def test_a_long_list_shows_a_page_at_a_time_and_filters_all_of_it(project, page):
    t = project.transcript()
    t.user("Hello")
    library = api.read(project.settings(transcripts=[project.install(t)]))
    start = datetime(2026, 1, 1, tzinfo=UTC)
    logged = replace(library.sessions[0], threads=(), harness="focus")
    sessions = [
        replace(logged, id=f"s{n}", name=f"Task {n}.", logged=(start + timedelta(hours=n),))
        for n in range(120)
    ]
    api.build_site(project.settings(), replace(library, sessions=tuple(sessions)))
    page.goto("sessions.html")
    expect(page.locator("tbody tr")).to_have_count(100)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("tbody tr")).to_have_count(120)
    page.goto("sessions.html?text=s119")
    expect(page.get_by_role("status")).to_contain_text("1 of 120 sessions")
    expect(page.locator("tbody a")).to_have_text(["Task 119."])


def test_a_cell_of_the_findings_table_filters_the_list(project, page):
    project.offer("I review on Fridays.", {"claim": "The till rounds down.", "kind": "knowledge"})
    project.run("apply", "all")
    project.run("site")
    page.goto("findings.html")
    page.locator(".rb-matrix a[href$=knowledge]").click()
    expect(page.locator("[data-rows] .rb-claim")).to_have_text(["The till rounds down."])
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert "The till rounds down." in download.value.path().read_text("utf-8-sig")
