"""This module tracks the claims that a process holds, and makes a step that may crash it run alone."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from stenopool.ledger.queue.claim import Claim
from stenopool.pipeline.step_kinds import StepKind

# A tenant gets a further thread only while this many threads are idle for each one that it holds.
_IDLE_FOR_EACH_HELD = 4


@dataclass(eq=False)
class ClaimGroup:
    kind: StepKind
    claims: list[Claim]
    progressed_at: float = field(default_factory=time.monotonic)
    is_void: threading.Event = field(default_factory=threading.Event)

    def report_progress(self) -> None:
        self.progressed_at = time.monotonic()

    @property
    def must_run_alone(self) -> bool:
        return any(claim.must_run_alone for claim in self.claims)


class ActiveClaims:
    """While a step runs alone, no other step runs native code. Downloads and webhooks go on beside it."""

    def __init__(self) -> None:
        self._groups: list[ClaimGroup] = []
        self._closed = False
        self._changed = threading.Condition()
        self._claiming = threading.Lock()  # No claim may slip in beside one that must run alone.

    @contextmanager
    def hold(self, kind: StepKind, claim: Callable[[], list[Claim]]) -> Iterator[ClaimGroup]:
        """Make a claim, and hold it for the length of the block. After `close` this holds nothing."""
        group = self._add_group(kind, claim)
        try:
            while group.must_run_alone and not self._wait(lambda: self._may_crash() == [group], timeout=0.5):
                group.report_progress()
            yield group
        finally:
            with self._changed:
                self._groups.remove(group)
                self._changed.notify_all()

    def has_room(self, kind: StepKind, threads: int, tenant: str) -> bool:
        """Say whether the tenant may have one more of these threads. A tenant always gets its first."""
        holders = [claim.tenant for claim in self.claims() if claim.kind == kind.name]
        return holders.count(tenant) * _IDLE_FOR_EACH_HELD < threads - len(holders)

    def calling_out(self) -> list[ClaimGroup]:
        return [group for group in list(self._groups) if group.kind.calls_out and group.claims]

    def claims(self) -> list[Claim]:
        return [claim for group in list(self._groups) for claim in group.claims]

    def stalled(self, seconds: float) -> list[Claim]:
        """Return the claims whose handler has reported no progress for this many seconds."""
        late = time.monotonic() - seconds
        return [claim for group in list(self._groups) if group.progressed_at < late for claim in group.claims]

    def close(self, grace_seconds: float) -> list[Claim]:
        """Stop claiming, wait for the running steps, and return the claims that are still held after that."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._wait(lambda: not self._groups, grace_seconds)
        with self._claiming:  # The lock waits for a claim that is still being made.
            unfinished = self.claims()
        for group in self.calling_out():
            group.is_void.set()
        return unfinished

    def _add_group(self, kind: StepKind, claim: Callable[[], list[Claim]]) -> ClaimGroup:
        def may_claim() -> bool:
            return self._closed or not (kind.may_crash and any(g.must_run_alone for g in self._may_crash()))

        while True:
            self._wait(may_claim)
            with self._claiming:
                if may_claim():
                    self._groups.append(group := ClaimGroup(kind, [] if self._closed else claim()))
                    return group

    def _may_crash(self) -> list[ClaimGroup]:
        return [group for group in list(self._groups) if group.kind.may_crash]

    def _wait(self, condition: Callable[[], bool], timeout: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, timeout)
