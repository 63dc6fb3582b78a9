"""A page of the site before it is laid out."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from reflect_build.site.addresses import section_page
from reflect_build.site.overviews.tables import Table
from reflect_build.site.search.documents import Document


class SitePage(NamedTuple):
    path: str
    section: str  # the tab that it is under
    title: str
    template: str
    context: Mapping[str, object] = MappingProxyType({})
    tables: tuple[Table, ...] = ()  # to download
    # What search finds of it, given its body. None: all of its text. Nothing: its title.
    searched: Callable[[str], Iterable[Document]] | None = None
    remote_script: str = ""  # the one address elsewhere that it may load
    # If it can outlast its part: of all that it is made from. `searched` then gets no body.
    stamp: bytes | None = None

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
    searched = None if is_searched else lambda _: ()
    return SitePage(section_page(section), section, title, template, context, tables, searched)
