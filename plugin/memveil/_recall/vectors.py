"""Makes, stores and loads the vectors of a subject's records."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from memveil._models.embedding import Embedding, packed, unit
from memveil._recall.corpus import Corpus
from memveil_retention._interface.records import RecordCache, Subject
from memveil_retention._interface.store import Keyed

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_SAME_SPACE = 0.97  # 8-bit arithmetic differs a little from one processor to another
_BATCH = 64


def attach(embedding: Embedding, store: Store, cache: RecordCache) -> None:
    """Load the vectors that are stored and not yet in the index."""
    if missing := _missing(cache):
        stored = store.vectors.get(cache.subject, _space_in(embedding, store), missing)
        if found := [each.record for each in missing if each.record.header.blob in stored]:
            rows = np.frombuffer(b"".join(stored[record.header.blob] for record in found), np.int8)
            cache.index(Corpus).set_vectors(found, unit(rows.reshape(len(found), -1)))


def fill(
    embedding: Embedding,
    store: Store,
    subject: Subject,
    goes_on: Callable[[], bool] = lambda: True,
    most: int | None = None,
) -> None:
    """Make and store the missing vectors, the newest first. With `most`, make no more and wait for no one."""
    with store.read(subject) as cache:
        if not (corpus := cache.index(Corpus)).without_vector:
            return
    space = _space_in(embedding, store)
    if not corpus.embedding.acquire(blocking=most is None):
        return
    try:
        with cache.lock:
            attach(embedding, store, cache)
            waiting = iter(_missing(cache)[::-1][:most])
        while (batch := list(islice(waiting, _BATCH))) and goes_on():
            if not (current := store.get(subject.id)):
                return
            with store.read(current) as fresh:  # what was forgotten meanwhile is not sent to an embedder
                batch = [each for each in batch if fresh.still_has([each.record])]
            if batch:
                rows = packed(embedding.documents([each.record.content.text.text for each in batch]))
                made = {each.record.header.blob: row.tobytes() for each, row in zip(batch, rows, strict=True)}
                store.vectors.put(subject, space, batch, made)
                with cache.lock:
                    corpus.set_vectors([each.record for each in batch], unit(rows))
    finally:
        corpus.embedding.release()


def _space_in(embedding: Embedding, store: Store) -> str:
    def is_the_same(stored: bytes) -> bool:
        theirs = np.frombuffer(stored, np.int8)
        same_size = theirs.size == embedding.landmarks.size
        return same_size and bool(
            (unit(theirs.reshape(embedding.landmarks.shape)) * embedding.landmarks).sum(1).min() > _SAME_SPACE
        )

    embedding.space = embedding.space or store.vectors.space(packed(embedding.landmarks).tobytes(), is_the_same)
    return embedding.space


def _missing(cache: RecordCache) -> list[Keyed]:
    records = (cache.records[id_] for id_ in cache.index(Corpus).without_vector)
    return [Keyed(record, cache.keys[record.id]) for record in records if cache.is_live(record)]
