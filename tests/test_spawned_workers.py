"""The workers that macOS gets, on any Unix system."""

import errno
import gzip
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from reflect_build.records import clock
from reflect_build.records.problems import ReflectError
from reflect_build.system import parallel, spawning
from reflect_build.text.redact import redact, use_patterns
from tests.sites import files_holding, files_of
from tests.test_own_patterns import PATTERN, TICKET
from tests.test_rebuilds import session, write

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="has no workers")]

# It has no `__main__` guard.
SCRIPT = """
import os, time
from reflect_build.system import parallel
parallel._forks, parallel._workers, parallel._WORTH_S = lambda: False, lambda: 2, 0
with open("runs", "a") as runs:
    runs.write("x")
def work(n):
    open(f"{os.getpid()}.pid", "w").close()
    time.sleep(%s)
    return n
try:
    print(sum(parallel.worked_through("", work, range(%s))))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture
def spawns(monkeypatch):
    """Spawns for every job, and gives the workers that were started."""
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(parallel, "_forks", lambda: False)
    monkeypatch.setattr(parallel, "FEWEST_ITEMS", 1)
    monkeypatch.setattr(parallel, "_CHUNK", 1)
    monkeypatch.setattr(parallel, "_WORTH_S", 0)
    monkeypatch.setattr(parallel, "_workers", lambda: 2)
    monkeypatch.setattr(parallel, "_resident_bytes", lambda: 0)
    monkeypatch.delattr(os, "fork")
    monkeypatch.setattr(spawning, "subprocess", SimpleNamespace(**vars(subprocess)))
    spawning.subprocess.Popen = start
    yield started
    assert all(worker.returncode is not None for worker in started)


def results_of(work, count=4):
    return list(parallel.worked_through("", work, range(count)))


def processes_used(count=4):
    return set(results_of(lambda _: os.getpid(), count))


@pytest.mark.parametrize("flags", [(), ("--public",)], ids=["private", "public"])
def test_they_make_what_one_process_does(project, spawns, monkeypatch, flags):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790000000")
    monkeypatch.setattr(parallel, "_workers", lambda: 1)
    project.page("a.md", f"# Alpha\n{TICKET} in {project.home}/x. [[b#Setup]] [[gone]]\n![[b]]\n")
    project.page("b.md", "# Beta\n## Setup\n[[a]] ![[plan.png]]\n```mermaid\ngraph TD\n```\n")
    project.page("plan.png", b"picture")
    write(project, "mermaid.js", "// draws")
    write(project, "reflect.toml", f"redact = ['{PATTERN}']")
    own = project.settings().own_file
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text(f"mermaid = '{project.root / 'mermaid.js'}'")
    if flags:
        write(project, "site_templates/key.html", "Mine")
    for name in ("first", "second"):
        t = session(project, name)
        t.user(f"Now close {TICKET}.")
        project.install(t)
    project.offer("Invoices are numbered per shop.", "Refunds need two approvals.")
    project.run("apply", "1")
    history = project.settings().history

    def clean_build():
        for folder in (project.root / ".reflect/cache", history, project.site):
            shutil.rmtree(folder, ignore_errors=True)
        report = project.json("site", *flags)
        digests = {file.name: file.read_bytes() for file in history.glob("*.jsonl.gz")}
        return report, files_of(project.site), digests

    alone = clean_build()
    in_order, jobs, spread = parallel._in_order, [], []
    monkeypatch.setattr(parallel, "_workers", lambda: jobs.append(1) or 2)
    monkeypatch.setattr(parallel, "_in_order", lambda *a: spread.append(1) or in_order(*a))
    assert clean_build() == alone
    assert len(spread) == len(jobs) >= 4  # none fell back to one process
    assert len(alone[2]) == 3
    assert not any(TICKET.encode() in gzip.decompress(each) for each in alone[2].values())
    assert not files_holding(project.site, TICKET)
    project.run("site", *flags)
    assert files_of(project.site) == alone[1]
    monkeypatch.setattr(sys, "executable", shutil.which("sleep"))  # packed, but none starts
    assert clean_build() == alone


def test_they_have_our_patterns_zone_and_clock(spawns, monkeypatch):
    monkeypatch.setenv("TZ", "XYZ-9")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    use_patterns((PATTERN,))
    seen = results_of(lambda _: (redact(TICKET), clock.now().isoformat()))
    assert set(seen) == {("[redacted value]", "1970-01-01T09:00:00+09:00")}


def test_results_and_progress_come_in_order(spawns):
    reports = []
    with parallel.reporting_progress(lambda _, done, total: reports.append((done, total))):
        assert results_of(lambda n: print("noise") or n * n, 30) == [n * n for n in range(30)]
    assert reports == [(n, 30) for n in range(1, 31)]
    assert len(spawns) == 2


def test_a_worker_starts_no_workers(spawns):
    def is_alone(_):
        return parallel.worked_apart(lambda _: os.getpid(), None) == os.getpid()

    assert results_of(is_alone) == [True] * 4


def test_a_huge_session_is_read_apart(spawns):
    assert parallel.worked_apart(lambda _: os.getpid(), None) == spawns[0].pid


def test_a_module_in_the_current_folder_is_not_run(spawns):
    for name in ("pickle", "cloudpickle", "reflect_build"):
        Path(f"{name}.py").write_text("open('ran', 'w')")
    assert os.getpid() not in processes_used()
    assert not Path("ran").exists()


def test_an_error_arrives_whole(spawns):
    def fail(_):
        raise ReflectError("is damaged", "Mend it.", "a.md")

    with pytest.raises(ReflectError, match=r"a\.md: is damaged\. Mend it\."):
        results_of(fail)


def test_a_killed_worker_is_reported(spawns):
    ours = os.getpid()
    with pytest.raises(ReflectError, match="a worker process was killed"):
        results_of(lambda _: os.getpid() == ours or os.kill(os.getpid(), signal.SIGKILL))


@pytest.mark.parametrize("allowed", [0, 1])
def test_one_process_works_if_no_more_can_start(spawns, allowed):
    start = spawning.subprocess.Popen

    def limited(*arguments, **options):
        if len(spawns) >= allowed:
            raise OSError(errno.EAGAIN, "Resource temporarily unavailable")
        return start(*arguments, **options)

    spawning.subprocess.Popen = limited
    assert processes_used() == {os.getpid()}


def test_one_process_works_if_the_executable_is_not_python(spawns, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("sleep"))
    assert processes_used() == {os.getpid()}


def test_one_process_works_if_the_job_cannot_be_sent(spawns):
    lock = threading.Lock()
    assert results_of(lambda _: lock.locked()) == [False] * 4
    assert not spawns


def test_a_quick_job_starts_none_and_a_slow_one_does(spawns, monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_S", 0.5)
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    ticks = iter(range(1000))
    monkeypatch.setattr(parallel, "time", SimpleNamespace(process_time=lambda: next(ticks) / 10))
    assert processes_used(35) == {os.getpid()}
    assert results_of(lambda n: n, 50) == list(range(50))
    assert len(spawns) == 2
    # The longer the job, the sooner they start.
    assert results_of(lambda _: os.getpid(), 200).count(os.getpid()) == 2


def test_a_job_that_turns_slow_starts_them_then(monkeypatch):
    spent = [0.0]

    def work(n):
        spent[0] += 0.1 * (n >= 1_000)

    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    monkeypatch.setattr(parallel, "time", SimpleNamespace(process_time=lambda: spent[0]))
    assert 1_000 < len(list(parallel._until_worth_spreading(work, range(1_100)))) < 1_030


def test_a_job_too_large_to_copy_starts_none(spawns):
    large = bytes(parallel.MEMORY_BYTES // parallel._UNPACKED)
    assert results_of(lambda _: len(large)) == [len(large)] * 4
    assert not spawns


def test_with_room_for_one_worker_we_take_turns_with_it(spawns, monkeypatch):
    monkeypatch.setattr(parallel, "MEMORY_BYTES", 100_000_000)
    done = list(parallel.worked_through("", lambda n: (n, os.getpid()), range(6)))
    (worker,) = spawns
    assert done == list(enumerate([worker.pid, os.getpid()] * 3))


def test_memory_is_counted_without_proc(monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "Path", lambda _: tmp_path / "absent")
    ours = parallel._resident_bytes()
    assert 10_000_000 < ours < 100_000_000_000
    monkeypatch.setattr(parallel, "_forks", lambda: False)
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(parallel, "MEMORY_BYTES", ours + 280_000_000)
    assert parallel._workers() == 3


def test_the_callers_script_runs_once():
    Path("script.py").write_text(SCRIPT % (0, 40))
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr, Path("runs").read_text()) == ("780\n", "", "x")
    assert list(Path().glob("*.pid"))


def has_left(pid):
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")  # in a container, nobody may collect an orphan
        return stat.exists() and stat.read_text().rpartition(") ")[2].startswith("Z")
    except (ProcessLookupError, FileNotFoundError):
        return True


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("sent", "pause_s", "said"),
    [("SIGINT", 0.05, b"interrupted\n"), ("SIGKILL", 99, b"")],
)
def test_they_leave_with_the_parent(sent, pause_s, said):
    Path("script.py").write_text(SCRIPT % (pause_s, 1000))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "process_group": 0}
    with subprocess.Popen([sys.executable, "script.py"], **options) as parent:
        try:
            soon(lambda: len(list(Path().glob("*.pid"))) == 2)
        finally:
            os.killpg(parent.pid, signal.Signals[sent])
        assert parent.stdout.read() == said
    soon(lambda: all(has_left(int(file.stem)) for file in Path().glob("*.pid")))
