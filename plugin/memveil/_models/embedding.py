"""Vectors of redacted text, from the embedded model or the app's `embedder=`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from memveil._text import LANGUAGES
from memveil_redaction import InputError, ModelError
from memveil_redaction._interface.redacting import LOOK_ALIKE, SENTENCE_MODEL

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings


Column = NDArray[Any]

# Their vectors tell one space from another, so they never change.
_LANDMARKS = (
    "The ferry leaves at noon.",
    "Can you fix this spreadsheet formula?",
    "这盆兰花需要少浇水。",
    "I sing alto.",
)
_NEAREST_PROBES = 3
_LONGEST_TEXT = 4000
_MOST_IN_A_CALL = 10  # some providers take no more


class Embedding:
    def __init__(self, embedder: Embeddings | None) -> None:
        if embedder is not None and not all(hasattr(embedder, name) for name in ("embed_documents", "embed_query")):
            raise InputError("embedder= takes LangChain Embeddings, None for the embedded model, or False for none.")
        self.embedder = embedder
        self.space: str | None = None  # the store's id for its vectors

    @cached_property
    def floor(self) -> float:
        """The cosine of unrelated texts, which some models put as high as 0.8."""
        if self.embedder is None:
            return 0.0
        cosines = self.landmarks @ self.landmarks.T
        return float(np.clip(cosines[np.triu_indices(len(_LANDMARKS), 1)].mean(), 0, 0.95))

    def margin(self, query: Column, record: Column) -> float:
        """How much nearer two texts are to each other than to small talk. A bare cosine makes "hello" near all."""
        usual = np.sort(np.array([query, record]) @ self._probes.T)[:, -_NEAREST_PROBES:].sum() / (2 * _NEAREST_PROBES)
        return float(query @ record - usual) / (1 - self.floor)

    def query(self, text: str) -> Column:
        embedder = self.embedder
        vector: Column = self._vectors([text], (lambda texts: [embedder.embed_query(*texts)]) if embedder else None)[0]
        if embedder and vector.shape != self.landmarks[0].shape:
            raise ModelError("embedder= gives vectors of different lengths for queries and documents. Fix it.")
        _ = self.floor, self._probes  # now, and not later under a lock
        return vector

    @cached_property
    def landmarks(self) -> Column:
        return self.documents(_LANDMARKS)

    @cached_property
    def _probes(self) -> Column:
        return self.documents([line for _, line in LANGUAGES.lines("probes")])

    def documents(self, texts: Sequence[str]) -> Column:
        return self._vectors(texts, self.embedder.embed_documents if self.embedder else None)

    def _vectors(self, texts: Sequence[str], embed: Callable[[list[str]], Any] | None) -> Column:
        if not embed:
            return embedded(texts)
        sent = [_bare(text).encode(errors="replace").decode() for text in texts]
        try:
            calls = (embed(sent[at : at + _MOST_IN_A_CALL]) for at in range(0, len(sent), _MOST_IN_A_CALL))
            vectors = np.array([vector for call in calls for vector in call], np.float32)
        except Exception as error:  # noqa: BLE001 - a provider may raise anything, and quote the text in it
            raise ModelError(f"embedder= failed ({type(error).__name__}). Check its provider, and try again.") from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError("embedder= did not give one vector of finite numbers for each text. Fix it.")
        return unit(vectors)


def embedded(texts: Sequence[str]) -> Column:
    """By the model that runs in this process."""
    from memveil._models.encoders import SentenceModel

    return SentenceModel.load(SENTENCE_MODEL).embed([*map(_bare, texts)])


def _bare(text: str) -> str:
    """A placeholder has no meaning, and would make all texts that hold one alike."""
    return re.sub(" +", " ", LOOK_ALIKE.sub("", text[:_LONGEST_TEXT])).strip() or "…"


def packed(vectors: Column) -> Column:
    """In 8 bits. Their length is lost, and `unit` makes it 1 again."""
    return np.asarray(np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-9)), np.int8)


def unit(vectors: Column) -> Column:
    vectors = vectors.astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return vectors
