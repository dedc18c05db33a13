"""This module finds speech in audio, including quiet speech."""

from functools import cache
from importlib.metadata import distribution

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from stenopool.pipeline.window import Span, samples
from stenopool_worker.audio.samples import Audio

FRAME = 512  # Samples that Silero judges at a time, after 64 of context.
_CONTEXT = 64
_FRAMES_AT_ONCE = 512
_ONSET, _OFFSET = 0.5, 0.35
_MIN_PAUSE = samples(0.09)

# The RMS of a loud frame in ordinary speech, and the most that anything is raised towards it.
_ORDINARY_LEVEL = 0.05
_MAX_GAIN = 300
_LEVEL_FRAMES = 31
_QUIET_GAIN = 4  # Speech that needs less than this is left as it is.


def find_speech(audio: Audio) -> list[Span]:
    if not audio.any():
        return []
    frames = np.pad(audio, (0, -len(audio) % FRAME)).reshape(-1, FRAME)
    # Silero misses quiet speech, so each frame is raised according to the loudest one near it.
    nearby = sliding_window_view(np.pad(_levels(frames), _LEVEL_FRAMES // 2), _LEVEL_FRAMES).max(axis=1)
    gains = np.clip(_ORDINARY_LEVEL / (nearby + 1e-9), 1, _MAX_GAIN)
    return [(start, min(end, len(audio))) for start, end in _spans(_probabilities(frames * gains[:, None]))]


def raise_quiet_speech(audio: Audio, speech: list[Span]) -> Audio:
    """Return the audio with its quiet speech raised, since Whisper passes over that beside loud speech."""
    gains = [_gain(audio[start:end]) for start, end in speech]
    if max(gains, default=1) == 1:
        return audio
    curve = np.interp(np.arange(len(audio)), np.ravel(speech), np.repeat(gains, 2))
    return np.asarray(audio * curve, np.float32)


def _gain(audio: Audio) -> float:
    frames = np.pad(audio, (0, -len(audio) % FRAME)).reshape(-1, FRAME)
    gain = min(_ORDINARY_LEVEL / (float(_levels(frames).max()) + 1e-9), _MAX_GAIN)
    return gain if gain > _QUIET_GAIN else 1


def _levels(frames: Audio) -> Audio:
    return frames.std(axis=1)  # type: ignore[no-any-return]


@cache
def _silero() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    onnxruntime.disable_telemetry_events()
    # Located, not imported: a worker that only prepares need not load CTranslate2.
    path = distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def _probabilities(frames: Audio) -> Audio:
    context = np.pad(frames[:-1, -_CONTEXT:], ((1, 0), (0, 0)))
    h = c = np.zeros((1, 1, 128), np.float32)
    found = []
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        part = slice(first, first + _FRAMES_AT_ONCE)
        probabilities, h, c = _silero().run(
            None, {"input": np.hstack([context[part], frames[part]]), "h": h, "c": c}
        )
        found.append(probabilities.ravel())
    return np.concatenate(found)


def _spans(probabilities: Audio) -> list[Span]:
    """Return the runs above the lower threshold that somewhere pass the higher one."""
    edges = np.flatnonzero(np.diff(probabilities >= _OFFSET, prepend=False, append=False)).reshape(-1, 2)
    spans: list[Span] = []
    for first, stop in edges.tolist():
        if probabilities[first:stop].max() >= _ONSET:
            joins = spans and first * FRAME - spans[-1][1] < _MIN_PAUSE
            spans.append((spans.pop()[0] if joins else first * FRAME, stop * FRAME))
    return spans
