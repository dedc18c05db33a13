"""This module turns prompts into Whisper's tokens, and its tokens into words and timestamps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import tokenizers
from faster_whisper.tokenizer import Tokenizer

from stenopool.errors import StenopoolError
from stenopool.models.languages import NAMES
from stenopool.models.prompts import encode_prompt
from stenopool.options import MAX_PROMPT_TOKENS, Decoding
from stenopool_worker.engines.token_table import TokenTable
from stenopool_worker.engines.words import TokenizedWord, group_into_words

SECONDS_PER_STEP = 0.02

# Byte-level BPE spells a visible byte as itself, and the other bytes, in order, from U+0100 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
_BYTES = {chr(byte): byte for byte in _VISIBLE} | {chr(256 + n): byte for n, byte in enumerate(_HIDDEN)}


@dataclass(frozen=True)
class TimestampedSpan:
    """A span is the text between two timestamp tokens. `end` is None if the second token never came."""

    start: float
    end: float | None
    tokens: list[int]


class WhisperTokenizer:
    """The ids of special tokens differ between models, so this wrapper reads them all from the tokenizer."""

    def __init__(self, folder: Path, multilingual: bool) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._multilingual, self._bytes = multilingual, cache(self._spelling)
        self.end_of_text = self.special("endoftext")
        self.start_of_text = self.special("startoftranscript")
        self.first_timestamp = self.special("notimestamps") + 1
        self.no_speech = self.first_timestamp - 2  # This token's name varies, but not its place.
        self.blanks = [token_id(self._tokenizer, "Ġ"), self.end_of_text]
        self._non_speech = list(Tokenizer(self._tokenizer, multilingual=False).non_speech_tokens)
        known = frozenset(code for code in NAMES if self._tokenizer.token_to_id(f"<|{code}|>"))
        self.languages = known if multilingual else frozenset({"en"})

    def encode(self, text: str) -> list[int]:
        return encode_prompt(self._tokenizer, text)

    def start(self, language: str, task: str, *, timestamps: bool) -> list[int]:
        names = ["startoftranscript", *([language, task] if self._multilingual else [])]
        return [self.special(name) for name in names + ([] if timestamps else ["notimestamps"])]

    def prompt(self, hint: str, context: list[int]) -> list[int]:
        """Return the user's whole hint, followed by as much of the latest context as fits."""
        tokens = self.encode(hint)
        if (room := MAX_PROMPT_TOKENS - len(tokens)) > 0:
            tokens += context[-room:]
        return [self.special("startofprev"), *tokens] if tokens else []

    def suppressed(self, decoding: Decoding) -> list[int]:
        special = range(self.start_of_text, self.first_timestamp - 1)
        return [
            *special,
            *decoding.suppress_tokens,
            *(self._non_speech if decoding.suppress_non_speech else []),
            *(self.table.matching(decoding.suppress_regex) if decoding.suppress_regex else []),
        ]

    def text_tokens(self, tokens: Sequence[int]) -> list[int]:
        """Return the tokens without the prompt, the timestamps and other special tokens."""
        start = self.start_of_text
        output = tokens[tokens.index(start) :] if start in tokens else tokens
        return [token for token in output if token < self.end_of_text]

    def text(self, tokens: Sequence[int]) -> str:
        return b"".join(map(self._bytes, self.text_tokens(tokens))).decode(errors="ignore")

    def timestamped_spans(self, tokens: Sequence[int]) -> list[TimestampedSpan]:
        spans, start = [], 0.0
        text: list[int] = []
        for token in tokens:
            if token >= self.first_timestamp:
                time = round((token - self.first_timestamp) * SECONDS_PER_STEP, 2)
                spans.append(TimestampedSpan(start, time, text))
                start, text = time, []
            elif token < self.end_of_text:
                text.append(token)
        return [span for span in [*spans, TimestampedSpan(start, None, text)] if span.tokens]

    def stopped_early(self, tokens: Sequence[int]) -> bool:
        """Say whether Whisper opened a span and stopped, as it does to have the rest transcribed again."""
        return len(tokens) > 1 and min(tokens[-2:]) >= self.first_timestamp

    def words(self, tokens: Sequence[int]) -> list[TokenizedWord]:
        return group_into_words(self.text_tokens(tokens), self._bytes)

    @cached_property
    def table(self) -> TokenTable:
        """Return the spelling of the text tokens and of the end token, which comes right after them."""
        return TokenTable([*map(self._bytes, range(self.end_of_text)), b""], self.end_of_text)

    def _spelling(self, token: int) -> bytes:
        return bytes(_BYTES[character] for character in self._tokenizer.id_to_token(token) or "")

    def special(self, name: str) -> int:
        return token_id(self._tokenizer, f"<|{name}|>")


def token_id(tokenizer: tokenizers.Tokenizer, token: str) -> int:
    if (found := tokenizer.token_to_id(token)) is None:
        raise StenopoolError("invalid_model", f"The model's tokenizer has no {token}.", "model")
    return found
