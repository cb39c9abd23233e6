"""An app's own stores, which an erasure cascades to."""

import logging
from collections import Counter
from collections.abc import Callable, Collection

from sqlalchemy import Connection, delete, insert, select

from memveil_retention._keys.cipher import binding, new_id
from memveil_retention._records.store import RecordStore
from memveil_retention._tables.schema import app_stores, external_erasures

log = logging.getLogger("memveil")


class ExternalErasures:
    """A store's name is kept, so that a process without its function knows that it was not reached.

    The user's id is kept, sealed, only until each store has erased them.
    """

    def __init__(self, store: RecordStore) -> None:
        self._store = store
        self._erasers: dict[str, Callable[[str], object]] = {}

    def add(self, name: str, erase: Callable[[str], object] | None) -> None:
        with self._store.keys.write() as connection:
            connection.execute(delete(app_stores).where(app_stores.c.name == name))
            if erase is None:
                self._erasers.pop(name, None)
                connection.execute(delete(external_erasures).where(external_erasures.c.name == name))
            else:
                self._erasers[name] = erase
                connection.execute(insert(app_stores), {"name": name})

    def owed(self) -> dict[str, int]:
        """For each of the app's stores, the erasures that it has not yet done."""
        with self._store.keys.snapshot() as connection:
            waiting = Counter(connection.scalars(select(external_erasures.c.name)))
            return {name: waiting[name] for name in connection.scalars(select(app_stores.c.name))}

    def queue(self, connection: Connection, user: str | None) -> dict[str, str]:
        """Note a task for each store in the erasure's transaction, and return the stores' names by task."""
        queued = {new_id(): name for name in connection.scalars(select(app_stores.c.name))}
        ring = self._store.keyring
        for id_, name in queued.items() if user is not None else ():
            sealed = ring.current_master(connection).seal(
                str(user).encode(errors="surrogatepass"), binding(ring.store, id_)
            )
            connection.execute(insert(external_erasures), {"id": id_, "name": name, "user": sealed})
        return queued

    def run(self, only: Collection[str] | None = None) -> set[str]:
        """Try the tasks that this process has a function for, and return those that are done."""
        ring, done = self._store.keyring, set()
        with self._store.keys.snapshot() as connection:
            rows = [
                row
                for row in connection.execute(select(external_erasures))
                if row.name in self._erasers and (only is None or row.id in only)
            ]
            master = ring.current_master(connection)
        for row in rows:
            user = master.open(row.user, binding(ring.store, row.id)).decode(errors="surrogatepass")
            if getattr(self._store.find(user), "on_hold", False):
                continue
            try:
                self._erasers[row.name](user)
            except Exception as error:  # noqa: BLE001 - an app's function may raise anything, and name the user in it
                log.warning(
                    "memveil: erasing from %s failed (%s). The next sweep tries again.", row.name, type(error).__name__
                )
                continue
            with self._store.keys.write(None) as connection:
                connection.execute(delete(external_erasures).where(external_erasures.c.id == row.id))
            done.add(row.id)
        return done
