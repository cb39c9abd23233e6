"""A key store and a data store, opened as a pair."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from memveil_redaction import InputError
from memveil_retention.cache import Cache
from memveil_retention.change import Change
from memveil_retention.data_store import DataStore
from memveil_retention.database import Database
from memveil_retention.erasure import Erasure
from memveil_retention.errors import Erased, StoreError
from memveil_retention.jobs import Jobs
from memveil_retention.key_store import SubjectRows
from memveil_retention.keyring import Keyring
from memveil_retention.master_key import master_key
from memveil_retention.policy import Retention
from memveil_retention.shelf import Shelf
from memveil_retention.subject import Subject
from memveil_retention.thread_rows import CallLog, CheckpointRows
from memveil_retention.threads import Threads

Location = str | os.PathLike[str]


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
        self.retention = retention or Retention()
        self._clock = clock or (lambda: datetime.now(UTC))
        self.now()
        folder = _folder(location)
        self.keys = Database((folder / "keys" if keystore is None else _folder(keystore)) / "keys.db", "keys")
        self.blobs = Database(folder / "data.db", "data")
        self.data = DataStore(self.blobs)
        self.cache = Cache()
        self.jobs = Jobs(self.blobs)
        self.checkpoints = CheckpointRows(self.blobs)
        self.calls = CallLog(self.blobs)
        self.threads = Threads(self)
        self.erasure = Erasure(self)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.keyring = self._open(key)
            self.erasure.clear()
            on_failure.pop_all()

    def _open(self, key: str | bytes | None) -> Keyring:
        data_is_new, keys_are_new = self.blobs.is_new(), self.keys.is_new()
        if keys_are_new and not data_is_new:
            raise StoreError(f"{self.blobs.path} has no key store at {self.keys.path}. Put it back, or pass keystore=.")
        master = master_key(key, store_is_new=keys_are_new)
        self.keys.create()
        with self.keys.write() as connection:
            keyring = Keyring(connection, master)
            if not keyring.is_empty(connection) and self.blobs.is_new():
                raise StoreError(
                    f"{self.keys.path} has no data at {self.blobs.path}. Put it back, or fix the location."
                )
        self.blobs.create()
        if not self.data.pair(keyring.store):
            raise StoreError(
                f"{self.keys.path} belongs to another store than {self.blobs.path}. Pass its own keystore=."
            )
        return keyring

    def now(self) -> datetime:
        now = self._clock() if callable(self._clock) else None
        if not isinstance(now, datetime) or now.utcoffset() is None:
            raise InputError("clock= must be a callable that gives an aware datetime, as datetime.now(UTC) does.")
        return now

    def find(self, user: str) -> Subject | None:
        with self.keys.read() as connection:
            return self.keyring.find(connection, user)

    def find_or_create(self, user: str) -> Subject:
        if subject := self.find(user):
            return subject
        with self.keys.write() as connection:
            return self.keyring.find(connection, user) or self.keyring.create(connection, user)

    def get(self, subject_id: str) -> Subject | None:
        with self.keys.read() as connection:
            return self.keyring.get(connection, subject_id)

    @contextmanager
    def read(self, subject: Subject) -> Iterator[Shelf]:
        """Lend the shelf of a subject that was just looked up."""
        shelf = self._shelf(subject)
        with shelf.lock:
            with self.keys.read() as connection:
                shelf.refresh(subject, SubjectRows(connection, subject), self.data)
            self._shelf(subject)  # weighs it anew
            yield shelf

    @contextmanager
    def change(self, subject: Subject) -> Iterator[Change]:
        """Commit all that the block does, or nothing. Raises `Erased` if the subject no longer stands."""
        with self.read(subject) as shelf:  # a cold shelf is filled before other writers are made to wait
            try:
                with self.keys.write() as connection:
                    if not (current := self.keyring.get(connection, subject.id)):
                        raise Erased
                    rows = SubjectRows(connection, current)
                    shelf.refresh(current, rows, self.data)
                    change = Change(shelf, rows)
                    yield change
                    change.commit(self.data)
            except BaseException:
                shelf.reset()  # it may hold what was never committed
                raise

    def close(self) -> None:
        self.cache.clear()
        self.keys.close()
        self.blobs.close()

    def _shelf(self, subject: Subject) -> Shelf:
        return self.cache.get(subject.id, lambda: Shelf(subject, self.retention, self.now))


def _folder(location: Location) -> Path:
    if not isinstance(location, str | os.PathLike) or not os.fspath(location).strip():
        raise InputError("A store's location is a folder, as in Memory('agent-memory').")
    if "://" in os.fspath(location):  # not shown, since it may hold a password
        raise InputError("This version keeps its stores in folders only. Pass a folder's path instead of a URL.")
    return Path(location).expanduser().absolute()
