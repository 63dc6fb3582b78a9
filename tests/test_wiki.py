"""Reading the wiki, and adding to it without disturbing it."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from reflect_build.site.theme.markup import render_fragment
from reflect_build.text.plain import one_line
from reflect_build.wiki.entries.register import read_issues
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import (
    as_prose,
    as_quote,
    as_yaml,
    kebab_name,
    title_case_name,
)
from reflect_build.wiki.vault import Wiki

SEEDED = settings(derandomize=True, deadline=None, max_examples=400, database=None)
PIECES = [
    *"`*_[]<>!#|\\&~-+=%^$:(). 1a",
    "[[",
    "]]",
    "<b>",
    "&amp;",
    "```",
    "\n",
    "é",
    "[^1]",
    "[ ] ",
]
AWKWARD = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("Build Cache", "concepts/Build Cache.md"),
        ("build cache", "concepts/Build Cache.md"),
        ("CI cache", "concepts/Build Cache.md"),
        ("concepts/Build Cache.md", "concepts/Build Cache.md"),
        ("wiki/concepts/Build Cache", "concepts/Build Cache.md"),
        ("../concepts/Build Cache", "concepts/Build Cache.md"),
        ("Notes", "tools/Notes.md"),
        ("index.md", "index.md"),
        ("./index", "tools/index.md"),
        ("node.js", "tools/node.js.md"),
        ("Cache", None),
    ],
)
def test_links_resolve_by_path_name_and_alias(project, target, expected):
    project.page("concepts/Build Cache.md", "---\naliases: [CI cache]\n---\n")
    for name in ("index", "tools/index", "tools/Notes", "concepts/Notes", "tools/node.js"):
        project.page(f"{name}.md", "")
    assert Wiki(project.wiki).resolve(target, "tools/pnpm.md") == expected


def test_invalid_front_matter_is_reported_and_the_page_is_still_read(project):
    path = project.page("a.md", "---\ntype: concept\ntitle: a: b\n---\n# Heading\n")
    wiki = Wiki(project.wiki)
    assert wiki.pages["a.md"].title == "Heading"
    assert [(problem.path, problem.line) for problem in wiki.problems] == [(str(path), 3)]


def test_register_entries_go_by_their_section(project):
    project.page(
        "register.md",
        "### [2026-01-01] format — an example, not an entry (minor)\n\n"
        "## open\n\n### [2026-09-12] lint skill — skips tables (major)\n- **Symptom**: missed\n\n"
        "```\n## Closed\n```\n\n"
        "### [2026-09-10] hook — slow\n- **Severity**: minor · **Status**: open\n\n"
        "## Closed\n\n### [2026-09-01] script — crashed (medium)\n- **Status**: open — fixed\n",
    )
    issues = read_issues(Wiki(project.wiki).pages["register.md"])
    assert [(i.state, i.date, i.surface, i.title, i.severity) for i in issues] == [
        ("open", "2026-09-12", "lint skill", "skips tables", "major"),
        ("open", "2026-09-10", "hook", "slow", "minor"),
        ("closed", "2026-09-01", "script", "crashed", "medium"),
    ]


@SEEDED
@given(AWKWARD)
def test_any_text_stays_text_in_markdown(text):
    for markdown in (as_prose(text), as_quote(text)) if one_line(text) else ():
        page = BeautifulSoup(render_fragment(markdown), "html.parser")
        assert {tag.name for tag in page.find_all()} <= {"p", "code"}
        assert page.get_text().strip().replace("`", "") == one_line(text).replace("`", "")


@SEEDED
@given(AWKWARD)
def test_any_text_makes_a_title_and_a_safe_name(text):
    title = YAML(typ="safe").load(f"title: {as_yaml(text)}")["title"]
    assert title == one_line(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    for name in (title_case_name(text), kebab_name(text)):
        assert 0 < len(name.encode()) < 200
        assert not set(name) & set('/\\:*?"<>|[]#^\0')
        assert not name.startswith(".")


def test_names_that_agents_or_systems_treat_specially_are_avoided():
    assert [title_case_name(name) for name in ("CLAUDE", "nul")] == [
        "notes on CLAUDE",
        "notes on Nul",
    ]


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (b"Text", b"\n\n## New\n"),
        (b"\xef\xbb\xbfOne\r\nTwo\r\n", b"\r\n## New\r\n"),
        (b"Latin-1 caf\xe9\n\n", b"## New\n"),
        (b"```sh\nleft open\n", b"```\n\n## New\n"),
        (b"%% left open\n", b"%%\n\n## New\n"),
        (b"<pre>\nleft open\n", b"</pre>\n\n## New\n"),
        ("Text\n".encode("utf-16"), "\n## New\n".encode("utf-16")[2:]),
    ],
)
def test_an_addition_keeps_every_byte_and_follows_the_page(before, added):
    document = Document(before)
    document.append_block("## New")
    assert document.content == before + added
