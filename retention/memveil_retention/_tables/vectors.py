"""A record's vector is sealed under the record's own key, so whatever destroys or revises the record ends it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from memveil_retention._keys.cipher import Key, Unreadable, new_id
from memveil_retention._model.record import Record
from memveil_retention._model.subject import Subject
from memveil_retention._tables.database import Database, batches
from memveil_retention._tables.schema import blobs, spaces, vectors

_MINE = vectors.c.subject == bindparam("owner")
_CHOSEN = vectors.c.blob.in_(bindparam("wanted", expanding=True))
_FETCH = select(vectors.c.blob, vectors.c.sealed).where(_MINE, _CHOSEN, vectors.c.space == bindparam("space"))
_STANDS = select(blobs.c.id).where(blobs.c.subject == vectors.c.subject, blobs.c.id == vectors.c.blob).exists()
_DROP_ORPHANS = delete(vectors).where(_MINE, _CHOSEN, ~_STANDS)


class Keyed(NamedTuple):
    record: Record
    key: Key


class VectorRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def space(self, probes: bytes, is_the_same: Callable[[bytes], bool]) -> str:
        """The id of an embedder's space, which is known by the vectors of a few fixed sentences."""
        with self._database.read() as connection:
            known = connection.execute(select(spaces).order_by(spaces.c.id)).all()
        if id_ := next((str(row.id) for row in known if is_the_same(row.probes)), None):
            return id_
        with self._database.write(None) as connection:
            connection.execute(self._database.insert_new(spaces), {"id": (id_ := new_id()), "probes": probes})
        return id_

    def get(
        self, subject: Subject, space: str, records: Iterable[Record], key_of: Callable[[Record], Key]
    ) -> dict[str, bytes]:
        """By blob, the vectors that are there. One that was altered counts as missing."""
        wanted, found = {each.header.blob: each for each in records}, {}
        with self._database.read() as connection:
            for batch in batches(wanted):
                for blob, sealed in connection.execute(_FETCH, {"owner": subject.id, "wanted": batch, "space": space}):
                    try:
                        found[blob] = key_of(wanted[blob]).open(sealed, _place(subject, wanted[blob], space))
                    except Unreadable:
                        continue
        return found

    def put(self, subject: Subject, space: str, records: Sequence[Keyed], made: Mapping[str, bytes]) -> None:
        rows = [
            {"subject": subject.id, "blob": r.header.blob, "space": space}
            | {"sealed": key.seal(made[r.header.blob], _place(subject, r, space))}
            for r, key in records
        ]
        with self._database.write(None) as connection:
            connection.execute(self._database.insert_new(vectors), rows)
            # A record may have been deleted meanwhile. Its key is gone, and this is only to leave no row.
            connection.execute(_DROP_ORPHANS, {"owner": subject.id, "wanted": list(made)})


def _place(subject: Subject, record: Record, space: str) -> bytes:
    return subject.place(record.id, f"vector/{space}")
