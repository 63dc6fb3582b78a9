"""Which sessions had a rule file, and for how many of their requests."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from reflect_build.agents.table import every_agent
from reflect_build.outcomes.rules.usage import Carriage, Usage
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.project import Project
from reflect_build.settings.resolve import Settings
from reflect_build.text.globs import is_covered
from reflect_build.text.plain import shorten
from reflect_build.wiki.outside import Load, Outside, name_from, real
from reflect_build.wiki.own_files import own_files
from reflect_build.wiki.page import Page


def instruction_files(
    settings: Settings, pages: Mapping[str, Page], problems: list[Diagnostic]
) -> list[Outside]:
    """The project's rule files, loaded or not, then those of the owner's that an agent loads."""
    ours = [page for page in pages.values() if isinstance(page, Outside) and page.shelf == "rules"]
    known = {page.file for page in ours}
    imported = (
        Load(file, agent)
        for page in ours
        for agent in every_agent()
        if agent.has_imports and page.loaded_by.get(agent.name)
        for file in page.imports
        if not real(file).is_relative_to(settings.root)
    )
    own = own_files(settings, Project(settings.root).folders, problems, imported).values()
    ours.sort(key=lambda page: (not any(page.loaded_by.values()), page.name.count("/"), page.name))
    return [*ours, *(page for page in own if page.loaded_by and real(page.file) not in known)]


class Loading:
    """`used` names the agents that held the project's sessions."""

    def __init__(self, page: Outside, used: Collection[str], root: Path) -> None:
        self.page, self._root = page, root
        self.name = page.name if page.shelf == "own" else name_from(root, page.file)
        self._used = [agent for agent in every_agent() if agent.name in used]
        self.agents = [agent for agent in self._used if agent.name in page.loaded_by]
        self.always = tuple(a.name for a in self.agents if page.loaded_by[a.name])
        self.sometimes = tuple(a.name for a in self.agents if a.name not in self.always)
        self.paths = tuple(sorted(page.paths)) if self.sometimes else ()
        self.where = shorten(", ".join(self.paths), 80)
        self._content = page.text.encode(errors="replace")
        self._covers = cache(lambda path: any(is_covered(path, each) for each in self.paths))

    def __str__(self) -> str:
        labels = defaultdict(list)
        for agent in self.agents:
            when = "for" if agent.loads_on_reading else "if started in"
            when = "always" if agent.name in self.always else f"{when} {self.where}"
            labels[when].append(agent.label)
        parts = [f"{' and '.join(names)}, {when}" for when, names in labels.items()]
        for agent in self._used:
            if hidden_by := self.page.hidden_by.get(agent.name):
                parts.append(f"{agent.label} loads {hidden_by} instead")
            elif agent in self.agents and 0 < agent.most_rule_bytes < len(self._content):
                parts.append(f"{agent.label} stops at line {self.last_line_for(agent.name):,}")
        if self.agents:
            return "; ".join(parts)
        others = " or ".join(a.label for a in every_agent() if a.name in self.page.loaded_by)
        unused = f"no session here is by {others}" if others else "no agent reads it"
        return f"not loaded: {'; '.join(parts) or unused}"

    def last_line_for(self, name: str) -> int:
        most = next(agent.most_rule_bytes for agent in self.agents if agent.name == name)
        is_cut = 0 < most < len(self._content)
        return self._content[:most].count(b"\n") if is_cut else self._content.count(b"\n") + 1

    def carried(self, usages: Sequence[Usage]) -> Iterator[tuple[Usage, Carriage]]:
        """Only the sessions that loaded it."""
        on_reading = {agent.name for agent in self.agents if agent.loads_on_reading}
        for usage in usages:
            if usage.agent in self.always:
                yield usage, usage.whole
            elif usage.agent in self.sometimes:
                is_below = self._root in (folder := Path(usage.folder)).parents
                prefix = f"{name_from(self._root, folder)}/" if is_below else ""
                if prefix and self._covers(f"{prefix}-"):
                    yield usage, usage.whole
                elif usage.agent in on_reading and (opened := [*self._opened(usage, prefix)]):
                    yield usage, sum(opened, Carriage())

    def _opened(self, usage: Usage, prefix: str) -> Iterator[Carriage]:
        for context in usage.opened:
            if first := next((path for path in context if self._covers(prefix + path)), None):
                yield context[first]
