import ctranslate2
import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor

from rig import media
from stenopool.pipeline.window import samples
from stenopool_worker.engines.device import cpu_device
from stenopool_worker.engines.interface import WindowAudio
from stenopool_worker.engines.whisper.encoders import BuiltInEncoder, OnnxEncoder
from stenopool_worker.engines.whisper.engine import WhisperEngine
from stenopool_worker.engines.whisper.features import LogMelFeatures


@pytest.mark.parametrize(("seconds", "times_as_far"), [(29.5, 1.5), (4, 5)])
def test_the_cpu_encoder_is_near_float32_as_ctranslate2s_own_int8_is(base, seconds, times_as_far):
    """A short window may stray further, since its padding is thinned."""
    audio = media.decoded(media.SAMPLE)[: samples(seconds)]
    exact, built_in = (ctranslate2.models.Whisper(str(base), compute_type=k) for k in ("float32", "int8"))
    (ours,) = OnnxEncoder(base)([audio])
    exact, built_in = (BuiltInEncoder(whisper)([audio])[0] for whisper in (exact, built_in))
    steps = round(seconds * 50)

    def error(encoding):
        return np.linalg.norm((encoding - exact)[:steps]) / np.linalg.norm(exact[:steps])

    assert ours.shape == exact.shape and error(ours) < min(times_as_far * error(built_in), 0.3)


def test_windows_that_are_spread_over_the_cores_get_the_encodings_that_each_gets_alone(base):
    encoder, audio = OnnxEncoder(base), media.decoded(media.SAMPLE)
    windows = [audio[: samples(seconds)] for seconds in (20, 1, 5)]  # The first one ends last.
    assert np.array_equal(encoder(windows), [encoder([window])[0] for window in windows])


@pytest.mark.parametrize("seconds", [0.01, 4, 29.5])
def test_the_features_are_whispers_own(seconds):
    audio = media.decoded(media.SAMPLE)[samples(1) :][: samples(seconds)]
    LogMelFeatures(128).write(audio, features := np.empty((128, 3000), np.float32))
    exact = FeatureExtractor(128)(np.pad(audio, (0, samples(30) - len(audio))), padding=0)
    assert np.abs(features - exact).max() < 1e-3


def test_attending_to_keys_in_pairs_keeps_each_step_near_the_whole_encoders(base):
    audio = media.decoded(media.SAMPLE)[: samples(29.5)]
    (whole,), (pooled,) = OnnxEncoder(base)([audio]), OnnxEncoder(base, whole_layers=1)([audio])
    assert 0.05 < np.linalg.norm(pooled - whole) / np.linalg.norm(whole) < 0.25


@pytest.mark.parametrize(
    ("name", "whole_layers"), [("base", 1), ("openai/whisper-base", 1), ("someone/whisper-base-tuned", None)]
)
def test_only_a_model_that_was_measured_attends_to_keys_in_pairs(base, name, whole_layers):
    window = WindowAudio(media.decoded(media.SAMPLE)[: samples(3)], [])
    WhisperEngine(name, base, cpu_device()).encode([window])
    assert np.array_equal(window.encoding, OnnxEncoder(base, whole_layers)([window.audio])[0])
