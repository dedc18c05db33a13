from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from stenopool.pipeline.block import ChannelCursor
from stenopool.pipeline.window import MAX_LENGTH, samples
from stenopool_worker.audio.windows import MAX_PAUSE, OVERLAP, PADDING, cut_windows

PAUSES = st.integers(samples(0.1), samples(1)) | st.integers(samples(1), samples(40))
LENGTHS = st.integers(512, samples(8)) | st.integers(samples(20), samples(70))


@st.composite
def recordings(draw):
    edges = list(
        accumulate(n for pair in draw(st.lists(st.tuples(PAUSES, LENGTHS), max_size=15)) for n in pair)
    )
    return list(zip(edges[::2], edges[1::2], strict=True)), max(edges, default=0) + draw(
        st.integers(0, 20_000)
    )


def whole(speech, length, short_windows=False):
    return cut_windows(speech, ChannelCursor(), length, last=True, short_windows=short_windows)[0]


@given(recordings(), st.booleans())
def test_windows_hold_all_the_speech_and_fit_the_model(recording, short_windows):
    speech, length = recording
    windows = whole(speech, length, short_windows)
    assert all(0 <= w.start < w.end <= min(length, w.start + MAX_LENGTH) and w.speech for w in windows)
    assert all(
        b.overlap == max(a.end - b.start, 0) in (0, OVERLAP) and a.end < b.end for a, b in pairwise(windows)
    )
    heard = sum(max(end - max(start, w.overlap), 0) for w in windows for start, end in w.speech)
    assert heard == sum(end - start for start, end in speech)
    assert all(later - end <= MAX_PAUSE for w in windows for (_, end), (later, _) in pairwise(w.speech))


@given(recordings())
def test_a_cut_inside_speech_always_has_an_overlap(recording):
    speech, length = recording
    for window, following in pairwise(whole(speech, length)):
        if any(start < window.end < end for start, end in speech):
            assert following.overlap and window.cuts_speech and following.cuts_speech


@given(recordings(), st.integers(samples(10), samples(200)))
def test_cutting_block_by_block_gives_the_same_windows(recording, block):
    speech, length = recording
    windows, cursor = [], ChannelCursor()
    for known in [*range(block, length, block), length]:
        so_far = [(start, min(end, known)) for start, end in speech if start < known]
        new, cursor = cut_windows(so_far, cursor, known, last=known == length)
        windows += new
    assert windows == whole(speech, length)


def test_a_clear_pause_is_preferred_to_a_slightly_fuller_window():
    speech = [(samples(a), samples(b)) for a, b in [(1, 25), (26, 28), (28.1, 40)]]
    first, second = whole(speech, samples(41))
    assert (first.start, first.end, second.start) == (samples(1) - PADDING, samples(25.4), samples(25.6))
