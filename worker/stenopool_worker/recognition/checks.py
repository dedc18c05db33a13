"""This module finds what may be wrong with an engine's result, whichever engine gave it."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf

from stenopool.text.similarity import is_repetitive
from stenopool.transcript import Notice
from stenopool_worker.audio.samples import Interval, overlap, total_seconds
from stenopool_worker.engines.interface import EngineResult, TranscriptionRequest, WindowAudio

_MESSAGES = {
    "repetition": "The text repeats itself, and may be invented.",
    "low_confidence": "The model is unsure of this text.",
    "token_limit": "The model ran out of room, so words may be missing.",
    "speech_without_words": "Speech was heard here, but no words were found.",
    "alignment_failed": "The words could not be aligned, so their times are estimates.",
}

# So much speech with no word on it is more than a hesitation or a laugh.
_MISSED_SECONDS = 2.0
_SYLLABLE_SECONDS = 0.12


def can_hold_a_word(window: WindowAudio) -> bool:
    """Say whether the speech lasts a syllable.

    A note's onset can pass for shorter speech, and a model then invents a word.
    """
    return total_seconds(window.speech_seconds) >= _SYLLABLE_SECONDS


def find_warnings(request: TranscriptionRequest, result: EngineResult) -> list[Notice]:
    """Return the engine's own warnings with those for repetition and for speech that has no words."""
    words, speech = [word for group in result.word_groups for word in group], request.window.speech_seconds
    text, threshold = (
        "".join(word.text for word in words),
        request.options.decoding.compression_ratio_threshold,
    )
    codes = ["repetition", *result.warning_codes] if is_repetitive(text, threshold) else result.warning_codes
    found = [(code, speech[0][0], speech[-1][1]) for code in codes]
    covered = [(word.start, word.end) for word in words] if result.covered is None else result.covered
    found += [("speech_without_words", *times) for times in _missed(covered, speech, result.stopped_early)]
    return [Notice(code, _MESSAGES[code], start, end) for code, start, end in found]


def _missed(covered: Sequence[Interval], speech: Sequence[Interval], stopped_early: bool) -> list[Interval]:
    """Return the stretches of speech that no text covers. A skipped sentence shows in no probability."""
    edges = [(0.0, 0.0), *covered, (inf, inf)]
    *gaps, rest = (overlap(end, start, speech) for (_, end), (start, _) in pairwise(edges))
    missed = [heard for heard in gaps if total_seconds(heard) >= _MISSED_SECONDS]
    if total_seconds(rest) >= (2 * _SYLLABLE_SECONDS if stopped_early else _MISSED_SECONDS):
        missed.append(rest)
    return [(heard[0][0], heard[-1][1]) for heard in missed]
