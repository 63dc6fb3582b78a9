"""One `Settings` from the flags, then the project's file, the user's file and the defaults."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, get_args

import platformdirs
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.agents.table import AGENTS, HEADLESS, Agent, every_agent
from reflect_build.records import clock
from reflect_build.records.logs import Intent
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.records.usage import Rates
from reflect_build.settings.consulting import AgentSettings, ModelSettings, Provider, Reflector
from reflect_build.settings.files import ProjectFile, UserFile, read_settings_file
from reflect_build.settings.layout import Layout
from reflect_build.settings.since import parse_since
from reflect_build.system.disk import real_path
from reflect_build.text.plain import one_line
from reflect_build.text.redact import use_patterns

APP = "reflect-build"
PROJECT_FILE = "reflect.toml"
StrPath = str | os.PathLike[str]


class Settings(Struct, frozen=True, kw_only=True):
    """Everything a run needs to know about its surroundings. Make one with `load_settings`."""

    root: Path
    wiki: Path
    out: Path
    layout: Layout
    transcripts: tuple[Path, ...]
    events: tuple[Path, ...]
    stores: tuple[Path, ...]
    convention_steps: int
    sessions: tuple[str, ...]
    since: datetime | None
    all_projects: bool
    exclude: tuple[str, ...]
    offline: bool
    yes: bool
    reflector: Reflector
    reflector_from: Literal["this run", "own settings", "default"]
    critic: Reflector | None  # None: the reflector
    agent: AgentSettings
    own_file: Path
    model: ModelSettings
    command: tuple[str, ...]
    prices: dict[str, Rates]
    own_prices: dict[str, Rates]  # without those that the project set
    history: Path
    homes: dict[str, Path]  # by agent
    searched: dict[str, tuple[Path, ...]]  # for each agent's transcripts
    ways_state: Path
    intent: Intent
    run_store: Path
    moved: dict[str, Path] = {}
    mermaid: Path | Literal["material"] | None = None
    redact: tuple[str, ...] = ()
    redact_everywhere: tuple[str, ...] = ()  # those that are not only this project's

    # For callers of the API.
    claude_home = property(lambda self: self.homes["claude"])
    codex_home = property(lambda self: self.homes["codex"])
    gemini_home = property(lambda self: self.homes["gemini"])

    @property
    def decisions(self) -> Path:
        """The first release's one file, which is read but never added to."""
        return self.root / ".reflect" / "decisions.jsonl"

    @property
    def decisions_folder(self) -> Path:
        return self.root / ".reflect" / "decisions"

    @property
    def own_decisions(self) -> Path:
        """This person's copies, in a folder for each repository."""
        return self.history.parent / "decisions"

    @property
    def state(self) -> Path:
        return self.root / ".reflect" / "state"

    @property
    def cache(self) -> Path:
        return self.root / ".reflect" / "cache"


