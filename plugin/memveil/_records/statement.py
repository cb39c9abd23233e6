"""One statement of a fact, or one note, with what the reader made of it."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self

from memveil._text.words import bare, terms_with_meaning
from memveil_retention._interface.records import Record, Traits


class Voice(NamedTuple):
    """Statements merge only within a scope, and the agent's never with the user's."""

    scope: str | None
    by_agent: bool


@dataclass(frozen=True, eq=False)
class Statement:
    """Statements of one `version` say the same. Of a fact's versions, the last one stated holds."""

    record: Record
    traits: Traits
    version: str

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record, record.traits or Traits(), record.header.agrees or record.id)

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.content.text.text

    @property
    def words(self) -> str:
        """Its text, less what it has taken in from the turn before."""
        quote = self.record.content.attributes.quote
        return quote.text if quote and self.traits.leans else self.text

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_with_meaning(self.text)

    @property
    def until(self) -> datetime | None:
        return self.record.content.attributes.until

    @property
    def is_temporary(self) -> bool:
        """Whether what it replaces returns at its end. An event that was moved does not."""
        return self.until is not None and self.record.content.kind != "event"

    @property
    def retires(self) -> bool:
        return self.traits.retires or self.record.content.attributes.retires

    @property
    def is_a_note(self) -> bool:
        return self.record.header.layer == "note"

    @property
    def is_settled(self) -> bool:
        """Whether it has its place. Until then consolidation will judge it."""
        return self.record.header.restates is not None

    @property
    def is_stored(self) -> bool:
        return bool(self.record.header.blob)

    @property
    def voice(self) -> Voice:
        return Voice(self.record.content.scope, self.record.content.attributes.by_agent)

    @cached_property
    def says(self) -> Hashable:
        """Equal for a plain repeat, which needs no judge."""
        return bare(self.text), self.traits.days

    def has_ended(self, now: datetime) -> bool:
        """Whether it was for a time only, which is over."""
        return self.is_temporary and self.until is not None and self.until <= now

    def is_repeated_in(self, text: str) -> bool:
        return 2 * len(self.terms & terms_with_meaning(text[:2000])) > len(self.terms)

    def replaces(self, earlier: "Statement") -> bool:
        """Any later statement of its fact does, unless it only rules out some other value."""
        return not (self.traits.rules_out > earlier.traits.rules_out and not self.terms <= earlier.terms)
