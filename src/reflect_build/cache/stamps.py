"""Saying in a few bytes what a result was made from."""

import functools
import hashlib
import os
import sys
import time
from pathlib import Path

import msgspec

from reflect_build.system.bundled import bundled

_ENCODER = msgspec.msgpack.Encoder(enc_hook=os.fsencode, order="deterministic")
UNSTORABLE = (UnicodeEncodeError, OverflowError)  # a file name that is not text; a huge number


def digest_of(*parts: object) -> bytes:
    try:
        encoded = _ENCODER.encode(parts)
    except UNSTORABLE:
        encoded = ascii(parts).encode()
    return hashlib.blake2b(encoded, digest_size=16).digest()


@functools.cache
def code_stamp() -> bytes:
    """Changes with any of our files, so that no result outlives the code that made it."""
    stamps: list[tuple[str, int, int]] = []
    for top in (Path(__file__).parent.parent, bundled("site_templates")):
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name not in ("__pycache__", "_bundled")]
            statuses = ((name, os.stat(f"{folder}/{name}")) for name in names)  # noqa: PTH116
            stamps += ((name, status.st_size, status.st_mtime_ns) for name, status in statuses)
    # Installing or upgrading any library touches the folder that holds them.
    libraries = Path(msgspec.__file__).parent.parent.stat().st_mtime_ns
    return digest_of(sorted(stamps), libraries, sys.version)


def zone_stamp() -> object:
    """For results that show a time of day."""
    return os.environ.get("TZ"), time.tzname, time.timezone, time.altzone
