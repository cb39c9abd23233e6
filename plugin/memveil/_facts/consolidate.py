"""Consolidation: propose, check against the source, merge, commit. Then the cap, and the summaries.

Models run with no lock held. A commit is given up if anything was deleted since its entries were read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from opentelemetry import metrics, trace

from memveil._cards import filling
from memveil._documents.tree import grow
from memveil._facts import by_meaning, by_model, throttle
from memveil._facts.cap import apply_cap, count_uses
from memveil._facts.compare import Relation
from memveil._facts.drafts import draft_of
from memveil._facts.index import FactIndex, live_facts
from memveil._facts.likeness import Similarity
from memveil._facts.merge import FactHistory, Statement
from memveil._facts.proposals import Exchange, Proposal, check
from memveil._facts.settle import settle
from memveil._facts.summaries import summarise
from memveil._journal.conversations import Conversations
from memveil._results import Consolidation
from memveil._settings import Settings
from memveil_redaction import ModelError
from memveil_redaction._engine import RawText, Redaction
from memveil_retention._errors import Erased, Overtaken
from memveil_retention._model.record import Content, Header, Record
from memveil_retention._model.subject import Subject
from memveil_retention._records.cache import RecordCache
from memveil_retention._records.gate import Draft, Origin

if TYPE_CHECKING:
    from memveil_retention._store import Store

_BATCH = 200  # entries
_OUTCOMES = metrics.get_meter("memveil").create_counter("memveil.consolidation.outcomes", "{statement}")


def consolidate(
    store: Store, settings: Settings, subject: Subject, goes_on: Callable[[], bool] = lambda: True
) -> Consolidation:
    """Read what is new, to the end or until `goes_on` says no. Running it twice changes nothing."""
    counts, error = Counter[str](), None
    # An exception's message may hold text, so the span gets none.
    quiet = {"record_exception": False, "set_status_on_exception": False}
    with trace.get_tracer("memveil").start_as_current_span("memveil.consolidate", **quiet) as span:  # type: ignore[arg-type]
        try:
            with suppress(Erased):
                _run(store, settings, subject.id, counts, goes_on)
        except ModelError as failure:
            error = f"{failure}."
            span.set_status(trace.StatusCode.ERROR)
        report = Consolidation(**counts, error=error)
        for outcome, count in asdict(report).items():
            if isinstance(count, int):
                span.set_attribute(f"memveil.{outcome}", count)
                _OUTCOMES.add(count, {"outcome": outcome})
    return report


def _run(store: Store, settings: Settings, id_: str, counts: Counter[str], goes_on: Callable[[], bool]) -> None:
    def subject() -> Subject:
        if (current := store.get(id_)) and store.consent.allows(current.consents):  # a job never creates a subject
            return current
        raise Erased

    began = subject()
    while goes_on():
        with store.read(subject()) as cache:
            batch = _Batch.next_on(cache, settings)
        if not batch.entries and not batch.unsettled:
            with store.transaction(subject(), "consolidate") as transaction:
                if not transaction.cache.index(Conversations).after(transaction.counters["read"], 1):
                    transaction.await_consolidation(awaits=False)
                counts["demoted"] += apply_cap(transaction, settings)
                throttle.count_run(transaction.counters, store.now(), began.counters)
            counts["summaries"] += summarise(store, settings, subject(), goes_on)
            counts["summaries"] += grow(store, settings, subject(), goes_on)
            return
        with suppress(Overtaken):
            counts.update(batch.work(store, settings))


@dataclass(frozen=True)
class _Batch:
    """What one step reads."""

    subject: Subject
    cache: RecordCache
    entries: Sequence[Record]
    said: Sequence[Exchange]
    facts: Sequence[FactHistory]  # as they are shown
    settled: Sequence[FactHistory]
    unsettled: Sequence[Statement]
    similarity: Similarity

    @classmethod
    def next_on(cls, cache: RecordCache, settings: Settings) -> _Batch:
        conversations = cache.index(Conversations)

        def reply_before(entry: Record) -> Record | None:
            before = conversations.beside(entry, -1)
            return before if before and before.content.kind == "assistant" and cache.is_live(before) else None

        entries = conversations.after(cache.subject.counters["read"], _BATCH)
        said: Sequence[Exchange] = [
            Exchange(e, reply_before(e)) for e in entries if e.content.kind == "user" and cache.is_live(e)
        ]
        if settings.llm and len(fitting := by_model.fitting(said)) < len(said):
            entries, said = entries[: entries.index(said[len(fitting)].entry)], fitting
        later = conversations.after(entries[-1].header.position, 1) if entries else ()
        end = later[0].header.position if later else cache.last_position + 1
        live = live_facts(cache, lambda record: record.header.status != "pending" and record.header.position < end)
        settled = (FactHistory(fact.id, [each for each in fact.statements if each.is_settled]) for fact in live)
        return cls(
            cache.subject,
            cache,
            entries,
            said,
            [held for fact in live if (held := fact.at(cache.now))] if settings.llm else [],
            [fact for fact in settled if fact.statements],
            [
                Statement.of(each.record, each.reading)
                for fact in live
                for each in fact.statements
                if not each.is_settled
            ],
            cache.index(Similarity),
        )

    def work(self, store: Store, settings: Settings) -> Counter[str]:
        proposals: list[Proposal | None] = []
        if settings.llm and self.said:
            proposals += by_model.propose(self.said, self.facts, self.similarity, settings.llm)
        elif not settings.llm:
            proposals += by_meaning.propose(self.said, self.similarity)
        cards = filling.propose(self.said, self.cache, settings)
        found = _Found(self, settings, proposals)
        settlement = settle(self.settled, [*self.unsettled, *found.statements], self.similarity, found.aims)
        for ending in found.pending_ends:  # each is tied to its fact now, while the model's aim is known
            place = settle(self.settled, [ending], self.similarity, found.aims).places.get(ending.id)
            settlement.places |= {ending.id: place} if place else {}

        with store.transaction(self.subject, "consolidate") as transaction:
            current = transaction.cache.subject
            if (current.deletions, current.counters["step"]) != (self.subject.deletions, self.subject.counters["step"]):
                raise Overtaken
            places = dict(settlement.places)
            for draft, entry in found.drafts:
                fact, version = places.pop(draft.id, (None, None))
                if not fact and draft.status != "pending":
                    continue
                origin = Origin(entry.header.at, entry.content.thread, entry.content.scope)
                transaction.gate.admit([replace(draft, restates=fact, agrees=version)], found.redaction, origin)
            for id_, (fact, version) in places.items():
                transaction.update_headers([id_], restates=fact, agrees=version)
            filling.commit(transaction, cards)
            count_uses(transaction, self.entries)
            transaction.counters["step"] += 1
            transaction.counters["read"] = max(
                [transaction.counters["read"], *(e.header.position for e in self.entries[-1:])]
            )
        return settlement.counts + Counter(dropped=found.dropped)


class _Found:
    """The proposals that pass their check, as drafts."""

    def __init__(self, batch: _Batch, settings: Settings, proposals: Sequence[Proposal | None]) -> None:
        self.drafts: list[tuple[Draft, Record]] = []
        self.statements: list[Statement] = []
        self.pending_ends: list[Statement] = []  # retirements that wait for the user's leave
        self.aims: dict[str, tuple[str, Relation]] = {}
        self.dropped = 0
        self.redaction: Redaction | None = None
        worded = [each for each in proposals if each and each.text]
        if worded:
            self.redaction = settings.redactor.redact_turn(
                [RawText(p.text) for p in worded], [batch.cache.values.placeholders]
            )
        wordings = dict(zip(map(id, worded), self.redaction.texts if self.redaction else (), strict=True))
        with batch.cache.lock:
            index = batch.cache.index(FactIndex)
            self._stated = {
                s.entry.id: [index.statements[i] for i in index.made_from.get(s.entry.id, ())] for s in batch.said
            }
        for proposal in proposals:
            checked = proposal and check(proposal, wordings.get(id(proposal)))
            at = proposal.said.entry.header.at if proposal else None
            draft = checked and at and draft_of(checked.claim, checked.sources, at, settings, checked.attributes)
            if proposal and draft:
                self._take(proposal, replace(draft, position=proposal.said.entry.header.position))
            else:
                self.dropped += 1

    def _take(self, proposal: Proposal, draft: Draft) -> None:
        entry = proposal.said.entry
        header = Header(id=draft.id, layer="fact", at=entry.header.at, position=entry.header.position, blob="")
        content = Content(text=draft.text, kind=draft.kind, scope=entry.content.scope, attributes=draft.attributes)
        statement = Statement.of(Record(header, content))
        # The cues may have taken these words at the flush.
        twin = next((each for each in self._stated[entry.id] if statement.reading.terms <= each.reading.terms), None)
        if not twin:
            self.drafts.append((draft, entry))
            self._stated[entry.id].append(statement)
            if draft.status != "pending":
                self.statements.append(statement)
            elif draft.attributes.retires:
                self.pending_ends.append(statement)
        if proposal.fact:
            relation = Relation.SAME if proposal.operation == "confirm" else Relation.REPLACES
            self.aims[(twin or statement).id] = proposal.fact.statements[0].id, relation
