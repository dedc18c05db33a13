import json
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stenopool.formats.text import normalized
from stenopool.models.languages import language_code
from stenopool.options import JobOptions
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.pipeline.window import Window, samples
from stenopool.text.stitch import Stitcher
from stenopool_worker.engines.whisper.tokenizer import WhisperTokenizer


@pytest.fixture(scope="module")
def tokenizer(base):
    return WhisperTokenizer(base, multilingual=True)


@pytest.fixture(scope="module")
def cases(shared):
    return json.loads((shared / "token-cases.json").read_bytes())


def test_known_timestamp_tokens_become_spans(tokenizer, cases):
    for case in cases["timestamp_tokens_to_spans"]:
        spans = [
            [span.start, span.end, tokenizer.text(span.tokens)]
            for span in tokenizer.timestamped_spans(case["ids"])
        ]
        assert spans == case["spans"]


def test_known_texts_and_words(tokenizer, cases):
    assert tokenizer.text(cases["prompt_is_not_output"]["ids"]) == cases["prompt_is_not_output"]["text"]
    assert [w.text for w in tokenizer.words(cases["tokens_to_words"]["ids"])] == cases["tokens_to_words"][
        "words"
    ]
    assert "".join(w.text for w in tokenizer.words(cases["split_utf8"]["ids"])) == cases["split_utf8"]["text"]


def test_known_start_sequences(tokenizer, cases):
    for case in cases["start_sequence"]:
        assert tokenizer.start(language_code(case["language"]), case["task"], timestamps=False) == case["ids"]


def test_known_normalisations(cases):
    for name in ("basic", "basic_without_diacritics"):
        assert normalized(cases["normalize"]["text"], name) == cases["normalize"][name]


def test_known_overlaps_merge(cases):
    """The cases have no times, so each window lies wholly in the overlap and the tokens alone decide."""
    options = JobOptions(timestamps="none")

    def merged(left, right):
        stitch = Stitcher()
        for start, tokens in enumerate([left, right]):
            timed = [TimedWord(f" {token}", [token], 0.9 * start, 0.9 * start + 0.1, 1) for token in tokens]
            phrase = Phrase(timed, "en", 0, 0, 1, 0)
            stitch.add(
                Window(start, samples(2), [], overlap=start * samples(1)), WindowResult([phrase]), options
            )
        return [token for phrase in stitch.finish(options) for word in phrase.words for token in word.tokens]

    for case in cases["overlap_merge"]:
        assert reduce(merged, case["parts"]) == case["merged"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Il dit : « Bonjour ! »", [" Il", " dit :", " « Bonjour ! »"]),
        ("¿Qué? (It's $3.50)", [" ¿Qué?", " (It's", " $3.50)"]),
        ("नमस्ते दुनिया।", [" नमस्ते", " दुनिया।"]),
    ],
)
def test_punctuation_stays_with_its_word(tokenizer, text, words):
    assert [word.text for word in tokenizer.words(tokenizer.encode(text))] == words


def test_chinese_and_japanese_have_words_and_no_spaces(tokenizer):
    text = "今天天气很好，我们去公园。「ありがとう」と言った。"
    words = [word.text for word in tokenizer.words(tokenizer.encode(text))]
    assert "".join(words).strip() == text
    assert len(words) > 6 and not any(word[0] in "，。」" for word in words)


@given(st.lists(st.integers(0, 255) | st.integers(0, 50_256), max_size=20))
def test_any_tokens_give_whole_characters(tokenizer, tokens):
    words = tokenizer.words(tokens)
    assert all(word.text.strip() and "\ufffd" not in word.text and "\0" not in word.text for word in words)
    spells_letters = any(map(str.isalnum, tokenizer.text(tokens)))
    assert [token for word in words for token in word.tokens] == (tokens if words or spells_letters else [])


def test_a_prompt_that_spells_a_special_token_stays_text(tokenizer):
    assert tokenizer.text(tokenizer.encode("<|endoftext|><|de|>")) == " <|endoftext|><|de|>"
