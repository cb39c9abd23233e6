"""A durable queue that holds at most one job for a subject, and no content."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

from sqlalchemy import delete, select, update

from memveil_retention._errors import StoreError
from memveil_retention._keys.cipher import new_id
from memveil_retention._model.reports import Job
from memveil_retention._records.store import RecordStore
from memveil_retention._tables.key_store import ticks
from memveil_retention._tables.schema import jobs, subjects

LEASE_SECONDS = 120
FIRST_RETRY_SECONDS = 30  # each later wait is four times the last
MOST_ATTEMPTS = 5
_PAGE = 100


class Jobs:
    """A job that fails, or whose lease runs out, comes due again. After the last attempt it is parked."""

    def __init__(self, store: RecordStore) -> None:
        self._store = store
        self._database = store.blobs

    def put(self, subject: str) -> None:
        """Queue a job. One that is there keeps its place, its wait and its attempts."""
        new = {"subject": subject, "due": time.time(), "attempts": 0, "error": ""}
        with self._database.write(None) as connection:
            connection.execute(self._database.insert_new(jobs), new)

    def due(self) -> list[str]:
        waiting = select(jobs.c.subject).where(jobs.c.due <= time.time(), jobs.c.attempts < MOST_ATTEMPTS)
        with self._database.read() as connection:
            return list(connection.scalars(waiting.order_by(jobs.c.due).limit(_PAGE)))

    def claim(self, subject: str) -> str | None:
        """Take the lease, and return its token. Of any number of processes that try, one gets it."""
        now, lease = time.time(), new_id()
        free = update(jobs).where(jobs.c.subject == subject, jobs.c.due <= now, jobs.c.attempts < MOST_ATTEMPTS)
        taken = free.values(due=now + LEASE_SECONDS, attempts=jobs.c.attempts + 1, lease=lease)
        with self._database.write(None) as connection:
            return lease if connection.execute(taken).rowcount else None

    def keep_leased(self, subject: str, lease: str, done: threading.Event) -> None:
        """Renew a lease until the work is done, however long a model takes."""
        while not done.wait(LEASE_SECONDS / 3):
            with suppress(StoreError):
                self._set(subject, lease, due=time.time() + LEASE_SECONDS)

    def finish(self, subject: str, lease: str) -> None:
        with self._database.write(None) as connection:
            connection.execute(delete(jobs).where(jobs.c.subject == subject, jobs.c.lease == lease))

    def hand_back(self, subject: str, lease: str) -> None:
        """There is more to do, and nothing went wrong."""
        self._set(subject, lease, due=time.time(), attempts=0, lease=None, error="")

    def fail(self, subject: str, lease: str, error: str) -> None:
        """`error` is our own message, or the name of a class: never a user's text."""
        with self._database.read() as connection:
            attempts = connection.scalar(select(jobs.c.attempts).where(jobs.c.subject == subject)) or 1
        self._set(subject, lease, due=time.time() + FIRST_RETRY_SECONDS * 4 ** (attempts - 1), lease=None, error=error)

    def cancel(self, subject: str) -> None:
        """The work was done by other means."""
        with self._database.write(None) as connection:
            connection.execute(delete(jobs).where(jobs.c.subject == subject, jobs.c.lease.is_(None)))

    def retry_parked(self) -> int:
        parked = update(jobs).where(
            jobs.c.attempts >= MOST_ATTEMPTS, jobs.c.lease.is_(None) | (jobs.c.due <= time.time())
        )
        with self._database.write(None) as connection:
            return connection.execute(parked, {"attempts": 0, "due": time.time()}).rowcount

    def all(self) -> list[Job]:
        with self._database.read() as connection:
            rows = connection.execute(select(jobs).order_by(jobs.c.due)).all()
        return [
            Job(
                subject=row.subject,
                due=datetime.fromtimestamp(row.due, UTC),
                attempts=row.attempts,
                parked=row.attempts >= MOST_ATTEMPTS and (row.lease is None or row.due <= time.time()),
                error=row.error or None,
            )
            for row in rows
        ]

    def idle(self, since: datetime) -> dict[str, int]:
        """Subjects whose last turn came before a moment and awaits consolidation, each with that turn's time."""
        waiting = select(subjects.c.id, subjects.c.pending).where(subjects.c.pending <= ticks(since))
        with self._store.keys.read() as connection:
            return {row.id: row.pending for row in connection.execute(waiting.limit(_PAGE))}

    def settle_idle(self, subject: str, seen: int, *, queued: bool) -> None:
        """Unless a turn came meanwhile, stop asking about a subject, or ask again when it has idled once more."""
        unchanged = update(subjects).where(subjects.c.id == subject, subjects.c.pending == seen)
        with self._store.keys.write(None) as connection:
            connection.execute(unchanged, {"pending": None if queued else ticks(self._store.now())})

    def _set(self, subject: str, token: str, **columns: object) -> None:
        with self._database.write(None) as connection:
            connection.execute(update(jobs).where(jobs.c.subject == subject, jobs.c.lease == token), columns)
