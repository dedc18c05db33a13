"""This module limits the rate of requests in this process, and allows a burst of a minute's worth."""

import time
from collections.abc import Callable
from math import ceil

from stenopool.errors import TooMany

_MOST_NAMES = 100_000


class RateLimiter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # When the requests of each tenant or address so far would end at a steady rate.
        self._allowed_at: dict[str, float] = {}

    def admit(self, name: str, per_minute: int, who: str = "This tenant may make") -> None:
        allowed_at, wait = self._next(name, per_minute)
        if wait > 0:
            error = TooMany("rate_limited", f"{who} {per_minute:,} requests a minute.")
            error.retry_after = ceil(wait)
            raise error
        if len(self._allowed_at) >= _MOST_NAMES:
            self._allowed_at.clear()
        self._allowed_at[name] = allowed_at

    def is_spent(self, name: str, per_minute: int) -> bool:
        return self._next(name, per_minute)[1] > 0

    def _next(self, name: str, per_minute: int) -> tuple[float, float]:
        now = self._clock()
        allowed_at = max(self._allowed_at.get(name, now), now) + 60 / per_minute
        return allowed_at, round(allowed_at - now - 60, 6)
