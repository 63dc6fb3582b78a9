"""The theme's shells and files, for which MkDocs is loaded only if they have changed."""

import functools
import tempfile
from collections.abc import Mapping
from pathlib import Path

from reflect_build.cache.results import derive
from reflect_build.site.parts import File, Part
from reflect_build.site.theme.appearance import Appearance
from reflect_build.site.theme.shells import Shell, Shells


def theme_of(
    appearance: Appearance,
    tabs: Mapping[str, str],
    shells: set[Shell],
    cache: Path | None,
    looks: bytes,
) -> tuple[Shells, Part]:
    @functools.cache
    def built() -> tuple[dict[Shell, str], list[File]]:
        from reflect_build.site.theme.frame import build_frame

        with tempfile.TemporaryDirectory(prefix="reflect-build-") as scratch:
            rendered, files = build_frame(appearance, tabs, shells, Path(scratch))
        return rendered, [File(*file) for file in files]

    stamp = looks, sorted(shells)
    rendered = derive(cache, "site:shells", "", stamp, dict[Shell, str], lambda: built()[0])
    return Shells(rendered), Part("theme", looks, lambda: built()[1])
