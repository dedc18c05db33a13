"""Each tenant's rate of requests, in this process. A minute's worth may come at once."""

import time
from collections.abc import Callable
from math import ceil

from stenopool.errors import TooMany


class RateLimiter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._paid_until: dict[str, float] = {}  # When the requests so far will have been earned.

    def admit(self, tenant: str, per_minute: int) -> None:
        now = self._clock()
        paid_until = max(self._paid_until.get(tenant, now), now) + 60 / per_minute
        if (wait := round(paid_until - now - 60, 6)) > 0:
            error = TooMany("rate_limited", f"This tenant may make {per_minute:,} requests a minute.")
            error.retry_after = ceil(wait)
            raise error
        self._paid_until[tenant] = paid_until
