"""This module finds which language is spoken where in a window.

A job's language is only the likeliest for each of its windows. The engine checks that cheaply, and only a
window in doubt is looked at stretch by stretch. Nothing here depends on any other window, so the result is
the same on every worker and in any order.
"""

from collections.abc import Sequence, Set
from itertools import groupby, pairwise
from typing import NamedTuple

from stenopool.models.languages import NAMES, siblings
from stenopool.options import JobOptions
from stenopool.pipeline.window import SAMPLE_RATE, Span
from stenopool_worker.audio.samples import Interval, overlap
from stenopool_worker.engines.interface import (
    SHORTEST_STRETCH_SECONDS,
    MultilingualEngine,
    TranscriptionRequest,
    WindowAudio,
)

# With less speech than this, a recording's language is told by its text as well as by its sound.
_SHORT_CLIP_SECONDS = 5
_SHORTEST_CHANGE_SECONDS = 2  # Less speech than this never changes the language.
_SHORTEST_SECOND_CHANGE_SECONDS = 4  # Beside a longer change, less than this is taken for a part of that.
_NEARLY_ALL = 0.85


class LanguagePart(NamedTuple):
    first: int
    stop: int
    language: str


def is_short_clip(windows: Sequence[WindowAudio]) -> bool:
    return sum(window.speech_between(0, window.seconds) for window in windows) < _SHORT_CLIP_SECONDS


def likeliest_language(engine: MultilingualEngine, windows: Sequence[WindowAudio], allowed: Set[str]) -> str:
    """Return the language of most of the speech in a recording's first windows."""
    if is_short_clip(windows):
        return engine.language_of(max(windows, key=lambda w: w.speech_between(0, w.seconds)), None, allowed)
    votes = engine.language_votes(windows)
    return max(sorted(allowed), key=votes.__getitem__)


def allowed_languages(options: JobOptions) -> Set[str]:
    """Return the languages to choose from. A job that is held to one may be warned of any."""
    return NAMES.keys() if options.only_language or not options.languages else set(options.languages)


def language_of_whole(
    engine: MultilingualEngine, request: TranscriptionRequest, doubts: Sequence[Interval]
) -> str:
    """Return another language for a window that is in doubt throughout, if the model knows that one."""
    window = request.window
    speech, doubted = window.speech_between(0, window.seconds), sum(window.speech_between(*d) for d in doubts)
    if speech < _SHORTEST_CHANGE_SECONDS or doubted < _NEARLY_ALL * speech or request.options.only_language:
        return request.language
    language = _language_of(engine, request, window)
    return language if language in engine.languages else request.language


def language_parts(
    engine: MultilingualEngine, request: TranscriptionRequest, doubts: Sequence[Interval]
) -> list[LanguagePart]:
    """Divide the window, in pauses, into parts of one language each."""
    window, own, heard = request.window, request.language, dict[Span, str]()

    def language(first: int, stop: int) -> str:
        if (first, stop) not in heard:
            heard[first, stop] = _language_of(engine, request, window.part(first, stop))
        return heard[first, stop]

    def seconds(part: LanguagePart) -> float:
        return window.speech_between(part.first / SAMPLE_RATE, part.stop / SAMPLE_RATE)

    stretches = {stretch: _main_phrase(window, *stretch) for stretch in window.stretches()}
    doubted = (
        main for (a, b), main in stretches.items() if overlap(a / SAMPLE_RATE, b / SAMPLE_RATE, doubts)
    )
    if all(language(*main) == own for main in doubted):
        return [LanguagePart(0, len(window.audio), own)]
    parts = _joined([LanguagePart(*stretch, language(*main)) for stretch, main in stretches.items()])
    for number, part in enumerate(parts):
        beside = [other for other in parts[max(number - 1, 0) : number + 2] if other.language != own]
        if part.language != own and seconds(part) < _SHORTEST_SECOND_CHANGE_SECONDS:
            parts[number] = part._replace(language=max(beside, key=seconds).language)
    # Each change is judged once more as a whole, which says far more than its stretches did.
    parts = _joined(parts)
    for number, part in enumerate(parts):
        is_change = part.language != own and seconds(part) >= _SHORTEST_CHANGE_SECONDS
        parts[number] = part._replace(language=language(part.first, part.stop) if is_change else own)
    return _with_exact_edges(engine, request, _joined(parts))


def _main_phrase(window: WindowAudio, first: int, stop: int) -> Span:
    """Return a stretch without a short phrase at its edge, since a model goes by the first words it hears."""
    edges = [first, *(first + middle for middle in window.part(first, stop).clear_pauses()), stop]
    seconds, phrase = max(
        (window.speech_between(a / SAMPLE_RATE, b / SAMPLE_RATE), (a, b)) for a, b in pairwise(edges)
    )
    return phrase if seconds >= _SHORTEST_CHANGE_SECONDS else (first, stop)


def _with_exact_edges(
    engine: MultilingualEngine, request: TranscriptionRequest, parts: list[LanguagePart]
) -> list[LanguagePart]:
    """Give a word or two at a part's edge to the language beside it, if they belong there.

    They are too short to show their language by themselves, but long enough for a choice between two.
    """
    pieces, languages = [], [request.language, *(part.language for part in parts), request.language]
    for part, before, after in zip(parts, languages, languages[2:], strict=False):
        pauses = [part.first + middle for middle in request.window.part(part.first, part.stop).clear_pauses()]
        edges = [part.first, *pauses[:1], *pauses[1:][-1:], part.stop]
        for first, stop in pairwise(edges):
            piece, beside = request.window.part(first, stop), before if first == part.first else after
            is_edge = (first == part.first) != (stop == part.stop) and beside != part.language
            is_open = is_edge and piece.speech_between(0, piece.seconds) < SHORTEST_STRETCH_SECONDS
            language = engine.language_of(piece, None, {beside, part.language}) if is_open else part.language
            pieces.append(LanguagePart(first, stop, language))
    return _joined(pieces)


def _language_of(engine: MultilingualEngine, request: TranscriptionRequest, window: WindowAudio) -> str:
    language = engine.language_of(window, request.language, allowed_languages(request.options))
    return request.language if language in siblings(request.language) else language


def _joined(parts: Sequence[LanguagePart]) -> list[LanguagePart]:
    runs = (list(run) for _, run in groupby(parts, key=lambda part: part.language))
    return [run[0]._replace(stop=run[-1].stop) for run in runs]
