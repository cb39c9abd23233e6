"""One user's searchable records as columns of numbers. The journal's part can be stored in segments.

A record is scored together with its neighbours, but nothing of theirs is kept in its row: the mixing is done for
each query. So a record that is forgotten or hidden leaves no trace in those around it.
"""

import json
import math
import re
import threading
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np

from memveil._models.embedding import Column
from memveil._records.journal import conversation_of
from memveil._text.terms import identifiers_in, terms_in, terms_of
from memveil_retention._interface.records import Header, Record, RecordCache

LAYERS = ("journal", "fact", "note", "summary", "document")
TERMS = "terms 1"  # the kind of a stored segment. Count it up whenever `terms_of` or `segment_of` changes.

_K1 = 1.2
_B = 0.35
_WEIGHTS = (0.4, 0.25, 0.2, 0.1)  # of the entry before, the one after, the second before and the second after
_SPEAKER = re.compile(r"(\[PERSON_\d+\]|[^\W\d]{2,20})[:：]")
_COLUMNS: dict[str, Any] = {
    "layer": np.int8,
    "role": np.int32,
    "speaker": np.int32,
    "scope": np.int32,
    "thread": np.int32,
    "tags": np.int32,
}
_COLUMNS |= {"before": np.intp, "after": np.intp, "length": np.float32, "norm": np.float32}
_COLUMNS |= {"at": np.float64, "since": np.float64}  # `since` is when its age counts from
_CHUNK = 2048


@dataclass(frozen=True)
class View:
    """What one kind of reader sees. It serves every query until a record comes, goes or expires."""

    reader: object
    until: float
    visible: Column
    neighbours: Sequence[Column]
    lengths: Column  # BM25's allowance for each row's length


