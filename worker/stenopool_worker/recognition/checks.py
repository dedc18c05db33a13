"""This module finds what may be wrong with an engine's result, whichever engine gave it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise
from math import inf
from statistics import fmean

from stenopool.pipeline.results import TimedWord
from stenopool.segments import Notice, ends_sentence
from stenopool.text.similarity import is_repetitive, letters
from stenopool_worker.audio.samples import Interval, overlap, total_seconds
from stenopool_worker.engines.interface import EngineResult, TranscriptionRequest, WindowAudio
from stenopool_worker.recognition.writing import as_written

_MESSAGES = {
    "repetition": "The text repeats itself, and may be invented.",
    "repeated_word": "A word or a digit comes many times in a row here, and may have been miscounted.",
    "low_confidence": "The model is unsure of this text.",
    "token_limit": "The model ran out of room, so words may be missing.",
    "speech_without_words": "Speech was heard here, but no words were found.",
    "grammar_mismatch": "The speech does not fit the grammar. Any text here was probably not said.",
    "alignment_failed": "The words could not be aligned, so their times are estimates.",
}

# Speech this long with no words is more than a hesitation or a laugh.
_MISSED_SECONDS = 2.0
_SYLLABLE_SECONDS = 0.12
# The longest that a word can take: a base time, plus a time for each letter and for each digit.
_WORD_SECONDS, _LETTER_SECONDS, _DIGIT_SECONDS = 0.25, 0.075, 0.4
_SURPLUS_SECONDS = 0.8
# Models miscount a word or a digit that comes several times in a row, and no count can be checked.
# So a long run gets a warning. A very long one is a loop, which is worth transcribing again.
_LONG_RUN, _LOOP = 5, 9
# The mean probability that words need to be kept if they are far from speech, or speech is very brief.
_NEAR_SPEECH_SECONDS, _SURE_WITHOUT_SPEECH = 0.5, 0.9
_FAINT_SECONDS, _SURE_ON_FAINT_SPEECH = 0.4, 0.5
# A word that starts at the very edge of the audio was not heard. One that starts near a cut must be likely,
# and more so if it ends the sentence, which is what a guess tends to do.
_EDGE_SECONDS, _CUT_SECONDS = 0.05, 0.6
_SURE_AT_CUT, _SURE_OF_ENDING = 0.4, 0.55
_ROUND_NUMBER = re.compile(r"[1-9]\d{0,2}0+")


def can_hold_a_word(window: WindowAudio) -> bool:
    """Say whether the speech lasts a syllable. Less may be a note's onset, for which models invent words."""
    return total_seconds(window.speech_seconds) >= _SYLLABLE_SECONDS


def without_invented_words(window: WindowAudio, result: EngineResult) -> EngineResult:
    """Drop the unsure words that lie on music or noise, where no speech was detected or hardly any."""
    speech = window.speech_seconds
    if not result.words or result.covered is not None:
        return result
    is_faint = total_seconds(speech) < _FAINT_SECONDS and not result.judges_silence
    if is_faint and fmean(word.probability for word in result.words) < _SURE_ON_FAINT_SPEECH:
        return replace(result, word_groups=[], warning_codes=[])

    def is_near_speech(word: TimedWord) -> bool:
        return bool(overlap(word.start - _NEAR_SPEECH_SECONDS, word.end + _NEAR_SPEECH_SECONDS, speech))

    def kept(words: list[TimedWord]) -> list[TimedWord]:
        runs = ((is_near, list(run)) for is_near, run in groupby(words, is_near_speech))
        return [
            word
            for is_near, run in runs
            if is_near or fmean(word.probability for word in run) >= _SURE_WITHOUT_SPEECH
            for word in run
        ]

    return replace(result, word_groups=list(map(kept, result.word_groups)))


