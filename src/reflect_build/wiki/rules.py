"""The files that instruct an agent: its rules and its skills."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath

from reflect_build.agents.table import AGENTS, every_agent, instruction_folders, rule_file_names
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Hit
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.outside import (
    Load,
    Outside,
    Shelf,
    is_markdown,
    known_to_git,
    name_from,
    real,
    with_imports,
)
from reflect_build.wiki.page import Page
from reflect_build.wiki.project_files import name_key
from reflect_build.wiki.syntax.escape import as_item
from reflect_build.wiki.vault import Wiki

IDEAS = "IDEAS.md"
_DEPTHS = ("", "*/", "*/*/")  # a monorepo keeps rules beside each package


def rule_names() -> list[str]:
    return [*rule_file_names(), "CUSTOMISATION.md"]


def with_rule_files(wiki: Wiki, settings: Settings) -> dict[str, Page]:
    """The wiki's pages, and the project's rule files, whose names mostly start with `../`.

    Those that git ignores are marked private.
    """
    root, names = settings.root, rule_names()
    listed = known_to_git(root, "-co", "--exclude-standard")
    shared = set(listed or ())
    found = {file for depth in _DEPTHS for name in names for file in root.glob(depth + name)}
    # Git knows of those at any depth, without a walk through every dependency.
    found |= {root / name for name in shared if name.rpartition("/")[2] in names}
    skills = [root / folder for agent in AGENTS.values() for folder in agent.skill_folders]
    found |= {file for folder in skills for file in folder.rglob("*.md")}

    _mark_ignored(wiki, root, shared)

    def page_of(link: Path) -> Outside | None:
        file = real(link)
        name = name_from(wiki.folder, file)
        if not _is_the_projects(file, root) or (name in wiki.pages and not can_sharpen(name)):
            return None
        is_ignored = listed is not None and file.relative_to(root).as_posix() not in shared
        is_private = is_ignored or name.endswith(".local.md")
        shelf: Shelf = "skills" if any(map(link.is_relative_to, skills)) else "rules"
        return Outside(file, name, wiki.problems, shelf, is_private=is_private)

    # A folder above too, as in `.claude/CLAUDE.md`.
    folders = {each for f in found if f.name in names for each in f.parents[:2]}
    pages = with_imports((*_loads(root, folders), *map(Load, sorted(found))), page_of)
    # Our own skill, of any version, is about reflecting and holds nothing of the owner's.
    opening = skill_body().splitlines()[2]
    return wiki.pages | {name: page for name, page in pages.items() if opening not in page.text}


def _mark_ignored(wiki: Wiki, root: Path, shared: set[str]) -> None:
    """If git takes none of the wiki, no page has anything to hide from another."""
    prefix = f"{name_from(root, wiki.folder)}/".removeprefix("./")
    keys = set(map(name_key, shared))
    ignored = [page for page in wiki.pages.values() if name_key(prefix + page.name) not in keys]
    for page in ignored if len(ignored) < len(wiki.pages) else ():
        page.is_private = True


def _loads(root: Path, folders: Iterable[Path]) -> Iterator[Load]:
    """A subfolder's rules load only when the agent works there."""
    for agent in every_agent():
        for folder in sorted(each for each in folders if each.is_relative_to(root)):
            present = list(filter(is_markdown, (folder / name for name in agent.rule_files)))
            for file in present or [folder / agent.fallback_rule_file]:
                yield Load(file, agent, always=folder == root)
        for name in agent.rule_folders:
            rules = sorted((root / name).rglob("*.md"))
            yield from (Load(file, agent, always=True) for file in rules)


@cache
def skill_body() -> str:
    return files(__package__).joinpath("skill.md").read_text("utf-8")


def can_sharpen(name: str) -> bool:
    in_folder = any(f"{folder}/" in name for folder in instruction_folders())
    return PurePosixPath(name).name in rule_names() or in_folder


def is_rule_file(file: Path, root: Path) -> bool:
    in_folder = any(file.is_relative_to(root / folder) for folder in instruction_folders())
    return (file.name in rule_names() or in_folder) and _is_the_projects(file, root)


def is_a_doc(file: Path, root: Path) -> bool:
    return file.suffix.lower() == ".md" and _is_the_projects(file, root)


def _is_the_projects(file: Path, root: Path) -> bool:
    return file.is_relative_to(root) and {"node_modules", ".git"}.isdisjoint(
        file.relative_to(root).parts
    )


def takes_no_notes(hit: Hit) -> bool:
    """Only a page of the wiki is given a conflicts block, or a note that it came up again."""
    return hit.is_private or hit.page.startswith("../") or can_sharpen(hit.page)


def rule_addition(claim: str, stamp: Stamp) -> str:
    """What goes on the end of a rule. Its provenance is in the log, where it costs no tokens."""
    return f" {as_item(claim)} ({stamp})"
