"""This module counts a prompt's tokens, with the tokenizer that a worker has stored in the ledger."""

from functools import lru_cache
from typing import TYPE_CHECKING

from stenopool.ledger import Ledger
from stenopool.models.capabilities import fewest_tokens
from stenopool.models.prompts import encode_prompt

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_LONGEST_COUNTED_CHARACTERS = 20_000  # A longer text exceeds the token limit even by the quick estimate.


class PromptTokens:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._tokenizers: dict[str, Tokenizer] = {}
        self._counted = lru_cache(maxsize=64)(self._exact_count)  # A batch's rows share their vocabulary.

    def count(self, model: str, text: str) -> int:
        """Return the number of tokens or, until the model's first worker has started, a lower bound."""
        if model not in self._tokenizers and (definition := self._ledger.tokenizers.definition(model)):
            from tokenizers import Tokenizer

            self._tokenizers[model] = Tokenizer.from_str(definition)
        can_count = model in self._tokenizers and len(text) <= _LONGEST_COUNTED_CHARACTERS
        return self._counted(model, text) if can_count else fewest_tokens(text)

    def _exact_count(self, model: str, text: str) -> int:
        return len(encode_prompt(self._tokenizers[model], text))
