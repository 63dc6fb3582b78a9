"""`check`: each fault has its file and line, and what is sound has none."""

import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from tests.conftest import REPOSITORY, slashed

pytestmark = pytest.mark.slow

CLAIM = "Deploys go out from the release branch only."
REGISTER = "developments/known-issues.md"


def faults(project, *more, status=1):
    found = project.json("check", *more, status=status)["diagnostics"]
    wiki = f"{project.wiki.as_posix()}/"
    return [(slashed(f["path"]).removeprefix(wiki), f["line"], f["message"]) for f in found]


def line_of(path, words):
    return next(n for n, line in enumerate(path.read_text().split("\n"), 1) if words in line)


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def finding(project):
    """The page of an approved finding, and its transcript."""
    (candidate,) = project.offer(CLAIM)
    project.run("apply", "all")
    (transcript,) = project.home.glob(".claude/projects/*/*.jsonl")
    return project.wiki / candidate["destination"], transcript


def test_faults_are_printed_as_path_line_message(project, monkeypatch):
    project.page("a.md", "---\nup: '[[Nobody]]'\n---\nOne\ntwo [[b#Absent]]\n\n[x](b.md#^none)")
    project.page("b.md", "---\ntype: x\ntitle: a: b\n---\n# Here\nSee^[also [[Lost]]]\n\n[[old/a]]")
    monkeypatch.chdir(project.root)
    assert slashed(project.run("check", status=1).stdout).splitlines() == [
        "wiki/a.md:2: link to “Nobody” leads nowhere",
        "wiki/a.md:5: b.md has no heading “Absent”",
        "wiki/a.md:7: b.md has no block “^none”",
        "wiki/b.md:3: front matter ignored: mapping values are not allowed here."
        " Quoting the value usually helps.",
        "wiki/b.md:6: link to “Lost” leads nowhere",
        "wiki/b.md:8: link to “old/a” leads nowhere. Did you mean a.md?",
        "6 faults in 2 files. Checked 2 pages, 2 blocks of front matter, 5 links, 0 findings,"
        " 0 pieces of evidence.",
    ]


def test_what_only_looks_like_a_fault_is_none(project):
    (project.root / "raw").mkdir()
    for name in ("raw/ci-timings.md", "main.py", ".gitignore"):
        (project.root / name).write_text("")
    project.page("log.md", "[[Since deleted]]")
    project.page("Books.base", "views: []")
    project.page("template.md", "---\ndate: {{date}}\nat: [https://x.test/a]\n---\n[[{{title}}]]")
    project.page(
        "sub/a.md",
        "[[ci-timings]] [code](../../main.py#L3) [dot](../../.gitignore) [folder](../sub/)"
        " ![[Books.base#Author]] `[[code]]` %%[[comment]]%% <!-- [[comment]] --> [[1]](https://x.test)"
        ' [app](zotero://a) <a id="old"></a> [old](#old) [top](#)\n\n'
        "```\n- **Written**: then, finding `x`\n[[fenced]]\n```",
    )
    checked = project.json("check")["checked"]
    assert (checked["pages"], checked["links"], checked["front_matter"]) == (3, 8, 1)


def test_named_files_narrow_the_check(project):
    good, bad = project.page("good.md", "[[bad]]"), project.page("sub/bad.md", "[[Lost]]")
    (readme := project.root / "README.md").write_text("[[Lost]]")
    printed = project.run("check", good, readme).stdout
    assert "Checked 1 page," in printed
    assert "Passed over 1 file outside the wiki" in printed
    for named in (bad, bad.parent, project.root):
        assert [place[:2] for place in faults(project, named)] == [("sub/bad.md", 1)]
    assert "Skipped: links" in project.run("check", "--skip", "links").stdout
    assert "typo.md: no such file" in project.run("check", "typo.md", status=1).stderr


def test_a_missing_wiki_is_an_error_and_not_a_clean_result(project):
    assert "there is no wiki here" in project.run("check", status=1).stderr


def test_an_index_outside_the_wiki_is_checked_too(project):
    (project.root / "reflect.toml").write_text('[layout]\nindex = "../INDEX.md"\n')
    (project.root / "INDEX.md").write_text(
        "# Index\n- [[a]]\n- [b](wiki/a.md#a)\n- [[Lost]] [[#Index]]"
    )
    project.page("a.md", "# A\n[[INDEX]]")
    assert [place[:2] for place in faults(project)] == [(f"{project.root.as_posix()}/INDEX.md", 4)]


def test_the_register_is_checked(project):
    project.page(
        REGISTER,
        "## Closed\n\n### [2026-09-12] hook — fine (minor)\n\n### [2026-13-01] hook — a (major)\n\n"
        "## Open\n\n### hook — undated (minor)\n\n### [2026-09-12] hook — ungraded\n",
    )
    found = [(line, message.split(".")[0]) for _, line, message in faults(project)]
    assert found == [
        (5, "“2026-13-01” is not a date"),
        (7, "a register needs `## Open` and then `## Closed`, once each"),
        (9, "this entry has no date"),
        (11, "this entry has no severity"),
    ]


def test_all_that_the_product_writes_is_sound(project):
    shutil.copytree(REPOSITORY / "wiki", project.wiki)
    examples = REPOSITORY / "examples"
    sources = ["--transcripts", examples / "transcripts", "--events", examples / "runs"]
    project.run("sweep", *sources, "--all", "--usage")
    written = project.json("apply", "all")["written"]
    checked = project.json("check", *sources)["checked"]
    assert checked["findings"] == len(written) > 3
    assert checked["evidence_checked"] >= len(written)
    assert checked["evidence_without_source"] == 0


