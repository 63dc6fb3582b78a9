"""A rebuild does only what changed, and gives what a clean build would."""

import errno
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reflect_build.cli.output import LONG_JOB
from reflect_build.outcomes import gathering
from reflect_build.sessions import shelf
from reflect_build.sessions.history import History
from reflect_build.site import output
from reflect_build.site.linker import Linker
from reflect_build.site.overviews import session_rows
from reflect_build.site.parts import Layout
from reflect_build.site.theme import templates
from reflect_build.sweep import plan
from reflect_build.system import parallel
from reflect_build.wiki import vault
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.page import Page
from reflect_build.wiki.vault import Wiki
from tests.conftest import needs_posix, time_zone
from tests.rollouts import Rollout
from tests.sites import files_of, rows_of
from tests.stores import record

NOON = 1_790_000_000
ISSUE = "### [2026-09-01] export — a row is lost (major)\n- **Symptom**: see ![[trace.png]]\n"

pytestmark = pytest.mark.slow


@pytest.fixture
def built(project):
    project.page("a.md", "# Alpha\nSee [[b#Setup]], [[nickname]], [[c]] and [[notes]].\n![[d]]\n")
    project.page("b.md", "# Beta\n## Setup\nBack to [[a]]. ![[plan.png]]\n")
    project.page("deep/c.md", "# Gamma\n")
    project.page("d.md", "Embedded text, which links to [[b]].\n")
    project.page("alone.md", "# Alone\n")
    project.page("plan.png", b"first")
    for name in ("first", "second"):
        project.install(session(project, name))
    project.offer("Invoices are numbered per shop.")
    project.run("apply", "1")
    project.run("site")
    return project


def session(project, name):
    t = project.transcript(name)
    t.user(f"Mend the {name} export")
    t.fail("make", "error: no rule to make target")
    t.say("Done.")
    return t


def transcript_file(project, name):
    return next(project.home.rglob(f"{project.transcript(name).id}.jsonl"))


def clean_build(project):
    shutil.rmtree(project.root / ".reflect/cache")
    shutil.rmtree(project.site)
    return project.json("site"), files_of(project.site)


def times_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def laid_out(monkeypatch):
    paths, body = [], Layout._body
    monkeypatch.setattr(Layout, "_body", lambda me, page: paths.append(page.path) or body(me, page))
    return lambda: {path for path in paths if path.startswith(("wiki", "sessions/", "transcripts"))}


def grow(project):
    t = session(project, "first")
    t.user("And the import too")
    project.install(t)


def on_a_branch(project):
    t = session(project, "third")
    text = t.text().replace('"sessionId"', '"gitBranch": "fix", "sessionId"')
    transcript_file(project, "first").with_stem(t.id).write_text(text)


def resume(project):
    t = session(project, "first")
    t.user("Carry on")
    copy = t.text().replace(t.id, project.transcript("resumed").id)
    transcript_file(project, "first").with_stem(project.transcript("resumed").id).write_text(copy)


def same_size_and_time(project, name="alone.md", content="# Apart\n"):
    needs_posix("noticing an edit that keeps a file's size and time")
    before = (project.wiki / name).stat()
    os.utime(project.page(name, content), ns=(before.st_atime_ns, before.st_mtime_ns))


def swap_the_picture(project):
    same_size_and_time(project, "plan.png", b"other")


def write(project, name, text):
    (project.root / name).parent.mkdir(exist_ok=True)
    (project.root / name).write_text(text)


