"""This module finds when each of a window's voices is active, with pyannote's segmentation model."""

from itertools import permutations
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stenopool.pipeline.window import samples
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.spectrogram import Floats

FRAME, FIRST_CENTRE = 270, 495  # In samples: the step between frames, and the first one's centre.
_CHUNK, _LONGEST_STEP = samples(10), samples(6.5)
# The model's classes are nobody, each of three voices, and each pair of them.
_CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
_ACTIVE_FROM = 0.3  # The model underrates quiet speech and overlap, so less than half a vote is a voice.
_LINKED_FRAMES = 12  # Voices of two chunks are one speaker if they are active together in this many frames.


class Segmenter:
    def __init__(self, model: Path) -> None:
        self._session = open_session(model)
        self._input = self._session.get_inputs()[0].name

    def __call__(self, audio: Audio) -> NDArray[np.bool_]:
        """Return whether each local speaker is active, shaped (frames, local speakers).

        The model hears ten seconds at a time. Where these chunks overlap, their voices are matched and their
        votes are averaged.
        """
        frames = ceil(len(audio) / FRAME)
        last = max(frames - _CHUNK // FRAME, 0)
        starts = np.linspace(0, last, 1 + ceil(last * FRAME / _LONGEST_STEP)).round().astype(int).tolist()
        padded = np.pad(audio, (0, last * FRAME + _CHUNK - min(len(audio), last * FRAME + _CHUNK)))
        chunks = np.stack([padded[start * FRAME :][:_CHUNK] for start in starts])
        classes = np.exp(self._session.run(None, {self._input: chunks[:, None]})[0])
        length = classes.shape[1]
        votes, weights = np.zeros((last + length, 3 * len(starts)), np.float32), np.zeros((last + length, 1))
        weight = np.hamming(length)[:, None]
        for number, (start, chunk) in enumerate(zip(starts, classes @ _CLASSES, strict=True)):
            part = slice(start, start + length)
            known = np.asarray(votes[part] / np.maximum(weights[part], 1e-6), np.float32)
            columns = _matching_columns(known, chunk, 3 * number)
            votes[part, columns] += chunk * weight
            weights[part] += weight
        activity = (votes / weights)[:frames]
        # The count of active voices is more reliable than their identity, so take that many of the likeliest.
        ranks = (-activity).argsort(axis=1, kind="stable").argsort(axis=1)
        active: NDArray[np.bool_] = ranks + _ACTIVE_FROM <= activity.sum(axis=1, keepdims=True)
        return active[:, active.any(axis=0)]


def _matching_columns(known: Floats, chunk: Floats, first_new: int) -> list[int]:
    """Return a column for each of the chunk's voices: that of a voice which it continues, or a new one."""
    shared = chunk.T @ known
    candidates = sorted({*np.argsort(-shared.max(axis=0), kind="stable")[:3].tolist()})
    best = max(permutations(candidates), key=lambda columns: sum(shared[range(3), columns]))
    return [c if shared[voice, c] >= _LINKED_FRAMES else first_new + voice for voice, c in enumerate(best)]
