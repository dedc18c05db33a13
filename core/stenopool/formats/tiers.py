"""This module writes a tier for each speaker: for ELAN with pympi, and for Praat with praatio."""

from collections import defaultdict

from stenopool.formats.stream import TranscriptStream
from stenopool.formats.word_document import NOT_IN_XML
from stenopool.segments import label_of

_Interval = tuple[int, int, str]  # The times are in milliseconds.
_UNDATED = "1970-01-01T00:00:00+00:00"  # The same transcript must give the same bytes.


def eaf(stream: TranscriptStream) -> str:
    from pympi import Elan

    document = Elan.Eaf(author="")
    document.adocument["DATE"] = _UNDATED
    document.remove_tier("default")
    if name := stream.head.name:  # ELAN looks for the recording beside the file.
        name = NOT_IN_XML.sub(" ", name)
        document.add_linked_file(
            name, f"./{name}", "audio/x-wav" if name.lower().endswith(".wav") else "unknown"
        )
    for tier, intervals in _tiers(stream).items():
        document.add_tier(tier, part=tier)
        for interval in intervals:
            document.add_annotation(tier, *interval)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{Elan.to_string(document)}'


def textgrid(stream: TranscriptStream) -> str:
    from praatio.utilities.constants import INTERVAL_TIER, Interval
    from praatio.utilities.textgrid_io import getTextgridAsStr

    tiers = _tiers(stream)
    last = max([stream.head.duration, 0.001, *(own[-1][1] / 1000 for own in tiers.values() if own)])
    extent = {"xmin": 0.0, "xmax": last}
    listed = [
        {"class": INTERVAL_TIER, "name": name, **extent}
        | {
            "entries": [Interval(start / 1000, end / 1000, text) for start, end, text in own]
            or [Interval(0, last, "")]
        }
        for name, own in tiers.items()
    ]
    return str(getTextgridAsStr(extent | {"tiers": listed}, "long_textgrid", includeBlankSpaces=True))


def _tiers(stream: TranscriptStream) -> dict[str, list[_Interval]]:
    """Return each speaker's segments. A tier's intervals may neither be empty nor overlap."""
    tiers: defaultdict[str, list[_Interval]] = defaultdict(list)
    for segment in stream.segments(with_words=False):
        own = tiers[label_of(segment) or "Speech"]
        start = max(round(segment.start * 1000), own[-1][1] if own else 0)
        own.append((start, max(round(segment.end * 1000), start + 1), NOT_IN_XML.sub(" ", segment.text)))
    return tiers or {"Speech": []}
