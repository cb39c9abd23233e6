"""The top of the key scheme: from the master key to the store's own keys, and from a user id to a subject."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from memveil_retention._errors import Altered, MasterKeyError
from memveil_retention._keys.cipher import Key, Unreadable, binding, new_id
from memveil_retention._keys.master_key import KeySource
from memveil_retention._model.subject import Subject
from memveil_retention._tables.schema import consents, keyring, subjects

_SUBJECTS = select(subjects, consents.c.given).outerjoin(consents, consents.c.digest == subjects.c.digest)
_BY_DIGEST = _SUBJECTS.where(subjects.c.digest == bindparam("wanted"))
_BY_ID = _SUBJECTS.where(subjects.c.id == bindparam("wanted"))
_OWN_KEYS = ("lookup_key", "audit_key", "signing_key", "receipt_key")

# It is read before a migration, so only by the columns of format 1.
_RING = select(*(each for each in keyring.c if each is not keyring.c.audit_floor))


class Keyring:
    def __init__(self, connection: Connection, source: KeySource, fresh: tuple[Key, bytes] | None) -> None:
        """Open the keyring, or make it under `fresh` if there is none."""
        self.source = source
        row = connection.execute(_RING).first()
        self.is_new = row is None
        if row:
            self.store: str = row.store
            self._unlock(row)
        else:
            self.store, self._own = new_id(), {name: Key() for name in _OWN_KEYS}
            self.master, wrapped = fresh or source.fresh()
            row_ = {"store": self.store, "audit_head": "", "ledger_line": 0}
            connection.execute(insert(keyring), row_ | self._wrapped(self.master, wrapped))
        self.audit_key, self.signing_key = self._own["audit_key"], self._own["signing_key"]
        self.receipt_key = self._own["receipt_key"]

    def digest(self, *words: str) -> str:
        """For ids that are looked up before their user is known."""
        return self._own["lookup_key"].digest(*words)

    def current_master(self, connection: Connection) -> Key:
        """The master key, checked against the key store, since another process may have rotated it."""
        row = connection.execute(_RING).one()
        if not self._opens(self.master, row):
            self._unlock(row)
        return self.master

    def rewrap(self, connection: Connection, master: Key, wrapped: bytes) -> None:
        connection.execute(update(keyring), self._wrapped(master, wrapped))

    def is_empty(self, connection: Connection) -> bool:
        return connection.execute(select(subjects.c.id).limit(1)).first() is None

    def find(self, connection: Connection, user: str, kind: str = "user") -> Subject | None:
        return self._subject(connection, connection.execute(_BY_DIGEST, {"wanted": self.digest(kind, user)}).first())

    def get(self, connection: Connection, id_: str) -> Subject | None:
        return self._subject(connection, connection.execute(_BY_ID, {"wanted": id_}).first())

    def create(self, connection: Connection, user: str, kind: str = "user") -> Subject:
        subject = Subject(self.store, new_id(), self.digest(kind, user), Key(), Key())
        row = {"id": subject.id, "digest": subject.digest, "counters": b"", "version": 0, "deletions": 0}
        keys = self.keys_of(subject, self.current_master(connection))
        connection.execute(insert(subjects), row | keys | {"on_hold": False, "in_a_team": False, "limits": ""})
        return self.get(connection, subject.id) or subject

    def keys_of(self, subject: Subject, master: Key) -> dict[str, bytes]:
        return {
            "user_key": master.wrap(subject.user_key, binding(self.store, subject.id, subject.digest, "user")),
            "digest_key": subject.user_key.wrap(subject.digest_key, binding(self.store, subject.id, "digest")),
        }

    def _wrapped(self, master: Key, wrapped: bytes) -> dict[str, bytes]:
        return {name: master.wrap(key, binding(self.store, name)) for name, key in self._own.items()} | {
            "master_key": wrapped
        }

    def _opens(self, master: Key, row: Row[Any]) -> bool:
        try:
            self._own = {name: master.unwrap(getattr(row, name), binding(self.store, name)) for name in _OWN_KEYS}
        except Unreadable:
            return False
        return True

    def _unlock(self, row: Row[Any]) -> None:
        if not (
            master := next(
                (key for key in self.source.candidates(self.store, row.master_key) if self._opens(key, row)), None
            )
        ):
            raise MasterKeyError(
                "This store has another master key, from its making or its last rotation. Give that one in key= or "
                "MEMVEIL_KEY, or put its key file back. The store was not changed."
            )
        self.master = master

    def _subject(self, connection: Connection, row: Row[Any] | None) -> Subject | None:
        if row is None:
            return None
        place = binding(self.store, row.id, row.digest, "user")
        try:
            try:
                user_key = self.master.unwrap(row.user_key, place)
            except Unreadable:
                user_key = self.current_master(connection).unwrap(row.user_key, place)
            digest_key = user_key.unwrap(row.digest_key, binding(self.store, row.id, "digest"))
        except Unreadable:
            raise Altered(f"The keys of subject {row.id} were altered. Restore the key store.") from None
        state = (row.version, row.deletions, row.counters, row.on_hold, row.limits, row.given, row.in_a_team)
        return Subject(self.store, row.id, row.digest, user_key, digest_key, *state)
