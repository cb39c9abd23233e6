"""The three nodes, and the prompt."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, SystemMessage

from memveil.facts.consolidate import Worker
from memveil.graph.run import Run, current_run
from memveil.graph.state import MemoryIds, earlier_ids_in, ids_in, messages_in
from memveil.graph.turns import index_after, turn_start
from memveil.journal import Turn, write_turn
from memveil.messages import read, role_of, text_of
from memveil.recall.choose import choose
from memveil.recall.prompt import block
from memveil.settings import Settings
from memveil_redaction import InputError
from memveil_retention.errors import Erased
from memveil_retention.gate import Origin
from memveil_retention.subject import Subject

if TYPE_CHECKING:
    from memveil_retention.store import Store

log = logging.getLogger("memveil")


class Nodes:
    def __init__(self, store: Store, settings: Settings, worker: Worker) -> None:
        self._store = store
        self._settings = settings
        self._worker = worker

    def inject(self, state: Any) -> dict[str, Any]:
        run, messages = current_run(), messages_in(state, self._settings.messages_key)
        subject = self._store.find_or_create(run.user)
        start = turn_start(messages)
        if earlier := earlier_ids_in(state):
            if earlier["subject"] == subject.id and self._catch_up(run, subject, earlier, messages, start):
                subject = self._store.get(subject.id) or subject
            if earlier["subject"] != subject.id or self._is_thread_forgotten(run, subject, earlier):
                # What the thread held before a deletion is not part of this turn, answered or not.
                start = max(start, index_after(messages, earlier["last"]) or 0)
        query = "\n".join(text_of(message) for message in messages[start:] if role_of(message) == "user")
        in_thread = {subject.message_mark(self._settings.scope, run.thread, m.id) for m in messages if m.id}
        with self._store.read(subject) as shelf:
            records = choose(shelf, query, in_thread, self._settings)
        after = messages[start - 1].id if start else None
        ids = MemoryIds(subject=subject.id, version=subject.version, records=records, after=after, last=messages[-1].id)
        return {"memory_ids": ids, "memory_erased": False}

    def prompt(self, state: Any, system: str | SystemMessage | None) -> list[BaseMessage]:
        messages, ids = messages_in(state, self._settings.messages_key), ids_in(state)
        memory = ""
        if subject := self._subject_of(current_run(), ids):
            said = [text_of(message) for message in messages if role_of(message) == "user"]
            with self._store.read(subject) as shelf:
                memory = block(shelf, ids["records"], said, self._settings)
        return _with_system_message(messages, system, memory)

    def flush(self, state: Any) -> dict[str, Any]:
        run, messages, ids = current_run(), messages_in(state, self._settings.messages_key), ids_in(state)
        with suppress(Erased):
            if subject := self._subject_of(run, ids):
                self._write(run, subject, ids, messages)
                return {}
        return {"memory_erased": True}

    def consolidate(self) -> dict[str, Any]:
        if subject := self._store.find(current_run().user):
            self._worker.offer(subject)
        return {}

    def _subject_of(self, run: Run, ids: MemoryIds) -> Subject | None:
        """The run's user, if they are still the subject that the run began with."""
        subject = self._store.find(run.user)
        return subject if subject and subject.id == ids["subject"] else None

    def _write(self, run: Run, subject: Subject, ids: MemoryIds, messages: Sequence[BaseMessage]) -> None:
        start = index_after(messages, ids["after"])
        if start is None:
            start = turn_start(messages[: index_after(messages, ids["last"])])
        turn = [message for message in messages[start:] if role_of(message) != "system"]
        said = read(turn, self._settings.tool_excerpts, after=messages[start - 1] if start else None)
        origin = Origin(self._store.now(), run.thread, self._settings.scope)
        write_turn(self._store, self._settings, subject, Turn(said, origin, tuple(ids["records"]), ids["version"]))

    def _catch_up(self, run: Run, subject: Subject, ids: MemoryIds, messages: Sequence[BaseMessage], end: int) -> bool:
        """Journal the previous turn if it missed its flush. Its messages' marks tell."""
        if not index_after(messages[:end], ids["last"]):
            return False
        try:
            with suppress(Erased):
                self._write(run, subject, ids, messages[:end])
        except InputError as error:  # it would fail on every later turn too
            log.warning("memveil: a turn that missed its flush can't be journaled: %s", error)
        return True

    def _is_thread_forgotten(self, run: Run, subject: Subject, ids: MemoryIds) -> bool:
        with self._store.read(subject) as shelf:
            return shelf.forgotten.get(subject.thread_mark(run.thread or ""), 0) > ids["version"]


def _with_system_message(
    messages: Sequence[BaseMessage], system: str | SystemMessage | None, memory: str
) -> list[BaseMessage]:
    """One leading system message, since some providers take no more: the app's text, then the block."""
    first = next((i for i, message in enumerate(messages) if not isinstance(message, SystemMessage)), len(messages))
    contents = [system.content if isinstance(system, BaseMessage) else system, *(m.content for m in messages[:first])]
    filled = [content for content in [*contents, memory] if content]
    if not filled:
        return list(messages[first:])
    if len(texts := [content for content in filled if isinstance(content, str)]) == len(filled):
        return [SystemMessage("\n\n".join(texts)), *messages[first:]]
    blocks = [
        b for content in filled for b in ([{"type": "text", "text": content}] if isinstance(content, str) else content)
    ]
    return [SystemMessage(blocks), *messages[first:]]
