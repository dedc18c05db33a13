"""This module has an engine transcribe windows, checks each result, and repairs those that fail.

A window that passes costs one call to the engine. One that fails is transcribed again in parts, and what
still looks wrong is kept with a warning.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from stenopool.pipeline.results import Phrase, WindowResult
from stenopool_worker.engines.interface import Engine, EngineResult, TranscriptionRequest
from stenopool_worker.recognition.checks import (
    can_hold_a_word,
    find_surplus_speech,
    find_warnings,
    without_guessed_ending,
    without_invented_words,
)
from stenopool_worker.recognition.phrases import split_into_phrases
from stenopool_worker.recognition.splitting import better, join_parts, part_edges, speech_edges
from stenopool_worker.recognition.writing import as_written

# Three halvings leave parts of about 4 s, which fit a decoder's token limit in any script.
_MAX_SPLITS = 3


def recognize(
    engine: Engine, requests: Sequence[TranscriptionRequest], splits_left: int = _MAX_SPLITS
) -> list[WindowResult]:
    """Return the phrases and the warnings of each window, in the order of the requests."""
    spoken = [request for request in requests if can_hold_a_word(request.window)]
    results = {}
    for request, raw in zip(spoken, engine.transcribe(spoken) if spoken else [], strict=True):
        heard = without_invented_words(request.window, raw)
        result = WindowResult(_phrases(request, heard), find_warnings(request, heard))
        edges = part_edges(request.window, result, find_surplus_speech(request.window, heard))
        if not (edges or raw.words or raw.judges_silence or raw.warning_codes):
            edges = speech_edges(request.window)
        if edges and splits_left and not request.options.grammar:  # Joined parts would break a grammar.
            result = better(result, _in_parts(engine, request, edges, splits_left - 1))
        results[request] = result
    return [results.get(request, WindowResult()) for request in requests]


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
    parts = [replace(request, window=part, previous_tokens=[]) for part in spoken.values()]
    if options.multilingual:  # A change of language is a common cause of skipped speech.
        parts = [replace(part, language=engine.detect_language([part.window])) for part in parts]
    one_phrase = options.timestamps == "none" and not options.multilingual
    size = engine.inference_batch_size
    batches = (parts[first : first + size] for first in range(0, len(parts), size))
    results = [result for batch in batches for result in recognize(engine, batch, splits_left)]
    return join_parts(results, list(spoken), one_phrase=one_phrase)
