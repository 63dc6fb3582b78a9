"""The MkDocs plugin, for `mkdocs build`, `serve` and `gh-deploy`. Public unless told otherwise."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mkdocs.config.config_options import PathSpec
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import Abort, PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import event_priority, get_plugin_logger
from mkdocs.utils import clean_directory

from reflect_build.cache.results import Cache
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import load_settings
from reflect_build.site.assembly import assemble
from reflect_build.site.output import Placed
from reflect_build.site.pages import Site
from reflect_build.site.parts import Layout
from reflect_build.site.public import Privacy
from reflect_build.site.theme.appearance import Appearance
from reflect_build.site.theme.frame import Frame
from reflect_build.site.theme.shells import Shells
from reflect_build.site.theme.templates import Templates
from reflect_build.system.disk import private_folder
from reflect_build.wiki.writing.writer import recover

log = get_plugin_logger("reflect-build")
# After other plugins: the search plugin writes an index, and the offline one names a CDN.
LAST = -200


class ReflectPlugin(Frame):  # type: ignore[no-untyped-call]
    def on_startup(self, *, command: str, dirty: bool) -> None:
        if command == "gh-deploy" and not self.config.public:
            raise Abort("reflect-build: `public: false` would publish your transcripts. Remove it.")

    @event_priority(LAST)
    def on_config(self, config: MkDocsConfig) -> None:
        file = Path(config.config_file_path).resolve()
        with _as_plugin_errors():
            self._settings = settings = load_settings(
                file.parent,
                transcripts=[file.parent / Path(p).expanduser() for p in self.config.transcripts],
                events=[file.parent / Path(p).expanduser() for p in self.config.events],
            )
            if settings.wiki.is_relative_to(Path(config.site_dir).resolve()):
                cause = "`site_dir` holds the wiki, and MkDocs would empty it"
                raise ReflectError(cause, "Choose another.", file)
            problems = recover(settings)
            library = read_library(settings)
            appearance = Appearance(settings.root, file)
            self._privacy = Privacy(settings, library, appearance) if self.config.public else None
            self._site = Site(settings, library, self._privacy)
        self._problems = [*problems, *library.diagnostics, *appearance.problems]
        self.prepare(config, appearance, self._site.tabs, self._site.shells)
        # MkDocs would warn of files that it never builds, such as a README.md beside an index.md.
        config.exclude_docs = PathSpec().run_validation("*.md")

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        """A private build leaves this file, and `--dirty` would keep its transcripts too."""
        if self.config.public and Path(config.site_dir, ".gitignore").exists():
            clean_directory(config.site_dir)

    @event_priority(LAST)
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        built, site = Path(config.site_dir), self._site
        shells, linked = Shells(self.take_shells(built)), site.contents.linked
        layout = Layout(Templates(self._appearance.page_templates), shells, linked, site.commands)
        if not self.config.public:
            private_folder(built)
        # Another plugin's index holds only the shells, and `--dirty` would keep our last one.
        shutil.rmtree(built / "search", ignore_errors=True)
        with _as_plugin_errors(), Cache(None) as nothing:
            self._problems += assemble(site.parts(), layout, _SiteDir(built), nothing).problems
            self._check(built)
        # Not warnings, which would fail a strict build for one torn line of a transcript.
        for problem in (*self._problems, *linked.problems):
            log.info(str(problem))
        log.info("Built the %s site", "public" if self.config.public else "private")

    def _check(self, built: Path) -> None:
        """Other plugins' files too. MkDocs leaves hidden ones alone, such as a `.git`."""
        paths = {path.relative_to(built).as_posix(): path for path in built.rglob("*")}
        own = (name for name, path in paths.items() if path.is_file() and name[0] != ".")
        try:
            if self._privacy:
                self._privacy.scanner.check(((n, paths[n].read_bytes()) for n in own), built)
        except ReflectError:
            clean_directory(str(built))
            raise

    def on_serve(
        self, server: LiveReloadServer, /, *, config: MkDocsConfig, builder: Callable[..., object]
    ) -> None:
        if self._settings.wiki.is_dir():
            server.watch(str(self._settings.wiki))


class _SiteDir:
    """MkDocs has emptied it, so there is no old site to keep whole or to reuse."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def holds(self, file: Placed) -> bool:
        return False

    def stage(self, name: str, content: bytes) -> Placed:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)
        return Placed(name, None)


@contextmanager
def _as_plugin_errors() -> Iterator[None]:
    try:
        yield
    except ReflectError as error:
        raise PluginError(str(error)) from error
