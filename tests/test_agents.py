"""What is known of an agent comes from its row, and an agent needs only that and a folder."""

import json
import subprocess
import sys

import pytest

from reflect_build.agents.table import AGENTS, Agent, Skill
from reflect_build.wiki.syntax.escape import kebab_name, title_case_name
from tests.sites import content_of
from tests.test_answers import main_job
from tests.test_routing import RULES, SHARPER

pytestmark = pytest.mark.slow

RULE = "Invoices are numbered per shop."
READER = """
from pathlib import Path

from reflect_build.agents.files import TranscriptFile
from reflect_build.agents.jsonl import JsonLines
from reflect_build.agents.threads import TURN_LIMIT, ThreadBuilder
from reflect_build.records.clock import parse_time
from reflect_build.records.session import Session, Turn
from reflect_build.text.redact import keep

LINES = JsonLines(dict)


def stored_files(home):
    return map(str, home.glob("*.talk"))


def companions(main):
    return iter(())


def identify(path):
    _, header = next(LINES.read(path, []), (0, {}))
    if "quill" in header:
        return TranscriptFile(path, "quill", Path(path).stem, header["in"], of_subagent=False)


def read_session(files):
    thread = ThreadBuilder(files.main)
    for n, record in list(LINES.read(files.main, []))[1:]:
        at, said = parse_time(record["at"]), keep(record["said"], TURN_LIMIT)
        thread.add(Turn(key=str(n), line=n, at=at, kind="prompt", text=said))
    return Session(
        id=files.id,
        harness=files.harness,
        path=files.main_file,
        project=files.project,
        threads=(thread.build(),),
    )


def tool_output(line):
    return ""
"""


@pytest.fixture
def quill(tmp_path, monkeypatch):
    """An invented agent."""
    folder = tmp_path / "code/quill"
    folder.mkdir(parents=True)
    (folder / "sessions.py").write_text(READER)
    monkeypatch.syspath_prepend(folder.parent)
    row = Agent(
        name="quill",
        label="Quill Pro",
        module="quill.sessions",
        home_variable="QUILL_HOME",
        home_default="~/.quill",
        file_name=r".*\.talk",
        rule_files=("QUILL.md",),
        skill_folders=(".quill/tricks",),
        our_skill=Skill("!reflect", ((".quill/tricks/reflect/SKILL.md", "BODY"),)),
    )
    monkeypatch.setitem(AGENTS, row.name, row)


def talk(project, folder):
    folder.mkdir()
    said = "From now on, always run the linter before you commit."
    records = {"quill": 1, "in": str(project.root)}, {"at": "2026-09-12T10:00:00Z", "said": said}
    (folder / "monday.talk").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    return folder


def test_a_new_agents_sessions_are_listed_swept_and_shown(project, quill):
    talk(project, project.home / ".quill")
    (listed,) = project.json("sessions")["sessions"]
    assert (listed["id"], listed["harness"]) == ("monday", "quill")
    (candidate,) = project.json("sweep", "--since", "2026-01-01")["candidates"]
    assert (candidate["status"], "linter" in candidate["claim"]) == ("proposed", True)
    project.run("site")
    assert "Quill Pro" in content_of(project.site / "sessions/monday.html").text


def test_a_new_agents_sessions_are_found_elsewhere(project, quill, tmp_path, monkeypatch):
    folder = talk(project, tmp_path / "moved")
    assert "QUILL_HOME" in project.run("sessions").output
    assert len(project.json("sessions", "--transcripts", folder)["sessions"]) == 1
    monkeypatch.setenv("QUILL_HOME", str(folder))
    assert len(project.json("sessions")["sessions"]) == 1


def test_a_new_agent_gets_the_skill(project, quill):
    assert "!reflect in Quill Pro" in project.run("init").output
    assert "reflect-build nonce" in (project.root / ".quill/tricks/reflect/SKILL.md").read_text()


@pytest.mark.parametrize("name", ["GEMINI.md", "AGENTS.override.md", "QUILL.md"])
@pytest.mark.usefixtures("quill")
class TestRuleFile:
    @pytest.mark.parametrize("folder", ["", "a/b/c/d/"])
    def test_is_searched(self, project, name, folder):
        (project.root / folder).mkdir(parents=True, exist_ok=True)
        (project.root / folder / name).write_text(f"- {RULE}\n")
        (candidate,) = project.offer(RULE)
        assert candidate["reason"] == f"already recorded: in ../{folder}{name}:1"

    def test_is_sharpened_only_by_the_owner(self, project, name):
        rules = project.page(f"../{name}", RULES)
        assert "waits for you" in main_job(project, [{"kind": "method", "claim": SHARPER}], "--yes")
        assert rules.read_bytes() == RULES.encode()
        project.run("apply", "1")
        assert SHARPER in rules.read_text()

    def test_is_out_of_bounds_for_yes_even_in_the_wiki(self, project, name):
        rules = project.page(name, "Mine.")
        (project.wiki / "log.md").symlink_to(name)
        assert "waits for you" in main_job(project, [{"kind": "knowledge", "claim": RULE}], "--yes")
        assert rules.read_text() == "Mine."

    def test_gives_its_name_to_no_page(self, name):
        title = name.removesuffix(".md")
        assert title_case_name(title) == f"notes on {title}"
        assert kebab_name(title) != title.lower()


def test_a_deleted_transcript_is_put_down_to_no_other_agents_setting(project, quill):
    folder = talk(project, project.home / ".quill")
    project.run("show", "monday")
    (folder / "monday.talk").unlink()
    assert "The transcript has been deleted; this" in project.run("show", "monday").stdout
    project.run("site")
    page = content_of(project.site / "sessions/monday.html").text
    assert ("has been deleted" in page, "cleanupPeriodDays" in page) == (True, False)


def test_each_home_is_still_an_attribute_of_the_settings(project):
    settings = project.settings()
    homes = settings.claude_home, settings.codex_home, settings.gemini_home
    assert homes == tuple(
        project.home.resolve() / name for name in (".claude", ".codex", ".gemini")
    )


def test_the_table_loads_only_the_standard_library():
    """import-linter cannot tell an import for type checking from one that runs."""
    program = (
        "import sys; before = set(sys.modules); import reflect_build.agents.table;"
        " print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    others = [name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names]
    assert others == ["reflect_build", "reflect_build.agents", "reflect_build.agents.table"]
