"""This module tracks the claims that a process holds, and makes a step that may crash it run alone."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from stenopool.ledger.queue.claim import Claim


@dataclass(eq=False)
class ClaimGroup:
    claims: list[Claim]
    progressed_at: float = field(default_factory=time.monotonic)

    def report_progress(self) -> None:
        self.progressed_at = time.monotonic()

    @property
    def must_run_alone(self) -> bool:
        return any(claim.must_run_alone for claim in self.claims)


class ActiveClaims:
    def __init__(self) -> None:
        self._groups: list[ClaimGroup] = []
        self._closed = False
        self._changed = threading.Condition()
        self._claiming = threading.Lock()  # No claim may slip in beside one that must run alone.

    @contextmanager
    def hold(self, claim: Callable[[], list[Claim]]) -> Iterator[ClaimGroup]:
        """Make a claim, and hold it for the length of the block. After `close` this holds nothing."""
        with self._claiming:
            self._wait(lambda: self._closed or not any(other.must_run_alone for other in self._groups))
            group = ClaimGroup([] if self._closed else claim())
            self._groups.append(group)
        try:
            while group.must_run_alone and not self._wait(lambda: self._groups == [group], timeout=0.5):
                group.report_progress()
            yield group
        finally:
            with self._changed:
                self._groups.remove(group)
                self._changed.notify_all()

    def claims(self) -> list[Claim]:
        return [claim for group in list(self._groups) for claim in group.claims]

    def stalled(self, seconds: float) -> list[Claim]:
        """Return the claims whose handler has reported no progress for so many seconds."""
        late = time.monotonic() - seconds
        return [claim for group in list(self._groups) if group.progressed_at < late for claim in group.claims]

    def close(self, grace_seconds: float) -> list[Claim]:
        """Stop claiming, wait for the running steps, and return the claims that are still held after that."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._wait(lambda: not self._groups, grace_seconds)
        with self._claiming:  # A claim that is on its way.
            return self.claims()

    def _wait(self, condition: Callable[[], bool], timeout: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, timeout)
