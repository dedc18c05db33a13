"""This module is the one way from a file that a person has saved to its text, and from there to rows."""

import csv
import io
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from stenopool.errors import StenopoolError

DELIMITERS = "\t,;|"
PADDING = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
MAX_LIST_BYTES = 4 * 2**20
# Given more encodings to choose from, the detector takes a short Western text for an Eastern one.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2 * MAX_LIST_BYTES
_MAX_SHEET_BYTES, _MAX_CELLS = 2**27, 10**7
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SPACES = (f"{_WORD}tab", f"{_WORD}br")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def open_text(file: IO[bytes], param: str) -> IO[str]:
    """Open a file as text. A workbook's sheet comes as text with tabs between its cells."""
    from charset_normalizer import from_bytes

    if (head := file.read(_SAMPLE_BYTES)).startswith(b"PK\3\4"):
        return (_document_text if param == "script" else _sheet_text)(
            head + file.read(_MAX_SHEET_BYTES), param
        )
    sample = head.rstrip(bytes(range(128, 256))) if file.read(1) else head  # No character is cut in two.
    found = from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if found is None or "\0" in str(found):
        raise _invalid(param, "it is not text that can be read. Save it as CSV UTF-8, or as .xlsx")
    file.seek(0)
    return io.TextIOWrapper(file, found.encoding.replace("utf_8", "utf_8_sig"), "replace", newline="")


def as_text(content: bytes, param: str) -> str:
    return open_text(io.BytesIO(content), param).read()


def read_file(path: str | os.PathLike[str], param: str) -> str:
    return as_text(read_bytes(path, param, 2 * MAX_LIST_BYTES), param)  # UTF-16 takes twice the bytes.


def read_bytes(path: str | os.PathLike[str], param: str, limit: int) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise _invalid(param, f"the file {path} cannot be read: {error.strerror}") from None
    if len(content) > limit:
        raise _invalid(param, f"the file {path} is over {limit:,} bytes")
    return content


def rows_of(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that has a cell, with the number of its line."""
    # A line with NUL is added at the end. If it lands in a cell, a quotation mark was never closed.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=delimiter, skipinitialspace=True)
    while True:
        number = reader.line_num + 1
        try:
            if (cells := next(reader)) == ["\0"]:
                return
        except csv.Error:
            cells = ["\0"]
        if "\0" in (joined := "".join(cells)) or (delimiter == "\t" and re.search("[\r\n].*\t", joined)):
            raise ValueError(f"line {number}: a quotation mark is opened and never closed")
        if joined.strip(PADDING):
            yield number, [cell.strip(PADDING) for cell in cells]


def _document_text(content: bytes, param: str) -> IO[str]:
    """Return a Word file's paragraphs, without its title, comments and the text of tracked deletions."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)).open("word/document.xml") as part:
            body = ElementTree.fromstring(part.read(_MAX_SHEET_BYTES))
    except (KeyError, zipfile.BadZipFile, ElementTree.ParseError):
        raise _invalid(param, "it cannot be read as a Word file. Save it as .docx or as text") from None
    paragraphs = (
        "".join(
            node.text or "" if node.tag == f"{_WORD}t" else " " * (node.tag in _SPACES)
            for node in each.iter()
        )
        for each in body.iter(f"{_WORD}p")
        if not any(style.get(f"{_WORD}val") in ("Title", "Subtitle") for style in each.iter(f"{_WORD}pStyle"))
    )
    return io.StringIO("\n\n".join(paragraphs))


def _sheet_text(content: bytes, param: str) -> IO[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(zipfile.ZipFile(io.BytesIO(content)), param)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = [sheet for sheet in every if sheet.height]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _invalid(param, f"it cannot be read as an .xlsx workbook: {error}") from None
    if len(sheets) > 1:
        raise _invalid(
            param, f"the workbook has {len(sheets)} sheets with cells. Save the one that is meant alone"
        )
    rows = sheets[0].to_python(skip_empty_area=False) if sheets else []
    cells = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in rows)
    csv.writer(text := io.StringIO(newline=""), delimiter="\t").writerows(cells)
    text.seek(0)
    return text


def _check_size(book: zipfile.ZipFile, param: str) -> None:
    """Refuse a workbook that would fill the memory, as one does that has a single cell in its far corner."""
    if "xl/workbook.xml" not in book.namelist() or sum(i.file_size for i in book.filelist) > _MAX_SHEET_BYTES:
        raise _invalid(param, "it is no .xlsx workbook, or too large a one. Save it as CSV UTF-8")
    for name in book.namelist():
        places = _FILLED_CELL.findall(book.read(name)) or [(b"A", b"1")]
        last_column = max({column for column, _ in places}, key=lambda letters: (len(letters), letters))
        columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last_column)))
        if columns * max(int(row) for _, row in places) > _MAX_CELLS:
            raise _invalid(param, f"a sheet may span {_MAX_CELLS:,} cells")


def _invalid(param: str, cause: str) -> StenopoolError:
    return StenopoolError(
        "invalid_manifest" if param == "file" else "invalid_option", f"{param}: {cause}.", param
    )
