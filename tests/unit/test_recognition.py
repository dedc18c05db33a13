"""The shared checks serve an engine that has none of its own and gives no scores."""

import numpy as np

from stenopool.options import JobOptions
from stenopool.pipeline.results import TimedWord
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.engines.interface import EngineResult, TranscriptionRequest, WindowAudio
from stenopool_worker.recognition.recognizer import recognize

WORDS = ["One.", "Two.", "Three.", "Four."]


class NumberEngine:
    """It names the level of each stretch of speech. In a window with all four, it passes them to `spoil`."""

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
