"""This module reads a manifest that is a table, as spreadsheets save it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest
from typing import Any, Self

from stenopool.manifest.columns import OWN, PART, Columns, errors_prefixed_with, invalid, rank, row_fields
from stenopool.parsing.fields import from_text
from stenopool.parsing.typed_input import DELIMITERS, PADDING, rows_of

_CHOICES = ("task", "timestamps", "channels", "redact_style", "chinese_script")
# Other tables have columns of these names too. They set their option, and are also kept in the metadata.
_ALSO_DATA = ("start", "end", "track", "speakers", "channel_names", *PART)
_NO_SOURCE = ("", "-", "n/a", "N/A")
_TIME_OF_DAY = re.compile(r"(?:0?[1-9]|1\d|2[0-3])(?::\d\d){1,2}")
_REMARK = re.compile(r"#.*|```|(?:(?:grand |sub-?)?totals?|summ?e?|gesamt)\b[^./]*", re.IGNORECASE)
_RECORDING = re.compile(
    r"(?:s3|https?)://.+|.+\.(?:wav|mp[34]|m4a|ogg|opus|flac|webm|mkv|mov|wma|gsm)", re.IGNORECASE
)


class Table:
    def __init__(self, lines: Sequence[str], skipped: int, delimiter: str, columns: Columns) -> None:
        self._skipped, self._delimiter = skipped, delimiter
        self._header, self._told = _cells(lines[skipped], delimiter), set(columns.told.values())
        with errors_prefixed_with(f"Line {skipped + 1}"):
            self._names = [heading and columns.meaning_of(heading) for heading in self._header]
            columns.check_all_are_used()
            sources = [place for place, name in enumerate(self._names) if name == "source"]
            self._source = min(sources, key=lambda place: rank(self._header[place]))
            for place in set(sources) - {self._source}:
                self._names[place] = OWN + self._header[place].lower()
            if twice := next((name for name in self._names if name and self._names.count(name) > 1), None):
                raise invalid(f"the column {twice.removeprefix(OWN)} comes twice.")

    @classmethod
    def find(cls, lines: Sequence[str], columns: Columns) -> Self | None:
        """Return the table, if one of the first lines is a header with a source and a further column."""
        for number, line in enumerate(lines):
            fitting = [d for d in DELIMITERS if d in line and any(map(columns.is_source, _cells(line, d)))]
            if fitting and not line.strip(PADDING).startswith("# "):  # A bare "#" may head a column.
                return cls(lines, number, max(fitting, key=line.count), columns)
        return None

    def records(self, lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
        """Yield the rows below the header, without totals and those with only data, such as a missed call."""
        lines = chain(["\n"] * (self._skipped + 1), islice(lines, self._skipped + 1, None))
        try:
            for number, cells in rows_of(lines, self._delimiter):
                source = "".join(cells[self._source : self._source + 1])
                if not re.search("[./#]", source) and "source" not in self._told:
                    self._check_no_other_cell_is_the_source(cells, number)
                named = (name for name, cell in zip(self._names, cells, strict=False) if cell)
                is_data = source in _NO_SOURCE and all(n == "source" or n.startswith(OWN) for n in named)
                is_remark = _REMARK.fullmatch(source or next(filter(None, cells)))
                if not (is_data or is_remark or source == self._header[self._source]):
                    yield f"Line {number}", cells
        except ValueError as error:
            raise invalid(f"L{str(error)[1:]}.") from None

    def fields(self, cells: list[str]) -> dict[str, Any]:
        if any(cell and not name for name, cell in zip_longest(self._names, cells)):
            raise invalid("a cell has no heading. Put a value that has the delimiter in quotation marks.")
        given = {name: cell for name, cell in zip(self._names, cells, strict=False) if cell}
        for name in given.keys() & {"start", "end", *PART}:
            if _TIME_OF_DAY.fullmatch(given[name]) and name not in {*self._told, "duration"}:
                remedy = f"To cut the recording there, give --column {name}={name}"
                raise invalid(f"{name}: {given[name]} may be a time of day. {remedy}", name)
            if self._delimiter == ";":  # Such a table has decimal commas.
                given[name] = re.sub(r"^([0-9]+),([0-9]{3})$", r"\1.\2", given[name])
        own = {name.removeprefix(OWN): cell for name, cell in given.items() if name.startswith(OWN)}
        own = {name: given[name] for name in _ALSO_DATA if name in given} | own
        texts = {name: [cell.lower() if name in _CHOICES else cell] for name, cell in given.items()}
        return row_fields(from_text(texts), own)

    def _check_no_other_cell_is_the_source(self, cells: list[str], number: int) -> None:
        for heading, cell in zip(self._header, cells, strict=False):
            if _RECORDING.fullmatch(cell):
                remedy = f'Give --column "{heading}=source".'
                raise invalid(f"Line {number}: its recording is in another column. {remedy}")


def source_hint(lines: Sequence[str]) -> str:
    """Return the flag that would make a table of these lines, if a heading stands above a recording."""
    head = [line for line in lines if line.strip(PADDING + DELIMITERS) and line[0] != "#"]
    for above, line in pairwise(head):
        mark = max(DELIMITERS, key=above.count)
        for heading, cell in zip(_cells(above, mark), _cells(line, mark), strict=False):
            if _RECORDING.fullmatch(cell):
                return "" if "." in heading or "/" in heading else f' Give --column "{heading}=source".'
    return ""


def headings_in(lines: Sequence[str], columns: Columns) -> list[str]:
    """Return the cells of the line that names a source, or else of the one above the first recording."""
    filled = [line for line in lines if line.strip(PADDING + DELIMITERS) and line.lstrip(PADDING)[0] != "{"]
    rows = [_cells(line, max(DELIMITERS, key=line.count)) for line in filled]
    named = (row for row in rows if any(map(columns.is_source, row)))
    above = (row for row, below in pairwise(rows) if any(map(_RECORDING.fullmatch, below)))
    header = next(chain(named, above), [])
    return [] if any(map(_RECORDING.fullmatch, header)) else list(filter(None, header))


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip(PADDING) for cell in cells]
