"""Which notes bear on a turn. A question seldom shares a word with them, so their topics count most."""

import math
from collections import Counter
from collections.abc import Callable, Collection

import numpy as np

from memveil._models.embedding import Column
from memveil._recall.corpus import Corpus
from memveil._recall.query import Query
from memveil._records.notes import readable_notes
from memveil._records.statement import Statement
from memveil._settings import Settings
from memveil._text.words import is_light
from memveil_retention._interface.records import Record, RecordCache

_MOST_SHOWN = 12
_CANDIDATES = 40
# A logistic fit to the questions of the held-out writer in `training/data/`, in units of the margin in meaning.
_FOR_THE_TOPIC, _FOR_A_WORD, _FOR_SAFETY, _FOR_A_CHANGE = 0.67, 0.08, 0.05, 0.1
_AGAINST_NO_TOPIC = 0.45  # of a turn that is about no part of the user's life
_WITHOUT_A_VECTOR = -0.35
_ENOUGH = -0.2


def best_notes(
    cache: RecordCache, query: Query, shown: Collection[str], settings: Settings
) -> list[tuple[float, Record]]:
    """Each with how far it is above what a note needs. `shown` marks the messages that the model has anyway."""
    corpus, today, found = cache.index(Corpus), f"{cache.now:%Y-%m-%d}", []
    asked = [group for group in query.groups if not all(map(is_light, group))]
    words = Counter(row for group in asked for row in set(corpus.rows_with(group).tolist()))
    for note in [] if settings.notes is False else readable_notes(cache, settings.scope):
        entry = cache.records.get(next(iter(note.record.header.sources), ""))
        if not (entry and entry.header.mark in shown) and not note.has_ended(cache.now):
            vector = None if query.vector is None else corpus.vector_of(note.record)
            found.append((_bearing(note, query, words[corpus.row_of[note.id]], today), vector, note.record))

    def with_meaning(by: Callable[[Column, Column], float], bearing: float, vector: Column | None) -> float:
        return bearing + (_WITHOUT_A_VECTOR if vector is None or query.vector is None else by(query.vector, vector))

    nearest = sorted(found, key=lambda each: -with_meaning(np.dot, *each[:2]))[:_CANDIDATES]
    margin = settings.embedding.margin if settings.embedding else np.dot
    scored = ((with_meaning(margin, bearing, vector) - _ENOUGH, record) for bearing, vector, record in nearest)
    return sorted((each for each in scored if each[0] >= 0), key=lambda each: -each[0])[:_MOST_SHOWN]


def _bearing(note: Statement, query: Query, shared_words: int, today: str) -> float:
    traits, topics = note.traits, query.gist.topics
    in_common = sum(math.sqrt(weight * topics.get(name, 0)) for name, weight in traits.topics.items() if name != "none")
    is_today = bool(traits.days and traits.days[0] == traits.days[1] == today)
    is_for_every_turn = is_today or query.gist.is_broad or traits.topics.get("style", 0) > 0.5
    return (
        _FOR_THE_TOPIC * in_common
        + _FOR_A_WORD * min(shared_words, 2) * (1 + 2 * (query.vector is None))
        + _FOR_SAFETY * traits.is_safety
        + _FOR_A_CHANGE * traits.tells_of_a_change
        + (1 if is_for_every_turn else -_AGAINST_NO_TOPIC * topics.get("none", 0) * (not shared_words))
    )
