"""A durable queue that holds at most one job for a subject, and nothing but the subject's id."""

import time

from sqlalchemy import delete, insert, select, update

from memveil_retention.database import Database
from memveil_retention.schema import jobs

_LEASE_SECONDS = 120
_MOST_ATTEMPTS = 5


class Jobs:
    """A job that is claimed and never finished comes due again when its lease ends, until it is parked."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, subject: str) -> None:
        """Queue a job, or give the one that is there its attempts back."""
        with self._database.write() as connection:
            if not connection.execute(update(jobs).where(jobs.c.subject == subject), {"attempts": 0}).rowcount:
                connection.execute(insert(jobs), {"subject": subject, "due": time.time(), "attempts": 0})

    def due(self) -> list[str]:
        waiting = select(jobs.c.subject).where(jobs.c.due <= time.time(), jobs.c.attempts < _MOST_ATTEMPTS)
        with self._database.read() as connection:
            return list(connection.scalars(waiting.order_by(jobs.c.due).limit(100)))

    def claim(self, subject: str) -> bool:
        """Take the lease. Of any number of processes that try, one gets it."""
        now = time.time()
        lease = update(jobs).where(jobs.c.subject == subject, jobs.c.due <= now)
        with self._database.write() as connection:
            return bool(
                connection.execute(lease.values(due=now + _LEASE_SECONDS, attempts=jobs.c.attempts + 1)).rowcount
            )

    def finish(self, subject: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(jobs).where(jobs.c.subject == subject))
