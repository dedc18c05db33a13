"""This module turns what the user typed into recordings, each with an output name of its own."""

import io
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from stenopool.errors import StenopoolError, printable
from stenopool.manifest import MAX_MANIFEST_BYTES, read_manifest
from stenopool.manifest.columns import Row, errors_prefixed_with
from stenopool.network.addresses import is_web_url, redacted
from stenopool.network.s3_urls import as_folder, split_url
from stenopool.options import JobOptions, overridden, parse_options
from stenopool.parsing.local_files import with_files_read
from stenopool.selection import Selection, safe_relative_path, with_part

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Input:
    location: str
    path: PurePosixPath  # The last `depth` parts of this path name the output.
    depth: int = 1
    stem: str = ""  # The name of the outputs, without an extension.
    options: JobOptions = field(default_factory=JobOptions)
    is_row: bool = False  # A manifest's row may have its own options, and its stem includes its times.
    content: str | None = None  # A pipe has no lasting place, so a hash of its content tells it from others.
    recording: str | None = None  # A saved transcript that is rendered was made from this source.

    @property
    def is_stream(self) -> bool:
        return self.location == STANDARD_INPUT or is_web_url(self.location)

    @property
    def name(self) -> str:
        """Return the name for messages. An address is not shown whole, since it may hold a password."""
        return (self.path.name if self.is_stream else self.location) + self.part_suffix

    @property
    def part_suffix(self) -> str:
        return self.options.part_suffix if self.is_row else ""

    @property
    def source(self) -> str | None:
        """Return the location as a transcript shows it."""
        if self.location == STANDARD_INPUT:
            return None
        return printable(redacted(self.location) if self.is_stream else self.location)


def is_prefix(source: str) -> bool:
    return source.startswith("s3://") and (source.endswith("/") or not split_url(source)[1])


def gather(sources: Sequence[str], selection: Selection = Selection()) -> list[Input]:
    """Return the recordings that the sources name. A recording that is named twice is returned once."""
    found: dict[object, Input] = {}
    for source in sources:
        for entry in _expand(source, selection):
            found.setdefault(entry.location if "://" in entry.location else entry.path, entry)
    return _named(list(found.values()))


def read_rows(manifest: Path, columns: Sequence[str] = ()) -> list[Row]:
    try:
        with manifest.open("rb") as file:
            rewindable = file if file.seekable() else io.BytesIO(file.read(MAX_MANIFEST_BYTES + 1))
            return list(read_manifest(rewindable, manifest.name, columns, paths=True))
    except OSError as error:
        raise StenopoolError("source_not_found", f"{manifest}: {error.strerror}.") from None


def has_paths(rows: Sequence[Row]) -> bool:
    return any("://" not in str(row.fields.get("source") or "://") for row in rows)


def from_rows(rows: Sequence[Row], folder: Path, options: JobOptions) -> list[Input]:
    """Return a recording for each row. A path is relative to the manifest or the current folder."""
    inputs = []
    for place, fields in rows:
        own = {name: value for name, value in fields.items() if value is not None}
        with errors_prefixed_with(place):
            location = _row_location(own.pop("source", None), folder)
            if isinstance(script := own.get("script"), str):
                beside = folder / script.strip()
                own |= with_files_read({"script": beside if os.path.isfile(beside) else script})  # noqa: PTH113
            chosen = parse_options(overridden(options, own)) if own else options
            found = _expand(location, Selection())
            inputs += [replace(entry, options=chosen, is_row=True) for entry in found]
    return _named(inputs)


def _row_location(source: object, folder: Path) -> str:
    if not isinstance(source, str) or not (location := source.strip()) or "\0" in location:
        raise StenopoolError("invalid_source", "It has no source.", "source")
    scheme, marker, rest = location.partition("://")
    if marker:
        return unquote(rest) if scheme.lower() == "file" else scheme.lower() + marker + rest
    path = os.path.expanduser(location)  # noqa: PTH111
    is_elsewhere = os.path.exists(path) and not os.path.exists(folder / path)  # noqa: PTH110
    return os.path.join("." if is_elsewhere else folder, path).removeprefix("./") if path != "-" else "./-"  # noqa: PTH118


def _expand(source: str, selection: Selection) -> Iterator[Input]:
    if source == STANDARD_INPUT:
        yield Input(source, PurePosixPath("stdin"))
    elif is_prefix(source):
        yield from _objects(as_folder(source), selection)
    elif source.startswith("s3://"):
        yield Input(source, safe_relative_path(source.removeprefix("s3://")))
    elif is_web_url(source):
        yield Input(source, safe_relative_path(unquote(_path_of(source))))
    elif os.path.isdir(source):  # noqa: PTH112
        for file in sorted(Path(source).rglob("*")):
            inside = file.relative_to(source).parts
            if not file.is_dir() and not selection.skips("/".join(inside)):
                yield Input(str(file), safe_relative_path(os.path.abspath(file)), len(inside))  # noqa: PTH100
    else:
        yield Input(source, safe_relative_path(os.path.abspath(source)))  # noqa: PTH100


def _path_of(url: str) -> str:
    try:
        return urlsplit(url).path
    except ValueError as error:
        raise StenopoolError("invalid_url", f"An address cannot be read: {error}.", "source") from None


def _objects(prefix: str, selection: Selection) -> Iterator[Input]:
    from stenopool.storage.user_buckets import list_page

    cursor: str | None = ""
    while cursor is not None:
        listed, cursor = list_page(prefix, cursor, 1000)
        for url, size, _ in listed:
            if not selection.skips(inside := url.removeprefix(prefix), size):
                path = safe_relative_path(url.removeprefix("s3://"))
                yield Input(url, path, len(safe_relative_path(inside).parts))


class OutputNames:
    """Output names are handed out one by one, so that no two are equal, even if case is ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._numbers: dict[PurePosixPath, Iterator[int]] = defaultdict(lambda: count(2))

    def take(self, path: PurePosixPath) -> str:
        return self.first_free(path.with_suffix(""), path)

    def first_free(self, *wanted: PurePosixPath) -> str:
        names = chain(map(str, wanted), (f"{wanted[0]}-{n}" for n in self._numbers[wanted[0]]))
        stem = next(name for name in names if folded_name(name) not in self._taken)
        self._taken.add(folded_name(stem))
        return stem

    def __contains__(self, stem: str) -> bool:
        return folded_name(stem) in self._taken


def _named(inputs: list[Input]) -> list[Input]:
    """Give each recording its stem. Names that clash take their extension, their folder, then a number."""

    def tail(entry: Input, depth: int) -> PurePosixPath:
        return PurePosixPath(*entry.path.parts[-depth:-1], with_part(entry.path.name, entry.part_suffix))

    candidates: list[Callable[[Input], PurePosixPath]] = [
        lambda entry: tail(entry, entry.depth).with_suffix(""),
        lambda entry: tail(entry, entry.depth),
        lambda entry: tail(entry, entry.depth + 1).with_suffix(""),
    ]
    counts = [Counter(folded_name(candidate(entry)) for entry in inputs) for candidate in candidates]
    named, stems = [], OutputNames()
    for entry in inputs:
        names = [candidate(entry) for candidate in candidates]
        unique = (name for name, seen in zip(names, counts, strict=True) if seen[folded_name(name)] == 1)
        named.append(replace(entry, stem=stems.first_free(next(unique, names[0]))))
    return named


def folded_name(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()
