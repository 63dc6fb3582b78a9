"""Proposals to move a lesson up a way, and to move or prune a rule that is idle or stale."""

import pytest

from tests.hooking import Agent
from tests.test_fixes import (
    FIXED,
    approve_at_the_fix,
    corrected,
    does_other_work,
    obeys,
    session,
    stumbles,
    the_fix,
)
from tests.test_reach import KEY, PREVENTS, WORDS, connect, lesson, on

pytestmark = pytest.mark.slow

PNPM = f"- Use pnpm, not npm.\n  - **Prevents**: `correction: use pnpm, not npm`, since {on(0)}\n"
SEEDS = "Run `scripts/seed.sh` before the tests."


def moves(project, *flags, status="proposed"):
    found = project.json("sweep", *flags)["candidates"]
    return [c for c in found if c["move"] and c["status"] == status]


def way_of(candidate):
    return candidate["move"]["was"], candidate["delivery"]["way"]


def write(project, files, day):
    for name, text in files.items():
        (file := project.root / name).parent.mkdir(parents=True, exist_ok=True)
        file.unlink() if text is None else file.write_text(text)
    project.commit("--date", on(day))


def rules(project):
    return (project.root / "CLAUDE.md").read_text()


def test_what_came_back_undelivered_is_not_blamed_and_is_delivered_in_one_write(project):
    lesson(project)
    session(project, 1, stumbles)
    (item,) = moves(project)
    assert (item["n"], item["dedup"]["verdict"], way_of(item)) == (
        1,
        "recurred",
        ("wiki", "recall"),
    )
    assert "never delivered" in item["reason"]
    assert "did not hold" not in project.run("sweep", "--verbose").output
    before = project.snapshot()
    project.run("apply", "1")
    assert project.read("tools/uv.md").count("**Deliver**: recall") == 1
    assert moves(project, "--since", "2020-01-01") == []
    project.run("undo")
    assert project.snapshot() == before


def test_recall_that_is_not_connected_asks_only_for_that(project):
    lesson(project, "recall", triggers="prompt: checkout")
    session(project, 1, stumbles)
    first = project.json("sweep")["candidates"][0]
    assert first["move"] is None
    assert first["reason"].endswith("not connected: reflect-build connect")
    assert "did not hold" not in project.run("apply", "1").output


def test_a_finding_climbs_from_the_wiki_to_a_guard_one_recurrence_at_a_time(project, monkeypatch):
    session(project, -2, corrected)
    approve_at_the_fix(project, monkeypatch, "--deliver", "wiki")
    connect(project, 0)
    for day, ways in ((1, ("wiki", "recall")), (3, ("recall", "rule")), (5, ("rule", "guard"))):
        session(project, day, lambda t: t.bash("npm ci", "added 3 packages"))
        (item,) = moves(project)
        assert way_of(item) == ways
        with monkeypatch.context() as patch:
            patch.setenv("SOURCE_DATE_EPOCH", str(int(FIXED.timestamp()) + (day + 1) * 86_400))
            project.run("apply", item["id"])
        project.run("check")
    assert Agent(project).decision("npm ci") == "deny"
    assert not (project.root / "CLAUDE.md").exists()


def test_a_rule_that_the_sessions_agent_does_not_load_goes_where_it_does(project):
    write(project, {"GEMINI.md": f"# Rules\n\n- {WORDS}\n"}, 0)
    project.run("prevents", "GEMINI.md:3", "error: pytest: command not found")
    session(project, 1, stumbles)
    (item,) = moves(project)
    assert "GEMINI.md is not loaded by Claude Code" in item["reason"]
    project.run("apply", item["id"])
    assert WORDS in rules(project)
    assert WORDS in (project.root / "GEMINI.md").read_text()


@pytest.mark.parametrize(("fires", "why"), [(True, "recall brought"), (False, "did not fire")])
def test_recall_that_was_not_enough_proposes_a_rule(project, fires, why):
    lesson(project, "recall", triggers="prompt: checkout")
    connect(project, 0)
    later, _ = session(project, 1, stumbles)
    Agent(project, session=later.id).prompt("The checkout" if fires else "Hello")
    (item,) = moves(project)
    assert (way_of(item), item["move"]["lesson"]) == (("recall", "rule"), KEY)
    assert why in item["reason"]
    assert f"+ CLAUDE.md: - {WORDS}" in project.run("sweep").output
    project.run("apply", "1")
    assert WORDS in rules(project)
    assert "**Deliver**: recall" not in project.read("tools/uv.md")
    assert the_fix(project)["next_way"] is None


