"""The marks by which Obsidian, Hugo, Jekyll, Quartz and the like keep a page unpublished."""

import re

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.page import Page

_YES, _NO = {"true", "yes", "y", "on", "1"}, {"false", "no", "n", "off", "0", "never"}
_LABELS = {"draft", "drafts", "private", "confidential", "unpublished"}
_LABELS |= {"nopublish", "donotpublish", "dontpublish"}
_MARKS = {
    **dict.fromkeys((*_LABELS, "isdraft", "isprivate", "hidden", "unlisted"), _YES),
    **dict.fromkeys(("publish", "published", "dgpublish", "public", "share"), _NO | _LABELS),
    **dict.fromkeys(("status", "state", "visibility", "access", "tags", "tag"), _LABELS),
}
_HEAD = regex(r"(?ms)\A\s*(?:(---|\+\+\+)[ \t]*\r?$.*?(?:^\1|\Z)|(?:[\w-]+:[^\n]*\n)+)")
_FIELD = regex(r"""(?m)^[ \t{]*["']?([\w-]+)["']?[ \t]*[:=]+(.*(?:\n[ \t]*-[ \t].*)*)""")
_COMMENT = regex(r"(?m)(?<=\w)[\"']? #.*")
_ONLY_TAGS = regex(r"(?m)^(?:#[\w/-]+[ \t]*)+\r?$")


def is_draft(page: Page) -> bool:
    """The lines are read as well as the YAML, so that a fault elsewhere in it publishes nothing."""
    text = page.text if "\n" in page.text else page.text.replace("\r", "\n")
    head = _HEAD.match(text)
    fields = [(name, _COMMENT.sub("", v)) for name, v in _FIELD.findall(head[0] if head else "")]
    fields += [(name, value.text) for name, values in page.properties for value in values]
    tags = (*page.tags, *" ".join(_ONLY_TAGS.findall(page.body.replace("\r", "\n"))).split())
    fields += [("tag", tag.rpartition("/")[2]) for tag in tags]
    return "_drafts" in page.name.lower().split("/") or any(
        _letters(value) in _MARKS.get(_letters(name), ())
        for name, values in fields
        for value in re.split("[,\n]", values)
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
