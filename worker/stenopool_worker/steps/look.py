"""The look step lists a watch's prefix, and makes a batch of the objects that are new or replaced."""

import json

from stenopool.errors import Forbidden, StenopoolError
from stenopool.ids import new_id
from stenopool.job import Failure
from stenopool.ledger.batches.lifecycle import BatchSubmission
from stenopool.network.s3_urls import within
from stenopool.storage.keys import manifest_key, reserved_folders
from stenopool.storage.sources import Source
from stenopool_worker.steps.context import BUGS, StepContext, failure_for
from stenopool_worker.steps.listing import PAGE

_LARGEST_BATCH = 10_000  # A look that finds more makes several batches, so that its memory stays flat.


def look(context: StepContext) -> None:
    claim, watches = context.claim, context.ledger.watches
    if not (planned := watches.next_batch(claim.owner, new_id("batch"))):
        return
    batch = planned[0]
    try:
        _check_still_allowed(context, batch)
        found, cursor = _new_objects(context, *planned)
        if found:
            _write_manifest(context, batch, found)
    except (StenopoolError, *BUGS) as error:
        cause = failure_for(error)
        failure = Failure(cause.cause, cause.waiting_for or cause.message)
        context.retry_on_outage(lambda: watches.fail(claim, failure))
        return
    context.retry_on_outage(lambda: watches.commit(claim, batch, found, cursor))


def _check_still_allowed(context: StepContext, batch: BatchSubmission) -> None:
    """A watch lasts, so its tenant may have lost a bucket since it was made."""
    limits, output = (
        next((t.limits for t in context.ledger.tenants.all(batch.tenant)), None),
        batch.options.output,
    )
    for use, url in {"source": batch.prefix, "output": output and output.prefix}.items():
        if limits and url and not within(url, getattr(limits, f"{use}_buckets")):
            raise Forbidden(f"{use}_not_allowed", f"{url} is now outside this tenant's {use} buckets.")


def _new_objects(context: StepContext, batch: BatchSubmission, start: str) -> tuple[list[Source], str | None]:
    from stenopool.storage.user_buckets import list_page

    prefix, reserved, found = batch.prefix or "", reserved_folders(context.settings), list[Source]()
    cursor: str | None = start
    while cursor is not None and len(found) < _LARGEST_BATCH:
        listed, cursor = list_page(prefix, cursor, PAGE)
        recordings = [
            Source(url, size, etag)
            for url, size, etag in listed
            if not (within(url, reserved) or batch.selection.skips(url.removeprefix(prefix), size))
        ]
        found += context.ledger.watches.unseen(context.claim.owner, recordings)
        context.report_progress()
    return found, cursor


def _write_manifest(context: StepContext, batch: BatchSubmission, found: list[Source]) -> None:
    with context.storage.writer(manifest_key(batch.id)) as write:
        for source in found:
            listed = [source.url.removeprefix(batch.prefix or ""), source.size, source.version]
            write(json.dumps({"source": source.url, "listed": listed}).encode() + b"\n")
        write(b"\n")
