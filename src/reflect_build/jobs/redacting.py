"""Bringing a project's private files under today's redaction rules."""

import contextlib

from reflect_build.cache.results import Cache
from reflect_build.llm.answers import redact_answers
from reflect_build.outcomes.simulations import redact_simulations
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.plans import redact_plans
from reflect_build.sweep.review.wordings import redact_wordings

_STORES = (redact_answers, redact_plans, redact_simulations, redact_wordings)


def redact_state(settings: Settings) -> None:
    """Once for each set of rules, which the cache follows. Each store also redacts as it reads."""
    if not settings.state.is_dir():
        return
    with Cache(settings.cache) as cache:
        for store in _STORES:
            with contextlib.suppress(OSError, ReflectError):  # tried again by the next run
                if not cache.get("redacted", store.__name__, (), bool):
                    store(settings)
                    cache.put("redacted", store.__name__, (), True)
