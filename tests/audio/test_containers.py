"""A container may say less than its file holds. The rest is decoded too, or a warning says why not."""

import struct

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rig import media
from rig.decoding import decode
from rig.local_server import codes, matches_text
from rig.media import joined, lines, write

S, T = lines(0, 1), lines(1, 2)
JUNK = np.random.default_rng(0).bytes(40_000)

# The key is a name for the test, whose last part is the extension.
FORMS = {
    "wav": {},
    "24.wav": {"codec": "pcm_s24le"},
    "adpcm.wav": {"codec": "adpcm_ima_wav"},
    "aiff": {"codec": "pcm_s16be"},
    "caf": {"codec": "alac"},
    "w64": {"codec": "pcm_s16le"},
    "flac": {},
    "mp3": {},
    "aac": {},
    "opus.ogg": {},
    "vorbis.ogg": {"codec": "vorbis"},
    "m4a": {"movflags": "faststart"},
    "mka": {"codec": "flac"},
    "webm": {"codec": "libopus"},
    "flv": {},
    "ts": {},
    "mp2.ts": {"codec": "mp2"},
}


def make(folder, form, speech, name="first", **more):
    channels = [speech] * (2 if form == "vorbis.ogg" else 1)  # That encoder takes only stereo.
    return write(folder / f"{name}.{form}", *channels, **FORMS[form] | more)


