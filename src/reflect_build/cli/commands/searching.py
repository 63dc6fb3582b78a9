"""The `search` command."""

import textwrap

import click

from reflect_build.cli import building, options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output, from_here
from reflect_build.records.figures import local_time
from reflect_build.records.session import short_id
from reflect_build.search.find import Found, Hit, in_sessions, in_wiki
from reflect_build.search.query import terms_of
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of, one_line, shorten
from reflect_build.wiki.vault import Wiki

_NOT_SEARCHED = Found([], 0, 0)


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--in", "where", type=click.Choice(["wiki", "sessions"]), help="Search only one.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="The most hits to show. Default: 10.",
)
@options.project
@options.sources
@options.choice
@runs_with_settings
@options.after_recovery
def search(
    settings: Settings, output: Output, words: tuple[str, ...], where: str | None, limit: int
) -> None:
    """Search the wiki and the sessions. All WORDS must match; '"a phrase"' and prefix* work."""
    terms = terms_of([one_line(word) for word in words])
    pages = events = _NOT_SEARCHED
    searched = []
    if where != "sessions":
        wiki = Wiki.of(settings)
        pages = in_wiki(wiki, settings, terms, limit)
        output.warn(p for p in wiki.problems if p.kind != "front matter")
        searched.append(f"{count_of(pages.searched, 'wiki page')} in {from_here(settings.wiki)}")
    if where != "wiki":
        events = in_sessions(building.read(settings, output), settings, terms, limit)
        searched.append(count_of(events.searched, "session"))
    # Their scores are not comparable, so each has half, and what the other leaves.
    hits = pages.hits[: max(limit - len(events.hits), (limit + 1) // 2)]
    hits += events.hits[: limit - len(hits)]
    total = pages.total + events.total
    output.document |= {
        "terms": terms,
        "hits": hits,
        "total": total,
        "searched": {
            "pages": None if where == "sessions" else pages.searched,
            "sessions": None if where == "wiki" else events.searched,
        },
    }
    for hit in () if output.as_json else hits:
        _show(hit, output)
    asked = " and ".join(f"“{term}”" for term in terms)
    shown = f"{len(hits):,} of {count_of(total, 'match', 'matches')}" if hits else "No match"
    more = " --limit shows more." if total > len(hits) else ""
    output.tell(f"{shown} for {asked}. Searched {' and '.join(searched)}.{more}")


def _show(hit: Hit, output: Output) -> None:
    about = shorten(hit.title, 70)
    if hit.session:
        when = local_time(hit.started, "%Y-%m-%d")
        about = f"{hit.speaker}, {when}, session {short_id(hit.session)}: {shorten(hit.title, 50)}"
        about += " (transcript deleted)" if hit.gone else ""
    output.say(f"{from_here(hit.path)}:{hit.line}", colour="cyan")
    output.tell(f"  {about}", bold=True)
    text = hit.snippet
    for start, end in reversed(hit.matches):
        text = text[:start] + click.style(text[start:end], fg="yellow", bold=True) + text[end:]
    if output.is_terminal:
        text = "\n  ".join(textwrap.wrap(text, output.width - 2, break_long_words=False))
    click.echo(f"  {text}\n")  # the index holds only printable text
