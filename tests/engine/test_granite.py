"""Granite transcribes through the same steps as the other families, with all that Parakeet has."""

import pytest

from rig import media
from rig.local_server import codes, matches_text
from rig.media import lines, silence
from stenopool.models.families import GRANITE, family_of
from stenopool.options import JobOptions
from stenopool_worker.engines.conformer.engine import ConformerEngine
from stenopool_worker.engines.conformer.network import Emission
from stenopool_worker.engines.device import cpu_device
from stenopool_worker.engines.granite.network import GraniteNetwork
from stenopool_worker.engines.interface import TranscriptionRequest, WindowAudio

SPEECH = lines(1, 4)


def test_segments_have_their_text_and_begin_with_their_speech(granite_server):
    transcript = granite_server.transcribe(silence(3) + SPEECH)
    assert matches_text(transcript, SPEECH.text) and codes(transcript) == []
    assert (transcript.language, transcript.model) == ("en", "granite")
    spans = media.utterances()[1:4]
    starts = [start - spans[0][0] + 3.3 for start, _, _ in spans]
    assert [segment.start for segment in transcript.segments] == pytest.approx(starts, abs=0.25)


def test_words_have_probabilities(granite_server):
    segments = granite_server.transcribe(SPEECH, language="en").segments
    probabilities = [word.probability for segment in segments for word in segment.words]
    assert 0 < min(probabilities) < 0.99 < max(probabilities) <= 1


def test_japanese_is_spelled_from_bytes_and_tokens(granite_server, shared):
    recording = shared / "audio/languages/ja-0.ogg"
    transcript = granite_server.transcribe(recording)
    assert matches_text(transcript, recording.with_suffix(".txt").read_text("utf-8"), language="ja")


@pytest.mark.parametrize("options", [{}, {"language": "en"}])
@pytest.mark.parametrize("clip", ["languages/zh-0.ogg", "short/pl-0.ogg", "short/el-0.ogg"])
def test_speech_in_a_language_that_it_lacks_is_never_returned_as_silence(
    granite_server, shared, clip, options
):
    job = granite_server.ended(granite_server.submit(shared / "audio" / clip, **options))
    transcript = granite_server.ledger.job_queries.transcript(job.id)
    assert job.error or transcript.warnings or transcript.text


def test_chinese_after_english_is_left_out_with_a_warning_that_names_it(granite_server, shared):
    chinese = media.Speech(media.decoded(shared / "audio/languages/zh-0.ogg"))
    transcript = granite_server.transcribe(SPEECH + chinese)
    assert matches_text(transcript, SPEECH.text) and set(codes(transcript)) == {"unsupported_language"}
    assert "Chinese" in transcript.warnings[0].message


def test_music_gives_no_words(granite_server):
    transcript = granite_server.transcribe(lines(1, 2) + media.music(4) + lines(3, 4), language="en")
    assert matches_text(transcript, f"{lines(1, 2).text} {lines(3, 4).text}", wer=3)


def test_a_vocabulary_mends_a_spelling_and_a_thousand_other_terms_change_nothing(granite_server):
    plain = granite_server.transcribe(lines(0, 2), language="en").text
    syllables = ["ba", "der", "fi", "gon", "ko", "lim", "mu", "ras", "ti", "wen"]
    others = [f"{a}{b}{c}".title() for a in syllables for b in syllables for c in syllables]
    boosted = granite_server.transcribe(lines(0, 2), language="en", vocabulary=[*others, "harbour"]).text
    assert "harbor" in plain and boosted == plain.replace("harbor", "harbour")


def test_a_fine_tune_is_known_by_its_configuration(granite, tmp_path):
    (tmp_path / "our-calls").symlink_to(granite)
    assert family_of(str(tmp_path / "our-calls")) is GRANITE


@pytest.mark.parametrize(("stops", "written"), [(2, " yes."), (3, " yes...")])
def test_a_mark_at_each_end_of_a_pause_is_written_once_and_an_ellipsis_stays(granite, stops, written):
    network = GraniteNetwork(granite, "cpu")
    tokens = map(network.table.texts.index, [" yes", *"." * stops])
    network.decode = lambda *_: [[Emission(token, frame, 1, 0.0) for frame, token in enumerate(tokens)]]
    engine = ConformerEngine("granite", GRANITE.capabilities_of("granite"), network, cpu_device())
    request = TranscriptionRequest(WindowAudio(SPEECH.audio, []), JobOptions(), "en")
    assert [word.text for word in engine.transcribe([request])[0].words] == [written]
