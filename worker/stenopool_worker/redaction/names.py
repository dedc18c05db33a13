"""This module finds people's names: those that are tagged, introduced or spelled, and each repeat of one."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from stenopool.text.matching import LoosePhraseMatcher
from stenopool_worker.redaction import english
from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.recording_text import WORD, Finding, Range, RecordingText

_INTRODUCTION = re.compile(
    r"\b(?i:(?:my|his|her) (?:first |last |full |middle |maiden |family |sur)?name"
    r"(?: is|['’]s)[,.]?(?: (?:u[hm]|it.s),?)*)"
    r"|(?P<title>\b(?:Mr|Mrs|Ms|Miss|Mister|Dr)\b)"
)
_LETTER = re.compile(
    rf"(?<![\w'’])(?P<twice>double[ -])?(?:(?P<letter>[a-z])(?![\w'’])(?:,? (?:as in|for|like) \w+)?"
    rf"|(?P<code>{english.ALPHABET})\b)",
    re.IGNORECASE,
)
_BETWEEN_LETTERS = re.compile(rf"(?:[ ,.-]|\b(?:{'|'.join(english.BACKCHANNELS)}|got it)\b)*", re.IGNORECASE)
_SAID_AND_SPELLED = re.compile(r"\b([A-Z]\w+)[,.]? (?i:(?:that.s |it.s )?spel(?:led|t)),? $")
# A model may run spelled letters together into a word in capitals, and mishear the first few.
_SPELLED_AS_WORD = re.compile(r"\b(?i:spel(?:l|led|t|ling))(?:\W+\w+){0,4}?\W+(?!OK\b)([A-Z]{2,})\b")
_MIN_LETTERS, _MIN_ANNOUNCED_LETTERS = 4, 3  # "U.S.A." is no name.
_MAX_NAME_WORDS = 3


def find_names(
    recording: RecordingText,
    context: Context,
    tagged: Iterable[Range],
    is_ordinary_word: Callable[[str], bool],
) -> Iterator[Finding]:
    """Yield the names. `tagged` has those that the entity model found."""
    text = recording.text
    ranges = [*tagged, *_introduced(recording), *(match.span(1) for match in _SPELLED_AS_WORD.finditer(text))]
    names = {text[start:end] for start, end in ranges}
    for letters, spelled in _spelled(recording, context):
        if said := _SAID_AND_SPELLED.search(text, max(letters[0][0] - 60, 0), letters[0][0]):
            ranges += [said.span(1)] if english.plain(said[1]) not in english.COMMON else []
            names.add(said[1])
        yield Finding("name", letters)
        names.add(spelled)
    yield from (Finding("name", [found]) for found in ranges)
    parts = {re.sub("['’]s$", "", part) for name in names for part in WORD.findall(name)}
    parts = {p for p in parts if len(p) > 1 and p[0].isalpha() and english.plain(p) not in english.COMMON}
    for start, end, name in LoosePhraseMatcher(parts | {name for name in names if " " in name}).find(text):
        # Where people are called Bill and Justin, "pay a bill" and "just in" still stay.
        found = text[start:end]
        if not (found.islower() and (is_ordinary_word(found) or found.count(" ") > name.count(" "))):
            yield Finding("name", [(start, end)])


def _introduced(recording: RecordingText) -> Iterator[Range]:
    """Yield what follows "my name is" or a title, since the model misses rare and lower-case names."""
    for match in _INTRODUCTION.finditer(recording.text):
        following = recording.words_after(match.end())[:_MAX_NAME_WORDS]
        words = list(takewhile(lambda token: english.plain(token[0]) not in english.COMMON, following))
        if words and (words[0][0][0].isupper() or not match["title"]):
            name = words[:1]
            for word in words[1:]:
                if word[0].islower() != name[0][0].islower() or word.start() - name[-1].end() > 1:
                    break
                name.append(word)
            yield name[0].start(), name[-1].end()


def _spelled(recording: RecordingText, context: Context) -> Iterator[tuple[list[Range], str]]:
    """Yield the letters of each word that is spelled out, with the word."""
    runs: list[list[re.Match[str]]] = []
    for letter in _LETTER.finditer(recording.text):
        if runs and _BETWEEN_LETTERS.fullmatch(recording.text, runs[-1][-1].end(), letter.start()):
            runs[-1].append(letter)
        else:
            runs.append([letter])
    for run in runs:
        word = "".join((m["letter"] or m["code"][0]) * (2 if m["twice"] else 1) for m in run)
        is_plainly_spelled = recording.text[run[0].end()] == "-" or " as in " in run[0][0]
        is_announced = context.suggests("name", run[0].start())
        fewest = _MIN_ANNOUNCED_LETTERS - is_plainly_spelled if is_announced else _MIN_LETTERS
        if len(word) >= fewest and len(set(word.lower())) > 1:
            yield [letter.span() for letter in run], word
