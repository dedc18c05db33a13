"""This module makes the one voiceprint that the library keeps of a speaker's samples or excerpts."""

from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from stenopool.pipeline.enrolment import Excerpt, LibraryEntry
from stenopool.pipeline.window import samples
from stenopool.settings import Settings
from stenopool_worker.audio.media_file import MediaFile
from stenopool_worker.audio.parts import Part
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.speakers.models import embedding_model_id, load_diarizer
from stenopool_worker.speakers.samples import invalid_sample, main_voice, voiceprint_of_sample
from stenopool_worker.speakers.voiceprints import Voiceprints

_FEWEST_SECONDS = 3  # Less would seldom be recognised, and would more often be mistaken.
_ONE_PERSON = 0.6  # One person's samples are at least this alike, even through different microphones.

# This opens a part of a recording, with its channels mixed or apart.
OpenPart = Callable[[Part, bool], RecordingDecoder]


def entry_of_samples(settings: Settings, name: str, files: Sequence[MediaFile]) -> tuple[LibraryEntry, float]:
    """Return the entry, and the seconds of speech that it was made from."""
    each = Voiceprints.joined([voiceprint_of_sample(load_diarizer(settings), name, file) for file in files])
    if each.likeness(each).min() < _ONE_PERSON:
        raise invalid_sample(name, "The samples seem to be of different people. Enrol each by itself.")
    return _entry(settings, name, each.grouped(np.zeros(len(each), np.intp)))


def entry_of_excerpts(
    settings: Settings, name: str, excerpts: Sequence[Excerpt], open_part: OpenPart
) -> tuple[LibraryEntry, float]:
    pieces = []
    for start, end, channel in excerpts:
        with closing(open_part(Part(samples(start), samples(end)), channel is None)) as decoder:
            pieces += [chunk[min(channel or 0, len(chunk) - 1)] for chunk in decoder.chunks()]
        pieces.append(np.zeros(samples(0.5), np.float32))
    return _entry(settings, name, main_voice(load_diarizer(settings), name, np.concatenate(pieces)))


def _entry(settings: Settings, name: str, voiceprint: Voiceprints) -> tuple[LibraryEntry, float]:
    if (seconds := round(float(voiceprint.seconds[0]), 1)) < _FEWEST_SECONDS:
        raise invalid_sample(name, f"It has only {seconds:g} s of speech. Give 10 to 30 s of that voice.")
    return LibraryEntry(name, embedding_model_id(settings), voiceprint.to_bytes()), seconds
