"""What the demo prints, writes and renders, word for word. `make gold` accepts a change."""

import os
import re
import subprocess

import pytest
from click.testing import CliRunner

from reflect_build.cli import main
from tests.conftest import REPOSITORY, time_zone
from tests.sites import content_of

GOLD = REPOSITORY / "tests/gold"
AFTER_THE_EXAMPLE = 1_790_000_000


@pytest.fixture
def in_utc():
    with time_zone("UTC"):
        yield


def wiki_edits(root):
    git = ["git", "-C", root, "-c", "core.quotePath=false"]
    subprocess.run([*git, "add", "--intent-to-add", "."], check=True)
    diff = subprocess.check_output([*git, "diff", "--unified=1"], encoding="utf-8")
    return re.sub(r"(?m)^(?:diff --git|index|new file mode) .*\n", "", diff)


def page_bodies(site):
    """Words and links only, so that an upgrade of the theme changes nothing."""
    for page in sorted(site.rglob("*.html")):
        body = content_of(page)
        for link in body.find_all("a", href=True):
            link.append(f" <{link['href']}>")
        lines = (" ".join(line.split()) for line in body.get_text().splitlines())
        yield "\n".join((f"==== {page.relative_to(site).as_posix()}", *filter(None, lines), ""))


def test_the_demo_is_as_it_was(tmp_path, monkeypatch, in_utc):
    root = tmp_path.resolve() / "tidewatch"
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(AFTER_THE_EXAMPLE))
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{AFTER_THE_EXAMPLE} +0000")
    monkeypatch.setattr("reflect_build.records.clock.new_run_id", lambda moment: "run-1")
    printed = CliRunner().invoke(main, ["demo", "--yes", "--root", str(root)]).stdout
    actual = {
        "preview.txt": printed,
        "wiki.diff": wiki_edits(root),
        "pages.txt": "\n".join(page_bodies(root / "reflect-site")),
    }
    for name, text in actual.items():
        text = re.sub(r"\bnonce[0-9a-f]{16}", "NONCE", text.replace(str(root), "ROOT"))
        if os.environ.get("ACCEPT_GOLD"):
            (GOLD / name).write_text(text, "utf-8")
        assert text == (GOLD / name).read_text("utf-8"), name
