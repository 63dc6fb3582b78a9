"""The wiki's pages as HTML, each taken from the cache or rendered when it is first wanted."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.site.wiki.wiki_render import Rendered, render_wiki_page
from reflect_build.system.parallel import worked_through
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.syntax.references import Reference

PAGES = "wiki:page"


class RenderedPages(Mapping[str, Rendered]):
    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._wiki = resolver, resolver.wiki
        # What every page depends on.
        self.stamp = digest_of(self._wiki.place, self._wiki.index, self._wiki.log)
        self._cache = Cache(self._wiki.cache)
        self._loaded: dict[str, Rendered] = {}

    def __getitem__(self, name: str) -> Rendered:
        if name not in self._loaded:
            self.load([name])
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._wiki.pages)

    def __len__(self) -> int:
        return len(self._wiki.pages)

    def load(self, names: Iterable[str]) -> None:
        """Only a page whose text, embeds or links are not as they were is rendered again."""
        loaded = self._loaded
        wanted = [name for name in names if name not in loaded]
        with self._cache as cache:
            earlier = ((name, cache.get(PAGES, name, self.stamp, Rendered)) for name in wanted)
            loaded |= {name: page for name, page in earlier if page and self._holds(page)}
            stale = [name for name in wanted if name not in loaded]
            render = partial(render_wiki_page, self._resolver)
            fresh = worked_through("Reading the wiki", render, stale)
            for name, page in zip(stale, fresh, strict=True):
                loaded[name] = cache.put(PAGES, name, self.stamp, page)

    def _holds(self, page: Rendered) -> bool:
        return self._wiki.still_has(page.relies_on) and all(
            self._leads_there(*link) for link in page.links
        )

    def _leads_there(self, link: Reference, target: Target) -> bool:
        """To the same file. Whether that still has the heading is a matter of its stamp."""
        now = self._resolver.target_of(replace(link, place="") if link.place else link)
        return now == target or (now.kind == target.kind == "page" and now.name == target.name)
