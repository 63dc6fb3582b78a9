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
    is_searched: bool = False,
    **context: object,
) -> SitePage:
    """The page that a tab opens. Most only repeat other pages, so are found by title alone."""
    entries = None if is_searched else ()
    return SitePage(section_page(section), section, title, template, context, tables, entries)
