"""A run's messages as memory must read them: with who said each, and with none of the turn missing."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage

from memveil._graph.runs import Run, Runs
from memveil._graph.state import MemoryIds, earlier_ids_in, messages_in
from memveil._graph.tool_runs import state_of_the_caller
from memveil._graph.turns import index_after, of_the_turn
from memveil._records.messages import as_messages, role_of, text_of
from memveil._records.speakers import attributed, speakers_in
from memveil_redaction import InputError

if TYPE_CHECKING:
    from memveil._graph.checkpoints.savers import Savers
    from memveil_retention._interface.store import Store

_MOST_TURNS = 1000  # in flight; one that is pushed out is read from its checkpoints

_Handed = set[tuple[str | None, str]]


class Conversation:
    def __init__(self, store: Store, key: str, runs: Runs, savers: Savers) -> None:
        self._store = store
        self._key = key
        self._runs = runs
        self._savers = savers
        self._lock = threading.Lock()
        self._turns: OrderedDict[tuple[str, str | None], dict[str | None, BaseMessage]] = OrderedDict()

    def as_given(self, state: Any) -> list[BaseMessage]:
        """The state's messages. Those that are not the user's own are marked as relayed."""
        return self.attributed(messages_in(state, self._key), earlier_ids_in(state))

    def whole(self, state: Any) -> list[BaseMessage]:
        """As `as_given`, with the start of the turn put back if a summary has taken its place."""
        messages, ids = messages_in(state, self._key), earlier_ids_in(state)
        return self.attributed(self._uncut(ids, messages) if ids and ids["subject"] else messages, ids)

    def is_a_group(self, state: Any) -> bool:
        ids = earlier_ids_in(state)
        return bool(ids and ids.get("is_a_group")) or len(speakers_in(messages_in(state, self._key))) > 1

    def attributed(self, messages: Sequence[BaseMessage], ids: MemoryIds | None) -> list[BaseMessage]:
        run, caller = self._runs.current_or_none(), state_of_the_caller()
        handed = None if caller is None else self._users_own(caller(self._key), run)
        return self._attributed(messages, run, handed, is_a_group=bool(ids and ids.get("is_a_group")))

    def note(self, ids: MemoryIds | None, messages: Sequence[BaseMessage]) -> None:
        """Keep the turn so far until its flush, since the app may replace the history before then."""
        if ids and ids["subject"]:
            turn = {each.id: each for each in of_the_turn(self._uncut(ids, messages), ids) if role_of(each) != "system"}
            with self._lock:
                self._turns.pop(_key(ids), None)
                self._turns[_key(ids)] = turn
                if len(self._turns) > _MOST_TURNS:
                    self._turns.popitem(last=False)

    def end(self, ids: MemoryIds) -> None:
        with self._lock:
            self._turns.pop(_key(ids), None)

    def _uncut(self, ids: MemoryIds, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """Put back what gave way to a summary, or went with all before it. A message removed alone stays out."""
        start = index_after(messages, ids["after"]) or 0
        has_a_summary = any(role_of(each) == "system" for each in messages[start : start + 1])
        if not has_a_summary and (start or not ids["after"]):
            return list(messages)
        with self._lock:
            turn = list(self._turns.get(_key(ids), {}).values())
        if not turn and not index_after(messages, ids["last"]):  # the run was resumed in another process
            turn = self._savers.turn_in_checkpoints(self._runs.current().thread, ids)
        present = {message.id for message in messages}
        return [*messages[:start], *takewhile(lambda message: message.id not in present, turn), *messages[start:]]

    def _users_own(self, given: Any, run: Run | None) -> _Handed:
        with suppress(InputError):
            messages = self._attributed(as_messages(given or []), run, None)
            return {(each.id, text_of(each)) for each in messages if each.id and role_of(each) == "user"}
        return set()

    def _attributed(
        self, messages: Sequence[BaseMessage], run: Run | None, handed: _Handed | None, *, is_a_group: bool = False
    ) -> list[BaseMessage]:
        user = run.user if run else None
        if run and user is None and (binding := self._runs.binding(run)) and (owner := binding.subject):
            names = {message.name for message in messages if message.name and role_of(message) == "user"}
            # A resumed run need not name its user again.
            user = next((name for name in names if self._store.keyring.digest("user", name) == owner.digest), None)
        return attributed(messages, user, run.user_name if run else None, handed, is_a_group=is_a_group)


def _key(ids: MemoryIds) -> tuple[str, str | None]:
    return ids["subject"], ids["last"]
