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

from memveil._models.similarity import Similarity
from memveil._records.facts.history import FactHistory, Statement
from memveil._records.facts.index import FactIndex, live_facts
from memveil._records.facts.placing import Placing
from memveil._records.journal import Conversations
from memveil._results import Consolidation
from memveil._services import throttle
from memveil._services.consolidation import filling
from memveil._services.consolidation.cap import apply_cap, count_uses
from memveil._services.consolidation.summaries import summarise
from memveil._services.consolidation.tree import grow
from memveil._services.statements import draft_of
from memveil._settings import Settings
from memveil._understanding.choosing import judge_for
from memveil._understanding.protocols import Exchange, Finding, Reader
from memveil_redaction import ModelError, Redacted
from memveil_redaction._interface.redacting import RawText, Redaction
from memveil_retention._interface.records import (
    Content,
    Draft,
    Erased,
    Header,
    Origin,
    Overtaken,
    Record,
    RecordCache,
    Subject,
)

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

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
        if (size := settings.reader.batch_size(said)) < len(said):
            entries, said = entries[: entries.index(said[size].entry)], said[:size]
        later = conversations.after(entries[-1].header.position, 1) if entries else ()
        end = later[0].header.position if later else cache.last_position + 1
        live = live_facts(cache, lambda record: record.header.status != "pending" and record.header.position < end)
        settled = (FactHistory(fact.id, [each for each in fact.statements if each.is_settled]) for fact in live)
        voices = {(each.entry.content.scope, False) for each in said}
        return cls(
            cache.subject,
            cache,
            entries,
            said,
            [held for fact in live if (held := fact.at(cache.now)) and held.holds.voice in voices],
            [fact for fact in settled if fact.statements],
            [Statement.of(each.record) for fact in live for each in fact.statements if not each.is_settled],
            cache.index(Similarity),
        )

    def work(self, store: Store, settings: Settings) -> Counter[str]:
        found = _Found(self, settings)
        cards, judge = filling.propose(self.said, self.cache, settings), judge_for(self.similarity, found.findings)
        placing = Placing(self.settled, judge).place([*self.unsettled, *found.statements])
        places = placing.places
        for ending in found.pending_ends:  # each is tied to its fact now, while the model's verdict is known
            if place := Placing(self.settled, judge).place([ending]).places.get(ending.id):
                places[ending.id] = place

        with store.transaction(self.subject, "consolidate") as transaction:
            current = transaction.cache.subject
            if (current.deletions, current.counters["step"]) != (self.subject.deletions, self.subject.counters["step"]):
                raise Overtaken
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
        return placing.counts + Counter(dropped=found.dropped)


class _Found:
    """What a closer reading of a batch adds, as drafts."""

    def __init__(self, batch: _Batch, settings: Settings) -> None:
        self.drafts: list[tuple[Draft, Record]] = []
        self.statements: list[Statement] = []
        self.pending_ends: list[Statement] = []  # retirements that wait for the user's leave
        self.findings: dict[str, Finding] = {}  # by statement
        self.dropped = 0
        self.redaction: Redaction | None = None

        def redact(wordings: Sequence[str]) -> Sequence[Redacted]:
            self.redaction = settings.redactor.redact_turn([*map(RawText, wordings)], [batch.cache.values.placeholders])
            return self.redaction.texts

        findings = settings.reader.read_closely(batch.said, batch.facts, batch.similarity, redact)
        with batch.cache.lock:
            index, entries = batch.cache.index(FactIndex), (said.entry.id for said in batch.said)
            self._stated = {id_: [index.statements[each] for each in index.made_from.get(id_, ())] for id_ in entries}
        for each in findings:
            if each and (draft := draft_of(each.claim, each.sources, each.entry.header.at, settings, each.attributes)):
                self._take(each, replace(draft, position=each.entry.header.position), settings.reader)
            else:
                self.dropped += 1

    def _take(self, finding: Finding, draft: Draft, reader: Reader) -> None:
        entry = finding.entry
        header = Header(id=draft.id, layer="fact", at=entry.header.at, position=entry.header.position, blob="")
        content = Content(text=draft.text, kind=draft.kind, scope=entry.content.scope, attributes=draft.attributes)
        statement = Statement.of(Record(header, content, reader.traits(draft.text.text, draft.kind)))
        # The flush may have taken these words already.
        twin = next((each for each in self._stated[entry.id] if statement.traits.terms <= each.traits.terms), None)
        if not twin:
            self.drafts.append((draft, entry))
            self._stated[entry.id].append(statement)
            if draft.status != "pending":
                self.statements.append(statement)
            elif draft.attributes.retires:
                self.pending_ends.append(statement)
        if finding.about:
            self.findings[(twin or statement).id] = finding
