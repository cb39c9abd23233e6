"""A cache's entries in the order of their writing, whole and by thread, and its summaries."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from memveil_retention._interface.records import Record, RecordCache

_LONGEST_TURN = 20  # entries


Conversation = tuple[str | None, Hashable]  # a scope and a thread


def conversation_of(entry: Record) -> Conversation:
    """With no thread, only what was recorded together is known to be one."""
    return entry.content.scope, _thread(entry)


class Conversations:
    """It is built from headers alone, so that no entry is opened for it."""

    def __init__(self) -> None:
        self.entries: list[Record] = []
        self._by_thread: dict[Hashable, list[Record]] = {}
        self.summaries: dict[str, Record] = {}

    @property
    def size(self) -> int:
        return 20 * len(self.entries) + 300 * len(self._by_thread)

    def load(self, cache: RecordCache) -> list[Record]:
        self.entries = sorted(
            (each for each in cache.records.values() if each.header.layer == "journal"), key=_position
        )
        for entry in self.entries:
            self._by_thread.setdefault(_thread(entry), []).append(entry)
        return [each for each in cache.records.values() if each.header.layer == "summary"]

    def add(self, record: Record) -> None:
        if record.header.layer == "journal":
            for entries in (self.entries, self._by_thread.setdefault(_thread(record), [])):
                insort(entries, record, key=_position)
        elif record.header.layer == "summary":
            self.summaries[record.id] = record

    def remove(self, record: Record) -> None:
        if record.header.layer == "journal":
            for entries in (self.entries, self._by_thread[_thread(record)]):
                del entries[bisect_left(entries, _position(record), key=_position)]
            if not entries:
                del self._by_thread[_thread(record)]
        self.summaries.pop(record.id, None)

    def after(self, position: int, most: int) -> Sequence[Record]:
        start = bisect_right(self.entries, position, key=_position)
        return self.entries[start : start + most]

    def before(self, conversation: Conversation, position: float = math.inf) -> Iterator[Record]:
        """A conversation's entries before a position, the newest first."""
        thread = self._by_thread.get(conversation[1], [])
        earlier = (thread[at] for at in reversed(range(bisect_left(thread, position, key=_position))))
        return (each for each in earlier if each.content.scope == conversation[0])

    def turn_before(self, conversation: Conversation, position: int) -> list[Record]:
        """The user's last entry before a position in a thread, and all after it that came before that position."""
        turn: list[Record] = []
        for entry in islice(self.before(conversation, position), _LONGEST_TURN):
            turn.insert(0, entry)
            if entry.content.kind == "user":
                break
        return turn

    def beside(self, entry: Record, step: int) -> Record | None:
        """The entry so many steps later in its conversation, or earlier."""
        if step < 0:
            return next(islice(self.before(conversation_of(entry), _position(entry)), -step - 1, None), None)
        thread = self._by_thread.get(_thread(entry), [])
        later = (thread[at] for at in range(bisect_left(thread, _position(entry), key=_position), len(thread)))
        return next(islice((each for each in later if each.content.scope == entry.content.scope), step, None), None)


def _thread(entry: Record) -> Hashable:
    return entry.header.thread or entry.header.at


def _position(record: Record) -> int:
    return record.header.position
