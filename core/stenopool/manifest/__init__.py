"""This package reads manifests as people save them: a list of sources, JSON Lines, or a table."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, TextIO

from stenopool.errors import TooLarge
from stenopool.manifest.json_rows import json_fields
from stenopool.manifest.rows import (
    DELIMITERS,
    PADDING,
    SOURCE_NAMES,
    Row,
    errors_prefixed_with,
    invalid,
    plain_name,
)
from stenopool.manifest.table import header_delimiter, table_rows
from stenopool.parsing.fields import json_object

MAX_MANIFEST_BYTES = 256 * 2**20
MAX_ROWS = 250_000
MAX_LINE_CHARACTERS = 65_536
_MAX_LINES = 8 * MAX_ROWS  # A spreadsheet may save a million empty rows.
_LINES_BEFORE_HEADER = 20


def read_manifest(file: IO[bytes], name: str, *, paths: bool = False) -> Iterator[Row]:
    """Yield the rows of a file, which is unpacked if its name ends in .gz. `paths` allows local paths."""
    unpacked = gzip.GzipFile(fileobj=file, mode="rb") if name.lower().endswith(".gz") else file
    try:
        text = io.TextIOWrapper(unpacked, "utf-8-sig", errors="surrogateescape", newline="")
        for count, row in enumerate(read_rows(text, paths=paths), start=1):
            check_row_count(count)
            yield row
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise invalid(f"The manifest cannot be unpacked as gzip: {error}.") from None


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise TooLarge("manifest_too_large", f"A batch may have {MAX_ROWS:,} rows. A prefix has no limit.")


def check_manifest_bytes(size: int) -> None:
    if size > MAX_MANIFEST_BYTES:
        raise TooLarge("manifest_too_large", f"A manifest may have {MAX_MANIFEST_BYTES:,} bytes.", "file")


def read_rows(file: TextIO, *, paths: bool = False) -> Iterator[Row]:
    """Yield the manifest's rows. The file must be open with `errors="surrogateescape"` and `newline=""`."""
    lines = _lines(file)
    head = list(islice(lines, _LINES_BEFORE_HEADER))
    if next((text for _, text in _filled(head)), "").startswith("{"):
        return _json_lines(chain(head, lines))
    for skipped, line in enumerate(head):
        if line.strip(PADDING).startswith("# "):  # A bare "#" may be the heading of a column.
            continue
        if plain_name(line) in SOURCE_NAMES:  # With no delimiter to go by, a comma is part of a name.
            return _list(chain([""] * (skipped + 1), head[skipped + 1 :], lines), paths)
        if delimiter := header_delimiter(line):
            return table_rows(chain(head[skipped:], lines), delimiter, skipped)
        if re.match(r"(?i)\W*(s3|https?)://", line):  # This is a source, so there is no header.
            break
    return _list(chain(head, lines), paths)


def _lines(file: TextIO) -> Iterator[str]:
    size = 0
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), start=1):
        if re.search("[\0\udc80-\udcff]", line):
            raise invalid(f"Line {number}: this is not UTF-8 text. In a spreadsheet, save as CSV UTF-8.")
        if len(line) > MAX_LINE_CHARACTERS:
            message = f"Line {number}: a line may have {MAX_LINE_CHARACTERS:,} characters."
            raise TooLarge("manifest_too_large", message, "file")
        if number > _MAX_LINES:
            raise TooLarge("manifest_too_large", f"A manifest may have {_MAX_LINES:,} lines.", "file")
        check_manifest_bytes(size := size + len(line))
        yield line


def _filled(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    numbered = ((f"Line {number}", line.strip(PADDING)) for number, line in enumerate(lines, start=1))
    return ((place, text) for place, text in numbered if text.strip(DELIMITERS) and not text.startswith("#"))


def _json_lines(lines: Iterable[str]) -> Iterator[Row]:
    for place, text in _filled(lines):
        with errors_prefixed_with(place):
            fields = json_fields(json_object(text.encode(), "file", "This line"))
        yield Row(place, fields)


def _list(lines: Iterable[str], paths: bool) -> Iterator[Row]:
    for place, text in _filled(lines):
        # A spreadsheet pads a lone column, and quotes a name with a comma in it.
        source = text.rstrip(DELIMITERS + PADDING)
        source = source[1:-1].replace('""', '"') if re.fullmatch('"([^"]|"")*"', source) else source
        has_cells = re.search(r"\t|\.\w{2,4}\"?[,;|][^/.]*$", source.partition("?")[0])
        if re.match(r"\[\s*(\{|\"|$)", source):
            raise invalid(
                f"{place}: this is a JSON array. Save it as JSON Lines, with an object on each line."
            )
        if has_cells or source.startswith(("{", "```")) or not (paths or re.match(r"\w+://", source)):
            raise invalid(
                f"{place}: this is not one {'path or' if paths else 's3:// or http(s)://'} address. "
                "A manifest has a source on each line, a JSON object on each, or a header row with `source`."
            )
        yield Row(place, {"source": source})
