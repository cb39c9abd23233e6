"""What memveil keeps in a graph's state."""

from collections.abc import Mapping
from typing import Any, NotRequired, cast

from langchain_core.messages import BaseMessage
from langgraph.graph import MessagesState
from typing_extensions import TypedDict  # before Python 3.12, Pydantic takes no other

from memveil._records.messages import as_messages
from memveil_redaction import InputError

OUR_KEYS = ("memory_ids", "memory_added", "memory_erased", "memory_unavailable")
_MOST_WAITING = 100  # turns
_END_OF_TIME = 2e11


class TurnIds(TypedDict):
    """Opaque ids that grant nothing: `inject` overwrites them, and each use checks them against the run's user."""

    subject: str
    version: int
    records: dict[str, list[str]]  # by section of the block
    after: str | None  # the message before this turn
    last: str | None  # the newest message when the run began
    tags: NotRequired[list[str]]  # its run's, in case it is journaled late
    skipped_at: NotRequired[float]  # when it went on without the store, and so without a subject
    skipped_for: NotRequired[str]  # the keyed digest of its user's id


class MemoryIds(TurnIds):
    is_a_group: NotRequired[bool]  # whether the thread has had several speakers
    veiled_by: NotRequired[str]  # the name of its middleware's veil
    waiting: NotRequired[list[TurnIds]]  # earlier turns, to be journaled when the store is back


class MemoryState(MessagesState):
    """The messages, and ids of what was recalled. An app's own state class extends it.

    At the end of a run, `memory_added` holds the ids of the facts that its turn began or changed, and
    `memory_erased` is true if the user was erased during it. Under `on_outage="skip"`, `memory_unavailable` is true if
    the turn went without its block or its flush.
    """

    memory_ids: NotRequired[MemoryIds]
    memory_added: NotRequired[list[str]]
    memory_erased: NotRequired[bool]
    memory_unavailable: NotRequired[bool]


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
    if not (turn := _turn_ids(given := _field(state, "memory_ids"))):
        return None
    ids = cast(MemoryIds, turn)
    if given.get("is_a_group"):
        ids["is_a_group"] = True
    if isinstance(waiting := given.get("waiting"), list):
        ids["waiting"] = [*filter(None, map(_turn_ids, waiting))]
    return ids


def turns_in(ids: MemoryIds | None) -> list[TurnIds]:
    """Those that may yet have to be journaled, oldest first."""
    turns = [*ids.get("waiting", ()), *filter(None, [_turn_ids(ids)])] if ids else []
    return [each for each in turns if each["subject"] or "skipped_at" in each][-_MOST_WAITING:]


def ids_in(state: Any) -> MemoryIds:
    if ids := earlier_ids_in(state):
        return ids
    raise InputError(
        "The state has no memory_ids. Run memory.inject before this node, make the graph's state class extend "
        "MemoryState, and annotate this node with that class: a node gets only the keys of its own annotation."
    )


def _turn_ids(given: Any) -> TurnIds | None:
    match given:
        case {"subject": str(subject), "version": int(version), "records": dict(shown), "after": after, "last": last}:
            lists = ((name, shown.get(name)) for name in ("facts", "later", "cards", "index", "hits", "previous"))
            records = {
                name: [id_ for id_ in ids if isinstance(id_, str)] for name, ids in lists if isinstance(ids, list)
            }
            ids = TurnIds(subject=subject, version=version, records=records, after=after, last=last)
            if isinstance(at := given.get("skipped_at"), float) and 0 < at < _END_OF_TIME:
                ids["skipped_at"], ids["skipped_for"] = at, str(given.get("skipped_for"))
            if isinstance(tags := given.get("tags"), list):
                ids["tags"] = tags
            return ids
    return None


def _field(state: Any, name: str) -> Any:
    return state.get(name) if isinstance(state, Mapping) else getattr(state, name, None)
