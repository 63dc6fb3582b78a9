"""A scratch home and project, so that no tool sees the real ones."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import Run, measure

# Nothing else is passed on: no key, no setting, and nothing that stops bytecode being cached.
_INHERITED = ("PATH", "PYTHONPATH", "LANG", "HF_", "SSL_CERT_", "HTTPS_PROXY", "https_proxy")


class Scene:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.projects = self.home / ".claude/projects"
        self.root = folder / "project"

    def reset(self, history: Path | None = None, *, linked: bool = True) -> "Scene":
        """Nothing cached, no digests, no site and an empty wiki."""
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.root / "wiki").mkdir(parents=True)
        self.projects.mkdir(parents=True)
        if history:
            copy = os.link if linked else shutil.copy2
            shutil.copytree(history, self.projects, copy_function=copy, dirs_exist_ok=True)
        return self

    def add_wiki(self, wiki: Path) -> "Scene":
        shutil.copytree(wiki, self.root / "wiki", dirs_exist_ok=True)
        return self

    def ours(self, *words: str) -> Run:
        command = [sys.executable, "-m", "reflect_build", *words, "--root", str(self.root)]
        return self.run(command, " ".join(("reflect-build", *words)))

    def run(self, command: Sequence[str | Path], label: str = "") -> Run:
        run = measure(command, self.root, self.environment())
        print(
            f"{self.folder.name}: {label or Path(command[0]).name}: {run.cpu_s:.2f} s of CPU,"
            f" {run.wall_s:.1f} s in all, {run.peak_mb:.0f} MB",
            file=sys.stderr,
        )
        return run

    def environment(self) -> dict[str, str]:
        scratch = {
            "HOME": self.home,
            "CLAUDE_CONFIG_DIR": self.projects.parent,
            "CODEX_HOME": self.home / ".codex",
            "GEMINI_CLI_HOME": self.home,
            "HF_HOME": self.folder.parent / "models",  # downloaded once, unless HF_HOME is set
            **{
                f"XDG_{kind.upper()}_HOME": self.home / kind
                for kind in ("data", "config", "cache", "state")
            },
        }
        inherited = {name: v for name, v in os.environ.items() if name.startswith(_INHERITED)}
        return {name: str(path) for name, path in scratch.items()} | inherited
