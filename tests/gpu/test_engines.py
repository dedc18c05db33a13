"""The engines take their path for GPUs with real models, on a simulated card."""

import re
from itertools import product
from types import SimpleNamespace

import ctranslate2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig import media
from rig.local_server import LocalServer, matches_text
from stenopool.options import parse_options
from stenopool.pipeline.window import samples
from stenopool.settings import Settings
from stenopool.text.similarity import letters
from stenopool_worker.engines.conformer.engine import ConformerEngine
from stenopool_worker.engines.conformer.padding import PADDED_LENGTHS, padded_shapes
from stenopool_worker.engines.cuda.driver import DeviceBuffer, list_cards
from stenopool_worker.engines.device import gpu_device
from stenopool_worker.engines.interface import OutOfMemory, TranscriptionRequest, WindowAudio
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.engines.whisper.card_features import CardFeatures
from stenopool_worker.engines.whisper.ctranslate2_model import CTranslate2Model
from stenopool_worker.engines.whisper.cuda_encoder import CudaEncoder
from stenopool_worker.engines.whisper.features import LogMelFeatures


def request(speech, **options):
    return TranscriptionRequest(
        WindowAudio(speech.audio, [(0, len(speech.audio))]), parse_options(options), "en"
    )


def text_of(result):
    return "".join(word.text for word in result.words)


class CornerEncoder:
    """This encodes a window as a small corner of its features."""

    n_mels = 128

    def encode(self, features, to_cpu):
        assert not to_cpu
        return ctranslate2.StorageView.from_array(np.array(features)[:, :2, 50:53].astype(np.float16))


def test_any_choice_of_encodings_is_stacked_on_the_card_and_a_run_of_them_is_not_copied(card):
    encoder, windows = (
        CudaEncoder(CornerEncoder(), list_cards()[0]),
        [media.lines(n, n + 1).audio for n in range(5)],
    )
    rows = encoder(windows[:3]) + encoder(windows[3:])
    each = np.concatenate([np.array(rows[0].encodings), np.array(rows[3].encodings)])
    assert len(np.unique(each, axis=0)) == 5
    for chosen, is_shared in [
        ([0, 1, 2], True),
        ([1, 2], True),
        ([0, 2], False),
        ([2, 3], False),
        ([1, 0], False),
    ]:
        stacked = np.asarray(encoder.stack([rows[n] for n in chosen], halved=True))
        assert np.array_equal(stacked, each[chosen])
        assert np.shares_memory(stacked, np.asarray(rows[0].encodings)) == is_shared
    with pytest.raises(OutOfMemory, match="cuMemAlloc"):
        DeviceBuffer([0], 10**10)


def test_whisper_survives_running_out_of_memory_and_the_error_that_follows(base, card, monkeypatch, tmp_path):
    class Cramped:
        """As in CTranslate2, the call after a failed allocation fails too."""

        def __init__(self, *arguments, **how):
            self.whisper, self.errors = simulated(*arguments, **how), []

        def __getattr__(self, name):
            return getattr(self.whisper, name)

        def encode(self, features, to_cpu):
            if self.errors:
                raise RuntimeError(self.errors.pop())
            if features.shape[0] > 1:
                self.errors.append("parallel_for failed: cudaErrorInvalidDevice: invalid device ordinal")
                raise RuntimeError("CUDA failed with error out of memory")
            return self.whisper.encode(features, to_cpu=to_cpu)

    simulated = ctranslate2.models.Whisper
    monkeypatch.setattr(ctranslate2.models, "Whisper", Cramped)
    engine = load_engine(Settings(batch_size=500), "base")
    assert (engine.device, engine.inference_batch_size) == ("cuda", 64)
    speech = media.lines(0, 1) + media.silence(6) + media.lines(1, 2) + media.silence(6) + media.lines(2, 3)
    with LocalServer(tmp_path, engine) as server:
        job = server.ended(server.submit(speech))
        assert matches_text(server.ledger.job_queries.transcript(job.id), speech.text)
        attempts = server.ledger.job_queries.attempts(job.id, 100)
        assert {(a.cause, a.counted) for a in attempts} == {("out_of_memory", False)}
        assert not server.worker.restart_cause
    engine.inference_batch_size = 64
    with LocalServer(tmp_path, engine):
        assert engine.inference_batch_size == 1


