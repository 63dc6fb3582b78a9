"""What a request costs, by the list prices and the owner's overrides."""

from collections.abc import Mapping

from reflect_build.accounts.tariffs import family, listed_tariffs
from reflect_build.records.usage import Rates, Request, Tariffs


class PriceList:
    def __init__(self, overrides: Mapping[str, Rates], listed: Tariffs | None = None) -> None:
        self._overrides = overrides
        self._listed = listed_tariffs() if listed is None else listed

    def rates(self, request: Request) -> Rates | None:
        """The rates for this request's model, date and size. None: the model is unpriced."""
        name = family(request.model)
        if self._overrides and (
            own := self._overrides.get(request.model) or self._overrides.get(name)
        ):
            return own
        size, at = request.tokens.prompt, request.at
        for tariff in self._listed.get(name, ()):
            # An undated request takes the newest price.
            if (
                tariff.fast == request.fast
                and size > tariff.above
                and not (at and at < tariff.since)
            ):
                return tariff.rates
        return None

    def cost(self, request: Request) -> float | None:
        rates, tokens = self.rates(request), request.tokens
        if rates is None:
            return None if tokens.total else 0.0
        return (
            tokens.input * rates.input
            + tokens.output * rates.output
            + tokens.cache_read * rates.cache_read
            + (tokens.cache_write - request.hour_writes) * rates.cache_write
            + request.hour_writes * rates.cache_write_1h
        ) / 1e6
