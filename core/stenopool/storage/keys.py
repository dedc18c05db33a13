"""x"""

from stenopool.settings import Settings

UPLOADS = "uploads/"
WORK = "work/"
MANIFESTS = "manifests/"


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
