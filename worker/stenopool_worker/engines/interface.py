"""What passes between the steps and an engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from stenopool.options import JobOptions
from stenopool.pipeline.window import SAMPLE_RATE, Span, WindowResult

Audio = NDArray[np.float32]

_FULL_SCALE = 32_767


def to_pcm(audio: Audio) -> bytes:
    return np.rint(np.clip(audio, -1, 1) * _FULL_SCALE).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Audio:
    return np.asarray(np.frombuffer(pcm, "<i2") / np.float32(_FULL_SCALE), np.float32)


@dataclass(eq=False)
class WindowAudio:
    """A window's audio. The engine keeps its encoding here, so that nothing is encoded twice."""

    audio: Audio
    speech: list[Span]
    encoding: NDArray[np.floating] | None = None

    @property
    def seconds(self) -> float:
        return len(self.audio) / SAMPLE_RATE

    @property
    def speech_seconds(self) -> list[tuple[float, float]]:
        return [(start / SAMPLE_RATE, end / SAMPLE_RATE) for start, end in self.speech]

    def part(self, first: int, stop: int) -> Self:
        inside = [(max(start, first) - first, min(end, stop) - first) for start, end in self.speech]
        return type(self)(self.audio[first:stop], [(start, end) for start, end in inside if start < end])


@dataclass(frozen=True, eq=False)
class TranscriptionRequest:
    clip: WindowAudio
    options: JobOptions
    language: str
    context: list[int] = field(default_factory=list)
    overlaps: bool = False  # Stitching needs word times, even if the job wants none.


class OutOfMemory(Exception):
    """The device has no room for a batch this large."""


class EngineBroken(Exception):
    """The device is in a state that only a new process mends."""


class Engine(Protocol):
    device: str
    replicas: int  # So many batches can run at once.
    slots: int  # So many threads keep the device busy.
    batch_size: int

    def check(self, options: JobOptions) -> None:
        """Refuse options that this model cannot honour."""

    def encode(self, clips: Sequence[WindowAudio]) -> None:
        """Optional, for speed: encode together the clips that `vote` and `read` would encode apart."""

    def vote(self, clips: Sequence[WindowAudio]) -> str:
        """The language of most of the speech."""

    def read(self, requests: Sequence[TranscriptionRequest]) -> list[WindowResult]: ...
