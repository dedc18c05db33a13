"""This module has the routes that submit and preview a batch. Every row is checked before any is queued."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from stenopool.batch import Batch
from stenopool.errors import StenopoolError, Unavailable, printable
from stenopool.ids import new_id
from stenopool.ledger.batches.lifecycle import BatchSubmission
from stenopool.manifest import check_manifest_bytes, check_row_count, column_meanings, read_manifest
from stenopool.manifest.columns import Row, errors_prefixed_with
from stenopool.options import IMMATERIAL, JobOptions, overridden
from stenopool.parsing.fields import from_text, parsed
from stenopool.pipeline.attachments import without_attachments
from stenopool.selection import Selection
from stenopool.storage.keys import manifest_folder, manifest_key
from stenopool_api.auth.admission import AdmissionPolicy, PolicyDep
from stenopool_api.parsing.json_body import (
    FILE,
    check_body_bytes,
    check_field_bytes,
    read_json,
    request_body_schema,
)
from stenopool_api.parsing.multipart import MultipartForm
from stenopool_api.uploads import IdempotencyKey, create_or_discard, is_form

router = APIRouter(prefix="/batches", tags=["batches"])

MAX_JSON_BYTES = 16 * 2**20

_OWN_FIELDS = Selection.model_json_schema()["properties"] | {
    "prefix": {"type": "string", "description": "s3://bucket/folder/"},
    "sources": {
        "type": "array",
        "items": {"anyOf": [{"type": "string"}, {"type": "object"}]},
        "description": "Addresses, or objects with a `source` and options of their own.",
    },
}
_COLUMN = {
    "type": "array",
    "items": {"type": "string"},
    "description": "What a column of the manifest means, as in `Recording=source` or `Start=metadata`.",
}
_PREVIEW = {"type": "object", "required": ["file"], "properties": {"file": FILE, "column": _COLUMN}}


@router.post(
    "", status_code=202, openapi_extra=request_body_schema(_OWN_FIELDS, {"file": FILE, "column": _COLUMN})
)
async def submit_batch(
    policy: PolicyDep, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> Batch:
    """Queue many recordings. Each job gets the options, but `webhook_url` is called when the batch ends."""
    key = idempotency_key or None
    await policy.check_queue_limit(key)
    if is_form(request):
        with tempfile.TemporaryFile() as file:
            form = MultipartForm(nullcontext(file.write), check_manifest_bytes)
            await form.receive(request)
            file.seek(0)
            fields, name = await to_thread.run_sync(lambda: from_text(form.fields)), form.file_name
            manifest = (name, read_manifest(file, name, fields.pop("column", []))) if name else None
            batch = await to_thread.run_sync(_submit, policy, key, fields, manifest)
    else:
        batch = await to_thread.run_sync(_submit, policy, key, await read_json(request, MAX_JSON_BYTES), None)
    response.headers["Location"] = f"/v1/batches/{batch.id}"
    return batch


@dataclass(frozen=True)
class ManifestPreview:
    columns: dict[str, str | None]  # Each heading means `source`, `metadata` or an option. None is unclear.
    rows: int
    error: str | None  # The manifest would be refused for this.


@router.post(
    "/preview", openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": _PREVIEW}}}}
)
async def preview_manifest(policy: PolicyDep, request: Request) -> ManifestPreview:
    """Say what a manifest's columns mean and whether its rows would be taken. Nothing is queued."""
    if not is_form(request):
        raise StenopoolError("invalid_form", "Send the manifest as `file` in a multipart form.", "file")
    with tempfile.TemporaryFile() as file:
        await (form := MultipartForm(nullcontext(file.write), check_manifest_bytes)).receive(request)
        return await to_thread.run_sync(
            _preview, policy, file, form.file_name or "", form.fields.get("column", [])
        )


def _preview(policy: AdmissionPolicy, file: IO[bytes], name: str, meanings: list[str]) -> ManifestPreview:
    columns: dict[str, str | None] = {}
    try:
        file.flush()
        with open(file.fileno(), "rb", closefd=False) as first_reading:  # A reader closes its file.
            columns = column_meanings(first_reading, name, meanings)
        with open(file.fileno(), "rb", closefd=False) as second_reading:
            second_reading.seek(0)
            rows = _checked_rows(policy, JobOptions(), read_manifest(second_reading, name, meanings))
            return ManifestPreview(columns, sum(1 for _ in rows), None)
    except Unavailable:
        raise
    except StenopoolError as error:
        return ManifestPreview(columns, 0, printable(error.message))


