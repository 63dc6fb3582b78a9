"""Who may approve, and how: a selection, the prompt, --yes and --commit."""

import json
import re
import sys

import pytest

from reflect_build import api
from tests.terminals import in_terminal

pytestmark = pytest.mark.slow

CLAIMS = (
    "Invoices are archived quarterly.",
    "The logo stays monochrome.",
    "Fonts are served locally.",
)
DEFECT = {"kind": "defect", "claim": "The deploy script skips the last host."}


def rulings(project, *arguments):
    return "".join(ruling["ruling"][0] for ruling in project.json("apply", *arguments)["rulings"])


@pytest.mark.parametrize(
    ("answer", "expected"),  # approved, struck, deferred, passed over
    [
        ("1", "app"),
        ("1,3", "apa"),
        ("1 and 3", "apa"),
        ("2-3", "paa"),
        ("2\x1f-\x1f3", "paa"),
        ("ALL", "aaa"),
        ("all but 2 and 3", "ass"),
        ("none", "sss"),
        ("recommended", "aaa"),
        ("1, strike 2, defer the rest", "asd"),
        ("strike 2; 1 and 3", "asa"),
    ],
)
def test_selections(project, answer, expected):
    project.offer(*CLAIMS)
    assert rulings(project, *answer.split(" ")) == expected


@pytest.mark.parametrize(
    "answer",
    ["4", "0", "3-1", "one", "but 2", "all but", "1 strike 1", "strike 2, all", "1, queue 9", ""],
)
def test_a_selection_that_cannot_be_read_changes_nothing(project, answer):
    project.offer(*CLAIMS)
    project.run("apply", answer, status=2)
    assert project.snapshot() == {}


def test_apply_needs_a_plan_of_this_wiki(project):
    assert "reflect-build sweep" in project.run("apply", "1", status=1).stderr
    project.offer(*CLAIMS, more=["--wiki", project.root / "notes"])
    assert "Pass that as --wiki" in project.run("apply", "1", status=1).stderr
    (project.root / ".reflect/state/plan.json").write_text("{")
    assert "plan.json: is damaged" in project.json("apply", "1", status=1)["error"]


@pytest.mark.parametrize(
    ("answer", "expected"), [("1", "aa"), ("1, strike 2", "as"), ("defer 2", "pd"), ("none", "ss")]
)
def test_a_defect_is_preselected_but_can_be_struck(project, answer, expected):
    project.offer(CLAIMS[0], DEFECT)
    assert rulings(project, answer) == expected
    project.run("apply", "1")
    assert (project.wiki / "developments/known-issues.md").exists() == (expected == "aa")


def test_only_queue_adds_to_the_ideas_list(project):
    project.offer(CLAIMS[0], DEFECT)
    assert "2. Fix “The deploy script" in project.run("apply", "all").stdout
    ideas = project.root / "IDEAS.md"
    assert not ideas.exists()
    for command in (("queue", "2"), ("queue", "2"), ("apply", "queue 1")):
        project.run(*command)
    assert re.fullmatch(
        r"# Ideas\n\n- \[ \] Fix “The deploy .*\n- \[ \] Invoices .*\n", ideas.read_text()
    )


def main_job(project, offers, *flags, status=0):
    t = project.transcript()
    for offer in offers:
        offer["evidence"] = [{"line": t.user(offer["claim"])}]
    project.install(t)
    flags = ("--reflector", "none", "--candidates", "-", "--all", "--no-critic", *flags)
    return project.run(*flags, stdin=json.dumps(offers), status=status).stdout


def test_without_a_terminal_nothing_is_written(project):
    preview = main_job(project, [{"kind": "knowledge", "claim": CLAIMS[0]}])
    assert project.snapshot() == {}
    assert (project.site / "index.html").exists()
    assert preview.startswith("Reflect — read 1 of 1 turn in session")
    assert f" 1 {CLAIMS[0]}\n   approve → concepts/" in preview


@pytest.mark.parametrize("standing", [False, True])
def test_yes_writes_only_within_its_bounds(project, standing):
    project.page("USER/Tools.md", "Use npm, not pnpm.\n")
    project.page("developments/plan.md", "Deploy on Mondays, not Fridays.\n")
    project.page("README.md", "Indent with tabs, not spaces.\n")
    project.page("concepts/Backups.md", "Backups are taken nightly and kept in cold storage.\n")
    (project.root / "CLAUDE.md").write_text("Run the tests before you commit.\n")
    (project.wiki / "syntheses").symlink_to(project.wiki / "USER")
    project.commit()
    waiting = [
        {"kind": "context", "claim": CLAIMS[1]},
        {"kind": "method", "claim": CLAIMS[2]},
        {"kind": "method", "claim": "Run the tests with the race detector before you commit."},
        {"kind": "knowledge", "claim": "Use pnpm, not npm."},
        {"kind": "knowledge", "claim": "Deploy on Fridays, not Mondays."},
        {"kind": "knowledge", "claim": "Indent with spaces, not tabs."},
        {"kind": "knowledge", "claim": "Nightly backups reach cold storage by noon."},
        dict(DEFECT),
    ]
    if standing:
        own = project.home / "config/reflect-build/settings.toml"
        own.parent.mkdir(parents=True)
        own.write_text("yes = true")
    report = main_job(
        project, [{"kind": "knowledge", "claim": CLAIMS[0]}, *waiting], *["--yes"][standing:]
    )
    assert report.count("waits for you") == len(waiting)
    project.git("add", "--all")
    answer, *pages = project.git("diff", "--cached", "--name-only").splitlines()
    assert answer.startswith(".reflect/decisions/")
    assert pages == [
        "wiki/.gitattributes",
        "wiki/concepts/Invoices Are Archived Quarterly.md",
        "wiki/index.md",
        "wiki/log.md",
    ]
    assert len(project.json("sweep")["horizon"]) == 1  # it was no review


