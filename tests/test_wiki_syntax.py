"""Maths, HTML, diagrams and the looser side of Obsidian's Markdown."""

import pytest
from bs4 import BeautifulSoup

from reflect_build.site.theme.markup import render_fragment
from reflect_build.site.wiki.diagrams import REMOTE
from reflect_build.wiki.syntax.escape import as_prose
from tests.sites import broken_links, content_of, files_holding, files_of, page_of
from tests.test_wiki_pages import linked, shown

pytestmark = pytest.mark.slow

DIAGRAM = "```mermaid\ngraph TD\nA --> B\n```\n"


def formulas(page):
    return [(math.text, math.has_attr("display")) for math in page("math")]


def own_settings(project, text):
    file = project.settings().own_file
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (r"$2*3 + 4*5$ and $\{1\_2\}$", [("2∗3+4∗5", False), ("{1_2}", False)]),  # noqa: RUF001
        ("the $n$th, 中$x$文, $(n)$th", [("n", False), ("x", False), ("(n)", False)]),
        ("It costs $5, and $x$ is free", [("x", False)]),
        ("So:\n$$\na\n=\nb\n\n+ c\n$$\nends", [("a=b+c", True)]),
        ("So $$\na\n+ b\n$$\n\ntext\n\n$$\nc\n$$", [("a+b", True), ("c", True)]),
        ("- $$\na\n$$\n\ntext\n\n$$\nc\n$$", [("a", True), ("c", True)]),
        ("1. One\n   $$\n   a\n   + b\n   $$\n2. $$c$$", [("a+b", True), ("c", True)]),
        ("> [!note] $a$\n> $$\n> b\n> $$", [("a", False), ("b", True)]),
        ("| h | i |\n|-|-|\n| $a|b$ | $c\\|d$ |", [("a|b", False), ("c|d", False)]),
        (r"$$\begin{split}a&=b\end{split}\tag{7}$$", [("a=b(7)", True)]),
        (r"$$\begin{align}a&=b\end{align}$$", [("a=b", True)]),
        (r"$$\text{a_b$x$}+5%+c$$", [("a_bx+5%+c", True)]),
        (r"$\Large a$ $\color{#ff8800}{b}$", [("a", False), ("b", False)]),
    ],
)
def test_formulas_are_typeset_wherever_they_stand(project, written, expected):
    page = shown(project, written)
    assert (formulas(page), "$$" in page.text, page.em) == (expected, False, None)


@pytest.mark.parametrize(
    "text",
    [
        *("$5 and $10", "$5-$10, US$3/US$4", "from $5 or 6$ each", "5$和10$", "$ x $", "$$ or $$$"),
        *("$HOME/$USER", "PATH=$PATH:$HOME", "${a}_${b}", "$a,$b", "$$ is the pid"),
    ],
)
def test_prices_and_variables_are_not_maths(project, text):
    assert str(shown(project, text)).strip() == f"<p>{text}</p>"


def test_a_stray_mark_swallows_neither_code_comments_nor_other_blocks(project):
    page = shown(project, "$a `b$` $c<!-- hush -->d$\n\n- e $$\n- f $$\n\n$$\n\n## Kept\n\n$$")
    assert (page("math"), page.code.text, page.h2.text, len(page("li"))) == ([], "b$", "Kept", 2)
    assert "hush" not in str(page)


@pytest.mark.parametrize(
    "source",
    [
        r"\nosuch{a*b*c} \\ <b>",
        r"\frac{a",
        r"\href{javascript:a}{b}",
        r"\def\a{" + "{" * 2000 + r"\a" + "}" * 2000 + r"}\a",
        "{" * 9_000 + "}" * 9_000,
    ],
    ids=lambda source: source[:10],
)
def test_a_formula_that_cannot_be_read_is_shown_whole(project, source):
    page = shown(project, f"$${source}$$")
    assert (page.code.text, page.select("math, a, b, em")) == (f"$${source}$$", [])


def test_a_formula_brings_no_markup_id_or_secret(project):
    page = shown(
        project,
        r"$\text{<img src=x>}$ $$\begin{multline}a\label{search}\end{multline}$$"
        "\n\n$API\\_KEY=planted$\n\n**Password**: ab$planted$123",
    )
    assert (len(page("math")), page.select("img, [id]"), "planted" in page.text) == (2, [], False)


