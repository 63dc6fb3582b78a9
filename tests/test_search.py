"""`search`, and its index."""

import os
import unicodedata

import pytest

from reflect_build.search import find


def hits(project, *words):
    return project.json("search", *words)["hits"]


def places(project, *words):
    return [(hit["page"], hit["line"]) for hit in hits(project, *words, "--in", "wiki")]


def cache_bytes(project):
    return b"".join(path.read_bytes() for path in (project.root / ".reflect/cache").iterdir())


def test_a_hit_has_its_file_line_and_snippet(project, monkeypatch):
    filler = "Nothing much happens here. " * 20
    project.page("a.md", f"---\ntitle: Tides\n---\nA lock.\n\n{filler}The file is locked. {filler}")
    (hit,) = hits(project, "locking", "files")
    assert (hit["path"], hit["line"], hit["title"]) == (str(project.wiki / "a.md"), 6, "Tides")
    assert [hit["snippet"][start:end] for start, end in hit["matches"]] == ["file", "locked"]
    assert (hit["snippet"][0], hit["snippet"][-1], len(hit["snippet"]) <= 162) == ("…", "…", True)
    monkeypatch.chdir(project.root)
    shown = project.run("search", "locks").stdout
    assert shown.startswith(f"wiki{os.sep}a.md:4\n  Tides\n  A lock.\n")


def test_titles_then_phrases_then_words_then_the_index(project):
    project.page("index.md", "- [[Lock file]] — the lock file")
    project.page("apart.md", "A file has a lock.")
    project.page("phrase.md", "A lock file has it.")
    project.page("Lock file.md", "It pins versions.")
    project.page("half.md", "Only a lock.")
    found = [page for page, _ in places(project, "lock file")]
    assert found == ["Lock file.md", "phrase.md", "apart.md", "index.md"]
    assert "apart.md" not in dict(places(project, '"lock file"'))


@pytest.mark.parametrize(
    ("query", "line"),
    [
        *(
            ("知识图谱", 1),
            ("图", 1),
            ("用pnpm", 1),
            ("キャッシュ", 2),
            ("캐시", 2),
            ("图知", None),
        ),
        *(("cafe", 3), ("migr*", 3), ("migr", None), ("NOT", 3), ("a:b(c)", 3), ('"café', 3)),
    ],
)
def test_what_a_query_matches(project, query, line):
    text = (
        "我们用pnpm构建知识图谱系统\nビルドキャッシュを消す 빌드캐시를\nCafé: not migrated, a:b(c)"
    )
    project.page("p.md", unicodedata.normalize("NFD", text))
    assert places(project, query) == ([("p.md", line)] if line else [])


def test_sessions_rank_the_owner_first_and_share_the_limit(project):
    t = project.transcript()
    output, reply, said = t.bash("ls", "pnpm here"), t.say("Using pnpm"), t.user("Use pnpm")
    path = project.install(t)
    for name in "abc":
        project.page(f"{name}.md", "pnpm")
    found = hits(project, "pnpm", "--in", "sessions")
    assert [(hit["speaker"], hit["line"]) for hit in found] == [
        ("owner", said),
        ("agent", reply),
        ("tool", output),
    ]
    assert {(hit["path"], hit["session"]) for hit in found} == {(str(path), t.id)}
    limited = project.json("search", "pnpm", "--limit", "3")
    assert [hit["kind"] for hit in limited["hits"]] == ["wiki", "wiki", "session"]
    assert limited["total"] == 6
    assert hits(project, "pnpm", "--in", "sessions", "--since", "1h") == []


def test_a_zero_says_what_was_searched(project):
    project.page("a.md", "Tides")
    printed = project.run("search", "absent").stdout
    assert (
        printed
        == f"No match for “absent”. Searched 1 wiki page in {project.wiki} and 0 sessions.\n"
    )
    assert "no word" in project.run("search", "?!", status=2).stderr


def test_only_what_changed_is_indexed_again(project, monkeypatch):
    project.page("same.md", "tide")
    edited, deleted = project.page("edited.md", "tide"), project.page("deleted.md", "tide")
    old, growing = project.transcript("old"), project.transcript("growing")
    for t in (old, growing):
        t.user("tide")
        project.install(t)
    assert len(hits(project, "tide")) == 5
    edited.write_text("\ntide")
    deleted.unlink()
    growing.say("tide")
    project.install(growing)
    read, pages, events = [], find._page_entries, find._events
    monkeypatch.setattr(find, "_page_entries", lambda p, w: read.append(p.name) or pages(p, w))
    monkeypatch.setattr(find, "_events", lambda s, c: read.append(c.id) or events(s, c))
    cached = hits(project, "tide")
    assert (read, len(cached)) == (["edited.md", growing.id], 5)
    for file in (project.root / ".reflect/cache").glob("*.sqlite"):
        file.write_bytes(b"damaged" * 999)
    assert hits(project, "tide") == hits(project, "tide") == cached


def test_secrets_and_terminal_escapes_reach_no_index(project):
    key = "-----BEGIN PRIVATE KEY-----\nplantedkeybody\n-----END PRIVATE KEY-----"
    project.page("a.md", f"{key}\nAPI_KEY=planted123 \x1b[2Jharbour")
    project.offer("The harbour has API_KEY=planted456 in it.")
    project.page("b.md", "---\npassword: planted\n---\n**Password**: planted789")
    found = hits(project, "harbour")
    assert (found[0]["line"], found[0]["snippet"]) == (4, "API_KEY=[redacted value] harbour")
    assert b"harbour" in cache_bytes(project)
    assert b"planted" not in cache_bytes(project)


@pytest.mark.parametrize("how", ["forget", "elsewhere"])
def test_a_deleted_transcript_is_found_until_it_is_forgotten(project, how):
    t = project.transcript()
    t.user("The zugzwang problem")
    path = project.install(t)
    assert [hit["gone"] for hit in hits(project, "zugzwang")] == [False]
    path.unlink()
    assert [hit["gone"] for hit in hits(project, "zugzwang")] == [True]
    if how == "forget":
        project.run("forget", t.id)
    else:
        next(project.settings().history.glob("*.gz")).unlink()
        assert hits(project, "problem") == []
    assert b"zugzwang" not in cache_bytes(project)
