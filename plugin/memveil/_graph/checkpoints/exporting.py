"""A user's threads, for their export."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage

from memveil._graph.checkpoints.rewriting import distinct_values
from memveil._graph.state import OUR_KEYS
from memveil._records.messages import files_in, role_of, text_of, to_json
from memveil_redaction._interface.redacting import MOST_CHARACTERS, Engine, Placeholder, PlaceholderMap, RawText
from memveil_retention._interface.store import Thread

if TYPE_CHECKING:
    from memveil._graph.checkpoints.saver import Checkpointer

_NOT_THE_USERS = (*OUR_KEYS, "__", "branch:")
_TOO_LONG = '"(too long to be masked; an export with unmasked threads has it)"'


def export_thread(
    thread: Thread, savers: Sequence[Checkpointer], mask: tuple[Engine, PlaceholderMap] | None, *, everything: bool
) -> dict[str, Any]:
    """A thread's latest state. One in a saver that this process has not wrapped is listed without it.

    With `everything`, a message has its files too, and those that only earlier checkpoints hold are added.
    """
    about: dict[str, Any] = {"thread": thread.name, "at": thread.used.isoformat()} | (
        {"hidden": True} if thread.expired else {}
    )
    if not (saver := next((each for each in savers if each._has(thread)), None)):
        return about | {"out_of_reach": True}
    sealing = saver._owners.sealing(thread)
    latest = saver._inner.call("get_tuple", sealing.inward({}))
    channels = sealing.open_tuple(saver.serde, latest).checkpoint["channel_values"] if latest else {}
    state = {name: value for name, value in channels.items() if not name.startswith(_NOT_THE_USERS)}
    present = {_identity(each) for value in state.values() for each in _messages_in(value)}
    every = {_identity(each): each for value in distinct_values(saver, thread) for each in _messages_in(value)}
    earlier = [each for identity, each in every.items() if identity not in present]
    if everything:
        about["earlier_messages"] = json.loads(_json([*_plain(earlier, everything)], everything))
    elif files := sum(len(files_in(each)) for each in every.values()):
        about["files_left_out"] = files
    if earlier and not everything:
        about["earlier_messages_left_out"] = len(earlier)
    pieces = {
        name: [_json(e, everything) for e in _plain(value, everything)]
        if isinstance(value, list)
        else _json(value, everything)
        for name, value in state.items()
    }
    texts = [text for piece in pieces.values() for text in (piece if isinstance(piece, list) else [piece])]
    values = map(json.loads, _masked(texts, *mask) if mask else texts)
    return about | {
        "state": {n: [next(values) for _ in p] if isinstance(p, list) else next(values) for n, p in pieces.items()}
    }


def _messages_in(value: Any) -> list[BaseMessage]:
    return [
        each
        for each in (value if isinstance(value, list) else [value])
        if isinstance(each, BaseMessage) and each.content
    ]


def _identity(message: BaseMessage) -> int:
    return hash((message.type, str(message.content)))


def _plain(items: list[Any], with_files: bool) -> Iterator[Any]:
    for item in items:
        if isinstance(item, BaseMessage):
            calls = [{"tool": call["name"], "arguments": call["args"]} for call in getattr(item, "tool_calls", ())]
            more = {"tool_calls": calls, "files": files_in(item) if with_files else []}
            yield {"role": role_of(item), "text": text_of(item)} | {name: each for name, each in more.items() if each}
        else:
            yield item


def _json(value: Any, with_files: bool) -> str:
    return to_json(value, (lambda data: {"base64": base64.b64encode(data).decode()}) if with_files else None)


def _masked(texts: Sequence[str], redactor: Engine, placeholders: PlaceholderMap) -> list[str]:
    # In brackets, a number is JSON too.
    passages = [RawText(f"[{text if len(text) + 2 <= MOST_CHARACTERS else _TOO_LONG}]") for text in texts]
    redaction = redactor.redact_turn(passages, [placeholders])
    numbers = {
        each: placeholders.exactly(each.type, value) or Placeholder(each.type)
        for each, value in redaction.values.items()
    }
    return [text.renumber(numbers).text[1:-1] for text in redaction.texts]
