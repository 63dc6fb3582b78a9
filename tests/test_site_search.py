"""The site's search index: what a rebuild rewrites, and what the public site's check sees."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from reflect_build.cache.results import Cache
from reflect_build.records.problems import ReflectError
from reflect_build.site.output import MANIFEST
from reflect_build.site.parts import Layout
from reflect_build.site.privacy.leaks import Scanner
from reflect_build.site.search import index
from reflect_build.site.search.documents import Document, Passage, passages_of
from tests.sites import files_holding, files_of

pytestmark = pytest.mark.slow


def add_session(project, number):
    t = project.transcript(f"s{number}")
    t.now = datetime.now(UTC) - timedelta(hours=100 - number)
    t.user(" ".join(f"tide{number}x{word}" for word in range(200)))
    project.install(t)


@pytest.fixture
def segmented(project, monkeypatch):
    monkeypatch.setattr(index, "BLOCK", 4_000)
    monkeypatch.setattr(index, "SMALLEST_SEGMENT", 4_000)
    for number in range(30):
        add_session(project, number)
        project.page(f"{number}.md", f"word{number} " * 100)
    project.run("site")
    return project


def assert_equals_a_clean_build(project):
    rebuilt = files_of(project.site / "search")
    shutil.rmtree(project.root / ".reflect/cache")
    shutil.rmtree(project.site)
    project.run("site")
    assert files_of(project.site / "search") == rebuilt


@pytest.mark.parametrize("number", [30, 14.5], ids=["newest", "among the others"])
def test_a_new_session_remakes_little(segmented, monkeypatch, number):
    before, made, files = files_of(segmented.site / "search"), [], index.Segment.files
    monkeypatch.setattr(
        index.Segment, "files", lambda me, packed: made.extend(me.labels) or files(me, packed)
    )
    add_session(segmented, number)
    segmented.run("site")
    after = files_of(segmented.site / "search")
    written = sum(len(content) for name, content in after.items() if before.get(name) != content)
    assert 0 < written < sum(map(len, after.values())) / 6
    assert 0 < len(made) < 15
    assert_equals_a_clean_build(segmented)


def test_edits_and_losses_leave_what_a_clean_build_would(segmented, monkeypatch):
    (segmented.wiki / "3.md").unlink()
    segmented.page("4.md", "rewritten")
    for damaged in sorted((segmented.site / "search").rglob("*.js"))[::3]:
        damaged.write_text("damaged")
    bodies, body = [], Layout._body
    monkeypatch.setattr(Layout, "_body", lambda me, p: bodies.append(p.path) or body(me, p))
    segmented.run("site")
    assert not [path for path in bodies if path.startswith("transcripts/")]
    assert files_holding(segmented.site / "search", "word3 ", "word4 ", "damaged") == []
    assert_equals_a_clean_build(segmented)


def test_text_that_the_cache_lost_is_made_again(segmented):
    with Cache(segmented.settings().cache) as cache:
        cache.keep_only("site:text", [])
    shutil.rmtree(segmented.site / "search")
    segmented.run("site")
    assert_equals_a_clean_build(segmented)


def test_no_private_word_outlives_a_lost_list_of_files(project):
    add_session(project, 1)
    project.page("user/Me.md", "Zugzwang")
    project.run("site")
    assert len(files_holding(project.site / "search", "tide1x7", "zugzwang")) >= 2
    (project.site / MANIFEST).write_text("torn")
    project.run("site", "--public")
    assert files_holding(project.site, "tide1x7", "zugzwang", "Zugzwang") == []


@pytest.mark.parametrize("leak", ["ann@tides.example", "</home/ann/notes>", r"C:\Users\ann\x"])
@pytest.mark.parametrize("place", ["title", "heading", "text"])
def test_the_leak_check_reads_the_index(home, leak, place):
    def check(title="", heading="", text=""):
        kept = index.text_of([Document("wiki/a.html", "wiki", title, [Passage("", heading, text)])])
        (segment,) = index.segments_of([kept.label])
        Scanner(home, [], [], "").check(segment.files(lambda _: kept.packed), home)

    check(**{place: "Nothing private"})
    with pytest.raises(ReflectError, match=r"search/text/\w+\.js holds"):
        check(**{place: f"See {leak}"})


def test_text_is_taken_as_it_reads():
    markup = (
        '<p title="a > b">un<em>bro</em>ken &lt;b&gt;</p><nav>menu</nav><img src="x" alt="A buoy">'
        '<h4 id="a&amp;b">Deep</h4><td>one</td><td>two</td><p data-unsearched>note</p>'
    )
    assert list(passages_of(markup)) == [
        Passage("", "", "unbroken <b> A buoy"),
        Passage("a&b", "Deep", "one two"),
    ]
