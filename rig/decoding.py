"""This module decodes a file as the prepare step does, and finds where known speech lies in the result."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool.storage.sources import SourceReader
from stenopool_worker.audio.media_file import ByteRange, MediaFile, open_container
from stenopool_worker.audio.parts import WHOLE
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.audio.tracks import choose_tracks

_STEP = samples(0.01)


@dataclass(frozen=True)
class Decoded:
    audio: np.ndarray  # It is shaped (channels, samples).
    warnings: list

    @property
    def seconds(self):
        return self.audio.shape[1] / SAMPLE_RATE

    @property
    def codes(self):
        return [warning.code for warning in self.warnings]

    def find(self, speech, channel=0):
        """Return the second at which the speech begins, or None. This compares loudness, not samples."""
        wanted = _loudness(speech.audio)
        heard = np.pad(_loudness(self.audio[channel]), (0, len(wanted)))
        # This is the correlation with each stretch of the same length, without a copy of each.
        ones, centred = np.ones(len(wanted)), wanted - wanted.mean()
        spread = np.correlate(heard**2, ones) - np.correlate(heard, ones) ** 2 / len(wanted)
        likeness = np.correlate(heard, centred) / (np.sqrt(spread.clip(0)) * np.linalg.norm(centred) + 1e-12)
        return int(likeness.argmax()) * _STEP / SAMPLE_RATE if likeness.max() > 0.85 else None


def open_recording(path, track=None, language=None, mix=True, part=WHOLE):
    content = path.read_bytes()
    reader = SourceReader(lambda offset, size: content[offset : offset + size], len(content))
    file = MediaFile(reader, len(content), path.suffix)
    with open_container(ByteRange(file)) as container:
        tracks = choose_tracks(container, track, language)
    return RecordingDecoder(file, tracks, part, mix=mix, max_hours=1)


def decode(path, track=None, language=None, mix=True, part=WHOLE):
    with closing(open_recording(path, track, language, mix, part)) as decoder:
        audio = np.concatenate(list(decoder.chunks()) or [np.zeros((1, 0), np.float32)], axis=1)
        return Decoded(audio, decoder.warnings + decoder.left_out_speech(lambda: None))


def _loudness(audio):
    return np.pad(audio, (0, -len(audio) % _STEP)).reshape(-1, _STEP).std(axis=1, dtype=np.float64)
