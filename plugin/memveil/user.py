"""One user's memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from langchain_core.messages import MessageLikeRepresentation

from memveil import forgetting
from memveil.export import export
from memveil.facts.consolidate import consolidate
from memveil.facts.index import FactIndex, current_facts
from memveil.journal import LONGEST_FACT, Turn, write_fact, write_turn
from memveil.messages import as_messages, read
from memveil.recall.search import LAYERS, query_terms, search
from memveil.results import Entry, Fact, Hit
from memveil.settings import Settings, identifier
from memveil.worker import Worker
from memveil_redaction import InputError
from memveil_retention import AuditEvent, Policy, Receipt, StoreError, policy
from memveil_retention.change import Change
from memveil_retention.errors import Erased, NotRemembered, Overtaken
from memveil_retention.gate import Origin
from memveil_retention.shelf import Shelf
from memveil_retention.subject import Subject

if TYPE_CHECKING:
    from memveil.graph.checkpoints.saver import Checkpointer
    from memveil_retention.store import Store

_EXPORT_ATTEMPTS = 5


class User:
    """What `Memory.user` gives. Reading about an unknown user gives nothing, and stores nothing."""

    def __init__(
        self, store: Store, settings: Settings, worker: Worker, savers: Callable[[], Sequence[Checkpointer]], id_: str
    ) -> None:
        self._store = store
        self._settings = settings
        self._worker = worker
        self._savers = savers
        self._id = id_

    def record(
        self, messages: Iterable[MessageLikeRepresentation], thread: str | None = None, at: datetime | None = None
    ) -> list[Entry]:
        """Redact messages and journal them, all or none, as `flush` does. Return an entry for each, in order.

            alice.record([("user", "I prefer window seats"), ("assistant", "Noted.")], thread="t1")

        A message with an id is stored once however often it is recorded, and never again once it is forgotten.
        """
        if at is not None and not _is_aware(at):
            raise InputError("at= takes an aware datetime, as in datetime(2026, 1, 31, tzinfo=UTC).")
        thread = None if thread is None else identifier(thread, "thread")
        turn = Turn(
            read(as_messages(messages), self._settings.tool_excerpts),
            Origin(at or self._store.now(), thread, self._settings.scope),
        )
        try:
            entries = write_turn(self._store, self._settings, self._store.to_remember(self._id), turn)
        except Erased:
            return []
        self._worker.offer(None)
        return [Entry._of(record) for record in entries]

    def remember(self, text: str) -> Fact:
        """Store a fact. It is redacted like a message: only the values of a standing request or a taste are kept."""
        if not isinstance(text, str) or not text.strip() or len(text) > LONGEST_FACT:
            raise InputError(f"A fact is a text of 1 to {LONGEST_FACT} characters. Use record() for longer ones.")
        try:
            statement = write_fact(self._store, self._settings, self._store.to_remember(self._id), text.strip())
            with self._shelf() as shelf:
                for fact in shelf.index(FactIndex).merged if shelf else ():
                    if any(each.record.id == statement.id for each in fact.statements):
                        return fact.fact()
        except NotRemembered:
            raise InputError("This user is not being remembered. Call resume() once they agree.") from None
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
        if not shelf:
            return layers | {"thread": []}
        mask = None if unmask_threads else (self._settings.redactor, shelf.register)
        threads = (thread for thread in self._store.threads.all(shelf.subject) if not thread.expired)
        layers["thread"] = [export_thread(thread, self._savers(), mask) for thread in threads]
        self._store.audit.log("export", shelf.subject, {layer: len(records) for layer, records in layers.items()})
        return layers

    def forget(
        self,
        record_id: str | None = None,
        *,
        thread: str | None = None,
        layer: str | None = None,
        between: tuple[datetime, datetime] | None = None,
        mentioning: str | None = None,
        soft: bool = False,
        reference: str | None = None,
    ) -> Receipt:
        """Destroy one of these at once: a record, a thread, a layer, a span of time, or all that mentions a value.

        What was derived from it goes too, with the replies that repeat it and the checkpoints that hold it.
        With `soft` it is only hidden, and `restore` brings it back until its grace ends.
        Forgetting what is not there is no error: the receipt's `deleted` is empty.
        """
        subject = self._store.find(self._id)
        choose: Callable[[Change], None]
        match record_id, thread, layer, between, mentioning:
            case str(id_), None, None, None, None:
                choose = partial(forgetting.forget_records, ids=[id_])
            case None, _, None, None, None if thread is not None:
                choose = partial(forgetting.forget_thread, thread=identifier(thread, "thread"))
            case None, None, str(name), None, None if name in policy.LAYERS:
                choose = partial(forgetting.forget_layer, layer=name)
            case None, None, None, (start, end), None if _is_aware(start) and _is_aware(end) and start <= end:
                choose = partial(forgetting.forget_between, start=start, end=end)
            case None, None, None, None, str(value) if value.strip():
                holding = self._threads_mentioning(subject, value) if subject else []
                choose = partial(
                    forgetting.forget_mentions, value=value, redactor=self._settings.redactor, threads=holding
                )
            case _:
                raise InputError(
                    f"forget() takes one of: a record's .id, thread=, layer= ({', '.join(policy.LAYERS)}), "
                    "between=(start, end) with aware datetimes, or mentioning=. To delete everything, call erase()."
                )
        return self._store.erasure.forget(subject, choose, soft=soft, reference=_checked(reference))

    def restore(self, record_id: str | None = None, *, thread: str | None = None) -> dict[str, int]:
        """Bring back what has expired or was hidden, while its grace lasts: a record, a thread, or else all of it.

        What was hidden together comes back together, and what had expired starts its time anew.
        Returns the counts by layer.
        """
        with suppress(Erased):
            if subject := self._store.find(self._id):
                with self._store.change(subject, "restore") as change:
                    forgetting.restore(change, record_id, None if thread is None else identifier(thread, "thread"))
                return dict(change.counts)
        return {}

    def erase(self, *, stop_remembering: bool = False, reference: str | None = None) -> Receipt:
        """Delete everything, in every layer and scope. A run in flight writes nothing back.

        With `stop_remembering`, a content-free marker keeps memory off for this user until `resume`.
        """
        subject = self._store.find(self._id)
        return self._store.erasure.erase(subject, self._id, stop=stop_remembering, reference=_checked(reference))

    def export_and_erase(self, *, reference: str | None = None) -> tuple[dict[str, list[dict[str, Any]]], Receipt]:
        """Both, so that no record is written between the two and lost."""
        for _ in range(_EXPORT_ATTEMPTS):
            subject, exported = self._store.find(self._id), self.export(unmask_threads=True)
            with suppress(Overtaken):
                return exported, self._store.erasure.erase(
                    subject, self._id, reference=_checked(reference), unchanged=True
                )
        raise StoreError("The user's memory keeps changing, so nothing was erased. Call pause() first.")

    def pause(self) -> None:
        """Stop remembering this user, and stop injecting what is remembered. Nothing is deleted."""
        self._store.consent.set(self._id, given=False)

    def resume(self) -> None:
        """Remember this user from now on. Under `Memory(opt_in=True)` this is how they opt in."""
        self._store.consent.set(self._id, given=True)

    def limit(self, **policies: Policy) -> None:
        """Give this user stricter policies, as in `limit(journal=Policy(keep=timedelta(7)))`; or none, to clear."""
        with suppress(Erased), self._store.change(self._store.find_or_create(self._id), "limit") as change:
            change.set(limits=policy.as_limits(policies, change.shelf.subject.limits))

    def legal_hold(self, *, on: bool = True) -> None:
        """Block all expiry and deletion for this user, or with `on=False` lift the block."""
        with (
            suppress(Erased),
            self._store.change(self._store.find_or_create(self._id), "hold" if on else "release") as change,
        ):
            change.set(on_hold=on)

    def audit(self) -> list[AuditEvent]:
        """This user's events. After their erasure there is no way to tell which they were."""
        return list(self._store.audit.events(subject)) if (subject := self._store.find(self._id)) else []

    def _threads_mentioning(self, subject: Subject, value: str) -> list[str]:
        from memveil.graph.checkpoints.export import may_mention

        return [
            thread.name for thread in self._store.threads.all(subject) if may_mention(thread, self._savers(), value)
        ]

    @contextmanager
    def _shelf(self) -> Iterator[Shelf | None]:
        if subject := self._store.find(self._id):
            with self._store.read(subject) as shelf:
                yield shelf
        else:
            yield None


def _is_aware(moment: object) -> bool:
    return isinstance(moment, datetime) and moment.utcoffset() is not None


def _checked(reference: str | None) -> str | None:
    if reference is not None and not (isinstance(reference, str) and len(reference) <= 200):
        raise InputError("reference= takes the app's own name for the request, of up to 200 characters.")
    return reference
