"""Measure whether the count of speakers holds as a recording grows, and whether a brief guest is found."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.contenders import PRODUCT, print_table, run
from rig import media
from rig.panel import panel, readers
from rig.scoring.speakers import misplaced, reference_words, transcript_words

_AUDIO = media.SHARED / "audio"
_INTERVIEWS = [*sorted(_AUDIO.glob("consultations/*.ogg")), _AUDIO / "long/interview.mp3"]
_GUEST_SECONDS, _PANEL_SECONDS = 6, 1800


def interviews(files: Sequence[Path], model: str, times: int, scratch: Path) -> None:
    played = {_repeated(file, times, scratch): file for file in files}
    rows = []
    for file, transcript in _transcripts(list(played), model).items():
        wrong, words = misplaced(reference_words(played[file]) * times, transcript_words(transcript))
        rows.append(
            [file.stem, times, len(transcript["speakers"]), f"{100 * wrong / words:.1f}" if words else ""]
        )
    print_table(["Recording", "Times played", "Speakers", "Words misplaced %"], rows)


def guests(files: Sequence[Path], model: str, scratch: Path) -> None:
    """Cut a few seconds of a reader, or of a caller on a telephone, into the middle of each interview."""
    voices = [own[5].between(0, _GUEST_SECONDS) for own in readers().values()]
    voices.append(media.Speech(media.decoded(_AUDIO / "calls/03a17cc3.ogg")).between(1, 1 + _GUEST_SECONDS))
    made = []
    for file, guest in zip(files, voices, strict=False):
        host = media.Speech(media.decoded(file))
        whole = host.between(0, 300) + guest + host.between(300, host.seconds)
        made.append(media.write(scratch / f"{file.stem}-guest.flac", whole))
    rows = []
    for file, transcript in _transcripts(made, model).items():
        least = min(transcript["speakers"], key=lambda speaker: speaker["talk_seconds"])
        inside = sum(
            max(min(end, 300 + _GUEST_SECONDS) - max(start, 300), 0) for start, end in least["turns"]
        )
        rows.append([file.stem, len(transcript["speakers"]), f"{least['talk_seconds']:.1f}", f"{inside:.1f}"])
    print_table(["Recording", "Speakers", "Seconds of the briefest", "Of those, in the guest's place"], rows)


def looped_panel(model: str, times: int, scratch: Path) -> None:
    books = readers()
    once = media.write(scratch / "once.mp3", panel(books, _PANEL_SECONDS)[0])
    (transcript,) = _transcripts([media.joined(scratch / "panel.mp3", *[once] * times)], model).values()
    talk = [round(speaker["talk_seconds"]) for speaker in transcript["speakers"]]
    print_table(
        ["Times played", "Readers", "Speakers", "Their seconds"], [[times, len(books), len(talk), talk]]
    )


def _repeated(file: Path, times: int, scratch: Path) -> Path:
    speech = media.Speech(media.decoded(file))
    return media.write(scratch / f"{file.stem}.flac", sum([speech] * (times - 1), speech))


def _transcripts(files: Sequence[Path], model: str) -> dict[Path, dict[str, Any]]:
    return run(
        PRODUCT, files, model, words=True, flags=["--language", "en", "--speakers", "auto"]
    ).transcripts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=_INTERVIEWS)
    parser.add_argument("--model", default="parakeet")
    parser.add_argument("--times", type=int, default=1, help="Play each recording this many times over.")
    parser.add_argument("--guests", action="store_true")
    parser.add_argument("--panel", action="store_true", help="Use a panel of readers, not the interviews.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.guests:
            guests(given.files, given.model, Path(scratch))
        elif given.panel:
            looped_panel(given.model, given.times, Path(scratch))
        else:
            interviews(given.files, given.model, given.times, Path(scratch))


if __name__ == "__main__":
    main()
