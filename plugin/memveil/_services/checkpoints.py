"""What an export or a deletion needs to know of a user's threads. The graph layer provides it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from langchain_core.messages import BaseMessage

from memveil_redaction._interface.redacting import PlaceholderMap
from memveil_retention._interface.records import Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Thread


class LatestTurn(NamedTuple):
    """A thread's, as its checkpoints have it."""

    thread: str
    saw: Collection[str]
    replies: Sequence[str]


class PlainConversation(NamedTuple):
    """A thread whose latest state is its messages and nothing else."""

    thread: "Thread"
    messages: Sequence[BaseMessage]
    restart: Callable[["Thread", Sequence[BaseMessage]], None]  # gives a new thread in the same saver some messages


class Checkpoints(Protocol):
    def export(
        self, subject: Subject, masked_by: PlaceholderMap | None, *, everything: bool
    ) -> list[dict[str, Any]]: ...

    def texts_in(self, thread: "Thread") -> Iterator[str]: ...

    def plain_conversations(self, subject: Subject) -> list[PlainConversation]: ...

    def rescrub(self, subject: Subject, *, dry_run: bool) -> Counter[str]: ...

    def mentioning(self, subject: Subject, holds: Callable[[str], bool]) -> list[str]: ...

    def out_of_reach(self, subject: Subject) -> list[str]: ...

    def latest_turns(self, subject: Subject) -> list[LatestTurn]: ...
