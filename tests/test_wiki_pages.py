"""Wiki pages as HTML: Obsidian's syntax, and where its links lead."""

import re
import unicodedata
from xml.etree import ElementTree

import msgspec
import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st

from reflect_build.site.theme.markup import render_fragment
from reflect_build.site.wiki.wiki_links import LinkedWiki
from reflect_build.site.wiki.wiki_render import Rendered
from reflect_build.text.plain import one_line
from reflect_build.wiki.entries.provenance import findings_on
from reflect_build.wiki.syntax.escape import as_prose
from reflect_build.wiki.vault import Wiki
from tests.sites import broken_links, content_of, follow
from tests.test_wiki import AWKWARD, SEEDED

pytestmark = pytest.mark.slow

GUIDE = """\
---
aliases: [The manual]
---
# Guide
Opening.[^1]

## Linux
### Setup
apt install ^apt

## Mac: C++ & more
### Setup
- brew install ^brew
- other item

| a |
| - |
| cell |

^table

## [2026-09-12] 安装
Last.

[^1]: A note.
"""


def linked(project):
    return LinkedWiki(Wiki.of(project.settings()))


def shown(project, text, name="a/source.md"):
    project.page(name, text)
    return BeautifulSoup(linked(project).rendered[name].html, "html.parser")


@pytest.mark.parametrize(
    ("written", "label", "address"),
    [
        ("[[guide]]", "guide", ""),
        ("[[The manual|it]]", "it", ""),
        ("[[Guide#Setup]]", "Guide > Setup", "#setup"),
        ("[[Guide#Mac C++ more#Setup|x]]", "x", "#setup-1"),
        ("[[Guide#Mac: C++ & more|x]]", "x", "#mac-c-more"),
        ("[[Guide#[2026-09-12] 安装|x]]", "x", "#2026-09-12-%E5%AE%89%E8%A3%85"),
        ("[[Guide#^Apt|x]]", "x", "#%5Eapt"),
        ("| h |\n| - |\n| [[Guide#Linux\\|x]] |", "x", "#linux"),
        ("[x](../b/Guide.md#mac-c--more)", "x", "#mac-c-more"),
        ("[x](</b/Guide.md#setup-1> 'title')", "x", "#setup-1"),
        ("[x][ref]\n\n[ref]: Guide?plain=1", "x", ""),
    ],
)
def test_each_form_of_link(project, written, label, address):
    project.page("b/Guide.md", GUIDE)
    link = shown(project, written).a
    assert (link.text, link["href"]) == (label, f"../b/Guide.html{address}")


def test_names_match_across_compositions_and_the_nearest_wins(project):
    project.page(unicodedata.normalize("NFD", "b/Café.md"), unicodedata.normalize("NFD", "# Été"))
    for name in ("a/Notes.md", "b/Notes.md"):
        project.page(name, "")
    links = [a["href"] for a in shown(project, "[[Café#Été]] [[Notes]] [[b/Notes]]").select("a")]
    assert links == ["../b/Cafe%CC%81.html#%C3%A9t%C3%A9", "Notes.html", "../b/Notes.html"]


@pytest.mark.parametrize(
    ("place", "holds", "lacks"),
    [
        ("", "Opening.[1]", "aliases"),
        ("#Linux", "apt install", "brew"),
        ("#Mac C++ more#Setup", "other item", "Last"),
        ("#^apt", "apt install", "Setup"),
        ("#^brew", "brew install", "other item"),
        ("#^table", "cell", "install"),
    ],
)
def test_embeds_take_a_page_a_section_or_a_block(project, place, holds, lacks):
    project.page("b/Guide.md", GUIDE)
    page = shown(project, f"Before ![[Guide{place}]] after")
    text = page.select_one(".rb-embed").text
    assert (holds in text, lacks in text, "^" in text) == (True, False, False)
    assert not page.select("[id], p div, div > li")


def test_embedded_links_belong_to_their_own_page_and_cycles_end(project):
    project.page("b/Notes.md", "")
    project.page("b/inner.md", "Inner [[Notes]] [[Lost]]\n\n![[source]]\n\n![[inner]]")
    project.page("a/Notes.md", "")
    page = shown(project, "![[inner]]\n\n## Own\nWords ![[#Own]]")
    assert (page.text.count("Inner"), page.text.count("Words")) == (1, 2)
    assert page.find("a", string="Notes")["href"] == "../b/Notes.html"
    wiki = linked(project)
    assert [(link.path, link.line) for link in wiki.dead_links] == [("b/inner.md", 1)]
    assert [page.name for page in wiki.backlinks["b/Notes.md"]] == ["b/inner.md"]


