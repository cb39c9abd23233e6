"""Immutable ciphertext. Without the key store it is noise, so an old copy of it revives nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import cast

from sqlalchemy import bindparam, delete, insert, select

from memveil_retention._model.record import Header
from memveil_retention._model.subject import Sealed
from memveil_retention._tables.database import Database, batches
from memveil_retention._tables.schema import blobs, calls, checkpoints, indexes, jobs, pairing, unfinished, vectors

_INSERT = insert(blobs)
_FETCH = select(blobs.c.id, blobs.c.sealed).where(
    blobs.c.subject == bindparam("owner"), blobs.c.id.in_(bindparam("wanted", expanding=True))
)


class DataStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def owner(self) -> str | None:
        """The id of the key store that this belongs to."""
        with self._database.read() as connection:
            return cast(str | None, connection.scalar(select(pairing.c.store)))

    def pair(self, store: str) -> bool:
        """Whether this belongs to that key store. One that belongs to none yet is claimed for it."""
        with self._database.write() as connection:
            paired = connection.scalar(select(pairing.c.store))
            if paired is None:
                connection.execute(insert(pairing), {"store": store})
        return paired in (None, store)

    def is_unfinished(self) -> bool:
        """Whether this is a copy whose key store had not yet followed it. Another attempt may replace it."""
        if unfinished not in self._database.columns():
            return False
        with self._database.read() as connection:
            return connection.scalar(select(unfinished.c.copy)) is not None

    def mark(self, *, is_unfinished: bool) -> None:
        with self._database.write(None) as connection:
            connection.execute(delete(unfinished))
            if is_unfinished:
                connection.execute(insert(unfinished), {"copy": True})

    def put(self, subject: str, records: Sequence[Sealed]) -> None:
        if records:
            with self._database.write(None) as connection:
                connection.execute(
                    _INSERT, [{"subject": subject, "id": r.header.blob, "sealed": r.blob} for r in records]
                )

    def fetch(self, subject: str, ids: Iterable[str]) -> dict[str, bytes]:
        with self._database.read() as connection:
            found = (connection.execute(_FETCH, {"owner": subject, "wanted": batch}) for batch in batches(ids))
            return {row.id: row.sealed for rows in found for row in rows}

    def indexes(self, subject: str, kind: str) -> dict[int, bytes]:
        """By segment."""
        wanted = select(indexes.c.segment, indexes.c.sealed).where(indexes.c.subject == subject, indexes.c.kind == kind)
        with self._database.read() as connection:
            return {row.segment: row.sealed for row in connection.execute(wanted)}

    def put_indexes(self, subject: str, kind: str, sealed: Mapping[int, bytes]) -> None:
        theirs = delete(indexes).where(indexes.c.subject == subject)
        rows = [{"subject": subject, "kind": kind, "segment": at, "sealed": each} for at, each in sealed.items()]
        with self._database.write(subject) as connection:
            connection.execute(theirs.where(indexes.c.kind == kind, indexes.c.segment.in_(sealed)))
            connection.execute(insert(indexes), rows)
            # The user may have been erased meanwhile. These then have no key, and this is only to leave no row.
            connection.execute(theirs.where(~select(blobs.c.id).where(blobs.c.subject == subject).exists()))

    def drop_indexes(self, subject: str, doomed: Iterable[Header]) -> None:
        """Those that will no longer open once these records' keys are gone."""
        for batch in batches({header.segment for header in doomed if header.layer == "journal"}):
            with self._database.write(None) as connection:
                connection.execute(delete(indexes).where(indexes.c.subject == subject, indexes.c.segment.in_(batch)))

    def clear(self, subject: str, ids: Collection[str]) -> None:
        with self._database.write(None) as connection:
            for batch in batches(ids):
                connection.execute(delete(blobs).where(blobs.c.subject == subject, blobs.c.id.in_(batch)))
                connection.execute(delete(vectors).where(vectors.c.subject == subject, vectors.c.blob.in_(batch)))

    def clear_all(self, subject: str) -> None:
        with self._database.write(None) as connection:
            for rows in (blobs, vectors, indexes, jobs):
                connection.execute(delete(rows).where(rows.c.subject == subject))

    def clear_threads(self, ids: Collection[str]) -> None:
        with self._database.write(None) as connection:
            for batch in batches(ids):
                for rows in (checkpoints, calls):
                    connection.execute(delete(rows).where(rows.c.thread.in_(batch)))

    def holds_any(self, subject: str) -> bool:
        with self._database.read() as connection:
            return connection.scalar(select(blobs.c.id).where(blobs.c.subject == subject).limit(1)) is not None
