"""This module applies spelling rules to timed words. The `replace` edit is applied as one such rule."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from stenopool.parsing.phrases import has_word
from stenopool.pipeline.results import Phrase, TimedWord
from stenopool.segments import ends_sentence
from stenopool.text.matching import Match, PhraseMatcher, caseless, find_tokens
from stenopool.text.timing import in_place_of

MAX_PAUSE_SECONDS = 5.0  # No rule matches across a longer pause.
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u3400-\u9fff]")


class Spelling:
    def __init__(self, rules: Mapping[str, str]) -> None:
        self._rules, self._matcher = rules, PhraseMatcher(rules)

    def replacements(self, text: str) -> Iterator[Match]:
        """Yield each range with its replacement. The leftmost match wins, and then the longest."""
        done, is_japanese = 0, _KANA.search(text)
        for start, end, heard in self._matcher.find(text):
            # In Japanese, two forms of one Chinese character may be different words.
            is_other_word = is_japanese and _HAN.findall(caseless(heard)) != _HAN.findall(
                caseless(text[start:end])
            )
            if start >= done and not is_other_word:
                tokens, written = find_tokens(heard), self._rules[heard]
                before, after = heard[: tokens[0].start()], heard[tokens[-1].end() :]
                # A rule for "Dr." takes the stop with it, and one that writes "Inc." does not double it.
                after = after or ("." if written.endswith(".") else "")
                start -= len(before) if text.endswith(before, done, start) else 0
                done = end + (len(after) if text.startswith(after, end) else 0)
                yield Match(start, done, written)

    def of_text(self, text: str) -> str:
        return _with_replacements(text, 0, len(text), list(self.replacements(text)))

    def of_passage(self, passage: Sequence[Sequence[TimedWord]]) -> list[list[TimedWord]]:
        """Return the words of each of these consecutive segments, with the rules applied.

        A replacement across segments goes into the first of them, unless it keeps the number of words.
        """
        owners = [number for number, words in enumerate(passage) for _ in words]
        words = [word for own in passage for word in _with_leading_space(own)]
        text, offsets = "".join(w.text for w in words), [0, *accumulate(len(w.text) for w in words)]
        spelled: list[list[TimedWord]] = [[] for _ in passage]
        done = 0
        for first, stop, matches in [*_by_words(self.replacements(text), offsets), (len(words), 0, [])]:
            for number in range(done, first):
                spelled[owners[number]].append(words[number])
            if matches:
                written = _with_replacements(text, offsets[first], offsets[stop], matches)
                is_gone = not has_word(written) and not any(match.phrase for match in matches)
                new = [] if is_gone else in_place_of(words[first:stop], re.sub(" +", " ", written).rstrip())
                if is_gone and (own := spelled[owners[first]]) and ends_sentence(written):
                    own[-1] = replace(own[-1], text=own[-1].text.rstrip(",;:.!?") + written.strip())
                for number, word in enumerate(new):
                    spelled[owners[first + number if len(new) == stop - first else first]].append(word)
            done = stop
        return spelled

    def of_phrases(self, phrases: Sequence[Phrase]) -> list[Phrase]:
        """Apply the rules. Two phrases become one if a match took words from the second into the first."""
        spelled: list[Phrase] = []
        for passage in _passages(phrases):
            own: list[Phrase] = []
            for phrase, words in zip(passage, self.of_passage([p.words for p in passage]), strict=True):
                if own and words and words[0].start > phrase.start and own[-1].end > phrase.start:
                    own[-1] = replace(own[-1], words=own[-1].words + words)
                elif words:
                    own.append(replace(phrase, words=words))
            spelled += own
        return sorted(spelled, key=lambda phrase: phrase.start)

    def may_match_across_end(self, phrases: Sequence[Phrase], next_start: float) -> bool:
        """Say whether a match could begin in these phrases and end in one that starts at `next_start`."""
        recent = (
            passage for passage in _passages(phrases) if next_start - passage[-1].end <= MAX_PAUSE_SECONDS
        )
        texts = (" ".join("".join(word.text for word in p.words) for p in passage) for passage in recent)
        return any(map(self._matcher.ends_inside_phrase, texts))


def _passages(phrases: Sequence[Phrase]) -> list[list[Phrase]]:
    """Group the phrases into runs of one channel with no long pause."""
    passages: list[list[Phrase]] = []
    latest: dict[int | None, list[Phrase]] = {}
    for phrase in phrases:
        passage = latest.get(phrase.channel)
        if not passage or phrase.start - passage[-1].end > MAX_PAUSE_SECONDS:
            passages.append(passage := [])
            latest[phrase.channel] = passage
        passage.append(phrase)
    return passages


def _with_leading_space(words: Sequence[TimedWord]) -> list[TimedWord]:
    return [*(replace(word, text=" " + word.text.lstrip()) for word in words[:1]), *words[1:]]


def _by_words(matches: Iterator[Match], offsets: list[int]) -> list[tuple[int, int, list[Match]]]:
    """Return the ranges of words that the matches touch, each with its matches."""
    groups: list[tuple[int, int, list[Match]]] = []
    for match in matches:
        first, stop = bisect_right(offsets, match.start) - 1, bisect_right(offsets, match.end - 1)
        if groups and first < groups[-1][1]:
            groups[-1] = groups[-1][0], stop, [*groups[-1][2], match]
        else:
            groups.append((first, stop, [match]))
    return groups


def _with_replacements(text: str, start: int, end: int, matches: Sequence[Match]) -> str:
    parts = []
    for match in matches:
        parts += [text[start : match.start], match.phrase]
        start = match.end
    return "".join(parts) + text[start:end]