CHANGES = {
    "a new session": lambda p: p.install(session(p, "third")),
    "a session grows": grow,
    "the first branch adds a column": on_a_branch,
    "a session is resumed": resume,
    "a cited transcript is deleted": lambda p: transcript_file(p, "offers").unlink(),
    "a page is deleted": lambda p: (p.wiki / "a.md").unlink(),
    "a linking page is retitled": lambda p: p.page("b.md", "# Better\n## Setup\n[[a]]"),
    "a backlink is added": lambda p: p.page("new.md", "[[alone]]"),
    "a linked heading goes": lambda p: p.page("b.md", "# Beta\n"),
    "embedded text changes": lambda p: p.page("d.md", "Other text"),
    "an alias mends a link": lambda p: p.page("e.md", "---\naliases: [nickname]\n---\n"),
    "a nearer page takes a link": lambda p: p.page("c.md", "# Nearer"),
    "a file in the project mends a link": lambda p: write(p, "notes.md", "Notes"),
    "a picture changes": lambda p: p.page("plan.png", b"the second"),
    "an edit keeps its size and time": same_size_and_time,
    "a picture keeps its size and time": swap_the_picture,
    "a finding waits": lambda p: p.offer("Invoices are numbered per shop.", "Refunds need two."),
    "a write is undone": lambda p: p.run("undo"),
    "a template is overridden": lambda p: write(p, "site_templates/session.html", "Mine"),
    "the site is renamed": lambda p: write(
        p, "mkdocs.yml", "site_name: S\nplugins: [reflect-build]"
    ),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_cached_build_equals_a_clean_one(built, change):
    before = files_of(built.site)
    change(built)
    cached = built.json("site"), files_of(built.site)
    assert cached[1] != before
    assert cached == clean_build(built)


def test_another_time_zone_shows_on_every_page(built):
    t = session(built, "idle")
    t.bash("make all", takes=3600)
    t.wait(3600)
    t.say("Built.")
    built.install(t)
    built.run("site")
    assert "no record from" in (built.site / f"tables/waste/{t.id}.csv").read_text("utf-8")
    with time_zone("XYZ-9"):
        assert (built.json("site"), files_of(built.site)) == clean_build(built)


def test_a_date_without_a_zone_is_read_again_in_another(built):
    lines = "- **Deliver**: recall, since 2026-09-01\n- **Triggers**: `command: make`\n"
    built.page("just.md", f"# Builds\n\n- **Lesson**: Use just.\n{lines}")

    def since():
        lessons = lessons_in(Wiki.of(built.settings()))
        return next(each.since for each in lessons if each.page == "just.md")

    with time_zone("UTC0"):
        assert since() == "2026-09-01T00:00:00+00:00"
    with time_zone("XYZ-9"):
        assert since() == "2026-08-31T15:00:00+00:00"


def test_a_waiting_proposals_diff_follows_the_time_zone(built):
    t = built.transcript("corrected")
    t.user("Add the parser")
    t.bash("npm install")
    t.user("No, never use npm here, always use pnpm")
    built.install(t)
    with time_zone("UTC0"):
        built.run()
    assert "Prevents" in (built.site / "index.html").read_text("utf-8")
    with time_zone("XYZ-9"):
        assert (built.json("site"), files_of(built.site)) == clean_build(built)


def test_two_agents_sessions_with_one_id_each_have_their_rows(project):
    rollout = Rollout(str(project.root))
    rollout.user("Mend the import")
    rollout.install(project.home)
    t = session(project, "first")
    project.install(t)
    file = transcript_file(project, "first")
    file.with_stem(rollout.id).write_text(t.text().replace(t.id, rollout.id))
    file.unlink()
    for _ in range(2):
        project.run("site")
        for name in ("sessions.html", "tables/sessions.csv"):
            text = (project.site / name).read_text("utf-8")
            assert "Mend the import" in text
            assert "Mend the first export" in text


def test_a_page_that_could_not_be_read_is_tried_again(built, monkeypatch):
    page, read = built.page("d.md", "---\naliases: [nickname]\n---\nBack online"), Path.read_bytes

    def offline(path):
        if path == page:
            raise OSError(errno.EIO, "Input/output error")
        return read(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", offline)
        assert "cannot be read" in built.run("site").stderr
    assert (built.json("site"), files_of(built.site)) == clean_build(built)


def test_every_sweep_warns_of_a_page_that_it_cannot_read(built):
    built.page("latin.md", b"Caf\xe9 prices are kept in cents.")
    for _ in range(3):
        assert "some letters cannot be read" in built.run("sweep", "--verbose").stderr


def test_a_number_too_long_to_store_is_no_fault(built):
    (page,) = (p for p in built.wiki.rglob("*.md") if "**Evidence**" in p.read_text("utf-8"))
    page.write_text(page.read_text("utf-8").replace("` line ", f"` line {'9' * 30}"), "utf-8")
    assert (built.json("site"), files_of(built.site)) == clean_build(built)


def test_an_unchanged_rebuild_changes_no_file(built, laid_out):
    before = times_of(built.site)
    built.run("site")
    assert (times_of(built.site), laid_out()) == (before, set())
    shutil.rmtree(built.root / ".reflect/cache")
    built.run("site")
    assert times_of(built.site) == before


@pytest.fixture
def surveyed(built, monkeypatch):
    """With something on every overview."""
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(NOON))
    write(built, "reflect.toml", 'stores = ["world"]')
    write(built, "world/pipeline.jsonl", json.dumps(record(0, 0.9, "CORRECTED")))
    built.page("developments/known-issues.md", f"## Open\n\n{ISSUE}")
    built.page("cache.md", "The cache copes with any load we have tried.\n")
    write(built, "CLAUDE.md", "- Use `just`, never `make`.\n")
    built.run("prevents", "CLAUDE.md:1", "command: make", "--since", "2026-09-01")
    record_a_run(built, "run-a")
    built.offer("Refunds need two signatures.")
    built.run("site")
    return built


def record_a_run(project, name):
    events = ({"event": "run-open"}, {"event": "gate", "item": "P1", "context": 84_000})
    about = {"run": name, "session": project.transcript("first").id}
    path = project.home / f".llm-wiki/spawn-records/{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(about | event) + "\n" for event in events))


def tear_a_line(project):
    with transcript_file(project, "first").open("a") as file:
        file.write("not JSON\n")


OVERVIEW_CHANGES = {
    "the saved plan": lambda p: p.sweep(p.transcript("offers")),
    "a decision": lambda p: p.run("apply", "defer 1"),
    "a run record": lambda p: record_a_run(p, "run-b"),
    "a store": lambda p: write(p, "world/pipeline.jsonl", json.dumps(record(0, 0.6, "CORRECTED"))),
    "git history": lambda p: p.commit("--date", "2026-08-20T12:00:00Z"),
    "a rule file": lambda p: write(p, "CLAUDE.md", "- Be brief.\n"),
    "a diagnostic": tear_a_line,
    "a file that an issue links to": lambda p: write(p, "trace.png", "Picture"),
    "the day": lambda p: os.environ.update(SOURCE_DATE_EPOCH=str(NOON + 86_400)),
}


@pytest.mark.parametrize("change", OVERVIEW_CHANGES.values(), ids=OVERVIEW_CHANGES)
def test_the_overviews_follow_all_that_they_show(surveyed, change):
    test_a_cached_build_equals_a_clean_one(surveyed, change)


def test_a_second_build_that_day_renders_no_template(surveyed, monkeypatch):
    rendered, render = [], templates.Templates.render

    def counted(me, name, **context):
        rendered.append(name)
        return render(me, name, **context)

    monkeypatch.setattr(templates.Templates, "render", counted)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(NOON + 60))
    surveyed.run("site")
    assert rendered == []
    clean_build(surveyed)
    assert {"home.html", "sweep.html", "outcomes/hypothesis.html"} <= set(rendered)


