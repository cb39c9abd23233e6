"""What a user's methods return. Each `text` is redacted, and is left out of reprs all the same."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

from memveil_retention._interface.records import Record

Value = TypeVar("Value")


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
    """Something that the user stated or confirmed; or, with `by="agent"`, that the app says its agent did.

    `sources` are the ids of the entries that state it. It was first stated at `since` and last confirmed at `at`,
    and ends at `until` if it is temporary. One that is not `resident` is left out of the prompt until it is needed.
    """

    id: str
    text: str = field(repr=False)
    kind: str
    sources: tuple[str, ...]
    since: datetime
    at: datetime
    until: datetime | None
    confirmations: int
    by: Literal["user", "agent"]
    sensitive: tuple[str, ...] = field(repr=False)
    pinned: bool
    resident: bool


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A digest of some entries or passages. It is derived, and is nobody's own word."""

    id: str
    text: str = field(repr=False)
    of: str  # "thread", "day", or "cluster" and its level in the tree
    thread: str | None = field(repr=False)
    sources: tuple[str, ...]
    at: datetime  # of its first entry

    @classmethod
    def _of(cls, record: Record) -> "Summary":
        header, content = record.header, record.content
        return cls(
            id=header.id,
            text=content.text.text,
            of=content.kind,
            thread=content.thread,
            sources=header.sources,
            at=header.at,
        )


@dataclass(frozen=True, kw_only=True)
class Consolidation:
    """What one run did, in counts of statements. With an `error` the run stopped there, and is queued again."""

    added: int = 0
    merged: int = 0
    replaced: int = 0
    demoted: int = 0
    dropped: int = 0
    summaries: int = 0
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A record that matches a query. `team` names the team whose record it is.

    `sources` are the entries that it rests on; an entry rests on itself, and a passage on its document.
    """

    id: str
    text: str = field(repr=False)
    layer: str
    sources: tuple[str, ...]
    at: datetime
    team: str | None = None


@dataclass(frozen=True, kw_only=True)
class BlockLine:
    """A line of the memory block, with the id of the fact, entry or summary that it shows, and why it is there."""

    id: str
    section: str
    text: str = field(repr=False)
    why: str


@dataclass(frozen=True, kw_only=True)
class MemoryBlock:
    """What the model reads. Unlike other results, it holds the values that the model is shown."""

    text: str = field(repr=False)
    lines: tuple[BlockLine, ...]


@dataclass(frozen=True, kw_only=True)
class StoredDocument:
    """`abstract` is one line, and `at` is when its present version was added."""

    id: str
    title: str = field(repr=False)
    abstract: str = field(repr=False)
    passages: int
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Card(Generic[Value]):
    """One version of a card. `sources` are the entries that a model filled it from; the app's own have none."""

    id: str
    value: Value = field(repr=False)
    version: int
    sources: tuple[str, ...]
    at: datetime


@dataclass(frozen=True, kw_only=True)
class TeamChange:
    """`who` is None for the app itself, and for a member who has been erased. `what` is a fact, a title or a member."""

    who: str | None = field(repr=False)
    when: datetime
    action: str
    what: str = field(repr=False)
    why: str = field(repr=False)
