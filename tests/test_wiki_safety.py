"""What a wiki must not be able to do: leak, run, fetch or take for ever."""

import base64
from xml.etree import ElementTree

import pytest

from reflect_build.site.wiki.attachments import published
from reflect_build.site.wiki.page_links import MOST_EMBEDS
from reflect_build.site.wiki.wiki_links import LinkedWiki
from reflect_build.site.wiki.wiki_section import wiki_listing, wiki_page
from reflect_build.wiki.page import MOST_PAGE_BYTES
from reflect_build.wiki.vault import Wiki
from tests.test_wiki_pages import linked, shown

pytestmark = pytest.mark.slow


def put(path, content="PRIVATE"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def test_pictures_come_from_the_wiki_or_the_project_with_their_sizes(project):
    put(project.root / "assets/chart one.png", "chart")
    project.page("a/own.jpg", "own")
    page = shown(
        project,
        "![[chart one.png|300]] ![Alt|30x20](../../assets/chart%20one.png) ![[own.jpg|Own]]",
    )
    chart = "../../attachments/assets/chart%20one.png"
    assert [[img.get(a) for a in ("src", "alt", "width", "height")] for img in page("img")] == [
        [chart, "chart one.png", "300", None],
        [chart, "Alt", "30", "20"],
        ["own.jpg", "Own", None, None],
    ]
    project.run("site")
    assert (project.site / "attachments/assets/chart one.png").read_text() == "chart"


@pytest.mark.parametrize("wiki", ["wiki", "."])
def test_nothing_private_or_outside_is_pulled_in(project, wiki):
    root, outside = project.root, put(project.home / "out.png")
    for name in (".env", ".git/g.png", ".reflect/r.png", "keys.yaml", "wiki/.trash/t.png"):
        put(root / name)
    put(root / "assets/fine.png", "fine")
    links = {
        "assets/out.png": outside,
        "assets/env.png": root / ".env",
        "assets/keys.png": root / "keys.yaml",
        "assets/git.png": root / ".git/g.png",
        "assets/home": project.home,
        "wiki/env.md": root / ".env",
        "wiki/keys.md": root / "keys.yaml",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    names = [*links, "assets/home/out.png", ".env", ".git/g.png", ".reflect/r.png", "keys.yaml"]
    names += ["../home/out.png", str(outside), "wiki/.trash/t.png", "assets/fine.png"]
    forms = (f"![[{n}]] ![[{n.split('/')[-1]}]] ![](../{n}) ![](/{n})" for n in names)
    project.page("a.md", "\n\n".join(forms))
    site = LinkedWiki(Wiki.of(project.settings(wiki=root / wiki)))
    assert [each.read_bytes() for each in site.attachments.values()] == [b"fine"]
    assert "PRIVATE" not in repr(dict(site.rendered))


def test_an_svg_is_only_ever_an_image(project):
    drawing = '<svg viewBox="5 5 40 20" onload="a()"><script/><text>API_KEY=planted1</text></svg>'
    project.page("d.svg", drawing)
    assert shown(project, "![[d.svg]]").img["src"] == "../d.svg"
    wrapper = ElementTree.fromstring(published(linked(project).attachments["wiki/d.svg"], str))
    (image,) = wrapper
    assert (wrapper.attrib, image.tag.split("}")[1]) == ({"viewBox": "0 0 40 20"}, "image")
    inner = base64.b64decode(image.get("href").removeprefix("data:image/svg+xml;base64,"))
    assert inner.decode() == drawing.replace("planted1", "[redacted value]")


def test_markup_stays_text_in_every_construct(project):
    bad = '<img src=x onerror=y> " onclick="z {{ 7*7 }}'
    project.page("p.png", "")
    page = shown(
        project,
        f"> [!{bad}]- {bad}\n\n[[#|{bad}]] =={bad}== ^[{bad}] ![[p.png|{bad}]] [a](javascript:b)"
        " <javascript:b> ![r](https://x.test/r.png) ![d](//x.test/r.png) [[javascript:b]]"
        f"\n\n```{bad}\n{bad}\n```\n\n<!--findings 1 9-->\n\n<script>\nalert(1)\n</script>",
    )
    assert not page.select("script, [onerror], [onclick], [href^=javascript]")
    assert [img["src"] for img in page("img")] == ["../p.png"]
    assert "findings" not in str(page)
    assert "{{ 7*7 }}" in page.summary.text


def test_secrets_are_redacted_and_later_lines_keep_their_numbers(project):
    project.page(
        "a.md",
        "---\npassword: planted\nSTRIPE_KEY: planted\ndb: {url: 'pg://u:planted@h'}\n---\n"
        "-----BEGIN PRIVATE KEY-----\nplanted\nplanted\n-----END PRIVATE KEY-----\n\n"
        "**Password**: planted123\n\nAPI\\_KEY=planted\n\n## TOKEN=planted\n[[Lost]]",
    )
    project.page("b.md", "---\ntitle: TOKEN=planted\ntags: [TOKEN=planted]\n---\n![[a]]")
    project.page("c.md", "# **Password**: planted123")
    site = linked(project)
    assert "planted" not in repr(
        [*(wiki_page(site, name, []) for name in site.rendered), wiki_listing(site)]
    )
    assert [link.line for link in site.dead_links] == [16]


def test_a_withheld_folder_gives_nothing_away(project):
    project.page("user/Hush Diet.md", "---\naliases: [Hushed]\n---\n# Hush\n[[open]] ![[hush.png]]")
    project.page("user/hush.md", "---\nhush: a: b\n---")
    project.page("user/hush.png", "")
    project.page(
        "index.md", "- [[open]] — kept\n- [[Hush Diet]] — hush\n\n| a |\n| - |\n| [[Hushed]] hush |"
    )
    project.page("log.md", "## Hush\n- made [[Hush Diet]]\n- hush\n\n## Kept\n- made [[open]]")
    project.page(
        "open.md",
        "---\nsee: '[[Hushed]]'\n---\n# About [[Hush Diet]]\n## On [[Hush Diet]]\n"
        "[[Hush Diet#Hush|hush]] ![[Hushed]] [hush](user/Hush%20Diet.md) ![hush](user/hush.png)"
        " [[user/Hush gone]] [hush](../wiki/user/hush.png) ![[hush.png]] [hush](user/)",
    )
    (project.wiki / "twin.md").symlink_to(project.wiki / "user/Hush Diet.md")
    whole = Wiki.of(project.settings())
    site = LinkedWiki(whole.without("User"))
    pages = {name: wiki_page(site, name, []) for name in site.rendered}
    assert list(pages) == ["index.md", "log.md", "open.md"]
    assert "hush" not in repr([pages, wiki_listing(site), site.wiki.problems]).lower()
    assert (site.dead_links, site.attachments, pages["open.md"].backlinks) == ([], {}, [])
    assert ("kept" in repr(pages["index.md"]), "Kept" in repr(pages["log.md"])) == (True, True)
    assert (site.wiki.resolve("Hushed", ""), "user/hush.md" in whole.pages) == (None, True)


def test_embeds_cannot_multiply_without_bound(project):
    for level in range(12):
        project.page(f"p{level}.md", f"![[p{level + 1}]] " * 10)
    assert 10 < linked(project).rendered["p0.md"].html.count('"rb-embed"') <= MOST_EMBEDS


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("yaml", "cause"),
    [
        (f"a0: &a0 x\n{ALIASES}", "aliases expand"),
        ("a: &a [*a]", "aliases expand"),
        ("a: " + "[" * 40_000, "nested over 30 deep"),
        ("a: " + "x" * 100_001, "over 100,000 characters"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("a: 2026-13-45", "month must be"),
        ("a: !!bool perhaps", "perhaps"),
        ("a: 1\na: 2", "used twice"),
        ("- a list", "not a list of `name: value`"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_front_matter_is_refused_and_the_page_renders(project, yaml, cause):
    assert shown(project, f"---\n{yaml}\n---\nBody").text.strip() == "Body"
    (problem,) = linked(project).rendered["a/source.md"].problems
    assert cause in problem.message


def test_modest_aliases_and_deep_lists_are_fine(project):
    deep = "".join(f"{'  ' * n}- level {n}\n" for n in range(49))
    assert "level 48" in shown(project, f"---\na: &x [b]\nc: *x\n---\n{deep}").text
    rendered = linked(project).rendered["a/source.md"]
    assert (rendered.properties, rendered.problems) == ((("a", "b"), ("c", "b")), ())


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("x" * (MOST_PAGE_BYTES + 1), 1, "over 5 MB"),
        ("Fine\n\n" + ">" * 5_000 + " deep", 3, "nested over 49 deep"),
        ("---\ntitle: Never closed\n\nText", 1, "it has no end"),
        ("Fine\n\n" + "![" * 100_000, 3, "too many brackets"),
    ],
    ids=["size", "nesting", "unclosed", "brackets"],
)
def test_a_page_past_a_limit_is_reported(project, text, line, cause):
    project.page("a.md", text)
    (fault,) = project.json("check", status=1)["faults"]
    assert (fault["line"], cause in fault["message"]) == (line, True)
    assert len(linked(project).rendered["a.md"].problems) == 1
