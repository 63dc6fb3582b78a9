"""Files of the project's that change how the site looks. They arrive with any clone."""

import os
from pathlib import Path

from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.system.disk import read_small
from reflect_build.text.encoding import text_of

# What a page can use without running it.
ASSET_SUFFIXES = (
    *(".css", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".svg"),
    *(".woff", ".woff2", ".ttf", ".otf"),
)


class ProjectFiles:
    def __init__(self, root: Path, problems: list[Diagnostic]) -> None:
        self.root = root
        self._problems = problems

    def allows(self, path: Path) -> bool:
        """Only what is inside the project and not hidden, whatever links lead to it."""
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.root):
            self.skipped(path, "it leads outside the project")
        elif any(part.startswith(".") for part in real.relative_to(self.root).parts):
            self.skipped(path, "it leads to a hidden file")
        elif not real.exists():
            self.skipped(path, "there is no such file")
        else:
            return True
        return False

    def overrides_in(self, folder: Path) -> tuple[dict[str, Path], dict[str, Path]]:
        """The templates and the assets in a folder, each by its name there."""
        templates: dict[str, Path] = {}
        assets: dict[str, Path] = {}
        for parent, folders, names in os.walk(folder) if self.allows(folder) else ():
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
                suffix = file.suffix.lower()
                if suffix not in (".html", *ASSET_SUFFIXES):
                    self.skipped(file, "only templates, styles, images and fonts are used")
                elif self.allows(file) and file.is_file():
                    found = templates if suffix == ".html" else assets
                    found[file.relative_to(folder).as_posix()] = file
        return templates, assets

    def skipped(self, path: Path, why: str) -> None:
        self._problems.append(Diagnostic(str(path), None, f"skipped: {why}"))


def read_text(path: Path) -> str:
    try:
        return text_of(read_small(path)).replace("\r\n", "\n")
    except (OSError, ValueError) as error:
        cause = f"cannot be read: {reason_of(error)}"
        raise ReflectError(cause, "Correct the file or remove it.", path) from error
