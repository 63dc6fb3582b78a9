"""The wiki's pages together with the project's rule files, which also hold what is known."""

from pathlib import Path

from reflect_build.settings.resolve import Settings
from reflect_build.system.git import git_output
from reflect_build.wiki.page import Page
from reflect_build.wiki.rules import rule_pages
from reflect_build.wiki.vault import Wiki


def with_rule_files(wiki: Wiki, settings: Settings) -> dict[str, Page]:
    return wiki.pages | rule_pages(settings.root, wiki, _tracked_rules(settings.root))


def _tracked_rules(root: Path) -> list[Path]:
    """Git knows of those at any depth, without a walk through every dependency."""
    names = git_output(
        root, "ls-files", "-z", "-co", "--exclude-standard", "*CLAUDE.md", "*AGENTS.md"
    )
    return [root / name for name in names.split("\0") if name]
