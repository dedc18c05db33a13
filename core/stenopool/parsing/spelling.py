"""This module reads spelling rules: a JSON object, or two columns as a spreadsheet saves them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Any

from stenopool.parsing.fields import json_object
from stenopool.parsing.phrases import NOT_UTF8, check_list_size, clean_phrase, has_word
from stenopool.parsing.typed_input import rows_of

_ARROW = re.compile(r"=+>|-+>|[→⇒]")
_REMARK = re.compile(r'# |```|"?sep=.?"?\W*$', re.IGNORECASE)
_SAMPLE_ROWS = 50
_HEARD = {"heard", "from", "find", "wrong", "misheard", "spoken", "original", "source", "old", "incorrect"}
_WRITTEN = {"written", "to", "with", "right", "correct", "correction", "replacement", "target", "new"}
_HEADINGS = _HEARD | _WRITTEN | {"replace", "spelling"}
_FILLER = re.compile(r"\b(?:what|is|was|as|the|words?|term|text|form|should|be|it)\b")

_Rule = tuple[str, str, str]  # The rule's place for error messages, the heard text, the written text.


def spelling_rules(given: Any) -> dict[str, str]:
    rules: dict[str, tuple[str, str]] = {}
    characters = 0
    for place, *sides in _rules(given):
        try:
            heard, written = map(clean_phrase, sides)
            if not has_word(heard):
                raise ValueError("what is heard needs a letter or a digit")
            if rules.setdefault(heard.casefold(), (heard, written))[1] != written:
                raise ValueError(f"an earlier rule spells {heard} in another way")
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        check_list_size(len(rules), characters := characters + len(heard) + len(written))
    return dict(rules.values())


def _rules(given: Any) -> Iterator[_Rule]:
    if isinstance(given, list | tuple) and all(isinstance(part, str) for part in given):
        yield from (rule for part in given for rule in _rules(part))
    elif isinstance(given, str):
        check_list_size(0, len(given))
        text = given.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
        if "\0" in text:
            raise ValueError(NOT_UTF8)
        yield from (
            _rules(json_object(text.encode(errors="replace"), "spelling"))
            if text.lstrip().startswith("{")
            else _table(text)
        )
    elif isinstance(given, Mapping) and all(isinstance(s, str) for pair in given.items() for s in pair):
        yield from ((f"rule {number}", *pair) for number, pair in enumerate(given.items(), start=1))
    else:
        raise ValueError("it must be an object from what is heard to what is written, or two columns")


def _table(text: str) -> Iterator[_Rule]:
    """Yield the rules of the two columns that a header names or, with no header, of the only two."""
    lines = ["\n" if _REMARK.match(line) else line for line in io.StringIO(text, newline="")]
    readings = [([_ARROW.sub("\t", line) for line in lines], "\t")] if _ARROW.search(text) else []
    readings += [(lines, delimiter) for delimiter in "\t=;,|"]  # Of two that fit equally, the first is taken.
    rows = list(rows_of(*max(readings, key=lambda reading: _fit(*reading))))
    titled = list(dropwhile(lambda row: sum(map(bool, row[1])) != 2 and not _columns(row[1]), rows))
    columns = _columns(titled[0][1]) if titled else None
    for line, row in titled[1:] if columns else rows:
        cells = [row[place] for place in columns or range(len(row)) if place < len(row) and row[place]]
        if len(cells) != 2 or (columns and any(row[len(titled[0][1]) :])):
            raise ValueError(f"line {line}: a rule has two cells, what is heard and what is written")
        yield f"line {line}", cells[0], cells[1]


def _columns(row: list[str]) -> tuple[int, int] | None:
    """Return the places of what is heard and of what is written, if the row is a header."""
    words = [set(re.findall("[a-z]+", _FILLER.sub("", cell.lower()))) for cell in row]
    named = [place for place, own in enumerate(words) if own and own <= _HEADINGS]
    if len(named) != 2:
        return None
    first, second = named
    return (second, first) if words[second] & _HEARD or words[first] & _WRITTEN - {"to"} else (first, second)


def _fit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Count the first rows that have two cells, and those that have two or more."""
    rows = csv.reader(
        islice(filter(str.strip, lines), _SAMPLE_ROWS), delimiter=delimiter, skipinitialspace=True
    )
    with suppress(csv.Error):
        counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
        return counts.count(2), sum(count >= 2 for count in counts)
    return 0, 0
