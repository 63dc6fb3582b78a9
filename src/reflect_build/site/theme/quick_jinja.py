"""Jinja with short cuts for what a transcript does a million times. Pages come out the same."""

from typing import Any

from jinja2 import Environment, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context, Macro
from markupsafe import Markup, escape


def escaped(value: object) -> str:
    """As `escape`, but it makes no `Markup` of what is only joined into the page."""
    if type(value) is Markup:
        return value
    if type(value) is not str:
        return str(value) if type(value) is int else escape(value)
    tagless = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return tagless.replace('"', "&#34;").replace("'", "&#39;")


class _Generator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        super().visit_Template(node, frame)
        self.writeline(f"from {__name__} import escaped as escape")

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        """Jinja's own look-up is needed only if there is no such attribute."""
        if not isinstance(node.node, nodes.Name):
            super().visit_Getattr(node, frame)
            return
        self.write("(found if (found := getattr(")
        self.visit(node.node, frame)
        self.write(f", {node.attr!r}, missing)) is not missing else ")
        super().visit_Getattr(node, frame)
        self.write(")")


class _Context(Context):
    def call(self, called: Any, /, *arguments: Any, **named: Any) -> Any:
        """Jinja would ask a macro each time what it is to be passed."""
        if type(called) is Macro and named.keys() <= {"_loop_vars"}:
            return called(self.eval_ctx, *arguments)
        return super().call(called, *arguments, **named)


class QuickEnvironment(Environment):
    code_generator_class = _Generator
    context_class = _Context
