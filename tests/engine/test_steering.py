"""A grammar and a pattern of forbidden tokens steer the decoders of every family."""

import re

import pytest

from rig.local_server import codes, matches_text
from rig.media import lines, spoken

COMMANDS = """
root ::= action " the " thing | "set a timer for " number " minutes"
action ::= "turn on" | "turn off" | "open" | "close"
thing ::= "kitchen lights" | "garage door" | "heating" | "window"
number ::= "five" | "ten" | "fifteen" | "fifty"
"""


@pytest.fixture(params=["base", "parakeet", "granite"])
def server(request):
    return request.getfixturevalue("local_server" if request.param == "base" else f"{request.param}_server")


@pytest.mark.parametrize("command", ["turn off the kitchen lights", "set a timer for fifteen minutes"])
def test_a_spoken_command_comes_out_inside_its_grammar(server, command):
    transcript = server.transcribe(spoken(command), language="en", grammar=COMMANDS)
    assert (transcript.text, codes(transcript)) == (command, [])


def test_speech_that_the_grammar_cannot_fit_gets_a_warning(server):
    assert "grammar_mismatch" in codes(server.transcribe(lines(1, 2), language="en", grammar=COMMANDS))


def test_a_recursive_grammar_sets_the_case_and_drops_the_marks(server):
    grammar = 'root ::= word (" " root)?\nword ::= [a-z]+'
    transcript = server.transcribe(lines(1, 2), language="en", grammar=grammar)
    assert re.fullmatch("[a-z ]+", transcript.text) and matches_text(transcript, lines(1, 2).text)
    assert codes(transcript) == []


def test_a_pattern_forbids_its_tokens(server):
    assert "." in server.transcribe(lines(1, 2), language="en").text
    transcript = server.transcribe(lines(1, 2), language="en", decoding={"suppress_regex": "[.,]"})
    assert not set(".,") & set(transcript.text) and matches_text(transcript, lines(1, 2).text)
