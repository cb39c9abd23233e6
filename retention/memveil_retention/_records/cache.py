"""One subject's records, in memory only. A journal entry is decrypted when it is first read."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, cast

from memveil_redaction._redacted import Redacted
from memveil_retention._keys.cipher import Key, Unreadable
from memveil_retention._model.lineage import Lineage
from memveil_retention._model.policy import NO_EXPIRY, Retention
from memveil_retention._model.record import STATED, Content, Header, Layer, Record
from memveil_retention._model.subject import Sealed, Subject
from memveil_retention._records.masked_values import MaskedValues
from memveil_retention._records.stored_indexes import StoredIndexes

if TYPE_CHECKING:
    from memveil_retention._tables.data_store import DataStore
    from memveil_retention._tables.key_store import SubjectRows

_FOR_PROMPTS = ("journal", "note", "fact", "summary", "document", "card")
_NOTHING = Content(text=Redacted._of([]))
_RECORD_BYTES = 1600  # with its objects; benchmarks/cache.py checks the estimate
_LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC)

log = logging.getLogger("memveil")


class Index(Protocol):
    """Something derived from a cache's records, which the cache keeps up to date."""

    @property
    def size(self) -> int:
        """Its bytes, by an estimate that errs high."""

    def add(self, record: Record) -> None:
        """A statement comes again whenever its header changes."""

    def remove(self, record: Record) -> None: ...


IndexT = TypeVar("IndexT", bound=Index)


class Delta(NamedTuple):
    subject: Subject
    gone: set[str]
    forgotten: dict[str, int]
    changed: list[Sealed]


class _UnopenedEntry(Record):
    """Its content is fetched when it is first asked for. It is empty if the entry has been deleted or altered."""

    __slots__ = ("cache",)
    cache: RecordCache

    def __init__(self, header: Header, cache: RecordCache) -> None:
        object.__setattr__(self, "header", header)
        object.__setattr__(self, "traits", None)
        object.__setattr__(self, "cache", cache)

    def __getattr__(self, name: str) -> object:
        if name != "content":
            raise AttributeError(name)
        with self.cache.lock:
            self.cache.open([self])
        with suppress(AttributeError):
            return object.__getattribute__(self, name)
        return _NOTHING