def test_a_new_page_leaves_the_tabs_about_sessions_alone(surveyed, monkeypatch):
    rendered, render = set(), templates.Templates.render

    def noted(me, name, **context):
        rendered.add(name)
        return render(me, name, **context)

    monkeypatch.setattr(templates.Templates, "render", noted)
    surveyed.page("new.md", "Words.")
    surveyed.run("site")
    assert {"home.html", "findings.html", "wiki_page.html"} <= rendered
    assert not {"sessions.html", "spending.html", "waste.html"} & rendered


@pytest.mark.parametrize(("flags", "times"), [((), 1), (("--yes",), 2)])
def test_the_main_job_gathers_again_only_after_an_answer(surveyed, monkeypatch, flags, times):
    surveyed.page("guarded.md", "# Builds\n\nUse just.\n\n- **Deliver**: recall\n")
    calls, gathered = [], gathering._gathered
    monkeypatch.setattr(gathering, "_gathered", lambda *a: calls.append(a) or gathered(*a))
    offer = {"kind": "context", "claim": (said := "Refunds need two signatures.")}
    offers = json.dumps([offer | {"evidence": [{"quote": said}]}])
    assert surveyed.json("--candidates", offers, *flags)["candidates"][0]["n"] == 1
    assert len(calls) == times
    assert "not delivered" in (surveyed.site / "wiki/guarded.html").read_text()