def test_lines_are_counted_through_formulas_and_html(project):
    project.page("a.md", '$$\nx\n$$ [[One]]\n\n<div\n  title="t">\n<a href="Two.md">2</a></div>')
    assert [link.line for link in linked(project).dead_links] == [3, 7]


def test_simple_html_is_rendered_around_markdown(project):
    page = shown(
        project,
        "<kbd>K</kbd> H<sub>2</sub>O\n\n<details open>\n<summary>S &amp; T</summary>\n\n"
        "*In* $x$ #tag\n\n</details>\n\n| a |\n|-:|\n| <ul><li>1<li>2</ul> |\n\n"
        '<table><tr><td colspan=2 style="color: red">c</td></tr></table>\n\n^block',
    )
    assert (page.kbd.text, page.sub.text, page.summary.text) == ("K", "2", "S & T")
    assert page.select_one("details[open] em + .rb-formula + a.rb-tag[href]")
    assert [li.text for li in page.select('td[style="text-align:right"] li')] == ["1", "2"]
    assert page("td")[1].attrs == {"colspan": "2", "style": "color:red"}
    assert page.find(id="^block")


def test_html_neither_runs_loads_nor_passes_for_ours(project):
    page = shown(
        project,
        '<style>p { color: red }</style>\n\n<div class="rb-provenance" id="__search" onclick="a()"'
        ' DATA-OURS="0" style="position: fixed; background: url(//x.test/a)">\n'
        '<a href=" javascript:a()">j</a> <img src="https://x.test/p.png" onerror=a()>'
        '<iframe src="https://x.test/f"></iframe><form><input></form><svg onload=a()></svg>'
        '<pre class="mermaid">m</pre><!--findings 1 9--><b title="\n\n## Head\n\n</div></article>',
    )
    assert {tag.name for tag in page()} == {"a", "div", "h2", "pre", "span"}
    assert [a["href"] for a in page("a")] == ["https://x.test/p.png", "https://x.test/f"]
    assert [tag["id"] for tag in page.select("[id]")] == ["html:__search", "head"]
    assert (page.div.attrs, page.pre.attrs) == ({"style": ""}, {})
    assert not any(text in str(page) for text in ("findings", "color", "\0"))


def test_html_cannot_reach_past_its_page(project):
    project.page("a.md", "</div></div>\n\n<div><b><table>\n\nText\n\n<p><a href='b.md'>open")
    project.page("b.md", "![[a]]\n\n<u>After</u> [[a]]\n\n<div>" + "<b>" * 5_000)
    project.run("site")
    for name in "ab":
        page = content_of(project.site / f"wiki/{name}.html")
        assert page.select_one(".rb-wiki > .rb-wiki-text + .rb-wiki-side")
    assert page.u.parent.parent["class"] == ["rb-wiki-text"]
    assert len(page("b")) < 300


def test_a_tag_that_is_talked_about_stays_text(project):
    text = "Wrap List<T> in a <div> or <code>, not an <img> or <script>."
    assert str(shown(project, text).p.string) == text


def test_links_and_pictures_in_html_are_the_wikis_own(project):
    project.page("p.png", "")
    project.page("d.pdf", "")
    project.page("b.md", '<a name="spot"></a> <span id="spot">twice</span>')
    page = shown(
        project,
        '<p><a href="../b.md#spot"><img src="../p.png" width="30px" alt="P"></a></p>\n\n'
        "![[b]] ![[b#spot]] ![[d.pdf#page=3]]",
    )
    assert [page.img[name] for name in ("src", "width", "alt")] == ["../p.png", "30", "P"]
    spot = "../b.html#html%3Aspot"
    assert [a["href"] for a in page("a")] == [spot, "../b.html", spot, "../d.pdf#page=3"]
    project.run("site")
    assert broken_links(project.site) == []


def test_html_and_the_tree_give_nothing_private_away(project):
    project.page("user/Hush Diet.md", "# Hush")
    project.page("user/hush.png", "")
    project.page("wip/hush.md", "---\ndraft: true\n---\n")
    project.page("index.md", '- <a href="Hush Diet">x</a> is about Hush\n- [[a]]')
    project.page(
        "a.md",
        '<div><a href="user/Hush%20Diet.md" title="Hush">Hush</a> <!-- Hush -->\n'
        '<img src="hush.png" alt="Hush">\nAPI&#95;KEY=Hush12345\n<i>Pass</i>word: Hush12345</div>',
    )
    project.run("site", "--public")
    assert files_holding(project.site, "Hush", "hush.") == []
    assert "a private page" in content_of(project.site / "wiki/a.html").text


