"""A log of events, with no content. Each is chained to the last under a key, so an edit or a gap shows.

On a server, a write would hold the chain's one head through its commit. So there it goes to an unchained tail, which
is chained within seconds. Any other event chains the tail, and itself, at once.
"""

import json
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, insert, select, update

from memveil_retention._errors import StoreError
from memveil_retention._model.reports import AuditEvent
from memveil_retention._model.subject import Subject
from memveil_retention._subjects.keyring import Keyring
from memveil_retention._tables.database import Database, batches
from memveil_retention._tables.key_store import moment, ticks
from memveil_retention._tables.schema import audit, audit_tail, keyring

_OURS = keyring.c.store == bindparam("ours")
_ENDS = select(keyring.c.audit_floor, keyring.c.audit_head).where(_OURS)
_LOCKED_HEAD = select(keyring.c.audit_head).where(_OURS).with_for_update()
_HEAD_IF_FREE = _LOCKED_HEAD.with_for_update(skip_locked=True)
_INSERT, _ADVANCE = insert(audit), update(keyring).where(_OURS)
_TAIL, _INSERT_IN_THE_TAIL = select(audit_tail).order_by(audit_tail.c.id), insert(audit_tail)
_FIELDS = ("at", "event", "alias", "counts")
_WRITES = ("write", "consolidate", "summarise")
_TAIL_SECONDS = 5
_PAGE = 5000

_Event = dict[str, Any]


