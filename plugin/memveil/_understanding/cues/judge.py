"""The judge that needs no LLM: it compares a statement with the wordings of the nearest facts."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from memveil._models.embedding import Column
from memveil._models.similarity import Similarity
from memveil._understanding.cues.compare import relate
from memveil._understanding.cues.reading import Parsed
from memveil._understanding.protocols import KnownFact, Relation, Stated, Verdict

_CANDIDATES = 6  # facts that a statement is compared with
_WORDINGS = 8  # of each fact
_FOR_A_SHARED_TERM = 0.1


class CueJudge:
    """It serves one step of consolidation, and keeps what it has parsed and embedded until then."""

    def __init__(self, similarity: Similarity) -> None:
        self._similarity = similarity
        self._parsed: dict[str, Parsed] = {}
        self._vectors: WeakKeyDictionary[KnownFact, Column] = WeakKeyDictionary()
        self._topics: WeakKeyDictionary[KnownFact, set[str]] = WeakKeyDictionary()

    def judge(self, new: Stated, facts: Sequence[KnownFact]) -> list[Verdict]:
        verdicts = (self._verdict(new, fact) for fact in self._candidates(new, facts))
        related = (each for each in verdicts if each.relation in (Relation.SAME, Relation.REPLACES))
        # What it confirms comes before what it seems to replace, unless it says that something has changed.
        return sorted(related, key=lambda each: (each.relation is Relation.SAME) == new.traits.tells_of_a_change)

    def are_one(self, fact: KnownFact, version: str, other: Verdict) -> bool:
        if other.relation is Relation.SAME:
            is_a_rival = self._relate(other.fact.wording, fact.wording) is Relation.RIVAL
            return not (is_a_rival and other.version == other.fact.holds.version)
        # It must be a twin of a version that is now old, and not a fact of its own that is merely alike.
        old = {term for each in fact.statements if each.version != version for term in each.traits.terms}
        return bool(old & other.fact.holds.traits.terms - fact.holds.traits.terms or fact.holds.traits.former_terms)

    def _candidates(self, new: Stated, facts: Sequence[KnownFact]) -> list[KnownFact]:
        """The fact that has its topic, if any, and then the nearest."""
        for fact in (each for each in facts if each not in self._vectors):
            self._vectors[fact] = self._similarity.vectors([each.record.content.text.text for each in _wordings(fact)])
            self._topics[fact] = {each.traits.topic for each in fact.statements}
        vector, terms = (
            self._similarity.vector(new.record.content.text.text),
            new.traits.terms | new.traits.former_terms,
        )

        def nearness(fact: KnownFact) -> float:
            return float((self._vectors[fact] @ vector).max()) + _FOR_A_SHARED_TERM * len(
                terms & fact.holds.traits.terms
            )

        exact = [fact for fact in facts if new.traits.topic in self._topics[fact]][-1:]
        return [
            *exact,
            *sorted((fact for fact in facts if fact not in exact), key=nearness, reverse=True)[:_CANDIDATES],
        ]

    def _verdict(self, new: Stated, fact: KnownFact) -> Verdict:
        ours, holds, changes = self._parse(new), fact.holds.version, new.traits.tells_of_a_change
        same_topic = [old for old in fact.statements if old.traits.topic == new.traits.topic]
        if exact := next((old for old in reversed(same_topic) if self._parse(old).says == ours.says), None):
            return Verdict(fact, Relation.SAME, exact.version)
        relations = [(old, self._relate(new, old)) for old in _wordings(fact)]
        now, shown = {relation for old, relation in relations if old.version == holds}, relations[0][1]
        if Relation.SAME in now and shown is not Relation.RIVAL and not (Relation.REPLACES in now and changes):
            return Verdict(fact, Relation.SAME, holds)
        earlier = next((old.version for old, r in relations if r is Relation.SAME and old.version != holds), None)
        replaces = Relation.REPLACES in now and (shown is not Relation.RIVAL or changes)
        if replaces or same_topic or (earlier and Relation.RIVAL in now):
            return Verdict(fact, Relation.REPLACES, earlier or new.record.id)
        return Verdict(fact, Relation.RIVAL if Relation.RIVAL in now else Relation.UNRELATED, new.record.id)

    def _relate(self, new: Stated, old: Stated) -> Relation:
        return relate(self._parse(new), self._parse(old), self._similarity)

    def _parse(self, statement: Stated) -> Parsed:
        if (id_ := statement.record.id) not in self._parsed:
            self._parsed[id_] = Parsed.of(statement.record)
        return self._parsed[id_]


def _wordings(fact: KnownFact) -> list[Stated]:
    """The one that is shown, then the others that stand, then those of old versions. Each text comes once."""
    newest_first = sorted([*reversed(fact.statements)], key=lambda each: each.version != fact.holds.version)
    by_text = {each.record.content.text.text: each for each in [*newest_first, fact.wording]}
    return [fact.wording, *(each for each in by_text.values() if each is not fact.wording)][:_WORDINGS]
