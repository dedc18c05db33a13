import json
import wave

import numpy as np
import pytest
from structlog.testing import capture_logs

from rig import keypad, media
from rig.decoding import decode
from rig.local_server import LocalServer, matches_text
from rig.processes import stenopool
from rig.replies import refusal
from rig.scoring.secrets import other_words, secrets_of
from rig.servers import eventually
from rig.written import whole_database
from stenopool.pipeline.window import samples
from stenopool.segments import Notice


def read(server, job_id, part="transcript", **query):
    return server.api.get(f"/v1/jobs/{job_id}/{part}", params=query)


def audio_of(server, job_id, path):
    reply = eventually(lambda: (reply := read(server, job_id, "audio")).status_code != 202 and reply)
    assert reply.headers["content-type"] == "audio/wav", reply.text
    path.write_bytes(reply.content)
    return decode(path, mix=False).audio


@pytest.mark.parametrize(("call", "channels"), [("01cefd6f", "mix"), ("03a17cc3", "separate")])
def test_a_real_calls_secrets_leave_its_text_and_its_audio(
    local_server, entity_tagger, shared, tmp_path, call, channels
):
    file, copy, options = (
        shared / f"audio/calls/{call}.ogg",
        tmp_path / "copy.wav",
        {"language": "en", "channels": channels},
    )

    def transcribe(recording, **more):
        job = local_server.ended(local_server.submit(recording, **options, **more))
        return job.id, read(local_server, job.id).json()

    (_, plain), (job_id, redacted), secrets = (
        transcribe(file),
        transcribe(file, redact="all"),
        secrets_of(file),
    )
    assert len(audio_of(local_server, job_id, copy)) == (2 if channels == "separate" else 1)
    for transcript, is_there in [(plain, True), (redacted, False), (transcribe(copy)[1], False)]:
        assert [bool(secret.found_in(transcript)) for secret in secrets] == [is_there] * len(secrets)
    removed, others = other_words(plain, redacted, secrets)
    assert len(removed) <= 0.03 * others
    assert {span["kind"] for span in redacted["redactions"]} == {secret.kind for secret in secrets}


def test_the_command_writes_the_redacted_text_and_audio_and_leaves_the_source(base, tmp_path):
    source = media.write(tmp_path / "talk.wav", media.lines(0, 1))
    before, terms, rules = source.read_bytes(), tmp_path / "terms.txt", tmp_path / "rules.csv"
    terms.write_text("\ufeffweekly\r\n")
    rules.write_text("Heard;Written\r\nreport;bulletin, revised\r\n")
    flags = ["--redact-terms", terms, "--spelling", rules, "--redacted-audio", "-o", tmp_path]
    done = stenopool("transcribe", source, "--model", "base", *flags, home=tmp_path / "home")
    assert done.returncode == 0, done.stderr
    transcript = json.loads((tmp_path / "talk.json").read_bytes())
    assert "[REDACTED] bulletin, revised" in transcript["text"] and source.read_bytes() == before
    ((_, start, end),) = (span.values() for span in transcript["redactions"])
    with wave.open(str(tmp_path / "talk.redacted.wav")) as file:
        audio = np.frombuffer(file.readframes(10**7), "<i2") / 32_767
    original, quiet = media.decoded(source), slice(samples(start - 0.2), samples(end + 0.2))
    assert original[quiet].any() and not audio[quiet].any()
    assert np.allclose(audio[samples(end + 0.8) :], original[samples(end + 0.8) :], atol=1e-3)
    assert not [file for file in (tmp_path / "home").rglob("*") if file.is_file()]


def test_a_job_in_which_nothing_can_be_searched_fails_and_shows_nothing(local_server):
    job = local_server.ended(
        local_server.submit(media.lines(0, 2, media.SPANISH_SAMPLE), redact="phone,address")
    )
    assert job.error.code == "unsupported_option"
    assert "Spanish, in which redact cannot find address." in job.error.message
    assert read(local_server, job.id).json()["text"] == ""
    assert refusal(read(local_server, job.id, "audio"))[:2] == (409, "audio_not_ready")


def test_terms_are_found_in_any_language(local_server):
    speech = media.lines(0, 2, media.SPANISH_SAMPLE)
    assert "[REDACTED]" in local_server.transcribe(speech, redact_terms="niños").text


def test_speech_in_a_language_that_is_not_covered_is_withheld_and_silent(local_server, tmp_path):
    english, spanish = media.lines(0, 3) + media.silence(2), media.lines(0, 2, media.SPANISH_SAMPLE)
    transcript = local_server.transcribe(english + spanish, redact="address")
    spoken, _, rest = transcript.text.partition("[WITHHELD]")
    assert matches_text(spoken, english.text) and not rest.replace("[WITHHELD]", "").strip(" .,")
    assert [warning.code for warning in transcript.warnings] == ["withheld"]
    assert {span.kind for span in transcript.redactions} == {"withheld"}
    (audio,) = audio_of(local_server, transcript.job_id, tmp_path / "copy.wav")
    assert audio[: samples(english.seconds)].any() and not audio[samples(english.seconds) :].any()


