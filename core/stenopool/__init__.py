"""This package holds the client, and what the API, the workers and the command have in common."""

from typing import TYPE_CHECKING

from stenopool.batch import Batch, BatchFailed
from stenopool.errors import StenopoolError
from stenopool.events import Event
from stenopool.job import Job, JobFailed, Progress, Session
from stenopool.options import JobOptions
from stenopool.transcript import Segment, Transcript

if TYPE_CHECKING:
    from stenopool.client import Client

__all__ = [
    "Batch",
    "BatchFailed",
    "Client",
    "Event",
    "Job",
    "JobFailed",
    "JobOptions",
    "Progress",
    "Segment",
    "Session",
    "StenopoolError",
    "Transcript",
]


def __getattr__(name: str) -> "type[Client]":
    """Import the client on first use, so that a program that needs none starts sooner."""
    if name != "Client":
        raise AttributeError(f"module 'stenopool' has no attribute {name!r}")
    from stenopool.client import Client

    return Client
