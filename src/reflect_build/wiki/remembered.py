"""Asking something of every page, without reading the pages that have not changed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from reflect_build.runtime.cache import open_cache
from reflect_build.wiki.page import Page, PageStamp

T = TypeVar("T")


def of_each(
    pages: Mapping[str, Page], ask: Callable[[Page], T], shape: type[T], cache: Path | None
) -> dict[str, T]:
    """`ask` must depend on the page alone, since its answers are kept under its name."""
    question = f"{ask.__module__}.{ask.__qualname__}"
    table: Any = dict[str, tuple[PageStamp, shape]]  # type: ignore[valid-type]
    with open_cache(cache) as results:
        known = results.get("wiki:answers", question, (), table) or {}
        answers, is_changed = {}, False
        for name, page in pages.items():
            earlier = known.get(name)
            if earlier and earlier[0] == page.stamp:
                answers[name] = earlier[1]
            else:
                answers[name] = ask(page)
                is_changed |= page.stamp is not None
        if is_changed:
            kept = {name: (page.stamp, answers[name]) for name, page in pages.items() if page.stamp}
            results.put("wiki:answers", question, (), kept)
    return answers


def pages_where(
    pages: Mapping[str, Page], holds: Callable[[Page], bool], cache: Path | None
) -> dict[str, Page]:
    return {name: pages[name] for name, yes in of_each(pages, holds, bool, cache).items() if yes}
