"""This module turns a user's prompt into tokens, in the same way for the API and for an engine."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenizers import Tokenizer


def encode_prompt(tokenizer: "Tokenizer", text: str) -> list[int]:
    """Return the tokens of the text, which stays text even where it spells a special token."""
    parts = re.split(r"(?<=<)(?=\|)", " " + text) if text else []
    return [token for part in parts for token in tokenizer.encode(part, add_special_tokens=False).ids]
