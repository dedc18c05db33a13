import csv
import io
import json
from dataclasses import replace

import srt
import webvtt
from hypothesis import given
from hypothesis import strategies as st

from stenopool.conversation import talk_of
from stenopool.formats import FORMATS, Style
from stenopool.parsing.speakers import speaker_name
from stenopool.segments import joined_text
from stenopool.transcript import Segment, Speaker, Transcript, Word


def dialogue(*turns):
    segments, time = [], 0.0
    for number, (speaker, text) in enumerate(turns, start=1):
        words = [
            Word(" " * bool(n) + word, time + n / 4, time + (n + 1) / 4, 0.9, speaker)
            for n, word in enumerate(text.split())
        ]
        segments.append(
            Segment(number, time, words[-1].end, text, "en", None, words, [1], 0, 0, 1, 0, speaker)
        )
        time = words[-1].end
    return Transcript(
        joined_text(segments),
        "en",
        time + 5,
        segments,
        [],
        name="my call.wav",
        speakers=talk_of(segments).speakers(),
    )


CALL = dialogue(("Ada", "Good morning."), ("Ada", "Who is there?"), ("Ben Ó", "It is me."), ("Ada", "Oh."))


def rendered(name, transcript=CALL, **style):
    return FORMATS[name].render(transcript, Style(**style))


def test_text_has_a_paragraph_for_each_turn_and_normalised_text_has_no_names():
    assert rendered("text") == "Ada: Good morning. Who is there?\n\nBen Ó: It is me.\n\nAda: Oh.\n"
    assert "ada" not in rendered("text", normalize="basic").lower()


def test_srt_names_a_speaker_on_a_change_and_webvtt_in_every_cue():
    long = dialogue(("Ada", "This goes on and on. " * 8 + "Done."), ("Ben", "At last."))
    first, *middle, last = (cue.content for cue in srt.parse(rendered("srt", long)))
    assert (first[:5], last) == ("Ada: ", "Ben: At last.") and middle and ":" not in "".join(middle)
    voices = [cue.voice for cue in webvtt.from_string(rendered("vtt", long))]
    assert voices == ["Ada"] * (len(middle) + 1) + ["Ben"]


def test_tables_have_the_speakers():
    assert rendered("tsv").splitlines()[::3] == ["start\tend\ttext\tspeaker", "1250\t2000\tIt is me.\tBen Ó"]
    assert rendered("rttm").splitlines()[:2] == [
        "SPEAKER my_call 1 0.000 1.250 <NA> <NA> Ada <NA> <NA>",
        "SPEAKER my_call 1 1.250 0.750 <NA> <NA> Ben_Ó <NA> <NA>",
    ]
    for name in ("json", "verbose_json", "diarized_json"):
        assert [s["speaker"] for s in json.loads(rendered(name))["segments"]] == [
            "Ada",
            "Ada",
            "Ben Ó",
            "Ada",
        ]
    assert [speaker["talk_seconds"] for speaker in json.loads(rendered("json"))["speakers"]] == [1.5, 0.75]


def test_a_brief_pause_does_not_end_a_turn():
    assert Speaker.of("A", [(5, 6), (0, 2), (2.2, 3), (1, 1.5)]) == Speaker("A", 4, [(0, 3), (5, 6)])


@given(st.text('<>&{\\-=+"\t\n i/', min_size=1, max_size=60).filter(str.strip), st.integers(16, 60))
def test_any_name_stays_text_and_leaves_the_lines_within_their_width(typed, width):
    transcript = dialogue((speaker_name(typed), "One two three four five six seven."), ("B", "Eight."))
    plain = replace(transcript, segments=[replace(s, speaker=None) for s in transcript.segments])
    cues = list(srt.parse(rendered("srt", transcript, line_width=width)))
    lines = [line for cue in cues for line in cue.content.splitlines()]
    shown = [line.replace("\N{WORD JOINER}", "") for line in lines]
    assert all(len(line) <= width or line == f"{speaker_name(typed)}:" for line in shown)  # No name is cut.
    assert not [line for line in lines if "<i" in line]
    assert (
        " ".join(cue.text for cue in webvtt.from_string(rendered("vtt", transcript))).split()
        == plain.text.split()
    )
    rows = list(csv.reader(io.StringIO(rendered("tsv", transcript)), delimiter="\t"))
    assert [len(row) for row in rows] == [4] * 3 and rows[1][3][0] not in "=+-"
    assert {len(line.split(" ")) for line in rendered("rttm", transcript).splitlines()} == {10}
