"""Speakers with the real models, on real voices."""

import json
from dataclasses import asdict

import openai
import pytest
from openai.types import audio

from rig import media
from rig.local_server import LocalServer, codes
from rig.manual_worker import ManualWorker
from rig.panel import panel
from rig.processes import stenopool
from rig.replies import events
from rig.scoring.speakers import misplaced, reference_words, transcript_words, words_of
from rig.scripted import ScriptedEngine
from stenopool.ledger.schema import attachments
from stenopool.parsing.speakers import as_data_url
from stenopool_worker.speakers.embedding import Embedder


@pytest.fixture(scope="module")
def samples(voices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    return {name: media.write(folder / f"{name}.flac", own[0] + own[1]) for name, own in voices.items()}


@pytest.fixture(scope="module")
def dialogue(voices, tmp_path_factory):
    """Ada speaks, and then Cal."""
    return media.write(
        tmp_path_factory.mktemp("dialogue") / "talk.flac",
        voices["Ada"][2].between(0, 6) + voices["Cal"][2].between(0, 6),
    )


def names(transcript):
    return [speaker.name for speaker in transcript.speakers]


def test_a_panel_has_its_known_voices_named_and_an_absent_one_never(local_server, voices, samples):
    speech, turns = panel({name: voices[name][2:] for name in ("Ada", "Bea", "Cal")}, 50)
    known = {name: samples[name] for name in ("Ada", "Cal", "Dan")}
    transcript = local_server.transcribe(speech, language="en", known_speakers=known)
    assert names(transcript) == [
        {"Bea": "A"}.get(name, name) for name in dict.fromkeys(t.speaker for t in turns)
    ]
    wrong, words = misplaced(words_of(turns), transcript_words(asdict(transcript)))
    assert words > 80 and wrong <= 0.02 * words
    assert (
        0.7 * speech.seconds < sum(speaker.talk_seconds for speaker in transcript.speakers) <= speech.seconds
    )


def test_one_reader_is_not_split_to_make_up_a_count(local_server, voices):
    speech = panel({"Bea": voices["Bea"]}, 20)[0]
    transcript = local_server.transcribe(speech, language="en", speakers=2, timestamps="none")
    assert (names(transcript), codes(transcript)) == (["A"], ["fewer_speakers"])


def test_two_women_on_a_narrowband_call_are_told_apart(local_server, speaker_models):
    call = media.SHARED / "audio/calls/0002f70f.ogg"
    transcript = local_server.transcribe(call, language="en", speakers="auto")
    wrong, words = misplaced(reference_words(call), transcript_words(asdict(transcript)))
    assert names(transcript) == ["A", "B"] and words > 50 and wrong <= 0.03 * words


@pytest.mark.parametrize("more", [{}, {"speakers": "auto"}])
def test_channels_give_their_names(local_server, voices, tmp_path, more):
    left, right = voices["Ada"][2].between(0, 5), voices["Cal"][2].between(0, 5)
    path = media.write(tmp_path / "call.wav", left, media.silence(left.seconds) + right)
    transcript = local_server.transcribe(path, channels="separate", channel_names=["agent", "caller"], **more)
    assert {(s.channel, s.speaker) for s in transcript.segments} == {(0, "agent"), (1, "caller")}
    assert names(transcript) == ["agent", "caller"]


def test_silence_has_no_speakers(local_server, speaker_models):
    transcript = local_server.transcribe(media.silence(5), speakers=2)
    assert (transcript.segments, transcript.speakers, transcript.warnings) == ([], [], [])


@pytest.mark.parametrize(("content", "cause"), [(b"<html>", "it is text"), (None, "less than a second")])
def test_a_bad_sample_fails_the_job_with_its_name(local_server, speaker_models, tmp_path, content, cause):
    sample = content or media.write(tmp_path / "quiet.wav", media.silence(3)).read_bytes()
    error = local_server.ended(local_server.submit(media.lines(0, 1), known_speakers={"Ada": sample})).error
    assert error.code == "invalid_voice_sample" and "Ada" in error.message and cause in error.message


def test_a_missing_model_fails_only_jobs_with_speakers(tmp_path):
    with LocalServer(tmp_path, ScriptedEngine(), segmentation_model=str(tmp_path / "absent.onnx")) as server:
        error = server.ended(server.submit(media.lines(0, 1), speakers="auto")).error
        assert error.code == "model_unavailable" and "STENOPOOL_SEGMENTATION_MODEL" in error.message
        assert server.transcribe(media.lines(0, 1)).segments


def test_a_batch_shares_its_samples_exports_the_names_and_then_deletes_the_samples(
    s3, samples, dialogue, tmp_path
):
    bucket = s3.new_bucket()
    for key, file in {"in/a.flac": dialogue, "in/b.flac": dialogue, "cal.flac": samples["Cal"]}.items():
        s3.client.upload_file(file, bucket, key)
    known = {"Ada": as_data_url(samples["Ada"].read_bytes()), "Cal": f"s3://{bucket}/cal.flac"}
    output = {"prefix": f"s3://{bucket}/out/", "formats": ["rttm"]}
    with LocalServer(tmp_path, ScriptedEngine(), source_buckets=[bucket], output_buckets=[bucket]) as server:
        batch = server.post("/v1/batches", prefix=f"s3://{bucket}/in/", known_speakers=known, output=output)
        assert batch["state"] == "succeeded" and known["Ada"][-99:] not in json.dumps(batch)
        assert ManualWorker(server.ledger).count(attachments) == 0
    for key in ("out/a.flac.rttm", "out/b.flac.rttm"):
        lines = s3.client.get_object(Bucket=bucket, Key=key)["Body"].read().decode().splitlines()
        assert list(dict.fromkeys(line.split()[7] for line in lines)) == ["Ada", "Cal"]


def test_the_command_sends_the_samples_to_a_server(live_api, samples, dialogue):
    flags = ["--known-speakers", f"Cal={samples['Cal']}", "--server", live_api.url]
    done = stenopool("transcribe", dialogue, *flags, api_key=live_api.key)
    assert [paragraph.partition(": ")[0] for paragraph in done.stdout.split("\n\n")] == ["A", "Cal"], (
        done.stderr
    )


def test_openais_client_gets_named_speakers_whole_and_streamed(live_api, samples, dialogue):
    fields = {
        "file": dialogue,
        "model": "gpt-4o-transcribe-diarize",
        "response_format": "diarized_json",
        "chunking_strategy": "auto",
        "known_speaker_names": ["Cal", "Dan"],
        "known_speaker_references": [as_data_url(samples[name].read_bytes()) for name in ("Cal", "Dan")],
    }
    with openai.OpenAI(base_url=f"{live_api.url}/v1", api_key=live_api.key) as official:
        text = official.audio.transcriptions.with_raw_response.create(**fields).text
        with official.audio.transcriptions.with_streaming_response.create(**fields, stream=True) as reply:
            streamed = [data for _, name, data in events(reply.iter_lines()) if name != "comment"]
    whole = audio.TranscriptionDiarized.model_validate_json(text, strict=True, extra="forbid")
    assert list(dict.fromkeys(segment.speaker for segment in whole.segments)) == ["A", "Cal"]
    segments = [audio.TranscriptionTextSegmentEvent(**e) for e in streamed if e["type"].endswith("segment")]
    assert [event.model_dump() for event in segments] == [segment.model_dump() for segment in whole.segments]
    assert "".join(event.get("delta", "") for event in streamed) == streamed[-1]["text"] == whole.text


def test_an_export_of_the_embedding_model_that_ends_in_a_relu_gives_signed_embeddings(speaker_models):
    embedder = Embedder(speaker_models[1])
    assert 0.3 < (embedder(embedder.features(media.lines(1, 2).audio)) < 0).mean() < 0.7


def test_a_consultation_of_ten_minutes_has_two_speakers(parakeet_server, speaker_models, shared):
    recording = shared / "audio/consultations/RES0209.ogg"
    transcript = parakeet_server.transcribe(recording, language="en", speakers="auto")
    wrong, words = misplaced(reference_words(recording), transcript_words(asdict(transcript)))
    assert names(transcript) == ["A", "B"] and wrong <= 0.015 * words
