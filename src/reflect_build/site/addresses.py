"""Where each page is in the site, and how one page links to another."""

import posixpath
from functools import lru_cache
from urllib.parse import quote

from reflect_build.text.plain import fingerprint
from reflect_build.text.redact import redact

HOME, FINDINGS, SESSIONS, WASTE = "index", "findings", "sessions", "waste"
ISSUES, RULES, WIKI, SWEEP = "known-issues", "rules", "wiki", "sweep"
SPENDING = "spending"
OUTCOMES, HYPOTHESES, JOURNAL = "outcomes", "outcomes/hypotheses.html", "outcomes/journal.html"


def section_page(section: str) -> str:
    return f"{section}.html"


def session_page(session: str) -> str:
    return f"sessions/{session}.html"


def transcript_page(session: str) -> str:
    return f"transcripts/{session}.html"


def hypothesis_page(hypothesis: str) -> str:
    return f"outcomes/hypothesis-{fingerprint(hypothesis.encode(errors='replace').hex())}.html"


def table_file(name: str) -> str:
    return f"tables/{name}.csv"


@lru_cache(maxsize=1 << 14)
def wiki_file(name: str) -> str:
    stem, suffix = posixpath.splitext(name)
    if (shown := redact(stem)) != stem:
        stem = f"{shown}-{fingerprint(stem)}"  # an address is output too
    return f"wiki/{stem}{'.html' if suffix.lower() == '.md' else suffix}"


def href(source: str, target: str, anchor: str = "") -> str:
    """Relative, so that the site works from file:// and under any sub-path."""
    here, there = source.split("/")[:-1], target.split("/")
    while here and len(there) > 1 and here[0] == there[0]:
        del here[0], there[0]
    path = "../" * len(here) + quote("/".join(there))
    return f"{path}#{quote(anchor)}" if anchor else path


def run_anchor(run: str) -> str:
    return f"run-{fingerprint(run)}"


def turn_anchor(session: str, path: str, line: int) -> str:
    """A source line's place in its transcript page. The wiki keeps only the file's name."""
    return f"{_file_prefix(session, file_name(path))}L{line}"


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


@lru_cache(maxsize=1 << 10)
def _file_prefix(session: str, name: str) -> str:
    is_main = name.endswith(f"{session}.jsonl") and not name.startswith("agent-")
    return "" if is_main else f"f{fingerprint(name)[:6]}-"
