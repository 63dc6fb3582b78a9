"""Past a limit, input is refused by name, in a child that has little memory to spare."""

import gzip
import sys
from pathlib import Path

import pytest

from reflect_build.agents import jsonl
from reflect_build.agents.jsonl import LONGEST_LINE, numbered_lines
from tests.faults import in_a_child
from tests.stores import Store

pytestmark = pytest.mark.slow

SPARE_BYTES = 100_000_000  # less than one line over the limit
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
MERGE_BOMB = "a0: &a0 {k: v}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}\n" for n in range(1, 12)
)


@pytest.fixture
def capped(project):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a limit on address space")
    import resource

    def run(*arguments, status=0):
        def work():
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            limit = pages * resource.getpagesize() + SPARE_BYTES
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))  # a hang fails instead of waiting
            return project.json(*arguments, status=status)

        return in_a_child(work)

    project.offer("Use pnpm for installs.")  # so that libraries are loaded before the cap
    return run


def with_a_hole(path, before, size, after=b""):
    """A sparse file, which takes no time to write."""
    with path.open("wb") as file:
        file.write(before)
        file.seek(size, 1)
        file.write(after)
    return path


def said(document):
    return [(d["path"], d["line"], d["message"]) for d in document["diagnostics"]]


def test_a_line_over_the_limit_costs_only_that_line(project, capped):
    t = project.transcript()
    t.user("one")
    t.user("two")
    one, two = t.text().encode().splitlines(keepends=True)
    path = with_a_hole(project.install(t), one, LONGEST_LINE, b"\n" + two)
    document = capped("show", t.id)
    assert [(turn["line"], turn["text"]) for turn in document["turns"]] == [(1, "one"), (3, "two")]
    assert said(document) == [(str(path), 2, "line skipped: it is over 128 MB")]


def test_a_line_with_a_large_image_is_read(project):
    t = project.transcript()
    image = {"type": "image", "source": {"type": "base64", "data": "A" * 40_000_000}}
    t.user([image, {"type": "text", "text": "Match this design"}])
    project.install(t)
    assert "Match this design" in project.json("show", t.id)["turns"][0]["text"]


@pytest.mark.parametrize("form", ["utf-8", "utf-16", "gz"])
def test_lines_either_side_of_each_boundary(tmp_path, monkeypatch, form):
    monkeypatch.setattr(jsonl, "_PIECE", 8)
    monkeypatch.setattr(jsonl, "LONGEST_LINE", 24)
    lines = ["\n", *("x" * size + "\n" for size in range(40)), "y" * 16]
    text, path = "".join(lines), tmp_path / f"log.{form}"
    path.write_bytes(gzip.compress(text.encode()) if form == "gz" else text.encode(form))
    expected = [line.encode() if len(line) <= 24 else b"(too long)\n" for line in lines]
    assert list(numbered_lines(path)) == list(enumerate(expected, 1))


@pytest.mark.parametrize(
    ("name", "opening", "command", "status"),
    [
        ("wiki/big.md", b"# Big\n", ["check"], 1),
        ("wiki/log.md", b"# Log\n", ["apply", "1"], 1),
        ("reflect.toml", b"", ["sessions"], 1),
        ("offers.json", b"[", ["sweep", "--candidates", "FILE"], 1),
        ("day.json", b'{"buckets": ', ["sessions", "--events", "FILE"], 0),
        ("beliefs.yaml", b"beliefs:\n", ["outcomes", "--events", "FILE"], 0),
        ("session-1.json", b'{"sessionId": "a", ', ["sessions", "--transcripts", "FILE"], 1),
    ],
)
def test_a_file_over_its_limit(project, capped, name, opening, command, status):
    project.wiki.mkdir()
    path = with_a_hole(project.root / name, opening, LONGEST_LINE, b"}")
    document = capped(*(path if word == "FILE" else word for word in command), status=status)
    assert any(file == str(path) and "it is over" in why for file, _, why in said(document))


@pytest.mark.parametrize("bomb", [BOMB, MERGE_BOMB], ids=["lists", "merges"])
def test_yaml_aliases_cannot_multiply(project, capped, bomb):
    page = project.page("bomb.md", f"---\n{bomb}---\n")
    store = Store(project).write("beliefs.yaml", f"{bomb}beliefs: [{{id: *a11, claim: *a11}}]")
    theme = project.root / "mkdocs.yml"
    theme.write_text(
        f"{bomb}plugins: [reflect-build]\nextra: {{a: *a11}}\ntheme: {{features: *a11}}"
    )
    for path, command, status in (
        (page, ["check"], 1),
        (store, ["outcomes", "--events", store], 0),
        (theme, ["site"], 1),
    ):
        refusals = said(capped(*command, status=status))
        assert any(file == str(path) and "aliases expand" in why for file, _, why in refusals)


def test_deep_nesting_is_cut_or_skipped(project):
    t = project.transcript()
    t.user("Go")
    t.call("Deep", {"query": "600"})
    t.call("Deeper", {"query": "100000"})
    t.user("Still here")
    text = t.text()
    for depth in (600, 100_000):
        text = text.replace(f'"{depth}"', "[" * depth + "]" * depth)
    (path := project.install(t)).write_text(text)
    document = project.json("show", t.id)
    assert [turn["text"] for turn in document["turns"]] == ["Go", "Still here"]
    assert said(document) == [(str(path), 4, "line skipped: nested too deeply")]
    (hit,) = project.json("search", "nested", "--in", "sessions")["hits"]
    assert hit["line"] == 2


@pytest.mark.parametrize(
    ("name", "opening", "command"),
    [
        ("reflect.toml", "allow = ", ["sessions"]),
        ("offers.json", "", ["sweep", "--candidates", "FILE"]),
        ("day.json", '{"buckets": {}, "a": ', ["sessions", "--events", "FILE"]),
        ("beliefs.yaml", "beliefs: ", ["outcomes", "--events", "FILE"]),
        (".reflect/state/plan.json", '{"a": ', ["apply", "1"]),
        (".reflect/state/journal.json", '{"a": ', ["undo"]),
        (".reflect/decisions.jsonl", '{"a": ', ["sweep"]),
    ],
)
def test_deep_nesting_in_any_other_file(project, name, opening, command):
    (path := project.root / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(opening + "[" * 100_000)
    words = (path if word == "FILE" else word for word in command)
    document = project.json(*words, status=0 if "--events" in command else 1)
    assert any(
        f"{file}".startswith(str(path)) and "nested" in why for file, _, why in said(document)
    )
