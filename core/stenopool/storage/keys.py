"""This module names the objects in the storage."""

from stenopool.settings import Settings

UPLOADS = "uploads/"
WORK = "work/"
MANIFESTS = "manifests/"
REDACTED = f"{UPLOADS}redacted/"  # Outside the job's upload folder, so that folder can be deleted whole.


def reserved_folders(settings: Settings) -> list[str]:
    """Return the folders that hold every tenant's audio, where no job may read or write."""
    url = settings.storage_url
    return [f"{url.rstrip('/')}/{area}" for area in (UPLOADS, WORK, MANIFESTS)] if url else []


def upload_key(job_id: str, version: str | None = None) -> str:
    """Return a recording's key. Each download has its own version, so a stale worker overwrites nothing."""
    return f"{UPLOADS}{job_id}/{version or 'source'}"


def playback_key(job_id: str) -> str:
    return f"{UPLOADS}{job_id}/playback"


def peaks_key(job_id: str, spans: int) -> str:
    """Return the key of a waveform. It counts the redacted spans, so an outdated one is never read."""
    return f"{UPLOADS}{job_id}/peaks-{spans}"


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
    """Return the folder of working audio. Each run has its own, so cleaning up cannot harm a retry."""
    return f"{WORK}{job_id}/{run}/"
