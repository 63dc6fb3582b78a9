"""Running a project's templates, which arrive with any clone, without letting them act."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path, PurePath
from types import FunctionType, ModuleType
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, FunctionLoader, TemplateNotFound, TemplateSyntaxError
from jinja2.exceptions import SecurityError
from jinja2.runtime import BlockReference, Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Cycler, Joiner
from mkdocs.plugins import BasePlugin

from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.site.theme.project_files import read_text

_OURS = "reflect_build."
_OUT_OF_REACH = (PurePath, ModuleType, type)
_JINJAS_OWN = (Macro, BlockReference, LoopContext, Cycler, Joiner)
_PLAIN = (str, int, float, list, tuple, dict, set, frozenset, date, LoopContext, Cycler)


class Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's own sandbox would let a template call `read_text` on any path that it can reach."""

    intercepted_binops = frozenset({"/"})

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return not isinstance(obj, _OUT_OF_REACH) and super().is_safe_attribute(obj, attr, value)

    def is_safe_callable(self, obj: Any) -> bool:
        if isinstance(obj, _JINJAS_OWN) or any(obj is given for given in self.globals.values()):
            return True
        if isinstance(obj, FunctionType) and obj.__module__.startswith(_OURS):
            return True  # only a page that hands it over puts it within reach
        # Jinja wraps `str.format` to make it safe.
        owner = getattr(getattr(obj, "__wrapped__", obj), "__self__", None)
        is_ours = type(owner).__module__.startswith(_OURS)
        return isinstance(owner, _PLAIN) or (is_ours and not isinstance(owner, BasePlugin))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, PurePath) or isinstance(right, PurePath):
            raise SecurityError("a template cannot make a path")
        return super().call_binop(context, operator, left, right)


def overriding(templates: Mapping[str, Path], loader: BaseLoader) -> BaseLoader:
    """`{% extends "!name" %}` reaches the template that an override replaces."""

    def load(name: str) -> tuple[str, str, None] | None:
        file = templates.get(name)
        return (read_text(file), str(file), None) if file else None

    def load_original(name: str) -> tuple[str, str | None, None] | None:
        if not name.startswith("!"):
            return None
        source, file, _ = loader.get_source(Sandbox(), name[1:])
        return source, file, None

    return ChoiceLoader([FunctionLoader(load), FunctionLoader(load_original), loader])


@contextmanager
def blaming(templates: Mapping[str, Path]) -> Iterator[None]:
    """A fault in an override, of whatever kind, is the owner's to mend and not a crash of ours."""
    try:
        yield
    except ReflectError:
        raise
    except Exception as error:
        if not templates:
            raise
        files = {str(file) for file in templates.values()}
        frames = traceback.extract_tb(error.__traceback__)
        places = [f"{frame.filename}:{frame.lineno}" for frame in frames if frame.filename in files]
        place = places[-1] if places else min(files)
        cause = error.message if isinstance(error, TemplateSyntaxError) else reason_of(error)
        if isinstance(error, TemplateNotFound):
            cause = f"there is no template called {error.name}"
        advice = "Correct the override or remove it. The site is as it was."
        raise ReflectError(f"this template failed: {cause}", advice, place) from error
