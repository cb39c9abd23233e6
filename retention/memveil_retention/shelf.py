"""One subject's records, opened, in memory only."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeVar, cast

from memveil_redaction.redacted import Placeholder
from memveil_redaction.register import Known, Register
from memveil_retention.cipher import Unreadable
from memveil_retention.lineage import Lineage
from memveil_retention.policy import Retention
from memveil_retention.record import Layer, Record
from memveil_retention.subject import Sealed, Subject

if TYPE_CHECKING:
    from memveil_retention.data_store import DataStore
    from memveil_retention.key_store import SubjectRows

log = logging.getLogger("memveil")


class Index(Protocol):
    """Something derived from a shelf's records, which the shelf keeps up to date."""

    def add(self, record: Record) -> None: ...

    def remove(self, record: Record) -> None: ...


IndexT = TypeVar("IndexT", bound=Index)


class Shelf:
    """Use it only while `Store` lends it, which is when it is locked and as fresh as the key store."""

    def __init__(self, subject: Subject, retention: Retention, clock: Callable[[], datetime]) -> None:
        self.subject = subject
        self.lock = threading.RLock()
        self._retention = retention
        self._clock = clock
        self._now = clock()
        self.reset()

    def reset(self) -> None:
        """Empty the shelf, so that the next refresh reads everything."""
        self.lineage = Lineage()
        self.records: dict[str, Record] = {}  # the expired too: ask `is_live`
        self.register = Register(partial(self.subject.digest_key.digest, "value"))
        self.placeholders: dict[Placeholder, str] = {}  # to the id of its record
        self.vault: dict[tuple[Placeholder, str | None], Record] = {}  # by placeholder and scope
        self.marks: dict[str, str] = {}  # a message's, to the id of its entry
        self.forgotten: dict[str, int] = {}  # a message's or thread's mark, to the version that forgot it
        self.last_position = 0
        self.size = 0
        self._version = self._deletions = 0
        self._sizes: dict[str, int] = {}
        self._indexes: dict[object, Index] = {}

    def is_live(self, record: Record) -> bool:
        return not self.lineage.is_hidden(record.header, self._retention, self._now)

    def shows(self, record: Record, scope: str | None) -> bool:
        """Whether an agent may read a record: it has not expired, and is the agent's own or unscoped."""
        return record.content.scope in (None, scope) and self.is_live(record)

    def live(self, layer: Layer) -> Iterator[Record]:
        """A layer's unexpired records of every scope, oldest first."""
        records = (record for record in self.records.values() if record.header.layer == layer)
        return filter(self.is_live, sorted(records, key=lambda record: record.order))

    def index(self, make: Callable[[], IndexT]) -> IndexT:
        """The shelf's one index of a class, built on first use."""
        if make not in self._indexes:
            index = make()
            for record in self.records.values():
                index.add(record)
            self._indexes[make] = index
        return cast(IndexT, self._indexes[make])

    def refresh(self, subject: Subject, rows: SubjectRows, data: DataStore) -> None:
        """Catch up with the version token. Only what changed is read."""
        self._now = self._clock()
        if subject.version <= self._version:
            return
        if subject.deletions != self._deletions:
            for id_ in self.lineage.headers.keys() - rows.ids():
                self._remove(id_)
            self.forgotten |= rows.forgotten_since(self._version)
        changed = rows.changed_since(self._version)
        blobs = data.fetch(subject.id, (sealed.header.blob for sealed in changed))
        unreadable = {s.header.id for s in changed if not self._add(s, blobs.get(s.header.blob, b""))}
        # One that another process deleted just now is no fault.
        if unreadable and (unreadable := unreadable & rows.ids()):
            log.warning("memveil: these records are altered or missing, and are left out: %s", sorted(unreadable))
        self.subject, self._version, self._deletions = subject, subject.version, subject.deletions

    def _add(self, sealed: Sealed, blob: bytes) -> bool:
        header = sealed.header
        self._remove(header.id)
        self.lineage.add(header)
        self.last_position = max(self.last_position, header.position)
        if header.mark:
            self.marks[header.mark] = header.id
        try:
            record = Record(header, self.subject.open(header, sealed.key, blob))
        except Unreadable:
            return False
        self.records[header.id] = record
        self._sizes[header.id] = 1500 + 12 * len(blob)  # with its objects and its share of the indexes
        self.size += self._sizes[header.id]
        if header.layer == "placeholder":
            self.placeholders[record.content.placeholder] = header.id
            self.register.add(_known(record))
        elif header.layer == "vault":
            self.vault[record.content.placeholder, record.content.scope] = record
        for index in self._indexes.values():
            index.add(record)
        return True

    def _remove(self, id_: str) -> None:
        if (header := self.lineage.headers.get(id_)) and header.mark:
            self.marks.pop(header.mark, None)
        self.lineage.remove(id_)
        if record := self.records.pop(id_, None):
            self.size -= self._sizes.pop(id_)
            if record.header.layer == "placeholder":
                del self.placeholders[record.content.placeholder]
                self.register.remove(_known(record))
            elif record.header.layer == "vault":
                self.vault.pop((record.content.placeholder, record.content.scope), None)
            for index in self._indexes.values():
                index.remove(record)


def _known(record: Record) -> Known:
    return Known(record.content.placeholder, record.content.digests[0], record.content.digests[1:])
