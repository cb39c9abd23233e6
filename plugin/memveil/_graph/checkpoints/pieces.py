"""Stores each message of a thread once, however many checkpoints hold it.

A long value is cut into pieces, each sealed on its own under a random id. Every 16 ids are again a piece, so a
checkpoint holds only a few ids for a list of any length.
"""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from memveil_redaction._interface.redacting import Scrubbed, Scrubber
from memveil_retention._interface.records import Unreadable
from memveil_retention._interface.store import CheckpointRows, Thread

_FAN_OUT = 16
_ID_BYTES = 13
_OF_A_VALUE, _OF_IDS = b"v", b"i"  # the first byte of an id


class Pieces:
    """One thread's. It knows those that it has read or written since it last `began`."""

    def __init__(self, thread: Thread, rows: CheckpointRows) -> None:
        self._thread = thread
        self._rows = rows
        self._lock = threading.Lock()
        self._ids: dict[bytes, bytes] = {}  # by the hash of their content
        self._new: dict[str, bytes] = {}

    def begin(self) -> None:
        """Another process may have pruned the thread, so only what is read from now on is known to be there."""
        with self._lock:
            self._ids = {}

    @contextmanager
    def writing(self) -> Iterator[dict[str, bytes]]:
        """Lend the sealed pieces that `reference` makes in the block, by id. The block must store them."""
        with self._lock:
            self._new = {}
            try:
                yield self._new
            except BaseException:
                self._ids = {}
                raise
            finally:
                self._new = {}

    def reference(self, parts: Sequence[Scrubbed]) -> bytes:
        """The ids that stand for these parts."""
        ids, left_over = [self._id(_OF_A_VALUE, part) for part in parts], list[bytes]()
        while whole := len(ids) - len(ids) % _FAN_OUT:
            left_over[:0] = ids[whole:]
            groups = (b"".join(ids[at : at + _FAN_OUT]) for at in range(0, whole, _FAN_OUT))
            ids = [self._id(_OF_IDS, Scrubber.unread(group)) for group in groups]
        return b"".join([*ids, *left_over])

    def parts(self, reference: bytes, seen: set[bytes] | None = None) -> list[bytes]:
        """In order. With `seen`, only those that are not in it, and every id that is met is added to it."""
        opened, level = dict[bytes, bytes](), _ids_in(reference)
        while level := [each for each in level if each not in opened and each not in (seen or ())]:
            sealed = self._rows.pieces(self._thread.id, [each.hex() for each in level])
            if len(sealed) < len(set(level)):
                raise Unreadable
            opened |= {each: self._thread.open(sealed[each.hex()], each.hex()) for each in level}
            level = [inner for each in level if each[:1] == _OF_IDS for inner in _ids_in(opened[each])]
        if seen is None:
            self._ids.update({_hash(id_[:1], plain): id_ for id_, plain in opened.items()})
        else:
            seen.update(opened)

        def within(ids: bytes) -> Iterator[bytes]:
            for id_ in filter(opened.__contains__, _ids_in(ids)):
                yield from within(opened[id_]) if id_[:1] == _OF_IDS else [opened[id_]]

        return [*within(reference)]

    def _id(self, kind: bytes, part: Scrubbed) -> bytes:
        if not (id_ := self._ids.get(hashed := _hash(kind, part.data))):
            id_ = self._ids[hashed] = kind + os.urandom(_ID_BYTES - 1)
            self._new[id_.hex()] = self._thread.seal(part, id_.hex())
        return id_


def _ids_in(joined: bytes) -> list[bytes]:
    return [joined[at : at + _ID_BYTES] for at in range(0, len(joined), _ID_BYTES)]


def _hash(kind: bytes, plain: bytes) -> bytes:
    return kind + hashlib.sha256(plain).digest()
