"""This module reads a manifest that is a table, as spreadsheets save it."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from stenopool.manifest.rows import (
    ALSO_DATA,
    DELIMITERS,
    OPTIONS,
    OWN,
    PADDING,
    SOURCE_NAMES,
    Row,
    check_is_no_slip,
    errors_prefixed_with,
    invalid,
    part_fields,
    plain_name,
)
from stenopool.options import Decoding, JobOptions
from stenopool.parsing.fields import from_text

_CHOICES = ("task", "timestamps", "channels")
_PART_COLUMNS = ("offset", "duration")
_TIME_ZONE = re.compile(r"UTC|GMT|[+-][0-9]{2}:?[0-9]{2}$")  # A call log's offset may be a time zone.


def header_delimiter(line: str) -> str | None:
    """Return the delimiter that gives the most columns, of those that give a `source` column."""
    splits = {
        mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for mark in DELIMITERS
    }
    fitting = [mark for mark, cells in splits.items() if set(SOURCE_NAMES) & set(map(plain_name, cells))]
    return max(fitting, key=lambda mark: len(splits[mark]), default=None)


def table_rows(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[Row]:
    records = _records(lines, delimiter, skipped)
    place, header = next(records)
    with errors_prefixed_with(place):
        columns = _columns(header)
    for place, cells in records:
        comment = cells[:1] and cells[0].startswith("#") and (columns[0] == "source" or not any(cells[1:]))
        if any(cells) and not comment and list(map(plain_name, cells)) != list(map(plain_name, header)):
            with errors_prefixed_with(place):
                fields = _fields(columns, cells, decimal_comma=delimiter == ";")
            yield Row(place, fields)


def _records(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[tuple[str, list[str]]]:
    # A line with NUL is added at the end. If it lands in a cell, a quotation mark was never closed.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=delimiter, skipinitialspace=True)
    while True:
        place = f"Line {skipped + reader.line_num + 1}"
        try:
            cells = next(reader)
        except csv.Error:
            cells = ["", "\0"]
        if cells == ["\0"]:
            return
        has_rows_inside = delimiter == "\t" and any(re.search("[\r\n].*\t", cell) for cell in cells)
        if has_rows_inside or (cells and cells[-1].endswith("\0")):
            raise invalid(f"{place}: a quotation mark is opened and never closed.")
        yield place, [cell.strip(PADDING) for cell in cells]


def _columns(header: list[str]) -> list[str]:
    """Return the name of each column, which is an option or else a key of the metadata."""
    names = list(map(plain_name, header))
    source = next(name for name in SOURCE_NAMES if name in names)
    columns = []
    for name in ("source" if name == source else name for name in names):
        if name and name not in OPTIONS and not name.startswith(OWN):
            check_is_no_slip(name, OPTIONS)
            name = name if name in _PART_COLUMNS else OWN + name
        if name and name in columns:
            raise invalid(f"the column {name.removeprefix(OWN)} comes twice.")
        columns.append(name)
    return columns


def _fields(columns: list[str], cells: list[str], *, decimal_comma: bool) -> dict[str, Any]:
    given = dict(zip(columns, cells, strict=False))
    for name in given.keys() & {"start", "end", *_PART_COLUMNS} if decimal_comma else ():
        given[name] = re.sub(r"^([0-9]+),([0-9]{3})$", r"\1.\2", given[name])
    if any(cell for number, cell in enumerate(cells) if not "".join(columns[number : number + 1])):
        raise invalid("a cell has no heading. If a value has the delimiter in it, put it in quotation marks.")
    own = {name.removeprefix(OWN): cell for name, cell in given.items() if name.startswith(OWN) and cell}
    own = {name: given[name] for name in (*ALSO_DATA, *_PART_COLUMNS) if given.get(name)} | own
    texts = {name: [cell.lower() if name in _CHOICES else cell] for name, cell in given.items() if cell}
    decoding = from_text({name: texts[name] for name in Decoding.model_fields if name in texts})
    fields = from_text({name: texts[name] for name in ("source", *JobOptions.model_fields) if name in texts})
    more = {"metadata": own, "decoding": decoding}
    part = (
        {}
        if _TIME_ZONE.match(given.get("offset", ""))
        else part_fields({n: c for n, c in given.items() if c})
    )
    return part | fields | {name: fields.get(name, {}) | extra for name, extra in more.items() if extra}
