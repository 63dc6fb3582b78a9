"""What a text costs in a month, at the pace and prices of the project's latest requests."""

import math
from collections.abc import Iterable, Sequence
from datetime import timedelta

from reflect_build.delivery.placing.deliverer import BYTES_PER_TOKEN
from reflect_build.outcomes.rules.review import Cost
from reflect_build.outcomes.rules.usage import Carriage, Usage
from reflect_build.records.figures import local_time
from reflect_build.text.plain import count_of

MONTH, FEWEST_DAYS = 30, 7


def tokens_in(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


class Month:
    """The 30 days to the newest session. A shorter history is scaled up, but never from a day."""

    def __init__(self, usages: Sequence[Usage]) -> None:
        self._end = end = max((each.ended for each in usages if each.ended), default=None)
        recent = [u for u in usages if end and u.ended and end - u.ended < timedelta(MONTH)]
        self._recent = {usage.session for usage in recent}
        self._is_metered = any(usage.whole.requests for usage in recent)
        self._unpriced = sorted({model for u in recent if u.whole.unpriced for model in u.unpriced})
        spans = ((end - each.started).days + 1 for each in usages if end and each.started)
        self._days = min(MONTH, max((FEWEST_DAYS, *spans)))

    def __str__(self) -> str:
        if not self._is_metered:
            return "No request was metered, so there is no cost a month."
        sessions, end = count_of(len(self._recent), "session"), local_time(self._end, "%d %b %Y")
        text = f"List prices, at the pace of {sessions} in the {self._days} days to {end}."
        unpriced = f" No price for {', '.join(self._unpriced)}: add one under [prices]."
        return text + unpriced * bool(self._unpriced)

    def carriage(self, carried: Iterable[tuple[Usage, Carriage]]) -> Carriage:
        return sum((each for usage, each in carried if usage.session in self._recent), Carriage())

    def cost(self, tokens: int, carriage: Carriage) -> Cost:
        size, scale = f"about {count_of(tokens, 'token')}", MONTH / self._days
        if not (self._is_metered or carriage.requests):
            return Cost(tokens, None, None, f"{size}; no request was metered")
        if not carriage.requests:
            control = f"in the {count_of(len(self._recent), 'session')} of {self._days} days"
            return Cost(tokens, 0, 0, f"{size}, never sent {control}")
        priced = carriage.requests - carriage.unpriced
        parts = [f"{size} × {count_of(priced or carriage.requests, 'request')}"]
        if priced:
            parts[0] += f" ({carriage.cached:,} read it from the cache, {carriage.fresh:,} did not)"
            parts.append(f"${carriage.usd_per_million / priced:.3f} a million on average")
        parts += [f"{MONTH}/{self._days} days"] if scale > 1 else []
        unpriced = f"; {count_of(carriage.unpriced, 'request')} unpriced" * bool(carriage.unpriced)
        return Cost(
            tokens,
            round(tokens * carriage.requests * scale),
            tokens * carriage.usd_per_million * scale / 1e6 if priced else None,
            " × ".join(parts) + unpriced,
            is_partial=bool(carriage.unpriced),
        )
