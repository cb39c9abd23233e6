"""The one way in for records. `Gate._seal` is the only caller of `Subject.seal`, and takes only the redactor's output.

A record's other fields are ids, digests, times and our own words, and the app's names for its thread, scope and tags.
Checkpoints are no records: their gate is `Thread.seal`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from memveil_redaction._engine import Redaction
from memveil_redaction._placeholder_map import KnownValue
from memveil_redaction._redacted import Placeholder, Redacted
from memveil_retention._keys.cipher import new_id
from memveil_retention._model.record import Content, FactAttributes, Header, Layer, Record, Status, Traits
from memveil_retention._model.subject import Sealed
from memveil_retention._records.cache import RecordCache


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A record that is yet to be written."""

    layer: Literal["journal", "summary", "note", "fact", "item", "document", "card", "change"]
    text: Redacted
    kind: str
    id: str = field(default_factory=new_id)
    mark: str | None = None
    sources: tuple[str, ...] = ()
    saw: tuple[str, ...] = ()
    keep: frozenset[Placeholder] = frozenset()  # values that the user asked us to keep
    exact: frozenset[Placeholder] = frozenset()  # names that must not be taken for someone else's given name
    ttl: timedelta | None = None
    digests: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    attributes: FactAttributes = field(default_factory=FactAttributes)
    traits: Traits | None = None
    updated_by: tuple[str, ...] = ()
    restates: str | None = None
    agrees: str | None = None
    status: Status | None = None
    renewed: datetime | None = None  # when its age counts from, if not from its origin
    position: int | None = None  # its source's, for a statement that is found later


@dataclass(frozen=True)
class Origin:
    """When, where and by which agent some drafts were made."""

    at: datetime
    thread: str | None = field(default=None, repr=False)
    scope: str | None = None
    tags: tuple[str, ...] = field(default=(), repr=False)


class Rescrubbed(NamedTuple):
    """A stored record, and what a later redactor leaves of its text and its quote."""

    record: Record
    text: Redacted
    quote: Redacted | None
    traits: Traits | None