def test_a_new_session_or_page_leaves_the_others_alone(built, laid_out):
    built.install(t := session(built, "third"))
    built.page("new.md", "[[alone]]")
    built.run("site")
    assert laid_out() == {
        *(f"sessions/{t.id}.html", f"transcripts/{t.id}.html"),
        *("wiki.html", "wiki/new.html", "wiki/alone.html"),
    }


def test_files_that_were_changed_in_the_site_are_restored(built):
    before = files_of(built.site)
    (built.site / "wiki/a.html").write_text("Scribbled on")
    shutil.rmtree(built.site / "transcripts")
    shutil.rmtree(built.site / "assets")
    built.run("site")
    assert files_of(built.site) == before


def test_a_private_site_returns_whole_after_a_public_one(built):
    before = files_of(built.site)
    built.run("site", "--public")
    assert not (built.site / "transcripts").exists()
    built.run("site")
    assert files_of(built.site) == before


@pytest.mark.parametrize("damage", ["value = zeroblob(9)", "stamp = x''", "kind = kind || '?'"])
@pytest.mark.parametrize("kinds", ["site:*", "*"])
def test_damaged_results_change_nothing(built, damage, kinds):
    before = files_of(built.site)
    with closing(sqlite3.connect(*built.root.glob(".reflect/cache/results.*"))) as db, db:
        assert db.execute(f"UPDATE results SET {damage} WHERE kind GLOB ?", [kinds]).rowcount
    built.run("site")
    assert files_of(built.site) == before


def test_a_cache_that_was_copied_in_counts_for_nothing(built, laid_out, tmp_path):
    cache = built.root / ".reflect/cache"
    shutil.copytree(cache.rename(tmp_path / "elsewhere"), cache)
    built.run("site")
    assert "wiki/alone.html" in laid_out()


def test_an_upgrade_compiles_the_templates_again(tmp_path, monkeypatch):
    compiled = templates._Compiled(str(tmp_path))
    before = compiled.get_source_checksum("{{ title }}")
    monkeypatch.setattr(templates, "code_stamp", lambda: b"newer")
    assert compiled.get_source_checksum("{{ title }}") != before


@pytest.mark.parametrize(("held", "times"), [(0, 3), (shelf.EVENTS_HELD, 1)])
def test_a_first_build_opens_a_session_to_read_analyse_and_show_it(
    project, monkeypatch, held, times
):
    for name in ("first", "second"):
        project.install(session(project, name))
    opened, read = [], History.read_through
    monkeypatch.setattr(shelf, "EVENTS_HELD", held)
    monkeypatch.setattr(History, "read_through", lambda *a, **k: opened.append(1) or read(*a, **k))
    project.run("site")
    assert len(opened) == 2 * times
    fresh = files_of(project.site)
    assert clean_build(project)[1] == fresh  # from the digests


def test_workers_build_what_one_process_does(built, monkeypatch):
    needs_posix("a worker process")
    alone = clean_build(built)
    shutil.rmtree(built.settings().history)
    monkeypatch.setattr(parallel, "FEWEST_ITEMS", 1)
    monkeypatch.setattr(parallel, "_WORTH_S", 0)
    monkeypatch.setattr(parallel, "_CHUNK", 1)
    monkeypatch.setattr(parallel, "_SHIFT", 7)
    monkeypatch.setattr(parallel, "_workers", lambda: 1 if parallel._job else 2)
    assert clean_build(built) == alone


def test_a_long_build_says_what_it_is_doing(project):
    for number in range(LONG_JOB):
        project.page(f"{number}.md", "Text")
    assert "Building pages" in project.run("site").stderr
    assert project.run("site").stderr.count("Building pages") == 0


