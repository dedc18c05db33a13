"""This module times a script's words, and reports what only the script or only the recording has."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from math import ceil
from typing import NamedTuple

from rapidfuzz.distance import Indel

from stenopool.errors import StenopoolError
from stenopool.pipeline.results import Phrase, TimedWord
from stenopool.segments import Notice, ends_sentence
from stenopool.text.matching import token_keys
from stenopool.text.timing import WORD, Span, fitted, usual_seconds, with_room
from stenopool_worker.script.anchors import pair_words
from stenopool_worker.script.reading import ScriptWord

_CHANGE_WORDS = 5  # Fewer words that differ are taken for the model's error.
_SAME_SPEECH = 0.55  # The share of letters in which a misheard passage is still like its text.
_FEWEST_PAIRS = 0.3  # Of the shorter side's words, this share must be paired if the script is the right one.
_FILLER = re.compile("u+[hm]+|e+rm*|h?m+")
_FITTED_PROBABILITY = 0.5  # The model did not hear this word, so its times are an estimate.


class _Heard(NamedTuple):
    key: str
    start: float
    end: float
    probability: float
    phrase: int


@dataclass(frozen=True)
class Alignment:
    phrases: list[Phrase]  # One for each of the script's paragraphs or cues, or for each part of one.
    warnings: list[Notice]


def align(script: Sequence[ScriptWord], phrases: Iterable[Phrase], unheard: Sequence[Span]) -> Alignment:
    """Align the script. `unheard` has the times of speech for which the model gave no words."""
    return _Aligner(script, phrases, unheard).alignment()


class _Aligner:
    def __init__(
        self, script: Sequence[ScriptWord], phrases: Iterable[Phrase], unheard: Sequence[Span]
    ) -> None:
        self._script, self._unheard, self._keys = script, unheard, [_key(word.text) for word in script]
        self._sources, self._heard = list[Phrase](), list[_Heard]()
        for number, phrase in enumerate(phrases):
            self._sources.append(replace(phrase, words=[]))
            for word in phrase.words:  # In a script without spaces, the script's words are single letters.
                parts = WORD.findall(word.text)
                spans = (
                    fitted(parts, [(word.start, word.end)]) if len(parts) > 1 else [(word.start, word.end)]
                )
                self._heard += [
                    _Heard(_key(p), *s, word.probability, number) for p, s in zip(parts, spans, strict=False)
                ]
        inner = (a.block != b.block or ends_sentence(a.text) for a, b in pairwise(script))
        self._begins = [True, *inner, True]
        self._timed: dict[int, _Heard] = {}  # By the place in the script. A fitted word has no key.
        self._warnings: list[Notice] = []

    def alignment(self) -> Alignment:
        pairs = pair_words(self._keys, [word.key for word in self._heard], self._begins)
        if not pairs or len(pairs) < _FEWEST_PAIRS * min(len(self._script), len(self._heard)):
            heard = f"only {len(pairs):,} of its {len(self._script):,} words were heard"
            message = f"The script is not of this recording: {heard}."
            raise StenopoolError("script_mismatch", message, "script")
        self._timed = {i: self._heard[j] for i, j in pairs}
        for (i, j), (next_i, next_j) in pairwise([(-1, -1), *pairs, (len(self._script), len(self._heard))]):
            if next_i - i > 1 or next_j - j > 1:
                self._fill(range(i + 1, next_i), range(j + 1, next_j))
        runs = groupby(sorted(self._timed), key=self._segment_key)
        return Alignment([self._phrase(list(places)) for _, places in runs], self._warnings)

    def _fill(self, places: range, between: range) -> None:
        """Time the script's words that lie between two pairs, or report them and the speech there."""
        heard = self._heard[between.start : between.stop]
        before = self._heard[between.start - 1] if between.start else None
        after = self._heard[between.stop] if between.stop < len(self._heard) else None
        nearest = before or after
        assert nearest
        start = (
            before.end
            if before
            else max(self._heard[0].start - sum(map(self._usual, places)) * (not heard), 0)
        )
        end = max(after.start if after else self._heard[-1].end, start)
        speech = sorted(
            [(word.start, word.end) for word in heard]
            + [(max(a, start), min(b, end)) for a, b in self._unheard if a < end and start < b]
        )
        if places and speech and self._is_misheard(places, heard, speech):
            self._fit(places, speech, heard[0] if heard else nearest)
            return
        # A few words that end the sentence before, or begin the one after, lie beside that sentence.
        head = places[: next((n for n, place in enumerate(places) if self._begins[place]), len(places))]
        tail = places[len(head) :]
        tail = tail[next((n for n in range(len(tail), -1, -1) if self._begins[tail.start + n]), 0) :]
        is_change = len(places) >= _CHANGE_WORDS
        if is_change and len(places) - len(head) - len(tail) < _CHANGE_WORDS:
            head, tail = places[:0], places[len(places) :]
        head, tail = (
            head[: len(head) * (len(head) < _CHANGE_WORDS)],
            tail[len(tail) * (len(tail) >= _CHANGE_WORDS) :],
        )
        middle = range(head.stop, tail.start)
        needs = [sum(map(self._usual, part)) for part in (head, () if is_change else middle, tail)]
        scale = min((end - start) / (sum(needs) or 1), 1)
        first_free, last_free = start + needs[0] * scale, end - needs[2] * scale
        self._fit(head, [(start, first_free)], nearest)
        self._fit(tail, [(last_free, end)], after or nearest)
        if is_change:
            lines = self._script[middle[0]].line, self._script[middle[-1]].line
            where = f"line {lines[0]}" if lines[0] == lines[1] else f"lines {lines[0]} to {lines[1]}"
            self._warn(
                "script_not_spoken",
                f"{len(middle):,} words in {where} of the script are not spoken.",
                start,
                end,
            )
        else:
            self._fit(middle, [(last_free - needs[1] * scale, last_free)], after or nearest)
        if (count := sum(_spoken_words(word.key) for word in heard)) >= _CHANGE_WORDS:
            message = f"About {count:,} words are spoken here that the script does not have."
            self._warn("speech_not_in_script", message, heard[0].start, heard[-1].end)

    def _is_misheard(self, places: range, heard: Sequence[_Heard], speech: Sequence[Span]) -> bool:
        """Say whether this speech is that of these words, although the model wrote others or none."""
        written, other = "".join(self._keys[places.start : places.stop]), "".join(word.key for word in heard)
        if (
            max(len(places), len(heard)) < _CHANGE_WORDS
            or Indel.normalized_similarity(written, other) >= _SAME_SPEECH
        ):
            return True
        pace = sum(end - start for start, end in speech) / sum(map(self._usual, places))
        has_number = any(map(str.isdigit, written + other)) and min(len(places), len(heard)) < _CHANGE_WORDS
        return (has_number or len(speech) > len(heard)) and 0.4 < pace < 2.5

    def _fit(self, places: range, speech: Sequence[Span], beside: _Heard) -> None:
        spans = fitted([self._script[place].text for place in places], speech)
        self._timed |= {
            p: _Heard("", *span, _FITTED_PROBABILITY, beside.phrase)
            for p, span in zip(places, spans, strict=True)
        }

    def _usual(self, place: int) -> float:
        return usual_seconds(self._script[place].text)

    def _warn(self, code: str, message: str, start: float, end: float) -> None:
        self._warnings.append(Notice(code, message, round(start, 3), round(end, 3)))

    def _segment_key(self, place: int) -> tuple[int, int | None]:
        return self._script[place].block, self._sources[self._timed[place].phrase].channel

    def _phrase(self, places: list[int]) -> Phrase:
        timed, texts = (
            [self._timed[place] for place in places],
            [self._script[place].text for place in places],
        )
        edges = list(accumulate((time for word in timed for time in (word.start, word.end)), max))
        spans = list(zip(edges[::2], edges[1::2], strict=True))
        spans = with_room(
            texts,
            spans,
            [not word.key or start == end for word, (start, end) in zip(timed, spans, strict=True)],
        )
        words = [
            TimedWord(text, [], *span, word.probability)
            for text, span, word in zip(texts, spans, timed, strict=True)
        ]
        return replace(self._sources[timed[0].phrase], words=words, speaker=self._script[places[0]].speaker)


def _spoken_words(key: str) -> int:
    """Count a number as the several words that it was said in, and a filler as none."""
    return max(ceil(0.75 * sum(map(str.isdigit, key))), int(not _FILLER.fullmatch(key)))


def _key(text: str) -> str:
    key = "".join(token_keys(text))
    return "okay" if key == "ok" else key
