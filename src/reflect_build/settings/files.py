"""The two settings files: the project's `reflect.toml` and the user's own."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr

from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.records.usage import Rates
from reflect_build.settings.consulting import AgentSettings, Critic, ModelSettings, Reflector
from reflect_build.settings.layout import Layout
from reflect_build.system.disk import read_small, real_path, replace_file
from reflect_build.text.encoding import text_of
from reflect_build.text.secrets.own import compiled

Price = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class PriceEntry(Struct, frozen=True, forbid_unknown_fields=True):
    input: Price
    output: Price
    cache_read: Price | None = None
    cache_write: Price | None = None
    cache_write_1h: Price | None = None

    def rates(self) -> Rates:
        """Cache prices that are left out take the usual multiples of the input price."""
        return Rates(
            self.input,
            self.output,
            self.input * 0.1 if self.cache_read is None else self.cache_read,
            self.input * 1.25 if self.cache_write is None else self.cache_write,
            self.input * 2 if self.cache_write_1h is None else self.cache_write_1h,
        )


class ProjectFile(Struct, frozen=True, forbid_unknown_fields=True):
    """Arrives with a cloned repository, so nothing here may approve, run or leave the project."""

    wiki: str | None = None
    out: str | None = None
    layout: Layout | None = None
    offline: bool = False
    exclude: list[str] = []
    stores: list[str] = []
    convention_steps: Annotated[int, msgspec.Meta(ge=1, le=100)] | None = None
    allow: list[str] = []
    off_task: list[str] = []
    redact: list[str] = []
    prices: dict[str, PriceEntry] = {}

    def __post_init__(self) -> None:
        """A path typed on Windows must mean the same in every clone."""
        for path in (self.wiki or "", self.out or "", *self.stores):
            if set(path) & set("\b\t\n\f\r"):  # what TOML makes of "docs\notes"
                raise ValueError(f"{path!r} is not a usable path: write it with forward slashes")
        for pattern in self.redact:
            compiled(pattern)
        force_setattr(self, "wiki", self.wiki and self.wiki.replace("\\", "/"))
        force_setattr(self, "out", self.out and self.out.replace("\\", "/"))
        force_setattr(self, "stores", [path.replace("\\", "/") for path in self.stores])


class UserFile(ProjectFile, frozen=True):
    yes: bool = False
    reflector: Reflector | None = None
    critic: Critic | None = None
    command: str | list[str] | None = None
    model: ModelSettings = ModelSettings()
    agent: AgentSettings = AgentSettings()
    homes: dict[str, list[str]] = {}  # more folders to search, by agent
    moved: dict[str, str] = {}  # from a folder as sessions name it to where it is
    mermaid: str | None = None  # "material", or the path of a local copy


F = TypeVar("F", bound=ProjectFile)


def read_settings_file(path: Path, kind: type[F]) -> F:
    try:
        table = tomllib.loads(text_of(read_small(path)))
    except (FileNotFoundError, NotADirectoryError):
        return kind()
    except (OSError, ValueError, RecursionError) as error:
        cause = f"cannot be read as TOML: {reason_of(error)}"
        advice = "Correct or remove it. Paths take forward slashes, patterns single quotes."
        raise ReflectError(cause, advice, path) from error
    for key in sorted(table.keys() - set(kind.__struct_fields__)):
        if key in UserFile.__struct_fields__:
            cause = f"a project's settings cannot set `{key}`, since they come with any clone"
            raise ReflectError(cause, "Use the flag, or your own settings file.", path)
        known = ", ".join(kind.__struct_fields__)
        raise ReflectError(f"unknown setting `{key}`", f"The settings are: {known}.", path)
    for heading, key in _under_a_heading(table):
        cause = f"`{key}` comes after [{heading}], and so is read as part of it"
        raise ReflectError(cause, "Move it above the first [heading].", path)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise ReflectError(str(error), "Correct that value.", path) from error


def _under_a_heading(table: Mapping[str, object], heading: str = "") -> Iterator[tuple[str, str]]:
    """Settings that were added at the end of the file."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _under_a_heading(value, f"{heading}.{key}".lstrip("."))
        elif heading and key != "model" and key in UserFile.__struct_fields__:
            yield heading, key


def save_reflector(path: Path, reflector: Reflector, agent: AgentSettings) -> None:
    """In the user's own file, whose comments and other settings stay as they are."""
    import tomlkit

    read_settings_file(path, UserFile)  # which says what is wrong with it, if anything
    document = tomlkit.parse(text_of(read_small(path)) if path.exists() else "")
    document["reflector"] = reflector
    if agent.name:
        table = document.setdefault("agent", tomlkit.table())
        table.pop("model", None)
        table.update({key: value for key, value in msgspec.to_builtins(agent).items() if value})
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(real_path(path), tomlkit.dumps(document).encode())
