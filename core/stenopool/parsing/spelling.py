"""This module reads spelling rules: a JSON object, or two columns as a spreadsheet saves them."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import pydantic_core

from stenopool.parsing.phrases import check_list_size, clean_phrase, has_word, one_line, read_list

_DELIMITERS = "\t=;,|"  # Of two that fit equally well, the earlier is taken.
_SAMPLE_ROWS = 50
_HEADINGS = {
    *("heard", "from", "find", "wrong", "misheard", "spoken", "original", "source", "old", "incorrect"),
    *("written", "to", "replace", "with", "right", "correct", "correction", "replacement", "target", "new"),
    "spelling",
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
    names_file = isinstance(given, str) and (not re.search("[{=\n]", given) or os.path.isfile(given))  # noqa: PTH113
    return read_list(given, "spelling") if names_file or isinstance(given, os.PathLike) else given


def _rules(given: Any) -> Iterator[_Rule]:
    if isinstance(given, os.PathLike):  # A request cannot hold a path object, so a server reads no file here.
        given = read_list(given, "spelling")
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
    def pairs_with(mark: str) -> int:
        return sum(len(list(filter(None, row))) == 2 for _, row in islice(_rows(text, mark), _SAMPLE_ROWS))

    is_first = True
    for line, row in _rows(text, max(_DELIMITERS, key=pairs_with)):
        cells = list(filter(None, row))
        if len(cells) != 2:
            raise ValueError(f"line {line}: a rule has two cells, what is heard and what is written")
        if not (is_first and all(_HEADINGS & set(re.findall("[a-z]+", cell.lower())[-1:]) for cell in cells)):
            yield f"line {line}", cells[0], cells[1]
        is_first = False


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows with their lines' numbers, without blank rows, comments and Excel's `sep=` line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = list(map(one_line, row))
            if any(cells) and not re.match(r"# |sep=.?$", delimiter.join(row), re.IGNORECASE):
                yield reader.line_num, cells
    except csv.Error:
        raise ValueError(f"line {reader.line_num}: a quotation mark is opened and never closed") from None
