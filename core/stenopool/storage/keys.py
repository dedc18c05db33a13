"""This module names the objects in the storage."""

from stenopool.settings import Settings

UPLOADS = "uploads/"
WORK = "work/"
MANIFESTS = "manifests/"
REDACTED = f"{UPLOADS}redacted/"  # This is outside each job's own folder, so that all of that can be deleted.


def reserved_folders(settings: Settings) -> list[str]:
    """Return the folders that hold every tenant's audio, where no job may read or write."""
    url = settings.storage_url
    return [f"{url.rstrip('/')}/{area}" for area in (UPLOADS, WORK, MANIFESTS)] if url else []


def upload_key(job_id: str, version: str | None = None) -> str:
    """Return the key of a job's recording.

    Each download has a version of its own, so that a stale worker cannot replace the one in use.
    """
    return f"{UPLOADS}{job_id}/{version or 'source'}"


def playback_key(job_id: str) -> str:
    return f"{UPLOADS}{job_id}/playback"


def redacted_folder(job_id: str, version: str) -> str:
    return f"{REDACTED}{job_id}/{version}/"


def redacted_key(job_id: str, version: str) -> str:
    return f"{redacted_folder(job_id, version)}audio"


def manifest_folder(batch_id: str) -> str:
    return f"{MANIFESTS}{batch_id}/"


def manifest_key(batch_id: str) -> str:
    """Return the key of a batch's stored rows. Each is a line of JSON with its `source` and its options."""
    return f"{manifest_folder(batch_id)}rows.jsonl"


def work_folder(job_id: str, run: int) -> str:
    """Return the folder of a run's working audio.

    Each retry has its own, so that cleaning up after one run cannot harm the next.
    """
    return f"{WORK}{job_id}/{run}/"