@pytest.mark.parametrize("kind", ["context", "defect"])
def test_awkward_words_are_still_found_in_their_transcript(project, kind):
    words = "Never pass `--force` or [[x]] to a_b *, %%it%% breaks “<b>” at 100% ^2"
    t = project.transcript()
    line = t.user(f"{words} with API_KEY=abcd1234efgh {'and so on ' * 60}")
    project.sweep(t, {"kind": kind, "claim": words, "evidence": [{"line": line}]})
    project.run("apply", "all")
    assert project.json("check")["checked"]["evidence_checked"] == 1
    rewrite(next(project.home.glob(".claude/projects/*/*.jsonl")), "breaks", "mends")
    assert ["is not on line 1" in message for *_, message in faults(project)] == [True]


@pytest.mark.parametrize(
    ("old", "new", "at", "message"),
    [
        ("  > Deploys go", "  > Deploys never go", "**Evidence", "the quote “Deploys never go"),
        ("` line 1", "` line 2", "**Evidence", "is not on line 2"),
        ("` line 1", "` line 99", "**Evidence", "has no line 99"),
        ("` line 1", "`", "**Evidence", "names no session"),
        (f"\n  > {CLAIM}", "", "**Evidence", "lost its quote"),
        ("- **Evidence**", "\nEvidence", "**Written", "cites no evidence"),
        (", confidence high", ", confidence total", "**Written", "is not a tier"),
        (", finding `", ", finding `?", "**Written", "cannot be read"),
    ],
)
def test_damaged_provenance_is_a_fault(project, finding, old, new, at, message):
    page, _ = finding
    rewrite(page, old, new)
    ((_, line, found),) = faults(project, "--skip", "delivery")  # which fails with it
    assert (line, message in found) == (line_of(page, at), True)


def test_a_deleted_transcript_is_counted_and_is_no_fault(project, finding):
    _, transcript = finding
    assert "1 finding, 1 piece of evidence." in project.run("check").stdout
    other = project.transcript("another")
    other.user("Something else")
    other.write(project.home / "elsewhere", "x.jsonl")
    transcript.unlink()
    assert "is gone or was not given: 1 piece of evidence" in project.run("check").stdout
    rewrite(finding[0], transcript.name, "x.jsonl")  # another session's file of the same name
    checked = project.json("check", "--transcripts", project.home / "elsewhere")["checked"]
    assert (checked["evidence_checked"], checked["evidence_without_source"]) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_encodings_and_line_ends_change_nothing(project, finding, encoding):
    page, _ = finding
    text = f"{page.read_text()}\n[[Lost]]"
    page.write_text(text, encoding=encoding, newline="\r\n")
    assert [line for _, line, _ in faults(project)] == [text.count("\n") + 1]
    assert project.json("check", "--skip", "links")["checked"]["evidence_checked"] == 1


def test_a_transcript_is_found_where_it_was_read_from(project, finding):
    _, transcript = finding
    moved = transcript.rename(project.home / transcript.name)
    project.run("sessions", "--transcripts", moved)
    assert project.json("check")["checked"]["evidence_checked"] == 1


def test_the_hook_runs_without_mkdocs_or_the_model(project):
    (hook,) = YAML(typ="safe").load(REPOSITORY / ".pre-commit-hooks.yaml")
    project.page("a.md", "[[Lost]]")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "reflect_build",
        *hook["entry"].split()[1:],
    ]
    done = subprocess.run([*command, "wiki/a.md"], cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, slashed(done.stdout).split(" ")[0]) == (1, "wiki/a.md:1:")
    assert "markdown_it" in done.stderr
    assert [name for name in ("mkdocs", "onnxruntime") if name in done.stderr] == []


def test_the_real_vaults_have_only_dead_links(project, shared_data):
    assert faults(project, "--wiki", shared_data / "vaults/contract/wiki", status=0) == []
    wiki = shared_data / "vaults/obsidian/wiki"
    named = {message.split("“")[1].split("”")[0] for *_, message in faults(project, "--wiki", wiki)}
    assert "Ridley Scott" in named
    assert not named & {name for path in wiki.rglob("*.*") for name in (path.stem, path.name)}


def test_a_repeated_check_reads_only_what_changed_and_finds_the_same(project, finding, monkeypatch):
    project.page("a.md", "---\ntitle: a: b\n---\n[[b#Here]] [[b#Later]] [[c]]")
    b = project.page("b.md", "# Here")
    project.page("open.md", "%% never closed")
    first = faults(project)
    assert [path for path, *_ in first] == ["a.md", "a.md", "a.md", "open.md"]
    project.run("check", str(b))
    read, read_bytes = [], type(b).read_bytes
    monkeypatch.setattr(type(b), "read_bytes", lambda at: read.append(at.name) or read_bytes(at))
    assert faults(project) == first
    assert {"a.md", "b.md", "open.md"} & set(read) == {"open.md"}

    rewrite(b, "Here", "Later on")
    project.page("c.md", "# New")
    again = faults(project)
    assert [message for *_, message in again if "b.md" in message] == [
        "b.md has no heading “Here”",
        "b.md has no heading “Later”",
    ]
    shutil.rmtree(project.root / ".reflect/cache")
    assert faults(project) == again
