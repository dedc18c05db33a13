"""Files with more than one audio track."""

import av
import pytest

from rig import media
from rig.decoding import decode, open_recording
from rig.local_server import codes, matches_text
from rig.media import lines, silence, write_tracks
from stenopool.errors import StenopoolError
from stenopool.options import parse_options
from stenopool.transcript import Track

S, T = lines(0, 1), lines(1, 2)
SPANISH = lines(0, 1, media.SPANISH_SAMPLE)

forms = pytest.mark.parametrize(("suffix", "codec"), [(".mkv", "flac"), (".mp4", "aac"), (".ts", "mp2")])


def test_a_track_that_is_left_out_is_named_and_all_gives_both(local_server, tmp_path):
    path = write_tracks(tmp_path / "people.mkv", S, silence(1) + T)
    first = local_server.transcribe(path)
    assert matches_text(first, S.text, wer=15) and codes(first) == ["track_left_out"]
    assert "Track 1" in first.warnings[0].message and "track=all" in first.warnings[0].message
    assert first.warnings[0].start == pytest.approx(1.3, abs=0.2)
    second = local_server.transcribe(path, track=1)
    assert matches_text(second, T.text) and codes(second) == [] and second.segments[0].channel is None
    both = local_server.transcribe(path, track="all")
    for channel, speech in enumerate([S, T]):
        assert matches_text(" ".join(s.text for s in both.segments if s.channel == channel), speech.text, 15)
    assert codes(both) == []


def test_a_silent_first_track_is_not_silently_empty(local_server, tmp_path):
    transcript = local_server.transcribe(write_tracks(tmp_path / "a.mkv", silence(5), S, default=0))
    assert (transcript.segments, codes(transcript)) == ([], ["track_left_out"])


def test_the_track_in_the_jobs_language_wins_and_the_choice_is_recorded(local_server, tmp_path):
    path = write_tracks(tmp_path / "dubbed.mkv", S, SPANISH, default=0, languages=["eng", "spa"])
    job = local_server.ended(local_server.submit(path, language="es"))
    assert job.tracks == [Track(0, "en", None, transcribed=False), Track(1, "es", None, transcribed=True)]
    assert matches_text(local_server.ledger.job_queries.transcript(job.id), SPANISH.text, 25, "es")
    assert "Track 0 (en)" in job.warnings[0].message


@forms
def test_tracks_are_chosen_alike_in_every_container(tmp_path, suffix, codec):
    path = write_tracks(tmp_path / f"a{suffix}", S, T, codec=codec, languages=["eng", "ger"])

    def heard(decoded, channel=0):
        return [speech.text for speech in (S, T) if decoded.find(speech, channel) is not None]

    assert (heard(decode(path)), decode(path).codes) == ([S.text], ["track_left_out"])
    for choice in ({"track": 1}, {"track": "de"}, {"language": "de"}, {"track": 1, "language": "en"}):
        assert heard(decode(path, **choice)) == [T.text]
    assert heard(decode(path, language="fr")) == [S.text]
    both = decode(path, "all")
    assert (heard(both, 0), heard(both, 1), both.codes) == ([S.text], [T.text], [])


@forms
def test_only_a_track_with_speech_is_reported(tmp_path, suffix, codec):
    tracks = silence(5), media.music(30), silence(45) + S
    (warning,) = decode(write_tracks(tmp_path / f"a{suffix}", *tracks, codec=codec)).warnings
    assert warning.message.startswith("Track 2 ") and warning.start == pytest.approx(45.3, abs=0.2)


@pytest.mark.parametrize("track", [2, "fr"])
def test_a_track_that_is_not_there_is_an_error_that_lists_those_that_are(tmp_path, track):
    with pytest.raises(StenopoolError, match=r"It has track 0 \(en\), track 1\.") as raised:
        decode(write_tracks(tmp_path / "a.mka", S, T, languages=["eng"]), track)
    assert raised.value.code == "no_such_track"


def test_too_many_tracks_are_refused(tmp_path):
    with pytest.raises(StenopoolError, match="At most 16"):
        decode(write_tracks(tmp_path / "a.mka", *[silence(0.1)] * 17), "all")


@pytest.mark.parametrize(
    ("typed", "track"),
    [
        (0, 0),
        (" 1 ", 1),
        ("2.0", 2),
        ("ALL", "all"),
        ("German", "de"),
        ("ger", "de"),
        ("deu", "de"),
        ("", None),
    ],
)
def test_a_track_may_be_typed_in_many_ways(typed, track):
    assert parse_options({"track": typed}).track == track


@pytest.mark.parametrize(
    "fields",
    [{"track": t} for t in (-1, 1.5, True, "second", "und", [0])]
    + [{"track": "all", "single_segment": True}],
)
def test_a_wrong_track_is_refused(fields):
    with pytest.raises(StenopoolError, match="track"):
        parse_options(fields)


def test_a_title_that_is_not_utf8_does_not_keep_the_file_from_opening(tmp_path):
    with av.open(path := tmp_path / "tagged.mka", "w") as container:
        container.metadata["title"] = "Caf_ Noir"
        (track := media.add_track(container, "flac")).metadata["title"] = "Caf_ Noir"
        media.mux(container, track, S)
    path.write_bytes(path.read_bytes().replace(b"Caf_", "Café".encode("latin-1")))
    assert decode(path).find(S) == 0
    assert [track.title for track in open_recording(path).tracks] == ["Caf\N{REPLACEMENT CHARACTER} Noir"]
