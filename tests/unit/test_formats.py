import csv
import html
import io
import re
from dataclasses import replace
from datetime import timedelta
from itertools import accumulate, pairwise

import pytest
import srt
import webvtt
from hypothesis import given
from hypothesis import strategies as st

from stenopool.formats import FORMATS, Style
from stenopool.formats.text import normalized
from stenopool.segments import joined_text
from stenopool.transcript import Segment, Transcript, Word


def segment(words, language="en", channel=None):
    """From (text, start, end), each text with the space before it."""
    timed = [
        Word(text if n else text.lstrip(), start, end, 0.9) for n, (text, start, end) in enumerate(words)
    ]
    text = "".join(word.word for word in timed)
    return Segment(1, timed[0].start, timed[-1].end, text, language, channel, timed, [1], -0.1, 0, 1, 0)


def evenly(text, start=0.0, seconds=0.3, **more):
    return segment(
        [(f" {w}", start + n * seconds, start + (n + 1) * seconds) for n, w in enumerate(text.split())],
        **more,
    )


def rendered(name, *segments, **style):
    transcript = Transcript(joined_text(segments), "en", segments[-1].end + 10, list(segments), [])
    return FORMATS[name].render(transcript, Style(**style))


def cues(*segments, **style):
    parsed = srt.parse(rendered("srt", *segments, **style))
    return [
        (c.start // timedelta(milliseconds=1), c.end // timedelta(milliseconds=1), c.content) for c in parsed
    ]


@st.composite
def talks(draw, texts):
    segments, clock = [], 0.0
    for size in draw(st.lists(st.integers(1, 25), min_size=1, max_size=5)):
        words = []
        for _ in range(size):
            start = clock + draw(st.sampled_from([0, 0, 0, 0, 0.1, 0.6, 3]))
            clock = round(start + draw(st.sampled_from([0, 0.05, 0.2, 0.3, 0.5, 1.2])), 3)
            words.append((draw(texts), round(start, 3), clock))
        segments.append(segment(words))
    return segments


LONG, GAP = "long" * 15, 84
LATIN = st.sampled_from([" a", " the", " harbour", " bridge,", " closed.", " Mr.", " 12", f" {LONG}"])
HAN = st.sampled_from(["港", "今天", "天气很好，", "谢谢。"])


@given(talks(LATIN) | talks(HAN), st.integers(12, 60), st.integers(6, 20), st.integers(1, 3))
def test_subtitles_keep_the_rules_and_every_word(talk, width, cjk_width, max_lines):
    found = cues(*talk, line_width=width, cjk_line_width=cjk_width, max_lines=max_lines)
    assert "".join("".join(text.split()) for _, _, text in found) == "".join(joined_text(talk).split())
    for (start, end, text), (following, *_) in pairwise([*found, (10**9,)]):
        lines = text.split("\n")
        assert len(lines) <= max_lines
        assert all(len(line) <= (width if text.isascii() else cjk_width) or line == LONG for line in lines)
        assert 5000 / 6 <= end - start <= 7000 and end + GAP <= following
        is_tight = end + GAP == following or end - start == 7000
        assert sum(map(len, lines)) / (end - start) <= 0.020 or is_tight


@given(talks(LATIN | st.sampled_from([" <b>", " -->", " a&b", " {\\an8}", " NOTE", " &amp;"])))
def test_independent_parsers_read_the_same_cues_from_srt_and_webvtt(talk):
    captions = webvtt.from_string(rendered("vtt", *talk))
    plain = [text.replace("\N{WORD JOINER}", "") for _, _, text in cues(*talk)]
    assert [html.unescape(caption.text) for caption in captions] == plain != []
    assert not any(markup in text for _, _, text in cues(*talk) for markup in ("<b", "-->", "{\\"))


@given(talks(LATIN), talks(LATIN | HAN), st.integers(12, 60), st.integers(1, 3))
def test_each_channel_has_its_own_labelled_cues_that_keep_the_rules(left, right, width, max_lines):
    channels = [[replace(s, channel=channel) for s in talk] for channel, talk in enumerate([left, right])]
    found = cues(
        *sorted([*channels[0], *channels[1]], key=lambda s: s.start), line_width=width, max_lines=max_lines
    )
    assert [start for start, _, _ in found] == sorted(start for start, _, _ in found)
    for channel, talk in enumerate(channels):
        label = re.compile(rf"(Channel )?{channel}:\s")
        own = [(start, end, label.sub("", text, 1)) for start, end, text in found if label.match(text)]
        assert "".join("".join(text.split()) for *_, text in own) == "".join(joined_text(talk).split())
        assert all(before[1] <= after[0] for before, after in pairwise(own))
        assert own[0][0] <= round(talk[0].start * 1000)
    lines, label = [text.split("\n") for *_, text in found], re.compile(r"^Channel \d: ")
    assert max(map(len, lines)) <= max_lines
    assert all(len(line) <= max(width, 16) or " " not in label.sub("", line) for cue in lines for line in cue)


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("ja", "インターネットは、 敵対的な 環境の コースに ついて 調べる ための 便利な 道具です。"),
        ("zh", "我们 今天 下午 在 图书馆 讨论 环境 保护 的 问题"),
        ("zh", "我們 今天 下午 在 圖書館 討論 環境 保護 的 問題"),
    ],
)
@pytest.mark.parametrize("width", [9, 11, 16])
def test_chinese_and_japanese_lines_break_between_words(language, words, width):
    text = words.replace(" ", "")
    talk = segment([(character, n * 0.3, (n + 1) * 0.3) for n, character in enumerate(text)], language)
    lines = [line for *_, cue in cues(talk, cjk_line_width=width) for line in cue.split("\n")]
    assert "".join(lines) == text and len(lines) > 1
    assert set(accumulate(map(len, lines))) <= set(accumulate(map(len, words.split())))


