"""`start` and `end` give the same sound at the same times as decoding the whole file does."""

import io
import wave
from collections import defaultdict

import numpy as np
import pytest

from rig import media
from rig.decoding import decode
from rig.local_server import matches_text
from stenopool.pipeline.window import samples
from stenopool_worker.audio.parts import Part
from stenopool_worker.audio.timeline import Timeline

START, END = 31.3, 36.0
PART = Part(samples(START), samples(END))
LARGEST_LAG = defaultdict(lambda: samples(0.01), {".mp3": samples(0.05)})  # There, FFmpeg may be a frame off.


def lag(part, whole):
    """Return by how many samples the part lies off its place in the whole."""
    reach = samples(0.1)
    around = whole[PART.first - reach : PART.first + samples(2) + reach]
    best = int(np.correlate(around, part[: samples(2)]).argmax())
    assert np.corrcoef(around[best : best + samples(2)], part[: samples(2)])[0, 1] > 0.9, "It is other audio."
    return best - reach


@pytest.fixture
def decoded_seconds(monkeypatch):
    frames, add = [], Timeline.add
    monkeypatch.setattr(
        Timeline, "add", lambda own, f: frames.append(f.samples / f.sample_rate) or add(own, f)
    )
    return lambda: sum(frames)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.m4a", "a.ogg", "a.mka", "a.aac", "late.mp4"])
def test_a_part_is_found_by_seeking_and_keeps_the_medias_clock(tmp_path, name, decoded_seconds):
    speech = media.lines().between(0, 44)
    if name == "late.mp4":
        file = media.write_video(tmp_path / name, speech, audio_start=2)
    else:
        file = media.write(tmp_path / name, speech, rate=48_000 if name == "a.ogg" else 16_000)
    part = decode(file, part=PART)
    assert decoded_seconds() < 15
    assert (part.audio.shape, part.warnings) == ((1, PART.stop - PART.first), [])
    assert abs(lag(part.audio[0], decode(file).audio[0])) <= LARGEST_LAG[file.suffix]


@pytest.mark.parametrize("suffix", [".ogg", ".mp3", ".wav", ".ts"])
def test_a_part_of_joined_files_is_in_its_place(tmp_path, suffix):
    pieces = [media.lines().between(0, 20), media.lines().between(3, 43)]
    files = [media.write(tmp_path / f"{n}{suffix}", piece) for n, piece in enumerate(pieces)]
    file = media.joined(tmp_path / f"both{suffix}", *files)
    assert abs(lag(decode(file, part=PART).audio[0], decode(file).audio[0])) <= LARGEST_LAG[file.suffix]


def test_a_job_transcribes_and_is_charged_only_its_part(local_server):
    (start, _, first), (_, end, second) = media.utterances()[5:7]
    before = local_server.api.get("/v1/tenant").json()["audio_hours"]
    transcript = local_server.transcribe(media.SAMPLE, start=start - 0.2, end=end + 0.2)
    assert matches_text(transcript, f"{first} {second}") and transcript.warnings == []
    assert transcript.segments[0].start == pytest.approx(start, abs=0.3)
    assert transcript.duration == pytest.approx(end + 0.2, abs=0.001)
    charged = 3600 * (local_server.api.get("/v1/tenant").json()["audio_hours"] - before)
    assert charged == pytest.approx(end - start + 0.4, abs=0.5)
    assert (
        local_server.ended(local_server.submit(media.SAMPLE, start="1:00:00")).error.code == "start_past_end"
    )


def test_a_redacted_part_leaves_the_rest_of_the_audio_silent(local_server):
    start, end, _ = media.utterances()[1]
    job = local_server.ended(local_server.submit(media.SAMPLE, start=start, end=end, redact_terms="bridge"))
    with wave.open(io.BytesIO(local_server.api.get(f"/v1/jobs/{job.id}/audio").content)) as copy:
        pcm = np.frombuffer(copy.readframes(copy.getnframes()), "<i2")
    assert len(pcm) == samples(end) and not pcm[: samples(start)].any() and pcm.any()
