"""One wiki with several branches, worktrees and people."""

import re
import shutil

import pytest

from reflect_build.settings.resolve import find_root
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.system.identity import git_author
from reflect_build.text.plain import fingerprint
from reflect_build.wiki.entries.provenance import written_findings
from reflect_build.wiki.vault import Wiki
from tests.transcripts import Transcript

pytestmark = pytest.mark.slow

TIDES = {"kind": "knowledge", "claim": "Spring tides lag the full moon by two days."}
BUOYS = {"kind": "knowledge", "claim": "Each buoy reports its battery level at noon."}
TABS, NO_TABS = "Always indent the makefiles with tabs.", "Never indent the makefiles with tabs."


@pytest.fixture
def be(project, monkeypatch):
    """Each person has their own identity, data folder and transcripts."""

    def become(name, address=None):
        project.git("config", "user.name", name)
        project.git("config", "user.email", address or f"{name[:3].lower()}@example.invalid")
        project.home = project.root.parent / "people" / name[:3].strip(" *")
        monkeypatch.setenv("XDG_DATA_HOME", str(project.home / "data"))
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(project.home / ".claude"))

    project.git("checkout", "-b", "trunk")
    project.commit()
    become("Ada Quill")
    return become


def said(project, offer, session="one"):
    offer = offer if isinstance(offer, dict) else {"claim": offer}
    transcript = project.transcript(f"{project.home.name} {session}")
    line = transcript.user(offer["claim"])
    transcript.say("Understood.")
    (candidate,) = project.sweep(transcript, offer | {"evidence": [{"line": line}]})
    return candidate


def findings(project):
    return written_findings(Wiki.of(project.settings()))


def is_reviewed(project, session="one"):
    name = project.transcript(f"{project.home.name} {session}").id
    return Decisions(project.settings()).reviewed(name) > 0


def text_below(folder):
    return "".join(p.read_text("utf-8", "replace") for p in folder.rglob("*") if p.is_file())


@pytest.mark.parametrize("join", ["merge", "rebase"])
def test_two_peoples_answers_merge_and_the_first_releases_file_is_left(project, be, join):
    (old := project.root / ".reflect/decisions.jsonl").parent.mkdir()
    old.write_bytes(b"")
    project.commit()
    for name, offer in (("Ada Quill", TIDES), ("Bo Reed", BUOYS)):
        be(name)
        project.git("checkout", "-b", name[:2], "trunk")
        said(project, offer)
        project.run("apply", "none")
        project.commit()
    project.git(join, "Ad")
    assert old.read_bytes() == b""
    assert "a teammate struck it" in said(project, TIDES, "two")["reason"]
    assert "you struck it" in said(project, BUOYS, "two")["reason"]


def test_one_plan_answered_on_two_branches_merges(project, be):
    project.offer(TIDES, BUOYS)
    for n in "12":
        project.git("checkout", "-b", f"work-{n}", "trunk")
        project.run("apply", f"strike {n}")
        project.commit()
    project.git("merge", "work-1")
    assert {c["status"] for c in project.offer(TIDES, BUOYS)} == {"discarded"}


@pytest.mark.parametrize("elsewhere", ["branch", "worktree"])
def test_strikes_and_reviews_hold_elsewhere_until_they_are_undone(project, be, elsewhere):
    main, tree = project.root, project.root.parent / "tree"
    project.git("worktree", "add", tree)
    project.git("checkout", "-b", "work")
    said(project, TIDES)
    project.run("apply", "strike 1")
    project.commit()
    assert "tides" not in text_below(project.home / "data/reflect-build/decisions").lower()

    def seen_from_elsewhere():
        project.git("checkout", "trunk")
        project.root = tree if elsewhere == "worktree" else main
        seen = is_reviewed(project), said(project, TIDES, "two")["status"]
        project.root = main
        return seen

    assert seen_from_elsewhere() == (True, "discarded")
    project.git("checkout", "work")
    project.run("undo")
    project.commit()
    assert seen_from_elsewhere() == (False, "proposed")


def test_an_answer_that_git_discarded_is_written_when_it_is_given_again(project, be):
    said(project, TIDES)
    for _ in range(2):
        project.git("clean", "-fd")
        assert not project.decisions()
        project.run("apply", "strike 1")
        assert project.decisions().count('"struck"') == 1


def test_a_strike_stays_in_its_repository(project, be):
    said(project, TIDES)
    project.run("apply", "none")
    project.root = project.root.parent / "another"
    project.root.mkdir()
    project.git("init")
    assert said(project, TIDES, "two")["status"] == "proposed"


def test_a_data_folder_that_cannot_be_written_only_warns(project, be):
    said(project, TIDES)
    (project.home / "data/reflect-build/decisions").write_text("In the way")
    assert "holds only on this branch" in project.run("apply", "none").stderr
    assert said(project, TIDES)["status"] == "discarded"


