"""A session as events, and the bookmark from which any API process can go on with them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from stenopool.job import Failure, JobState, Progress
from stenopool.transcript import Notice, Segment

EVENT_ID_PATTERN = r"^([0-9]{1,9}(\.[0-9]{1,9}){0,4})?$"


@dataclass(frozen=True)
class Language:
    language: str


@dataclass(frozen=True)
class WindowWork:
    """A window, in seconds on the media's clock, and the worker that has or had it."""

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
    """How many events of each name a reader has had. The ledger only appends, so counts are enough."""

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
        """Progress and language are states, which a reader that returns is told again."""
        return self._replace(**{name: getattr(self, name) + 1}) if name in self._fields else self


@dataclass(frozen=True)
class Event:
    id: str
    name: str
    data: Payload


# Release 0.1.0 had these names, so they stay.
Bookmark, BOOKMARK_PATTERN = EventCursor, EVENT_ID_PATTERN
