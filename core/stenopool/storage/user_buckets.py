"""This module lists and reads sources in users' own buckets, and writes exports there.

A refusal here concerns one job or batch, and is final. From Stenopool's own bucket it would be an outage.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from botocore.exceptions import ClientError, ParamValidationError

from stenopool.errors import Forbidden, StenopoolError
from stenopool.network.s3_urls import split_url
from stenopool.storage.s3 import Upload, byte_range, client, outages

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import HeadObjectOutputTypeDef

_EXPORT_MARK = "stenopool-job"
# Of the errors with status 400, these say nothing about the request.
_TRANSIENT_CODES = ("RequestTimeout", "ExpiredToken", "TokenRefreshRequired", "OperationAborted")


class Listed(NamedTuple):
    url: str
    size: int
    etag: str


def list_page(prefix: str, cursor: str, limit: int) -> tuple[list[Listed], str | None]:
    """Return some objects under a prefix, and the cursor for more if there are any."""
    bucket, key = split_url(prefix)
    going_on: dict[str, Any] = {"ContinuationToken": cursor} if cursor else {}
    with _refusals(lambda status, cause: _unlistable(prefix, status, cause)):
        reply = client().list_objects_v2(Bucket=bucket, Prefix=key, MaxKeys=limit, **going_on)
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
        reply = client().get_object(Bucket=bucket, Key=key, IfMatch=etag, Range=byte_range(offset, size))
        return reply["Body"].read()


def write_export(url: str, chunks: Iterable[bytes], media_type: str, job_id: str) -> None:
    """Write an export. It replaces only an earlier export, so never a source or someone's own subtitles."""
    bucket, key = split_url(url)
    with _refusals(lambda _, cause: StenopoolError("export_failed", f"S3 refuses to store {url}: {cause}")):
        if _mark_of(bucket, key) == "":
            message = (
                f"{url} exists and is no export of Stenopool's, so it is left alone. Move it, and retry."
            )
            raise StenopoolError("export_failed", message)
        with Upload(client(), bucket, key, ContentType=media_type, Metadata={_EXPORT_MARK: job_id}) as upload:
            for chunk in chunks:
                upload.write(chunk)


def exporting_job(url: str) -> str | None:
    """Return the id of the job whose export lies at this address, if one does."""
    with _refusals(
        lambda _, cause: StenopoolError("export_failed", f"S3 refuses to describe {url}: {cause}")
    ):
        return _mark_of(*split_url(url)) or None


def _head(bucket: str, key: str) -> "HeadObjectOutputTypeDef":
    try:
        return client().head_object(Bucket=bucket, Key=key)
    except ClientError as error:
        if error.response["Error"].get("Code") == "400":  # HEAD gives no cause. It may pass, or never.
            client().get_object(Bucket=bucket, Key=key, Range=byte_range(0, 1))["Body"].close()
            return client().head_object(Bucket=bucket, Key=key)
        raise


def _mark_of(bucket: str, key: str) -> str | None:
    """Return the id of the job that exported an object, "" if no job did, or None if there is no object."""
    try:
        return {name.lower(): value for name, value in _head(bucket, key)["Metadata"].items()}.get(
            _EXPORT_MARK, ""
        )
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
            return None
        raise


def _unreadable(url: str, status: int, cause: str) -> StenopoolError:
    if status == 404:
        return StenopoolError("source_not_found", f"{url} does not exist.", "source")
    if status in (412, 416):
        return StenopoolError("source_changed", f"{url} was replaced mid-job. Submit it again.")
    if status == 403:
        hint = "Without the right to list, it says so for a missing key too."
        return Forbidden("source_forbidden", f"S3 denies access to {url}: {cause} {hint}", "source")
    return StenopoolError("invalid_source", f"S3 refuses {url}: {cause}", "source")


def _unlistable(prefix: str, status: int, cause: str) -> StenopoolError:
    code = {403: "source_forbidden", 404: "source_not_found"}.get(status, "invalid_prefix")
    return StenopoolError(code, f"S3 refuses to list {prefix}: {cause}", "prefix")


@contextmanager
def _refusals(to_error: Callable[[int, str], StenopoolError]) -> Iterator[None]:
    with outages():
        try:
            yield
        except ParamValidationError:
            raise to_error(400, "that is no bucket's name.") from None
        except ClientError as error:
            status, detail = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]
            if status not in (400, 403, 404, 412, 416) or detail.get("Code") in _TRANSIENT_CODES:
                raise
            raise to_error(
                status, f"{(detail.get('Message') or detail.get('Code', '')).rstrip('.')}."
            ) from None
