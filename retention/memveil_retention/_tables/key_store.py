"""The sole authority on what exists: subjects, keys, lineage and times. To delete is to remove a row here."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, select, update

from memveil_retention._model.policy import Policy
from memveil_retention._model.record import Header, Layer
from memveil_retention._model.subject import Sealed, Subject
from memveil_retention._tables.database import batches
from memveil_retention._tables.schema import forgotten, headers, members, purges, subjects, threads

TOUCH_EVERY = timedelta(minutes=1)  # how stale a thread's time of last use may be
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_EARLIEST, _LATEST = ((datetime(year, 1, 1, tzinfo=UTC) - _EPOCH) // _TICK for year in (1000, 7000))

# The statements of a turn are built once.
_CHANGED = select(headers).where(headers.c.subject == bindparam("owner"), headers.c.version > bindparam("seen"))
_ADVANCE = update(subjects).where(subjects.c.id == bindparam("owner"))
_INSERT = insert(headers)


def ticks(moment: datetime) -> int:
    """A time as the key store keeps it."""
    return (moment - _EPOCH) // _TICK


def moment(ticks: int) -> datetime:
    """Far enough from the calendar's ends that no sum overflows, whatever the key store holds."""
    return _EPOCH + (ticks if _EARLIEST < ticks < _LATEST else max(_EARLIEST, min(ticks, _LATEST))) * _TICK


class SubjectRows:
    """One subject's rows, on one connection."""

    def __init__(self, connection: Connection, subject: Subject) -> None:
        self._connection = connection
        self._subject = subject
        self.has_updated = False

    @property
    def _mine(self) -> ColumnElement[bool]:
        return headers.c.subject == self._subject.id

    def changed_since(self, version: int) -> list[Sealed]:
        rows = self._connection.execute(_CHANGED, {"owner": self._subject.id, "seen": version})
        return [*map(_sealed, rows.all())]

    def ids(self) -> frozenset[str]:
        return frozenset(self._connection.scalars(select(headers.c.id).where(self._mine)))

    def forgotten_since(self, version: int) -> dict[str, int]:
        """The mark of each forgotten message or thread, with the version that last forgot it."""
        mine = select(forgotten).where(forgotten.c.subject == self._subject.id, forgotten.c.version > version)
        return {row.mark: row.version for row in self._connection.execute(mine.order_by(forgotten.c.version))}

    def add(self, records: Sequence[Sealed]) -> None:
        if records:
            owner = {"subject": self._subject.id, "version": self._subject.version + 1}
            self._connection.execute(_INSERT, [owner | _row(record) for record in records])

    def update(self, ids: Iterable[str], **columns: str | bytes | int | datetime | None) -> None:
        values = {name: ticks(value) if isinstance(value, datetime) else value for name, value in columns.items()}
        for batch in batches(ids):
            self.has_updated = True
            change = update(headers).where(self._mine, headers.c.id.in_(batch))
            self._connection.execute(change, {**values, "version": self._subject.version + 1})

    def threads(self) -> Sequence[Row[Any]]:
        return self._connection.execute(select(threads).where(threads.c.subject == self._subject.id)).all()

    def thread_marks(self, between: tuple[datetime, datetime] | None) -> list[str]:
        def overlaps(row: Row[Any]) -> bool:
            return not between or (moment(row.created) < between[1] and between[0] < moment(row.used) + TOUCH_EVERY)

        return [row.mark for row in self.threads() if overlaps(row)]

    def hide_threads(self, marks: Collection[str], at: datetime) -> int:
        chosen = [row.id for row in self.threads() if row.mark in marks and row.hidden is None]
        return self._update_threads(chosen, {"hidden": ticks(at)})

    def restore_threads(
        self, marks: Collection[str], hidden_at: Collection[datetime | None], policy: Policy, now: datetime
    ) -> int:
        wanted = (
            row for row in self.threads() if row.mark in marks or (row.hidden and moment(row.hidden) in hidden_at)
        )
        chosen = [
            r.id
            for r in wanted
            if thread_is_past(Policy.hides, r, policy, now) and not thread_is_past(Policy.purges, r, policy, now)
        ]
        return self._update_threads(chosen, {"hidden": None, "used": ticks(now), "created": ticks(now)})

    def _update_threads(self, ids: Collection[str], columns: Mapping[str, object]) -> int:
        for batch in batches(ids):
            self._connection.execute(update(threads).where(threads.c.id.in_(batch)), columns)
        return len(ids)

    def destroy(self, doomed: Collection[Header]) -> None:
        """Remove keys, and note which blobs are to be cleared."""
        for batch in batches(header.id for header in doomed):
            self._connection.execute(delete(headers).where(self._mine, headers.c.id.in_(batch)))
        self._to_clear((header.blob, "blob") for header in doomed)

    def destroy_threads(self, marks: Collection[str] | None) -> int:
        """Remove the keys of some threads, or of all, and note that their checkpoints are to be cleared."""
        doomed = {row.id: row.kind for row in self.threads() if marks is None or row.mark in marks}
        for batch in batches(doomed):
            self._connection.execute(delete(threads).where(threads.c.id.in_(batch)))
        self._to_clear(doomed.items())
        return len(doomed)

    def destroy_thread(self, id_: str, kind: str) -> None:
        self._connection.execute(delete(threads).where(threads.c.id == id_))
        self._to_clear([(id_, kind)])

    def _to_clear(self, things: Iterable[tuple[str, str]]) -> None:
        if rows := [{"subject": self._subject.id, "id": id_, "kind": kind} for id_, kind in things]:
            self._connection.execute(insert(purges), rows)

    def forget(self, marks: Iterable[str]) -> None:
        if rows := [{"subject": self._subject.id, "version": self._subject.version + 1, "mark": m} for m in marks]:
            self._connection.execute(insert(forgotten), rows)

    def advance(self, counters: Counter[str], *, deleted: bool, **columns: object) -> Subject:
        """End a change, so that every process's next read sees it."""
        old = self._subject
        new = replace(
            old, version=old.version + 1, deletions=old.deletions + deleted, sealed_counters=old.seal_counters(counters)
        )
        token = {"version": new.version, "deletions": new.deletions, "counters": new.sealed_counters}
        self._connection.execute(_ADVANCE, {"owner": old.id, **token, **columns})
        return new

    def erase(self) -> Counter[str]:
        """Remove the subject with every key, and count the records by layer."""
        by_layer = select(headers.c.layer, func.count()).where(self._mine).group_by(headers.c.layer)
        counts = Counter({row[0]: row[1] for row in self._connection.execute(by_layer)})
        self._connection.execute(delete(members).where(members.c.team == self._subject.id))
        for rows in (headers, forgotten, members):
            self._connection.execute(delete(rows).where(rows.c.subject == self._subject.id))
        self._connection.execute(delete(subjects).where(subjects.c.id == self._subject.id))
        self._to_clear([(self._subject.id, "subject")])
        return counts + Counter(thread=self.destroy_threads(None))


