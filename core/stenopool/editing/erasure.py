"""This module works out which words a redaction erases in each version of a text, and what it silences.

A word is the same in two versions if it stands for the same sound, however it is spelled and wherever it was
moved. A word that was deleted in one place and typed in another is known by its letters.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

from stenopool.editing.text import with_words, words_of
from stenopool.pipeline.redactions import (
    EVERY_CHANNEL,
    MARGIN_SECONDS,
    PLAIN_WORD,
    REACH_BESIDE_CODE_SECONDS,
    TRANSLATION_MARGIN_SECONDS,
    RedactedSpan,
)
from stenopool.pipeline.results import TimedWord
from stenopool.segments import Segment, Word
from stenopool.text.matching import token_keys
from stenopool.text.placeholders import PLACEHOLDER, in_place_of, placeholder
from stenopool.text.timing import Span


@dataclass(frozen=True)
class Target:
    """A target is the words to erase and, for a redaction by time, the stretch to silence with them."""

    words: list[Word]
    stretch: Span | None = None
    channel: int | None = None

    @classmethod
    def between(cls, start: float, end: float, latest: Iterable[Segment]) -> "Target":
        """Without word times, a segment that the times touch is erased whole."""
        words = (
            word
            for segment in latest
            for word in words_of(segment)
            if _overlaps((word.start, word.end) if segment.words else word.sound, (start, end))
        )
        return cls(list(words), (start, end))

    @property
    def places(self) -> list[Span]:
        own = (span for word in self.words for span in (word.sound, (word.start, word.end)))
        return _merged([*own, *filter(None, [self.stretch])])


class Erasure:
    def __init__(self, target: Target, latest: Collection[Segment], earlier: Collection[Segment]) -> None:
        """Take the latest and the earlier versions of the segments that are near the target's places."""
        self._target, self._latest = target, latest
        sounds = _merged([*(word.sound for word in target.words), *filter(None, [target.stretch])])
        chosen = {(word.start, word.word.strip()) for word in target.words}
        current = [word for segment in latest for word in words_of(segment)]
        staying = [word for word in current if (word.start, word.word.strip()) not in chosen]
        self._erased = {word for word in current if word not in staying}

        def stays(word: Word) -> bool:
            own = keys_of([word])
            return any(_overlaps(word.sound, other.sound) and own <= keys_of([other]) for other in staying)

        old = [w for s in earlier if target.channel in (None, s.channel) for w in words_of(s)]
        self._erased |= {
            w for w in old if any(_overlaps(w.sound, sound) for sound in sounds) and not stays(w)
        }
        gone = keys_of(chain(target.words, self._erased)) - keys_of(staying)
        moved = [word for word in old if keys_of([word]) & gone]
        # Where such a word stood, a yet earlier version may have a misspelling of it.
        self._erased |= {w for w in old if any(_overlaps(w.sound, m.sound) for m in moved) and not stays(w)}
        self._erased |= set(moved)
        self.keys = keys_of(chain(target.words, self._erased))

    def applied_to(self, segment: Segment) -> Segment:
        """Return the segment with [REDACTED] for each run of erased words. An earlier placeholder stays."""
        words: list[Word] = []
        for is_erased, group in groupby(
            words_of(segment), lambda w: w in self._erased and bool(keys_of([w]))
        ):
            run = list(group)
            words += [_placeholder_for(run)] if is_erased else run
        is_changed = words != words_of(segment)
        return with_words(segment, words, timed=bool(segment.words)) if is_changed else segment

    def spans(self, *, translated: bool) -> list[RedactedSpan]:
        is_code = not all(PLAIN_WORD.fullmatch(word.word) for word in self._target.words)
        places = _merged([*self._target.places, *(word.sound for word in self._erased)], MARGIN_SECONDS)
        return [self._span(*place, is_code=is_code, translated=translated) for place in places]

    def _span(self, start: float, end: float, *, is_code: bool, translated: bool) -> RedactedSpan:
        first, last, channel = start - MARGIN_SECONDS, end + MARGIN_SECONDS, EVERY_CHANNEL
        touched = [segment for segment in self._latest if segment.start < end and start < segment.end]
        if translated:
            first = min([start, *(segment.start for segment in touched)]) - TRANSLATION_MARGIN_SECONDS
            last = max([end, *(segment.end for segment in touched)]) + TRANSLATION_MARGIN_SECONDS
        elif is_code:
            channels = {segment.channel for segment in touched}
            own = (segment for segment in self._latest if segment.channel in channels)
            later = (t for s in own for t in (s.start, *(word.start for word in s.words)) if t >= end)
            last = max(last, min([end + REACH_BESIDE_CODE_SECONDS, *later]))
            channel = only if len(channels) == 1 and (only := channels.pop()) is not None else EVERY_CHANNEL
        return RedactedSpan(start, end, "edit", max(first, 0), last, channel)


def keys_of(words: Iterable[Word]) -> set[str]:
    return {key for word in words for key in token_keys(PLACEHOLDER.sub(" ", word.word))}


def _placeholder_for(run: Sequence[Word]) -> Word:
    shown = in_place_of(
        [TimedWord(w.word, [], w.start, w.end, w.probability) for w in run], placeholder("edit")
    )
    sound = min(word.sound[0] for word in run), max(word.sound[1] for word in run)
    heard = None if sound == (shown.start, shown.end) else sound
    return replace(run[0], word=shown.text, end=shown.end, probability=shown.probability, heard=heard)


def _overlaps(span: Span, other: Span) -> bool:
    """A span of no length overlaps one that it touches."""
    if span[0] == span[1]:
        return other[0] <= span[0] <= other[1]
    return span[0] < other[1] and other[0] < span[1]


def _merged(spans: Iterable[Span], bridged: float = 0) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        joins = merged and start <= merged[-1][1] + bridged
        merged.append((merged[-1][0], max(merged.pop()[1], end)) if joins else (start, end))
    return merged
