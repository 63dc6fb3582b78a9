"""The wiki's pages in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.test_browser import browser, page  # noqa: F401

pytestmark = pytest.mark.slow

# ruff: noqa: F811


def test_the_list_filters_by_title_alias_and_tag(project, page):
    project.page("tools/pnpm.md", "---\naliases: [Package manager]\n---\n#build/node")
    project.page("tools/Make.md", "---\ntags: [build]\n---\n")
    project.page("潮汐.md", "#builder")
    project.run("site")
    page.goto("wiki/tools/Make.html")
    page.locator(".rb-tag").click()
    listed = page.locator(".rb-folder li:visible")
    expect(listed).to_have_text(["Make", "pnpm"])
    for words, titles in (("package MAN", ["pnpm"]), ("潮", ["潮汐"]), ("absent", [])):
        page.get_by_label("Filter the pages").fill(words)
        expect(listed).to_have_text(titles)
    expect(page.locator("#wiki-matches")).to_have_text("0 of 3 pages match.")


def test_an_svg_shows_but_neither_runs_nor_fetches_even_by_itself(project, page):
    project.page(
        "d.svg",
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20" onload="console.error(1)">'
        '<script>console.error(2)</script><image href="https://example.invalid/a.png"/></svg>',
    )
    project.page("a.md", "![[d.svg]]")
    project.run("site")
    page.goto("wiki/a.html")
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 40)
    page.goto("wiki/d.svg", wait_until="networkidle")
    assert page.faults == []
