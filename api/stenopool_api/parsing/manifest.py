"""This module reads manifests as people save them: a list of sources, JSON Lines, or a table."""

import csv
import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

from stenopool.errors import StenopoolError, TooLarge
from stenopool.options import Decoding, JobOptions, from_text, json_object, parse_options
from stenopool.parsing.redaction import KINDS

MAX_LINE_CHARACTERS = 65_536
_LINES_BEFORE_HEADER = 20
_DELIMITERS = ",;\t|"
_SOURCE_NAMES = ("source", "url", "uri")
_OPTIONS = ("source", *JobOptions.model_fields, *Decoding.model_fields)
# In a manifest for release 0.1.0, a column named like a later option held the user's own data.
_LATER_OPTIONS = {"track", "grammar", "speakers", "known_speakers", "channel_names", "redact", "spelling"}
# These are the option where their cell holds this text, and are then no data.
_SURE_SIGNS = {"grammar": "::=", "known_speakers": "=", "spelling": "[={]"}
# A slip in `redact` must not pass for data, or the recording would go unredacted.
_MEANT_TO_REDACT = (*KINDS, "all", "pii", "pci", "phi", "ssn", "dob")
_FIRST_OPTIONS = [name for name in _OPTIONS if name not in (*_LATER_OPTIONS, "redact_terms")]
_CHOICES = ("task", "timestamps", "channels")
_OWN = "metadata."
_PADDING = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


class Row(NamedTuple):
    place: str  # As in "Line 7".
    fields: dict[str, Any]


@contextmanager
def errors_prefixed_with(place: str) -> Iterator[None]:
    try:
        yield
    except StenopoolError as error:
        raise type(error)(error.code, f"{place}: {error.message}", error.param) from None


def read_rows(file: TextIO) -> Iterator[Row]:
    """Yield the manifest's rows. The file must be open with `errors="surrogateescape"` and `newline=""`."""
    lines = _lines(file)
    head = list(islice(lines, _LINES_BEFORE_HEADER))
    if next((text for _, text in _filled(head)), "").startswith("{"):
        return _json_lines(chain(head, lines))
    for skipped, line in enumerate(head):
        if line.strip(_PADDING).startswith("# "):  # Without the space it may head a column of numbers.
            continue
        if _plain(line) in _SOURCE_NAMES:  # With no delimiter to go by, a comma is part of a name.
            return _list(chain([""] * (skipped + 1), head[skipped + 1 :], lines))
        if delimiter := _header_delimiter(line):
            return _table(chain(head[skipped:], lines), delimiter, skipped)
        if re.match(r"(?i)\W*(s3|https?)://", line):  # A title does not start so.
            break
    return _list(chain(head, lines))


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), start=1):
        if re.search("[\0\udc80-\udcff]", line):
            raise _invalid(f"Line {number}: this is not UTF-8 text. In a spreadsheet, save as CSV UTF-8.")
        if len(line) > MAX_LINE_CHARACTERS:
            message = f"Line {number}: a line may have {MAX_LINE_CHARACTERS:,} characters."
            raise TooLarge("manifest_too_large", message, "file")
        yield line


