"""Taking what must not be published out of a page's text, line for line."""

import posixpath
import re
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote

from reflect_build.text.homes import LOCAL_PATH, with_first_names, without_homes
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.escape import unescaped
from reflect_build.wiki.syntax.markdown import (
    WIKILINK,
    read_wikilink,
    split_front_matter,
    with_our_line_ends,
)
from reflect_build.wiki.syntax.obsidian import blocks_of, without_comments
from reflect_build.wiki.syntax.raw_html import HTML_COMMENT
from reflect_build.wiki.vault import Wiki

_START = r"(?:(?<![\w./~-])|(?<=://file))"  # as in an editor's own kind of link
_REST = r"[^\s`'\"<>|)\]”’,;]*(?<![.:])"
# As a formatter that knows no wikilinks leaves one: escaped, or over several lines.
_BROKEN_LINK = regex(r"\\?\[\\?\[((?:[^\[\]\n]|\n(?![ \t\r]*\n)){1,500}?)\\?\]\\?\]")
_LINK = regex(r"""!?\[[^\[\]]{0,500}\]\((?:<([^<>\n]+)>|([^\s()]+))(?: "[^"\n]*")?\)""")
_PERSONAL = (
    r"[A-Za-z]:[\\/]+Documents and Settings"
    r"|/(?:(?:var/)?home|(?:[a-z]/)?Users|root|tmp|private|var/(?:folders|tmp)"
    r"|(?:System/)?Volumes|(?:run/)?media|mnt)/[^\s/`'\"<>|)\]”’,;]"
    r"|/?[A-Za-z]:[\\/]+\w|\\\\+wsl|(?<=file://)/"
    r"|(?:~/\.claude/projects/)?-(?:home|Users)-\w"  # as Claude Code names a project's folder
)


def without_hidden_text(page: Page) -> str:
    """A page hides its own comments, but findings and issues are read from its lines as well."""
    if "%%" not in page.text and "<!--" not in page.text:
        return page.text
    lines = without_comments(with_our_line_ends(page.body))[0].split("\n")
    for token in blocks_of("\n".join(lines)):
        if token.type == "html_block" and token.level == 0 and token.map:
            first, end = token.map
            kept = HTML_COMMENT.sub(lambda m: "\n" * m[0].count("\n"), "\n".join(lines[first:end]))
            lines[first:end] = kept.split("\n")
    yaml = split_front_matter(page.text)[0]
    top = 0 if yaml is None else yaml.count("\n") + 2
    return "\n".join([*page.text.split("\n")[:top], *lines[top:]])


class PrivateNames:
    """A link is veiled when it is followed, but titles, properties and headings are also text."""

    def __init__(self, whole: Wiki, public: Wiki) -> None:
        self._whole, self._public = whole, public
        self._unnamed = f"{public.withheld_folders[0]}/…"
        names = [name for name in whole.files if public.withholds(name)]
        named = _spellings({*names, *map(quote, names)})
        above = rf"(?:\.\.?/)*(?:{re.escape(whole.folder.name)}/)?"
        # A name with no folder may end the path of another page.
        nested = _spellings({each for n in names if "/" in n for each in (n, quote(n))})
        self._path = re.compile(
            rf"(?i)`{above}{named}`|(?<![\w/-]){above}{named}|(?<![\w-]){nested}"
        )

    def removed_from(self, text: str, page: str) -> str:
        def veiled(link: re.Match[str]) -> str:
            name = self._whole.resolve(read_wikilink(link).page, page)
            return f"[[{self._unnamed}]]" if name and self._public.withholds(name) else link[0]

        def mended(broken: re.Match[str]) -> str:
            """Elsewhere than in the index and the log, the escapes may be meant."""
            if WIKILINK.fullmatch(broken[0]):
                return broken[0]
            whole = f"[[{one_line(unescaped(broken[1]))}]]"
            is_entry = page in (self._whole.index, self._whole.log)
            if not is_entry and WIKILINK.sub(veiled, whole) == whole:
                return broken[0]
            # Line for line, and with no blank one, which would end the entry.
            return "\n".join([whole, *["&#8203;"] * broken[0].count("\n")])

        def veiled_label(link: re.Match[str]) -> str:
            path = unquote(link[1] or link[2]).partition("#")[0]
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(page), path))
            name = self._whole.at(beside) or self._whole.resolve(path, page)
            is_private = name and self._public.withholds(name)
            return f"[[{self._unnamed}]]" + "\n" * link[0].count("\n") if is_private else link[0]

        def veiled_path(path: re.Match[str]) -> str:
            """The log names a page as code, and its entry goes only if that is a link."""
            is_entry = page == self._whole.log and path[0].startswith("`")
            return f"[[{self._unnamed}]]" if is_entry else self._unnamed

        text = WIKILINK.sub(veiled, _BROKEN_LINK.sub(mended, text))
        return self._path.sub(veiled_path, _LINK.sub(veiled_label, text))


class LocalPaths:
    """A path in one of the `projects` becomes relative to it. Any other of this machine's goes."""

    def __init__(self, projects: Collection[str], others: Iterable[str]) -> None:
        self._in_project = re.compile(rf"{_START}(?:{_any_of(projects)})(?:[/\\]+(?=[\w.]))")
        self._local = re.compile(
            rf"(?:file://|{_START})(?:{_any_of([*projects, *others])}(?![\w-])|{_PERSONAL}){_REST}"
        )

    def removed_from(self, text: str) -> str:
        text = with_first_names(self._in_project.sub("", text))
        return without_homes(self._local.sub(LOCAL_PATH, text))


def _any_of(folders: Iterable[str]) -> str:
    named = {folder.rstrip("/\\") for folder in folders}
    return _spellings(folder for folder in named if len(re.findall(r"[/\\]", folder)) > 1)


def _spellings(paths: Iterable[str]) -> str:
    """Longest first. Markdown may have put a backslash before any punctuation."""
    ordered = sorted(paths, key=lambda path: (-len(path), path))
    spelt = ("".join(c if c.isalnum() else rf"\\?{re.escape(c)}" for c in p) for p in ordered)
    return f"(?:{'|'.join(spelt) or '(?!)'})"