def test_callouts_fold_nest_and_take_titles(project):
    page = shown(
        project,
        "> [!FAQ]- Why *not*?\n> Because.\n> > [!odd]\n> > Inner\n\n> [!tip]+\n\n> Plain [!note]",
    )
    closed, opened = page.select("details")
    assert (closed["class"], closed.has_attr("open")) == (["admonition", "question"], False)
    assert (closed.summary.em.text, closed.p.text) == ("not", "Because.")
    assert [p.text for p in closed.select("div.note p")] == ["Odd", "Inner"]
    assert (opened.has_attr("open"), opened.text.strip()) == (True, "Tip")
    assert page.blockquote.text.strip() == "Plain [!note]"


def test_the_smaller_marks(project):
    page = shown(
        project,
        "==a **b**== x == y #topic/sub #12 C# `#code` https://x.test/#a note[^n]\n\n"
        "- [ ] to do\n- [x] done\n\n```python\nimport os\n```\n\n[^n]: Foot",
    )
    assert [mark.text for mark in page.select("mark")] == ["a b"]
    assert [(a.text, a["href"]) for a in page.select(".rb-tag")] == [
        ("#topic/sub", "../../wiki.html?tag=topic%2Fsub")
    ]
    assert page.select_one('a[href="https://x.test/#a"]')
    assert [box.has_attr("checked") for box in page.select("li input[disabled]")] == [False, True]
    assert page.select_one(".highlight .kn").text == "import"
    assert "Foot" in page.select_one(page.sup.a["href"]).text


def test_line_breaks_are_kept_unless_the_text_was_wrapped(project):
    line = "A line that is long enough to have been wrapped by an editor at a column"
    page = shown(project, f"Ann\nBob\n\n{line}\n{line}\nends.\n\n{line}\n**Next**: b")
    assert [len(p("br")) for p in page("p")] == [1, 0, 1]


def test_comments_are_left_out_but_not_from_code_or_transcripts(project):
    text = (
        "a %%one%% b `%%c%%` %% two\n\n# three\n%% d\n\n```\n%%e\n```\n[[Lost]]\n\n%% four\n\nfive"
    )
    assert shown(project, text).text.split() == ["a", "b", "%%c%%", "d", "%%e", "Lost"]
    rendered = linked(project).rendered["a/source.md"]
    assert [d.line for d in (*rendered.dead_links, *rendered.problems)] == [9, 11]
    assert "%%one%%" in render_fragment(text)


def test_a_page_shows_its_properties_backlinks_and_problems(project):
    project.page("b/Guide.md", GUIDE)
    project.page("index.md", "[[Guide]] [[Guide#^table]] [[Guide#^brew]] ![[Guide]]")
    project.page("bad.md", "---\ntitle: a: b\n---\nStill here")
    project.page(
        "film.md",
        "---\ntitle: Film\nby: ['[[Guide]]', Ann]\nup: [[bad]]\nid: 007\ntags: a, b\nempty:\n---",
    )
    project.run("site")
    film, guide, bad = (
        content_of(project.site / f"wiki/{name}.html") for name in ("film", "b/Guide", "bad")
    )
    listed = {dt.text: dt.find_next("dd").text for dt in film.select(".rb-properties dt")}
    assert listed == {"by": "Guide, Ann", "up": "bad", "id": "007", "tags": "#a #b"}
    assert [a.text for a in guide.select(".rb-backlinks a")] == ["Film"]
    assert "Still here" in bad.text
    assert bad.select_one(".rb-wiki-problem").text.startswith("Line 2: front matter ignored")
    assert len(content_of(project.site / "wiki.html").select(".rb-folder li")) == 4
    assert broken_links(project.site) == []


def test_a_finding_shows_its_tier_stamp_and_turn_and_when_that_is_gone(project):
    (candidate,) = project.offer("Deploys go out from the release branch only.")
    project.run("apply", "all")
    path = project.site / "wiki" / candidate["destination"].replace(".md", ".html")

    def card(*flags):
        project.run("site", *flags)
        (found,) = content_of(path).select(".rb-provenance")
        return found

    written = project.read(candidate["destination"]).split("**Written**: ")[1].split(",")[0]
    assert (card().select_one(".rb-badge").text, written in card().text) == (
        "confidence: high",
        True,
    )
    assert "release branch" in follow(path, card().a["href"]).text
    assert "gone" not in card().text
    (transcript,) = project.home.glob(".claude/projects/*/*.jsonl")
    other = project.transcript("other")
    other.user("Hello")
    only_another = ("--transcripts", other.write(project.home))
    assert "exists, but was not read" in card(*only_another).text
    transcript.unlink()
    assert "is gone from this machine" in card(*only_another).text
    assert ("transcript is gone" in card().text, bool(card().a)) == (True, True)
    project.run("forget", transcript.stem)
    assert ("is gone from this machine" in card().text, card().a) == (True, None)
    assert "is gone, or was not read" in card(*only_another).text
    assert "release branch" in card().blockquote.text


