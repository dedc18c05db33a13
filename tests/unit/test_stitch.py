from itertools import pairwise

from hypothesis import example, given
from hypothesis import strategies as st

from stenopool.options import JobOptions
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.pipeline.window import Window, samples
from stenopool.text.stitch import Stitcher, segment_of

OVERLAP = 5


def heard(words, start, end, phrase_length=7):
    """What an engine reads between these seconds, of words given as (text, start, end)."""
    timed = [
        TimedWord(f" {text}", [1], a - start, b - start, 0.9)
        for text, a, b in words
        if start <= a and b <= end
    ]
    groups = [timed[first : first + phrase_length] for first in range(0, len(timed), phrase_length)]
    return WindowResult([Phrase(group, "en", -0.1, 0.0, 1.0, 0.0) for group in groups])


def stitched(entries, **options):
    stitch, chosen = Stitcher(), JobOptions(**options)
    phrases = [phrase for window, result in entries for phrase in stitch.add(window, result, chosen)[0]]
    return [
        segment_of(n, phrase, chosen) for n, phrase in enumerate(phrases + stitch.finish(chosen), start=1)
    ]


def overlapping(words, misheard=lambda words, start, end: words):
    """Windows of 20 s over speech that has no pause."""
    for start in range(0, int(words[-1][2]) + 1, 20 - OVERLAP):
        overlap, next_start = samples(OVERLAP if start else 0), samples(start + 20 - OVERLAP)
        window = Window(samples(start), samples(start + 20), [], overlap=overlap, next_start=next_start)
        yield window, heard(misheard(words, start, start + 20), start, start + 20)


def spoken(texts, seconds):
    return [(text, n * seconds, (n + 1) * seconds) for n, text in enumerate(texts)]


# So few different words that runs repeat inside an overlap, as in counting or in "no, no, no".
TEXTS = st.lists(st.sampled_from(["no", "the", "one", "two", "harbour"]), min_size=60, max_size=200)


@given(TEXTS, st.floats(0.2, 0.7), st.sampled_from(["word", "none"]))
@example(["no"] * 200, 0.25, "word")
def test_overlapping_windows_say_each_word_once(texts, seconds, timestamps):
    segments = stitched(overlapping(spoken(texts, seconds)), timestamps=timestamps, verbatim=True)
    assert " ".join(segment.text for segment in segments).split() == texts
    assert [segment.id for segment in segments] == list(range(1, len(segments) + 1))
    assert all(a.start <= a.end <= b.start for a, b in pairwise(segments))


def test_a_number_that_two_windows_share_is_written_whole():
    words = spoken(["four", "five", "five", "nine", "one", "eight", "three"] * 3, 1)
    first = Window(0, samples(20), [], next_start=samples(20 - OVERLAP))
    second = Window(first.next_start, samples(30), [], overlap=samples(OVERLAP), next_start=samples(30))
    entries = [(first, heard(words, 0, 20, 99)), (second, heard(words, 20 - OVERLAP, 30, 99))]
    assert [segment.text for segment in stitched(entries)] == ["4559183" * 3]


@given(st.floats(0.2, 0.7))
def test_words_misheard_at_a_windows_edge_give_way(seconds):
    def at_edges(words, start, end):
        return [("uh" if 0 < start > a - 0.8 or b > end - 0.8 else text, a, b) for text, a, b in words]

    texts = [f"word{number}" for number in range(150)]
    segments = stitched(overlapping(spoken(texts, seconds), at_edges))
    assert " ".join(segment.text for segment in segments).split() == texts


def test_a_window_that_heard_nothing_takes_no_words_from_its_neighbour():
    words = spoken([f"word{number}" for number in range(40)], 0.5)
    (first, result), (second, _) = overlapping(words)
    assert sum(len(s.words) for s in stitched([(first, result), (second, WindowResult())])) == 40


def test_channels_interleave_by_time():
    left = Window(0, samples(20), [], channel=0, next_start=samples(4))
    right = Window(samples(4), samples(9), [], channel=1, next_start=samples(30))
    entries = [
        (left, heard([("Hello?", 1, 2), ("Good.", 10, 11)], 0, 20, 1)),
        (right, heard([("Hi.", 5, 6)], 4, 9)),
    ]
    assert [(s.channel, s.text) for s in stitched(entries)] == [(0, "Hello?"), (1, "Hi."), (0, "Good.")]
