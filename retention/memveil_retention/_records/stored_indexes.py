"""Segments of the journal's search index, stored so that a new process need not open every entry.

A segment's key is derived from the user's key and from the wrapped key of every entry in it. So when any of those
entries is destroyed or revised, nothing opens the segment again.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from memveil_retention._keys.cipher import KEY_BYTES, Key, Unreadable
from memveil_retention._model.record import SEGMENT, Record

if TYPE_CHECKING:
    from memveil_retention._model.subject import Subject
    from memveil_retention._tables.data_store import DataStore

_WRAPPED_BYTES = KEY_BYTES + 28  # with its nonce and its tag
_FEWEST = 16  # entries that are worth a segment


class _Cache(Protocol):
    @property
    def subject(self) -> Subject: ...
    @property
    def last_position(self) -> int: ...
    def wrapped_key_of(self, record: Record, /) -> bytes: ...


class StoredIndexes:
    """One subject's. `kind` names what is derived from the entries, and how."""

    def __init__(self, cache: _Cache, data: DataStore) -> None:
        self._cache = cache
        self._data = data
        self._segments: defaultdict[int, dict[str, Record]] = defaultdict(dict)
        self._stored: defaultdict[int, set[str]] = defaultdict(set)  # the kinds that are known to open
        self._looked_for: set[str] = set()  # kinds

    def add(self, entry: Record) -> None:
        self._segments[entry.header.segment][entry.id] = entry

    def remove(self, entry: Record) -> None:
        del self._segments[entry.header.segment][entry.id]
        self._stored.pop(entry.header.segment, None)

    def may_lack(self, kind: str) -> bool:
        return any(kind not in self._stored[each] for each in self._full())

    def load(self, kind: str) -> Iterator[tuple[list[Record], bytes]]:
        """Each segment that opens, oldest first, with its entries in order."""
        self._looked_for.add(kind)
        if not (wanted := self._full()):
            return
        subject = self._cache.subject
        stored = self._data.indexes(subject.id, kind)
        for number in (each for each in wanted if each in stored):
            entries, place = self._entries(number), subject.place(str(number), f"index/{kind}")
            with suppress(Unreadable):
                secret = subject.user_key.unwrap(stored[number][:_WRAPPED_BYTES], place)
                plain = self._key(secret, entries).open(stored[number][_WRAPPED_BYTES:], place)
                self._stored[number].add(kind)
                yield entries, plain

    def save(self, kind: str, derive: Callable[[Sequence[Record]], bytes | None], most: int) -> bool:
        """Store some of the full segments that are lacking, and tell whether any was. `derive` may pass with None."""
        subject, sealed = self._cache.subject, dict[int, bytes]()
        if kind not in self._looked_for and self.may_lack(kind):
            deque(self.load(kind), maxlen=0)
        for number in (each for each in self._full() if kind not in self._stored[each]):
            if len(sealed) < most and (plain := derive(entries := self._entries(number))):
                secret, place = Key(), subject.place(str(number), f"index/{kind}")
                sealed[number] = subject.user_key.wrap(secret, place) + self._key(secret, entries).seal(plain, place)
        if sealed:
            self._data.put_indexes(subject.id, kind, sealed)
        for number in sealed:
            self._stored[number].add(kind)
        return bool(sealed)

    def _full(self) -> list[int]:
        full = (each for each in self._segments if each < self._cache.last_position // SEGMENT)
        return sorted(each for each in full if len(self._segments[each]) >= _FEWEST)

    def _entries(self, number: int) -> list[Record]:
        return sorted(self._segments[number].values(), key=lambda entry: entry.header.position)

    def _key(self, secret: Key, entries: Sequence[Record]) -> Key:
        return secret.for_sealing(hashlib.sha256(b"".join(map(self._cache.wrapped_key_of, entries))).hexdigest())
