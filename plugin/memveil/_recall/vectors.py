"""Makes, stores and loads the vectors of a subject's records, and stores the journal's index."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from memveil._models.embedding import Column, Embedding, packed, unit
from memveil._recall.corpus import TERMS, Corpus, segment_of
from memveil_retention._interface.records import Record, RecordCache, Subject
from memveil_retention._interface.store import Keyed

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_SAME_SPACE = 0.97  # 8-bit arithmetic differs a little from one processor to another
_BATCH = 64
_SECONDS_FOR_A_FEW = 0.3  # that another thread is making, since a note without its vector is easily passed over
_SEGMENTS_AT_ONCE = 4  # which hold up the user's turn


def attach(embedding: Embedding, store: Store, cache: RecordCache) -> None:
    """Load the vectors that are stored and not yet in the index."""
    if not (corpus := cache.index(Corpus)).without_vector:
        return
    space = _space_in(embedding, store)
    if not corpus.has_vectors:
        for entries, rows in cache.stored_indexes.load(space):
            corpus.set_vectors(entries, _unpacked(rows, len(entries)))
    if missing := _missing(cache):
        stored = store.vectors.get(cache.subject, space, missing, cache.key_of)
        if found := [each for each in missing if each.header.blob in stored]:
            corpus.set_vectors(found, _unpacked(b"".join(stored[each.header.blob] for each in found), len(found)))


def store_the_index(
    embedding: Embedding | None, store: Store, subject: Subject, goes_on: Callable[[], bool] = lambda: True
) -> None:
    """So that the user's first turn in another process is quick."""

    def vectors_of(entries: Sequence[Record]) -> bytes | None:
        vectors = [vector for entry in entries if (vector := cache.index(Corpus).vector_of(entry)) is not None]
        return packed(np.array(vectors)).tobytes() if len(vectors) == len(entries) else None

    def terms_of(entries: Sequence[Record]) -> bytes | None:
        cache.open(entries)
        return segment_of(entries) if all(entry.content.kind for entry in entries) else None

    while goes_on():
        with store.read(subject) as cache:
            has_saved = cache.stored_indexes.save(TERMS, terms_of, _SEGMENTS_AT_ONCE)
            if embedding and embedding.space:
                has_saved |= cache.stored_indexes.save(embedding.space, vectors_of, _SEGMENTS_AT_ONCE)
        if not has_saved:
            return


def fill(
    embedding: Embedding,
    store: Store,
    subject: Subject,
    goes_on: Callable[[], bool] = lambda: True,
    most: int | None = None,
) -> None:
    """Make and store the missing vectors, the newest first. With `most`, make no more and hardly wait."""
    with store.read(subject) as cache:
        if not (corpus := cache.index(Corpus)).without_vector:
            return
    space = _space_in(embedding, store)
    patience = -1 if most is None else _SECONDS_FOR_A_FEW * (len(corpus.without_vector) <= most)
    if not corpus.embedding.acquire(timeout=patience):
        return
    try:
        with cache.lock:
            attach(embedding, store, cache)
            waiting = iter(_missing(cache)[::-1][:most])
        while (batch := list(islice(waiting, _BATCH))) and goes_on():
            if not (current := store.get(subject.id)):
                return
            with store.read(current) as fresh:  # what was forgotten meanwhile is not sent to an embedder
                fresh.open(batch)
                keyed = [Keyed(each, fresh.key_of(each)) for each in batch if fresh.still_has([each])]
            if batch := [each.record for each in keyed]:
                rows = packed(embedding.documents([each.content.text.text for each in batch]))
                made = {each.header.blob: row.tobytes() for each, row in zip(batch, rows, strict=True)}
                store.vectors.put(subject, space, keyed, made)
                with cache.lock:
                    corpus.set_vectors(batch, unit(rows))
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


def _missing(cache: RecordCache) -> list[Record]:
    return [*filter(cache.is_live, map(cache.records.__getitem__, cache.index(Corpus).without_vector))]


def _unpacked(rows: bytes, count: int) -> Column:
    return unit(np.frombuffer(rows, np.int8).reshape(count, -1))
