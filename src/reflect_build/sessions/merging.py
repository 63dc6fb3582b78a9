"""One session from two readings of it, with all that either holds, and nothing twice."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime
from operator import attrgetter

from msgspec.structs import replace

from reflect_build.agents.table import AGENTS
from reflect_build.agents.threads import UNRECORDED_CALL, fuller
from reflect_build.agents.wrappers import is_automatic, typed_in
from reflect_build.records.session import Call, Event, Injection, Notice, Session, Thread, Turn
from reflect_build.records.usage import Request
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts, fingerprint

_Item = Event | Request | Injection
_REDACTED = regex(r"\[redacted\b")


def merged(stored: Session, read: Session, *, is_excerpt: bool = False) -> Session:
    """Lines and paths follow `read`, as quotes are checked against it, unless it is an excerpt."""
    base, other = (stored, read) if is_excerpt else (read, stored)
    threads = {thread.name: thread for thread in base.threads}
    # Codex repeats a reading of its meter, and the repeat counts if the first has gone.
    repeats_usage = base.harness == "codex"
    rewinds = not is_excerpt and AGENTS[base.harness].deletes_on_rewind
    for thread in other.threads:
        own = threads.setdefault(thread.name, thread)
        if own is not thread:
            merger = _Merger(
                own, thread, base_is_stored=is_excerpt, repeats_usage=repeats_usage, rewinds=rewinds
            )
            threads[thread.name] = merger.thread()
    if not base.main.events and other.main.events:
        base, other = other, base
    return replace(
        base,
        threads=tuple(sorted(threads.values(), key=lambda thread: thread.kind != "main")),
        project=base.project or other.project,
        name=base.name or other.name,
        branch=base.branch or other.branch,
        version=base.version or other.version,
        is_copy=base.is_copy or other.is_copy,
        tally={k: max(n, other.tally.get(k, 0)) for k, n in (other.tally | base.tally).items()},
    )


def unwrapped(session: Session) -> Session:
    """A digest from before wrappers were told from the owner's words, as it would be read now."""

    def events_of(thread: Thread) -> Iterator[Event]:
        for event in thread.events:
            if not isinstance(event, Turn) or event.kind not in ("prompt", "queued", "headless"):
                yield event
            elif is_automatic(text := typed_in(event.text)):
                yield Notice(key=event.key, line=event.line, at=event.at, kind="report", text=text)
            elif text or not event.text:
                yield replace(event, text=text)

    threads = (replace(thread, events=tuple(events_of(thread))) for thread in session.threads)
    return replace(session, threads=tuple(threads))


