"""Decides which fact, and which version of it, each new statement belongs to. Pure, given a similarity."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from memveil._facts.compare import Relation, relate
from memveil._facts.likeness import Similarity
from memveil._facts.merge import FactHistory, Statement

_CANDIDATES = 6  # facts that a statement is compared with
_NEAR = 0.25  # the similarity without which a model is not believed that a statement is about a fact
_WORDINGS = 8  # of each fact


@dataclass
class Settlement:
    """`places` gives statements their fact and version. It also holds old ones, whose fact has joined another."""

    places: dict[str, tuple[str, str]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)


def settle(
    facts: Iterable[FactHistory],
    new: Sequence[Statement],
    similarity: Similarity,
    aims: Mapping[str, tuple[str, Relation]],
) -> Settlement:
    """`facts` hold the settled statements. `aims` gives the fact that a model says a statement is about."""
    settler = _Settler(facts, similarity)
    for statement in sorted(new, key=lambda each: each.record.order):
        settler.place(statement, aims.get(statement.id))
    return settler.settlement


class _Settler:
    def __init__(self, facts: Iterable[FactHistory], similarity: Similarity) -> None:
        self.settlement = Settlement()
        self._similarity = similarity
        self._facts: dict[str, FactHistory] = {}
        self._by_topic: dict[Hashable, str] = {}
        self._wordings: dict[str, list[Statement]] = {}
        self._vectors: dict[str, np.ndarray] = {}
        self._fact_of: dict[str, str] = {}
        for fact in facts:
            self._file(fact)

    def place(self, new: Statement, aim: tuple[str, Relation] | None) -> None:
        exact = self._facts.get(self._fact_of.get(self._by_topic.get(new.topic, ""), ""))
        if (
            exact
            and not aim
            and [(each.text, each.until) for each in exact.statements[-2:]] == [(new.text, new.until)] * 2
        ):
            self.settlement.places[new.id] = exact.id, exact.holds.version  # a plain repeat changes nothing else
            self.settlement.counts["merged"] += 1
            return None
        verdicts = [(fact, *self._verdict(new, fact)) for fact in self._candidates(new, exact)]
        aimed = self._facts.get(self._fact_of.get(aim[0], "")) if aim else None
        is_near = aimed and (
            new.reading.terms & aimed.wording.reading.terms or self._similarity(new.text, aimed.wording.text) >= _NEAR
        )
        if aim and aimed and is_near and _may_follow(aim[1], self._verdict(new, aimed)[0], new, aimed):
            verdicts = [(aimed, aim[1], aimed.holds.version if aim[1] is Relation.SAME else new.id)]
        related = [each for each in verdicts if each[1] in (Relation.SAME, Relation.REPLACES)]
        if not related and new.record.content.attributes.retires and not new.is_stored:
            self.settlement.counts["dropped"] += 1
            return None
        if not related:
            self.settlement.counts["added"] += 1
            return self._join(FactHistory(new.id, []), [new], new.id)
        # What it confirms comes before what it seems to replace, unless it says that something has changed.
        related.sort(key=lambda each: (each[1] is Relation.SAME) == new.reading.changes)
        fact, _, version = related[0]
        self.settlement.counts["merged" if version == fact.holds.version else "replaced"] += 1
        self._join(fact, [new], version)
        for other, relation, its_version in related[1:]:
            if other.id != fact.id and other.id in self._facts:
                self._bridge(self._facts[fact.id], other, version, its_version if relation is Relation.SAME else None)
        return None

    def _candidates(self, new: Statement, exact: FactHistory | None) -> list[FactHistory]:
        vector, terms = self._similarity.vector(new.text), new.reading.terms | new.reading.former

        def nearness(fact: FactHistory) -> float:
            if fact.id not in self._vectors:
                self._vectors[fact.id] = self._similarity.vectors([each.text for each in self._wordings[fact.id]])
            return float((self._vectors[fact.id] @ vector).max()) + 0.1 * len(terms & fact.holds.reading.terms)

        others = (fact for fact in self._facts.values() if fact.holds.voice == new.voice and fact is not exact)
        return [*filter(None, [exact]), *sorted(others, key=nearness, reverse=True)[:_CANDIDATES]]

    def _verdict(self, new: Statement, fact: FactHistory) -> tuple[Relation, str]:
        """How it stands to the fact, and the version that it would be of."""
        relations = [(old, relate(new, old, self._similarity)) for old in self._wordings[fact.id]]
        now = {relation for old, relation in relations if old.version == fact.holds.version}
        exact = next((old for old in reversed(fact.statements) if old.says == new.says), None)
        if exact:
            return Relation.SAME, exact.version
        shown = next(relation for old, relation in relations if old is fact.wording)
        if (
            Relation.SAME in now
            and shown is not Relation.RIVAL
            and not (Relation.REPLACES in now and new.reading.changes)
        ):
            return Relation.SAME, fact.holds.version
        earlier = next((old for old, r in relations if r is Relation.SAME and old.version != fact.holds.version), None)
        if (Relation.REPLACES in now and (shown is not Relation.RIVAL or new.reading.changes)) or any(
            old.topic == new.topic for old in fact.statements
        ):
            return Relation.REPLACES, earlier.version if earlier else new.id
        if earlier and Relation.RIVAL in now:
            return Relation.REPLACES, earlier.version
        return Relation.RIVAL if Relation.RIVAL in now else Relation.UNRELATED, new.id

    def _bridge(self, fact: FactHistory, other: FactHistory, version: str, same: str | None) -> None:
        """One statement has shown two facts to be one."""
        if (
            same
            and relate(other.wording, fact.wording, self._similarity) is Relation.RIVAL
            and same == other.holds.version
        ):
            return
        # Otherwise it must be a twin of a version that is now old, and not a fact of its own that is merely alike.
        old = {term for each in fact.statements if each.version != version for term in each.reading.terms}
        is_a_twin = not old.isdisjoint(other.holds.reading.terms - fact.holds.reading.terms)
        if not same and not (is_a_twin or fact.holds.reading.former):
            return
        del self._facts[other.id]
        self.settlement.counts["merged"] += 1
        for each in other.statements:
            self._join(self._facts[fact.id], [each], version if each.version == same else each.version)

    def _join(self, fact: FactHistory, statements: Sequence[Statement], version: str) -> None:
        self.settlement.places |= {each.id: (fact.id, version) for each in statements}
        joined = [*fact.statements, *(replace(each, version=version) for each in statements)]
        self._file(FactHistory(fact.id, sorted(joined, key=lambda each: each.record.order)))

    def _file(self, fact: FactHistory) -> None:
        self._facts[fact.id] = fact
        self._fact_of |= dict.fromkeys([fact.id, *(each.id for each in fact.statements)], fact.id)
        self._by_topic |= {each.topic: each.id for each in fact.statements}
        newest = {each.text: each for each in reversed([*fact.statements, *fact.standing])}
        self._wordings[fact.id] = [fact.wording, *(e for e in newest.values() if e.text != fact.wording.text)][
            :_WORDINGS
        ]
        self._vectors.pop(fact.id, None)


def _may_follow(said: Relation, found: Relation, new: Statement, fact: FactHistory) -> bool:
    """A model's word is taken, unless the statements' own words show that it would lose a fact."""
    if fact.holds.voice != new.voice:
        return False
    if said is Relation.SAME:
        return found not in (Relation.RIVAL, Relation.REPLACES)
    return found is not Relation.SAME and (found is Relation.REPLACES or not fact.is_core)
