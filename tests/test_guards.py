"""What each kind of guard refuses, in one call and over a session."""

import pytest

from reflect_build.delivery.guards import Act, Guard, steps_in
from reflect_build.records.fixes import Signature
from reflect_build.text.globs import is_covered

ROOT = "/work/shop"


def breach(written, *acts):
    """The part of the last call that is refused, if any is."""
    guard, owes = Guard(str(Signature.parse(written))), False
    for act in acts:
        refused = []
        for step in steps_in(act):
            refused += [step.typed] * guard.refuses(step, owes)
            owes = guard.owes_after_step(step, owes)
    return next(iter(refused), "")


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("*.lock", "web/yarn.lock", "web/lock.py"),
        ("vendor", "lib/vendor/a/b.go", "vendors/b.go"),
        ("vendor/", "vendor/b.go", "my-vendor/b.go"),
        ("src/gen/**", "src/gen/a/b.py", "lib/src/gen/b.py"),
        ("src/*.py", "src/a.py", "src/deep/a.py"),
        ("src/**/*.pb.go", "src/a.pb.go", "src/a.go"),
        ("/setup.py", "setup.py", "docs/setup.py"),
        ("./db/schema.sql", "db/schema.sql", "db/schema.sql.md"),
        ("db\\migrations", "db/migrations/1.sql", "migrations/1.sql"),
        ("app/[id].tsx", "app/[id].tsx", "app/home.tsx"),
    ],
)
def test_a_path_pattern_reads_as_in_gitignore(pattern, covered, free):
    assert is_covered(covered, pattern)
    assert not is_covered(free, pattern)


@pytest.mark.parametrize(
    "act",
    [
        Act(edited=(f"{ROOT}/README.md", f"{ROOT}/gen/api.py")),
        Act(edited=("api.py",), cwd=f"{ROOT}/gen"),
        Act(edited=(f"{ROOT}/src/../gen/api.py",)),
        Act("sed -i 's/a b/c/' gen/api.py"),
        Act("sed -i '' -e s/a/b/ gen/api.py"),
        Act("perl -pi -e 's/a/b/' ./gen/api.py"),
        Act("cat > gen/api.py <<EOF\nx\nEOF"),
        Act('echo x >>"gen/my api.py"'),
        Act("cd gen && sudo rm api.py"),
        Act("git mv gen/api.py src/"),
        Act("(cd /tmp && ls); touch gen/a"),
        Act("(cd web && ls) && (cd gen && (touch a))"),
        Act('touch "$PWD/gen/a"'),
        Act("make schema | tee gen/api.py"),
        Act(f"cp /tmp/api.py {ROOT}/gen/"),
    ],
)
def test_an_edit_guard_sees_the_usual_ways_to_change_a_file(act):
    assert breach("edit: *.lock, gen/", act._replace(root=ROOT))


@pytest.mark.parametrize(
    "act",
    [
        Act(edited=("/work/shop-old/gen/api.py", "../other/gen/api.py")),
        Act("sed -n 1,9p gen/api.py > /tmp/out 2>&1"),
        Act("cp gen/api.py /tmp/"),
        Act("grep '> gen/api.py' notes.txt"),
        Act('git commit -m "rm gen/api.py"'),
        Act("cd /tmp && rm -r gen"),
        Act("cd $(mktemp -d) && touch gen/a"),
        Act("git rm --cached gen/api.py"),
        Act("(cd gen && ls) && touch a"),
    ],
)
def test_an_edit_guard_lets_reading_and_other_places_be(act):
    assert not breach("edit: gen/", act._replace(root=ROOT))


def test_an_edit_guard_places_windows_paths():
    act = Act(edited=("C:\\shop\\gen\\api.py",), root="C:\\shop")
    assert breach("edit: gen/", act) == "gen/api.py"


@pytest.mark.parametrize(
    ("calls", "is_refused"),
    [
        (["git commit -m x"], False),  # no edit was seen, so nothing is known to be due
        (["EDIT", "git commit -m x"], True),
        (["EDIT", "git -C . commit -am x"], True),
        (["EDIT", "git status"], False),
        (["EDIT", "uv run pytest -q | tail", "git commit -m x"], False),
        (["EDIT", ".venv/bin/python -m pytest && git commit -m x"], False),
        (["EDIT", "git commit -m x && pytest"], True),
        (["EDIT", "make test-all", "git commit -m x"], False),
        (["EDIT", "make lint", "git commit -m x"], True),
        (["EDIT", "pip install pytest", 'git commit -m "fix; pytest passes"'], True),
        (["EDIT", "pytest", "EDIT", "git commit -m x"], True),
        (["pytest", "sed -i s/a/b/ cart.py", "git commit -m x"], True),
        (["EDIT", "pytest > log.txt", "rm log.txt", "git commit -m x"], False),
        (["pytest", "cat > /tmp/message <<EOF\nx\nEOF", "git commit -F /tmp/message"], False),
    ],
)
def test_a_check_must_have_run_since_the_last_edit(calls, is_refused):
    acts = (
        Act(edited=("cart.py",), root=ROOT) if call == "EDIT" else Act(call, root=ROOT)
        for call in calls
    )
    assert bool(breach("before git commit: pytest or make test*", *acts)) == is_refused


def test_a_command_guard_names_the_step_that_it_refuses():
    written = "command in git, gh: git push --force"
    assert breach(written, Act("make && git push origin --force")) == ("git push origin --force")
    assert not breach(written, Act("git push --force-with-lease"))


@pytest.mark.parametrize("written", ["before git commit:", "before -x: pytest", "edit: **"])
def test_half_a_signature_is_refused(written):
    with pytest.raises(ValueError, match=r"two commands|needs words"):
        Signature.parse(written)


@pytest.mark.parametrize(
    ("forbidden", "same", "other"),
    [
        ("git push --force", "git push -uf origin main", "git push -u origin main"),
        ("git push -f", "git push --force", "git push --force-with-lease"),
        ("git commit --no-verify", "git commit -nm x", "git commit -m x"),
        ("git push --no-verify", "git push --no-verify", "git push -n"),
        ("git push --force", "git push origin +main", "git push origin main"),
        ("git add -A", "git add --all", "git add a"),
        ("npm install", "npm i left-pad", "npm run install"),
        ("npm test", "npm run test", "npm run build"),
        ("npm run test", "npm test", "npm run test:slow"),
        ("rm -r data", "rm -rf ./data/", "rm -r old/data"),
        ("rm -r data/", "rm -r data", "rm -r /data"),
        ("rm -rf", "rm --force -R build", "rm -r build"),
        ("kubectl delete --force", "kubectl delete --force x", "kubectl delete -f x.yaml"),
    ],
)
def test_a_flag_is_refused_in_either_spelling(forbidden, same, other):
    written = f"command: {forbidden}"
    assert breach(written, Act(same))
    assert not breach(written, Act(other))
