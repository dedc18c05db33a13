"""This module makes one engine of several. Nothing outside this package knows of the vote."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, cast

from stenopool.errors import StenopoolError
from stenopool.models.families import BEST, capabilities_of
from stenopool.options import JobOptions
from stenopool.text.similarity import letters
from stenopool_worker.audio.samples import Interval
from stenopool_worker.engines.best.comparison import Reading, reading_of
from stenopool_worker.engines.best.excerpt import Excerpt
from stenopool_worker.engines.best.vote import open_passages, voted_words
from stenopool_worker.engines.interface import (
    EngineResult,
    MultilingualEngine,
    TranscriptionRequest,
    WindowAudio,
    grouped,
)


class BestEngine:
    def __init__(self, name: str, members: Mapping[str, MultilingualEngine]) -> None:
        """The members come in the order in which they are asked. The first that knows a language leads."""
        self._name, self._members, self._first = name, members, next(iter(members.values()))
        self.device, self.replicas, self.threads = (
            self._first.device,
            self._first.replicas,
            self._first.threads,
        )
        self.languages: Set[str] = frozenset().union(*(member.languages for member in members.values()))

    @property
    def inference_batch_size(self) -> int:
        return min(member.inference_batch_size for member in self._members.values())

    @inference_batch_size.setter
    def inference_batch_size(self, size: int) -> None:
        for member in self._members.values():
            member.inference_batch_size = size

    def check_options(self, options: JobOptions) -> None:
        replace(BEST.capabilities, languages=frozenset(self.languages)).check(self._name, options)
        if options.language:
            self._knowing(options.language)[0].check_options(options)

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        """Encode nothing ahead, since the language decides which members hear a window."""

    def transcribe(self, requests: Sequence[TranscriptionRequest]) -> list[EngineResult]:
        results: dict[TranscriptionRequest, EngineResult] = {}
        for group in grouped(requests, lambda request: tuple(map(id, self._voters(request)))):
            results |= zip(group, self._vote(self._voters(group[0]), group), strict=True)
        return [results[request] for request in requests]

    def detect_language(self, windows: Sequence[WindowAudio]) -> str:
        return self._first.detect_language(windows)

    def language_votes(self, windows: Sequence[WindowAudio]) -> Counter[str]:
        return self._first.language_votes(windows)

    def language_of(self, window: WindowAudio, expected: str | None, allowed: Set[str]) -> str:
        return self._first.language_of(_copy(window), expected, allowed)

    def language_doubts(
        self, requests: Sequence[TranscriptionRequest], results: Sequence[EngineResult]
    ) -> list[list[Interval]]:
        """Ask each window's leading member about its own result, since the vote lowers probabilities."""
        leads = (cast(_Hearing, request.window.encoding) for request in requests)
        return [lead.engine.language_doubts([lead.request], [lead.result])[0] for lead in leads]

    def _knowing(self, language: str) -> list[MultilingualEngine]:
        return [
            member
            for name, member in self._members.items()
            if language in member.languages - capabilities_of(name).misspelt_languages
        ]

    def _voters(self, request: TranscriptionRequest) -> tuple[MultilingualEngine, ...]:
        """Return the members that know the language and take the options. Joined texts break a grammar."""
        lead, *others = self._knowing(request.language)
        options = request.options.model_copy(update={"language": request.language, "languages": ()})
        return lead, *(member for member in others if not options.grammar and _takes(member, options))

    def _vote(
        self, voters: Sequence[MultilingualEngine], requests: Sequence[TranscriptionRequest]
    ) -> list[EngineResult]:
        first, *others = (_hear(voter, requests, [_copy(r.window) for r in requests]) for voter in voters[:2])
        for request, hearing in zip(requests, first, strict=True):
            request.window.encoding = hearing
        if not others:
            return [hearing.result for hearing in first]
        readings = {
            request: [reading_of(hearing.result.words, request.language) for hearing in hearings]
            for request, *hearings in zip(requests, first, *others, strict=True)
        }
        for third in voters[2:]:
            excerpts = {
                request: Excerpt(request.window, open_passages(own)) for request, own in readings.items()
            }
            asked = [request for request, excerpt in excerpts.items() if excerpt.window.speech]
            for request, hearing in zip(
                asked, _hear(third, asked, [excerpts[r].window for r in asked]), strict=True
            ):
                # Where the third engine was not asked, the first one's words stand in, and so prevail.
                words = excerpts[request].in_place(hearing.result.words, readings[request][0].words)
                readings[request].append(reading_of(words, request.language))
        return [_elected(lead.result, r, readings[r]) for r, lead in zip(requests, first, strict=True)]


class _Hearing(NamedTuple):
    engine: MultilingualEngine
    request: TranscriptionRequest
    result: EngineResult


def _hear(
    engine: MultilingualEngine, requests: Sequence[TranscriptionRequest], windows: Sequence[WindowAudio]
) -> list[_Hearing]:
    own = [replace(r, window=window, needs_times=True) for r, window in zip(requests, windows, strict=True)]
    return [_Hearing(engine, *pair) for pair in zip(own, engine.transcribe(own), strict=True)]


def _elected(lead: EngineResult, request: TranscriptionRequest, readings: Sequence[Reading]) -> EngineResult:
    words = voted_words(readings, frozenset(map(letters, request.options.vocabulary)))
    return replace(lead, word_groups=[words])


def _copy(window: WindowAudio) -> WindowAudio:
    """A window keeps the encoding of only one model, so each member gets its own."""
    return WindowAudio(window.audio, window.speech)


def _takes(member: MultilingualEngine, options: JobOptions) -> bool:
    with suppress(StenopoolError):
        member.check_options(options)
        return True
    return False


def combine(name: str, members: Mapping[str, MultilingualEngine]) -> BestEngine:
    return BestEngine(name, members)
