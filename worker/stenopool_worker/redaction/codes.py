"""This module finds identity numbers and passwords, which only a cue can tell from other speech."""

import re
from collections.abc import Iterator
from itertools import takewhile

from stenopool_worker.redaction import english
from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.recording_text import Finding, Range, RecordingText

_DIGIT = rf"\w*\d\w*|{'|'.join(english.NUMBER_WORDS)}"
_SYMBOL = (
    r"(?!I [a-z]{3})(?:(?:capital |lowercase |uppercase )?"
    rf"(?:[a-z](?:,? (?:as in|for|like) [a-z]\w+)?|{english.ALPHABET})"
    rf"|(?-i:[A-Z]{{2,6}})|{_DIGIT})(?![\w'’])"
)
_BETWEEN = rf"(?:[ ,./-]|\b(?:{'|'.join(english.FILLERS)})\b)+"
_CODE = re.compile(rf"(?<![\w'’]){_SYMBOL}(?:{_BETWEEN}{_SYMBOL})*", re.IGNORECASE)
_HAS_DIGIT = re.compile(rf"\b(?:{_DIGIT})\b", re.IGNORECASE)
_FEWEST_SYMBOLS = 4

# These words lead from "password" to the password itself, as in "the password for the router is".
_LEADS_TO_PASSWORD = re.compile(
    r"(?:['’]s|:|(?: [\w'’-]+){0,5}?,? (?:is|was|(?:should|would|will|to) be)| (?:to|as))\b[ ,.:]*"
    r"|:|, (?=\S*\d)| (?=\S*\d)",
    re.IGNORECASE,
)
_ASKS_FOR_PASSWORD = re.compile(r"(?: [\w'’-]+){0,5}(?:, [^.?!\n]{1,20})?\?|,? please\.")
_DECLINES = re.compile(r"\b(?:reset|forg[eo]t|change|lost|help)\w*\b[^.?!\n]{0,30}$", re.IGNORECASE)
_SENTENCE = re.compile(r".{1,150}?(?:(?<!\b\w)[.?!](?= |\n)|(?=\n))|.{1,150}")
_GOES_ON = re.compile(
    rf" (?:(?:{'|'.join(english.FILLERS)})\b[ ,.]*)*(?:{_SYMBOL}[ ,.-]+{_SYMBOL}|{_DIGIT}|with an? "
    r"|all (?:one|lower|upper)|capital|(?:exclamation|question|hash|dollar|underscore|star)\b)",
    re.IGNORECASE,
)
_PREAMBLE = english.FILLERS | {"my", "the", "password", "no", "problem", "of", "course"}


def find_ids(recording: RecordingText, context: Context) -> Iterator[Finding]:
    """Yield each run of letters and digits that follows a word such as "passport"."""
    for code in _CODE.finditer(recording.text):
        is_long = len(code[0]) > _FEWEST_SYMBOLS and _symbols(code[0]) >= _FEWEST_SYMBOLS
        if is_long and _HAS_DIGIT.search(code[0]) and context.latest_announcement(code.start()) == "id":
            yield Finding("id", [code.span()])


def _symbols(code: str) -> int:
    words = re.findall(r"\w+", code)
    return sum(1 if word.isalpha() and not word.isupper() else len(word) for word in words)


def find_passwords(recording: RecordingText, context: Context) -> Iterator[Finding]:
    """Yield the rest of a sentence after "the password is", and the answer to a question for a password."""
    text = recording.text
    for start, end in context.announcements("password"):
        asked = _ASKS_FOR_PASSWORD.match(text, end)
        if asked and not _DECLINES.search(text[max(start - 50, 0) : start]):
            places = recording.replies_to(asked.end() - 1)
        else:
            places = [lead.end()] if (lead := _LEADS_TO_PASSWORD.match(text, end)) else []
        yield from (
            Finding("password", [found]) for place in places if (found := _password(recording, place))
        )


def _password(recording: RecordingText, offset: int) -> Range | None:
    """Return the range from the first word that may be a password to the end of its spelling."""
    words = recording.words_after(offset)
    words = words[len(list(takewhile(lambda word: english.plain(word[0]) in _PREAMBLE, words))) :]
    if not words or english.plain(words[0][0]) in english.SAID_OF_PASSWORDS:
        return None
    end = start = words[0].start()
    while sentence := _SENTENCE.match(recording.text, end):
        end = sentence.end()
        if not _GOES_ON.match(recording.text, end):
            break
    return start, end
