"""This module cuts a window into utterances of one voice, and gives each an embedding."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stenopool.pipeline.voices import Utterance
from stenopool.pipeline.window import SAMPLE_RATE, Span
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.spectrogram import HOP
from stenopool_worker.speakers.embedding import Embedder
from stenopool_worker.speakers.segmentation import FIRST_CENTRE, FRAME, Segmenter

_FRAMES_PER_SECOND = SAMPLE_RATE // HOP
# These lengths are in 10 ms frames. The segmentation can miss a change of voice, above all across a pause,
# so an utterance ends at each pause and is never long.
_PAUSE, _LONGEST, _SHORTEST, _SHORTEST_EMBEDDED = 30, 400, 8, 20
# An utterance is kept if _SPEECH_SHARE of it lies within _NEAR_SPEECH frames of detected speech.
_SPEECH_SHARE, _NEAR_SPEECH = 0.3, 15


class Diarizer:
    def __init__(self, segmentation_model: Path, embedding_model: Path) -> None:
        self._segmenter, self._embedder = Segmenter(segmentation_model), Embedder(embedding_model)

    def __call__(self, audio: Audio, speech: Sequence[Span], start_seconds: float = 0) -> list[Utterance]:
        """Return the utterances in the order of their starts. Those of different voices may overlap."""
        features, active = self._embedder.features(audio), self._segmenter(audio)
        nearest = (np.arange(len(features)) * HOP + HOP // 2 - FIRST_CENTRE + FRAME // 2) // FRAME
        active = active[nearest.clip(0, len(active) - 1)]
        is_speech = _is_speech(speech, len(features))
        is_alone, utterances = active.sum(axis=1) == 1, []
        for speaker, own in enumerate(active.T):
            for first, stop in _stretches(own):
                if is_speech[first:stop].mean() < _SPEECH_SHARE:
                    continue
                frames = features[first:stop][(own & is_alone)[first:stop]]
                if len(frames) < _SHORTEST_EMBEDDED:
                    frames = frames[:0]
                embedding = self._embedder(frames).astype("<f2").tobytes() if len(frames) else b""
                start, end = (round(start_seconds + frame / _FRAMES_PER_SECOND, 3) for frame in (first, stop))
                utterances.append(Utterance(start, end, speaker, len(frames) / _FRAMES_PER_SECOND, embedding))
        return sorted(utterances, key=lambda utterance: utterance.start)


def _is_speech(speech: Sequence[Span], frames: int) -> NDArray[np.bool_]:
    """Say of each frame whether speech was detected near it, since the segmentation also hears breaths."""
    is_near = np.zeros(frames, bool)
    for start, end in speech:
        is_near[max(start // HOP - _NEAR_SPEECH, 0) : end // HOP + _NEAR_SPEECH] = True
    return is_near


def _stretches(active: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """Yield the runs of activity, with short pauses bridged and long runs cut evenly."""
    runs: list[tuple[int, int]] = []
    for first, stop in np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2).tolist():
        runs.append((runs.pop()[0] if runs and first - runs[-1][1] < _PAUSE else first, stop))
    for first, stop in runs:
        if stop - first >= _SHORTEST:
            pieces = ceil((stop - first) / _LONGEST)
            yield from pairwise(np.linspace(first, stop, pieces + 1, dtype=int).tolist())
