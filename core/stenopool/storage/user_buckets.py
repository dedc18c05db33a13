"""This module lists and reads sources in users' own buckets, and writes exports there.

When a user's bucket refuses, the job or batch fails. When Stenopool's own refuses, that is an outage.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from botocore.exceptions import ClientError, ParamValidationError

from stenopool.errors import Conflict, Forbidden, StenopoolError, Unavailable
from stenopool.network.s3_urls import split_url
from stenopool.settings import read_settings
from stenopool.storage.exports import ExportOrigin
from stenopool.storage.s3 import Upload, byte_range, client, is_transient, outages, status_of

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import HeadObjectOutputTypeDef

_JOB_MARK, _SOURCE_MARK, _REDACTED_MARK = "stenopool-job", "stenopool-source", "stenopool-redacted"
_PAYER_HINT = "A bucket whose requester pays must be in STENOPOOL_REQUESTER_PAYS_BUCKETS."


class ExportOwner(NamedTuple):
    """The job that writes an export. `origin_of` describes any job that still exists."""

    job_id: str
    origin_of: Callable[[str], ExportOrigin | None]
    is_for_later_batch: bool = False  # A batch has asked anew for the export of a job that had succeeded.


class Listed(NamedTuple):
    url: str
    size: int
    etag: str


def list_page(prefix: str, cursor: str, limit: int) -> tuple[list[Listed], str | None]:
    """Return some objects under a prefix, and the cursor for more if there are any."""
    bucket, key = split_url(prefix)
    going_on: dict[str, Any] = {"ContinuationToken": cursor} if cursor else {}
    with _refusals(lambda status, cause: _unlistable(prefix, status, cause)):
        reply = client().list_objects_v2(**_target(bucket), Prefix=key, MaxKeys=limit, **going_on)
    found = [
        Listed(f"s3://{bucket}/{o['Key']}", o["Size"], o.get("ETag", "")) for o in reply.get("Contents", [])
    ]
    return found, reply["NextContinuationToken"] if reply["IsTruncated"] else None


def describe_source(url: str) -> tuple[int, str]:
    """Return the object's size and ETag."""
    bucket, key = split_url(url)
    with _refusals(lambda status, cause: _unreadable(url, status, cause)):
        reply = _head(bucket, key)
    return reply["ContentLength"], reply["ETag"]


def read_source(url: str, etag: str, offset: int, size: int) -> bytes:
    bucket, key = split_url(url)
    with _refusals(lambda status, cause: _unreadable(url, status, cause)):
        reply = client().get_object(**_target(bucket), Key=key, IfMatch=etag, Range=byte_range(offset, size))
        return reply["Body"].read()


def write_export(url: str, chunks: Iterable[bytes], media_type: str, owner: ExportOwner) -> None:
    """Write an export. An existing object is overwritten only if it is an export of the same source."""
    bucket, key = split_url(url)
    origin = owner.origin_of(owner.job_id) or ExportOrigin()
    own = {_JOB_MARK: owner.job_id, _SOURCE_MARK: _digest(origin.source_url)}
    own |= {_REDACTED_MARK: "true"} if origin.is_redacted else {}
    with _refusals(lambda status, cause: _unwritable(url, status, cause)):
        if (marks := _marks_of(bucket, key)) is not None:
            _check_replaceable(url, marks, own[_SOURCE_MARK], owner)
            is_asked_for = owner.is_for_later_batch or not origin.has_succeeded
            if _is_redacted_by_another_job(marks, owner) and not (origin.redacts and is_asked_for):
                if not is_asked_for:  # An edit's export leaves that file out, and writes the others.
                    return
                message = f"{url} is redacted, so it is left alone. Redact this job too, or move that file."
                raise Conflict("export_conflict", message)
        target = _target(bucket) | {"Key": key}
        with Upload(
            client(), target, only_if_absent=marks is None, ContentType=media_type, Metadata=own
        ) as upload:
            for chunk in chunks:
                upload.write(chunk)


def delete_export(url: str, job_id: str) -> None:
    """Delete the export at this address, if it is this job's."""
    bucket, key = split_url(url)
    if exporting_job(url) == job_id:
        with _refusals(lambda _, why: StenopoolError("export_failed", f"S3 refuses to delete {url}: {why}")):
            client().delete_object(**_target(bucket), Key=key)


