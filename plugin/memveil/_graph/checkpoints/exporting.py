"""A user's threads, for their export."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage

from memveil._records.messages import role_of, text_of, to_json
from memveil_redaction._interface.redacting import MOST_CHARACTERS, Engine, Placeholder, PlaceholderMap, RawText
from memveil_retention._interface.store import Thread

if TYPE_CHECKING:
    from memveil._graph.checkpoints.saver import Checkpointer

_NOT_THE_USERS = ("memory_ids", "memory_added", "memory_erased", "memory_unavailable", "__", "branch:")
_TOO_LONG = '"(too long to be masked; an export with unmasked threads has it)"'


def export_thread(
    thread: Thread, savers: Sequence[Checkpointer], mask: tuple[Engine, PlaceholderMap] | None
) -> dict[str, Any]:
    """A thread's latest state. One in a saver that this process has not wrapped is listed without it."""
    about = {"thread": thread.name, "at": thread.used.isoformat()}
    stored = (saver.get_tuple({"configurable": {"thread_id": thread.name}}) for saver in savers)
    if not (latest := next(filter(None, stored), None)):
        return about | {"out_of_reach": True}
    state = {
        name: value
        for name, value in latest.checkpoint["channel_values"].items()
        if not name.startswith(_NOT_THE_USERS)
    }
    pieces = {
        name: [*map(to_json, _plain(value))] if isinstance(value, list) else to_json(value)
        for name, value in state.items()
    }
    texts = [text for piece in pieces.values() for text in (piece if isinstance(piece, list) else [piece])]
    values = map(json.loads, _masked(texts, *mask) if mask else texts)
    return about | {
        "state": {n: [next(values) for _ in p] if isinstance(p, list) else next(values) for n, p in pieces.items()}
    }


def _plain(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, BaseMessage):
            calls = [{"tool": call["name"], "arguments": call["args"]} for call in getattr(item, "tool_calls", ())]
            yield {"role": role_of(item), "text": text_of(item)} | ({"tool_calls": calls} if calls else {})
        else:
            yield item


def _masked(texts: Sequence[str], redactor: Engine, placeholders: PlaceholderMap) -> list[str]:
    # In brackets, a number is JSON too.
    passages = [RawText(f"[{text if len(text) + 2 <= MOST_CHARACTERS else _TOO_LONG}]") for text in texts]
    redaction = redactor.redact_turn(passages, [placeholders])
    numbers = {
        each: placeholders.exactly(each.type, value) or Placeholder(each.type)
        for each, value in redaction.values.items()
    }
    return [text.renumber(numbers).text[1:-1] for text in redaction.texts]
