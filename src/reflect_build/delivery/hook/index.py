"""A wiki's recalled lessons and guards, ready to match. It is kept outside the project."""

import marshal
import os
import sys
import zlib
from typing import NamedTuple

from reflect_build.delivery.trust import Trusted

Entry = tuple[str, str, str, str]  # a lesson's key, words, page, and its triggers as written
Cue = tuple[str, int, str]  # text that any match must hold, the lesson's number, and what to match
Terms = tuple[tuple[str, str, float], ...]  # each term, its word, and the log of its rarity


class Index(NamedTuple):
    watched: list[str]  # every file and folder that it was made from
    stamps: list[int]
    lessons: list[Entry]
    cues: dict[str, list[Cue]]  # by kind: phrase, file, command, error and guard
    holders: dict[str, list[int]]  # by term, the lists that have it
    lists: list[tuple[int, bytes]]  # each `several of`: its lesson, and its marshalled `Terms`
    redact: tuple[str, ...]
    pages: bytes  # what `indexing` keeps, so that it reads only the pages that changed


def index_of(project: Trusted) -> Index:
    name = zlib.crc32(os.fsencode(f"{project.root} {sys.version} {__file__}"))
    path = os.path.join(project.folder, f"index-{name:08x}")
    try:
        with open(path, "rb") as file:
            kept = Index(*marshal.loads(file.read()))
    except (OSError, ValueError, EOFError, TypeError):
        kept = None
    if kept and kept.stamps == stamps_of(kept.watched):
        return kept
    from reflect_build.delivery.hook.indexing import make_index

    return make_index(project, kept, path)


def stamps_of(paths: list[str]) -> list[int]:
    stamps = []
    for path in paths:
        try:
            status = os.stat(path)
            stamps.append(status.st_mtime_ns + status.st_ctime_ns + status.st_size)
        except OSError:
            stamps.append(0)
    return stamps