def without_guessed_ending(request: TranscriptionRequest, result: EngineResult) -> EngineResult:
    """Drop the unsure words with which a model finishes a sentence that the end of the audio cuts off."""
    window, options = request.window, request.options
    is_cut = window.seconds - window.speech_seconds[-1][1] < _EDGE_SECONDS
    if not (is_cut and result.words) or options.grammar or options.task == "translate":
        return result
    if options.redacts:  # The guess may be a part of a secret, which is silenced only if it has a word.
        return result

    def is_guess(word: TimedWord) -> bool:
        seconds_left = window.seconds - word.start
        needed = _SURE_OF_ENDING if ends_sentence(word.text) else _SURE_AT_CUT
        return seconds_left < _EDGE_SECONDS or (seconds_left < _CUT_SECONDS and word.probability < needed)

    *earlier, last = result.word_groups
    while len(last) > 1 and is_guess(last[-1]):
        last = last[:-1]
    return replace(result, word_groups=[*earlier, last])


def find_warnings(request: TranscriptionRequest, result: EngineResult) -> list[Notice]:
    """Return the engine's own warnings with those for repetition and for speech that has no words."""
    words, speech = result.words, request.window.speech_seconds
    whole, threshold = (speech[0][0], speech[-1][1]), request.options.decoding.compression_ratio_threshold
    is_loop = is_repetitive("".join(word.text for word in words), threshold)
    # Fillers that are left out can be neither miscounted nor misheard, but a loop of them may hide speech.
    written = cache(lambda: as_written(words, request))
    runs = [run for run in _long_runs(words) if run[0] == "repetition" or run in _long_runs(written())]
    found = [("repetition", *whole)] if is_loop else runs
    is_filler = words and result.warning_codes and not written()
    found += [(code, *whole) for code in result.warning_codes if not (is_filler and code == "low_confidence")]
    covered = [(word.start, word.end) for word in words] if result.covered is None else result.covered
    found += [("speech_without_words", *times) for times in _missed(covered, speech, result.stopped_early)]
    return [Notice(code, _MESSAGES[code], start, end) for code, start, end in found]


def find_surplus_speech(window: WindowAudio, result: EngineResult) -> list[Interval]:
    """Return the stretches that hold more speech than their one word could take.

    Such a stretch is often only a hesitation, so it gets no warning. But it is also the only trace of a
    phrase that was said twice and written once.
    """
    if result.covered is not None or not result.may_skip_repeats:
        return []
    speech, ends = window.speech_seconds, [0.0, *(word.end for word in result.words)]
    return [
        (start, word.end)
        for start, word in zip(ends, result.words, strict=False)
        if total_seconds(overlap(start, word.end, speech)) - _longest_seconds(word.text) >= _SURPLUS_SECONDS
    ]


def _longest_seconds(text: str) -> float:
    # Bytes are counted, because a Chinese character takes three, and lasts about as long as three letters.
    digits = sum(map(str.isdigit, text))
    return _WORD_SECONDS + _LETTER_SECONDS * (len(text.strip().encode()) - digits) + _DIGIT_SECONDS * digits


def _long_runs(words: Sequence[TimedWord]) -> list[tuple[str, float, float]]:
    """Return a warning's code and times for each run of one word or digit that is too long to trust."""
    units = [(unit, word) for word in words for unit in _spoken_units(word.text)]
    runs = ([word for _, word in run] for _, run in groupby(units, key=lambda entry: entry[0]))
    return [
        ("repetition" if len(run) >= _LOOP else "repeated_word", run[0].start, run[-1].end)
        for run in runs
        if len(run) >= _LONG_RUN
    ]


def _spoken_units(text: str) -> list[str]:
    """Return a number's digits one by one, and any other word whole."""
    bare = letters(text)
    return list(bare) if not bare or (bare.isdigit() and not _ROUND_NUMBER.fullmatch(bare)) else [bare]


def _missed(covered: Sequence[Interval], speech: Sequence[Interval], stopped_early: bool) -> list[Interval]:
    """Return the stretches of speech that no text covers. Probabilities do not reveal a skipped sentence."""
    edges = [(0.0, 0.0), *covered, (inf, inf)]
    *gaps, rest = (overlap(end, start, speech) for (_, end), (start, _) in pairwise(edges))
    missed = [heard for heard in gaps if total_seconds(heard) >= _MISSED_SECONDS]
    if total_seconds(rest) >= (2 * _SYLLABLE_SECONDS if stopped_early else _MISSED_SECONDS):
        missed.append(rest)
    return [(heard[0][0], heard[-1][1]) for heard in missed]
