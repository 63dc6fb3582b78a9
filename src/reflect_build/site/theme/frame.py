"""What we ask of MkDocs: the theme's files, and a shell for each kind of page."""

import contextlib
import io
import logging
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment, FileSystemLoader, TemplateNotFound
from mkdocs.commands.build import build
from mkdocs.config import config_options, load_config
from mkdocs.config.base import Config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.theme import Theme
from mkdocs.utils.templates import TemplateContext

from reflect_build.records.problems import ReflectError
from reflect_build.site.theme.appearance import Appearance
from reflect_build.site.theme.sandbox import Sandbox, blaming, overriding
from reflect_build.site.theme.shells import BODY, SHELL_FOLDER, TITLE, Shell
from reflect_build.site.theme.templates import keeping_compiled
from reflect_build.system.bundled import bundled
from reflect_build.text.patterns.lazy import regex

SCRIPTS = (
    "assets/reflect.js",
    "assets/cards.js",
    "assets/listing.js",
    "assets/wiki.js",
    "assets/transcript.js",
    "assets/wiki-tree.js",
)
_SEARCH = [f"assets/search{part}.js" for part in ("-match", "-index", "-mark", "")]
# Without these, Material draws its search box but leaves it to our scripts.
_MATERIALS_SEARCH = regex(r' (?:data-md-component|name)="search"')
# Source maps and Material's own search are most of the theme's size.
_UNUSED = regex(r"sitemap\.xml|.*\.map|assets/javascripts/(?:lunr|workers)/.*")


class PluginConfig(Config):  # type: ignore[no-untyped-call]
    public = config_options.Type(bool, default=True)
    transcripts = config_options.ListOfItems(config_options.Type(str), default=[])
    events = config_options.ListOfItems(config_options.Type(str), default=[])


class _Material(Theme):
    def get_env(self) -> Environment:
        env = super().get_env()
        env.loader = _WithIconsUnlisted(self.dirs)
        return env


class _WithIconsUnlisted(FileSystemLoader):
    def list_templates(self) -> list[str]:
        """MkDocs lists the theme to copy it, and would only skip the 14,000 files in `.icons`."""
        tops = (top for each in map(Path, self.searchpath) for top in each.glob("[!.]*"))
        files = ((top.parent, file) for top in tops for file in (top, *top.rglob("*")))
        return sorted({file.relative_to(at).as_posix() for at, file in files if file.is_file()})


class Frame(BasePlugin[PluginConfig]):  # type: ignore[no-untyped-call]
    """Serves both ways out: our own build, and `mkdocs build`."""

    def prepare(
        self,
        config: MkDocsConfig,
        appearance: Appearance,
        tabs: Mapping[str, str],
        shells: set[Shell],
    ) -> None:
        self._appearance, self._shells = appearance, sorted(shells)
        config.update(appearance.texts)
        config.theme = _Material("material", **appearance.theme)
        config.theme.static_templates.clear()  # they would list, or link to, the shells
        config.use_directory_urls = False  # addresses end in .html, to open from file://
        config.repo_url = config.edit_uri = None  # Material would ask the host for its stars
        config.nav = [{title: f"{section}.md"} for section, title in tabs.items()]
        config.extra_css = list(appearance.styles)
        config.extra_javascript = [*SCRIPTS, *_SEARCH, *config.extra_javascript]
        config.extra["polyfills"] = []  # the offline plugin names one on a CDN
        # Material shows its search box if a plugin has this name. We write the index.
        search_box: Any = SimpleNamespace(config=SimpleNamespace(enabled=True))
        config.plugins.setdefault("material/search", search_box)

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        """`docs_dir` may be the wiki, whose files must not be copied as they are."""
        scripts = set(map(str, config.extra_javascript))
        kept = {
            file.src_uri: file
            for file in files
            if (file.src_dir != config.docs_dir or file.src_uri in scripts)
            and not _UNUSED.fullmatch(file.src_uri)
        }
        for name, path in self._appearance.assets.items():
            kept[name] = File.generated(config, name, abs_src_path=str(path))
        has_tabs = "navigation.tabs" in self._appearance.theme["features"]
        page = f"---\ntitle: {TITLE}\nhide: [toc{', navigation' * has_tabs}]\n---\n{BODY}\n"
        for shell in self._shells:
            inclusion = InclusionLevel.NOT_IN_NAV if shell.depth else InclusionLevel.INCLUDED
            name = f"{shell.name}.md"
            kept[name] = File.generated(config, name, content=page, inclusion=inclusion)
        return Files(kept.values())

    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> Environment:
        if not self._appearance.theme_templates or env.loader is None:
            return env
        sandbox = Sandbox(loader=overriding(self._appearance.theme_templates, env.loader))
        sandbox.filters |= env.filters
        return sandbox

    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, nav: Navigation
    ) -> TemplateContext:
        page.canonical_url = None  # a shell stands for many pages
        for tab in nav.pages:
            tab.active = tab.file.name == page.file.name
        return context

    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> str:
        return _MATERIALS_SEARCH.sub("", output)

    def take_shells(self, built: Path) -> dict[Shell, str]:
        """Remove the shells from what MkDocs built."""
        files = {shell: built / f"{shell.name}.html" for shell in self._shells}
        rendered = {shell: file.read_text(encoding="utf-8") for shell, file in files.items()}
        for file in files.values():
            file.unlink()
        shutil.rmtree(built / SHELL_FOLDER)
        return rendered


class _OwnFrame(Frame):  # type: ignore[no-untyped-call]
    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> Environment:
        """No other plugin is here to change how the theme's templates compile."""
        return super().on_env(keeping_compiled(env), config=config, files=files)


def build_frame(
    appearance: Appearance, tabs: Mapping[str, str], shells: set[Shell], scratch: Path
) -> tuple[dict[Shell, str], list[tuple[str, bytes]]]:
    """The shells, and the theme's files. MkDocs never sees the project's own `mkdocs.yml`."""
    sources, built = scratch / "sources", scratch / "built"
    sources.mkdir()
    frame = _OwnFrame()
    with _quietly(), blaming(appearance.theme_templates):
        config = load_config(
            str(bundled("mkdocs.yml")), docs_dir=str(sources), site_dir=str(built), plugins=[]
        )
        config.plugins["reflect-build"] = frame
        frame.prepare(config, appearance, tabs, shells)
        try:
            build(config)
        except TemplateNotFound as error:
            if appearance.config_file is None or appearance.theme_templates:
                raise
            cause = f"the theme has no icon or language {error.name}"
            raise ReflectError(cause, "Correct its name.", appearance.config_file) from error
    taken = frame.take_shells(built)
    files = sorted(path for path in built.rglob("*") if path.is_file())
    return taken, [(file.relative_to(built).as_posix(), file.read_bytes()) for file in files]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """MkDocs and Material print notices meant for people who run MkDocs themselves."""
    logger = logging.getLogger("mkdocs")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logger.setLevel(level)
