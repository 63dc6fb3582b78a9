"""Two branches that each wrote to the wiki, joined by real git."""

import itertools
import random
import re
import shutil
import subprocess

import pytest

from reflect_build.records.findings import Candidate, Evidence, Route
from reflect_build.text.plain import fingerprint
from reflect_build.wiki.writing.edits import editing
from tests.conftest import REPOSITORY
from tests.test_routing import ENTRY, REGISTER

pytestmark = pytest.mark.slow

HOW = pytest.mark.parametrize("how", ["merge", "rebase"])
ENDINGS = pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
CLAIM = "Invoices are archived quarterly."
MARKED = "<<<<<<< HEAD\n{}\n=======\nRefunds take a week.\n>>>>>>> other\n"
FOLDERS = ("concepts", "tools", "user", "syntheses", "developments")
PAGE = "---\nupdated: 2026-01-01\n---\n\n# Pay\n\nOrders are paid by card.\n"
ISSUE = ENTRY.split("\n")[0].removeprefix("### ")


@pytest.fixture
def team(project, monkeypatch):
    return Team(project, monkeypatch)


class Team:
    def __init__(self, project, monkeypatch):
        self.project, self._monkeypatch, self._numbers = project, monkeypatch, itertools.count(1)
        self.claims = []
        project.git("checkout", "-b", "base")
        self.on_day(0)

    def on_day(self, day):
        self._monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_790_000_000 + day * 86_400))

    def write(self, page, edit="create", claim=None, line=None, **fields):
        """A finding, with no sweep. Each says something new, in a session of its own."""
        n = next(self._numbers)
        self.claims.append(claim := claim or f"Harbour {n} shuts its gates.")
        evidence = Evidence(
            path=f"s{n}.jsonl", session=f"s{n}", line=1, speaker="owner", quote=claim
        )
        fields |= {"id": fingerprint(claim), "claim": claim, "title": claim, "tier": "high"}
        candidate = Candidate(kind="context", origin="", score=1, evidence=(evidence,), **fields)
        route = Route(destination=page.format(n), edit=edit, line=line, rule="test")
        with editing(self.project.settings()) as (_, edits, _):
            edits.add(candidate, route, None)

    def answer(self, *offers, way="wiki"):
        talk = self.project.transcript(f"talk{next(self._numbers)}")
        cited = [offer | {"evidence": [{"line": talk.user(offer["claim"])}]} for offer in offers]
        self.project.sweep(talk, *cited)
        self.project.run("apply", "all", "--deliver", way)

    def diverge(self, ours, theirs=None, days_apart=0):
        """Each step is a commit."""
        self.project.commit()
        for day, (branch, steps) in enumerate((("theirs", theirs or ours), ("ours", ours))):
            self.on_day(day * days_apart)
            self.project.git("checkout", "-b", branch, "base")
            for step in steps:
                step()
                self.project.commit()

    def attempt(self, *arguments):
        git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        command = [*git, "-c", "core.editor=:", *arguments]
        return subprocess.run(command, cwd=self.project.root, capture_output=True).returncode == 0

    def join(self, how):
        return self.attempt(how, "theirs")

    def join_and_repair(self, how):
        is_done = self.join(how)
        assert not is_done
        for _ in range(3):
            if not is_done:
                self.project.run("check", status=1)
                assert self.project.json("check", "--repair")["repaired"]
                self.project.git("add", "--all")
                is_done = self.attempt(how, "--continue")
        assert is_done

    def assert_whole(self, *names):
        """Each entry of either branch is there once, unbroken and in its own section."""
        for name in names:
            merged = entries(self.project.read(name))
            for tip in ("theirs", "ORIG_HEAD"):
                shown = self.project.git("show", f"{tip}:wiki/{name}")
                assert all(merged.count(entry) == 1 for entry in entries(shown)), merged
        self.project.run("check")


def entries(text):
    found, section = [], ""
    for block in re.split(r"(?m)^(?=#|- \[\[)", text):
        section = block.split("\n")[0] if re.match(r"## \D\D", block) else section
        found.append((section, block.strip()))
    return found


def start(project, how):
    if how == "short groups":
        groups = (f"\n## {folder.title()}\n- About {folder}.\n" for folder in FOLDERS)
        project.page("index.md", f"# Index\n{''.join(groups)}")
    elif how == "init":
        project.run("init")
    elif how == "first release":
        shutil.copytree(REPOSITORY / "tests/frozen/first-release/shop/wiki", project.wiki)
    elif how == "own index":
        project.page("index.md", "# Index\r\n\r\n## Concepts\r\n\r\nAll about tides.\r\n")
        project.page("log.md", "# Log\r\n\r\nNewest last.")


