"""This package stores uploads and working audio, in a folder on one machine and in S3 for a fleet."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from stenopool.settings import Settings
from stenopool.storage.keys import REDACTED, UPLOADS, WORK


class Storage(Protocol):
    """A storage raises NotFound for a missing key, and Unavailable for an outage or a full disk."""

    def writer(self, key: str) -> AbstractContextManager[Callable[[bytes], object]]:
        """Return a context that writes an object. The object appears atomically when the block ends."""

    def read(self, key: str, offset: int, size: int) -> bytes: ...

    def delete(self, key: str) -> None: ...

    def delete_folder(self, folder: str) -> None:
        """Remove everything under a prefix that ends in a slash, unfinished writes too."""

    def folders(self, folder: str) -> Iterator[str]:
        """Yield the names of the folders in a folder, including those with only unfinished writes."""

    def keeps_deleted_objects(self) -> bool:
        """Say whether what is deleted stays in the storage as an old version."""


def open_storage(settings: Settings) -> Storage:
    # Imported here because boto3 is slow to load, and one machine does without it.
    if settings.storage_url:
        from stenopool.storage.s3 import S3Storage

        return S3Storage(settings.storage_url)
    from stenopool.storage.folder import FolderStorage

    return FolderStorage(settings.home.expanduser() / "storage")


def delete_job_objects(storage: Storage, job_id: str) -> None:
    for area in (UPLOADS, REDACTED, WORK):
        storage.delete_folder(f"{area}{job_id}/")
