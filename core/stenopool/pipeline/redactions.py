"""This module defines what the ledger keeps of a job's redactions, and of its redacted audio."""

from dataclasses import dataclass

# A model's word times are a little off, so the silence is wider by this much on either side.
MARGIN_SECONDS = 0.25
EVERY_CHANNEL = -1


@dataclass(frozen=True, order=True)
class RedactedSpan:
    """A span has the times of the words that were removed, and the wider ones of the silence.

    Every channel is silent within the margin, since a voice leaks into the others. The rest of the silence
    is only on the span's own channel, if it has one.
    """

    start: float
    end: float
    kind: str
    silent_start: float
    silent_end: float
    channel: int = EVERY_CHANNEL


@dataclass(frozen=True)
class RedactedAudio:
    """This describes a stored copy of a recording in 16-bit PCM, in which the redacted spans are silent."""

    version: str  # A later copy's sorts after an earlier one's.
    channels: int
    size: int  # Bytes.
    spans: int  # It has the job's first so many. An edit that redacts adds one, and outdates the copy.
