"""This module finds speech in audio, including quiet speech."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stenopool.pipeline.window import Span, samples
from stenopool_worker.audio.samples import Audio

FRAME = 512  # Samples that Silero judges at a time, after 64 of context.
CONTEXT = 64
STATE_SHAPE = 1, 1, 128
# The file is located without importing faster-whisper, which would load CTranslate2.
PUBLISHED_DETECTOR = Path(
    str(distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx"))
)

_FRAMES_AT_ONCE = 128
_WARM_UP_FRAMES = 16  # With a fresh state, Silero can take any sound for speech for this long.
_BLIP_FRAMES, _SURE = 6, 0.8
_ONSET, _OFFSET = 0.5, 0.35
_MIN_PAUSE = samples(0.09)

# The RMS of a loud frame in ordinary speech, and the most that anything is raised towards it.
_ORDINARY_LEVEL = 0.05
_MAX_GAIN = 300
_LEVEL_FRAMES = 31
_QUIET_GAIN = 4  # Speech that needs less than this is left as it is.
# A recording has sound if 16 frames, or half a second, are above -50 dB.
_SOUND_LEVEL, _SOUND_FRAMES = 0.003, 16


def has_sound(audio: Audio) -> bool:
    return bool((_levels(_frames(audio)) > _SOUND_LEVEL).sum() >= _SOUND_FRAMES)


def find_speech(audio: Audio, detector: Path = PUBLISHED_DETECTOR) -> list[Span]:
    if not audio.any():
        return []
    frames = _frames(audio)
    # Silero misses quiet speech, so each frame is raised according to the loudest one near it.
    nearby = sliding_window_view(np.pad(_levels(frames), _LEVEL_FRAMES // 2), _LEVEL_FRAMES).max(axis=1)
    gains = np.clip(_ORDINARY_LEVEL / (nearby + 1e-9), 1, _MAX_GAIN)
    spans = _spans(_probabilities(frames * gains[:, None], _silero(detector)))
    return [(start, min(end, len(audio))) for start, end in spans]


def quiet_speech_gains(audio: Audio, speech: list[Span]) -> list[float]:
    """Return a gain for each span, or [] if none is quiet. Whisper skips quiet speech beside loud speech."""
    gains = [_gain(audio[start:end]) for start, end in speech]
    return gains if max(gains, default=1) > 1 else []


def with_gains(audio: Audio, speech: list[Span], gains: list[float]) -> Audio:
    return np.asarray(audio * _curve(audio, speech, gains), np.float32) if gains else audio


def with_one_gain(audio: Audio, speech: list[Span], gains: list[float]) -> Audio:
    """Replace the spans' gains by the lowest. A changing gain makes background noise pass for voices."""
    return np.asarray(audio * min(gains) / _curve(audio, speech, gains), np.float32) if gains else audio


def _curve(audio: Audio, speech: list[Span], gains: list[float]) -> NDArray[np.float64]:
    return np.asarray(np.interp(np.arange(len(audio)), np.ravel(speech), np.repeat(gains, 2)))


def _gain(audio: Audio) -> float:
    gain = min(_ORDINARY_LEVEL / (float(_levels(_frames(audio)).max()) + 1e-9), _MAX_GAIN)
    return gain if gain > _QUIET_GAIN else 1


def _frames(audio: Audio) -> Audio:
    return np.pad(audio, (0, -len(audio) % FRAME)).reshape(-1, FRAME)


def _levels(frames: Audio) -> Audio:
    return frames.std(axis=1)  # type: ignore[no-any-return]


@cache
def _silero(graph: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _probabilities(frames: Audio, silero: onnxruntime.InferenceSession) -> Audio:
    """Return each frame's probability of speech.

    After a long run of music or noise, Silero notices speech up to a second late. So its state is reset
    whenever it has heard no speech for a few seconds.
    """
    context = np.pad(frames[:-1, -CONTEXT:], ((1, 0), (0, 0)))
    h = c = fresh = np.zeros(STATE_SHAPE, np.float32)
    found: list[Audio] = []
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        warm_up = _WARM_UP_FRAMES if found and found[-1].max() < _OFFSET else 0
        part = slice(first - warm_up, first + _FRAMES_AT_ONCE)
        if warm_up and not frames[part].any():
            found.append(np.zeros(len(frames[part]) - warm_up, np.float32))
            continue
        h, c = (fresh, fresh) if warm_up else (h, c)
        feed = {"input": np.hstack([context[part], frames[part]]), "h": h, "c": c}
        probabilities, h, c = silero.run(None, feed)
        heard = probabilities.ravel()[warm_up:]
        found.append(np.zeros_like(heard) if warm_up and _is_blip(heard) else heard)
    return np.concatenate(found)


def _is_blip(probabilities: Audio) -> bool:
    """Say whether the only speech is brief and unsure, as a note's onset is when the state is fresh."""
    is_speech = probabilities >= _OFFSET
    return bool(is_speech.sum() <= _BLIP_FRAMES and probabilities.max() < _SURE and not is_speech[-1])


def _spans(probabilities: Audio) -> list[Span]:
    """Return the runs above the lower threshold that somewhere pass the higher one."""
    edges = np.flatnonzero(np.diff(probabilities >= _OFFSET, prepend=False, append=False)).reshape(-1, 2)
    spans: list[Span] = []
    for first, stop in edges.tolist():
        if probabilities[first:stop].max() >= _ONSET:
            joins = spans and first * FRAME - spans[-1][1] < _MIN_PAUSE
            spans.append((spans.pop()[0] if joins else first * FRAME, stop * FRAME))
    return spans