def _filled(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    numbered = ((f"Line {number}", line.strip(_PADDING)) for number, line in enumerate(lines, start=1))
    return ((place, text) for place, text in numbered if text.strip(_DELIMITERS) and not text.startswith("#"))


def _json_lines(lines: Iterable[str]) -> Iterator[Row]:
    for place, text in _filled(lines):
        with errors_prefixed_with(place):
            fields = json_object(text.encode(), "file", "This line")
        yield Row(place, fields)


def _list(lines: Iterable[str]) -> Iterator[Row]:
    for place, text in _filled(lines):
        # A spreadsheet pads a lone column, and quotes a name with a comma in it.
        source = text.rstrip(_DELIMITERS + _PADDING)
        source = source[1:-1].replace('""', '"') if re.fullmatch('"([^"]|"")*"', source) else source
        if not re.match(r"\w+://", source) or re.search(
            r"\t|\.\w{2,4}\"?[,;|][^/.]*$", source.partition("?")[0]
        ):
            expected = (
                "A manifest has a source on each line, a JSON object on each, or a header row with `source`."
            )
            raise _invalid(f"{place}: this is not one s3:// or http(s):// address. {expected}")
        yield Row(place, {"source": source})


def _header_delimiter(line: str) -> str | None:
    """Return the delimiter that gives the most columns, of those that give a `source` column."""
    splits = {
        mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for mark in _DELIMITERS
    }
    fitting = [mark for mark, cells in splits.items() if set(_SOURCE_NAMES) & set(map(_plain, cells))]
    return max(fitting, key=lambda mark: len(splits[mark]), default=None)


def _plain(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip(_PADDING).lower())


def _table(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[Row]:
    records = _records(lines, delimiter, skipped)
    place, header = next(records)
    with errors_prefixed_with(place):
        columns = _columns(header)
    for place, cells in records:
        comment = cells[:1] and cells[0].startswith("#") and (columns[0] == "source" or not any(cells[1:]))
        if any(cells) and not comment and list(map(_plain, cells)) != list(map(_plain, header)):
            with errors_prefixed_with(place):
                fields = _fields(columns, cells)
            yield Row(place, fields)


def _records(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[tuple[str, list[str]]]:
    # Only a quotation that is never closed takes in the last, added line.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=delimiter, skipinitialspace=True)
    while True:
        place = f"Line {skipped + reader.line_num + 1}"
        try:
            cells = next(reader)
        except csv.Error:
            cells = ["", "\0"]
        if cells == ["\0"]:
            return
        if cells and cells[-1].endswith("\0"):
            raise _invalid(f"{place}: a quotation mark is opened and never closed.")
        yield place, [cell.strip(_PADDING) for cell in cells]


def _columns(header: list[str]) -> list[str]:
    """Return the name of each column, which is an option or else a key of the metadata."""
    names = list(map(_plain, header))
    source = next(name for name in _SOURCE_NAMES if name in names)
    columns = []
    for name in ("source" if name == source else name for name in names):
        if name and name not in _OPTIONS and not name.startswith(_OWN):
            if close := difflib.get_close_matches(name, _FIRST_OPTIONS, n=1, cutoff=0.85):
                raise _invalid(
                    f"there is no option {name}. Write {close[0]}, or {_OWN}{name} to keep it as data."
                )
            name = _OWN + name
        if name and name in columns:
            raise _invalid(f"the column {name.removeprefix(_OWN)} comes twice.")
        columns.append(name)
    return columns


def _fields(columns: list[str], cells: list[str]) -> dict[str, Any]:
    given = dict(zip(columns, cells, strict=False))
    if any(cell for number, cell in enumerate(cells) if not "".join(columns[number : number + 1])):
        raise _invalid(
            "a cell has no heading. If a value has the delimiter in it, put it in quotation marks."
        )
    own = {name.removeprefix(_OWN): cell for name, cell in given.items() if name.startswith(_OWN) and cell}
    for name in _LATER_OPTIONS & {name for name, cell in given.items() if cell}:
        if re.search(_SURE_SIGNS.get(name, "\0"), given[name]) or (
            name == "redact" and _names_kind(given[name])
        ):
            continue
        own.setdefault(name, given[name])
        if name in _SURE_SIGNS or not _is_valid_option(name, given[name]):
            del given[name]
    texts = {name: [cell.lower() if name in _CHOICES else cell] for name, cell in given.items() if cell}
    decoding = from_text({name: texts[name] for name in Decoding.model_fields if name in texts})
    fields = from_text({name: texts[name] for name in ("source", *JobOptions.model_fields) if name in texts})
    more = {"metadata": own, "decoding": decoding}
    return fields | {name: fields.get(name, {}) | extra for name, extra in more.items() if extra}


def _names_kind(cell: str) -> bool:
    words = re.findall("[a-z]+", cell.lower())
    return any(difflib.get_close_matches(word, _MEANT_TO_REDACT, n=1, cutoff=0.75) for word in words)


def _is_valid_option(name: str, cell: str) -> bool:
    try:
        parse_options(from_text({name: [cell]}) | {"channels": "separate"})
    except StenopoolError:
        return False
    return True


def _invalid(message: str) -> StenopoolError:
    return StenopoolError("invalid_manifest", message, "file")
