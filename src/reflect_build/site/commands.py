"""The commands that pages show. Each says where the site came from, so it works in any folder."""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from reflect_build.records.cards import Card
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import APP, Settings, load_settings
from reflect_build.site.output import check_output_folder
from reflect_build.text.patterns.lazy import regex

_READ_NO_SESSIONS = ("allow", "connect", "doctor", "forget", "init", "reflector")
_NARROWED = ("outcomes", "rules", "site")  # their ids and counts follow --session and --since
_AGENT = ("--reflector", "agent")
# Only those that our notes advise, since a note can also quote a file's name or a page's text.
_ADVISED = r"doctor|outcomes|recap|reflector agent|check --repair|prevents --help|forget [\w-]+"
_MENTION = regex(rf"`({APP} (?:{_ADVISED}))`")


class Command(NamedTuple):
    action: str
    options: str  # empty, or with a space first


class Commands(Struct, frozen=True, kw_only=True):
    """Templates know it as `commands`. A public site's is empty, and so holds no path."""

    root: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    narrowing: tuple[str, ...] = ()
    model: tuple[str, ...] = ()  # for a command that needs one, if the owner has chosen none

    def of(self, *words: str) -> Command:
        name = next(iter(words), "")
        options = (
            *self.model * (name == "recap"),
            *self.root,
            *self.folders * (name != "doctor"),
            *self.sources * (name not in _READ_NO_SESSIONS),
            *self.narrowing * (name in _NARROWED),
        )
        return Command(APP + _quoted(words), "" if "--help" in words else _quoted(options))

    def parse(self, line: str, *more: str) -> Command:
        """A line of ours that would work in the project's folder, and words to add to it."""
        return self.of(*shlex.split(line)[1:], *more)

    def among(self, message: str) -> list[str | Command]:
        """A message of ours, split at each command that it has in backticks."""
        pieces = _MENTION.split(message)
        return [self.parse(piece) if n % 2 else piece for n, piece in enumerate(pieces)]


def commands_for(settings: Settings, shown: Iterable[Card]) -> Commands:
    """Only the options that make a difference, since every command carries them."""
    try:
        usual = load_settings(settings.root)
        check_output_folder(usual.out)
    except ReflectError:  # the project works only with its --wiki or --out
        usual = None
    # Not the time that --since gave, which for an age would change every page at every build.
    since = min((card.ended for card in shown if card.ended), default=settings.since)
    return Commands(
        root=_each("--root", [settings.root]),
        folders=(
            *_each("--wiki", [] if usual and usual.wiki == settings.wiki else [settings.wiki]),
            # Otherwise left out, so that a site is the same in any folder. A write finds it.
            *_each("--out", [] if usual else [settings.out]),
        ),
        sources=(
            *_each("--transcripts", settings.transcripts),
            *_each("--events", settings.events),
            *["--all-projects"] * settings.all_projects,
        ),
        narrowing=(
            *_each("--session", settings.sessions),
            *_each("--since", [since.isoformat()] if since and settings.since else []),
        ),
        model=() if usual and usual.reflector not in ("builtin", "none") else _AGENT,
    )


def _each(option: str, values: Iterable[object]) -> tuple[str, ...]:
    return tuple(word for value in values for word in (option, str(value)))


def _quoted(words: Iterable[str]) -> str:
    """Unlike other shells, fish reads escapes in single quotes, so those go outside them."""
    return "".join(" " + re.sub(r"\\(?=['\\])", r"'\\\\'", shlex.quote(word)) for word in words)
