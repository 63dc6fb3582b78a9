"""A damaged cache costs only time. Damaged state is named and kept. A live file is read so far."""

import errno
import json
import random
import re
import sys

import pytest

from tests.faults import Faults, checkpoint, files_in

pytestmark = pytest.mark.slow

CLAIM = "Use pnpm for installs."


def garbled(content):
    chance, damaged = random.Random(len(content)), bytearray(content)
    for _ in range(1 + len(content) // 300):
        damaged[chance.randrange(len(content))] ^= 1 + chance.randrange(255)
    return bytes(damaged)


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: content[: len(content) // 2].ljust(len(content), b"\0"),
    "garbled": garbled,
    "reworded": lambda content: content.replace(b"pnpm", b"yarn")[:-1] + b"?",
}


@pytest.fixture
def t(project, monkeypatch):
    project.page("tools/pnpm.md", "We install every package with pnpm. See [[index]].\n")
    project.page("index.md", "- [[pnpm]]\n")
    t = project.transcript()
    t.user(CLAIM)
    t.fail("pytest", "bash: pytest: command not found")
    t.bash("uv run pytest")
    project.install(t)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(t.now.timestamp()) + 60))
    monkeypatch.setattr("reflect_build.records.clock.new_run_id", lambda moment: "run-1")
    return t


def every_result(project):
    offers = json.dumps([{"kind": "context", "claim": CLAIM, "evidence": [{"line": 1}]}])
    results = (
        project.json("sweep", "--candidates", "-", stdin=offers),
        *map(project.json, ("sessions", "outcomes", "check", "site")),
        project.json("search", "pnpm"),
        {name: file for name, file in files_in(project.site).items() if name.endswith(".html")},
    )
    return re.sub(r"nonce\w+", "", str(results)).split(", ")


def test_a_damaged_cache_changes_no_result(project, t, embedder):
    clean = every_result(project)
    cache = project.root / ".reflect/cache"
    restore = checkpoint(cache)
    for name, damage in DAMAGE.items():
        files = [path for path in cache.rglob("*") if path.is_file()]
        assert len(files) >= 4
        for path in files:
            path.write_bytes(damage(path.read_bytes()))
        assert every_result(project) == clean, name
        restore()


@pytest.mark.parametrize("damage", ["cut short", "zeroed", "garbled"])
def test_a_damaged_plan_is_named_and_kept(project, t, damage):
    project.run("sweep")
    plan = project.root / ".reflect/state/plan.json"
    plan.write_bytes(damaged := DAMAGE[damage](plan.read_bytes()))
    before = project.snapshot()
    assert f"{plan}: is damaged" in project.run("apply", "1", status=1).stderr
    assert project.snapshot() == before
    project.run("site")
    project.run("sweep")
    assert [path.read_bytes() for path in plan.parent.glob("plan.damaged*")] == [damaged]
    assert project.json("apply", "1")["written"]


def test_a_later_versions_plan_is_not_taken_for_damage_or_overwritten(project, t):
    project.run("sweep")
    plan = project.root / ".reflect/state/plan.json"
    plan.write_text(later := '{"format": 2, "candidates": "elsewhere"}')
    assert "newer reflect-build" in project.run("apply", "1", status=1).stderr
    project.run("sweep")
    assert [path.read_text() for path in plan.parent.glob("plan.newer*")] == [later]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_digest_with_no_transcript_is_named_and_kept(project, t, damage):
    project.run("site")
    project.install(t).unlink()
    (digest,) = project.home.rglob("history/*.gz")
    digest.write_bytes(damaged := DAMAGE[damage](digest.read_bytes()))
    assert "this digest is damaged" in project.run("site").stderr
    assert [path.read_bytes() for path in digest.parent.glob("*.damaged-*")] == [damaged]
    assert project.json("sessions")["sessions"] == []


def test_a_build_that_fails_leaves_pages_whole_and_the_next_mends_it(project, t):
    project.run("site")
    old = files_in(project.site)
    (project.wiki / "tools/pnpm.md").rename(project.wiki / "tools/yarn.md")
    project.page("index.md", "- [[yarn]]\n")
    restore, full = checkpoint(project.root), OSError(errno.ENOSPC, "No space left")
    restore()  # copying changes the files' times, and so the work to be done
    with Faults(sys.maxsize, full).active() as clean:
        project.run("site")
    new = files_in(project.site)
    pages = [name for name in (*old, *new) if name.endswith(".html")]
    # The very last write only notes how the site was built, and may fail unremarked.
    for operation, which in (("write", 0), ("write", -2), ("unlink", 0), ("replace", -3)):
        doomed = [n for n, call in enumerate(clean.calls) if call == operation][which]
        restore()
        with Faults(doomed, full, lasting=True).active() as faults:
            assert "No space left" in project.run("site", status=1).stderr
        assert faults.struck == operation
        left = files_in(project.site)
        allowed = (old, new) if "replace" in faults.calls[:doomed] else (old,)
        assert all(left.get(name) in [site.get(name) for site in allowed] for name in pages)
        project.run("site")
        assert files_in(project.site) == new


def test_a_transcript_caught_at_any_point_ends_with_the_same_account(project, t):
    whole = t.text().encode()
    expected = project.json("show", t.id)
    project.run("forget", t.id)
    path, outputs = project.install(t), []
    for size in [*range(0, len(whole), 150), len(whole) - 1]:
        path.write_bytes(whole[:size])
        project.run("sweep")
        outputs.append(project.json("sessions")["totals"]["tokens"]["output"])
    path.write_bytes(whole)
    assert outputs == sorted(outputs)
    assert project.json("show", t.id) == expected


def test_a_session_that_goes_on_after_its_preview_can_be_approved(project, t):
    project.run("sweep")
    t.user("And another thing")
    project.install(t).write_text(t.text()[:-30])
    assert project.json("apply", "1")["written"]
    assert project.json("check")["faults"] == []
    project.install(t)
    assert [each["session"] for each in project.json("sweep")["horizon"]] == [t.id]
