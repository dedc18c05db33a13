"""A transcript measures its conversation, in the JSON and the tables, and follows edits."""

import json
from dataclasses import replace

import pytest

from rig.written import finished_job, transcript_of
from stenopool import load_transcript
from stenopool.conversation import talk_of
from stenopool.edits import SetSpeaker, SetText
from stenopool.segments import Segment, Speaker

TURNS = [("Ada", 0, 10, 20), ("Ben", 4, 4.5, 1), ("Ben", 9, 15, 11), ("Ada", 14.9, 17, 5), ("Ada", 20, 22, 3)]
TALK = talk_of(
    Segment(1, start, end, "word " * words, "en", None, [], [], None, None, None, None, name)
    for name, start, end, words in TURNS
)


def test_pace_and_the_longest_turn_are_of_each_speakers_own_talk():
    assert [(s.words_per_minute, s.longest_turn_seconds) for s in TALK.speakers()] == [
        (119.1, 10),
        (110.8, 6),
    ]


def test_only_taking_the_floor_is_an_interruption_and_neither_a_yeah_nor_a_prompt_answer():
    assert [speaker.interruptions for speaker in TALK.speakers()] == [0, 1]


def test_silence_and_overlap_are_summed_between_the_start_and_the_end():
    assert TALK.silence_and_overlap(TALK.speakers(), 0, 25) == {"silence_seconds": 6, "overlap_seconds": 1.6}


def test_a_diarized_speaker_without_words_is_left_out():
    assert [s.name for s in TALK.speakers([Speaker.of("Cal", [(30, 31)])])] == ["Ada", "Ben"]


def test_an_unnamed_channel_keeps_its_lines_in_rttm():
    transcript = transcript_of("0:Good morning.", "1:Hello there.")
    segments = [
        replace(transcript.segments[0], speaker="agent"),
        replace(transcript.segments[1], speaker=None),
    ]
    lines = replace(transcript, speakers=talk_of(segments).speakers()).render("rttm").splitlines()
    assert [line.split()[7] for line in lines] == ["agent", "Channel_1"]


@pytest.fixture
def call(manual_worker, ledger):
    job = finished_job(manual_worker, "Good morning.", "Hello there.")
    named = [SetSpeaker(op="set_speaker", segment=n, speaker=name) for n, name in [(1, "Ada"), (2, "Ben")]]
    ledger.edits.append(job, 0, named, None)
    return job


def test_a_speaker_whose_words_were_all_removed_is_in_no_format(ledger, call):
    ledger.edits.append(call, 1, [SetText(op="set_text", segment=2, text="")], None)
    transcript = ledger.job_queries.transcript(call)
    assert not any("Ben" in transcript.render(name) for name in ("json", "rttm", "jsonl", "text"))


def test_a_table_has_the_measures_of_each_rows_speaker(ledger, call):
    transcript = ledger.job_queries.transcript(call)
    row = json.loads(transcript.render("jsonl").splitlines()[0])
    assert (row["words_per_minute"], row["silence_seconds"]) == (240, transcript.silence_seconds)


def test_a_transcript_that_was_saved_without_measures_gets_them(ledger, call, tmp_path):
    transcript = ledger.job_queries.transcript(call)
    saved = json.loads(transcript.render("json"))
    del saved["silence_seconds"], saved["overlap_seconds"], saved["speakers"][0]["words_per_minute"]
    (path := tmp_path / "old.json").write_text(json.dumps(saved))
    assert load_transcript(path) == transcript
