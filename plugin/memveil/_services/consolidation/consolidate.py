"""Consolidation: read closely, judge, commit. Then the caps, and the summaries.

Models run with no lock held. A commit is given up if anything was deleted since its entries were read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from opentelemetry import metrics

from memveil._records.journal import Conversations
from memveil._records.notes import past_the_cap
from memveil._records.statement import Statement
from memveil._results import Consolidation
from memveil._services import throttle
from memveil._services.arrivals import Arrival, Arrivals, Known, draft_of
from memveil._services.consolidation import filling
from memveil._services.consolidation.cap import apply_cap, count_uses
from memveil._services.consolidation.summaries import summarise
from memveil._services.consolidation.tree import grow
from memveil._services.reading import exchanges, origin_of, read_again, stated_in
from memveil._settings import Settings
from memveil._text.words import terms_with_meaning
from memveil._understanding.protocols import Exchange, Finding, Relation
from memveil._understanding.selection import judge_for
from memveil_redaction import ModelError, Redacted
from memveil_redaction._interface.redacting import RawText, Redaction, observed
from memveil_retention._interface.records import (
    Draft,
    Erased,
    Overtaken,
    Record,
    RecordCache,
    Subject,
)

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store, Transaction

_BATCH = 200  # entries
_MOST_JUDGED = 100  # statements and notes in one step
_OUTCOMES = metrics.get_meter("memveil").create_counter("memveil.consolidation.outcomes", "{statement}")


def consolidate(
    store: Store, settings: Settings, subject: Subject, goes_on: Callable[[], bool] = lambda: True
) -> Consolidation:
    """Read what is new, to the end or until `goes_on` says no. Running it twice changes nothing."""
    counts, error = Counter[str](), None
    try:
        with observed("consolidate") as about, suppress(Erased):
            try:
                _run(store, settings, subject.id, counts, goes_on)
            finally:
                about.update({name: counts[name] for name in asdict(Consolidation()) if name != "error"})
    except ModelError as failure:
        error = f"{failure}."
    for outcome, count in about.items():
        _OUTCOMES.add(count, {"outcome": outcome})
    return Consolidation(**counts, error=error)


def _run(store: Store, settings: Settings, id_: str, counts: Counter[str], goes_on: Callable[[], bool]) -> None:
    def subject() -> Subject:
        if (current := store.get(id_)) and store.consent.allows(current.consents):  # a job never creates a subject
            return current
        raise Erased

    began = subject()
    read_again(store, settings, subject, goes_on)
    while goes_on():
        with store.read(subject()) as cache:
            batch = _Batch.next_on(cache, settings)
        if not batch.entries and not batch.unsettled:
            with store.transaction(subject(), "consolidate") as transaction:
                if not transaction.cache.index(Conversations).after(transaction.counters["read"], 1):
                    transaction.await_consolidation(awaits=False)
                counts["demoted"] += apply_cap(transaction, settings)
                if excess := [] if transaction.cache.subject.on_hold else past_the_cap(transaction.cache):
                    transaction.destroy(excess)
                throttle.count_run(transaction.counters, store.now(), began.counters)
            if excess:
                store.purger.run(id_)
            counts["summaries"] += summarise(store, settings, subject(), goes_on)
            counts["summaries"] += grow(store, settings, subject(), goes_on)
            return
        with suppress(Overtaken):
            counts.update(batch.work(store, settings))


@dataclass(frozen=True)
class _Batch:
    """What one step reads."""

    cache: RecordCache
    known: Known
    entries: Sequence[Record]
    said: Sequence[Exchange]
    stated: Mapping[str, Sequence[Statement]]  # by entry: what its flush found
    shown: Sequence[Statement]  # the wordings of the current facts
    unsettled: Sequence[Statement]

    @classmethod
    def next_on(cls, cache: RecordCache, settings: Settings) -> _Batch:
        conversations, known = cache.index(Conversations), Known.of(cache)
        entries = conversations.after(cache.subject.counters["read"], _BATCH)
        said = exchanges(cache, entries)
        if (size := settings.reader.batch_size(said)) < len(said):
            entries, said = entries[: entries.index(said[size].entry)], said[:size]
        later = conversations.after(entries[-1].header.position, 1) if entries else ()
        end = later[0].header.position if later else cache.last_position + 1
        every = [*(Statement.of(each.record) for fact in known.facts for each in fact.statements), *known.notes]
        unsettled = (each for each in every if not each.is_settled and each.record.header.position < end)
        voices = {(each.entry.content.scope, False) for each in said}
        current = (held.wording for fact in known.facts if (held := fact.at(cache.now)) and not held.is_outdated)
        return cls(
            cache,
            known,
            entries,
            said,
            {each.entry.id: [e for e in stated_in(cache, each.entry.id) if not e.is_a_note] for each in said},
            [each for each in current if each.voice in voices and each.record.header.position < end],
            sorted(unsettled, key=lambda each: each.record.order)[:_MOST_JUDGED],
        )

    def work(self, store: Store, settings: Settings) -> Counter[str]:
        found, subject = _Found(self, settings), self.known.subject
        cards, judge = (
            filling.propose(self.said, self.cache, settings),
            judge_for(is_thorough=True, verdicts=found.verdicts),
        )
        arrivals = Arrivals(self.known, found.arrivals, settings, judge, self.unsettled)
        with store.transaction(subject, "consolidate") as transaction:
            current = transaction.cache.subject
            is_placed = any(Statement.of(transaction.cache.records[e.id]).is_settled for e in self._left(transaction))
            if is_placed or (current.deletions, current.counters["step"]) != (
                subject.deletions,
                subject.counters["step"],
            ):
                raise Overtaken
            arrivals.write(transaction, found.redaction, (s for draft, _ in found.arrivals for s in draft.sources))
            filling.commit(transaction, cards)
            count_uses(transaction, self.entries)
            transaction.counters["step"] += 1
            transaction.counters["read"] = max(
                [transaction.counters["read"], *(e.header.position for e in self.entries[-1:])]
            )
        at_the_flush = Counter(_outcome(e) for stated in self.stated.values() for e in stated if e.is_settled)
        return at_the_flush + arrivals.placing.counts + Counter(dropped=found.dropped)

    def _left(self, transaction: Transaction) -> list[Statement]:
        return [each for each in self.unsettled if each.id in transaction.cache.records]


class _Found:
    """What a closer reading of a batch adds."""

    def __init__(self, batch: _Batch, settings: Settings) -> None:
        self.arrivals: list[Arrival] = []
        self.verdicts: dict[tuple[str, str], Relation] = {}
        self.dropped = 0
        self.redaction: Redaction | None = None
        self._last = {id_: max(e.record.header.position for e in each) for id_, each in batch.stated.items() if each}

        def redact(wordings: Sequence[str]) -> Sequence[Redacted]:
            self.redaction = settings.redactor.redact_turn([*map(RawText, wordings)], [batch.cache.values.placeholders])
            return self.redaction.texts

        for each in settings.reader.read_closely(batch.said, batch.shown, redact):
            if each and (draft := draft_of(each.claim, [each.entry.id], settings)):
                self._take(each, draft, batch.stated[each.entry.id])
            else:
                self.dropped += 1

    def _take(self, finding: Finding, draft: Draft, stated: Sequence[Statement]) -> None:
        """The flush may have taken these words already. Then it adds only a better wording, or a verdict."""
        quote, terms = (finding.claim.quote or draft.text).text, terms_with_meaning(draft.text.text)
        twin = next((each for each in stated if each.words in quote or quote in each.words), None)
        about, relation = finding.about or (None, Relation.UNRELATED)
        ends = relation is Relation.ENDS
        is_news = about and not (
            twin and (about.record.id == twin.id or twin.is_settled) and (twin.retires or not ends)
        )
        if (twin and terms <= twin.terms and not is_news) or any(d.text == draft.text for d, _ in self.arrivals[-6:]):
            return
        if about:
            self.verdicts[about.record.id, draft.id] = relation
        if twin:
            self.verdicts[twin.id, draft.id] = Relation.ENDS if ends else Relation.SAME
        traits = replace(finding.claim.traits, is_reworded=finding.claim.traits.is_reworded or bool(twin))
        position = self._last.get(finding.entry.id, finding.entry.header.position)
        draft = replace(draft, position=position, traits=traits, attributes=replace(draft.attributes, retires=ends))
        self.arrivals.append(Arrival(draft, origin_of(finding.entry)))


def _outcome(statement: Statement) -> str:
    header = statement.record.header
    return "added" if header.restates == header.id else "replaced" if header.agrees == header.id else "merged"
