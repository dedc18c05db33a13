"""This module joins the parts of a long number between which the speaker says something else."""

from collections.abc import Iterator, Sequence

from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.recording_text import RecordingText
from stenopool_worker.redaction.spoken_numbers import SpokenNumber, is_grouped_like_card

_FULL_DIGITS = {"card": 16, "phone": 10, "account": 8, "id": 9}
_FEWEST_CARD_DIGITS = 12
_FEWEST_PART_DIGITS, _FEWEST_UNANNOUNCED_PART_DIGITS = 2, 3
_MAX_ASIDE_SECONDS = 30


def joined_across_asides(
    recording: RecordingText, context: Context, numbers: Sequence[SpokenNumber]
) -> Iterator[SpokenNumber]:
    """Yield the numbers. Those that complete an announced one, or add up to a card's length, are joined."""
    joined: set[int] = set()
    for first, number in enumerate(numbers):
        if first in joined:
            continue
        kind = context.latest_announcement(number.start)
        places = _parts(
            recording, context, numbers, first, _FULL_DIGITS.get(kind or "", _FULL_DIGITS["card"])
        )
        parts = [numbers[place] for place in places]
        if len(parts) > 1 and (kind in _FULL_DIGITS or _may_be_card(parts)):
            joined.update(places)
            groups = [group for part in parts for group in part.groups]
            yield SpokenNumber(groups, [found for part in parts for found in part.ranges])
        else:
            yield number


def _parts(
    recording: RecordingText, context: Context, numbers: Sequence[SpokenNumber], first: int, full: int
) -> list[int]:
    """Return the places of this number and of those that follow it, until they have `full` digits."""
    if not _may_be_part(numbers[first]):
        return []
    places, digits, kind = [first], numbers[first].digits, context.latest_announcement(numbers[first].start)
    for place in range(first + 1, len(numbers)):
        number, end = numbers[place], numbers[places[-1]].groups[-1].end
        is_near = 0 <= recording.pause_between(end, number.start) <= _MAX_ASIDE_SECONDS
        is_same_voice = recording.phrase_at(end - 1).channel == recording.phrase_at(number.start).channel
        is_same_topic = context.latest_announcement(number.start) in (kind, None)
        if len(digits) >= full or not (is_near and is_same_voice and is_same_topic):
            break
        if _may_be_part(number):
            places.append(place)
            digits += "" if number.digits in digits else number.digits  # A part may be said twice.
    return places


def _may_be_part(number: SpokenNumber) -> bool:
    return len(number.digits) >= _FEWEST_PART_DIGITS and not number.has_unit


def _may_be_card(parts: Sequence[SpokenNumber]) -> bool:
    lengths = [len(part.digits) for part in parts]
    quantities = sum(all(group.is_quantity for group in part.groups) for part in parts)
    # A short first number may be unrelated, so it does not count towards the length.
    is_long = sum(lengths[lengths[0] < _FEWEST_UNANNOUNCED_PART_DIGITS :]) >= _FEWEST_CARD_DIGITS
    is_long |= is_grouped_like_card([group for part in parts for group in part.groups])
    is_split = max(lengths) < _FULL_DIGITS["phone"] or sum(lengths) == _FULL_DIGITS["card"]
    return is_long and is_split and 2 * quantities <= len(parts)
