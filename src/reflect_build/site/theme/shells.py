"""MkDocs Material's frame around our pages.

MkDocs takes seconds for each hundred pages. So it renders one empty shell for each section and
folder depth, and every page's title and body are stamped into the shell that fits.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from markupsafe import escape

from reflect_build.site.page import SitePage

TITLE, BODY = "REFLECT-BUILD-TITLE", "<h1>REFLECT-BUILD-BODY</h1>"
SHELL_FOLDER = "_shells"
_REMOTE = "REFLECT-BUILD-REMOTE"
_SLOTS = re.compile(f"({TITLE}|{BODY}|{_REMOTE})")
_HEAD = re.compile(r'<meta charset="utf-8">')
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
        self._parts = {
            shell: _SLOTS.split(_HEAD.sub(lambda head: head[0] + _POLICY, html, count=1))
            for shell, html in rendered.items()
        }

    def stamp(self, page: SitePage, body: str) -> bytes:
        fills = {TITLE: str(escape(page.title)), BODY: body}  # Material would not escape a title
        fills[_REMOTE] = page.remote_script and f" {page.remote_script}"
        parts = (fills.get(part, part) for part in self._parts[shell_of(page)])
        return "".join(parts).encode(errors="replace")
