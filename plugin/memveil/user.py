"""One user's memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from langchain_core.messages import MessageLikeRepresentation

from memveil.export import export
from memveil.facts.consolidate import consolidate
from memveil.facts.index import FactIndex, current_facts
from memveil.forgetting import forget_record, forget_thread
from memveil.journal import LONGEST_FACT, Turn, write_fact, write_turn
from memveil.messages import as_messages, read
from memveil.recall.search import LAYERS, query_terms, search
from memveil.results import Entry, Fact, Hit
from memveil.settings import Settings, identifier
from memveil_redaction import InputError
from memveil_retention import Receipt, StoreError
from memveil_retention.errors import Erased
from memveil_retention.gate import Origin
from memveil_retention.shelf import Shelf

if TYPE_CHECKING:
    from memveil.graph.checkpoints.saver import Checkpointer
    from memveil_retention.store import Store


class User:
    """What `Memory.user` gives. Reading about an unknown user gives nothing, and stores nothing."""

    def __init__(
        self, store: Store, settings: Settings, savers: Callable[[], Sequence[Checkpointer]], id_: str
    ) -> None:
        self._store = store
        self._settings = settings
        self._savers = savers
        self._id = id_

    def record(
        self, messages: Iterable[MessageLikeRepresentation], thread: str | None = None, at: datetime | None = None
    ) -> list[Entry]:
        """Redact messages and journal them, all or none, as `flush` does. Return an entry for each, in order.

            alice.record([("user", "I prefer window seats"), ("assistant", "Noted.")], thread="t1")

        A message with an id is stored once however often it is recorded, and never again once it is forgotten.
        """
        if at is not None and (not isinstance(at, datetime) or at.utcoffset() is None):
            raise InputError("at= takes an aware datetime, as in datetime(2026, 1, 31, tzinfo=UTC).")
        thread = None if thread is None else identifier(thread, "thread")
        turn = Turn(
            read(as_messages(messages), self._settings.tool_excerpts),
            Origin(at or self._store.now(), thread, self._settings.scope),
        )
        try:
            entries = write_turn(self._store, self._settings, self._store.find_or_create(self._id), turn)
        except Erased:
            return []
        return [Entry._of(record) for record in entries]

    def remember(self, text: str) -> Fact:
        """Store a fact. It is redacted like a message: only the values of a standing request or a taste are kept."""
        if not isinstance(text, str) or not text.strip() or len(text) > LONGEST_FACT:
            raise InputError(f"A fact is a text of 1 to {LONGEST_FACT} characters. Use record() for longer ones.")
        try:
            statement = write_fact(self._store, self._settings, self._store.find_or_create(self._id), text.strip())
            with self._shelf() as shelf:
                for fact in shelf.index(FactIndex).merged if shelf else ():
                    if any(each.record.id == statement.id for each in fact.statements):
                        return fact.fact()
        except Erased:
            pass
        raise StoreError("The user's memory was deleted while this fact was being stored, and the fact with it.")

    def consolidate(self) -> None:
        """Consolidate now and to the end, whatever the throttle says."""
        if subject := self._store.find(self._id):
            consolidate(self._store, subject)

    def facts(self) -> list[Fact]:
        """The current facts, oldest first. What was stated a moment ago is among them."""
        with self._shelf() as shelf:
            return [fact.fact() for fact in current_facts(shelf, self._settings.scope)] if shelf else []

    def recall(self, query: str, limit: int = 10, layers: Iterable[str] | None = None) -> list[Hit]:
        """Search the journal and the facts by keyword, best first. A name finds its placeholder."""
        wanted = set(LAYERS if layers is None else [layers] if isinstance(layers, str) else layers)
        if not wanted <= set(LAYERS):
            raise InputError(f"layers= takes any of: {', '.join(LAYERS)}.")
        if not isinstance(query, str) or not isinstance(limit, int) or limit < 0:
            raise InputError("recall() takes a query that is a str, and a limit of 0 or more.")
        with self._shelf() as shelf:
            if not shelf:
                return []
            scope = self._settings.scope
            facts = current_facts(shelf, scope) if "fact" in wanted else []
            matches = search(query_terms(query, shelf, self._settings), shelf, scope, facts)
            return [match.hit() for match in islice((m for m in matches if m.record.header.layer in wanted), limit)]

    def export(self, *, unmask_threads: bool = False) -> dict[str, list[dict[str, Any]]]:
        """All that is readable about the user, by layer and from every scope, ready for `json.dumps`.

        Threads hold real names and addresses, and are shown masked unless asked.
        """
        from memveil.graph.checkpoints.export import export_thread

        with self._shelf() as shelf:
            layers = export(shelf)
        threads = [thread for thread in self._store.threads.all(shelf.subject) if not thread.expired] if shelf else []
        mask = (self._settings.redactor, shelf.register) if shelf and not unmask_threads else None
        return layers | {"thread": [export_thread(thread, self._savers(), mask) for thread in threads]}

    def forget(self, record_id: str | None = None, *, thread: str | None = None) -> Receipt:
        """Destroy a record or a thread at once, with what was derived from it and the replies that repeat it.

        Forgetting what is not there is no error: the receipt's `deleted` is empty.
        """
        if thread is not None and record_id is None:
            return self._store.erasure.forget(
                self._store.find(self._id), partial(forget_thread, thread=identifier(thread, "thread"))
            )
        if thread is not None or not isinstance(record_id, str):
            raise InputError("forget() takes a record's .id or thread=, one of the two. To delete everything, erase().")
        return self._store.erasure.forget(self._store.find(self._id), partial(forget_record, id_=record_id))

    def erase(self) -> Receipt:
        """Delete everything, in every layer and scope. A run in flight writes nothing back."""
        return self._store.erasure.erase(self._store.find(self._id), self._id)

    @contextmanager
    def _shelf(self) -> Iterator[Shelf | None]:
        if subject := self._store.find(self._id):
            with self._store.read(subject) as shelf:
                yield shelf
        else:
            yield None
