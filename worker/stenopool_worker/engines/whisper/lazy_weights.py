"""This module lets CTranslate2 save weights that are read from the checkpoint only as each is written."""

from collections.abc import Sequence
from math import prod

import numpy as np
from ctranslate2.specs.model_spec import Variable
from numpy.typing import NDArray

from stenopool_worker.engines.tensors import CheckpointTensors


class LazyMatrix(Variable):  # type: ignore[misc]
    """A lazy matrix is the concatenation of some of a checkpoint's tensors, in float16."""

    dtype = "float16"

    def __init__(self, weights: CheckpointTensors, names: Sequence[str]) -> None:
        self._weights, self._names = weights, names

    @property
    def shape(self) -> list[int]:
        shapes = [self._weights.shape(name) for name in self._names]
        return [sum(shape[0] for shape in shapes), *shapes[0][1:]]

    def numpy(self) -> NDArray[np.float16]:
        return np.concatenate([self._weights.read(name, np.float16) for name in self._names])

    def num_bytes(self) -> int:
        return 2 * prod(self.shape)

    def to_bytes(self) -> bytes:
        return self.numpy().tobytes()

    def _to(self, dtype: str) -> "LazyMatrix":
        raise ValueError(f"The weights are saved in float16, not in {dtype}.")

    def _equal(self, other: "LazyMatrix") -> bool:
        """Say whether one copy can serve for both, as it does for the embeddings and the projection."""
        return self._names == other._names or (
            self.shape == other.shape
            and {*self._names, *other._names} == {"decoder.embed_tokens.weight", "proj_out.weight"}
            and np.array_equal(self.numpy(), other.numpy())
        )
