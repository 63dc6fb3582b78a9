"""The demo, from the checkout and from installations outside it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from examples.generate import example_files
from reflect_build.cli import main
from tests.conftest import REAL_ENVIRONMENT, REPOSITORY
from tests.sites import broken_links

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*arguments):
    """With the machine's own settings, which say where packages come from."""
    return run(sys.executable, "-m", "pip", *arguments, env=REAL_ENVIRONMENT)


def check_demo(document):
    root = Path(document["root"])
    assert {finding["kind"] for finding in document["written"]} >= {"knowledge", "defect"}
    assert any(
        evidence["speaker"] == "owner" for f in document["written"] for evidence in f["evidence"]
    )
    fired = {(each["way"], each["recalled"], each["refused"]) for each in document["next_session"]}
    assert fired == {("recall", 1, 0), ("guard", 0, 1)}
    changed = run("git", "status", "--porcelain", "-uall", "-z", cwd=root).strip("\0").split("\0")
    assert all(line[3:].startswith(("wiki/", ".reflect/decisions")) for line in changed)
    assert "field absent" in (root / "reflect-site/waste.html").read_text()
    assert broken_links(Path(document["site"]).parent) == []


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as a git repository of its own, so that uncommitted changes are tested."""
    copy = tmp_path_factory.mktemp("source") / "reflect-build"
    shutil.copytree(REPOSITORY, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Snapshot")):
        run("git", *author, *command, cwd=copy)
    return copy


def test_the_example_files_are_what_the_generator_writes():
    examples = REPOSITORY / "examples"
    committed = {
        path.relative_to(examples).as_posix(): path for path in examples.glob("[a-z]*/*.*")
    }
    assert {name: path.read_text("utf-8") for name, path in committed.items()} == example_files()


def test_the_demo_leaves_the_users_history_alone(tmp_path, home):
    result = CliRunner().invoke(main, ["demo", "--json", "--root", str(tmp_path / "demo")])
    check_demo(json.loads(result.stdout))
    assert list(home.iterdir()) == []


def test_the_demo_works_from_a_wheel_with_only_its_own_dependencies(repository, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, repository, env=REAL_ENVIRONMENT)
    environment = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip("--python", environment, "install", "--no-compile", *tmp_path.glob("*.whl"))
    program = shutil.which(
        "reflect-build", path=environment / ("Scripts" if os.name == "nt" else "bin")
    )
    check_demo(json.loads(run(program, "demo", "--json", "--offline", "--root", tmp_path / "demo")))


def test_the_demo_works_from_a_git_url(repository, tmp_path):
    target = tmp_path / "installed"
    pip("install", "--no-deps", "--target", target, f"git+{repository.as_uri()}")
    python = {"env": os.environ | {"PYTHONPATH": str(target)}}
    where = "from reflect_build.system.bundled import bundled; print(bundled('wiki'))"
    assert run(sys.executable, "-c", where, **python).startswith(str(target.resolve()))
    demo = ("-m", "reflect_build", "demo", "--json", "--offline", "--root", tmp_path / "demo")
    check_demo(json.loads(run(sys.executable, *demo, **python)))