@pytest.fixture(params=["parakeet", "granite"])
def family(request):
    request.getfixturevalue(request.param)
    return request.param


def test_the_graph_for_cards_gives_the_cpus_words_for_windows_of_unlike_lengths_and_options(
    family, card, monkeypatch
):
    monkeypatch.setattr(ConformerEngine, "_claim_memory", lambda engine: None)  # That is slow on a CPU.
    engines = [load_engine(Settings(device=device, batch_size=3), family) for device in ("cuda", "cpu")]
    cases = [(0, {}), (1, {"decoding": {"suppress_regex": ","}}), (2, {"vocabulary": ["Stenopool"]})]
    on_card, on_cpu = (
        [
            word
            for r in engine.transcribe([request(media.lines(n, n + 1), **o) for n, o in cases])
            for word in r.words
        ]
        for engine in engines
    )
    assert engines[0].device == "cuda" and len(on_cpu) > 40
    assert [letters(word.text) for word in on_card] == [letters(word.text) for word in on_cpu]
    assert [word.start for word in on_card] == pytest.approx([word.start for word in on_cpu], abs=0.17)


def test_the_warm_up_runs_the_largest_shape_and_halves_the_batch_until_it_fits(card):
    def decode(windows, penalties, rows):
        tried.append((rows, len(windows[0])))
        if rows > 8:
            raise OutOfMemory

    tried = []
    engine = ConformerEngine("granite", None, SimpleNamespace(decode=decode), gpu_device(list_cards()[0], 32))
    assert tried == [(rows, PADDED_LENGTHS[-1]) for rows in (32, 16, 8)] and engine.inference_batch_size == 8


@given(st.lists(st.integers(1, samples(30)), max_size=64))
def test_any_inference_batch_runs_in_nine_shapes_with_each_window_once(lengths):
    runs = list(padded_shapes(lengths, 64))
    assert sorted(number for numbers, _ in runs for number in numbers) == list(range(len(lengths)))
    for numbers, shape in runs:
        assert shape in product((1, 8, 32), PADDED_LENGTHS)
        assert len(numbers) <= shape[0] and max(lengths[number] for number in numbers) <= shape[1]


def test_short_windows_run_together_apart_from_long_ones():
    shapes = [shape for _, shape in padded_shapes([samples(29), samples(3)] * 32, 64)]
    assert shapes == [(32, PADDED_LENGTHS[-1]), (32, PADDED_LENGTHS[0])]


def test_whispers_features_on_the_card_are_those_of_the_host(card):
    audio, expected = media.lines(0, 2).audio, np.empty((80, 3000), np.float32)
    LogMelFeatures(80).write(audio, expected)
    assert np.abs(np.array(CardFeatures(80)([audio]))[0] - expected).max() < 0.01


def test_whisper_on_a_card_is_given_forbidden_tokens_only_for_a_window_that_has_one(base, card, monkeypatch):
    lists, generate = [], CTranslate2Model._generate
    monkeypatch.setattr(
        CTranslate2Model, "_generate", lambda *given: lists.append(given[-1]) or generate(*given)
    )
    engine, speech = load_engine(Settings(), "base"), media.lines(1, 2)
    for pattern, is_given in [("[0-9]", [False]), ("Monday", [False, True])]:
        lists.clear()
        (result,) = engine.transcribe([request(speech, decoding={"suppress_regex": pattern})])
        assert list(map(bool, lists)) == is_given and not re.search(pattern, text_of(result))
