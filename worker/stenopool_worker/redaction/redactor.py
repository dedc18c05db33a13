"""This module searches a whole recording for what its job redacts, and then redacts its phrases."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from stenopool.options import JobOptions
from stenopool.pipeline.redactions import (
    EVERY_CHANNEL,
    MARGIN_SECONDS,
    PLAIN_WORD,
    REACH_BESIDE_CODE_SECONDS,
    REACH_SECONDS,
    TRANSLATION_MARGIN_SECONDS,
    WITHHELD,
    RedactedSpan,
)
from stenopool.pipeline.results import Phrase, TimedWord
from stenopool.text.matching import LoosePhraseMatcher
from stenopool.text.numbers import with_digits
from stenopool.text.placeholders import in_place_of, placeholder
from stenopool.text.similarity import letters
from stenopool_worker.redaction import english
from stenopool_worker.redaction.addresses import find_addresses
from stenopool_worker.redaction.asides import joined_across_asides
from stenopool_worker.redaction.birth_dates import find_birth_dates
from stenopool_worker.redaction.codes import find_ids, find_passwords
from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.emails import find_emails
from stenopool_worker.redaction.entity_tagger import EntityTagger
from stenopool_worker.redaction.names import find_names
from stenopool_worker.redaction.numbering import number_secrets
from stenopool_worker.redaction.numbers import find_garbled_numbers, find_numbers, find_repeated_numbers
from stenopool_worker.redaction.other_languages import searched_words
from stenopool_worker.redaction.recording_text import Finding, RecordingText
from stenopool_worker.redaction.spoken_numbers import spoken_numbers

_WordKey = tuple[int | None, float, float, str]
_MAX_PAUSE_SECONDS = 3  # Findings of one kind with no word and no longer pause between them are one secret.
_MAX_INTERJECTION_WORDS, _SKIPPED_SPEECH_SECONDS = 2, 1.0
# These searches come before the one for numbers, which would take their digits.
_SEARCHES = {
    "email": find_emails,
    "birth_date": find_birth_dates,
    "id": find_ids,
    "password": find_passwords,
    "address": find_addresses,
}


@dataclass(eq=False)
class _Secret:
    kind: str
    words: list[int]  # The indices of its words, in order. Words that stay may come between them.
    label: str = ""


class Redactor:
    def __init__(
        self,
        phrases: Iterable[Phrase],
        options: JobOptions,
        terms: Sequence[str],
        tagger: EntityTagger | None,
        report_progress: Callable[[], None] = lambda: None,
        is_withheld: Callable[[Phrase], bool] = lambda phrase: False,
    ) -> None:
        """Search the phrases. A job that redacts names needs the tagger."""
        phrases = [replace(phrase, language=options.written_language(phrase.language)) for phrase in phrases]
        self._recording, self._options = RecordingText(phrases), options
        self._taken: dict[int, str] = {}  # The kind of each redacted word, by the word's index.
        self._found: list[_Secret] = []
        self._take(self._recording, self._terms(terms) if terms else [])
        if options.redact:
            searched = RecordingText(phrases, searched_words)
            self._take(searched, self._findings(searched, tagger, report_progress))
        self._withhold(is_withheld)
        self._secrets = self._merged()
        self._label()
        words = self._recording.words
        self._secret_of = {
            _key(*words[number]): secret for secret in self._secrets for number in secret.words
        }

    def __call__(self, phrase: Phrase) -> Phrase:
        """Return one of the phrases, or a part of one, with a placeholder where each secret begins.

        A phrase that holds only the rest of a secret is left with no words.
        """
        words: list[TimedWord] = []
        for secret, group in groupby(phrase.words, lambda word: self._secret_of.get(_key(word, phrase))):
            run = list(group)
            if not secret:
                words += run
            elif _key(run[0], phrase) == _key(*self._recording.words[secret.words[0]]):
                words.append(in_place_of(run, secret.label))
            elif words and run[-1] is phrase.words[-1] and not words[-1].text.endswith((".", "?", "!")):
                stop = in_place_of(run, "").text.strip()  # The sentence keeps its full stop.
                words[-1] = replace(words[-1], text=words[-1].text.rstrip(",") + stop)
        return replace(phrase, words=words)

    @property
    def spans(self) -> list[RedactedSpan]:
        """Return a span for each secret, from its first word to its last."""
        return sorted(self._span(secret.words[0], secret.words[-1], secret.kind) for secret in self._secrets)

    def _findings(
        self, recording: RecordingText, tagger: EntityTagger | None, report_progress: Callable[[], None]
    ) -> Iterator[Finding]:
        """Yield the findings. If two share a word, the earlier finding decides the word's kind."""
        kinds, context = self._options.redact, Context(recording)
        numbers = list(spoken_numbers(recording))
        for kind, search in _SEARCHES.items():
            yield from search(recording, context) if kind in kinds else ()
        yield from find_garbled_numbers(recording, context, kinds)
        yield from find_repeated_numbers(recording, numbers, self._taken)
        untaken = [n for n in numbers if recording.words_in(n.start, n.start + 1).start not in self._taken]
        joined = list(joined_across_asides(recording, context, untaken))
        named = [kind for kind in kinds if kind != "number"]
        yield from find_numbers(recording, context, joined, named)
        yield from find_repeated_numbers(recording, numbers, self._taken)
        yield from find_numbers(recording, context, joined, kinds)
        yield from find_numbers(recording, context, numbers, kinds)  # Joining must never spare a part.
        yield from find_repeated_numbers(recording, numbers, self._taken)
        if "name" in kinds:
            assert tagger
            tagged = tagger.people(recording.text, recording.phrase_ranges, report_progress)
            # "Washington" in an address is no reason to remove that word elsewhere.
            people = [found for found in tagged if not self._is_in_address(recording.words_in(*found))]
            yield from find_names(recording, context, people, tagger.is_ordinary_word)

    def _terms(self, terms: Sequence[str]) -> Iterator[Finding]:
        """Yield the terms, also those that show only when numbers are in digits, as "Area 51" does."""
        heard, matcher = self._recording, LoosePhraseMatcher(terms)
        yield from (Finding("term", [match[:2]]) for match in matcher.find(heard.text))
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

    def _is_in_address(self, words: range) -> bool:
        return all(self._taken.get(number) == "address" for number in words)

    def _take(self, recording: RecordingText, findings: Iterable[Finding]) -> None:
        for finding in findings:
            numbers = {number for found in finding.ranges for number in recording.words_in(*found)}
            if new := sorted(number for number in numbers if number not in self._taken):
                self._taken |= dict.fromkeys(new, finding.kind)
                self._found.append(_Secret(finding.kind, new))

    def _withhold(self, is_withheld: Callable[[Phrase], bool]) -> None:
        """Take whole phrases. They were searched too, since a secret in one may go on in the next."""
        withheld = {id(phrase) for phrase in self._recording.phrases if is_withheld(phrase)}
        words = {n for n, (_, phrase) in enumerate(self._recording.words) if id(phrase) in withheld}
        rests = (replace(secret, words=[n for n in secret.words if n not in words]) for secret in self._found)
        self._found = [secret for secret in rests if secret.words] + [_Secret(WITHHELD, [n]) for n in words]

    def _merged(self) -> list[_Secret]:
        merged: list[_Secret] = []
        for secret in sorted(self._found, key=lambda found: found.words[0]):
            if merged and merged[-1].kind == secret.kind and self._goes_on(merged[-1], secret.words[0]):
                merged[-1].words += secret.words
                merged[-1].words.sort()
            else:
                merged.append(secret)
        return merged

    def _goes_on(self, secret: _Secret, first: int) -> bool:
        if first != secret.words[-1] + 1:
            return first < secret.words[-1]
        before, after = self._recording.words[first - 1 : first + 1]
        if secret.kind in ("name", "term"):  # Numbers must tell "John, Mary" apart.
            is_listed = self._options.redact_style == "numbered" and before.word.text.endswith(",")
            return before.phrase is after.phrase and not is_listed
        is_near = after.word.start - before.word.end <= _MAX_PAUSE_SECONDS
        return before.phrase.channel == after.phrase.channel and is_near

    def _label(self) -> None:
        for secret in self._secrets:
            secret.label = placeholder(secret.kind)
        if self._options.redact_style == "numbered":
            named = [secret for secret in self._secrets if secret.kind != WITHHELD]
            named.sort(key=lambda secret: self._recording.words[secret.words[0]].word.start)
            numbers = number_secrets([(secret.kind, self._text_of(secret)) for secret in named])
            for secret, number in zip(named, numbers, strict=True):
                secret.label = placeholder(secret.kind, number)

    def _text_of(self, secret: _Secret) -> str:
        """Return the secret's words, or only its digits if it is a number, however it was spoken."""
        placed = [self._recording.words[number] for number in secret.words]
        own = RecordingText([replace(placed[0].phrase, words=[word for word, _ in placed])], searched_words)
        digits = "".join(number.digits for number in spoken_numbers(own))
        return digits if digits and secret.kind in ("card", "phone", "account", "number") else own.text

    def _span(self, first: int, last: int, kind: str) -> RedactedSpan:
        words = self._recording.words[first : last + 1]
        start, end, channel = words[0].word.start, max(word.end for word, _ in words), words[0].phrase.channel
        is_plain = kind in ("name", "term") and all(PLAIN_WORD.fullmatch(word.text) for word, _ in words)
        reach = REACH_SECONDS if is_plain else REACH_BESIDE_CODE_SECONDS
        after = self._margin(last, reach) if is_plain or kind == WITHHELD else self._margin_after_code(last)
        silent = start - self._margin(first - 1, reach), end + after
        if self._options.task == "translate":
            silent = (
                min(silent[0], words[0].phrase.start - TRANSLATION_MARGIN_SECONDS),
                max(silent[1], words[-1].phrase.end + TRANSLATION_MARGIN_SECONDS),
            )
            channel = None
        start, end, silent_start, silent_end = (round(max(time, 0), 3) for time in (start, end, *silent))
        channel = EVERY_CHANNEL if channel is None else channel
        return RedactedSpan(start, end, kind, silent_start, silent_end, channel)

    def _margin_after_code(self, last: int) -> float:
        """Reach past a listener's "okay" into a long pause, because a model may skip the digits after it."""
        own, *following = self._recording.words[last : last + _MAX_INTERJECTION_WORDS + 2]
        reach = margin = self._margin(last, REACH_BESIDE_CODE_SECONDS)
        for number, (word, phrase) in enumerate(following, start=last + 1):
            is_prompt = (
                word.start - own.word.end <= _MAX_PAUSE_SECONDS and phrase.channel == own.phrase.channel
            )
            if not is_prompt or letters(word.text) not in english.FILLERS:
                break
            if (pause := self._margin(number, REACH_BESIDE_CODE_SECONDS)) >= _SKIPPED_SPEECH_SECONDS:
                reach = word.end + pause - own.word.end
        return max(margin, min(reach, REACH_BESIDE_CODE_SECONDS))

    def _margin(self, number: int, reach: float) -> float:
        """Return how far the silence goes into the pause between this word and the next."""
        pair = self._recording.words[max(number, 0) : number + 2]
        if len(pair) < 2 or pair[0].phrase.channel != pair[1].phrase.channel:
            return reach
        return min(max(pair[1].word.start - pair[0].word.end, MARGIN_SECONDS), reach)


def _key(word: TimedWord, phrase: Phrase) -> _WordKey:
    return phrase.channel, word.start, word.end, word.text
