"""Files as people really bring them, made from the project's sample."""

import gc
import socket

import av.filter
import pytest

from rig import media
from rig.decoding import decode, open_recording
from rig.local_server import LocalServer, codes, matches_text
from rig.media import joined, lines, silence, write
from rig.scripted import ScriptedEngine
from stenopool.pipeline.window import SAMPLE_RATE

A, B, C = lines(0, 2), lines(2, 4), lines(0, 8)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("clean.mp3", lambda path: write(path, A, A, rate=44_100)),
        ("phone.wav", lambda path: write(path, A, codec="pcm_mulaw", rate=8000)),
        ("browser.webm", lambda path: write(path, A, codec="libopus", rate=48_000, live="1")),
        ("centre.ac3", lambda path: write(path, *[silence(1)] * 2, A, *[silence(1)] * 3, rate=48_000)),
        ("index-at-end.m4a", lambda path: write(path, A)),
        ("second-track.mka", lambda path: media.write_tracks(path, silence(3), A, default=1)),
        ("video.mp4", lambda path: media.write_video(path, A)),
        ("misnamed.wav", lambda path: write(path.with_suffix(".mp3"), A).rename(path)),
    ],
)
def test_an_ordinary_file_gives_its_words_and_no_warning(local_server, tmp_path, name, make):
    transcript = local_server.transcribe(make(tmp_path / name), language="en")
    assert matches_text(transcript, A.text) and codes(transcript) == []
    assert (transcript.duration, transcript.segments[0].start) == pytest.approx((A.seconds, 0.3), abs=0.25)


@pytest.mark.parametrize(
    ("suffix", "rates"), [(".mp3", (44_100, 44_100)), (".aac", (16_000, 48_000)), (".aac", (48_000, 22_050))]
)
def test_joined_files_are_read_to_the_end(local_server, tmp_path, suffix, rates):
    first = write(tmp_path / f"a{suffix}", A, rate=rates[0])
    second = write(tmp_path / f"b{suffix}", *[B] * (1 + (suffix == ".aac")), rate=rates[1])
    transcript = local_server.transcribe(joined(tmp_path / f"joined{suffix}", first, second), language="en")
    assert matches_text(transcript, (A + B).text) and codes(transcript) == []
    assert transcript.duration == pytest.approx((A + B).seconds, abs=0.4)


def test_channels_that_cancel_are_heard_with_a_warning(local_server, tmp_path):
    transcript = local_server.transcribe(write(tmp_path / "inverted.flac", A, A.scaled(-1)))
    assert matches_text(transcript, A.text) and codes(transcript) == ["phase_inverted"]


@pytest.mark.parametrize("suffix", [".mp3", ".m4a"])
def test_damage_is_skipped_and_reported_with_its_time(local_server, tmp_path, suffix):
    path = write(tmp_path / f"damaged{suffix}", A + B)
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 1500] = b"\x55" * 1500
    path.write_bytes(content)
    transcript = local_server.transcribe(path)
    assert matches_text(transcript, (A + B).text, wer=12) and set(codes(transcript)) == {"damaged_audio"}
    assert transcript.warnings[0].start == pytest.approx((A + B).seconds / 2, abs=1.5)


