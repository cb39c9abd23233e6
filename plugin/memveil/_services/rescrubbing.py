"""Applies the present redactor to all that is stored, a user or a team at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from operator import add
from typing import TYPE_CHECKING

from memveil._progress import progress
from memveil._recall.vectors import fill
from memveil._records.documents import PASSAGE
from memveil._services.checkpoints import Checkpoints
from memveil._services.statements import claim_for
from memveil._services.strengths import note_strengths, strengths_of
from memveil._settings import Settings
from memveil_redaction import DetectorError, Redacted
from memveil_redaction._interface.redacting import MODELS, Placeholder, Redaction
from memveil_retention._interface.operations import read_mark, set_mark
from memveil_retention._interface.records import Erased, OnHold, Overtaken, Record, RecordCache, Rescrubbed, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

ON_HOLD, OUT_OF_REACH = "users on hold", "threads out of reach"
_MARK = "rescrub"  # how far a run has come, with its counts

_Part = tuple[Redacted, tuple[type, ...]]  # with the detectors that need not read it


@dataclass(frozen=True, repr=False)
class Rescrub:
    store: Store
    settings: Settings
    checkpoints: Checkpoints
    is_a_dry_run: bool

    def run(self) -> dict[str, int]:
        """A run that was cut short is taken up where it stopped, if the redactor is the same."""
        store, strengths = self.store, strengths_of(self.store, self.settings.redactor)
        earlier = None if self.is_a_dry_run else read_mark(store.keys, _MARK)
        after, counted = earlier[1:] if earlier and earlier[0] == strengths else ("", {})
        counts = Counter[str](counted)
        with progress("Users", store.count_subjects(after)) as advance:
            for subject in store.subjects(after):
                counts += self._one(subject.id)
                if not self.is_a_dry_run:
                    set_mark(store.keys, _MARK, [strengths, subject.id, counts])
                store.caches.drop(subject.id)
                advance(1)
        if not self.is_a_dry_run:
            if not counts[ON_HOLD] and not counts[OUT_OF_REACH]:
                note_strengths(store, strengths, are_everywhere=True)
            set_mark(store.keys, _MARK, None)
        store.audit.log("rescrub dry run" if self.is_a_dry_run else "rescrub finished", None, counts)
        return dict(counts)

    def _one(self, id_: str) -> Counter[str]:
        while subject := self.store.get(id_):
            if subject.on_hold:
                return Counter([ON_HOLD])
            with suppress(Erased, OnHold, Overtaken):
                counts = self._records(subject)
                counts += self.checkpoints.rescrub(subject, dry_run=self.is_a_dry_run)
                return counts + Counter({OUT_OF_REACH: len(self.checkpoints.out_of_reach(subject))})
        return Counter()

    def _records(self, subject: Subject) -> Counter[str]:
        """All of a subject's texts are read together, so that a value goes from each that has it."""
        with self.store.read(subject) as cache:
            cache.open_all()
            records = [each for each in cache.records.values() if each.header.layer not in ("placeholder", "vault")]
            parts, known, kept = [_parts(each, cache) for each in records], cache.values.placeholders, _kept(cache)
        actions, redactor = self.settings.redactor.finder.actions, self.settings.redactor
        destroyed = {each for each, value in kept.items() if actions.get(each.type) == "destroy"}
        destroyed.update(
            e for e, v in kept.items() if any(actions[s.type] == "destroy" for s in redactor.find_without_models(v))
        )
        redaction = redactor.redact_again([part for each in parts for part in each], [known], destroyed)
        if redaction.missed:
            raise DetectorError(f"The detector {redaction.missed[0]} is down. Start it, and run this again.")
        again = [*self._changed(records, parts, redaction)]
        if again and not self.is_a_dry_run:
            self._write(subject, again, redaction)
        new = (_types(each.text) - _types(each.record.content.text, but=destroyed) for each in again)
        return sum(new, Counter[str]())

    def _changed(
        self, records: Sequence[Record], parts: Sequence[Sequence[_Part]], redaction: Redaction
    ) -> Iterator[Rescrubbed]:
        texts = iter(redaction.texts)
        for record, own in zip(records, parts, strict=True):
            new, old = [*islice(texts, len(own))], [text for text, _ in own]
            if [each.text for each in new] != [each.text for each in old] or record.content.missed:
                quote = new.pop() if record.content.attributes.quote else None
                text, traits = reduce(add, new), record.traits
                if traits and traits.meaning and not self.is_a_dry_run:  # a vector of the old words
                    traits = replace(traits, meaning=claim_for(text, record.header.at, self.settings).traits.meaning)
                yield Rescrubbed(record, text, quote, traits)

    def _write(self, subject: Subject, again: Sequence[Rescrubbed], redaction: Redaction) -> None:
        with self.store.transaction(subject, "rescrub") as transaction:
            now = [transaction.cache.records.get(each.record.id) for each in again]
            if any(not new or new.header != old.record.header for new, old in zip(now, again, strict=True)):
                raise Overtaken
            transaction.rescrub(again, redaction)
        self.store.purger.run(subject.id)
        if self.settings.embedding:
            fill(self.settings.embedding, self.store, subject)


def _parts(record: Record, cache: RecordCache) -> list[_Part]:
    """Its text, cut where its layer needs the structure to stay, and then its quote."""
    text, layer, quote = record.content.text, record.header.layer, record.content.attributes.quote
    # A model reads an entry better than any words that were taken from it.
    is_derived = layer in ("fact", "note", "summary") and any(id_ in cache.records for id_ in record.header.sources)
    without = MODELS if is_derived else ()
    if not (mark := " " if layer == "card" else "\n" if layer == "item" or record.content.kind == PASSAGE else ""):
        return [(each, without) for each in (text, quote) if each]
    at = text.text.index(mark)
    first = (text.slice(0, at), () if layer == "document" else (object,) if layer == "card" else MODELS)
    return [first, (text.slice(at, at + 1), (object,)), (text.slice(at + 1, len(text.text)), ())]


def _kept(cache: RecordCache) -> dict[Placeholder, str]:
    """Each placeholder, with its value if the vault has it."""
    vault = (each.content for each in cache.records.values() if each.header.layer == "vault")
    return dict.fromkeys(cache.values.record_ids, "") | {each.placeholder: each.value for each in vault}


def _types(text: Redacted, but: set[Placeholder] | None = None) -> Counter[str]:
    return Counter(each.type for each in text.parts if isinstance(each, Placeholder) and each not in (but or ()))
