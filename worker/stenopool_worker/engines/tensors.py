"""This module reads a checkpoint's tensors one at a time, so that converting never holds them all.

Importing this module takes a second, so only converters import it.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import ml_dtypes  # noqa: F401  # The import adds bfloat16 to NumPy.
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from stenopool.errors import StenopoolError
from stenopool_worker.engines.cache import WEIGHT_FILES

Float = TypeVar("Float", np.float16, np.float32)
Weights = Mapping[str, NDArray[np.float32]]


class CheckpointTensors(Weights):
    """This mapping gives each tensor in float32, by its name without the prefix `model.`."""

    def __init__(self, folder: Path) -> None:
        index = folder / "model.safetensors.index.json"
        shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else WEIGHT_FILES[:1]
        self._places: dict[str, tuple[Path, str]] = {}
        self._shapes: dict[str, list[int]] = {}
        for shard in sorted(set(shards)):
            if not (folder / shard).exists():
                raise StenopoolError("invalid_model", f"It has no {shard}. Save the model as safetensors.")
            with safe_open(folder / shard, "np") as file:
                keys = {key.removeprefix("model."): key for key in file.keys()}  # noqa: SIM118
                # CTranslate2 asks for the shapes of every pair of matrices, so they are read only once.
                self._shapes |= {name: file.get_slice(key).get_shape() for name, key in keys.items()}
            self._places |= {name: (folder / shard, key) for name, key in keys.items()}

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self.read(name, np.float32)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def shape(self, name: str) -> list[int]:
        return self._shapes[name]

    def read(self, name: str, dtype: type[Float]) -> NDArray[Float]:
        path, key = self._places[name]
        # The file is opened for each tensor, because its mapped pages count as memory until it is closed.
        with safe_open(path, "np") as file:
            return np.asarray(file.get_tensor(key), dtype)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
