"""Word files, text with times, shifted and highlighted subtitles, and transcripts that were saved."""

import io
import json
import re
import subprocess
import sys

import docx
import pytest
import srt
import webvtt

from rig.written import transcript_of
from stenopool import StenopoolError, load_transcript
from stenopool.options import parse_options

TALK = transcript_of("Is the <b>bridge</b> open & safe?", "It is, it is.")


def test_a_word_file_has_times_and_speakers_and_keeps_any_text_as_text():
    talk = transcript_of("Is </w:t> & \x01 open?", "مرحبا بكم")
    content = talk.render("docx", timecode_offset="10:00:00")
    assert [paragraph.text for paragraph in docx.Document(io.BytesIO(content)).paragraphs] == [
        "a.wav",
        "00:01:39 · English · Speakers: Ada, Ben",
        "10:01:01\tAda: Is </w:t> &   open?",
        "10:01:02\tBen: مرحبا بكم",
        "",
    ]
    assert content == talk.render("docx", timecode_offset=36_000)


def test_text_may_show_times_and_subtitles_move_by_the_offset():
    assert (
        TALK.render(show_times=True, timecode_offset="-1:00").splitlines()[2]
        == "[00:00:03] Ben: It is, it is."
    )
    plain, moved = (list(srt.parse(TALK.render("srt", timecode_offset=time))) for time in (0, "01:00:00:00"))
    assert [(b.start - a.start).total_seconds() for a, b in zip(plain, moved, strict=True)] == [3600, 3600]


def test_each_word_is_highlighted_in_turn_while_its_cue_stands():
    plain, marked = (list(srt.parse(TALK.render("srt", highlight_words=on))) for on in (False, True))
    words = [word for segment in TALK.segments for word in segment.words]
    underlined = [re.search("<u>(.*)</u>", cue.content)[1].replace("\N{WORD JOINER}", "") for cue in marked]
    assert underlined == [word.word.strip() for word in words]
    assert [cue.start.total_seconds() for cue in marked] == [word.start for word in words]
    assert {re.sub("</?u>", "", cue.content) for cue in marked} == {cue.content for cue in plain}
    assert (marked[0].end, marked[-1].end) == (marked[1].start, plain[-1].end)
    third = webvtt.from_string(TALK.render("vtt", highlight_words=True))[2]
    assert third.raw_text == "<v Ada>Is the <u>&lt;b&gt;bridge&lt;/b&gt;</u> open &amp; safe?"


@pytest.mark.parametrize(
    ("name", "layout", "cause"),
    [
        ("pdf", {}, "choose from json"),
        ("parquet", {}, "one table of many"),
        ("srt", {"width": 9}, "no such option"),
        ("json", {"timecode_offset": 5}, "applies only to the formats srt"),
        ("srt", {"timecode_offset": -62}, "would come before zero"),
        ("srt", {"timecode_offset": "01:00:00:12"}, "frame rate"),
    ],
)
def test_a_layout_that_cannot_be_followed_is_refused(name, layout, cause):
    with pytest.raises(StenopoolError, match=cause):
        TALK.render(name, **layout)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_transcript_opens_as_it_was_and_a_corrected_text_reaches_the_subtitles(tmp_path, encoding):
    (file := tmp_path / "a.json").write_text(TALK.render("json"), encoding)
    assert load_transcript(file) == TALK
    saved = json.loads(TALK.render("json"))
    assert saved["segments"][0]["confidence"] == 0.9
    saved["segments"][1]["text"] = "It was, it is."
    file.write_text(json.dumps(saved, indent=2), encoding)
    corrected = load_transcript(file)
    assert "Ben: It was, it is." in corrected.render("srt") and corrected.text.endswith("It was, it is.")
    assert corrected.segments[1].words[3] == TALK.segments[1].words[3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n00:00", "it is not JSON"),
        (TALK.render("verbose_json"), "not a transcript in Stenopool's format json"),
        (TALK.render("json").replace('"start":61.0', '"start":NaN', 1), "segments.0.start: .* finite"),
    ],
    ids=range(3),
)
def test_a_file_that_is_no_transcript_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(StenopoolError, match=cause):
        load_transcript(tmp_path / "a.json")


@pytest.mark.parametrize(
    "typed",
    [
        3723.5,
        "3723.5",
        " 3723,5 s",
        "3,723.5",
        "3.723,5",
        "3 723,5",
        "3.7235E+03",
        "62:03.5",
        "1:02:03.5",
        "01:02:03,500",
    ],
)
def test_a_time_may_be_typed_in_any_usual_way(typed):
    assert parse_options({"start": typed}).part_suffix == ".3723.5-end"


@pytest.mark.parametrize(
    "fields", [{"start": -1}, {"start": 5, "end": "0:05"}, {"end": "soon"}, {"end": True}]
)
def test_a_part_that_cannot_exist_is_refused(fields):
    with pytest.raises(StenopoolError, match=next(iter(fields))):
        parse_options(fields)


def test_importing_the_package_loads_no_heavy_library():
    heavy = "{'numpy', 'av', 'onnxruntime', 'sqlalchemy', 'httpx', 'pyarrow', 'docx'}"
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import stenopool, sys; print({heavy} & {{*sys.modules}})"]
    )
    assert loaded.strip() == b"set()"