def test_a_hit_from_before_its_delivery_moves_nothing(project):
    lesson(project, "recall", day=2, triggers="prompt: checkout")
    connect(project, 0)
    session(project, 1, stumbles)
    assert moves(project) == []


def test_a_broken_rule_proposes_the_guard_that_follows_from_it(project):
    write(project, {"CLAUDE.md": f"{PNPM}- {WORDS}\n  {PREVENTS}"}, 0)
    session(project, 1, corrected)
    session(project, 2, stumbles)  # no guard can know an error in advance
    (item,) = moves(project)
    assert way_of(item) == ("rule", "guard")
    assert "`command: npm` would have stopped 1 call" in item["delivery"]["replay"]
    project.run("apply", item["id"])
    assert PNPM in rules(project)
    assert Agent(project).connected().decision("npm ci") == "deny"


def test_a_rule_with_no_signature_that_had_to_be_said_again_proposes_its_guard(project):
    write(project, {"CLAUDE.md": "- Use pnpm, not npm.\n"}, 0)
    later, _ = session(project, 1, lambda t: t.reject("npm ci", "Use pnpm, not npm."))
    (item,) = moves(project)
    assert (way_of(item), item["evidence"][0]["session"]) == (("rule", "guard"), later.id)


def test_yes_notes_the_recurrence_and_leaves_the_move_to_the_owner(project):
    lesson(project)
    session(project, 1, stumbles)
    for _ in range(2):
        project.run("--yes")
    assert "came up again" in project.read("tools/uv.md")
    assert "Deliver" not in project.read("tools/uv.md")
    (item,) = moves(project)
    assert (item["edit"], item["evidence"][0]["speaker"]) == ("move", "tool")
    project.run("apply", item["id"])
    assert "already" in project.run("apply", item["id"]).output
    assert project.read("tools/uv.md").count("**Deliver**: recall") == 1


def test_a_struck_move_stays_struck_through_another_recurrence(project):
    lesson(project)
    session(project, 1, stumbles)
    project.run("apply", "strike", moves(project)[0]["id"])
    session(project, 2, stumbles)
    assert moves(project) == []
    assert "struck" in moves(project, status="discarded")[0]["reason"]


def test_rules_whose_files_are_gone_are_pruned_one_answer_at_a_time(project):
    text = f"# Rules\n\n- {SEEDS}\n- Be brief.\n- Check it with `make smoke`.\n"
    files = {"scripts/seed.sh": "echo\n", "Makefile": "all:\n\ttrue\nsmoke: all\n\ttrue\n"}
    write(project, {"CLAUDE.md": text, **files}, 0)
    session(project, 1, obeys)
    assert moves(project) == []
    write(project, {"scripts/seed.sh": None, "Makefile": "all:\n\ttrue\n"}, 2)
    project.run("--yes")
    assert rules(project) == text
    first, second = moves(project)
    assert (first["evidence"][0]["line"], first["recommendation"]) == (3, "defer")
    assert first["move"]["diff"] == [f"- CLAUDE.md: - {SEEDS}"]
    assert "`make smoke` is gone, since commit" in second["reason"]
    assert SEEDS in project.run("why", "1").output
    project.run("apply", first["id"])
    project.run("apply", second["id"])
    assert rules(project) == "# Rules\n\n- Be brief.\n"
    project.run("check")
    project.run("undo")
    assert "make smoke" in rules(project)
    project.run("apply", "strike", second["id"])
    assert moves(project) == []


@pytest.mark.parametrize(
    ("rule", "then", "status"),
    [
        ("Read `docs/never-was.md` first.", {}, None),
        ("Run `shellcheck` and `/opt/scripts/seed.sh` on `~/scripts/seed.sh`.", {}, None),
        ("Keep `scripts/*.sh` short.", {}, None),
        ("Name scripts plainly, e.g. `scripts/seed.sh`.", {}, None),
        ("Do not recreate `scripts/seed.sh`.", {}, None),
        (SEEDS, {".gitignore": "scripts/\n"}, None),
        (SEEDS, {"api/scripts/seed.sh": "other\n"}, None),
        (SEEDS, {"tools/fill.sh": "echo seeds\n"}, "seen"),
        (f"{SEEDS} Keep the tests fast.", {}, "seen"),
        ("Run `scripts/seed.sh` and `pytest`.", {}, "seen"),
        ("Never use `scripts/seed.sh`.", {}, "seen"),
        ("Keep fixtures small (see `scripts/seed.sh`).", {}, "seen"),
        ("Run `scripts/seed.sh && pytest`.", {}, "seen"),
        ("Before `scripts/seed.sh`:\n\n- Stop the shop.", {}, None),
        (f"{SEEDS}\n  - It takes a minute.", {}, "discarded"),
        ("Run `bash ./scripts/seed.sh --all` first.", {}, "proposed"),
    ],
)
def test_only_a_rule_that_is_wholly_about_what_is_gone_is_proposed(project, rule, then, status):
    write(project, {"CLAUDE.md": f"- {rule}\n", "scripts/seed.sh": "echo seeds\n"}, 0)
    write(project, {"scripts/seed.sh": None, **then}, 1)
    session(project, 2, obeys)
    found = [c["status"] for c in project.json("sweep")["candidates"] if c["move"]]
    assert found == [status] * bool(status)


