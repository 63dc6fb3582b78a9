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
    t.edit(f"{t.cwd}/cart.py")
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
