"""The tools that we are measured against, installed on first use."""

import subprocess
import sys
from pathlib import Path

CCUSAGE = "ccusage@20.0.24"
CLAUDE_CODE_LOG = "claude-code-log==1.7.0"


def ccusage(folder: Path) -> list[str | Path]:
    """Its quickest way to the same listing: plain `session` also looks for other agents."""
    program = folder / "node_modules/.bin/ccusage"
    if not program.exists():
        _run("npm", "install", "--silent", "--prefix", folder, CCUSAGE)
    return [program, "claude", "session", "--json", "--offline"]


def claude_code_log(folder: Path, projects: Path) -> list[str | Path]:
    """It writes its pages and its cache among the transcripts."""
    program = folder / "ccl/bin/claude-code-log"
    if not program.exists():
        _run(sys.executable, "-m", "venv", folder / "ccl")
        _run(folder / "ccl/bin/python", "-m", "pip", "install", "--quiet", CLAUDE_CODE_LOG)
    return [program, "--projects-dir", projects, "--all-projects", "-j", "1"]


def _run(*command: str | Path) -> None:
    print(*command, file=sys.stderr)
    subprocess.run(command, check=True, stdout=sys.stderr)