def test_a_file_cut_short_gives_its_start_and_says_what_was_declared(local_server, tmp_path):
    path = write(tmp_path / "short.m4a", A + B, movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    transcript = local_server.transcribe(path)
    assert matches_text(transcript, A.text, wer=12) and codes(transcript) == ["cut_short"]
    assert f"declares {(A + B).seconds:.1f} s" in transcript.warnings[0].message


def test_times_are_those_of_a_video_player(local_server, tmp_path):
    transcript = local_server.transcribe(media.write_video(tmp_path / "late.mkv", A, audio_start=5))
    assert transcript.segments[0].words[0].start == pytest.approx(5.3, abs=0.25)


@pytest.mark.parametrize("gap", [3, 40])
def test_nothing_spans_a_long_pause(local_server, gap):
    transcript = local_server.transcribe(A + silence(gap) + B)
    assert matches_text(transcript, (A + B).text)
    assert all(s.end < A.seconds or s.start > A.seconds + gap for s in transcript.segments)


def test_quiet_speech_is_found_beside_loud_speech(local_server):
    speech = lines(2, 3) + lines(0, 2).scaled(0.01) + lines(3, 4)
    assert matches_text(local_server.transcribe(speech), speech.text)


@pytest.mark.parametrize("timestamps", ["word", "none"])
def test_speech_with_no_pause_loses_and_doubles_no_word(local_server, monkeypatch, timestamps):
    # Speech detection finds a breath in any sample, so here it is told that there is none.
    monkeypatch.setattr(
        "stenopool_worker.audio.blocks.find_speech", lambda audio, detector: [(0, len(audio))]
    )
    speech = lines() + lines(0, 3)
    assert matches_text(local_server.transcribe(speech, timestamps=timestamps), speech.text, wer=2)


def test_a_recording_that_ends_just_inside_a_window_keeps_its_times_inside(local_server):
    transcript = local_server.transcribe(media.Speech(C.audio[: 30 * SAMPLE_RATE + 160]))
    assert transcript.duration == 30.01 and transcript.segments[-1].words[-1].end > 29


def test_language_is_told_from_speech_not_from_music(local_server):
    spanish = lines(sample=media.SPANISH_SAMPLE)
    transcript = local_server.transcribe(media.music(35) + spanish)
    assert matches_text(transcript, spanish.text, 20, "es") and transcript.language == "es"
    assert transcript.segments[0].start == pytest.approx(35.3, abs=0.3)


@pytest.mark.parametrize(
    ("sound", "warnings"),
    [
        (silence(10), []),
        (silence(10).scaled(1, 0.1), []),
        (media.noise(20, 0.0005), []),
        (media.noise(20), ["no_words"]),
        (media.music(40), ["no_words"]),
    ],
)
def test_silence_noise_and_music_give_no_text_and_only_sound_gets_a_warning(local_server, sound, warnings):
    transcript = local_server.transcribe(sound)
    assert codes(transcript) == warnings
    assert (transcript.segments, transcript.language, transcript.duration) == ([], None, sound.seconds)


def test_a_header_with_no_audio_succeeds(local_server, tmp_path):
    path = write(tmp_path / "header.wav", A)
    path.write_bytes(path.read_bytes().partition(b"data")[0] + b"data" + bytes(4))
    assert local_server.transcribe(path).segments == []


def without_index(path):
    return path.write_bytes(write(path, A).read_bytes()[:20_000])


@pytest.mark.parametrize(
    ("name", "make", "code", "cause"),
    [
        ("empty.wav", lambda path: path.touch(), "unreadable_media", "it is empty"),
        (
            "page.mp3",
            lambda path: path.write_text("<h1>Access denied</h1>"),
            "unreadable_media",
            "it is text",
        ),
        ("junk.flac", lambda path: path.write_bytes(bytes(range(256)) * 400), "unreadable_media", "FLAC"),
        ("no-index.m4a", without_index, "unreadable_media", "index is missing"),
        ("silent-film.mp4", media.write_video, "no_audio_track", "no audio track"),
    ],
)
def test_an_unreadable_file_fails_once_with_its_cause(local_server, tmp_path, name, make, code, cause):
    make(tmp_path / name)
    job = local_server.ended(local_server.submit(tmp_path / name))
    assert (job.error.code, len(local_server.ledger.job_queries.attempts(job.id, 10))) == (code, 1)
    assert cause in job.error.message


HLS = "#EXTM3U\n#EXT-X-TARGETDURATION:60\n#EXTINF:60,\n{}\n#EXT-X-ENDLIST\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.mp3", "ffconcat version 1.0\nfile other.mp3\n"),
        ("list.m3u8", HLS.format("FOLDER/other.mp3")),
        ("list.m3u8", HLS.format("http://127.0.0.1:PORT/other.mp3")),
    ],
)
def test_a_file_can_open_no_other_file_and_no_address(local_server, tmp_path, monkeypatch, name, content):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "other.mp3", A)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = str(listener.getsockname()[1])
        (tmp_path / name).write_text(content.replace("FOLDER", str(tmp_path)).replace("PORT", port))
        assert local_server.ended(local_server.submit(tmp_path / name)).error.code == "unreadable_media"
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_limit_on_duration_holds_for_what_is_decoded(tmp_path):
    part = write(tmp_path / "part.mp3", A)
    declares_little = joined(tmp_path / "long.mp3", *[part] * 4)
    declares_much = write(tmp_path / "cut.m4a", C, movflags="faststart")
    declares_much.write_bytes(declares_much.read_bytes()[: declares_much.stat().st_size // 3])
    with LocalServer(tmp_path / "home", ScriptedEngine(), max_duration_hours=30 / 3600) as local_server:
        assert local_server.ended(local_server.submit(declares_little)).error.code == "recording_too_long"
        assert local_server.ended(local_server.submit(declares_much)).state == "succeeded"


def test_a_finished_or_abandoned_recording_frees_its_resampler_without_the_garbage_collector(tmp_path):
    def graphs():
        return sum(type(found) is av.filter.Graph for found in gc.get_objects())

    path = write(tmp_path / "stereo.flac", C, C, rate=48_000)
    gc.disable()
    try:
        before = graphs()
        decode(path)
        assert graphs() == before
        recording = open_recording(path)
        next(chunks := recording.chunks())
        assert graphs() == before + 1
        recording.close()
        del chunks
        assert graphs() == before
    finally:
        gc.enable()
