"""This module finds the numbers that are spelled out in English text, and writes them as people do.

A run of number words that could mean several things, such as "fifteen twenty minutes", stays as it is.
"""

import re
from collections.abc import Iterator

from text_to_num import alpha2digit

from stenopool.text.matching import Match

_DIGIT = "(?:zero|one|two|three|four|five|six|seven|eight|nine)"
_TEN_OR_MORE = "(?:ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|"
_TEN_OR_MORE += "(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
_SCALE = "(?:hundred|thousand|million|billion)"
_ORDINAL = "(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th|[a-z]+(?:teen|tie)th)"
_REPEATED = rf"(double|triple)[ -]({_DIGIT}|oh)\b"
_WORD = rf"(?:{_SCALE} and(?= (?:{_DIGIT}|{_TEN_OR_MORE}|{_ORDINAL})\b)|{_DIGIT}|{_TEN_OR_MORE}|{_SCALE})"
_WORD = rf"(?:{_WORD}|{_REPEATED})\b"
# "Oh" and "a" are far more often ordinary words, so they begin a number only before these.
_OPENING = rf"a (?={_SCALE})|oh (?=(?:{_DIGIT}|oh) (?:{_DIGIT}|oh|double|triple)\b|{_REPEATED})"
_NUMBER = re.compile(
    rf"(?<![\w'’])(?P<run>(?:{_OPENING})*{_WORD}(?:[ -](?:{_WORD}|oh\b|point(?= (?:{_DIGIT}|oh)\b)))*"
    rf"(?:[ -]{_ORDINAL})?|{_ORDINAL})"
    rf"(?: (?P<unit>per ?cent|dollars?|euros?)"
    rf"(?: and (?P<cents>{_TEN_OR_MORE}(?:[ -]{_DIGIT})?|{_DIGIT}) cents?)?)?(?![\w'’])",
    re.IGNORECASE,
)
_WITH_UNIT = {"per": "{}%", "dol": "${}", "eur": "€{}"}
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_HALF_OF_DAY = re.compile(r" (?:[AP]M\b|[ap]\.m\b|pm\b)")
_BEFORE_TIME = re.compile(r"\b(?:at|until|till) $", re.IGNORECASE)
_NAME_OR_PLURAL = re.compile(r" (?:[A-Z][a-z]|[a-z]{2,}[^\Wisu]s\b|people\b)")
_LARGER_NUMBER = re.compile(rf" (?:to|or|out of) (?:{_TEN_OR_MORE}|{_DIGIT} percent)\b(?!.{{0,7}} {_SCALE})")
_SMALLER_NUMBER = re.compile(rf"\b{_DIGIT} (?:to|or) $", re.IGNORECASE)
_PLURAL_NUMBER = re.compile(
    rf"[ -](?:(?:twen|thir|for|fif|six|seven|eigh|nine)ties|(?:{_SCALE}|{_ORDINAL})s)\b"
)
_CONTEXT_CHARACTERS = 40


def find_english_numbers(text: str) -> Iterator[Match]:
    """Yield the range of each number that is better written in digits, with that writing."""
    for found in _NUMBER.finditer(text):
        start, end = found.span()
        before, after = (
            text[max(start - _CONTEXT_CHARACTERS, 0) : start],
            text[end : end + _CONTEXT_CHARACTERS],
        )
        run, unit = found["run"].lower().replace("-", " "), (found["unit"] or "").lower()
        if _is_unclear(run, before, after) or not (written := _written(run, before, after, bool(unit))):
            continue
        if found["cents"]:
            written += "." + alpha2digit(found["cents"].lower(), "en", 0).zfill(2)
        yield Match(start, end, _WITH_UNIT[unit[:3]].format(written) if unit else written)


def _is_unclear(run: str, before: str, after: str) -> bool:
    return bool(
        re.match(_SCALE, run)  # "A few hundred and fifty" has no digits to give.
        or (re.search(_SCALE, run) and _SMALLER_NUMBER.search(before))  # "Two or three hundred".
        or (run.startswith("one point") and before.lower().endswith("at "))
        or (run.endswith("second") and not re.search(rf"\b(?:[Tt]he|{_MONTH}) $", before))
        or (_PLURAL_NUMBER.match(after) and not after.startswith(" seconds"))  # "The nineteen eighties".
    )


def _written(run: str, before: str, after: str, has_unit: bool) -> str | None:
    if re.fullmatch(f"a {_SCALE}", run):
        return None
    plain = re.sub(_REPEATED, lambda found: " ".join([found[2]] * (2 + (found[1] == "triple"))), run)
    plain = re.sub("^a ", "one ", re.sub(r"\boh\b", "zero", plain))
    if large := re.fullmatch(r"((?:(?!illion|thousand).)+) ([mb]illion)", plain):
        count = alpha2digit(large[1], "en", 0)
        return f"{count} {large[2]}" if re.fullmatch(r"[\d.]+", count) else None
    groups = alpha2digit(plain, "en", 0).split()
    if len(groups) == 1:
        return _single_number(groups[0], before, after, has_unit)
    if not all(map(str.isdigit, groups)) or (re.search(_SCALE, run) and len(groups) < 4):
        return None
    if len(groups) == 2 and not has_unit:
        return _pair(groups[0], groups[1], before, after)
    return _digit_string(groups)


def _single_number(number: str, before: str, after: str, has_unit: bool) -> str | None:
    if re.fullmatch(r"\d(?:st|nd|rd|th)", number):
        is_date = re.search(rf"\w {_MONTH} (?:the )?$", before) or re.match(f" of {_MONTH}", after)
        return number if is_date else None
    if re.fullmatch(r"\d", number):  # A small count stays a word.
        return number if has_unit or _HALF_OF_DAY.match(after) or _LARGER_NUMBER.match(after) else None
    if re.fullmatch(r"[1-9]\d{4,}", number):
        return f"{int(number):,}"
    return number if re.fullmatch(r"[\d.]+(?:st|nd|rd|th)?", number) else None


def _pair(first: str, second: str, before: str, after: str) -> str | None:
    """Write two numbers in a row as a time of day or a year, if they can be one."""
    if first.startswith("0") or second.startswith("00"):
        return _digit_string([*first, *second])
    if len(second) != 2:
        return None
    is_counting = _NAME_OR_PLURAL.match(after)  # "At two twenty Main Street", "twenty thirty minutes".
    is_time = _HALF_OF_DAY.match(after) or (_BEFORE_TIME.search(before) and not is_counting)
    if is_time and int(first) <= 12 and int(second) < 60:
        return f"{first}:{second}"
    is_range = is_counting and int(second) - int(first) in (1, 2, 5, 10)
    is_year = 16 <= int(first) <= 20 or (10 < int(first) < 16 and re.search(r"\b[Ii]n $", before))
    return first + second if (is_year and not is_range) or second.startswith("0") else None


def _digit_string(groups: list[str]) -> str | None:
    digits = "".join(groups)
    is_code = len(groups) >= 3 and sum(len(group) == 1 or group[0] == "0" for group in groups) >= 2
    return digits if is_code and digits != "123" else None  # "One two three" is counting.
