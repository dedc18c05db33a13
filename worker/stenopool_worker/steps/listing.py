"""List: turn a page of a batch's prefix or manifest into jobs, or do a page of its sweep."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from stenopool.buckets import within
from stenopool.errors import StenopoolError, Unavailable
from stenopool.ids import new_id
from stenopool.job import Failure
from stenopool.ledger.claim import MAX_ATTEMPTS, Claim
from stenopool.ledger.jobs import Submission
from stenopool.ledger.listing import Found
from stenopool.ledger.locked_batch import LockedBatch
from stenopool.options import IMMATERIAL, JobOptions, overridden, parse_options
from stenopool.sources import Source
from stenopool.storage import delete_job_objects, manifest_folder, manifest_key, own_folders
from stenopool_worker.steps.shift import Shift

PAGE = 1000  # S3's own.
_MANIFEST_READ_BYTES = 2**20

_Page = tuple[list[Found], str | None]


def list_batch(shift: Shift, claims: list[Claim]) -> None:
    (claim,) = claims
    if not (batch := shift.ledger.batches.read(claim.owner)):
        return
    if batch.sweep:
        for job_id in shift.ledger.batches.sweep(batch.id):
            delete_job_objects(shift.storage, job_id)
            shift.alive()
        return
    try:
        _list_page(shift, claim, batch)
    except Unavailable:
        raise
    except StenopoolError as error:
        shift.patiently(partial(shift.ledger.listing.fail, claim, Failure(error.code, error.message)))


def _list_page(shift: Shift, claim: Claim, batch: LockedBatch) -> None:
    if claim.attempt > MAX_ATTEMPTS:
        raise StenopoolError("attempts_exhausted", f"The listing failed {MAX_ATTEMPTS} times in one place.")
    room = shift.ledger.tenants.room(batch.tenant)
    if room == 0:
        shift.ledger.listing.pause(claim)
        return
    page, cursor = (_of_prefix if batch.prefix else _of_manifest)(shift, batch, min(room or PAGE, PAGE))
    if shift.patiently(lambda: shift.ledger.listing.add_page(claim, page, cursor)):
        shift.tickets.send("prepare")
        if not batch.prefix and cursor is None:
            with suppress(Unavailable):  # The search for orphans removes it then.
                shift.storage.delete_folder(manifest_folder(batch.id))


def _of_prefix(shift: Shift, batch: LockedBatch, limit: int) -> _Page:
    from stenopool.storage.their_buckets import list_page

    assert batch.prefix
    listed, cursor = list_page(batch.prefix, batch.cursor, limit)
    options, ours = parse_options(overridden(batch.options, {})), own_folders(shift.settings)
    page = []
    for url, size, etag in (entry for entry in listed if not within(entry.url, ours)):
        path = url.removeprefix(batch.prefix)
        what = batch.tenant, url, size, etag, batch.model, options.output and path
        verdict = batch.selection.skips(path, size) or _job(
            batch,
            Source(url, size, etag),
            options,
            path,
            options.fingerprint(*what, ignoring=(*IMMATERIAL, "model")),
        )
        page.append(Found(url, path, verdict))
    return page, cursor


def _of_manifest(shift: Shift, batch: LockedBatch, limit: int) -> _Page:
    """The cursor is a byte's offset. The rows end with an empty line, so no read starts past the end."""
    offset, page = int(batch.cursor or 0), list[Found]()
    for line in _whole_lines(shift.storage.read(manifest_key(batch.id), offset, _MANIFEST_READ_BYTES)):
        if line == b"\n":
            return page, None
        if len(page) == limit:
            break
        row = json.loads(line)
        source = Source(row.pop("source"))
        job = _job(batch, source, parse_options(overridden(batch.options, row)))
        page.append(Found(source.url, source.name, job))
        offset += len(line)
    return page, str(offset)


def _whole_lines(chunk: bytes) -> Iterator[bytes]:
    return (line + b"\n" for line in chunk.split(b"\n")[:-1])


def _job(
    batch: LockedBatch,
    source: Source,
    options: JobOptions,
    path: str | None = None,
    digest: str | None = None,
) -> Submission:
    model = options.model or batch.model
    job = Submission(new_id("job"), source.name, source, model, options, batch.tenant, fingerprint=digest)
    return replace(job, batch_id=batch.id, path=path)
