"""This module finds street addresses, with the flat, the town and the postal code that follow them."""

import re
from collections.abc import Iterator
from itertools import takewhile

from stenopool_worker.redaction import english
from stenopool_worker.redaction.context import Context, has_cue
from stenopool_worker.redaction.recording_text import Finding, Range, RecordingText

_STREET_TYPE = re.compile(
    rf"\b(?:{'|'.join(english.STREET_TYPES | english.ORDINARY_STREET_TYPES)})\b", re.IGNORECASE
)
_NUMBER_WORD = "|".join(english.NUMBER_WORDS)
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)\b")
_WITHOUT_STREET_TYPE = re.compile(
    r"(?i:\bp\.? ?o\.? box\b|\bpost office box\b)"
    r"|\b[A-Z]{1,2}\d[A-Z\d]?,? ?\d ?[A-Z]{2}\b|\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b"  # British and Canadian codes.
    rf"|(?:(?<=address is )|(?<=\blive at ))(?<!mail address is )(?:\d{{1,6}}|{_NUMBER_WORD})\b"
    rf"|(?<=code is )(?:(?:[A-Z]|\d|{_NUMBER_WORD})\b[ ,.-]{{1,2}}){{4,7}}[A-Z]\b"
)
_PROPER_WORD = rf"(?!(?i:{'|'.join(english.COMMON)})\b)[A-Z][\w'’]+"
_HOUSE = rf"\b(?:{_PROPER_WORD} ){{1,3}}(?i:{'|'.join(english.HOUSE_TYPES)})\b"
_FLAT = (
    rf"(?i:\b(?:flat|apartment|apt\.?|unit|suite)(?: number)?(?:[ -](?:\d+[a-z]?|[a-z]|{_NUMBER_WORD})\b)+)"
)
_TO_STREET = r"[,.]? (?:(?i:on|in|at|off|and|that's|it's) )*"
_STREET = rf"(?:{_PROPER_WORD} ){{1,3}}(?i:{_STREET_TYPE.pattern})"
_NAMED_HOUSE = re.compile(rf"(?:{_FLAT}{_TO_STREET})?{_HOUSE}(?P<street>{_TO_STREET}{_STREET})?")
_BEFORE_STREET = re.compile(rf"(?:(?:{_FLAT}|{_HOUSE}){_TO_STREET})+$")
_ASKS_FOR_TOWN = re.compile(
    r"\b(?:town|city|village)(?: is that(?: in)?\?|(?:, please)?\?| is\b)", re.IGNORECASE
)
_MAX_STREET_WORDS, _MAX_TOWN_WORDS, _MAX_ASIDE_WORDS = 5, 4, 8
_MAX_PAUSE_SECONDS = 8
_POSTAL_CODE_DIGITS = 5


def find_addresses(recording: RecordingText, context: Context) -> Iterator[Finding]:
    for match in _STREET_TYPE.finditer(recording.text):
        if street := _street(recording, match, announced=context.suggests("address", match.start())):
            house = _house_before(recording.text, min(street)[0])
            yield Finding("address", [*house, *street, *_rest(recording, match.end())])
    for match in _NAMED_HOUSE.finditer(recording.text):
        if match["street"] or context.suggests("address", match.start()):
            yield Finding("address", [match.span(), *_rest(recording, match.end())])
    for match in _ASKS_FOR_TOWN.finditer(recording.text):
        places = recording.replies_to(match.end() - 1) if match[0].endswith("?") else [match.end()]
        for place in places if context.suggests("address", match.start()) else []:
            yield Finding("address", list(_rest(recording, place)))
    for match in _WITHOUT_STREET_TYPE.finditer(recording.text):
        yield Finding("address", [match.span(), *_rest(recording, match.end())])


def _house_before(text: str, street: int) -> list[Range]:
    """Return the flat and the name of the house that come before the street at this offset."""
    found = _BEFORE_STREET.search(text, max(street - 80, 0), street)
    return [(found.start(), found.end() - 1)] if found else []


