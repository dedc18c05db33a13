"""This module turns the results of a job's windows, taken in order, into phrases that are final.

Where two windows overlap, each word is kept once. A phrase is released only when no later window can
change it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product, takewhile
from math import inf

from stenopool.options import MAX_PROMPT_TOKENS, JobOptions
from stenopool.pipeline.redactions import UNCHECKED_SPEECH
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.pipeline.window import SAMPLE_RATE, Window
from stenopool.segments import Notice, Segment, Word
from stenopool.text.numbers import with_digits
from stenopool.text.similarity import letters
from stenopool.text.spelling import Spelling

# Word times are inexact, so a word this close to an overlap counts as inside it.
_SLACK_SECONDS = 0.5
MAX_WARNINGS = 500


@dataclass
class Stitcher:
    """A stitcher holds what a job carries from one window to the next. The ledger stores it with the job."""

    published: int = 0  # The number of phrases released so far.
    warned: int = 0  # The number of warnings counted towards MAX_WARNINGS.
    pending: list[Phrase] = field(default_factory=list)  # A later window may overlap or precede these.
    context: dict[int, list[int]] = field(default_factory=dict)  # Each channel's latest tokens.
    seconds: dict[str, float] = field(
        default_factory=dict
    )  # The length of the final phrases in each language.

    @property
    def commonest_language(self) -> str | None:
        return max(self.seconds, key=self.seconds.__getitem__, default=None)

    def add(
        self, window: Window, result: WindowResult, options: JobOptions, spelling: Spelling | None = None
    ) -> tuple[list[Phrase], list[Notice]]:
        """Take the next window's result, and return the phrases that are now final and the new warnings."""
        result = result.shifted(window.start / SAMPLE_RATE)
        earlier = [phrase for phrase in self.pending if phrase.channel == window.channel]
        others = [phrase for phrase in self.pending if phrase.channel != window.channel]
        later = [replace(phrase, channel=window.channel) for phrase in result.phrases]
        own = _merge_overlap(earlier, later, window, options) if window.overlap else earlier + later
        self.pending = sorted(others + own, key=lambda phrase: phrase.start)
        if not options.no_context:
            self._remember_context(window, result)
        released = self._release(window.next_start / SAMPLE_RATE, options, spelling)
        return released, self._limit_warnings(result.warnings, options)

    def finish(self, options: JobOptions, spelling: Spelling | None = None) -> list[Phrase]:
        """Return the phrases that were still held back, once the last window has been added."""
        self.context = {}
        return self._release(inf, options, spelling)

    def _limit_warnings(self, warnings: list[Notice], options: JobOptions) -> list[Notice]:
        listed = []
        for notice in warnings:
            is_needed = options.redacts and notice.code in UNCHECKED_SPEECH  # Silencing needs these.
            self.warned += not is_needed
            if self.warned <= MAX_WARNINGS or is_needed:
                listed.append(notice)
            elif self.warned == MAX_WARNINGS + 1:
                listed.append(replace(notice, code="more_warnings", message="Later warnings are not listed."))
        return listed

    def _remember_context(self, window: Window, result: WindowResult) -> None:
        channel = window.channel or 0
        tokens = [token for phrase in result.phrases for word in phrase.words for token in word.tokens]
        # Doubtful text as a prompt would spread its fault to the next window.
        kept = [] if result.warnings else self.context.get(channel, []) + tokens
        self.context[channel] = kept[-MAX_PROMPT_TOKENS:]

    def _release(self, next_start: float, options: JobOptions, spelling: Spelling | None) -> list[Phrase]:
        count = len(list(takewhile(lambda phrase: phrase.end <= next_start, self.pending)))
        # A phrase also waits while the words after it could complete a spelling rule.
        while spelling and count:
            following = min([next_start, *(phrase.start for phrase in self.pending[count:])])
            if not spelling.may_match_across_end(self.pending[:count], following):
                break
            count -= 1
        phrases, self.pending = self.pending[:count], self.pending[count:]
        if (
            not options.redacts
        ):  # Redaction searches the words as they were heard, and then writes the digits.
            phrases = [with_digits(phrase, options, spelling) for phrase in phrases]
        phrases = spelling.of_phrases(phrases) if spelling else phrases
        self.published += len(phrases)
        for phrase in phrases:
            self.seconds[phrase.language] = self.seconds.get(phrase.language, 0) + phrase.end - phrase.start
        return phrases


