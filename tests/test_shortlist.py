"""A large wiki is searched by meaning with little of it parsed or embedded."""

import shutil
from itertools import product
from random import Random

import pytest

from reflect_build.llm import embedder as embedding
from reflect_build.llm.embedder import Embedder
from reflect_build.sweep.review.plans import load_plan
from reflect_build.wiki import shortlist
from reflect_build.wiki.shortlist import Shortlist

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("embedder")]

CLAIM = "Uploaded images are deleted after thirty days."
REWORDED = "Submitted photos get removed a month later."
THINGS = ["ferry", "crane", "buoy", "pilot", "tug", "dredger", "lighthouse", "quay", "barge", "net"]
DEEDS = ["is painted", "is inspected", "is insured", "is moved", "is counted", "is leased"]
TIMES = ["in spring", "after thirty storms", "on calm days", "at dawn", "before the regatta"]


@pytest.fixture
def harbour(project):
    for n, (thing, deed, time) in enumerate(product(THINGS, DEEDS, TIMES)):
        project.page(f"notes/{n}.md", f"# Note {n}\n\nThe {thing} {deed} {time}.\n")
    return project


def counted(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


def found(project, claim=CLAIM, **options):
    dedup = project.offer(claim, **options)[0]["dedup"]
    return dedup["verdict"], [(hit["page"], hit["line"]) for hit in dedup["hits"]]


def test_a_paraphrase_with_no_word_in_common_is_found_far_down_a_page(harbour, monkeypatch):
    parsed = counted(monkeypatch, shortlist, "passages_of")
    embedded = counted(monkeypatch, Embedder, "_embedded")
    harbour.page("z.md", "The harbour office opens at nine.\n\n" * 20 + REWORDED)
    assert found(harbour) == ("unresolved", [("z.md", 41)])
    assert 0 < len(parsed) < 40
    assert 0 < len(embedded) < 40


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"---\ntitle: Z\n---\n\n- One thing.\n- {CLAIM}\n- Another.", 6),
        (f"# Z\r\n\r\nFirst.\r\n\r\n{CLAIM}\r\n", 5),
        (f"| Rule | Who |\n| --- | --- |\n| Be brief | all |\n| {CLAIM} | ops |", 4),
        (f"```\nfirst line\n{CLAIM}\nlast line\n```", 3),
        (f"> First.\n>\n> {CLAIM}", 3),
        (f"This was settled in\n2019. {CLAIM}", 1),
        ("Uploaded images are\ndeleted after\nthirty days.", 1),
        (" ".join([*(f"The {a} {b}." for a, b in product(THINGS, DEEDS)), CLAIM]), 1),
    ],
)
def test_the_same_sentence_is_found_however_it_is_laid_out(harbour, text, line):
    harbour.page("z.md", text)
    verdict, hits = found(harbour)
    assert (verdict, hits[0]) == ("recorded", ("z.md", line))


@pytest.mark.parametrize("letters", ["潮汐港湾渡轮码头灯塔浮标驳船锚链", "бвгджзклмнпрстфх"])
def test_a_script_that_the_model_cannot_spell_is_found_by_its_words(project, letters):
    space = " " * letters.islower()
    for n in range(200):
        words = ("".join(Random(n * 9 + k).sample(letters, 8)) for k in range(3))
        extra = f"{chr(0x9000 + n)}{chr(0x9100 + n)}" * (not space)
        page = project.page(f"{n}.md", f"{space.join(words)}{extra}.")
    verdict, hits = found(project, page.read_text("utf-8"))
    assert (verdict, hits[0]) == ("recorded", ("199.md", 1))


def test_what_is_cached_changes_no_verdict(harbour):
    harbour.page("z.md", REWORDED)
    found(harbour, "The tug is repainted each spring.")
    after_others = harbour.offer(CLAIM)[0]["dedup"]["hits"]
    assert after_others == harbour.offer(CLAIM)[0]["dedup"]["hits"] != []
    shutil.rmtree(harbour.root / ".reflect/cache")
    assert harbour.offer(CLAIM)[0]["dedup"]["hits"] == after_others


def test_a_waiting_proposal_loads_no_model_until_a_file_changes(harbour, monkeypatch):
    loads = counted(monkeypatch, embedding, "_load")
    assert (found(harbour), found(harbour), len(loads)) == (("new", []), ("new", []), 1)
    for name in ("notes/7.md", "added.md", "../CLAUDE.md"):
        page = harbour.page(name, REWORDED)
        assert found(harbour) == ("unresolved", [(name, 1)])
        page.unlink()
        assert found(harbour) == ("new", [])


def test_a_long_page_is_parsed_once_and_its_old_words_leave_the_cache(project, monkeypatch):
    parsed = counted(monkeypatch, shortlist, "passages_of")
    filler = "The harbour office opens at nine.\n\n" * 200
    project.page("z.md", filler + REWORDED)
    found(project, "The tug is repainted each spring.")
    assert (found(project), len(parsed)) == (("unresolved", [("z.md", 401)]), 1)
    project.page("z.md", filler)
    assert found(project) == ("new", [])
    files = (project.root / ".reflect/cache").glob("*.sqlite")
    assert REWORDED.encode() not in b"".join(file.read_bytes() for file in files)


def test_a_model_that_has_gone_is_missed_whatever_is_cached(project, monkeypatch, tmp_path):
    paths = Embedder(offline=True, announce=print)._fetch()
    copies = [str(shutil.copy(path, tmp_path)) for path in paths]
    monkeypatch.setattr(Embedder, "_fetch", lambda _: copies)
    project.page("z.md", REWORDED)
    assert found(project)[0] == "unresolved"
    (tmp_path / "tokenizer.json").write_text("damaged")
    assert found(project)[0] == "new"
    assert "could not be loaded" in load_plan(project.settings()).notes[-1]


def test_a_failed_control_is_not_kept(project, monkeypatch):
    project.page("a.md", "Harbours have tides.")
    with monkeypatch.context() as patch:
        patch.setattr(Shortlist, "finds", lambda *_: False)
        assert found(project) == ("unresolved", [])
    assert found(project) == ("new", [])


def test_no_secret_on_a_page_reaches_the_cache(project):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    project.page("a.md", f"{REWORDED} The token is {secret}." + "\n\nMind the gap." * 400)
    assert found(project)[0] == "unresolved"
    files = (project.root / ".reflect/cache").glob("*.sqlite")
    assert secret.encode() not in b"".join(file.read_bytes() for file in files)


@pytest.mark.parametrize(
    "opening", ["ghp_" + "aB3dE5gH7j" * 4, "&eacute;t&eacute;", "# Te**st**ing"]
)
def test_the_control_passes_on_a_page_that_does_not_read_as_it_is_written(project, opening):
    project.page("a.md", f"---\ntags: [x]\n---\n{opening}\n")
    assert found(project) == ("new", [])


def test_the_control_fails_if_the_ranking_has_lost_a_page(project, monkeypatch):
    project.page("a.md", "Harbours have tides.")
    monkeypatch.setattr(shortlist, "_paragraphs", lambda *_: ())
    assert found(project) == ("unresolved", [])


@pytest.mark.parametrize(
    "layout", ["## Retention\n{}", "Images\n===\n{}", "{}\n```\nrm images\n```"]
)
def test_a_heading_or_code_beside_a_paraphrase_does_not_take_its_place(project, layout):
    project.page("z.md", layout.format(REWORDED))
    assert found(project)[0] == "unresolved"