def thread_is_past(test: Callable[[Policy, timedelta], bool], row: Row[Any], policy: Policy, now: datetime) -> bool:
    """A thread ends when it is idle, when it is too old, or when it is deleted logically."""
    ends = [(policy.keep, row.used), (policy.max_age, row.created), (timedelta(), row.hidden)]
    return any(
        at is not None and test(Policy(span, policy.grace), max(now - moment(at), timedelta())) for span, at in ends
    )


def thread_ends(row: Row[Any], policy: Policy) -> datetime | None:
    spans = ((policy.keep, row.used), (policy.max_age, row.created))
    return min((moment(at) + span for span, at in spans if span is not None and span.days < 10**6), default=None)


_AS_THEY_ARE = ("id", "layer", "position", "blob", "thread", "mark", "restates", "agrees", "status", "used", "traits")


def _row(record: Sealed) -> dict[str, Any]:
    header = record.header
    return {name: getattr(header, name) for name in _AS_THEY_ARE} | {
        "record_key": record.key,
        "at": ticks(header.at),
        "renewed": header.renewed and ticks(header.renewed),
        "hidden": header.hidden and ticks(header.hidden),
        "ttl": None if header.ttl is None else header.ttl // _TICK,
        "sources": " ".join(header.sources),
        "uses": " ".join(header.uses),
        "updated_by": " ".join(header.updated_by) or None,
        "replaced_by": header.replaced_by,
    }


def _sealed(row: Sequence[Any]) -> Sealed:
    """By position, which is several times faster than by name."""
    _, id_, key, _, layer, at, position, blob, thread, mark, sources, uses, restates, agrees, status, used, *rest = row
    ttl, renewed, hidden, traits, updated_by, replaced_by = rest
    header = Header(
        id_,
        cast(Layer, sys.intern(layer)),
        moment(at),
        position,
        blob,
        thread and sys.intern(thread),
        mark,
        tuple(sources.split()),
        tuple(uses.split()),
        restates,
        agrees,
        tuple(updated_by.split()) if updated_by else (),
        replaced_by,
        status,
        used,
        None if ttl is None else ttl * _TICK,
        renewed and moment(renewed),
        hidden and moment(hidden),
        traits,
    )
    return Sealed(header, key)
