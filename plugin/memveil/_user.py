"""One user's memory."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeVar

from langchain_core.messages import MessageLikeRepresentation

from memveil._arguments import check_moment, identifier, is_aware, strings
from memveil._owner import MemoryOwner
from memveil._records.cards import Model, cards_of, warnings
from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import FactIndex, current_facts, facts_as_of, find_fact, past_events, pending_facts
from memveil._records.messages import as_messages, read
from memveil._records.notes import NoteIndex
from memveil._records.speakers import attributed
from memveil._results import Card, Consolidation, Entry, Fact, MemoryBlock, StoredDocument, Summary
from memveil._services import curating
from memveil._services.export import export_user
from memveil._services.forgetting import choosing
from memveil._services.forgetting.deletion import Selection
from memveil._services.statements import write_fact
from memveil._services.tags import checked_tags
from memveil_redaction import InputError
from memveil_retention import AuditEvent, Policy, Receipt, StoreError
from memveil_retention._interface.records import Erased, FactAttributes, NotRemembered, Overtaken, Subject, as_limits

if TYPE_CHECKING:
    from memveil._recall.recall import Recall
    from memveil_retention._interface.store import Transaction

_EXPORT_ATTEMPTS = 5

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _in_a_thread(method: Callable[Arguments, Result]) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    @wraps(method, assigned=["__annotations__"])
    async def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await asyncio.to_thread(method, *args, **kwargs)

    call.__name__, call.__qualname__ = f"a{method.__name__}", f"User.a{method.__name__}"
    call.__doc__ = (
        f"`{method.__name__}`, without blocking the event loop. Once begun it runs to its end, even if cancelled."
    )
    return call


class User(MemoryOwner):
    """Made only by `Memory.user`. Reading about an unknown user gives nothing, and stores nothing."""

    def record(
        self,
        messages: Iterable[MessageLikeRepresentation],
        thread: str | None = None,
        at: datetime | None = None,
        *,
        tags: Iterable[str] | None = None,
    ) -> list[Entry]:
        """Redact messages and journal them, all or none, as `flush` does. Return an entry for each, in order.

            alice.record([("user", "I prefer window seats"), ("assistant", "Noted.")], thread="t1")

        A message with an id is stored once however often it is recorded, and never again once it is forgotten.
        `tags` are the app's own labels, by which `recall` and `forget` can choose. Facts and notes inherit them.
        """
        from memveil._services.turn import Turn

        check_moment(at, "at")
        thread = None if thread is None else identifier(thread, "thread")
        given, tags = attributed(as_messages(messages), self._id), checked_tags(tags, self._settings.redactor)
        given = self._worker.attachments.with_ids(given)
        said = read(given, self._settings.tool_excerpts)
        try:
            turn = Turn(self._store, self._settings, subject := self._store.to_remember(self._id), thread, tags)
            with self._worker.attachments.of(turn, given):
                entries = turn.commit(said, at=at)
        except Erased:
            return []
        self._worker.embed(subject)
        self._worker.offer(None)
        return [Entry._of(record) for record in entries]

    def remember(
        self,
        text: str,
        *,
        by: Literal["user", "agent"] = "user",
        until: datetime | None = None,
        tags: Iterable[str] | None = None,
    ) -> Fact:
        """Store a fact. It is redacted like a message: only the values of a standing request or a taste are kept.

            alice.remember("Refund filed, due Friday", by="agent", until=friday)

        What the agent did or promised is marked as not the user's word. A fact with `until` ends then.
        """
        if by not in ("user", "agent"):
            raise InputError("by= takes 'user' or 'agent'.")
        check_moment(until, "until")
        attributes = FactAttributes(by_agent=by == "agent", until=until)
        return self._write_fact(text, attributes=attributes, tags=checked_tags(tags, self._settings.redactor))

    def edit(self, fact_id: str, text: str) -> Fact:
        """Give a fact a new version. The old one stays in its history; `forget` destroys both.

        A fact can be corrected while the user's memory is paused.
        """
        if not self._subject():
            raise InputError(curating.NO_SUCH_FACT)
        return self._write_fact(text, replacing=str(fact_id))

    def pin(self, fact_id: str) -> None:
        """Keep a fact in every prompt, however many others there are."""
        self._curate(fact_id, "pin", partial(curating.pin, on=True))

    def unpin(self, fact_id: str) -> None:
        """Let a fact give way to others again."""
        self._curate(fact_id, "pin", partial(curating.pin, on=False))

    def confirm(self, fact_id: str) -> None:
        """The user says that a fact holds and may be kept: a pending one is let in, and its time starts anew.

        It also takes the id of a note.
        """
        with self._cache() as cache:
            subject = cache.subject if cache and str(fact_id) in cache.index(NoteIndex).notes else None
        if subject:
            with suppress(Erased), self._store.transaction(subject, "confirm") as transaction:
                if curating.confirm_note(transaction, fact_id, self._settings.scope):
                    return
        self._curate(fact_id, "confirm", curating.confirm)

    def consolidate(self, *, reread: bool = False) -> Consolidation:
        """Consolidate now and to the end, whatever the throttle says.

        With `reread`, the whole journal is read again, so that entries from before there were notes give theirs.
        If `model=` fails, the report has the `error`, the facts are as they were, and a job is queued.
        """
        if not (subject := self._subject()):
            return Consolidation()
        if reread:
            with suppress(Erased), self._store.transaction(subject, "consolidate") as transaction:
                transaction.counters["unread"] = 1
        return self._worker.consolidate_now(subject)

    def facts(self, *, as_of: datetime | None = None, pending: bool = False) -> list[Fact]:
        """The current facts, oldest first. What was stated a moment ago is among them.

        With `as_of`, those that held then. With `pending`, the sensitive ones that wait for `confirm`.
        """
        if as_of is not None and not is_aware(as_of):
            raise InputError("as_of= takes an aware datetime, as in datetime(2026, 1, 31, tzinfo=UTC).")
        choose = pending_facts if pending else partial(facts_as_of, moment=as_of) if as_of else current_facts
        with self._cache() as cache:
            return [fact.fact for fact in choose(cache, self._settings.scope)] if cache else []

    def history(self, fact_id: str) -> list[Fact]:
        """A fact's versions, oldest first. An old one's `until` is when it was replaced."""
        with self._cache() as cache:
            fact = cache and find_fact(cache, fact_id, self._settings.scope)
            return fact.history() if fact else []

    def entries(self, ids: Iterable[str] | None = None) -> list[Entry]:
        """The journal, oldest first; or those entries that still stand of `ids`, such as a fact's `sources`."""
        wanted = None if ids is None else set(strings(ids, "entries()"))
        with self._cache() as cache:
            entries = cache.shown("journal", self._settings.scope) if cache else ()
            return [Entry._of(entry) for entry in entries if wanted is None or entry.id in wanted]

    def summaries(self) -> list[Summary]:
        """The summaries of threads and days that consolidation has made, oldest first."""
        with self._cache() as cache:
            return [Summary._of(each) for each in cache.shown("summary", self._settings.scope)] if cache else []

    def profile(self, topics: Mapping[str, Sequence[str] | Mapping[str, str]]) -> dict[str, dict[str, list[Fact]]]:
        """The facts by topic and subtopic. A subtopic is a name, or a name with a description.

        alice.profile({"food": ["allergies", "cuisine"], "work": {"role": "job or profession"}})
        """
        from memveil._models.similarity import Similarity
        from memveil._records.facts.profile import profile

        with self._cache() as cache:
            facts, similarity = (
                (current_facts(cache, self._settings.scope), cache.index(Similarity)) if cache else ([], Similarity())
            )
        return profile(facts, topics, similarity)

    def timeline(self) -> list[tuple[date, Fact]]:
        """The facts that name a date, past events too, and what the agent did, in the order of their dates."""
        from memveil._records.facts.profile import timeline

        with self._cache() as cache:
            scope = self._settings.scope
            return timeline([*past_events(cache, scope), *current_facts(cache, scope)]) if cache else []

    def explain(self, message: str, *, hide_vault: bool = False) -> MemoryBlock:
        """The block that the model would get if a new thread began with this message, and why each line is there."""
        if not isinstance(message, str):
            raise InputError("explain() takes the text of a user's message.")
        if not (subject := self._subject()) or not self._store.consent.allows(subject.consents):
            return MemoryBlock(text="", lines=())
        reader = self._recall(subject)
        return reader.block(
            reader.choose(message, "", (), is_first=True, in_a_turn=False), [message], hide_vault=hide_vault
        )

    def add_document(
        self,
        document: str | bytes | os.PathLike[str],
        *,
        title: str,
        context: bool = False,
        tags: Iterable[str] | None = None,
    ) -> StoredDocument:
        """Redact a document and store it in passages, whole or not at all. One with the same title is replaced.

        It is Markdown or plain text; with the extra [documents] HTML, PDF or Word; and with [ocr] an image. A str is
        the text itself, never a path. With `context`, `model=` writes a line to help each passage be found.
        """
        from memveil._services.documents import adding

        tags = checked_tags(tags, self._settings.redactor)
        with self._writing() as subject:
            version = adding.prepare(self._store, self._settings, subject, document, title, context=context)
            return adding.write(self._store, self._settings.scope, subject, version, tags=tags)

    def set_card(self, value: Model, *, id: str | None = None) -> Card[Model]:
        """Store a new card, or with `id` a new version of one. Its fields are redacted like any text."""
        from memveil._services.cards import set_card

        with self._writing() as subject:
            id = set_card(self._store, self._settings, subject, value, id)
            self.card_warnings()  # the checks run now
            if written := [each for each in self.cards(type(value)) if each.id == id]:
                return written[0]
            raise Erased

    def cards(self, type_: type[Model], *, every_version: bool = False) -> list[Card[Model]]:
        """The cards of a type, oldest first, each with its `.value` as an object."""
        with self._cache() as cache:
            return list(cards_of(cache, type_, self._settings.scope, every_version=every_version)) if cache else []

    def card_warnings(self) -> list[str]:
        """What the app's checks say of the cards as they are now. It is also in each prompt."""
        with self._cache() as cache:
            return list(warnings(cache, self._settings)) if cache else []

    def export(self, *, unmask_threads: bool = False, everything: bool = False) -> dict[str, list[dict[str, Any]]]:
        """All that is readable about the user, by layer and from every scope, ready for `json.dumps`.

        Threads hold real names and addresses, and are shown masked unless asked. For an access request, pass
        `everything`: it adds what is in its grace period, unmasked threads and their files. Any other export lists
        what it lacks under "left_out".
        """
        return export_user(
            self._store, self._savers, self._subject(), unmask_threads=unmask_threads, everything=everything
        )

    def forget(
        self,
        record_id: str | None = None,
        *,
        thread: str | None = None,
        layer: str | None = None,
        between: tuple[datetime, datetime] | None = None,
        mentioning: str | None = None,
        tags: Iterable[str] | None = None,
        soft: bool = False,
        reference: str | None = None,
    ) -> Receipt:
        """Destroy one of: a record, a thread, a layer, a span of time, all mentions, or all with some tags.

        What was derived from it goes too, with the replies that repeat it and the checkpoints that hold it.
        After a record or a mention, a thread goes on without those turns, unless its state could hold the thing too.
        With `soft` it is only hidden, and `restore` brings it back until its grace ends.
        Forgetting what is not there is no error: the receipt's `deleted` is empty.
        """
        selection = Selection(
            record_id, thread, layer, between, mentioning, None if tags is None else checked_tags(tags)
        )
        return self._deletion.forget(self._subject(), self._id, selection, soft=soft, reference=reference)

    def restore(self, record_id: str | None = None, *, thread: str | None = None) -> dict[str, int]:
        """Bring back what has expired or was hidden, while its grace lasts: a record, a thread, or else all of it.

        What was hidden together comes back together, and what had expired starts its time anew.
        Returns the counts by layer.
        """
        if not isinstance(record_id, str | None):
            raise InputError("restore() takes one record's .id, or thread=, or nothing for all.")
        with suppress(Erased):
            if subject := self._subject():
                with self._store.transaction(subject, "restore") as transaction:
                    choosing.restore(transaction, record_id, None if thread is None else identifier(thread, "thread"))
                return dict(transaction.counts)
        return {}

    def erase(self, *, stop_remembering: bool = False, reference: str | None = None) -> Receipt:
        """Delete everything, in every layer and scope. A run in flight writes nothing back.

        With `stop_remembering`, a content-free marker keeps memory off for this user until `start_remembering`.
        """
        subject = self._subject()
        return self._store.erasure.erase(
            subject, self._id, stop=stop_remembering, reference=self._deletion.reference(reference, self._id)
        )

    def export_and_erase(self, *, reference: str | None = None) -> tuple[dict[str, list[dict[str, Any]]], Receipt]:
        """Both, so that no record is written between the two and lost. The export has everything."""
        for _ in range(_EXPORT_ATTEMPTS):
            subject, exported = self._subject(), self.export(everything=True)
            with suppress(Overtaken):
                return exported, self._store.erasure.erase(
                    subject, self._id, reference=self._deletion.reference(reference, self._id), unchanged=True
                )
        raise StoreError("The user's memory keeps changing, so nothing was erased. Call stop_remembering() first.")

    def stop_remembering(self) -> None:
        """Stop remembering this user, and stop injecting what is remembered. Nothing is deleted."""
        self._store.set_consent(self._id, given=False)

    def start_remembering(self) -> None:
        """Remember this user from now on. Under `Memory(opt_in=True)` this is how they opt in."""
        self._store.set_consent(self._id, given=True)

    def set_retention(self, **policies: Policy) -> None:
        """Give this user stricter policies by layer, as in `journal=Policy(keep=timedelta(7))`; or none, to clear."""
        with suppress(Erased), self._store.transaction(self._store.find_or_create(self._id), "limit") as transaction:
            transaction.set(limits=as_limits(policies, transaction.cache.subject.limits))

    def legal_hold(self) -> None:
        """Block all expiry and deletion for this user."""
        with suppress(Erased), self._store.transaction(self._store.find_or_create(self._id), "hold") as transaction:
            transaction.set(on_hold=True)

    def release_hold(self) -> None:
        """Lift a legal hold."""
        if subject := self._subject():
            with suppress(Erased), self._store.transaction(subject, "release") as transaction:
                transaction.set(on_hold=False)

    def audit(self) -> list[AuditEvent]:
        """This user's events. After their erasure there is no way to tell which they were."""
        return list(self._store.audit.events(subject)) if (subject := self._subject()) else []

    arecord = _in_a_thread(record)
    aremember = _in_a_thread(remember)
    arecall = _in_a_thread(MemoryOwner.recall)
    afacts = _in_a_thread(facts)
    aexport = _in_a_thread(export)
    aforget = _in_a_thread(forget)
    aerase = _in_a_thread(erase)

    def _subject(self) -> Subject | None:
        return self._store.find(self._id)

    def _recall(self, subject: Subject) -> Recall:
        from memveil._recall.recall import Recall, Source

        return Recall(self._store, self._settings, Source(subject))

    @contextmanager
    def _writing(self, *, corrects: bool = False) -> Iterator[Subject]:
        try:
            yield (subject := (self._subject() if corrects else None) or self._store.to_remember(self._id))
        except NotRemembered:
            raise InputError("This user is not being remembered. Call start_remembering() once they agree.") from None
        except Erased:
            raise StoreError("The user's memory was deleted while this was being stored, and this with it.") from None
        self._worker.embed(subject)

    def _write_fact(self, text: str, **options: Any) -> Fact:
        with self._writing(corrects="replacing" in options) as subject:
            statement = write_fact(self._store, self._settings, subject, text, **options)
            with self._cache() as cache:
                if cache and (fact := cache.index(FactIndex).find(statement.id)):
                    return fact.fact
            raise Erased

    def _curate(self, fact_id: str, event: str, act: Callable[[Transaction, FactHistory], None]) -> None:
        with suppress(Erased):
            if subject := self._subject():
                with self._store.transaction(subject, event) as transaction:
                    return act(transaction, curating.known_fact(transaction.cache, fact_id, self._settings.scope))
        raise InputError(curating.NO_SUCH_FACT)
