"""This module picks the utterances that can show a person. A laugh, a cough and an "mm-hm" cannot."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from stenopool.pipeline.results import Phrase
from stenopool.pipeline.voices import Utterance
from stenopool.text.similarity import letters
from stenopool_worker.speakers.clustering import SHORTEST_SEED_SECONDS, find_voices
from stenopool_worker.speakers.embedding import unit
from stenopool_worker.speakers.voiceprints import Voiceprints

_FEWEST_DISTINCT_WORDS = 3
_FEWEST_WORDS_A_SECOND = 1.25  # Anything slower is a run of short answers, perhaps of two people.
_LONGEST_UTTERANCE_SECONDS = 4
_HUM = re.compile("[hmuaeo]*")
# Short answers sound unlike their speaker's sentences, but not as unlike as this.
_STRANGER_LIKENESS = 0.4
_REPEAT_COSINE, _REPEATS_COMPARED = 0.6, 8
_FEWEST_STRANGER_LETTERS = 9  # The different words of all that a stranger says have this many in all.


def with_words(
    by_channel: Mapping[int | None, Sequence[Utterance]], phrases: Iterable[Phrase]
) -> dict[int | None, list[Utterance]]:
    ordered = {channel: sorted(own, key=lambda u: u.start) for channel, own in by_channel.items()}
    heard = {channel: [set[str]() for _ in own] for channel, own in ordered.items()}
    for channel, word in ((phrase.channel, word) for phrase in phrases for word in phrase.words):
        own, middle, bare = ordered.get(channel, []), (word.start + word.end) / 2, letters(word.text)
        first = bisect_left(own, middle - _LONGEST_UTTERANCE_SECONDS, key=lambda u: u.start)
        for number in range(first, bisect_right(own, middle, key=lambda u: u.start)):
            if middle <= own[number].end:
                heard[channel][number].add(bare)
    return {channel: _telling(own, heard[channel]) for channel, own in ordered.items()}


def _telling(utterances: Sequence[Utterance], words: Sequence[set[str]]) -> list[Utterance]:
    """Keep the utterances that hold a few different words, or all of them if none does.

    Someone who gives only short answers is kept too, if those are unlike every other voice.
    """
    pairs = list(zip(utterances, words, strict=True))
    if not (worded := _without_repeats((u, own) for u, own in pairs if _is_worded(u, own))):
        return list(utterances)
    brief = [
        (u, said)
        for u, own in pairs
        if not _is_worded(u, own)
        and u.embedded_seconds >= SHORTEST_SEED_SECONDS
        and (said := {word for word in own if not _HUM.fullmatch(word)})
    ]
    if not brief:
        return worded
    each = Voiceprints.of([u for u, _ in brief])
    groups, voices = find_voices(each), find_voices(Voiceprints.of(worded))
    labels = each.likeness(groups).argmax(axis=1)
    for label, likeness in enumerate(groups.likeness(voices).max(axis=1)):
        members = [pair for pair, own in zip(brief, labels, strict=True) if own == label]
        said = set[str]().union(*(own for _, own in members))
        if likeness < _STRANGER_LIKENESS and sum(map(len, said)) >= _FEWEST_STRANGER_LETTERS:
            worded += [u for u, _ in members]
    return worded


def _is_worded(utterance: Utterance, words: set[str]) -> bool:
    seconds = utterance.end - utterance.start
    return len(words) >= max(_FEWEST_DISTINCT_WORDS, _FEWEST_WORDS_A_SECOND * seconds)


def _without_repeats(pairs: Iterable[tuple[Utterance, set[str]]]) -> list[Utterance]:
    """Drop what has the words and the sound of an earlier utterance, since it is no further evidence."""
    kept: list[Utterance] = []
    by_words: dict[frozenset[str], list[Utterance]] = {}
    for utterance, words in pairs:
        alike = by_words.setdefault(frozenset(words), [])
        vectors = unit(Voiceprints.of([utterance, *alike[:_REPEATS_COMPARED]]).vectors)
        if not np.any(vectors[1:] @ vectors[0] > _REPEAT_COSINE):
            alike.append(utterance)
            kept.append(utterance)
    return kept
