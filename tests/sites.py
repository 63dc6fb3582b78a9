"""Reading a built site, and following its links."""

import csv
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


def page_of(page):
    return BeautifulSoup(page.read_text(encoding="utf-8"), "lxml")


def content_of(page):
    return page_of(page).article


def target_of(page, address):
    parts = urlsplit(address)
    file = Path(page.parent, unquote(parts.path)).resolve() if parts.path else page
    return file, unquote(parts.fragment)


def follow(page, address):
    file, anchor = target_of(page, address)
    return content_of(file).find(id=anchor) if anchor else content_of(file)


def broken_links(site):
    """Addresses that lead to no file or anchor, repeated anchors, and remote resources."""
    site = site.resolve()
    pages = {page: _links_and_anchors(page) for page in site.rglob("*.html")}
    broken = []
    for page, (links, anchors) in pages.items():
        broken += [(page.name, f"#{name}") for name, count in anchors.items() if count > 1]
        for tag, address in links:
            if urlsplit(address).scheme:
                works = tag == "a" and address.startswith(("http:", "https:", "mailto:"))
            else:
                file, anchor = target_of(page, address)
                works = file.is_relative_to(site) and file.is_file() and address[:1] != "/"
                works = works and (not anchor or file not in pages or anchor in pages[file][1])
            broken += [] if works else [(page.name, address)]
    return broken


def files_of(site):
    found = (path for path in site.rglob("*") if path.is_file())
    return {path.relative_to(site).as_posix(): path.read_bytes() for path in found}


def files_holding(site, *texts):
    """By content or by name."""
    return sorted(
        (name, text)
        for name, content in files_of(site).items()
        for text in texts
        if text in name or text.encode() in content
    )


def rows_of(site, table):
    with (site / f"tables/{table}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _links_and_anchors(page):
    tags = [tag for tag in page_of(page).descendants if getattr(tag, "attrs", None)]
    links = {(tag.name, tag[key]) for tag in tags for key in ("href", "src") if key in tag.attrs}
    return links, Counter(tag["id"] for tag in tags if "id" in tag.attrs)
