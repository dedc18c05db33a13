"""Scripts are aligned with written phrases, whose times are known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.written import phrases, text_of
from stenopool.errors import StenopoolError
from stenopool_worker.script.alignment import align
from stenopool_worker.script.reading import read_script

SAID = [
    "Good morning and welcome to the harbour office.",
    "The old bridge will be closed on Monday for painting.",
    "Ferries leave every twenty minutes from the northern pier.",
    "Please keep your tickets until you reach the other side.",
    "We thank you all for your patience this winter.",
]
FOREIGN = "Quantum badgers seldom juggle purple xylophones."


def aligned(script, said=SAID, keep_cues=False):
    return align(read_script(script, keep_cues=keep_cues), phrases(*said), [])


def times(some):
    return [(word.start, word.end) for phrase in some for word in phrase.words]


def test_the_scripts_spelling_and_punctuation_get_the_times_of_what_was_heard():
    script = " ".join(SAID).replace("harbour office.", "HARBOR Office!").replace("twenty", "20")
    result = aligned(script)
    assert " ".join(map(text_of, result.phrases)) == script
    assert times(result.phrases) == times(phrases(*SAID)) and not result.warnings


@pytest.mark.parametrize("place", range(len(SAID) + 1))
def test_a_sentence_that_is_not_spoken_is_left_out_and_reported_with_its_line(place):
    result = aligned("\n".join([*SAID[:place], FOREIGN, *SAID[place:]]))
    assert times(result.phrases) == times(phrases(*SAID))
    (warning,) = result.warnings
    assert warning.code == "script_not_spoken" and f"6 words in line {place + 1} " in warning.message


@pytest.mark.parametrize("place", range(len(SAID)))
def test_speech_that_the_script_lacks_is_reported_with_its_times(place):
    heard, result = phrases(*SAID), aligned("\n".join(SAID[:place] + SAID[place + 1 :]))
    assert times(result.phrases) == times(heard[:place] + heard[place + 1 :])
    assert [(w.code, w.start, w.end) for w in result.warnings] == [
        ("speech_not_in_script", heard[place].start, heard[place].end)
    ]


def test_a_sentence_in_the_place_of_another_is_reported_from_both_sides():
    result = aligned("\n".join([*SAID[:2], FOREIGN, *SAID[3:]]))
    assert [warning.code for warning in result.warnings] == ["script_not_spoken", "speech_not_in_script"]


def test_a_script_of_another_recording_fails_with_that_cause():
    with pytest.raises(StenopoolError, match="not of this recording") as raised:
        aligned(f"{FOREIGN} " * 5)
    assert raised.value.code == "script_mismatch"


@given(st.sets(st.integers(0, 45), max_size=8), st.sets(st.integers(0, 45), max_size=4))
def test_words_that_were_misheard_or_missed_still_come_back_in_order_and_with_a_length(misheard, missed):
    words = " ".join(SAID).split()
    heard = ["zzz" if n in misheard else word for n, word in enumerate(words) if n not in missed]
    result = aligned(" ".join(words), [" ".join(heard)])
    edges = [time for span in times(result.phrases) for time in span]
    assert edges == sorted(edges) and all(start < end for start, end in times(result.phrases))
    assert result.warnings or " ".join(map(text_of, result.phrases)).split() == words


def test_speakers_labels_become_speakers_and_leave_the_text():
    result = aligned(f"Dr. Lee: {SAID[0]}\nADA: {SAID[1]}\n{SAID[2]}\nDr. Lee: {SAID[3]} {SAID[4]}")
    assert [phrase.speaker for phrase in result.phrases] == ["Dr. Lee", "ADA", "Dr. Lee"]
    assert " ".join(map(text_of, result.phrases)) == " ".join(SAID)


def test_a_colon_in_prose_is_no_label():
    script = "\n".join(SAID).replace("Good morning", "Good morning:")
    assert {word.speaker for word in read_script(script, keep_cues=False)} == {None}


@pytest.mark.parametrize(
    "script",
    [
        "1\r\n00:01:00,000 --> 00:01:02,000\r\n<i>Good morning and</i>\r\nwelcome\r\n\r\n"
        "2\r\n00:01:03,000 --> 00:01:05,000\r\nto the harbour office.\r\n",
        "WEBVTT\n\nNOTE made by hand\n\nfirst\n01:00.000 --> 01:02.000 line:0\nGood morning and\nwelcome\n\n"
        "01:03.000 --> 01:05.000\nto the <b>harbour</b> office.",
    ],
)
def test_a_subtitle_file_keeps_its_cues_and_lines(script):
    result = aligned(script, SAID[:1], keep_cues=True)
    assert list(map(text_of, result.phrases)) == ["Good morning and\nwelcome", "to the harbour office."]
    assert times(result.phrases) == times(phrases(SAID[0]))


def test_a_script_without_spaces_is_timed_by_its_characters():
    result = aligned("今天天气很好，我们去港口。", ["今天 天氣 很好 我们 去 港口"])
    assert "".join(map(text_of, result.phrases)) == "今天天气很好，我们去港口。"
    assert times(result.phrases)[-2:] == [(1.25, 1.375), (1.375, 1.5)]


def test_a_sentence_between_a_removed_one_and_an_added_one_keeps_its_times():
    heard = phrases(*SAID)
    result = aligned("\n".join([SAID[0], SAID[3], " ".join([FOREIGN] * 3), SAID[4]]))
    assert times(result.phrases) == times([heard[0], *heard[3:]])
