"""A long index is outlined without most of its bullets, and to the same effect."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reflect_build.wiki.syntax import document
from reflect_build.wiki.syntax.document import Document

pytestmark = pytest.mark.slow

LINES = [
    *("- a", "- b", "- c", "- ", "- - -", "- ```", "- # in", "- <!--", "- -->", "- </pre>", "- |"),
    *("", "", "text", "  more", "  ## in", "## H", "# T", "===", "---", "```", "  ```", "> q"),
    *("<!--", "-->", "<div>", "<pre>", "a | b", "| - | - |", "1. n", "[r]: u", "[r]:", "    code"),
]


def outlined(text):
    return document._headings_in.__wrapped__(text), document._unclosed.__wrapped__(text)


@settings(max_examples=600, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=12))
@example(["<pre>", "- </pre>", "- a", "## H"])
@example(["text", "- a", "- ", "---"])
def test_leaving_out_bullets_moves_no_heading_and_closes_no_fence(lines):
    text = "\n".join(lines)
    thinned = outlined(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(document, "_thinned", lambda text: (range(1, len(lines) + 1), text))
        assert outlined(text) == thinned


def test_the_parser_is_spared_a_long_list(monkeypatch):
    parsed, outline = [], document.outline
    monkeypatch.setattr(document, "outline", lambda text: parsed.append(text) or outline(text))
    index = Document(("## Tools\n" + "- [[A]] — a.\n" * 1_000 + "## Maps\n").encode())
    assert [(each.text, each.line) for each in index.headings] == [("Tools", 1), ("Maps", 1_002)]
    assert parsed == ["## Tools\n- [[A]] — a.\n## Maps\n"]
