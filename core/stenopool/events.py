"""This module defines a session's events, and the cursor with which any API process can resume a stream."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from stenopool.job import Failure, JobState, Progress
from stenopool.segments import Notice, Segment

EVENT_ID_PATTERN = r"^([0-9]{1,9}(\.[0-9]{1,9}){0,4})?$"


@dataclass(frozen=True)
class Language:
    language: str


@dataclass(frozen=True)
class WindowWork:
    """The window events carry a window's times on the media's clock, and the worker that claimed it."""

    number: int
    start: float
    end: float
    channel: int | None
    worker: str | None


@dataclass(frozen=True)
class Ending:
    state: JobState
    error: Failure | None


Payload = Progress | Language | WindowWork | Segment | Notice | Ending
PAYLOADS: dict[str, type[Payload]] = {
    "progress": Progress,
    "language": Language,
    "window_start": WindowWork,
    "window_end": WindowWork,
    "segment": Segment,
    "warning": Notice,
    "done": Ending,
}


class EventCursor(NamedTuple):
    """A cursor counts the events of each name that a reader has received. The ledger only appends."""

    segment: int = 0
    window_start: int = 0
    window_end: int = 0
    warning: int = 0
    done: int = 0

    @classmethod
    def parse(cls, event_id: str) -> Self:
        return cls(*map(int, event_id.split(".")))

    def __str__(self) -> str:
        return ".".join(map(str, self))

    def past(self, name: str) -> Self:
        """Return the cursor after an event of this name.

        Progress and language are not counted, so a reader that returns gets them again.
        """
        return self._replace(**{name: getattr(self, name) + 1}) if name in self._fields else self


@dataclass(frozen=True)
class Event:
    id: str
    name: str
    data: Payload
