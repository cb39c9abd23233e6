"""A key store and a data store, opened as a pair, and the records in them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

from sqlalchemy import func, select

from memveil_redaction._errors import InputError
from memveil_redaction._placeholder_map import PlaceholderMap
from memveil_retention._errors import Erased, MasterKeyError, NotRemembered, StoreError
from memveil_retention._keys.master_key import MAKE_A_KEY, KeySource
from memveil_retention._model.policy import Retention
from memveil_retention._model.reports import Verification
from memveil_retention._model.subject import Subject
from memveil_retention._records.cache import RecordCache
from memveil_retention._records.cache_pool import CachePool
from memveil_retention._records.transaction import Transaction
from memveil_retention._subjects.audit import Audit
from memveil_retention._subjects.consent import Consent
from memveil_retention._subjects.key_owners import KeyOwners
from memveil_retention._subjects.keyring import Keyring
from memveil_retention._tables.copying import is_empty
from memveil_retention._tables.data_store import DataStore
from memveil_retention._tables.database import Database
from memveil_retention._tables.key_store import SubjectRows
from memveil_retention._tables.schema import subjects

# Reads the statements that format 1 stored, and returns what writes their traits.
Upgrade = Callable[[RecordCache], Callable[[Transaction], None]]


class RecordStore:
    """Safe for many threads and processes. Locks are taken in one order: a subject's cache, key store, data store."""

    def __init__(
        self,
        keys: Database,
        blobs: Database,
        source: KeySource,
        retention: Retention,
        clock: Callable[[], datetime] | None,
        *,
        opt_in: bool,
        upgrade: Upgrade | None,
    ) -> None:
        self.keys, self.blobs, self.data, self.caches = keys, blobs, DataStore(blobs), CachePool()
        self.retention = retention
        self._upgrade = upgrade
        self._clock = clock or (lambda: datetime.now(UTC))
        self.now()
        self._open(source)
        self.consent = Consent(keys, self.keyring, self.audit, opt_in=opt_in)
        self.key_owners = KeyOwners(keys, self.keyring)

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
    def read(self, subject: Subject) -> Iterator[RecordCache]:
        """Lend a subject's cache. It is as fresh as `subject`, and has all that this process has written since."""
        cache = self._cache(subject)
        with cache.lock:
            self._refresh(cache, subject)
            if cache.without_traits and self._upgrade:
                self._add_traits(cache, subject, self._upgrade)
            cache.tick()
            yield cache
            self.caches.weigh(cache)

    def placeholders_of(self, subject: Subject) -> PlaceholderMap:
        """The detector of the values that this subject has mentioned before."""
        with self.read(subject) as cache:
            return cache.values.placeholders

    @contextmanager
    def transaction(self, subject: Subject, event: str = "write") -> Iterator[Transaction]:
        """Commit all that the block does, or nothing. Raises `Erased` if the subject no longer stands."""
        # A cold cache is filled before other writers are made to wait.
        with self.read(subject) as cache, self._transaction(cache, subject, event) as transaction:
            yield transaction
        self.audit.chain_if_due()

    def count_subjects(self, after: str = "") -> int:
        with self.keys.read() as connection:
            return connection.execute(select(func.count()).where(subjects.c.id > after)).scalar_one()

    def subjects(self, after: str = "") -> Iterator[Subject]:
        """Everyone, in the order of their random ids."""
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
            self.caches.drop(subject.id)
            with self.read(subject) as cache:
                cache.open_all()
                unreadable += cache.lineage.headers.keys() - cache.records.keys()
            progress(1)
        return Verification(self.audit.first_break(), tuple(sorted(unreadable)))

    def close(self) -> None:
        self.caches.clear()
        self.keys.close()
        self.blobs.close()

    @contextmanager
    def _transaction(self, cache: RecordCache, subject: Subject, event: str) -> Iterator[Transaction]:
        with ExitStack() as unless_committed:
            with self.keys.write(subject.digest) as connection:
                if not (current := self.keyring.get(connection, subject.id)):
                    raise Erased
                rows = SubjectRows(connection, current)
                if cache.is_behind(current):
                    cache.catch_up(cache.delta(current, rows))
                cache.subject = current  # its consent changes with no new version
                transaction = Transaction(cache, rows, self.now())
                unless_committed.callback(transaction.gate.undo)
                yield transaction
                if (
                    transaction.gate.admitted
                    and not transaction.is_a_correction
                    and not self.consent.allows(current.consents)
                ):
                    raise NotRemembered
                delta = transaction.commit(self.data)
                if (counts := transaction.gate.admitted or transaction.counts) or event != "write":
                    self.audit.append(connection, event, current, counts, deletes=bool(transaction.retired))
            unless_committed.pop_all()
        cache.committed = transaction.version
        if delta:
            cache.catch_up(delta)

    def _refresh(self, cache: RecordCache, subject: Subject) -> None:
        if cache.is_behind(subject):
            with self.keys.snapshot() as connection:  # the subject's key and the keys that it wraps, of one moment
                current = self.keyring.get(connection, subject.id) or subject
                delta = cache.delta(current, SubjectRows(connection, current))
            cache.catch_up(delta)

    def _add_traits(self, cache: RecordCache, subject: Subject, upgrade: Upgrade) -> None:
        """Format 1 stored none. They are read once, before the key store is locked, at the subject's first use."""
        cache.tick()
        write = upgrade(cache)
        with suppress(Erased), self._transaction(cache, subject, "write") as transaction:
            write(transaction)
        self._refresh(cache, subject)

    def _cache(self, subject: Subject) -> RecordCache:
        return self.caches.get(subject.id, lambda: RecordCache(subject, self.retention, self.now, self.data))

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
            self.audit = Audit(self.keys, self.keyring, self.now)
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
