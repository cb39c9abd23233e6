"""Which facts every turn pays for. Pure decisions."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from memveil._records.facts.history import FactHistory

MOST_FACTS = 60
_SHARE_OF_BUDGET = 0.7
TOKENS_A_LINE = 10  # its bullet and date
_BY_KIND = {"constraint": 4, "rule": 3.5, "procedure": 2.5, "business": 2.5, "preference": 2, "personal": 2}
_AGE_FOR_A_POINT = timedelta(days=180)


def by_importance(facts: Sequence[FactHistory], now: datetime) -> list[FactHistory]:
    """The most important first, and the newer of two equals."""
    holders = Counter(term for fact in facts for term in fact.wording.terms)

    def importance(fact: FactHistory) -> tuple[float, int]:
        terms = fact.wording.terms
        uniqueness = sum(1 / holders[term] for term in terms) / max(len(terms), 1)
        used = sum(each.record.header.used for each in fact.statements)
        age = (now.date() - fact.fact.at.date()) / _AGE_FOR_A_POINT
        earned = math.log(len(fact.standing)) + math.log1p(used) / 2
        return _BY_KIND.get(fact.kind, 1.5) + bool(
            fact.until
        ) + earned + uniqueness / 2 - age, fact.holds.record.header.position

    return sorted(facts, key=importance, reverse=True)


def giving_way(
    facts: Sequence[FactHistory], now: datetime, budget: int, may_go: Callable[[FactHistory], bool] = lambda _: True
) -> set[str]:
    """The ids of the facts that must go for the rest to be within the cap and their share of the budget."""
    count, excess = len(facts), sum(map(_cost, facts)) - budget * _SHARE_OF_BUDGET
    gone: set[str] = set()
    for fact in reversed(by_importance(facts, now)) if count > MOST_FACTS or excess > 0 else ():
        if (count - len(gone) > MOST_FACTS or excess > 0) and not fact.is_core and may_go(fact):
            gone.add(fact.id)
            excess -= _cost(fact)
    return gone


def _cost(fact: FactHistory) -> int:
    return fact.tokens + TOKENS_A_LINE
