"""The second step of every deletion: note it in the ledger, and remove the rows whose keys are gone."""

import logging
from collections import defaultdict, deque
from typing import Protocol

from sqlalchemy import Connection, delete, select, update

from memveil_retention._errors import StoreError
from memveil_retention._purging.ledgers import Ledgers
from memveil_retention._tables.data_store import DataStore
from memveil_retention._tables.database import EVERYTHING, Database, batches
from memveil_retention._tables.schema import EMBEDDED, FOREIGN, purges

NOT_CLEARED = "Rows of the data store. Their keys are destroyed; the next sweep or start clears them."
_OUT_OF_REACH = (
    "The sealed checkpoints of {} thread(s), in a saver that is out of reach from here. Their keys are destroyed, "
    "and the next sweep of a process that wraps that saver clears them."
)
_MOST_REMEMBERED = 1000
_UNREACHED = "unreached"  # a foreign thread that is in the ledger already

log = logging.getLogger("memveil")


class Saver(Protocol):
    """An app's own place for checkpoints, which holds sealed threads."""

    def clear(self, thread: str) -> bool:
        """Delete a thread by its random id, and tell whether it was here and is gone."""

    def has_unadopted(self, user: str | None) -> bool:
        """Whether there are threads in clear: any at all, or any that name a user."""


class Purger:
    """What is to be cleared is noted in the deletion's own transaction, so a crash only delays it."""

    def __init__(self, keys: Database, data: DataStore, ledgers: Ledgers | None) -> None:
        self._keys = keys
        self._data = data
        self._ledgers = ledgers
        self.savers: list[Saver] = []
        self._cleared_threads: deque[str] = deque(maxlen=_MOST_REMEMBERED)

    def run(self, subject: str | None = None) -> list[str]:
        """Clear one subject's rows or everyone's, and say what is left."""
        pending: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        try:
            with self._keys.read() as connection:
                for row in connection.execute(
                    select(purges).where(purges.c.subject == subject) if subject else select(purges)
                ):
                    pending[row.subject, row.kind].append(row.id)
            if not pending:
                return []
            left = {place: self._clear(*place, ids) for place, ids in pending.items()}
            with self._keys.write(subject or EVERYTHING) as connection:
                not_noted = self._note(connection, pending)
                for (owner, kind), ids in pending.items():
                    theirs = purges.c.subject == owner
                    for batch in batches(set(ids) - left[owner, kind]):
                        connection.execute(delete(purges).where(theirs, purges.c.id.in_(batch)))
                    for batch in batches(left[owner, kind] if kind == FOREIGN else ()):
                        connection.execute(update(purges).where(theirs, purges.c.id.in_(batch)), {"kind": _UNREACHED})
        except StoreError as error:
            log.warning("memveil: rows whose keys are destroyed could not be cleared yet: %s", error)
            return [NOT_CLEARED]
        unreached = sum(map(len, left.values()))
        return [_OUT_OF_REACH.format(unreached)] * bool(unreached) + not_noted

    def has_cleared(self, thread: str) -> bool:
        """Whether this process has lately deleted a thread, which a run of its own may still be writing to."""
        return thread in self._cleared_threads.copy()

    def was_cut_short(self) -> bool:
        """Whether a deletion may be in the ledger already, and not yet counted in the key store."""
        with self._keys.read() as connection:
            return connection.scalar(select(purges.c.id).where(purges.c.kind != _UNREACHED).limit(1)) is not None

    def _clear(self, subject: str, kind: str, ids: list[str]) -> set[str]:
        """Return those that are out of reach."""
        data = self._data
        if kind == "subject":
            data.clear_all(subject)
        elif kind == "blob":
            data.clear(subject, ids)
        elif kind in (EMBEDDED, FOREIGN):
            self._cleared_threads.extend(ids)
            data.clear_threads(ids)
        if kind in (FOREIGN, _UNREACHED):
            return {id_ for id_ in ids if not sum(saver.clear(id_) for saver in self.savers)}
        return set()

    def _note(self, connection: Connection, pending: dict[tuple[str, str], list[str]]) -> list[str]:
        new = [
            (kind, [owner, *batch])
            for (owner, kind), ids in pending.items()
            if kind != _UNREACHED
            for batch in batches(ids)
        ]
        return self._ledgers.note(connection, new) if new and self._ledgers else []
