"""Jinja's short cuts change no page."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, StrictUndefined, UndefinedError
from markupsafe import Markup, escape

from reflect_build.site.theme.quick_jinja import QuickEnvironment, escaped

TEMPLATE = """
{% macro tag(text, name="b") %}
<{{ name }}>{{ text }}
{{ caller() if caller is defined }}</{{ name }}>{% endmacro %}
{% set held %}{{ thing.text }}{% endset %}
{{ held }} {{ table.key }} {{ thing.absent | default("<none>") }} {{ thing.inner.text }} {{ 1 < 2 }}
{% for each in thing.items if each.real %}{{ tag(loop.index) }}{{ tag(each, name="i") }}{% endfor %}
{% call tag(thing.text) %}{{ thing.markup }}{% endcall %} {{ thing.text.upper() }} {{ thing.items }}
"""


def rendered(kind, template):
    inner = SimpleNamespace(text="'inner'")
    thing = SimpleNamespace(text='<a & "b">', markup=Markup("<hr>"), items=[0, 2.5], inner=inner)
    jinja = kind(autoescape=True, undefined=StrictUndefined)
    return jinja.from_string(template).render(thing=thing, table={"key": "<value>"})


def test_a_template_gives_what_plain_jinja_does():
    assert rendered(QuickEnvironment, TEMPLATE) == rendered(Environment, TEMPLATE)


@pytest.mark.parametrize("template", ["{{ thing.absent }}", "{{ absent.text }}"])
def test_what_is_undefined_is_still_a_fault(template):
    with pytest.raises(UndefinedError):
        rendered(QuickEnvironment, template)


@given(st.text("<>&\"'a;#") | st.integers() | st.none() | st.lists(st.just("<")))
def test_a_value_is_escaped_as_jinja_would(value):
    assert escaped(value) == escape(value)
