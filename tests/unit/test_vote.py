"""Engines vote on each word, and the result keeps punctuation and times."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.written import phrases
from stenopool.pipeline.window import samples
from stenopool_worker.engines.best.comparison import reading_of
from stenopool_worker.engines.best.excerpt import Excerpt
from stenopool_worker.engines.best.vote import open_passages, voted_words
from stenopool_worker.engines.interface import WindowAudio


def heard(text, probability=0.8):
    words = phrases(text)[0].words if text else []
    return reading_of([replace(word, probability=probability) for word in words], "en")


def elected(*readings, terms=()):
    return "".join(word.text for word in voted_words(readings, set(terms))).strip()


@pytest.mark.parametrize(
    ("first", "second", "third", "result"),
    [
        ("The squab hurts.", "the swab hurts", "The swab hurts!", "The swab hurts."),
        ("The swab hurts.", "the squab hurts", "The swab hurts!", "The swab hurts."),
        ("I saw it.", "I saw it, too.", "I saw it too.", "I saw it, too."),
        ("So we left.", "We left.", "We left.", "We left."),
        ("We left early.", "We left.", "We left", "We left."),
        ("Go, um, go home.", "Go go home.", "Go go home.", "Go, um, go home."),
        ("one two", "won too", "on to", "one two"),
        ("", "Yes.", "Yes.", "Yes."),
    ],
)
def test_a_majority_wins_and_its_words_are_fitted_in(first, second, third, result):
    assert elected(heard(first), heard(second), heard(third)) == result


def test_a_word_of_which_the_first_engine_is_sure_stays():
    assert (
        elected(heard("It is like fine.", 0.99), heard("It is fine."), heard("It is fine."))
        == "It is like fine."
    )


def test_a_term_of_the_vocabulary_beats_a_majority():
    assert (
        elected(heard("Ask Morland."), heard("Ask Moreland."), heard("Ask Morland."), terms=["moreland"])
        == "Ask Moreland."
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("It is one hundred and thirty five dollars, ok?", "It is $135. Okay."),
        ("Um, I I take two at night time.", "I take 2 at nighttime."),
    ],
)
def test_another_way_of_writing_is_no_dispute(first, second):
    assert open_passages([heard(first), heard(second)]) == []


def test_a_disputed_word_is_less_probable_than_the_others():
    words = voted_words([heard("a big red cat"), heard("a big rat cat"), heard("a big red cat")])
    assert [word.probability for word in words] == [0.8, 0.8, 0.48, 0.8]


TEXTS = st.lists(st.sampled_from(["a", "cat,", "um", "two", "ten", "Go."]), max_size=8).map(" ".join)


@given(TEXTS, TEXTS, TEXTS)
def test_the_times_of_any_vote_are_in_order(first, second, third):
    words = voted_words([heard(first), heard(second), heard(third)])
    assert all(a <= b for a, b in pairwise(time for word in words for time in (word.start, word.end)))


@given(TEXTS, TEXTS)
def test_two_engines_that_agree_are_never_outvoted_by_the_third(text, other):
    assert elected(heard(text), heard(text), heard(other)) == text


def test_an_excerpt_has_only_the_disputed_stretch_and_its_words_go_back_to_their_times():
    window = WindowAudio(np.zeros(samples(9), np.float32), [(samples(a), samples(a + 2)) for a in (0, 3, 6)])
    excerpt = Excerpt(window, [(3.5, 4)])
    assert excerpt.window.seconds == 3
    others = phrases("first")[0].words + phrases("old", start=3.5)[0].words
    words = excerpt.in_place(phrases("new", start=1)[0].words, others)
    assert [(word.text, word.start) for word in words] == [(" first", 0), (" new", 3.5)]
