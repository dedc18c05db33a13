"""This package holds the client, and what the API, the workers and the command have in common."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from stenopool.batch import Batch, BatchFailed
from stenopool.errors import StenopoolError
from stenopool.events import Event
from stenopool.job import Job, JobFailed, Progress, Session
from stenopool.options import JobOptions
from stenopool.search import Hit
from stenopool.transcript import Segment, Transcript

if TYPE_CHECKING:
    from stenopool.client import Client
    from stenopool.editing.saved import edit_transcript
    from stenopool.saved import load_transcript
    from stenopool_worker.local.library import SpeakerLibrary
    from stenopool_worker.local.transcriber import Transcriber, transcribe

__all__ = [
    "Batch",
    "BatchFailed",
    "Client",
    "Event",
    "Hit",
    "Job",
    "JobFailed",
    "JobOptions",
    "Progress",
    "Segment",
    "Session",
    "SpeakerLibrary",
    "StenopoolError",
    "Transcriber",
    "Transcript",
    "edit_transcript",
    "load_transcript",
    "transcribe",
]

_LAZY = {
    "Client": "stenopool.client",
    "edit_transcript": "stenopool.editing.saved",
    "load_transcript": "stenopool.saved",
    "SpeakerLibrary": "stenopool_worker.local.library",
    "Transcriber": "stenopool_worker.local.transcriber",
    "transcribe": "stenopool_worker.local.transcriber",
}

if not TYPE_CHECKING:  # Otherwise a type checker would accept any name.

    def __getattr__(name: str) -> object:
        """Import a name on first use, so that `import stenopool` loads no model runtime or HTTP library."""
        if name not in _LAZY:
            raise AttributeError(f"module 'stenopool' has no attribute {name!r}")
        if not find_spec(_LAZY[name].partition(".")[0]):
            raise ImportError(f"{name} runs models here, so install stenopool in place of stenopool-client.")
        return getattr(import_module(_LAZY[name]), name)