class _Merger:
    def __init__(
        self,
        base: Thread,
        other: Thread,
        *,
        base_is_stored: bool,
        repeats_usage: bool,
        rewinds: bool,
    ) -> None:
        self._threads = base, other
        # An earlier reader may have taken a machine's message for the owner's.
        notices = {(notice.key, notice.at) for notice in base.only(Notice)}
        self._base = _items_of(base)
        self._other = [
            item
            for item in _items_of(other)
            if not (isinstance(item, Turn) and (item.key, item.at) in notices)
        ]
        self._base_is_stored = base_is_stored
        self._rewinds = rewinds
        self._twins: dict[int, int] = {}  # from a place in the other to one in the base
        self._taken: set[int] = set()
        self._pair(lambda item: (_key_of(item), item.at, _content_of(item)))
        # A rewrite can change ids, and some ids depend on the lines before.
        self._pair(lambda item: item.at and (item.at, _content_of(item)))
        self._pair(_key_of, _says_as_much)
        self._pair(lambda item: isinstance(item, Turn) and item.text, _was_queued)
        if repeats_usage:
            end = max((item.at for item in self._other if item.at), default=None)
            self._pair(
                lambda item: isinstance(item, Request) and item.tokens,
                lambda item, _: bool(end and item.at and item.at <= end),
            )

    def _pair(
        self,
        identity: Callable[[_Item], Hashable],
        agree: Callable[[_Item, _Item], bool] = lambda _base, _other: True,
    ) -> None:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for n, item in enumerate(self._base):
            if n not in self._taken and (name := identity(item)):
                waiting[type(item), name].append(n)
        for n, item in enumerate(self._other):
            alike = None if n in self._twins else waiting.get((type(item), identity(item)))
            if alike and agree(self._base[alike[0]], item):
                self._twins[n] = alike.popleft()
                self._taken.add(self._twins[n])

    def thread(self) -> Thread:
        base, other = self._threads
        items = list(self._in_order())
        return replace(
            base,
            description=base.description or other.description,
            events=tuple(item for item in items if not isinstance(item, Request | Injection)),
            requests=tuple(item for item in items if isinstance(item, Request)),
            injections=tuple(item for item in items if isinstance(item, Injection)),
            loads=base.loads or other.loads,
        )

    def _in_order(self) -> Iterator[_Item]:
        """What the base lacks keeps its line if that is in order, or else takes the nearest."""
        base, keys = self._base, set(map(_key_of, self._base))
        for n, twin in self._twins.items():
            base[twin] = self._completed(base[twin], self._other[n])
        done, line = 0, 1
        for n, item in enumerate(self._other):
            start, done = done, max(done, self._twins.get(n, -1) + 1)
            while n not in self._twins and self._is_new_and_earlier(done, item.at):
                done += 1
            yield from base[start:done]
            line = max(line, base[done - 1].line) if done else line
            if n not in self._twins:
                last = base[done].line - 1 if done < len(base) else None
                line = max(line, item.line if last is None else min(item.line, last))
                # The session went on without it, which a file that was cut short does not.
                is_replaced = self._rewinds and done < len(base) and done not in self._taken
                is_undone = is_replaced and isinstance(item, Turn)
                yield _moved(replace(item, taken_back=True) if is_undone else item, line, keys)
        yield from base[done:]

    def _is_new_and_earlier(self, n: int, at: datetime | None) -> bool:
        is_new = n < len(self._base) and n not in self._taken
        return is_new and bool(at and (self._base[n].at or at) < at)

    def _completed(self, item: _Item, twin: _Item) -> _Item:
        if isinstance(item, Request) and isinstance(twin, Request):
            model = twin.model if item.model == "unknown" else item.model
            return replace(fuller(item, twin), key=item.key, model=model)
        if isinstance(item, Turn) and isinstance(twin, Turn) and twin.taken_back:
            # The file that said so may have gone. Where a rewind deletes, it was undone instead.
            return item if self._rewinds else replace(item, taken_back=True)
        if not isinstance(item, Call) or not isinstance(twin, Call):
            return item
        if _was_a_script(item, twin):
            return replace(twin, line=item.line) if item.tool == "exec" else item
        if _lacks_its_call(item):
            item = replace(twin, key=item.key, line=item.line, result=item.result)
        result, kept = item.result, twin.result
        if kept and not result:
            result = replace(kept, line=max(item.line, kept.line + item.line - twin.line))
        elif kept and result and not self._base_is_stored and not _holds(result.text, kept.text):
            result = replace(kept, line=result.line)
        arguments, request = twin.arguments | item.arguments, item.request or twin.request
        return replace(item, result=result, arguments=arguments, request=request)


def _items_of(thread: Thread) -> list[_Item]:
    items: list[_Item] = [*thread.events, *thread.requests, *thread.injections]
    return sorted(items, key=attrgetter("line"))


def _moved(item: _Item, line: int, keys: set[str]) -> _Item:
    if isinstance(item, Call) and item.result and line != item.line:
        item = replace(item, result=replace(item.result, line=line))
    if not isinstance(item, Injection) and item.key in keys:  # or it would be taken for a replay
        item = replace(item, key=f"{item.key}~{fingerprint(f'{item.at} {_content_of(item)}')}")
    return replace(item, line=line)


def _key_of(item: _Item) -> str:
    return str(item.at) if isinstance(item, Injection) else item.key


def _content_of(item: _Item) -> str:
    if isinstance(item, Request):
        return str(item.tokens)
    return f"{item.tool} {item.target}" if isinstance(item, Call) else getattr(item, "text", "")


def _says_as_much(item: _Item, twin: _Item) -> bool:
    is_partial = isinstance(item, Request) or (isinstance(item, Notice) and item.at == twin.at)
    is_partial = is_partial or _lacks_its_call(item) or _lacks_its_call(twin)
    return is_partial or _was_a_script(item, twin) or _holds(_content_of(item), _content_of(twin))


def _lacks_its_call(item: _Item) -> bool:
    return isinstance(item, Call) and item.tool == UNRECORDED_CALL


def _was_a_script(item: _Item, twin: _Item) -> bool:
    """Codex's, read before it ended or by an older reader. Its first step has taken its key."""
    tools = {each.tool for each in (item, twin) if isinstance(each, Call)}
    return len(tools) == 2 and "exec" in tools


def _holds(text: str, other: str) -> bool:
    """Two readings may be redacted or clipped differently, so they are compared up to that."""
    first, second = (_REDACTED.split(clipped_parts(each)[0])[0] for each in (text, other))
    return second in text or (first != text and other.startswith(first))


def _was_queued(item: _Item, twin: _Item) -> bool:
    """A message is known by the queue's record of it until it has one of its own."""
    return any(isinstance(each, Turn) and each.key.startswith("queue:") for each in (item, twin))
