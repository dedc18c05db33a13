"""This module adds a step to its job's trace: one span for its wait, and one for its work."""

from collections.abc import Sequence
from datetime import timedelta

from structlog.contextvars import bind_contextvars

from stenopool import tracing
from stenopool.ledger.queue.claim import Claim


def bind_trace_ids(claims: Sequence[Claim]) -> None:
    """Name the traces in the log. An inference batch may hold windows of several jobs."""
    if ids := sorted({tracing.trace_id(context) for _, context in _traced(claims)}):
        bind_contextvars(trace_id=" ".join(ids))


def record_spans(claims: Sequence[Claim], worker: str, seconds: float) -> None:
    """Every time is on the ledger's clock, so the spans of different machines fit together."""
    for claim, context in _traced(claims):
        own: dict[str, str | int] = {"job": claim.owner, "worker": worker, "attempt": claim.attempt}
        own |= {"window": claim.number, "model": claim.model} if claim.its_window else {}
        attributes, began = {f"stenopool.{name}": value for name, value in own.items()}, claim.claimed_at
        tracing.record(f"wait for {claim.kind}", context, claim.ready_at or began, began, attributes)
        tracing.record(claim.kind, context, began, began + timedelta(seconds=seconds), attributes)


def _traced(claims: Sequence[Claim]) -> list[tuple[Claim, str]]:
    return [(claim, context) for claim in claims if claim.snapshot and (context := claim.job.trace_context)]
