"""The three nodes, and the prompt."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, SystemMessage

from memveil._graph.conversation import Conversation
from memveil._graph.outages import Outages
from memveil._graph.runs import Run, Runs, is_recent
from memveil._graph.search_results import NOTHING, ids_found
from memveil._graph.state import MemoryIds, TurnIds, earlier_ids_in, ids_in, messages_in, turns_in
from memveil._graph.system import with_system_message
from memveil._graph.turns import ASKING, index_after, of_the_turn, turn_end, turn_start, users_messages, users_words
from memveil._graph.window import RememberedRules, left_out, windowed
from memveil._records.messages import is_too_long, read, role_of, text_of, within_the_limit
from memveil._results import MemoryBlock
from memveil._services.tags import checked_tags
from memveil._services.turn import Turn
from memveil._services.worker import Worker
from memveil._settings import Settings
from memveil._understanding.protocols import Quote
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import MOST_CHARACTERS, observed
from memveil_retention._interface.records import Erased, NotRemembered, Record, Subject, Unavailable

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_TOO_LONG = (
    f"A message is over the limit of {MOST_CHARACTERS:,} characters, so the model was not called. Send it in parts, or "
    "store it with add_document(). The thread can go on."
)
_UNAVAILABLE = {"memory_unavailable": True}
_EMPTY = MemoryBlock(text="", lines=())
_MOST_TURNS = 1000

log = logging.getLogger("memveil")


class Nodes:
    def __init__(
        self, store: Store, settings: Settings, runs: Runs, conversation: Conversation, worker: Worker, outages: Outages
    ) -> None:
        self._store = store
        self._settings = settings
        self._runs = runs
        self._worker = worker
        self._conversation = conversation
        self._outages = outages
        self._rules = RememberedRules(settings.reader)
        self._without_a_block: deque[str | None] = deque(maxlen=_MOST_TURNS)  # turns, by their `last`

    @observed("inject")
    def inject(self, state: Any) -> dict[str, Any]:
        told = {"memory_unavailable": False} if self._outages.skips else {}
        return told | self._outages.attempt("inject", partial(self._inject, state), partial(self._skip, state))

    def prompt(
        self, messages: Sequence[BaseMessage], ids: MemoryIds, system: str | SystemMessage | None
    ) -> list[BaseMessage]:
        def with_a_block() -> list[BaseMessage]:
            self._conversation.note(ids, messages)
            return self._prompt(self._conversation.attributed(messages, ids), ids, system, self._checked_turn(ids))

        def without() -> list[BaseMessage]:
            self._without_a_block.append(ids["last"])
            return self._prompt(messages, ids, system, None)

        return without() if "skipped_at" in ids else self._outages.attempt("prompt", with_a_block, without)

    def explain(self, messages: Sequence[BaseMessage], ids: MemoryIds) -> MemoryBlock:
        def block() -> MemoryBlock:
            return turn.block(ids["records"], _said_in(messages)) if (turn := self._checked_turn(ids)) else _EMPTY

        return self._outages.attempt("explain", block, lambda: _EMPTY)

    @observed("flush")
    def flush(self, state: Any) -> dict[str, Any]:
        def flush() -> dict[str, Any]:
            run, messages = self._runs.current(), self._conversation.whole(state)
            update = self._flush(run, self._after_a_handover(run, ids), messages)
            self._conversation.end(ids)
            return update | (_UNAVAILABLE if ids["last"] in self._without_a_block.copy() else {})

        ids = ids_in(state)
        return self._outages.attempt("flush", flush, _UNAVAILABLE.copy) if ids["subject"] else {}

    def consolidate(self) -> dict[str, Any]:
        def offer() -> None:
            if not (run := self._runs.current()).skips_memory:
                binding = self._runs.binding(run)
                self._worker.offer(binding.subject if binding else self._runs.subject(run))

        self._outages.attempt("consolidate", offer, lambda: None)
        return {}

    def _inject(self, state: Any) -> dict[str, Any]:
        run, messages = self._runs.current(), self._conversation.as_given(state)
        binding = self._runs.binding(run)
        self._runs.warnings.check(is_wrapped=bool(binding and (binding.thread or binding.thread_is_gone)))
        try:
            is_fresh = bool(binding and is_recent(binding.subject_checked))  # the checkpointer has just looked it up
            if not (subject := self._runs.remembered(run, create=True, as_last_seen=is_fresh)):
                return _nothing(messages, erased=True)
        except NotRemembered:
            waiting = turns_in(earlier_ids_in(state)) if run.skips_memory and self._outages.skips else []
            return _nothing(messages, erased=False, waiting=waiting)
        # A thread keeps a message that was refused, so there only the newest is refused, and the others left out.
        if any(map(is_too_long, messages[turn_start(messages) if run.thread is None else -1 :])):
            raise InputError(_TOO_LONG)
        messages = [*map(within_the_limit, messages)]
        turn, start = self._turn(run, subject), turn_start(messages)
        if earlier := earlier_ids_in(state):
            self._catch_up(turn, earlier, self._conversation.whole(state)[: start - len(messages)])
            if earlier["subject"] != subject.id or turn.was_forgotten_since(earlier["version"]):
                # What the thread held before a deletion is not part of this turn, answered or not.
                start = max(start, index_after(messages, earlier["last"]) or 0)
        asked = "\n".join(text_of(message) for message in messages[start:] if role_of(message) in ASKING)
        gone = left_out(messages, self._settings.window)
        shown = (message.id for at, message in enumerate(messages) if message.id and at not in gone)
        records = turn.choose(asked, shown, is_first=not start)
        after = messages[start - 1].id if start else None
        ids = MemoryIds(subject=subject.id, version=subject.version, records=records, after=after, last=messages[-1].id)
        if self._conversation.is_a_group(state):
            ids["is_a_group"] = True
        if tags := checked_tags(run.tags):
            ids["tags"] = [*tags]
        self._conversation.note(ids, messages)
        return {"memory_ids": ids, "memory_added": [], "memory_erased": False}

    def _skip(self, state: Any) -> dict[str, Any]:
        """What `inject` leaves when the store is down: enough to journal this turn and the earlier ones later."""
        messages, earlier = messages_in(state, self._settings.messages_key), earlier_ids_in(state)
        start = max(turn_start(messages), (earlier and index_after(messages, earlier["last"])) or 0)
        update = _nothing(messages, erased=False, waiting=turns_in(earlier))
        user = None
        with suppress(Unavailable):  # on a server, the store may be needed to tell whose run it is
            if (run := self._runs.current()).skips_memory:
                return update
            user = run.user_or_key_owner
            update["memory_ids"]["tags"] = [*checked_tags(run.tags)]
        update["memory_ids"] |= {
            "skipped_for": "" if user is None else self._store.keyring.digest("user", user),
            "after": messages[start - 1].id if start else None,
            "skipped_at": self._store.now().timestamp(),
            "is_a_group": self._conversation.is_a_group(state),
        }
        return update | _UNAVAILABLE

    def _prompt(
        self, messages: Sequence[BaseMessage], ids: MemoryIds, system: str | SystemMessage | None, turn: Turn | None
    ) -> list[BaseMessage]:
        messages = [*map(_short_enough, messages)]
        said = _said_in(messages)

        def block(records: Mapping[str, Sequence[str]]) -> str:
            return turn.block(records, said).text if turn else ""

        expanded = [
            each.model_copy(update={"content": block({"hits": found}) or NOTHING})
            if (found := ids_found(each))
            else each
            for each in messages
        ]
        kept = windowed(
            expanded, self._settings.window, self._rules, lambda rule: bool(turn and turn.is_outdated(rule))
        )
        return with_system_message(kept, system, block(ids["records"]))

    def _turn(self, run: Run, subject: Subject) -> Turn:
        tags = checked_tags(run.tags, self._settings.redactor)
        return Turn(self._store, self._settings, subject, run.thread, tags, run.supplied_types)

    def _checked_turn(self, ids: MemoryIds) -> Turn | None:
        """One lookup, so that nothing reaches the model once it has been deleted, or the user has opted out."""
        with suppress(NotRemembered):
            if (subject := self._runs.remembered(run := self._runs.current())) and subject.id == ids["subject"]:
                return self._turn(run, subject)
        return None

    def _flush(self, run: Run, ids: MemoryIds, messages: Sequence[BaseMessage]) -> dict[str, Any]:
        try:
            if (subject := self._runs.remembered(run, as_last_seen=True)) and subject.id == ids["subject"]:
                turn, find = self._turn(run, subject), self._settings.redactor.find_without_models
                quote = (
                    self._settings.reader.pointed_at(users_messages(messages), find) if users_words(messages) else None
                )
                entries = self._commit(turn, ids, messages, quote)
                self._worker.embed(subject)
                return {"memory_added": turn.facts_added_by(entries)}
        except NotRemembered:
            return _nothing(messages, erased=False)
        except Erased:
            pass
        return {"memory_erased": True}

    def _after_a_handover(self, run: Run, ids: MemoryIds) -> MemoryIds:
        """A turn that began under a key's owner is the user's who resumed it."""
        thread = binding.thread if (binding := self._runs.binding(run)) else None
        has_passed = thread and thread.first_subject == ids["subject"]
        return ids | {"subject": thread.owner.id, "version": 0} if thread and has_passed else ids

    def _commit(self, turn: Turn, ids: TurnIds, messages: Sequence[BaseMessage], quote: Quote | None) -> list[Record]:
        start = len(messages) - len(of_the_turn(messages, ids))
        own = [each for each in messages[start:] if role_of(each) != "system" and _short_enough(each) is each]
        before = messages[start - 1] if start else None
        said = read(own, self._settings.tool_excerpts, after=before, longest=self._settings.message_excerpt)
        saw = [*(each for section, each in ids["records"].items() if section != "index"), *map(ids_found, own)]
        at = datetime.fromtimestamp(ids["skipped_at"], UTC) if "skipped_at" in ids else None
        if (began := turn.version_if_undisturbed_since(at) if at else ids["version"]) is None:
            return []
        with self._worker.attachments.of(turn, own):
            return turn.commit(said, at=at, saw=[id_ for each in saw for id_ in each], began=began, quote=quote)

    def _catch_up(self, turn: Turn, earlier: MemoryIds, messages: Sequence[BaseMessage]) -> None:
        """Journal the turns that missed their flush. Their messages' marks tell."""
        self._conversation.end(earlier)
        theirs = (turn.subject.id, turn.subject.digest)
        for ids in (each for each in turns_in(earlier) if each.get("skipped_for", each["subject"]) in theirs):
            try:
                with suppress(Erased):
                    if end := turn_end(messages, ids):
                        its = turn.tagged(checked_tags(ids.get("tags"), self._settings.redactor))
                        self._commit(its, ids, messages if ids["last"] == earlier["last"] else messages[:end], None)
            except InputError as error:  # it would fail on every later turn too
                log.warning("memveil: a turn that missed its flush can't be journaled: %s", error)


def _said_in(messages: Sequence[BaseMessage]) -> list[str]:
    return [text_of(message) for message in messages if role_of(message) == "user"]


def _short_enough(message: BaseMessage) -> BaseMessage:
    """The journal keeps only the start of a tool's result, so that may be of any length."""
    return message if role_of(message) == "tool" else within_the_limit(message)


def _nothing(messages: Sequence[BaseMessage], *, erased: bool, waiting: Sequence[TurnIds] = ()) -> dict[str, Any]:
    """Ids of no subject, so that this turn is neither journaled now nor caught up later."""
    ids = MemoryIds(subject="", version=0, records={}, after=None, last=messages[-1].id)
    if waiting:
        ids["waiting"] = [*waiting]
    return {"memory_ids": ids, "memory_added": [], "memory_erased": erased}
