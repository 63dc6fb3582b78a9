"""Built sites, read as a browser would read them."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from bs4 import BeautifulSoup

from reflect_build.site.search.index import Segment
from tests.conftest import REPOSITORY, needs_posix
from tests.sites import broken_links, content_of, files_holding, files_of, follow

pytestmark = pytest.mark.slow

HOSTILE = '<script>alert(1)</script> <img src=x onerror=y> [a](javascript:b) {{ 7*7 }} "'


@pytest.fixture
def example(project):
    shutil.copytree(REPOSITORY / "wiki", project.wiki)
    examples = REPOSITORY / "examples"
    project.run("--transcripts", examples / "transcripts", "--events", examples / "runs")
    return project


def test_every_link_works_from_the_file_system(example):
    example.run("apply", "all")
    assert len(list(example.site.rglob("*.html"))) > 15
    assert broken_links(example.site) == []


def test_the_home_page_follows_an_approval_and_its_undo(example):
    def cards(section):
        heading = content_of(example.site / "index.html").find(id=section)
        return sum(len(each.select("li")) for each in heading.find_next_siblings(("ol", "ul")))

    waiting = cards("waiting")
    assert (waiting > 1, cards("learned")) == (True, 0)
    example.run("apply", "1, defer the rest")
    assert (cards("waiting"), cards("learned")) == (waiting - 1, 1)
    example.run("undo")
    assert (cards("waiting"), cards("learned")) == (waiting, 0)


def test_each_waste_row_has_a_class_a_derivation_and_a_link_to_its_turn(example):
    page = example.site / "waste.html"
    expected = {
        "retry-loop": "make integration",
        "failed-call": "pytest|tideimport|make release|harbours",
        "denial": "cat .env|npm install",
        "cache-rewrite": "Edit|without reporting",
        "idle-time": "still going",
    }
    for section, turn in expected.items():
        rows = content_of(page).find(id=section).find_next_sibling("table").select("tbody tr")
        assert rows
        for row in rows:
            assert row.select_one(".rb-badge").text in ("real", "arguable", "structural")
            assert "=" in row.small.text
            assert re.search(turn, follow(page, row.small.a["href"]).text)


def test_known_issues_are_split_by_section(example):
    headings = content_of(example.site / "known-issues.html").select("h2, h3")
    assert [heading.text for heading in headings] == [
        "Open (1)",
        "the last harbour in a file is skipped",
        "Closed (1)",
        "the tag is pushed before the build",
    ]


def test_each_page_is_a_material_page_under_its_own_tab(example):
    for name, tab in (("wiki/tools/SQLite.html", "Wiki"), ("waste.html", "Waste")):
        page = BeautifulSoup((example.site / name).read_text(), "html.parser")
        assert "mkdocs-material" in page.select_one("meta[name=generator]")["content"]
        assert page.select_one(".md-tabs__item--active").text.strip() == tab


def test_wiki_links_in_their_many_forms(project):
    project.page("a/My Page #1.md", "# Odd name")
    project.page("a/目标 page.md", "## Some heading")
    project.page("a/picture.png", b"PNG")
    project.page(
        "b/source.md",
        "## Here\n[[目标 page#Some heading|one]] [[#Here|two]] [three](../a/My%20Page%20%231.md)"
        " [[Missing]] `[[code]]` ![[picture.png]] <!-- [[hidden]] -->\n\n"
        "| x |\n| - |\n| [[目标 page\\|four]] |\n",
    )
    (problem,) = (found for found in project.json("site")["diagnostics"] if found["path"])
    page = project.site / "wiki/b/source.html"
    links = {a.text: follow(page, a["href"]).text for a in content_of(page).select("a")}
    assert (links["one"], links["two"]) == ("Some heading", "Here")
    assert "Odd name" in links["three"]
    assert "Linked from" in links["four"]
    assert (problem["line"], content_of(page).select_one(".rb-dead").text) == (2, "Missing")
    assert content_of(page).code.text == "[[code]]"
    assert "hidden" not in content_of(page).text
    assert broken_links(project.site) == []


def test_quoted_text_stays_text_everywhere(project):
    t = project.transcript()
    t.user(HOSTILE)
    t.say(f"{HOSTILE} ![p](https://example.invalid/p.png)\n\n{HOSTILE}")
    t.fail(HOSTILE, HOSTILE)
    t.edit(HOSTILE, HOSTILE, f"</div>{HOSTILE}")
    project.install(t)
    other = project.transcript("other")
    other.cwd, other.defaults = f"{project.root}/<img src=x onerror=y>", {"gitBranch": HOSTILE}
    other.user("REFLECT-BUILD-TITLE {% if %}")
    needs_posix("a file with < in its name")
    other.write(project.home / ".claude/projects/shop", "<b onclick=x>{{ 7*7 }}.jsonl")
    project.page("<b onclick=x>.md", f"---\ntitle: '{HOSTILE}'\n---\n{HOSTILE}\n\n# {HOSTILE}")
    project.offer({"claim": HOSTILE, "kind": "defect"}, f"Not {HOSTILE} again")
    project.run("apply", "all")
    project.run("site")
    for path in project.site.rglob("*.html"):
        page = BeautifulSoup(path.read_text(), "html.parser")
        assert not page.select("article script, [onerror], [onclick], img, [href^=javascript]")
        assert not any("alert" in script.text for script in page.select("script"))
    assert content_of(project.site / f"sessions/{t.id}.html").h1.text == HOSTILE
    assert "{{ 7*7 }}.jsonl" in content_of(project.site / f"transcripts/{other.id}.html").text
    assert files_holding(project.site / "search", "<") == []
    assert files_holding(project.site / "search", r"\u003cscript")


def test_a_link_cannot_pull_in_a_file_from_outside(project):
    (project.home / "secret.md").write_text("TOP SECRET")
    project.page("a.md", "![[secret]] [b](../../home/secret.md)")
    (project.wiki / "secret.md").symlink_to(project.home / "secret.md")
    assert "outside the wiki" in project.run("site").stderr
    assert not any("TOP SECRET" in path.read_text() for path in project.site.rglob("*.html"))


def test_a_folder_that_is_not_ours_is_never_written_to(project):
    project.site.mkdir()
    (project.site / "index.html").write_text("Mine")
    assert "--out" in project.run("site", status=1).stderr
    assert [path.read_text() for path in project.site.iterdir()] == ["Mine"]


def test_a_rebuild_removes_only_what_it_made_and_touches_only_what_changed(project):
    old = project.page("old/a.md", "Old")
    project.run("site")
    (project.site / "CNAME").write_text("Mine")
    untouched = (project.site / "waste.html").stat().st_mtime_ns
    old.unlink()
    project.run("site")
    assert not (project.site / "wiki/old").exists()
    assert (project.site / "CNAME").exists()
    assert (project.site / "waste.html").stat().st_mtime_ns == untouched


def test_a_failed_build_leaves_the_old_site(project, monkeypatch):
    project.run("site")
    before = files_of(project.site)
    project.page("new.md", "New")
    t = project.transcript()
    t.user("A new session")
    project.install(t)
    monkeypatch.setattr(Segment, "files", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        project.run("site")
    assert files_of(project.site) == before


def test_the_same_input_gives_the_same_bytes(example, tmp_path):
    sources = ("--transcripts", REPOSITORY / "examples/transcripts")
    example.run("apply", "1")
    for seed in "12":
        command = [sys.executable, "-m", "reflect_build", "site", "--root", example.root, *sources]
        environment = os.environ | {"PYTHONHASHSEED": seed, "SOURCE_DATE_EPOCH": "1800000000"}
        subprocess.run([*command, "--out", tmp_path / seed], env=environment, check=True)
    assert files_of(tmp_path / "1") == files_of(tmp_path / "2") != {}


def test_a_site_from_the_first_release_is_rebuilt(project):
    (project.site / "sessions").mkdir(parents=True)
    for name in ("index.html", "sessions/gone.html"):
        (project.site / name).write_text("Old")
    (project.site / ".reflect-site.json").write_text('["index.html","sessions/gone.html"]')
    project.run("site")
    assert content_of(project.site / "index.html").h1.text == "What the sessions taught"
    assert not (project.site / "sessions").exists()


def test_the_link_checker_finds_each_kind_of_fault(tmp_path):
    addresses = ["missing.html", "#missing", "/index.html", "javascript:go()"]
    links = "".join(f'<a href="{address}"></a>' for address in (*addresses, "#twice"))
    (tmp_path / "index.html").write_text(
        f'{links}<img src="https://example.invalid/a.png"><p id="twice"><p id="twice">'
    )
    found = {address for _, address in broken_links(tmp_path)}
    assert found == {*addresses, "#twice", "https://example.invalid/a.png"}


def test_the_site_is_served_to_this_machine_alone(project, monkeypatch):
    def ask(address, path, **headers):
        connection = HTTPConnection(urlsplit(address).netloc)
        with closing(connection):
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    def browse(address):
        (project.site / "out.html").symlink_to(project.page("a.md", "Mine"))
        paths = (
            "/",
            "/waste.html",
            "/.reflect-site.json",
            "/assets/",
            "/../wiki/a.md",
            "/out.html",
        )
        seen.extend((urlsplit(address).hostname, *(ask(address, path) for path in paths)))
        seen.append(ask(address, "/", Host="rebound.invalid"))
        return True

    def ctrl_c():
        raise KeyboardInterrupt

    seen = []
    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setattr("reflect_build.cli.commands.site._wait_for_ctrl_c", ctrl_c)
    project.run("site", "--serve", "--port", "0", "--open")
    assert seen == ["127.0.0.1", 200, 200, 404, 404, 404, 404, 403]


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in project.run("site", "--serve", "--port", port, status=1).stderr
    assert "--serve" in project.run("site", "--port", "0", status=2).stderr


def test_open_says_where_the_site_is_when_there_is_no_browser(project, monkeypatch):
    asked = []
    monkeypatch.setattr("webbrowser.open", asked.append)
    assert "no browser was found" in project.run("site", "--open").stderr
    assert asked == [(project.site / "index.html").as_uri()]
