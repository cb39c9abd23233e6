"""Whether a user is to be remembered. It is kept by the digest of their id, so that it can outlast an erasure."""

from sqlalchemy import Connection, delete, insert, select

from memveil_retention._subjects.audit import Audit
from memveil_retention._subjects.keyring import Keyring
from memveil_retention._tables.database import Database
from memveil_retention._tables.schema import consents, purges

REFUSAL = "refusal"


class Consent:
    def __init__(self, keys: Database, keyring: Keyring, audit: Audit, *, opt_in: bool) -> None:
        self._keys = keys
        self._keyring = keyring
        self._audit = audit
        self._opt_in = opt_in

    def allows(self, given: bool | None) -> bool:
        """`given` is what the user said, if anything."""
        return not self._opt_in if given is None else given

    def of(self, user: str) -> bool:
        with self._keys.read() as connection:
            return self.allows(self._given(connection, self._keyring.digest("user", user)))

    def set(self, user: str, *, given: bool) -> None:
        digest = self._keyring.digest("user", user)
        with self._keys.write(digest) as connection:
            self.record(connection, digest, given=given)
            self._audit.append(connection, "resume" if given else "pause", self._keyring.find(connection, user))

    def after_erasure(self, connection: Connection, digest: str, *, stop: bool) -> bool:
        """A consent goes with the user, and a refusal stays. Return whether one does."""
        if stop:
            self.record(connection, digest, given=False)
        connection.execute(delete(consents).where(consents.c.digest == digest, consents.c.given))
        return self._given(connection, digest) is False

    def record(self, connection: Connection, digest: str, *, given: bool) -> None:
        connection.execute(delete(consents).where(consents.c.digest == digest))
        connection.execute(insert(consents), {"digest": digest, "given": given})
        # A refusal goes in the ledger as a deletion does, so that a restore keeps it.
        connection.execute(delete(purges).where(purges.c.subject == digest))
        if not given:
            connection.execute(insert(purges), {"subject": digest, "id": digest, "kind": REFUSAL})

    def _given(self, connection: Connection, digest: str) -> bool | None:
        given: bool | None = connection.scalar(select(consents.c.given).where(consents.c.digest == digest))
        return given