def test_cross_lists_every_discard_and_never_writes_unasked(project):
    project.page("a.md", "\n\n".join(f"Rule {n} holds here." for n in range(12)))
    offers = [{"kind": "knowledge", "claim": f"Rule {n} holds here."} for n in range(13)]
    session = project.transcript().id
    main_job(project, offers, "--cross", session, "--yes", status=2)
    own = project.home / "config/reflect-build/settings.toml"
    own.parent.mkdir(parents=True)
    own.write_text("yes = true")
    before = project.snapshot()
    preview = main_job(project, offers, "--cross", session[:8])
    assert preview.count("already recorded: in a.md:") == 12
    assert project.snapshot() == before


def test_commit_takes_just_our_files(project):
    for name in ("user.name", "user.email"):
        project.git("config", name, "test@example.invalid")
    project.page("index.md", "# Index\n")
    project.commit()
    project.page("index.md", "# Index\n\nUnfinished.\n")
    (project.root / "staged.txt").write_text("Mine")
    project.git("add", "staged.txt")
    (candidate,) = project.offer(CLAIMS[0])
    assert "index.md: has uncommitted" in project.run("apply", "1", "--commit", status=1).stderr
    project.git("checkout", "wiki/index.md")
    project.run("apply", "1", "--commit")
    answer, *pages = project.git("show", "--name-only", "--format=").splitlines()
    assert answer.startswith(".reflect/decisions/")
    assert pages == [
        "wiki/.gitattributes",
        "wiki/index.md",
        "wiki/log.md",
        f"wiki/{candidate['destination']}",
    ]
    assert project.git("status", "--porcelain") == "A  staged.txt\n"


def at_the_prompt(project, *typed):
    t = project.transcript()
    offers = [{"kind": "context", "claim": c, "evidence": [{"line": t.user(c)}]} for c in CLAIMS]
    project.install(t)
    (project.home / "offers.json").write_text(json.dumps(offers))
    command = [sys.executable, "-m", "reflect_build", "--offline", "--reflector", "none"]
    command += ["--candidates", project.home / "offers.json"]
    return in_terminal(command, project.root, r"Approve which\? |Wording: ", typed)


def test_the_prompt_shows_a_diff_takes_new_wording_and_survives_a_typo(project):
    clear_line = "\x15"
    screen = at_the_prompt(
        project,
        "diff 2",
        "why 2",
        "7",
        "edit 3",
        f"{clear_line}Fonts ship with the app.",
        "1 and 3",
    )
    assert "+The logo stays monochrome." in screen
    assert "> owner: The logo stays monochrome." in screen
    assert "the preview has no item 7" in screen
    assert sorted(path.stem for path in project.wiki.glob("user/*")) == [
        "Fonts Ship with the App",
        "Invoices Are Archived Quarterly",
    ]
    assert "> Fonts are served locally." in project.read("user/Fonts Ship with the App.md")


def test_enter_at_the_prompt_decides_nothing(project):
    assert "Nothing was written" in at_the_prompt(project, "")
    assert project.snapshot() == {}


def test_the_python_api_runs_the_same_steps(project):
    t = project.transcript()
    t.user(CLAIMS[0])
    settings = api.load_settings(project.root, transcripts=[project.install(t)], reflector="none")
    library = api.read(settings)
    offer = json.dumps([{"kind": "context", "claim": CLAIMS[0], "evidence": [{"line": 1}]}])
    (candidate,) = api.sweep(settings, library, candidates=offer).candidates
    assert (candidate.n, candidate.status, candidate.claim) == (1, "proposed", CLAIMS[0])
    files = api.apply(settings, "1").files
    assert CLAIMS[0] in api.build_site(settings, library).read_text()
    assert api.undo(settings) == list(files)


@pytest.mark.parametrize("target", ["../CLAUDE.md", "user/Me.md"])
def test_yes_does_not_follow_a_linked_log_out_of_bounds(project, target):
    project.page("user/Me.md", "Mine.")
    guarded = project.page(target, "Mine.")
    (project.wiki / "log.md").symlink_to(target)
    assert "waits for you" in main_job(
        project, [{"kind": "knowledge", "claim": CLAIMS[0]}], "--yes"
    )
    assert guarded.read_text() == "Mine."


def test_yes_leaves_what_the_owner_deferred(project):
    offers = [{"kind": "knowledge", "claim": CLAIMS[0]}]
    main_job(project, offers)
    project.run("apply", "defer 1")
    assert "waits for you" in main_job(project, offers, "--yes")
    assert not project.wiki.exists()


def test_a_malformed_register_does_not_block_other_approvals(project):
    project.page("developments/known-issues.md", "## Open\n")
    _, defect = project.offer(CLAIMS[0], DEFECT)
    assert "needs `## Open` and then `## Closed`" in defect["reason"]
    assert rulings(project, "1") == "ap"
