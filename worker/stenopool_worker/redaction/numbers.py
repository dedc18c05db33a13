"""This module decides which numbers are secrets, and of which kind, by their shape and their context."""

from collections.abc import Collection, Iterator, Sequence

from stenopool_worker.redaction.context import Context, Cue
from stenopool_worker.redaction.recording_text import Finding, RecordingText
from stenopool_worker.redaction.spoken_numbers import SpokenNumber

_NUMERIC_KINDS = ("card", "account", "phone", "address", "number")
_MIN_CODE_DIGITS = 4
_MIN_PART_DIGITS = 3  # A shorter number is part of a longer one too often by chance.
_MIN_PHONE_DIGITS, _MIN_CARD_DIGITS = 7, 12
_READ_BACK_SECONDS = 60


def find_numbers(
    recording: RecordingText, context: Context, numbers: Sequence[SpokenNumber], kinds: Collection[str]
) -> Iterator[Finding]:
    answered: set[Cue] = set()
    for number in numbers:
        cues = [cue for cue in context.cues_before(number.start) if cue.kind not in ("name", "email")]
        announced = next((cue for cue in cues if cue.is_announcement), None)
        # An announcement is about the next number. After that it only makes its kind likely.
        is_answer = announced is not None and announced not in answered
        cue = announced if is_answer and announced and announced.kind != "amount" else next(iter(cues), None)
        has_plus = "+" in recording.text[max(number.start - 2, 0) : number.start]
        possible = _possible_kinds(number, cue, is_answer=is_answer and cue == announced, has_plus=has_plus)
        if announced and len(number.digits) >= _MIN_PHONE_DIGITS:
            answered.add(announced)
        if kind := next((kind for kind in possible if kind in kinds), None):
            yield Finding(kind, number.ranges)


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


def _possible_kinds(number: SpokenNumber, cue: Cue | None, *, is_answer: bool, has_plus: bool) -> list[str]:
    """Return the kinds that the number may be, the likeliest first. A job removes it if it names any."""
    digits, by_shape = number.digits, _kinds_by_shape(number, has_plus)
    by_cue = [cue.kind] if cue and cue.kind in _NUMERIC_KINDS else []
    if is_answer and by_cue and len(digits) >= _MIN_PART_DIGITS:
        is_card = "card" in by_shape and passes_luhn(digits) and len(digits) <= 19
        # One misheard digit spoils the checksum, so a card's usual length is enough.
        maybe_card = ["card"] if len(digits) in (15, 16) else []
        return ["card", *by_cue, "number"] if is_card else [*by_cue, *maybe_card, "number"]
    if by_shape:
        return [*(kind for kind in by_cue if kind in by_shape), *by_shape, *by_cue, "number"]
    longest = max(len(group.digits) for group in number.groups) if number.is_loose else len(digits)
    if longest < _MIN_CODE_DIGITS or (not by_cue and all(group.is_quantity for group in number.groups)):
        return []
    return [*by_cue, "number"]


def _kinds_by_shape(number: SpokenNumber, has_plus: bool) -> list[str]:
    length = len(number.digits)
    is_quantities = all(group.is_quantity for group in number.groups) and (
        number.is_loose or len(number.groups) == 1
    )
    if length < _MIN_PHONE_DIGITS or is_quantities:
        return []
    if length <= 15 and (has_plus or number.digits.startswith("00")):
        return ["phone", "account"]
    if length >= _MIN_CARD_DIGITS:
        # In mixed audio, a number that is read back group by group has twice its length.
        return ["card", "account", *(["phone"] if length in (12, 14, 20, 22) else [])]
    return ["phone", "account"] if length in (7, 10, 11) else ["account", "phone"]