def test_a_register_entry_keeps_its_text_and_gains_a_card(project):
    project.offer({"claim": "The deploy script skips the last host.", "kind": "defect"})
    project.run("apply", "all")
    project.run("site")
    path = project.site / "wiki/developments/known-issues.html"
    card = content_of(path).select_one(".rb-wiki-text > ul + .rb-provenance")
    assert "Symptom" in card.find_previous_sibling().text
    assert "last host" in follow(path, card.a["href"]).text


def test_each_note_on_an_issue_has_its_own_claim_and_source(project):
    notes = "".join(
        f" *(2026-09-0{n}: Note {n}. Evidence: session `s{n}`, `s{n}.jsonl` line {n}: “q”;"
        f" 2026-09-0{n} 10:00 UTC, run-{n}, finding `{n:012}`, confidence high)*"
        for n in (2, 3)
    )
    project.page("a.md", f"- **Status**: open *(2026-09-01: by hand)*{notes}")
    found = findings_on(Wiki.of(project.settings()).pages["a.md"])
    assert [(f.claim, f.sources[0].session) for f in found] == [
        ("Note 2.", "s2"),
        ("Note 3.", "s3"),
    ]


def test_the_record_of_a_rendering_says_when_it_is_stale(project):
    project.page("a.md", "![[b#Part]] [[Later]] [[c#Gone]]")
    project.page("b.md", "## Part\n![[p.png]]")
    project.page("c.md", "## Gone")
    project.page("p.png", b"")
    rendered = linked(project).rendered["a.md"]
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(rendered), type=Rendered)
    assert (stored, list(stored.relies_on)) == (rendered, ["a.md", "b.md", "c.md"])

    def stale():
        resolver = linked(project).resolver
        changed = (link for link, target in stored.links if resolver.target_of(link) != target)
        return sorted(link.path for link in changed)

    assert stale() == []
    project.page("Later.md", "")
    project.page("c.md", "## Renamed")
    (project.wiki / "p.png").unlink()
    assert stale() == ["Later", "c", "p.png"]


SYNTAX = [
    *("\n", "\n\n", "> ", "- ", "  ", "[!a]", "[!b]- ", "# h", "^x", " ^x", "[^1]", "[^1]: ", "^["),
    *("![[a]]", "![[#^x]]", "![[#h]]", "[[#^x]]", "[", "](a.md)", "]", "==", "**", "```", "%%"),
    *("| a |\n| - |\n| ", "#t", "<b>", "<!--", "[ ] ", "---", "w"),
    *("$", "$$", "1. ", "</b>", "<div>", "</div>", "<a href=a.md>", "</a>", "<i id=x>", "[[#x]]"),
]


def test_any_mixture_of_syntax_makes_whole_html_whose_anchors_exist(project):
    @SEEDED
    @given(st.lists(st.sampled_from(SYNTAX), max_size=14).map("".join))
    @example("^x")
    @example("[^1]: > [^1]: ")
    def check(text):
        project.page("a.md", text)
        wiki = linked(project)
        rendered = wiki.rendered["a.md"]
        excerpt = wiki.excerpt(text, "a.md", "index.html", inline=True)
        html = re.sub(r"<(br|hr|img|input)\b([^<>]*?)/?>", r"<\1\2/>", f"{rendered.html}{excerpt}")
        page = ElementTree.fromstring(f"<div>{html}</div>")
        anchors = {element.get("id") for element in page.iter()}
        assert {target.anchor for _, target in rendered.links} <= {"", *anchors}

    check()


def test_whatever_is_written_to_a_page_shows_as_it_was_said(project):
    @SEEDED
    @given(AWKWARD | st.sampled_from(["x ^2", "[[a]]^b", "a ==b== %%c%%", "[!tip] #a"]))
    def check(text):
        page = shown(project, as_prose(text))
        assert page.text.strip().replace("`", "") == one_line(text).replace("`", "")
        assert {tag.name for tag in page.find_all()} <= {"p", "code", "a"}

    check()