@HOW
@pytest.mark.parametrize("wiki", ["none", "init", "first release", "own index", "short groups"])
@pytest.mark.parametrize("seed", range(2))
def test_pages_and_issues_from_two_branches_merge_clean(team, project, how, wiki, seed):
    start(project, wiki)
    choose = random.Random(f"{how} {wiki} {seed}")

    def answer():
        for folder in choose.choices((*FOLDERS, "register"), k=choose.randint(1, 3)):
            page = (REGISTER, "register") if folder == "register" else (f"{folder}/Page {{}}.md",)
            team.write(*page)

    first = [lambda: team.write(REGISTER, "register"), lambda: team.write("tools/Tool {}.md")]
    team.diverge([*choose.sample(first, 2), answer, answer], days_apart=seed % 2)
    assert team.join(how)
    team.assert_whole("index.md", "log.md", REGISTER)
    if wiki == "own index":
        assert not re.search(rb"(?<!\r)\n", (project.wiki / "log.md").read_bytes())


@HOW
def test_two_answered_sweeps_merge_clean(team, project, how):
    def answer(claim, defect):
        team.answer({"claim": claim}, {"kind": "defect", "claim": defect})

    team.diverge(
        [lambda: answer(CLAIM, "The deploy script skips the last host.")],
        [lambda: answer("The logo stays monochrome.", "The formatter hook mangles tabs.")],
    )
    assert team.join(how)
    team.assert_whole("index.md", "log.md", REGISTER)


SHARING_A_PAGE = {
    "an old page": [
        {"kind": "knowledge", "claim": f"Pay {what}."}
        for what in ("slips go out by post", "orders need a card", "runs happen on Fridays")
    ],
    "a new page": [
        {"title": "House style", "claim": claim}
        for claim in (CLAIM, "The logo stays monochrome.", "Refunds take a week.")
    ],
    "one finding": [{"claim": CLAIM}] * 3,
}


@HOW
@pytest.mark.parametrize("offers", SHARING_A_PAGE.values(), ids=SHARING_A_PAGE)
def test_a_page_that_an_unmerged_branch_wrote_on_is_left_to_it(team, project, how, offers):
    project.page("concepts/Pay.md", PAGE)
    project.commit()
    for n, offer in enumerate(offers):
        team.on_day(n)
        project.git("checkout", "-b", f"b{n}", "base")
        team.answer(offer)
        project.commit()
    assert team.attempt(how, "b0")
    assert team.attempt(how, "b1")
    assert project.json("check")["checked"]["findings"] == 3
    for claim in {offer["claim"] for offer in offers}:
        project.run("retract", claim)
    assert project.json("check")["checked"]["findings"] == 0


def test_what_an_unmerged_branch_has_is_not_recommended_again(team, project):
    offer = {"kind": "knowledge", "claim": CLAIM}
    team.diverge([lambda: project.page("a.md", "A")], [lambda: team.answer(offer)])
    talk = project.transcript("again")
    (again,) = project.sweep(talk, offer | {"evidence": [{"line": talk.user(CLAIM)}]})
    assert "not merged yet has it in concepts/" in again["objection"]
    assert project.json("apply", "ok")["written"] == []


def test_a_branch_that_was_squashed_holds_no_page(team, project):
    first, second, _ = SHARING_A_PAGE["an old page"]
    project.page("concepts/Pay.md", PAGE)
    team.diverge([lambda: project.page("a.md", "A")], [lambda: team.answer(first)])
    assert team.attempt("merge", "--squash", "theirs")
    project.commit()
    team.answer(second)
    assert project.read("concepts/Pay.md").count("**Written**") == 2


@pytest.mark.parametrize(
    ("style", "wiki"),
    [("diff3", "none"), ("diff3", "init"), ("zdiff3", "init"), ("diff3", "first release")],
)
def test_what_another_conflict_style_doubles_is_repaired(team, project, style, wiki):
    start(project, wiki)
    project.git("config", "merge.conflictStyle", style)
    steps = [lambda f=f: team.write(f"{f}/Page {{}}.md") for f in ("tools", "user")]
    team.diverge([*steps, lambda: team.write(REGISTER, "register")])
    assert team.join("merge")
    if wiki != "init":
        assert "as a merge may leave it" in project.run("check", status=1).stdout
        project.run("check", "--repair")
    team.assert_whole("index.md", "log.md", REGISTER)


