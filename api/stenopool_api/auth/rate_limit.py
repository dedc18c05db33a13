"""This module limits each tenant's requests to this process. A minute's worth may come at once."""

import time
from collections.abc import Callable
from math import ceil

from stenopool.errors import TooMany


class RateLimiter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._allowed_at: dict[str, float] = {}  # When the requests so far will have been earned.

    def admit(self, tenant: str, per_minute: int) -> None:
        now = self._clock()
        allowed_at = max(self._allowed_at.get(tenant, now), now) + 60 / per_minute
        if (wait := round(allowed_at - now - 60, 6)) > 0:
            error = TooMany("rate_limited", f"This tenant may make {per_minute:,} requests a minute.")
            error.retry_after = ceil(wait)
            raise error
        self._allowed_at[tenant] = allowed_at
