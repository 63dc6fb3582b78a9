"""The state of each agent, in counts and in names that give nothing of the owner's away."""

import contextlib
import getpass
import os
import platform
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from reflect_build.accounts.billing import bills_of
from reflect_build.agents.table import AGENTS, HEADLESS, Agent
from reflect_build.agents.wiring import WIRING
from reflect_build.delivery.connecting.entries import LAUNCHER, SIGNED
from reflect_build.delivery.connecting.ledger import read_ledger
from reflect_build.delivery.hook.mishaps import count_mishaps
from reflect_build.delivery.trust import home_of, is_trusted
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.library import Library, read_library
from reflect_build.sessions.results import derive_each
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import read_small, real_path
from reflect_build.system.programs import find_outside
from reflect_build.text.plain import count_of
from reflect_build.text.redact import redact

_HIDDEN = "(not shown)"
_IDENTIFIER = re.compile(r"(?!arn:)[A-Za-z0-9][\w.:@\[\]-]{0,60}(?:/\w+)?(?: \(\w+\))?", re.ASCII)
_UPGRADE = "Upgrade reflect-build"


class Check(Struct, frozen=True):
    found: object  # for programs
    says: str
    next_step: str = ""


class _Drift(NamedTuple):
    version: str
    unknown: dict[str, int]


def diagnose(settings: Settings) -> tuple[dict[str, Check], dict[Agent, dict[str, Check]]]:
    library = read_library(settings, skim=True)
    versions = {name: version(name) for name in ("reflect-build", "genai-prices")}
    versions |= {"Python": platform.python_version(), "system": platform.system()}
    failures = count_mishaps()
    general = {
        "versions": Check(versions, ", ".join(map(" ".join, versions.items()))),
        "reflector": _reflector(settings),
        "hook_failures": Check(
            failures,
            str(failures or "none"),
            "`reflect-build sessions` shows them." * bool(failures),
        ),
    }
    return general, {agent: _checks(agent, settings, library) for agent in AGENTS.values()}


def _checks(agent: Agent, settings: Settings, library: Library) -> dict[str, Check]:
    folders, homes = _folders(agent, settings), settings.searched[agent.name]
    sessions = library.sessions.where(lambda card: card.harness == agent.name)
    private = {settings.root.name, Path(home_of(settings.root)).name, Path.home().name}
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        private.add(getpass.getuser())

    def counted(names: Iterable[tuple[str, int]], next_step: str = "") -> Check:
        counts: Counter[str] = Counter()
        for name, count in names:
            counts[_shown(name, private)] += count
        says = ", ".join(f"{name} ×{count:,}" for name, count in sorted(counts.items()))
        return Check(dict(counts), says or "none", next_step * bool(counts))

    drift = derive_each(library, "drift", _Drift, lambda s: _Drift(s.version, s.unknown), sessions)
    bills = bills_of(sessions, library, settings)
    paths = {path for card in sessions.cards for path in card.paths}
    warnings = sum(
        each.path in paths or any(map(Path(each.path).is_relative_to, homes))
        for each in library.diagnostics
        if each.path
    )
    ours, others = len(sessions), library.elsewhere.get(agent.name, 0)
    is_installed = bool(find_outside(settings.root, agent.name))
    is_used = is_installed or bool(ours or others)
    lost = (
        "Run in the project's folder. If it has moved, say so under [moved] in your settings."
        if others
        else f"If it keeps them elsewhere, set {agent.data_variable}, or [homes] in your settings."
    )
    checks = {
        "program": Check(is_installed, "on PATH" if is_installed else "not on PATH"),
        "folders": folders,
        "sessions": Check(
            {"project": ours, "elsewhere": others},
            f"{ours:,} in this project, {others:,} in others",
            lost * (not ours and (is_used or not (library.sessions or library.elsewhere))),
        ),
        "versions": counted((name or "unrecorded", 1) for name, _ in drift),
        "not_understood": counted(
            (pair for _, unknown in drift for pair in unknown.items()),
            f"{_UPGRADE}. If words or costs are still missing, report these types.",
        ),
        "warnings": Check(
            warnings,
            count_of(warnings, "warning") if warnings else "none",
            "`reflect-build sessions --verbose` names each file and the cause." * bool(warnings),
        ),
        "unpriced_models": counted(
            ((model.rpartition("/")[2], 1) for bill in bills for model in bill.unpriced),
            f"{_UPGRADE}, or give a price under [prices] in reflect.toml.",
        ),
        "recorded_costs": counted(
            ((model.rpartition("/")[2], 1) for bill in bills for model in bill.recorded),
            "These take the agent's own figures. For rules' costs, give a price under [prices].",
        ),
    }
    return checks | ({"hooks": _hooks(agent, settings, is_used)} if agent.name in WIRING else {})


