"""This module leaves out fillers and stutters, and mends the capitals and the punctuation around them.

A repeat counts as a stutter only if all its words are on a list of small grammatical words. So a name, a
number and a repeat that means something, such as "had had" or "very very", are never touched.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from stenopool.pipeline.results import TimedWord
from stenopool.segments import ends_sentence


@dataclass(frozen=True)
class _Rules:
    """Each field is a regular expression for one whole word in lower case."""

    filler: str
    never_doubled: str = ""
    # These may end one clause and begin the next, as in "I told you you could", so a repeat of one is a
    # stutter only where a clause begins.
    clause_opener: str = ""
    conjunction: str = ""
    in_repeated_phrase: str = ""  # These are stutters only as part of a phrase, as in "I just I just".


_RULES = {
    "en": _Rules(
        filler="u+h+m*|u+m+|erm?",
        never_doubled="i|an?|the|and|but|or|if|we|they|she|my|your|our|their|what|how|when|because"
        "|(?:i|you|he|she|it|we|they|that|there|what)'(?:m|s|re|ve|ll|d)|(?:do|does|did|is|was|ca)n't",
        clause_opener="it|you|he|this|to|in|on|at|of|for|with|is|are|was|do|did|does|have|has|can|would|any",
        conjunction="and|but|or|so|if|because|when",
        in_repeated_phrase="just|like|think|been|about|all|not|never|am|were|had|be",
    ),
    "de": _Rules("ä+h+m*|ö+h+m*|ehm", "ich|wir|du|er|wenn|weil|dass|aber"),
    "es": _Rules("e+h+m*|em+", "yo|el|y|en|un|pero"),
    "fr": _Rules("e+u+h+|heu", "je|tu|il|ils|on|et|de|c'est|j'ai"),
    "it": _Rules("e+h+m+|uhm"),
    "nl": _Rules("[eu]+h+m*"),
}
_PARTS = re.compile(r"(?P<opening>\W*)(?P<bare>.*?)(?P<closing>\W*)", re.DOTALL)
_SECOND_HALF_OF_ANSWER = "huh|hum|oh|hmm?"  # "Uh huh" and "uh oh" say something.
_MAX_REPEATED_WORDS = 3
_MAX_STUTTER_PAUSE_SECONDS = 1.0


def without_disfluencies(words: Sequence[TimedWord], language: str) -> list[TimedWord]:
    rules = _RULES.get(language)
    return _without_stutters(_without_fillers(words, rules), rules) if rules else list(words)


def _without_fillers(words: Sequence[TimedWord], rules: _Rules) -> list[TimedWord]:
    kept: list[TimedWord] = []
    dropped: list[TimedWord] = []
    for position, word in enumerate(words):
        if not _is_filler(word, words[position + 1 : position + 2], rules):
            starts_sentence = not kept or ends_sentence(kept[-1].text)
            kept.append(_in_place_of(dropped[0], word) if dropped and starts_sentence else word)
            dropped = []
            continue
        dropped.append(word)
        if kept and not ends_sentence(kept[-1].text):
            kept[-1] = _with_closing_of(word, kept[-1], rules)
    return kept


def _is_filler(word: TimedWord, following: Sequence[TimedWord], rules: _Rules) -> bool:
    opening, bare, closing = _parts(word)
    if not _is(word, rules.filler) or bare.isupper():  # "ER" is a part of a hospital.
        return False
    is_tag = bare.lower() == "eh" and bool({"?", "!"} & set(closing))
    is_half = not closing and any(_is(other, _SECOND_HALF_OF_ANSWER) for other in following)
    # A quotation mark or a bracket would lose its partner.
    return not (is_tag or is_half or opening.strip() or closing.strip(" ,.…?!;:-–—"))


def _with_closing_of(filler: TimedWord, before: TimedWord, rules: _Rules) -> TimedWord:
    """Give a word the stop of the filler after it, or take the comma that only set that filler apart."""
    closing = _parts(filler)[2]
    if ends_sentence(closing):
        return replace(before, text=before.text.rstrip(",;:") + closing)
    is_set_apart = closing == "," and (_is_small(before, rules) or _is(before, rules.in_repeated_phrase))
    return replace(before, text=before.text.removesuffix(",")) if is_set_apart else before


def _without_stutters(words: list[TimedWord], rules: _Rules) -> list[TimedWord]:
    position = 0
    while position < len(words):
        if count := _stuttered_words(words, position, rules):
            first, kept = words[position], words[position + count]
            # The kept word covers the time of the stutter, so that whatever silences it silences both.
            words[position : position + count + 1] = [replace(_in_place_of(first, kept), start=first.start)]
        else:
            position += 1
    return words


def _stuttered_words(words: list[TimedWord], position: int, rules: _Rules) -> int:
    """Return how many words from this position on are a false start of those that follow them."""
    key = _key(words[position])
    for count in range(1, min(_MAX_REPEATED_WORDS, (len(words) - position) // 2) + 1):
        if not _key(words[position + count]).startswith(key):
            continue
        first, second = words[position : position + count], words[position + count : position + 2 * count]
        if second[0].start - first[-1].end > _MAX_STUTTER_PAUSE_SECONDS:
            continue
        if count == 1 and _is_broken_off(first[0], second[0]):
            return 1
        if list(map(_key, first)) != list(map(_key, second)) or _parts(second[0])[0].strip():
            continue
        if (
            _is_stuttered_word(words, position, rules)
            if count == 1
            else _is_false_start(first, second, rules)
        ):
            return count
    return 0


def _is_broken_off(fragment: TimedWord, word: TimedWord) -> bool:
    """Say whether this is like "th- the". "Six- sixty" is too, but "six- six" is two digits."""
    key = _key(fragment)
    return _parts(fragment)[2] == "-" and key.isalpha() and _key(word).startswith(key) and _key(word) != key


def _is_stuttered_word(words: list[TimedWord], position: int, rules: _Rules) -> bool:
    first, second = words[position : position + 2]
    before, after = words[max(position - 1, 0) : position], words[position + 2 : position + 3]
    if _parts(first)[2] not in ("", ",", "-") or ends_sentence(second.text) or not _is_plain(second):
        return False
    if len(_key(first)) == 1 and any(_is(other, "[b-hj-z]") for other in before + after):
        return False  # A word is being spelled out.
    if _key(first) == "i" and any(_parts(other)[1] == "A" for other in before):
        return False
    opens_clause = all(_parts(word)[2] or _is(word, rules.conjunction) for word in before)
    return _is(first, rules.never_doubled) or (opens_clause and _is(first, rules.clause_opener))


def _is_false_start(first: list[TimedWord], second: list[TimedWord], rules: _Rules) -> bool:
    """Say whether a repeated phrase is a stutter. "I do, I do" and "on and on and on" are not."""
    return _is_small(first[0], rules) and all(
        (_is_small(word, rules) or _is(word, rules.in_repeated_phrase))
        and not (_parts(word)[2] or _is(word, "and|or"))
        and (word is first[0] or _is_plain(word))
        for word in first + second
    )


def _in_place_of(dropped: TimedWord, word: TimedWord) -> TimedWord:
    """Give a word the capital and the opening marks of the word that was dropped before it."""
    (opening, old, _), (own_opening, bare, closing) = _parts(dropped), _parts(word)
    if old[:1].isupper() and bare.islower():
        bare = bare[0].upper() + bare[1:]
    return replace(word, text=opening + own_opening.lstrip() + bare + closing)


def _is_plain(word: TimedWord) -> bool:
    """Say whether a word has no capital that could make it a name or a spelled letter."""
    return _parts(word)[1].islower() or _is(word, "i(?:'.+)?")


def _is_small(word: TimedWord, rules: _Rules) -> bool:
    return _is(word, rules.never_doubled) or _is(word, rules.clause_opener)


def _is(word: TimedWord, pattern: str) -> bool:
    return _matches(pattern, _key(word))


def _key(word: TimedWord) -> str:
    return _split(word.text)[3]


def _parts(word: TimedWord) -> tuple[str, ...]:
    """Return the marks before a word with its space, the word itself, and the marks after it."""
    return _split(word.text)[:3]


# A GPU gives thousands of words a second, and each is looked at a dozen times.
@lru_cache(maxsize=2**15)
def _split(text: str) -> tuple[str, ...]:
    found = _PARTS.fullmatch(text)
    assert found
    return *found.groups(), found["bare"].lower().replace("’", "'")


@lru_cache(maxsize=2**15)
def _matches(pattern: str, key: str) -> bool:
    return bool(pattern and re.fullmatch(pattern, key))
