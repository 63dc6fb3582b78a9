"""The HTML for one link, picture or recording, once it is known where it leads."""

from typing import NamedTuple

from markupsafe import Markup, escape

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.links import AUDIO, IMAGE, VIDEO, Target

_SIZE = regex(r"(?:^|\|) ?(\d{1,4})(?:x(\d{1,4}))?$")
_UNSHOWN = Markup(' <span class="rb-quiet">is a kind of file that the site cannot show.</span>')
WITHHELD = Markup('<span class="rb-withheld">a private page</span>')


class Lead(NamedTuple):
    target: Target
    address: str = ""  # empty if the site has nothing there


def opening(lead: Lead) -> tuple[Markup, Markup]:
    """What goes before and after a link's label."""
    if lead.address:
        return Markup('<a href="{}">').format(lead.address), Markup("</a>")
    if lead.target.kind == "dead":
        return Markup('<span class="rb-dead" title="This leads nowhere">'), Markup("</span>")
    return Markup('<span class="rb-unshown" title="This is not in the site">'), Markup("</span>")


def link(lead: Lead, label: str) -> Markup:
    if lead.target.kind == "withheld":
        return WITHHELD
    before, after = opening(lead)
    return before + label + after


def embed(lead: Lead, label: str, *, in_link: bool) -> Markup:
    """A picture or a player, if it is one of the project's own. Otherwise a link."""
    name = lead.target.name if lead.address and lead.target.kind != "page" else ""
    size = _SIZE.search(label)
    text = (label[: size.start()].strip() if size else label) or name.rpartition("/")[2]
    pairs = zip(("width", "height"), size.groups() if size else (), strict=False)
    sizes = Markup("").join(Markup(' {}="{}"').format(*pair) for pair in pairs if pair[1])
    if IMAGE.search(name):
        return Markup('<img src="{}" alt="{}"{} loading="lazy">').format(lead.address, text, sizes)
    if AUDIO.search(name) or VIDEO.search(name):
        player = '<{0} src="{1}" title="{2}"{3} controls preload="none"></{0}>'
        kind = "audio" if AUDIO.search(name) else "video"
        return Markup(player).format(kind, lead.address, text, sizes)
    if in_link and lead.target.kind != "withheld":
        return escape(text or "image")
    is_unshown = lead.target.kind == "other" and lead.target.name
    return link(lead, text or "image") + (_UNSHOWN if is_unshown else "")
