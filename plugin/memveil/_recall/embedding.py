"""Vectors of redacted text, from the embedded model or the app's `embedder=`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from memveil._languages import CUES
from memveil._recall.corpus import Column, Corpus
from memveil_redaction import InputError, ModelError
from memveil_redaction._redacted import LOOK_ALIKE
from memveil_redaction._runtime import SENTENCE_MODEL
from memveil_retention._model.subject import Subject
from memveil_retention._records.cache import RecordCache
from memveil_retention._tables.vectors import Keyed

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from memveil_retention._store import Store

# Their vectors tell one space from another, so they never change.
_LANDMARKS = (
    "The ferry leaves at noon.",
    "Can you fix this spreadsheet formula?",
    "这盆兰花需要少浇水。",
    "I sing alto.",
)
_NEAREST_PROBES = 3
_SAME_SPACE = 0.97  # 8-bit arithmetic differs a little from one processor to another
_LONGEST_TEXT = 4000
_BATCH = 64
_MOST_IN_A_CALL = 10  # some providers take no more


class Embedding:
    def __init__(self, embedder: Embeddings | None) -> None:
        if embedder is not None and not all(hasattr(embedder, name) for name in ("embed_documents", "embed_query")):
            raise InputError("embedder= takes LangChain Embeddings, None for the embedded model, or False for none.")
        self.embedder = embedder
        self._space: str | None = None

    @cached_property
    def floor(self) -> float:
        """The cosine of unrelated texts, which some models put as high as 0.8."""
        if self.embedder is None:
            return 0.0
        cosines = self._landmarks @ self._landmarks.T
        return float(np.clip(cosines[np.triu_indices(len(_LANDMARKS), 1)].mean(), 0, 0.95))

    def margin(self, query: Column, record: Column) -> float:
        """How much nearer two texts are to each other than to small talk. A bare cosine makes "hello" near all."""
        usual = np.sort(np.array([query, record]) @ self._probes.T)[:, -_NEAREST_PROBES:].mean()
        return float(query @ record - usual) / (1 - self.floor)

    def query(self, text: str) -> Column:
        embedder = self.embedder
        vector: Column = self._vectors([text], (lambda texts: [embedder.embed_query(*texts)]) if embedder else None)[0]
        if embedder and vector.shape != self._landmarks[0].shape:
            raise ModelError("embedder= gives vectors of different lengths for queries and documents. Fix it.")
        _ = self.floor, self._probes  # now, and not later under a lock
        return vector

    def attach(self, store: Store, cache: RecordCache) -> None:
        """Load the vectors that are stored and not yet in the index."""
        if missing := _missing(cache):
            stored = store.vectors.get(cache.subject, self._space_in(store), missing)
            if found := [each.record for each in missing if each.record.header.blob in stored]:
                packed = np.frombuffer(b"".join(stored[record.header.blob] for record in found), np.int8)
                cache.index(Corpus).set_vectors(found, _unit(packed.reshape(len(found), -1)))

    def fill(
        self, store: Store, subject: Subject, goes_on: Callable[[], bool] = lambda: True, most: int | None = None
    ) -> None:
        """Make and store the missing vectors, the newest first. With `most`, make no more and wait for no one."""
        with store.read(subject) as cache:
            if not (corpus := cache.index(Corpus)).without_vector:
                return
        space = self._space_in(store)
        if not corpus.embedding.acquire(blocking=most is None):
            return
        try:
            with cache.lock:
                self.attach(store, cache)
                waiting = iter(_missing(cache)[::-1][:most])
            while (batch := list(islice(waiting, _BATCH))) and goes_on():
                if not (current := store.get(subject.id)):
                    return
                with store.read(current) as fresh:  # what was forgotten meanwhile is not sent to an embedder
                    batch = [each for each in batch if fresh.still_has([each.record])]
                if batch:
                    packed = _packed(self._documents([each.record.content.text.text for each in batch]))
                    made = {each.record.header.blob: row.tobytes() for each, row in zip(batch, packed, strict=True)}
                    store.vectors.put(subject, space, batch, made)
                    with cache.lock:
                        corpus.set_vectors([each.record for each in batch], _unit(packed))
        finally:
            corpus.embedding.release()

    @cached_property
    def _landmarks(self) -> Column:
        return self._documents(_LANDMARKS)

    @cached_property
    def _probes(self) -> Column:
        return self._documents([line for _, line in CUES.lines("probes")])

    def _space_in(self, store: Store) -> str:
        def is_the_same(stored: bytes) -> bool:
            theirs = np.frombuffer(stored, np.int8)
            same_size = theirs.size == self._landmarks.size
            return same_size and bool(
                (_unit(theirs.reshape(self._landmarks.shape)) * self._landmarks).sum(1).min() > _SAME_SPACE
            )

        self._space = self._space or store.vectors.space(_packed(self._landmarks).tobytes(), is_the_same)
        return self._space

    def _documents(self, texts: Sequence[str]) -> Column:
        return self._vectors(texts, self.embedder.embed_documents if self.embedder else None)

    def _vectors(self, texts: Sequence[str], embed: Callable[[list[str]], Any] | None) -> Column:
        # A placeholder has no meaning, and would make all texts that hold one alike.
        bare = [re.sub(" +", " ", LOOK_ALIKE.sub("", text[:_LONGEST_TEXT])).strip() or "…" for text in texts]
        if not embed:
            from memveil._models.encoders import SentenceModel

            return SentenceModel.load(SENTENCE_MODEL).embed(bare)
        sent = [text.encode(errors="replace").decode() for text in bare]
        try:
            calls = (embed(sent[at : at + _MOST_IN_A_CALL]) for at in range(0, len(sent), _MOST_IN_A_CALL))
            vectors = np.array([vector for call in calls for vector in call], np.float32)
        except Exception as error:  # noqa: BLE001 - a provider may raise anything, and quote the text in it
            raise ModelError(f"embedder= failed ({type(error).__name__}). Check its provider, and try again.") from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError("embedder= did not give one vector of finite numbers for each text. Fix it.")
        return _unit(vectors)


def _missing(cache: RecordCache) -> list[Keyed]:
    records = (cache.records[id_] for id_ in cache.index(Corpus).without_vector)
    return [Keyed(record, cache.keys[record.id]) for record in records if cache.is_live(record)]


def _packed(vectors: Column) -> Column:
    """In 8 bits. Their length is lost, and is 1 again when they are read."""
    return np.asarray(np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-9)), np.int8)


def _unit(vectors: Column) -> Column:
    vectors = vectors.astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return vectors
