"""One user's memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from langchain_core.messages import MessageLikeRepresentation

from memveil import forgetting
from memveil.export import export
from memveil.facts import curate
from memveil.facts.index import FactIndex, current_facts, facts_as_of, pending_facts
from memveil.facts.merge import Merged
from memveil.journal import Turn, write_fact, write_turn
from memveil.messages import as_messages, read
from memveil.recall.prompt import block
from memveil.recall.query import prepare
from memveil.results import Block, Consolidation, Entry, Fact, Hit, Summary
from memveil.settings import Settings, identifier
from memveil_redaction import InputError
from memveil_retention import AuditEvent, Policy, Receipt, StoreError, policy
from memveil_retention.errors import Erased, NotRemembered, Overtaken
from memveil_retention.gate import Origin
from memveil_retention.record import Particulars
from memveil_retention.shelf import Shelf
from memveil_retention.subject import Subject

if TYPE_CHECKING:
    from memveil.graph.checkpoints.saver import Checkpointer
    from memveil.worker import Worker
    from memveil_retention.change import Change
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
            entries = write_turn(self._store, self._settings, subject := self._store.to_remember(self._id), turn)
        except Erased:
            return []
        self._worker.embed(subject)
        self._worker.offer(None)
        return [Entry._of(record) for record in entries]

    def remember(self, text: str, *, by: Literal["user", "agent"] = "user", until: datetime | None = None) -> Fact:
        """Store a fact. It is redacted like a message: only the values of a standing request or a taste are kept.

            alice.remember("Refund filed, due Friday", by="agent", until=friday)

        What the agent did or promised is marked as not the user's word. A fact with `until` ends then.
        """
        if by not in ("user", "agent") or not (until is None or _is_aware(until)):
            raise InputError("by= takes 'user' or 'agent', and until= an aware datetime.")
        return self._write_fact(text, particulars=Particulars(by_agent=by == "agent", until=until))

    def edit(self, fact_id: str, text: str) -> Fact:
        """Give a fact a new version. The old one stays in its history; `forget` destroys both."""
        return self._write_fact(text, replacing=str(fact_id))

    def pin(self, fact_id: str, *, on: bool = True) -> None:
        """Keep a fact in every prompt, however many others there are."""
        self._curate(fact_id, "pin", partial(curate.pin, on=on))

    def confirm(self, fact_id: str) -> None:
        """The user says that a fact holds and may be kept: a pending one is let in, and its time starts anew."""
        self._curate(fact_id, "confirm", curate.confirm)

    def consolidate(self) -> Consolidation:
        """Consolidate now and to the end, whatever the throttle says.

        If `model=` fails, the report has the `error`, the facts are as they were, and a job is queued.
        """
        return self._worker.consolidate_now(subject) if (subject := self._store.find(self._id)) else Consolidation()

    def facts(self, *, as_of: datetime | None = None, pending: bool = False) -> list[Fact]:
        """The current facts, oldest first. What was stated a moment ago is among them.

        With `as_of`, those that held then. With `pending`, the sensitive ones that wait for `confirm`.
        """
        if as_of is not None and not _is_aware(as_of):
            raise InputError("as_of= takes an aware datetime, as in datetime(2026, 1, 31, tzinfo=UTC).")
        choose = pending_facts if pending else partial(facts_as_of, moment=as_of) if as_of else current_facts
        with self._shelf() as shelf:
            return [fact.fact for fact in choose(shelf, self._settings.scope)] if shelf else []

    def history(self, fact_id: str) -> list[Fact]:
        """A fact's versions, oldest first. An old one's `until` is when it was replaced."""
        with self._shelf() as shelf:
            fact = shelf and curate.find_fact(shelf, fact_id, self._settings.scope)
            return fact.history() if fact else []

    def entries(self, ids: Iterable[str] | None = None) -> list[Entry]:
        """The journal, oldest first; or those entries that still stand of `ids`, such as a fact's `sources`."""
        with self._shelf() as shelf:
            wanted = None if ids is None else {ids} if isinstance(ids, str) else set(ids)
            entries = (
                (entry for entry in shelf.live("journal") if shelf.shows(entry, self._settings.scope)) if shelf else ()
            )
            return [Entry._of(entry) for entry in entries if wanted is None or entry.id in wanted]

    def summaries(self) -> list[Summary]:
        """The summaries of threads and days that consolidation has made, oldest first."""
        with self._shelf() as shelf:
            return (
                [Summary._of(s) for s in shelf.live("summary") if shelf.shows(s, self._settings.scope)] if shelf else []
            )

    def profile(self, topics: Mapping[str, Sequence[str] | Mapping[str, str]]) -> dict[str, dict[str, list[Fact]]]:
        """The facts by topic and subtopic. A subtopic is a name, or a name with a description.

        alice.profile({"food": ["allergies", "cuisine"], "work": {"role": "job or profession"}})
        """
        from memveil.facts.likeness import Likeness
        from memveil.facts.profile import profile

        with self._shelf() as shelf:
            facts, likeness = (
                (current_facts(shelf, self._settings.scope), shelf.index(Likeness)) if shelf else ([], Likeness())
            )
        return profile(facts, topics, likeness)

    def timeline(self) -> list[tuple[date, Fact]]:
        """The facts that name a date, and what the agent did, in the order of their dates."""
        from memveil.facts.profile import timeline

        with self._shelf() as shelf:
            return timeline(current_facts(shelf, self._settings.scope)) if shelf else []

    def recall(
        self,
        query: str,
        limit: int = 10,
        layers: Iterable[str] | None = None,
        *,
        thread: str | None = None,
        between: tuple[datetime, datetime] | None = None,
    ) -> list[Hit]:
        """Search by keyword and by meaning, best first. A name finds its placeholder, and "last week" favours it.

        `layers` are any of "journal", "fact" and "summary"; the default is the first two.
        """
        from memveil.recall.corpus import LAYERS
        from memveil.recall.rerank import reranked
        from memveil.recall.search import search

        wanted = set(LAYERS[:2] if layers is None else [layers] if isinstance(layers, str) else layers)
        if not wanted <= set(LAYERS):
            raise InputError(f"layers= takes any of: {', '.join(LAYERS)}.")
        if not isinstance(query, str) or not isinstance(limit, int) or limit < 0:
            raise InputError("recall() takes a query that is a str, and a limit of 0 or more.")
        if between is not None and not _is_a_span(between):
            raise InputError("between= takes a start and an end that are aware datetimes, in that order.")
        thread, settings = None if thread is None else identifier(thread, "thread"), self._settings
        if not (subject := self._store.find(self._id)):
            return []
        prepared = prepare(self._store, settings, subject, query, in_a_turn=False)
        with self._store.read(subject) as shelf:
            matches = search(
                shelf, prepared, settings.scope, layers=wanted, thread=thread, between=between, depth=2 * limit
            )
            return [match.hit() for match in islice(reranked(matches, shelf, prepared, settings.reranker), limit)]

    def explain(self, message: str, *, hide_vault: bool = False) -> Block:
        """The block that the model would get if a new thread began with this message, and why each line is there."""
        from memveil.recall.choose import choose

        if not isinstance(message, str):
            raise InputError("explain() takes the text of a user's message.")
        if not (subject := self._store.find(self._id)) or not self._store.consent.allows(subject.consents):
            return Block(text="", lines=())
        query = prepare(self._store, self._settings, subject, message, in_a_turn=False)
        with self._store.read(subject) as shelf:
            return block(
                shelf,
                choose(shelf, query, "", (), self._settings, is_first=True),
                [message],
                self._settings,
                hide_vault=hide_vault,
            )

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
        choose = self._to_forget(subject, record_id, thread, layer, between, mentioning)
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

    def _to_forget(
        self,
        subject: Subject | None,
        record_id: str | None = None,
        thread: str | None = None,
        layer: str | None = None,
        between: tuple[datetime, datetime] | None = None,
        mentioning: str | None = None,
    ) -> Callable[[Change], None]:
        match record_id, thread, layer, between, mentioning:
            case str(id_), None, None, None, None:
                return partial(forgetting.forget_records, ids=[id_])
            case None, _, None, None, None if thread is not None:
                return partial(forgetting.forget_thread, thread=identifier(thread, "thread"))
            case None, None, str(name), None, None if name in policy.LAYERS:
                return partial(forgetting.forget_layer, layer=name)
            case None, None, None, (start, end), None if _is_a_span((start, end)):
                return partial(forgetting.forget_between, start=start, end=end)
            case None, None, None, None, str(value) if value.strip():
                holding = self._threads_mentioning(subject, value) if subject else []
                return partial(
                    forgetting.forget_mentions, value=value, redactor=self._settings.redactor, threads=holding
                )
            case _:
                raise InputError(
                    f"forget() takes one of: a record's .id, thread=, layer= ({', '.join(policy.LAYERS)}), "
                    "between=(start, end) with aware datetimes, or mentioning=. To delete everything, call erase()."
                )

    def _write_fact(self, text: str, **options: Any) -> Fact:
        try:
            statement = write_fact(self._store, self._settings, self._store.to_remember(self._id), text, **options)
            with self._shelf() as shelf:
                if shelf and (fact := shelf.index(FactIndex).find(statement.id)):
                    return fact.fact
        except NotRemembered:
            raise InputError("This user is not being remembered. Call resume() once they agree.") from None
        except Erased:
            pass
        raise StoreError("The user's memory was deleted while this fact was being stored, and the fact with it.")

    def _curate(self, fact_id: str, event: str, act: Callable[[Change, Merged], None]) -> None:
        with suppress(Erased):
            if subject := self._store.find(self._id):
                with self._store.change(subject, event) as change:
                    return act(change, curate.known_fact(change.shelf, fact_id, self._settings.scope))
        raise InputError(curate.NO_SUCH_FACT)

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


def _is_a_span(span: Any) -> bool:
    return isinstance(span, tuple | list) and len(span) == 2 and all(map(_is_aware, span)) and span[0] <= span[1]


def _checked(reference: str | None) -> str | None:
    if reference is not None and not (isinstance(reference, str) and len(reference) <= 200):
        raise InputError("reference= takes the app's own name for the request, of up to 200 characters.")
    return reference