def test_a_second_build_waits_for_the_first(built, monkeypatch):
    monkeypatch.setattr(output, "LOCK_WAIT_S", 0)
    with output.open_site_folder(built.site, built.settings().state / "site-lock", public=False):
        assert "another run is building" in built.run("site", status=1).stderr
    built.run("site")


def test_a_project_where_no_lock_can_be_made_is_still_built(tmp_path):
    (tmp_path / "state").write_text("A file is in the way, which stops even the superuser.")
    out = tmp_path / "out"
    with output.open_site_folder(out, tmp_path / "state/site-lock", public=False) as folder:
        folder.swap_in([folder.stage("index.html", b"Built")])
    assert (out / "index.html").read_bytes() == b"Built"


def test_a_new_tab_or_theme_makes_no_page_again(built, laid_out):
    (built.root / ".reflect/state/plan.json").unlink()
    write(built, "mkdocs.yml", "site_name: Another\nplugins: [reflect-build]")
    assert b"sweep.html" in files_of(built.site)["wiki/a.html"]
    cached = built.json("site"), files_of(built.site)
    assert b"sweep.html" not in cached[1]["wiki/a.html"]
    cited = built.transcript("offers").id  # by the plan that went
    assert laid_out() == {f"sessions/{cited}.html", f"transcripts/{cited}.html"}
    assert cached == clean_build(built)


@pytest.mark.parametrize(
    "frame",
    [
        "{{ page.content }}",  # which has no title, and is the same for every tab
        "{{ page.content }}</p>{{ page.title }}{{ page.url }}",
    ],
)
def test_pages_move_out_of_any_frame(built, frame):
    write(built, "frames/main.html", frame)
    write(built, "mkdocs.yml", "plugins: [reflect-build]\ntheme: {custom_dir: frames}")
    built.run("site")
    (built.root / "mkdocs.yml").unlink()
    assert (built.json("site"), files_of(built.site)) == clean_build(built)


def test_a_new_session_adds_only_its_own_rows_to_the_lists(built, monkeypatch):
    made, table, link = set(), session_rows.sessions_table, Linker.session

    def in_the_csv(summaries, *more):
        made.update(summary.id for summary in summaries)
        return table(summaries, *more)

    def in_the_page(me, session, *more):
        made.update([session] if me._source == "sessions.html" else [])
        return link(me, session, *more)

    monkeypatch.setattr(session_rows, "sessions_table", in_the_csv)
    monkeypatch.setattr(Linker, "session", in_the_page)
    built.install(t := session(built, "third"))
    built.run("site")
    assert made == {t.id}


def test_only_a_changed_page_is_asked_again(built):
    asked = []

    def is_alone(page):
        asked.append(page.name)
        return "Alone" in page.text

    def found():
        asked.clear()
        return list(Wiki.of(built.settings()).found_by(is_alone, bool)), asked

    assert found()[0] == ["alone.md"]
    assert found() == (["alone.md"], [])
    built.page("new.md", "Alone too")
    assert found() == (["alone.md", "new.md"], ["new.md"])
    (built.wiki / "alone.md").unlink()
    assert found() == (["new.md"], [])
    built.page("new.md", "Together")
    assert found() == ([], ["new.md"])


def test_a_finding_that_could_not_be_read_is_looked_for_again(built, monkeypatch):
    (page,) = (p for p in built.wiki.rglob("*.md") if "**Evidence**" in p.read_text("utf-8"))
    page.write_bytes(page.read_bytes() + b"\n")
    read = Path.read_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda path: read(path / "x" if path == page else path))
        built.run("site")
    assert rows_of(built.site, "findings") == []
    built.run("site")
    assert len(rows_of(built.site, "findings")) == 1


def test_a_session_that_was_alone_is_compared_only_with_new_ones(built, monkeypatch):
    compared, sharing = [], shelf._sharing
    monkeypatch.setattr(shelf, "_sharing", lambda keys: compared.append(len(keys)) or sharing(keys))
    built.install(session(built, "third"))
    built.run("site")
    resume(built)
    built.run("site")
    built.run("site")
    assert compared == [1, 2, 2]


