"""This module finds where engines have heard different words, and not merely written them differently."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from rapidfuzz.distance import Levenshtein
from text_to_num import alpha2digit

from stenopool.options import JobOptions
from stenopool.pipeline.results import Phrase, TimedWord
from stenopool.text.disfluencies import without_disfluencies
from stenopool.text.numbers import OTHER_LANGUAGES, with_digits
from stenopool.text.similarity import letters

_SAME_SOUND = {"ok": "okay", "alright": "allright", "mr": "mister", "dr": "doctor", "mmhmm": "mhm"}
_DEFAULTS = JobOptions()


@dataclass(frozen=True)
class Unit:
    """A unit is one word, or the words of one number. Its key is the same however an engine writes it."""

    key: str
    words: list[TimedWord]


@dataclass(frozen=True)
class Reading:
    """A reading is what one engine heard in a window. Its units leave out fillers and stutters."""

    words: list[TimedWord]
    units: list[Unit]


@dataclass(frozen=True)
class Passage:
    """A passage has each reading's range of units for the same speech."""

    ranges: list[range]
    keys: list[str]

    @property
    def is_agreed(self) -> bool:
        return len(set(self.keys)) == 1


def reading_of(words: Sequence[TimedWord], language: str) -> Reading:
    # A word that is rewritten keeps its list of tokens, which so leads back to the engine's own word.
    own, fluent = {id(word.tokens): word for word in words}, without_disfluencies(words, language)
    units, remaining = [], iter(fluent)
    for written in with_digits(Phrase(fluent, language), _DEFAULTS).words:
        parts = [next(remaining)]
        while sum(len(part.tokens) for part in parts) < len(written.tokens):
            parts.append(next(remaining))
        units.append(Unit(_key(letters(written.text), language), [own[id(part.tokens)] for part in parts]))
    return Reading(list(words), units)


@lru_cache(maxsize=2**14)
def _key(bare: str, language: str) -> str:
    written = alpha2digit(bare, language, 0) if language in ("en", *OTHER_LANGUAGES) else bare
    return _SAME_SOUND.get(bare) or letters(written)


def passages(readings: Sequence[Reading]) -> Iterator[Passage]:
    """Divide the readings at every place that all of their alignments with the first one pass through."""
    keys = [[unit.key for unit in reading.units] for reading in readings]
    paths = [_path(keys[0], other) for other in keys[1:]]
    done = [0] * len(keys)
    for place in range(len(keys[0]) + 1):
        # A place is passed before the words that a reading inserts there, and again after them.
        for side in (0, -1) if all(place in path for path in paths) else ():
            reached = [place, *(path[place][side] for path in paths)]
            if reached != done:
                ranges = list(map(range, done, reached))
                yield Passage(
                    ranges, ["".join(own[at.start : at.stop]) for own, at in zip(keys, ranges, strict=True)]
                )
                done = reached


def _path(first: list[str], other: list[str]) -> dict[int, list[int]]:
    """Map each place between the first text's words to the other text's places that it is aligned with."""
    path = {0: [0]}
    for own, theirs in _runs(first, other):
        for place, their_place in _shared_edges(
            first[own.start : own.stop], other[theirs.start : theirs.stop]
        ):
            path.setdefault(own.start + place, []).append(theirs.start + their_place)
        path.setdefault(own.stop, []).append(theirs.stop)
    return path


def _shared_edges(first: list[str], other: list[str]) -> Iterator[tuple[int, int]]:
    """Align two runs letter by letter, and yield the places at which both have the edge of a word."""
    edges, their_edges = (
        {letter: place for place, letter in enumerate(accumulate(map(len, run), initial=0))}
        for run in (first, other)
    )
    for run in Levenshtein.opcodes("".join(first), "".join(other)):
        for step in range(1, max(run.src_end - run.src_start, run.dest_end - run.dest_start) + 1):
            letter, theirs = min(run.src_start + step, run.src_end), min(run.dest_start + step, run.dest_end)
            if letter in edges and theirs in their_edges:
                yield edges[letter], their_edges[theirs]


def _runs(first: list[str], other: list[str]) -> Iterator[tuple[range, range]]:
    """Yield the runs of words that two texts share, and the runs between them."""
    own = theirs = 0
    for start, their_start, size in Levenshtein.editops(first, other).as_matching_blocks():
        yield range(own, start), range(theirs, their_start)
        own, theirs = start + size, their_start + size
        yield range(start, own), range(their_start, theirs)
