"""Real processes with closed or full streams, no home folder, or little memory."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="/dev/full")]
CLAIM = "Fonts are served locally."


def run(project, line, before="", **streams):
    command = ["sh", "-c", f'{before} exec "$0" -m reflect_build {line} --offline', sys.executable]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run(command, cwd=project.root, text=True, timeout=120, **streams)
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("redirection", "status"),
    [("", 0), ("2>&1", 0), ("<&- >&- 2>&-", 0), (">/dev/full", 1), ("--json >/dev/full 2>&1", 1)],
)
def test_the_site_follows_the_wiki_though_nobody_hears(project, redirection, status):
    project.offer(CLAIM)
    project.run("site")
    reading, writing = os.pipe()
    os.close(reading)
    done = run(project, f"apply 1 {redirection}", stdout=writing)
    os.close(writing)
    assert done.returncode == status
    assert ("No space left" in done.stderr) == (redirection == ">/dev/full")
    assert any(CLAIM in page.read_text() for page in project.site.glob("wiki/user/*.html"))


def test_closed_input_is_named(project):
    done = run(project, "sweep --candidates - <&-")
    assert done.returncode
    assert "standard input" in done.stderr


@pytest.mark.parametrize("megabytes", [30, 45, 60, 150, 400])
def test_under_a_memory_cap_it_works_or_says_why(project, megabytes):
    for n in range(45):  # enough for workers
        transcript = project.transcript(f"s{n}")
        transcript.user(f"Always use pnpm in package {n}, never npm.")
        project.install(transcript)
    done = run(project, "", f"ulimit -v {megabytes}000;")
    if megabytes < 400 and done.returncode:
        assert "memory" in done.stderr.rpartition("error: ")[2]
    else:
        assert "Site (45 sessions" in done.stdout


def test_with_no_home_folder_it_asks_for_one(project, monkeypatch):
    def unknown():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.setattr(Path, "home", unknown)
    assert "Set HOME" in project.run("site", status=1).stderr


def test_the_embedding_runtime_makes_no_device_id(home, embedder, monkeypatch):
    for name in ("ORT_DISABLE_TELEMETRY", "CI"):
        monkeypatch.delenv(name, raising=False)
    script = (
        "from reflect_build.llm.embedder import Embedder\n"
        "assert Embedder(offline=True, announce=print).available"
    )
    before = set(home.rglob("*"))
    subprocess.run([sys.executable, "-c", script], check=True)
    assert set(home.rglob("*")) == before
