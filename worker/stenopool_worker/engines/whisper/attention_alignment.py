"""This module finds when each token is spoken, from where the decoder attended as it chose that token."""

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.whisper.tokenizer import SECONDS_PER_STEP


def token_starts(attention: Floats, lengths: NDArray[np.int64], steps: int) -> list[float]:
    """Return the second at which each token starts.

    `attention` is shaped (tokens, heads, keys), `lengths` counts the encoder steps in each key, and the first
    `steps` encoder steps hold audio.
    """
    keys = np.repeat(np.arange(len(lengths)), lengths)[:steps]
    shares = attention[..., : keys[-1] + 1] / lengths[: keys[-1] + 1].astype(np.float32)
    shares /= shares.sum(axis=2, keepdims=True) + 1e-12
    scores = (shares - shares.mean(axis=0)) / (shares.std(axis=0) + 1e-12)
    costs = -_median_of_three(scores).mean(axis=1)[:, keys]
    return [step * SECONDS_PER_STEP for step in _cheapest_path(costs.astype(np.float64))]


def _median_of_three(scores: Floats) -> Floats:
    padded = np.pad(scores, [(0, 0), (0, 0), (1, 1)], "edge")
    before, after = padded[..., :-2], padded[..., 2:]
    return np.asarray(scores.clip(np.minimum(before, after), np.maximum(before, after)))


def _cheapest_path(costs: NDArray[np.float64]) -> list[int]:
    """Do dynamic time warping, and return the column at which the cheapest path enters each row."""
    sums = np.cumsum(costs, axis=1)
    totals = sums[0]
    entries, diagonals = [], []
    for own, running in zip(costs[1:], sums[1:], strict=True):
        from_left = np.r_[np.inf, totals[:-1]]
        diagonals.append(from_left < totals)
        entries.append(np.minimum(from_left, totals) - (running - own))
        totals = running + np.minimum.accumulate(entries[-1])
    starts, last = [], costs.shape[1] - 1
    for entry, is_diagonal in zip(entries[::-1], diagonals[::-1], strict=True):
        starts.append(int(entry[: last + 1].argmin()))
        last = starts[-1] - int(is_diagonal[starts[-1]])
    return [0, *starts[::-1]]
