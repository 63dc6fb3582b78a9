"""Asking something of every page, without reading the pages that have not changed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from reflect_build.cache.results import open_cache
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
        answers, kept, is_changed = {}, {}, False
        for name, page in pages.items():
            earlier = known.get(name)
            if earlier and earlier[0] == page.stamp:
                answers[name], kept[name] = earlier[1], earlier
                continue
            answers[name] = ask(page)
            # A page that read badly is read again, so that its warning is given while it holds.
            if page.stamp and all(problem.kind == "front matter" for problem in page.problems):
                kept[name], is_changed = (page.stamp, answers[name]), True
        if is_changed:
            results.put("wiki:answers", question, (), kept)
    return answers


def pages_where(
    pages: Mapping[str, Page], holds: Callable[[Page], bool], cache: Path | None
) -> dict[str, Page]:
    return {name: pages[name] for name, yes in of_each(pages, holds, bool, cache).items() if yes}
