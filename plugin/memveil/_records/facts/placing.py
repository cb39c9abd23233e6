"""Turns the judge's verdicts into the fact, and the version of it, that each new statement belongs to."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from memveil._records.facts.history import FactHistory, Statement
from memveil._understanding.protocols import Judge, KnownFact, Relation


class Placing:
    """`places` gives statements their fact and version. It also holds old ones, whose fact has joined another."""

    def __init__(self, facts: Iterable[FactHistory], judge: Judge) -> None:
        self.places: dict[str, tuple[str, str]] = {}
        self.counts = Counter[str]()
        self._judge = judge
        self._facts = {fact.id: fact for fact in facts}
        self._by_topic = {each.topic: fact.id for fact in self._facts.values() for each in fact.statements}

    def place(self, statements: Iterable[Statement]) -> Self:
        for each in sorted(statements, key=lambda each: each.record.order):
            self.counts[self._place(each)] += 1
        return self

    def _place(self, new: Statement) -> str:
        exact = self._facts.get(self._by_topic.get(new.topic, ""))
        if exact and [(each.text, each.until) for each in exact.statements[-2:]] == [(new.text, new.until)] * 2:
            self.places[new.id] = exact.id, exact.holds.version  # a plain repeat changes nothing else
            return "merged"
        ids: dict[KnownFact, str] = {fact: id_ for id_, fact in self._facts.items() if fact.holds.voice == new.voice}
        if not (verdicts := self._judge.judge(new, list(ids))):
            if new.record.content.attributes.retires and not new.is_stored:
                return "dropped"
            self._join(FactHistory(new.id, []), new, new.id)
            return "added"
        (fact, _, version), id_ = verdicts[0], ids[verdicts[0].fact]
        self._join(self._facts[id_], new, version)
        for other in (each for each in verdicts[1:] if self._judge.are_one(self._facts[id_], version, each)):
            self.counts["merged"] += 1
            for each in self._facts.pop(ids[other.fact]).statements:
                is_the_same = other.relation is Relation.SAME and each.version == other.version
                self._join(self._facts[id_], each, version if is_the_same else each.version)
        return "merged" if version == fact.holds.version else "replaced"

    def _join(self, fact: FactHistory, statement: Statement, version: str) -> None:
        self.places[statement.id], self._by_topic[statement.topic] = (fact.id, version), fact.id
        joined = [*fact.statements, replace(statement, version=version)]
        self._facts[fact.id] = FactHistory(fact.id, sorted(joined, key=lambda each: each.record.order))
