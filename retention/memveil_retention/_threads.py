"""Threads of checkpoints. A thread's id is global, and it belongs to the first user who writes to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, update

from memveil_redaction._scrubber import Scrubbed
from memveil_retention._errors import Altered, Erased, OnHold
from memveil_retention._keys.cipher import Key, Unreadable, binding, new_id
from memveil_retention._model.policy import NO_EXPIRY, Policy, Retention
from memveil_retention._model.subject import Subject
from memveil_retention._purging.purger import Purger
from memveil_retention._records.store import RecordStore
from memveil_retention._tables.key_store import TOUCH_EVERY, SubjectRows, moment, thread_ends, thread_is_past, ticks
from memveil_retention._tables.schema import threads

_BY_DIGEST = select(threads).where(threads.c.digest == bindparam("wanted"))
_STANDS = select(threads.c.id).where(threads.c.id == bindparam("wanted"))


@dataclass(frozen=True)
class Thread:
    """`id` is random, and is all that a saver learns. `name` is the app's id for it."""

    id: str
    name: str = field(repr=False)
    owner: Subject
    kind: str
    key: Key
    used: datetime
    expired: bool
    ends: datetime | None = None
    first_subject: str | None = None
    created: datetime | None = None

    def seal(self, scrubbed: Scrubbed, place: str) -> bytes:
        """The gate for checkpoints: it takes only the scrubber's output."""
        if type(scrubbed) is not Scrubbed:
            raise TypeError("Only the scrubber's output can be stored.")
        return self.key.seal(scrubbed.data, self._bound_to(place))

    def open(self, sealed: bytes, place: str) -> bytes:
        return self.key.open(sealed, self._bound_to(place))

    def _bound_to(self, place: str) -> bytes:
        return binding(self.owner.store, self.first_subject or self.owner.id, self.id, "thread", place)


