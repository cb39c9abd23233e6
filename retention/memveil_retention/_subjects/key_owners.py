"""Identities that stand for an API key, and so for every end user who comes through it.

The memory under such an identity is pooled: no user's erasure reaches it.
"""

from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from memveil_retention._keys.cipher import Key, Unreadable
from memveil_retention._model.subject import Subject
from memveil_retention._subjects.keyring import Keyring
from memveil_retention._tables.database import Database
from memveil_retention._tables.schema import key_owners, subjects

_WITH_A_MEMORY = select(key_owners, subjects.c.id).join(subjects, subjects.c.digest == key_owners.c.digest)


class PooledMemory(NamedTuple):
    """It `is_mixed` when end users may have written to it. Otherwise only runs that named no user have."""

    subject: str
    identity: str
    is_mixed: bool


class KeyOwners:
    def __init__(self, keys: Database, keyring: Keyring) -> None:
        self._keys = keys
        self._keyring = keyring
        self._known: set[str] = set()  # digests

    def note(self, identity: str) -> None:
        """A memory that stands before its identity is first noted was written when that outranked `user_id`."""
        if not self.includes(identity):
            with self._keys.write(digest := self._digest(identity)) as connection:
                subject = self._keyring.find(connection, identity)
                name = _sealed(identity, subject) if subject else b""
                row = {"digest": digest, "name": name, "is_mixed": subject is not None}
                connection.execute(self._keys.insert_new(key_owners), row)

    def name(self, connection: Connection, identity: str, subject: Subject) -> None:
        """For each new subject, so that `pooled` can tell the operator whom to erase."""
        theirs = update(key_owners).where(key_owners.c.digest == subject.digest)
        connection.execute(theirs, {"name": _sealed(identity, subject), "is_mixed": False})

    def mark_as_mixed(self, connection: Connection, subject: Subject) -> None:
        connection.execute(update(key_owners).where(key_owners.c.digest == subject.digest), {"is_mixed": True})

    def includes(self, identity: str) -> bool:
        if (digest := self._digest(identity)) not in self._known:
            with self._keys.read() as connection:
                self._known.update(connection.scalars(select(key_owners.c.digest)))
        return digest in self._known

    def pooled(self) -> list[PooledMemory]:
        with self._keys.snapshot() as connection:
            rows = connection.execute(_WITH_A_MEMORY).all()
            found = [(row, subject) for row in rows if (subject := self._keyring.get(connection, row.id))]
        return [PooledMemory(subject.id, _opened(row.name, subject), row.is_mixed) for row, subject in found]

    def _digest(self, identity: str) -> str:
        return self._keyring.digest("user", identity)


def _key(subject: Subject) -> Key:
    return subject.digest_key.for_sealing("key owner")


def _sealed(identity: str, subject: Subject) -> bytes:
    return _key(subject).seal(identity.encode(errors="surrogatepass"), subject.place(subject.id, "key owner"))


def _opened(name: bytes, subject: Subject) -> str:
    with suppress(Unreadable):  # a process of an earlier version makes a subject without its name
        return _key(subject).open(name, subject.place(subject.id, "key owner")).decode(errors="surrogatepass")
    return "<the API key's owner>"
