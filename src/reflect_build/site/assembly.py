"""From parts to files and their search index, for our own build and for the MkDocs plugin."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.cache.results import Cache
from reflect_build.records.problems import Diagnostic
from reflect_build.site.output import Placed
from reflect_build.site.parts import Later, Layout, Part, Piece
from reflect_build.site.search.index import Label, Text, list_of, segments_of, text_of
from reflect_build.site.theme.shells import Shell, Shells
from reflect_build.system.parallel import worked_through

_PARTS, _SHELLS, _TEXTS, _SEARCH = "site:parts", "site:framed", "site:text", "site:search"


class Folder(Protocol):
    path: Path

    def holds(self, file: Placed) -> bool: ...

    def stage(self, name: str, content: bytes) -> Placed: ...


class Assembled(NamedTuple):
    staged: list[Placed]
    kept: list[Placed]  # which the folder held already
    problems: list[Diagnostic]


class _Made(Struct, frozen=True, array_like=True, gc=False):
    stamp: bytes | None
    files: list[Placed]
    label: Label | None  # of its text in the search index
    stamped: tuple[tuple[bytes, str], ...]  # as in `LaidOut`


class _Build(Struct, frozen=True):
    shells: bytes = b""  # their stamp
    parts: dict[str, _Made] = {}


def assemble(
    parts: Sequence[Part], layout: Layout, folder: Folder, cache: Cache, common: bytes = b""
) -> Assembled:
    """Make the parts that changed, and index them all. Every body depends on `common`."""
    result, place = Assembled([], [], []), str(folder.path)
    earlier = cache.get(_PARTS, place, common, _Build) or _Build()
    made = {
        part.key: was
        for part in parts
        if (was := earlier.parts.get(part.key))
        and was.stamp == part.stamp
        and all(map(folder.holds, was.files))
    }
    stale: list[_Made] = []
    if earlier.shells == layout.shells.digest:
        stale = [was for key, was in earlier.parts.items() if key not in made]
        result.kept.extend(file for each in made.values() for file in each.files)
    else:
        old = Shells(cache.get(_SHELLS, place, earlier.shells, dict[Shell, str]) or {})
        move = partial(_moved, old=old, new=layout.shells, folder=folder)
        moved = zip(made, worked_through("Updating pages", move, [*made.values()]), strict=True)
        made = {key: each for key, each in moved if each}
        result.staged.extend(file for each in made.values() for file in each.files)
        cache.put(_SHELLS, place, layout.shells.digest, layout.shells.rendered)

    texts, held = {}, dict(_pages_held(stale, folder))
    with closing(_made([p for p in parts if p.key not in made], layout, folder, held)) as fresh:
        for key, each, text, problems in fresh:
            made[key] = each
            result.staged.extend(each.files)
            result.problems.extend(problems)
            if text:
                texts[text.label] = cache.put(_TEXTS, key, text.label, text.packed)
    indexed = {label: part for part in parts if (label := made[part.key].label)}

    def packed(label: Label) -> bytes:
        part = indexed[label]
        known = texts.pop(label, None) or cache.get(_TEXTS, part.key, label, bytes)
        return known or text_of(layout.lay_out(part.make()).documents).packed

    _add_search_index(result, indexed, packed, folder, cache)
    build = _Build(layout.shells.digest, {key: each for key, each in made.items() if each.stamp})
    if build != earlier:
        cache.put(_PARTS, place, common, build)
    if not earlier.parts or earlier.parts.keys() - build.parts.keys():
        cache.keep_only(_TEXTS, made)
    return result


def _moved(made: _Made, old: Shells, new: Shells, folder: Folder) -> _Made | None:
    """Its pages in the new shells, which spares making them again for a new tab or theme."""
    pages = {
        file.name: new.in_place_of(old, file.name, (folder.path / file.name).read_bytes())
        for file in made.files
        if file.name.endswith(".html")
    }
    if not all(pages.values()):
        return None
    files = [folder.stage(f.name, page) if (page := pages.get(f.name)) else f for f in made.files]
    return replace(made, files=files)


def _pages_held(stale: Iterable[_Made], folder: Folder) -> Iterator[tuple[bytes, Placed]]:
    for made in stale:
        for stamp, path in made.stamped:
            yield from ((stamp, f) for f in made.files if f.name == path and folder.holds(f))


_Fresh = tuple[str, _Made, Text | None, list[Diagnostic]]


def _made(
    parts: Sequence[Part], layout: Layout, folder: Folder, held: Mapping[bytes, Placed]
) -> Generator[_Fresh, None, None]:
    """Closing it ends the workers, which after a fault would still be writing into the folder."""

    def make(job: tuple[Part, Iterable[Piece]]) -> _Fresh:
        part, laid = job[0], layout.lay_out(job[1], held)
        files = [folder.stage(*file) for file in laid.files]
        files += (held[stamp] for stamp in laid.stamped if stamp in held)
        text = text_of(laid.documents, part.shelf) if laid.documents else None
        stamp = None if laid.problems else part.stamp
        made = _Made(stamp, files, text.label if text else None, tuple(laid.stamped.items()))
        return part.key, made, text, laid.problems

    layout.linked.rendered.load(part.wiki_page for part in parts if part.wiki_page)
    # Without `make`, which may hold all of MkDocs and would be sent to each spawned worker.
    jobs = [(part._replace(make=tuple), part.make()) for part in parts]
    yield from (make(job) for job in jobs if not isinstance(job[1], Later))
    yield from worked_through("Building pages", make, [j for j in jobs if isinstance(j[1], Later)])


def _add_search_index(
    result: Assembled,
    labels: Iterable[Label],
    packed: Callable[[Label], bytes],
    folder: Folder,
    cache: Cache,
) -> None:
    """Make only the segments that the folder does not hold."""
    earlier = cache.get(_SEARCH, str(folder.path), (), dict[str, list[Placed]]) or {}
    segments, placed = segments_of(labels), {}
    for segment in segments:
        files = earlier.get(segment.name)
        if files and all(map(folder.holds, files)):
            result.kept.extend(files)
        else:
            files = [folder.stage(*file) for file in segment.files(packed)]
            result.staged.extend(files)
        placed[segment.name] = files
    if placed != earlier:
        cache.put(_SEARCH, str(folder.path), (), placed)
    result.staged.append(folder.stage(*list_of(segments)))