class Corpus:
    """Row 0 stands for no record, and so does a row whose record has gone."""

    def __init__(self) -> None:
        self.records: list[Record | None] = [None]
        self.row_of: dict[str, int] = {}
        self.without_vector: dict[str, None] = {}  # ids, oldest first
        self.tells_of_a_change: dict[str, bool] = {}  # by entry, for those that a turn has had read
        self.embedding = threading.Lock()  # held by whoever makes the missing vectors
        self._columns: dict[str, Column] = {name: np.zeros(8, kind) for name, kind in _COLUMNS.items()}
        self._vectors: Column | None = None
        self._postings: dict[str, array[int]] = {}  # a row for each time that a term occurs
        self._occurrences = 0
        self._codes: dict[Hashable, int] = {None: 0}
        self._threads: dict[Hashable, list[tuple[int, int]]] = {}  # positions and rows
        self._unnormed: set[int] = set()
        self._view: View | None = None

    @property
    def size(self) -> int:
        arrays = sum(each.nbytes for each in [*self._columns.values(), self._vectors] if each is not None)
        return (
            arrays
            + 400 * len(self.records)
            + 220 * len(self._postings)
            + 5 * self._occurrences
            + 250 * len(self._threads)
        )

    @property
    def has_vectors(self) -> bool:
        return self._vectors is not None

    def load(self, cache: RecordCache) -> list[Record]:
        """Take in the stored segments, and return the records that they lack."""
        self._make_room(len(cache.records) + 1)
        for entries, segment in cache.stored_indexes.load(TERMS):
            self._add_segment(entries, segment)
        for thread in self._threads.values():
            rows = [row for _, row in thread]
            self._columns["before"][rows[1:]], self._columns["after"][rows[:-1]] = rows[:-1], rows[1:]
        cache.open(left := [record for record in cache.records.values() if record.id not in self.row_of])
        return left

    def column(self, name: str) -> Column:
        return self._columns[name][: len(self.records)]

    def code(self, value: Hashable) -> int:
        """What the columns hold for a role, speaker, scope or thread."""
        return self._codes.get(value, -1)

    def tagged(self, tags: Collection[str]) -> Column:
        """The rows that have all of these."""
        codes = [code for its, code in self._codes.items() if isinstance(its, tuple) and set(tags) <= set(its)]
        return np.isin(self.column("tags"), codes)

    def covers(self, record: Record) -> bool:
        return record.header.layer in LAYERS and record.content.kind != "title"

    def add(self, record: Record) -> None:
        if not self.covers(record):
            return
        header, content, self._view = record.header, record.content, None
        if not (row := self.row_of.get(record.id, 0)):
            row = self.row_of[record.id] = len(self.records)
            self.records.append(record)
            self._make_room(len(self.records))
            self._index(record, row)
        self.records[row] = record
        self._columns["since"][row] = _since(header)
        self._columns["scope"][row] = self._codes.setdefault(content.scope, len(self._codes))

    def remove(self, record: Record) -> None:
        if not (row := self.row_of.pop(record.id, 0)):
            return
        for term in set(_terms(record)):
            rows = self._postings[term]
            start, end = bisect_left(rows, row), bisect_left(rows, row + 1)
            self._occurrences -= end - start
            del rows[start:end]
            if not rows:
                del self._postings[term]
        if record.header.layer == "journal":
            thread = self._threads[conversation_of(record)]
            del thread[bisect_left(thread, (record.header.position, row))]
            self._link(self._columns["before"][row], self._columns["after"][row])
            if not thread:
                del self._threads[conversation_of(record)]
        self.records[row] = self._view = None
        self.without_vector.pop(record.id, None)
        for column in [*self._columns.values(), *([] if self._vectors is None else [self._vectors])]:
            column[row] = 0

    def set_vectors(self, records: Sequence[Record], vectors: Column) -> None:
        if self._vectors is None:
            self._vectors = np.zeros((len(self._columns["at"]), vectors.shape[1]), np.float32)
        rows, kept = [], []
        for at, record in enumerate(records):
            held = self.records[row := self.row_of.get(record.header.id, 0)]
            if held and held.header.blob == record.header.blob:  # it may have been revised meanwhile
                self.without_vector.pop(record.header.id, None)
                rows.append(row)
                kept.append(at)
        self._vectors[rows] = vectors[kept]
        self._unnormed.update(rows)

    def vector_of(self, record: Record) -> Column | None:
        return (
            None if self._vectors is None or record.id in self.without_vector else self._vectors[self.row_of[record.id]]
        )

    def holders(self, term: str) -> Sequence[int]:
        return self._postings.get(term, ())

    def holds(self, terms: Iterable[str]) -> bool:
        return any(term in self._postings for term in terms)

    def rows_with(self, terms: Iterable[str]) -> Column:
        """A row for each occurrence."""
        return np.concatenate(
            [np.array(self._postings.get(term, ()), np.intp) for term in terms] or [np.zeros(0, np.intp)]
        )

    def rarity(self, terms: Collection[str]) -> float:
        found = min(sum(len(self._postings.get(term, ())) for term in terms), len(self.row_of))
        return math.log(1 + (len(self.row_of) - found + 0.5) / (found + 0.5))

    def view(self, reader: object, now: float, see: Callable[[], tuple[Column, float]]) -> View:
        """`see` gives the rows that are visible, and the time when the first of them expires."""
        if not self._view or self._view.reader != reader or now >= self._view.until:
            visible, until = see()
            neighbours = self._neighbours(slice(None))
            lengths = _mixed(self.column("length") * visible, neighbours)
            mean = max(float(lengths[visible].sum()), 1) / max(int(visible.sum()), 1)
            self._view = View(reader, until, visible, neighbours, _K1 * (1 - _B + _B * lengths / mean))
        return self._view

    def by_keyword(self, groups: Sequence[Collection[str]], view: View) -> Column:
        """BM25. The terms of a group count as one."""
        before, after, second_before, second_after = view.neighbours
        scores, counts = np.zeros((2, len(view.visible)), np.float32)
        for group in groups:
            rows = self.rows_with(group)
            rows = rows[view.visible[rows]]
            # An occurrence counts for the entry after it as "the one before", and so on.
            reached = np.concatenate([rows, after[rows], before[rows], second_after[rows], second_before[rows]])
            np.add.at(counts, reached, np.repeat(np.array((1, *_WEIGHTS), np.float32), len(rows)))
            scores[reached] += self.rarity(group) * counts[reached] / (counts[reached] + view.lengths[reached])
            counts[reached] = 0
        return scores

    def by_meaning(self, query: Column, view: View) -> tuple[Column, Column]:
        """Cosines: of each record alone, and of its vector mixed with its neighbours'."""
        if self._vectors is None:
            return np.zeros(len(view.visible)), np.zeros(len(view.visible))
        if self._unnormed:
            self._norm()
        # Row by row, since one large product starts threads, and is many times slower on a busy machine.
        alone = (self._vectors[: len(view.visible), None] @ query)[:, 0] * view.visible
        return alone, _mixed(alone, view.neighbours) / np.maximum(self.column("norm"), 1)

    def _neighbours(self, rows: Column | slice) -> list[Column]:
        before, after = self.column("before"), self.column("after")
        return [before[rows], after[rows], before[before[rows]], after[after[rows]]]

    def _norm(self) -> None:
        assert self._vectors is not None
        changed = np.fromiter(self._unnormed, np.intp)
        touched = np.unique(np.concatenate([changed, *self._neighbours(changed)])) if len(changed) else changed
        self._unnormed = set()
        for at in range(0, len(touched), _CHUNK):
            rows = touched[at : at + _CHUNK]
            near = zip(_WEIGHTS, self._neighbours(rows), strict=True)
            mixed = self._vectors[rows] + sum(weight * self._vectors[others] for weight, others in near)
            self._columns["norm"][rows] = np.linalg.norm(mixed, axis=1)

    def _index(self, record: Record, row: int) -> None:
        header, terms = record.header, _terms(record)
        for term in terms:
            if (rows := self._postings.get(term)) is None:
                rows = self._postings[term] = array("i")
            rows.append(row)
        self._occurrences += len(terms)
        for name, value in {
            "role": record.content.kind,
            "speaker": _speaker(record),
            "thread": header.thread,
            "tags": record.content.tags,
        }.items():
            self._columns[name][row] = self._codes.setdefault(value, len(self._codes))
        self._columns["layer"][row] = LAYERS.index(header.layer) + 1 if header.layer in LAYERS else 1
        self._columns["at"][row], self._columns["length"][row] = header.at.timestamp(), len(terms)
        self.without_vector[record.id] = None
        if header.layer == "journal":
            thread = self._threads.setdefault(conversation_of(record), [])
            thread.insert(at := bisect_left(thread, (header.position, row)), (header.position, row))
            self._link(thread[at - 1][1] if at else 0, row)
            self._link(row, thread[at + 1][1] if at + 1 < len(thread) else 0)

    def _add_segment(self, entries: Sequence[Record], segment: bytes) -> None:
        about, _, postings = segment.partition(b"\n")
        roles, speakers, scopes, tags, lengths, terms, ends = json.loads(about)
        first, headers = len(self.records), [entry.header for entry in entries]
        rows = (np.frombuffer(postings, "<u2").astype(np.intc) + first).tobytes()
        for term, start, end in zip(terms, [0, *ends], ends, strict=False):
            if (held := self._postings.get(term)) is None:
                held = self._postings[term] = array("i")
            held.frombytes(rows[4 * start : 4 * end])
        self._occurrences += sum(lengths)
        self.records += entries
        for row, (header, scope) in enumerate(zip(headers, scopes, strict=True), first):
            self.row_of[header.id], self.without_vector[header.id] = row, None
            self._threads.setdefault((scope, header.thread or header.at), []).append((header.position, row))
        coded = {"role": roles, "speaker": speakers, "scope": scopes, "thread": [each.thread for each in headers]}
        coded["tags"] = map(tuple, tags)
        columns: dict[str, Any] = {
            **{name: [self._codes.setdefault(each, len(self._codes)) for each in its] for name, its in coded.items()},
            "layer": LAYERS.index("journal") + 1,
            "length": lengths,
            "at": [each.at.timestamp() for each in headers],
            "since": [*map(_since, headers)],
        }
        for name, values in columns.items():
            self._columns[name][first : len(self.records)] = values

    def _link(self, first: int, second: int) -> None:
        self._columns["after"][first], self._columns["before"][second] = first and second, second and first
        self._unnormed |= {int(first), int(second)}

    def _make_room(self, rows: int) -> None:
        if rows > len(self._columns["at"]):
            more = rows - len(self._columns["at"]) + max(rows // 8, 8)
            self._columns = {name: np.pad(column, (0, more)) for name, column in self._columns.items()}
            self._vectors = None if self._vectors is None else np.pad(self._vectors, ((0, more), (0, 0)))


class ItemCorpus(Corpus):
    def load(self, cache: RecordCache) -> list[Record]:
        return [*cache.records.values()]

    def covers(self, record: Record) -> bool:
        return record.header.layer == "item" and not record.content.kind  # an unindexed item has a kind

    def scores(self, groups: Sequence[Collection[str]]) -> dict[str, float]:
        scores = self.by_keyword(groups, self.view(None, 0, lambda: (self.column("layer") > 0, math.inf)))
        return {record.id: float(scores[row]) for row in np.flatnonzero(scores) if (record := self.records[row])}


def segment_of(entries: Sequence[Record]) -> bytes:
    """What the corpus takes from the text of some entries: a line of JSON, and then each term's rows."""
    terms, postings = [*map(_terms, entries)], defaultdict[str, list[int]](list)
    for row, its in enumerate(terms):
        for term in its:
            postings[term].append(row)
    columns = ([e.content.kind for e in entries], [*map(_speaker, entries)], [e.content.scope for e in entries])
    about = [
        *columns,
        [e.content.tags for e in entries],
        [*map(len, terms)],
        [*postings],
        [*accumulate(map(len, postings.values()))],
    ]
    return json.dumps(about).encode() + b"\n" + np.fromiter(chain(*postings.values()), "<u2").tobytes()


def _speaker(record: Record) -> str | None:
    named = _SPEAKER.match(record.content.text.text)
    return next(iter(terms_in(named[1])), None) if named else None


def _since(header: Header) -> float:
    return -math.inf if header.hidden else (header.renewed or header.at).timestamp()


def _mixed(values: Column, neighbours: Sequence[Column]) -> Column:
    return values + sum(weight * values.take(rows) for weight, rows in zip(_WEIGHTS, neighbours, strict=True))


def _terms(record: Record) -> list[str]:
    return [*terms_of(record.content.text), *identifiers_in(record.content.text.text)]
