"""This module steps Whisper's ONNX decoder through the beams of several windows at once."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.device_errors import call_on_device
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.whisper.derived_graphs import derived_graph
from stenopool_worker.engines.whisper.model import SLICES

MEMORY_FILE, STEP_FILE = "decoder_memory.onnx", "decoder_step.onnx"
# Keys are padded in whole SIMD vectors, so each sum keeps its order and no result depends on the batch.
_KEYS_IN_A_BLOCK = 32
# A layer's memory has these parts, and the keys lie along this axis of each, if along any.
KEY_AXES = {"keys": 4, "key_scales": None, "key_offsets": 4, "values": 3, "value_scales": None, "means": None}
_POOLED_STEPS, _SINKS = 5, 12


class MergedEncoding(NamedTuple):
    """Each row stands for a run of the encoder's steps, and `lengths` says for how many."""

    rows: Floats
    lengths: NDArray[np.int64]


def merged(encoding: Floats, *, halved: bool) -> MergedEncoding:
    """Merge each run of equal rows, as the thinned padding has. With `halved`, first average each pair."""
    steps = (encoding[::2] + encoding[1::2]) / 2 if halved else encoding
    firsts = np.flatnonzero(np.r_[True, (steps[1:] != steps[:-1]).any(axis=1)])
    return MergedEncoding(steps[firsts], np.diff(firsts, append=len(steps)) * (1 + halved))


def sliced(encoding: Floats) -> list[MergedEncoding]:
    """Return each slice of an encoding in a fifth of its rows, which is enough to tell a language.

    The decoder parks its attention on a few rows of low norm, and the smaller models name the wrong language
    without them. So every slice gets those too.
    """
    sinks = encoding[np.argsort(np.linalg.norm(encoding, axis=1), kind="stable")[:_SINKS]]
    slices = encoding.reshape(SLICES, -1, _POOLED_STEPS, encoding.shape[1]).mean(axis=2)
    lengths = np.repeat([_POOLED_STEPS, 1], [slices.shape[1], _SINKS])
    return [MergedEncoding(np.concatenate([rows, sinks]), lengths) for rows in slices]


class Decoder:
    def __init__(self, folder: Path) -> None:
        memory, step = (_in_int8(folder / name) for name in (MEMORY_FILE, STEP_FILE))
        self.memory = open_session(memory, weights_folder=folder)
        self.step = open_session(step, pools_memory=False, weights_folder=folder)
        pasts = [given.shape for given in self.step.get_inputs() if given.name.startswith("past")]
        self.cache_count, (_, self.heads, _, self.head_width) = len(pasts), pasts[0]
        self.vocabulary_size: int = self.step.get_outputs()[0].shape[1]


def _in_int8(path: Path) -> bytes:
    """Return the graph with keys and values in int8."""

    def build() -> bytes:
        from stenopool_worker.engines.whisper import int8_memory  # onnx takes half a second to import.

        is_step = path.name == STEP_FILE
        return int8_memory.step_graph(path, KEY_AXES) if is_step else int8_memory.memory_graph(path)

    return derived_graph(path.with_suffix(".int8.onnx"), build)


class DecoderState:
    """A state holds the keys and values of some windows, and of the tokens that their beams have read."""

    def __init__(self, decoder: Decoder, encodings: Sequence[MergedEncoding]) -> None:
        self._decoder, self._position = decoder, 0
        self._slots = list(range(len(encodings)))  # The windows, in the order of their keys.
        self._windows = self._slots.copy()  # The window of each row.
        keys = -(-max(len(encoding.rows) for encoding in encodings) // _KEYS_IN_A_BLOCK) * _KEYS_IN_A_BLOCK
        self._memory = {"key_bias": np.full((len(encodings), 1, 1, 1, keys), -np.inf, np.float32)}
        for slot, (rows, lengths) in enumerate(encodings):
            # A row counts as often as the steps in it.
            self._memory["key_bias"][slot, ..., : len(rows)] = np.log(lengths)
            self._add_memory(slot, rows, keys)
        width = decoder.head_width
        self._past = [np.zeros((len(encodings), decoder.heads, 0, width), np.float32)] * decoder.cache_count

    def read(
        self, tokens: Sequence[Sequence[int]], parents: Sequence[int] | None = None
    ) -> tuple[Floats, Floats]:
        """Have each row read its tokens, as a continuation of its parent among the last call's rows.

        Return the logits of each row's next token, and its attention shaped (rows, heads, tokens, keys).
        """
        parents = range(len(tokens)) if parents is None else parents
        self._windows = [self._windows[parent] for parent in parents]
        self._drop_finished_windows()
        rows, places = self._row_table()
        count = len(tokens[0])
        inputs = {"tokens": tokens, "parents": parents, "rows": rows, "places": places}
        inputs["positions"] = range(self._position, self._position + count)
        logits, attention, *self._past = call_on_device(
            self._decoder.step.run,
            None,
            {name: np.array(given, np.int64) for name, given in inputs.items()}
            | self._memory
            | {f"past{n}": past for n, past in enumerate(self._past)},
        )
        self._position += count
        slots, beams = np.transpose(places)
        by_beam = attention.reshape(*attention.shape[:2], -1, count, attention.shape[-1])
        return logits, by_beam[slots, :, beams]

    def _add_memory(self, slot: int, rows: Floats, keys: int) -> None:
        made = call_on_device(self._decoder.memory.run, None, {"encodings": rows[None]})
        layers = range(self._decoder.cache_count // 2)
        for (layer, (part, axis)), own in zip(product(layers, KEY_AXES.items()), made, strict=True):
            if not slot:
                sizes = [keys if place == axis else size for place, size in enumerate(own.shape)]
                self._memory[f"{part}{layer}"] = np.zeros((len(self._slots), *sizes[1:]), own.dtype)
            self._memory[f"{part}{layer}"][slot][tuple(map(slice, own.shape[1:]))] = own[0]

    def _drop_finished_windows(self) -> None:
        """Move the last window's keys into each place that is free, so that the others need no copying."""
        for window in set(self._slots) - set(self._windows):
            slot = self._slots.index(window)
            self._slots[slot] = self._slots[-1]
            self._slots.pop()
            for name, array in self._memory.items():
                array[slot] = array[-1]
                self._memory[name] = array[:-1]

    def _row_table(self) -> tuple[list[list[int]], list[tuple[int, int]]]:
        table: list[list[int]] = [[] for _ in self._slots]
        places = []
        for row, slot in enumerate(map(self._slots.index, self._windows)):
            places.append((slot, len(table[slot])))
            table[slot].append(row)
        widest = max(map(len, table))
        return [rows + rows[:1] * (widest - len(rows)) for rows in table], places
