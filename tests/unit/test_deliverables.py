"""Subtitles keep a broadcaster's rules, and the field's own libraries read each format back."""

import io
import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import docx
import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid
from pympi import Elan
from ttconv import model
from ttconv.imsc.reader import to_model

from rig.command import Command
from rig.written import finished_job, transcript_of
from tests.api.conftest import client, new_client  # noqa: F401
from tests.unit.test_formats import HAN, LATIN, cues, evenly, talks

MARKUP = 'Use <b>&amp;</b> or "x" \\N ]]> here.'
TALK = transcript_of("The old bridge will be closed on Monday.", MARKUP, "Thank you.")
FAST = "Extraordinarily incomprehensible telecommunications"


def spoken(transcript):
    return [(s.speaker, round(s.start * 1000), round(s.end * 1000), s.text) for s in transcript.segments]


def shown(text):
    return " ".join(text.replace("\N{WORD JOINER}", "").split())


def srt_cues(transcript):
    events = pysubs2.SSAFile.from_string(
        transcript.render("srt"), keep_html_tags=True, keep_unknown_html_tags=True
    )
    return [(event.start, event.end) for event in events]


def test_ttconv_reads_ttml_with_the_same_words_and_times():
    document = to_model(ElementTree.parse(io.StringIO(TALK.render("ttml"))))
    paragraphs = [node for node in document.get_body().dfs_iterator() if isinstance(node, model.P)]
    texts = [node.get_text() for p in paragraphs for node in p.dfs_iterator() if isinstance(node, model.Text)]
    assert shown(" ".join(texts)) == " ".join(f"{s.speaker}: {s.text}" for s in TALK.segments)
    assert [(p.get_begin() * 1000, p.get_end() * 1000) for p in paragraphs] == srt_cues(TALK)


def test_pysubs2_reads_ass_with_the_same_words_speakers_and_times():
    events = pysubs2.SSAFile.from_string(TALK.render("ass"))
    assert [(event.name, shown(event.plaintext)) for event in events] == [
        (segment.speaker, segment.text) for segment in TALK.segments
    ]
    assert [event.start for event in events] == pytest.approx([start for start, _ in srt_cues(TALK)], abs=10)


def test_an_override_tag_stays_text_in_ass():
    (event,) = pysubs2.SSAFile.from_string(transcript_of("a {\\an8} b").render("ass"))
    assert event.plaintext == "a ｛\\an8｝ b"


def test_pympi_reads_a_tier_for_each_speaker(tmp_path):
    (file := tmp_path / "talk.eaf").write_text(TALK.render("eaf"))
    read = Elan.Eaf(str(file))
    rows = [(tier, *row) for tier in read.get_tier_names() for row in read.get_annotation_data_for_tier(tier)]
    assert sorted(rows) == sorted(spoken(TALK))


def test_praatio_reads_a_tier_for_each_speaker(tmp_path):
    (file := tmp_path / "talk.TextGrid").write_text(TALK.render("textgrid"))
    tiers = textgrid.openTextgrid(str(file), includeEmptyIntervals=False).tiers
    rows = [
        (tier.name, round(a * 1000), round(b * 1000), text) for tier in tiers for a, b, text in tier.entries
    ]
    assert sorted(rows) == sorted(spoken(TALK))


@pytest.mark.parametrize("name", ["ttml", "ass", "eaf", "textgrid"])
def test_a_transcript_with_no_speech_is_written_too(name):
    assert len(replace(TALK, text="", segments=[], speakers=[]).render(name)) > 100


def test_a_word_file_has_the_transcripts_language_and_direction():
    hebrew = [replace(segment, language="he") for segment in transcript_of("שלום עולם").segments]
    content = replace(TALK, language="he", segments=hebrew).render("docx")
    markup = docx.Document(io.BytesIO(content)).element.xml
    assert "<w:bidi" in markup and 'w:bidi="he"' in markup


@given(talks(LATIN) | talks(HAN), st.sampled_from([23.976, 25, 29.97, 60]))
def test_with_a_frame_rate_times_fall_on_frames_two_apart(talk, rate):
    exact = rate if rate == round(rate) else round(rate) / 1.001
    frames = [time * exact / 1000 for start, end, _ in cues(*talk, frame_rate=rate) for time in (start, end)]
    assert all(abs(frame - round(frame)) < 0.04 for frame in frames)
    assert all(round(start - end) >= 2 for end, start in list(pairwise(frames))[1::2])


@pytest.mark.parametrize("width", range(20, 43, 2))
def test_no_line_ends_after_an_article_or_inside_a_name(width):
    talk = evenly("We went with Ada Lovelace to see the harbour and a bridge near New York in the morning")
    lines = [line for *_, text in cues(talk, line_width=width) for line in text.split("\n")]
    assert not {line.split()[-1] for line in lines} & {"the", "a", "Ada", "New"}


def test_a_fast_cue_takes_its_reading_time_from_the_pause_after_it():
    ((start, end, text),) = cues(evenly(FAST, 1, 0.2))
    assert start == 1000 and end - start >= 50 * len(text)


@pytest.fixture
def command(monkeypatch, tmp_path):
    return Command(None, monkeypatch, tmp_path)


def test_check_lists_each_broken_rule_of_a_subtitle_file_with_its_time(command):
    Path("a.srt").write_text(
        f"1\n00:00:01,000 --> 00:00:02,000\n{FAST}\n\n2\n00:00:02,000 --> 00:00:02,100\nA\n"
    )
    found = map(json.loads, command("check", "a.srt", "--json", status=1).stdout.splitlines())
    assert [(one["start"], one["rule"]) for one in found] == [
        (1, "line_width"),
        (1, "max_cps"),
        (2, "min_duration"),
        (2, "min_gap"),
    ]


@pytest.mark.parametrize("name", ["json", "srt", "vtt", "ttml", "ass"])
def test_check_passes_what_was_written_under_the_same_rules(command, name):
    Path(f"a.{name}").write_text(transcript_of("Good morning.").render(name))
    assert command("check", f"a.{name}").stdout == ""


def test_check_tells_a_bad_file_from_a_broken_rule(command):
    Path("a.srt").write_text("no subtitles")
    assert "not SRT" in command("check", "a.srt", status=2).stderr


def test_a_job_is_checked_over_rest(client, manual_worker):  # noqa: F811
    job_id = finished_job(manual_worker, "Good morning.")
    assert client.get(f"/v1/jobs/{job_id}/check").json() == {"data": []}
    (found,) = client.get(f"/v1/jobs/{job_id}/check", params={"max_cps": 1}).json()["data"]
    assert (found["cue"], found["rule"]) == (1, "max_cps")
