"""This module searches a whole recording for what its job redacts, and then redacts its phrases."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from stenopool.options import JobOptions
from stenopool.pipeline.redactions import (
    EVERY_CHANNEL,
    MARGIN_SECONDS,
    PLAIN_WORD,
    REACH_BESIDE_CODE_SECONDS,
    REACH_SECONDS,
    TRANSLATION_MARGIN_SECONDS,
    RedactedSpan,
)
from stenopool.pipeline.results import Phrase, TimedWord
from stenopool.text.matching import LoosePhraseMatcher
from stenopool.text.numbers import with_digits
from stenopool.text.placeholders import with_placeholders
from stenopool_worker.redaction.addresses import find_addresses
from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.emails import find_emails
from stenopool_worker.redaction.entity_tagger import EntityTagger
from stenopool_worker.redaction.names import find_names
from stenopool_worker.redaction.numbers import find_numbers, find_repeated_numbers
from stenopool_worker.redaction.recording_text import Finding, RecordingText
from stenopool_worker.redaction.spoken_numbers import spoken_numbers

_WordKey = tuple[int | None, float, float, str]


class Redactor:
    def __init__(
        self,
        phrases: Iterable[Phrase],
        options: JobOptions,
        terms: Sequence[str],
        tagger: EntityTagger | None,
        report_progress: Callable[[], None] = lambda: None,
    ) -> None:
        """Search the phrases. A job that redacts names needs the tagger."""
        self._recording, self._options = RecordingText(phrases), options
        self._taken: dict[int, str] = {}  # The kind of each redacted word, by the word's index.
        self._extents: list[tuple[int, int, str]] = []
        for finding in self._findings(terms, tagger, report_progress):
            self._take(finding)
        placed = ((self._recording.words[number], kind) for number, kind in self._taken.items())
        self._kinds = {_key(word, phrase): kind for (word, phrase), kind in placed}

    def __call__(self, phrase: Phrase) -> Phrase:
        """Return one of the phrases, or a part of one, with placeholders."""
        kinds = [self._kinds.get(_key(word, phrase)) for word in phrase.words]
        return replace(phrase, words=with_placeholders(phrase.words, kinds)) if any(kinds) else phrase

    @property
    def spans(self) -> list[RedactedSpan]:
        """Return a span for each secret, from its first word to its last."""
        merged: list[tuple[int, int, str]] = []
        for first, last, kind in sorted(self._extents):
            if merged and merged[-1][2] == kind and self._goes_on(merged[-1][1], first):
                merged[-1] = merged[-1][0], max(merged[-1][1], last), kind
            else:
                merged.append((first, last, kind))
        return sorted(self._span(*extent) for extent in merged)

    def _findings(
        self, terms: Sequence[str], tagger: EntityTagger | None, report_progress: Callable[[], None]
    ) -> Iterator[Finding]:
        """Yield the findings. If two share a word, the earlier finding decides the word's kind."""
        recording, kinds = self._recording, self._options.redact
        if terms:
            matcher = LoosePhraseMatcher(terms)
            yield from (Finding("term", [match[:2]]) for match in matcher.find(recording.text))
            yield from self._terms_in_digits(matcher)
        if not kinds:
            return
        context, numbers = Context(recording), list(spoken_numbers(recording))
        if "email" in kinds:
            yield from find_emails(recording, context)
        if "address" in kinds:
            yield from find_addresses(recording, context)
            yield from find_repeated_numbers(recording, numbers, self._taken)
        yield from find_numbers(recording, context, numbers, kinds)
        yield from find_repeated_numbers(recording, numbers, self._taken)
        if "name" in kinds:
            assert tagger
            tagged = tagger.people(recording.text, recording.phrase_ranges, report_progress)
            # "Washington" in an address is no reason to remove that word elsewhere.
            people = [found for found in tagged if not self._is_in_address(*found)]
            yield from find_names(recording, context, people, tagger.is_ordinary_word)

    def _terms_in_digits(self, matcher: LoosePhraseMatcher) -> Iterator[Finding]:
        """Yield the terms that show only once numbers are written in digits, as "Area 51" does."""
        heard = self._recording
        written = RecordingText(with_digits(phrase, self._options) for phrase in heard.phrases)
        # A number in digits has the tokens of its words, so a count of tokens is a place in both texts.
        heard_places, places = (
            list(accumulate((len(word.tokens) or 1 for word, _ in text.words), initial=0))
            for text in (heard, written)
        )
        for start, end, _ in matcher.find(written.text):
            found = written.words_in(start, end)
            first, stop = (bisect_left(heard_places, places[edge]) for edge in (found.start, found.stop))
            yield Finding("term", [heard.range_of(first, stop)])

    def _is_in_address(self, start: int, end: int) -> bool:
        return all(self._taken.get(number) == "address" for number in self._recording.words_in(start, end))

    def _take(self, finding: Finding) -> None:
        numbers = [number for found in finding.ranges for number in self._recording.words_in(*found)]
        if new := [number for number in numbers if number not in self._taken]:
            self._taken |= dict.fromkeys(new, finding.kind)
            self._extents.append((min(new), max(new), finding.kind))

    def _goes_on(self, last: int, first: int) -> bool:
        words = self._recording.words
        return first <= last or (first == last + 1 and words[first].phrase is words[last].phrase)

    def _span(self, first: int, last: int, kind: str) -> RedactedSpan:
        words = self._recording.words[first : last + 1]
        start, end, channel = words[0].word.start, max(word.end for word, _ in words), words[0].phrase.channel
        is_plain = kind in ("name", "term") and all(PLAIN_WORD.fullmatch(word.text) for word, _ in words)
        reach = REACH_SECONDS if is_plain else REACH_BESIDE_CODE_SECONDS
        silent = start - self._margin(first - 1, reach), end + self._margin(last, reach)
        if self._options.task == "translate":
            silent = (
                min(silent[0], words[0].phrase.start - TRANSLATION_MARGIN_SECONDS),
                max(silent[1], words[-1].phrase.end + TRANSLATION_MARGIN_SECONDS),
            )
            channel = None
        start, end, silent_start, silent_end = (round(max(time, 0), 3) for time in (start, end, *silent))
        channel = EVERY_CHANNEL if channel is None else channel
        return RedactedSpan(start, end, kind, silent_start, silent_end, channel)

    def _margin(self, number: int, reach: float) -> float:
        """Return how far the silence goes into the pause between this word and the next."""
        pair = self._recording.words[max(number, 0) : number + 2]
        if len(pair) < 2 or pair[0].phrase.channel != pair[1].phrase.channel:
            return reach
        return min(max(pair[1].word.start - pair[0].word.end, MARGIN_SECONDS), reach)


def _key(word: TimedWord, phrase: Phrase) -> _WordKey:
    return phrase.channel, word.start, word.end, word.text
