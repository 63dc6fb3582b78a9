"""What ties each piece of the agent's work to the request that it follows. Some has no tie."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from reflect_build.accounts.calls import TEST_AFFIX, relative_to
from reflect_build.accounts.purpose.mentions import files_in, identifiers_in, tickets_in, topics_in
from reflect_build.accounts.purpose.requests import Request, Source, typed_part
from reflect_build.records.session import Call, Reply, Result
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.patterns.sieve import Sieved
from reflect_build.text.plain import shorten

COMPARED = 600  # characters of a call or a reply
MOST_LEADS = 12  # a result that lists more files points to none of them
COMMON_ABOVE = 20  # calls
_ASIDE = Sieved(
    r"(?i)\bwhile (?:i['’]m|i am|i was|we['’]re) (?:here|at it|in t?here)|\bunrelated\b"
    r"|\bas an aside\b|\bi also noticed\b"
)
_CHECKS = regex(
    r"(?i)test|lint|fmt\b|\b(?:build|vet|tsc|mypy|ruff|clippy|prettier|format|make|typecheck|jest"
    r"|rspec|check|git (?:add|commit|push|diff|status)|gh pr)\b"
)
_EXTENSION = regex(r"\.[a-z]{1,5}\b")
_GIT = regex(r"(?:^|&& |; )(?:git|gh) ")
_ABOUT_GIT = regex(r"(?i)\b(?:commit|push|branch|rebase|merge|amend|squash|PR)(?:e?s)?\b")
_ELSEWHERE = regex(r"(?<!\S)(?:\.\.|/[\w.-]+)(?:/[\w.-]*[\w-]|/\.\.)+")
# They wait for earlier work or keep the list of it, and have no subject of their own.
_ATTENDING = regex(r"(?i)todo|^task(?!$)|plan|stdin|wait|output|toolsearch|unrecorded")
_CAME_UP = "{} came up in this work, at line {}"


class Tie(NamedTuple):
    why: str
    line: int | None  # of the request


class _Index:
    """Where each name last came up. Most are never asked, so texts are read only then."""

    def __init__(self, names_in: Callable[[str], set[str]]) -> None:
        self._names_in = names_in
        self._lines: dict[str, int] = {}
        self._unread: list[tuple[str | Call, int]] = []

    def add(self, text: str | Call, line: int) -> None:
        self._unread.append((text, line))

    def first_of(self, names: set[str]) -> tuple[str, int] | None:
        if not names:
            return None
        for text, line in self._unread:
            found = self._names_in(text if isinstance(text, str) else _content(text))
            self._lines |= dict.fromkeys(found, line)
        self._unread.clear()
        return next(((n, self._lines[n]) for n in sorted(names) if n in self._lines), None)


class _Trail:
    """What the work tied so far has touched and found."""

    def __init__(self) -> None:
        self.touched: set[str] = set()
        self.leads = _Index(_leads_in)
        self.changed = _Index(identifiers_in)
        self.seen = _Index(identifiers_in)
        self.last_edit = ""

    def follow(self, call: Call, target: str, files: set[str]) -> None:
        self.touched |= files
        if call.action == "edit":
            self.last_edit = _file_of(target)
            self.changed.add(call, call.line)
        elif call.result:
            self.seen.add(call.result.text, call.result.line)
            if call.action != "read":
                self.leads.add(call.result.text, call.result.line)

    def tie(self, call: Call, target: str, files: set[str]) -> str | None:
        if name := min(files & self.touched, default=None):
            return f"continues the work on {name}"
        if name := min({TEST_AFFIX.sub("", f) for f in files} & self.touched, default=None):
            return f"works on the tests of {name}"
        if found := self.leads.first_of(files):
            return _CAME_UP.format(*found)
        if call.action == "shell" and self.last_edit and _CHECKS.search(target):
            return f"checks or commits the change to {self.last_edit}"
        if found := self.seen.first_of(identifiers_in(target)):
            return _CAME_UP.format(*found)
        used = self.changed.first_of(identifiers_in(f"{target} {_content(call)}"))
        return f"uses {used[0]}, which this work changed" if used else None


def _leads_in(result: str) -> set[str]:
    return files if len(files := files_in(result)) <= MOST_LEADS else set()


def ties_in(requests: list[Request], project: str | None, intent: Source) -> dict[str, Tie]:
    """By the key of each call and reply that has one."""
    calls = [event for each in requests for event in each.events if isinstance(event, Call)]
    targets = {call.key: relative_to(call.target, project)[:COMPARED] for call in calls}
    everywhere = _everywhere(list(targets.values()), project)
    found: dict[str, Tie] = {}
    trail = _Trail()
    for request in requests:
        trail = trail if request.continues else _Trail()
        sources = [
            source._replace(topics={t: w for t, w in source.topics.items() if t not in everywhere})
            for source in (*request.sources, intent)
        ]
        found |= _ties_to(request, sources, trail, targets)
    return found


def _everywhere(targets: list[str], project: str | None) -> set[str]:
    """The project's name says nothing, nor does a word that a fifth of the calls have."""
    counted = targets if len(targets) > COMMON_ABOVE else ()
    counts = Counter(topic for target in counted for topic in topics_in(target))
    most = max(COMMON_ABOVE, len(targets) / 5)
    common = {topic for topic, count in counts.items() if count > most}
    return common | topics_in(_file_of(project or "")).keys()