@pytest.mark.parametrize("code", ["repetition", "token_limit"])
def test_text_that_looped_or_was_cut_off_is_withheld_and_silent(local_server, tmp_path, monkeypatch, code):
    first, second = media.lines(0, 2) + media.silence(6), media.lines(3, 4)

    def doubting_the_second(request, result):
        return [Notice(code, "Doubtful.", 0, request.window.seconds)] * (
            request.window.seconds < second.seconds + 1
        )

    monkeypatch.setattr("stenopool_worker.recognition.recognizer.find_warnings", doubting_the_second)
    transcript = local_server.transcribe(first + second, language="en", redact="card")
    assert matches_text(transcript.text.replace("[WITHHELD]", ""), first.text)
    assert [span.kind for span in transcript.redactions] == ["withheld"]
    (audio,) = audio_of(local_server, transcript.job_id, tmp_path / "copy.wav")
    assert not audio[samples(first.seconds) :].any()


def test_a_card_that_is_typed_on_the_keypad_is_silent_and_listed(local_server, tmp_path):
    before, keys = media.lines(0, 1) + media.silence(1), media.Speech(keypad.typed("4539148803436467"))
    call = before + keys + media.silence(1) + media.lines(1, 2)
    assert keypad.decoded_keys(call.audio) == "4539148803436467"
    transcript = local_server.transcribe(call, language="en", redact="card")
    (span,) = transcript.redactions
    assert (span.kind, span.start) == ("keypad", pytest.approx(before.seconds, abs=0.05))
    (audio,) = audio_of(local_server, transcript.job_id, tmp_path / "copy.wav")
    assert keypad.decoded_keys(audio) == "" and matches_text(transcript, call.text)


def test_redaction_holds_with_speakers_and_without_word_times_and_on_silence(local_server, speaker_models):
    speech = media.lines(0, 1)
    for options in ({"speakers": 1}, {"timestamps": "none"}, {"single_segment": True}):
        transcript = local_server.transcribe(speech, language="en", redact_terms="weekly", **options)
        assert matches_text(transcript.text.replace("[REDACTED]", "weekly"), speech.text, wer=15)
        assert (
            "weekly" not in transcript.text
            and transcript.redactions[0].end - transcript.redactions[0].start < 1
        )
    assert local_server.transcribe(media.silence(2), redact="card").redactions == []


def test_an_error_in_a_step_quotes_no_word_and_a_missing_model_publishes_none(engine, tmp_path, monkeypatch):
    def fail(self, phrase):
        raise KeyError(" ".join(word.text for word in phrase.words))

    with LocalServer(tmp_path, engine, entity_model=str(tmp_path / "absent")) as server:
        job = server.ended(server.submit(media.lines(0, 1), language="en", redact="name"))
        assert "STENOPOOL_ENTITY_MODEL" in job.error.message and read(server, job.id).json()["text"] == ""
        monkeypatch.setattr("stenopool_worker.redaction.redactor.Redactor.__call__", fail)
        with capture_logs() as log:
            job_id = server.submit(media.lines(0, 1), language="en", redact="card")
            (attempt, *_) = eventually(lambda: read(server, job_id, "attempts").json()["data"])
        assert attempt["message"].startswith("KeyError") and "in fail" in str(log)
        assert "weekly" not in str([attempt, log])


def test_an_edit_erases_words_from_an_upload_its_copies_and_the_exports(engine, s3, tmp_path):
    bucket, talk = s3.new_bucket(), media.write(tmp_path / "talk.wav", media.lines(0, 1))
    with LocalServer(tmp_path / "home", engine, output_buckets=bucket) as server:
        reply = server.api.post(
            "/v1/jobs", files={"file": talk.read_bytes()}, data={"output": f"s3://{bucket}/"}
        )
        job = server.wait_until_ended(reply.headers["location"])
        eventually(lambda: read(server, job["id"], "audio", format="wav").status_code == 200)
        words = [word for segment in read(server, job["id"]).json()["segments"] for word in segment["words"]]
        erased = [word for word in words if word["word"].strip(" .,") in ("weekly", "report")]
        for revision, word in enumerate(erased):
            edit = {"op": "redact", "start": word["start"], "end": word["end"]}
            server.api.post(f"/v1/jobs/{job['id']}/edits", json={"revision": revision, "edits": [edit]})
            (audio,) = audio_of(server, job["id"], tmp_path / "copy.wav")
            assert not audio[samples(erased[0]["start"]) : samples(word["end"])].any() and audio.any()
        eventually(lambda: read(server, job["id"], "").json()["exported_revision"] == 2)
        exported = s3.client.get_object(Bucket=bucket, Key=s3.keys(bucket)[0])["Body"].read().decode()
        assert "[REDACTED]" in exported and "weekly" not in exported + whole_database(server.ledger.database)

        def stored():
            return [file.name for file in (tmp_path / "home/storage").rglob("*") if file.is_file()]

        eventually(lambda: stored() == ["audio"], errors=FileNotFoundError)
        heard = b" ".join(word["word"].strip().encode() for word in words[words.index(erased[0]) - 1 :][:2])
        assert not [file for file in (tmp_path / "home").glob("ledger*") if heard in file.read_bytes()]
        server.api.delete(f"/v1/jobs/{job['id']}")
        assert stored() == []
