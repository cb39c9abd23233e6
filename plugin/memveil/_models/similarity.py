"""How alike two texts are in meaning, by the embedded sentence model."""

from collections.abc import Sequence

import numpy as np

from memveil._models.embedding import Column, embedded
from memveil_retention._interface.records import Record

_MOST_TEXTS = 4000
_VECTOR_BYTES = 1900


class Similarity:
    """It remembers the vectors that it has made. As an index of a cache, it drops them all when a statement goes."""

    def __init__(self) -> None:
        self._vectors: dict[str, Column] = {}

    @property
    def size(self) -> int:
        return _VECTOR_BYTES * len(self._vectors)

    def add(self, record: Record) -> None:
        """A vector is made when it is first needed."""

    def remove(self, record: Record) -> None:
        if record.header.layer in ("fact", "journal"):
            self._vectors = {}

    def vector(self, text: str) -> Column:
        if (vector := self._vectors.get(text)) is None:
            if len(self._vectors) > _MOST_TEXTS:
                self._vectors = {}
            self._vectors[text] = vector = embedded([text])[0]
        return vector

    def vectors(self, texts: Sequence[str]) -> Column:
        return np.array([self.vector(text) for text in texts])

    def __call__(self, first: str, second: str) -> float:
        return float(self.vector(first) @ self.vector(second))
