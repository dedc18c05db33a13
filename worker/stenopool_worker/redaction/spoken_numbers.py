"""This module reads numbers as they are spoken: in words, in digits or in both, and in several parts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from stenopool_worker.redaction import english
from stenopool_worker.redaction.context import has_cue
from stenopool_worker.redaction.recording_text import WORD, Range, RecordingText

_MAX_FILLERS = 8
_MAX_OTHER_WORDS = 3  # The most non-filler words between two groups of three or more digits in one number.
_MIN_CODE_DIGITS, _MAX_MEASURE_DIGITS = 4, 7
_SENTENCE_BREAK = re.compile(r"[.?!] |[$£€+]")
_UNIT = re.compile(
    r"%|(?:st|nd|rd|th|s)\b| ?(?:[ap]\.?m\b(?! I)|o'clock)|[ -](?:percent|dollar|buck|cent|euro|pound|"
    r"yen|rupee|year|month|week|day|hour|minute|mile|(?:kilo)?met(?:er|re)|feet|degree|people)s?\b",
    re.IGNORECASE,
)
_WRITTEN_QUANTITY = re.compile(r"\d{1,3}(,\d{3}){1,2}(\.\d+)?|\d{1,4}[.:]\d{1,2}")
_YEAR = r"(?:1[5-9]|20)\d\d"
_DATE_OR_YEARS = re.compile(rf"(?:\d\d?(?:[/.-]\d\d?[/.-]|,? ))?{_YEAR}(?:[-–, ]+{_YEAR})*")
_SPOKEN_TIME = re.compile(r"(?:ten|eleven|twelve) (?:(?:twen|thir|for|fif)ty(?: five)?|fifteen|ten)")
_CODE_LETTERS = re.compile(r"[A-Za-z]{1,4}|(?:[ ,.-]+[A-Za-z]\b(?: as in \w+)?)+[ ,.-]+")
_YEAR_OR_ROUND = re.compile(rf"{_YEAR}|[1-9]\d?00+")


@dataclass(frozen=True)
class Group:
    """A group holds digits that are spoken in one go."""

    start: int
    end: int
    digits: str
    is_quantity: bool  # True if the group looks like a year, a time or a sum rather than a code.
    has_unit: bool


@dataclass
class SpokenNumber:
    groups: list[Group]
    ranges: list[Range] = field(default_factory=list)  # The groups, and words that may be misheard digits.
    misheard: int = 0  # The words beside its groups that sound like digits, as "for" does in "for six six".
    is_loose: bool = False  # True if words other than fillers stand between the groups.

    @property
    def digits(self) -> str:
        return "".join(group.digits for group in self.groups)

    @property
    def has_unit(self) -> bool:
        return self.groups[0].has_unit

    @property
    def start(self) -> int:
        return self.groups[0].start


def is_grouped_like_card(groups: Sequence[Group]) -> bool:
    """Say whether more digits follow two groups of four, as in a card of which the model missed some."""
    lengths = [len(group.digits) for group in groups]
    return len(lengths) > 2 and lengths[:2] == [4, 4] and not groups[0].digits.startswith("0")


def spoken_numbers(recording: RecordingText) -> Iterator[SpokenNumber]:
    """Yield every number, apart from sums with a currency's sign."""
    number: SpokenNumber | None = None
    for group in _groups(recording.text):
        between = recording.text[number.groups[-1].end : group.start] if number else "\n"
        may_join = number and not (number.has_unit or group.has_unit)
        others = _words_to_bridge(number.groups[-1], between, group) if number and may_join else None
        if number and may_join and _CODE_LETTERS.fullmatch(between) and not between.islower():
            number.ranges.append((number.groups[-1].end, group.start))
            number.groups.append(group)
        elif number and others is not None:
            if len(others) == 1:  # A lone word among digits is probably one of them.
                offset = number.groups[-1].end
                number.ranges.append((offset + others[0].start(), offset + others[0].end()))
            number.is_loose |= bool(others) or " and " in between
            number.groups.append(group)
        else:
            if number:
                yield number
            number = SpokenNumber([group])
        number.ranges.append(own := _with_homophones(recording, group))
        number.misheard += (own[0] < group.start) + (own[1] > group.end)
    if number:
        yield number


