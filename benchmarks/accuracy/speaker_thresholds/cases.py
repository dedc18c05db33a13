"""This module splits the recordings into two halves, and makes the cases that each half is judged by."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Literal

from rig import media
from rig.panel import panel, readers
from rig.scoring.speakers import read_rttm

Kind = Literal["interview", "repeated", "guest", "panel", "calls", "conversations", "meetings"]

CLIPS: tuple[Kind, ...] = ("calls", "conversations", "meetings")
GUEST_START, GUEST_SECONDS = 300, 6
_AUDIO = media.SHARED / "audio"
_REPEATS, _PANEL_SECONDS = 4, 1800
# Clips that share a person are in one half. No reference says who acts in the interviews.
_HALVES = [
    ["MSK0039", "RES0051", "RES0188", "book-19-198", "book-6848-252323", "0002f70f", "01cefd6f", "a7ccc337",
     "ami-trn04", "ami-trn07", "ami-trn08", "dev00", "dev01", "trn06", "trn09"],
    ["RES0030", "RES0186", "RES0209", "interview", "book-32-21631", "book-7312-92432", "00d676d7", "03a17cc3",
     "ff0296d0", "ami-ES2004a-948s", "ami-trn05", "trn00", "trn03"],
]  # fmt: skip


@dataclass(frozen=True)
class Case:
    """A case is a recording to diarize. `source` is the file that its references lie beside."""

    name: str
    kind: Kind
    model: str
    source: Path
    speech: Callable[[], media.Speech]
    times: int = 1


def recordings(half: int, *folders: str) -> list[Path]:
    files = (file for folder in folders for file in sorted((_AUDIO / folder).iterdir()))
    return [file for file in files if file.suffix in (".ogg", ".flac", ".mp3") and file.stem in _HALVES[half]]


def cases_of(half: int) -> Iterator[Case]:
    interviews = [file for file in recordings(half, "consultations", "long") if not _is_book(file)]
    for kind in CLIPS:
        for file in recordings(half, kind):
            for model in ("parakeet", "base"):
                yield Case(f"{file.stem} {model}", kind, model, file, partial(_speech, file))
    for file in interviews:
        yield Case(file.stem, "interview", "parakeet", file, partial(_speech, file))
    guests = [file for file in recordings(half, "long") if _is_book(file)] + recordings(half, "calls")
    for guest, host in zip(guests, cycle(interviews), strict=False):
        yield Case(
            f"{host.stem} with {guest.stem}", "guest", "parakeet", host, partial(_visited, host, guest)
        )
    for file in interviews:
        yield Case(f"{file.stem} x{_REPEATS}", "repeated", "parakeet", file, partial(_speech, file), _REPEATS)


def panels() -> Iterator[Case]:
    """Yield the panel of all four readers. It is in neither half, so no threshold is set on it."""
    for times in (1, 2, 20):
        yield Case(f"panel x{times}", "panel", "tiny", _AUDIO / "long", _panel, times)


def _is_book(file: Path) -> bool:
    return file.stem.startswith("book-")


def _speech(file: Path) -> media.Speech:
    return media.Speech(media.decoded(file))


def _panel() -> media.Speech:
    return panel(readers(), _PANEL_SECONDS)[0]


def _visited(host: Path, guest: Path) -> media.Speech:
    """Cut a few seconds of a reader, or of the longest turns of a caller, into an interview."""
    if _is_book(guest):
        parts: Sequence[media.Speech] = readers()[guest.stem][5:7]
    else:
        turns = [t for t in read_rttm(guest.with_suffix(".rttm").read_text()) if "caller" in t.speaker]
        parts = [_speech(guest).between(t.start, t.end) for t in sorted(turns, key=lambda t: t.start - t.end)]
    whole, said = _speech(host), sum(parts[1:], parts[0]).between(0, GUEST_SECONDS)
    return whole.between(0, GUEST_START) + said + whole.between(GUEST_START, whole.seconds)
