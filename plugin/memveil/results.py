"""What a user's methods return. Each `text` is redacted, and is left out of reprs all the same."""

from dataclasses import dataclass, field
from datetime import datetime

from memveil_retention.record import Record


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One message in the journal. `role` is "user", "relayed", "assistant", "tool" or "system"."""

    id: str
    text: str = field(repr=False)
    role: str
    thread: str | None = field(repr=False)
    at: datetime

    @classmethod
    def _of(cls, record: Record) -> "Entry":
        content = record.content
        return cls(id=record.id, text=content.text.text, role=content.kind, thread=content.thread, at=record.header.at)


@dataclass(frozen=True, kw_only=True)
class Fact:
    """Something that the user stated, in their own words.

    `sources` are the ids of the entries that state it, and `at` is when it was last stated.
    """

    id: str
    text: str = field(repr=False)
    kind: str
    sources: tuple[str, ...]
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A record that matches a query. `sources` are the entries that it rests on; an entry rests on itself."""

    id: str
    text: str = field(repr=False)
    layer: str
    sources: tuple[str, ...]
    at: datetime
