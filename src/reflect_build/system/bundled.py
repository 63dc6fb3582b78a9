"""Where the packaged templates, MkDocs configuration and example are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(name: str) -> Path:
    """A wheel carries these inside the package; a checkout has them at its root."""
    packaged = _PACKAGE / "_bundled"
    return (packaged if packaged.is_dir() else _PACKAGE.parent.parent) / name
