"""The list step turns a page of a batch's sources into jobs, or does a page of its bulk action."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from stenopool.errors import StenopoolError, Unavailable
from stenopool.ids import new_id
from stenopool.job import Failure
from stenopool.ledger.batches.listing import ListedSource
from stenopool.ledger.batches.locking import LockedBatch
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.ledger.queue.claim import MAX_ATTEMPTS, Claim
from stenopool.network.s3_urls import within
from stenopool.options import IMMATERIAL, JobOptions, overridden, parse_options
from stenopool.storage import delete_job_objects
from stenopool.storage.keys import manifest_folder, manifest_key, reserved_folders
from stenopool.storage.sources import Source
from stenopool_worker.steps.context import StepContext

PAGE = 1000  # S3's own.
_MANIFEST_READ_BYTES = 2**20

_Page = tuple[list[ListedSource], str | None]


def list_batch(context: StepContext) -> None:
    claim = context.claim
    if not (batch := context.ledger.batches.read(claim.owner)):
        return
    if batch.bulk_action:
        for job_id in context.ledger.batches.run_bulk_action(batch.id):
            delete_job_objects(context.storage, job_id)
            context.report_progress()
        return
    try:
        _list_page(context, claim, batch)
    except Unavailable:
        raise
    except StenopoolError as error:
        context.retry_on_outage(
            partial(context.ledger.listing.fail, claim, Failure(error.code, error.message))
        )


def _list_page(context: StepContext, claim: Claim, batch: LockedBatch) -> None:
    if claim.attempt > MAX_ATTEMPTS:
        raise StenopoolError("attempts_exhausted", f"The listing failed {MAX_ATTEMPTS} times in one place.")
    remaining_quota = context.ledger.tenants.remaining_quota(batch.tenant)
    if remaining_quota == 0:
        context.ledger.listing.pause(claim)
        return
    page, cursor = (_prefix_page if batch.prefix else _manifest_page)(
        context, batch, min(remaining_quota or PAGE, PAGE)
    )
    added = context.retry_on_outage(lambda: context.ledger.listing.add_page(claim, page, cursor))
    if added and not batch.prefix and cursor is None:
        with suppress(Unavailable):  # The garbage collector removes the manifest then.
            context.storage.delete_folder(manifest_folder(batch.id))


def _prefix_page(context: StepContext, batch: LockedBatch, limit: int) -> _Page:
    from stenopool.storage.user_buckets import list_page

    assert batch.prefix
    listed, cursor = list_page(batch.prefix, batch.cursor, limit)
    options, reserved = parse_options(overridden(batch.options, {})), reserved_folders(context.settings)
    page = []
    for url, size, etag in (entry for entry in listed if not within(entry.url, reserved)):
        path = url.removeprefix(batch.prefix)
        identity = batch.tenant, url, size, etag, options.model or batch.model, options.output and path
        outcome = batch.selection.skips(path, size) or _submission(
            batch,
            Source(url, size, etag),
            options,
            path,
            options.fingerprint(*identity, ignoring=(*IMMATERIAL, "model")),
        )
        page.append(ListedSource(url, path, outcome))
    return page, cursor


def _manifest_page(context: StepContext, batch: LockedBatch, limit: int) -> _Page:
    """Read the rows after the cursor, which is a byte offset.

    An empty line ends the rows, so no read starts past the end.
    """
    offset, page = int(batch.cursor or 0), list[ListedSource]()
    for line in _whole_lines(context.storage.read(manifest_key(batch.id), offset, _MANIFEST_READ_BYTES)):
        if line == b"\n":
            return page, None
        if len(page) == limit:
            break
        row = json.loads(line)
        source = Source(row.pop("source"))
        job = _submission(batch, source, parse_options(overridden(batch.options, row)))
        page.append(ListedSource(source.url, source.name, job))
        offset += len(line)
    return page, str(offset)


def _whole_lines(chunk: bytes) -> Iterator[bytes]:
    return (line + b"\n" for line in chunk.split(b"\n")[:-1])


def _submission(
    batch: LockedBatch,
    source: Source,
    options: JobOptions,
    path: str | None = None,
    digest: str | None = None,
) -> JobSubmission:
    model = batch.routing.first_model(options, batch.model) if batch.routing else options.model or batch.model
    job = JobSubmission(new_id("job"), source.name, source, model, options, batch.tenant, fingerprint=digest)
    return replace(job, batch_id=batch.id, path=path, routing=batch.routing)
