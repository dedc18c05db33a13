"""This module turns prompts into Whisper's tokens, and its tokens into words and timestamps."""

import codecs
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import tokenizers
from faster_whisper.tokenizer import Tokenizer

from stenopool.errors import StenopoolError
from stenopool.models.languages import NAMES
from stenopool.options import MAX_PROMPT_TOKENS, Decoding

SECONDS_PER_STEP = 0.02

# Byte-level BPE spells a visible byte as itself, and the other bytes, in order, from U+0100 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
_BYTES = {chr(byte): byte for byte in _VISIBLE} | {chr(256 + n): byte for n, byte in enumerate(_HIDDEN)}

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han, with their punctuation.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff65\U00020000-\U0003ffff]"
)
_UNWANTED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]")
_OPENING = "([{¿¡«“„‘「『（《〈【$£#"


@dataclass(frozen=True)
class TokenizedWord:
    text: str
    tokens: list[int]
    spoken: int  # How many of the tokens come before its closing punctuation.


@dataclass(frozen=True)
class TimestampedSpan:
    """This is the text between two timestamp tokens. `end` is None if Whisper stopped before the second."""

    start: float
    end: float | None
    tokens: list[int]


class WhisperTokenizer:
    """This wraps a model's tokenizer. Special ids differ between models, so all are read from it."""

    def __init__(self, folder: Path, multilingual: bool) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._multilingual = multilingual
        self._end_of_text = self._id("endoftext")
        self._first_timestamp = self._id("notimestamps") + 1
        self._non_speech = list(Tokenizer(self._tokenizer, multilingual=False).non_speech_tokens)
        known = frozenset(code for code in NAMES if self._tokenizer.token_to_id(f"<|{code}|>"))
        self.languages = known if multilingual else frozenset({"en"})

    def encode(self, text: str) -> list[int]:
        """Return the tokens of a user's text, which stays text even where it spells a special token."""
        parts = re.split(r"(?<=<)(?=\|)", " " + text) if text else []
        return [
            token for part in parts for token in self._tokenizer.encode(part, add_special_tokens=False).ids
        ]

    def start(self, language: str, task: str, *, timestamps: bool) -> list[int]:
        names = ["startoftranscript", *([language, task] if self._multilingual else [])]
        return [self._id(name) for name in names + ([] if timestamps else ["notimestamps"])]

    def prompt(self, hint: str, context: list[int]) -> list[int]:
        """Return the user's whole hint, followed by as much of the latest context as fits."""
        tokens = self.encode(hint)
        if (room := MAX_PROMPT_TOKENS - len(tokens)) > 0:
            tokens += context[-room:]
        return [self._id("startofprev"), *tokens] if tokens else []

    def suppressed(self, decoding: Decoding) -> list[int]:
        special = range(self._id("startoftranscript"), self._first_timestamp - 1)
        return [
            *special,
            *decoding.suppress_tokens,
            *(self._non_speech if decoding.suppress_non_speech else []),
        ]

    def text_tokens(self, tokens: Sequence[int]) -> list[int]:
        """Return the tokens without the prompt, the timestamps and other special tokens."""
        start = self._id("startoftranscript")
        output = tokens[tokens.index(start) :] if start in tokens else tokens
        return [token for token in output if token < self._end_of_text]

    def text(self, tokens: Sequence[int]) -> str:
        return b"".join(map(self._bytes, self.text_tokens(tokens))).decode(errors="ignore")

    def timestamped_spans(self, tokens: Sequence[int]) -> list[TimestampedSpan]:
        spans, start = [], 0.0
        text: list[int] = []
        for token in tokens:
            if token >= self._first_timestamp:
                time = round((token - self._first_timestamp) * SECONDS_PER_STEP, 2)
                spans.append(TimestampedSpan(start, time, text))
                start, text = time, []
            elif token < self._end_of_text:
                text.append(token)
        return [span for span in [*spans, TimestampedSpan(start, None, text)] if span.tokens]

    def stopped_early(self, tokens: Sequence[int]) -> bool:
        """Say whether Whisper opened a span and stopped, as it does to have the rest transcribed again."""
        return len(tokens) > 1 and min(tokens[-2:]) >= self._first_timestamp

    def words(self, tokens: Sequence[int]) -> list[TokenizedWord]:
        """Group the tokens into words. Every token lands in one, unless together they spell nothing."""
        words: list[TokenizedWord] = []
        for text, group in self._characters(tokens):
            spoken = len(group) if _has_letters(text) else 0
            if words and not _starts_word(words[-1].text, text):
                last = words.pop()
                spoken = len(last.tokens) + spoken if spoken else last.spoken
                text, group = last.text + text, last.tokens + group
            words.append(TokenizedWord(text, group, spoken))
        return _with_marks_attached(words)

    def _characters(self, tokens: Sequence[int]) -> Iterator[tuple[str, list[int]]]:
        """Yield the shortest runs of tokens that end between characters, each with its text."""
        decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        text, group = "", []
        for position, token in enumerate(tokens, start=1):
            text += decoder.decode(self._bytes(token))
            group.append(token)
            if not decoder.getstate()[0] or position == len(tokens):
                yield re.sub(r"\s", " ", _UNWANTED.sub("", text)), group
                text, group = "", []

    def _bytes(self, token: int) -> bytes:
        return bytes(_BYTES[character] for character in self._tokenizer.id_to_token(token) or "")

    def _id(self, name: str) -> int:
        return token_id(self._tokenizer, f"<|{name}|>")


def token_id(tokenizer: tokenizers.Tokenizer, token: str) -> int:
    if (found := tokenizer.token_to_id(token)) is None:
        raise StenopoolError("invalid_model", f"The model's tokenizer has no {token}.", "model")
    return found


def _has_letters(text: str) -> bool:
    return any(unicodedata.category(character)[0] in "LNM" for character in text)


def _starts_word(before: str, text: str) -> bool:
    if not text or not before.strip():
        return False
    if text[0] == " " or (text[0] in _OPENING and _UNSPACED.match(before[-1])):
        return True
    return text[0].isalnum() and _has_letters(before) and bool(_UNSPACED.search(before[-1] + text[0]))


def _with_marks_attached(words: list[TokenizedWord]) -> list[TokenizedWord]:
    """Join each mark that stands alone, as French sets them, to the word that it belongs to."""
    attached: list[TokenizedWord] = []
    for word in words:
        last = attached[-1] if attached else None
        closes = not word.spoken and not word.text.lstrip().startswith(tuple(_OPENING))
        if last and (closes or not last.spoken):
            spoken = len(last.tokens) + word.spoken if word.spoken else last.spoken
            attached[-1] = TokenizedWord(last.text + word.text, last.tokens + word.tokens, spoken)
        else:
            attached.append(word)
    return [
        TokenizedWord(word.text.rstrip(), word.tokens, word.spoken) for word in attached if word.text.strip()
    ]
