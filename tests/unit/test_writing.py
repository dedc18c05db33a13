"""The text reads alike from every engine. A bar in a case is a pause of 0.7 s, or the end of a segment."""

import re

import numpy as np
import pytest

from rig.replies import text_of
from stenopool.formats import FORMATS, Style
from stenopool.options import parse_options
from stenopool.pipeline.results import TimedWord
from stenopool.pipeline.window import Window, samples
from stenopool.segments import joined_text
from stenopool.text.numbers import with_digits
from stenopool.text.spelling import Spelling
from stenopool.text.stitch import Stitcher, segment_of
from stenopool.transcript import Transcript
from stenopool_worker.engines.interface import EngineResult, TranscriptionRequest, WindowAudio
from stenopool_worker.recognition.recognizer import recognize
from stenopool_worker.redaction.redactor import Redactor

WORD_SECONDS = 0.25


class WrittenEngine:
    inference_batch_size = 1

    def __init__(self, words, warning_codes):
        self._result = EngineResult([words], warning_codes=list(warning_codes))

    def transcribe(self, requests):
        return [self._result for _ in requests]


def recognized(text, language, options, warning_codes=()):
    """Return a window and its result, where a model wrote this text. Each Chinese character is a word."""
    words, time = [], 0.0
    for word in re.findall(r" ?[\u3040-\u9fff]| [^ ]+", " " + text):
        if word != " |":
            words.append(TimedWord(word, [7], time, time + WORD_SECONDS, 0.9))
        time += 0.7 if word == " |" else WORD_SECONDS
    window = Window(0, samples(time + 0.4), [(0, samples(time))])
    audio = WindowAudio(np.zeros(window.length, np.float32), window.speech)
    request = TranscriptionRequest(audio, options, language)
    return window, recognize(WrittenEngine(words, warning_codes), [request])[0]


def stitched(text, language, options):
    stitcher, spelling = Stitcher(), Spelling(options.spelling) if options.spelling else None
    final, _ = stitcher.add(*recognized(text, language, options), options, spelling)
    return final + stitcher.finish(options, spelling)


def segments(text, spoken="en", **given):
    options = parse_options(given)
    return [segment_of(n, phrase, options) for n, phrase in enumerate(stitched(text, spoken, options), 1)]


def written(text, spoken="en", **given):
    return " | ".join(segment.text for segment in segments(text, spoken, **given))


@pytest.mark.parametrize(
    ("language", "heard", "wanted"),
    [
        ("en", "Um, so it uh hurts. Uh, um, yes.", "So it hurts. | Yes."),
        ("en", "Well, um, I went to the, uh, shop and, um.", "Well, I went to the shop and."),
        ("en", "Good. Um. Is it red, uh? Yes.", "Good. | Is it red? | Yes."),
        ("en", "I I I think the, the pain is in a in a leg.", "I think the pain is in a leg."),
        ("en", "It it uh it hurts, and you you know th- that.", "It hurts, and you know that."),
        ("de", "Ähm, ich ich komme äh um acht.", "Ich komme um acht."),
        ("fr", "Euh, je je viens.", "Je viens."),
        ("es", "Eh, yo yo voy, ¿eh?", "Yo voy, ¿eh?"),
    ],
)
def test_fillers_and_stutters_are_left_out(language, heard, wanted):
    assert written(heard, language) == wanted


@pytest.mark.parametrize(
    ("language", "heard"),
    [
        ("en", "No, no, he had had a very very bad day, and knew that that was so."),
        ("en", "I told you you could log in in time, on and on and on, I do, I do."),
        ("en", "Mm-hm, uh-huh, uh huh, uh-uh, uh oh, the ER found 5 mm."),
        ("en", "It is five five, then 4 4 4, spelled H A W A I I or a a r o n."),
        ("en", "One of two came first, a hundred at most, in a twenty second delay."),
        ("en", "It took fifteen twenty minutes, or two or three hundred, in the nineteen eighties."),
        ("en", "We saw Ocean's Eleven, and at one point five people left."),
        ("de", "Er fragt um Rat, wie die die das wissen, ein Mann und acht Kinder."),
        ("fr", "Nous nous levons à un pour cent."),
        ("es", "Mil gracias a un hombre."),
        ("pt", "Um homem e um cão."),
        ("sv", "Um uh I I twenty five."),
        ("ja", "項目と機会"),
    ],
)
def test_words_that_mean_something_stay(language, heard):
    assert written(heard, language) == heard