@HOW
@ENDINGS
@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_additions_to_one_page_are_repaired(team, project, how, newline, style):
    project.git("config", "merge.conflictStyle", style)
    page = project.page("concepts/Pay.md", PAGE.replace("\n", newline))
    steps = [lambda e=e: team.write("concepts/Pay.md", e) for e in ("conflict", "append")]
    team.diverge(steps)
    team.join_and_repair(how)
    team.assert_whole("concepts/Pay.md", "log.md")
    assert page.read_bytes().startswith(PAGE.replace("\n", newline).encode())
    assert set(re.findall(r"\r?\n", page.read_bytes().decode())) == {newline}


@HOW
def test_a_page_that_both_made_becomes_one(team, project, how):
    steps = [lambda e=e: team.write("concepts/Gates.md", e) for e in ("create", "append")]
    team.diverge(steps, days_apart=1)
    team.join_and_repair(how)
    text = project.read("concepts/Gates.md")
    assert re.findall(r"(?m)^(?:created|updated): .*-(\d\d)", text) == ["21", "22"]
    assert len(re.findall(r'"session:s\d"', text)) == 2
    assert project.json("check")["checked"]["findings"] == 4
    assert project.read("index.md").count("[[Gates]]") == 1
    for claim in team.claims:
        project.run("retract", claim)
        assert not any(claim in page.read_text() for page in project.wiki.glob("concepts/*"))


def test_a_finding_that_both_approved_stands_once_with_all_its_evidence(team, project):
    team.diverge([lambda: team.write("user/Invoices.md", claim=CLAIM)], days_apart=1)
    team.join_and_repair("merge")
    text = project.read("user/Invoices.md")
    assert (text.count("**Written**"), text.count("**Evidence**")) == (1, 2)


def test_a_lesson_that_two_clones_delivered_stands_once(team, project):
    def answer():
        team.answer({"kind": "knowledge", "claim": CLAIM}, way="recall")

    def hide_theirs():  # as one that has not been fetched
        project.git("tag", "theirs", "theirs")
        project.git("branch", "-D", "theirs")
        answer()

    team.diverge([hide_theirs], [answer], days_apart=1)
    team.join_and_repair("merge")
    (page,) = project.wiki.glob("concepts/*")
    assert [page.read_text().count(f"**{n}**") for n in ("Deliver", "Evidence")] == [1, 2]


def test_steps_from_both_branches_are_numbered_in_turn(team, project):
    page = "syntheses/notes-convention-review.md"
    team.diverge([lambda: team.write(page, "step", convention="review")], days_apart=1)
    team.join_and_repair("merge")
    assert re.findall(r"## Step (\d)", project.read(page)) == ["1", "2"]


@HOW
@ENDINGS
@pytest.mark.parametrize("line", [3, 4], ids=["the same rule", "the next rule"])
def test_rules_that_both_sharpened_are_repaired(team, project, how, newline, line):
    rules = project.page("../CLAUDE.md", "# Rules\n\n- Be brief.\n- Test.\n".replace("\n", newline))
    ours, theirs = ([lambda n=n: team.write("../CLAUDE.md", "rule", line=n)] * 2 for n in (3, line))
    team.diverge(ours, theirs)
    team.join_and_repair(how)
    text = rules.read_bytes().decode()
    assert all(text.count(claim) == 1 for claim in team.claims)
    bare = re.sub(r" Harbour .*?\)", "", text)
    assert bare == "# Rules\n\n- Be brief.\n- Test.\n".replace("\n", newline)


@HOW
@pytest.mark.parametrize("rules", [None, "# Rules\n", "# Rules\r\n\r\n- Be brief.\r\n"])
def test_a_line_in_a_rule_file_from_each_branch_is_repaired(team, project, how, rules):
    if rules:
        project.page("../AGENTS.md", rules)
    claims = [CLAIM, "The logo stays monochrome.", "Refunds take a week.", "Deploys need a tag."]
    steps = [lambda c=c: team.answer({"kind": "knowledge", "claim": c}, way="rule") for c in claims]
    team.diverge(steps[:2], steps[2:])
    team.join_and_repair(how)
    for file in project.root.glob("*.md"):
        text = file.read_text()
        assert sorted(re.findall(r"(?m)^- (?!Be brief)(.*)", text)) == sorted(claims)
        assert ".\n\n- " not in text