@pytest.mark.parametrize(
    ("rule", "is_gone"),
    [
        ("Keep `cart/totals.py` pure.", True),
        ("Keep `totals.py` pure.", False),
        ("Check it with `npm run smoke`.", True),
        ("Check it with `npm run lint`.", False),
        ("Check it with `npm run never`.", False),
    ],
)
def test_a_short_path_or_a_task_is_gone_only_if_git_knew_it(project, rule, is_gone):
    tasks = '{"scripts": {\n"lint": "a"%s}}\n'
    files = {"src/cart/totals.py": "pass\n", "package.json": tasks % ',\n"smoke": "b"'}
    write(project, {"CLAUDE.md": f"- {rule}\n", **files}, 0)
    write(project, {"src/cart/totals.py": None, "package.json": tasks % ""}, 1)
    assert len(moves(project)) == is_gone


@pytest.mark.parametrize(
    ("rule", "file"),
    [("Keep `gen/api.ts` fresh.", "web/gen/api.ts"), ("Check it with `make smoke`.", "Makefile")],
)
def test_what_git_now_ignores_is_not_gone(project, rule, file):
    write(project, {"CLAUDE.md": f"- {rule}\n", file: "smoke:\n\ttrue\n"}, 0)
    write(project, {file: None, ".gitignore": f"/{file}\n"}, 1)
    assert moves(project) == []


def test_a_package_that_became_a_module_is_not_gone(project):
    write(project, {"CLAUDE.md": "- Take dates from `lib/util`.\n", "lib/util/a.py": "a = 1\n"}, 0)
    write(project, {"lib/util/a.py": None, "lib/util.py": "import datetime\n"}, 1)
    (project.root / "lib/util").rmdir()
    assert moves(project) == []


def test_moves_take_only_the_room_that_findings_leave(project):
    names = [f"scripts/job{n}.sh" for n in range(4)]
    text = "".join(f"- Run `{name}` daily.\n" for name in names)
    write(project, {"CLAUDE.md": text} | {name: name for name in names}, 0)
    write(project, dict.fromkeys(names), 1)
    claims = ("Refunds take a week.", "Labels are A6.", "The shop is in Leeds.", "Prices omit VAT.")
    proposed = [
        c
        for c in project.offer(*claims, more=("--reflector", "builtin"))
        if c["status"] == "proposed"
    ]
    assert [bool(c["move"]) for c in proposed] == [False] * 4 + [True]
    assert (len(moves(project)), len(moves(project, "--all"))) == (2, 4)


def test_a_rule_whose_subject_never_came_up_moves_to_recall_and_is_still_watched(project):
    plan = "Run `terraform plan` before `terraform apply`."
    watched = {
        plan: "before terraform apply: terraform plan",
        "Never run `git push --force`.": "command: git push --force",
        "Never use `sudo`.": "command: sudo",
        "Do not edit `vendor/`.": "edit: vendor/",
    }
    others = ["When editing `ios/`, keep Swift 5.", "In `api/**`: use types.", "Be brief."]
    write(project, {"CLAUDE.md": "".join(f"- {rule}\n" for rule in (*watched, *others))}, -30)
    for line, signature in enumerate(watched.values(), 1):
        project.run("prevents", f"CLAUDE.md:{line}", signature)
    for day in range(-19, 0):
        session(project, day, does_other_work)
    assert moves(project, "--all") == []
    session(project, 0, lambda t: t.edit("api/cart.py"))
    first, second = moves(project, "--all")
    assert (first["move"]["words"], way_of(first)) == (plan, ("rule", "recall"))
    assert "0 of 20 sessions" in first["reason"]
    assert second["move"]["words"] == others[0]
    project.run("apply", "1,2")
    assert "terraform" not in rules(project)
    assert (
        "Swift"
        in Agent(project).connected().call("Read", file_path="ios/App.swift")["additionalContext"]
    )
    assert len(project.json("outcomes")["fixes"]) == 4
    project.run("check")