@pytest.mark.parametrize(
    ("language", "heard", "wanted"),
    [
        ("en", "Twenty five of thirty-nine came, five to ten each.", "25 of 39 came, 5 to 10 each."),
        ("en", "In nineteen eighty four, eighteen oh three, twenty twenty.", "In 1984, 1803, 2020."),
        ("en", "It is one hundred and uh thirty five dollars.", "It is $135."),
        ("en", "Five dollars and five cents, or two million euros.", "$5.05, or €2 million."),
        ("en", "One hundred percent of three point oh five, five percent.", "100% of 3.05, 5%."),
        ("en", "Come at eight fifteen, nine oh five AM or five PM.", "Come at 8:15, 9:05 AM or 5 PM."),
        ("en", "The twenty ninth, or the third of May.", "The 29th, or the 3rd of May."),
        ("en", "Dial oh two oh double seven triple four five five.", "Dial 0207744455."),
        ("en", "Thirteen thousand in two thousand and five.", "13,000 in 2005."),
        ("de", "Es sind fünfundzwanzig oder drei Komma fünf.", "Es sind 25 oder 3,5."),
        ("es", "Son veinticinco por ciento, cuatro cuatro tres nueve.", "Son 25 por ciento, 4439."),
        ("fr", "Il a quatre-vingt-dix ans.", "Il a 90 ans."),
    ],
)
def test_numbers_are_written_as_people_write_them(language, heard, wanted):
    assert written(heard, language) == wanted


def test_a_word_has_the_times_of_all_that_it_stands_for():
    (segment,) = segments("Um the the twenty five uh came")
    times = [(word.word, word.start, word.end) for word in segment.words]
    assert times == [("The", 0.25, 0.75), (" 25", 0.75, 1.25), (" came", 1.5, 1.75)]


@pytest.mark.parametrize("given", [{"verbatim": True}, {"grammar": "root ::= [a-zA-Z ]+"}])
def test_verbatim_and_a_grammar_keep_what_the_model_wrote(given):
    assert written("Um I I am twenty five", **given) == "Um I I am twenty five"


def test_a_translation_follows_the_rules_of_english():
    assert written("Um I am twenty five", "de", task="translate") == "I am 25"


@pytest.mark.parametrize("given", [{"suppress_regex": "[0-9]"}, {"suppress_tokens": [17]}])
def test_suppressed_digits_are_not_written(given):
    assert written("Um twenty five", decoding=given) == "Twenty five"


@pytest.mark.parametrize("rule", [{"twenty five": "twenty-five"}, {"25": "twenty-five"}])
def test_a_spelling_rule_finds_a_number_in_either_form_and_has_the_last_word(rule):
    assert written("Take twenty five of forty", spelling=rule) == "Take twenty-five of 40"


def test_a_window_of_fillers_has_no_text_and_no_warning():
    _, result = recognized("Um, uh, uh, uh, uh, uh, um, uh, um.", "en", parse_options({}), ["low_confidence"])
    assert (result.phrases, result.warnings) == ([], [])


def redacted(text, terms=(), spoken="en", **given):
    options = parse_options({"redact_terms": list(terms), **given})
    heard = stitched(text, spoken, options)
    redactor = Redactor(heard, options, terms, None)
    final = [segment_of(1, with_digits(redactor(phrase), options), options) for phrase in heard]
    return joined_text(final), [(span.start, span.end) for span in redactor.spans]


