"""This module chooses each passage's words by a vote, and fits them into the first engine's text."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from statistics import fmean

from stenopool.pipeline.results import TimedWord
from stenopool_worker.audio.samples import Interval
from stenopool_worker.engines.best.comparison import Passage, Reading, Unit, passages

_DISSENT = 0.6  # A word's probability is multiplied by this for each engine that heard something else.
_OMISSION_PROBABILITY = 0.7  # An engine gives no probability for hearing nothing, so this stands for it.
# Granite and Whisper both learnt from tidied text, so they agree in leaving out small words that were said.
_SURE = 0.95
_LEAD_ADVANTAGE = 0.15
_CLOSING = re.compile(r"\W*$")


def voted_words(readings: Sequence[Reading], terms: Set[str] = frozenset()) -> list[TimedWord]:
    """Return the words that the readings elect. A passage with the key of one of the terms always wins."""
    if [_has_marks(reading) for reading in readings] == [False, True] and _is_unspaced(readings[0]):
        readings = readings[
            ::-1
        ]  # Granite writes no punctuation in Japanese, so Whisper's text is the frame.
    lead, words, done = readings[0], list[TimedWord](), 0
    places = {id(word): place for place, word in enumerate(lead.words)}
    seam: TimedWord | None = None  # The winner's own form of the next word, after a change.
    for passage in passages(readings):
        heard = _heard(readings, passage)
        winner, own = _winner(passage, heard, terms), _words(heard[0])
        first, stop = (places[id(own[0])], places[id(own[-1])] + 1) if own else (done, done)
        words += lead.words[done:first]
        chosen = lead.words[first:stop]
        if is_changed := passage.keys[winner] != passage.keys[0]:
            chosen, units, at = _words(heard[winner]), readings[winner].units, passage.ranges[winner]
            if words and at.start:
                words[-1] = _joined(words[-1], words[-1], units[at.start - 1].words[-1])
        elif chosen and seam and first == done:
            chosen[0] = _joined(chosen[0], seam, chosen[0])
        words += _weighed(chosen, passage, heard, winner)
        seam = next(iter(_words(units[at.stop : at.stop + 1])), None) if is_changed else None
        done = stop
    return _in_order(words + lead.words[done:])


def open_passages(readings: Sequence[Reading]) -> list[Interval]:
    """Return the times at which two engines differ and a third could change the result."""
    heard = (_heard(readings, passage) for passage in passages(readings) if not passage.is_agreed)
    spoken = (_words(own or other) for own, other in heard if not _is_sure(own))
    return [(words[0].start, words[-1].end) for words in spoken]


def _has_marks(reading: Reading) -> bool:
    return any(not word.text[-1].isalnum() for word in reading.words)


def _is_unspaced(reading: Reading) -> bool:
    return any(not word.text.startswith(" ") for word in reading.words[1:])


def _heard(readings: Sequence[Reading], passage: Passage) -> list[list[Unit]]:
    return [reading.units[at.start : at.stop] for reading, at in zip(readings, passage.ranges, strict=True)]


def _winner(passage: Passage, heard: Sequence[Sequence[Unit]], terms: Set[str]) -> int:
    """Take a term, or else the first engine's sure words, a majority's, or the surer of the first two."""
    keys = passage.keys
    if wanted := [number for number, key in enumerate(keys) if key in terms]:
        return wanted[0]
    if len(keys) == 1 or keys.count(keys[0]) > 1 or _is_sure(heard[0]):
        return 0
    return int(keys.count(keys[1]) > 1 or _probability(heard[1]) > _probability(heard[0]) + _LEAD_ADVANTAGE)


def _is_sure(units: Sequence[Unit]) -> bool:
    return _probability(units) >= _SURE


def _weighed(
    words: Sequence[TimedWord], passage: Passage, heard: Sequence[Sequence[Unit]], winner: int
) -> list[TimedWord]:
    """Give the words the mean probability of the engines that heard them, less for each that did not."""
    agreeing = [own for own, key in zip(heard, passage.keys, strict=True) if key == passage.keys[winner]]
    probability = fmean(map(_probability, agreeing)) * _DISSENT ** (len(heard) - len(agreeing))
    return [replace(word, probability=round(probability, 4)) for word in words]


def _probability(units: Sequence[Unit]) -> float:
    return fmean(word.probability for word in _words(units)) if units else _OMISSION_PROBABILITY


def _words(units: Sequence[Unit]) -> list[TimedWord]:
    return [word for unit in units for word in unit.words]


def _joined(word: TimedWord, beginning: TimedWord, ending: TimedWord) -> TimedWord:
    """Give a word beside a change one form's capital and another's punctuation, so the seam reads well."""
    bare, closing = _CLOSING.sub("", beginning.text), _CLOSING.findall(ending.text)[0]
    is_same_word = _CLOSING.sub("", ending.text).casefold() == bare.casefold()
    return replace(word, text=bare + closing) if is_same_word else word


def _in_order(words: list[TimedWord]) -> list[TimedWord]:
    """Let neighbours whose times overlap, as those of two engines may, share their time evenly."""
    ordered: list[TimedWord] = []
    for word in words:
        if ordered and word.start < (before := ordered[-1]).end:
            end = max(word.end, before.end)
            edge = round(min(max((word.start + before.end) / 2, (2 * before.start + before.end) / 3), end), 3)
            ordered[-1], word = replace(before, end=edge), replace(word, start=edge, end=end)
        ordered.append(word)
    return ordered
