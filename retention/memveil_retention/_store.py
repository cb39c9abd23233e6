"""A key store and a data store, opened as a pair."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from sqlalchemy import select

from memveil_redaction import InputError
from memveil_redaction._register import Register
from memveil_retention._audit import Audit
from memveil_retention._cache import Cache
from memveil_retention._change import Change
from memveil_retention._consent import Consent
from memveil_retention._deletion.clearing import Clearing
from memveil_retention._deletion.erasure import Erasure
from memveil_retention._deletion.errands import Errands
from memveil_retention._deletion.ledgers import Ledgers
from memveil_retention._deletion.receipts import Receipts
from memveil_retention._errors import Erased, MasterKeyError, NotRemembered, StoreError
from memveil_retention._jobs import Jobs
from memveil_retention._key_owners import KeyOwners
from memveil_retention._keys.keyring import Keyring
from memveil_retention._keys.master_key import MAKE_A_KEY, GivenKey, KeySource
from memveil_retention._policy import Retention
from memveil_retention._reports import Verification
from memveil_retention._shelf import Shelf
from memveil_retention._subject import Subject
from memveil_retention._tables.copying import WorkingCopy, is_empty
from memveil_retention._tables.data_store import DataStore
from memveil_retention._tables.key_store import SubjectRows
from memveil_retention._tables.location import Location, databases_at, path_at
from memveil_retention._tables.schema import subjects
from memveil_retention._tables.thread_rows import CallLog, CheckpointRows
from memveil_retention._tables.vectors import VectorRows
from memveil_retention._teams import Teams
from memveil_retention._threads import Threads


class Store:
    """Safe for many threads and processes. Locks are taken in one order: shelf, key store, data store.

    A store that is opened on a `WorkingCopy` has no ledger, and finishes no deletion by itself.
    """

    def __init__(
        self,
        location: Location | WorkingCopy,
        *,
        key: GivenKey = None,
        keystore: Location | None = None,
        ledger: Location | None = None,
        retention: Retention | Location | None = None,
        opt_in: bool = False,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        if not isinstance(retention, Retention | str | os.PathLike | None):
            raise InputError("retention= takes a Retention, or the path of a TOML file.")
        self.retention = (
            Retention.from_toml(retention) if isinstance(retention, str | os.PathLike) else retention or Retention()
        )
        self._clock = clock or (lambda: datetime.now(UTC))
        self.now()
        is_a_copy = isinstance(location, WorkingCopy)
        self.keys, self.blobs = location if isinstance(location, WorkingCopy) else databases_at(location, keystore)
        self.ledgers: Ledgers | None = None
        self.data, self.jobs, self.vectors = DataStore(self.blobs), Jobs(self), VectorRows(self.blobs)
        self.checkpoints, self.calls = CheckpointRows(self.blobs), CallLog(self.blobs)
        self.cache, self.threads, self.audit = Cache(), Threads(self), Audit(self)
        self.consent, self.errands = Consent(self, opt_in=opt_in), Errands(self)
        self.erasure, self.clearing, self.receipts = Erasure(self), Clearing(self), Receipts(self)
        self.teams, self.key_owners = Teams(self), KeyOwners(self)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._open(KeySource(key))
            if not is_a_copy:
                self.ledgers = Ledgers(self.keys, self.keyring.store, None if ledger is None else path_at(ledger))
                self.ledgers.keep_up(may_be_ahead=self.clearing.was_cut_short())
                self.clearing.run()
            on_failure.pop_all()

    def _open(self, source: KeySource) -> None:
        if source.uses_files and (self.keys.is_a_server or self.blobs.is_a_server):
            raise MasterKeyError(
                "A store on PostgreSQL needs its master key in MEMVEIL_KEY or key=, since a key file made on one "
                f"server would lock out the others. Make one with: {MAKE_A_KEY}"
            )
        data_is_new, keys_are_new = self.blobs.is_new(), self.keys.is_new()
        is_unfinished = not data_is_new and self.data.is_unfinished()
        if is_unfinished and is_empty(self.keys):
            raise StoreError(f"{self.blobs.name} is from a restore or a move that was cut short. Run that again.")
        if keys_are_new and not data_is_new:
            raise StoreError(f"{self.blobs.name} has no key store at {self.keys.name}. Put it back, or pass keystore=.")
        fresh = source.fresh() if keys_are_new else None  # before any folder is made
        if keys_are_new:
            self.keys.upgrade()
        with self.keys.write() as connection:
            self.keyring = Keyring(connection, source, fresh)
            if self.keyring.is_new:
                if not data_is_new and self.data.owner():
                    raise StoreError(f"{self.keys.name} is empty, but {self.blobs.name} is not. Pass its keystore=.")
                self.audit.append(connection, "create")
            if not self.keyring.is_empty(connection) and self.blobs.is_new():
                raise StoreError(
                    f"{self.keys.name} has no data at {self.blobs.name}. Put it back, or fix the location."
                )
        if data_is_new:
            self.blobs.upgrade()
        if not self.data.pair(self.keyring.store):
            raise StoreError(
                f"{self.keys.name} belongs to another store than {self.blobs.name}. Pass its own keystore=."
            )
        self.keys.upgrade()  # only now, so that a wrong key or a wrong pair changes nothing
        self.blobs.upgrade()
        if is_unfinished:
            self.data.mark(is_unfinished=False)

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
        with self.keys.write(self.keyring.digest("user", user)) as connection:
            if not (subject := self.keyring.find(connection, user)):
                self.key_owners.name(connection, user, subject := self.keyring.create(connection, user))
            return subject

    def to_remember(self, user: str) -> Subject:
        """As `find_or_create`, but raises `NotRemembered` and creates nothing if the user has not consented."""
        subject = self.find(user)
        if not (self.consent.allows(subject.consents) if subject else self.consent.of(user)):
            raise NotRemembered
        return subject or self.find_or_create(user)

    def get(self, subject_id: str) -> Subject | None:
        with self.keys.read() as connection:
            return self.keyring.get(connection, subject_id)

    @contextmanager
    def read(self, subject: Subject) -> Iterator[Shelf]:
        """Lend the shelf of a subject that was just looked up."""
        shelf = self._shelf(subject)
        with shelf.lock:
            if shelf.is_behind(subject):
                with self.keys.snapshot() as connection:  # the subject's key and the keys that it wraps, of one moment
                    current = self.keyring.get(connection, subject.id) or subject
                    news = shelf.news(current, SubjectRows(connection, current))
                shelf.catch_up(news, self.data)
            shelf.tick()
            yield shelf
            self.cache.weigh(shelf)

    def register(self, subject: Subject) -> Register:
        """The detector of the values that this subject has mentioned before."""
        with self.read(subject) as shelf:
            return shelf.register

    @contextmanager
    def change(self, subject: Subject, event: str = "write") -> Iterator[Change]:
        """Commit all that the block does, or nothing. Raises `Erased` if the subject no longer stands."""
        with self.read(subject) as shelf:  # a cold shelf is filled before other writers are made to wait
            try:
                with self.keys.write(subject.digest) as connection:
                    if not (current := self.keyring.get(connection, subject.id)):
                        raise Erased
                    rows = SubjectRows(connection, current)
                    if shelf.is_behind(current):
                        shelf.catch_up(shelf.news(current, rows), self.data)
                    change = Change(shelf, rows, self.now())
                    yield change
                    if change.gate.admitted and not self.consent.allows(current.consents):
                        raise NotRemembered
                    news = change.commit(self.data)
                    if (counts := change.gate.admitted or change.counts) or event != "write":
                        self.audit.append(connection, event, current, counts)
                if news:
                    shelf.catch_up(news, self.data)
            except BaseException:
                shelf.reset()  # it may hold what was never committed
                raise

    def subjects(self) -> Iterator[Subject]:
        """Everyone, in the order of their random ids."""
        after = ""
        while True:
            with self.keys.read() as connection:
                page = connection.scalars(
                    select(subjects.c.id).where(subjects.c.id > after).order_by(subjects.c.id).limit(500)
                ).all()
            if not page:
                return
            yield from filter(None, map(self.get, page))
            after = page[-1]

    def verify(self, progress: Callable[[int], object] = lambda _: None) -> Verification:
        """Check both databases and the audit chain, and open every record anew."""
        self.keys.check()
        self.blobs.check()
        unreadable: list[str] = []
        for subject in self.subjects():
            self.cache.drop(subject.id)
            with self.read(subject) as shelf:
                unreadable += shelf.lineage.headers.keys() - shelf.records.keys()
            progress(1)
        return Verification(self.audit.first_break(), tuple(sorted(unreadable)))

    def keep_the_ledger_up(self) -> None:
        """From time to time, since another process may have noted a deletion in a ledger of its own."""
        if self.ledgers:
            self.ledgers.keep_up()

    def close(self) -> None:
        self.cache.clear()
        self.keys.close()
        self.blobs.close()

    def _shelf(self, subject: Subject) -> Shelf:
        return self.cache.get(subject.id, lambda: Shelf(subject, self.retention, self.now))
