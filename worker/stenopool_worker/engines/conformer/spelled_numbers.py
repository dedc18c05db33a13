"""This module fits digits to a grammar that spells its numbers out.

A CTC model that writes "15" has no path that spells "fifteen", so no search would find one.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from llguidance import LLMatcher
from unicode_rbnf import RbnfEngine

from stenopool.models.grammar import compile_grammar
from stenopool.pipeline.results import TimedWord
from stenopool_worker.engines.token_table import TokenTable

_NUMBER = re.compile(r"\b\d{1,9}\b")


def spelled_to_fit(
    words: Sequence[TimedWord], language: str, table: TokenTable, grammar: str
) -> list[TimedWord]:
    """Return the words with their numbers spelled out if they then follow the grammar, or else none."""
    if language not in RbnfEngine.get_supported_languages() or not any(_NUMBER.search(w.text) for w in words):
        return []
    engine = RbnfEngine.for_language(language)
    spelled = [_NUMBER.sub(lambda found: engine.format_number(found[0]).text, word.text) for word in words]
    bare = [re.sub(r"[^\w' -]", "", text).lower() for text in spelled]
    for texts in (spelled, bare, [text.replace("-", " ") for text in bare]):
        matcher = LLMatcher(table.grammar_tokenizer, compile_grammar(grammar), log_level=0)
        if (
            matcher.consume_tokens(table.grammar_tokenizer.tokenize_str("".join(texts)))
            and matcher.is_accepting()
        ):
            return [replace(word, text=text) for word, text in zip(words, texts, strict=True)]
    return []
