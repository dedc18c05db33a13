"""From what the user typed to recordings, each with an output name of its own."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

STANDARD_INPUT = "-"

# In a folder, anything else is tried: FFmpeg reads more formats than any list would hold.
_NOT_MEDIA = re.compile(
    r"\.(7z|ass|bak|bmp|csv|cue|db|docx?|exe|gif|gz|heic|html?|ini|jpe?g|jsonl?|log|lrc|m3u8?|md|nfo|odt"
    r"|pdf|pls|png|pptx?|py|rar|rtf|sh|srt|svg|tar|tiff?|toml|tsv|txt|vtt|webp|xlsx?|xml|ya?ml|zip)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Input:
    location: str
    path: PurePosixPath  # Its end names the output.
    depth: int = 1  # So many parts of the path are in that name.
    stem: str = ""

    @property
    def is_stream(self) -> bool:
        return self.location == STANDARD_INPUT or self.location.startswith(("http://", "https://"))

    @property
    def name(self) -> str:
        """For messages. An address is not shown whole, since it may hold a password or a signature."""
        return self.path.name if self.is_stream else self.location


def gather(sources: Sequence[str]) -> list[Input]:
    """A recording that is named twice is transcribed once."""
    found: dict[object, Input] = {}
    for source in sources:
        for entry in _expand(source):
            found.setdefault(entry.location if "://" in entry.location else entry.path, entry)
    return _named(list(found.values()))


def _expand(source: str) -> Iterator[Input]:
    if source == STANDARD_INPUT:
        yield Input(source, PurePosixPath("stdin"))
    elif source.startswith("s3://"):
        yield Input(source, _harmless(source.removeprefix("s3://")))
    elif source.startswith(("http://", "https://")):
        yield Input(source, _harmless(unquote(urlsplit(source).path)))
    elif Path(source).is_dir():
        for file in sorted(Path(source).rglob("*")):
            inside = file.relative_to(source).parts
            hidden = any(part.startswith(".") for part in inside)
            if not file.is_dir() and not hidden and not _NOT_MEDIA.fullmatch(file.suffix):
                yield Input(str(file), _harmless(os.path.abspath(file)), len(inside))  # noqa: PTH100
    else:
        yield Input(source, _harmless(os.path.abspath(source)))  # noqa: PTH100


def _harmless(path: str) -> PurePosixPath:
    """It cannot lead out of the output folder."""
    parts = [
        part for part in re.split(r"[/\\\0]", path) if part.strip(".") and not re.fullmatch(r"\w:", part)
    ]
    return PurePosixPath(*parts or ["recording"])


def _named(inputs: list[Input]) -> list[Input]:
    """Names that clash, even if only in case, take their extension, then their folder, then a number."""

    def tail(entry: Input, depth: int) -> PurePosixPath:
        return PurePosixPath(*entry.path.parts[-depth:])

    candidates: list[Callable[[Input], PurePosixPath]] = [
        lambda entry: tail(entry, entry.depth).with_suffix(""),
        lambda entry: tail(entry, entry.depth),
        lambda entry: tail(entry, entry.depth + 1).with_suffix(""),
    ]
    counts = [Counter(_folded(candidate(entry)) for entry in inputs) for candidate in candidates]
    named, taken = [], set()
    for entry in inputs:
        free = (
            name
            for name, seen in zip((c(entry) for c in candidates), counts, strict=True)
            if seen[_folded(name)] == 1
        )
        base = next(free, candidates[0](entry))
        stem = next(
            name
            for name in chain([str(base)], (f"{base}-{n}" for n in count(2)))
            if _folded(name) not in taken
        )
        taken.add(_folded(stem))
        named.append(replace(entry, stem=stem))
    return named


def _folded(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()
