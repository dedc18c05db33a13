"""The engines take their path for GPUs with real models, on a simulated card."""

import ctranslate2
import numpy as np
import pytest

from rig import media
from rig.local_server import LocalServer, matches_text
from stenopool.options import parse_options
from stenopool.settings import Settings
from stenopool_worker.engines.cuda.driver import DeviceBuffer
from stenopool_worker.engines.interface import OutOfMemory, TranscriptionRequest, WindowAudio
from stenopool_worker.engines.parakeet.engine import _decode
from stenopool_worker.engines.parakeet.transducer import Transducer
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.engines.whisper.cuda_encoder import CudaEncoder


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
    encoder, windows = CudaEncoder(CornerEncoder()), [media.lines(n, n + 1).audio for n in range(5)]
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


def test_parakeets_float_graphs_give_the_right_text_for_windows_of_unlike_lengths(
    parakeet, card, monkeypatch
):
    monkeypatch.setenv("FAKE_CUDA_FREE_MB", "2000")
    engine = load_engine(Settings(), "parakeet")
    assert (engine.device, engine.inference_batch_size) == ("cuda", 8)
    parakeet_engine = engine.transcribe.__self__
    speeches = [media.lines(1, 2), media.lines(0, 1), media.lines(2, 3)]
    model, lockstep = parakeet_engine._model, parakeet_engine._lockstep
    together = model.encode([speech.audio for speech in speeches])

    # Padding changes no frame, and the lockstep decoder takes the steps that the CPU's takes.
    (alone,) = model.encode([speeches[1].audio])
    assert alone.shape == together[1].shape and np.abs(alone - together[1]).max() < 0.02 * np.abs(alone).max()
    steps, run = [], lockstep._session.run
    monkeypatch.setattr(lockstep._session, "run", lambda *given: steps.append(1) or run(*given))
    for frames, found in zip(together, lockstep(together, []), strict=True):
        expected = _decode(Transducer(model, frames, []), ())
        assert [e.token for e in found] == [e.token for e in expected]
        assert [e.frame for e in found] == pytest.approx([e.frame for e in expected], abs=2)
    assert len(steps) <= max(map(len, together))

    monkeypatch.setattr(model, "encode", lambda _: together)
    options = [{}, {"decoding": {"suppress_regex": ","}}, {"vocabulary": ["Stenopool"]}]
    results = engine.transcribe(
        [request(speech, **own) for speech, own in zip(speeches, options, strict=True)]
    )
    assert all(matches_text(text_of(r), speech.text) for r, speech in zip(results, speeches, strict=True))
    assert "," in text_of(results[0]) and "," not in text_of(results[1])