def _best_join(left: Sequence[TimedWord], right: Sequence[TimedWord]) -> tuple[int, int] | None:
    """Return i and j such that `left[:i] + right[j:]` has the best shared run of words once, or None.

    The cut is in the run's middle, because each side is least reliable at its own edge.
    """
    runs: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for (i, word), (j, other) in product(enumerate(left), enumerate(right)):
        if letters(word.text) == letters(other.text):
            # A match counts for less the further apart its times are, or "no, no, no" would lose a word.
            runs[i - j][i] = 1 / (1 + 2 * abs(word.end - other.end))
    shift, run = max(runs.items(), key=lambda entry: (sum(entry[1].values()), entry[0]), default=(0, {}))
    if len(run) < 2:
        return None
    cut = (min(run) + max(run)) // 2 + 1
    return cut, cut - shift


def _merge_overlap(
    earlier: list[Phrase], later: list[Phrase], window: Window, options: JobOptions
) -> list[Phrase]:
    """Join the phrases of two windows that overlap, so that each word is there once."""
    left = [word for phrase in earlier for word in phrase.words]
    right = [word for phrase in later for word in phrase.words]
    if not left or not right:
        return earlier + later
    keep, skip = _overlap_cut(left, right, window)
    head, tail = _slice(earlier, 0, keep), _slice(later, skip, len(right))
    if not head or not tail:
        return head + tail
    tail = [_not_before(head[-1].end, phrase) for phrase in tail]
    if options.timestamps == "none" or len(head[-1].words) == len(earlier[len(head) - 1].words):
        return head + tail
    # The cut fell inside a phrase, whose two halves belong together.
    return [*head[:-1], replace(head[-1], words=head[-1].words + tail[0].words), *tail[1:]]


def _overlap_cut(left: list[TimedWord], right: list[TimedWord], window: Window) -> tuple[int, int]:
    """Return how many words to keep on the left, and how many to skip on the right."""
    start, end = window.start / SAMPLE_RATE, (window.start + window.overlap) / SAMPLE_RATE
    first = sum(word.end <= start - _SLACK_SECONDS for word in left)
    last = sum(word.start < end + _SLACK_SECONDS for word in right)
    if found := _best_join(left[first:], right[:last]):
        return first + found[0], found[1]
    # With no shared words, cut at the overlap's middle, moved so that a silent side displaces no words.
    middle = min(max((start + end) / 2, right[0].start), left[-1].end)
    return sum(w.start + w.end < 2 * middle for w in left), sum(w.start + w.end < 2 * middle for w in right)


def _slice(phrases: list[Phrase], first: int, stop: int) -> list[Phrase]:
    """Return the phrases that hold words `first` to `stop`, without their other words."""
    kept = []
    for phrase in phrases:
        if words := phrase.words[max(first, 0) : max(stop, 0)]:
            kept.append(replace(phrase, words=words))
        first, stop = first - len(phrase.words), stop - len(phrase.words)
    return kept


def _not_before(time: float, phrase: Phrase) -> Phrase:
    words = [replace(w, start=max(w.start, time), end=max(w.end, time)) for w in phrase.words]
    return replace(phrase, words=words)


def segment_of(number: int, phrase: Phrase, options: JobOptions, speaker: str | None = None) -> Segment:
    speaker = speaker or phrase.speaker or options.channel_name(phrase.channel)
    words = [replace(phrase.words[0], text=phrase.words[0].text.lstrip()), *phrase.words[1:]]
    timed = words if options.timestamps == "word" else []
    return Segment(
        id=number,
        start=round(phrase.start, 3),
        end=round(phrase.end, 3),
        text="".join(word.text for word in words),
        language=phrase.language,
        channel=phrase.channel,
        words=[Word(w.text, round(w.start, 3), round(w.end, 3), w.probability, speaker) for w in timed],
        tokens=[token for word in words for token in word.tokens],
        avg_logprob=phrase.avg_logprob,
        no_speech_prob=phrase.no_speech_prob,
        compression_ratio=phrase.compression_ratio,
        temperature=phrase.temperature,
        speaker=speaker,
        model=phrase.model,
    )
