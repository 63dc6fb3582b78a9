"""How the site looks: the packaged `mkdocs.yml`, and what a project's own may change."""

import html
import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from markupsafe import escape
from msgspec import Meta, Struct

from reflect_build.cache.results import derive
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.site.theme.project_files import ASSET_SUFFIXES, ProjectFiles, read_text
from reflect_build.system.bundled import bundled
from reflect_build.system.disk import LARGEST_FILE
from reflect_build.system.unchanged import stamp_of
from reflect_build.text.redact import redact

PLUGIN = "reflect-build"
OVERRIDES = "site_templates"
_CONFIG_NAMES = ("mkdocs.yml", "mkdocs.yaml")
_TEXTS = ("site_name", "site_description", "site_author", "copyright")
# These swap pages in without loading them, so ours would lose their scripts.
_INSTANT = "navigation.instant"

# Material puts these into its pages unescaped.
Word = Annotated[str, Meta(pattern=r"\A[\w /.-]+\Z")]
Icon = Annotated[str, Meta(pattern=r"\A[\w/-]+\Z")]


class _Toggle(Struct):
    icon: Icon
    name: Annotated[str, Meta(pattern=r'\A[^"<>]*\Z')] = ""


class _Palette(Struct, omit_defaults=True):
    media: Annotated[str, Meta(pattern=r"\A[\w ():-]*\Z")] | None = None
    scheme: Word | None = None
    primary: Word | None = None
    accent: Word | None = None
    toggle: _Toggle | None = None


class _Theme(Struct, omit_defaults=True):
    palette: _Palette | list[_Palette] | None = None
    features: list[Word] | None = None
    icon: dict[Word, Icon | dict[Word, Icon] | None] | None = None
    language: Icon | None = None
    direction: Literal["ltr", "rtl"] | None = None
    logo: Word | None = None
    favicon: Word | None = None
    custom_dir: str | None = None


class _Config(Struct):
    site_name: str | int | None = None
    site_description: str | None = None
    site_author: str | None = None
    copyright: str | None = None
    docs_dir: str = "docs"
    theme: _Theme | str | None = None
    extra_css: list[str] = []
    draft_docs: str = ""
    exclude_docs: str = ""


class Appearance:
    """`config_file` is the project's, by default. It counts only if it lists our plugin."""

    def __init__(
        self, root: Path, config_file: Path | None = None, cache: Path | None = None
    ) -> None:
        self.problems: list[Diagnostic] = []
        self._files = ProjectFiles(root, self.problems)
        ours = bundled("mkdocs.yml")
        packaged = derive(
            cache, "site:config", "", stamp_of(ours), _Config, lambda: _checked(_load(ours), ours)
        )
        self.config_file = config_file or self._own_config(root)
        self.texts = {"site_name": str(escape(redact(f"{root.name} reflections")))}
        self.theme: dict[str, Any] = msgspec.to_builtins(packaged.theme) | {"font": False}
        self.styles = list(packaged.extra_css)
        self.assets = {
            f"assets/{file.name}": file for file in (bundled(OVERRIDES) / "assets").iterdir()
        }
        self.page_templates: dict[str, Path] = {}
        self.theme_templates: dict[str, Path] = {}
        self._docs, self._excluded = root, ""
        own = root / OVERRIDES
        if own.is_dir() and own.resolve() != bundled(OVERRIDES):
            self.page_templates, assets = self._files.overrides_in(own)
            self.assets |= assets
        if self.config_file:
            self._adopt(_checked(_load(self.config_file), self.config_file), self.config_file)

    @property
    def stamp(self) -> object:
        """Of what goes around a page's body."""
        files = _stamps(self.assets), _stamps(self.theme_templates)
        return self.texts, self.theme, self.styles, files

    @property
    def page_templates_stamp(self) -> object:
        return _stamps(self.page_templates)

    def excluded(self, folder: Path, names: Iterable[str]) -> list[str]:
        """Those in `draft_docs` and `exclude_docs`, in any case, so that a slip publishes none."""
        from mkdocs.config.config_options import PathSpec

        if self._excluded.strip() and not self._docs.is_dir():
            cause = f"`docs_dir` is {self._docs}, which is no folder, so no draft can be left out"
            raise ReflectError(cause, "Set it to your wiki.", self.config_file)
        exact, lower = map(PathSpec().run_validation, (self._excluded, self._excluded.lower()))
        inside = (name for name in names if (folder / name).is_relative_to(self._docs))
        paths = {name: str((folder / name).relative_to(self._docs)) for name in inside}
        return [n for n, p in paths.items() if exact.match_file(p) or lower.match_file(p.lower())]

    def _own_config(self, root: Path) -> Path | None:
        file = next((root / name for name in _CONFIG_NAMES if (root / name).is_file()), None)
        if file is None or not self._files.allows(file) or PLUGIN.encode() not in file.read_bytes():
            return None
        plugins = _load(file).get("plugins")
        entries = plugins if isinstance(plugins, list) else [plugins]
        is_listed = any(e == PLUGIN or (isinstance(e, dict) and PLUGIN in e) for e in entries)
        return file if is_listed else None

    def _adopt(self, config: _Config, file: Path) -> None:
        for name in _TEXTS:
            if text := getattr(config, name):
                self.texts[name] = str(escape(redact(html.unescape(str(text)))))
        theme = msgspec.to_builtins(config.theme) if isinstance(config.theme, _Theme) else {}
        if custom := theme.pop("custom_dir", None):
            self.theme_templates, assets = self._files.overrides_in(file.parent / custom)
            self.assets |= assets
        docs = file.parent / config.docs_dir
        self._docs, self._excluded = docs.resolve(), f"{config.draft_docs}\n{config.exclude_docs}"
        for image in ("logo", "favicon"):
            if image in theme and not self._has_asset(theme[image], docs):
                del theme[image]
        if "features" in theme:
            theme["features"] = [f for f in theme["features"] if not f.startswith(_INSTANT)]
        theme["icon"] = self.theme["icon"] | theme.get("icon", {})
        self.theme |= theme
        styles = (name for name in config.extra_css if name not in self.styles)
        self.styles += [name for name in styles if self._has_asset(name, docs)]

    def _has_asset(self, name: str, docs: Path) -> bool:
        is_plain = name == posixpath.normpath(name) and not set(name) & set('":<>\\\0')
        if not is_plain or name.startswith(("/", ".")) or not name.endswith(ASSET_SUFFIXES):
            self._files.skipped(docs, f"{name!r} is not a style or an image in this folder")
        elif name not in self.assets and self._files.allows(docs / name):
            self.assets[name] = docs / name
        return name in self.assets


def _stamps(files: dict[str, Path]) -> object:
    return {name: (file, stamp_of(file)) for name, file in files.items()}


def _load(file: Path) -> dict[object, object]:
    from reflect_build.text.yaml_limits import INVALID_YAML, LimitedYaml, WithoutTags  # slow

    yaml = LimitedYaml(LARGEST_FILE)
    yaml.Constructor = WithoutTags
    try:
        loaded = yaml.load(read_text(file))
    except INVALID_YAML as error:
        cause = f"cannot be read as YAML: {reason_of(error)}"
        raise ReflectError(cause, "Correct the file.", file) from error
    return loaded if isinstance(loaded, dict) else {}


def _checked(loaded: dict[object, object], file: Path) -> _Config:
    given = {key: loaded[key] for key in _Config.__struct_fields__ if loaded.get(key) is not None}
    try:
        return msgspec.convert(given, _Config)
    except msgspec.ValidationError as error:
        raise ReflectError(str(error), "Correct that value.", file) from error
