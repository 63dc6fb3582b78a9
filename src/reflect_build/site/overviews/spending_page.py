"""What was spent, by week, branch, model, agent and day."""

from collections.abc import Iterator
from datetime import date, timedelta
from urllib.parse import urlencode

from reflect_build.accounts.spending.groups import By, Group
from reflect_build.agents.table import AGENTS
from reflect_build.site.addresses import SPENDING, file_name
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.overviews.tables import groups_table
from reflect_build.site.page import SitePage, tab
from reflect_build.text.redact import redact

ORDER: tuple[By, ...] = ("week", "branch", "model", "agent", "day")
DEAREST_SHOWN = 8


def spending_page(contents: Contents) -> Iterator[SitePage]:
    spending = contents.spending
    if spending and spending.total.requests:
        groups = {by: spending.by(by) for by in ORDER}
        tables = tuple(groups_table(by, each) for by, each in groups.items())
        yield tab(
            SPENDING,
            "Spending",
            "spending.html",
            tables,
            spending=spending,
            groupings={by: _shown_and_folded(each) for by, each in groups.items()},
            query_for=_query_for,
            agents=AGENTS,
        )


def _shown_and_folded(groups: list[Group]) -> tuple[list[Group], list[Group]]:
    """This week is what the reader came for, however cheap it was."""
    shown = groups[:DEAREST_SHOWN]
    folded: list[Group] = []
    for group in groups[DEAREST_SHOWN:]:
        (shown if group.is_recent or group.is_earlier else folded).append(group)
    return shown, folded


def _query_for(by: By, group: Group) -> str:
    """The filters that list its sessions."""
    if group.name is None or by == "model":
        return ""
    if by == "branch":
        return urlencode({"branch": group.name, "project": redact(file_name(group.project or ""))})
    if by == "agent":
        return urlencode({"agent": AGENTS[group.name].label})
    last = date.fromisoformat(group.name) + timedelta(days=6 * (by == "week"))
    return urlencode({"from": group.name, "to": last})
