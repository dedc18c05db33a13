"""This module keeps the storage in S3."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

import boto3
import structlog
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from stenopool.errors import NotFound, Outage, printable
from stenopool.network.s3_urls import split_url

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import CompletedPartTypeDef

# S3 allows 10,000 parts, so this carries 167 GB.
_PART_BYTES = 16 * 2**20
_CONFIG = Config(
    signature_version="s3v4",
    # Other S3 servers refuse the checksums that boto3 adds by default.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
    # Timeouts are short, because the ledger retries the step with its own backoff.
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=64,
)
_CREDENTIAL_CODES = (
    *("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "TokenRefreshRequired"),
    "Unauthorized",
)
# Like the credential codes, these may come with 400 or 403 although the request itself is valid.
_TRANSIENT_CODES = ("RequestTimeTooSkewed", "RequestTimeout", "OperationAborted", "SlowDown")
_TRANSIENT_STATUSES = (307, 401, 408, 409, 429)
_NOT_IMPLEMENTED = 501
_UNFINISHED = ".unfinished"
_creating_client = threading.Lock()

log = structlog.get_logger()


@cache
def _client() -> "S3Client":
    made = boto3.Session().client("s3", config=_CONFIG)
    # After a redirect with no region, botocore sends HeadBucket. Following that one's redirect would loop.
    made.meta.events.register("before-call.s3.HeadBucket", _follow_no_redirect)
    return made


def _follow_no_redirect(context: dict[str, Any], **_: object) -> None:
    context["s3_redirect"]["redirected"] = True


def client() -> "S3Client":
    with _creating_client:
        return _client()


class S3Storage:
    def __init__(self, url: str) -> None:
        self._bucket, prefix = split_url(url)
        self._prefix = prefix.strip("/") + "/" if prefix.strip("/") else ""
        self._s3 = client()
        self._has_versions, self._may_delete_versions = False, True

    @contextmanager
    def writer(self, key: str) -> Iterator[Callable[[bytes], object]]:
        """Write an object. MinIO lists an unfinished upload only by its whole key, so a marker names that."""
        marker = self._prefix + key + _UNFINISHED
        mark = partial(self._s3.put_object, Bucket=self._bucket, Key=marker, Body=b"")
        with outages():
            with Upload(
                self._s3, {"Bucket": self._bucket, "Key": self._prefix + key}, before_parts=mark
            ) as upload:
                yield upload.write
            if upload.has_parts:
                self.delete(key + _UNFINISHED)

    def read(self, key: str, offset: int, size: int) -> bytes:
        with outages():
            try:
                reply = self._s3.get_object(
                    Bucket=self._bucket, Key=self._prefix + key, Range=byte_range(offset, size)
                )
            except self._s3.exceptions.NoSuchKey:
                raise NotFound("object_missing", f"{key} is gone from storage.") from None
            return reply["Body"].read()

    def delete(self, key: str) -> None:
        with outages():
            self._delete(self._prefix + key)
            self._delete_versions(self._prefix + key)

    def delete_folder(self, folder: str) -> None:
        with outages():
            pages = self._s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + folder):
                for entry in page.get("Contents", []):
                    if entry["Key"].endswith(_UNFINISHED):
                        self._abort_uploads(entry["Key"][len(self._prefix) : -len(_UNFINISHED)])
                    self._delete(entry["Key"])
            self._delete_versions(self._prefix + folder)
            self._abort_uploads(folder)

    def folders(self, folder: str) -> Iterator[str]:
        prefix = self._prefix + folder
        with outages():
            yield from self._subfolders("list_objects_v2", prefix)
            yield from (key[len(prefix) :].partition("/")[0] for key, _ in self._unfinished(folder))
            if self._has_versions and self._may_delete_versions:  # A folder may hold only hidden objects.
                yield from self._subfolders("list_object_versions", prefix)

    def keeps_deleted_objects(self) -> bool:
        return not self._may_delete_versions

    def _abort_uploads(self, path: str) -> None:
        for key, upload_id in self._unfinished(path):
            self._s3.abort_multipart_upload(Bucket=self._bucket, Key=key, UploadId=upload_id)

    def _delete(self, key: str) -> None:
        if self._s3.delete_object(Bucket=self._bucket, Key=key).get("DeleteMarker"):
            self._has_versions = True

    def _delete_versions(self, path: str) -> None:
        """Delete every version of a key or folder, since a versioned bucket only hides deleted objects."""
        if not self._has_versions:
            return
        try:
            pages = self._s3.get_paginator("list_object_versions").paginate(Bucket=self._bucket, Prefix=path)
            for version in list(pages.search("[Versions, DeleteMarkers][]")):
                if version and (path.endswith("/") or version["Key"] == path):
                    self._s3.delete_object(
                        Bucket=self._bucket, Key=version["Key"], VersionId=version["VersionId"]
                    )
        except ClientError as error:
            if is_transient(error):
                raise
            if self._may_delete_versions:
                log.warning("versions_not_deleted", bucket=self._bucket, message=str(error))
            self._may_delete_versions = False

    def _subfolders(self, listing: Any, prefix: str) -> Iterator[str]:
        pages = self._s3.get_paginator(listing)
        for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"):
            yield from (entry["Prefix"][len(prefix) : -1] for entry in page.get("CommonPrefixes", []))

    def _unfinished(self, folder: str) -> Iterator[tuple[str, str]]:
        pages = self._s3.get_paginator("list_multipart_uploads")
        for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + folder):
            yield from ((upload["Key"], upload["UploadId"]) for upload in page.get("Uploads", []))


class Upload:
    """An upload sends a small object in one request and a large one in parts. Leaving `with` completes it."""

    def __init__(
        self,
        s3: "S3Client",
        target: dict[str, Any],
        *,
        only_if_absent: bool = False,
        before_parts: Callable[[], object] = lambda: None,
        **properties: Any,
    ) -> None:
        """`target` names the object in every request. `properties`, such as ContentType, are sent once."""
        self._s3, self._target, self._properties = s3, target, properties
        self._only_if_absent, self._before_parts = only_if_absent, before_parts
        self._buffer = bytearray()
        self._id: str | None = None
        self._parts: list[CompletedPartTypeDef] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with ExitStack() as unless_finished:
            unless_finished.callback(self._abort)
            if error_type is None:
                self._finish()
                unless_finished.pop_all()

    @property
    def has_parts(self) -> bool:
        return self._id is not None

    def write(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= _PART_BYTES:
            self._send_part()

    def _finish(self) -> None:
        finish: Callable[..., object]
        if self._id is None:
            finish = partial(self._s3.put_object, Body=bytes(self._buffer), **self._properties)
        else:
            if self._buffer:
                self._send_part()
            finish = partial(
                self._s3.complete_multipart_upload, UploadId=self._id, MultipartUpload={"Parts": self._parts}
            )
        if self._only_if_absent:
            try:
                finish(**self._target, IfNoneMatch="*")
                return
            except ClientError as error:
                if status_of(error) not in (400, _NOT_IMPLEMENTED):  # Some servers lack conditional writes.
                    raise
        finish(**self._target)

    def _abort(self) -> None:
        if self._id:
            with suppress(BotoCoreError, ClientError):  # The sweep for orphans aborts it later.
                self._s3.abort_multipart_upload(**self._target, UploadId=self._id)

    def _send_part(self) -> None:
        """Send one part from the buffer. All parts but the last have the same size, as R2 requires."""
        if self._id is None:
            self._before_parts()
            self._id = self._s3.create_multipart_upload(**self._target, **self._properties)["UploadId"]
        number, body = len(self._parts) + 1, self._buffer[:_PART_BYTES]
        reply = self._s3.upload_part(**self._target, UploadId=self._id, PartNumber=number, Body=bytes(body))
        self._parts.append({"PartNumber": number, "ETag": reply["ETag"]})
        del self._buffer[:_PART_BYTES]


def byte_range(offset: int, size: int) -> str:
    return f"bytes={offset}-{offset + size - 1}"


def status_of(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]


def is_transient(error: ClientError) -> bool:
    """Say whether the same request may succeed later, with no change to the job that makes it."""
    status, code = status_of(error), _code_of(error)
    is_server_fault = status >= 500 and status != _NOT_IMPLEMENTED
    is_transient_code = code in _CREDENTIAL_CODES or code in _TRANSIENT_CODES or "Throttl" in code
    return is_server_fault or status in _TRANSIENT_STATUSES or is_transient_code


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise Outage("storage_unavailable", f"S3 failed: {error}", _summary(error)) from error


def _code_of(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


def _summary(error: BotoCoreError | ClientError) -> str:
    if isinstance(error, NoCredentialsError):
        return "The server has no credentials for S3."
    if not isinstance(error, ClientError):
        return "S3 is unavailable."
    cause = "refuses the server's credentials" if _code_of(error) in _CREDENTIAL_CODES else "is failing"
    return f"S3 {cause} ({printable(_code_of(error))[:64]})."
