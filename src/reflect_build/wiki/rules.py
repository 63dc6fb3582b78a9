"""The files that instruct an agent: its rules and its skills."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath

from reflect_build.agents.providers import at, parsed
from reflect_build.agents.recipes import UnusableError
from reflect_build.agents.table import (
    AGENTS,
    Agent,
    every_agent,
    instruction_folders,
    rule_file_names,
)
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
    root, agents = settings.root, agents_as_configured(settings)
    names = {*rule_names(), *(Path(name).name for agent in agents for name in agent.rule_files)}
    names = {name for name in names if name.endswith(".md")}
    listed = known_to_git(root, "-co", "--exclude-standard")
    shared = set(listed or ())
    found = {file for depth in _DEPTHS for name in names for file in root.glob(depth + name)}
    # Git knows of those at any depth, without a walk through every dependency.
    found |= {root / name for name in shared if name.rpartition("/")[2] in names}
    skills = [root / folder for agent in AGENTS.values() for folder in agent.skill_folders]
    found |= {file for folder in skills for file in folder.rglob("*.md")}

    if shared:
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
    near = {each for f in found if f.name in names for each in f.parents[:2]}
    folders = sorted(each for each in near if root in each.parents and each.name != ".claude")
    loads = (load for agent in agents for load in loads_of(agent, root, folders))
    pages = with_imports((*loads, *map(Load, sorted(found))), page_of)
    for page in pages.values():
        _mark_hidden(page, agents, root)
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


def agents_as_configured(settings: Settings) -> list[Agent]:
    """Gemini CLI can be told to load other files."""

    def configured(agent: Agent) -> Agent:
        name = agent.rule_file_setting
        files = (settings.root / name, settings.homes[agent.name] / Path(name).name) if name else ()
        for file in files:
            if given := _names_at(file, "context", "fileName"):
                return agent._replace(rule_files=given)
        return agent

    return [configured(agent) for agent in every_agent()]


def loads_of(
    agent: Agent,
    root: Path,
    folders: Iterable[Path] = (),
    exists: Callable[[Path], bool] = is_markdown,
) -> Iterator[Load]:
    """From the root, and from `folders` below it when the agent works there."""
    for folder in (root, *folders):
        paths = () if folder == root else (f"{name_from(root, folder)}/**",)
        present = _present(agent, folder, exists)
        # Claude Code's own file at the root switches off AGENTS.md all the way down.
        if not (present or (agent.rule_folders and _present(agent, root, exists))):
            present = [folder / agent.fallback_rule_file]
        yield from (Load(file, agent, paths) for file in present)
    for name in agent.rule_folders:
        yield from (Load(file, agent) for file in sorted((root / name).rglob("*.md")))
    for name in agent.rule_lists:
        yield from (Load(file, agent) for file in _listed_in(root / name))


def _listed_in(settings: Path) -> Iterator[Path]:
    """Patterns from its folder. An address matches nothing."""
    for pattern in _names_at(settings, "instructions"):
        with suppress(OSError, ValueError, IndexError, NotImplementedError):
            yield from () if ".." in pattern else sorted(settings.parent.glob(pattern))


def _names_at(settings: Path, *keys: str) -> tuple[str, ...]:
    """Empty if the file cannot be parsed, which the agent itself reports."""
    with suppress(UnusableError):
        given = at(parsed(Page(settings, settings.name, []).text, settings), *keys)
        names = given if isinstance(given, list) else [given]
        return tuple(name for name in names if name and isinstance(name, str))
    return ()


def _present(agent: Agent, folder: Path, exists: Callable[[Path], bool]) -> list[Path]:
    return [folder / name for name in agent.rule_files if exists(folder / name)]


def _mark_hidden(page: Outside, agents: Iterable[Agent], root: Path) -> None:
    for agent in agents:
        if page.file.name == agent.fallback_rule_file and agent.name not in page.loaded_by:
            own = (
                f for each in (page.file.parent, root) for f in _present(agent, each, is_markdown)
            )
            if file := next(own, None):
                page.hidden_by[agent.name] = name_from(root, file)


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
