"""A real model hears a recording, and the script comes back through each way in."""

import json
from pathlib import Path

import docx
import pytest
import srt

from rig import media
from rig.command import Command
from rig.local_server import codes
from rig.written import whole_database

FOREIGN = "Quantum badgers seldom juggle purple xylophones."


def lines(first=0, stop=4):
    return [text for *_, text in media.utterances()[first:stop]]


@pytest.fixture
def command(engine, monkeypatch, tmp_path):
    return Command(engine, monkeypatch, tmp_path)


def test_a_job_has_exactly_its_scripts_words_at_the_times_when_they_are_said(local_server):
    heard = local_server.transcribe(media.lines(0, 4))
    job = local_server.ended(local_server.submit(media.lines(0, 4), script="\n".join(lines()).upper()))
    transcript = local_server.ledger.job_queries.transcript(job.id)
    assert transcript.text == " ".join(lines()).upper() and not transcript.warnings
    assert transcript.segments[-1].end == pytest.approx(heard.segments[-1].end, abs=0.05)


def test_a_script_with_a_sentence_too_many_and_one_too_few_gets_both_warnings(local_server):
    script = "\n".join([FOREIGN, *lines(0, 2), *lines(3, 4)])
    job = local_server.ended(local_server.submit(media.lines(0, 4), script=script))
    transcript = local_server.ledger.job_queries.transcript(job.id)
    assert codes(transcript) == ["script_not_spoken", "speech_not_in_script"]


def test_a_script_of_another_recording_fails_the_job_once(local_server):
    job = local_server.ended(local_server.submit(media.lines(0, 2), script=f"{FOREIGN} " * 4))
    assert job.error.code == "script_mismatch"


def test_a_redacted_word_of_a_script_is_nowhere_in_the_ledger(local_server):
    script = " ".join(lines(0, 2)).replace("bridge", "Brijj")
    job = local_server.ended(local_server.submit(media.lines(0, 2), script=script, redact_terms=["Brijj"]))
    assert "[REDACTED]" in local_server.ledger.job_queries.transcript(job.id).text
    assert "brijj" not in whole_database(local_server.ledger.database)


def test_an_uploaded_word_file_gives_its_speakers(local_server, tmp_path):
    document = docx.Document()
    for name, line in zip(["Ada", "Ben", "Ada"], lines(), strict=False):
        document.add_paragraph(f"{name}: {line}")
    document.save(tmp_path / "talk.docx")
    audio = media.write(tmp_path / "talk.wav", media.lines(0, 3))
    files = {"file": audio.read_bytes(), "script": (tmp_path / "talk.docx").read_bytes()}
    place = local_server.api.post("/v1/jobs", files=files).headers["location"]
    local_server.wait_until_ended(place)
    transcript = local_server.api.get(f"{place}/transcript").json()
    assert [speaker["name"] for speaker in transcript["speakers"]] == ["Ada", "Ben"]
    assert transcript["text"] == " ".join(lines(0, 3))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_late_subtitles_keep_their_cues_and_get_their_times_back(command, encoding):
    media.write(Path("talk.wav"), media.lines(0, 4))
    command("transcribe", "talk.wav", "-o", "first", "-f", "srt")
    right = list(srt.parse(Path("first/talk.srt").read_text()))
    late = [srt.Subtitle(cue.index, cue.start * 1.5, cue.end * 1.5, cue.content) for cue in right]
    Path("late.srt").write_text(srt.compose(late), encoding, newline="\r\n")
    command("transcribe", "talk.wav", "-o", "again", "-f", "srt", "--script", "late.srt")
    for cue, back in zip(right, srt.parse(Path("again/talk.srt").read_text()), strict=True):
        assert cue.content == back.content and abs(cue.start - back.start).total_seconds() <= 0.2


def test_each_row_of_a_manifest_has_its_own_script(command):
    for number in range(2):
        media.write(Path(f"{number}.wav"), media.lines(number, number + 1))
        Path(f"{number}.txt").write_text(lines()[number].upper())
    Path("rows.csv").write_text("source,script\n0.wav,0.txt\n1.wav,1.txt\n")
    command("transcribe", "--manifest", "rows.csv", "-o", "out", "-f", "json")
    texts = [json.loads(Path(f"out/{number}.json").read_bytes())["text"] for number in range(2)]
    assert texts == [line.upper() for line in lines(0, 2)]


def test_a_mistyped_path_is_not_taken_for_the_script(command):
    media.write(Path("talk.wav"), media.lines(0, 1))
    assert "tlak.txt" in command("transcribe", "talk.wav", "--script", "tlak.txt", status=1).stderr


def test_a_fleet_reads_a_script_from_a_bucket(new_fleet, base, s3):
    fleet = new_fleet(models="base")
    s3.client.put_object(
        Bucket=fleet.sources, Key="talk.txt", Body=" ".join(lines(0, 2)).upper().encode("utf-16")
    )
    fleet.add_workers(1)
    talk = media.write(fleet.folder / "talk.wav", media.lines(0, 2))
    job_id = fleet.api.submit(talk, script=f"s3://{fleet.sources}/talk.txt")
    assert fleet.api.transcript(job_id)["text"] == " ".join(lines(0, 2)).upper()
