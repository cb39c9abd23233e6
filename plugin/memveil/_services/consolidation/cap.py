"""Demotes the facts that there is no room for, and brings back those that have earned it."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from memveil._recall.query import by_keyword
from memveil._recall.search import search
from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import current_facts
from memveil._records.facts.resident import giving_way
from memveil._settings import Settings
from memveil._text.terms import terms_of
from memveil._text.words import is_light
from memveil_retention._interface.records import Record
from memveil_retention._interface.store import Transaction

_MUST_RANK_WITHIN = 5


def apply_cap(transaction: Transaction, settings: Settings) -> int:
    """Return how many were demoted."""
    cache, scope = transaction.cache, settings.scope

    def can_be_recalled(fact: FactHistory) -> bool:
        if fact.holds.voice.scope != scope:  # a shared fact is not demoted by one agent's budget
            return False
        matches = search(cache, by_keyword(fact.text), scope, layers=["fact"])
        return fact.is_demoted or any(match.fact is fact for match in islice(matches, _MUST_RANK_WITHIN))

    facts = current_facts(cache, scope)
    gone = giving_way(facts, cache.now, settings.budget, can_be_recalled)
    demoted = [fact.holds.id for fact in facts if fact.id in gone and not fact.is_demoted]
    transaction.update_headers(demoted, status="demoted")
    ours = (fact for fact in facts if fact.holds.voice.scope == scope)
    transaction.update_headers([fact.holds.id for fact in ours if fact.is_demoted and fact.id not in gone], status=None)
    return len(demoted)


def count_uses(transaction: Transaction, entries: Sequence[Record]) -> None:
    """A reply uses a statement that was in its prompt when it has half of its words."""
    records, uses, terms = transaction.cache.records, Counter[str](), {}
    for reply in (entry for entry in entries if entry.content.kind == "assistant" and entry.content.saw):
        said = set(terms_of(reply.content.text.slice(0, 2000)))
        for statement in (r for id_ in reply.content.saw if (r := records.get(id_)) and r.header.layer == "fact"):
            if statement.id not in terms:
                terms[statement.id] = {term for term in terms_of(statement.content.text) if not is_light(term)}
            uses[statement.id] += 2 * len(terms[statement.id] & said) >= len(terms[statement.id]) > 0
    for id_, count in (+uses).items():
        transaction.update_headers([id_], used=records[id_].header.used + count)
