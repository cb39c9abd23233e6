"""Many statements, one fact: a pure fold over what the reader and the judge have stored.

Each statement is a record with one source, so forgetting an entry leaves exactly what the others support.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, reduce
from itertools import groupby, pairwise, takewhile
from typing import Self

from memveil._results import Fact
from memveil._text.tokens import tokens
from memveil._text.words import fingerprints_in
from memveil._understanding.protocols import BINDING, KINDS
from memveil_redaction import Redacted
from memveil_retention._interface.records import Record, Traits

# A temporary rule becomes a lasting one when it is given for this many spans of time, or on this many days.
_SPANS_TO_LAST = 3
_DAYS_TO_LAST = 5


@dataclass(frozen=True, eq=False)
class Statement:
    """Statements of one `version` say the same. Of a fact's versions, the last one stated holds."""

    record: Record
    traits: Traits
    version: str

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record, record.traits or Traits(topic=record.id), record.header.agrees or record.id)

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.content.text.text

    @property
    def until(self) -> datetime | None:
        return self.record.content.attributes.until

    @property
    def retires(self) -> bool:
        return self.traits.retires or self.record.content.attributes.retires

    @property
    def is_settled(self) -> bool:
        """Whether consolidation has placed it."""
        return self.record.header.restates is not None

    @property
    def is_stored(self) -> bool:
        """If it is, consolidation must place it, or would find it waiting for ever."""
        return bool(self.record.header.blob)

    @property
    def voice(self) -> tuple[str | None, bool]:
        """Statements merge only within a scope, and the agent's never with the user's."""
        return self.record.content.scope, self.record.content.attributes.by_agent

    @property
    def topic(self) -> Hashable:
        return self.voice, self.traits.topic

    @property
    def says(self) -> Hashable:
        return self.traits.topic, self.traits.is_negated, self.traits.value, self.retires

    def is_repeated_in(self, text: str) -> bool:
        return 2 * len(self.traits.terms & fingerprints_in(text[:2000])) > len(self.traits.terms)

    def replaces(self, earlier: "Statement") -> bool:
        """Any later statement does, but "don't call me Sam" leaves "call me Alex" standing."""
        new, old = self.traits, earlier.traits
        rules_out_a_value = new.slot is not None and new.topic == old.topic and new.is_negated > old.is_negated
        return not (rules_out_a_value and new.value not in ("", old.value))


