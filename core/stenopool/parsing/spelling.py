"""This module reads spelling rules: a JSON object, or two columns as a spreadsheet saves them."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import pydantic_core

from stenopool.parsing.phrases import check_list_size, clean_phrase, has_word
from stenopool.parsing.typed_input import read_file, rows_of

_ARROW = re.compile(r"=+>|-+>|[→⇒]")
_SAMPLE_ROWS = 50
_HEARD = {"heard", "from", "find", "wrong", "misheard", "spoken", "original", "source", "old", "incorrect"}
_WRITTEN = {"written", "to", "with", "right", "correct", "correction", "replacement", "target", "new"}
_HEADINGS = _HEARD | _WRITTEN | {"replace", "spelling"}
_IN_HEADINGS = {
    "what",
    "is",
    "was",
    "as",
    "the",
    "word",
    "words",
    "term",
    "text",
    "form",
    "should",
    "be",
    "it",
}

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


def with_spelling_files_read(given: Any) -> Any:
    """Replace each file's name by its text. Only a client or the command may do this."""
    if isinstance(given, list | tuple):
        return list(map(with_spelling_files_read, given))
    names_file = isinstance(given, str) and (not re.search("[{=\n→⇒]|->", given) or os.path.isfile(given))  # noqa: PTH113
    return read_file(given, "spelling") if names_file or isinstance(given, os.PathLike) else given


def _rules(given: Any) -> Iterator[_Rule]:
    if isinstance(given, os.PathLike):  # A request cannot hold a path object, so a server reads no file here.
        given = read_file(given, "spelling")
    if isinstance(given, list | tuple) and all(isinstance(part, str | os.PathLike) for part in given):
        yield from (rule for part in given for rule in _rules(part))
    elif isinstance(given, str):
        check_list_size(0, len(given))
        text = given.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text. In a spreadsheet, save as CSV UTF-8")
        yield from _rules(_json(text)) if text.lstrip().startswith("{") else _table(text)
    elif isinstance(given, Mapping) and all(isinstance(s, str) for pair in given.items() for s in pair):
        yield from ((f"rule {number}", *pair) for number, pair in enumerate(given.items(), start=1))
    else:
        raise ValueError("it must be an object from what is heard to what is written, or two columns")


def _json(text: str) -> Any:
    try:
        return pydantic_core.from_json(text)
    except ValueError as error:
        raise ValueError(f"it is not JSON: {error}") from None


def _table(text: str) -> Iterator[_Rule]:
    """Yield the rules of two columns, in the order that their headings give, if they have any."""
    lines = [
        "\n" if re.match(r'(?i)# |"?sep=.?"?\W*$', line) else line for line in io.StringIO(text, newline="")
    ]
    readings = [([_ARROW.sub("\t", line) for line in lines], "\t")] if _ARROW.search(text) else []
    readings += [
        (lines, delimiter) for delimiter in "\t=;,|"
    ]  # Of two that fit equally, the earlier is taken.
    order = slice(None)
    for count, (line, row) in enumerate(rows_of(*max(readings, key=lambda reading: _pairs(*reading)))):
        if len(cells := list(filter(None, row))) != 2:
            raise ValueError(f"line {line}: a rule has two cells, what is heard and what is written")
        words = [set(re.findall("[a-z]+", cell.lower())) for cell in cells] if not count else []
        if words and all(own & _HEADINGS and own <= _HEADINGS | _IN_HEADINGS for own in words):
            order = slice(None, None, -1 if words[1] & _HEARD or words[0] & _WRITTEN - {"to"} else 1)
        else:
            yield f"line {line}", cells[order][0], cells[order][1]


def _pairs(lines: list[str], delimiter: str) -> int:
    rows = csv.reader(
        islice(filter(str.strip, lines), _SAMPLE_ROWS), delimiter=delimiter, skipinitialspace=True
    )
    with suppress(csv.Error):
        return sum(sum(bool(cell.strip()) for cell in row) == 2 for row in rows)
    return 0