def _shown(name: str, private: Iterable[str]) -> str:
    """A deployment is often named for its owner or its project."""
    words = (re.escape(w) if len(w) > 3 else rf"\b{re.escape(w)}\b" for w in private if w)
    is_private = any(re.search(word, name, re.IGNORECASE) for word in words)
    return (
        name if _IDENTIFIER.fullmatch(name) and redact(name) == name and not is_private else _HIDDEN
    )


def _folders(agent: Agent, settings: Settings) -> Check:
    states, default = {}, agent.data_home[1] if agent.data_home else agent.home_default
    for number, home in enumerate(settings.searched[agent.name], 1):
        name = f"further folder {number - 1}" if number > 1 else f"${agent.data_variable}"
        if home == real_path(default) / agent.home_below:
            name = f"{default}/{agent.home_below}".rstrip("/")
        is_open = os.access(home, os.R_OK | os.X_OK)
        states[name] = "searched" if is_open else "locked" if os.path.exists(home) else "absent"  # noqa: PTH110
    is_wrong = any(
        state == "locked" or (state == "absent" and not name.startswith(("~", "$XDG")))
        for name, state in states.items()
    )
    advice = f"Check {agent.data_variable}, [homes] in your settings, and the folder's permissions."
    return Check(states, ", ".join(f"{n} ({s})" for n, s in states.items()), advice * is_wrong)


def _reflector(settings: Settings) -> Check:
    kind, name = settings.reflector, settings.agent.name
    found = {"name": kind, "agent": name if kind == "agent" else None}
    if kind != "agent":
        advice = "`reflect-build reflector agent` lets your own agent find lessons."
        return Check(found, kind, advice * (settings.reflector_from == "default"))
    says = f"agent ({HEADLESS[name].label})" if name else kind
    if settings.offline:
        return Check(found, f"{says}, unused offline", "Take `offline` out of the settings.")
    if not any(find_outside(settings.root, each) for each in ([name] if name else HEADLESS)):
        advice = "Install it, or run `reflect-build reflector builtin`."
        return Check(found, f"{says}, which is not on PATH", advice)
    return Check(found, says)


def _hooks(agent: Agent, settings: Settings, is_used: bool) -> Check:
    connect, home = f"Run `reflect-build connect {agent.name}`.", home_of(settings.root)
    try:
        made = [c for c in read_ledger().connections if (c.project, c.agent) == (home, agent.name)]
        if not made:
            return Check("not connected", "not connected", connect * is_used)
        parts = (part for c in made if Path(c.root).is_dir() for part in c.parts)
        files = [part.path for part in parts if part.kind in ("hooks", "script")]
        is_whole = is_trusted(settings.root) and _are_in_place(files, made[0].python)
    except (ReflectError, OSError, ValueError):
        is_whole = False
    if not is_whole:
        return Check("broken", "broken: a file that `connect` wrote has changed or gone", connect)
    needs = WIRING[agent.name].still_needs
    return Check("connected", "connected", needs and f"{agent.label} {needs}.")


def _are_in_place(files: Sequence[str], python: str) -> bool:
    texts = (read_small(Path(file)).decode(errors="replace") for file in files)
    can_run = all(os.access(program, os.X_OK) for program in (real_path(LAUNCHER), python))
    return can_run and all(LAUNCHER in text or SIGNED in text for text in texts)
