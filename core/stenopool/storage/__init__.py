"""Where uploads and working audio are kept: a folder on one machine, S3 for a fleet."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from stenopool.settings import Settings

UPLOADS = "uploads/"
WORK = "work/"
MANIFESTS = "manifests/"


class Storage(Protocol):
    """Reads raise NotFound for a missing key; everything raises Unavailable for an outage or a full disk."""

    def writer(self, key: str) -> AbstractContextManager[Callable[[bytes], object]]:
        """Stream an object in. It appears whole when the block ends, or not at all."""

    def read(self, key: str, offset: int, size: int) -> bytes: ...

    def delete(self, key: str) -> None: ...

    def delete_folder(self, folder: str) -> None:
        """Remove everything under a prefix that ends in a slash, unfinished writes too."""

    def folders(self, folder: str) -> Iterator[str]:
        """The names of the folders in a folder, those with only unfinished writes too."""


def open_storage(settings: Settings) -> Storage:
    # Imported here because boto3 is slow to load, and one machine does without it.
    if settings.storage_url:
        from stenopool.storage.s3 import S3Storage

        return S3Storage(settings.storage_url)
    from stenopool.storage.folder import FolderStorage

    return FolderStorage(settings.home.expanduser() / "storage")


def reserved_folders(settings: Settings) -> list[str]:
    """They hold every tenant's audio, so no job may read or write there, whatever bucket it is allowed."""
    url = settings.storage_url
    return [f"{url.rstrip('/')}/{area}" for area in (UPLOADS, WORK, MANIFESTS)] if url else []


def upload_key(job_id: str, version: str | None = None) -> str:
    """Each download has a version of its own, so that a stale worker cannot replace the one in use."""
    return f"{UPLOADS}{job_id}/{version or 'source'}"


def playback_key(job_id: str) -> str:
    return f"{UPLOADS}{job_id}/playback"


def manifest_folder(batch_id: str) -> str:
    return f"{MANIFESTS}{batch_id}/"


def manifest_key(batch_id: str) -> str:
    """A JSON line for each row: its `source` and its own options."""
    return f"{manifest_folder(batch_id)}rows.jsonl"


def work_folder(job_id: str, run: int) -> str:
    """Each retry has its own folder, so that cleaning up after one run cannot rob the next."""
    return f"{WORK}{job_id}/{run}/"


def delete_job_objects(storage: Storage, job_id: str) -> None:
    for area in (UPLOADS, WORK):
        storage.delete_folder(f"{area}{job_id}/")
