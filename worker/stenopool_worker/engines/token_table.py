"""A token table says how each of a model's tokens is spelled, for the options that steer a decoder."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import llguidance
import numpy as np
from numpy.typing import NDArray

from stenopool.models.patterns import compile_pattern

_PUNCTUATION = ' .,;:!?…-–—"“”„«»¿¡。、，！？'


class TokenTable:
    def __init__(self, spellings: Sequence[bytes], end_token: int) -> None:
        """A special token has an empty spelling."""
        self.spellings, self.end_token = list(spellings), end_token
        # Part of a character is shown as U+FFFD, so that it is taken for no letter and no mark.
        self.texts = [spelling.decode(errors="replace") for spelling in spellings]
        self.matching = lru_cache(maxsize=32)(self._matching)

    def is_mark(self, token: int) -> bool:
        return bool(self.texts[token].strip()) and not self.texts[token].strip(_PUNCTUATION)

    @cached_property
    def may_follow_mark(self) -> NDArray[np.bool_]:
        """Say of each token whether it can begin a word. Scripts without case may have no spaces either."""
        return np.array([text[:1].lower() == text[:1].upper() for text in self.texts])

    @cached_property
    def variants(self) -> NDArray[np.intp]:
        """Map each token to its lower case, its title case and its unspaced digits, or else to itself."""
        tokens = {text: token for token, text in enumerate(self.texts) if text.strip().isalnum()}
        ways = (str.lower, str.title, lambda text: text.strip() if text.strip().isdigit() else text)
        return np.array([[tokens.get(way(text), own) for own, text in enumerate(self.texts)] for way in ways])

    @cached_property
    def grammar_tokenizer(self) -> llguidance.LLTokenizer:
        return llguidance.LLTokenizer(llguidance.TokenizerWrapper(_Spellings(self)), slices=[])

    def _matching(self, pattern: str) -> list[int]:
        """Return the tokens in whose text the pattern matches at least one character."""
        find = compile_pattern(pattern).finditer
        return [token for token, text in enumerate(self.texts) if any(match[0] for match in find(text))]


class _Spellings:
    """This class presents a table as the tokenizer that llguidance asks for."""

    bos_token_id = None

    def __init__(self, table: TokenTable) -> None:
        self.tokens, self.eos_token_id = table.spellings, table.end_token
        self.special_token_ids = [token for token, spelling in enumerate(table.spellings) if not spelling]
        self._of_byte = {text[0]: token for token, text in enumerate(self.tokens) if len(text) == 1}

    def __call__(self, text: bytes) -> list[int]:
        # llguidance tokenizes only text that it forces, and the grammars here have it force none.
        return [self._of_byte[byte] for byte in text if byte in self._of_byte]