class RecordCache:
    """Use it only while `RecordStore` lends it, which is when it is locked and as fresh as the key store."""

    def __init__(self, subject: Subject, retention: Retention, clock: Callable[[], datetime], data: DataStore) -> None:
        self.subject = subject
        self.lock = threading.RLock()
        self._for_everyone = retention
        self.retention = retention
        self._clock = clock
        self.now = clock()
        self.lineage = Lineage()
        self.records: dict[str, Record] = {}  # the expired too: ask `is_live`
        self.stored_indexes = StoredIndexes(self, data)
        self.values = MaskedValues(self.subject)
        self.marks: dict[str, str] = {}  # a message's, to the id of its entry
        self.forgotten: dict[str, int] = {}  # a message's or thread's mark, to the version that forgot it
        self.without_traits: set[str] = set()  # statements that format 1 stored
        self.last_position = 0
        self.committed = 0  # the latest version that this process has written
        self._data = data
        self._wrapped: dict[str, tuple[Subject, bytes]] = {}  # each record's key, and the subject that opens it
        self._unopened: set[str] = set()
        self._unreadable: set[str] = set()  # found since the last tick
        self._size = 0
        self._version = self._deletions = 0
        self._sizes: dict[str, int] = {}
        self._indexes: dict[object, Index] = {}

    @property
    def size(self) -> int:
        return self._size + sum(index.size for index in list(self._indexes.values()))

    def expires(self, header: Header) -> datetime | None:
        """When a record is hidden by its age. Not for a vault value, which lasts while it is needed."""
        ends = []
        for each in self.lineage.with_updated(header):
            keep, since = self.retention._of_record(each).keep, each.renewed or each.at
            if keep is None or keep >= _LAST_MOMENT - since:
                return None
            ends.append(since + keep)
        return max(ends)

    def is_live(self, record: Record) -> bool:
        return not self.is_hidden(record.header) and record.id not in self._unreadable

    def still_has(self, records: Iterable[Record]) -> bool:
        """Whether records that were read earlier are all live, and none was revised."""
        held = ((self.records.get(then.id), then) for then in records)
        return all(now and now.header.blob == then.header.blob and self.is_live(now) for now, then in held)

    def is_hidden(self, header: Header) -> bool:
        return self.lineage.is_hidden(header, self.retention, self.now)

    def is_in_grace(self, header: Header) -> bool:
        return self.is_hidden(header) and not self.lineage.is_overdue(header, self.retention, self.now)

    def shows(self, record: Record, scope: str | None) -> bool:
        """Whether an agent may read a record: it has not expired, and is the agent's own or unscoped."""
        return self.is_live(record) and record.content is not _NOTHING and record.content.scope in (None, scope)

    def readable(self, ids: Iterable[str], scope: str | None) -> list[Record]:
        """Ids grant nothing: only this subject's own records are found, and only those that a prompt may hold."""
        records = (self.records.get(id_) for id_ in ids)
        return [r for r in records if r and r.header.layer in _FOR_PROMPTS and self.shows(r, scope)]

    def live(self, layer: Layer) -> Iterator[Record]:
        """A layer's unexpired records of every scope, oldest first."""
        self.open(records := [record for record in self.records.values() if record.header.layer == layer])
        return filter(self.is_live, sorted(records, key=lambda record: record.order))

    def shown(self, layer: Layer, scope: str | None) -> Iterator[Record]:
        """Those of them that an agent may read."""
        return (record for record in self.live(layer) if record.content.scope in (None, scope))

    def key_of(self, record: Record) -> Key:
        """Its own, which also seals its vectors."""
        subject, wrapped = self._wrapped[record.id]
        return subject.unwrap(record.header, wrapped)

    def wrapped_key_of(self, record: Record) -> bytes:
        return self._wrapped[record.id][1]

    def open(self, records: Iterable[Record]) -> None:
        """Decrypt many entries with one fetch. Those that don't open are left out from the next tick on."""
        wanted = [self.records[each.id] for each in records if each.id in self._unopened] if self._unopened else []
        blobs = self._data.fetch(self.subject.id, (entry.header.blob for entry in wanted)) if wanted else {}
        for entry in wanted:
            self._unopened.discard(entry.id)
            if opened := self._opened(entry.header, blobs.get(entry.header.blob, b"")):
                object.__setattr__(entry, "content", opened.content)

    def open_all(self) -> None:
        """For work that reads the whole journal."""
        self.open(self.records.values())
        self._leave_out_the_unreadable()

    def index(self, make: Callable[[], IndexT]) -> IndexT:
        """The cache's one index of a class, built on first use.

        A class with a method `load` gets the cache first, and returns the records that are still to be added.
        """
        if make not in self._indexes:
            index = make()
            records = index.load(self) if hasattr(index, "load") else self.records.values()
            for record in sorted(records, key=lambda record: record.header.position):
                index.add(record)
            self._indexes[make] = index
        return cast(IndexT, self._indexes[make])

    def tick(self) -> None:
        self.now = self._clock()
        self._leave_out_the_unreadable()

    def is_behind(self, subject: Subject) -> bool:
        return max(subject.version, self.committed) > self._version

    def delta(self, subject: Subject, rows: SubjectRows) -> Delta:
        """What changed in the key store since the cache's version. This is the part that holds up writers."""
        deleted = subject.deletions != self._deletions or subject.version <= self._version
        gone = self.lineage.headers.keys() - rows.ids() if deleted else set()
        return Delta(
            subject, gone, rows.forgotten_since(self._version) if deleted else {}, rows.changed_since(self._version)
        )

    def catch_up(self, delta: Delta) -> None:
        self.subject = subject = delta.subject
        retention = NO_EXPIRY if subject.on_hold else self._for_everyone.within(subject.limits)
        self.retention = self.retention if retention == self.retention else retention
        self.forgotten |= delta.forgotten
        for id_ in delta.gone:
            self._remove(id_)
        changed = sorted((s for s in delta.changed if not self._amend(s.header)), key=lambda s: s.header.position)
        is_cold = not self.lineage.headers
        wanted = [s.header.blob for s in changed if not s.blob and not (is_cold and s.header.layer == "journal")]
        blobs = self._data.fetch(subject.id, wanted) if wanted else {}
        for header, key, blob in changed:
            if header.id in self.lineage.headers:
                self._remove(header.id)
            self._wrapped[header.id] = subject, key
            if is_cold and not blob and header.layer == "journal":
                self._unopened.add(header.id)
                self._add(header, _UnopenedEntry(header, self))
            else:
                self._add(header, self._opened(header, blob or blobs.get(header.blob, b"")))
        self._leave_out_the_unreadable()
        self._version, self._deletions = subject.version, subject.deletions

    def _amend(self, header: Header) -> bool:
        """Take a statement's new header, where its content is the same."""
        old = self.records.get(header.id)
        if not old or old.header.blob != header.blob or header.layer not in STATED:
            return False
        self.lineage.add(header)
        self.records[header.id] = record = self._record(header, old.content, self.key_of(old))
        for index in self._indexes.values():
            index.add(record)
        return True

    def _opened(self, header: Header, blob: bytes) -> Record | None:
        subject, wrapped = self._wrapped[header.id]
        try:
            content = subject.open(header, key := subject.unwrap(header, wrapped), blob)
        except Unreadable:
            self._unreadable.add(header.id)
            return None
        self._sizes[header.id] = 3 * len(blob)
        self._size += 3 * len(blob)
        return self._record(header, content, key)

    def _record(self, header: Header, content: Content, key: Key) -> Record:
        traits = self.subject.open_traits(header, key)
        (self.without_traits.add if header.layer == "fact" and not traits else self.without_traits.discard)(header.id)
        return Record(header, content, traits)

    def _add(self, header: Header, record: Record | None) -> None:
        self.lineage.add(header)
        self.last_position = max(self.last_position, header.position)
        if header.mark:
            self.marks[header.mark] = header.id
        if record:
            self.records[header.id] = record
            self._size += _RECORD_BYTES
            (self.stored_indexes if header.layer == "journal" else self.values).add(record)
            for index in self._indexes.values():
                index.add(record)

    def _remove(self, id_: str) -> None:
        if (header := self.lineage.headers.get(id_)) and header.mark:
            self.marks.pop(header.mark, None)
        self.lineage.remove(id_)
        self._leave_out(id_)

    def _leave_out(self, id_: str) -> None:
        self._wrapped.pop(id_, None)
        if record := self.records.pop(id_, None):
            self._size -= _RECORD_BYTES + self._sizes.pop(id_, 0)
            self._unopened.discard(id_)
            self.without_traits.discard(id_)
            (self.stored_indexes if record.header.layer == "journal" else self.values).remove(record)
            if isinstance(record, _UnopenedEntry):  # an index may hold it by a stored segment, and not by its text
                self._indexes.clear()
            for index in self._indexes.values():
                index.remove(record)

    def _leave_out_the_unreadable(self) -> None:
        if unreadable := sorted(self._unreadable):
            log.warning("memveil: these records are altered, lost or just deleted, and are left out: %s", unreadable)
            self._unreadable.clear()
            for id_ in unreadable:
                self._leave_out(id_)
