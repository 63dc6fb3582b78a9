"""After any edit to a wiki, a rebuild looks only at what that can reach, and misses nothing."""

import os
import random
from itertools import count

import pytest

from reflect_build.site.search import index
from reflect_build.site.wiki.rendered_pages import RenderedPages
from reflect_build.site.wiki.wiki_links import LinkedWiki
from reflect_build.site.wiki.wiki_section import wiki_listing, wiki_page
from reflect_build.wiki.vault import Wiki
from tests.sites import files_of
from tests.test_rebuilds import clean_build, laid_out  # noqa: F401

pytestmark = pytest.mark.slow

STEMS = ("a", "A", "b", "b.v2", "café", "CAFE\u0301", "deep", "index", "Index", "log", "Log")
FOLDERS = ("", "", "deep/", "deep/er/", "../", "../docs/")  # the last two are outside the wiki
PLACES = ("", "", "#One", "#Two", "#^block")


class Editor:
    """Few names, so that links often meet, and compete for, what comes and goes."""

    def __init__(self, project, seed):
        self.wiki, self.files, self.ticks = project.wiki, [], count(1)
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.wiki.mkdir(exist_ok=True)
        for _ in range(8):
            self.add()

    def edit(self):
        self.pick((self.add, self.add, self.rewrite, self.rewrite, self.delete, self.rename))()

    def add(self):
        self.write(self.new_file(self.pick((".md", ".md", ".md", ".png", ".txt"))))

    def rewrite(self):
        self.write(self.pick(self.files))

    def delete(self):
        if len(self.files) > 3:
            self.files.pop(self.random.randrange(len(self.files))).unlink(missing_ok=True)

    def rename(self):
        if (old := self.pick(self.files)).exists():
            self.files.remove(old)
            self.files.append(old.replace(self.new_file(old.suffix)))

    def new_file(self, suffix):
        file = self.wiki / f"{self.pick(FOLDERS)}{self.pick(STEMS)}{suffix}"
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def write(self, file):
        pick = self.pick
        front = (f"aliases: [{self.path()}]", f"title: {pick(STEMS)}", f"tags: [{pick(STEMS)}]")
        body = ("## One", "## Two", "Text ^block", *(self.link() for _ in range(4)))
        fields, blocks = self.random.sample(front, 2), self.random.sample(body, 4)
        file.write_text("\n\n".join(["---", *fields, "---", *blocks]), "utf-8")
        os.utime(file, (0, next(self.ticks)))  # the disk's clock may be slower than we are
        self.files += [file] if file not in self.files else []

    def path(self):
        folder = self.pick((*FOLDERS, "", "", "", "/", "wiki/", "docs/", "er/"))
        ending = self.pick(("", "", "", "", ".md", ".png", ".txt", "/", "/x/.."))
        return folder + self.pick((*STEMS, "nickname", "nickname")) + ending

    def link(self):
        form = self.pick(("[[{}]]", "[[{}]]", "![[{}]]", "[label]({})", "![label]({})"))
        return form.format(self.pick((self.path(),) * 9 + ("",)) + self.pick(PLACES))


def surveyed(project, *, cached):
    wiki = Wiki.of(project.settings())
    wiki.cache = project.settings().cache if cached else None
    linked = LinkedWiki(wiki)
    return linked.survey, wiki_listing(linked), [wiki_page(linked, name, []) for name in wiki.pages]


@pytest.mark.parametrize("seed", range(6))
def test_a_cached_survey_equals_a_clean_one_after_random_edits(project, seed):
    editor = Editor(project, seed)
    for _ in range(60):
        editor.edit()
        assert surveyed(project, cached=True) == surveyed(project, cached=False)


@pytest.mark.parametrize("seed", range(2))
def test_a_cached_site_equals_a_clean_one_after_random_edits(project, seed):
    editor = Editor(project, seed)
    for _ in range(2):
        for _ in range(8):
            editor.edit()
            project.run("site")
        assert (project.json("site"), files_of(project.site)) == clean_build(project)


@pytest.fixture
def built(project):
    project.page("named.md", "[[Later]]")
    project.page("nicknamed.md", "[[nickname]]")
    project.page("pictured.md", "![](../docs/plan.png)")
    project.page("embedding.md", "![[alone]]")
    project.page("linking.md", "[[alone]]")
    project.page("alone.md", "# Alone\nText")
    project.run("site")
    return project


REACHED = {
    "later.md": ("", {"later.md", "named.md"}),
    "new.md": ("---\naliases: [Nickname]\n---\n", {"new.md", "nicknamed.md"}),
    "alone.md": ("# Alone\nOther text", {"alone.md", "embedding.md"}),
    "../docs/plan.png": ("Picture", {"pictured.md"}),
    "../docs/other.png": ("Picture", set()),
}


@pytest.mark.parametrize("name", REACHED)
def test_a_change_loads_only_the_pages_that_it_can_reach(built, monkeypatch, name):
    loaded, holds = set(), RenderedPages._holds

    def noted(me, page):
        loaded.add(page.summary.name)
        return holds(me, page)

    monkeypatch.setattr(RenderedPages, "_holds", noted)
    is_new = not (built.wiki / name).exists()
    text, reached = REACHED[name]
    built.page(name, text)
    built.run("site")
    assert loaded == reached - ({name} if is_new else set())


def test_the_wiki_tab_is_laid_out_again_only_for_what_it_shows(built, laid_out):  # noqa: F811
    built.page("linking.md", "[[alone]], and more")
    built.run("site")
    assert laid_out() == {"wiki/linking.html"}
    built.page("linking.md", "[[alone]], and #more")
    built.run("site")
    assert "wiki.html" in laid_out()


def test_the_project_is_not_searched_once_no_link_needs_that(built):
    def questions():
        return LinkedWiki(Wiki.of(built.settings())).survey.questions

    assert questions()
    for name in ("named.md", "nicknamed.md", "pictured.md"):
        built.page(name, "Mended")
    assert questions() == []


def test_a_new_finding_has_no_older_page_indexed_again(built, monkeypatch):
    built.offer("Invoices are numbered per shop.")
    built.run("site")
    shelves, files = set(), index.Segment.files
    monkeypatch.setattr(
        index.Segment, "files", lambda me, *a: shelves.add(me.labels[0].shelf) or files(me, *a)
    )
    built.run("apply", "1")
    assert "findings" in shelves
    assert "wiki" not in shelves


@pytest.mark.parametrize("name", ["index.md", "log.md"])
def test_a_page_that_stops_being_a_catalogue_has_its_links_counted(built, name):
    built.page(name.capitalize(), "[[alone]] [[nowhere]]")
    surveyed(built, cached=True)
    built.page(name, "Its twin, where case matters")
    assert surveyed(built, cached=True) == surveyed(built, cached=False)
