"""Reads a whole thread, and writes it anew under another key: scrubbed again, or without some of its messages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import CheckpointMetadata, empty_checkpoint

from memveil._graph.internals import INTERRUPT
from memveil._graph.state import OUR_KEYS
from memveil._records.messages import as_messages
from memveil._services.checkpoints import PlainConversation
from memveil_retention._interface.records import Overtaken
from memveil_retention._interface.store import Thread

if TYPE_CHECKING:
    from memveil._graph.checkpoints.saver import Checkpointer

_OF_A_RUN = ("branch:", "__start__", "__pregel_tasks", "jump_to")  # channels that only say what runs next


def distinct_values(saver: Checkpointer, thread: Thread) -> Iterator[Any]:
    """All that a thread's checkpoints hold, with each part of a list once. It has a None for each checkpoint."""
    sealing, seen = saver._owners.sealing(thread), set[bytes]()
    for stored in [*saver._inner.list(sealing.inward({}))]:
        yield from (None, *map(saver.serde.loads_typed, sealing.unseen_parts(stored, seen)))


def rescrub(saver: Checkpointer, thread: Thread, *, dry_run: bool) -> Counter[str]:
    """Count the values to destroy that a thread still holds, and replace the thread if there are any."""
    store, old, found = saver._store, saver._owners.sealing(thread), Counter[str]()
    new = saver._sealing(store.threads.successor(thread))
    for value in filter(None, distinct_values(saver, thread)):
        after = Counter(new.destroyed_in(saver.serde, value))
        found += after - Counter(new.destroyed_in(saver.serde, value, as_it_is=True))
    if found and not dry_run:
        stored = [*saver._inner.list(old.inward({}))]
        saver._fill(
            new, (old.open_tuple(saver.serde, each) for each in sorted(stored, key=lambda each: each.checkpoint["id"]))
        )
        is_the_same = [each.config for each in saver._inner.list(old.inward({}), limit=1)] == [stored[0].config]
        if not is_the_same or not store.threads.replace(thread, new.thread):
            saver._inner.call("delete_thread", new.thread.id)
            raise Overtaken
        saver._owners.release(thread.id)
    return Counter({placeholder[1:-1]: count for placeholder, count in found.items()})


def plain_conversation(saver: Checkpointer, thread: Thread, key: str) -> PlainConversation | None:
    """None if an interrupt or a key of the app's own could hold something in other words."""
    if not (latest := saver.get_tuple({"configurable": {"thread_id": thread.name}})):
        return None
    values, writes = latest.checkpoint["channel_values"], [each[1:] for each in latest.pending_writes or ()]
    others = (each for each in [*values.items(), *writes] if each[0] != key and not each[0].startswith(_OF_A_RUN))
    for name, value in others:
        is_a_group = name == "memory_ids" and isinstance(value, dict) and value.get("is_a_group")
        is_empty = value is None or isinstance(value, bool) or (isinstance(value, str | list | dict) and not value)
        if name == INTERRUPT or is_a_group or not (is_empty or name in OUR_KEYS):
            return None
    messages = values.get(key)
    if not isinstance(messages, list) or not all(isinstance(each, BaseMessage) for each in messages):
        return None
    return PlainConversation(thread, as_messages(messages), partial(_restart, saver, key, latest.checkpoint["v"]))


def _restart(saver: Checkpointer, key: str, version: int, thread: Thread, messages: Sequence[BaseMessage]) -> None:
    checkpoint, versions = empty_checkpoint(), {key: saver.get_next_version(None, None)}
    checkpoint.update({"v": version, "channel_values": {key: [*messages]}, "channel_versions": versions})
    metadata = CheckpointMetadata(source="update", step=0, parents={})
    saver._put(saver._owners.sealing(thread), {"configurable": {}}, checkpoint, metadata, versions)
    if not saver._store.threads.stands(thread):
        saver._inner.call("delete_thread", thread.id)
