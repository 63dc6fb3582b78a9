"""Making a page safe once its author's own tags are among ours."""

import re
from functools import cache

import nh3
from markupsafe import Markup

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.syntax.raw_html import TAGS

_AUTHORS = "\0"  # around each of their tags. The parser lets none through from a page
_OURS = "data-ours"
_OUR_TAGS = {"a", "audio", "img", "input", "video"}
_OUR_ATTRIBUTES = regex(r'(?s)<span class="rb-formula">.*?</math></span>|<(\w+) [^<>]*>')
_SET_ASIDE = regex(rf'<(\w+) {_OURS}="(\d+)">')
# No id or class, and no style that moves or sizes anything: nothing may pass for our own page.
_ATTRIBUTES = {
    "*": {"align", "dir", "lang", "style", "title", _OURS},
    "col": {"span"},
    "details": {"open"},
    "font": {"color"},
    "li": {"value"},
    "ol": {"reversed", "start", "type"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan", "scope"},
}
_STYLES = {"background-color", "color", "font-style", "font-weight", "text-align"}
_STYLES |= {"text-decoration", "vertical-align"}


def authors_tag(source: str) -> str:
    """To be rendered as it is, into HTML that then goes through `sanitised`."""
    return _AUTHORS + re.sub(f"(?i){_OURS}", "_", source) + _AUTHORS


def sanitised(html: str) -> Markup:
    """The whole is cleaned, so that their tags close within it, with our attributes set aside."""
    if _AUTHORS not in html:
        return Markup(html)
    ours: list[str] = []

    def set_aside(tag: re.Match[str]) -> str:
        ours.append(tag[0] if tag[1] else tag[0].removesuffix("</span>"))
        return f'<{tag[1] or "span"} {_OURS}="{len(ours) - 1}">{"" if tag[1] else "</span>"}'

    parts = html.split(_AUTHORS)
    parts[::2] = (_OUR_ATTRIBUTES.sub(set_aside, part) for part in parts[::2])
    return Markup(_SET_ASIDE.sub(lambda tag: ours[int(tag[2])], _cleaner().clean("".join(parts))))


@cache
def _cleaner() -> nh3.Cleaner:
    return nh3.Cleaner(
        tags={*TAGS, *_OUR_TAGS},
        attributes=_ATTRIBUTES,
        attribute_filter=lambda _tag, _name, value: None if set(value) & set("<>") else value,
        filter_style_properties=_STYLES,
        link_rel=None,
        strip_comments=False,  # theirs are gone already, and ours are slots
    )
