"""This module keeps the storage in S3."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from stenopool.errors import NotFound, Unavailable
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
    # A stall must end soon. Longer waits are the ledger's back-off.
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=64,
)
_creating_client = threading.Lock()


@cache
def _client() -> "S3Client":
    return boto3.Session().client("s3", config=_CONFIG)


def client() -> "S3Client":
    with _creating_client:
        return _client()


class S3Storage:
    def __init__(self, url: str) -> None:
        self._bucket, prefix = split_url(url)
        self._prefix = prefix.strip("/") + "/" if prefix.strip("/") else ""
        self._s3 = client()

    @contextmanager
    def writer(self, key: str) -> Iterator[Callable[[bytes], object]]:
        with outages(), Upload(self._s3, self._bucket, self._prefix + key) as upload:
            yield upload.write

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
            self._s3.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def delete_folder(self, folder: str) -> None:
        with outages():
            pages = self._s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + folder):
                for entry in page.get("Contents", []):
                    self._s3.delete_object(Bucket=self._bucket, Key=entry["Key"])
            for key, upload_id in self._unfinished(folder):
                self._s3.abort_multipart_upload(Bucket=self._bucket, Key=key, UploadId=upload_id)

    def folders(self, folder: str) -> Iterator[str]:
        prefix = self._prefix + folder
        with outages():
            pages = self._s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"):
                yield from (entry["Prefix"][len(prefix) : -1] for entry in page.get("CommonPrefixes", []))
            yield from (key[len(prefix) :].partition("/")[0] for key, _ in self._unfinished(folder))

    def _unfinished(self, folder: str) -> Iterator[tuple[str, str]]:
        pages = self._s3.get_paginator("list_multipart_uploads")
        for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + folder):
            yield from ((upload["Key"], upload["UploadId"]) for upload in page.get("Uploads", []))


class Upload:
    """An upload sends a small object in one request, and a large one in parts. It ends with its block."""

    def __init__(self, s3: "S3Client", bucket: str, key: str, **properties: Any) -> None:
        self._s3, self._bucket, self._key, self._properties = s3, bucket, key, properties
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

    def write(self, data: bytes) -> None:
        self._buffer += data
        if len(self._buffer) >= _PART_BYTES:
            self._send_part()

    def _finish(self) -> None:
        if self._id is None:
            self._s3.put_object(
                Bucket=self._bucket, Key=self._key, Body=bytes(self._buffer), **self._properties
            )
            return
        if self._buffer:
            self._send_part()
        self._s3.complete_multipart_upload(
            Bucket=self._bucket, Key=self._key, UploadId=self._id, MultipartUpload={"Parts": self._parts}
        )

    def _abort(self) -> None:
        if self._id:
            with suppress(BotoCoreError, ClientError):  # The search for orphans will find it.
                self._s3.abort_multipart_upload(Bucket=self._bucket, Key=self._key, UploadId=self._id)

    def _send_part(self) -> None:
        self._id = (
            self._id
            or self._s3.create_multipart_upload(Bucket=self._bucket, Key=self._key, **self._properties)[
                "UploadId"
            ]
        )
        number = len(self._parts) + 1
        reply = self._s3.upload_part(
            Bucket=self._bucket, Key=self._key, UploadId=self._id, PartNumber=number, Body=bytes(self._buffer)
        )
        self._parts.append({"PartNumber": number, "ETag": reply["ETag"]})
        self._buffer.clear()


def byte_range(offset: int, size: int) -> str:
    return f"bytes={offset}-{offset + size - 1}"


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise Unavailable("storage_unavailable", f"S3 failed: {error}") from error
