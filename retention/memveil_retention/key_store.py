"""The sole authority on what exists: subjects, keys, lineage and times. To delete is to remove a row here."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from memveil_retention.cipher import Key, Unreadable, binding, new_id
from memveil_retention.database import batches
from memveil_retention.errors import MasterKeyError, StoreError
from memveil_retention.record import Header
from memveil_retention.schema import forgotten, headers, keyring, purges, subjects
from memveil_retention.subject import Sealed, Subject

EVERY_BLOB = "*"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)

# The statements of a turn are built once.
_BY_DIGEST = select(subjects).where(subjects.c.digest == bindparam("wanted"))
_BY_ID = select(subjects).where(subjects.c.id == bindparam("wanted"))
_CHANGED = select(headers).where(headers.c.subject == bindparam("owner"), headers.c.version > bindparam("seen"))
_ADVANCE = update(subjects).where(subjects.c.id == bindparam("owner"))
_INSERT = insert(headers)


class Keyring:
    """The top of the key scheme: it turns the master key and a user id into a subject."""

    def __init__(self, connection: Connection, master: Key) -> None:
        self._master = master
        row = connection.execute(select(keyring)).first()
        self.store: str = row.store if row else new_id()
        place = binding(self.store, "lookup")
        try:
            self._lookup = master.unwrap(row.lookup_key, place) if row else Key()
        except Unreadable:
            raise MasterKeyError(
                "This store was made with another master key. Give that one in key= or MEMVEIL_KEY, or put its "
                "key file back. The store was not changed."
            ) from None
        if not row:
            connection.execute(insert(keyring), {"store": self.store, "lookup_key": master.wrap(self._lookup, place)})

    def find(self, connection: Connection, user: str) -> Subject | None:
        return self._subject(connection.execute(_BY_DIGEST, {"wanted": self._lookup.digest("user", user)}).first())

    def get(self, connection: Connection, id_: str) -> Subject | None:
        return self._subject(connection.execute(_BY_ID, {"wanted": id_}).first())

    def create(self, connection: Connection, user: str) -> Subject:
        subject, digest = Subject(self.store, new_id(), Key(), Key()), self._lookup.digest("user", user)
        keys = {
            "user_key": self._master.wrap(subject.user_key, binding(self.store, subject.id, digest, "user")),
            "digest_key": subject.user_key.wrap(subject.digest_key, binding(self.store, subject.id, "digest")),
        }
        row = {"id": subject.id, "digest": digest, "counters": b"", "version": 0, "deletions": 0}
        connection.execute(insert(subjects), row | keys)
        return subject

    def _subject(self, row: Row[Any] | None) -> Subject | None:
        if row is None:
            return None
        try:
            user_key = self._master.unwrap(row.user_key, binding(self.store, row.id, row.digest, "user"))
            digest_key = user_key.unwrap(row.digest_key, binding(self.store, row.id, "digest"))
        except Unreadable:
            raise StoreError(f"The keys of subject {row.id} were altered. Restore the key store.") from None
        return Subject(self.store, row.id, user_key, digest_key, row.version, row.deletions, row.counters)


class SubjectRows:
    """One subject's rows, on one connection."""

    def __init__(self, connection: Connection, subject: Subject) -> None:
        self._connection = connection
        self._subject = subject
        self._mine = headers.c.subject == subject.id

    def changed_since(self, version: int) -> list[Sealed]:
        rows = self._connection.execute(_CHANGED, {"owner": self._subject.id, "seen": version})
        return [Sealed(_header(row), row.record_key) for row in rows]

    def ids(self) -> set[str]:
        return set(self._connection.scalars(select(headers.c.id).where(self._mine)))

    def forgotten_since(self, version: int) -> dict[str, int]:
        """The mark of each forgotten message or thread, with the version that last forgot it."""
        mine = select(forgotten).where(forgotten.c.subject == self._subject.id, forgotten.c.version > version)
        return {row.mark: row.version for row in self._connection.execute(mine.order_by(forgotten.c.version))}

    def add(self, records: Sequence[Sealed]) -> None:
        if records:
            owner = {"subject": self._subject.id, "version": self._subject.version + 1}
            self._connection.execute(_INSERT, [owner | _row(record) for record in records])

    def group(self, id_: str, restates: str) -> None:
        change = update(headers).where(self._mine, headers.c.id == id_)
        self._connection.execute(change, {"restates": restates, "version": self._subject.version + 1})

    def destroy(self, doomed: Collection[Header]) -> None:
        """Remove keys, and note which blobs are to be cleared."""
        for batch in batches(header.id for header in doomed):
            self._connection.execute(delete(headers).where(self._mine, headers.c.id.in_(batch)))
        if doomed:
            self._connection.execute(insert(purges), [{"subject": self._subject.id, "blob": h.blob} for h in doomed])

    def forget(self, marks: Iterable[str]) -> None:
        if rows := [{"subject": self._subject.id, "version": self._subject.version + 1, "mark": m} for m in marks]:
            self._connection.execute(insert(forgotten), rows)

    def advance(self, counters: Counter[str], *, deleted: bool) -> None:
        """End a change, so that every process's next read sees it."""
        subject = self._subject
        token = {"version": subject.version + 1, "deletions": subject.deletions + deleted}
        self._connection.execute(_ADVANCE, {"owner": subject.id, "counters": subject.seal_counters(counters), **token})

    def erase(self) -> Counter[str]:
        """Remove the subject with every key, and count the records by layer."""
        by_layer = select(headers.c.layer, func.count()).where(self._mine).group_by(headers.c.layer)
        counts = Counter({row[0]: row[1] for row in self._connection.execute(by_layer)})
        for rows in (headers, forgotten, purges):
            self._connection.execute(delete(rows).where(rows.c.subject == self._subject.id))
        self._connection.execute(delete(subjects).where(subjects.c.id == self._subject.id))
        self._connection.execute(insert(purges), {"subject": self._subject.id, "blob": EVERY_BLOB})
        return counts


def has_subjects(connection: Connection) -> bool:
    return connection.execute(select(subjects.c.id).limit(1)).first() is not None


def subjects_with_older(connection: Connection, layer: str, now: datetime, age: timedelta) -> set[str]:
    limit = max((now - _EPOCH) // _TICK - age // _TICK, -(2**63))
    return set(connection.scalars(select(headers.c.subject).where(headers.c.layer == layer, headers.c.at <= limit)))


def pending_purges(connection: Connection) -> dict[str, list[str]]:
    """The blobs whose keys are gone and that may still be in the data store, by subject."""
    pending: dict[str, list[str]] = {}
    for row in connection.execute(select(purges)):
        pending.setdefault(row.subject, []).append(row.blob)
    return pending


def end_purge(connection: Connection, subject: str, blobs: Iterable[str]) -> None:
    for batch in batches(blobs):
        connection.execute(delete(purges).where(purges.c.subject == subject, purges.c.blob.in_(batch)))


_AS_THEY_ARE = ("id", "layer", "position", "blob", "thread", "mark", "restates")


def _row(record: Sealed) -> dict[str, Any]:
    header = record.header
    return {name: getattr(header, name) for name in _AS_THEY_ARE} | {
        "record_key": record.key,
        "at": (header.at - _EPOCH) // _TICK,
        "sources": " ".join(header.sources),
        "uses": " ".join(header.uses),
    }


def _header(row: Row[Any]) -> Header:
    return Header(
        **{name: getattr(row, name) for name in _AS_THEY_ARE},
        at=_EPOCH + row.at * _TICK,
        sources=tuple(row.sources.split()),
        uses=tuple(row.uses.split()),
    )