def load_settings(
    root: StrPath | None = None,
    *,
    wiki: StrPath | None = None,
    out: StrPath | None = None,
    transcripts: Iterable[StrPath] = (),
    events: Iterable[StrPath] = (),
    sessions: Iterable[str] = (),
    since: str | None = None,
    all_projects: bool = False,
    offline: bool = False,
    yes: bool = False,
    reflector: Reflector | None = None,
    critic: Reflector | None = None,
    model: str | None = None,
    provider: Provider | None = None,
    endpoint: str | None = None,
    max_usd: float | None = None,
    command: str | None = None,
    agent: str | None = None,
    max_requests: int | None = None,
    max_tokens: int | None = None,
    intent: str | None = None,
    allow: Iterable[str] = (),
    off_task: Iterable[str] = (),
) -> Settings:
    """Resolve a project's settings. Each argument is the command-line option of that name."""
    try:
        Path.home()
    except RuntimeError as error:
        raise ReflectError("there is no home folder", "Set HOME to one.") from error
    project = real_path(root) if root is not None else find_root(Path.cwd())
    if not project.is_dir():
        raise ReflectError("is not a folder", "Point --root at your project.", project)
    shared = read_settings_file(project / PROJECT_FILE, ProjectFile)
    own_file = _user_folder("config") / "settings.toml"
    own = read_settings_file(own_file, UserFile)
    for private in ("", "state", "cache", "decisions", "decisions.jsonl"):
        _inside(project, f".reflect/{private}", "Replace the link with a real folder or file.")
    is_for_an_api = "model" in (reflector or own.reflector, critic or own.critic)
    chosen_agent = _agent(agent, None if is_for_an_api else model, own.agent, own_file)
    # Consent is to one agent, and so to one provider.
    is_another_agent = own.reflector == "agent" and own.agent.name not in (None, chosen_agent.name)
    standing = None if is_another_agent else own.reflector
    if reflector and reflector not in get_args(Reflector):
        raise UsageError(
            f"there is no reflector {reflector!r}", f"Choose from {get_args(Reflector)}."
        )
    given = {"name": model, "provider": provider, "endpoint": endpoint, "max_usd": max_usd}
    given |= {"max_requests": max_requests, "max_tokens": max_tokens}
    for name in own.homes.keys() - AGENTS.keys():
        raise ReflectError(
            f"[homes] has no `{name}`", f"Choose from {', '.join(AGENTS)}.", own_file
        )
    settings = Settings(
        root=project,
        wiki=_folder(project, "wiki", wiki, shared.wiki, own.wiki, "wiki"),
        out=_folder(project, "out", out, shared.out, own.out, "reflect-site"),
        layout=shared.layout or own.layout or Layout(),
        transcripts=tuple(map(real_path, transcripts)),
        events=tuple(map(real_path, events)),
        stores=(
            *(_inside(project, path, "Pass it with --events instead.") for path in shared.stores),
            *(real_path(path if path.startswith("~") else project / path) for path in own.stores),
        ),
        convention_steps=shared.convention_steps or own.convention_steps or 8,
        sessions=tuple(sessions),
        since=None if since is None else parse_since(since, clock.now()),
        all_projects=all_projects,
        exclude=(*shared.exclude, *own.exclude),
        offline=offline or shared.offline or own.offline,
        yes=yes or own.yes,
        prices={model: entry.rates() for model, entry in (own.prices | shared.prices).items()},
        own_prices={model: entry.rates() for model, entry in own.prices.items()},
        reflector=reflector or standing or "builtin",
        reflector_from="this run" if reflector else "own settings" if standing else "default",
        critic=critic or (None if own.critic == "agent" else own.critic),
        agent=chosen_agent,
        own_file=own_file,
        model=replace(
            own.model, **{key: value for key, value in given.items() if value is not None}
        ),
        command=_words(command or own.command),
        history=_user_folder("data") / "history",
        homes={a.name: _homes(a, a.home_variable, a.home_default)[0] for a in every_agent()},
        searched={agent.name: _searched(agent, own) for agent in every_agent()},
        moved={os.path.expanduser(old): real_path(new) for old, new in own.moved.items()},  # noqa: PTH111
        mermaid=_mermaid(own.mermaid, own_file),
        ways_state=_from_environment("XDG_STATE_HOME", "~/.local/state") / "agent-ways",
        intent=Intent(
            one_line(intent or ""),
            (*allow, *shared.allow, *own.allow),
            (*off_task, *shared.off_task, *own.off_task),
        ),
        run_store=_from_environment("LLM_WIKI_STORE", "~/.llm-wiki"),
        redact=tuple(sorted({*shared.redact, *own.redact})),
        redact_everywhere=tuple(sorted(set(own.redact))),
    )
    if settings.wiki.is_relative_to(settings.out):
        raise UsageError("the site folder holds the wiki", "Choose another --out.", settings.out)
    if settings.wiki.exists() and not settings.wiki.is_dir():
        raise ReflectError("is not a folder", "Point --wiki at a folder.", settings.wiki)
    for name in (settings.layout.index, settings.layout.log):
        if name.startswith("../"):
            _inside(project, settings.wiki / name, "Correct it under [layout] in the settings.")
    use_patterns(settings.redact)
    return settings


