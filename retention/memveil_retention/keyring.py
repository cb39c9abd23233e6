"""The top of the key scheme: from the master key and a user id to a subject."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select

from memveil_retention.cipher import Key, Unreadable, binding, new_id
from memveil_retention.errors import MasterKeyError, StoreError
from memveil_retention.schema import keyring, subjects
from memveil_retention.subject import Subject

_BY_DIGEST = select(subjects).where(subjects.c.digest == bindparam("wanted"))
_BY_ID = select(subjects).where(subjects.c.id == bindparam("wanted"))


class Keyring:
    def __init__(self, connection: Connection, master: Key) -> None:
        self._master = master
        row = connection.execute(select(keyring)).first()
        self.store: str = row.store if row else new_id()
        place = binding(self.store, "lookup")
        try:
            self._lookup = master.unwrap(row.lookup_key, place) if row else Key()
        except Unreadable:
            raise MasterKeyError(
                "This store was made with another master key. Give that one in key= or MEMVEIL_KEY, or put its "
                "key file back. The store was not changed."
            ) from None
        if not row:
            connection.execute(insert(keyring), {"store": self.store, "lookup_key": master.wrap(self._lookup, place)})

    def digest(self, *words: str) -> str:
        """For ids that are looked up before their user is known."""
        return self._lookup.digest(*words)

    def is_empty(self, connection: Connection) -> bool:
        return connection.execute(select(subjects.c.id).limit(1)).first() is None

    def find(self, connection: Connection, user: str) -> Subject | None:
        return self._subject(connection.execute(_BY_DIGEST, {"wanted": self.digest("user", user)}).first())

    def get(self, connection: Connection, id_: str) -> Subject | None:
        return self._subject(connection.execute(_BY_ID, {"wanted": id_}).first())

    def create(self, connection: Connection, user: str) -> Subject:
        subject, digest = Subject(self.store, new_id(), Key(), Key()), self.digest("user", user)
        keys = {
            "user_key": self._master.wrap(subject.user_key, binding(self.store, subject.id, digest, "user")),
            "digest_key": subject.user_key.wrap(subject.digest_key, binding(self.store, subject.id, "digest")),
        }
        row = {"id": subject.id, "digest": digest, "counters": b"", "version": 0, "deletions": 0}
        connection.execute(insert(subjects), row | keys)
        return subject

    def _subject(self, row: Row[Any] | None) -> Subject | None:
        if row is None:
            return None
        try:
            user_key = self._master.unwrap(row.user_key, binding(self.store, row.id, row.digest, "user"))
            digest_key = user_key.unwrap(row.digest_key, binding(self.store, row.id, "digest"))
        except Unreadable:
            raise StoreError(f"The keys of subject {row.id} were altered. Restore the key store.") from None
        return Subject(self.store, row.id, user_key, digest_key, row.version, row.deletions, row.counters)