def _street(recording: RecordingText, street_type: re.Match[str], *, announced: bool) -> list[Range]:
    """Return the house number and the street. The number may be missing only after a cue like "address"."""
    is_proper = street_type[0][0].isupper()
    if street_type[0].lower() in english.ORDINARY_STREET_TYPES and not (is_proper or announced):
        return []
    before = recording.words_before(street_type.start())

    def may_name_street(token: re.Match[str]) -> bool:
        is_capitalised = is_proper and token[0][0].isupper() and not _is_digits(token)
        return is_capitalised or _may_name_place(token) or bool(_ORDINAL.match(recording.text, token.start()))

    name = list(takewhile(may_name_street, before[:_MAX_STREET_WORDS]))
    run = takewhile(
        lambda token: _is_digits(token) or _is_filler(token) or len(token[0]) == 1, before[len(name) :]
    )
    house = list(filter(_is_digits, run))
    is_long = len(house) > 1 or any(token[0].isdecimal() and len(token[0]) > 1 for token in house)
    if name and house and (is_proper or announced or is_long):  # Not "a two lane highway".
        return [(name[-1].start(), street_type.end()), *(token.span() for token in house)]
    if is_long and is_proper:  # The street's name is a number too, or follows its type.
        return [street_type.span(), *(token.span() for token in house)]
    name = list(takewhile(lambda token: token[0][0].isupper(), name))
    return [(name[-1].start(), street_type.end())] if name and announced and is_proper else []


def _rest(recording: RecordingText, offset: int) -> Iterator[Range]:
    """Yield the words after a street that go on with the address, up to the end of its postal code."""
    tokens, digits = recording.words_after(offset), 0
    linking: list[Range] = []
    for number, token in enumerate(tokens):
        word = english.plain(token[0])
        is_digits = _is_digits(token)
        is_past_code = digits >= _POSTAL_CODE_DIGITS and not is_digits
        if is_past_code or recording.pause_between(offset, token.start()) > _MAX_PAUSE_SECONDS:
            return
        if _is_filler(token) or word in english.BEFORE_TOWN:
            linking += [token.span()] if word in english.BEFORE_TOWN else []
            continue
        is_attached = token.start() == offset
        is_place = _may_name_place(token) and (token[0][0].isupper() or _leads_to_code(tokens[number:]))
        if not (is_digits or is_attached or is_place or word in english.ADDRESS_PARTS):
            if not _resumes_with_town(tokens[number + 1 :]):
                return
            linking = []
            continue
        digits = (digits + (len(word) if word.isdecimal() else 1)) if is_digits else 0
        offset = token.end()
        yield from [*linking, token.span()]
        linking = []


def _resumes_with_town(tokens: list[re.Match[str]]) -> bool:
    """Say whether a town and its postal code come soon, after an aside or a listener's misheard word."""
    said = [token for token in tokens if not _is_filler(token)]
    return any(
        token[0][0].isupper() and _may_name_place(token) and _leads_to_code(said[number:])
        for number, token in enumerate(said[:_MAX_ASIDE_WORDS])
    )


def _leads_to_code(tokens: list[re.Match[str]]) -> bool:
    town = list(takewhile(_may_name_place, tokens[:_MAX_TOWN_WORDS]))
    code = list(takewhile(_is_digits, tokens[len(town) :]))
    return sum(len(token[0]) if token[0].isdecimal() else 1 for token in code) >= _POSTAL_CODE_DIGITS


def _may_name_place(token: re.Match[str]) -> bool:
    word = english.plain(token[0])
    return not _is_digits(token) and (word not in english.COMMON or word == "first") and not has_cue(word)


def _is_digits(token: re.Match[str]) -> bool:
    return token[0].isdecimal() or token[0].lower() in english.NUMBER_WORDS


def _is_filler(token: re.Match[str]) -> bool:
    return english.plain(token[0]) in english.FILLERS
