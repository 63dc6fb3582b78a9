"""What search finds of a session. Tool calls and sub-agents would crowd out the conversation."""

from collections.abc import Iterator

from reflect_build.records.session import Event, Notice, Reply, Session
from reflect_build.site.addresses import session_page, transcript_page, turn_anchor
from reflect_build.site.search.documents import Document, Kind, Passage, passages_of, tidy
from reflect_build.site.sessions.summary import Summary
from reflect_build.site.sessions.transcript import words_and_images
from reflect_build.site.theme.markup import unmarked
from reflect_build.text.patterns.lazy import regex

_RECAP = "reflection"  # the anchor of that section of a session's page
_RECAP_SECTION = regex(rf'<h[2-6] (?:[^>]* )?id="{_RECAP}"[^<]*(?:<(?!h2 id=)[^<]*)*')
_LABEL = regex(r"<dt\b.*?</dt>|<a [^>]*>lines?&nbsp;[\d–]+</a>")  # every recap has them


def recap_documents(summary: Summary, body: str) -> Iterator[Document]:
    about = (summary.agent, summary.project, summary.id, summary.own_title)
    passages = [Passage("", "", tidy(" · ".join(filter(None, about))))]
    for section in _RECAP_SECTION.findall(body):
        found = passages_of(_LABEL.sub(" ", section))
        passages += (Passage(_RECAP, "", p.text) for p in found if p.anchor == _RECAP)
    yield _document(session_page(summary.id), "recap", summary, passages)


def transcript_documents(session: Session, shown: Session, summary: Summary) -> Iterator[Document]:
    """Every turn, even one that an abridged page leaves out."""
    main = shown.main
    recaps = (notice for notice in main.only(Notice) if notice.kind in ("recap", "summary"))
    texts: dict[Kind, list[tuple[Event, str]]] = {
        "turn": [(turn, f"{turn.question} {words_and_images(turn)[0]}") for turn in session.turns],
        "reply": [(reply, unmarked(words_and_images(reply)[0])) for reply in main.only(Reply)],
        "recap": [(notice, notice.text) for notice in recaps],
    }
    for kind, events in texts.items():
        if passages := [
            Passage(turn_anchor(session.id, main.path, event.line), "", tidy(text))
            for event, text in events
        ]:
            yield _document(transcript_page(session.id), kind, summary, passages)


def _document(path: str, kind: Kind, summary: Summary, passages: list[Passage]) -> Document:
    time = int(summary.started.timestamp()) if summary.started else 0
    return Document(path, kind, tidy(summary.title), passages, time)
