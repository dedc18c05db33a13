"""This module has an engine transcribe windows, checks each result, and repairs those that fail.

A window that passes costs one call to the engine. One that fails, or that holds another language than its
job's, is transcribed again in parts. What still looks wrong is kept with a warning.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from stenopool.models.languages import NAMES
from stenopool.pipeline.results import Phrase, WindowResult
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool.segments import Notice
from stenopool_worker.audio.samples import Interval, overlap
from stenopool_worker.engines.interface import (
    Engine,
    EngineResult,
    MultilingualEngine,
    TranscriptionRequest,
    WindowAudio,
)
from stenopool_worker.recognition.checks import (
    can_hold_a_word,
    find_surplus_speech,
    find_warnings,
    without_guessed_ending,
    without_invented_words,
)
from stenopool_worker.recognition.languages import LanguagePart, language_of_whole, language_parts
from stenopool_worker.recognition.phrases import split_into_phrases
from stenopool_worker.recognition.splitting import (
    better,
    join_parts,
    part_edges,
    speech_edges,
    with_neighbours,
)
from stenopool_worker.recognition.writing import as_written

# Three halvings leave parts of about 4 s, which fit a decoder's token limit in any script.
_MAX_SPLITS = 3
_OTHER_LANGUAGE = "other_language", "This speech is in {}, but the job holds all speech to one language."
_LEFT_OUT = (
    "unsupported_language",
    "This speech is in {}, which no model for this job knows, so it was left out.",
)


def recognize(engine: Engine, requests: Sequence[TranscriptionRequest]) -> list[WindowResult]:
    """Return the phrases and the warnings of each window, in the order of the requests."""
    heard, results = _transcribed(engine, requests), {}
    # The parts of a window would not follow its grammar, so such a window is not divided by language either.
    if isinstance(engine, MultilingualEngine) and (free := [r for r in heard if not r.options.grammar]):
        doubted = zip(free, engine.language_doubts(free, [heard[request] for request in free]), strict=True)
        results = {r: _in_its_languages(engine, r, heard[r], doubts) for r, doubts in doubted if doubts}
    return [results.get(r) or _checked(engine, r, heard.get(r), _MAX_SPLITS) for r in requests]


def _transcribed(
    engine: Engine, requests: Sequence[TranscriptionRequest]
) -> dict[TranscriptionRequest, EngineResult]:
    spoken, size = [r for r in requests if can_hold_a_word(r.window)], engine.inference_batch_size
    batches = (spoken[first : first + size] for first in range(0, len(spoken), size))
    return dict(
        zip(spoken, (result for batch in batches for result in engine.transcribe(batch)), strict=True)
    )


def _checked(
    engine: Engine, request: TranscriptionRequest, raw: EngineResult | None, splits_left: int
) -> WindowResult:
    if raw is None:
        return WindowResult()
    heard = without_invented_words(request.window, raw)
    result = WindowResult(_phrases(request, heard), find_warnings(request, heard))
    may_split = splits_left and not request.options.grammar  # Joined parts would break a grammar.
    surplus = find_surplus_speech(request.window, heard) if may_split else []
    edges = part_edges(request.window, result, _with_more_words(engine, request, result, heard, surplus))
    if not (edges or raw.words or raw.judges_silence or raw.warning_codes):
        edges = speech_edges(request.window)
    if edges and may_split:
        return better(result, _in_parts(engine, request, edges, splits_left - 1))
    return result


def _with_more_words(
    engine: Engine,
    request: TranscriptionRequest,
    result: WindowResult,
    heard: EngineResult,
    surplus: list[Interval],
) -> list[Interval]:
    """Return the stretches that give more words when they are heard alone. Most hold only a hesitation.

    Hearing a few seconds again costs a fraction of what the whole window in parts does. A stretch that
    fills most of its window would only be misheard in the same way, so it is returned without that test.
    """
    written = [word for phrase in result.phrases for word in phrase.words]
    excerpts = {}
    for stretch in surplus:
        if part_edges(request.window, WindowResult(), [stretch]):
            start, end = with_neighbours(heard.words, stretch)
            if end - start > request.window.seconds / 2:
                return surplus
            excerpt = request.window.part(samples(start), samples(end))
            count = sum(start <= (word.start + word.end) / 2 <= end for word in written)
            excerpts[replace(request, window=excerpt, previous_tokens=[])] = stretch, count
    again = _transcribed(engine, list(excerpts))
    return [
        stretch
        for excerpt, (stretch, count) in excerpts.items()
        if excerpt in again and len(as_written(again[excerpt].words, excerpt)) > count
    ]


def _in_its_languages(
    engine: MultilingualEngine, request: TranscriptionRequest, raw: EngineResult, doubts: list[Interval]
) -> WindowResult:
    """Transcribe each language of a doubtful window by itself, or warn of one that cannot be."""
    if (language := language_of_whole(engine, request, doubts)) != request.language:
        (raw,) = engine.transcribe([request := replace(request, language=language, previous_tokens=[])])
        (doubts,) = engine.language_doubts([request], [raw])
    parts, is_held = language_parts(engine, request, doubts), bool(request.options.only_language)
    others = [part for part in parts if part.language != request.language]
    unknown = [part for part in others if part.language not in engine.languages]
    warnings = [_warning(request.window, part, _OTHER_LANGUAGE) for part in others if is_held]
    warnings += [_warning(request.window, part, _LEFT_OUT) for part in unknown]
    if not (unknown if is_held else others):
        result = _checked(engine, request, raw, _MAX_SPLITS)
        return replace(result, warnings=result.warnings + warnings)
    requests = {
        part.first: replace(
            request,
            window=request.window.part(part.first, part.stop),
            language=request.language if is_held else part.language,
            previous_tokens=[],
        )
        for part in parts
        if part not in unknown
    }
    result = _together(engine, requests, _MAX_SPLITS, one_phrase=False)
    unread = [] if is_held else [part.language for part in unknown]
    return WindowResult(result.phrases, result.warnings + warnings, unread)


def _warning(window: WindowAudio, part: LanguagePart, kind: tuple[str, str]) -> Notice:
    speech = overlap(part.first / SAMPLE_RATE, part.stop / SAMPLE_RATE, window.speech_seconds)
    return Notice(kind[0], kind[1].format(NAMES[part.language].title()), speech[0][0], speech[-1][1])


def _phrases(request: TranscriptionRequest, heard: EngineResult) -> list[Phrase]:
    groups = without_guessed_ending(request, heard).word_groups
    groups = [written for group in groups if (written := as_written(group, request))]
    if request.options.timestamps != "none":
        language = request.options.written_language(request.language)
        groups = [phrase for group in groups for phrase in split_into_phrases(group, language)]
    return [Phrase(words, request.language, *heard.scores) for words in groups]


def _in_parts(
    engine: Engine, request: TranscriptionRequest, edges: list[int], splits_left: int
) -> WindowResult:
    options, window = request.options, request.window
    spoken = {first: part for first, stop in pairwise(edges) if (part := window.part(first, stop)).speech}
    parts = {first: replace(request, window=part, previous_tokens=[]) for first, part in spoken.items()}
    if options.multilingual:  # A change of language is a common cause of skipped speech.
        parts = {
            first: replace(part, language=engine.detect_language([part.window]))
            for first, part in parts.items()
        }
    return _together(
        engine, parts, splits_left, one_phrase=options.timestamps == "none" and not options.multilingual
    )


def _together(
    engine: Engine, parts: dict[int, TranscriptionRequest], splits_left: int, *, one_phrase: bool
) -> WindowResult:
    """Transcribe the parts of a window, each given with its first sample, and join their results."""
    heard = _transcribed(engine, list(parts.values()))
    results = [_checked(engine, part, heard.get(part), splits_left) for part in parts.values()]
    return join_parts(results, list(parts), one_phrase=one_phrase)
