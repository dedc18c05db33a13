"""This module gives each word a voice, and cuts a phrase where its voice changes.

A change has a cost, which is low at a clause's end or a pause. So a word or two that the times put under
another voice, or a short "yeah" from a listener, do not cut a sentence.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from stenopool.pipeline.results import Phrase, TimedWord
from stenopool.segments import ends_clause, ends_sentence
from stenopool_worker.audio.samples import Interval, overlap, total_seconds
from stenopool_worker.speakers.recording import Channel, Voice

# Costs and evidence are in seconds of speech.
_CHANGE_COSTS = {"sentence": 0.05, "clause": 0.2, "word": 0.45}
_PAUSE_SECONDS = 0.5  # After a pause this long, a change costs no more than at a clause's end.
_SHORTEST_WORD_SECONDS = 0.1
_NEAR_SECONDS = 2.0


class WordAssigner:
    def __init__(self, voices: Sequence[Voice]) -> None:
        self._turns: dict[Channel, list[tuple[float, float, Voice]]] = {}
        for voice in voices:
            self._turns.setdefault(voice.channel, []).extend((*span, voice) for span in voice.spans)
        for turns in self._turns.values():
            turns.sort(key=lambda turn: turn[:2])
        self._latest_ends = {
            c: list(accumulate((t[1] for t in turns), max)) for c, turns in self._turns.items()
        }

    def split(self, phrase: Phrase) -> list[tuple[Phrase, Voice]]:
        """Return the phrase's parts, each of one voice."""
        near = self._voices_near(phrase)
        if len(near) == 1:
            return [(phrase, next(iter(near)))]
        evidence = np.array([[_evidence(word, spans) for spans in near.values()] for word in phrase.words])
        # If two voices are active throughout, the one whose turn best fits the phrase wins the tie.
        evidence += [0.01 * _fit(phrase, spans) for spans in near.values()]
        path = _best_path(evidence, [_change_cost(*pair) for pair in pairwise(phrase.words)])
        runs = groupby(zip(path, phrase.words, strict=True), key=lambda entry: entry[0])
        return [(replace(phrase, words=[word for _, word in run]), list(near)[n]) for n, run in runs]

    def _voices_near(self, phrase: Phrase) -> dict[Voice, list[Interval]]:
        if not self._turns.get(phrase.channel):  # Words were heard where the segmentation found no voice.
            self._turns[phrase.channel] = [(phrase.start, phrase.end, Voice(phrase.channel))]
            self._latest_ends[phrase.channel] = [phrase.end]
        turns = self._turns[phrase.channel]
        first = bisect_left(self._latest_ends[phrase.channel], phrase.start - _NEAR_SECONDS)
        stop = bisect_right(turns, phrase.end + _NEAR_SECONDS, key=lambda turn: turn[0])
        near: dict[Voice, list[Interval]] = {}
        for start, end, voice in turns[first:stop] or turns[max(first - 1, 0) : first + 1]:
            near.setdefault(voice, []).append((start, end))
        return near


def _evidence(word: TimedWord, spans: Sequence[Interval]) -> float:
    """Return the seconds of the word in which the voice is active, and a little more for being near."""
    end = max(word.end, word.start + _SHORTEST_WORD_SECONDS)
    distance = min(max(first - end, word.start - stop, 0) for first, stop in spans)
    return min(total_seconds(overlap(word.start, end, spans)), end - word.start) + 0.03 / (1 + distance)


def _fit(phrase: Phrase, spans: Sequence[Interval]) -> float:
    touching = [(start, end) for start, end in spans if start < phrase.end and phrase.start < end]
    return total_seconds(overlap(phrase.start, phrase.end, touching)) / (total_seconds(touching) or 1)


def _change_cost(before: TimedWord, after: TimedWord) -> float:
    is_break = ends_clause(before.text) or after.start - before.end >= _PAUSE_SECONDS
    return _CHANGE_COSTS["sentence" if ends_sentence(before.text) else "clause" if is_break else "word"]


def _best_path(evidence: NDArray[np.float64], costs: Sequence[float]) -> list[int]:
    """Return the voice of each word that has the most evidence less the costs, by Viterbi's algorithm."""
    totals, origins = evidence[0], []
    for row, cost in zip(evidence[1:], costs, strict=True):
        changed = totals.max() - cost
        origins.append(np.where(totals >= changed, np.arange(len(totals)), totals.argmax()))
        totals = np.maximum(totals, changed) + row
    path = [int(totals.argmax())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return path[::-1]
