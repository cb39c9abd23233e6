"""New statements and notes on their way in. The judge sees them with no lock held, and then they are written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple, Self

from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import FactIndex, live_facts
from memveil._records.facts.placing import Placing
from memveil._records.notes import NoteIndex, live_notes
from memveil._records.statement import Statement
from memveil._settings import Settings
from memveil._understanding.protocols import Claim, Judge
from memveil_redaction._interface.redacting import Placeholder, Redaction
from memveil_retention._interface.records import (
    Content,
    Draft,
    FactAttributes,
    Header,
    Origin,
    Record,
    RecordCache,
    Subject,
)

if TYPE_CHECKING:
    from memveil_retention._interface.store import Transaction

_VERDICTS_IN_A_TURN = 24  # consolidation judges the rest


def draft_of(
    claim: Claim, entry: Sequence[str], settings: Settings, attributes: FactAttributes | None = None
) -> Draft | None:
    """None if the app has chosen to drop what it is about. `entry` has the id of its own entry, if it has one."""
    if (handling := settings.handling_of(claim.traits.tags)) == "drop":
        return None
    attributes = attributes or FactAttributes(quote=claim.quote)
    # A note of a rule may replace a fact, and must then end in its time too.
    if not attributes.until and not attributes.by_agent and (not claim.is_a_note or claim.kind == "rule"):
        attributes = replace(attributes, until=claim.until)
    nothing = frozenset[Placeholder]()
    return Draft(
        layer="note" if claim.is_a_note else "fact",
        text=claim.text,
        kind=claim.kind,
        sources=(*entry, *claim.borrows_from),
        keep=(claim.keep if settings.keep_requested else nothing)
        | (claim.contacts if settings.keep_contacts else nothing),
        attributes=attributes,
        traits=claim.traits,
        status="pending" if handling == "ask" else None,
    )


class Arrival(NamedTuple):
    draft: Draft
    origin: Origin


@dataclass(frozen=True)
class Known:
    """What was stored at one moment. It may be used after the cache's lock is gone."""

    subject: Subject
    facts: Sequence[FactHistory] = ()
    notes: Sequence[Statement] = ()
    kept: frozenset[str] = frozenset()  # the ids of the vault's records
    numbers: Mapping[Placeholder, Placeholder] = field(default_factory=dict)  # of a redaction's known values
    last_position: int = 0
    pending: Sequence[Statement] = ()

    @classmethod
    def of(cls, cache: RecordCache, redaction: Redaction | None = None) -> Self:
        values = redaction.values.items() if redaction else ()
        numbers = {each: cache.values.placeholders.exactly(each.type, value) or each for each, value in values}
        facts = live_facts(cache, lambda record: record.header.status != "pending")
        kept = frozenset(record.id for record in cache.values.vault.values())
        stated = (*cache.index(FactIndex).statements.values(), *cache.index(NoteIndex).notes.values())
        pending = [each for each in stated if each.record.header.status == "pending" and cache.is_live(each.record)]
        return cls(cache.subject, facts, live_notes(cache), kept, numbers, cache.last_position, pending)

    def as_statement(self, arrival: Arrival, number: int) -> Statement:
        draft, origin = arrival
        header = Header(
            id=draft.id,
            layer=draft.layer,
            at=origin.at,
            position=draft.position or self.last_position + 1 + number,
            blob="",
            thread=origin.thread and self.subject.thread_mark(origin.thread),
            sources=draft.sources,
            status=draft.status,
        )
        text = draft.text.renumber(self.numbers)
        content = Content(text=text, kind=draft.kind, scope=origin.scope, attributes=draft.attributes)
        return Statement.of(Record(header, content, draft.traits))


