"""This process's checkpointers, and what a user's requests need to know of the threads in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from memveil._graph.checkpoints.exporting import export_thread
from memveil._graph.checkpoints.rewriting import distinct_values, plain_conversation, rescrub
from memveil._graph.checkpoints.saver import Checkpointer, wrap
from memveil._graph.runs import Runs
from memveil._graph.search_results import ids_found
from memveil._graph.state import MemoryIds, earlier_ids_in
from memveil._graph.turns import index_after, of_the_turn
from memveil._records.messages import as_messages, role_of, text_of, to_json
from memveil._services.checkpoints import LatestTurn, PlainConversation
from memveil._settings import Settings
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import PlaceholderMap
from memveil_retention._interface.records import Subject
from memveil_retention._interface.store import FOREIGN, Thread

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_NEWEST = 4  # checkpoints, which reach into the subgraphs that are running
_LONGEST_TURN = 200  # checkpoints


class Savers:
    def __init__(self, store: Store, settings: Settings, runs: Runs) -> None:
        self._store = store
        self._settings = settings
        self._runs = runs
        self._wrapped: dict[int, Checkpointer] = {}

    def wrap(self, saver: BaseCheckpointSaver[Any] | None) -> Checkpointer:
        if id(saver) not in self._wrapped:
            self._wrapped[id(saver)] = wrap(saver, self._store, self._settings.redactor, self._runs)
        return self._wrapped[id(saver)]

    def export(self, subject: Subject, masked_by: PlaceholderMap | None, *, everything: bool) -> list[dict[str, Any]]:
        mask = None if masked_by is None else (self._settings.redactor, masked_by)
        threads = (thread for thread in self._store.threads.all(subject) if everything or not thread.expired)
        return [export_thread(thread, self._all(), mask, everything=everything) for thread in threads]

    def mentioning(self, subject: Subject, holds: Callable[[str], bool]) -> list[str]:
        """The threads with a checkpoint that holds a value. One whose first checkpoint is on its way may."""
        unreached = self.out_of_reach(subject)
        threads = (each for each in self._store.threads.all(subject) if each.name not in unreached)
        return [each.name for each in threads if _may_hold(self._values(each), holds)]

    def texts_in(self, thread: Thread) -> Iterator[str]:
        return (text for value in self._values(thread) for text in _texts(value))

    def plain_conversations(self, subject: Subject) -> list[PlainConversation]:
        found: list[PlainConversation | None] = []
        for thread in self._store.threads.all(subject):
            with suppress(Exception):  # as in `latest_turns`
                found += (plain_conversation(each, thread, self._settings.messages_key) for each in self._all())
        return [*filter(None, found)]

    def rescrub(self, subject: Subject, *, dry_run: bool) -> Counter[str]:
        threads = self._store.threads.all(subject)
        return sum((rescrub(saver, each, dry_run=dry_run) for each in threads for saver in self._all()), Counter[str]())

    def out_of_reach(self, subject: Subject) -> list[str]:
        """The threads that are in a saver which this process has not wrapped."""
        begun = {id_ for saver in self._all() for id_ in saver._inner.unwritten}
        foreign = (each for each in self._store.threads.all(subject) if each.kind == FOREIGN and each.id not in begun)
        return [each.name for each in foreign if not any(saver._has(each) for saver in self._all())]

    def latest_turns(self, subject: Subject) -> list[LatestTurn]:
        """A turn that waits at an interrupt, or was cut short, is in its thread's checkpoints and in no entry."""
        turns: list[LatestTurn] = []
        for thread in self._store.threads.all(subject):
            with suppress(Exception):  # an app's saver may raise anything, and a deletion must go on without it
                newest = self._checkpoints(thread.name, _NEWEST)
                turns += filter(None, [self._latest_turn(thread.name, each) for each in newest])
        return turns

    def turn_in_checkpoints(self, thread: str | None, ids: MemoryIds) -> list[BaseMessage]:
        """A turn as far as it had come when its start was last in the state."""
        for stored in self._checkpoints(thread, _LONGEST_TURN) if thread else ():
            messages = _messages(stored.checkpoint["channel_values"].get(self._settings.messages_key))
            if index_after(messages, ids["last"]):
                return list(of_the_turn(messages, ids))
        return []

    def _latest_turn(self, thread: str, stored: CheckpointTuple) -> LatestTurn | None:
        state, key = stored.checkpoint["channel_values"], self._settings.messages_key
        if not (ids := earlier_ids_in(state)):
            return None
        messages = _messages(state.get(key))
        turn = messages[index_after(messages, ids["last"]) or 0 :]
        turn += (
            each for _, channel, value in stored.pending_writes or () if channel == key for each in _messages(value)
        )
        saw = {id_ for each in [*ids["records"].values(), *map(ids_found, turn)] for id_ in each}
        replies = (each for each in turn if role_of(each) in ("assistant", "tool"))
        arguments = ([call["args"] for call in getattr(each, "tool_calls", ())] for each in turn)
        return LatestTurn(thread, saw, [*map(text_of, replies), *map(to_json, filter(None, arguments))])

    def _checkpoints(self, thread: str, limit: int | None = None) -> Iterator[CheckpointTuple]:
        for saver in self._all():
            yield from saver.list({"configurable": {"thread_id": thread}}, limit=limit)

    def _values(self, thread: Thread) -> Iterator[Any]:
        return (value for saver in self._all() for value in distinct_values(saver, thread))

    def _all(self) -> list[Checkpointer]:
        self.wrap(None)
        return list(self._wrapped.values())


def _may_hold(values: Iterable[Any], holds: Callable[[str], bool]) -> bool:
    is_empty = True
    for value in values:
        is_empty = False
        if any(holds(to_json(item)) for item in _items(value)):
            return True
    return is_empty


def _texts(value: Any) -> Iterator[str]:
    """Each text on its own and unescaped, so that a sentence can be told from the ones beside it."""
    if isinstance(value, BaseMessage):
        yield text_of(value)
        yield from _texts([call["args"] for call in getattr(value, "tool_calls", ())])
    elif isinstance(value, Mapping):
        yield from _texts([*value.items()])
    elif isinstance(value, list | tuple | set | frozenset):
        yield from (text for each in value for text in _texts(each))
    elif hasattr(value, "__dict__"):
        yield from _texts([*vars(value).values()])
    else:
        yield value if isinstance(value, str) else to_json(value)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _messages(value: object) -> list[BaseMessage]:
    with suppress(InputError):
        return as_messages(value or [])
    return []