def _submit(
    policy: AdmissionPolicy,
    key: str | None,
    fields: dict[str, Any],
    manifest: tuple[str, Iterable[Row]] | None,
) -> Batch:
    prefix, sources = fields.pop("prefix", None), fields.pop("sources", None)
    if [prefix, sources, manifest].count(None) != 2:
        raise StenopoolError("invalid_batch", "Give one of `prefix`, `sources` and a manifest `file`.")
    check_field_bytes(fields)
    selecting = {name: fields.pop(name) for name in Selection.model_fields if name in fields}
    selection = parsed(Selection, selecting)
    options, backend = policy.options(fields), policy.backend
    tenant, model = policy.caller.tenant, policy.model(options)
    submission = BatchSubmission(
        new_id("batch"), tenant, "", None, model, options, selection, key, routing=backend.routing
    )
    if prefix is not None:
        url = policy.prefix(prefix)
        digest = policy.fingerprint(options, url, selection.model_dump(exclude_defaults=True))
        submission = replace(submission, name=url, prefix=url, fingerprint=digest)
        batch_id = backend.ledger.batches.create(submission)
    elif selection.include or selection.exclude:
        message = "include and exclude choose among a prefix's objects."
        raise StenopoolError("invalid_option", message, "include")
    else:
        batch_id = _create_from_rows(policy, submission, *manifest or _rows_of_list(sources))
    return backend.ledger.batch_queries.batch(batch_id)


def _rows_of_list(sources: object) -> tuple[str, Iterator[Row]]:
    if not isinstance(sources, list):
        raise StenopoolError("invalid_batch", "sources must be a list.", "sources")
    check_row_count(len(sources))
    rows = (entry if isinstance(entry, dict) else {"source": entry} for entry in sources)
    name = f"{len(sources):,} source{'s' * (len(sources) != 1)}"
    return name, (Row(f"Source {number}", fields) for number, fields in enumerate(rows, start=1))


def _create_from_rows(
    policy: AdmissionPolicy, submission: BatchSubmission, name: str, rows: Iterable[Row]
) -> str:
    storage, digest = policy.backend.storage, hashlib.sha256()
    with storage.writer(manifest_key(submission.id)) as write:
        for line in _checked_rows(policy, without_attachments(submission.options), rows):
            digest.update(line)
            write(line)
        write(b"\n")
    submission = replace(
        submission, name=name, fingerprint=policy.fingerprint(submission.options, digest.hexdigest())
    )
    discard = partial(storage.delete_folder, manifest_folder(submission.id))
    create = partial(policy.backend.ledger.batches.create, submission)
    return create_or_discard(submission.id, create, discard)


def _checked_rows(policy: AdmissionPolicy, options: JobOptions, rows: Iterable[Row]) -> Iterator[bytes]:
    """Yield each row as the line to store."""
    count, exported = 0, dict[int, int]()
    for place, fields in rows:
        count += 1
        with errors_prefixed_with(place):
            source = policy.source(fields.pop("source", None))
            chosen = options
            if own := {name: value for name, value in fields.items() if value is not None}:
                check_field_bytes(own)
                chosen = policy.options(overridden(options, own))
            _check_exports(source, chosen, exported)
            line = json.dumps({"source": source} | own).encode() + b"\n"
            check_body_bytes(len(line))
        yield line
    if not count:
        raise StenopoolError("no_recordings", "There are no sources in the list.")


def _check_exports(source: str, options: JobOptions, exported: dict[int, int]) -> None:
    """Refuse a row whose export would overwrite an earlier row's. Rows are many, so only hashes are kept."""
    if not options.output:
        return
    content = hash(options.fingerprint(ignoring=(*IMMATERIAL, "webhook_url", "output")))
    if exported.setdefault(hash((options.output.prefix, source, options.part_suffix)), content) != content:
        message = (
            "An earlier row exports this source there with other options. Give one an output of its own."
        )
        raise StenopoolError("invalid_batch", message, "output")
