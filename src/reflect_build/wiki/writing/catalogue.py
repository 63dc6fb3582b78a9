"""The index and the log. Entries are inserted at an anchor; neither file is ever regenerated."""

from typing import NamedTuple

from reflect_build.records.clock import Stamp
from reflect_build.text.plain import shorten
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import as_item, as_prose

GROUPS = (
    *("Sources", "Entities", "Tools", "Models", "Benchmarks", "Concepts", "Syntheses"),
    *("Experience", "Developments", "Maps", "User"),
)
NEW_INDEX = '---\ntitle: "Wiki Index"\ntype: index\n---\n\n# Wiki Index\n'
NEW_LOG = "# Wiki Log\n"


class LogEntry(NamedTuple):
    action: str  # by what changed: `synthesis` for knowledge, `framework` for rules and plans
    title: str
    changed: str
    conflicts: str = "none"
    detail: str = ""


def add_to_index(index: Document, page: str, link: str, description: str) -> None:
    group = page.partition("/")[0].capitalize() if "/" in page else "Pages"
    bullet = f"- {link} — {as_item(shorten(description, 160))}"
    if section := index.section(group):
        last = index.last_line_of(section, until_level=3)
        joins_on = last == section.line or index.line(last).startswith(("- ", "* ", "<!--"))
        index.insert_lines(last, bullet if joins_on else f"\n{bullet}")
        return
    later_groups = GROUPS[GROUPS.index(group) + 1 :] if group in GROUPS else ()
    if following := next(filter(None, map(index.section, later_groups)), None):
        index.insert_block(following.line - 1, f"## {group}\n{bullet}")
    else:
        index.append_block(f"## {group}\n{bullet}")


def add_to_log(log: Document, stamp: Stamp, entry: LogEntry) -> None:
    lines = (
        f"## [{stamp.date}] {entry.action} | {as_prose(entry.title)}",
        f"- **Changed**: {entry.changed}",
        entry.detail,
        f"- **Clock**: {stamp.clock}",
        f"- **Run**: {stamp.run}",
        f"- **Conflicts**: {entry.conflicts}",
    )
    log.append_block("\n".join(filter(None, lines)))
