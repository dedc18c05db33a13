"""This module searches for thresholds by the cross-entropy method, starting from uniform draws."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np

Thresholds = Mapping[str, float]
Ranges = Mapping[str, tuple[float, float]]

CLUSTERING: Ranges = {
    "clustering._SAME_GROUP": (0.7, 1.0),
    "clustering._CHANCE_SECONDS": (0.0, 0.5),
    "clustering._SAME_VOICE_IF_EVEN": (0.6, 1.0),
    "clustering._SAME_VOICE_IF_SLIGHT": (0.3, 0.9),
    "clustering._EVEN_SHARE": (0.1, 1.0),
    "clustering._DOUBT": (0.0, 1.0),
    "clustering._FEWEST_SECONDS": (1.0, 4.0),
    "clustering._BLEND_LIKENESS": (0.5, 1.0),
    "clustering._BLEND_SHARE": (0.0, 0.3),
    "worded._FEWEST_WORDS_A_SECOND": (0.0, 2.0),
    "worded._STRANGER_LIKENESS": (0.1, 0.7),
}
NAMING: Ranges = {"naming._LEAST_LIKENESS": (0.5, 1.0), "naming._LEAST_COSINE": (0.4, 0.9)}

_PACKAGE = "stenopool_worker.speakers"
_ROUNDS, _DRAWS, _BEST_SHARE = 4, 80, 0.2


def shipped(ranges: Ranges) -> Thresholds:
    return {name: resolve_name(f"{_PACKAGE}.{name}") for name in ranges}


@contextmanager
def applied(thresholds: Thresholds) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in thresholds.items():
            stack.enter_context(patch(f"{_PACKAGE}.{name}", value))
        yield


def search(ranges: Ranges, loss: Callable[[], float]) -> Thresholds:
    """Return the most central of the best draws, since the very best may lie at the edge of what works."""

    def loss_with(values: np.ndarray) -> float:
        with applied(dict(zip(ranges, values.tolist(), strict=True))):
            return loss()

    random, (low, high) = np.random.default_rng(0), np.array(list(ranges.values())).T
    draws = random.uniform(low, high, (_DRAWS, len(ranges)))
    for _ in range(_ROUNDS):
        draws = draws.round(2)
        losses = np.array([loss_with(draw) for draw in draws])
        best = draws[losses <= np.quantile(losses, _BEST_SHARE)]
        draws = random.normal(best.mean(axis=0), best.std(axis=0), draws.shape).clip(low, high)
    distances = np.linalg.norm((best - best.mean(axis=0)) / (high - low), axis=1)
    return dict(zip(ranges, best[distances.argmin()].tolist(), strict=True))
