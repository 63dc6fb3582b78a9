"""The index and the log. Entries are inserted at an anchor; neither file is ever regenerated.

Git's union merge compares what two branches added at one place, and keeps only once the lines that
both start or end with, and any four in a row that they share. What we add is shaped to suit.
"""

from typing import NamedTuple

from reflect_build.records.clock import Stamp
from reflect_build.settings.layout import Layout
from reflect_build.text.plain import fingerprint, shorten
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import as_item, as_prose
from reflect_build.wiki.syntax.markdown import Heading

GROUPS = (
    *("Sources", "Entities", "Tools", "Models", "Benchmarks", "Concepts", "Syntheses"),
    *("Experience", "Developments", "Maps", "User"),
)
NEW_INDEX = '---\ntitle: "Wiki Index"\ntype: index\n---\n\n# Wiki Index\n'
NEW_LOG = "# Wiki Log\n"
# With its heading, four lines between one group's bullets and the next's.
GROUP_NOTE = (
    "\n<!-- {}: one line for each page. -->"
    "\n<!-- These comments keep the groups apart when git merges two branches. -->"
)


class LogEntry(NamedTuple):
    action: str  # by what changed: `synthesis` for knowledge, `framework` for rules and plans
    title: str
    changed: str
    conflicts: str = "none"
    detail: str = ""


def add_groups(index: Document, layout: Layout) -> None:
    """Every heading that we may need, so that two branches add the same ones."""
    for page in (*(layout.place(each, "page") for each in layout.folders), layout.register):
        group = _group_for(index, page)
        is_short = index.last_line_of(group, until_level=3) - group.line < 3
        if is_short and index.line(group.line).startswith("#"):
            index.insert_lines(group.line, GROUP_NOTE.format(group.text))


def add_to_index(index: Document, page: str, link: str, description: str) -> None:
    bullet = f"- {link} — {as_item(shorten(description, 160))}"
    section = _group_for(index, page)
    last = index.last_line_of(section, until_level=3)
    joins_on = last == section.line or index.line(last).startswith(("- ", "* ", "<!--"))
    index.insert_lines(last, bullet if joins_on else f"\n{bullet}")


def _group_for(index: Document, page: str) -> Heading:
    group = page.partition("/")[0].capitalize() if "/" in page else "Pages"
    if section := index.section(group):
        return section
    later_groups = GROUPS[GROUPS.index(group) + 1 :] if group in GROUPS else ()
    following = next(filter(None, map(index.section, later_groups)), None)
    block = f"## {group}\n{GROUP_NOTE.format(group)}"
    if following:
        index.insert_block(following.line - 1, block)
        return next(h for h in index.headings if h.line >= following.line)
    index.append_block(block)
    return index.headings[-1]


def with_entry_id(entry: str) -> str:
    """A last line that no other entry has."""
    return f"{entry}\n- **Entry**: {fingerprint(entry)}"


def add_to_log(log: Document, stamp: Stamp, entry: LogEntry) -> None:
    lines = (
        f"## [{stamp.date}] {entry.action} | {as_prose(entry.title)}",
        f"- **Changed**: {entry.changed}",
        entry.detail,
        f"- **Clock**: {stamp.clock}",
        f"- **Run**: {stamp.run}",
        f"- **Conflicts**: {entry.conflicts}",
    )
    log.append_block(with_entry_id("\n".join(filter(None, lines))))
