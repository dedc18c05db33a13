"""This module limits each tenant's request rate in this process, and allows a burst of a minute's worth."""

import time
from collections.abc import Callable
from math import ceil

from stenopool.errors import TooMany


class RateLimiter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # When each tenant's requests so far would end at a steady rate.
        self._allowed_at: dict[str, float] = {}

    def admit(self, tenant: str, per_minute: int) -> None:
        now = self._clock()
        allowed_at = max(self._allowed_at.get(tenant, now), now) + 60 / per_minute
        if (wait := round(allowed_at - now - 60, 6)) > 0:
            error = TooMany("rate_limited", f"This tenant may make {per_minute:,} requests a minute.")
            error.retry_after = ceil(wait)
            raise error
        self._allowed_at[tenant] = allowed_at
