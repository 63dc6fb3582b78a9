"""Every test runs with a scratch home, so none can read this machine's own transcripts."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from reflect_build.cli import main
from reflect_build.llm.embedder import Embedder
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import load_settings
from tests.transcripts import Transcript

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED = REPOSITORY.parent / "shared"
REAL_ENVIRONMENT = dict(os.environ)
_NEVER_INHERITED = (
    *("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_API", "CODEX_API", "OPENCODE", "CLAUDE_CODE"),
    *("GIT_AUTHOR_", "REFLECT_", "CODEX_SANDBOX", "SOURCE_DATE_EPOCH"),
    *("CLAUDECODE", "CODEX_THREAD_ID"),
)

# The model's cache is the one thing that tests share with the machine.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
# A background job ignores Ctrl-C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def unavailable(reason):
    """Skip elsewhere; in CI, a test that cannot run is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needs_posix(what):
    if os.name != "posix":
        pytest.skip(f"{what} needs a POSIX system")


def slashed(text):
    """For paths on disk, which are printed as the system spells them. Never for a page's name."""
    return text.replace(os.sep, "/")


@contextlib.contextmanager
def time_zone(zone):
    needs_posix("changing the time zone")
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            yield
    finally:
        time.tzset()


def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_data" in item.fixturenames:
            item.add_marker(pytest.mark.shared)


@pytest.fixture(scope="session")
def system_programs(tmp_path_factory):
    """All that tests may find on PATH, beside their own stand-ins in `tmp_path / "bin"`."""
    names = ("git", "sh", "bash", "env", "cat", "sleep", "touch")
    found = (shutil.which(name, path=REAL_ENVIRONMENT["PATH"]) for name in names)
    programs = [Path(program) for program in found if program]
    if os.name == "nt":  # where a program needs the libraries beside it. These are all Git's
        return os.pathsep.join(dict.fromkeys(str(program.parent) for program in programs))
    folder = tmp_path_factory.mktemp("programs")
    for program in programs:
        (folder / program.name).symlink_to(program)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, system_programs):
    home = tmp_path / "home"
    home.mkdir()
    folders = {
        "HOME": "",
        "USERPROFILE": "",
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": "AppData/Local",  # or platformdirs asks Windows itself
        "CLAUDE_CONFIG_DIR": ".claude",
        "CODEX_HOME": ".codex",
        "GEMINI_CLI_HOME": "",
        "COPILOT_HOME": ".copilot",
        "LLM_WIKI_STORE": ".llm-wiki",
        **{f"XDG_{kind.upper()}_HOME": kind for kind in ("data", "config", "cache", "state")},
    }
    for variable, folder in folders.items():
        monkeypatch.setenv(variable, str(home / folder))
    for variable in list(os.environ):
        if variable.startswith(_NEVER_INHERITED):
            monkeypatch.delenv(variable)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, (tmp_path / "bin", system_programs))))
    monkeypatch.setattr("reflect_build.agents.providers.SYSTEM_FOLDER", tmp_path / "etc")
    monkeypatch.setattr("reflect_build.text.redact._own_patterns", ())
    monkeypatch.chdir(home)
    return home


@pytest.fixture(autouse=True)
def _without_the_model(request, monkeypatch):
    """Results must not depend on what happens to be downloaded, unless a test asks for it."""
    if "embedder" not in request.fixturenames:
        monkeypatch.setattr(Embedder, "_fetch", lambda self: [])


@pytest.fixture(scope="session")
def embedder():
    embedder = Embedder(offline=False, announce=print)
    if not embedder.available:
        unavailable(embedder.absence)
    return embedder


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        unavailable("the real transcripts in ../shared/data are not beside this checkout")
    return SHARED / "data"


class Project:
    """A git repository, and the command line run in it."""

    def __init__(self, root, home):
        self.root, self.home = root, home
        self.wiki, self.site = root / "wiki", root / "reflect-site"
        root.mkdir()
        self.git("init")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run([*command, *arguments], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, *options):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", "Snapshot", *options)

    def settings(self, **options):
        return load_settings(self.root, **options)

    def transcript(self, name="one", **options):
        return Transcript(self.root, name, **options)

    def install(self, transcript):
        return transcript.install(self.home / ".claude")

    def session(self, transcript):
        (session,) = read_library(self.settings(transcripts=[self.install(transcript)])).sessions
        return session

    def page(self, name, content):
        path = self.wiki / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.wiki / name).read_text(encoding="utf-8")

    def snapshot(self):
        files = (*self.wiki.rglob("*"), *self.root.glob(".reflect/**/*.jsonl"))
        return {path: path.is_file() and path.read_bytes() for path in files if path.exists()}

    def decisions(self):
        return "".join(p.read_text() for p in sorted(self.root.glob(".reflect/decisions/*")))

    def run(self, *arguments, status=0, stdin=None):
        arguments = [*map(str, arguments), "--root", str(self.root)]
        result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def offer(self, *claims, more=(), kind="context"):
        """Sweep with each claim as a candidate, said by the owner in an installed session."""
        transcript = self.transcript("offers")
        offers = []
        for claim in claims:
            offer = claim if isinstance(claim, dict) else {"claim": claim}
            line = transcript.user(offer["claim"])
            transcript.say("Understood.")
            offers.append({"kind": kind, "evidence": [{"line": line}]} | offer)
        return self.sweep(transcript, *offers, more=more)

    def sweep(self, transcript, *offers, more=()):
        """The candidates that come of these offers alone."""
        flags = ["--transcripts", self.install(transcript), "--reflector", "none", *more]
        stdin = json.dumps([{"kind": "context"} | offer for offer in offers])
        return self.json("sweep", *flags, "--candidates", "-", stdin=stdin)["candidates"]


@pytest.fixture
def project(tmp_path, home):
    return Project(tmp_path.resolve() / "shop", home)
