"""The official client against a live server with real Whisper."""

import json
from itertools import pairwise

import openai
import pytest
import srt
import webvtt
from openai.types import Model, audio

from rig import media
from rig.local_server import matches_text
from rig.replies import events
from stenopool.options import parse_options
from stenopool_api.openai.fields import job_fields

SPEECH = media.lines(0, 2)


@pytest.fixture(scope="module")
def official(live_api):
    with openai.OpenAI(base_url=f"{live_api.url}/v1", api_key=live_api.key) as client:
        yield client


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return media.write(tmp_path_factory.mktemp("openai") / "talk.m4a", SPEECH)


def strictly(shape, text):
    """The client itself takes missing, unknown and mistyped fields without a word."""
    return shape.model_validate_json(text, strict=True, extra="forbid")


def transcribed(official, file, shape=None, **fields):
    reply = official.audio.transcriptions.with_raw_response.create(
        file=file, **{"model": "whisper-1"} | fields
    )
    return strictly(shape, reply.text) if shape else reply.parse()


def test_json_has_the_text_the_language_and_the_usage(official, talk):
    reply = transcribed(official, talk, audio.Transcription, model="gpt-4o-mini-transcribe")
    assert matches_text(reply.text, SPEECH.text)
    assert ([language.code for language in reply.languages], reply.usage.type) == (["en"], "duration")
    assert SPEECH.seconds <= reply.usage.seconds < SPEECH.seconds + 1.2


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("text", lambda text: [text]),
        ("srt", lambda text: [cue.content for cue in srt.parse(text)]),
        ("vtt", lambda text: [cue.text for cue in webvtt.from_string(text)]),
    ],
)
def test_the_text_formats_come_as_strings(official, talk, name, lines):
    assert matches_text(" ".join(lines(transcribed(official, talk, response_format=name))), SPEECH.text)


@pytest.mark.parametrize("wanted", [[], ["segment"], ["word"], ["word", "segment"]])
def test_verbose_json_holds_real_values_at_each_granularity(official, talk, wanted):
    fields = {"response_format": "verbose_json", "timestamp_granularities": wanted}
    reply = transcribed(official, talk, audio.TranscriptionVerbose, **fields)
    assert (reply.language, reply.duration) == ("english", pytest.approx(SPEECH.seconds, abs=0.2))
    assert (bool(reply.words), bool(reply.segments)) == ("word" in wanted, wanted != ["word"])
    if reply.words:
        assert [word.word for word in reply.words] == reply.text.split()
        assert all(0 <= a.start <= a.end <= b.start for a, b in pairwise(reply.words))
    if reply.segments:
        first, second = reply.segments
        assert (first.id, second.id, first.text + second.text) == (0, 1, reply.text)
        assert 0 <= first.seek < second.seek and first.tokens != second.tokens
        assert -1 < first.avg_logprob < 0 < first.no_speech_prob < 0.6 < first.compression_ratio


def test_translation_gives_english(official):
    create = official.audio.translations.with_raw_response.create
    plain, verbose = (
        strictly(shape, create(file=media.SPANISH_SAMPLE, model="whisper-1", response_format=name).text)
        for name, shape in [("json", audio.Translation), ("verbose_json", audio.TranslationVerbose)]
    )
    assert "children" in plain.text and "niños" not in plain.text
    assert (verbose.text, verbose.language, verbose.segments[0].id) == (plain.text, "english", 0)


def test_streamed_deltas_join_to_the_final_text(official):
    create = official.audio.transcriptions.with_streaming_response.create
    with create(file=media.SAMPLE, model="gpt-transcribe", stream=True) as reply:
        *deltas, done = (
            json.dumps(data) for _, name, data in events(reply.iter_lines()) if name != "comment"
        )
    joined = "".join(strictly(audio.TranscriptionTextDeltaEvent, delta).delta for delta in deltas)
    assert len(deltas) > 5 and joined == strictly(audio.TranscriptionTextDoneEvent, done).text
    assert list(transcribed(official, media.SAMPLE, stream=True))[-1].text == joined
    assert matches_text(joined, media.lines().text)


