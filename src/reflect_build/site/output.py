"""Putting the site's files into its folder, and only ever into a folder that is ours."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.settings.disk import private_folder, replace_file

MANIFEST = ".reflect-site.json"


def is_our_site(out: Path) -> bool:
    return (out / MANIFEST).is_file()


def check_output_folder(out: Path) -> None:
    if out.exists() and not is_our_site(out) and (not out.is_dir() or any(out.iterdir())):
        cause = "already exists, and reflect-build did not make it"
        raise ReflectError(
            cause, "Nothing in it was changed. Choose another folder with --out.", out
        )


def write_site(out: Path, files: Mapping[str, bytes]) -> None:
    """Write what changed and remove what we wrote before. Anything else is left alone."""
    check_output_folder(out)
    earlier = _earlier_files(out)
    path = out
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Listed first, so that an interrupted build leaves nothing that the next cannot remove.
        _write(out / MANIFEST, msgspec.json.encode(sorted(earlier | files.keys())))
        private_folder(out)
        # Removed before writing: where case is ignored, a renamed page is the same file.
        for name in sorted(earlier - files.keys()):
            _remove(path := _inside(out, name), out)
        for name, content in files.items():
            _write(path := _inside(out, name), content)
        _write(out / MANIFEST, msgspec.json.encode(sorted(files)))
    except OSError as error:
        cause = f"cannot be written: {reason_of(error)}"
        raise ReflectError(
            cause, "Check permissions and free space, or pass --out.", path
        ) from error


def _earlier_files(out: Path) -> set[str]:
    try:
        return msgspec.json.decode((out / MANIFEST).read_bytes(), type=set[str])
    except (OSError, ValueError, msgspec.DecodeError):
        return set()


def _inside(out: Path, name: str) -> Path:
    path = out / name
    if not path.parent.resolve().is_relative_to(out):
        raise ReflectError("leads outside the site", f"Delete {out} and build again.", path)
    return path


def _write(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)


def _remove(path: Path, out: Path) -> None:
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # stops at the first folder that still holds something
        for folder in path.parents[: len(path.relative_to(out).parts) - 1]:
            folder.rmdir()
