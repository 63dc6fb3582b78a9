"""The hook's answer to one event in a trusted project."""

from collections.abc import Iterable, Iterator

from reflect_build.agents.hooks import DIALECTS, Answer, Happening
from reflect_build.delivery.hook import memory, recall
from reflect_build.delivery.hook.index import index_of
from reflect_build.delivery.hook.mishaps import note_failure
from reflect_build.delivery.hook.recall import Match
from reflect_build.delivery.hook.switches import Switches
from reflect_build.delivery.trust import Trusted

MOST_AT_ONCE = 3
_OPENING = "From this project's approved lessons, in case they apply:"
_NOT_YOURS = "Only the owner can lift a guard. Ask them to run this in a terminal of their own."


def answer(happening: Happening, agent: str, project: Trusted) -> Answer:
    call = _Call(happening, agent, project)
    found = call.answer()
    return found._replace(notice="\n".join(filter(None, (call.news(), found.notice))))


class _Call:
    def __init__(self, happening: Happening, agent: str, project: Trusted) -> None:
        self._happening, self._agent, self._project = happening, agent, project
        self._dialect = DIALECTS[agent]
        self._index = index_of(project)
        self._session = memory.of_session(happening.session)
        self._switches = Switches(project.folder)
        self._told = f"told-{memory.mark_of(happening.context)}-"

    def answer(self) -> Answer:
        moment, prompt = self._happening.moment, self._happening.prompt
        if moment == "reset":
            self._session.drop(self._told)
        elif moment == "start":
            memory.forget_old_contexts()
        elif moment == "prompt":
            self._session.drop("tally-")
            pasted = recall.for_errors(self._index, prompt)
            return self._recalled([*pasted, *recall.for_prompt(self._index, prompt)], "prompt")
        elif moment == "before" and (guarded := self._guarded()):
            return guarded
        return self._recalled(self._for_a_call()) if moment in ("before", "after") else Answer()

    def news(self) -> str:
        """Of guards that the owner did not approve on this machine."""
        new = [
            f"{key} ({signature[:80]}), in {page}"
            for key, signature, page in self._index.part("guards")
            if self._switches.learn_of(key, signature)
        ]
        if not new:
            return ""
        more = f"; and {len(new) - MOST_AT_ONCE} more" if len(new) > MOST_AT_ONCE else ""
        return (
            f"reflect-build: the wiki has a new guard: {'; '.join(new[:MOST_AT_ONCE])}{more}."
            " `reflect-build allow` lists the guards, and `allow KEY --off` switches one off."
        )

    def _for_a_call(self) -> Iterator[Match]:
        from reflect_build.delivery.hook.calls import files_of, may_only_quote, steps_of

        happening, root = self._happening, self._project.root
        errors = list(recall.for_errors(self._index, happening.output))
        if errors and (happening.has_failed or not may_only_quote(happening.command)):
            yield from errors
        if (happening.moment == "before") == self._dialect.injects_before:
            steps = steps_of(happening, root)
            yield from recall.for_commands(self._index, [s.words for s in steps if s.words])
            if files := files_of(happening, root, steps):
                yield from recall.for_files(self._index, files)

    def _recalled(self, matches: Iterable[Match], trigger: str = "") -> Answer:
        chosen: list[Match] = []
        loaded = self._index.part(f"loaded by {self._agent}")
        for match in sorted(matches, key=lambda match: -match.score):
            if len(chosen) == MOST_AT_ONCE or match.lesson in loaded:
                continue
            # By its words, which two pages can share and an edit can change.
            if self._session.add(
                self._told + memory.mark_of(self._index.lesson(match.lesson).words)
            ):
                chosen.append(match)
        if not chosen:
            return Answer()
        self._log("way_fired", chosen, trigger)
        return Answer(context=f"{_OPENING}\n{self._worded('lesson', chosen)}")

    def _guarded(self) -> Answer | None:
        if not self._index.cues("guard"):
            return None
        from reflect_build.delivery.hook.calls import is_our_allow, steps_of
        from reflect_build.delivery.hook.guarding import MOST_REFUSALS, rule_on

        steps = steps_of(self._happening, self._project.root)
        if any(map(is_our_allow, steps)):
            return Answer(refusal=_NOT_YOURS)
        outcome, breaches = rule_on(
            steps, self._index, self._session, self._switches, can_ask=self._dialect.can_ask
        )
        if not outcome:
            return None
        self._log("way_fired" if outcome in ("refused", "asked") else "way_suppressed", breaches)
        key = self._index.lesson(breaches[0].lesson).key
        lessons = self._worded("guard", breaches[:MOST_AT_ONCE])
        again = f"It has refused {MOST_REFUSALS} calls in a row"
        if outcome == "refused":
            way_out = (
                f"This call was refused by `{breaches[0].trigger[:200]}`. Do as the lesson says."
                f" If that cannot be done, ask the owner, who can run `reflect-build allow {key}`."
            )
            return Answer(refusal=f"{lessons}\n{way_out}")
        if outcome == "asked":
            return Answer(refusal=f"{lessons}\n{again}, so the owner decides.", is_a_question=True)
        why = "you allowed it" if outcome == "allowed" else again.lower()
        return Answer(notice=f"reflect-build: guard {key} let this call through, as {why}.")

    def _worded(self, label: str, matches: Iterable[Match]) -> str:
        lessons = (self._index.lesson(match.lesson) for match in matches)
        return "\n".join(f"[{label} {key}] {words}" for key, words, _, _ in lessons)

    def _log(self, event: str, matches: Iterable[Match], trigger: str = "") -> None:
        """A log that cannot be written must not cost the lesson or the refusal."""
        lines = []
        for match in matches:
            key, words, page, triggers = self._index.lesson(match.lesson)
            kind = match.trigger if match.trigger.isalpha() else "guard"
            line = {"event": event, "way": key, "trigger": trigger or kind}
            line |= {"matched_span": match.span, "fire_score": f"{match.score:.2f}"}
            line |= {"project": self._project.home, "call": self._happening.call}
            lines.append(line | {"words": words, "page": page, "triggers": triggers})
        try:
            memory.log_firings(self._happening.session, lines)
        except OSError as error:
            note_failure(error)
