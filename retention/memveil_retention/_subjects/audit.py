"""A log of events, with no content. Each is chained to the last under a key, so an edit or a gap shows."""

import json
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, insert, select, update

from memveil_retention._model.reports import AuditEvent
from memveil_retention._model.subject import Subject
from memveil_retention._subjects.keyring import Keyring
from memveil_retention._tables.database import Database
from memveil_retention._tables.key_store import moment, ticks
from memveil_retention._tables.schema import audit, keyring

_OURS = keyring.c.store == bindparam("ours")
_HEAD, _INSERT, _ADVANCE = select(keyring.c.audit_head).where(_OURS), insert(audit), update(keyring).where(_OURS)
_LOCKED_HEAD = _HEAD.with_for_update()
_PAGE = 5000


class Audit:
    def __init__(self, keys: Database, ring: Keyring, now: Callable[[], datetime]) -> None:
        self._keys = keys
        self._keyring = ring
        self._now = now

    def append(
        self,
        connection: Connection,
        event: str,
        subject: Subject | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> None:
        """Log an event in the transaction that causes it. Do it last: from here on, all writers wait."""
        ours = {"ours": self._keyring.store}
        head: str = connection.execute(_LOCKED_HEAD, ours).scalar_one()
        last, _, link = head.rpartition(" ")[0].partition(" ")
        if head != self._head(last, link) and event != "create":
            last, link = "", "forged"  # so that later events can't make a cut log look whole
        row: dict[str, Any] = {
            "number": int(last) + 1 if last else self._next_number(connection),
            "at": ticks(self._now()),
            "event": event,
            "alias": subject.alias if subject else "",
            "counts": json.dumps(dict(counts or {})),
        }
        link = self._link(link, *row.values())
        connection.execute(_INSERT, row | {"link": link})
        connection.execute(_ADVANCE, ours | {"audit_head": self._head(str(row["number"]), link)})

    def log(self, event: str, subject: Subject | None = None, counts: Mapping[str, int] | None = None) -> None:
        """Log an event that changes nothing else."""
        with self._keys.write(None) as connection:
            self.append(connection, event, subject, counts)

    def events(self, subject: Subject | None = None) -> Iterator[AuditEvent]:
        for row in self._rows(*[audit.c.alias == subject.alias] if subject else []):
            yield AuditEvent(row.number, moment(row.at), row.event, row.alias or None, json.loads(row.counts))

    def first_break(self) -> int | None:
        """The number of the first event that was edited or is missing."""
        with self._keys.read() as connection:
            head: str = connection.execute(_HEAD, {"ours": self._keyring.store}).scalar_one()
        number, link, reached_head = 0, "", False
        for row in self._rows():
            number, link = number + 1, self._link(link, row.number, row.at, row.event, row.alias, row.counts)
            if (row.number, row.link) != (number, link):
                return number
            reached_head |= head == self._head(str(number), link)
        return None if reached_head else number + 1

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

    def _next_number(self, connection: Connection) -> int:
        return (connection.scalar(select(audit.c.number).order_by(audit.c.number.desc()).limit(1)) or 0) + 1

    def _link(self, previous: str, *fields: object) -> str:
        return self._keyring.audit_key.digest("event", previous, *map(str, fields))

    def _head(self, number: str, link: str) -> str:
        return f"{number} {link} {self._keyring.audit_key.digest('head', number, link)}"
