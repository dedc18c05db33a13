"""The shared checks serve an engine that has none of its own and gives no scores."""

from dataclasses import replace

import numpy as np
import pytest

from stenopool.options import JobOptions
from stenopool.pipeline.results import TimedWord
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.engines.interface import EngineResult, TranscriptionRequest, WindowAudio
from stenopool_worker.recognition.checks import find_warnings
from stenopool_worker.recognition.recognizer import recognize

WORDS = ["One.", "Two.", "Three.", "Four."]


class NumberEngine:
    """It names the level of each stretch of speech. In a window with all four, it passes them to `spoil`."""

    inference_batch_size = 4

    def __init__(self, spoil):
        self._spoil = spoil

    def transcribe(self, requests):
        return [EngineResult([self._words(request.window)]) for request in requests]

    def _words(self, window):
        words = [
            TimedWord(f" {WORDS[int(window.audio[start])]}", [1], start / SAMPLE_RATE, end / SAMPLE_RATE, 1)
            for start, end in window.speech
        ]
        return self._spoil(words) if len(words) == len(WORDS) else words


def recognized(spoil, seconds=3.0):
    speech = [(samples(4 * number), samples(4 * number + seconds)) for number in range(len(WORDS))]
    window = WindowAudio(np.repeat(np.arange(4, dtype=np.float32), samples(4)), speech)
    (result,) = recognize(NumberEngine(spoil), [TranscriptionRequest(window, JobOptions(), "en")])
    texts = ["".join(word.text for word in phrase.words).strip() for phrase in result.phrases]
    return texts, [phrase.start for phrase in result.phrases], [warning.code for warning in result.warnings]


def test_words_are_cut_into_sentences():
    assert recognized(lambda words: words) == (WORDS, [0, 4, 8, 12], [])


def test_skipped_speech_is_transcribed_again():
    assert recognized(lambda words: [words[0], *words[2:]]) == (WORDS, [0, 4, 8, 12], [])


def test_a_loop_is_transcribed_again_in_halves():
    assert recognized(lambda words: [*words, *[words[-1]] * 40]) == (WORDS, [0, 4, 8, 12], [])


def test_a_blip_gets_no_word():
    assert recognized(lambda words: words, seconds=0.02) == ([], [], [])


def test_a_word_that_covers_too_much_speech_is_transcribed_again():
    def merging(words):
        return [words[0], replace(words[3], start=words[1].start)]

    assert recognized(merging, seconds=1.0) == (WORDS, [0, 4, 8, 12], [])


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("It is 4444 0000 7777.", []),
        ("No, no, no, no.", []),
        ("It cost 1,000,000 or 250000.", []),
        ("It is 44444 0000 7777.", ["repeated_word"]),
        ("It is 4-4-4 4, 4.", ["repeated_word"]),
        ("Four, four, four, four, four, seven.", ["repeated_word"]),
        ("It is 4444 0000000000", ["repetition"]),
    ],
)
def test_a_long_run_of_one_word_or_digit_gets_a_warning(text, codes):
    words = [TimedWord(f" {word}", [1], n / 4, (n + 1) / 4, 1) for n, word in enumerate(text.split())]
    request = TranscriptionRequest(WindowAudio(np.zeros(samples(2)), [(0, samples(2))]), JobOptions(), "en")
    assert [warning.code for warning in find_warnings(request, EngineResult([words]))] == codes


class FixedEngine:
    """It gives these words for a window that is no longer than this."""

    inference_batch_size = 4

    def __init__(self, words, longest=30):
        self._words, self._longest = words, longest

    def transcribe(self, requests):
        return [EngineResult([self._words if r.window.seconds <= self._longest else []]) for r in requests]


def texts_of(engine, speech):
    window = WindowAudio(np.zeros(samples(8)), [(samples(start), samples(end)) for start, end in speech])
    (result,) = recognize(engine, [TranscriptionRequest(window, JobOptions(), "en")])
    return [word.text for phrase in result.phrases for word in phrase.words]


@pytest.mark.parametrize(
    ("speech", "probability", "kept"),
    [((0.4, 1), 0.7, False), ((0.4, 1), 0.95, True), ((4, 4.3), 0.3, False), ((4, 4.3), 0.7, True)],
)
def test_an_unsure_word_away_from_speech_or_on_a_blip_is_dropped(speech, probability, kept):
    assert bool(texts_of(FixedEngine([TimedWord(" Yeah.", [1], 4, 4.3, probability)]), [speech])) == kept


def test_a_short_utterance_that_got_no_words_is_tried_without_its_padding():
    assert texts_of(FixedEngine([TimedWord(" Yes.", [1], 0.1, 0.6, 1)], longest=1), [(0.4, 1)]) == [" Yes."]