def test_a_rule_that_the_owner_added_is_left_to_them(team, project):
    rules = project.page("../AGENTS.md", "# Rules\n\n- Be brief.\n")
    ours = [lambda: team.answer({"kind": "knowledge", "claim": CLAIM}, way="rule")]
    team.diverge(ours, [edit(rules, "brief.\n", "brief.\n- Ask first.\n")])
    assert not team.join("merge")
    (fault,) = project.json("check", "--repair", status=1)["faults"]
    assert (fault["path"], fault["line"]) == (str(rules.resolve()), 4)


@HOW
def test_delivered_issues_stay_whole(team, project, how):
    claims = ("The `make deploy` script skips a host.", "Tabs are mangled by `make deploy`.")
    team.diverge(
        *([lambda c=c: team.answer({"kind": "defect", "claim": c}, way="recall")] for c in claims)
    )
    assert team.join(how)
    assert project.read(REGISTER).count("**Triggers**") == 2
    team.assert_whole(REGISTER)


@HOW
@pytest.mark.parametrize("days_apart", [0, 1])
def test_an_issue_that_both_saw_keeps_both_sightings(team, project, how, days_apart):
    project.run("init")
    team.diverge([lambda: team.write(REGISTER, "register", claim=CLAIM)], days_apart=days_apart)
    assert team.join(how)
    assert project.read(REGISTER).count(f"**Symptom**: {CLAIM}") == 2
    assert project.json("check")["checked"]["findings"] == 2
    project.run("retract", CLAIM)
    assert CLAIM not in project.read(REGISTER)


def register(project):
    others = "".join(
        f"### [2026-08-0{n}] job {n} — it hangs (minor)\n- Seen {n}.\n\n" for n in "123"
    )
    project.page(REGISTER, f"# Issues\n\n## Open\n\n{ENTRY.strip()}\n\n{others}## Closed\n")


@HOW
@pytest.mark.parametrize("other", ["register", "close"])
def test_an_issue_closed_on_one_branch_ends_closed_and_once(team, project, how, other):
    register(project)
    ours, theirs = ([lambda e=e: team.write(REGISTER, e, issue=ISSUE)] for e in ("close", other))
    team.diverge(ours, theirs)
    assert team.join(how)
    project.run("check", status=1)
    project.run("check", "--repair")
    text = project.read(REGISTER)
    assert text.count(ISSUE) == 1
    assert text.index(ISSUE) > text.index("## Closed")
    assert all(claim in text for claim in team.claims)


def edit(page, old, new):
    return lambda: page.write_text(page.read_text().replace(old, new, 1), newline="\n")


@pytest.mark.parametrize("change", ["their prose", "our claim", "more prose", "a retraction"])
def test_the_owners_edits_are_never_merged_for_them(team, project, change):
    page = project.page("concepts/Pay.md", PAGE)
    team.write("concepts/Pay.md", "append", claim=CLAIM)

    def append():
        team.write("concepts/Pay.md", "append")

    ours, theirs = {
        "their prose": [edit(page, "card", how) for how in ("cash", "cheque")],
        "our claim": [edit(page, f"\n{CLAIM}", f"\nThey are {how}.") for how in ("kept", "burnt")],
        "more prose": [append, lambda: page.write_text(f"{page.read_text()}\nAsk first.\n")],
        "a retraction": [append, lambda: project.run("retract", CLAIM)],
    }[change]
    team.diverge([ours], [theirs])
    assert not team.join("merge")
    before = page.read_bytes()
    assert project.json("check", "--repair", status=1)["repaired"] == []
    assert page.read_bytes() == before


def test_branches_that_the_first_release_wrote_are_repaired(team, project):
    start(project, "first release")
    decisions = project.root / ".reflect/decisions.jsonl"
    decisions.parent.mkdir()
    decisions.write_text("")

    def as_it_wrote():
        team.write("concepts/Page {}.md")
        team.write(REGISTER, "register")
        (project.wiki / ".gitattributes").unlink()
        for page in project.wiki.rglob("*.md"):
            page.write_text(re.sub(r"- \*\*Entry.*\n|\n(?:<!--.*\n)+", "", page.read_text()))
        decisions.write_text(f'{{"event":"review","run":"run-{len(team.claims)}"}}\n')

    team.diverge([as_it_wrote])
    team.join_and_repair("merge")
    team.assert_whole("index.md", "log.md", REGISTER)
    assert re.findall(r"run-\d|<", decisions.read_text()) == ["run-4", "run-2"]


def test_ideas_from_both_branches_are_repaired(team, project):
    def queue(claim):
        project.offer(claim)
        project.run("apply", "queue 1")

    project.run("init")
    team.diverge([lambda: queue(CLAIM)], [lambda: queue("The logo stays monochrome.")])
    team.join_and_repair("merge")
    assert (project.root / "IDEAS.md").read_text().count("\n- [ ] ") == 2


