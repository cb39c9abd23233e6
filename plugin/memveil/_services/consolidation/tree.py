"""Clusters passages or entries by meaning and summarises each cluster, then those clusters, as RAPTOR does.

A node's sources are its children, so it goes with any leaf under it. Its text is made from leaves, never from nodes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from memveil._models.embedding import Column
from memveil._recall.corpus import Corpus
from memveil._recall.vectors import fill
from memveil._records.documents import PASSAGE, DocumentIndex, body, opening, spread
from memveil._records.journal import Conversations
from memveil._services.consolidation.summaries import by_model
from memveil._settings import Settings
from memveil._text.labels import label
from memveil_redaction import Redacted
from memveil_retention._interface.records import Draft, Origin, Record, RecordCache, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

CLUSTER = "cluster"
_FEWEST_LEAVES = 12
_MOST_CHILDREN = 10
_LINES = 5
_SAMPLE = 40  # leaves whose vectors stand for a node


def grow(store: Store, settings: Settings, subject: Subject, goes_on: Callable[[], bool]) -> int:
    """Give a parent to whatever has none, level by level, and return the number of new nodes."""
    with store.read(subject) as cache:
        if not settings.embedding or not (settings.tree or cache.index(DocumentIndex).passages):
            return 0
    fill(settings.embedding, store, subject, goes_on)
    written, size = 0, 1 if settings.llm else 200
    for level in count():
        with store.read(store.get(subject.id) or subject) as cache:
            orphans = _orphans(cache, level, with_entries=settings.tree)
            plans = [
                (children, _leaves_that_speak_for(children, cache))
                for group in orphans
                for children in _clusters(group, cache)
            ]
            known, is_the_top = (
                [cache.values.placeholders],
                not any(_level(each) > level for each in cache.index(Conversations).summaries.values()),
            )
        if not plans and is_the_top:
            break
        for at in range(0, len(plans), size):
            if not goes_on() or not (current := store.get(subject.id)):
                return written
            with store.read(current) as cache:  # what was forgotten meanwhile is not sent to a model
                some = [plan for plan in plans[at : at + size] if cache.still_has([*plan[0], *plan[1]])]
            texts = [
                by_model(text := Redacted.lines(map(_line, leaves)), settings, known) or (text, None)
                for _, leaves in some
            ]
            with store.transaction(subject, "summarise") as transaction:
                taken = _with_a_parent(transaction.cache)
                for (children, leaves), (text, redaction) in zip(some, texts, strict=True):
                    if transaction.cache.still_has([*children, *leaves]) and taken.isdisjoint(
                        each.id for each in children
                    ):
                        origin = Origin(min(each.header.at for each in children), scope=children[0].content.scope)
                        transaction.gate.admit([_node(text, children, level, transaction.cache)], redaction, origin)
                        written += 1
    return written


def _node(text: Redacted, children: Sequence[Record], level: int, cache: RecordCache) -> Draft:
    """It ends no later than its first child."""
    oldest = min(each.header.renewed or each.header.at for each in children)
    since = cache.now if _tree_of(children[0]) else oldest  # a document may outlast the journal's policy
    ends = [end for each in children if (end := cache.expires(each.header))]
    return Draft(
        layer="summary",
        text=text,
        kind=f"{CLUSTER} {level + 1}",
        sources=tuple(each.id for each in children),
        digests=(_tree_of(children[0]),),
        renewed=since,
        ttl=min(ends) - since if ends else None,
    )


def _level(record: Record) -> int:
    kind, _, number = record.content.kind.partition(" ")
    return int(number) if kind == CLUSTER else 0


def _tree_of(record: Record) -> str:
    """A document's id, or nothing for the journal."""
    return (
        record.header.sources[0]
        if record.content.kind == PASSAGE
        else record.content.digests[0]
        if _level(record)
        else ""
    )


def _with_a_parent(cache: RecordCache) -> set[str]:
    nodes = (each for each in cache.index(Conversations).summaries.values() if _level(each) and cache.is_live(each))
    return {source for node in nodes for source in node.header.sources}


def _orphans(cache: RecordCache, level: int, *, with_entries: bool) -> Iterator[list[Record]]:
    conversations, taken = cache.index(Conversations), _with_a_parent(cache)
    records = (
        [each for each in conversations.summaries.values() if _level(each) == level]
        if level
        else [
            *(passage for passages in cache.index(DocumentIndex).passages.values() for passage in passages),
            *(entry for entry in (conversations.entries if with_entries else ()) if entry.content.kind == "user"),
        ]
    )
    trees: defaultdict[Hashable, list[Record]] = defaultdict(list)
    for record in records:
        if record.id not in taken and cache.is_live(record):
            trees[record.content.scope, _tree_of(record)].append(record)
    return (group for group in trees.values() if len(group) >= (2 if level else _FEWEST_LEAVES))


def _leaves(record: Record, cache: RecordCache) -> Sequence[Record]:
    if not _level(record):
        return [record]
    children = (cache.records[id_] for id_ in record.header.sources if id_ in cache.records)
    return spread([leaf for child in children for leaf in _leaves(child, cache)], _SAMPLE)


def _vectors(records: Sequence[Record], cache: RecordCache) -> Column:
    """Of a node, the mean of its leaves'."""
    corpus = cache.index(Corpus)
    found = [[v for leaf in _leaves(each, cache) if (v := corpus.vector_of(leaf)) is not None] for each in records]
    size = next((len(vectors[0]) for vectors in found if vectors), 1)
    return np.array([np.mean(vectors, axis=0) if vectors else np.zeros(size) for vectors in found])


def _clusters(records: Sequence[Record], cache: RecordCache) -> Iterator[list[Record]]:
    """Halves the records by 2-means until each part is small, so the cost is n log n."""
    vectors, parts = _vectors(records, cache), [np.arange(len(records))]
    while parts:
        if len(rows := parts.pop()) <= _MOST_CHILDREN:
            yield [records[row] for row in sorted(rows.tolist())]
            continue
        centred = vectors[rows] - vectors[rows].mean(axis=0)
        along = centred @ centred[np.linalg.norm(centred, axis=1).argmax()]
        for _ in range(8):
            along = centred @ centred[along > 0].sum(axis=0)
        cut = int(np.clip((along <= 0).sum(), len(rows) // 4, len(rows) - len(rows) // 4))
        parts += np.split(rows[np.argsort(along, kind="stable")], [cut])


def _leaves_that_speak_for(children: Sequence[Record], cache: RecordCache) -> list[Record]:
    """The most central leaf of each child, and of those each time the one that is least like the ones taken."""

    def central(child: Record) -> Record:
        vectors = _vectors(leaves := _leaves(child, cache) or [child], cache)
        return leaves[int((vectors @ vectors.mean(axis=0)).argmax())]

    vectors = _vectors(leaves := [central(child) for child in children], cache)
    chosen = [int((vectors @ vectors.mean(axis=0)).argmax())]
    while len(chosen) < min(_LINES, len(leaves)):
        nearest = (vectors @ vectors[chosen].T).max(axis=1)
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return [leaves[index] for index in sorted(chosen)]


def _line(leaf: Record) -> Redacted:
    if leaf.content.kind == PASSAGE:
        return label("document: ") + opening(body(leaf))
    return label("user: ") + leaf.content.text.slice(0, 200)
