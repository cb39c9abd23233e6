"""What memveil keeps in a graph's state."""

from collections.abc import Mapping
from typing import Any, NotRequired

from langchain_core.messages import BaseMessage
from langgraph.graph import MessagesState
from typing_extensions import TypedDict  # before Python 3.12, Pydantic takes no other

from memveil._records.messages import as_messages
from memveil_redaction import InputError


class MemoryIds(TypedDict):
    """Opaque ids that grant nothing: `inject` overwrites them, and each use checks them against the run's user."""

    subject: str
    version: int
    records: dict[str, list[str]]  # by section of the block
    after: str | None  # the message before this turn
    last: str | None  # the newest message when the run began
    is_a_group: NotRequired[bool]  # whether the thread has had several speakers


class MemoryState(MessagesState):
    """The messages, and ids of what was recalled. An app's own state class extends it.

    At the end of a run, `memory_added` holds the ids of the facts that its turn began or changed, and
    `memory_erased` is true if the user was erased during it.
    """

    memory_ids: NotRequired[MemoryIds]
    memory_added: NotRequired[list[str]]
    memory_erased: NotRequired[bool]


def messages_in(state: Any, key: str) -> list[BaseMessage]:
    if not (messages := _field(state, key)):
        raise InputError(
            f"The state has no messages under {key!r}. If this run was to resume a thread, that thread was deleted "
            "or has expired: start a new turn. Else pass messages in the graph's input, or name the app's own key "
            "with Memory(messages_key=…)."
        )
    return as_messages(messages)


def earlier_ids_in(state: Any) -> MemoryIds | None:
    """The ids, if they are there and well formed. A caller's input can set any key of the state."""
    match _field(state, "memory_ids"):
        case {"subject": str(subject), "version": int(version), "records": dict(given), "after": after, "last": last}:
            lists = ((name, given.get(name)) for name in ("facts", "cards", "index", "hits", "previous"))
            records = {
                name: [id_ for id_ in ids if isinstance(id_, str)] for name, ids in lists if isinstance(ids, list)
            }
            ids = MemoryIds(subject=subject, version=version, records=records, after=after, last=last)
            return ids | {"is_a_group": True} if _field(state, "memory_ids").get("is_a_group") else ids
    return None


def ids_in(state: Any) -> MemoryIds:
    if ids := earlier_ids_in(state):
        return ids
    raise InputError(
        "The state has no memory_ids. Run memory.inject before this node, make the graph's state class extend "
        "MemoryState, and annotate this node with that class: a node gets only the keys of its own annotation."
    )


def _field(state: Any, name: str) -> Any:
    return state.get(name) if isinstance(state, Mapping) else getattr(state, name, None)
