"""A cache's entries in the order of their writing, whole and by thread, and its summaries."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable, Sequence

from memveil_retention._interface.records import Record

_LONGEST_TURN = 20  # entries


def conversation_of(entry: Record) -> Hashable:
    """With no thread, only what was recorded together is known to be one."""
    return entry.content.scope, entry.header.thread or entry.header.at


class Conversations:
    def __init__(self) -> None:
        self.entries: list[Record] = []
        self.by_thread: dict[Hashable, list[Record]] = {}
        self.summaries: dict[str, Record] = {}

    @property
    def size(self) -> int:
        return 20 * len(self.entries) + 300 * len(self.by_thread)

    def add(self, record: Record) -> None:
        if record.header.layer == "journal":
            for entries in (self.entries, self.by_thread.setdefault(conversation_of(record), [])):
                insort(entries, record, key=_position)
        elif record.header.layer == "summary":
            self.summaries[record.id] = record

    def remove(self, record: Record) -> None:
        if record.header.layer == "journal":
            for entries in (self.entries, self.by_thread[conversation_of(record)]):
                del entries[bisect_left(entries, _position(record), key=_position)]
            if not entries:
                del self.by_thread[conversation_of(record)]
        self.summaries.pop(record.id, None)

    def after(self, position: int, most: int) -> Sequence[Record]:
        start = bisect_right(self.entries, position, key=_position)
        return self.entries[start : start + most]

    def turn_before(self, conversation: Hashable, position: int) -> list[Record]:
        """The user's last entry before a position in a thread, and all after it that came before that position."""
        thread = self.by_thread.get(conversation, [])
        end = bisect_left(thread, position, key=_position)
        recent = thread[max(end - _LONGEST_TURN, 0) : end]
        return recent[max((at for at, each in enumerate(recent) if each.content.kind == "user"), default=0) :]

    def beside(self, entry: Record, step: int) -> Record | None:
        """The entry so many steps later in its thread, or earlier."""
        thread = self.by_thread.get(conversation_of(entry), [])
        at = bisect_left(thread, _position(entry), key=_position) + step
        return thread[at] if 0 <= at < len(thread) else None


def _position(record: Record) -> int:
    return record.header.position
