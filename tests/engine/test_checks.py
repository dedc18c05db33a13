"""Each check on a window, and what repairs it. The model is real, and its faults are injected."""

from dataclasses import replace

import numpy as np
import pytest

from rig import media
from rig.local_server import codes, matches_text
from rig.media import lines
from stenopool.options import Decoding
from stenopool.pipeline.window import samples
from stenopool_worker.engines.interface import WindowAudio
from stenopool_worker.engines.whisper.model import Generated
from stenopool_worker.engines.whisper.onnx_model import OnnxModel
from stenopool_worker.engines.whisper.search import is_silence
from stenopool_worker.recognition.checks import can_hold_a_word

SPEECH = lines(0, 4)


@pytest.fixture
def inject_fault(monkeypatch):
    """Spoil what the model generates for some clips. Gives each (seconds, search) that it is asked."""

    def inject(spoil, where=lambda window, prompt, search: window.seconds > 15):
        generate, asked = OnnxModel.generate, []

        def spoiled(model, windows, prompts, decoding, search):
            asked.extend((round(window.seconds), search) for window in windows)
            results = generate(model, windows, prompts, decoding, search)
            return [
                replace(spoil(result, model), alignment=None) if where(window, prompt, search) else result
                for window, prompt, result in zip(windows, prompts, results, strict=True)
            ]

        monkeypatch.setattr(OnnxModel, "generate", spoiled)
        return asked

    return inject


def looping(result, model):
    return replace(result, tokens=result.tokens[:6] * 30)


def skipping(result, model):
    return replace(result, tokens=model.tokenizer.encode(f"{lines(0, 1).text} {lines(3, 4).text}"))


def test_a_window_that_passes_is_decoded_once(local_server, inject_fault):
    asked = inject_fault(lambda result, model: result)
    assert matches_text(local_server.transcribe(SPEECH), SPEECH.text) and len(asked) == 1


@pytest.mark.parametrize(
    ("heard", "logprob", "dropped"),
    [(0.1, -0.2, True), (0.2, -1.5, True), (0.2, -0.5, False), (0.3, -1.5, False)],
)
def test_a_blip_gives_no_word_but_a_short_answer_does(heard, logprob, dropped):
    word = Generated([291], logprob, no_speech_prob=0.1, temperature=0, capped=False)
    window = WindowAudio(media.silence(1).audio, [(0, samples(heard))])
    assert (not can_hold_a_word(window) or is_silence(word, window.speech_seconds, Decoding())) == dropped


def test_only_the_doubtful_window_gets_the_careful_search(local_server, inject_fault):
    asked = inject_fault(
        lambda result, model: replace(result, tokens=result.tokens[:-4], avg_logprob=-0.3),
        lambda window, prompt, search: search.halved and window.seconds > 15,
    )
    speech = lines(9, 10) + media.silence(6) + SPEECH
    assert matches_text(local_server.transcribe(speech, language="en"), speech.text, wer=4)
    assert [seconds > 15 for seconds, search in asked if not search.halved] == [True]


def test_a_loop_is_repaired_by_the_next_temperature(local_server, inject_fault):
    inject_fault(looping, lambda window, prompt, search: not search.temperature)
    transcript = local_server.transcribe(SPEECH, decoding={"temperatures": [0, 0.05]})
    assert matches_text(transcript, SPEECH.text) and {
        segment.temperature for segment in transcript.segments
    } == {0.05}


@pytest.mark.parametrize("timestamps", ["word", "none"])
@pytest.mark.parametrize("spoil", [looping, skipping])
def test_a_loop_or_a_skipped_sentence_is_repaired_by_reading_in_parts(
    local_server, inject_fault, spoil, timestamps
):
    inject_fault(spoil)
    transcript = local_server.transcribe(SPEECH, timestamps=timestamps)
    assert matches_text(transcript, SPEECH.text) and codes(transcript) == []


def test_a_short_rest_after_the_last_timestamp_is_read_again(local_server, inject_fault):
    def breaking_off(result, model):
        """As Whisper does where it takes a phrase to be cut: two timestamps, a second early, and no more."""
        *tokens, last = result.tokens
        return replace(result, tokens=[*tokens[:-4], last - 50, last - 50])

    inject_fault(breaking_off, lambda window, prompt, search: window.seconds > SPEECH.seconds - 1)
    transcript = local_server.transcribe(SPEECH, decoding={"max_initial_timestamp": 1})
    assert (
        matches_text(transcript, SPEECH.text) and "fish market" in transcript.text and codes(transcript) == []
    )


def test_a_window_that_runs_out_of_tokens_is_split(local_server, monkeypatch):
    # English never fills 224 tokens, so the room is made as tight as it is for Hindi.
    monkeypatch.setattr("stenopool_worker.engines.whisper.model.POSITIONS", 80)
    transcript = local_server.transcribe(SPEECH)
    assert sum(len(segment.tokens) for segment in transcript.segments) > 40
    assert matches_text(transcript, SPEECH.text) and codes(transcript) == []


def test_an_echo_of_the_prompt_gives_way_to_what_was_said(local_server, inject_fault):
    prompt = "Minutes of the quarterly finance committee."
    inject_fault(
        lambda result, model: replace(result, tokens=model.tokenizer.encode(prompt)),
        lambda window, tokens, search: len(tokens) > 4,
    )
    assert matches_text(local_server.transcribe(lines(0, 1), prompt=prompt), lines(0, 1).text, wer=15)


def test_a_prompt_that_is_really_said_is_kept(local_server):
    speech = lines(0, 1)
    assert local_server.transcribe(speech, prompt=speech.text).text == speech.text


def test_a_window_with_no_text_tokens_is_a_timed_warning_and_no_error(local_server, inject_fault):
    inject_fault(lambda result, model: replace(result, tokens=[]), lambda *_: True)
    transcript = local_server.transcribe(media.silence(10) + lines(0, 1))
    assert (transcript.text, codes(transcript)) == ("", ["speech_without_words"])
    assert transcript.warnings[0].start == pytest.approx(10.3, abs=0.3)


def test_a_failed_alignment_keeps_the_text(local_server, monkeypatch):
    monkeypatch.setattr(OnnxModel, "_alignment", lambda *_: None)
    transcript = local_server.transcribe(SPEECH)
    assert matches_text(transcript, SPEECH.text) and codes(transcript) == ["alignment_failed"]
    starts = [segment.start for segment in transcript.segments]
    assert np.allclose(starts, [start for start, _, _ in media.utterances()[:4]], atol=2)


def test_a_stretch_that_gives_no_more_words_alone_does_not_split_its_window(
    local_server, inject_fault, monkeypatch
):
    def word_after_a_pause(window, result):
        return [(word.start, word.end) for word in result.words if word.text == " Small"]

    asked = inject_fault(lambda result, model: result, where=lambda *_: False)
    monkeypatch.setattr("stenopool_worker.recognition.recognizer.find_surplus_speech", word_after_a_pause)
    assert matches_text(local_server.transcribe(SPEECH, language="en"), SPEECH.text)
    seconds = {seconds for seconds, _ in asked}
    assert len(seconds) == 2 and min(seconds) <= 2