def _words_to_bridge(left: Group, between: str, right: Group) -> list[re.Match[str]] | None:
    """Return the non-filler words between two groups, or None if the groups are separate numbers."""
    if len(between) > 100 or re.search(r"[\n\d+]", between) or has_cue(between):
        return None
    words = list(WORD.finditer(between))
    others = [word for word in words if english.plain(word[0]) not in english.FILLERS]
    shorter, longer = sorted(len(group.digits) for group in (left, right))
    is_misheard = len(words) == 1 and (longer >= 3 or english.plain(words[0][0]) in english.HOMOPHONES)
    most = _MAX_OTHER_WORDS if shorter >= 3 else int(is_misheard)
    if right.digits == left.digits or (shorter < 4 and (left.is_quantity or right.is_quantity)):
        # The number is being read back or compared, so the two are rarely parts of one.
        most = min(most, int(len(words) == 1 and right.digits == left.digits))
    return others if len(others) <= most and len(words) <= _MAX_FILLERS else None


def _with_homophones(recording: RecordingText, group: Group) -> Range:
    """Extend spelled-out digits over an adjacent "for" or "to", which may be a misheard digit."""
    text, start, end = recording.text, group.start, group.end
    for word in recording.words_before(start, 12)[:1] if text[start].isalpha() else []:
        start = word.start() if word[0].lower() in english.HOMOPHONES else start
    for word in recording.words_after(end, 12)[:1] if text[end - 1].isalpha() else []:
        end = word.end() if word[0].lower() in english.HOMOPHONES and text[end : word.start()] == " " else end
    return start, end


def _groups(text: str) -> Iterator[Group]:
    run: list[re.Match[str]] = []
    for token in WORD.finditer(text):
        word = token[0].lower()
        is_number = word.isdecimal() or word in english.NUMBER_WORDS
        is_joint = word == "and" and bool(run) and run[-1][0].lower() in english.SCALES
        if run and (
            not (is_number or is_joint) or _SENTENCE_BREAK.search(text, run[-1].end(), token.start())
        ):
            yield from _group(text, run[:-1] if run[-1][0].lower() == "and" else run)
            run = []
        if is_number or (is_joint and run):
            run.append(token)


def _group(text: str, run: Sequence[re.Match[str]]) -> Iterator[Group]:
    words, start, end = [token[0].lower() for token in run], run[0].start(), run[-1].end()
    if not (digits := _digits(words)):
        return
    has_scale = bool(english.SCALES.keys() & words)
    is_sum = has_scale and (len(digits) <= _MAX_MEASURE_DIGITS or digits.endswith("000"))
    is_written = bool(_WRITTEN_QUANTITY.fullmatch(text, start, end))
    may_measure = is_sum or is_written or (len(digits) <= _MAX_MEASURE_DIGITS and "-" not in text[start:end])
    if may_measure and text[start - 1] in "$£€":
        return
    is_usual = (
        _DATE_OR_YEARS.fullmatch(text, start, end)
        or _SPOKEN_TIME.fullmatch(" ".join(words))
        or (len(words) <= 3 and _YEAR_OR_ROUND.fullmatch(digits))
        or set(words) == {"oh"}
    )
    has_unit = (may_measure or len(digits) < _MIN_CODE_DIGITS) and _UNIT.match(text, end)
    yield Group(start, end, digits, bool(is_sum or is_written or is_usual), bool(has_unit))


def _digits(words: Sequence[str]) -> str:
    """Return the digits that the words stand for. "Twenty one" is 21, but "eight hundred five" is 8005."""
    digits, open_zeros, repeat = "", 0, 1
    for before, word in zip(["", *words], words, strict=False):
        if word in english.REPEATS:
            repeat = english.REPEATS[word]
        elif word in english.SCALES:
            digits, open_zeros = (digits or "1") + english.SCALES[word], len(english.SCALES[word])
        elif word != "and":
            own = english.DIGITS.get(word) or english.TEENS.get(word) or english.TENS.get(word) or word
            fits = word.isalpha() and own != "0" and repeat == 1 and len(own) <= open_zeros
            fills = fits and not (before == "hundred" and len(own) == 1)
            digits = (digits[: -len(own)] if fills else digits) + own * repeat
            open_zeros, repeat = int(word in english.TENS), 1
    return digits