def exporting_job(url: str) -> str | None:
    """Return the id of the job whose export lies at this address, if one does."""
    with _refusals(lambda _, why: StenopoolError("export_failed", f"S3 refuses to describe {url}: {why}")):
        return (_marks_of(*split_url(url)) or {}).get(_JOB_MARK)


def _check_replaceable(url: str, marks: dict[str, str], source_mark: str, owner: ExportOwner) -> None:
    if _JOB_MARK not in marks:
        message = f"{url} exists and is no export of Stenopool's, so it is left alone. Move it, and retry."
        raise StenopoolError("export_failed", message)
    # An export may be marked with its job alone. If that job is deleted, the source is unknown: overwrite.
    theirs = marks.get(_SOURCE_MARK) or _digest(
        (owner.origin_of(marks[_JOB_MARK]) or ExportOrigin()).source_url
    )
    if marks[_JOB_MARK] != owner.job_id and theirs not in ("", source_mark):
        message = (
            f"{url} holds the transcript of another source with the same path, so it is left alone. "
            "Give each prefix its own output, or move that file and retry."
        )
        raise Conflict("export_conflict", message)


def _is_redacted_by_another_job(marks: dict[str, str], owner: ExportOwner) -> bool:
    if (other := marks[_JOB_MARK]) == owner.job_id:
        return False
    return _REDACTED_MARK in marks or (owner.origin_of(other) or ExportOrigin()).is_redacted


def _digest(source_url: str | None) -> str:
    return hashlib.sha256(source_url.encode(errors="replace")).hexdigest()[:32] if source_url else ""


def _target(bucket: str) -> dict[str, Any]:
    return {"Bucket": bucket} | ({"RequestPayer": "requester"} if bucket in _paid_buckets() else {})


@cache
def _paid_buckets() -> list[str]:
    return read_settings().requester_pays_buckets


def _head(bucket: str, key: str) -> "HeadObjectOutputTypeDef":
    try:
        return client().head_object(**_target(bucket), Key=key)
    except ClientError as error:
        if status_of(error) not in (400, 403):
            raise
    client().get_object(**_target(bucket), Key=key)["Body"].close()  # Unlike HEAD, GET gives an error code.
    return client().head_object(**_target(bucket), Key=key)


def _marks_of(bucket: str, key: str) -> dict[str, str] | None:
    """Return an object's metadata, or None if there is no object."""
    try:
        return {name.lower(): value for name, value in _head(bucket, key)["Metadata"].items()}
    except ClientError as error:
        if status_of(error) == 404:
            return None
        raise


def _unwritable(url: str, status: int, cause: str) -> StenopoolError:
    if status == 412:  # The retry checks whose export is there.
        return Unavailable("export_overtaken", f"Another export wrote {url} at the same moment.")
    return StenopoolError("export_failed", f"S3 refuses to store {url}: {cause}")


def _unreadable(url: str, status: int, cause: str) -> StenopoolError:
    if status == 404:
        hint = "" if "." in url.rpartition("/")[2] else f" If it is a folder, give {url}/ as a prefix."
        return StenopoolError("source_not_found", f"{url} does not exist.{hint}", "source")
    if status in (412, 416):
        message = (
            f"{url} was replaced mid-job. Retry the job or, if it has segments already, submit it again."
        )
        return StenopoolError("source_changed", message)
    if status == 403:
        hint = "Without the right to list, it says so for a missing key too. " + _PAYER_HINT
        return Forbidden("source_forbidden", f"S3 denies access to {url}: {cause} {hint}", "source")
    return StenopoolError("invalid_source", f"S3 refuses {url}: {cause}", "source")


def _unlistable(prefix: str, status: int, cause: str) -> StenopoolError:
    code = {403: "source_forbidden", 404: "source_not_found"}.get(status, "invalid_prefix")
    hint = f" {_PAYER_HINT}" if status == 403 else ""
    return StenopoolError(code, f"S3 refuses to list {prefix}: {cause}{hint}", "prefix")


@contextmanager
def _refusals(to_error: Callable[[int, str], StenopoolError]) -> Iterator[None]:
    with outages():
        try:
            yield
        except ParamValidationError:
            raise to_error(400, "that is no bucket's name.") from None
        except ClientError as error:
            if is_transient(error):
                raise
            detail = error.response["Error"]
            cause = (detail.get("Message") or detail.get("Code", "")).rstrip(".")
            raise to_error(status_of(error), f"{cause}.") from None
