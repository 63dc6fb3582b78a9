"""The site in parts, each of which is laid out as a whole or reused as a whole."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import WIKI, table_file
from reflect_build.site.commands import Commands
from reflect_build.site.glossary import terms_on
from reflect_build.site.linker import Linker
from reflect_build.site.overviews.tables import as_csv
from reflect_build.site.page import SitePage
from reflect_build.site.search.documents import Document, passages_of, tidy
from reflect_build.site.theme.shells import Shells
from reflect_build.site.theme.templates import Templates
from reflect_build.site.wiki.wiki_links import LinkedWiki


class File(NamedTuple):
    name: str
    content: bytes


Piece = SitePage | File | Diagnostic


class Part(NamedTuple):
    """`make` is called in the main process, and only a `Later` is laid out in another."""

    key: str
    stamp: bytes | None  # of all that it is made from. None: it is made every time
    make: Callable[[], Iterable[Piece]]
    shelf: str = ""  # of the search index, if not the usual one for its kind
    wiki_page: str = ""  # the one whose HTML it shows


class Later:
    """Pieces that are made where they are laid out. Unlike a generator, it can be pickled."""

    def __init__(self, make: Callable[..., Iterator[Piece]], *arguments: object) -> None:
        self._make, self._arguments = make, arguments

    def __iter__(self) -> Iterator[Piece]:
        return self._make(*self._arguments)


class LaidOut(NamedTuple):
    files: list[File]
    documents: list[Document]
    problems: list[Diagnostic]
    stamped: dict[bytes, str]  # the path of each page that has its own stamp


class Layout(NamedTuple):
    templates: Templates
    shells: Shells
    linked: LinkedWiki
    commands: Commands

    def lay_out(self, pieces: Iterable[Piece], held: Container[bytes] = ()) -> LaidOut:
        """It makes no file for a page whose stamp is `held`."""
        laid = LaidOut([], [], [], {})
        for piece in pieces:
            if isinstance(piece, Diagnostic):
                laid.problems.append(piece)
            elif isinstance(piece, File):
                laid.files.append(piece)
            else:
                body = ""
                if piece.stamp not in held:
                    body = self._body(piece)
                    whole = self.shells.stamp(piece, self._keyed(piece, body))
                    laid.files.append(File(piece.path, whole))
                if piece.stamp:
                    laid.stamped[piece.stamp] = piece.path
                laid.files.extend(File(table_file(t.name), as_csv(t)) for t in piece.tables)
                laid.documents.extend(_documents(piece, body))
        return laid

    def _keyed(self, page: SitePage, body: str) -> str:
        """With the meanings of its terms, which are unfolded on the overviews."""
        if not (terms := terms_on(body)):
            return body
        is_open = "site" in page.context and page.section != WIKI
        return body + self.templates.render("key.html", terms=terms, is_open=is_open)

    def _body(self, page: SitePage) -> str:
        link = Linker(page.path, self.linked if "site" in page.context else None)
        shared = {"title": page.title, "link": link, "commands": self.commands}
        return self.templates.render(page.template, **shared, **page.context)


def _documents(page: SitePage, body: str) -> list[Document]:
    """Every page can be found by its title."""
    if page.searched is None:
        return [Document(page.path, "other", tidy(page.title), list(passages_of(body)))]
    return list(page.searched(body)) or [Document(page.path, "other", tidy(page.title), [])]
