"""The ONNX decoder is held to CTranslate2's, on the same encodings."""

import shutil

import numpy as np
import pytest

from rig import media
from stenopool.errors import StenopoolError
from stenopool.options import Decoding, JobOptions
from stenopool.pipeline.window import samples
from stenopool_worker.engines.device import cpu_device
from stenopool_worker.engines.interface import TranscriptionRequest, WindowAudio
from stenopool_worker.engines.whisper.ctranslate2_model import CTranslate2Model
from stenopool_worker.engines.whisper.engine import WhisperEngine
from stenopool_worker.engines.whisper.model import Search
from stenopool_worker.engines.whisper.onnx_model import OnnxModel

QUICK = Search(3, halved=True, pruned=True)


@pytest.fixture(scope="module")
def ours(base):
    return OnnxModel(base)


@pytest.fixture(scope="module")
def theirs(base):
    return CTranslate2Model(base, cpu_device())


@pytest.fixture(scope="module")
def windows():
    return [WindowAudio(media.lines(*lines).audio, []) for lines in ((2, 3), (3, 6), (7, 9))]


def generate(model, windows, search, hint="", timestamps=False):
    prompt = model.tokenizer.prompt(hint, []) + model.tokenizer.start(
        "en", "transcribe", timestamps=timestamps
    )
    return model.generate(windows, [prompt] * len(windows), Decoding(), search)


@pytest.mark.parametrize("hint", ["", "Notices of the harbour office."])
def test_the_words_and_their_probabilities_are_ctranslate2s(ours, theirs, windows, hint):
    for own, other in zip(
        *(generate(model, windows, Search(), hint) for model in (ours, theirs)), strict=True
    ):
        words = [ours.tokenizer.text(one.tokens).replace(",", "").split() for one in (own, other)]
        assert words[0] == words[1] and own.avg_logprob == pytest.approx(other.avg_logprob, abs=0.03)
        assert own.no_speech_prob == pytest.approx(other.no_speech_prob, abs=0.02)


def test_timestamp_tokens_and_languages_are_ctranslate2s(ours, theirs, windows):
    own, other = (
        model.tokenizer.timestamped_spans(generate(model, windows[2:], Search(), timestamps=True)[0].tokens)
        for model in (ours, theirs)
    )
    # Whisper often rounds its last time to a whole second, and it is a toss-up whether past the audio's end.
    length = len(windows[2].audio) / samples(1)
    ends = [[min(span.end, length) for span in spans] for spans in (own, other)]
    assert len(own) > 1 and ends[0] == pytest.approx(ends[1], abs=0.3)
    spanish = [WindowAudio(media.decoded(media.SPANISH_SAMPLE), [])]
    assert ours.languages(spanish)[0] == pytest.approx(theirs.languages(spanish)[0], abs=0.03)


def test_the_searchs_own_attention_gives_the_times_of_a_second_pass(ours, theirs, windows):
    found, start = generate(ours, windows, QUICK), ours.tokenizer.start("en", "transcribe", timestamps=True)
    starts = np.concatenate([one.alignment.starts for one in found])
    for model in (ours, theirs):
        second = model.align(windows, start, [one.tokens for one in found])
        errors = np.abs(starts - np.concatenate([alignment.starts for alignment in second]))
        assert np.median(errors) < 0.03 and np.mean(errors < 0.15) > 0.85


def test_a_windows_numbers_do_not_depend_on_its_inference_batch(ours, windows):
    assert generate(ours, windows, QUICK) == [generate(ours, [window], QUICK)[0] for window in windows]


def test_a_model_that_was_converted_without_a_decoder_graph_still_transcribes(base, tmp_path):
    for file in base.iterdir():
        if not file.name.startswith("decoder_"):
            (tmp_path / file.name).write_bytes(file.read_bytes())
    audio = media.lines(2, 3).audio
    request = TranscriptionRequest(WindowAudio(audio, [(0, len(audio))]), JobOptions(), "en")
    (result,) = WhisperEngine("base", tmp_path, cpu_device()).transcribe([request])
    assert "".join(word.text for word in result.words).startswith(" Small boats should wait")


def test_a_cache_that_cannot_be_written_gives_the_same_numbers(ours, base, windows, tmp_path, monkeypatch):
    def refuse(path, chunks):
        raise StenopoolError("cannot_write", "It is read-only.")

    for file in base.iterdir():
        if ".int8." not in file.name:
            shutil.copy(file, tmp_path)
    monkeypatch.setattr("stenopool_worker.engines.whisper.derived_graphs.save_file", refuse)
    assert generate(OnnxModel(tmp_path), windows[:1], QUICK) == generate(ours, windows[:1], QUICK)
