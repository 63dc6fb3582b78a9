"""Where a link leads. The site and `check` both ask here, so they cannot disagree."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact_in_place
from reflect_build.wiki.page import Page
from reflect_build.wiki.project_files import name_key
from reflect_build.wiki.reading import Reader
from reflect_build.wiki.syntax.markdown import WIKILINK, read_wikilink
from reflect_build.wiki.syntax.references import Reference, in_tokens, of_wikilink
from reflect_build.wiki.vault import Wiki, from_folder_of

IMAGE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|avif|bmp|svg)\Z")
AUDIO = re.compile(r"(?i)\.(?:mp3|wav|m4a|ogg|flac)\Z")
VIDEO = re.compile(r"(?i)\.(?:mp4|webm|mov|ogv)\Z")
_SHOWN = (IMAGE, AUDIO, VIDEO, re.compile(r"(?i)\.pdf\Z"))
# A template's link is not yet a link, and one with a secret in it can no longer be followed.
_UNKNOWABLE = regex(r"\{\{|<%|\[redacted ")
ANY_ROOT = ""  # of a path such as `..`, which does not say the name of what it leads to


class Target(Struct, frozen=True, array_like=True):
    """`media` is in the wiki, `asset` elsewhere in the project; `other` is not for a browser."""

    kind: Literal["page", "media", "asset", "other", "withheld", "dead"]
    name: str = ""  # relative to the project for an asset, else to the wiki
    anchor: str = ""
    fault: str = ""


def root_of(path: str) -> str:
    """A link can lead to, or be changed by, only a file or an alias that has the same root."""
    return name_key(path.replace("\\", "/").rpartition("/")[2]).partition(".")[0]


class Resolver:
    def __init__(self, wiki: Wiki) -> None:
        self.wiki = wiki
        self.reader = Reader(wiki, lambda link: self._file(link).kind)
        self._files: dict[tuple[str, str, bool], tuple[Target, tuple[str, ...]]] = {}

    def target_of(self, reference: Reference) -> Target:
        target = self._file(reference)
        place = reference.place.strip()
        if target.kind != "page" or not place or _UNKNOWABLE.search(place):
            return target
        anchor = self.reader.anchors(self.wiki.pages[target.name]).find(place)
        if anchor is not None:
            return Target("page", target.name, anchor)
        holder = "this page" if target.name == reference.source else target.name
        what = "block" if place.startswith("^") else "heading"
        return Target("page", target.name, fault=f"{holder} has no {what} “{shorten(place, 80)}”")

    def questions_of(self, reference: Reference) -> tuple[str, ...]:
        """What following it asks of the project's files."""
        return self._followed(reference)[1]

    def references(self, page: Page) -> Iterator[tuple[Reference, int]]:
        """Each link in a page's properties and body, with its line."""
        for _, values in page.properties:
            for value in values:
                for link in map(read_wikilink, WIKILINK.finditer(redact_in_place(value.text))):
                    yield of_wikilink(link, page.name), value.line
        yield from in_tokens(self.reader.tokens(page), page.name)

    def must_have_live_links(self, name: str) -> bool:
        """The log rightly names pages that have since gone."""
        return name != self.wiki.log

    def is_catalogue(self, name: str) -> bool:
        return name in (self.wiki.index, self.wiki.log)

    def file_of(self, target: Target) -> Path:
        folder = self.wiki.project.root if target.kind == "asset" else self.wiki.folder
        return folder / self.wiki.on_disk.get(target.name, target.name)

    def _file(self, reference: Reference) -> Target:
        return self._followed(reference)[0]

    def _followed(self, reference: Reference) -> tuple[Target, tuple[str, ...]]:
        """A link means the same on every page of one folder."""
        source, path = reference.source, reference.path
        key = source.rpartition("/")[0] if path else source, path, reference.is_wikilink
        if key not in self._files:
            self._files[key] = self._looked_up(reference), self.wiki.project.questions_since()
        return self._files[key]

    def _looked_up(self, reference: Reference) -> Target:
        wiki, path = self.wiki, reference.path
        beside = from_folder_of(reference.source, path)
        if not reference.is_wikilink and path:
            # An ordinary link means its exact path before it means a name.
            if exact := wiki.at(beside.lstrip("/")):
                return self._in_wiki(exact)
            if beside.startswith("../") and (found := self._at_project_path(beside)):
                return found
        if name := wiki.named(path, reference.source) or wiki.aliased(path):
            return self._in_wiki(name)
        written = path.lstrip("/").removeprefix(f"{wiki.folder.name}/")
        if wiki.withholds(beside) or wiki.withholds(written):
            return Target("withheld")
        if found := self._at_project_path(beside) or self._by_project_name(path.lstrip("/")):
            return found
        if _UNKNOWABLE.search(path):
            return Target("other")
        is_outside = beside.startswith("../") and wiki.project.name_of(beside) is None
        where = "outside the project" if is_outside else "nowhere"
        folder, base = posixpath.split(path)
        namesake = folder and base and wiki.resolve(base, "")
        hint = f". Did you mean {namesake}?" if namesake else ""
        return Target("dead", fault=f"link to “{shorten(path, 80)}” leads {where}{hint}")

    def _in_wiki(self, name: str) -> Target:
        if name not in self.wiki.files:
            return Target("withheld")
        if name in self.wiki.pages:
            return Target("page", name)
        return Target("media" if _is_shown(name) else "other", name)

    def _at_project_path(self, from_wiki: str) -> Target | None:
        project = self.wiki.project
        name = None if from_wiki.startswith("/") else project.name_of(from_wiki)
        return self._in_project(name) if name else None

    def _by_project_name(self, path: str) -> Target | None:
        if ".." in path.split("/"):
            return None
        named = self.wiki.project.named
        return self._in_project(path) or self._in_project(named(f"{path}.md") or named(path))

    def _in_project(self, name: str | None) -> Target | None:
        wiki = self.wiki
        spellings = (name, f"{name}.md") if name else ()
        if not (found := next(filter(wiki.project.exists, spellings), None)):
            return None
        if (path := wiki.project.root / found).is_relative_to(wiki.folder):
            inner = path.relative_to(wiki.folder).as_posix()  # it went out and came back
            if known := wiki.at(inner):
                return self._in_wiki(known)
            if wiki.withholds(inner):
                return Target("withheld")
        is_asset = _is_shown(found) and wiki.project.may_publish(found)
        return Target("asset", found) if is_asset else Target("other")


def _is_shown(name: str) -> bool:
    return any(kind.search(name) for kind in _SHOWN)
