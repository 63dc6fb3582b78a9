"""Listing a wiki's files, without following a link out of it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from reflect_build.records.problems import Diagnostic
from reflect_build.wiki.page import PageStamp, page_stamp
from reflect_build.wiki.project_files import is_listed


def files_in(wiki: Path, skip: Path | None) -> tuple[dict[str, PageStamp], list[Diagnostic]]:
    """Each file by its name in the wiki, in order, and what was passed over."""
    files, skipped = {}, []
    waiting = [(str(wiki), "")]
    for folder, prefix in waiting:
        for entry in _listed_in(folder):
            try:
                if why := _why_skipped(entry, wiki):
                    place = entry.path if entry.name.isprintable() else folder
                    skipped.append(Diagnostic(place, None, f"skipped: {why}"))
                elif entry.is_file() and (stamp := page_stamp(entry)):
                    files[prefix + entry.name] = stamp
                elif entry.is_dir() and Path(entry.path) != skip:
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))
            except OSError:  # it went while we looked
                continue
    return dict(sorted(files.items())), sorted(skipped, key=str)


def _listed_in(folder: str) -> Iterator[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from (entry for entry in entries if is_listed(entry.name))


def _why_skipped(entry: os.DirEntry[str], wiki: Path) -> str | None:
    if not entry.name.isprintable():
        return f"the name {entry.name!r} is not printable text"
    if not entry.is_symlink():
        return None
    if entry.is_dir():
        return "a linked folder is not followed"
    real = Path(os.path.realpath(entry.path))
    if not real.is_relative_to(wiki):
        return "it links to a file outside the wiki"
    is_hidden = not all(map(is_listed, real.relative_to(wiki).parts))
    if is_hidden or real.suffix.lower() != Path(entry.name).suffix.lower():
        return "it links to a hidden file, or to another kind of file"
    return None
