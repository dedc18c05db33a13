"""This module writes in digits the numbers that a model has spelled out.

It runs after the windows are stitched, since two windows that overlap would each have a part of a number.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from text_to_num import Occurence, Token, find_numbers

from stenopool.models.patterns import compile_pattern
from stenopool.options import JobOptions
from stenopool.pipeline.results import Phrase, TimedWord
from stenopool.text.english_numbers import find_english_numbers
from stenopool.text.matching import Match
from stenopool.text.spelling import Spelling

OTHER_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")
_PAUSE_SECONDS = 1.0  # No number goes on across a longer pause.
_HIDDEN = "\0"
_TOKEN = re.compile(r"[\w-]+|[^ ]")
_MIN_CODE_DIGITS = 4
_INSIDE_SENTENCE = re.compile(r"\w\s$")


def with_digits(phrase: Phrase, options: JobOptions, spelling: Spelling | None = None) -> Phrase:
    """Return the phrase with its numbers in digits, apart from words that a spelling rule will replace."""
    language, pattern = options.written_language(phrase.language), options.decoding.suppress_regex
    # The ids in `suppress_tokens` may be those of digits, which only the model's tokenizer could tell.
    if options.verbatim or options.grammar or options.decoding.suppress_tokens or not phrase.words:
        return phrase
    text, words = _searched_text(phrase.words, spelling), list(phrase.words)
    offsets = list(accumulate((len(word.text) for word in words), initial=0))
    found = find_english_numbers(text) if language == "en" else _other_numbers(text, language)
    for start, end, written in reversed(list(found)):
        is_name = text[start].isupper() and _INSIDE_SENTENCE.search(text[:start])  # "Ocean's Eleven".
        if is_name or (pattern and any(map(compile_pattern(pattern).search, [written, *written]))):
            continue
        first, stop = bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)
        old = "".join(word.text for word in words[first:stop])
        new = old[: start - offsets[first]] + written + old[end - offsets[first] :]
        words[first:stop] = [_merged(words[first:stop], new)]
    return replace(phrase, words=words)


def _searched_text(words: list[TimedWord], spelling: Spelling | None) -> str:
    """Join the words with a line break at each pause, and hide the words that must stay as they are."""
    text = ""
    for before, word in zip([words[0], *words], words, strict=False):
        own = word.text if word.tokens else _HIDDEN * len(word.text)  # A person wrote a word without tokens.
        text += re.sub("^ ", "\n", own) if word.start - before.end > _PAUSE_SECONDS else own
    for start, end, _ in spelling.replacements(text) if spelling else ():
        text = text[:start] + _HIDDEN * (end - start) + text[end:]
    return text


def _merged(words: list[TimedWord], text: str) -> TimedWord:
    tokens = [token for word in words for token in word.tokens]
    return TimedWord(text, tokens, words[0].start, words[-1].end, min(word.probability for word in words))


@dataclass
class _Token(Token):  # type: ignore[misc]
    found: re.Match[str]

    def text(self) -> str:
        return self.found[0]


class FoundNumber(NamedTuple):
    start: int
    end: int
    digits: str
    occurrence: Occurence


def runs_of_numbers(text: str, language: str) -> list[list[FoundNumber]]:
    """Return the numbers that are spelled out in one of OTHER_LANGUAGES. Those of a run are adjacent."""
    tokens = [_Token(found) for found in _TOKEN.finditer(text)]
    runs: list[list[FoundNumber]] = []
    for number in find_numbers(tokens, language, 0):
        found = FoundNumber(
            tokens[number.start].found.start(), tokens[number.end - 1].found.end(), number.text, number
        )
        if runs and runs[-1][-1].occurrence.end == number.start:
            runs[-1].append(found)
        else:
            runs.append([found])
    return runs


def _other_numbers(text: str, language: str) -> Iterator[Match]:
    for run in runs_of_numbers(text, language) if language in OTHER_LANGUAGES else []:
        if _reads_better_in_digits([number.occurrence for number in run]):
            yield Match(run[0].start, run[-1].end, "".join(number.digits for number in run))


def _reads_better_in_digits(run: list[Occurence]) -> bool:
    if any(number.is_ordinal for number in run):
        return False
    if len(run) > 1:
        return all(number.value < 10 for number in run) and sum(len(n.text) for n in run) >= _MIN_CODE_DIGITS
    (number,) = run
    is_idiom = number.value in (100, 1000) and number.end - number.start == 1  # "Pour cent", "mil gracias".
    return len(number.text) > 1 and number.value < 1e6 and not is_idiom
