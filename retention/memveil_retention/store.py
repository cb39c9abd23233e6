"""A key store and a data store, opened as a pair."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from memveil_redaction import InputError
from memveil_retention import key_store
from memveil_retention.cache import Cache
from memveil_retention.change import Change
from memveil_retention.data_store import DataStore
from memveil_retention.database import Database
from memveil_retention.errors import Erased, StoreError
from memveil_retention.jobs import Jobs
from memveil_retention.key_store import EVERY_BLOB, Keyring, SubjectRows
from memveil_retention.lineage import Lineage
from memveil_retention.master_key import master_key
from memveil_retention.policy import Retention
from memveil_retention.receipt import ALWAYS_BEYOND_REACH, Receipt
from memveil_retention.shelf import Shelf
from memveil_retention.subject import Subject

Location = str | os.PathLike[str]

_NOT_CLEARED = "Rows of the data store. Their keys are destroyed; the next sweep or start clears them."

log = logging.getLogger("memveil")


class Store:
    """Safe for many threads and processes. Locks are taken in one order: shelf, key store, data store."""

    def __init__(
        self,
        location: Location,
        *,
        key: str | bytes | None = None,
        keystore: Location | None = None,
        retention: Retention | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        if not isinstance(retention, Retention | None):
            raise InputError("retention= takes a Retention, as in Retention(journal=Policy(keep=timedelta(30))).")
        self._retention = retention or Retention()
        self._clock = clock or (lambda: datetime.now(UTC))
        self.now()
        folder = _folder(location)
        self._keys = Database((folder / "keys" if keystore is None else _folder(keystore)) / "keys.db", "keys")
        self._blobs = Database(folder / "data.db", "data")
        self._data = DataStore(self._blobs)
        self._cache = Cache()
        self.jobs = Jobs(self._blobs)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._keyring = self._open(key)
            self._clear()
            on_failure.pop_all()

    def _open(self, key: str | bytes | None) -> Keyring:
        data_is_new, keys_are_new = self._blobs.is_new(), self._keys.is_new()
        if keys_are_new and not data_is_new:
            raise StoreError(
                f"{self._blobs.path} has no key store at {self._keys.path}. Put it back, or pass keystore=."
            )
        master = master_key(key, store_is_new=keys_are_new)
        self._keys.create()
        with self._keys.write() as connection:
            keyring = Keyring(connection, master)
            if key_store.has_subjects(connection) and self._blobs.is_new():
                raise StoreError(
                    f"{self._keys.path} has no data at {self._blobs.path}. Put it back, or fix the location."
                )
        self._blobs.create()
        if not self._data.pair(keyring.store):
            raise StoreError(
                f"{self._keys.path} belongs to another store than {self._blobs.path}. Pass its own keystore=."
            )
        return keyring

    def now(self) -> datetime:
        now = self._clock() if callable(self._clock) else None
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise InputError("clock= must be a callable that gives an aware datetime, as datetime.now(UTC) does.")
        return now

    def find(self, user: str) -> Subject | None:
        with self._keys.read() as connection:
            return self._keyring.find(connection, user)

    def find_or_create(self, user: str) -> Subject:
        if subject := self.find(user):
            return subject
        with self._keys.write() as connection:
            return self._keyring.find(connection, user) or self._keyring.create(connection, user)

    def get(self, subject_id: str) -> Subject | None:
        with self._keys.read() as connection:
            return self._keyring.get(connection, subject_id)

    @contextmanager
    def read(self, subject: Subject) -> Iterator[Shelf]:
        """Lend the shelf of a subject that was just looked up."""
        shelf = self._shelf(subject)
        with shelf.lock:
            with self._keys.read() as connection:
                shelf.refresh(subject, SubjectRows(connection, subject), self._data)
            self._shelf(subject)  # weighs it anew
            yield shelf

    @contextmanager
    def change(self, subject: Subject) -> Iterator[Change]:
        """Commit all that the block does, or nothing. Raises `Erased` if the subject no longer stands."""
        with self.read(subject) as shelf:  # a cold shelf is filled before other writers are made to wait
            try:
                with self._keys.write() as connection:
                    if not (current := self._keyring.get(connection, subject.id)):
                        raise Erased
                    rows = SubjectRows(connection, current)
                    shelf.refresh(current, rows, self._data)
                    change = Change(shelf, rows)
                    yield change
                    change.commit(self._data)
            except BaseException:
                shelf.reset()  # it may hold what was never committed
                raise

    def forget(self, user: str, choose: Callable[[Change], None]) -> Receipt:
        """Let `choose` delete some of a user's records, clear their rows, and read back."""
        if not (subject := self.find(user)):
            return self._receipt(Counter(), cleared=True)
        try:
            with self.change(subject) as change:
                choose(change)
        except Erased:
            return self._receipt(Counter(), cleared=True)
        self._cache.drop(subject.id)
        cleared = self._clear() and not self._data.fetch(subject.id, (header.blob for header in change.retired))
        with self._keys.read() as connection:
            left = SubjectRows(connection, subject).ids() & {header.id for header in change.destroyed}
        return self._receipt(change.counts, cleared=cleared and not left)

    def erase(self, user: str) -> Receipt:
        """Destroy the user's mapping and every key in one transaction, clear their rows, and read back."""
        with self._keys.write() as connection:
            subject = self._keyring.find(connection, user)
            counts = SubjectRows(connection, subject).erase() if subject else Counter()
        cleared = self._clear()
        if subject:
            self._cache.drop(subject.id)
            with self._keys.read() as connection:
                left = self._keyring.get(connection, subject.id) or SubjectRows(connection, subject).ids()
            cleared = cleared and not left and not self._data.holds_any(subject.id)
        return self._receipt(counts, cleared=cleared)

    def sweep(self) -> dict[str, int]:
        """Purge the records whose grace is over, one subject to a transaction, and count them by layer."""
        now, counts = self.now(), Counter[str]()
        due: set[str] = set()
        with self._keys.read() as connection:
            for layer, policy in self._retention.by_layer().items():
                if policy.keep is not None:
                    due |= key_store.subjects_with_older(connection, layer, now, policy.keep)
        for subject_id in due:
            with self._keys.write() as connection:
                if subject := self._keyring.get(connection, subject_id):
                    counts += self._purge_overdue(SubjectRows(connection, subject), subject, now)
        self._clear()
        return dict(counts)

    def _purge_overdue(self, rows: SubjectRows, subject: Subject, now: datetime) -> Counter[str]:
        lineage = Lineage(sealed.header for sealed in rows.changed_since(0))
        doomed = [lineage.headers[id_] for id_ in lineage.with_unused(lineage.overdue(self._retention, now))]
        if doomed:
            rows.destroy(doomed)
            rows.advance(subject.counters, deleted=True)
            self._cache.drop(subject.id)
        return Counter(header.layer for header in doomed)

    def close(self) -> None:
        self._cache.clear()
        self._keys.close()
        self._blobs.close()

    def _shelf(self, subject: Subject) -> Shelf:
        return self._cache.get(subject.id, lambda: Shelf(subject, self._retention, self.now))

    def _clear(self) -> bool:
        """Remove the rows whose keys are gone. What fails is still noted in the key store, for the next try."""
        try:
            with self._keys.read() as connection:
                pending = key_store.pending_purges(connection)
            for subject_id, blobs in pending.items():
                if EVERY_BLOB in blobs:
                    self._data.clear_all(subject_id)
                else:
                    self._data.clear(subject_id, blobs)
                with self._keys.write() as connection:
                    key_store.end_purge(connection, subject_id, blobs)
        except StoreError as error:
            log.warning("memveil: rows whose keys are destroyed could not be cleared yet: %s", error)
            return False
        return True

    def _receipt(self, counts: Counter[str], *, cleared: bool) -> Receipt:
        not_reached = ALWAYS_BEYOND_REACH if cleared else (_NOT_CLEARED, *ALWAYS_BEYOND_REACH)
        return Receipt(cleared, dict(counts), self.now(), not_reached)


def _folder(location: Location) -> Path:
    if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip():
        raise InputError("A store's location is a folder, as in Memory('agent-memory').")
    if "://" in os.fspath(location):  # not shown, since it may hold a password
        raise InputError("This version keeps its stores in folders only. Pass a folder's path instead of a URL.")
    return Path(location).expanduser().absolute()