def changed(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def with_stale_size(content, declared=32_000):
    """Return a WAV or an AIFF whose recorder died after it wrote the header for so many bytes."""
    name, number = (b"data", "<I") if content.startswith(b"RIFF") else (b"SSND", ">I")
    at, content = content.index(name) + 4, bytearray(content)
    struct.pack_into(number, content, at, declared)
    struct.pack_into(number, content, 4, at - 4 + declared)
    return bytes(content)


def has_both(decoded):
    assert (decoded.find(S), decoded.find(T)) == pytest.approx((0, S.seconds), abs=0.3)
    assert decoded.seconds == pytest.approx((S + T).seconds, abs=0.35)
    return True


@pytest.mark.parametrize(
    ("build", "warnings"),
    [
        (lambda folder: changed(make(folder, "wav", S + T), with_stale_size), ["stale_header"]),
        (lambda folder: chain(folder, "wav", "wav"), ["joined_files"]),
        (lambda folder: chain(folder, "vorbis.ogg", "vorbis.ogg", rate=44_100), []),
        (lambda folder: chain(folder, "ts", "ts", mpegts_start_pid="600"), []),
    ],
    ids=["stale header", "joined", "chained", "new stream"],
)
def test_the_words_past_the_declared_end_are_transcribed(local_server, tmp_path, build, warnings):
    transcript = local_server.transcribe(build(tmp_path))
    assert matches_text(transcript, (S + T).text) and codes(transcript) == warnings


def chain(folder, first, second, **more):
    parts = make(folder, first, S), make(folder, second, T, "second", **more)
    return joined(folder / f"joined.{first}", *parts)


@pytest.mark.parametrize(
    ("form", "rate", "declared"),
    [("wav", 16_000, 32_000), ("24.wav", 44_100, 32_000), ("adpcm.wav", 8000, 8192), ("aiff", 48_000, 10)],
)
def test_a_stale_size_loses_nothing(tmp_path, form, rate, declared):
    path = changed(make(tmp_path, form, S + T, rate=rate), lambda content: with_stale_size(content, declared))
    assert has_both(decoded := decode(path)) and decoded.codes == ["stale_header"]


@pytest.mark.slow
@pytest.mark.parametrize("second", ["same", "wav", "mp3"])
@pytest.mark.parametrize("first", FORMS)
def test_a_joined_file_is_decoded_whatever_its_format_and_rate(tmp_path, first, second):
    decoded = decode(chain(tmp_path, first, first if second == "same" else second, rate=48_000))
    is_made_to_be_joined = first.endswith(("mp3", "aac", "ogg", "ts"))
    assert has_both(decoded) and decoded.codes == ([] if is_made_to_be_joined else ["joined_files"])


def test_a_wav_from_a_pipe_does_not_swallow_the_next(tmp_path):
    first = changed(make(tmp_path, "wav", S), lambda content: with_stale_size(content, 0x7FFF_F000))
    decoded = decode(joined(tmp_path / "joined.wav", first, make(tmp_path, "wav", T, "second", rate=8000)))
    assert has_both(decoded) and decoded.codes == ["joined_files"]


# In a short file, FFmpeg lists the second stream from the start.
@pytest.mark.slow
@pytest.mark.parametrize("repeats", [1, 12])
@pytest.mark.parametrize(("form", "rate"), [("ts", 16_000), ("ts", 48_000), ("mp2.ts", 44_100)])
def test_a_broadcasts_audio_is_followed_to_another_stream_and_back(tmp_path, form, rate, repeats):
    last = lines(2, 3)
    parts = [
        make(tmp_path, form, S, repeats=repeats),
        make(tmp_path, form, T, "second", rate=rate, mpegts_start_pid="600"),
        make(tmp_path, form, last, "third"),
    ]
    decoded, start = decode(joined(tmp_path / "joined.ts", *parts)), repeats * S.seconds
    assert (decoded.find(T), decoded.find(last)) == pytest.approx((start, start + T.seconds), abs=0.35)
    assert decoded.codes == []


@pytest.mark.slow
def test_a_stream_that_joins_a_broadcast_late_is_reported(tmp_path):
    one = write(tmp_path / "one.ts", S, repeats=20)
    two = media.write_tracks(tmp_path / "two.ts", S + S + S, T + T, codec="aac")
    decoded = decode(joined(tmp_path / "joined.ts", one, two, one))
    assert decoded.codes == ["undecoded_data"] and "track=all" in decoded.warnings[0].message


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_bytes_that_are_no_audio_are_reported(tmp_path, form):
    decoded = decode(changed(make(tmp_path, form, S), lambda content: content + JUNK))
    assert decoded.find(S) is not None and decoded.warnings[0].start == pytest.approx(S.seconds, abs=0.3)


@pytest.mark.parametrize("form", ["flac", "opus.ogg", "vorbis.ogg", "mka", "webm", "ts", "flv"])
def test_a_lost_page_or_block_is_reported(tmp_path, form):
    def zeroed(content):
        sixth = len(content) // 6
        return content[: 3 * sixth] + bytes(sixth) + content[4 * sixth :]

    decoded = decode(changed(make(tmp_path, form, S + T), zeroed))
    damage = next(warning for warning in decoded.warnings if warning.code == "damaged_audio")
    assert 4 < damage.start < 6.5 < damage.end < 10


def id3_tag(size):
    frame = b"PRIV" + size.to_bytes(4) + bytes(2) + JUNK[:size]
    return b"ID3\x03\0\0" + bytes((len(frame) >> shift) & 127 for shift in (21, 14, 7, 0)) + frame


@pytest.mark.parametrize(
    ("form", "trailer"),
    [
        *((form, b"") for form in FORMS),
        ("wav", b"LIST" + len(JUNK).to_bytes(4, "little") + JUNK + b"cue \4\0\0\0\0\0\0\0"),
        ("wav", b"id3 " + len(id3_tag(30_000)).to_bytes(4, "little") + id3_tag(30_000)),
        ("wav", id3_tag(30_000)),
        ("wav", bytes(100_000)),
        ("aiff", b"ANNO" + len(JUNK).to_bytes(4) + JUNK),
        ("mp3", b"TAG" + bytes(125)),
        ("mp3", id3_tag(300)),
        ("flac", id3_tag(30_000)),
        ("m4a", (8 + len(JUNK)).to_bytes(4) + b"uuid" + JUNK),
        ("opus.ogg", bytes(100_000)),
        ("ts", (b"G\x1f\xff\x10" + b"\xff" * 184) * 200),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value[:3].hex()}+{len(value)}",
)
def test_metadata_and_padding_get_no_warning(tmp_path, form, trailer):
    decoded = decode(changed(make(tmp_path, form, S), lambda content: content + trailer))
    assert decoded.codes == [] and decoded.seconds == pytest.approx(S.seconds, abs=0.2)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *((s, {}) for s in ("mp4", "mov", "mkv", "avi", "ts", "asf")),
        ("mp4", {"movflags": "empty_moov"}),
    ],
)
def test_a_videos_index_gets_no_warning(tmp_path, suffix, options):
    assert decode(media.write_video(tmp_path / f"video.{suffix}", lines(), **options)).codes == []


