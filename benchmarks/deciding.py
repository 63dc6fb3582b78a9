"""The commands that an owner waits for when deciding: the first preview, `apply` and `check`."""

import json
import sys
from typing import Any

from benchmarks import transcripts
from benchmarks.corpora import Corpora
from benchmarks.measure import BenchError, Figure, Run
from benchmarks.scene import Scene

SWEEP = ("sweep", "--all-projects")
SAMPLED_SESSIONS = 24
FINDINGS_APPLIED = 3
_FAULTS_ALLOWED = '"$@" > check.json || [ $? = 1 ]'  # the wiki has dead links


def first_preview(scene: Scene, corpora: Corpora, wiki_copies: int, runs: int) -> Figure:
    """With nothing cached, of each sample session that yields a proposal, in turn."""
    sessions, wiki = _yielding(scene, corpora), corpora.wiki(wiki_copies)
    done = []
    for n in range(runs):
        scene.reset().add_wiki(wiki)
        transcripts.add(sessions[n % len(sessions)], scene.projects)
        done.append(_previewed(scene))
    return Figure.of(done)


def applying(built: Scene, corpora: Corpora, runs: int) -> Figure:
    """Three findings, with the site that it refreshes. Each write is undone, to be made again."""
    for session in transcripts.new_sessions(corpora.shared, SAMPLED_SESSIONS, seed=1):
        transcripts.add(session, built.projects)
    built.ours("--all-projects")
    first, *chosen = _proposed(built)[: FINDINGS_APPLIED + 1]
    if len(chosen) < FINDINGS_APPLIED:
        raise BenchError(f"too few findings were proposed in {built.root}")
    built.ours("apply", first["id"])  # a wiki's first finding adds a tab, and so changes every page
    done = []
    for _ in range(runs):
        done.append(built.ours("apply", ",".join(each["id"] for each in chosen)))
        for each in chosen:
            page = built.root / "wiki" / each["route"]["destination"]
            if not page.exists() or each["id"] not in page.read_text("utf-8"):
                raise BenchError(f"apply did not write finding {each['id']} on {page}")
        built.ours("undo")
    return Figure.of(done)


def repeated_check(scene: Scene, runs: int) -> Figure:
    """The first run only fills the cache."""
    check = (sys.executable, "-m", "reflect_build", "check", "--json", "--root", str(scene.root))
    done, report = [], scene.root / "check.json"
    for _ in range(runs + 1):
        done.append(scene.run(("sh", "-c", _FAULTS_ALLOWED, "sh", *check), "reflect-build check"))
        if not json.loads(report.read_text("utf-8") or "{}").get("checked", {}).get("links"):
            raise BenchError(f"check followed no link in {scene.root}")
    report.unlink()
    return Figure.of(done[1:])


def _yielding(scene: Scene, corpora: Corpora) -> list[transcripts.NewSession]:
    sessions = transcripts.new_sessions(corpora.shared, SAMPLED_SESSIONS, seed=1)
    scene.reset()
    for session in sessions:
        transcripts.add(session, scene.projects)
    _previewed(scene, "--all")
    cited = {each["evidence"][0]["path"] for each in _proposed(scene)}
    return [each for each in sessions if cited & {str(scene.projects / name) for name in each}]


def _previewed(scene: Scene, *more: str) -> Run:
    run = scene.ours(*SWEEP, *more)
    if not _proposed(scene):
        raise BenchError(f"nothing was proposed in {scene.root}")
    if notes := [note for note in _plan(scene)["notes"] if "by words alone" in note]:
        raise BenchError(notes[0])
    return run


def _proposed(scene: Scene) -> list[Any]:
    return [each for each in _plan(scene)["candidates"] if each["status"] == "proposed"]


def _plan(scene: Scene) -> Any:
    return json.loads((scene.root / ".reflect/state/plan.json").read_bytes())
