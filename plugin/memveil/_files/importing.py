"""Writes what is imported through the redactor and the gate."""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from memveil._files.imported import Imported
from memveil._records.facts.index import live_facts
from memveil._records.values import vaulted
from memveil._services.arrivals import draft_of
from memveil._services.reading import arrivals_in
from memveil._services.statements import LONGEST_FACT, claim_for
from memveil._services.tags import checked_tags
from memveil._settings import Settings
from memveil._understanding.protocols import Before, Said
from memveil_redaction import Redacted
from memveil_redaction._interface.redacting import MODELS, Placeholder, RawText, Redaction
from memveil_retention._interface.records import Draft, FactAttributes, Origin, RecordCache, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_BATCH = 50


class Importer:
    """What is imported keeps its date, and its time to live counts from now."""

    def __init__(self, store: Store, settings: Settings, subject: Subject) -> None:
        self.counts = Counter[str]()
        self._store = store
        self._settings = settings
        self._subject = subject
        self._destroying = settings.redactor.acting({"mask": "keep", "vault": "keep"})
        self._salt = secrets.randbelow(10**18)
        self._repeats = Counter[str]()

    def run(self, notes: Sequence[Imported], progress: Callable[[int], object]) -> None:
        # Entries first, so that a fact which one of them states is not added a second time.
        entries = [replace(n, role=n.role or "relayed") for n in notes if n.role or len(n.text) > LONGEST_FACT]
        for group in (entries, [note for note in notes if not note.role and len(note.text) <= LONGEST_FACT]):
            with self._store.read(self._store.get(self._subject.id) or self._subject) as cache:
                there, known = set(_identities(cache)), [cache.values.placeholders]
            for at in range(0, len(group), _BATCH):
                batch = [(note, self._digest(note)) for note in group[at : at + _BATCH]]
                new = [
                    (note, digest)
                    for note, digest in batch
                    if there.isdisjoint([digest, note.as_exported, _as_stored(note)])
                ]
                self.counts["already_there"] += len(batch) - len(new)
                if new:
                    self._write(
                        new, self._settings.redactor.redact_turn([RawText(note.text) for note, _ in new], known)
                    )
                progress(len(batch))

    def _digest(self, note: Imported) -> str:
        """It is sealed with the record, and is made without the values that are destroyed."""
        text = self._destroying.redact_turn([RawText(note.text, without=MODELS)]).texts[0].text
        digest = self._subject.digest_key.digest("import", _as_stored(replace(note, text=text)))
        self._repeats[digest] += bool(note.role)  # one may say "OK" twice
        return f"{digest}{self._repeats[digest]}"

    def _write(self, notes: Sequence[tuple[Imported, str]], redaction: Redaction) -> None:
        values = dict(redaction.values)
        texts = [self._with_new_identities(text, values) for text in redaction.texts]
        now, read = self._store.now(), []
        for (note, digest), text in zip(notes, texts, strict=True):  # before the store is locked
            origin = Origin(
                min(note.at or now, now), note.thread, tags=checked_tags(note.tags, self._settings.redactor)
            )
            drafts = [
                replace(d, renewed=now, keep=d.keep & redaction.values.keys()) for d in self._drafts(note, text, origin)
            ]
            read.append((note, [replace(first, digests=(digest,)) for first in drafts[:1]] + drafts[1:], origin))
        with self._store.transaction(self._subject, "import") as transaction:
            for note, drafts, origin in read:
                transaction.gate.admit(drafts, replace(redaction, values=values), origin)
                kind = "entries" if note.role else "notes" if note.is_in_passing else "facts"
                self.counts[kind if drafts else "dropped"] += 1
            transaction.await_consolidation()

    def _drafts(self, note: Imported, text: Redacted, origin: Origin) -> Iterator[Draft]:
        if note.role:
            yield (entry := Draft(layer="journal", text=text, kind=note.role))
            found = arrivals_in(Said(entry.id, text), Before(), origin, self._settings) if note.role == "user" else ()
            yield from (draft for draft, _ in found if draft.layer == "fact" or self._settings.notes is not False)
        elif not note.is_in_passing or self._settings.notes is not False:
            claim = claim_for(text, origin.at, self._settings)
            claim = replace(claim, kind=note.kind or claim.kind, is_a_note=note.is_in_passing)
            attributes = FactAttributes(by_agent=note.by_agent and not note.is_in_passing, until=note.until)
            yield from filter(None, [draft_of(claim, (), self._settings, attributes)])

    def _with_new_identities(self, text: Redacted, values: dict[Placeholder, str]) -> Redacted:
        """A foreign `[PERSON_1]` gets a number of its own, for a value that nobody can ever say."""
        fresh = {}
        for found in self._settings.redactor.placeholders_in(text.text):
            type_, _, number = found[1:-1].rpartition("_")
            if number.isdigit():
                fresh[Placeholder(type_, int(number))] = provisional = Placeholder(type_, -(10**9) - int(number))
                values[provisional] = f"{self._salt}x{number}"
        return text.refer(fresh).renumber(fresh)


def _as_stored(note: Imported) -> str:
    when = int(note.at.timestamp()) if note.at and note.role else ""
    return f"{note.role or 'fact'} {when} {note.text.strip()}"


def _identities(cache: RecordCache) -> Iterator[str]:
    """Of what was imported before, and of what an export of this very user would hold."""
    cache.open_all()
    for record in filter(cache.is_live, cache.records.values()):
        if record.header.layer in ("journal", "note", "fact"):
            yield from (f"{record.id} {record.content.text.text}", *record.content.digests)
        if record.header.layer == "journal":
            yield _as_stored(Imported("", record.content.text.text, record.content.kind, record.header.at))
        if record.header.layer == "note":
            yield from (
                _as_stored(Imported("", each.text))
                for each in (record.content.text, record.content.attributes.quote)
                if each
            )
    for fact in live_facts(cache):
        yield f"{fact.id} {fact.text.text}"
        restored = fact.text.restore(vaulted(cache, [fact.wording.record], fact.holds.voice.scope))
        texts = (fact.text.text, restored, *(each.text for each in fact.standing))
        yield from (_as_stored(Imported("", text)) for text in texts)
