"""Finds the entries and facts that match a query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memveil.facts.merge import Merged
from memveil.recall.lexical import KeywordIndex
from memveil.recall.mentions import names_in, other_values_in
from memveil.recall.terms import terms_in
from memveil.results import Hit
from memveil.settings import Settings
from memveil_retention.record import Record
from memveil_retention.shelf import Shelf

LAYERS = ("journal", "fact")
_LONGEST_QUERY = 2000  # characters from each end


@dataclass(frozen=True)
class Match:
    record: Record
    fact: Merged | None

    def hit(self) -> Hit:
        if self.fact:
            fact = self.fact.fact()
            return Hit(id=fact.id, text=fact.text, layer="fact", sources=fact.sources, at=fact.at)
        id_, at = self.record.id, self.record.header.at
        return Hit(id=id_, text=self.record.content.text.text, layer="journal", sources=(id_,), at=at)


def query_terms(query: str, shelf: Shelf, settings: Settings) -> list[str]:
    """A query's words, and the placeholder of each value that it names."""
    if len(query) > 2 * _LONGEST_QUERY:
        query = f"{query[:_LONGEST_QUERY]}\n{query[-_LONGEST_QUERY:]}"
    named = [*names_in(query, shelf.register)]
    if any(placeholder.type != "PERSON" for placeholder in shelf.placeholders):
        named += other_values_in(query, shelf.register, settings.redactor)
    return [*terms_in(query), *map(str, named)]


def search(terms: Sequence[str], shelf: Shelf, scope: str | None, facts: Sequence[Merged]) -> Iterator[Match]:
    """Entries that the scope reads and any of `facts`, best first. A fact comes once, and an old version never."""
    fact_of = {record.id: fact for fact in facts for record in fact.standing}
    seen = set()
    for id_ in shelf.index(KeywordIndex).search(terms):
        record = shelf.records[id_]
        if (fact := fact_of.get(id_)) and fact.id not in seen:
            seen.add(fact.id)
            yield Match(fact.wording, fact)
        elif record.header.layer == "journal" and shelf.shows(record, scope):
            yield Match(record, None)
