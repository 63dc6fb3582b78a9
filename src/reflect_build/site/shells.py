"""MkDocs Material's frame around our pages.

MkDocs takes seconds for each hundred pages. So it renders one empty shell for each section and
folder depth, and every page's title and body are stamped into the shell that fits.
"""

import contextlib
import io
import logging
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from markupsafe import escape
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.config.base import LegacyConfig
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File, Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils.templates import TemplateContext

from reflect_build.settings.bundled import bundled
from reflect_build.site.addresses import HOME, ISSUES, SESSIONS, WASTE, WIKI
from reflect_build.site.pages import SitePage

_TITLE, _BODY = "REFLECT-BUILD-TITLE", "<h1>REFLECT-BUILD-BODY</h1>"
_SLOTS = re.compile(f"{_TITLE}|{_BODY}")
_FOLDER = "_shells"
_SOURCE = f"---\ntitle: {_TITLE}\nhide: [navigation, toc]\n---\n{_BODY}\n"
# Only a server uses the first two; source maps and search stemmers are most of the theme's size.
_UNUSED = re.compile(r"404\.html|sitemap\.xml.*|.*\.map|assets/javascripts/lunr/.*")


def _shell_for(page: SitePage) -> str:
    """A path at the page's own depth, so that MkDocs's relative links suit both."""
    depth = page.path.count("/")
    return f"{_FOLDER}/" * depth + page.section


class _ShellPlugin(BasePlugin[LegacyConfig]):  # type: ignore[no-untyped-call]
    def __init__(self, shells: set[str]) -> None:
        self._shells = sorted(shells | {HOME, SESSIONS, WASTE, ISSUES, WIKI})

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        for shell in self._shells:
            files.append(File.generated(config, f"{shell}.md", content=_SOURCE))
        return files

    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, nav: Navigation
    ) -> TemplateContext:
        for tab in nav.pages:
            tab.active = tab.file.name == page.file.name
        return context


def framed(pages: Iterable[SitePage], site_name: str, scratch: Path) -> Iterator[tuple[str, bytes]]:
    """Each file of the site, the theme's included, as its path and content."""
    pages = list(pages)
    built = _build_shells({_shell_for(page) for page in pages}, site_name, scratch)
    shells = {}
    for file in sorted(path for path in built.rglob("*") if path.is_file()):
        name = file.relative_to(built).as_posix()
        if name.endswith(".html"):
            shells[name.removesuffix(".html")] = file.read_text(encoding="utf-8")
        elif not _UNUSED.fullmatch(name):
            yield name, file.read_bytes()
    for page in pages:
        yield page.path, _stamp(shells[_shell_for(page)], page).encode(errors="replace")


def _stamp(shell: str, page: SitePage) -> str:
    title = str(escape(page.title))  # Material would not escape it
    return _SLOTS.sub(lambda slot: title if slot[0] == _TITLE else page.html, shell)


def _build_shells(shells: set[str], site_name: str, scratch: Path) -> Path:
    sources, built = scratch / "sources", scratch / "built"
    shutil.copytree(bundled("site_templates") / "assets", sources / "assets")
    logging.getLogger("mkdocs").setLevel(logging.WARNING)
    # Material prints notices meant for people who run MkDocs themselves.
    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        config = load_config(
            str(bundled("mkdocs.yml")),
            docs_dir=str(sources),
            site_dir=str(built),
            site_name=str(escape(site_name)),
            strict=True,
        )
        config.plugins["reflect-build-shells"] = _ShellPlugin(shells)
        build(config)
    return built
