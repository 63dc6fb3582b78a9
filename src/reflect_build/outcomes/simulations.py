"""Simulated counterfactuals and alternatives, kept because a model was paid to make them."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from reflect_build.records.hypotheses import Simulation
from reflect_build.records.problems import ReflectError
from reflect_build.records.stored import DamagedError, decode_stored
from reflect_build.sessions.redaction.stored import redacted_again
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import replace_file
from reflect_build.wiki.writing.writer import open_writer, read_if_present

FORMAT = 1
_NAME = "simulations.json"


class _File(Struct):
    format: int
    simulations: list[Simulation]


def load_simulations(settings: Settings) -> dict[str, Simulation]:
    path = settings.state / _NAME
    if (content := read_if_present(path)) is None:
        return {}
    try:
        stored: _File = decode_stored(content, _File, FORMAT, path)
    except DamagedError as error:
        advice = "Repair it, or move it away to start afresh."
        raise ReflectError(str(error), advice, path) from error
    return {each.hypothesis: redacted_again(each) for each in stored.simulations}


def redact_simulations(settings: Settings) -> None:
    path = settings.state / _NAME
    kept = list(load_simulations(settings).values())
    if kept and kept != decode_stored(path.read_bytes(), _File, FORMAT, path).simulations:
        add_simulations(settings, ())


def add_simulations(settings: Settings, simulations: Iterable[Simulation]) -> None:
    """A new one for a hypothesis takes the place of the old."""
    with open_writer(settings):
        kept = load_simulations(settings) | {each.hypothesis: each for each in simulations}
        content = msgspec.json.encode(_File(FORMAT, list(kept.values())))
        replace_file(settings.state / _NAME, msgspec.json.format(content), durable=True)
