"""The sole authority on what exists: subjects, keys, lineage and times. To delete is to remove a row here."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from memveil_retention.database import batches
from memveil_retention.record import Header
from memveil_retention.schema import forgotten, headers, purges, subjects, threads
from memveil_retention.subject import Sealed, Subject

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)

# The statements of a turn are built once.
_CHANGED = select(headers).where(headers.c.subject == bindparam("owner"), headers.c.version > bindparam("seen"))
_ADVANCE = update(subjects).where(subjects.c.id == bindparam("owner"))
_INSERT = insert(headers)


def ticks(moment: datetime) -> int:
    """A time as the key store keeps it."""
    return (moment - _EPOCH) // _TICK


def moment(ticks: int) -> datetime:
    return _EPOCH + ticks * _TICK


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
        self._update(id_, restates=restates)

    def touch(self, id_: str, at: datetime) -> None:
        self._update(id_, at=ticks(at))

    def _update(self, id_: str, **columns: Any) -> None:
        change = update(headers).where(self._mine, headers.c.id == id_)
        self._connection.execute(change, {**columns, "version": self._subject.version + 1})

    def destroy(self, doomed: Collection[Header]) -> None:
        """Remove keys, and note which blobs are to be cleared."""
        for batch in batches(header.id for header in doomed):
            self._connection.execute(delete(headers).where(self._mine, headers.c.id.in_(batch)))
        self._to_clear((header.blob, "blob") for header in doomed)

    def destroy_threads(self, marks: Collection[str] | None) -> int:
        """Remove the keys of some threads, or of all, and note that their checkpoints are to be cleared."""
        mine = self._connection.execute(select(threads).where(threads.c.subject == self._subject.id))
        doomed = {row.id: row.kind for row in mine if marks is None or row.mark in marks}
        for batch in batches(doomed):
            self._connection.execute(delete(threads).where(threads.c.id.in_(batch)))
        self._to_clear(doomed.items())
        return len(doomed)

    def _to_clear(self, things: Iterable[tuple[str, str]]) -> None:
        if rows := [{"subject": self._subject.id, "id": id_, "kind": kind} for id_, kind in things]:
            self._connection.execute(insert(purges), rows)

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
        for rows in (headers, forgotten):
            self._connection.execute(delete(rows).where(rows.c.subject == self._subject.id))
        self._connection.execute(delete(subjects).where(subjects.c.id == self._subject.id))
        self._to_clear([(self._subject.id, "subject")])
        return counts + Counter(thread=self.destroy_threads(None))


def subjects_with_older(connection: Connection, layer: str, now: datetime, age: timedelta | None) -> set[str]:
    """Who has a record of the layer that is past an age, or past its own time to live."""
    old = headers.c.at + headers.c.ttl <= ticks(now)
    if age is not None:
        old |= headers.c.at <= max(ticks(now) - age // _TICK, -(2**63))
    return set(connection.scalars(select(headers.c.subject).where(headers.c.layer == layer, old).distinct()))


_AS_THEY_ARE = ("id", "layer", "position", "blob", "thread", "mark", "restates")


def _row(record: Sealed) -> dict[str, Any]:
    header = record.header
    return {name: getattr(header, name) for name in _AS_THEY_ARE} | {
        "record_key": record.key,
        "at": ticks(header.at),
        "ttl": None if header.ttl is None else header.ttl // _TICK,
        "sources": " ".join(header.sources),
        "uses": " ".join(header.uses),
    }


def _header(row: Row[Any]) -> Header:
    return Header(
        **{name: getattr(row, name) for name in _AS_THEY_ARE},
        at=moment(row.at),
        ttl=None if row.ttl is None else row.ttl * _TICK,
        sources=tuple(row.sources.split()),
        uses=tuple(row.uses.split()),
    )