def find_root(start: Path) -> Path:
    """The nearest folder upwards that looks like a project, else `start`."""
    start = start.resolve()
    return next(filter(looks_like_a_project, (start, *start.parents)), start)


def looks_like_a_project(folder: Path) -> bool:
    is_a_submodule_wiki = folder.name == "wiki" and (folder.parent / ".gitmodules").exists()
    marks = (PROJECT_FILE,) if is_a_submodule_wiki else (PROJECT_FILE, ".git")
    return any((folder / name).exists() for name in marks) or (folder / "wiki").is_dir()


def _folder(
    root: Path, name: str, flag: StrPath | None, shared: str | None, own: str | None, default: str
) -> Path:
    if flag is not None:
        return real_path(flag)
    if own and not shared:
        return real_path(own if own.startswith("~") else root / own)
    advice = f"To use it, pass --{name} or set `{name}` in your own settings file."
    return _inside(root, shared or default, advice)


def _inside(root: Path, relative: StrPath, next_step: str) -> Path:
    """A path that the project's own files chose, by a setting or by a link."""
    path = real_path(root / relative)
    if not path.is_relative_to(root):
        raise ReflectError(f"leads outside the project, to {path}", next_step, root / relative)
    if ".git" in (part.lower() for part in path.relative_to(root).parts):
        raise ReflectError("is inside git's own folder", "Choose another place.", path)
    return path


def _mermaid(given: str | None, own_file: Path) -> Path | Literal["material"] | None:
    """A relative path starts at the settings file. From the project, a clone could supply it."""
    if not given:
        return None
    if given.strip().lower() == "material":
        return "material"
    if "://" in given or not given.isprintable() or not given.lower().endswith(".js"):
        advice = 'Give the path of your mermaid.min.js, with forward slashes, or "material".'
        raise ReflectError(f"`mermaid` cannot be {given!r}", advice, own_file)
    return real_path(given if given.startswith("~") else own_file.parent / given)


def _agent(
    name: str | None, model: str | None, own: AgentSettings, own_file: Path
) -> AgentSettings:
    """What was chosen for one agent means nothing to another."""
    source = None if name else own_file
    if (name := name or own.name) and name not in HEADLESS:
        advice = f"Choose from {', '.join(HEADLESS)}."
        raise UsageError(f"there is no agent {name!r}", advice, source)
    own = own if own.name in (None, name) else AgentSettings()
    return replace(own, name=name, model=model or own.model)


def _words(command: str | list[str] | None) -> tuple[str, ...]:
    if not isinstance(command, str):
        return tuple(command or ())
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = "" if sys.platform == "win32" else "\\"  # there, it separates folders
    try:
        return tuple(words)
    except ValueError as error:
        raise UsageError(
            f"the command {command!r} cannot be split: {error}", "Check its quotes."
        ) from error


def _user_folder(kind: str) -> Path:
    """The XDG variables apply on every system, so that one setting moves our files anywhere."""
    if base := os.environ.get(f"XDG_{kind.upper()}_HOME"):
        return real_path(base) / APP
    locate = platformdirs.user_data_path if kind == "data" else platformdirs.user_config_path
    return locate(APP, appauthor=False)


def _searched(agent: Agent, own: UserFile) -> tuple[Path, ...]:
    usual = _homes(agent, *agent.data_home or (agent.home_variable, agent.home_default))
    return tuple(dict.fromkeys([*usual, *map(real_path, own.homes.get(agent.name, ()))]))


def _homes(agent: Agent, variable: str, default: str) -> list[Path]:
    """The variable may be a list, as ccusage takes it, unless a folder has that very name."""
    given = os.environ.get(variable, "")
    listed = [given] if os.path.isdir(given) else re.split(f"[,{os.pathsep}]", given)  # noqa: PTH112
    names = [name.strip() for name in listed if name.strip()] or [default]
    return [real_path(name) / agent.home_below for name in names]


def _from_environment(variable: str, default: str) -> Path:
    return real_path(os.environ.get(variable) or default)