class Arrivals:
    """With `unsettled`, it is consolidation: those are judged too, and everything gets its place for good."""

    def __init__(
        self,
        known: Known,
        arrivals: Iterable[Arrival],
        settings: Settings,
        judge: Judge,
        unsettled: Sequence[Statement] | None = None,
        most_verdicts: float = _VERDICTS_IN_A_TURN,
    ) -> None:
        self._known, self._settings, self._arrivals = known, settings, list(arrivals)
        self._unsettled = unsettled
        facts, notes = known.facts, known.notes
        if unsettled is not None:
            settled = (FactHistory(fact.id, [each for each in fact.statements if each.is_settled]) for fact in facts)
            facts, notes = [fact for fact in settled if fact.statements], [each for each in notes if each.is_settled]
        self.placing = Placing(facts, [*notes, *known.pending], judge)
        new = (known.as_statement(each, n) for n, each in enumerate(self._arrivals) if not each.draft.restates)
        for each in sorted([*(unsettled or ()), *new], key=lambda each: each.record.order):
            is_judged = unsettled is not None or self.placing.verdicts < most_verdicts
            self.placing.place(each, is_judged=is_judged and bool(each.traits.meaning))

    def write(self, transaction: Transaction, redaction: Redaction | None, entries: Iterable[str] = ()) -> list[Record]:
        """`entries` are those that the same transaction writes. A draft whose source has gone is left out."""
        cache, placing, standing = transaction.cache, self.placing, set(entries)
        drafts = [
            (placed, origin)
            for draft, origin in self._arrivals
            if all(each in standing or self._stands(cache, each) for each in draft.sources)
            if (placed := self._placed(draft, origin))
        ]
        there = {draft.id for draft, _ in drafts} | cache.records.keys()
        links = {earlier: [each for each in later if each in there] for earlier, later in placing.links.items()}
        written = [
            record
            for draft, origin in drafts
            for record in transaction.gate.admit(
                [replace(draft, updated_by=(*links.get(draft.id, ()),))], redaction, origin
            )
        ]
        places = {each.id: (each.id, each.id) for each in self._unsettled or ()} | placing.places
        for id_ in places.keys() & cache.records.keys():
            transaction.update_headers([id_], restates=places[id_][0], agrees=places[id_][1])
        for record in filter(None, map(cache.records.get, placing.retiring)):
            transaction.set_traits(record, replace(Statement.of(record).traits, retires=True))
        for earlier, later in links.items():
            transaction.link(earlier, later)
            if earlier in cache.records and placing.replaced_by.get(earlier) in later:
                transaction.update_headers([earlier], replaced_by=placing.replaced_by[earlier])
        return written

    def _stands(self, cache: RecordCache, source: str) -> bool:
        """Not if it was cut or forgotten after its words were read."""
        return source in cache.records and cache.forgotten.get(source, 0) <= self._known.subject.version

    def _placed(self, draft: Draft, origin: Origin) -> Draft | None:
        placing, changed = self.placing, self.placing.successors.get(draft.id, [])
        own = (draft.id, draft.id) if self._unsettled is not None and draft.status != "pending" else (None, None)
        fact, version = placing.places.get(draft.id, own if not draft.restates else (draft.restates, draft.agrees))
        if draft.id in placing.dropped:
            return None
        if draft.layer == "note" and draft.id in placing.places:
            draft = replace(draft, layer="fact", kind=changed[0].record.content.kind if changed else draft.kind)
        if draft.id in placing.places and changed and changed[0].until and not changed[0].is_temporary:
            draft = _as_a_moved_event(draft, changed[0], origin)
        if draft.layer == "note" and self._settings.notes is False and all(each.is_a_note for each in changed):
            return None  # with notes off, only what may change a fact is kept
        if draft.traits and draft.id in placing.retiring:
            draft = replace(draft, traits=replace(draft.traits, retires=True))
        return replace(draft, restates=fact, agrees=version, keep=draft.keep | self._inherited(draft))

    def _inherited(self, draft: Draft) -> frozenset[Placeholder]:
        """A request to keep an address holds for the address that takes its place."""
        if draft.traits and draft.traits.keeps_no_values:
            return frozenset()
        is_a_change = bool(draft.traits and draft.traits.tells_of_a_change and not draft.traits.is_of_another)
        changed = self.placing.successors.get(draft.id, []) if draft.id in self.placing.places or is_a_change else []
        versions = {each.version for each in changed}
        statements = (each for fact in self._known.facts for each in fact.statements if each.version in versions)
        kept = (each.record for each in statements if not self._known.kept.isdisjoint(each.record.header.uses))
        types = {each.type for record in kept for each in record.content.text.placeholders} - {"PERSON"}
        return frozenset(each for each in draft.text.placeholders if each.type in types)


def _as_a_moved_event(draft: Draft, earlier: Statement, origin: Origin) -> Draft:
    """It ends with its own day, or with the earlier one if it names none."""
    days = draft.traits and draft.traits.days
    end = datetime.fromisoformat(days[1]).replace(tzinfo=origin.at.tzinfo) + timedelta(1) if days else earlier.until
    return replace(draft, kind="event", attributes=replace(draft.attributes, until=draft.attributes.until or end))