def test_a_repair_is_undone(team, project):
    page = project.page("concepts/Pay.md", PAGE)
    team.diverge([lambda: team.write("concepts/Pay.md", "append")])
    assert not team.join("merge")
    before = page.read_bytes()
    project.run("check", "--repair")
    project.run("undo")
    assert page.read_bytes() == before


def test_a_conflict_in_a_code_block_is_told_from_an_example(team, project):
    page = project.page("Git.md", f"```\n{MARKED.format('Mine.')}```\n\nRun:\n\n```sh\nmake\n```\n")
    project.run("check")
    team.diverge([edit(page, "make", "just")], [edit(page, "make", "task")])
    assert not team.join("merge")
    assert [fault["line"] for fault in project.json("check", status=1)["faults"]] == [12]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (MARKED.format("Mine."), [1]),
        (f"\ufeff{MARKED.format('Mine.')}".replace("\n", "\r\n").encode("utf-16-le"), [1]),
        (f"Title\n=======\n\n{MARKED.format('Mine.')}" * 2, [4, 12]),
        (MARKED.format("Mine.\n||||||| base\nOld."), [1]),
        (MARKED.format("```") + MARKED.format("Mine."), [1, 6]),
        (re.sub(r"([<=>]){7}", lambda m: m[1] * 12, MARKED.format("Mine.")), [1]),
        ("Mine.\n<<<<<<< HEAD\n", [2]),
        ("Mine.\n>>>>>>> other\n", [2]),
        ("Title\n=======\n\n`<<<<<<< HEAD` opens one.\n\n    <<<<<<< HEAD\n", []),
        (f"~~~~diff\n```\n{MARKED.format('Mine.')}```\n~~~~\n", []),
    ],
)
def test_markers_are_reported_by_line(project, text, lines):
    project.page("Page.md", text)
    faults = project.json("check", status=int(bool(lines)))["faults"]
    assert [fault["line"] for fault in faults] == lines


@pytest.mark.parametrize("name", ["concepts/Bills.md", "../CLAUDE.md", "../docs/BILLS.md"])
def test_text_in_a_conflict_is_not_recorded(project, name):
    prevents = "- **Prevents**: `error: no bill`, since 2026-01-01"
    project.page("index.md", "# Index\n")
    for text, is_recorded in (("{}\n", True), (MARKED, False)):
        project.page(name, text.format(f"{CLAIM}\n\n{prevents}"))
        project.commit()
        assert (project.offer(CLAIM)[0]["dedup"]["verdict"] != "new") == is_recorded
        assert bool(project.json("outcomes")["fixes"]) == (is_recorded and "docs" not in name)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("index.md", ("apply", "1")),
        ("index.md", ("init",)),
        ("log.md", ("add", "The logo stays monochrome.")),
        ("log.md", ("retract", "Harbour")),
        (REGISTER, ("add", "The formatter hook mangles tabs.", "--kind", "defect")),
        ("../IDEAS.md", ("apply", "queue 1")),
    ],
)
def test_nothing_is_written_to_a_file_with_a_conflict(team, project, name, command):
    team.write("concepts/Gates.md")
    page = project.page(name, MARKED.format("- Mine."))
    project.offer(CLAIM)
    before = project.snapshot(), page.read_bytes()
    said = project.run(*command, status=1).output
    assert page.name in said
    assert "merge conflict" in said
    assert (project.snapshot(), page.read_bytes()) == before


@pytest.mark.parametrize("claim", [">>>>>>> other ends a conflict.", "<<<<<<< HEAD opens one."])
def test_a_claim_is_never_a_marker(project, claim):
    project.run("add", claim)
    project.run("check")


def test_the_owners_attributes_stay_and_prevail(team, project):
    own = b"*.png binary\r\nlog.md merge=mine\r\ndevelopments/* -merge"
    (project.root / "reflect.toml").write_text('[layout]\nindex = "../All [my] pages.md"\n')
    attributes = project.page(".gitattributes", own)
    team.write("concepts/Gates.md")
    once = attributes.read_bytes()
    team.write("concepts/Locks.md")
    assert attributes.read_bytes() == once
    assert once.endswith(own)
    files = ("All [my] pages.md", "wiki/log.md", f"wiki/{REGISTER}", "wiki/concepts/Gates.md")
    answers = project.git("check-attr", "merge", *files).splitlines()
    assert [line.split()[-1] for line in answers] == ["union", "mine", "unset", "unspecified"]
