"""The list step turns a page of a batch's sources into jobs, or does a page of its bulk action."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from typing import TypeVar

from stenopool.errors import Conflict, NotFound, StenopoolError, Unavailable
from stenopool.ids import new_id
from stenopool.job import Failure
from stenopool.ledger.batches.listing import ListedSource
from stenopool.ledger.batches.locking import QUOTA_REACHED, LockedBatch
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.ledger.queue.claim import MAX_ATTEMPTS, Claim
from stenopool.network.s3_urls import within
from stenopool.options import IMMATERIAL, INSIGHT_OPTIONS, JobOptions, overridden, parse_options
from stenopool.selection import with_part
from stenopool.settings import AUTO
from stenopool.storage import delete_job_objects
from stenopool.storage.keys import manifest_folder, manifest_key, reserved_folders
from stenopool.storage.sources import Source, pin_version
from stenopool_worker.steps.context import BUGS, StepContext, failure_for
from stenopool_worker.steps.export import export_missing

PAGE = 1000  # S3 lists at most this many objects in one reply.
_MANIFEST_READ_BYTES = 2**20
_REQUESTS_AT_ONCE = 8

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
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
    except (StenopoolError, *BUGS) as error:
        cause = failure_for(error)
        context.retry_on_outage(
            lambda: context.ledger.listing.fail(claim, Failure(cause.cause, cause.message))
        )


def _list_page(context: StepContext, claim: Claim, batch: LockedBatch) -> None:
    if claim.attempt > MAX_ATTEMPTS:
        raise StenopoolError("attempts_exhausted", f"The listing failed {MAX_ATTEMPTS} times in one place.")
    if context.ledger.usage.is_month_spent(batch.tenant):
        context.ledger.listing.pause(claim, "Its tenant has used its hours of audio for this month.")
        return
    remaining_quota = context.ledger.tenants.remaining_quota(batch.tenant)
    if remaining_quota == 0:
        context.ledger.listing.pause(claim, QUOTA_REACHED)
        return
    page, cursor = (_prefix_page if batch.prefix else _manifest_page)(
        context, batch, min(remaining_quota or PAGE, PAGE)
    )
    if not batch.selection.redo:
        if context.settings.models[0] == AUTO:
            page = [replace(found, alike=_with_each_model(batch, found)) for found in page]
        wanted = [job for found in page for job in found.submissions]
        earlier = context.ledger.listing.same_transcripts(batch.id, wanted)
        if _awaits_insights(context, batch, page, earlier):
            context.ledger.listing.pause(
                claim, "The language model is reading transcripts that exist already."
            )
            return
        page = _with_earlier_jobs(context, page, earlier)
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
        outcome = batch.selection.skips(path, size) or batch_submission(
            batch, Source(url, size, etag), options, path
        )
        page.append(ListedSource(url, path, outcome))
    return page, cursor


def _manifest_page(context: StepContext, batch: LockedBatch, limit: int) -> _Page:
    """Read the rows after the cursor, which is a byte offset.

    An empty line ends the rows, so no read starts past the end.
    """
    offset, rows = int(batch.cursor or 0), []
    chunk = context.storage.read(manifest_key(batch.id), offset, _MANIFEST_READ_BYTES)
    lines = chunk.split(b"\n")[:-1]
    for line in islice(takewhile(bool, lines), limit):
        rows.append(json.loads(line))
        offset += len(line) + 1
    urls = list({row["source"] for row in rows if "listed" not in row})
    sources = dict(zip(urls, _in_parallel(context, _with_version, urls), strict=True))
    page = []
    for row in rows:
        if "listed" in row:  # A watch has found this object under its prefix.
            (path, *version), url = row["listed"], row["source"]
            job = batch_submission(
                batch, Source(url, *version), parse_options(overridden(batch.options, {})), path
            )
            page.append(ListedSource(url, path, job))
            continue
        source = sources[row.pop("source")]
        job = batch_submission(batch, source, parse_options(overridden(batch.options, row)))
        page.append(ListedSource(source.url, with_part(source.name, job.options.part_suffix), job))
    return page, None if lines[len(rows) : len(rows) + 1] == [b""] else str(offset)


def _with_version(url: str) -> Source:
    """Ask S3 for an object's size and ETag. If that fails, the job's own step reports the cause."""
    with suppress(StenopoolError):
        if url.startswith("s3://"):
            return pin_version(Source(url))
    return Source(url)


def _awaits_insights(
    context: StepContext, batch: LockedBatch, page: list[ListedSource], earlier: dict[str, str]
) -> bool:
    """Ask the batch's questions of the transcripts that exist already, and say whether any is still open."""
    firsts = (next((job for job in found.submissions if job.id in earlier), None) for found in page)
    asking = {earlier[job.id]: job.options for job in firsts if job and job.options.wants_insights}
    if is_open := bool(asking) and context.ledger.insights.any_pending(asking):
        return True
    for job_id, options in asking.items():
        with suppress(NotFound):
            is_open |= context.ledger.insights.request(job_id, options, unless_tried_since=batch.created_at)
        context.report_progress()
    return is_open


def _with_earlier_jobs(
    context: StepContext, page: list[ListedSource], earlier: dict[str, str]
) -> list[ListedSource]:
    """Export the transcripts that exist already as this batch wants them."""

    def reuse(found: ListedSource) -> ListedSource:
        for job in (job for job in found.submissions if job.id in earlier):
            # If the earlier job is gone, or another source owns a file, a new job is made and reports it.
            with suppress(NotFound, Conflict):
                export_missing(context, earlier[job.id], job.options, job.export_path)
                return replace(found, earlier_job=earlier[job.id])
        return found

    return _in_parallel(context, reuse, page) if earlier else page


def _with_each_model(batch: LockedBatch, found: ListedSource) -> list[JobSubmission]:
    """Return an `auto` job with each model that it may get, since its user asks for no particular one."""
    job = found.outcome
    if not (batch.routing and isinstance(job, JobSubmission) and job.options.model == AUTO):
        return []
    each = (job.options.model_copy(update={"model": model}) for model in batch.routing.models)
    return [batch_submission(replace(batch, routing=None), job.source, options, job.path) for options in each]


def _in_parallel(context: StepContext, work: Callable[[_Item], _Result], items: list[_Item]) -> list[_Result]:
    results = []
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        for result in pool.map(work, items):
            results.append(result)
            context.report_progress()
    return results


def batch_submission(
    batch: LockedBatch, source: Source, options: JobOptions, path: str | None = None
) -> JobSubmission:
    model = batch.routing.first_model(options, batch.model) if batch.routing else options.model or batch.model
    job = JobSubmission(new_id("job"), source.name, source, model, options, batch.tenant)
    job = replace(job, batch_id=batch.id, path=path, routing=batch.routing)
    if source.version is None:  # Nothing would show that the recording has changed.
        return job
    identity = batch.tenant, source.url, source.size, source.version, options.model or batch.model
    ignoring = (*IMMATERIAL, "model")
    of_transcript = options.fingerprint(*identity, None, ignoring=(*ignoring, "output", *INSIGHT_OPTIONS))
    if not (options.output or options.wants_insights):
        return replace(job, fingerprint=of_transcript)
    whole = options.fingerprint(*identity, path, ignoring=ignoring)
    return replace(job, fingerprint=whole, transcript_fingerprint=of_transcript)
