"""MkDocs Material's frame around our pages.

MkDocs takes seconds for each hundred pages. So it renders one empty shell for each section and
folder depth, and every page's title and body are stamped into the shell that fits.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import escape

from reflect_build.cache.stamps import digest_of
from reflect_build.site.page import SitePage
from reflect_build.text.patterns.lazy import regex

TITLE, BODY = "REFLECT-BUILD-TITLE", "<h1>REFLECT-BUILD-BODY</h1>"
SHELL_FOLDER = "_shells"
_REMOTE = "REFLECT-BUILD-REMOTE"
_SLOTS = regex(f"({TITLE}|{BODY}|{_REMOTE})")
_HEAD = regex(r'<meta charset="utf-8">')
# Whatever a stylesheet or an override asks for, the browser fetches nothing from elsewhere.
_POLICY = (
    '<meta http-equiv="Content-Security-Policy" content="default-src \'self\' file: data: blob:'
    f" 'unsafe-inline'{_REMOTE}; object-src 'none'; base-uri 'none'; form-action 'none'\">"
    '<meta name="referrer" content="no-referrer">'
)


class Shell(NamedTuple):
    section: str
    depth: int

    @property
    def name(self) -> str:
        """A path at its pages' own depth, so that MkDocs's relative links suit them."""
        return f"{SHELL_FOLDER}/" * self.depth + self.section


def shell_of(page: SitePage) -> Shell:
    return Shell(page.section, page.path.count("/"))


class Shells:
    def __init__(self, rendered: Mapping[Shell, str]) -> None:
        self.rendered = rendered
        self.digest = digest_of(sorted(rendered.items()))
        self._parts = {
            shell: _SLOTS.split(_HEAD.sub(lambda head: head[0] + _POLICY, html, count=1))
            for shell, html in rendered.items()
        }

    def stamp(self, page: SitePage, body: str) -> bytes:
        fills = {TITLE: str(escape(page.title)), BODY: body}  # Material would not escape a title
        fills[_REMOTE] = page.remote_script and f" {page.remote_script}"
        return self._filled(shell_of(page), fills)

    def in_place_of(self, old: "Shells", path: str, page: bytes) -> bytes | None:
        """A page that `old` stamped, as these would have. None if there is any doubt."""
        html, depth = page.decode(errors="replace"), path.count("/")
        fitting = [
            (shell, fills)
            for shell, parts in old._parts.items()
            if shell.depth == depth and (fills := _fills_in(html, parts))
        ]
        if len(fitting) != 1:
            return None
        shell, fills = fitting[0]
        is_whole = shell in self._parts and fills.keys() >= set(self._parts[shell][1::2])
        return self._filled(shell, fills) if is_whole else None

    def _filled(self, shell: Shell, fills: Mapping[str, str]) -> bytes:
        # One emoji would make the joined text four times the size.
        return b"".join(fills.get(p, p).encode(errors="replace") for p in self._parts[shell])


def _fills_in(html: str, parts: Sequence[str]) -> dict[str, str] | None:
    """What is in each slot, if filling them with that gives the page. The last takes the rest."""
    if not html.startswith(parts[0]):
        return None
    fills, start = dict[str, str](), len(parts[0])
    for n in range(1, len(parts), 2):
        slot, after = parts[n : n + 2]
        end = html.find(after, start) if parts[n + 2 :] else len(html) - len(after)
        if end < start or fills.setdefault(slot, html[start:end]) != html[start:end]:
            return None
        start = end + len(after)
    return fills if html.endswith(parts[-1]) else None
