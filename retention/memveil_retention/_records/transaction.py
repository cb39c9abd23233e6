"""One transaction on one subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from memveil_redaction._engine import Redaction
from memveil_redaction._redacted import Redacted
from memveil_retention._errors import OnHold
from memveil_retention._model.lineage import Lineage
from memveil_retention._model.record import STATED, Header, Record, Traits
from memveil_retention._records.cache import Delta, RecordCache
from memveil_retention._records.gate import Gate, Rescrubbed
from memveil_retention._tables.key_store import SubjectRows, ticks

if TYPE_CHECKING:
    from memveil_retention._tables.data_store import DataStore


@dataclass
class Remains:
    """What a deletion leaves, for its receipt. `possible` are records that may be what was meant."""

    possible: list[Record] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    not_reached: list[str] = field(default_factory=list)
    is_complete: bool = True


class Outcome(NamedTuple):
    destroyed: list[Record]  # or hidden
    revised: list[Record]
    threads: set[str]  # their marks
    possible: list[Record]
    left_of: Mapping[str, Redacted]  # each revised record, by its id

    @property
    def touches_a_record(self) -> bool:
        return bool(self.destroyed or self.revised)


class Transaction:
    """While it is open nobody else can write or delete, so what `cache` shows still stands at the commit.

    When it is `soft`, whatever it would destroy or revise is hidden instead, and can be restored in its grace.
    """

    def __init__(self, cache: RecordCache, rows: SubjectRows, now: datetime) -> None:
        self.cache = cache
        self.soft = False
        self.is_a_correction = False  # which a user may have while their memory is paused
        self.version = cache.subject.version  # the subject's, once this is committed
        self.counters = cache.subject.counters
        self.gate = Gate(cache, self.counters)
        self.counts = Counter[str]()  # by layer: what it destroyed, hid or restored
        self.destroyed: list[Header] = []
        self.retired: list[Header] = []  # the destroyed, and the old versions of the revised
        self.remains = Remains()
        self._rows = rows
        self._now = now
        self._columns: dict[str, object] = {}
        self._revised: dict[str, Redacted] = {}
        self._marks: set[str] = set()
        self._hidden: list[Header] = []
        self._threads: set[str] = set()

    def update_headers(self, ids: Iterable[str], **columns: str | int | None) -> None:
        """Set statements' `restates`, `agrees`, `replaced_by`, `status` or `used`."""
        self._rows.update(ids, **columns)

    def link(self, earlier: str, later: Collection[str]) -> None:
        """Note that later statements or notes may change one that is stored."""
        if (header := self.cache.lineage.headers.get(earlier)) and not set(later) <= set(header.updated_by):
            self._rows.update([earlier], updated_by=" ".join(dict.fromkeys([*header.updated_by, *later])))

    def unlink(self, earlier: str, later: Collection[str]) -> None:
        links = self.cache.lineage.headers[earlier].updated_by
        if len(left := [each for each in links if each not in later]) < len(links):
            self._rows.update([earlier], updated_by=" ".join(left) or None)

    def set_traits(self, record: Record, traits: Traits) -> None:
        sealed = self.cache.subject.seal_traits(record.header, self.cache.key_of(record), traits)
        self._rows.update([record.id], traits=sealed)

    def await_consolidation(self, *, awaits: bool = True) -> None:
        self._columns["pending"] = ticks(self._now) if awaits else None

    def touch(self, record: Record) -> None:
        """Start a record's time to live anew."""
        self._rows.update([record.id], renewed=self._now)

    def set(self, *, on_hold: bool | None = None, limits: str | None = None) -> None:
        """Put the subject under a legal hold or lift it, or give it stricter policies."""
        self._columns |= {
            name: value for name, value in (("on_hold", on_hold), ("limits", limits)) if value is not None
        }

    def revise(self, record: Record, text: Redacted) -> None:
        """Keep a record's id and lineage, with less text. The old text's key is destroyed."""
        self.tombstone([record.id])
        self.destroy_threads(filter(None, [record.header.thread]))
        self._revised[record.id] = text
        if self.soft:
            self._hidden.append(record.header)
        else:
            self.retired.append(record.header)
            self.gate.revise(record, text)

    def rescrub(self, again: Sequence[Rescrubbed], redaction: Redaction) -> None:
        """Give records a text with more taken out, under new keys. All else about them stays."""
        self.retired += (each.record.header for each in again)
        self.counts += Counter(each.record.header.layer for each in again)
        self.gate.rescrub(again, redaction)
        self.destroy([])  # the placeholders and vault values that they no longer use

    def destroy(self, ids: Iterable[str]) -> list[Header]:
        """Destroy records, with all that derives from them and all that only they used."""
        lineage = self.cache.lineage
        if self.soft:
            doomed = [lineage.headers[id_] for id_ in lineage.with_derived(ids)]
            self._hidden += doomed
            return doomed
        if self.gate.sealed:  # what this transaction adds may use the same placeholders
            lineage = Lineage([*lineage.headers.values(), *(sealed.header for sealed in self.gate.sealed)])
        doomed = [lineage.headers[id_] for id_ in lineage.with_unused(lineage.with_derived(ids))]
        new = {header.id for header in doomed} - {header.id for header in self.destroyed}
        self.destroyed += [header for header in doomed if header.id in new]
        self.retired += [header for header in doomed if header.id in new]
        return doomed

    def forget(self, ids: Iterable[str]) -> None:
        """As `destroy`, with the checkpoints that hold their text. Their messages are never written back."""
        doomed = self.destroy(ids)
        # The ids tell a run in flight that something in its prompt is gone.
        self.tombstone(mark for header in doomed for mark in (header.id, header.mark) if mark)
        self.destroy_threads(header.thread for header in doomed if header.thread and header.layer != "summary")
        if any(header.layer == "summary" for header in doomed):
            self.await_consolidation()  # which builds it again from the sources that remain

    def destroy_threads(self, marks: Iterable[str]) -> None:
        """Destroy these threads' checkpoints, and drop the turns in flight there, which can see their text."""
        doomed = set(marks)
        self._threads |= doomed
        self.tombstone(doomed)

    def thread_ids(self) -> frozenset[str]:
        return frozenset({row.id for row in self._rows.threads()})

    def takes_thread(self, name: str) -> bool:
        return self.cache.subject.thread_mark(name) in self._threads

    def thread_marks(self, between: tuple[datetime, datetime] | None = None) -> list[str]:
        """Of every thread, or of those that may have been in use during a span."""
        return self._rows.thread_marks(between)

    def tombstone(self, marks: Iterable[str]) -> None:
        """Leave a content-free mark that a record, message or thread was forgotten."""
        self._marks.update(marks)

    def restore(self, ids: Collection[str], threads: Collection[str]) -> None:
        """Bring back records and threads that are in their grace, with all that was hidden together with them."""
        cache = self.cache
        # A summary is made anew instead, since it may have been rebuilt, or rest on what does not come back.
        in_grace = [h for h in cache.lineage.headers.values() if h.layer != "summary" and cache.is_in_grace(h)]
        self.await_consolidation()
        stamps = {header.hidden for header in in_grace if header.hidden and header.id in ids}
        chosen = [header for header in in_grace if header.id in ids or header.hidden in stamps]
        self._rows.update([header.id for header in chosen if header.hidden], hidden=None)
        expired = [h for h in chosen if cache.is_hidden(h._replace(hidden=None))]
        # A fact's later statements are renewed too, or they would expire first and leave an old version standing.
        since = {
            h.restates or h.id: h.position for h in sorted(expired, key=lambda h: -h.position) if h.layer == "fact"
        }
        later = (h for h in cache.lineage.headers.values() if h.position > since.get(h.restates or "", h.position))
        self._rows.update([header.id for header in (*expired, *later)], renewed=self._now)
        restored = self._rows.restore_threads(threads, stamps, cache.retention.thread, self._now)
        self.counts = Counter[str](header.layer for header in chosen) + Counter(thread=restored)

    def outcome(self) -> Outcome:
        """What it would do if it were committed now."""
        self._follow_revisions()
        records, ids = self.cache.records, dict.fromkeys(header.id for header in [*self.destroyed, *self._hidden])
        destroyed = [records[id_] for id_ in ids if id_ in records and id_ not in self._revised]
        threads = self._threads.intersection(self.thread_marks())
        revised = [records[id_] for id_ in self._revised]
        return Outcome(destroyed, revised, threads, self.remains.possible, dict(self._revised))

    def commit(self, data: DataStore) -> Delta | None:
        """For a change that only adds, return what the cache would otherwise have to read back."""
        self._follow_revisions()
        if self.cache.subject.on_hold and not self.soft and (self.retired or self._threads):
            raise OnHold
        # Ciphertext first: if the keys then fail to commit, it is noise.
        data.put(self.cache.subject.id, self.gate.sealed)
        data.drop_indexes(self.cache.subject.id, self.retired)
        self._rows.destroy(self.retired)
        self._rows.add(self.gate.sealed)
        self._rows.forget(self._marks)
        if self.soft:
            self._hide()
        elif self._threads:
            self.counts += Counter(thread=self._rows.destroy_threads(self._threads))
        self.counts += Counter(header.layer for header in self.destroyed)
        deleted = bool(self.retired or self._marks)
        subject = self._rows.advance(self.counters, deleted=deleted, **self._columns)
        self.version = subject.version
        only_adds = not (deleted or self._rows.has_updated or self._columns.keys() - {"pending"})
        return Delta(subject, set(), {}, self.gate.sealed) if only_adds else None

    def _follow_revisions(self) -> None:
        """All that derives from a revised entry goes, except the statements and notes that its text still makes."""
        if self._revised:
            derived = (header for header in self.cache.lineage.headers.values() if header.layer not in STATED)
            self.forget([header.id for header in derived if not self._revised.keys().isdisjoint(header.sources)])

    def _hide(self) -> None:
        # The moment also tells what was hidden together, so no two deletions share one.
        taken = [header.hidden for header in self.cache.lineage.headers.values() if header.hidden]
        stamp = self._now
        while stamp in taken:
            stamp -= timedelta(microseconds=1)
        newly = {header.id: header.layer for header in self._hidden if not header.hidden}
        self._rows.update(newly, hidden=stamp)
        self.counts += Counter(newly.values()) + Counter(thread=self._rows.hide_threads(self._threads, stamp))
