"""A user as the store knows them: a random id and their keys."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from memveil_retention._keys.cipher import Key, Unreadable, binding
from memveil_retention._model.record import Content, Header, Traits


class Sealed(NamedTuple):
    """A record as it is written: `key` goes to the key store with the header, and `blob` to the data store."""

    header: Header
    key: bytes
    blob: bytes | None = None

    def __repr__(self) -> str:
        return f"Sealed({self.header.id})"


@dataclass(frozen=True)
class Subject:
    """`version` rises with every change, and `deletions` with every change that deletes."""

    store: str
    id: str
    digest: str  # of the user's id
    user_key: Key
    digest_key: Key
    version: int = 0
    deletions: int = 0
    sealed_counters: bytes = field(default=b"", repr=False)
    on_hold: bool = False
    limits: str = ""  # their own, stricter policies
    consents: bool | None = None
    in_a_team: bool = False

    def seal(self, header: Header, content: Content, traits: Traits | None = None) -> Sealed:
        """Seal content under a new key of its own, and wrap that key under the user's."""
        key = Key()
        return Sealed(
            header._replace(traits=self.seal_traits(header, key, traits)) if traits else header,
            self.user_key.wrap(key, self.place(header.id, header.layer)),
            key.seal(content.dump(), self.place(header.id, header.layer)),
        )

    def unwrap(self, header: Header, wrapped: bytes) -> Key:
        return self.user_key.unwrap(wrapped, self.place(header.id, header.layer))

    def open(self, header: Header, key: Key, blob: bytes) -> Content:
        return Content.load(key.open(blob, self.place(header.id, header.layer)))

    def seal_traits(self, header: Header, key: Key, traits: Traits) -> bytes:
        return key.seal(traits.dump(), self.place(header.id, "traits"))

    def open_traits(self, header: Header, key: Key) -> Traits | None:
        with suppress(Unreadable):  # altered ones are read anew
            return Traits.load(key.open(header.traits, self.place(header.id, "traits"))) if header.traits else None
        return None

    def place(self, id_: str, layer: str) -> bytes:
        return binding(self.store, self.id, id_, layer)

    @property
    def alias(self) -> str:
        """What the audit log calls the subject."""
        return self.digest_key.digest("audit")

    @property
    def counters(self) -> Counter[str]:
        """Numbers that outlive records: the last placeholder of each type, and how far consolidation has come."""
        if not self.sealed_counters:
            return Counter()
        return Counter(json.loads(self.user_key.open(self.sealed_counters, binding(self.store, self.id, "counters"))))

    def seal_counters(self, counters: Counter[str]) -> bytes:
        return self.user_key.seal(json.dumps(counters).encode(), binding(self.store, self.id, "counters"))

    def thread_mark(self, thread: str) -> str:
        return self.digest_key.digest("thread", thread)

    def message_mark(self, scope: str | None, thread: str | None, message: str) -> str:
        return self.digest_key.digest("message", scope or "", thread or "", message)

    def entry_id(self, mark: str) -> str:
        """Known before the entry is written, so that a statement made during the turn can name its source."""
        return self.digest_key.digest("entry", mark)
