"""Following links in a built site."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

_ADDRESS = re.compile(r'<(\w+)\b[^<>]*? (?:href|src)="([^"]*)"')


def content_of(page):
    return BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser").article


def target_of(page, address):
    parts = urlsplit(address)
    file = Path(page.parent, unquote(parts.path)).resolve() if parts.path else page
    return file, unquote(parts.fragment)


def follow(page, address):
    file, anchor = target_of(page, address)
    return content_of(file).find(id=anchor) if anchor else content_of(file)


def broken_links(site):
    """Addresses that lead to no file or anchor, and resources that would be fetched remotely."""
    pages = {page: page.read_text(encoding="utf-8") for page in site.rglob("*.html")}
    anchors = {page: set(re.findall(r' id="([^"]*)"', html)) for page, html in pages.items()}
    broken = []
    for page, html in pages.items():
        for tag, address in set(_ADDRESS.findall(html)):
            if urlsplit(address).scheme:
                works = tag == "a"
            else:
                file, anchor = target_of(page, address)
                works = file.is_file() and (not anchor or anchor in anchors[file])
            broken += [] if works else [(page.name, address)]
    return broken