def test_a_page_with_a_finding_is_not_read_again(built, monkeypatch):
    read, text = [], Page.text.func
    monkeypatch.setattr(Page.text, "func", lambda page: read.append(page.name) or text(page))
    (finding,) = rows_of(built.site, "findings")
    (built.root / ".reflect/state/plan.json").unlink()
    built.run("site")
    assert rows_of(built.site, "findings") == [finding]
    assert finding["page"] not in read


def test_the_main_job_lists_the_wiki_once_if_it_finds_nothing(built, monkeypatch):
    listings, files_in = [], vault.files_in
    monkeypatch.setattr(vault, "files_in", lambda *a: listings.append(a) or files_in(*a))
    built.page("guarded.md", "---\n: [\n---\n# Builds\n\nUse just.\n\n- **Deliver**: recall\n")
    assert built.json("--reflector", "none")["candidates"] == []
    assert len(listings) == 1
    assert files_of(built.site) == clean_build(built)[1]


def test_a_page_written_while_candidates_are_judged_reaches_the_site(built, monkeypatch):
    ranked = plan.ranked
    monkeypatch.setattr(plan, "ranked", lambda *a: built.page("late.md", "Words.") and ranked(*a))
    offer = {"kind": "context", "claim": (said := "Mend the first export")}
    built.run("--candidates", json.dumps([offer | {"evidence": [{"quote": said}]}]))
    assert (built.site / "wiki/late.html").exists()


def test_a_proposal_that_still_waits_leaves_its_session_alone(surveyed, monkeypatch, request):
    offer = {"kind": "context", "claim": (said := "Refunds need two signatures.")}
    offers = json.dumps([offer | {"evidence": [{"quote": said}]}])
    assert surveyed.json("--candidates", offers)["candidates"][0]["status"] == "proposed"
    laid_out = request.getfixturevalue("laid_out")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(NOON + 60))
    surveyed.run("--candidates", offers)
    assert laid_out() == set()


def test_a_decision_leaves_the_transcript_that_it_cites_alone(built, request):
    cited = built.transcript("first").id
    offer = {"kind": "context", "claim": "Exports are mended by hand, one at a time."}
    offers = json.dumps([offer | {"evidence": [{"quote": "Mend the first export"}]}])
    swept = built.json("--candidates", offers)["candidates"]
    (chosen,) = (each["id"] for each in swept if each["claim"] == offer["claim"])
    laid_out = request.getfixturevalue("laid_out")
    built.run("apply", chosen)
    assert f"sessions/{cited}.html" in laid_out()
    assert f"transcripts/{cited}.html" not in laid_out()
    (built.site / f"transcripts/{cited}.html").write_text("Scribbled on")
    built.run("undo")
    rebuilt = files_of(built.site)
    assert rebuilt == clean_build(built)[1]


def test_a_newly_cited_line_gets_its_anchor(built):
    (page,) = (p for p in built.wiki.rglob("*.md") if "**Evidence**" in p.read_text("utf-8"))
    page.write_text(page.read_text("utf-8").replace("` line ", "` line 77"), "utf-8")
    built.run("site")
    assert (
        'id="L77' in (built.site / f"transcripts/{built.transcript('offers').id}.html").read_text()
    )


def test_two_agents_sessions_with_one_id_keep_the_same_page(built):
    rollout = Rollout(str(built.root), id=built.transcript("offers").id)
    rollout.user("Mend the import")
    rollout.install(built.home)
    cached = built.json("site"), files_of(built.site)
    assert cached == clean_build(built)
    assert cached == (built.json("site"), files_of(built.site))


def test_pages_that_are_laid_out_again_are_loaded_together(built, monkeypatch):
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: opened.append(a) or connect(*a, **k))

    def connections():
        built.run("site")
        shutil.rmtree(built.site)
        opened.clear()
        built.run("site")
        return len(opened)

    few = connections()
    for n in range(5):
        built.page(f"more/{n}.md", "Words.")
    assert connections() == few
