"""The model `best` lets real engines vote. Whisper's base stands in for small, to save a download."""

import pytest

from rig import media
from rig.local_server import LocalServer, codes, matches_text
from rig.media import lines, silence
from stenopool.settings import Settings
from stenopool_worker.engines.best.engine import combine
from stenopool_worker.engines.registry import load_engine


@pytest.fixture(scope="module")
def server(parakeet, granite, tmp_path_factory):
    members = {name: load_engine(Settings(), name) for name in ("parakeet", "granite", "base")}
    with LocalServer(tmp_path_factory.mktemp("machine"), combine("best", members), model="best") as server:
        yield server


def test_the_vote_mends_what_the_first_engine_mishears(server, shared):
    transcript = server.transcribe(shared / "audio/calls/00d676d7.ogg", language="en")
    assert matches_text(transcript, (shared / "audio/calls/00d676d7.txt").read_text("utf-8"), wer=12)
    assert "couch" not in transcript.text and transcript.model == "best"


def test_each_language_is_read_by_the_members_that_know_it(server, shared):
    others = [media.Speech(media.decoded(shared / f"audio/languages/{code}-0.ogg")) for code in ("ja", "zh")]
    transcript = server.transcribe(lines(1, 4) + silence(1) + others[0] + silence(1) + others[1])
    assert set(transcript.languages) == {"en", "ja", "zh"} and codes(transcript) == []
    assert "リベラル派からの批判" in transcript.text


def test_a_grammar_is_followed(server):
    grammar = 'root ::= "turn " ("on" | "off") " the lights"'
    assert (
        server.transcribe(media.spoken("Turn off the lights."), grammar=grammar).text == "turn off the lights"
    )


def test_a_prompt_is_refused_with_the_remedy(server):
    error = server.ended(server.submit(lines(0, 1), prompt="Harbour")).error
    assert error.code == "unsupported_option" and "vocabulary" in error.message
