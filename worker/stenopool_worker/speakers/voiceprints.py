"""A voiceprint sums the embeddings of some utterances, in a way that lets any two be compared fairly.

How alike one person's utterances are depends on the microphone, and on their length. So two voiceprints are
compared by their likeness: the similarity between them, as a share of the similarity within each. It is near
1 for one voice, in a studio as on a telephone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stenopool.pipeline.voices import Utterance
from stenopool_worker.engines.spectrogram import Floats

Indices = NDArray[np.intp]

_HALF_NOISE_SECONDS = 0.9  # An embedding of this many seconds of speech is half voice and half noise.
# A prior for the similarity within a voiceprint, and its weight. It matters when utterances are few.
_USUAL_SIMILARITY, _USUAL_WEIGHT = 0.8, 0.1
# Only utterances that share their noise, as repeats of one sound do, seem more alike than this.
_MOST_SIMILARITY = 1.0


@dataclass
class Voiceprints:
    """Each field has a row for each voiceprint, and is a sum over its utterances."""

    vectors: Floats  # The embeddings, weighted by their utterances' lengths.
    norms: Floats  # The lengths that the vectors would have without noise.
    own_products: Floats  # Each utterance's product with itself, to subtract from `vectors` squared.
    own_norms: Floats
    seconds: Floats

    @classmethod
    def of(cls, utterances: Sequence[Utterance]) -> Self:
        """Return a voiceprint for each of these utterances, which must have embeddings."""
        seconds = np.array([utterance.embedded_seconds for utterance in utterances], np.float32)
        weights = seconds / (seconds + _HALF_NOISE_SECONDS)
        embeddings = np.frombuffer(b"".join(u.embedding for u in utterances), "<f2").reshape(len(seconds), -1)
        columns = (embeddings * weights[:, None], weights**1.5, weights**2, weights**3, seconds)
        return cls(*(np.asarray(column, np.float32) for column in columns))

    @classmethod
    def from_bytes(cls, rows: Sequence[bytes]) -> Self:
        table = np.frombuffer(b"".join(rows), "<f4").reshape(len(rows), -1)
        return cls(table[:, :-4], *table[:, -4:].T)

    def to_bytes(self) -> bytes:
        """Return the only row in the form in which the library stores it."""
        return np.concatenate([column.ravel() for column in self._columns()]).astype("<f4").tobytes()

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, rows: Indices | NDArray[np.bool_] | slice | list[int]) -> Self:
        return type(self)(*(column[rows] for column in self._columns()))

    def grouped(self, labels: Indices) -> Self:
        """Return one voiceprint for each label that occurs, in the labels' order."""
        order = np.argsort(labels, kind="stable")
        starts = np.unique(labels[order], return_index=True)[1]
        return type(self)(*(np.add.reduceat(column[order], starts) for column in self._columns()))

    def absorb(self, row: int, other: int) -> None:
        for column in self._columns():
            column[row] += column[other]

    def likeness(self, others: Self) -> Floats:
        """Return the likeness of each of these voiceprints to each of the others."""
        return np.asarray(self._voices() @ others._voices().T)

    def _voices(self) -> Floats:
        squares = np.einsum("vd,vd->v", self.vectors, self.vectors) - self.own_products
        pairs = self.norms**2 - self.own_norms
        within = (squares + _USUAL_WEIGHT * _USUAL_SIMILARITY) / (pairs + _USUAL_WEIGHT)
        return np.asarray(
            self.vectors / (self.norms * np.sqrt(np.clip(within, 0.1, _MOST_SIMILARITY)))[:, None]
        )

    def _columns(self) -> list[Floats]:
        return [getattr(self, column.name) for column in fields(self)]
