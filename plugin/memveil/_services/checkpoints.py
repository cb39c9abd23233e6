"""What an export or a deletion needs to know of a user's threads. The graph layer provides it."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol

from memveil_redaction._interface.redacting import PlaceholderMap
from memveil_retention._interface.records import Subject


class LatestTurn(NamedTuple):
    """A thread's, as its checkpoints have it."""

    thread: str
    saw: Collection[str]
    replies: Sequence[str]


class Checkpoints(Protocol):
    def export(self, subject: Subject, masked_by: PlaceholderMap | None) -> list[dict[str, Any]]: ...

    def mentioning(self, subject: Subject, holds: Callable[[str], bool]) -> list[str]: ...

    def out_of_reach(self, subject: Subject) -> list[str]: ...

    def latest_turns(self, subject: Subject) -> list[LatestTurn]: ...
