"""The parts of a public site. What is left out here cannot reach any page, table or index."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec.structs import replace

from reflect_build.accounts.recurrence.fixes import FixResult
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.records.figures import local_time
from reflect_build.records.fixes import Signature
from reflect_build.settings.resolve import Settings
from reflect_build.site.summary import Summary
from reflect_build.store.library import Library
from reflect_build.sweep.outcomes import gather
from reflect_build.wiki.vault import Wiki

LOCAL_PATH = "(local path)"
# The sentence that a finding is written with. It gives the session's title, which is a prompt.
_SETTING = re.compile(r"\b((?:Said|Seen)(?: on [\d-]+)?) in the session “[^\r\n]*")
_START = r"(?:(?<![\w./~-])|(?<=://file))"  # as in an editor's own kind of link
_REST = r"[^\s`'\"<>|)\]”’,;]*(?<![.:])"
_PERSONAL = (
    r"/(?:home|(?:[a-z]/)?Users|root|tmp|private|var/folders|Volumes|media|mnt)/[^\s/]"
    r"|/?[A-Za-z]:[\\/]+\w|\\\\+wsl|(?<=file://)/"
    r"|(?:~/\.claude/projects/)?-(?:home|Users)-\w"  # as Claude Code names a project's folder
)


def public_summary(summary: Summary) -> Summary:
    """Each field is named, so that a new one stays private until it is added here."""
    return Summary(
        id=summary.id,
        title=f"Session {summary.short_id} of {local_time(summary.started, '%d %b %Y')}"
        if summary.started
        else f"Session {summary.short_id}",
        agent=summary.agent,
        project="",
        file="",
        started=summary.started,
        ended=summary.ended,
        turns=summary.turns,
        calls=summary.calls,
        failed=summary.failed,
        agent_s=summary.agent_s,
        # A local model's name can be its path.
        bill=replace(summary.bill, unpriced=("an unlisted model",) * bool(summary.bill.unpriced)),
        waste=tuple(map(_figures_only, summary.waste)),
        has_transcript=False,
        is_stray=summary.is_stray,
        gone=False,
    )


def public_fixes(settings: Settings, library: Library) -> list[FixResult]:
    """The counts for each known issue. The whole wiki is judged, as a signature may hold a path."""
    return [
        FixResult(
            fix=replace(result.fix, claim="", signature=Signature(result.fix.signature.kind, "")),
            verdict=result.verdict,
            before=result.before,
            after=result.after,
            needed=result.needed,
            rule=result.rule,
            exposure="",
            turns=(),
        )
        for result in gather(settings, library, Wiki.of(settings)).fixes
        if result.fix.issue
    ]


def public_wiki(settings: Settings, library: Library) -> Wiki:
    """Each page's text is replaced before anything reads it."""
    whole = Wiki.of(settings)
    wiki = whole.without(settings.layout.user)
    projects = {str(settings.root), *(s.project for s in library.sessions.cards if s.project)}
    others = (Path.home(), settings.wiki, *settings.transcripts, *settings.events)
    paths = LocalPaths(projects, map(str, others))
    # A link is dealt with when it is followed, but a path can also be plain text or a property.
    withheld = _spellings(name for name in whole.files if wiki.withholds(name))
    named, unnamed = re.compile(rf"(?i)(?<![\w-]){withheld}"), f"{settings.layout.user}/…"
    for page in wiki.pages.values():
        text = paths.removed_from(_SETTING.sub(r"\1 in a session.", page.text))
        page.text = named.sub(lambda _: unnamed, text)
    return wiki


class LocalPaths:
    """A path in one of the `projects` becomes relative to it. Any other of this machine's goes."""

    def __init__(self, projects: Collection[str], others: Iterable[str]) -> None:
        self._in_project = re.compile(rf"{_START}(?:{_any_of(projects)})(?:[/\\]+(?=[\w.]))")
        self._local = re.compile(
            rf"(?:file://|{_START})(?:{_any_of([*projects, *others])}(?![\w-])|{_PERSONAL}){_REST}"
        )

    def removed_from(self, text: str) -> str:
        return self._local.sub(LOCAL_PATH, self._in_project.sub("", text))


def _any_of(folders: Iterable[str]) -> str:
    named = {folder.rstrip("/\\") for folder in folders}
    return _spellings(folder for folder in named if len(re.findall(r"[/\\]", folder)) > 1)


def _spellings(paths: Iterable[str]) -> str:
    """Longest first. Markdown may have put a backslash before any punctuation."""
    ordered = sorted(paths, key=lambda path: (-len(path), path))
    spelt = ("".join(c if c.isalnum() else rf"\\?{re.escape(c)}" for c in p) for p in ordered)
    return f"(?:{'|'.join(spelt) or '(?!)'})"


def _figures_only(row: WasteRow) -> WasteRow:
    """A fix is our own wording. The item and its derivation can quote the transcript."""
    return WasteRow(
        cause=row.cause,
        what=row.cause[0].upper() + row.cause[1:],
        kind=row.kind,
        usd=row.usd,
        minutes=row.minutes,
        agent_minutes=row.agent_minutes,
        derivation="Its details are not published",
        fix=row.fix,
        lands=row.lands,
        evidence=(),
    )
