import json

import pytest

from rig.replies import refusal
from stenopool.errors import StenopoolError
from stenopool.options import parse_options
from stenopool.parsing.fields import from_text
from stenopool.parsing.local_files import with_files_read
from stenopool.parsing.speakers import MAX_SAMPLE_BYTES, as_data_url, inline_audio

SAMPLE = as_data_url(b"a voice")


def typed(**texts):
    return parse_options(from_text({name: [text] for name, text in texts.items()}))


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("auto", (1, 100)),
        (" Auto ", (1, 100)),
        ("2", (2, 2)),
        ("2.0", (2, 2)),
        ("2-5", (2, 5)),
        ("2 – 5", (2, 5)),
    ],
)
def test_a_count_is_read_as_people_type_it(text, bounds):
    options = typed(speakers=text)
    assert options.diarizes and options.speaker_range == bounds


@pytest.mark.parametrize(
    "text", ["agent,caller", " agent , caller ,", '["agent", "caller"]', "agent\r\ncaller\r\n"]
)
def test_channel_names_are_read_as_people_type_them_and_need_no_diarizing(text):
    options = typed(channel_names=text, channels="separate")
    assert (options.channel_names, options.diarizes) == (("agent", "caller"), False)


@pytest.mark.parametrize(
    "text", [f"Ada={SAMPLE}, Ben Ó=s3://b/k.wav", json.dumps({"Ada": SAMPLE, "Ben Ó": "s3://b/k.wav"})]
)
def test_known_speakers_are_pairs_or_an_object(text):
    assert typed(known_speakers=text).known_speakers == {"Ada": SAMPLE, "Ben Ó": "s3://b/k.wav"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"speakers": "0"}, "from 1 to 100"),
        ({"speakers": "5-2"}, "a range such as 2-5"),
        ({"speakers": "2", "single_segment": "true"}, "one speaker"),
        ({"channel_names": "a,b"}, "needs channels=separate"),
        ({"channel_names": "a,,b", "channels": "separate"}, "1 to 64 characters"),
        ({"known_speakers": "Ada=data:audio/wav;base64,@@@"}, "not valid base64"),
        ({"known_speakers": f"Ada={SAMPLE},Ada={SAMPLE}"}, "comes twice"),
    ],
)
def test_what_cannot_be_meant_is_refused_with_the_cause(fields, cause):
    with pytest.raises(StenopoolError, match=cause):
        typed(**fields)


def test_only_the_client_reads_a_samples_file(client, tmp_path):
    (path := tmp_path / "ada.wav").write_bytes(b"a voice")
    assert (
        inline_audio(with_files_read({"known_speakers": f"Ada={path}"})["known_speakers"]["Ada"])
        == b"a voice"
    )
    reply = client.post("/v1/jobs", files={"file": b"audio"}, data={"known_speakers": f"Ada={path}"})
    assert refusal(reply)[0] == 400 and "data URL" in reply.text
    with pytest.raises(StenopoolError, match="No such file"):
        with_files_read({"known_speakers": {"Ada": tmp_path / "absent.wav"}})


def test_a_sample_is_in_no_reply_and_must_keep_to_the_limit_and_the_buckets(client):
    def submit(**how):
        return client.post("/v1/jobs", files={"file": b"audio", **how.pop("files", {})}, **how)

    job = submit(files={"known_speakers[Ada]": b"a voice"}).json()
    assert job["options"]["known_speakers"]["Ada"].startswith("sha256:")
    assert SAMPLE.partition(",")[2] not in client.get("/v1/jobs").text + json.dumps(job)
    assert refusal(submit(files={"known_speakers[Ada]": bytes(2 * MAX_SAMPLE_BYTES)}))[0] == 413
    assert refusal(submit(data={"known_speakers": "Ada=s3://not-allowed/ada.wav"}))[0] == 403
