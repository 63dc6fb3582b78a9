"""Our hooks among the owner's, in the shape that Claude Code, Codex and Gemini CLI share."""

from collections.abc import Collection, Mapping
from typing import Any

from reflect_build.delivery.connecting.entries import is_our_hook
from reflect_build.delivery.connecting.json_text import JsonText, Where

_HOOKS = "hooks"


def parsed(text: str) -> JsonText:
    """Raises `ValueError`."""
    settings = JsonText(text if text.strip("\ufeff \t\r\n") else "{}\n")
    if not isinstance(settings.value, dict):
        raise ValueError("it is not a JSON object")
    if not isinstance(settings.value.get(_HOOKS, {}), dict):
        raise ValueError(f"`{_HOOKS}` is not an object")
    return settings


def empty_places(settings: JsonText) -> list[str]:
    """What the owner left empty, and so stays when ours are taken out."""
    places = {_HOOKS: settings.value.get(_HOOKS), **settings.value.get(_HOOKS, {})}
    return [name for name, held in places.items() if held in ({}, [])]


def with_hooks(
    settings: JsonText, wanted: Mapping[str, Any], kept: Collection[str] = ()
) -> JsonText:
    """Exactly the `wanted` of ours. One that is there stays put, as Codex trusts it by place."""
    while unwanted := _unwanted(settings, wanted):
        settings = _pruned(settings, unwanted, kept)
    for event, group in wanted.items():
        if _HOOKS not in settings.value:
            settings = settings.adding((), {}, _HOOKS)
        if event not in settings.value[_HOOKS]:
            settings = settings.adding((_HOOKS,), [], event)
        if not isinstance(groups := settings.at((_HOOKS, event)), list):
            raise ValueError(f"`{_HOOKS}.{event}` is not a list")
        if group not in groups:
            settings = settings.adding((_HOOKS, event), group)
    return settings


def _unwanted(settings: JsonText, wanted: Mapping[str, Any]) -> Where:
    for event, groups in settings.value.get(_HOOKS, {}).items():
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            hooks = group.get(_HOOKS) if isinstance(group, dict) else None
            is_wanted = group == wanted.get(event) and groups.index(group) == number
            if isinstance(hooks, list) and not is_wanted and any(map(is_our_hook, hooks)):
                place = [*map(is_our_hook, hooks)].index(True)
                return (_HOOKS, event, number, *((_HOOKS, place) if len(hooks) > 1 else ()))
    return ()


def _pruned(settings: JsonText, where: Where, kept: Collection[str]) -> JsonText:
    settings, outer = settings.without(where), where[:-1]
    is_spare = outer and not settings.at(outer) and outer[-1] not in kept
    return _pruned(settings, outer, kept) if is_spare else settings