@pytest.mark.parametrize(
    ("name", "muxer", "rate"),
    [
        *((f"call.{suffix}", "mulaw", 8000) for suffix in ("ul", "ulaw", "pcmu", "ULAW")),
        *((f"call.{suffix}", "alaw", 8000) for suffix in ("al", "alaw", "pcma")),
        ("call.sln", "s16le", 8000),
        ("call.sln16", "s16le", 16_000),
        ("really-a-wav.ulaw", "wav", 44_100),
    ],
)
def test_telephone_audio_is_known_by_its_extension(tmp_path, name, muxer, rate):
    codec = "pcm_s16le" if muxer == "wav" else f"pcm_{muxer}"
    decoded = decode(write(tmp_path / name, S, muxer=muxer, codec=codec, rate=rate))
    assert (decoded.find(S), decoded.seconds, decoded.codes) == (0, pytest.approx(S.seconds, abs=0.01), [])


# A file in one of these forms says how long it is, so a cut can be noticed.
DECLARE_A_LENGTH = ["wav", "24.wav", "adpcm.wav", "aiff", "w64", "flac", "mp3", "m4a", "mka", "webm", "flv"]


@settings(max_examples=30, phases=[Phase.generate])  # Shrinking would take minutes.
@given(
    parts=st.lists(
        st.tuples(st.sampled_from(list(FORMS)), st.sampled_from([16_000, 48_000]), st.integers(0, 9)),
        min_size=1,
        max_size=3,
        unique_by=lambda part: part[2],
    ),
    suffix=st.sampled_from([None, "", ".wav", ".mp3", ".m4a", ".bin"]),
    gain=st.sampled_from([1, 0.05]),
    offset=st.sampled_from([0, 0.03, -0.1]),
    kept=st.sampled_from([1, 1, 0.7, 0.4]),
)
def test_decoded_audio_covers_the_speech_or_a_warning_covers_the_gap(
    tmp_path_factory, parts, suffix, gain, offset, kept
):
    folder, spoken = tmp_path_factory.mktemp("parts"), [lines(line, line + 1) for _, _, line in parts]
    files = [
        make(folder, form, speech.scaled(gain, offset), str(line), rate=rate)
        for (form, rate, line), speech in zip(parts, spoken, strict=True)
    ]
    is_cut = kept < 1 and parts[-1][0] in DECLARE_A_LENGTH
    if is_cut:
        changed(files[-1], lambda content: content[: round(len(content) * kept)])
    decoded = decode(joined(folder / f"joined{files[0].suffix if suffix is None else suffix}", *files))

    losses = [warning for warning in decoded.warnings if warning.code != "joined_files"]
    position = 0
    for speech in spoken[:-1] if is_cut else spoken:
        # A constant offset gives a lossy codec a click at either end, which hides quiet speech's shape.
        found = decoded.find(speech.between(0.5, speech.seconds - 0.3))
        if found is None:
            assert any(warning.start - 0.5 < position < warning.end + 0.5 for warning in losses)
            return
        assert found == pytest.approx(position + 0.5, abs=0.5)
        position += speech.seconds
    if is_cut:
        assert decoded.seconds > position and losses[-1].end == pytest.approx(decoded.seconds, abs=0.5)
    # Raw AAC has no header by which it could be found after another format.
    elif all(form != "aac" for form, _, _ in parts[1:]):
        assert losses == []