class Threads:
    def __init__(self, store: RecordStore, purger: Purger) -> None:
        self._store = store
        self._purger = purger

    def find(self, name: str) -> Thread | None:
        with self._store.keys.snapshot() as connection:
            return self._find(connection, name)

    def all(self, subject: Subject | None = None) -> list[Thread]:
        """One subject's threads, or everyone's, the most recently used first."""
        wanted = select(threads).where(threads.c.subject == subject.id) if subject else select(threads)
        with self._store.keys.snapshot() as connection:
            rows = connection.execute(wanted.order_by(threads.c.used.desc())).all()
            return [thread for row in rows if (thread := self._thread(connection, row))]

    def stands(self, thread: Thread) -> bool:
        with self._store.keys.read() as connection:
            return connection.scalar(_STANDS, {"wanted": thread.id}) is not None

    def create(
        self, name: str, subject: Subject, kind: str, *, deletions: int | None = None, as_old_as: Thread | None = None
    ) -> Thread:
        """Make a thread, unless someone else just did.

        Raises `Erased` if the subject no longer stands, or if its count of deletions has moved past `deletions`.
        """
        store = self._store
        with store.keys.write(subject.digest) as connection:
            if thread := self._find(connection, name):
                return thread
            if not (current := store.keyring.get(connection, subject.id)) or deletions not in (None, current.deletions):
                raise Erased
            thread = Thread(new_id(), name, current, kind, Key(), now := store.now(), expired=False)
            created, used = (as_old_as.created or now, as_old_as.used) if as_old_as else (now, now)
            self._insert(connection, thread, current, {"created": ticks(created), "used": ticks(used)})
            if (made := self._find(connection, name)) and made.id != thread.id:  # another user's process was first
                return made
            store.audit.append(connection, "write", current, {"thread": 1})
        return thread

    def successor(self, thread: Thread) -> Thread:
        """The same thread with a new id and key. It does not exist until `replace` has stored that key."""
        return replace(thread, id=new_id(), key=Key(), first_subject=None)

    def replace(self, old: Thread, new: Thread) -> bool:
        """Destroy a thread's key, and let its successor take its name and its times. False if it had gone."""
        store = self._store
        with store.keys.write(old.owner.digest) as connection:
            row = connection.execute(select(threads).where(threads.c.id == old.id)).first()
            if not row or row.subject != old.owner.id or not (owner := store.keyring.get(connection, row.subject)):
                return False
            if owner.on_hold:
                raise OnHold
            SubjectRows(connection, owner).destroy_thread(old.id, old.kind)
            self._insert(connection, new, owner, {n: getattr(row, n) for n in ("digest", "created", "used", "hidden")})
            store.audit.append(connection, "rescrub", owner, {"thread": 1})
        self._purger.run(owner.id)
        return True

    def hand_over(self, thread: Thread, heir: Subject) -> None:
        """Make a key owner's thread a user's, unless it has just passed to someone else."""
        store, place = self._store, heir.place(thread.id, "thread")
        with store.keys.write() as connection:
            owner, current = (store.keyring.get(connection, id_) for id_ in (thread.owner.id, heir.id))
            if owner and current:
                passed = {
                    "subject": heir.id,
                    "first_subject": thread.first_subject or owner.id,
                    "mark": heir.thread_mark(thread.name),
                    "thread_key": current.user_key.wrap(thread.key, place),
                    "name": thread.key.seal(thread.name.encode(errors="surrogatepass"), place),
                }
                still_theirs = update(threads).where(threads.c.id == thread.id, threads.c.subject == owner.id)
                if connection.execute(still_theirs, passed).rowcount:
                    store.key_owners.mark_as_mixed(connection, owner)
                    store.audit.append(connection, "write", current, {"thread": 1})

    def touch(self, thread: Thread) -> None:
        if (now := self._store.now()) - thread.used >= TOUCH_EVERY:
            with self._store.keys.write(None) as connection:
                connection.execute(update(threads).where(threads.c.id == thread.id), {"used": ticks(now)})

    def destroy(self, thread: Thread) -> None:
        """Destroy a thread's key, and clear its checkpoints. Its journal entries stay."""
        with self._store.keys.write(thread.owner.digest) as connection:
            subject = self._store.keyring.get(connection, thread.owner.id)
            if subject and connection.scalar(_STANDS, {"wanted": thread.id}):
                if subject.on_hold:
                    raise OnHold
                SubjectRows(connection, subject).destroy_threads([subject.thread_mark(thread.name)])
                self._store.audit.append(connection, "forget", subject, {"thread": 1})
        self._purger.run(thread.owner.id)

    def make_way(self, thread: Thread) -> None:
        """Free the name of a thread that has ended. Under a legal hold it is kept, nameless."""
        try:
            self.destroy(thread)
        except OnHold:
            with self._store.keys.write(None) as connection:
                connection.execute(update(threads).where(threads.c.id == thread.id), {"digest": new_id()})

    def is_overdue(self, row: Row[Any], retention: Retention) -> bool:
        return thread_is_past(Policy.purges, row, retention.thread, self._store.now())

    def _insert(self, connection: Connection, thread: Thread, owner: Subject, columns: Mapping[str, Any]) -> None:
        place = owner.place(thread.id, "thread")
        row = {
            "id": thread.id,
            "digest": self._store.keyring.digest("thread", thread.name),
            "subject": owner.id,
            "mark": owner.thread_mark(thread.name),
            "kind": thread.kind,
            "thread_key": owner.user_key.wrap(thread.key, place),
            "name": thread.key.seal(thread.name.encode(errors="surrogatepass"), place),
        }
        connection.execute(self._store.keys.insert_new(threads), {**row, **columns})

    def _find(self, connection: Connection, name: str) -> Thread | None:
        row = connection.execute(_BY_DIGEST, {"wanted": self._store.keyring.digest("thread", name)}).first()
        return self._thread(connection, row) if row else None

    def _thread(self, connection: Connection, row: Row[Any]) -> Thread | None:
        if not (subject := self._store.keyring.get(connection, row.subject)):
            return None
        place = subject.place(row.id, "thread")
        try:
            key = subject.user_key.unwrap(row.thread_key, place)
            name = key.open(row.name, place).decode(errors="surrogatepass")
        except Unreadable:
            raise Altered(f"The key of thread {row.id} was altered. Restore the key store.") from None
        retention = NO_EXPIRY if subject.on_hold else self._store.retention.within(subject.limits)
        expired = thread_is_past(Policy.hides, row, retention.thread, self._store.now())
        return Thread(
            row.id,
            name,
            subject,
            row.kind,
            key,
            moment(row.used),
            expired,
            thread_ends(row, retention.thread),
            row.first_subject,
            moment(row.created),
        )