@pytest.mark.parametrize("term", ["Area 51", "area fifty one"])
def test_a_term_is_redacted_whichever_way_its_number_is_typed(term):
    found = redacted("Forty two saw area uh fifty one today", [term])
    assert found == ("42 saw [REDACTED] today", [(0.75, 1.75)])


def test_the_stutter_of_a_secret_is_silenced_with_it():
    assert redacted("Ask Lo- Lovelace now", ["Lovelace"]) == ("Ask [REDACTED] now", [(0.25, 0.75)])
    assert redacted("PIN six- sixty uh one one two", redact="number") == ("PIN [NUMBER]", [(0.25, 1.75)])


@pytest.mark.parametrize(
    ("spoken", "given", "wanted"),
    [
        ("zh", {}, "这个项目的头发显著发展"),
        ("zh", {"language": "zh-CN", "verbatim": True}, "这个项目的头发显著发展"),
        ("zh", {"language": "zh-TW"}, "這個項目的頭髮顯著發展"),
        ("yue", {}, "這個项目的头发显著發展"),
    ],
)
def test_chinese_is_in_one_script_with_phrases_converted_across_words(spoken, given, wanted):
    assert written("這個项目的头发显著發展", spoken, **given) == wanted


def test_terms_and_rules_find_chinese_in_the_other_script():
    assert redacted("这个项目很好", ["項目"], "zh")[0] == "这个[REDACTED]很好"
    assert redacted("我很了解他", ["瞭解"], "zh")[0] == "我很[REDACTED]他"
    assert written("这个项目", "zh", chinese_script="traditional", spelling={"项目": "專案"}) == "這個專案"


def test_a_rule_tells_two_japanese_characters_apart():
    assert written("机と機", "ja", spelling={"机": "デスク"}) == "デスクと機"


INNER_STOPS = [
    ("de", "Wir treffen uns am 3. Oktober bzw. Ende des 2. Monats in Berlin."),
    ("es", "Ayer por la tarde habló el Sr. J. Pérez con la Sra. Díaz en Madrid."),
    ("en", "The way to Mr. Smith and Prof. Jones is approx. 5 miles from here."),
    ("fr", "Nous avons parlé hier avec M. Dupont de la nouvelle maison."),
]


@pytest.mark.parametrize(("language", "sentence"), INNER_STOPS)
def test_no_segment_ends_at_an_inner_full_stop(language, sentence):
    assert written(f"{sentence} {sentence}", language) == f"{sentence} | {sentence}"


@pytest.mark.parametrize(("language", "sentence"), INNER_STOPS)
@pytest.mark.parametrize("width", range(24, 44, 3))
def test_no_cue_ends_at_an_inner_full_stop(language, sentence, width):
    talk = segments(sentence, language)
    style = Style(line_width=width, max_lines=1)
    srt = text_of(FORMATS["srt"].content(Transcript(sentence, language, 9, talk, []), style))
    *others, last = [cue.split("\n")[-1] for cue in srt.strip().split("\n\n")]
    assert others and last.endswith(".") and not any(text.endswith(".") for text in others)


def test_a_pause_shows_that_a_doubtful_stop_ends_a_sentence():
    assert written("It is plan B. | Then we go. I stay.") == "It is plan B. | Then we go. | I stay."


@pytest.mark.parametrize(
    ("last", "probability", "silence", "wanted"),
    [
        (" water.", 0.3, 0, " above the"),
        (" water.", 0.9, 0, " above the water."),
        (" water.", 0.3, 0.3, " above the water."),
    ],
)
def test_only_an_unsure_word_at_a_cut_is_dropped(last, probability, silence, wanted):
    heard = [(" above", 0.9), (" the", 0.9), (last, probability)]
    words = [TimedWord(text, [7], n / 4, (n + 1) / 4, sure) for n, (text, sure) in enumerate(heard)]
    audio = WindowAudio(np.zeros(samples(0.75 + silence), np.float32), [(0, samples(0.75))])
    (result,) = recognize(WrittenEngine(words, []), [TranscriptionRequest(audio, parse_options({}), "en")])
    assert "".join(word.text for word in result.phrases[0].words) == wanted
