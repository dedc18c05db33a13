"""This module runs an entity model over a text, and returns the ranges that it tags as people."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import BertWordPieceTokenizer, Tokenizer

from stenopool.text.matching import UNSPACED_LETTER
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.redaction import english
from stenopool_worker.redaction.recording_text import WORD, Range

_MIN_PROBABILITY = 0.3  # Low, because a missed name does more harm than a word redacted in error.
_INPUT_CHARACTERS = 400
_MAX_TOKENS, _OVERLAP_TOKENS = 256, 32
_UNSPACED = re.compile(UNSPACED_LETTER)

_threads = ThreadPoolExecutor(usable_cores(), "entities")


class EntityTagger:
    def __init__(self, graph: Path, folder: Path) -> None:
        """Load the graph. The folder has the model's configuration and its tokenizer."""
        labels = json.loads((folder / "config.json").read_bytes())["id2label"]
        self._person_ids = [int(n) for n, label in labels.items() if re.search("PER|NAME", label.upper())]
        if not self._person_ids:
            raise ValueError("It has no label for people, such as B-PER.")
        self._tokenizer, self._session = _tokenizer(folder), open_session(graph)
        self._tokenizer.enable_truncation(_MAX_TOKENS, stride=_OVERLAP_TOKENS)
        self._tokenizer.no_padding()

    def is_ordinary_word(self, word: str) -> bool:
        """Say whether a cased model has a single token for the word, which marks it as a common word."""
        is_cased = self._tokenizer.token_to_id("The") is not None
        return is_cased and self._tokenizer.token_to_id(word) is not None

    def people(
        self, text: str, sentences: Iterable[Range], report_progress: Callable[[], None]
    ) -> list[Range]:
        """Return the ranges of the names. Sentences that cannot hold a name are not given to the model."""
        found = []
        inputs = _packed(s for s in sentences if _may_hold_name(text[s[0] : s[1]]))
        for own in _threads.map(partial(self._people_in, text), inputs):
            found += own
            report_progress()
        return found

    def _people_in(self, text: str, sentences: Sequence[Range]) -> list[Range]:
        places = [place for start, end in sentences for place in range(start, end)]
        first = self._tokenizer.encode("".join(text[start:end] for start, end in sentences))
        found = []
        for part in (first, *first.overflowing):
            tokens = zip(self._is_person(part.ids), part.offsets, strict=True)
            for is_person, run in groupby(tokens, key=lambda token: token[0] and token[1][0] < token[1][1]):
                if is_person:
                    own = [places[n] for _, (start, end) in run for n in (start, end - 1)]
                    # A run may reach over the gap between two sentences that were packed together.
                    cut = ([place for place in own if start <= place < end] for start, end in sentences)
                    found += [_whole_words(text, inside[0], inside[-1] + 1) for inside in cut if inside]
        return found

    def _is_person(self, token_ids: Sequence[int]) -> list[bool]:
        ids = np.array([token_ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        taken = {one.name: feed[one.name] for one in self._session.get_inputs()}
        logits = self._session.run(None, taken)[0][0]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return list(odds[:, self._person_ids].sum(axis=1) >= _MIN_PROBABILITY * odds.sum(axis=1))


def _tokenizer(folder: Path) -> Any:
    if (folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    lowercase = json.loads((folder / "tokenizer_config.json").read_bytes()).get("do_lower_case", True)
    return BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=lowercase)


def _may_hold_name(sentence: str) -> bool:
    """Say whether an uncommon word is capitalised, or is in a script without capitals."""
    return any(
        word[0].isalpha() and not word[0].islower() and english.plain(word) not in english.COMMON
        for word in WORD.findall(sentence)
    )


def _packed(sentences: Iterable[Range]) -> Iterator[list[Range]]:
    """Group the sentences, since each call to the model has an overhead and more context helps it."""
    group: list[Range] = []
    for sentence in sentences:
        group.append(sentence)
        if sum(end - start for start, end in group) >= _INPUT_CHARACTERS:
            yield group
            group = []
    if group:
        yield group


def _whole_words(text: str, start: int, end: int) -> Range:
    while text[start - 1].isalpha() and not _UNSPACED.match(text, start - 1):
        start -= 1
    while text[end].isalpha() and not _UNSPACED.match(text, end):
        end += 1
    return start, end