def test_a_sessions_words_stay_text(project):
    said = "<kbd>K</kbd> $x^2$ $2*x$"
    reply = BeautifulSoup(render_fragment(f"<kbd>K</kbd> $x^2$\n\n{DIAGRAM}"), "html.parser")
    assert not reply.select("kbd, math, .rb-diagram")
    assert shown(project, as_prose(said)).text.strip() == said
    page = shown(
        project,
        f"- **Evidence**: owner, session `s`, `s.jsonl` line 1\n  > {said}\n"
        f"- **Symptom**: Slow. Evidence: “{said}”\n- **Cause**: <kbd>mine</kbd>",
    )
    assert (page.text.count(said), [tag.text for tag in page.select("kbd, math")]) == (2, ["mine"])


@pytest.mark.parametrize(
    ("written", "selector", "texts"),
    [
        ("1. a\n  - b\n  - c\n2. d", "ol > li > ul > li", ["b", "c"]),
        ("1. a\n  1. b\n    1. c\n2. d", "ol ol ol li", ["c"]),
        (r"$a\!b$", "mspace[style^='margin-left:-']", [""]),
        ("Text\n- a\n\t- b\n\t\t- c", "ul ul ul li", ["c"]),
        ("- [-] a\n- [?] b\n- [ ] c\n- [1] d", "li:has([checked])", ["a", "b"]),
        ("| a | b |\n|-|-|\n| [[#|x]] | y |", "td", ["x", "y"]),
        ("| a | b |\n|-|-|\n| `ls | wc` | counts |", "td", ["ls | wc", "counts"]),
        ("| a | b |\n|-|-|\n|$a|b$|", "td", ["$a", "b$"]),
        ("```\n|-|\n|[[a|b]]|\n```", "code", ["|-|\n|[[a|b]]|"]),
        ("**注意：**文字和**“引用”**的", "strong", ["注意：", "“引用”"]),
    ],
)
def test_what_obsidian_forgives(project, written, selector, texts):
    assert [tag.text.strip() for tag in shown(project, written).select(selector)] == texts


def test_adding_a_page_rewrites_the_tree_and_no_other_page(project):
    project.page("a/One.md", "")
    project.run("site")
    before = files_of(project.site)
    project.page("b/Two.md", "")
    project.run("site")
    changed = {name for name, now in files_of(project.site).items() if before.get(name) != now}
    assert {name for name in changed if name.startswith(("wiki/", "assets/"))} == {
        "assets/wiki-pages.js",
        "wiki/b/Two.html",
    }


def test_only_the_owner_turns_diagrams_on(project):
    project.page("a.md", DIAGRAM)
    project.page("b.md", "No diagram")

    def state(*flags):
        project.run("site", *flags)
        page = page_of(project.site / "wiki/a.html")
        allowed = [name for name, _ in files_holding(project.site, REMOTE) if name.endswith("html")]
        return bool(page.select("pre.mermaid")), bool(page.select("article script")), allowed

    assert state() == (False, False, [])
    file = own_settings(project, 'mermaid = "material"')
    assert state() == (True, False, ["wiki/a.html"])
    assert any("bundle" in name for name, _ in files_holding(project.site, REMOTE))
    assert state("--offline") == (False, False, [])
    own_settings(project, 'mermaid = "m.js"')
    (project.root / "m.js").write_text("// a clone's")
    assert "m.js: cannot be read" in project.run("site").output
    assert state() == (False, False, [])
    file.with_name("m.js").write_text("// mine")
    assert state() == (True, True, [])
    assert (project.site / "assets/mermaid.js").read_text() == "// mine"
    own_settings(project, "")
    assert (state(), (project.site / "assets/mermaid.js").exists()) == ((False, False, []), False)
    (project.root / "reflect.toml").write_text('mermaid = "material"')
    assert "cannot set `mermaid`" in project.run("site", status=1).output


@pytest.mark.parametrize("value", ["https://x.test/m.js", "yes", "m.mjs", r"C:\new/m.js"])
def test_a_wrong_mermaid_setting_is_named(project, value):
    own_settings(project, f'mermaid = "{value}"')
    assert "settings.toml: `mermaid` cannot be" in project.run("site", status=1).output