@dataclass(frozen=True, eq=False)
class FactHistory:
    """One fact's statements, oldest first."""

    id: str
    statements: Sequence[Statement]

    def at(self, moment: datetime) -> "FactHistory | None":
        """The fact as it held at a moment, if it did: without the temporary rules that had ended."""
        lasting = {each.version for each in self.statements if each.until and self._is_promoted(each.version)}
        held = [each for each in self.statements if not each.until or each.until > moment or each.version in lasting]
        if not held:
            return None
        fact = self if len(held) == len(self.statements) else FactHistory(self.id, held)
        # A retraction that ends no whole fact is shown: it may end a part of one, or one in other words.
        is_retired = fact.holds.retires and len(fact.standing) < len(held)
        return None if is_retired else fact

    @cached_property
    def holds(self) -> Statement:
        return reduce(lambda earlier, later: later if later.replaces(earlier) else earlier, self.statements)

    @cached_property
    def standing(self) -> list[Statement]:
        """The statements that agree with the one that holds."""
        return [each for each in self.statements if each.version == self.holds.version]

    @cached_property
    def first(self) -> Statement:
        """The statement since which it has held without a break."""
        last = self.statements.index(self.holds)
        return [*takewhile(lambda each: each.version == self.holds.version, self.statements[last::-1])][-1]

    @cached_property
    def wording(self) -> Statement:
        """The one of those that is shown: the gravest, then one that reads alone, then the fullest, then the first."""

        def merit(each: Statement) -> tuple[object, ...]:
            traits = each.traits
            is_plain = not traits.former_terms and not traits.tells_of_a_change
            return traits.is_safety, not each.until, is_plain, len(traits.terms), traits.has_a_reason

        return max(self.standing, key=merit)

    @cached_property
    def text(self) -> Redacted:
        """A rule that has become a lasting one loses its "this week"."""
        text = self.wording.record.content.text
        if self.wording.until and not self.until and (limit := self.wording.traits.time_limit):
            before, after = text.slice(0, limit[0]), text.slice(limit[1], len(text.text))
            return text.without(text.slice(*limit)) if before.parts and after.parts else before + after
        return text

    @cached_property
    def tokens(self) -> int:
        return tokens(self.text.text)

    @cached_property
    def kind(self) -> str:
        return min((each.record.content.kind for each in self.standing), key=KINDS.index)

    @cached_property
    def until(self) -> datetime | None:
        ends = [each.until for each in self.standing if each.until]
        return max(ends) if len(ends) == len(self.standing) and not self._is_promoted(self.holds.version) else None

    @cached_property
    def is_pinned(self) -> bool:
        return any(each.record.header.status == "pinned" for each in self.statements)

    @property
    def is_core(self) -> bool:
        """Whether it never gives way."""
        return self.is_pinned or (self.wording.traits.is_safety and not self.holds.retires)

    @property
    def is_binding(self) -> bool:
        return self.kind in BINDING and not self.holds.voice[1]

    @property
    def is_demoted(self) -> bool:
        return self.holds.record.header.status == "demoted" and not self.is_core

    @cached_property
    def fact(self) -> Fact:
        standing = [each.record for each in self.standing]
        return Fact(
            id=self.id,
            text=self.text.text,
            kind=self.kind,
            sources=tuple(dict.fromkeys(source for record in standing for source in record.header.sources)),
            since=self.first.record.header.at,
            at=max(record.header.renewed or record.header.at for record in standing),
            until=self.until,
            confirmations=len(standing),
            by="agent" if self.holds.voice[1] else "user",
            sensitive=self.wording.traits.tags,
            pinned=self.is_pinned,
            resident=not self.is_demoted,
        )

    def history(self) -> list[Fact]:
        """Each version in turn, oldest first. An old one's `until` is when it was replaced."""
        runs = [FactHistory(self.id, list(run)).fact for _, run in groupby(self.statements, lambda each: each.version)]
        ended = [replace(old, until=min(old.until or new.since, new.since)) for old, new in pairwise(runs)]
        return [*ended, *runs[-1:]]

    def _is_promoted(self, version: str) -> bool:
        if version not in self._promoted:
            given = [each for each in self.statements if each.version == version and not each.voice[1]]
            spans = {each.until.date() for each in given if each.until}
            days = {each.record.header.at.date() for each in given}
            self._promoted[version] = len(spans) >= _SPANS_TO_LAST or len(days) >= _DAYS_TO_LAST
        return self._promoted[version]

    @cached_property
    def _promoted(self) -> dict[str, bool]:
        return {}


def merge(statements: Iterable[Statement]) -> list[FactHistory]:
    """Group statements as consolidation placed them, and those that it has not yet seen by their topic."""
    facts: dict[str, list[Statement]] = {}
    by_topic: dict[Hashable, str] = {}
    versions: dict[Hashable, str] = {}
    for each in sorted(statements, key=lambda each: (not each.is_settled, each.record.header.position, each.id)):
        fact = each.record.header.restates or by_topic.get(each.topic, each.id)
        if not (each.is_settled and each.record.header.status == "pending"):  # a team's proposal stands alone
            by_topic.setdefault(each.topic, fact)
        version = versions.setdefault((fact, each.says), each.version)
        facts.setdefault(fact, []).append(
            each if each.is_settled or version == each.version else replace(each, version=version)
        )
    return [FactHistory(id_, sorted(group, key=lambda each: each.record.order)) for id_, group in facts.items()]
