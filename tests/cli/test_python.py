"""`stenopool.transcribe` and `Transcriber`, which need no server."""

import asyncio
import io
import os
import subprocess
import sys

import numpy as np
import pytest

import stenopool
from rig import media
from rig.local_server import assert_well_formed, matches_text
from stenopool import JobFailed, StenopoolError


@pytest.fixture(scope="module")
def transcriber(base):
    with stenopool.Transcriber("base", language="en") as transcriber:
        yield transcriber


def test_paths_open_files_and_arrays_give_their_transcripts_in_order(transcriber, tmp_path):
    said = [media.lines(n, n + 1) for n in range(5)]
    path = media.write(tmp_path / "a.flac", said[0])
    sources = [
        path,
        io.BytesIO(media.write(tmp_path / "b.m4a", said[1]).read_bytes()),
        said[2].audio.astype(np.float64),
        (np.repeat(said[3].audio * 32767, 3).astype(np.int16), 48_000),
        np.stack([said[4].audio] * 2),
    ]
    transcripts = list(transcriber.map(iter(sources), metadata={"case": 7}))
    for transcript, speech in zip(transcripts, said, strict=True):
        assert matches_text(assert_well_formed(transcript), speech.text, 15) and not transcript.warnings
    assert [(t.name, t.source) for t in transcripts[:2]] == [("a.flac", str(path)), ("upload", None)]
    assert transcripts[0].metadata == {"case": 7} and transcripts[0].render("srt").startswith("1\n00:00:00,")
    assert transcriber._runner.ledger.job_queries.page(1) == []


def test_it_reports_progress_inside_a_running_event_loop(transcriber, capsys):
    reports, segments = [], []

    async def cell():
        audio = media.lines(0, 1).audio
        return transcriber(audio, progress=True, on_progress=reports.append, on_segment=segments.append)

    assert asyncio.run(cell()).segments == segments != []
    assert (reports[-1].state, reports[-1].progress) == ("succeeded", 1) and "100%" in capsys.readouterr().err


def test_a_bad_recording_raises_the_clients_error_and_spoils_no_other(transcriber, tmp_path):
    with pytest.raises(JobFailed, match="it is text") as failed:
        transcriber.transcribe(b"<html>")
    assert failed.value.job.error.code == "unreadable_media"
    with pytest.raises(StenopoolError, match="langauge: there is no such option"):
        transcriber.transcribe(media.SAMPLE, langauge="en")
    bad = [tmp_path / "gone.wav", tmp_path, io.StringIO(), np.zeros(0), np.zeros((2, 2, 2)), [0.1], "a\0"]
    *errors, silent = transcriber.map([*bad, np.zeros(16_000)], return_exceptions=True)
    assert [error.code for error in errors] == ["source_not_found", *["invalid_source"] * 6]
    assert (silent.text, silent.duration) == ("", 1)


def test_a_script_prints_only_what_it_prints_and_ends_cleanly_with_work_in_hand(tiny, tmp_path):
    script = (
        "import sys, stenopool\n"
        "print(stenopool.transcribe(sys.argv[1], model='tiny', end=4).text[:12])\n"
        "unfinished = stenopool.Transcriber('tiny').map([b'', sys.argv[1]], return_exceptions=True)\n"
        "next(unfinished)"
    )
    env = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script, media.SAMPLE], env=env, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr, list(tmp_path.iterdir())) == (
        0,
        b"Good morning\n",
        b"",
        [],
    )