class Audit:
    def __init__(self, keys: Database, ring: Keyring, now: Callable[[], datetime]) -> None:
        self._keys = keys
        self._keyring = ring
        self._now = now
        self._ours = {"ours": ring.store}
        self._unchained_since: float | None = None  # of what this process has written

    def append(
        self,
        connection: Connection,
        event: str,
        subject: Subject | None = None,
        counts: Mapping[str, int] | None = None,
        *,
        deletes: bool = False,
    ) -> None:
        """Log an event in the transaction that causes it. Do it last: unless it is a write, others may wait for it."""
        values = ticks(self._now()), event, subject.alias if subject else "", json.dumps(dict(counts or {}))
        row, is_a_write = dict(zip(_FIELDS, values, strict=True)), event in _WRITES and not deletes
        if is_a_write and self._keys.is_a_server:
            id_ = f"{time.time_ns():016x}{secrets.token_hex(8)}"
            connection.execute(_INSERT_IN_THE_TAIL, row | {"id": id_, "link": self._link(id_, *values)})
            self._unchained_since = self._unchained_since or time.monotonic()
        else:
            head = connection.execute(_LOCKED_HEAD, self._ours).scalar_one()
            self._chain(connection, head, [] if is_a_write else connection.execute(_TAIL).all(), [row])

    def log(self, event: str, subject: Subject | None = None, counts: Mapping[str, int] | None = None) -> None:
        """Log an event that changes nothing else."""
        with self._keys.write(None) as connection:
            self.append(connection, event, subject, counts)

    def chain(self, *, waits: bool = True) -> None:
        """Chain the tail. Without `waits`, leave it to whoever has the head at this moment."""
        with self._keys.read() as connection:
            is_open = connection.execute(_TAIL.limit(1)).first() is not None
        if is_open:
            with self._keys.write(None) as connection:
                if (head := connection.scalar(_LOCKED_HEAD if waits else _HEAD_IF_FREE, self._ours)) is None:
                    return
                self._chain(connection, head, connection.execute(_TAIL).all(), [])
        self._unchained_since = None

    def chain_if_due(self) -> None:
        if self._unchained_since and time.monotonic() - self._unchained_since >= _TAIL_SECONDS:
            with suppress(StoreError):  # the write stands, and a later one tries again
                self.chain(waits=False)

    def events(self, subject: Subject | None = None) -> Iterator[AuditEvent]:
        self.chain()
        for row in self._rows(*[audit.c.alias == subject.alias] if subject else []):
            yield AuditEvent(row.number, moment(row.at), row.event, row.alias or None, json.loads(row.counts))

    def has(self, event: str, since: datetime) -> bool:
        """Whether there has been such an event of the whole store's since a moment."""
        with self._keys.read() as connection:
            wanted = select(audit.c.number).where(
                audit.c.alias == "", audit.c.at >= ticks(since), audit.c.event == event
            )
            return bool(connection.scalar(wanted.limit(1)))

    def may_have(self, subject: Subject, events: Collection[str], since: datetime) -> bool:
        """Whether one of these events may have come to a subject's user since a moment.

        An erasure has no alias. So anyone's counts, unless the subject is older than the moment.
        """
        theirs, later = select(audit.c.number).where(audit.c.alias == subject.alias), audit.c.at >= ticks(since)
        nobodys = select(audit.c.number).where(audit.c.alias == "", later, audit.c.event.in_(events))
        with self._keys.read() as connection:
            has_expired = connection.execute(_ENDS, self._ours).one().audit_floor is not None
            if has_expired and not connection.scalar(select(audit.c.number).where(~later).limit(1)):
                return True
            if connection.scalar(theirs.where(later, audit.c.event.in_(events)).limit(1)):
                return True
            return not connection.scalar(theirs.where(~later).limit(1)) and bool(connection.scalar(nobodys.limit(1)))

    def expire(self, before: datetime) -> int:
        """Drop the events from before a moment, and return how many. The last one's link stays, as the chain's start.

        It stops at an event that was edited or is missing, so that expiry hides no tampering.
        """
        with self._keys.read() as connection:
            floor, _ = connection.execute(_ENDS, self._ours).one()
        number, link = first, _ = self._end("floor", floor) or (0, "")
        for row in self._rows():
            if row.at >= ticks(before) or not self._follows(row, number, link):
                break
            number, link = row.number, row.link
        if number > first:
            with self._keys.write(None) as connection:
                unchanged = _ADVANCE.where(keyring.c.audit_floor.is_not_distinct_from(floor))
                signed = {"audit_floor": self._signed("floor", number, link)}
                if not connection.execute(unchanged, self._ours | signed).rowcount:
                    return 0
                connection.execute(delete(audit).where(audit.c.number <= number))
        return number - first

    def first_break(self) -> int | None:
        """The number of the first event that was edited or is missing."""
        self.chain()
        with self._keys.read() as connection:
            floor, head = ends = connection.execute(_ENDS, self._ours).one()
        number, link = self._end("floor", floor) or (0, "")
        reached_head = head == self._signed("head", number, link)
        for row in self._rows():
            if not self._follows(row, number, link):
                with self._keys.read() as connection:  # a sweep may have taken events meanwhile
                    has_expired = connection.execute(_ENDS, self._ours).one().audit_floor != ends.audit_floor
                return self.first_break() if has_expired else number + 1
            number, link = row.number, row.link
            reached_head |= head == self._signed("head", number, link)
        return None if reached_head else number + 1

    def _chain(self, connection: Connection, head: str, tail: Sequence[Row[Any]], new: Sequence[_Event]) -> None:
        if not (end := self._end("head", head)):  # "forged", so that later events can't make a cut log look whole
            last = connection.scalar(select(audit.c.number).order_by(audit.c.number.desc()).limit(1)) or 0
            end = last, "" if [each["event"] for each in new] == ["create"] else "forged"
        (number, link), rows = end, []
        waiting = [{name: getattr(each, name) for name in _FIELDS} for each in tail]
        edited = {at for at, each in enumerate(tail) if each.link != self._link(each.id, *waiting[at].values())}
        for at, row in enumerate([*waiting, *new]):
            number += 1
            link = self._link("forged" if at in edited else link, number, *row.values())
            rows.append(row | {"number": number, "link": link})
        if rows:
            connection.execute(_INSERT, rows)
            connection.execute(_ADVANCE, self._ours | {"audit_head": self._signed("head", number, link)})
        for batch in batches(each.id for each in tail):
            connection.execute(delete(audit_tail).where(audit_tail.c.id.in_(batch)))

    def _rows(self, *conditions: ColumnElement[bool]) -> Iterator[Row[Any]]:
        after = 0
        while True:  # a page at a time, since a reader holds up the writers
            with self._keys.read() as connection:
                page = connection.execute(
                    select(audit).where(audit.c.number > after, *conditions).order_by(audit.c.number).limit(_PAGE)
                ).all()
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1].number

    def _follows(self, row: Row[Any], number: int, link: str) -> bool:
        fields = (getattr(row, name) for name in _FIELDS)
        return bool(row.number == number + 1 and row.link == self._link(link, row.number, *fields))

    def _link(self, previous: str, *fields: object) -> str:
        return self._keyring.audit_key.digest("event", previous, *map(str, fields))

    def _signed(self, end: str, number: int | str, link: str) -> str:
        return f"{number} {link} {self._keyring.audit_key.digest(end, str(number), link)}"

    def _end(self, end: str, stored: str | None) -> tuple[int, str] | None:
        """The number and link of the head or the floor, if it is as it was signed."""
        number, _, link = (stored or "").rpartition(" ")[0].partition(" ")
        return (int(number), link) if stored == self._signed(end, number, link) else None