class Gate:
    """Turns drafts into sealed records, with the placeholder and vault records that they need."""

    def __init__(self, cache: RecordCache, counters: Counter[str]) -> None:
        self._numbered: list[KnownValue] = []
        self._cache = cache
        self._counters = counters
        self._placeholders: dict[Placeholder, str] = {}
        self._vault: dict[tuple[Placeholder, str | None], str] = {}
        self.sealed: list[Sealed] = []
        self.admitted = Counter[str]()  # by layer

    def admit(self, drafts: Sequence[Draft], redaction: Redaction | None, origin: Origin) -> list[Record]:
        """Seal drafts whose texts are parts of the redaction's, or of stored ones. Return a record for each."""
        redaction = redaction or Redaction([], {}, frozenset(), ())
        numbers = self._number(drafts, redaction, origin)
        thread = None if origin.thread is None else self._cache.subject.thread_mark(origin.thread)
        records = []
        for draft in drafts:
            text, quote = draft.text.renumber(numbers), draft.attributes.quote
            asked = (draft.keep | redaction.to_vault) & redaction.values.keys()
            kept = [each for each in draft.text.placeholders if each in asked]
            vault = [self._keep(numbers[each], redaction.values[each], origin) for each in kept]
            vault += self._kept_already(draft, text, origin)
            header = self._header(
                draft.layer,
                origin,
                id=draft.id,
                thread=thread,
                mark=draft.mark,
                ttl=draft.ttl,
                renewed=draft.renewed,
                position=draft.position,
                sources=draft.sources,
                updated_by=draft.updated_by,
                restates=draft.restates,
                agrees=draft.agrees,
                status=draft.status,
                uses=tuple(dict.fromkeys([*self._records_of(text), *vault])),
            )
            content = Content(
                text=text,
                kind=draft.kind,
                thread=origin.thread,
                scope=origin.scope,
                tags=origin.tags,
                saw=draft.saw,
                digests=draft.digests,
                times=draft.times,
                attributes=replace(draft.attributes, quote=quote and quote.renumber(numbers)),
                missed=redaction.missed,
            )
            records.append(self._seal(header, content, draft.traits))
        self.admitted.update(draft.layer for draft in drafts)
        return records

    def revise(self, record: Record, text: Redacted) -> Record:
        """Seal a record anew, with less text."""
        uses = self._still_used(record, text)
        return self._seal(record.header._replace(blob=new_id(), uses=uses), replace(record.content, text=text))

    def rescrub(self, again: Sequence[Rescrubbed], redaction: Redaction) -> None:
        for record, text, quote, traits in again:
            origin = Origin(record.header.at, scope=record.content.scope)
            numbers = self._number([Draft(layer="journal", text=text, kind="")], redaction, origin)
            vault = [self._keep(numbers[e], redaction.values[e], origin) for e in numbers.keys() & redaction.to_vault]
            text, quote = text.renumber(numbers), quote and quote.renumber(numbers)
            uses = tuple(dict.fromkeys([*self._still_used(record, text), *self._records_of(text), *vault]))
            attributes = replace(record.content.attributes, quote=quote)
            content = replace(record.content, text=text, attributes=attributes, missed=redaction.missed)
            self._seal(record.header._replace(blob=new_id(), uses=uses), content, traits)

    def undo(self) -> None:
        """Take back the numbers that it gave out, when nothing was committed."""
        for known in self._numbered:
            self._cache.values.placeholders.remove(known)

    def _seal(self, header: Header, content: Content, traits: Traits | None = None) -> Record:
        if {type(content.text), type(content.attributes.quote or content.text)} != {Redacted}:
            raise TypeError("Only the redactor's output can be stored.")
        self.sealed.append(self._cache.subject.seal(header, content, traits))
        return Record(header, content, traits)

    def _number(self, drafts: Sequence[Draft], redaction: Redaction, origin: Origin) -> dict[Placeholder, Placeholder]:
        present = [each for draft in drafts for each in draft.text.placeholders]
        values = {each: redaction.values[each] for each in present if each in redaction.values}
        asked = {each for draft in drafts for each in draft.keep | draft.exact}
        numbers, new = self._cache.values.placeholders.assign(values, self._counters, exact=asked)
        self._numbered += new
        for known in new:
            content = Content(text=_alone(known.placeholder), digests=(known.whole, *known.parts))
            self._placeholders[known.placeholder] = self._seal(self._header("placeholder", origin), content).id
        return numbers

    def _keep(self, placeholder: Placeholder, value: str, origin: Origin) -> str:
        place = placeholder, origin.scope
        if (held := self._cache.values.vault.get(place)) and not held.header.hidden:
            return held.id
        if place not in self._vault:
            header = self._header("vault", origin, sources=tuple(self._records_of(_alone(placeholder))))
            self._vault[place] = self._seal(
                header, Content(text=_alone(placeholder), scope=origin.scope, value=value)
            ).id
        return self._vault[place]

    def _kept_already(self, draft: Draft, text: Redacted, origin: Origin) -> list[str]:
        """An edited or confirmed fact goes on needing the values that were kept for it."""
        held = (
            (self._cache.values.vault.get((each, origin.scope)) for each in text.placeholders) if draft.restates else ()
        )
        return [record.id for record in held if record and self._cache.is_live(record)]

    def _still_used(self, record: Record, text: Redacted) -> tuple[str, ...]:
        left = (self._cache.records.get(id_) for id_ in record.header.uses)
        return tuple(used.id for used in left if used and used.content.placeholder in text.placeholders)

    def _records_of(self, text: Redacted) -> list[str]:
        ids = (self._placeholders.get(each) or self._cache.values.record_ids.get(each) for each in text.placeholders)
        return [id_ for id_ in ids if id_]

    def _header(self, layer: Layer, origin: Origin, position: int | None = None, **lineage: Any) -> Header:
        # The newest records may have been deleted, and consolidation has read as far as they were.
        position = position or max(self._cache.last_position, self._counters["read"]) + len(self.sealed) + 1
        return Header(**{"id": new_id(), **lineage}, layer=layer, at=origin.at, position=position, blob=new_id())


def _alone(placeholder: Placeholder) -> Redacted:
    return Redacted._of([placeholder])