def test_its_fields_become_an_ordinary_jobs_options(official, live_api, talk):
    fields = {"prompt": "Ahoy.", "language": "en", "temperature": 0.2, "keywords": ["harbour", "Ada"]}
    reply = transcribed(
        official, talk, chunking_strategy="auto", extra_body={"channels": "separate"}, **fields
    )
    options = live_api.read(reply._request_id)["options"]
    wanted = {"prompt": "Ahoy.", "language": "en", "vocabulary": ["harbour", "Ada"], "channels": "separate"}
    assert options | wanted == options
    assert (options["priority"], options["decoding"]["temperatures"]) == (50, [0.2])


def test_a_file_past_25_mb_is_taken_and_silence_gives_no_text(official, tmp_path):
    file = media.write(tmp_path / "quiet.wav", media.silence(90), repeats=10)
    assert file.stat().st_size > 25 * 2**20
    reply = transcribed(official, file, audio.TranscriptionVerbose, response_format="verbose_json")
    assert (reply.text, reply.segments, reply.usage.seconds) == ("", [], 900)


@pytest.mark.parametrize(
    ("fields", "param", "cause"),
    [
        ({"known_speaker_names": ["agent"]}, "known_speaker_references", "one for each"),
        ({"include": ["logprobs"]}, "include", "no log probabilities"),
        ({"chunking_strategy": {"type": "server_vad", "threshold": 0.9}}, "chunking_strategy", "no settings"),
        ({"timestamp_granularities": ["word"]}, "timestamp_granularities", "verbose_json"),
        ({"stream": True, "response_format": "srt"}, "stream", "json, text or diarized_json"),
        ({"temperature": 7}, "temperature", "less than or equal to 1"),
        ({"languages": ["de", "xx"]}, "languages.1", "not one of Whisper's languages"),
        ({"model": "gpt-5"}, "model", "Choose from: base"),
        ({"extra_body": {"diarize": True}}, "diarize", "no such option"),
        ({}, None, "it is text"),
    ],
)
def test_what_cannot_be_done_is_a_400_that_says_so(official, fields, param, cause):
    with pytest.raises(openai.BadRequestError, match=cause) as refused:
        transcribed(official, ("talk.mp3", b"<html>"), **fields)
    assert (refused.value.param, refused.value.type) == (param, "invalid_request_error")
    strictly(openai.types.ErrorObject, json.dumps(refused.value.body))


def test_a_failure_in_a_stream_is_raised(official):
    with pytest.raises(openai.APIError, match="it is text"):
        list(transcribed(official, ("talk.mp3", b"<html>"), stream=True))


def test_models_are_listed_for_the_right_key(official):
    listed = json.loads(official.models.with_raw_response.list().text)["data"]
    assert [strictly(Model, json.dumps(model)).id for model in listed] == ["base", "whisper-1"]
    assert official.models.retrieve("gpt-transcribe").id == "gpt-transcribe"
    with pytest.raises(openai.NotFoundError):
        official.models.retrieve("acme/whisper")
    with pytest.raises(openai.AuthenticationError):
        official.with_options(api_key="wrong").models.list()


@pytest.mark.parametrize(("task", "model"), [("transcribe", "large-v3-turbo"), ("translate", "small")])
def test_whisper_1_is_the_first_model_that_can_do_the_task(task, model):
    assert (
        job_fields({"model": ["whisper-1"]}, task, ["large-v3-turbo", "tiny.en", "small"])["model"] == model
    )


@pytest.mark.parametrize("form", [{"prompt": ["Ahoy."]}, {"temperature": ["0.2"]}])
def test_whisper_1_passes_over_a_model_that_does_not_take_its_fields(form):
    assert job_fields(form, "transcribe", ["parakeet", "small"])["model"] == "small"


def test_several_languages_are_the_only_ones_and_one_is_taken_as_given():
    one, two = (
        parse_options(job_fields({"languages": codes}, "transcribe", ["base"]))
        for codes in (["de"], ["de", "zh-TW"])
    )
    assert (one.language, two.language, two.languages) == ("de", None, ("de", "zh"))
    assert two.chinese_script == "traditional"