def _ties_to(
    request: Request, sources: list[Source], trail: _Trail, targets: dict[str, str]
) -> Iterator[tuple[str, Tie]]:
    """A reply takes the tie of the call that it introduces."""
    work = [event for event in request.events if isinstance(event, Call | Reply)]
    under = f"runs under your command {request.command}" if request.command else None
    typed = typed_part(request.text)
    asked, folders = _ABOUT_GIT.search(typed), _ELSEWHERE.findall(typed)
    about_git = f"runs git, and your request says “{asked[0]}”" if asked else None
    said: list[Reply] = []  # since the last call
    announced: Callable[[], str | None] = str  # seldom needed, as most calls tie themselves
    last: str | None = None
    is_aside = has_tie = False
    for event in work:
        heard = [source for source in sources if (source.line or 0) <= event.line]
        if isinstance(event, Reply):
            said.append(event)
            is_aside = bool(_ASIDE.search(event.text[:COMPARED]))
            announced = partial(_announced, "" if is_aside else event.text[:COMPARED], heard)
            continue
        target = targets[event.key]
        files = files_in(target)
        if event.action == "edit" and files & request.barred:
            last = None
        elif event.action == "ask":
            last = "asks you about your request" if request.line else None
        else:
            named = _named(files | tickets_in(target), heard)
            if named and event.action != "edit" and event.outcome == "ok" and event.result:
                known = {source.label for source in sources}
                sources += [s for s in _pointed_to(event.result, target) if s.label not in known]
            last = (
                named
                or next((f"works in {f}, which you named" for f in folders if f in target), None)
                or (None if is_aside else under)
                or _on_the_subject(event, target, heard)
                or trail.tie(event, target, files)
                or (about_git if event.action == "shell" and _GIT.search(target) else None)
                or announced()
                or (last if _ATTENDING.search(event.tool) else None)
            )
        if last:
            has_tie = True
            trail.follow(event, target, files)
            tie = Tie(sys.intern(last), request.line)
            yield from ((each.key, tie) for each in (*said, event))
        said = []
    if request.line and (has_tie or len(said) == len(work) or announced()):
        why = "reports on the work for this request" if has_tie else "answers your message"
        yield from ((reply.key, Tie(why, request.line)) for reply in said)


def _announced(reply: str, sources: list[Source]) -> str | None:
    shared = _shared(reply, sources, extra=1)
    return shared and f"what the agent said it was doing {shared}"


def _pointed_to(result: Result, target: str) -> list[Source]:
    """An issue or a document that the request names says more of what is wanted. Code does not."""
    name = min(tickets_in(target) | {f for f in files_in(target) if f.endswith(".md")}, default="")
    label = f"{name}, which the request points to"
    return [Source(label, result.line, set(), topics_in(result.text), fewest=2)] if name else []


def _named(files: set[str], sources: list[Source]) -> str | None:
    return next(
        (f"{s.label} names {min(files & s.files)}" for s in sources if files & s.files), None
    )


def _on_the_subject(call: Call, target: str, sources: list[Source]) -> str | None:
    """An extension is no topic, and a word in a call's body says less than one in its target."""
    subject = _EXTENSION.sub("", target)
    if call.tool.startswith("mcp__"):
        subject += f" {call.tool}"
    return _shared(subject, sources) or _shared(f"{subject} {_content(call)}", sources, extra=1)


def _shared(text: str, sources: list[Source], extra: int = 0) -> str | None:
    sources = [source for source in sources if len(source.topics) > extra]
    topics = topics_in(text) if sources else {}
    for source in sources:
        words = [source.topics[topic] for topic in topics if topic in source.topics]
        if words and len(words) >= source.enough + extra:
            quoted = ", ".join(f"“{shorten(word, 30)}”" for word in words[:3])
            return f"shares {quoted} with {source.label}"
    return None


def _content(call: Call) -> str:
    wanted = (text for name, text in call.arguments.items() if name not in ("workdir", "cwd"))
    return " ".join(text[:COMPARED] for text in wanted)


def _file_of(path: str) -> str:
    return shorten(re.split(r"[/\\]", path)[-1], 60)
