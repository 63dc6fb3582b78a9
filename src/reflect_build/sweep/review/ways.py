"""The way that each proposal recommends, the owner's choice of another, and writing it down."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from reflect_build.delivery.placing.choices import Choice, guards_among
from reflect_build.delivery.placing.deliverer import Deliverer, doc_named, settled, tokens_in
from reflect_build.delivery.placing.rule_files import RuleFiles
from reflect_build.delivery.triggers import in_backticks
from reflect_build.outcomes.gathering import session_marks, under_the_wiki
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.replay import replay
from reflect_build.outcomes.stated import stated_signatures, widened
from reflect_build.records.figures import local_time
from reflect_build.records.findings import Candidate, Delivery, Plan, Route, Scope
from reflect_build.records.fixes import Signature
from reflect_build.records.lessons import Way
from reflect_build.records.session import short_id
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import shorten
from reflect_build.wiki.entries.lessons import lessons_on
from reflect_build.wiki.entries.provenance import is_personal
from reflect_build.wiki.outside import name_from, real
from reflect_build.wiki.vault import Wiki

MOST_STOPPED = 5
_ONLY_A_NOTE = Delivery(why="it is only a note on a known issue")


def agents_in(library: Library) -> tuple[str, ...]:
    return tuple(sorted({card.harness for card in library.sessions.cards}))


def with_ways(settings: Settings, plan: Plan, library: Library | None = None) -> Plan:
    """History is read only if a guard has yet to be replayed."""
    rules, wiki = RuleFiles(settings, plan.agents), cache(partial(Wiki.of, settings))
    marks = cache(partial(history_of, settings, plan.scope, library))

    def with_way(candidate: Candidate) -> Candidate:
        if not (candidate.n and candidate.route):
            return candidate
        delivery = candidate.delivery
        if not delivery.is_chosen:
            way, why = _recommended(candidate, candidate.route, settings, wiki)
            guards = delivery.guards or guards_among([candidate.prevents] * (way == "guard"))
            delivery = replace(delivery, way=way, why=why, guards=guards)
        delivery = _settled(replace(candidate, delivery=delivery), rules, settings)
        return replace(candidate, delivery=replayed(delivery, marks))

    return replace(plan, candidates=tuple(map(with_way, plan.candidates)))


def _recommended(
    candidate: Candidate, route: Route, settings: Settings, wiki: Callable[[], Wiki]
) -> tuple[Way, str]:
    hints, dedup = candidate.delivery, candidate.dedup
    hit = dedup.hits[0] if dedup and dedup.verdict == "recurred" and dedup.hits else None
    page = wiki().pages.get(hit.page) if hit else None
    is_delivered = page and any(lesson.way != "wiki" for lesson in lessons_on(page))
    always: Way = (
        "personal" if is_personal(candidate.claim, route.destination, settings.layout) else "rule"
    )
    rules: tuple[tuple[object, Way, str], ...] = (
        (route.edit == "rule", "rule", "it sharpens a rule"),
        (candidate.table, "wiki", "a usage table is background"),
        (candidate.hypothesis or candidate.is_simulated, "wiki", "nobody has tested it"),
        (dedup and dedup.verdict == "conflict", "wiki", "something written says otherwise"),
        (hints.guards, "guard", "it must not happen again"),
        (hit and guards_among([candidate.prevents]), "guard", "it happened again, though written"),
        (is_delivered or (hit and hit.always_on), "wiki", "the agent gets those words already"),
        (candidate.kind == "defect" and not hints.triggers, "wiki", "a known issue is background"),
        (hints.always, always, "it always applies"),
        (True, "recall", "it applies only at times"),
    )
    return next((way, why) for applies, way, why in rules if applies)


def _settled(candidate: Candidate, rules: RuleFiles, settings: Settings) -> Delivery:
    route, delivery = candidate.route, candidate.delivery
    if route and route.edit in ("close", "reopen"):
        return _ONLY_A_NOTE
    if route and route.edit == "rule" and delivery.way == "rule":
        file = name_from(settings.root, real(settings.wiki / route.destination))
        return replace(delivery, files=(file,), paths=(), tokens=tokens_in(route.added_bytes))
    if delivery.doc:  # a saved plan is only data
        delivery = replace(delivery, doc=doc_named(str(settings.root / delivery.doc), settings))
    signatures = [candidate.prevents, *(each.signature for each in candidate.evidence)]
    is_moved = candidate.move and not candidate.reworded_from
    words = candidate.move.words if candidate.move and is_moved else candidate.claim
    return settled(delivery, words, rules, settings.root, signatures)


def history_of(settings: Settings, scope: Scope, library: Library | None = None) -> list[Marks]:
    """Of the whole project, or of the transcripts that the sweep was given."""
    transcripts = settings.transcripts or tuple(map(Path, scope.transcripts))
    settings = replace(settings, sessions=(), since=None, transcripts=transcripts)
    return under_the_wiki(session_marks(library or read_library(settings), settings), settings)


def spelt_out(settings: Settings, scope: Scope, words: str) -> list[str]:
    """The guards that a lesson's words state, for an owner who asks for one and sees its replay.

    History says which command runs “the tests”.
    """
    stated = stated_signatures([widened(in_backticks(words))], "", history_of(settings, scope))
    return [*map(str, stated)]


def replayed(delivery: Delivery, marks: Callable[[], list[Marks]]) -> Delivery:
    if delivery.way != "guard":
        return replace(delivery, replay="", stopped=())
    if delivery.replay:
        return delivery
    replays = {guard: replay([Signature.parse(guard)], marks()) for guard in delivery.guards}
    calls = [call for each in replays.values() for call in each.stopped[:MOST_STOPPED]]
    stopped = (
        f"{shorten(call.quote, 80)} ({local_time(call.started, '%Y-%m-%d')},"
        f" session {short_id(call.session)} line {call.line})"
        for call in calls
    )
    said = "; ".join(f"`{guard}` {each}" for guard, each in replays.items())
    quoted = tuple(sorted({call.session for call in calls}))
    return replace(delivery, replay=said, stopped=tuple(stopped), quoted=quoted)


def needs_a_page(candidate: Candidate, choice: Choice) -> bool:
    """Sharpening a rule is one way to deliver a finding, and any other needs a page."""
    route = candidate.route
    is_rule_kept = route and route.always_on and choice == Choice("rule")
    return bool(route and route.edit == "rule" and not is_rule_kept)


def with_choice(settings: Settings, plan: Plan, n: int, choice: Choice) -> Plan:
    old = plan.numbered[n]
    if old.route and old.route.edit in ("close", "reopen"):
        return plan

    def implied() -> Sequence[str]:
        return guards_among([old.prevents]) or spelt_out(settings, plan.scope, old.claim)

    delivery = replace(choice.over(old.delivery, f"item {n}", implied), replay="")
    is_same_way = delivery.way == old.delivery.way
    move = old.move and replace(old.move, diff=old.move.diff * is_same_way)
    new = replace(old, delivery=delivery, move=move)
    return replace(plan, candidates=tuple(new if c is old else c for c in plan.candidates))


def undelivered(plan: Plan) -> Plan:
    delivery = Delivery(why="nobody has read it")
    # A change of way that a recurrence carried is then still to be decided.
    bare = (
        replace(c, delivery=delivery, move=None, twins=c.twins[: -1 if c.move else None])
        for c in plan.candidates
    )
    return replace(plan, candidates=tuple(bare))


def delivered(
    candidate: Candidate, deliverer: Deliverer, wiki: Wiki, settings: Settings
) -> Candidate:
    """Once its page has been added to. Rule files may have changed since the preview."""
    route = candidate.route
    if route is None or (candidate.delivery.way == "wiki" and not candidate.delivery.doc):
        return candidate
    delivery = _settled(candidate, deliverer.rules, settings)
    sharpens = route.edit == "rule"
    entry = deliverer.entry(wiki.log if sharpens else route.destination, candidate.id)
    if entry is None:
        why = "its page hides it, as in a comment that is never closed"
        return replace(candidate, delivery=Delivery(why=why))
    delivery = deliverer.record(entry, candidate.claim, delivery, is_there=sharpens)
    return replace(candidate, delivery=delivery)
