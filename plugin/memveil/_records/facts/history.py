"""Many statements, one fact: a pure fold over what the reader and the judge have stored.

Each statement is a record with one source, so forgetting an entry leaves exactly what the others support.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, reduce
from itertools import groupby, pairwise, takewhile

from memveil._records.statement import Statement
from memveil._results import Fact
from memveil._text import LANGUAGES
from memveil._text.scripts import normalise_punctuation
from memveil._text.tokens import tokens
from memveil._understanding.protocols import BINDING, KINDS
from memveil_redaction import Redacted

# A temporary rule becomes a lasting one when it is given for this many spans of time, or on this many days.
_SPANS_TO_LAST = 3
_DAYS_TO_LAST = 5


@dataclass(frozen=True, eq=False)
class FactHistory:
    """One fact's statements, oldest first."""

    id: str
    statements: Sequence[Statement]

    def at(self, moment: datetime) -> "FactHistory | None":
        """The fact as it held at a moment, if it did: without the temporary rules that had ended."""
        lasting = {each.version for each in self.statements if each.until and self._is_promoted(each.version)}
        held = [each for each in self.statements if not each.until or each.until > moment or each.version in lasting]
        is_over = self.holds.until and self.holds.until <= moment and not self.holds.is_temporary
        if not held or (is_over and all(each.version != self.holds.version for each in held)):
            return None
        fact = self if len(held) == len(self.statements) else FactHistory(self.id, held)
        return None if fact.is_retired else fact

    @property
    def is_retired(self) -> bool:
        """Whether its last statement ends an earlier version. One that ends nothing is a fact of its own."""
        return self.holds.retires and len(self.standing) < len(self.statements)

    @property
    def is_outdated(self) -> bool:
        """Whether the statement that replaced it has been forgotten, which does not make it true again."""
        return self.holds.record.header.replaced_by == self.holds.id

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
        """The one of those that is shown: a lasting one, of safety, that reads alone, the fullest, the first."""

        def merit(each: Statement) -> tuple[object, ...]:
            traits = each.traits
            reads_alone = traits.is_reworded, not traits.is_in_passing, not traits.tells_of_a_change
            return not each.until, traits.is_safety and not traits.is_in_passing, *reads_alone, traits.fullness

        return max(self.standing, key=merit)

    @cached_property
    def text(self) -> Redacted:
        """A rule that has become a lasting one loses its "this week"."""
        text, temporary = self.wording.record.content.text, LANGUAGES.cue("temporary", "[ ,]*{}[ ,]*")
        if self.wording.until and not self.until and (limit := temporary.search(normalise_punctuation(text.text))):
            before, after = text.slice(0, limit.start()), text.slice(limit.end(), len(text.text))
            return text.without(text.slice(*limit.span())) if before.parts and after.parts else before + after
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
        return self.is_pinned or (any(each.traits.is_safety for each in self.standing) and not self.holds.retires)

    @property
    def is_binding(self) -> bool:
        return self.kind in BINDING and not self.holds.voice.by_agent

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
            confirmations=len({next(iter(record.header.sources), record.id) for record in standing}),
            by="agent" if self.holds.voice.by_agent else "user",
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
            given = [each for each in self.statements if each.version == version and not each.voice.by_agent]
            given = [each for each in given if each.record.content.kind != "event"]
            spans = {each.until.date() for each in given if each.until}
            days = {each.record.header.at.date() for each in given}
            self._promoted[version] = len(spans) >= _SPANS_TO_LAST or len(days) >= _DAYS_TO_LAST
        return self._promoted[version]

    @cached_property
    def _promoted(self) -> dict[str, bool]:
        return {}


def merge(statements: Iterable[Statement]) -> list[FactHistory]:
    """Group statements as the judge placed them. One that has no place yet joins only a fact that it repeats."""
    facts: dict[str, list[Statement]] = {}
    repeated: dict[Hashable, tuple[str, str]] = {}
    for each in sorted(statements, key=lambda each: (not each.is_settled, each.record.header.position, each.id)):
        own = each.record.header.restates or each.id, each.version
        fact, version = own if each.is_settled else repeated.get((each.voice, each.says), own)
        if not (each.is_settled and each.record.header.status == "pending"):  # a team's proposal stands alone
            repeated.setdefault((each.voice, each.says), (fact, version))
        facts.setdefault(fact, []).append(each if version == each.version else replace(each, version=version))
    return [FactHistory(id_, sorted(group, key=lambda each: each.record.order)) for id_, group in facts.items()]
