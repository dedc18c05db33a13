"""This module turns what the user typed into recordings, each with an output name of its own."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from stenopool.network.addresses import is_web_url
from stenopool.network.s3_urls import as_folder, split_url
from stenopool.selection import Selection, safe_relative_path

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Input:
    location: str
    path: PurePosixPath  # Its end names the output.
    depth: int = 1  # So many parts of the path are in that name.
    stem: str = ""

    @property
    def is_stream(self) -> bool:
        return self.location == STANDARD_INPUT or is_web_url(self.location)

    @property
    def name(self) -> str:
        """Return the name for messages. An address is not shown whole, since it may hold a password."""
        return self.path.name if self.is_stream else self.location


def is_prefix(source: str) -> bool:
    return source.startswith("s3://") and (source.endswith("/") or not split_url(source)[1])


def gather(sources: Sequence[str], selection: Selection = Selection()) -> list[Input]:
    """Return the recordings that the sources name. One that is named twice is returned once."""
    found: dict[object, Input] = {}
    for source in sources:
        for entry in _expand(source, selection):
            found.setdefault(entry.location if "://" in entry.location else entry.path, entry)
    return _named(list(found.values()))


def _expand(source: str, selection: Selection) -> Iterator[Input]:
    if source == STANDARD_INPUT:
        yield Input(source, PurePosixPath("stdin"))
    elif is_prefix(source):
        yield from _objects(as_folder(source), selection)
    elif source.startswith("s3://"):
        yield Input(source, safe_relative_path(source.removeprefix("s3://")))
    elif is_web_url(source):
        yield Input(source, safe_relative_path(unquote(urlsplit(source).path)))
    elif Path(source).is_dir():
        for file in sorted(Path(source).rglob("*")):
            inside = file.relative_to(source).parts
            if not file.is_dir() and not selection.skips("/".join(inside)):
                yield Input(str(file), safe_relative_path(os.path.abspath(file)), len(inside))  # noqa: PTH100
    else:
        yield Input(source, safe_relative_path(os.path.abspath(source)))  # noqa: PTH100


def _objects(prefix: str, selection: Selection) -> Iterator[Input]:
    from stenopool.storage.user_buckets import list_page

    cursor: str | None = ""
    while cursor is not None:
        listed, cursor = list_page(prefix, cursor, 1000)
        for url, size, _ in listed:
            if not selection.skips(inside := url.removeprefix(prefix), size):
                yield Input(
                    url, safe_relative_path(url.removeprefix("s3://")), len(safe_relative_path(inside).parts)
                )


class OutputNames:
    """This hands out output names one by one, so that no two are alike, even in another case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, path: PurePosixPath) -> str:
        return self.first_free(path.with_suffix(""), path)

    def first_free(self, *wanted: PurePosixPath) -> str:
        names = chain(map(str, wanted), (f"{wanted[0]}-{n}" for n in count(2)))
        stem = next(name for name in names if _folded(name) not in self._taken)
        self._taken.add(_folded(stem))
        return stem


def _named(inputs: list[Input]) -> list[Input]:
    """Give each recording its output name.

    Names that clash take their extension, then their folder, then a number.
    """

    def tail(entry: Input, depth: int) -> PurePosixPath:
        return PurePosixPath(*entry.path.parts[-depth:])

    candidates: list[Callable[[Input], PurePosixPath]] = [
        lambda entry: tail(entry, entry.depth).with_suffix(""),
        lambda entry: tail(entry, entry.depth),
        lambda entry: tail(entry, entry.depth + 1).with_suffix(""),
    ]
    counts = [Counter(_folded(candidate(entry)) for entry in inputs) for candidate in candidates]
    named, stems = [], OutputNames()
    for entry in inputs:
        free = (
            name
            for name, seen in zip((c(entry) for c in candidates), counts, strict=True)
            if seen[_folded(name)] == 1
        )
        named.append(replace(entry, stem=stems.first_free(next(free, candidates[0](entry)))))
    return named


def _folded(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()
