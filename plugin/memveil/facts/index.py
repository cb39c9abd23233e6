"""A shelf's statements, read as facts."""

from collections import Counter

from memveil.facts.merge import Merged, Statement, merge
from memveil_retention.record import Record
from memveil_retention.shelf import Shelf


class FactIndex:
    def __init__(self) -> None:
        self.statements: dict[str, Statement] = {}
        self.quoted: Counter[str] = Counter()  # how many characters of each entry its statements quote
        self._merged: list[Merged] | None = None

    def add(self, record: Record) -> None:
        if record.header.layer == "fact":
            self.statements[record.id] = Statement.of(record)
            self._count(record, 1)

    def remove(self, record: Record) -> None:
        if self.statements.pop(record.id, None):
            self._count(record, -1)

    def _count(self, record: Record, sign: int) -> None:
        self._merged = None
        for source in record.header.sources:
            self.quoted[source] += sign * len(record.content.text.text)

    @property
    def merged(self) -> list[Merged]:
        """Every fact of every scope, with its expired statements too."""
        if self._merged is None:
            self._merged = merge(self.statements.values())
        return self._merged


def live_facts(shelf: Shelf) -> list[Merged]:
    """The facts of every scope, without the statements that have expired."""
    facts = (
        (fact.id, [s for s in fact.statements if shelf.is_live(s.record)]) for fact in shelf.index(FactIndex).merged
    )
    return [Merged(id_, statements) for id_, statements in facts if statements]


def current_facts(shelf: Shelf, scope: str | None) -> list[Merged]:
    """The facts that an agent reads, oldest first. Where its own and an unscoped one meet, the newer holds."""
    readable = (fact for fact in live_facts(shelf) if fact.newest.content.scope in (None, scope))
    by_topic = {fact.statements[-1].topic.about: fact for fact in sorted(readable, key=lambda fact: fact.newest.order)}
    return sorted(by_topic.values(), key=lambda fact: fact.newest.order)
