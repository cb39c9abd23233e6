"""BM25 over one user's entries and statements. It lives in memory only."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from memveil.recall.terms import terms_of
from memveil_retention.record import Record

_K1 = 1.2
_B = 0.75


class KeywordIndex:
    def __init__(self) -> None:
        self._postings: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._documents: dict[str, tuple[int, int]] = {}  # length and position
        self._total_length = 0

    def covers(self, record: Record) -> bool:
        return record.header.layer in ("journal", "fact")

    def add(self, record: Record) -> None:
        if self.covers(record):
            terms = terms_of(record.content.text)
            for term, count in Counter(terms).items():
                self._postings[term][record.id] = count
            self._documents[record.id] = len(terms), record.header.position
            self._total_length += len(terms)

    def remove(self, record: Record) -> None:
        if record.id in self._documents:
            self._total_length -= self._documents.pop(record.id)[0]
            for term in set(terms_of(record.content.text)):
                del self._postings[term][record.id]
                if not self._postings[term]:
                    del self._postings[term]

    def scores(self, terms: Iterable[str]) -> dict[str, float]:
        scores: defaultdict[str, float] = defaultdict(float)
        for term in set(terms) & self._postings.keys():
            postings = self._postings[term]
            rarity = math.log(1 + (len(self._documents) - len(postings) + 0.5) / (len(postings) + 0.5))
            per_word = _K1 * _B * len(self._documents) / self._total_length
            for id_, count in postings.items():
                scores[id_] += rarity * count / (count + _K1 * (1 - _B) + per_word * self._documents[id_][0])
        return scores

    def search(self, terms: Iterable[str]) -> Iterator[str]:
        """The ids of the records that hold any of the terms: the best first, and the newer of two equals."""
        ranked = [(-score, -self._documents[id_][1], id_) for id_, score in self.scores(terms).items()]
        heapq.heapify(ranked)
        while ranked:
            yield heapq.heappop(ranked)[2]


class ItemIndex(KeywordIndex):
    def covers(self, record: Record) -> bool:
        return record.header.layer == "item" and not record.content.kind  # an unindexed item has a kind
