"""This module decides which numbers are secrets, and of which kind, by their shape and their context."""

import re
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from stenopool_worker.redaction.context import Context, Cue
from stenopool_worker.redaction.recording_text import Finding, RecordingText
from stenopool_worker.redaction.spoken_numbers import SpokenNumber, is_grouped_like_card

_NUMERIC_KINDS = ("card", "account", "phone", "address", "id", "password", "birth_date", "number")
_MIN_CODE_DIGITS = 4
_MIN_PART_DIGITS = 3  # A shorter number is part of a longer one too often by chance.
_MIN_PHONE_DIGITS, _MIN_CARD_DIGITS = 7, 12
_ID_DIGITS = 9  # Social security numbers and many passports have this length.
_READ_BACK_SECONDS = 60
_SURE_OF_PHRASE = 0.75  # The mean probability of its words.


def find_numbers(
    recording: RecordingText, context: Context, numbers: Sequence[SpokenNumber], kinds: Collection[str]
) -> Iterator[Finding]:
    answered: set[Cue] = set()
    for number in numbers:
        cues = [cue for cue in context.cues_before(number.start) if cue.kind not in ("name", "email")]
        # An announcement such as "card number" applies to the next long number, and later is only a hint.
        announced = next((cue for cue in cues if cue.is_announcement), None)
        is_answer = bool(announced and announced.kind != "amount" and announced not in answered)
        has_plus = "+" in recording.text[max(number.start - 2, 0) : number.start]
        possible = _possible_kinds(number, cues, is_answer=is_answer, has_plus=has_plus)
        if announced and len(number.digits) >= _MIN_PHONE_DIGITS:
            answered.add(announced)
        if kind := next((kind for kind in possible if kind in kinds), None):
            yield Finding(kind, number.ranges)


def find_garbled_numbers(
    recording: RecordingText, context: Context, kinds: Collection[str]
) -> Iterator[Finding]:
    """Yield each unsure phrase with digits that follows a cue, since its nonsense may be the other digits."""
    for start, end in recording.phrase_ranges:
        cued = (cue.kind for cue in context.cues_before(start) if cue.kind in ("card", "account", "phone"))
        is_unsure = fmean(word.probability for word in recording.phrase_at(start).words) < _SURE_OF_PHRASE
        if is_unsure and len(re.findall(r"\d", recording.text[start:end])) > 1 and (kind := next(cued, None)):
            yield from (Finding(own, [(start, end)]) for own in (kind, "number") if own in kinds)


def find_repeated_numbers(
    recording: RecordingText, numbers: Sequence[SpokenNumber], taken: dict[int, str]
) -> Iterator[Finding]:
    """Yield each number that is a part of one that was found, as when the other party reads it back."""
    kinds = [taken.get(recording.words_in(n.start, n.start + 1).start) for n in numbers]
    wholes: dict[str, list[tuple[SpokenNumber, str]]] = {}
    for number, kind in zip(numbers, kinds, strict=True):
        digits = number.digits
        for piece in {digits[n : n + _MIN_PART_DIGITS] for n in range(len(digits))} if kind else ():
            wholes.setdefault(piece, []).append((number, kind or ""))
    for number in (number for number, kind in zip(numbers, kinds, strict=True) if not kind):
        if len(digits := number.digits) >= _MIN_PART_DIGITS:
            time = recording.word_at(number.start).start
            for whole, kind in wholes.get(digits[:_MIN_PART_DIGITS], []):
                is_near = abs(recording.word_at(whole.start).start - time) <= _READ_BACK_SECONDS
                if digits in whole.digits and (is_near or len(digits) >= _MIN_CODE_DIGITS):
                    yield Finding(kind, number.ranges)
                    break


def passes_luhn(digits: str) -> bool:
    """Say whether the last digit is the checksum that payment cards have."""
    values = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in values) % 10 == 0


def _possible_kinds(
    number: SpokenNumber, cues: Sequence[Cue], *, is_answer: bool, has_plus: bool
) -> list[str]:
    """Return the number's possible kinds, likeliest first. A job that redacts any of them removes it.

    The context only ever adds a kind, since people do not always answer what they were asked.
    """
    digits, by_cue = number.digits, _kinds_by_cue(cues, is_answer)
    if number.has_unit:
        return [*by_cue, "number"] if is_answer and len(digits) >= _MIN_CODE_DIGITS else []
    by_shape = _kinds_by_shape(number, has_plus)
    if is_answer and len(digits) + number.misheard >= _MIN_PART_DIGITS:
        return [*(["card"] if _is_valid_card(digits) else []), *by_cue, *by_shape, "number"]
    if by_shape:
        return [*(kind for kind in by_cue if kind in by_shape), *by_shape, *by_cue, "number"]
    longest = max(len(group.digits) for group in number.groups) if number.is_loose else len(digits)
    is_quantity = (cues and cues[0].kind == "amount") or all(group.is_quantity for group in number.groups)
    return [] if longest < _MIN_CODE_DIGITS or (is_quantity and not by_cue) else [*by_cue, "number"]


def _kinds_by_cue(cues: Sequence[Cue], is_answer: bool) -> list[str]:
    """Return the kind of the latest cue, and that of an announcement that no number has answered yet."""
    named = [cue.kind for cue in (*cues[:1], *[cue for cue in cues if cue.is_announcement][:is_answer])]
    if "ending" in named:  # "Last four" refers to whatever kind was mentioned before.
        named = [cue.kind for cue in cues] + ["card", "account"]
    return [kind for kind in named if kind in _NUMERIC_KINDS]


def _kinds_by_shape(number: SpokenNumber, has_plus: bool) -> list[str]:
    digits, length = number.digits, len(number.digits)
    if length < _MIN_PHONE_DIGITS or all(group.is_quantity for group in number.groups):
        return []
    if length < _MIN_CARD_DIGITS:
        kinds = ["phone", "account"] if has_plus or length in (7, 10, 11) else ["account", "phone"]
        kinds += ["id"] if length == _ID_DIGITS else []
        return ["card", *kinds] if is_grouped_like_card(number.groups) else kinds
    if has_plus or digits.startswith("00"):
        return ["phone", "account", "card"]
    # A misheard digit spoils the checksum, so 16 digits suffice. Other lengths may be several numbers.
    return ["card", "account"] if length == 16 or _is_valid_card(digits) else ["card", "account", "phone"]


def _is_valid_card(digits: str) -> bool:
    return 13 <= len(digits) <= 19 and digits[0] in "23456" and passes_luhn(digits)
