"""This package reads manifests as people save them: a list of sources, JSON Lines, or a table."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO, Any, cast

from stenopool.errors import TooLarge
from stenopool.manifest.columns import Columns, Row, errors_prefixed_with, invalid
from stenopool.manifest.json_rows import json_fields
from stenopool.manifest.table import Table, headings_in, source_hint
from stenopool.parsing.fields import json_object
from stenopool.parsing.typed_input import DELIMITERS, PADDING, open_text

MAX_MANIFEST_BYTES = 256 * 2**20
MAX_ROWS = 250_000
MAX_LINE_CHARACTERS = 65_536
_MAX_LINES = 8 * MAX_ROWS  # A spreadsheet may save a million empty rows.
_LINES_BEFORE_HEADER = 20


def read_manifest(
    file: IO[bytes], name: str, meanings: Sequence[str] = (), *, paths: bool = False
) -> Iterator[Row]:
    """Yield the rows of a file, which is unpacked if its name ends in .gz.

    `meanings` are those of its columns, as in `Recording=source`. `paths` allows local paths.
    """
    try:
        unpacked = gzip.GzipFile(fileobj=file, mode="rb") if name.lower().endswith(".gz") else file
        text = open_text(cast(IO[bytes], unpacked), "file")
        # The rows are counted before any is checked, so that too many are refused at once.
        check_row_count(sum(1 for _ in islice(_unread_rows(text, Columns(meanings), paths), MAX_ROWS + 1)))
        for place, read in _unread_rows(text, columns := Columns(meanings), paths):
            with errors_prefixed_with(place):
                yield Row(place, read())
        columns.check_all_are_used()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise invalid(f"The manifest cannot be unpacked as gzip: {error}.") from None


def column_meanings(file: IO[bytes], name: str, meanings: Sequence[str]) -> dict[str, str | None]:
    """Return what each heading of a table means, or None if it is unclear. Other manifests have none."""
    file.seek(0)
    with suppress(gzip.BadGzipFile, EOFError, zlib.error):
        unpacked = gzip.GzipFile(fileobj=file, mode="rb") if name.lower().endswith(".gz") else file
        head = list(islice(_lines(open_text(cast(IO[bytes], unpacked), "file")), _LINES_BEFORE_HEADER))
        columns = Columns(meanings)
        return {heading: columns.meaning_if_clear(heading) for heading in headings_in(head, columns)}
    return {}


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise TooLarge("manifest_too_large", f"A batch may have {MAX_ROWS:,} rows. A prefix has no limit.")


def check_manifest_bytes(size: int) -> None:
    if size > MAX_MANIFEST_BYTES:
        raise TooLarge("manifest_too_large", f"A manifest may have {MAX_MANIFEST_BYTES:,} bytes.", "file")


def _unread_rows(
    file: IO[str], columns: Columns, paths: bool
) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    """Yield each row's place, with a function that checks the row and returns its fields."""
    head = list(islice(lines := _lines(file), _LINES_BEFORE_HEADER))
    if next((text for _, text in _filled(head)), "").startswith("{"):
        for place, text in _filled(chain(head, lines)):
            yield place, partial(_json_line, text, columns)
    elif table := Table.find(head, columns):
        for place, cells in table.records(chain(head, lines)):
            yield place, partial(table.fields, cells)
    else:  # With no delimiter to go by, a comma under a lone heading is a part of a name.
        skipped = next((n for n, line in enumerate(head, start=1) if columns.is_source(line)), 0)
        columns.meaning_of(head[skipped - 1] if skipped else "")
        for place, text in _filled(chain([""] * skipped, head[skipped:], lines)):
            yield place, partial(_listed_source, text, head, paths)


def _lines(file: IO[str]) -> Iterator[str]:
    size = file.seek(0)
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), start=1):
        if "\N{REPLACEMENT CHARACTER}" in line or "\0" in line:
            raise invalid(f"Line {number}: it is not text that can be read. Save the file as CSV UTF-8.")
        if len(line) > MAX_LINE_CHARACTERS:
            message = f"Line {number}: a line may have {MAX_LINE_CHARACTERS:,} characters."
            raise TooLarge("manifest_too_large", message, "file")
        if number > _MAX_LINES:
            raise TooLarge("manifest_too_large", f"A manifest may have {_MAX_LINES:,} lines.", "file")
        check_manifest_bytes(size := size + len(line))
        yield line


def _json_line(text: str, columns: Columns) -> dict[str, Any]:
    return json_fields(json_object(text.encode(), "file", "This line"), columns)


def _filled(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    numbered = ((f"Line {number}", line.strip(PADDING)) for number, line in enumerate(lines, start=1))
    return ((place, text) for place, text in numbered if text.strip(DELIMITERS) and not text.startswith("#"))


def _listed_source(text: str, lines: Sequence[str], paths: bool) -> dict[str, Any]:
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
    return {"source": source}
