"""The wiki's pages in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.conftest import needs_posix
from tests.test_browser import browser, page  # noqa: F401
from tests.test_wiki_syntax import DIAGRAM, own_settings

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


def test_the_tree_opens_at_this_page_and_leads_to_the_others(project, page):
    for number in range(450):
        project.page(f"many/Note {number}.md", "")
    needs_posix("a file with < in its name")
    project.page("a: #b/c/<i>潮?.md", "")
    project.run("site")
    page.goto("wiki/many/Note 225.html")
    tree = page.get_by_role("navigation", name="Folders")
    expect(tree.locator("[aria-current]")).to_have_text("Note 225")
    expect(tree.locator("[aria-current]")).to_be_in_viewport()
    expect(tree.locator("a")).to_have_count(200)
    for _ in range(2):
        tree.get_by_role("button", name="125 more").first.click()
    expect(tree.locator("a")).to_have_text([f"Note {number}" for number in range(450)])
    for name in ("a: #b 1", "c 1", "<i>潮?"):
        tree.get_by_text(name, exact=True).click()
    expect(page.locator("article h1")).to_have_text("<i>潮?")
    expect(tree.locator("[aria-current]")).to_have_text("<i>潮?")


def test_a_phone_has_contents_and_folders_and_fits_a_long_formula(project, page):
    long = " + ".join(["x"] * 60)
    sections = "".join(f"## Part {n}\n" + "Text\n\n" * 30 + f"### Sub {n}\n" for n in range(3))
    project.page("a.md", f"# Title\n$${long}$$\n\n${long}$\n\n{sections}")
    project.run("site")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto("wiki/a.html")
    assert page.evaluate("[document.documentElement.scrollWidth, window.wikiPages]") == [375, None]
    contents = page.locator(".rb-jump")
    for name in ("Sub 1", "Part 0"):
        expect(contents.locator("summary")).to_be_in_viewport()
        contents.locator("summary").click()
        contents.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=name)).to_be_in_viewport()
        expect(contents.locator("nav")).to_be_hidden()
    page.get_by_text("Folders").click()
    expect(page.locator(".rb-tree a")).to_have_text(["Title"])


def test_a_diagram_is_drawn_by_the_owners_copy(project, page):
    own_settings(project, 'mermaid = "m.js"').with_name("m.js").write_text(
        "var mermaid = { initialize() {}, async render(id, source) {"
        " window.drawn = source; return { svg: '<svg height=50></svg>' }; } };"
    )
    project.page("deep/a.md", DIAGRAM)
    project.run("site")
    page.goto("wiki/deep/a.html")
    expect(page.locator("div.mermaid")).to_be_visible()
    assert page.evaluate("drawn") == "graph TD\nA --> B\n"