def test_a_teammate_reviews_passes_over_and_dislikes_only_for_themselves(project, be):
    numbers = {c["claim"]: c["n"] for c in project.offer(TIDES, TABS, BUOYS)}
    project.run("apply", f"strike {numbers[TABS]}")
    assert said(project, TABS)["status"] == "discarded"
    passed = fingerprint(TIDES["claim"])
    assert Decisions(project.settings()).about(passed).ruling == "passed"
    said(project, "Always sign the release tags.")
    project.run("apply", "none")
    assert is_reviewed(project)
    be("Ada Quill", "another-ada@example.invalid")
    shutil.rmtree(project.home / "data")
    assert not is_reviewed(project)
    assert Decisions(project.settings()).about(passed) is None
    assert [said(project, offer)["status"] for offer in (TIDES, TABS)] == ["proposed"] * 2


@pytest.mark.parametrize("mine", [TABS, NO_TABS])
def test_a_teammates_preference_is_not_mine(project, be, mine):
    hers = said(project, TABS)["destination"]
    project.run("apply", "1")
    assert said(project, mine, "two")["dedup"]["verdict"] != "new"
    page = project.read(hers)
    assert "**Personal to**: Ada Quill" in page
    assert "the owner's" not in page
    assert "Personal to Ada Quill: Always" in project.read("index.md")
    be("Bo Reed")
    candidate = said(project, mine)
    assert (candidate["dedup"]["verdict"], candidate["dedup"]["hits"]) == ("new", [])
    project.run("apply", "1")
    assert project.read(hers) == page
    me = git_author(project.root)
    theirs = {f.author.name: f.is_personal_to_another(me) for f in findings(project)}
    assert theirs == {"Ada Quill": True, "Bo Reed": False}
    assert said(project, mine)["dedup"]["verdict"] == "recorded"
    assert not project.json("check")["faults"]
    project.run("retract", candidate["id"])
    assert [f"user/{p.name}" for p in project.wiki.glob("user/*")] == [hers]
    assert "you struck it" in said(project, mine)["reason"]
    be("Ada Quill")
    assert said(project, TABS)["dedup"]["verdict"] == "recorded"


def test_a_taste_is_personal_on_any_page_and_a_fact_is_shared(project, be):
    taste = {"kind": "method", "claim": "I prefer to read the plan before any edit."}
    for n, offer in enumerate((taste, TIDES)):
        said(project, offer, str(n))
        project.run("apply", "1")
    be("Bo Reed")
    assert [said(project, o)["dedup"]["verdict"] for o in (taste, BUOYS)] == ["new", "new"]
    assert said(project, TIDES)["dedup"]["verdict"] in ("recorded", "recurred")
    assert {f.claim for f in findings(project) if f.is_personal_to_another(None)} == {
        taste["claim"]
    }


def test_a_teammates_block_leaves_the_rest_of_a_page_mine(project, be):
    project.page("user/Habits.md", f"# Habits\n\n{TABS}\n")
    assert said(project, NO_TABS)["destination"] == "user/Habits.md"
    project.run("apply", "1")
    be("Bo Reed")
    assert said(project, TABS)["dedup"]["verdict"] in ("recorded", "recurred")
    assert said(project, NO_TABS, "two")["dedup"]["hits"][0]["line"] == 3


def test_my_sessions_do_not_judge_a_teammates_preference(project, be):
    page = said(project, TABS)["destination"]
    project.run("apply", "1")
    signed = "with tabs.\n- **Prevents**: `correction: indent with tabs`\n\n## Related"
    project.page(page, project.read(page).replace("with tabs.\n\n## Related", signed))
    assert [fix["page"] for fix in project.json("outcomes")["fixes"]] == [page]
    be("Bo Reed")
    assert project.json("outcomes")["fixes"] == []


def test_a_taste_sharpens_no_shared_rule(project, be):
    (project.root / "CLAUDE.md").write_text("Run the harbour linter before each push.\n")
    rest = "the harbour linter before each push and merge."
    assert said(project, f"Run {rest}")["edit"] == "rule"
    assert said(project, f"I prefer to run {rest}", "two")["edit"] != "rule"


