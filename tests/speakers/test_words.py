from hypothesis import given
from hypothesis import strategies as st

from stenopool.options import JobOptions
from stenopool.pipeline.results import Phrase, TimedWord
from stenopool_worker.speakers.labels import SpeakerLabels
from stenopool_worker.speakers.recording import Voice


def phrase(text, start=0.0, channel=None):
    words = [
        TimedWord(f" {w}", [n], start + n * 0.3, start + (n + 1) * 0.3, 0.9)
        for n, w in enumerate(text.split())
    ]
    return Phrase(words, "en", -0.1, 0.0, 1.0, 0.0, channel=channel)


def labelled(phrases, voices, **options):
    labels = SpeakerLabels(voices, phrases, JobOptions(**{"speakers": "auto"} | options))
    parts = (entry for each in phrases for entry in labels(each))
    return [f"{name}:{''.join(word.text for word in part.words)}" for part, name in parts], labels


def voice(*spans, channel=None, name=None):
    return Voice(channel, spans=list(spans), known_name=name)


def test_a_listeners_yeah_does_not_cut_a_sentence():
    said = "and then we went down to the harbour to see the boats."
    parts, labels = labelled([phrase(said)], [voice((0, 1.5), (1.9, 3.6)), voice((1.45, 1.95))])
    assert parts == [f"A: {said}"] and [speaker.name for speaker in labels.speakers] == ["A"]


def test_a_change_moves_to_the_clauses_end_when_the_times_are_a_little_off():
    parts, _ = labelled(
        [phrase("how are you today, very well thank you")], [voice((0, 1.4)), voice((1.4, 2.4))]
    )
    assert parts == ["A: how are you today,", "B: very well thank you"]


def test_letters_go_by_the_first_word_and_pass_over_the_known_names():
    phrases = [phrase("One.", 0), phrase("Two.", 5), phrase("Three.", 10)]
    voices = [voice((10, 11)), voice((5, 6), name="A"), voice((0, 1))]
    parts, _ = labelled(phrases, voices, known_speakers={"A": "s3://b/a.wav"})
    assert parts == ["B: One.", "A: Two.", "C: Three."]


def test_a_second_voice_on_a_named_channel_gets_a_number():
    phrases = [phrase("One.", 0, 0), phrase("Two.", 0, 1), phrase("Three.", 10, 0)]
    voices = [voice((0, 1), channel=0), voice((10, 11), channel=0)]
    parts, _ = labelled(phrases, voices, channels="separate", channel_names=["agent", "caller"])
    assert parts == ["agent: One.", "caller: Two.", "agent 2: Three."]


def test_a_shortfall_is_a_warning():
    (warning,) = labelled([phrase("Alone.")], [voice((0, 1))], speakers=2)[1].warnings
    assert (warning.code, "2 speakers, but only 1" in warning.message) == ("fewer_speakers", True)


SPANS = st.lists(
    st.tuples(st.floats(0, 30), st.floats(0.1, 4)).map(lambda s: (s[0], s[0] + s[1])), max_size=6
)


@given(
    st.lists(SPANS, max_size=4), st.lists(st.sampled_from(["so", "well,", "yes."]), min_size=1, max_size=40)
)
def test_every_word_is_kept_in_order_wherever_the_voices_are(spans, words):
    phrases = [phrase(" ".join(words), start) for start in (0, 15, 60)]
    parts, labels = labelled(phrases, [voice(*own) for own in spans])
    assert [word for part in parts for word in part.split()[1:]] == words * 3
    assert {part.partition(":")[0] for part in parts} == {speaker.name for speaker in labels.speakers}