def test_cues_break_at_punctuation_and_follow_the_words():
    talk = evenly(
        "The old bridge will be closed on Monday, because the workers have to paint it before winter.", 1
    )
    assert cues(talk) == [
        (1000, 3400 - GAP, "The old bridge will be closed on Monday,"),
        (3400, 6100, "because the workers have\nto paint it before winter."),
    ]


def test_a_segment_without_word_times_is_still_cut_to_the_rules():
    long = evenly("word " * 80)
    found = cues(type(long)(*[[] if name == "words" else getattr(long, name) for name in long.__slots__]))
    assert len(found) > 3 and all(end - start <= 7000 for start, end, _ in found)


def test_text_has_paragraphs_at_pauses_and_labels_for_channels():
    assert rendered("text", evenly("One."), evenly("Two.", 1), evenly("Three.", 9)) == "One. Two.\n\nThree.\n"
    call = evenly("Hello?", channel=0), evenly("Hi, Zoë!", 1, channel=1)
    assert rendered("text", *call) == "Channel 0: Hello?\n\nChannel 1: Hi, Zoë!\n"
    assert rendered("text", *call, normalize="basic_without_diacritics") == "hello\n\nhi zoe\n"


def test_no_space_is_added_between_chinese_segments():
    talk = segment([("你好。", 0, 1)], "zh"), segment([("再见。", 1, 2)], "zh")
    assert (rendered("text", *talk), cues(*talk)[0][2][:3]) == ("你好。再见。\n", "你好。")


@pytest.mark.parametrize("normalization", ["basic", "basic_without_diacritics"])
def test_normalising_keeps_the_vowels_of_indic_scripts(normalization):
    assert normalized("नमस्ते दुनिया। வணக்கம்!", normalization) == "नमस्ते दुनिया வணக்கம்"


def test_a_table_cell_is_only_ever_text():
    table = rendered("tsv", evenly("=SUM(A1)"), evenly('"Stop, he said.', 1), evenly("Next.", 3))
    rows = list(csv.reader(io.StringIO(table), delimiter="\t"))
    assert [row[2] for row in rows] == ["text", "'=SUM(A1)", '"Stop, he said.', "Next."]
