"""This package reads manifests as people save them: a list of sources, JSON Lines, or a table."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, TypeVar

from stenopool.errors import TooLarge
from stenopool.manifest.columns import Columns, Row, errors_prefixed_with, invalid
from stenopool.manifest.json_rows import json_fields
from stenopool.manifest.table import LINES_BEFORE_HEADER, Table, source_hint
from stenopool.parsing.fields import json_object
from stenopool.parsing.typed_input import DELIMITERS, PADDING, as_text, lines_of

MAX_MANIFEST_BYTES = 256 * 2**20
MAX_ROWS = 250_000
MAX_LINE_CHARACTERS = 65_536
_MAX_LINES = 8 * MAX_ROWS  # A spreadsheet may save a million empty rows.

_Unread = TypeVar("_Unread")


def read_manifest(
    file: IO[bytes], name: str, meanings: Sequence[str] = (), *, paths: bool = False
) -> Iterator[Row]:
    """Yield the rows of a file, which is unpacked if its name ends in .gz.

    `meanings` are those of its columns, as in `Recording=source`. `paths` allows local paths.
    """
    lines, columns = _lines(file, name), Columns(meanings)
    first = next((text for _, text in _filled(lines)), "")
    if not first.startswith("{") and (table := Table.find(lines, columns)):
        for place, cells in _counted(table.records()):
            with errors_prefixed_with(place):
                yield Row(place, table.fields(cells))
        return
    # With no delimiter to go by, a comma under a lone heading is a part of a name.
    headings = [n for n, line in enumerate(lines[:LINES_BEFORE_HEADER]) if columns.is_source(line)]
    for number in headings[:1]:
        columns.meaning_of(lines[number])
        lines[: number + 1] = [""] * (number + 1)
    for place, text in _counted(_filled(lines)):
        with errors_prefixed_with(place):
            if first.startswith("{"):
                yield Row(place, json_fields(json_object(text.encode(), "file", "This line"), columns))
            else:
                yield Row(place, {"source": _listed_source(text, lines, paths)})
    columns.check_all_are_used()


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise TooLarge("manifest_too_large", f"A batch may have {MAX_ROWS:,} rows. A prefix has no limit.")


def check_manifest_bytes(size: int) -> None:
    if size > MAX_MANIFEST_BYTES:
        raise TooLarge("manifest_too_large", f"A manifest may have {MAX_MANIFEST_BYTES:,} bytes.", "file")


def _counted(rows: Iterable[_Unread]) -> list[_Unread]:
    """Count the rows before any is checked, so that too many are refused at once."""
    check_row_count(len(listed := list(islice(rows, MAX_ROWS + 1))))
    return listed


def _lines(file: IO[bytes], name: str) -> list[str]:
    try:
        unpacked = gzip.GzipFile(fileobj=file, mode="rb") if name.lower().endswith(".gz") else file
        check_manifest_bytes(len(content := unpacked.read(MAX_MANIFEST_BYTES + 1)))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise invalid(f"The manifest cannot be unpacked as gzip: {error}.") from None
    if len(lines := list(islice(lines_of(as_text(content, "file")), _MAX_LINES + 1))) > _MAX_LINES:
        raise TooLarge("manifest_too_large", f"A manifest may have {_MAX_LINES:,} lines.", "file")
    if len(longest := max(lines, key=len, default="")) > MAX_LINE_CHARACTERS:
        message = f"Line {lines.index(longest) + 1}: a line may have {MAX_LINE_CHARACTERS:,} characters."
        raise TooLarge("manifest_too_large", message, "file")
    return lines


def _filled(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    numbered = ((f"Line {number}", line.strip(PADDING)) for number, line in enumerate(lines, start=1))
    return ((place, text) for place, text in numbered if text.strip(DELIMITERS) and not text.startswith("#"))


def _listed_source(text: str, lines: Sequence[str], paths: bool) -> str:
    source = text.rstrip(DELIMITERS + PADDING)  # A spreadsheet pads a lone column, and quotes a comma.
    source = source[1:-1].replace('""', '"') if re.fullmatch('"([^"]|"")*"', source) else source
    if re.match(r"\[\s*(\{|\"|$)", source):
        raise invalid("this is a JSON array. Save it as JSON Lines, with an object on each line.")
    has_cells = re.search(r"\t|\.\w{2,4}\"?[,;|][^/.]*$", source.partition("?")[0])
    is_heading = paths and "." not in source and source_hint(lines)
    if (
        has_cells
        or is_heading
        or source.startswith(("{", "```"))
        or not (paths or re.match(r"\w+://", source))
    ):
        raise invalid(
            f"this is not one {'path or' if paths else 's3:// or http(s)://'} address. A manifest has "
            f"a source on each line, a JSON object on each, or a header row with `source`."
            f"{source_hint(lines)}"
        )
    return source
