"""Clustering, on embeddings that are made up so that the right answer is known."""

import tracemalloc

import numpy as np
import pytest

from rig.written import phrases
from stenopool.pipeline.voices import Utterance, WindowVoices
from stenopool_worker.speakers import clustering
from stenopool_worker.speakers.embedding import unit
from stenopool_worker.speakers.recording import voices_of_recording as with_phrases

SECONDS = 3.0


def voices_of_recording(windows, fewest, most):
    return with_phrases(windows, [], fewest, most)


def recording(people, utterances, channel=None):
    """Return windows in which the people speak in turn, with as much noise as real embeddings have."""
    random = np.random.default_rng(channel or 0)
    centres = unit(random.normal(size=(people, 192)))
    noisy = unit(centres[np.arange(utterances) % people] + 0.55 * unit(random.normal(size=(utterances, 192))))
    made = [
        Utterance(n * SECONDS, (n + 1) * SECONDS, n % people, SECONDS, vector.astype("<f2").tobytes())
        for n, vector in enumerate(noisy)
    ]
    return [
        WindowVoices(first // 10, channel, made[first : first + 10]) for first in range(0, utterances, 10)
    ]


def people_of(voice, people):
    return {round(start / SECONDS) % people for start, _ in voice.spans}


@pytest.mark.parametrize("people", [1, 2, 7, 30])
def test_each_person_is_one_voice(people):
    voices = voices_of_recording(recording(people, 10 * people), 1, 100)
    assert sorted(sorted(people_of(voice, people)) for voice in voices) == [[n] for n in range(people)]


@pytest.mark.parametrize(("asked", "found"), [(2, 2), (3, 3), (5, 3)])
def test_a_count_merges_voices_but_splits_nobody(asked, found):
    voices = voices_of_recording(recording(3, 60), asked, asked)
    assert (len(voices), sum(len(people_of(voice, 3)) for voice in voices)) == (found, 3)


def test_channels_are_never_merged():
    voices = voices_of_recording(recording(1, 10, channel=0) + recording(1, 10, channel=1), 1, 1)
    assert [voice.channel for voice in voices] == [0, 1]


def test_no_matrix_of_all_the_utterances_is_made(monkeypatch):
    monkeypatch.setattr(clustering, "BLOCK", 100)
    windows = recording(4, utterances := 2000)
    tracemalloc.start()
    voices = voices_of_recording(windows, 1, 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(voices) == 4 and peak < utterances**2 * 4 / 2


def test_a_few_utterances_that_each_hold_two_voices_make_no_third():
    windows = recording(2, 400)
    pairs = [[np.frombuffer(u.embedding, "<f2") for u in window.utterances[:2]] for window in windows[:6]]
    mixed = [Utterance(0, SECONDS, 0, SECONDS, unit(a + b).astype("<f2").tobytes()) for a, b in pairs]
    assert len(voices_of_recording([*windows, WindowVoices(40, None, mixed)], 1, 100)) == 2


def with_group(windows, likeness, count):
    """Add a window whose utterances lie close together, at this cosine from the first person."""
    random, first = np.random.default_rng(9), unit(np.random.default_rng(0).normal(size=(1, 192)))[0]
    centre = likeness * first + (1 - likeness**2) ** 0.5 * unit(random.normal(size=192))
    noisy = unit(centre + 0.55 * unit(random.normal(size=(count, 192))))
    start = windows[-1].utterances[-1].end
    made = [
        Utterance(start + n * SECONDS, start + (n + 1) * SECONDS, 0, SECONDS, vector.astype("<f2").tobytes())
        for n, vector in enumerate(noisy)
    ]
    return [*windows, WindowVoices(len(windows), None, made)]


@pytest.mark.parametrize("times", [1, 4, 20])
@pytest.mark.parametrize(("likeness", "count", "found"), [(0.75, 8, 2), (0.3, 2, 3), (0.75, 80, 3)])
def test_a_small_group_is_a_person_only_if_it_is_unlike_the_others_however_long_the_recording(
    times, likeness, count, found
):
    assert len(voices_of_recording(with_group(recording(2, 160), likeness, count) * times, 1, 100)) == found


@pytest.mark.parametrize(
    ("said", "found"),
    [
        ("", 2),
        ("Oh. No. Okay.", 2),
        ("Mm-hm. Mm-hm. Uh-huh.", 2),
        ("I am the guest.", 3),
        ("Yes, Tuesday.", 3),
    ],
)
def test_a_sound_without_words_is_no_person(said, found):
    windows = with_group(recording(2, 20), 0.1, 2)
    texts = ["This is what I say."] * 20 + [said] * 2
    heard = [phrases(text, start=n * SECONDS)[0] for n, text in enumerate(texts) if text]
    assert len(with_phrases(windows, heard, 1, 100)) == found
