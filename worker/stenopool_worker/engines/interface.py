"""An engine turns windows of audio into timed words. This module defines what every engine takes and gives.

An engine need not check its own work. `stenopool_worker.recognition` does that for all of them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self, runtime_checkable

from stenopool.options import JobOptions
from stenopool.pipeline.results import TimedWord
from stenopool.pipeline.window import SAMPLE_RATE, Span
from stenopool_worker.audio.samples import Audio, Interval


@dataclass(eq=False)
class WindowAudio:
    """An engine may keep its encoding with a window's audio, so that nothing is encoded twice."""

    audio: Audio
    speech: list[Span]  # Speech was detected in these ranges of samples.
    encoding: object = None

    @property
    def seconds(self) -> float:
        return len(self.audio) / SAMPLE_RATE

    @property
    def speech_seconds(self) -> list[Interval]:
        return [(start / SAMPLE_RATE, end / SAMPLE_RATE) for start, end in self.speech]

    def part(self, first: int, stop: int) -> Self:
        """Return the audio between these samples as a window of its own."""
        inside = [(max(start, first) - first, min(end, stop) - first) for start, end in self.speech]
        return type(self)(self.audio[first:stop], [(start, end) for start, end in inside if start < end])


@dataclass(frozen=True, eq=False)
class TranscriptionRequest:
    window: WindowAudio
    options: JobOptions
    language: str
    previous_tokens: list[int] = field(default_factory=list)  # Empty unless the job wants context.
    needs_times: bool = False  # Stitching or finalizing needs word times, even if the job wants none.


class Scores(NamedTuple):
    """These scores describe a window's text as a whole. An engine gives only those that it really has."""

    avg_logprob: float | None = None
    no_speech_prob: float | None = None
    compression_ratio: float | None = None
    temperature: float | None = None


@dataclass(frozen=True)
class EngineResult:
    """A result is what an engine heard in one window, with times in seconds from the window's start."""

    # A segment never joins words of two groups. Most engines give all the words as one group.
    word_groups: list[list[TimedWord]]
    scores: Scores = field(default_factory=Scores)
    warning_codes: list[str] = field(default_factory=list)  # Faults that only the engine can see.
    # The intervals of speech that the text accounts for. With None, the words' own times give them.
    covered: list[Interval] | None = None
    stopped_early: bool = False  # The model signalled that the end of the window is still to be transcribed.

    @property
    def judges_silence(self) -> bool:
        """Say whether the model itself has weighed whether the window holds any speech."""
        return self.scores.no_speech_prob is not None

    @property
    def words(self) -> list[TimedWord]:
        return [word for group in self.word_groups for word in group]


class OutOfMemory(Exception):
    """The device has no room for an inference batch this large."""


class EngineBroken(Exception):
    """The device is in a state that only a new process can mend."""


class SpeechModel(Protocol):
    """A family's `load(name, folder, device)` returns a speech model, which several threads may call."""

    device: str
    replicas: int  # The number of inference batches that can run at once.
    threads: int  # The number of threads that it takes to keep the device busy.
    inference_batch_size: int  # The most windows that the engine takes at once.

    def check_options(self, options: JobOptions) -> None:
        """Raise StenopoolError if the model cannot honour the options."""

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        """Encode the windows in one batch, ahead of the other methods. An engine may do nothing here."""

    def transcribe(self, requests: Sequence[TranscriptionRequest]) -> list[EngineResult]:
        """Return a result for each request, in the same order."""


class Engine(SpeechModel, Protocol):
    """An engine also names the language. If a family's model cannot, the registry adds one that can."""

    def detect_language(self, windows: Sequence[WindowAudio]) -> str:
        """Return the code of the language of most of the speech."""


class LanguageDetector(Protocol):
    def language_votes(self, windows: Sequence[WindowAudio]) -> Counter[str]:
        """Return each language's probability, weighted by each window's samples of speech and summed."""


@runtime_checkable
class PromptedEngine(Protocol):
    def tokenizer_definition(self) -> str:
        """Return the model's tokenizer as JSON, with which the API refuses a prompt that is too long."""
