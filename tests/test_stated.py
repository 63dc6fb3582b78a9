"""The signatures that `prevents` reads out of a rule's own words."""

import pytest

pytestmark = pytest.mark.slow

CHECKLIST = """\
# Shop

## Before you push

CI fails without these:

```sh
just lint   # quick
just test
git push
```

## Style
- Format dates as in `docs/style.md`.
"""


def suggested(project, rules, line):
    (project.root / "AGENTS.md").write_text(rules)
    t = project.transcript("checkout")
    t.user("Carry on with the checkout.")
    t.edit("cart.py")
    t.bash("uv run pytest -q tests/test_cart.py && git commit -am one && git push")
    project.install(t)
    return {
        each["signature"]: each["before"]["hit"]
        for each in project.json("prevents", f"AGENTS.md:{line}")["suggestions"]
    }


@pytest.mark.parametrize("line", [3, 5])
def test_a_heading_or_a_lead_in_stands_for_the_commands_under_it(project, line):
    assert suggested(project, CHECKLIST, line) == {
        "before git push: just lint": 1,
        "before git push: just test or pytest": 0,
    }


@pytest.mark.parametrize("line", [13, 14])
def test_a_moment_does_not_reach_the_next_section(project, line):
    assert suggested(project, CHECKLIST, line) == {}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Run the tests before each commit.", ["before git commit: pytest"]),
        ("Before opening a PR, run `npm run build`.", ["before gh pr create: npm run build"]),
        ("Before committing run `mypy src` or `tox`.", ["before git commit: mypy or tox"]),
        ("Never hand-edit `gen/` or `yarn.lock`.", ["edit: gen/, yarn.lock"]),
        ("Ask before you commit.", []),
        ("Read `docs/checklist.md` before committing.", []),
        ("There is no need to run `make test` before a commit.", []),
        ("Do not change `schema.sql` without a migration.", []),
        ("Do not change `Cart`.", []),
    ],
)
def test_only_what_the_words_spell_out_is_suggested_as_a_guard(project, rule, expected):
    found = suggested(project, f"- {rule}\n", 1)
    assert [each for each in found if not each.startswith("correction")] == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Never run `git stash` unless I ask.", []),
        ("Don't use `git push` on main.", []),
        ("On main, never run `git push`.", []),
        ("Never run `go test` with `-race`.", []),
        ("Never use `sed` to edit files.", []),
        ("Don't modify `README.md` in bugfix PRs.", []),
        ("Never use `any`.", []),
        ("Do not use `export default`.", []),
        ("Update the test plan before committing.", []),
        ("Add tests before committing.", []),
        ("Before committing, check the latest information.", []),
        ("If the schema changed, run `make test` before committing.", []),
        ("Run the tests after each change, and ask me before you push.", []),
        ("Run the tests often; squash before pushing.", []),
        ("Never run `git stash`, as it is shared when I use worktrees.", ["command: git stash"]),
        ("In this repo, never run `make clean` directly.", ["command: make clean"]),
        ("Do not use `pip` to install packages.", ["command: pip"]),
        (
            "Never use `enum`. Do not use `pytest` in CI. Never use `git merge`.",
            ["command: git merge"],
        ),
        ("Do not edit `gen/` by hand; if it is stale, run the script.", ["edit: gen/"]),
        (
            "Do NOT use `--no-verify`.",
            ["command: git commit --no-verify", "command: git push --no-verify"],
        ),
        ("Don't forget to run `go vet` before pushing.", ["before git push: go vet"]),
        ("All tests must pass before you commit.", ["before git commit: pytest"]),
        ("Lint and test before committing.", ["before git commit: pytest"]),
        ("Run `tox` before a commit; if it fails, fix it.", ["before git commit: tox"]),
    ],
)
def test_a_rule_with_a_condition_or_of_another_subject_spells_out_nothing(project, rule, expected):
    found = suggested(project, f"- {rule}\n", 1)
    assert [each for each in found if not each.startswith("correction")] == expected


def test_a_condition_in_a_heading_holds_for_the_rules_under_it(project):
    found = suggested(project, "## When a release is under way\n- Never run `git push`.\n", 2)
    assert "command: git push" not in found
