"""This module says whose a folder's outputs are, so that no run replaces those of another source or task."""

import hashlib
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from stenopool_cli.transcribe.inputs import Input


class Owner(NamedTuple):
    source: str  # A hash of the recording's place.
    variant: str  # The task, the part and the track, as a suffix for a name. It is empty for the usual ones.
    is_redacted: bool

    def is_same_as(self, other: "Owner") -> bool:
        return (self.source, self.variant) == (other.source, other.variant)


def owner_of(entry: Input, folder: Path, *, is_redacted: bool) -> Owner:
    """Return an entry's owner. A path is taken from the output folder, so that both may move together."""
    options, place = entry.options, entry.content or entry.location
    if not entry.content and "://" not in place:
        place = os.path.relpath(Path(place).resolve(), folder.resolve())
    track = "" if options.track is None else f".track-{options.track}"
    variant = options.part_suffix + track + ".translated" * (options.task == "translate")
    return Owner(hashlib.sha256(os.fsencode(place)).hexdigest()[:24], variant, is_redacted)


def stems_for(entry: Input, owner: Owner) -> Iterator[str]:
    """Yield the names for an entry's outputs: its own, then with its variant, its folder or a number."""
    yield entry.stem
    yield (stem := entry.stem.removesuffix(entry.part_suffix) + owner.variant)
    depth = len(PurePosixPath(stem).parts)
    yield str(PurePosixPath(*entry.path.parts[-depth - 1 : -depth], stem))
    yield from (f"{stem}-{number}" for number in count(2))
