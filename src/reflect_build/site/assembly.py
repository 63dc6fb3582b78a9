"""Making the parts that changed, keeping the rest as they stand, and indexing them all."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial

from msgspec import Struct

from reflect_build.cache.results import Cache
from reflect_build.records.problems import Diagnostic
from reflect_build.site.output import Placed, SiteFolder
from reflect_build.site.parts import Layout, Part, Piece
from reflect_build.site.search_index import Searchable, SearchIndex
from reflect_build.system.parallel import worked_through


class _Made(Struct, frozen=True, array_like=True, gc=False):
    stamp: bytes | None
    files: list[Placed]
    searchable: list[Searchable]


def assemble(
    parts: Sequence[Part], layout: Layout, folder: SiteFolder, cache: Cache, looks: bytes
) -> list[Diagnostic]:
    """`looks` is a digest of what every part depends on."""
    earlier = cache.get("site:parts", str(folder.path), looks, dict[str, _Made]) or {}
    made = {
        part.key: was
        for part in parts
        if (was := earlier.get(part.key))
        and was.stamp == part.stamp
        and all(map(folder.holds, was.files))
    }

    def make(job: tuple[Part, Iterable[Piece]]) -> tuple[_Made, list[Diagnostic]]:
        laid = layout.lay_out(job[1])
        files = [folder.stage(*file) for file in laid.files]
        return _Made(None if laid.problems else job[0].stamp, files, laid.searchable), laid.problems

    def in_full(part: Part) -> list[Searchable]:
        return layout.lay_out(part.make()).searchable

    stale = [(part, part.make()) for part in parts if part.key not in made]
    index, problems, files = SearchIndex(), [], []
    # Closing ends the workers, which after a fault would still be writing into the folder.
    with closing(worked_through("Building pages", make, stale)) as fresh:
        for part in parts:
            if not (each := made.get(part.key)):
                each, its_problems = next(fresh)
                problems += its_problems
            indexed = index.add(each.searchable, partial(in_full, part))
            if each.stamp:
                made[part.key] = _Made(each.stamp, each.files, indexed)
            files += each.files
    folder.swap_in([*files, *(folder.stage(*file) for file in index.files())])
    if made != earlier:
        cache.put("site:parts", str(folder.path), looks, made)
    return problems
