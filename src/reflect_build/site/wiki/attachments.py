"""The pictures, recordings and PDFs that wiki pages show, as files of the site."""

import base64
import errno
import re
from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from reflect_build.site.addresses import wiki_file
from reflect_build.text.encoding import text_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact
from reflect_build.wiki.links import Target

MOST_BYTES = 100_000_000
_ROOT_TAG = regex(r"<svg\s[^<>]{0,5000}>")
_DIMENSION = regex(r"""\s(width|height|viewBox)=["']([\w\s.,%+-]{1,100})["']""")
_DECLARATION = regex(r"\A\s*(?:<\?xml[^<>]{0,200}\?>)?")
_FRAME = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg"{}>'
    '<image width="100%" height="100%" href="data:image/svg+xml;base64,{}"/></svg>'
)


def published(file: Path, scrubbed: Callable[[str], str]) -> bytes:
    """What the site is to hold, which for an SVG is not the file as it is."""
    if file.stat().st_size > MOST_BYTES:
        raise OSError(errno.EFBIG, f"it is over {MOST_BYTES // 10**6} MB")
    content = file.read_bytes()
    is_drawing = file.suffix.lower() == ".svg"
    return _inert(scrubbed(text_of(content, "replace"))) if is_drawing else content


def attachment_file(target: Target) -> str:
    return f"attachments/{target.name}" if target.kind == "asset" else wiki_file(target.name)


def _inert(drawing: str) -> bytes:
    """An SVG opened by itself can run script. One shown as an image cannot, nor fetch anything.

    So the site's copy holds nothing but the original, as an image.
    """
    drawing = re.sub(r"[^<>]+", lambda text: redact(text[0]), _DECLARATION.sub("", drawing))
    root = _ROOT_TAG.search(drawing)
    found = dict(_DIMENSION.findall(root[0])) if root else {}
    box = found.get("viewBox", "").replace(",", " ").split()
    if len(box) == 4:
        found["viewBox"] = f"0 0 {box[2]} {box[3]}"
    sizes = Markup("").join(Markup(' {}="{}"').format(*pair) for pair in found.items())
    return _FRAME.format(sizes, base64.b64encode(drawing.encode()).decode()).encode()
