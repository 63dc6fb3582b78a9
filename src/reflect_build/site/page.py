"""A page of the site before it is laid out."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from reflect_build.site.addresses import section_page
from reflect_build.site.overviews.tables import Table
from reflect_build.site.search_index import Entry


class SitePage(NamedTuple):
    path: str
    section: str  # the tab that it is under
    title: str
    template: str
    context: Mapping[str, object] = MappingProxyType({})
    tables: tuple[Table, ...] = ()  # to download
    entries: tuple[Entry, ...] | None = None  # for search. None: the page's own text

    @property
    def is_tab(self) -> bool:
        return self.path == section_page(self.section)

    def knowing(self, site: object) -> "SitePage":
        """For a page whose template reads `site`."""
        return self._replace(context={**self.context, "site": site})


def tab(
    section: str,
    title: str,
    template: str,
    tables: tuple[Table, ...] = (),
    *,
    repeats_others: bool = False,
    **context: object,
) -> SitePage:
    """The page that a tab opens. One that only repeats other pages is searched by title alone."""
    entries = () if repeats_others else None
    return SitePage(section_page(section), section, title, template, context, tables, entries)
