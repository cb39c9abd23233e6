"""Where a turn begins in a thread's messages."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from memveil._graph.state import TurnIds
from memveil._records.messages import role_of, text_of
from memveil._understanding.protocols import LiveMessage

ASKING = ("user", "relayed")
_RECENT_MESSAGES = 6
_READ = 6000  # characters of each


def turn_start(messages: Sequence[BaseMessage]) -> int:
    """The index of the first of the user's messages since the previous reply."""
    asked = [index for index, message in enumerate(messages) if role_of(message) in ASKING]
    start = asked[-1] if asked else 0
    for index in reversed(range(start)):
        if _is_reply(messages[index]):
            break
        if role_of(messages[index]) in ASKING:
            start = index
    return start


def of_the_turn(messages: Sequence[BaseMessage], ids: TurnIds) -> Sequence[BaseMessage]:
    """The messages from the start of the turn that `inject` made these ids for."""
    start = index_after(messages, ids["after"])
    return messages[turn_start(messages[: index_after(messages, ids["last"])]) if start is None else start :]


def turn_end(messages: Sequence[BaseMessage], ids: TurnIds) -> int | None:
    """The index just past the replies of an earlier turn, or None if that turn is no longer there."""
    if (asked := index_after(messages, ids["last"])) is None:
        return None
    return next((at for at in range(asked, len(messages)) if role_of(messages[at]) in ASKING), len(messages))


def users_words(messages: Sequence[BaseMessage]) -> str:
    """What the user themselves said in the latest turn."""
    return "\n".join(text_of(message) for message in messages[turn_start(messages) :] if role_of(message) == "user")


def users_messages(messages: Sequence[BaseMessage]) -> list[LiveMessage]:
    """The latest few, oldest first."""
    said = [message for message in messages if role_of(message) == "user"][-_RECENT_MESSAGES:]
    return [LiveMessage(message.id, text_of(message)[:_READ]) for message in said]


def index_after(messages: Sequence[BaseMessage], id_: str | None) -> int | None:
    """The index just past a message, or None if there is no such message, as when the app has trimmed it."""
    return next((i + 1 for i in reversed(range(len(messages))) if id_ is not None and messages[i].id == id_), None)


def _is_reply(message: BaseMessage) -> bool:
    return role_of(message) == "assistant" and not getattr(message, "tool_calls", None)
