"""An engine turns windows of audio into timed words. This module defines what every engine takes and gives.

An engine need not check its own work. `stenopool_worker.recognition` does that for all of them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol, Self, TypeVar, runtime_checkable

from stenopool.options import JobOptions
from stenopool.pipeline.results import TimedWord
from stenopool.pipeline.window import SAMPLE_RATE, Span, samples
from stenopool_worker.audio.samples import Audio, Interval, overlap, total_seconds

SHORTEST_STRETCH_SECONDS = 1.5  # On less speech than this, any detector of languages only guesses.
_LONG_STRETCH, _CLEAR_PAUSE = samples(6), samples(0.3)

T = TypeVar("T")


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

    def speech_between(self, start: float, end: float) -> float:
        return total_seconds(overlap(start, end, self.speech_seconds))

    def clear_pauses(self) -> list[int]:
        """Return the middle of each pause that is long enough to lie between two phrases."""
        return [
            (end + start) // 2
            for (_, end), (start, _) in pairwise(self.speech)
            if start - end >= _CLEAR_PAUSE
        ]

    def stretches(self) -> list[Span]:
        """Divide the window at its pauses into stretches that are each long enough to show a language."""
        ends = list(accumulate(len(group) for group in _speech_groups(self.speech)))[:-1]
        cuts = ((self.speech[n - 1][1] + self.speech[n][0]) // 2 for n in ends)
        return list(pairwise([0, *cuts, len(self.audio)]))

    def part(self, first: int, stop: int) -> Self:
        """Return the audio between these samples as a window of its own."""
        inside = [(max(start, first) - first, min(end, stop) - first) for start, end in self.speech]
        return type(self)(self.audio[first:stop], [(start, end) for start, end in inside if start < end])


def _speech_groups(speech: list[Span]) -> list[list[Span]]:
    """Split at the longest pause again and again, for as long as it is a clear one or the speech is long."""
    sums, least = list(accumulate(end - start for start, end in speech)), samples(SHORTEST_STRETCH_SECONDS)
    places = (n for n in range(1, len(speech)) if least <= sums[n - 1] <= sums[-1] - least)
    pause, cut = max(((speech[n][0] - speech[n - 1][1], n) for n in places), default=(0, 0))
    if not cut or (pause < _CLEAR_PAUSE and sums[-1] < _LONG_STRETCH):
        return [speech]
    return _speech_groups(speech[:cut]) + _speech_groups(speech[cut:])


@dataclass(frozen=True, eq=False)
class TranscriptionRequest:
    window: WindowAudio
    options: JobOptions
    language: str  # An empty one leaves the script to a model that needs no language.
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
    may_skip_repeats: bool = True  # A decoder that knows what it has written may pass over the same again.

    @property
    def judges_silence(self) -> bool:
        """Say whether the model itself has weighed whether the window holds any speech."""
        return self.scores.no_speech_prob is not None

    @property
    def words(self) -> list[TimedWord]:
        return [word for group in self.word_groups for word in group]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterable[list[T]]:
    """Group the items that an engine can run in one call, which are those with the same key."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()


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


@runtime_checkable
class MultilingualEngine(Engine, Protocol):
    """The windows of such an engine are checked for a change of language. Any other engine's are not."""

    languages: Set[str]  # The model can transcribe these.

    def language_votes(self, windows: Sequence[WindowAudio]) -> Counter[str]:
        """Return each language's probability, weighted by each window's samples of speech and summed."""

    def language_doubts(
        self, requests: Sequence[TranscriptionRequest], results: Sequence[EngineResult]
    ) -> list[list[Interval]]:
        """Return the times in each window that may not be in its request's language. This must be cheap."""

    def language_of(self, window: WindowAudio, expected: str | None, allowed: Set[str]) -> str:
        """Return the language of this speech by its sound and by its text, perhaps one that the model lacks.

        An `expected` language is kept unless the speech is clearly in another.
        """


@runtime_checkable
class PromptedEngine(Protocol):
    def tokenizer_definition(self) -> str:
        """Return the model's tokenizer as JSON, with which the API refuses a prompt that is too long."""
