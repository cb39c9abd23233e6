"""The three nodes, and the prompt."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, SystemMessage

from memveil._facts.index import FactIndex, added_by, current_facts
from memveil._facts.quotes import pointed_at
from memveil._facts.writing import write_quote
from memveil._graph.conversation import Conversation
from memveil._graph.runs import Run, Runs
from memveil._graph.search_results import NOTHING, ids_found
from memveil._graph.state import MemoryIds, earlier_ids_in, ids_in
from memveil._graph.system import with_system_message
from memveil._graph.turns import ASKING, index_after, of_the_turn, turn_start, users_messages, users_words
from memveil._graph.window import left_out, windowed
from memveil._journal.messages import is_too_long, read, role_of, text_of, within_the_limit
from memveil._journal.writing import Turn, write_turn
from memveil._recall.reader import Recall, Source
from memveil._results import MemoryBlock
from memveil._settings import Settings
from memveil._worker import Worker
from memveil_redaction import InputError
from memveil_redaction._engine import MOST_CHARACTERS
from memveil_retention._errors import Erased, NotRemembered
from memveil_retention._model.subject import Subject
from memveil_retention._records.gate import Origin

if TYPE_CHECKING:
    from memveil_retention._store import Store

_TOO_LONG = (
    f"A message is over the limit of {MOST_CHARACTERS:,} characters, so the model was not called. Send it in parts, or "
    "store it with add_document(). The thread can go on."
)

log = logging.getLogger("memveil")


class Nodes:
    def __init__(
        self, store: Store, settings: Settings, runs: Runs, conversation: Conversation, worker: Worker
    ) -> None:
        self._store = store
        self._settings = settings
        self._runs = runs
        self._worker = worker
        self._conversation = conversation

    def inject(self, state: Any) -> dict[str, Any]:
        run, messages = self._runs.current(), self._conversation.as_given(state)
        binding = self._runs.binding(run)
        self._runs.warnings.check(is_wrapped=bool(binding and (binding.thread or binding.thread_is_gone)))
        try:
            if not (subject := self._runs.remembered(run, create=True)):
                return _nothing(messages, erased=True)
        except NotRemembered:
            return _nothing(messages, erased=False)
        # A thread keeps a message that was refused, so there only the newest is refused, and the others left out.
        if any(map(is_too_long, messages[turn_start(messages) if run.thread is None else -1 :])):
            raise InputError(_TOO_LONG)
        messages = [*map(within_the_limit, messages)]
        start = turn_start(messages)
        if earlier := earlier_ids_in(state):
            if earlier["subject"] == subject.id and self._catch_up(run, subject, earlier, state, len(messages) - start):
                subject = self._store.get(subject.id) or subject
            if earlier["subject"] != subject.id or self._is_thread_forgotten(run, subject, earlier):
                # What the thread held before a deletion is not part of this turn, answered or not.
                start = max(start, index_after(messages, earlier["last"]) or 0)
        asked = "\n".join(text_of(message) for message in messages[start:] if role_of(message) in ASKING)
        gone = left_out(messages, self._settings.window)
        shown = (message for at, message in enumerate(messages) if message.id and at not in gone)
        in_thread = {subject.message_mark(self._settings.scope, run.thread, str(message.id)) for message in shown}
        records = self._recall(subject).choose(asked, run.thread, in_thread, is_first=not start, in_a_turn=True)
        after = messages[start - 1].id if start else None
        ids = MemoryIds(subject=subject.id, version=subject.version, records=records, after=after, last=messages[-1].id)
        if self._conversation.is_a_group(state):
            ids["is_a_group"] = True
        self._conversation.note(ids, messages)
        return {"memory_ids": ids, "memory_added": [], "memory_erased": False}

    def prompt(
        self, messages: Sequence[BaseMessage], ids: MemoryIds, system: str | SystemMessage | None
    ) -> list[BaseMessage]:
        self._conversation.note(ids, messages)
        messages = [_short_enough(each) for each in self._conversation.attributed(messages, ids)]
        found = [ids_found(message) for message in messages]
        memory, *results = self.blocks(messages, ids, [{"hits": each} for each in found if each])
        texts = (result.text or NOTHING for result in results)
        expanded = [
            message.model_copy(update={"content": next(texts)}) if each else message
            for message, each in zip(messages, found, strict=True)
        ]
        return with_system_message(
            windowed(expanded, self._settings.window, partial(self._outdated, ids)), system, memory.text
        )

    def blocks(
        self, messages: Sequence[BaseMessage], ids: MemoryIds, more: Sequence[dict[str, list[str]]] = ()
    ) -> list[MemoryBlock]:
        """The turn's block, then one for each of `more`."""
        if not (subject := self._subject_of(self._runs.current(), ids)):
            return [MemoryBlock(text="", lines=())] * (1 + len(more))
        said = [text_of(message) for message in messages if role_of(message) == "user"]
        reader = self._recall(subject)
        return [reader.block(records, said) for records in [ids["records"], *more]]

    def flush(self, state: Any) -> dict[str, Any]:
        run, messages, ids = self._runs.current(), self._conversation.whole(state), ids_in(state)
        if not ids["subject"]:
            return {}
        update = self._flush(run, self._after_a_handover(run, ids), messages)
        self._conversation.end(ids)
        return update

    def _flush(self, run: Run, ids: MemoryIds, messages: Sequence[BaseMessage]) -> dict[str, Any]:
        try:
            if (subject := self._runs.remembered(run)) and subject.id == ids["subject"]:
                entries = self._write(run, subject, ids, messages)
                if entries and users_words(messages):
                    self._keep_what_is_pointed_at(run, subject, messages)
                with self._store.read(self._store.get(subject.id) or subject) as cache:
                    return {"memory_added": added_by(cache, self._settings.scope, entries)}
        except NotRemembered:
            return _nothing(messages, erased=False)
        except Erased:
            pass
        return {"memory_erased": True}

    def consolidate(self) -> dict[str, Any]:
        self._worker.offer(self._runs.subject(self._runs.current()))
        return {}

    def _after_a_handover(self, run: Run, ids: MemoryIds) -> MemoryIds:
        """A turn that began under a key's owner is the user's who resumed it."""
        binding = self._runs.binding(run)
        has_passed = binding and binding.thread and binding.thread.first_subject == ids["subject"]
        return ids | {"subject": binding.subject, "version": 0} if binding and has_passed else ids

    def _recall(self, subject: Subject) -> Recall:
        return Recall(self._store, self._settings, Source(subject))

    def _outdated(self, ids: MemoryIds) -> set[Hashable]:
        if not (subject := self._subject_of(self._runs.current(), ids)):
            return set()
        with self._store.read(subject) as cache:
            current = {
                each.reading.gist for fact in current_facts(cache, self._settings.scope) for each in fact.standing
            }
            return {each.reading.gist for each in cache.index(FactIndex).statements.values()} - current

    def _subject_of(self, run: Run, ids: MemoryIds) -> Subject | None:
        """The run's user, if they are remembered and are still the subject that the run began with."""
        with suppress(NotRemembered):
            if (subject := self._runs.remembered(run)) and subject.id == ids["subject"]:
                return subject
        return None

    def _write(self, run: Run, subject: Subject, ids: MemoryIds, messages: Sequence[BaseMessage]) -> list[str]:
        start = len(messages) - len(of_the_turn(messages, ids))
        turn = [each for each in messages[start:] if role_of(each) != "system" and _short_enough(each) is each]
        said = read(turn, self._settings.tool_excerpts, after=messages[start - 1] if start else None)
        shown = [*(each for section, each in ids["records"].items() if section != "index"), *map(ids_found, turn)]
        saw = tuple(id_ for each in shown for id_ in each)
        origin = Origin(self._store.now(), run.thread, self._settings.scope)
        entries = write_turn(self._store, self._settings, subject, Turn(said, origin, saw, ids["version"]))
        self._worker.embed(subject)
        return [entry.id for entry in entries]

    def _keep_what_is_pointed_at(self, run: Run, subject: Subject, messages: Sequence[BaseMessage]) -> None:
        if quote := pointed_at(users_messages(messages), self._settings.redactor.find_without_models):
            with suppress(Erased):
                write_quote(self._store, self._settings, subject, quote, run.thread)

    def _catch_up(self, run: Run, subject: Subject, ids: MemoryIds, state: Any, new: int) -> bool:
        """Journal the previous turn if it missed its flush. Its messages' marks tell. The last `new` are not its."""
        messages = self._conversation.whole(state)[:-new]
        self._conversation.end(ids)
        if not index_after(messages, ids["last"]):
            return False
        try:
            with suppress(Erased):
                self._write(run, subject, ids, messages)
        except InputError as error:  # it would fail on every later turn too
            log.warning("memveil: a turn that missed its flush can't be journaled: %s", error)
        return True

    def _is_thread_forgotten(self, run: Run, subject: Subject, ids: MemoryIds) -> bool:
        with self._store.read(subject) as cache:
            return cache.forgotten.get(subject.thread_mark(run.thread or ""), 0) > ids["version"]


def _short_enough(message: BaseMessage) -> BaseMessage:
    """The journal keeps only the start of a tool's result, so that may be of any length."""
    return message if role_of(message) == "tool" else within_the_limit(message)


def _nothing(messages: Sequence[BaseMessage], *, erased: bool) -> dict[str, Any]:
    """Ids of no subject, so that this turn is neither journaled now nor caught up later."""
    ids = MemoryIds(subject="", version=0, records={}, after=None, last=messages[-1].id)
    return {"memory_ids": ids, "memory_added": [], "memory_erased": erased}
