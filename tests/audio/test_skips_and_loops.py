"""Some speech makes a model skip or loop. Its words come back all the same, or a warning says where."""

import pytest

from rig import media
from rig.local_server import LocalServer, codes, matches_text
from rig.media import lines, silence, write
from rig.scoring.words import scored_words
from stenopool.settings import Settings
from stenopool_worker.engines.registry import load_engine


@pytest.mark.parametrize(
    ("line", "pause", "gain", "name", "opening"),
    [
        (1, 0.6, 1, "restart.wav", "the old bridge"),
        (3, 0.2, 1, "restart.mp3", "last week a family"),
        (5, 0.6, 0.5, "restart.ogg", "ferry to the island"),
    ],
)
def test_a_restarted_phrase_is_written_both_times(local_server, tmp_path, line, pause, gain, name, opening):
    whole = lines(line, line + 1)
    speech = whole.between(0.3, 1.8).scaled(gain) + silence(pause) + whole
    transcript = local_server.transcribe(write(tmp_path / name, speech))
    assert " ".join(scored_words(transcript.text)).count(opening) == 2 and codes(transcript) == []


@pytest.mark.parametrize(("seconds", "gain", "name"), [(8, 1, "a.wav"), (21, 3, "b.mp3"), (35, 1, "c.m4a")])
def test_the_first_words_after_music_are_kept(local_server, tmp_path, seconds, gain, name):
    speech = lines(1, 2)
    path = write(tmp_path / name, media.music(seconds).scaled(gain) + speech.between(0.28, speech.seconds))
    transcript = local_server.transcribe(path)
    assert matches_text(transcript, speech.text) and transcript.text.startswith("The old bridge")


@pytest.fixture(scope="module")
def tiny_server(tiny_en, tmp_path_factory):
    with LocalServer(tmp_path_factory.mktemp("tiny"), load_engine(Settings(), "tiny.en")) as server:
        yield server


@pytest.mark.parametrize(
    ("digits", "speed"),
    [("4 4 4 4 0 0 0 0 7 7 7 7", 130), ("4 4 4 4 0 0 0 0 7 7 7 7", 175), ("4 4 4 4, 0 0 0 0, 7 7 7 7.", 150)],
)
def test_repeated_digits_are_right_or_have_a_warning(tiny_server, digits, speed):
    transcript = tiny_server.transcribe(media.spoken(f"{digits} Thank you.", speed))
    heard = "".join(filter(str.isalnum, "".join(scored_words(transcript.text))))
    is_whole = heard.count("4") == heard.count("7") == 4 and heard.endswith("thankyou")
    assert is_whole or {"repetition", "repeated_word", "speech_without_words"} & set(codes(transcript))
