"""Mermaid diagrams, which are shown as code unless the owner's own settings say how to draw."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.settings.resolve import Settings
from reflect_build.site.parts import File, Later, Part
from reflect_build.site.theme.markup import DIAGRAM
from reflect_build.system.unchanged import stamp_of

COPY = "assets/mermaid.js"
# What Material asks for when a page has a diagram and no Mermaid of its own.
REMOTE = "https://unpkg.com/mermaid@11/dist/mermaid.min.js"
_ADVICE = "Diagrams are shown as code. Set `mermaid` to your copy's dist/mermaid.min.js."


class Diagrams(NamedTuple):
    script: str = ""  # COPY, REMOTE or none
    source: Path | None = None
    problem: Diagnostic | None = None

    def drawn(self, html: Markup) -> Markup:
        """Material draws whatever has this class."""
        return html.replace(DIAGRAM, Markup('<pre class="mermaid">')) if self.script else html

    def parts(self) -> Iterator[Part]:
        if self.source:
            stamp = None if self.problem else digest_of(self.source, stamp_of(self.source))
            yield Part(COPY, stamp, lambda: Later(self._copy))

    def _copy(self) -> Iterator[File | Diagnostic]:
        if self.problem:
            yield self.problem
        elif self.source:
            yield File(COPY, self.source.read_bytes())


def diagrams_for(settings: Settings) -> Diagrams:
    source = settings.mermaid
    if not isinstance(source, Path):
        return Diagrams(REMOTE if source and not settings.offline else "")
    try:
        source.open("rb").close()
    except OSError as error:
        cause = f"cannot be read: {reason_of(error)}. {_ADVICE}"
        return Diagrams("", source, Diagnostic(str(source), None, cause))
    return Diagrams(COPY, source)
