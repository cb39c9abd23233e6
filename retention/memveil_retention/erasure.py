"""Deletion, in two steps: destroy the keys in one transaction, then clear the rows that they opened."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import delete, select

from memveil_retention.change import Change
from memveil_retention.database import batches
from memveil_retention.errors import Erased, StoreError
from memveil_retention.key_store import SubjectRows, subjects_with_older
from memveil_retention.lineage import Lineage
from memveil_retention.receipt import ALWAYS_BEYOND_REACH, Receipt
from memveil_retention.schema import purges
from memveil_retention.subject import Subject
from memveil_retention.threads import FOREIGN

if TYPE_CHECKING:
    from memveil_retention.store import Store

_NOT_CLEARED = "Rows of the data store. Their keys are destroyed; the next sweep or start clears them."
_OUT_OF_REACH = (
    "The sealed checkpoints of {} thread(s), in a saver that is out of reach from here. Their keys are destroyed, "
    "and the next sweep of a process that wraps that saver clears them."
)
_UNADOPTED = "Threads from before the saver was wrapped, which are in clear. Adopt them, and delete again."

log = logging.getLogger("memveil")


class Saver(Protocol):
    """An app's own place for checkpoints, which holds sealed threads."""

    def clear(self, thread: str) -> bool:
        """Delete a thread by its random id, and tell whether it was here and is gone."""

    def has_unadopted(self, user: str | None) -> bool:
        """Whether there are threads in clear: any at all, or any that name a user."""


class Erasure:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.savers: list[Saver] = []

    def forget(self, subject: Subject | None, choose: Callable[[Change], None]) -> Receipt:
        """Let `choose` delete some of a subject's records, clear their rows, and read back."""
        store = self._store
        try:
            if not subject:
                raise Erased
            with store.change(subject) as change:
                choose(change)
        except Erased:
            return self._receipt(Counter(), [], gone=True)
        store.cache.drop(subject.id)
        left = self.clear(subject.id)
        with store.keys.read() as connection:
            keys = SubjectRows(connection, subject).ids() & {header.id for header in change.destroyed}
        rows = store.data.fetch(subject.id, (header.blob for header in change.retired))
        return self._receipt(change.counts, left, gone=not keys and not rows)

    def erase(self, subject: Subject | None, user: str | None) -> Receipt:
        """Destroy a subject's mapping and every key in one transaction, clear their rows, and read back."""
        store, counts, left, gone = self._store, Counter[str](), [], True
        if subject:
            with store.keys.write() as connection:
                if store.keyring.get(connection, subject.id):
                    counts = SubjectRows(connection, subject).erase()
            store.cache.drop(subject.id)
            left = self.clear(subject.id)
            with store.keys.read() as connection:
                keys = store.keyring.get(connection, subject.id) or SubjectRows(connection, subject).ids()
            gone = not keys and not store.threads.all(subject) and not store.data.holds_any(subject.id)
        if user is not None and any(saver.has_unadopted(user) for saver in self.savers):
            gone = False
        return self._receipt(counts, left, gone=gone)

    def sweep(self) -> dict[str, int]:
        """Purge what is past its grace, one subject to a transaction, and count it by layer."""
        store, now, counts = self._store, self._store.now(), Counter[str]()
        overdue_threads = store.threads.overdue()
        with store.keys.read() as connection:
            layers = store.retention.by_layer().items()
            due = set(overdue_threads).union(
                *(subjects_with_older(connection, name, now, p.keep) for name, p in layers)
            )
        for subject_id in due:
            with store.keys.write() as connection:
                if subject := store.keyring.get(connection, subject_id):
                    rows = SubjectRows(connection, subject)
                    counts += self._purge_overdue(rows, subject, now)
                    if subject_id in overdue_threads:
                        marks = store.threads.overdue(connection, subject_id).get(subject_id, ())
                        counts += Counter(thread=rows.destroy_threads(marks))
        self.clear()
        return dict(counts)

    def _purge_overdue(self, rows: SubjectRows, subject: Subject, now: datetime) -> Counter[str]:
        lineage = Lineage(sealed.header for sealed in rows.changed_since(0))
        doomed = [lineage.headers[id_] for id_ in lineage.with_unused(lineage.overdue(self._store.retention, now))]
        if doomed:
            rows.destroy(doomed)
            rows.advance(subject.counters, deleted=True)
            self._store.cache.drop(subject.id)
        return Counter(header.layer for header in doomed)

    def clear(self, subject: str | None = None) -> list[str]:
        """Remove the rows whose keys are gone, and say what is left. That stays noted, for the next try."""
        pending: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        out_of_reach = 0
        try:
            with self._store.keys.read() as connection:
                for row in connection.execute(select(purges).where(*[purges.c.subject == subject] * bool(subject))):
                    pending[row.subject, row.kind].append(row.id)
            for (owner, kind), ids in pending.items():
                cleared = self._clear(owner, kind, ids)
                out_of_reach += len(ids) - len(cleared)
                for batch in batches(cleared):
                    with self._store.keys.write() as connection:
                        connection.execute(delete(purges).where(purges.c.subject == owner, purges.c.id.in_(batch)))
        except StoreError as error:
            log.warning("memveil: rows whose keys are destroyed could not be cleared yet: %s", error)
            return [_NOT_CLEARED]
        return [_OUT_OF_REACH.format(out_of_reach)] if out_of_reach else []

    def _clear(self, subject: str, kind: str, ids: list[str]) -> list[str]:
        data = self._store.data
        if kind == "subject":
            data.clear_all(subject)
        elif kind == "blob":
            data.clear(subject, ids)
        else:
            data.clear_threads(ids)
        if kind == FOREIGN:
            return [id_ for id_ in ids if sum(saver.clear(id_) for saver in self.savers)]
        return ids

    def _receipt(self, counts: Counter[str], left: list[str], *, gone: bool) -> Receipt:
        unadopted = [_UNADOPTED] if any(saver.has_unadopted(None) for saver in self.savers) else []
        complete = gone and _NOT_CLEARED not in left
        return Receipt(complete, dict(counts), self._store.now(), (*left, *unadopted, *ALWAYS_BEYOND_REACH))