def test_the_site_says_whose_it_is_and_the_public_one_names_nobody(project, be):
    for claim, kind in (
        (TABS, "context"),
        ("I prefer to read the plan before any edit.", "method"),
        (TIDES["claim"], "knowledge"),
        ("The deploy script skips the last harbour.", "defect"),
    ):
        project.run("add", claim, "--kind", kind)
    assert {f.author.name for f in findings(project)} == {"Ada Quill"}
    assert "example.invalid" not in text_below(project.wiki) + project.decisions()
    project.run("site")
    assert "personal to Ada Quill" in text_below(project.site)
    project.run("site", "--public", "--out", public := project.root.parent / "public")
    published = text_below(public)
    assert "read the plan" in published
    assert "Quill" not in published
    assert git_author(project.root).key not in published


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Zoë O'Neil-李", "Zoë O'Neil-李"),
        ("Reed, Bo (ops) `x` <b>*[[y]]*", "Reed Bo ops x b y"),
        ("bo_reed@example.invalid", "bo_reed"),
        ("***", "someone"),
    ],
)
def test_any_name_reads_back_and_retracts(project, be, name, shown):
    be(name, "bo@example.invalid")
    for kind in ("context", "defect"):
        project.run("add", "I prefer short commit subjects.", "--kind", kind)
        (finding,) = findings(project)
        assert (finding.author.name, finding.is_note) == (shown, True)
        project.run("retract", finding.id)
        assert "Personal to" not in text_below(project.wiki)


@pytest.mark.parametrize("has_git", [True, False])
def test_with_no_identity_a_finding_names_nobody(project, monkeypatch, has_git):
    if not has_git:
        monkeypatch.setenv("PATH", "")
    project.run("add", TABS)
    (finding,) = findings(project)
    assert (finding.author, finding.is_personal) == (None, True)
    assert said(project, TABS)["dedup"]["verdict"] in ("recorded", "recurred")


def work_in(project, folder):
    transcript = Transcript(folder, str(folder))
    transcript.user("Mend the sluice.")
    transcript.say("Done.")
    project.install(transcript)
    return transcript.id


def listed(project, *flags):
    return {s["id"]: s["project"] for s in project.json("sessions", *flags)["sessions"]}


@pytest.mark.parametrize("below", ["", "app"])
@pytest.mark.parametrize("place", ["../beside", ".trees/nested", "app/.trees/nested"])
def test_worktrees_are_one_project_from_either_side(project, be, below, place):
    top, tree = project.root, (project.root / place).resolve()
    (top / "app").mkdir()
    (top / "app/reflect.toml").touch()
    project.commit()
    project.git("worktree", "add", tree)
    ours = dict.fromkeys((work_in(project, each / below) for each in (top, tree)), str(top / below))
    if below:
        work_in(project, tree / "other")
    for root in (tree, top):
        project.root = root / below
        assert listed(project) == ours
        assert all(session in project.run("search", "sluice", "--json").stdout for session in ours)
    project.git("worktree", "remove", "--force", tree)
    assert listed(project).items() >= ours.items()
    project.run("site")
    labels = re.findall(r'data-project="([^"]*)"', text_below(project.root / "reflect-site"))
    assert set(labels) == {project.root.name}


def test_a_wiki_that_is_a_submodule_is_not_the_project(project):
    project.page(".git", "gitdir: ../.git/modules/wiki\n")
    project.page("../.gitmodules", '[submodule "wiki"]\n\tpath = wiki\n')
    assert find_root(project.wiki / "concepts") == project.root.resolve()


def test_retracting_a_preference_leaves_a_teammates_same_one(project, be):
    for name in ("Ada Quill", "Bo Reed"):
        be(name)
        project.git("checkout", "-b", name[:2], "trunk")
        assert not said(project, TABS)["objection"]
        project.run("apply", "1", "--deliver", "wiki", "--commit")
    project.git("merge", "--no-edit", "Ad")
    project.run("retract", TABS)
    assert [finding.author.name for finding in findings(project)] == ["Ada Quill"]


def test_a_submodules_worktree_is_the_submodule(project, be):
    tree = project.root.parent / "tree"
    (project.root / ".git/modules").mkdir()
    project.git("clone", "--separate-git-dir=.git/modules/part", ".", "part")
    part = project.root = project.root / "part"
    project.git("config", "core.worktree", "../../../part")  # as `git submodule add` leaves it
    project.git("worktree", "add", tree)
    ours = dict.fromkeys((work_in(project, part), work_in(project, tree)), str(part))
    for project.root in (part, tree):
        assert listed(project) == ours


def test_excluding_a_project_excludes_its_worktrees(project, be):
    project.git("worktree", "add", tree := project.root.parent / "tree")
    session = work_in(project, tree)
    assert listed(project) == {session: str(project.root)}
    (project.root / "reflect.toml").write_text('exclude = ["*/shop"]')
    assert listed(project, "--all-projects") == {}


def test_forget_reaches_every_worktree_and_the_own_reviews(project, be):
    main, tree = project.root, project.root.parent / "tree"
    project.git("worktree", "add", tree)
    project.root = tree
    session = said(project, TIDES)["evidence"][0]["session"]
    project.run("apply", "none")
    project.root = main
    assert is_reviewed(project)
    project.run("forget", session)
    assert not is_reviewed(project)
    kept = text_below(tree / ".reflect") + text_below(project.home / "data")
    assert session not in kept
    assert "full moon" not in kept
    assert said(project, TIDES, "two")["status"] == "discarded"
