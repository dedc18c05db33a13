"""Segments are split, joined, moved and added, in the ledger and in a saved file alike."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import srt
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from rig.command import Command
from rig.local_server import assert_well_formed
from rig.written import finished_job, transcript_of, whole_database
from stenopool import edit_transcript
from stenopool.edits import Insert, Join, Redact, Replace, Retime, Revert, SetSpeaker, SetText, Split
from stenopool.errors import StenopoolError
from stenopool.formats import FORMATS

LINES = ["ant bee zorro cow", "bee bee doe", "zorro cow ant ant"]
WORDS, IDS = st.sampled_from(["ant", "bee", "cow", "zorro"]), st.integers(1, 5)
TEXTS = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)
TIMES = st.tuples(st.integers(0, 110), st.integers(1, 12)).map(
    lambda pair: {"start": pair[0] / 4, "end": sum(pair) / 4}
)
EDITS = st.one_of(
    st.builds(Replace, find=WORDS, with_=TEXTS),
    st.builds(SetText, segment=IDS, text=TEXTS | st.just("")),
    st.builds(SetSpeaker, segment=IDS, speaker=st.sampled_from(["Ada", "Ben"])),
    st.builds(Split, segment=IDS, word=st.integers(1, 3)),
    st.builds(Join, segment=IDS),
    st.builds(lambda segment, times: Retime(segment=segment, **times), IDS, TIMES),
    st.builds(lambda text, times: Insert(text=text, **times), TEXTS, TIMES),
    TIMES.map(lambda times: Redact(**times)),
    st.builds(Revert, revision=st.integers(0, 3)),
)


@pytest.fixture
def edited(manual_worker, ledger):
    def edit(*revisions, lines=LINES):
        job_id = finished_job(manual_worker, *lines)
        for number, one in enumerate(revisions):
            ledger.edits.append(job_id, number, [one])
        return ledger.job_queries.transcript(job_id)

    return edit


def outline(transcript):
    return [(segment.id, segment.start, segment.end, segment.text) for segment in transcript.segments]


@hypothesis_settings(max_examples=30)
@given(st.lists(EDITS, min_size=3, max_size=12))
def test_after_any_edits_every_revision_is_well_formed_and_has_no_redacted_word(manual_worker, ledger, edits):
    job_id, latest = finished_job(manual_worker, *LINES), 0
    try:
        for edit in edits:
            with suppress(StenopoolError):  # An edit that does not fit changes nothing.
                latest = ledger.edits.append(job_id, latest, [edit])
        latest = ledger.edits.append(job_id, latest, [Redact(find="Zorro")])
        for number in range(latest + 1):
            transcript = assert_well_formed(ledger.job_queries.transcript(job_id, number), is_rewritten=True)
            assert all(word.start < word.end for segment in transcript.segments for word in segment.words)
        assert "zorro" not in whole_database(ledger.database)
    finally:
        ledger.jobs.delete(job_id)


@given(st.lists(EDITS.filter(lambda edit: edit.op not in ("revert", "redact")), min_size=1, max_size=6))
@hypothesis_settings(max_examples=20)
def test_a_saved_transcript_is_edited_as_a_job_is(manual_worker, ledger, edits):
    job_id, latest = finished_job(manual_worker, *LINES), 0
    saved = ledger.job_queries.transcript(job_id)
    for edit in edits:
        with suppress(StenopoolError):
            saved = edit_transcript(saved, [edit])
            latest = ledger.edits.append(job_id, latest, [edit])
        if len(saved.segments) < max((segment.id for segment in saved.segments), default=0) or not latest:
            break  # A file forgets a removed segment, so later ids may differ.
    stored = ledger.job_queries.transcript(job_id)
    assert [row[1:] for row in outline(saved)] == [row[1:] for row in outline(stored)]


def test_a_split_gives_the_second_half_an_unused_id(edited):
    assert outline(edited(Split(segment=1, word=2)))[:3] == [
        (1, 1, 1.5, "ant bee"),
        (4, 1.5, 2, "zorro cow"),
        (2, 11, 11.75, "bee bee doe"),
    ]


def test_a_join_takes_the_next_segment_in_time(edited):
    assert outline(edited(Split(segment=1, word=2), Join(segment=1))) == outline(edited())


def test_a_segment_that_is_moved_over_its_neighbour_shortens_it(edited):
    assert [row[:3] for row in outline(edited(Retime(segment=1, start=9, end=11.25)))[:2]] == [
        (1, 9, 11.25),
        (2, 11.25, 11.75),
    ]


def test_an_inserted_sentence_stands_at_its_time_and_its_words_fill_it(edited):
    added = edited(Insert(start=5, end=7, text="A missed sentence.", speaker="Cal")).segments[1]
    assert (added.id, added.speaker, added.words[0].start, added.words[-1].end) == (4, "Cal", 5, 7)


def test_a_typed_word_has_a_length_even_where_there_was_no_pause(edited):
    typed = edited(SetText(segment=1, text="ant bee Moreno zorro cow")).segments[0].words[2]
    assert typed.end - typed.start > 0.1


def test_redacting_a_word_that_was_moved_silences_where_it_was_said(edited):
    transcript = edited(Retime(segment=2, start=15, end=15.75), Redact(find="doe"))
    assert (11.5, 11.75) in [(span.start, span.end) for span in transcript.redactions]


def test_redacting_a_phrase_leaves_its_neighbours_in_every_revision(edited, ledger):
    latest = edited(Split(segment=1, word=3), Redact(find="zorro cow"))
    assert latest.text == "ant bee [REDACTED] [REDACTED] bee bee doe [REDACTED] ant ant"
    first = ledger.job_queries.transcript(latest.job_id, 0)
    assert first.text == "ant bee [REDACTED] bee bee doe [REDACTED] ant ant"


def test_a_stretch_with_no_words_is_silenced(edited):
    transcript = edited(Redact(start=4, end=6))
    assert [(span.start, span.end) for span in transcript.redactions] == [(4, 6)]
    assert transcript.text == " ".join(LINES)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (Split(segment=1, word=4), "has 4 words"),
        (Join(segment=3), "No segment follows"),
        (Retime(segment=1, start=10, end=13), "Segment 2 would have no time"),
        (Insert(start=29, end=31, text="late"), "recording ends"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused_with_the_cause(edited, edit, cause):
    with pytest.raises(StenopoolError, match=cause):
        edited(edit)


@pytest.fixture
def command(monkeypatch, tmp_path):
    (tmp_path / "talk.json").write_text(
        transcript_of("Ask Moreno about the bridge.", "I will.").render("json")
    )
    return Command(None, monkeypatch, tmp_path)


@pytest.mark.parametrize(
    ("arguments", "texts"),
    [
        (["split", 1, 2], ["Ask Moreno", "about the bridge.", "I will."]),
        (["join", 1], ["Ask Moreno about the bridge. I will."]),
        (["retime", 2, "0:05", "0:06"], ["I will.", "Ask Moreno about the bridge."]),
        (["insert", 70, 71, "Thanks."], ["Ask Moreno about the bridge.", "I will.", "Thanks."]),
        (["redact", "--find", "moreno"], ["Ask [REDACTED] about the bridge.", "I will."]),
        (["replace", "bridge", "pier"], ["Ask Moreno about the pier.", "I will."]),
    ],
)
def test_the_command_edits_a_saved_file(command, arguments, texts):
    command("edit", arguments[0], "talk.json", *arguments[1:])
    assert [segment["text"] for segment in json.loads(Path("talk.json").read_bytes())["segments"]] == texts


def test_render_honours_times_that_were_changed_in_the_file(command):
    saved = json.loads(Path("talk.json").read_bytes())
    saved["segments"][1] |= {"start": 80, "end": 82}
    Path("talk.json").write_text(json.dumps(saved))
    last = list(srt.parse(command("render", "talk.json", "-f", "srt").stdout))[-1]
    assert (last.start.total_seconds(), last.end.total_seconds()) == (80, 82)


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("docx", "rttm")])
def test_every_format_has_an_inserted_segment_in_its_place(name):
    transcript = edit_transcript(transcript_of("second", "third"), [Insert(start=1, end=2, text="first")])
    written = transcript.render(name)
    assert written.index("first") < written.index("second")
